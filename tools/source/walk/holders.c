// SPDX-License-Identifier: GPL-2.0
#include <linux/kcmp.h>

#include "source/walk/walk.h"

#define DELETED	" (deleted)"

struct scan {
	struct holders *holders;
	const struct channel *channel;
	const struct pids *only;	/* NULL for the deleted files of all */
	size_t required;		/* the first this many of those must exist */
	pid_t self;
};

/* What the helper sends, with a path if that is wanted. */
struct holding {
	uint64_t id;
	pid_t pid;
};

/* Reading the link does not touch the file's own filesystem, which may be stalled. */
static bool may_be_wanted(const struct scan *scan, int dirfd, const char *link)
{
	const ssize_t suffix = strlen(DELETED);
	char name[PATH_MAX];
	ssize_t length = readlinkat(dirfd, link, name, sizeof(name));

	if (length < 0)
		return errno == ENAMETOOLONG;
	return name[0] == '/' &&
	       (scan->only ||
		(length > suffix && !memcmp(name + length - suffix, DELETED, suffix)));
}

/* Returns the file's path in the process's root if that leads to @st, and else the /proc link. */
static char *path_to(const struct stat *st, pid_t thread, const char *folder, int dirfd,
		     const char *link)
{
	char name[PATH_MAX], *path;
	const ssize_t length = readlinkat(dirfd, link, name, sizeof(name));
	struct stat found;

	path = xasprintf("/proc/%d/root%.*s", thread, (int)MAX(length, 0), name);
	if (!stat(path, &found) && found.st_dev == st->st_dev && found.st_ino == st->st_ino)
		return path;
	free(path);
	return xasprintf("/proc/%d/%s/%s", thread, folder, link);
}

static void scan_link(struct scan *scan, pid_t pid, pid_t thread, const char *folder, int dirfd,
		      const char *link)
{
	int fd = openat(dirfd, link, O_PATH | O_CLOEXEC);
	struct probe probe;
	char *path = NULL;
	struct stat st;

	if (fd < 0) {
		fail_if_out_of_descriptors(errno);
		return;
	}
	if (probe_file(scan->channel, fd, PCT_WALK_IN_USE, &probe)) {
		if (scan->holders->paths && !fstat(fd, &st) && S_ISREG(st.st_mode))
			path = path_to(&st, thread, folder, dirfd, link);
		if (scan->only)
			warn_if_passthrough(probe.fs, "the process");
		helper_send(&(struct holding){ probe.id, pid }, sizeof(struct holding), path ?: "");
	}
	close(fd);
	free(path);
}

/* Scans the links in /proc/@thread/@folder. */
static void scan_links(struct scan *scan, pid_t pid, pid_t thread, const char *folder)
{
	DIR *dir = proc_open(thread, folder);
	const struct dirent *link;

	if (!dir && scan->only && errno != ENOENT && errno != ESRCH)
		fail("cannot read the files of process %d: %s", pid, strerror(errno));
	if (!dir)
		return;
	while ((link = readdir(dir))) {
		if (may_be_wanted(scan, dirfd(dir), link->d_name))
			scan_link(scan, pid, thread, folder, dirfd(dir), link->d_name);
		helper_heartbeat();
	}
	closedir(dir);
}

/* Threads share their memory, but can each have descriptors of their own. */
static bool scan_process(struct scan *scan, pid_t pid)
{
	DIR *threads = proc_open(pid, "task");
	pid_t thread, last = 0;

	while ((thread = proc_next(threads))) {
		if (last && !syscall(SYS_kcmp, last, thread, KCMP_FILES, 0, 0))
			continue;
		scan_links(scan, pid, thread, "fd");
		last = thread;
	}
	if (last)
		scan_links(scan, pid, live_thread(pid), "map_files");
	return last;
}

static void run(void *data, size_t step)
{
	struct scan *scan = data;
	DIR *proc = scan->only ? NULL : proc_open(0, NULL);
	pid_t pid;

	for (size_t i = 0; scan->only && i < scan->only->count; i++) {
		pid = scan->only->at[i];
		if (i >= scan->required && pid == scan->self)
			continue;
		if (!scan_process(scan, pid) && i < scan->required)
			fail("there is no process %d; give a PID that ps shows here", pid);
	}
	/* Skip the tool's own processes, which hold only inherited files. */
	while ((pid = proc_next(proc)))
		if (pid != scan->self && pid != getpid())
			scan_process(scan, pid);
}

static void take(void *data, size_t step, const void *head, const char *text)
{
	struct holders *holders = ((struct scan *)data)->holders;
	const struct holding *holding = head;
	pid_t *pid = hashmap_get(&holders->pids, holding->id);

	/* Of several holders, the lowest PID is most often the parent of the rest. */
	*pid = *pid ? MIN(*pid, holding->pid) : holding->pid;
	if (*text)
		strlist_take(holders->paths, xstrdup(text));
}

static void give_up(void *data, size_t step, const char *why)
{
	incomplete("cannot list all the files that a process holds: %s", why);
}

static void find_holders(struct scan scan)
{
	scan.self = getpid();
	scan.holders->pids.value_size = sizeof(pid_t);
	helper_run(&(struct helper_job){
		.steps = 1, .data = &scan, .run = run, .take = take, .give_up = give_up,
		.stall_key = STALL_PROC,
	});
}

void holders_of_processes(struct holders *holders, const struct channel *channel,
			  struct filter *filter)
{
	const size_t given = filter->pids.count;

	if (!proc_is_ours())
		fail("cannot find process %d: " PROC_IS_FOREIGN, *filter->pids.at);
	if (filter->with_children)
		add_descendants(&filter->pids);
	find_holders((struct scan){ holders, channel, &filter->pids, given });
}

void holders_of_deleted(struct holders *holders, const struct channel *channel)
{
	if (proc_is_ours())
		find_holders((struct scan){ holders, channel });
	else
		incomplete("cannot tell who holds a deleted file: " PROC_IS_FOREIGN);
}

char *holder_name(const struct holders *holders, uint64_t id)
{
	char *command __autofree = NULL;
	const pid_t *pid = hashmap_find(&holders->pids, id);

	command = pid ? proc_read(*pid, "comm") : NULL;
	if (command && *command)
		command[strlen(command) - 1] = '\0';
	return pid ? xasprintf("%s-%d", command ?: "?", *pid) : NULL;
}
