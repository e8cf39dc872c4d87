/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_MOUNTPOINTS_H
#define _PCT_MOUNTPOINTS_H

#include <linux/fs.h>

#include "lib/set.h"

/* The mount points on one filesystem, and their ancestors. Initialize to zero. */
struct pct_mountpoints {
	struct pct_set nodes;
	struct pct_point *last;
};

typedef int (*pct_mountpoint_fn)(struct dentry *dentry, void *arg);

/*
 * Finds the mount points of all mount namespaces. Call pct_mountpoints_free() afterwards, even
 * on failure.
 */
int pct_mountpoints_find(struct pct_mountpoints *points, struct super_block *sb);
/* Calls @fn for each mount point at or below @dir. An error from @fn ends the iteration. */
int pct_mountpoints_visit(const struct pct_mountpoints *points, const struct dentry *dir,
			  pct_mountpoint_fn fn, void *arg);
void pct_mountpoints_free(struct pct_mountpoints *points);

#endif /* _PCT_MOUNTPOINTS_H */
