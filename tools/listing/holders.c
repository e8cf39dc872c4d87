// SPDX-License-Identifier: GPL-2.0
#include <linux/kcmp.h>

#include "listing/holders.h"
#include "sys/sys.h"

#define DELETED	" (deleted)"

struct scan {
	struct holders *holders;
	const struct channel *channel;
	const struct pids *only;	/* NULL for the deleted files of all */
	size_t required;		/* so many of those must be there */
	pid_t self;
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
	return name[0] == '/' &&
	       (scan->only || (length > mark && !memcmp(name + length - mark, DELETED, mark)));
}

/* Its name as the process sees it, if that leads to @st. The link does also if it is deleted. */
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
	const struct pct_inode_record *inode = NULL;
	char *path = NULL;
	struct stat st;

	if (fd < 0) {
		fail_if_out_of_descriptors(errno);
		return;
	}
	if (!channel_walk(scan->channel, &scan->walk, PCT_SCOPE_FILE,
			  PCT_WALK_NO_NAMES | PCT_WALK_IN_USE, fd, ""))
		inode = walk_inode(&scan->walk);
	if (inode && scan->holders->paths && !fstat(fd, &st) && S_ISREG(st.st_mode))
		path = path_to(&st, thread, folder, dirfd, link);
	close(fd);
	if (!inode)
		return;
	if (scan->only)
		beware_passthrough(walk_filesystem(&scan->walk), "the process");
	helper_send(&(struct holding){ inode->id, pid }, sizeof(struct holding), path ?: "");
	free(path);
}

/* Takes the links in /proc/@thread/@folder. */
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
	/* We hold what we inherited, but not for long. */
	while ((pid = proc_next(proc)))
		if (pid != scan->self && pid != getpid())
			scan_process(scan, pid);
}

static void take(void *data, size_t step, const void *head, const char *text)
{
	struct holders *holders = ((struct scan *)data)->holders;

	holders->holdings = grow(holders->holdings, holders->count, &holders->capacity,
				 sizeof(*holders->holdings));
	holders->holdings[holders->count++] = *(const struct holding *)head;
	if (*text)
		strlist_take(holders->paths, xstrdup(text));
}

static void give_up(void *data, size_t step, const char *why)
{
	incomplete("cannot tell all the files that a process holds: %s", why);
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
static void find_holders(struct scan scan)
{
	struct holders *holders = scan.holders;
	size_t kept = 0;

	scan.self = getpid();
	helper_run(&(struct helper_job){
		.steps = 1, .data = &scan, .run = run, .take = take, .give_up = give_up,
		.stall_key = STALL_PROC,
	});
	if (!holders->count)
		return;
	qsort(holders->holdings, holders->count, sizeof(*holders->holdings), compare_holdings);
	for (size_t i = 1; i < holders->count; i++)
		if (holders->holdings[i].id != holders->holdings[kept].id)
			holders->holdings[++kept] = holders->holdings[i];
	holders->count = kept + 1;
}

void holders_of_processes(struct holders *holders, const struct channel *channel, struct pids *pids,
			  bool with_descendants)
{
	const size_t given = pids->count;

	if (!proc_is_ours())
		fail("cannot find process %d: " PROC_IS_FOREIGN, *pids->at);
	if (with_descendants)
		add_descendants(pids);
	find_holders((struct scan){ holders, channel, pids, given });
}

void holders_of_deleted(struct holders *holders, const struct channel *channel)
{
	if (proc_is_ours())
		find_holders((struct scan){ holders, channel });
	else
		incomplete("cannot tell who holds a deleted file: " PROC_IS_FOREIGN);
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
	char *command;

	if (!pid)
		return NULL;
	command = proc_read(pid, "comm");
	if (command && *command)
		command[strlen(command) - 1] = '\0';
	snprintf(name, sizeof(name), "%s-%d", command ?: "?", pid);
	free(command);
	return name;
}
