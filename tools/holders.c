// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "holders.h"
#include "message.h"

#define DELETED	" (deleted)"

struct scan {
	struct holders *holders;
	const struct channel *channel;
	bool only_deleted;
	struct walk walk;
};

/* Reading the link asks nothing of the file's own filesystem. */
static bool may_be_wanted(const struct scan *scan, int dirfd, const char *link)
{
	const ssize_t mark = strlen(DELETED);
	char name[PATH_MAX];
	ssize_t length = readlinkat(dirfd, link, name, sizeof(name));

	if (length < 0)
		return errno == ENAMETOOLONG;
	return name[0] == '/' && (!scan->only_deleted ||
				  (length > mark && !memcmp(name + length - mark, DELETED, mark)));
}

/* Takes the links in /proc/@pid/@folder. Returns 0 or an errno. */
static int scan_links(struct scan *scan, pid_t pid, const char *folder)
{
	struct holders *holders = scan->holders;
	const struct dirent *link;
	char path[64];
	DIR *dir;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, folder);
	dir = opendir(path);
	if (!dir)
		return errno;
	while ((link = readdir(dir))) {
		const struct pct_inode_record *inode;

		if (!may_be_wanted(scan, dirfd(dir), link->d_name) ||
		    channel_walk(scan->channel, &scan->walk, PCT_SCOPE_FILE, PCT_WALK_NO_NAMES,
				 dirfd(dir), link->d_name))
			continue;
		inode = walk_inode(&scan->walk);
		if (!inode)
			continue;
		holders->holdings = grow(holders->holdings, holders->count, &holders->capacity,
					 sizeof(*holders->holdings));
		holders->holdings[holders->count++] = (struct holding){ inode->id, pid };
	}
	closedir(dir);
	return 0;
}

static int scan_process(struct scan *scan, pid_t pid)
{
	return scan_links(scan, pid, "fd") ?: scan_links(scan, pid, "map_files");
}

static int compare_ids(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

static int compare_holdings(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;

	return compare_ids(a, b) ?: a->pid - b->pid;
}

/* Of several holders, the lowest PID is most often the parent of the rest. */
static void finish(struct scan *scan)
{
	struct holders *holders = scan->holders;
	size_t kept = 0;

	walk_free(&scan->walk);
	if (!holders->count)
		return;
	qsort(holders->holdings, holders->count, sizeof(*holders->holdings), compare_holdings);
	for (size_t i = 1; i < holders->count; i++)
		if (holders->holdings[i].id != holders->holdings[kept].id)
			holders->holdings[++kept] = holders->holdings[i];
	holders->count = kept + 1;
}

void holders_of_process(struct holders *holders, const struct channel *channel, pid_t pid)
{
	struct scan scan = { .holders = holders, .channel = channel };
	int error = scan_process(&scan, pid);

	if (error == ENOENT)
		fail("there is no process %d; give a PID that ps shows here", pid);
	if (error)
		fail("cannot read the files of process %d: %s", pid, strerror(error));
	finish(&scan);
}

void holders_of_deleted(struct holders *holders, const struct channel *channel)
{
	struct scan scan = { .holders = holders, .channel = channel, .only_deleted = true };
	DIR *proc = opendir("/proc");
	const struct dirent *process;

	while (proc && (process = readdir(proc))) {
		pid_t pid = atoi(process->d_name);

		/* We hold what we inherited, but not for long. */
		if (pid > 0 && pid != getpid())
			scan_process(&scan, pid);
	}
	if (proc)
		closedir(proc);
	finish(&scan);
}

pid_t holder_pid(const struct holders *holders, uint64_t id)
{
	const struct holding key = { .id = id }, *found = NULL;

	if (holders->count)
		found = bsearch(&key, holders->holdings, holders->count, sizeof(key), compare_ids);
	return found ? found->pid : 0;
}

const char *holder_name(const struct holders *holders, uint64_t id)
{
	pid_t pid = holder_pid(holders, id);
	static char name[96];
	size_t length = 0;
	char *command;

	if (!pid)
		return NULL;
	snprintf(name, sizeof(name), "/proc/%d/comm", pid);
	command = read_file(name, 64, &length);
	if (length)
		command[length - 1] = '\0';
	snprintf(name, sizeof(name), "%s-%d", command ?: "?", pid);
	free(command);
	return name;
}
