// SPDX-License-Identifier: GPL-2.0
/*
 * Mount points are kept as a tree, so that a bind mount is checked only against the mount
 * points below its root.
 */
#include "compat.h"
#include "lib/alloc.h"
#include "walk/inodes.h"
#include "walk/mountpoints.h"

struct pct_point {
	/* We hold a reference. */
	struct dentry *dentry;
	bool is_mountpoint;
	struct pct_point *parent, *child, *sibling;
	/* The node that was allocated before this one. */
	struct pct_point *earlier;
};

static struct pct_point *find(const struct pct_mountpoints *points, const struct dentry *dentry)
{
	return pct_set_get(&points->nodes, (unsigned long)dentry);
}

/* Consumes the caller's reference to @dentry. */
static struct pct_point *make(struct pct_mountpoints *points, struct dentry *dentry)
{
	struct pct_point *point = pct_zalloc(sizeof(*point), PCT_MEM_MOUNT);

	if (!point) {
		dput(dentry);
		return NULL;
	}
	point->dentry = dentry;
	point->earlier = points->last;
	points->last = point;
	return pct_set_put(&points->nodes, (unsigned long)dentry, point) ? NULL : point;
}

/* Adds @dentry and its ancestors. Consumes the caller's reference to @dentry. */
static int add(struct pct_mountpoints *points, struct dentry *dentry)
{
	struct pct_point *below = NULL;
	const size_t older = points->nodes.count;

	for (;;) {
		struct pct_point *point = find(points, dentry), *at = points->last;
		const bool known = point;
		size_t made;

		if (known)
			dput(dentry);
		else
			point = make(points, dentry);
		if (!point)
			return -ENOMEM;
		/*
		 * Avoid a cycle: the root is its own parent, and a concurrent rename can lead
		 * back to any node that this call added.
		 */
		for (made = points->nodes.count - older; known && made; made--, at = at->earlier)
			if (at == point)
				return 0;
		if (below) {
			below->parent = point;
			below->sibling = point->child;
			point->child = below;
		} else {
			point->is_mountpoint = true;
		}
		if (known)
			return 0;
		below = point;
		dentry = dget_parent(point->dentry);
		cond_resched();
	}
}

/* Returns a reference to an alias of @inode that is a mount point not yet in @points. */
static struct dentry *get_new(const struct pct_mountpoints *points, struct inode *inode)
{
	struct dentry *alias, *found = NULL;

	spin_lock(&inode->i_lock);
	pct_for_each_alias(alias, inode) {
		const struct pct_point *point = d_mountpoint(alias) ? find(points, alias) : NULL;

		if (d_mountpoint(alias) && !(point && point->is_mountpoint) &&
		    lockref_get_not_dead(&alias->d_lockref)) {
			found = alias;
			break;
		}
	}
	spin_unlock(&inode->i_lock);
	return found;
}

static int add_aliases(struct inode *inode, void *points)
{
	struct dentry *dentry;
	int err = 0;

	while (!err && (dentry = get_new(points, inode)))
		err = add(points, dentry);
	return err;
}

int pct_mountpoints_find(struct pct_mountpoints *points, struct super_block *sb)
{
	return pct_scan_inodes(sb, PCT_WANT_MOUNTPOINT, add_aliases, points);
}

int pct_mountpoints_visit(const struct pct_mountpoints *points, const struct dentry *dir,
			  pct_mountpoint_fn fn, void *arg)
{
	const struct pct_point *top = find(points, dir), *at = top;
	int err = 0;

	while (at && !err) {
		err = pct_yield();
		if (!err && at->is_mountpoint)
			err = fn(at->dentry, arg);
		if (at->child) {
			at = at->child;
			continue;
		}
		while (at != top && !at->sibling)
			at = at->parent;
		at = at == top ? NULL : at->sibling;
	}
	return err;
}

void pct_mountpoints_free(struct pct_mountpoints *points)
{
	while (points->last) {
		struct pct_point *point = points->last;

		points->last = point->earlier;
		dput(point->dentry);
		pct_free(point, sizeof(*point), PCT_MEM_MOUNT);
		cond_resched();
	}
	pct_set_free(&points->nodes);
}
