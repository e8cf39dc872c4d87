/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_SUBTREE_H
#define _PCT_SUBTREE_H

#include "lib/identity.h"
#include "walk/inodes.h"

/* The dentries under a directory that hold pages or are directories. Initialize to zero. */
struct pct_subtree {
	/* We hold a reference to each. The first is the directory itself. */
	struct dentry **dentries;
	size_t count, capacity;
	/* The number of names in memory, with pages or not, and the sum of their inode numbers. */
	u64 names, ino_sum;
};

/* Whether directories can be read without asking a server. */
static inline bool pct_subtree_is_local(const struct super_block *sb)
{
	return sb->s_type->fs_flags & FS_REQUIRES_DEV && !pct_is_fuse(sb);
}

size_t pct_subtree_worth(struct super_block *sb);
int pct_subtree_gather(struct pct_subtree *subtree, struct dentry *root, size_t most);
void pct_subtree_free(struct pct_subtree *subtree);

#endif /* _PCT_SUBTREE_H */
