/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_MOUNTPOINTS_H
#define _PCT_MOUNTPOINTS_H

#include <linux/fs.h>

#include "lib/set.h"

/* The mount points of one filesystem, and the directories above them. Start from zero. */
struct pct_mountpoints {
	struct pct_set nodes;
	struct pct_point *last;
};

typedef int (*pct_mountpoint_fn)(struct dentry *dentry, void *arg);

/* Finds those of all mount namespaces. pct_mountpoints_free() must follow, also on failure. */
int pct_mountpoints_find(struct pct_mountpoints *points, struct super_block *sb);
/* Those at or below @dir. An error from @fn ends it. */
int pct_mountpoints_visit(const struct pct_mountpoints *points, const struct dentry *dir,
			  pct_mountpoint_fn fn, void *arg);
void pct_mountpoints_free(struct pct_mountpoints *points);

#endif /* _PCT_MOUNTPOINTS_H */
