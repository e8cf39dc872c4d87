// SPDX-License-Identifier: GPL-2.0
#include <linux/mount.h>
#include <pthread.h>
#include <sched.h>

#include "sys/internal.h"

/* <sys/mount.h> and <linux/mount.h> clash in some C libraries, and the latter lacks only this. */
#define UMOUNT_DETACH	2

struct open_request {
	const struct mount *mount;
	int fd, error;
};

int open_without_mounts(int fd)
{
	return syscall(SYS_open_tree, fd, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | O_CLOEXEC);
}

/* Unmounts the children of @under that hide @path. No lookup crosses a mount on "/". */
static int uncover_path(const struct mount *under, const struct mount *except, const char *path)
{
	const struct mount *mount;

	for (size_t done = 1; (mount = mount_on_path(under, except, path, done));) {
		if (uncover_path(mount, NULL, mount->point) ||
		    syscall(SYS_umount2, mount->point, UMOUNT_DETACH))
			return -1;
		done = strlen(mount->point);
	}
	return 0;
}

/* Does that at each level from the root down to @child of @mount, or else to @mount itself. */
static int uncover_from_root(const struct mount *mount, const struct mount *child)
{
	const struct mount *parent = mount_parent(mount);

	if (parent && parent != mount && uncover_from_root(parent, mount))
		return -1;
	return uncover_path(mount, child, (child ?: mount)->point);
}

/*
 * This thread gets its own mount namespace, which ends with it. Nothing may be unmounted before
 * all mounts are private, or the unmount would propagate to the original namespace.
 */
static void *open_in_private(void *data)
{
	struct open_request *request = data;
	int fd = -1;

	if (!unshare(CLONE_NEWNS) &&
	    !syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	    !uncover_from_root(request->mount, NULL))
		fd = open(request->mount->point, O_PATH | O_CLOEXEC);
	if (fd >= 0)
		request->fd = open_without_mounts(fd);
	request->error = errno;
	if (fd >= 0)
		close(fd);
	return NULL;
}

int open_mount(const struct mount *mount)
{
	struct open_request request = { .mount = mount, .fd = -1, .error = EBUSY };
	pthread_t thread;

	if (!mount_is_covered(mount))
		return open(mount->target, O_PATH | O_CLOEXEC);
	if (!mount->pid && !pthread_create(&thread, NULL, open_in_private, &request))
		pthread_join(thread, NULL);
	errno = request.error;
	return request.fd;
}
