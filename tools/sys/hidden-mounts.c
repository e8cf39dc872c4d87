// SPDX-License-Identifier: GPL-2.0
#include <linux/mount.h>
#include <pthread.h>
#include <sched.h>

#include "sys/sys.h"

/* <sys/mount.h> and <linux/mount.h> clash in some C libraries, and only this is missing. */
#define UMOUNT_DETACH	2

struct attempt {
	const struct mount *mount;
	int fd, error;
};

int open_without_mounts(int fd)
{
	return syscall(SYS_open_tree, fd, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | O_CLOEXEC);
}

/* The mount on @under, other than @except, that a lookup of @path runs into. */
static const struct mount *in_the_way(const struct mount *under, const struct mount *except,
				      const char *path, size_t longer_than)
{
	const struct mount *first = NULL;

	for (const struct mount *mount = under->table->first; mount; mount = mount->next)
		if (mount->parent == under->id && mount != under && mount != except &&
		    path_below(path, mount->point) && strlen(mount->point) > longer_than &&
		    (!first || strlen(mount->point) < strlen(first->point)))
			first = mount;
	return first;
}

/* Unmounts what lies over @path in @under. A mount on "/" is in no lookup's way. */
static int clear_way(const struct mount *under, const struct mount *except, const char *path)
{
	const struct mount *mount;

	for (size_t done = 1; (mount = in_the_way(under, except, path, done));) {
		if (clear_way(mount, NULL, mount->point) ||
		    syscall(SYS_umount2, mount->point, UMOUNT_DETACH))
			return -1;
		done = strlen(mount->point);
	}
	return 0;
}

/* Clears the way from the root down to @child on @mount, or to @mount itself. */
static int clear_from_root(const struct mount *mount, const struct mount *child)
{
	const struct mount *parent = mount_parent(mount);

	if (parent && parent != mount && clear_from_root(parent, mount))
		return -1;
	return clear_way(mount, child, (child ?: mount)->point);
}

/*
 * The thread gets a copy of the mounts, which ends with it. Nothing may be
 * unmounted before the copy is private, or the originals would go too.
 */
static void *open_in_private(void *data)
{
	struct attempt *attempt = data;
	int fd = -1;

	if (!unshare(CLONE_NEWNS) &&
	    !syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	    !clear_from_root(attempt->mount, NULL))
		fd = open(attempt->mount->point, O_PATH | O_CLOEXEC);
	if (fd >= 0)
		attempt->fd = open_without_mounts(fd);
	attempt->error = errno;
	if (fd >= 0)
		close(fd);
	return NULL;
}

int open_mount(const struct mount *mount)
{
	struct attempt attempt = { .mount = mount, .fd = -1, .error = EBUSY };
	pthread_t thread;

	if (!mount_is_covered(mount))
		return open(mount->target, O_PATH | O_CLOEXEC);
	if (!mount->pid && !pthread_create(&thread, NULL, open_in_private, &attempt))
		pthread_join(thread, NULL);
	errno = attempt.error;
	return attempt.fd;
}
