/* SPDX-License-Identifier: GPL-2.0 */
/* Fresh, empty filesystems. */
#ifndef SELFTESTS_SCRATCH_H
#define SELFTESTS_SCRATCH_H

#include <stdint.h>

#include "util.h"

struct scratch {
	const char *dir;	/* where it is mounted */
	const char *device;	/* NULL for tmpfs */
	uint32_t dev;		/* as events have it: the superblock's major << 20 | minor */
	const char *dev_text;	/* the same as "254:0" */
};

/*
 * Mount an "ext4", "xfs", "btrfs" or "tmpfs" on a new directory. The first call moves the process
 * to a private mount namespace, so this and all its later mounts end with it, however it ends.
 * A disk has 4 GiB and room for 600,000 inodes.
 */
void scratch_mount(struct scratch *fs, const char *type);

/* Whether the kernel lacks @type, so that cases skip. Only btrfs may be missing, as in RHEL. */
bool scratch_lacks(const char *type);

/* Mounts on @dir, which must exist, and in the caller's namespace. @options may be NULL. */
void scratch_mount_at(struct scratch *fs, const char *type, const char *dir, const char *options);

/* Fails the case if something still holds the filesystem. Not needed for cleaning up. */
void scratch_unmount(struct scratch *fs);

/* fs->dir, a slash and the formatted name. */
char *scratch_path(const struct scratch *fs, const char *fmt, ...) __printf(2, 3);

#endif
