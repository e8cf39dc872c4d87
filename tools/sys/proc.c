// SPDX-License-Identifier: GPL-2.0
#include "sys/sys.h"

#define PROC_PATH_MAX		64

bool proc_is_ours(void)
{
	char *status = read_file("/proc/self/status", 1 << 20, NULL);
	const char *line = status ? strstr(status, "\nNSpid:\t") : NULL;
	bool ours = status;

	/* The line has our PID in each namespace, from that of /proc inwards. */
	if (line) {
		line += strlen("\nNSpid:\t");
		ours = line[strcspn(line, "\t\n")] == '\n';
	}
	free(status);
	return ours;
}

bool proc_shows_all(void)
{
	static bool asked, all;
	struct stat st;

	/* A kernel without PID namespaces has the other links. */
	if (!asked && stat("/proc/1/ns/pid", &st))
		all = errno == ENOENT && !stat("/proc/1/ns/mnt", &st);
	else if (!asked)
		all = st.st_ino == INITIAL_PID_NAMESPACE;
	asked = true;
	return all;
}

static const char *proc_path(char path[PROC_PATH_MAX], pid_t pid, const char *file)
{
	snprintf(path, PROC_PATH_MAX, "/proc/%d/%s", pid, file);
	return path;
}

ino_t proc_namespace(pid_t pid, const char *type)
{
	char *path = pid ? xasprintf("/proc/%d/ns/%s", pid, type) : xasprintf("/proc/self/ns/%s", type);
	struct stat st;

	if (stat(path, &st))
		st.st_ino = 0;
	free(path);
	return st.st_ino;
}

char *proc_read(pid_t pid, const char *file)
{
	char path[PROC_PATH_MAX];

	return read_file(proc_path(path, pid, file), SIZE_MAX, NULL);
}

DIR *proc_open(pid_t pid, const char *folder)
{
	char path[PROC_PATH_MAX];
	DIR *dir = opendir(pid ? proc_path(path, pid, folder) : "/proc");

	if (!dir)
		fail_if_out_of_descriptors(errno);
	return dir;
}

pid_t proc_next(DIR *dir)
{
	const struct dirent *entry;

	if (!dir)
		return 0;
	while ((entry = readdir(dir)))
		if (atoi(entry->d_name) > 0)
			return atoi(entry->d_name);
	closedir(dir);
	return 0;
}

static bool has_memory(pid_t thread)
{
	char *statm = proc_read(thread, "statm");
	bool has = statm && *statm != '0';

	free(statm);
	return has;
}

pid_t live_thread(pid_t pid)
{
	char path[PROC_PATH_MAX];
	struct stat st;
	DIR *threads;
	pid_t thread;

	/* The directory has two links, and one for each thread. */
	if (stat(proc_path(path, pid, "task"), &st) || st.st_nlink <= 3)
		return pid;
	threads = proc_open(pid, "task");
	while ((thread = proc_next(threads))) {
		if (has_memory(thread)) {
			closedir(threads);
			return thread;
		}
	}
	return pid;
}

/* Returns false if the kernel does not tell. */
static bool add_children(struct pids *family, pid_t parent)
{
	DIR *threads = proc_open(parent, "task");
	bool told = false;
	pid_t thread, child;

	while ((thread = proc_next(threads))) {
		char file[PROC_PATH_MAX / 2], *list, *at;

		snprintf(file, sizeof(file), "task/%d/children", thread);
		list = proc_read(parent, file);
		for (at = list; at && (child = strtol(at, &at, 10));)
			pids_add(family, child);
		told |= !!list;
		free(list);
	}
	return told;
}

struct lineage {
	pid_t parent, child;
	bool taken;
};

static int by_parent(const void *a, const void *b)
{
	return ((const struct lineage *)a)->parent - ((const struct lineage *)b)->parent;
}

/* By each process's parent, as the lists of children can miss some, and not every kernel has them. */
void add_descendants(struct pids *pids)
{
	size_t count = 0, capacity = 0;
	struct lineage *all = grow(NULL, count, &capacity, sizeof(*all));
	DIR *proc = proc_open(0, NULL);
	uint64_t parent;
	pid_t pid;

	while ((pid = proc_next(proc))) {
		char *status = proc_read(pid, "status");

		all = grow(all, count, &capacity, sizeof(*all));
		if (status && find_key_value(status, "PPid", &parent))
			all[count++] = (struct lineage){ parent, pid, pids_have(pids, pid) };
		free(status);
	}
	qsort(all, count, sizeof(*all), by_parent);
	for (size_t i = 0; i < pids->count; i++) {
		const struct lineage key = { .parent = pids->at[i] };
		struct lineage *at = bsearch(&key, all, count, sizeof(key), by_parent);

		while (at && at > all && at[-1].parent == key.parent)
			at--;
		for (; at && at < all + count && at->parent == key.parent; at++) {
			if (!at->taken)
				pids_add(pids, at->child);
			at->taken = true;
		}
	}
	free(all);
}

/* What processes share counts for each of them, so this errs on the high side. */
uint64_t descendants_memory(void)
{
	static const char *const parts[] = { "RssAnon", "RssShmem", "VmPTE" };
	struct pids family = {};
	uint64_t sum = 0, part;

	if (!proc_is_ours() || !add_children(&family, getpid()))
		return UNKNOWN;
	for (size_t i = 0; i < family.count; i++) {
		char *status = proc_read(live_thread(family.at[i]), "status");

		for (size_t j = 0; status && j < ARRAY_SIZE(parts); j++)
			sum += find_key_value(status, parts[j], &part) ? part << 10 : 0;
		free(status);
		add_children(&family, family.at[i]);
	}
	free(family.at);
	return sum;
}
