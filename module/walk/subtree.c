// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the inodes under a small directory by its dentries, where a scan would pass
 * all of a large filesystem. Those of deleted files are among them. A file whose name
 * was dropped is not, so the tool has to see that none was.
 */
#include <linux/list_lru.h>

#include "compat.h"
#include "lib/alloc.h"
#include "lib/identity.h"
#include "limits.h"
#include "walk/subtree.h"

/* A scan of so many inodes costs the tool as much as starting to read directories, and a name. */
#define INODES_PER_START	16384
#define INODES_PER_NAME		128

/* Up to how many names under a directory of @sb this is the cheaper way. */
size_t pct_subtree_worth(struct super_block *sb)
{
	/* Nothing counts its inodes, but most have an unused dentry, or are unused themselves. */
	const size_t inodes = list_lru_count(&sb->s_dentry_lru) + list_lru_count(&sb->s_inode_lru);

	if (!pct_subtree_is_local(sb) || inodes < INODES_PER_START)
		return 0;
	return min_t(size_t, (inodes - INODES_PER_START) / INODES_PER_NAME, PCT_SUBTREE_MAX);
}

static void take_child(struct pct_subtree *subtree, struct dentry *child)
{
	const struct inode *inode = d_inode(child);

	lockdep_assert_held(&child->d_lock);
	if (!inode || (int)d_count(child) < 0)
		return;
	if (!d_unhashed(child)) {
		subtree->names++;
		subtree->ino_sum += inode->i_ino;
	}
	if (S_ISDIR(inode->i_mode) || pct_has_entries(inode))
		subtree->dentries[subtree->count++] = dget_dlock(child);
}

/* Returns false if @dir has more children than *@left, or than may be passed in one hold. */
static bool take_children(struct pct_subtree *subtree, struct dentry *dir, size_t *left)
{
	size_t budget = min_t(size_t, *left, PCT_INODE_BATCH);
	struct dentry *child;
	bool all = true;

	spin_lock(&dir->d_lock);
	pct_for_each_child(child, dir) {
		all = budget--;
		if (!all)
			break;
		--*left;
		spin_lock_nested(&child->d_lock, DENTRY_D_LOCK_NESTED);
		take_child(subtree, child);
		spin_unlock(&child->d_lock);
	}
	spin_unlock(&dir->d_lock);
	return all;
}

/* Fails with -E2BIG past @most dentries. Sleeps. pct_subtree_free() must follow in any case. */
int pct_subtree_gather(struct pct_subtree *subtree, struct dentry *root, size_t most)
{
	size_t i;
	int err = 0;

	subtree->dentries = pct_alloc(array_size(most + 1, sizeof(root)), PCT_MEM_SET);
	if (!subtree->dentries)
		return -ENOMEM;
	subtree->capacity = most + 1;
	subtree->dentries[subtree->count++] = dget(root);
	for (i = 0; i < subtree->count && !err; i++)
		if (d_is_dir(subtree->dentries[i]))
			err = take_children(subtree, subtree->dentries[i], &most) ? pct_yield() :
										    -E2BIG;
	return err;
}

void pct_subtree_free(struct pct_subtree *subtree)
{
	while (subtree->count)
		dput(subtree->dentries[--subtree->count]);
	pct_free(subtree->dentries, subtree->capacity * sizeof(*subtree->dentries), PCT_MEM_SET);
}
