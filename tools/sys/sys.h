/* SPDX-License-Identifier: GPL-2.0 */
/* What the tool asks of Linux without the module: processes, mounts, cgroups and files. */
#ifndef PAGECACHETOP_SYS_H
#define PAGECACHETOP_SYS_H

#include <dirent.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/statfs.h>

#include "../module/protocol.h"
#include "lib/lib.h"

/*
 * helper.c
 *
 * Work that can block on the user's filesystems. A stalled disk holds its caller
 * beyond SIGKILL, so the work is done by a copy of the process, which can be left
 * behind. That helper holds neither the channel nor the standard streams, and
 * what it changes in memory is lost: it sends what it finds, and its messages.
 */

/* What a step may get stuck on. A filesystem goes by its device number. */
#define STALL_MOUNT(id)	(1ULL << 32 | (uint32_t)(id))
#define STALL_PATH		(2ULL << 32)
#define STALL_PROC		(3ULL << 32)
#define STALL_STATE(part)	(4ULL << 32 | (part))
#define STALL_CMDLINE	(5ULL << 32)
#define STALL_LINK		(6ULL << 32)

struct helper_job {
	size_t steps;
	void *data;
	/* In the helper: does one step. */
	void (*run)(void *data, size_t step);
	/* Gets each helper_send(). */
	void (*take)(void *data, size_t step, const void *head, const char *text);
	/* The step was not finished, or not tried. The next one is. */
	void (*give_up)(void *data, size_t step, const char *why);
	/* One that has stalled a step is not tried again for a while. */
	uint64_t stall_key;
	/* In place of that, where the steps differ. */
	uint64_t (*stall_key_of)(void *data, size_t step);

	int fd;			/* from helper_send_fd(), or -1 */
};

/* Returns when each step is done or given up. */
void helper_run(struct helper_job *errand);

#define GLANCE_STACK	(96 << 10)

/* An errand at a tenth of the cost, as its helper shares our memory. */
struct glance {
	/* In the helper. It may only make system calls, and use its stack and what this leads to. */
	bool (*look)(struct glance *glance);
	uint64_t stall_key;
	/* It raises this as a sign of progress. */
	_Atomic unsigned int progress;
};

/* Returns false if ->look() did, or was given up. */
bool errand_glance(struct glance *glance);

/* A step is given up after this long without progress. */
void helper_set_timeout(unsigned int seconds);
/* No helper is to hold @fd, or with -1, whatever was named before. */
void helper_exclude_fd(int fd);
/* Nor this one, whose lock must end with the tool. */
void helper_exclude_lock_fd(int fd);
bool in_helper(void);

/* The rest is for the helper. What it sends is held back until the next sign of progress. */
void helper_send(const void *head, size_t size, const char *text);
/* A sign of progress. It is cheap, and does nothing outside a helper. */
void helper_heartbeat(void);
void helper_flush(void);
/* Waits until all that was sent has been taken. */
void helper_wait(void);
void helper_send_fd(int fd);

/* proc.c: processes as /proc shows them. A process is any of its threads: the first may be gone. */

/* The inode numbers of the initial namespaces, which are fixed. */
#define INITIAL_PID_NAMESPACE		0xeffffffcU
#define INITIAL_CGROUP_NAMESPACE	0xeffffffbU

#define PROC_IS_FOREIGN	"/proc is not that of this PID namespace; mount a new one"

/* Whether the PIDs in /proc are those of our own PID namespace. */
bool proc_is_ours(void);
/* Whether it has every process of the machine. */
bool proc_shows_all(void);

/* What tells apart the namespaces of a @type, as "mnt". Ours if @pid is 0. Or 0. */
ino_t proc_namespace(pid_t pid, const char *type);

/* The text of /proc/@pid/@file, for the caller to free, or NULL. */
char *proc_read(pid_t pid, const char *file);

/* Opens /proc/@pid/@folder, or /proc itself if @pid is 0. NULL with errno. */
DIR *proc_open(pid_t pid, const char *folder);
/* The next process or thread in @dir, which may be NULL. At the end, closes it and returns 0. */
pid_t proc_next(DIR *dir);

/* A thread of the process that still has its memory, or else @pid. */
pid_t live_thread(pid_t pid);

/* Adds the descendants of those that it has. */
void add_descendants(struct pids *pids);

/* Bytes of anonymous and shared memory and of page tables that our descendants have, or UNKNOWN. */
uint64_t descendants_memory(void);

/* signals.c: signals as input to a poll(2) loop, so that none can cut a report short. */

struct signals {
	int fd;
	sigset_t old_mask;
};

/* Takes over SIGCHLD, CONT and WINCH, and those of HUP, INT, QUIT and TERM that are not ignored. */
void signals_open(struct signals *signals);

/* The next signal that has come, or 0. @from_terminal may be NULL. */
int signals_next(const struct signals *signals, bool *from_terminal);

static inline bool is_termination_signal(int number)
{
	return number != SIGCHLD && number != SIGCONT && number != SIGWINCH;
}

/* As poll(2), up to @deadline on monotonic_time(), which may be INFINITY. */
void poll_until(struct pollfd *fds, size_t count, double deadline);

/* child.c: the command that follows "--". */

/* As env(1) has them. */
enum {
	STATUS_TOOL_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct child {
	pid_t pid;
	int status;		/* of waitpid(2), once it has ended */
	bool interrupted;	/* the tool was asked to end while it ran */
};

/* Runs @argv. Returns 0, or says why it cannot and returns the status for that. */
int child_start(struct child *child, char *const *argv, const struct signals *signals);

/*
 * Call when @signals is readable. Passes on a signal that asks to end, reaps
 * every child that has ended, and tells whether this one is among them.
 */
bool child_ended(struct child *child, const struct signals *signals);

/* The child's exit status. If a signal killed it, the same signal kills the tool. */
int child_propagate_status(const struct child *child);

/* meminfo.c */

/* The kernel's own figures, in bytes. */
struct kernel_cache {
	uint64_t total;		/* Buffers + Cached + SwapCached */
	uint64_t swap;		/* SwapCached */
};

/* Ends the tool if /proc/meminfo cannot be read. */
struct kernel_cache read_kernel_cache(void);

enum pressure {
	PRESSURE_IO_SOME,
	PRESSURE_IO_FULL,
	PRESSURE_MEMORY_SOME,
	PRESSURE_MEMORY_FULL,
	NR_PRESSURES
};

/* Each can be UNKNOWN. */
struct machine_stats {
	uint64_t cached, dirty, writeback, available;	/* bytes */
	uint64_t stalled[NR_PRESSURES];			/* microseconds */
};

/* The stalls are those since the boot. */
struct machine_stats read_machine_stats(void);

/* Whether reclaim goes by MGLRU. */
bool mglru_enabled(void);

/*
 * mount-table.c
 *
 * The mounts of one namespace. This asks nothing of a filesystem, whose server may have stopped.
 *
 * A device is the superblock's, in the kernel's encoding. On btrfs and overlayfs
 * that is not the st_dev of stat(2).
 */

struct mount {
	struct mount *next;	/* in the same table */
	struct mount *next_of_type;	/* the same, of its type */
	int id, parent;
	uint32_t dev;
	pid_t pid;		/* a process in its namespace, or 0 if that is ours */
	char *target;		/* for another namespace, under /proc/PID/root */
	const char *point;	/* the end of @target: the path in its own namespace */
	char *fstype, *source;
	char *options;		/* of an overlay, and else NULL */
	bool has_server;	/* FUSE or a network: a question may never be answered */
	bool has_mounts;	/* on it */
	struct mount_table *table;

	/* The rest is private. */
	char *root;		/* see mount_root() */
	bool root_unasked;
	signed char covered;	/* see mount_is_covered() */
	struct mount *alias, *earlier_alias;	/* of the same filesystem, the newest first */
	struct mount *twin;	/* the one before it with the same point */
	UT_hash_handle by_id, by_point, by_root;
};

/* Start from zero. */
struct mount_table {
	struct mount *first;	/* in the kernel's order */
	size_t count;
	struct mount *by_id, *by_point;
	struct mount **types;	/* the first and the last of each */
	size_t nr_types;
};

/* That of @pid, or ours if that is 0. It stays empty if the process is gone, or there is no /proc. */
void mount_table_read(struct mount_table *table, pid_t pid);
void mount_table_clear(struct mount_table *table);

/* Each returns NULL if there is none. */
const struct mount *mount_by_id(const struct mount_table *table, int id);
const struct mount *mount_first_of_type(const struct mount_table *table, const char *fstype);
/* The last one whose point is nearest above @path, or at it. */
const struct mount *mount_nearest(struct mount_table *table, const char *path);

static inline const struct mount *mount_parent(const struct mount *mount)
{
	return mount_by_id(mount->table, mount->parent);
}

/* Whether another mount lies over its mount point. */
bool mount_is_covered(const struct mount *mount);

/* The length of the directory above the first @length bytes of @path, or 0 if that is none. */
size_t path_parent_length(const char *path, size_t length);

/* mounts.c: the mount tables of our namespace, and of the others where it has no answer. */

struct mount_table *mounts_own(void);
/* The table that has the mount @id, as statx(2) gives it, or one mounted on that. Or NULL. */
const struct mount_table *mounts_around(int id);
/* False if the mount @id is ours and none lies below @path. Cheaper than a table. */
bool mounts_may_lie_below(int id, const char *path);
/* The part of the filesystem that it shows, as the module names that. */
const char *mount_root(const struct mount *mount);
/* The tables call each root of NFS "/". @ask gives the true name of one, to be freed, or NULL. */
void mounts_set_root_resolver(char *(*ask)(int fd, const void *data), const void *data);

/*
 * The best mount that shows @name, which is from the root of the filesystem @dev:
 * one of ours before another namespace's, and a visible one before a covered one.
 * With no @name, the one that shows most of the filesystem. NULL if there is none.
 */
const struct mount *mount_for_name(uint32_t dev, const char *name);

/* All mounts of @dev that mount_for_name() has had to consider. Start with NULL. */
const struct mount *mount_next_of_dev(uint32_t dev, const struct mount *last);

/* Reads the table of @pid, or ours if that is 0, apart from those above. */
void mounts_visit(pid_t pid, void (*visit)(const struct mount *mount, void *data), void *data);

/* Ends the life of every mount. A table is read again when it is next to give an answer. */
void mounts_invalidate(void);

/*
 * hidden-mounts.c
 *
 * Reaches the files that mounts hide, and leaves the mounts that others see as
 * they are. Each returns a descriptor, or -1 with errno.
 */

/* The tree at @fd, with nothing mounted in it. */
int open_without_mounts(int fd);

/* The root of @mount, as O_PATH, even if another mount covers it. */
int open_mount(const struct mount *mount);

/* file-names.c: turns the names that the module has into paths, by the mount tables. */

/* What the module knows of a file. */
struct file_name {
	uint32_t dev;		/* the filesystem that @name belongs to */
	uint64_t ino;
	unsigned int flags;	/* enum pct_file_flag */
	const char *name;
	const char *fstype;	/* NULL if not known */
};

/*
 * A path for the file, else a label in brackets that says what it is, or NULL
 * for a nameless one. The text lasts until the next call.
 */
const char *file_path(const struct file_name *file);

/* Where a filesystem is mounted, or a label for it. It lasts as that of file_path(). */
const char *filesystem_path(uint32_t dev, const char *fstype);

/* Where no mount was found, marks the result as incomplete if one may be out of sight. */
void warn_if_mounts_invisible(void);

/* reach.c: looks a path up as open(2) does, but never waits for good. */

/* Returns an O_PATH descriptor, or a negative errno. @path can be longer than PATH_MAX. */
int lookup_path(const char *path, uint64_t stall_key);

/* The same, but it may wait, and a link after the first @trusted bytes gives ELOOP. */
int lookup_path_nofollow(const char *path, size_t trusted);

/* Whether a lookup of @path, up to any link in it, is answered by the dentry cache. */
bool lookup_is_cached(const char *path);

/* The length of a "/proc/PID/root/" at the start: a link that needs no filesystem. */
size_t proc_root_length(const char *path);

/* What to tell the user about the errno of the last call. */
const char *lookup_strerror(int error);

/* user-path.c: a path that the user gave, and the mounts below it. */

struct user_path {
	int fd;			/* O_PATH; -1 for one of a long list */
	char *path;		/* absolute and without links, if it has such a name */
	mode_t mode;
	uint32_t dev;		/* as stat(2) has it, which need not be the superblock's */
	int mount_id;
	bool has_mounts;	/* false only if none lies below */
	bool one_mount;		/* those are to be left out */
	bool is_linked;		/* not given, but the target of a symbolic link */
	bool has_links;		/* some link below it has added a place */
};

/* Returns 0, or a negative errno as lookup_path() does. */
int user_path_try_open(struct user_path *place, const char *given);
/* The same for the target of the symbolic link @link. One in another process's root stays there. */
int user_path_try_follow(struct user_path *place, const char *link);
/* As user_path_try_open(), but a failure ends the tool. */
void user_path_open(struct user_path *place, const char *given);
void user_path_close(struct user_path *place);
/* An array of them, for all of the tool's run. */
struct user_path *user_paths_open(char *const *given, size_t count);
/*
 * Adds those of @given that can be opened to @places, closed, and says which cannot. Returns how
 * many.
 */
size_t user_paths_find(struct user_path *places, char *const *given, size_t count);
/* Opens such a one, and returns 0 or a negative errno. */
int user_path_reopen(struct user_path *place);
/* Marks the result as incomplete, for such an errno. */
void user_path_report_error(const char *given, int error);

/* What the module may call it: short enough for that. It lasts until the next call. */
const char *user_path_label(const struct user_path *place);

/* In a helper, opens a file or block device for reading. Returns a descriptor, or -1 with errno. */
int user_path_read(const struct user_path *place);

/* The mount that it is on, if that is known. */
const struct mount *user_path_mount(const struct user_path *place);

/* Gets a mount below a place, and its path. @behind_server: it, or one on the way, has one. */
typedef void user_path_mount_fn(const struct mount *mount, const char *path, bool behind_server,
			    void *data);

/* Visits the mounts below, also the covered ones. False if they cannot be known. */
bool user_path_visit_mounts(const struct user_path *place, user_path_mount_fn *visit, void *data);

/*
 * crawl.c
 *
 * Reads the directories of one mount, to any depth, and changes no timestamp if it
 * may. That can block, so it belongs in a helper.
 */

struct crawl {
	/* Gets each entry, with a d_type that is known. Returns false to end the crawl. */
	bool (*visit)(struct crawl *crawl, int dirfd, const struct dirent64 *entry);
	/* Gets what could not be read. */
	void (*trouble)(struct crawl *crawl, const char *path, int error);
	/* Optional: whether to read the directory at @path. */
	bool (*enters)(struct crawl *crawl, const char *path);
	/* Optional: gets each directory before it is read. Returns false to end the crawl. */
	bool (*opened)(struct crawl *crawl, int fd);
	/* There may be mount points to keep out of. */
	bool has_mounts;
	/* Entries so far, in all crawls. */
	uint64_t entries;

	/* Of the directory that is being read, with no slash or NUL at its end; else NULL. */
	char *path;
	size_t length, capacity;
};

/* Crawls the directory @fd, which is called @path. */
void crawl_tree(struct crawl *crawl, int fd, const char *path);

/* The path of @name in the directory that is being read. It lasts until the next call. */
const char *crawl_path(struct crawl *crawl, const char *name);

/* Outside a crawl, has crawl_path() take @path, which it takes over, for the directory. NULL ends that. */
void crawl_set_dir(struct crawl *crawl, char *path);

/* Opens @name for reading, with no effect on a device or a link. EXDEV at a mount point. */
int crawl_open(const struct crawl *crawl, int dirfd, const char *name, int flags);

/*
 * cgroups.c
 *
 * Control groups in the hierarchy that has the memory controller, of either version.
 * Names are as in /proc/PID/cgroup: from "/.." for one outside our cgroup namespace.
 */

/* What follows the name of one that is gone. */
#define CGROUP_REMOVED	" (removed)"

/* The mount that shows most of them, or NULL. */
const struct mount *cgroups_mount(void);
/* Ends the tool if there is none. */
void cgroups_require_mount(void);

/* From a directory under @mount to its name, and back; that is NULL if no mount shows it. */
char *cgroup_at(const struct mount *mount, const char *directory);
char *cgroup_directory(const char *name);

/* The name of what the user gave as a name or a directory. Ends the tool if there is none. */
char *cgroup_name(const char *given);

/* That of a thread, for the caller to free, or NULL. */
char *cgroup_of_thread(pid_t thread);

/* One that is in it, and not below it; or 0. */
pid_t cgroup_any_process(const char *name);
/* Whether this process is the only one in it. */
bool cgroup_has_only_us(const char *name);

/* Whether @name is @top or below it. */
bool cgroup_within(const char *name, const char *top);

/* Returns @name, which may be NULL, for a report. That is incomplete if it is not a true name. */
const char *cgroup_for_report(const char *name);

/* Bytes, or UNKNOWN. */
struct cgroup_cache {
	uint64_t cached, dirty, writeback;
	uint64_t shmem;			/* the part of @cached that is tmpfs or shared memory */
};

/* The page cache that is charged to it and those below. @name may be NULL. */
struct cgroup_cache cgroup_cache(const char *name);

/* Bytes that are charged there and below, and are no cache that reclaim can drop; or UNKNOWN. */
uint64_t cgroup_other_memory(const char *name);

/* Bytes, there and below. */
struct cgroup_usage {
	uint64_t limit;			/* the lower of memory.max and memory.high, or UNKNOWN */
	uint64_t used, reclaimable;
	uint64_t cache, mapped;		/* @cache is without tmpfs, @mapped with it */
};

struct cgroup_usage cgroup_usage(const char *name);

/* Moves this process there. Returns 0 or a negative errno. */
int cgroup_enter(const char *name);

/* The kernel's id for it, or 0 if it is gone or out of sight. */
uint64_t cgroup_get_id(const char *name);

/* cgroup-tree.c: the cgroups that there are now. */

struct cgroup_node {
	const char *name, *directory;
	const struct cgroup_node *parent;	/* NULL for the first */
	void *mark;				/* for the visitor */
};

bool cgroup_is_leaf(const struct cgroup_node *node);

/* Returns whether to visit those below it too. They are listed only then. */
typedef bool cgroup_visit_fn(struct cgroup_node *node, void *data);

/* From the cgroup @top down, or with NULL, all that a mount shows. Parents come first. */
void cgroups_visit(const char *top, cgroup_visit_fn *visit, void *data);

/* room.c: how much more page cache fits, on the machine and under the limits of a cgroup. */

/* The inode, dentry, open file and mapping of a file, rounded up. */
#define KERNEL_BYTES_PER_FILE	2048

/* The memory of the machine or of one cgroup, in bytes. */
struct memory {
	uint64_t size;			/* UNKNOWN for a cgroup with no limit; the rest is then 0 */
	uint64_t free;			/* can be taken with no reclaim */
	uint64_t available;		/* can be taken if all other cache is reclaimed */
	uint64_t cache;			/* of files on a disk, also the locked part */
	uint64_t mapped;		/* at least the part of @cache that is mapped */
};

/* Of @cgroup alone, or with NULL of the machine. Ends the tool if /proc is not there. */
struct memory read_memory(const char *cgroup);

struct memory_bound {
	uint64_t bytes;
	char where[PATH_MAX];	/* "the machine", or the cgroup whose limit it is */
};

struct headroom {
	struct memory_bound free;		/* with nothing pushed out, and with a margin */
	struct memory_bound available;	/* if all other cache is */
};

/* The least of the machine, @cgroup and its ancestors. NULL is our own cgroup. */
void find_headroom(struct headroom *room, const char *cgroup);

/* Stays the same for as long as reclaim and drop_caches take nothing. UNKNOWN if nobody tells. */
uint64_t reclaim_count(void);

/*
 * Makes this process the OOM killer's first choice, or undoes that. A score that the user has
 * set stays as it is.
 */
void offer_to_oom_killer(bool offer);

/* pagemap.c: what /proc tells about the pages that this process has mapped. */

/* Bits of an entry; see Documentation/admin-guide/mm/pagemap.rst in the kernel. */
#define PAGEMAP_PRESENT		(1ULL << 63)
#define PAGEMAP_EXCLUSIVE	(1ULL << 56)

/* Whether the entry of each of the @count pages at @map has all of @bits. */
bool pagemap_all(const void *map, size_t count, uint64_t bits);

/*
 * The inode number of the cgroup that each of the @count pages at @map is charged to, or 0 where
 * that is unknown. The kernel tells only root. The result lasts until the next call.
 */
const uint64_t *pagemap_cgroups(const void *map, size_t count);

/* probe.c: asks the kernel about one open file, without the module. */

/* The headers of RHEL 9 lack it. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

/* Each returns 0 or a negative errno: EPERM where the kernel will not tell the truth. */

/* What was found is true, but the holes of a giant sparse file were not looked at. */
#define PROBE_PARTIAL	(-ENODATA)
/* See probe_may_open(). */
#define PROBE_WOULD_EVICT	(-EMEDIUMTYPE)

/* Its files hold no page cache, and opening one can have effects. */
bool probe_holds_no_cache(const struct statfs *fs);

/* Opening a file on FUSE drops its pages, unless the server says otherwise. */
int probe_may_open(const struct statfs *fs);

/*
 * Sets the counts in @pages, of a @part that is not empty. ENOSYS before Linux 6.5.
 * It sees nothing through an overlay.
 */
int probe_cachestat(int fd, struct extent part, struct pct_charge_record *pages);

/*
 * Maps @pages, or returns NULL with errno. The mapping is kept from khugepaged, which on newer
 * kernels would read in what it lacks and gather it into huge folios, even if it is never touched.
 */
void *probe_map(int fd, struct extent pages, int protection);

typedef void probe_run_fn(uint64_t first, uint64_t count, void *data);

/* Finds each run of cached pages in a file of @size bytes, in order, and one past its end. */
int probe_mincore(int fd, uint64_t size, probe_run_fn *found, void *data);

/* The same, but it may leave out what lies outside the pages @part. */
int probe_mincore_part(int fd, uint64_t size, struct extent part, probe_run_fn *found, void *data);

/* The same for a place, in a helper. Returns false, and has said why, if it is left out. */
bool probe_user_path(const struct user_path *place, uint64_t *size, probe_run_fn *found, void *data);

/* Where the contents of a file or block device end. */
uint64_t probe_size(int fd);

/* Marks the result as incomplete, for such an errno about @path. */
void probe_failed(const char *path, int error);

#endif
