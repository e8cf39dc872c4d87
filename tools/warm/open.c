// SPDX-License-Identifier: GPL-2.0
/* Opens a target, and never another file, link or device that has taken its name. */
#include <linux/openat2.h>

#include "warm/job.h"

#define STATX_WANTED	(STATX_TYPE | STATX_INO | STATX_SIZE | STATX_BLOCKS | \
			 STATX_MTIME | STATX_CTIME | STATX_BTIME)
/* Results other than 0 and a negative errno. */
#define NOT_SELECTED	1
#define SKIP_THIS_PASS	2
/* The most that a timestamp can lag on a filesystem that stores fractions of a second. */
#define TICK_MS		20

/* Targets are ordered by directory, so the last directory is kept open. */
static struct {
	char *path;
	size_t length, trusted;
	int fd;
	struct statfs fs;
	struct timespec unchanged;
} dir = { .fd = -1 };

void close_last_directory(void)
{
	if (dir.fd >= 0)
		close(dir.fd);
	dir.fd = -1;
}

/* The directory is the first @length bytes of the path. Returns an fd or a negative errno. */
static int open_directory(const struct target *target, size_t length)
{
	const size_t trusted = MIN(target->trusted, length);

	if (dir.fd >= 0 && dir.length == length && dir.trusted == trusted &&
	    !memcmp(dir.path, target->path, length))
		return dir.fd;
	close_last_directory();
	free(dir.path);
	dir.path = length ? xstrndup(target->path, length) : xstrdup(".");
	dir.length = length;
	dir.trusted = trusted;
	dir.unchanged = (struct timespec){};
	dir.fd = lookup_path_nofollow(dir.path, trusted);
	if (dir.fd >= 0 && fstatfs(dir.fd, &dir.fs))
		dir.fs.f_type = FUSE_SUPER_MAGIC;
	return dir.fd;
}

static uint32_t device_of(const struct statx *stx)
{
	return KDEV(stx->stx_dev_major, stx->stx_dev_minor);
}

static uint64_t nanoseconds(const struct statx_timestamp *time)
{
	return time->tv_sec * 1000000000ULL + time->tv_nsec;
}

/* On overlayfs, copy-up keeps the inode number but changes the birth time. */
static uint64_t birth_time(const struct open_file *file, const struct statx *stx)
{
	return stx->stx_mask & STATX_BTIME && file->magic != OVERLAYFS_SUPER_MAGIC ?
	       nanoseconds(&stx->stx_btime) : 0;
}

static bool is_same(uint64_t ino, uint64_t btime, uint64_t old_ino, uint64_t old_btime)
{
	return ino == old_ino && (btime == old_btime || !btime || !old_btime);
}

/*
 * A file was replaced if the same directory now has another inode with other contents. If the
 * directory differs too, the whole tree is taken to be a replica.
 */
static bool is_replaced(const struct identity *now, const struct identity *saved)
{
	return !is_same(now->ino, now->btime, saved->ino, saved->btime) &&
	       (now->size != saved->size || now->mtime != saved->mtime) &&
	       is_same(now->dir_ino, now->dir_btime, saved->dir_ino, saved->dir_btime);
}

static int set_identity(struct open_file *file, const struct statx *stx)
{
	struct statx parent;

	file->ctime = nanoseconds(&stx->stx_ctime);
	file->is_device = S_ISBLK(stx->stx_mode);
	file->is_sparse = stx->stx_blocks * S_BLKSIZE < stx->stx_size / 2;
	/* Blocks can lie past the end, so they rule out holes only in a one-page file. */
	file->may_have_holes = !file->is_device &&
			       (stx->stx_size > page_size() || !stx->stx_blocks);
	file->identity = (struct identity){
		.size = stx->stx_size, .mtime = nanoseconds(&stx->stx_mtime),
		.ino = stx->stx_ino, .btime = birth_time(file, stx),
	};
	if (file->job->action != ACTION_SAVE && file->job->action != ACTION_RESTORE)
		return 0;
	if (statx(dir.fd, "", AT_EMPTY_PATH, STATX_WANTED, &parent))
		return -errno;
	file->identity.dir_ino = parent.stx_ino;
	file->identity.dir_btime = birth_time(file, &parent);
	return 0;
}

static bool is_expected(const struct target *target, const struct statx *stx)
{
	return !target->ino || (target->ino == stx->stx_ino && target->dev == device_of(stx));
}

/* On overlayfs and btrfs, stat(2) gives other device and inode numbers than the module. */
static bool module_confirms(const struct open_file *file, int fd)
{
	const struct target *target = file->target;
	struct probe probe;

	return !target->was_opened && file->job->channel &&
	       probe_file(file->job->channel, fd, 0, &probe) && probe.ino == target->ino &&
	       probe.dev == target->dev;
}

/* Returns a descriptor or a negative errno. */
static int open_once(int dirfd, const char *name, int flags, uint64_t resolve)
{
	const struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = resolve };
	const int fd = syscall(SYS_openat2, dirfd, name, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

static int open_for_reading(struct open_file *file, int dirfd, const char *name, uint64_t resolve)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;

	file->fd = open_once(dirfd, name, flags | O_NOATIME, resolve);
	file->has_cachestat = file->magic != OVERLAYFS_SUPER_MAGIC;
	file->cannot_query = false;
	/* Only the owner and root may use O_NOATIME. */
	if (file->fd == -EPERM) {
		file->fd = open_once(dirfd, name, flags, resolve);
		file->has_cachestat = false;
		file->cannot_query =
			!file->job->channel && faccessat(dirfd, name, W_OK, AT_EACCESS);
	}
	return MIN(file->fd, 0);
}

/* @fd is O_PATH, so nothing can replace the file between this check and the real open. */
static int inspect(struct open_file *file, int fd, struct statx *stx)
{
	const struct target *target = file->target;
	const bool restores = file->job->action == ACTION_RESTORE;
	struct statfs fs;
	int error;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_WANTED, stx) || fstatfs(fd, &fs))
		return -errno;
	file->magic = fs.f_type;
	/* A bind-mounted file is a target of its own, if it is selected. */
	if (target->crawled && stx->stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return NOT_SELECTED;
	if (S_ISLNK(stx->stx_mode))
		return -ELOOP;
	if (!S_ISREG(stx->stx_mode) && !(S_ISBLK(stx->stx_mode) && target->named))
		return -ESTALE;
	if (probe_holds_no_cache(&fs) && S_ISREG(stx->stx_mode))
		return restores ? -ESTALE : NOT_SELECTED;
	error = set_identity(file, stx);
	if (!error && !is_expected(target, stx) && !module_confirms(file, fd))
		return -ESTALE;
	if (!error && restores && !target->was_opened &&
	    is_replaced(&file->identity, &target->set->identity))
		return -ESTALE;
	return error;
}

/* Eviction spares a page that is only partly in the range. */
static struct extent pages_in_range(const struct open_file *file)
{
	const uint64_t size = file->identity.size;
	const struct extent bytes = extent_intersect(file->job->options->files.filter.range,
						     (struct extent){ 0, size });
	const struct extent pages = extent_pages(bytes);

	if (file->job->action != ACTION_EVICT || !extent_length(bytes))
		return pages;
	return extent_intersect(pages, (struct extent){
		pages_in(bytes.first), bytes.end == size ? pages.end : bytes.end / page_size() });
}

static void select_pages(struct open_file *file)
{
	struct extent range = pages_in_range(file);
	struct target *target = file->target;

	file->selected.count = 0;
	if (target->set)
		extents_intersect(&file->selected, &target->set->pages,
				  &(struct extents){ &range, 1, 1 });
	else
		extents_add(&file->selected, range);
	target->span = extents_length(&file->selected);
	target->size = 0;
	for (size_t i = 0; i < file->selected.count; i++)
		target->size += bytes_in_pages(file->selected.at[i], file->identity.size);
}

/* Measures a FUSE file before it is opened, which only the module can do. */
static void measure_unopened(struct open_file *file, int fd)
{
	file->fd = fd;
	select_pages(file);
	file->target->before = file->job->channel ? file_count_cached(file) : UNKNOWN;
	file->target->state = TARGET_MEASURED;
	file->fd = -1;
}

/* Whether any process has it mapped. False without the module. */
static bool is_mapped(const struct open_file *file, int fd)
{
	struct probe probe;

	return file->job->channel && probe_file(file->job->channel, fd, PCT_WALK_CHARGES, &probe) &&
	       probe.pages.mapped;
}

/* Opening a FUSE file can drop all of its pages. */
static bool is_safe_to_open(const struct open_file *file, bool changes_cache)
{
	const struct job *job = file->job;

	return file->magic != FUSE_SUPER_MAGIC ||
	       (changes_cache &&
		(job->action != ACTION_EVICT ||
		 (!file->target->set && !filter_has_range(&job->options->files.filter))));
}

static int open_by_path_fd(struct open_file *file, const char *name, bool changes_cache,
			   struct statx *stx)
{
	const int follow = file->target->named ? 0 : O_NOFOLLOW;
	const int fd = openat(dir.fd, name, O_PATH | O_CLOEXEC | follow);
	int error = fd < 0 ? -errno : inspect(file, fd, stx);
	char link[32];

	if (!error && !is_safe_to_open(file, changes_cache)) {
		file->fd = fd;
		if (file->job->channel && !changes_cache)
			return 0;
		return changes_cache || file->job->read_only ? PROBE_WOULD_EVICT : SKIP_THIS_PASS;
	}
	if (!error && file->magic == FUSE_SUPER_MAGIC && file->target->state == TARGET_PENDING)
		measure_unopened(file, fd);
	/* Opening it would also take the pages from a process that has them mapped or locked. */
	if (!error && file->magic == FUSE_SUPER_MAGIC && !file->job->locks && is_mapped(file, fd))
		error = PROBE_WOULD_EVICT;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	error = error ?: open_for_reading(file, AT_FDCWD, link, 0);
	if (fd >= 0)
		close(fd);
	return error;
}

/*
 * If the directory has not changed since it was listed, each name is still a regular file. The
 * answer is cached for one clock tick.
 */
static bool directory_is_unchanged(const struct job *job)
{
	struct timespec now;
	struct statx stx;
	unsigned int lag;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if (now.tv_sec == dir.unchanged.tv_sec && now.tv_nsec == dir.unchanged.tv_nsec)
		return true;
	if (statx(dir.fd, "", AT_EMPTY_PATH, STATX_CTIME, &stx))
		return false;
	lag = stx.stx_ctime.tv_nsec ? TICK_MS : COARSE_TICK_MS;
	if (nanoseconds(&stx.stx_ctime) / 1000000 + lag >= job->listed)
		return false;
	dir.unchanged = now;
	return true;
}

/* Opens the file with one lookup. Two make a pass over small files take about 50% longer. */
static bool open_directly(struct open_file *file, const char *name, struct statx *stx)
{
	if (file->target->named || file->job->action == ACTION_RESTORE || probe_may_open(&dir.fs) ||
	    probe_holds_no_cache(&dir.fs) || !directory_is_unchanged(file->job))
		return false;
	file->magic = dir.fs.f_type;
	if (open_for_reading(file, dir.fd, name, RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS))
		return false;
	if (!statx(file->fd, "", AT_EMPTY_PATH, STATX_WANTED, stx) && S_ISREG(stx->stx_mode) &&
	    (is_expected(file->target, stx) || module_confirms(file, file->fd)) &&
	    !set_identity(file, stx))
		return true;
	close(file->fd);
	file->fd = -1;
	return false;
}

/* Must not open the file, which on FUSE would drop the locked pages. */
static bool is_still_locked(const struct open_file *file, const char *name)
{
	struct target *target = file->target;
	struct statx stx;

	if (!file->job->is_locked || target->state != TARGET_PENDING ||
	    statx(dir.fd, name, target->named ? 0 : AT_SYMLINK_NOFOLLOW, STATX_WANTED, &stx) ||
	    !file->job->is_locked(device_of(&stx), stx.stx_ino, nanoseconds(&stx.stx_ctime)))
		return false;
	target->dev = device_of(&stx);
	target->ino = stx.stx_ino;
	target->state = TARGET_LOCKED;
	return true;
}

static int open_target(struct open_file *file, bool changes_cache, struct statx *stx)
{
	const char *name = basename(file->target->path);
	const int fd = open_directory(file->target, name - file->target->path);

	if (fd < 0)
		return fd;
	if (is_still_locked(file, name))
		return SKIP_THIS_PASS;
	return open_directly(file, name, stx) ? 0 : open_by_path_fd(file, name, changes_cache, stx);
}

static void handle_open_error(const struct open_file *file, int error)
{
	struct target *target = file->target;
	const bool restores = file->job->action == ACTION_RESTORE;
	const bool is_gone = error == -ENOENT || error == -ENOTDIR;

	if (error == SKIP_THIS_PASS)
		return;
	target->state = TARGET_DROPPED;
	/* Files come and go while lock runs, and its next round will notice. */
	if (file->job->is_locked && (is_gone || error == -ESTALE))
		return;
	if (restores && (is_gone || error == -ESTALE))
		target->state = is_gone ? TARGET_GONE : TARGET_REPLACED;
	else if (error == -ELOOP)
		incomplete("'%s' is left out: its path has a symbolic link, which is not followed",
			   target->path);
	else if (error == -ESTALE)
		incomplete("'%s' is left out: it has been replaced by another file", target->path);
	else if (error == PROBE_WOULD_EVICT && !file->job->read_only)
		incomplete("'%s' is left out: opening a FUSE file can drop all of its pages",
			   target->path);
	else if (error != NOT_SELECTED)
		probe_failed(target->path, error);
	if (restores && error == -ELOOP)
		target->state = TARGET_REPLACED;
}

struct open_file *file_open(struct job *job, struct target *target, bool changes_cache)
{
	struct open_file *file = xcalloc(1, sizeof(*file));
	struct statx stx;
	int error;

	file->job = job;
	file->target = target;
	file->fd = -1;
	error = open_target(file, changes_cache, &stx);
	if (!error && file->is_device)
		file->identity.size = probe_size(file->fd);
	if (!error && (file->identity.size > job->options->files.filter.max_size ||
		       stx.stx_attributes & STATX_ATTR_DAX))
		error = NOT_SELECTED;
	if (error) {
		handle_open_error(file, error);
		file_close(file);
		return NULL;
	}
	target->ino = stx.stx_ino;
	target->dev = device_of(&stx);
	target->was_opened = true;
	target->on_tmpfs = !file->is_device &&
			   (file->magic == TMPFS_MAGIC || file->magic == RAMFS_MAGIC);
	target->is_transient = file->is_device || file->magic == FUSE_SUPER_MAGIC;
	job->has_transient |= target->is_transient;
	select_pages(file);
	return file;
}

void file_fail(struct open_file *file, const char *verb)
{
	if (!file->failed)
		incomplete("cannot %s '%s': %s", verb, file->target->path, strerror(errno));
	file->failed = true;
}

void file_close(struct open_file *file)
{
	file->target->pass = file->job->pass;
	if (file->fd >= 0)
		close(file->fd);
	extents_free(&file->selected);
	extents_free(&file->wanted);
	extents_free(&file->cached);
	extents_free(&file->active);
	extents_free(&file->missing);
	extents_free(&file->pending);
	free(file);
}
