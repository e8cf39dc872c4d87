/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which directories the overlays under a path are made of. Nothing public says so. But
 * to notice layers that overlap, an overlay keeps a trap for each: a dead directory with
 * no name, whose i_private is the layer's root.
 *
 * That pointer is compared, and never followed. An overlay with no trap has unknown
 * layers, and then any file may be one of its own.
 */
#ifndef _PCT_LAYERS_H
#define _PCT_LAYERS_H

#include <linux/fs.h>

#include "compat.h"
#include "lib/set.h"
#include "limits.h"

static inline bool pct_is_trap(const struct inode *inode)
{
	return inode->i_mode == S_IFDIR && IS_DEADDIR(inode) && inode->i_private &&
	       hlist_empty(&inode->i_dentry);
}

/* False only if the one name of @inode is known, and has none of the inodes @roots above it. */
static inline bool pct_may_be_in_layer(const struct pct_set *roots, const struct inode *inode)
{
	const struct dentry *at, *parent;
	unsigned int depth = 0;
	bool may = true;

	rcu_read_lock();
	at = READ_ONCE(inode->i_nlink) == 1 ? pct_first_alias(inode) : NULL;
	if (at && d_unhashed(at))
		at = NULL;
	for (; at && depth < PCT_DEPTH_MAX; at = parent, depth++) {
		parent = READ_ONCE(at->d_parent);
		if (parent == at) {
			may = READ_ONCE(at->d_flags) & DCACHE_DISCONNECTED;
			break;
		}
		if (pct_set_has(roots, (unsigned long)d_inode_rcu(parent)))
			break;
	}
	rcu_read_unlock();
	return may;
}

#endif /* _PCT_LAYERS_H */
