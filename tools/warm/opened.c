// SPDX-License-Identifier: GPL-2.0
/* Opens a target, and nothing else that may have taken its name. */
#include <linux/magic.h>
#include <linux/openat2.h>

#include "warm/opened.h"
#include "sys/sys.h"

#define STATX_WANTED	(STATX_TYPE | STATX_INO | STATX_SIZE | STATX_BLOCKS | \
			 STATX_MTIME | STATX_CTIME | STATX_BTIME)
/* In place of an errno: it is not selected; only a pass that acts may open it. */
#define PASS_OVER	1
#define NOT_NOW		2
/* How far a timestamp can lag on a filesystem with fractions of seconds. */
#define TICK_MS		20

/* Files come by directory, so the last is kept. */
static struct {
	char *path;
	size_t length, trusted;
	int fd;
	struct statfs fs;
	struct timespec unchanged;
} dir = { .fd = -1 };

/* Closed ones, whose extents have their memory already. */
static struct opened *spare;

void opened_forget(void)
{
	if (dir.fd >= 0)
		close(dir.fd);
	dir.fd = -1;
}

/* Of @target, whose name starts after @length bytes. Returns a descriptor or a negative errno. */
static int open_directory(const struct target *target, size_t length)
{
	const size_t trusted = MIN(target->trusted, length);

	if (dir.fd >= 0 && dir.length == length && dir.trusted == trusted &&
	    !memcmp(dir.path, target->path, length))
		return dir.fd;
	opened_forget();
	free(dir.path);
	dir.path = length ? xasprintf("%.*s", (int)length, target->path) : xstrdup(".");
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

/* The first write to a file of an overlay copies it, and keeps only its number. */
static uint64_t birth(const struct opened *file, const struct statx *stx)
{
	return stx->stx_mask & STATX_BTIME && file->magic != OVERLAYFS_SUPER_MAGIC ?
	       nanoseconds(&stx->stx_btime) : 0;
}

static bool is_same(uint64_t ino, uint64_t born, uint64_t old_ino, uint64_t old_born)
{
	return ino == old_ino && (born == old_born || !born || !old_born);
}

/* Another file, and no copy, in the same directory. In another directory, all is a replica. */
static bool is_replaced(const struct stamp *now, const struct stamp *saved)
{
	return !is_same(now->ino, now->born, saved->ino, saved->born) &&
	       (now->size != saved->size || now->modified != saved->modified) &&
	       is_same(now->dir_ino, now->dir_born, saved->dir_ino, saved->dir_born);
}

static int take_stamp(struct opened *file, const struct statx *stx)
{
	struct statx parent;

	file->changed = nanoseconds(&stx->stx_ctime);
	file->is_device = S_ISBLK(stx->stx_mode);
	file->is_sparse = stx->stx_blocks * S_BLKSIZE < stx->stx_size / 2;
	/* Blocks can lie past the end, so only a file of one page is known by them. */
	file->may_have_holes = !file->is_device &&
			       (stx->stx_size > page_size() || !stx->stx_blocks);
	file->stamp = (struct stamp){
		.size = stx->stx_size, .modified = nanoseconds(&stx->stx_mtime),
		.ino = stx->stx_ino, .born = birth(file, stx),
	};
	if (file->job->aim != AIM_SAVED && file->job->aim != AIM_RESTORED)
		return 0;
	if (statx(dir.fd, "", AT_EMPTY_PATH, STATX_WANTED, &parent))
		return -errno;
	file->stamp.dir_ino = parent.stx_ino;
	file->stamp.dir_born = birth(file, &parent);
	return 0;
}

static bool is_expected(const struct target *target, const struct statx *stx)
{
	return !target->ino || (target->ino == stx->stx_ino && target->dev == device_of(stx));
}

/* On an overlay or btrfs, stat(2) has other numbers than the module. */
static bool module_expects(const struct opened *file, int fd)
{
	const struct target *target = file->target;
	struct probe probe;

	return !target->is_known && file->job->channel && probe_file(file->job->channel, fd, 0, &probe) &&
	       probe.ino == target->ino && probe.dev == target->dev;
}

/* Returns a descriptor or a negative errno. */
static int open_once(int dirfd, const char *name, int flags, uint64_t resolve)
{
	const struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = resolve };
	const int fd = syscall(SYS_openat2, dirfd, name, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

static int open_for_reading(struct opened *file, int dirfd, const char *name, uint64_t resolve)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;

	file->fd = open_once(dirfd, name, flags | O_NOATIME, resolve);
	file->has_cachestat = file->magic != OVERLAYFS_SUPER_MAGIC;
	file->blind = false;
	/* O_NOATIME is for the owner and for root. */
	if (file->fd == -EPERM) {
		file->fd = open_once(dirfd, name, flags, resolve);
		file->has_cachestat = false;
		file->blind = !file->job->channel && faccessat(dirfd, name, W_OK, AT_EACCESS);
	}
	return MIN(file->fd, 0);
}

/* With @fd, which is O_PATH, nothing can take the file's place between the look and the opening. */
static int inspect(struct opened *file, int fd, struct statx *stx)
{
	const struct target *target = file->target;
	const bool restores = file->job->aim == AIM_RESTORED;
	struct statfs fs;
	int error;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_WANTED, stx) || fstatfs(fd, &fs))
		return -errno;
	file->magic = fs.f_type;
	/* A file that is mounted has a turn of its own, if it is selected. */
	if (target->crawled && stx->stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return PASS_OVER;
	if (S_ISLNK(stx->stx_mode))
		return -ELOOP;
	if (!S_ISREG(stx->stx_mode) && !(S_ISBLK(stx->stx_mode) && target->named))
		return -ESTALE;
	if (probe_holds_no_cache(&fs) && S_ISREG(stx->stx_mode))
		return restores ? -ESTALE : PASS_OVER;
	error = take_stamp(file, stx);
	if (!error && !is_expected(target, stx) && !module_expects(file, fd))
		return -ESTALE;
	if (!error && restores && !target->is_known &&
	    is_replaced(&file->stamp, &target->excerpt->stamp))
		return -ESTALE;
	return error;
}

/* To evict a page that the range cuts would touch bytes outside it. */
static struct extent pages_in_range(const struct opened *file)
{
	const uint64_t size = file->stamp.size;
	const struct extent bytes = extent_intersect(file->job->range, (struct extent){ 0, size });
	const struct extent pages = extent_pages(bytes);

	if (file->job->aim != AIM_EVICTED || !extent_length(bytes))
		return pages;
	return extent_intersect(pages, (struct extent){
		pages_in(bytes.first), bytes.end == size ? pages.end : bytes.end / page_size() });
}

static void choose(struct opened *file)
{
	struct extent range = pages_in_range(file);
	struct target *target = file->target;

	file->chosen.count = 0;
	if (target->excerpt)
		extents_intersect(&file->chosen, &target->excerpt->pages,
			       &(struct extents){ &range, 1, 1 });
	else
		extents_add(&file->chosen, range);
	target->span = extents_length(&file->chosen);
	target->size = 0;
	for (size_t i = 0; i < file->chosen.count; i++)
		target->size += bytes_in_pages(file->chosen.at[i], file->stamp.size);
}

/* What it has before its opening, which only the module can tell. */
static void measure_unopened(struct opened *file, int fd)
{
	file->fd = fd;
	choose(file);
	file->target->before = file->job->channel ? opened_count(file) : UNKNOWN;
	file->target->state = TARGET_MEASURED;
	file->fd = -1;
}

/* By any process, as far as the module can tell. */
static bool is_mapped(const struct opened *file, int fd)
{
	struct probe probe;

	return file->job->channel && probe_file(file->job->channel, fd, PCT_WALK_CHARGES, &probe) &&
	       probe.pages.mapped;
}

/* Opening a file of FUSE can drop all of its pages. */
static bool may_open(const struct opened *file, bool opens)
{
	const struct job *job = file->job;

	return file->magic != FUSE_SUPER_MAGIC ||
	       (opens && (job->aim != AIM_EVICTED ||
			  (!file->target->excerpt && extent_length(job->range) == UINT64_MAX)));
}

static int open_carefully(struct opened *file, const char *name, bool opens, struct statx *stx)
{
	const int follow = file->target->named ? 0 : O_NOFOLLOW;
	const int fd = openat(dir.fd, name, O_PATH | O_CLOEXEC | follow);
	int error = fd < 0 ? -errno : inspect(file, fd, stx);
	char link[32];

	if (!error && !may_open(file, opens)) {
		file->fd = fd;
		if (file->job->channel && !opens)
			return 0;
		return opens || file->job->only_looks ? PROBE_WOULD_EVICT : NOT_NOW;
	}
	if (!error && file->magic == FUSE_SUPER_MAGIC && file->target->state == TARGET_WAITING)
		measure_unopened(file, fd);
	/* It would also take them from a process that has them mapped or locked. */
	if (!error && file->magic == FUSE_SUPER_MAGIC && !file->job->locks && is_mapped(file, fd))
		error = PROBE_WOULD_EVICT;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	error = error ?: open_for_reading(file, AT_FDCWD, link, 0);
	if (fd >= 0)
		close(fd);
	return error;
}

/*
 * Then each name in it is still that of the regular file that was listed. The answer holds for a
 * tick.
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

/* Spares a second lookup, which for a small file is a sixth of the work. */
static bool open_at_once(struct opened *file, const char *name, struct statx *stx)
{
	if (file->target->named || file->job->aim == AIM_RESTORED || probe_may_open(&dir.fs) ||
	    probe_holds_no_cache(&dir.fs) || !directory_is_unchanged(file->job))
		return false;
	file->magic = dir.fs.f_type;
	if (open_for_reading(file, dir.fd, name, RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS))
		return false;
	if (!statx(file->fd, "", AT_EMPTY_PATH, STATX_WANTED, stx) && S_ISREG(stx->stx_mode) &&
	    (is_expected(file->target, stx) || module_expects(file, file->fd)) &&
	    !take_stamp(file, stx))
		return true;
	close(file->fd);
	file->fd = -1;
	return false;
}

/* Does not open it, which on FUSE would drop the pages that are locked. */
static bool is_still_locked(const struct opened *file, const char *name)
{
	struct target *target = file->target;
	struct statx stx;

	if (!file->job->is_locked || target->state != TARGET_WAITING ||
	    statx(dir.fd, name, target->named ? 0 : AT_SYMLINK_NOFOLLOW, STATX_WANTED, &stx) ||
	    !file->job->is_locked(device_of(&stx), stx.stx_ino, nanoseconds(&stx.stx_ctime)))
		return false;
	target->dev = device_of(&stx);
	target->ino = stx.stx_ino;
	target->state = TARGET_LOCKED;
	return true;
}

static int open_target(struct opened *file, bool opens, struct statx *stx)
{
	const char *name = basename(file->target->path);
	const int fd = open_directory(file->target, name - file->target->path);

	if (fd < 0)
		return fd;
	if (is_still_locked(file, name))
		return NOT_NOW;
	return open_at_once(file, name, stx) ? 0 : open_carefully(file, name, opens, stx);
}

static void tell(const struct opened *file, int error)
{
	struct target *target = file->target;
	const bool restores = file->job->aim == AIM_RESTORED;
	const bool is_gone = error == -ENOENT || error == -ENOTDIR;

	if (error == NOT_NOW)
		return;
	target->state = TARGET_DROPPED;
	/* Files come and go while lock holds them, and its next round sees that. */
	if (file->job->is_locked && (is_gone || error == -ESTALE))
		return;
	if (restores && (is_gone || error == -ESTALE))
		target->state = is_gone ? TARGET_GONE : TARGET_REPLACED;
	else if (error == -ELOOP)
		incomplete("'%s' is left out: a symbolic link is in its path, and is not followed",
			   target->path);
	else if (error == -ESTALE)
		incomplete("'%s' is left out: that name now leads to another file", target->path);
	else if (error == PROBE_WOULD_EVICT && !file->job->only_looks)
		incomplete("'%s' is left out: opening a file on FUSE can drop all of its pages",
			   target->path);
	else if (error != PASS_OVER)
		probe_failed(target->path, error);
	if (restores && error == -ELOOP)
		target->state = TARGET_REPLACED;
}

struct opened *opened_new(struct job *job, struct target *target, bool opens)
{
	struct opened *file = spare ?: xcalloc(1, sizeof(*file));
	struct statx stx;
	int error;

	spare = file->next;
	memset(file, 0, offsetof(struct opened, chosen));
	file->job = job;
	file->target = target;
	file->fd = -1;
	error = open_target(file, opens, &stx);
	if (!error && file->is_device)
		file->stamp.size = probe_size(file->fd);
	if (!error && (file->stamp.size > job->max_size || stx.stx_attributes & STATX_ATTR_DAX))
		error = PASS_OVER;
	if (error) {
		tell(file, error);
		opened_close(file);
		return NULL;
	}
	target->ino = stx.stx_ino;
	target->dev = device_of(&stx);
	target->is_known = true;
	target->in_memory = !file->is_device &&
			    (file->magic == TMPFS_MAGIC || file->magic == RAMFS_MAGIC);
	target->is_fleeting = file->is_device || file->magic == FUSE_SUPER_MAGIC;
	job->has_fleeting |= target->is_fleeting;
	choose(file);
	return file;
}

void opened_fail(struct opened *file, const char *verb, int error)
{
	if (!file->failed)
		incomplete("cannot %s '%s': %s", verb, file->target->path, strerror(-error));
	file->failed = true;
}

void opened_close(struct opened *file)
{
	file->target->pass = file->job->pass;
	if (file->fd >= 0)
		close(file->fd);
	file->wanted.count = 0;
	file->unsure.count = 0;
	file->next = spare;
	spare = file;
}
