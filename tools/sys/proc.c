// SPDX-License-Identifier: GPL-2.0
#include "sys/sys.h"

bool proc_is_ours(void)
{
	char *status __autofree = read_kernel_file("/proc/self/status");
	const char *line = status ? strstr(status, "\nNSpid:\t") : NULL;

	if (!line)
		return status;
	/* The line lists our PID in each namespace, from that of /proc inwards. */
	line += strlen("\nNSpid:\t");
	return line[strcspn(line, "\t\n")] == '\n';
}

bool proc_shows_all(void)
{
	static bool asked, all;
	struct stat st;

	/* A kernel without PID namespaces lacks ns/pid, but still has ns/mnt. */
	if (!asked && stat("/proc/1/ns/pid", &st))
		all = errno == ENOENT && !stat("/proc/1/ns/mnt", &st);
	else if (!asked)
		all = st.st_ino == INITIAL_PID_NAMESPACE;
	asked = true;
	return all;
}

ino_t proc_namespace(pid_t pid, const char *type)
{
	char *path __autofree = pid ? xasprintf("/proc/%d/ns/%s", pid, type) :
				      xasprintf("/proc/self/ns/%s", type);
	struct stat st;

	return stat(path, &st) ? 0 : st.st_ino;
}

char *proc_read(pid_t pid, const char *file)
{
	return read_kernel_file("/proc/%d/%s", pid, file);
}

DIR *proc_open(pid_t pid, const char *folder)
{
	char *path __autofree = pid ? xasprintf("/proc/%d/%s", pid, folder) : NULL;
	DIR *dir = opendir(path ?: "/proc");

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

pid_t live_thread(pid_t pid)
{
	char *path __autofree = xasprintf("/proc/%d/task", pid);
	struct stat st;
	DIR *threads;
	pid_t thread;

	/* The directory's link count is two plus the number of threads. */
	if (stat(path, &st) || st.st_nlink <= 3)
		return pid;
	threads = proc_open(pid, "task");
	while ((thread = proc_next(threads))) {
		char *statm __autofree = proc_read(thread, "statm");

		if (statm && *statm != '0') {
			closedir(threads);
			return thread;
		}
	}
	return pid;
}

/* Uses the parent of each process, as the "children" files are optional, and can miss some. */
void add_descendants(struct pids *pids)
{
	struct hashmap children = HASHMAP_OF(struct pids);
	DIR *proc = proc_open(0, NULL);
	uint64_t parent;
	pid_t pid;

	while ((pid = proc_next(proc))) {
		char *status __autofree = proc_read(pid, "status");

		if (find_key_value(status, "PPid", &parent) && !pids_have(pids, pid))
			pids_add(hashmap_get(&children, parent), pid);
	}
	for (size_t i = 0; i < pids->count; i++) {
		struct pids *found = hashmap_get(&children, pids->at[i]);

		for (size_t j = 0; j < found->count; j++)
			pids_add(pids, found->at[j]);
		found->count = 0;
	}
	for (size_t i = 0; i < children.count; i++)
		free(((struct pids *)hashmap_at(&children, i))->at);
	hashmap_clear(&children);
}

/* Cheap enough to poll, unlike a scan of /proc. Returns false if the kernel lacks these files. */
static bool add_children(struct pids *family, pid_t parent)
{
	DIR *threads = proc_open(parent, "task");
	bool supported = false;
	pid_t thread, child;

	while ((thread = proc_next(threads))) {
		char *list __autofree = read_kernel_file("/proc/%d/task/%d/children", parent,
							 thread);

		for (char *at = list; at && (child = strtol(at, &at, 10));)
			pids_add(family, child);
		supported |= !!list;
	}
	return supported;
}

/* Shared pages count once for each process, so this can only overestimate. */
uint64_t descendants_memory(void)
{
	static const char *const keys[] = { "RssAnon", "RssShmem", "VmPTE" };
	struct pids family = {};
	uint64_t sum = 0, kib;

	if (!proc_is_ours() || !add_children(&family, getpid()))
		return UNKNOWN;
	for (size_t i = 0; i < family.count; i++) {
		char *status __autofree = proc_read(live_thread(family.at[i]), "status");

		for (size_t j = 0; j < ARRAY_SIZE(keys); j++)
			sum += find_key_value(status, keys[j], &kib) ? kib << 10 : 0;
		add_children(&family, family.at[i]);
	}
	free(family.at);
	return sum;
}
