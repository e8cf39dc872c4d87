// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "sys/proc.h"

/* The inode number of the initial PID namespace, which is fixed. */
#define INITIAL_PID_NAMESPACE	0xeffffffcU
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

struct family {
	pid_t *pids;
	size_t count, capacity;
};

/* Returns false if the kernel does not tell. */
static bool add_children(struct family *family, pid_t parent)
{
	DIR *threads = proc_open(parent, "task");
	bool told = false;
	pid_t thread, child;

	while ((thread = proc_next(threads))) {
		char file[PROC_PATH_MAX / 2], *list, *at;

		snprintf(file, sizeof(file), "task/%d/children", thread);
		list = proc_read(parent, file);
		for (at = list; at && (child = strtol(at, &at, 10));) {
			family->pids = grow(family->pids, family->count, &family->capacity, sizeof(child));
			family->pids[family->count++] = child;
		}
		told |= !!list;
		free(list);
	}
	return told;
}

/* What processes share counts for each of them, so this errs on the high side. */
uint64_t descendants_memory(void)
{
	static const char *const parts[] = { "RssAnon", "RssShmem", "VmPTE" };
	struct family family = {};
	uint64_t sum = 0, part;

	if (!proc_is_ours() || !add_children(&family, getpid()))
		return UNKNOWN;
	for (size_t i = 0; i < family.count; i++) {
		char *status = proc_read(live_thread(family.pids[i]), "status");

		for (size_t j = 0; status && j < ARRAY_SIZE(parts); j++)
			sum += find_figure(status, parts[j], &part) ? part << 10 : 0;
		free(status);
		add_children(&family, family.pids[i]);
	}
	free(family.pids);
	return sum;
}
