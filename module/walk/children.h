/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CHILDREN_H
#define _PCT_CHILDREN_H

#include <linux/dcache.h>

/* The dentries directly in one directory. */
struct pct_children {
	u64 dentries, negative, bytes;
};

/* The caller holds a reference to @parent. May sleep. */
int pct_count_children(struct dentry *parent, struct pct_children *children);

#endif /* _PCT_CHILDREN_H */
