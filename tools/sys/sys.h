/* SPDX-License-Identifier: GPL-2.0 */
/* The Linux interfaces that need no module: processes, mounts, paths, cgroups and memory. */
#ifndef PAGECACHETOP_SYS_H
#define PAGECACHETOP_SYS_H

#include <dirent.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/statfs.h>

#include "../module/protocol.h"
#include "lib/lib.h"

/*
 * helper.c: runs work that can block on a filesystem.
 *
 * A stalled disk or server can make a process unkillable. So such work runs in a forked helper
 * process, which the tool abandons after a timeout. The helper holds neither the module's channel
 * nor the standard streams. Its changes to memory are lost; it sends back results and messages.
 */

/* A stall key names what a step can block on. The key of a filesystem is its device number. */
#define STALL_MOUNT(id)		(1ULL << 32 | (uint32_t)(id))
#define STALL_PATH		(2ULL << 32)
#define STALL_PROC		(3ULL << 32)
#define STALL_STATE(part)	(4ULL << 32 | (part))
#define STALL_CMDLINE		(5ULL << 32)
#define STALL_LINK		(6ULL << 32)
#define STALL_LABELS		(7ULL << 32)

/**
 * struct helper_job - work for a helper process, in steps that fail independently
 * @steps: the number of steps
 * @data: passed to each callback
 * @run: called in the helper, to do one step
 * @take: called in the tool, for each helper_send()
 * @give_up: called in the tool, for a step that timed out or was skipped; later steps still run
 * @stall_key: after a step times out, all steps with its key are skipped for a while
 * @stall_key_of: optional; replaces @stall_key if the steps have different keys
 * @fd: set to the descriptor from helper_send_fd(), or to -1
 */
struct helper_job {
	size_t steps;
	void *data;
	void (*run)(void *data, size_t step);
	void (*take)(void *data, size_t step, const void *head, const char *text);
	void (*give_up)(void *data, size_t step, const char *why);
	uint64_t stall_key;
	uint64_t (*stall_key_of)(void *data, size_t step);
	int fd;
};

/* Returns when every step has finished or has been given up. */
void helper_run(struct helper_job *job);

/* A step is given up after this long without progress. */
void helper_set_timeout(unsigned int seconds);
/* Helpers close @fd, so that an abandoned one cannot pin the module or a lock. */
void helper_exclude_fd(int fd);
void close_excluded_fd(int fd);
bool in_helper(void);

/* The rest is called in a helper. Results are buffered until the next heartbeat or step. */
void helper_send(const void *head, size_t size, const char *text);
void helper_send_fd(int fd);
/* Reports progress, which restarts the timeout. It is cheap, and does nothing outside a helper. */
void helper_heartbeat(void);
void helper_flush(void);

/* proc.c: processes, as /proc shows them. */

/* The inode numbers of the initial namespaces are fixed. */
#define INITIAL_PID_NAMESPACE		0xeffffffcU
#define INITIAL_CGROUP_NAMESPACE	0xeffffffbU

#define PROC_IS_FOREIGN	"/proc belongs to another PID namespace; mount a new one"

/* Whether /proc belongs to our own PID namespace. */
bool proc_is_ours(void);
/* Whether /proc shows every process of the machine. */
bool proc_shows_all(void);
/* The inode number of a namespace such as "mnt", of @pid or, if that is 0, ours. 0 on failure. */
ino_t proc_namespace(pid_t pid, const char *type);

/* Returns the text of /proc/@pid/@file, for the caller to free, or NULL. */
char *proc_read(pid_t pid, const char *file);
/* Opens /proc/@pid/@folder, or /proc itself if @pid is 0. Returns NULL and sets errno on error. */
DIR *proc_open(pid_t pid, const char *folder);
/* Returns the next PID in @dir, which may be NULL. At the end, closes @dir and returns 0. */
pid_t proc_next(DIR *dir);

/* The main thread can exit before the others. Returns a thread that has not, or else @pid. */
pid_t live_thread(pid_t pid);
/* Adds all descendants of the processes in @pids. */
void add_descendants(struct pids *pids);
/* Bytes of anonymous memory, shared memory and page tables of our descendants, or UNKNOWN. */
uint64_t descendants_memory(void);

/*
 * signals.c: signals, and the child command that follows "--".
 *
 * Signals are read from a descriptor in a poll(2) loop, so that none can interrupt a report.
 */

struct signals {
	int fd;
	sigset_t old_mask;
};

/* Handles SIGCHLD, CONT and WINCH, and also SIGHUP, INT, QUIT and TERM unless they are ignored. */
void signals_open(struct signals *signals);
/* Returns the next pending signal, or 0. @from_terminal may be NULL. */
int signals_next(const struct signals *signals, bool *from_terminal);

static inline bool is_termination_signal(int number)
{
	return number != SIGCHLD && number != SIGCONT && number != SIGWINCH;
}

/* As poll(2), until monotonic_time() reaches @deadline, which may be INFINITY. */
void poll_until(struct pollfd *fds, size_t count, double deadline);

/* The exit statuses of env(1). */
enum {
	STATUS_TOOL_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct child {
	pid_t pid;
	int status;		/* from waitpid(2), once the child has exited */
	bool interrupted;	/* the tool got a termination signal while the child ran */
};

/* Runs @argv. Returns 0, or prints the error and returns the exit status for it. */
int child_start(struct child *child, char *const *argv, const struct signals *signals);
/*
 * Call this when @signals is readable. It forwards termination signals to @child, reaps all
 * children that have exited, and returns whether @child was one of them.
 */
bool child_ended(struct child *child, const struct signals *signals);
/* Returns the child's exit status. If a signal killed the child, kills the tool with it too. */
int child_propagate_status(const struct child *child);

/* memory.c: the memory of the machine, and how much more page cache fits. Amounts are in bytes. */

struct kernel_cache {
	uint64_t total;		/* Buffers + Cached + SwapCached */
	uint64_t swap;		/* SwapCached */
	uint64_t slab;		/* SReclaimable, or UNKNOWN */
};

/* Exits if /proc/meminfo cannot be read. */
struct kernel_cache read_kernel_cache(void);

enum pressure {
	PRESSURE_IO_SOME,
	PRESSURE_IO_FULL,
	PRESSURE_MEMORY_SOME,
	PRESSURE_MEMORY_FULL,
	NR_PRESSURES
};

/* Each field can be UNKNOWN. */
struct machine_stats {
	uint64_t cached, dirty, writeback, available;
	uint64_t stalled[NR_PRESSURES];		/* PSI totals, in microseconds since boot */
};

struct machine_stats read_machine_stats(void);
bool mglru_enabled(void);

/* What the inode, dentry, struct file and VMA of one file cost, rounded up. */
#define KERNEL_BYTES_PER_FILE	2048

struct memory {
	uint64_t size;		/* UNKNOWN for a cgroup with no limit; the rest is then 0 */
	uint64_t free;		/* can be allocated without reclaim */
	uint64_t available;	/* can be allocated if all other page cache is reclaimed */
	uint64_t cache;		/* page cache without tmpfs, including locked pages */
	uint64_t mapped;	/* for a cgroup, an upper bound on the mapped part of @cache */
};

/* Of @cgroup, whatever its ancestors allow, or of the machine if NULL. Exits without /proc. */
struct memory read_memory(const char *cgroup);

struct memory_bound {
	uint64_t bytes;
	char where[PATH_MAX];	/* what sets the bound: "the machine" or "the cgroup NAME" */
};

/* As in struct memory, but @free leaves a margin for other processes. */
struct headroom {
	struct memory_bound free, available;
};

/* Takes the minimum over the machine, @cgroup and its ancestors. NULL means our own cgroup. */
void find_headroom(struct headroom *headroom, const char *cgroup);
/* A counter that changes whenever reclaim or drop_caches evicts file pages, or UNKNOWN. */
uint64_t reclaim_count(void);
/* Makes us the OOM killer's first choice, or undoes that. Leaves a score that the user has set. */
void offer_to_oom_killer(bool offer);

/*
 * mount-table.c: the mounts of one namespace, from mountinfo.
 *
 * Nothing here accesses a filesystem, so a stalled server cannot block it. A device number is the
 * superblock's, in the kernel's encoding. On btrfs and overlayfs, it differs from st_dev.
 */

struct mount {
	struct mount_table *table;
	struct mount *next, *next_of_type;	/* in that table */
	int id, parent;
	uint32_t dev;
	pid_t pid;		/* a process in the mount's namespace, or 0 if that is ours */
	char *target;		/* our path to it: for another namespace, under /proc/PID/root */
	const char *point;	/* its path in its own namespace */
	char *fstype;
	char *options;		/* of an overlay; otherwise NULL */
	bool has_server;	/* FUSE or a network filesystem, where any access can hang */
	bool has_mounts;	/* it is the parent of another mount */

	/* private: */
	char *root;		/* see mount_root() */
	bool root_unresolved;
	signed char covered;	/* caches mount_is_covered(); -1 at first */
	struct mount *next_of_dev, *prev_of_dev;	/* newest first */
};

struct mount_table {
	struct mount *first;	/* in the kernel's order */
	size_t count;

	/* private: */
	struct hashmap by_id;	/* NULL for a parent that is not listed, as in a chroot */
	struct hashmap by_type, by_point;
};

/* Reads the table of @pid, or ours if that is 0. It is empty if the process or /proc is missing. */
void mount_table_read(struct mount_table *table, pid_t pid);
void mount_table_clear(struct mount_table *table);

/* These return NULL if there is no such mount. */
const struct mount *mount_by_id(const struct mount_table *table, int id);
const struct mount *mount_first_of_type(const struct mount_table *table, const char *fstype);
/* The newest mount with the longest mount point that is a prefix of @path. */
const struct mount *mount_nearest(const struct mount_table *table, const char *path);

static inline const struct mount *mount_parent(const struct mount *mount)
{
	return mount_by_id(mount->table, mount->parent);
}

/* Whether another mount hides @mount, so that its path leads elsewhere. */
bool mount_is_covered(const struct mount *mount);

/* mounts.c: the cached mount tables of all namespaces. */

struct mount_table *mounts_own(void);
/* Marks all tables as stale. All pointers to their mounts become invalid. */
void mounts_invalidate(void);

/* The directory of the filesystem that @mount shows, as the module names it. */
const char *mount_root(const struct mount *mount);
/* mountinfo shows each NFS root as "/". @resolve returns the real one, to be freed, or NULL. */
void mounts_set_root_resolver(char *(*resolve)(int fd, const void *data), const void *data);

/*
 * Returns the best mount that shows @name, a path from the root of the filesystem @dev, or NULL.
 * It prefers our namespace to others, then visible mounts to covered ones, then a shorter root.
 * If @name is NULL, any mount of @dev qualifies.
 */
const struct mount *mount_for_name(uint32_t dev, const char *name);
/* Iterates over the mounts of @dev in the tables that have been read so far. Start with NULL. */
const struct mount *mount_next_of_dev(uint32_t dev, const struct mount *last);

/*
 * hidden-mounts.c: opens what mounts hide, with no effect on the mounts that others see.
 * These return an O_PATH descriptor, or -1 with errno.
 */

/* Clones the tree at @fd without the mounts below it. */
int open_without_mounts(int fd);
/* Opens the root of @mount, even if it is covered. */
int open_mount(const struct mount *mount);

/* file-names.c: turns the module's names into paths. A result is valid until the next call. */

struct file_name {
	uint32_t dev;		/* the filesystem that @name belongs to */
	uint64_t ino;
	unsigned int flags;	/* enum pct_file_flag */
	const char *name;
	const char *fstype;	/* NULL if not known */
};

/* Returns a path, or else a description in brackets, or NULL if the file has no name. */
const char *file_path(const struct file_name *file);
/* Returns the mount point of a filesystem, or else a description in brackets. */
const char *filesystem_path(uint32_t dev, const char *fstype);
/* Call this if no mount was found. Marks the result as incomplete if we cannot see all mounts. */
void warn_if_mounts_invisible(void);

/* lookup.c: path lookup with a timeout. Paths may be longer than PATH_MAX. */

/* Returns an O_PATH descriptor, or a negative errno: -ETIMEDOUT if a helper was given up. */
int lookup_path(const char *path, uint64_t stall_key);
/* Describes the @error of the last lookup_path(). */
const char *lookup_strerror(int error);
/* As lookup_path(), but can block. A symbolic link after the first @trusted bytes gives -ELOOP. */
int lookup_path_nofollow(const char *path, size_t trusted);
/* Whether the dentry cache can resolve @path, up to its first symbolic link, without blocking. */
bool lookup_is_cached(const char *path);
/* Returns the length of a leading "/proc/PID/root/", or 0. */
size_t proc_root_length(const char *path);

/* user-path.c: a path that the user gave, and the mounts below it. */

struct user_path {
	int fd;			/* O_PATH; -1 after user_paths_find() */
	char *path;		/* canonical, if the file has such a path */
	mode_t mode;
	uint32_t dev;		/* from stat(2), so not always the superblock's */
	int mount_id;
	bool has_mounts;	/* false only if there is certainly no mount below it */
	bool one_mount;		/* leave out the mounts below it */
	bool is_linked;		/* the target of a symbolic link, which the user did not name */
	bool has_links;		/* a symbolic link below it has added another path */
};

/* Returns 0, or a negative errno as lookup_path() does. */
int user_path_try_open(struct user_path *upath, const char *given);
/* The same for the target of @link. A link under /proc/PID/root is resolved inside that root. */
int user_path_try_follow(struct user_path *upath, const char *link);
/* As user_path_try_open(), but exits on failure. */
void user_path_open(struct user_path *upath, const char *given);
void user_path_close(struct user_path *upath);
/* Calls user_path_open() for each path, and returns a new array. */
struct user_path *user_paths_open(char *const *given, size_t count);

/*
 * For long lists: looks up all paths in one helper, and keeps none open. Stores those that it
 * finds in @paths and returns their number. Reports the others with user_path_report_error().
 */
size_t user_paths_find(struct user_path *paths, char *const *given, size_t count);
/* Opens a path from user_paths_find(). Returns 0 or a negative errno. */
int user_path_reopen(struct user_path *upath);
/* Marks the result as incomplete because of the negative errno @error. */
void user_path_report_error(const char *given, int error);

/* A name that is short enough to pass to the module. It is valid until the next call. */
const char *user_path_label(const struct user_path *upath);
/* Opens the file for reading, which can block. Returns a descriptor, or -1 with errno. */
int user_path_read(const struct user_path *upath);
/* Returns the mount that the path is on, or NULL. */
const struct mount *user_path_mount(const struct user_path *upath);

/* @behind_server: @mount, or a mount between it and the user's path, has a server. */
typedef void user_path_mount_fn(const struct mount *mount, const char *path, bool behind_server,
				void *data);
/* Visits the mounts below the path, even covered ones. Returns false if there is no mount table. */
bool user_path_visit_mounts(const struct user_path *upath, user_path_mount_fn *visit, void *data);

/*
 * crawl.c: walks the directories of one mount, to any depth.
 *
 * It leaves access times alone where permitted. It can block, so call it in a helper.
 */

/**
 * struct crawl - the callbacks and the position of a directory walk
 * @visit: gets each entry, never with DT_UNKNOWN; returns false to stop
 * @on_error: gets each path that could not be read
 * @should_enter: optional; returns whether to descend into the directory at @path
 * @opened: optional; gets each directory before it is read; returns false to stop
 * @has_mounts: set this if there may be mount points, which must not be crossed
 * @entries: the number of entries visited, over all walks
 * @path: the current directory, or NULL outside a walk
 * @length: of @path, which has no trailing slash and is not NUL-terminated
 * @capacity: of @path
 */
struct crawl {
	bool (*visit)(struct crawl *crawl, int dirfd, const struct dirent64 *entry);
	void (*on_error)(struct crawl *crawl, const char *path, int error);
	bool (*should_enter)(struct crawl *crawl, const char *path);
	bool (*opened)(struct crawl *crawl, int fd);
	bool has_mounts;
	uint64_t entries;
	char *path;
	size_t length, capacity;
};

/* Walks the directory @fd, whose name is @path. */
void crawl_tree(struct crawl *crawl, int fd, const char *path);
/* Returns the path of @name in the current directory. It is valid until the next call. */
const char *crawl_path(struct crawl *crawl, const char *name);
/* Sets the current directory outside a walk. Takes ownership of @path, which may be NULL. */
void crawl_set_dir(struct crawl *crawl, char *path);
/* Opens @name for reading, without blocking or following a link. EXDEV at a mount point. */
int crawl_open(const struct crawl *crawl, int dirfd, const char *name, int flags);

/*
 * cgroups.c: the hierarchy that has the memory controller, of either cgroup version.
 *
 * Names are as in /proc/PID/cgroup, so a cgroup outside our cgroup namespace starts with "/..".
 * The caller frees each char * that is returned.
 */

/* Appended to the name of a cgroup that no longer exists. */
#define CGROUP_REMOVED	" (removed)"

/* Returns the mount that shows the largest part of the hierarchy, or NULL. */
const struct mount *cgroups_mount(void);
/* Exits if there is no such mount. */
void cgroups_require_mount(void);

/* Resolves a name or a directory that the user gave. Exits if there is no such cgroup. */
char *cgroup_name(const char *given);
/* Returns NULL if the thread is gone. */
char *cgroup_of_thread(pid_t thread);

/* Returns a process that is directly in the cgroup, or 0. */
pid_t cgroup_any_process(const char *name);
bool cgroup_has_only_us(const char *name);
/* Whether @name is @top or one of its descendants. */
bool cgroup_within(const char *name, const char *top);
/* Returns @name, which may be NULL. Marks the result as incomplete if it starts with "/..". */
const char *cgroup_for_report(const char *name);

/* Each field is in bytes, or UNKNOWN. */
struct cgroup_cache {
	uint64_t cached, dirty, writeback;
	uint64_t max, high, low;	/* its settings; also UNKNOWN if they are not set */
	uint64_t shmem;			/* the part of @cached that is tmpfs or shared memory */
	uint64_t other;			/* all memory that is not reclaimable page cache */
	uint64_t slab;			/* reclaimable */
	uint64_t swap_max;		/* memory.swap.max; UNKNOWN unless @max is set too */
};

extern const struct cgroup_cache unknown_cache;

/* The page cache that is charged to the cgroup and its descendants. @name may be NULL. */
struct cgroup_cache cgroup_cache(const char *name);
/* The same, with the settings. */
struct cgroup_cache cgroup_cache_and_limits(const char *name);

/* Moves this process into the cgroup. Returns 0 or a negative errno. */
int cgroup_enter(const char *name);
/* Returns the kernel's ID of the cgroup, or 0 if it is gone or not visible. */
uint64_t cgroup_get_id(const char *name);

struct cgroup_node {
	const char *name, *directory;
	const struct cgroup_node *parent;	/* NULL for the first one visited */
	bool is_leaf;
	uint64_t tag;				/* free for the visitor's use */
};

/* Returns whether to visit the children of @node too. */
typedef bool cgroup_visit_fn(struct cgroup_node *node, void *data);
/* Visits @top and its descendants, parents first. If @top is NULL, visits all visible cgroups. */
void cgroups_visit(const char *top, cgroup_visit_fn *visit, void *data);

/* pagemap.c: the pages that this process has mapped. */

/* Bits of an entry; see Documentation/admin-guide/mm/pagemap.rst in the kernel. */
#define PAGEMAP_PRESENT		(1ULL << 63)
#define PAGEMAP_EXCLUSIVE	(1ULL << 56)

/* Whether the entry of each of the @count pages at @map has all of @bits. */
bool pagemap_all(const void *map, size_t count, uint64_t bits);

/*
 * Returns the ID of the cgroup that each of the @count pages at @map is charged to, or 0 where that
 * is unknown. This needs root. The array is valid until the next call.
 */
const uint64_t *pagemap_cgroups(const void *map, size_t count);

/*
 * probe.c: finds the cached pages of one open file, without the module.
 *
 * A function that returns an int gives 0, a negative errno or a PROBE_ code. -EPERM means that the
 * kernel hides the file's residency from this user.
 */

/* The headers of RHEL 9 lack this. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

/* The pages that were found are cached, but the holes of a huge sparse file were skipped. */
#define PROBE_PARTIAL		(-ENODATA)
/* See probe_may_open(). */
#define PROBE_WOULD_EVICT	(-EMEDIUMTYPE)

/* Whether @fs is a pseudo filesystem. Opening its files can have side effects. */
bool probe_holds_no_cache(const struct statfs *fs);

/* Gives PROBE_WOULD_EVICT on FUSE, where by default opening a file drops its pages. */
int probe_may_open(const struct statfs *fs);

/* Numbers of pages in one file. */
struct page_counts {
	uint64_t cached, dirty, writeback, mapped, evicted;
	uint64_t past_end;	/* the part of @cached that lies past the end of the file */
};

/*
 * Counts the pages in @part, which must not be empty. Does not set ->mapped or ->past_end.
 * Gives -ENOSYS before Linux 6.5, and always counts 0 on an overlay.
 */
int probe_cachestat(int fd, struct extent part, struct page_counts *pages);

/*
 * Maps @pages, or returns NULL with errno. The mapping is hidden from khugepaged, which on newer
 * kernels would read the missing pages and collapse them into huge folios, even if none is touched.
 */
void *probe_map(int fd, struct extent pages, int protection);

typedef void probe_run_fn(uint64_t first, uint64_t count, void *data);

/* Reports each run of cached pages in order, including a run past the file's @size in bytes. */
int probe_mincore(int fd, uint64_t size, probe_run_fn *found, void *data);
/* The same, but it may skip the pages outside @part. */
int probe_mincore_part(int fd, uint64_t size, struct extent part, probe_run_fn *found, void *data);
/* Runs probe_mincore() in a helper. On failure, marks the result incomplete and returns false. */
bool probe_user_path(const struct user_path *upath, uint64_t *size, probe_run_fn *found,
		     void *data);

/* Returns the size in bytes of a file or block device. */
uint64_t probe_size(int fd);
/* Marks the result as incomplete, because probing @path gave @error. */
void probe_failed(const char *path, int error);

#endif
