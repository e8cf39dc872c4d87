/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_SUBTREE_H
#define _PCT_SUBTREE_H

#include "lib/identity.h"
#include "walk/inodes.h"

/* The dentries under a directory that hold pages, or lead to others. Start from zero. */
struct pct_subtree {
	/* Each is held. The directory itself is the first. */
	struct dentry **dentries;
	size_t count, capacity;
	/* Of the names that were in memory, with pages or not: how many, and their inode numbers. */
	u64 names, ino_sum;
};

/* To read its directories needs no server. */
static inline bool pct_subtree_is_local(const struct super_block *sb)
{
	return sb->s_type->fs_flags & FS_REQUIRES_DEV && !pct_is_fuse(sb);
}

size_t pct_subtree_worth(struct super_block *sb);
int pct_subtree_gather(struct pct_subtree *subtree, struct dentry *root, size_t most);
void pct_subtree_free(struct pct_subtree *subtree);

#endif /* _PCT_SUBTREE_H */
