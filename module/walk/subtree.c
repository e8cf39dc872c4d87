// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the inodes under a small directory through the dentry cache, instead of scanning all
 * inodes of a large filesystem. This finds deleted files too. It misses a file whose dentry was
 * reclaimed, so the tool must check that there is no such file.
 */
#include <linux/list_lru.h>

#include "compat.h"
#include "lib/alloc.h"
#include "lib/identity.h"
#include "limits.h"
#include "walk/subtree.h"

/* The tool's cost to start reading directories, and to read one name, in inodes scanned. */
#define INODES_PER_START	16384
#define INODES_PER_NAME		128

/* The number of names under a directory of @sb up to which this is cheaper than a scan. */
size_t pct_subtree_worth(struct super_block *sb)
{
	/* There is no count of inodes, but most are unused or have an unused dentry. */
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

/* Returns false if @dir has more children than *@left, or than PCT_INODE_BATCH. */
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

/*
 * Fails with -E2BIG beyond @most dentries. May sleep. Call pct_subtree_free() afterwards, even
 * on failure.
 */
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
