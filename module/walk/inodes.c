// SPDX-License-Identifier: GPL-2.0
/* Scans the in-memory inodes of one filesystem. */
#include <linux/sched/signal.h>

#include "compat.h"
#include "lib/identity.h"
#include "limits.h"
#include "walk/inodes.h"

/* The inodes that last_empty() skips in one iteration. */
#define STRIDE 8

/* State that is valid while s_inode_list_lock is held. */
struct batch {
	int budget;
	struct pct_shortcut *shortcut;
	const struct pct_set *dirs;
	/* The last directory that was found to be outside shortcut->under. */
	const struct dentry *outside;
};

/*
 * Reschedules if necessary, and returns -EINTR if the walk should stop. Any signal stops it,
 * not only a fatal one; otherwise Ctrl-C could not interrupt the echo builtin of an interactive
 * shell.
 */
int pct_yield(void)
{
	cond_resched();
	return task_sigpending(current) ? -EINTR : 0;
}

/* Each alias is deducted from @budget, because an inode can have 65,000 of them. */
static bool is_mountpoint(struct inode *inode, int *budget)
{
	const struct dentry *alias;
	bool found = false;

	if (hlist_empty(&inode->i_dentry))
		return false;
	spin_lock(&inode->i_lock);
	pct_for_each_alias(alias, inode) {
		found |= d_mountpoint(alias);
		--*budget;
	}
	spin_unlock(&inode->i_lock);
	return found;
}

/* See layers.c. */
static bool is_trap(const struct inode *inode)
{
	return inode->i_mode == S_IFDIR && inode->i_flags == S_DEAD && inode->i_private &&
	       hlist_empty(&inode->i_dentry);
}

/*
 * Whether the shortcut allows @inode to be skipped; false if in doubt. The caller is in an RCU
 * read-side critical section, which keeps the dentries readable. If a dentry is moved
 * concurrently, the result was true at some point during the scan.
 */
static __always_inline bool can_skip(const struct inode *inode, struct batch *batch)
{
	const struct dentry *alias = pct_first_alias(inode), *parent, *at, *above;
	struct pct_shortcut *shortcut = batch->shortcut;

	if (!alias) {
		if (!shortcut->nameless || !pct_is_readable(inode))
			return false;
		shortcut->inodes++;
		shortcut->nrpages += READ_ONCE(inode->i_data.nrpages);
		return true;
	}
	if (READ_ONCE(inode->i_nlink) != 1 || d_unhashed(alias) || alias == shortcut->under)
		return false;
	parent = READ_ONCE(alias->d_parent);
	if (parent == batch->outside)
		return true;
	for (at = parent; at != shortcut->under && --batch->budget > 0; at = above) {
		above = READ_ONCE(at->d_parent);
		if (above != at)
			continue;
		if (READ_ONCE(at->d_flags) & DCACHE_DISCONNECTED)
			break;
		batch->outside = parent;
		return true;
	}
	return false;
}

static __always_inline bool is_wanted(struct inode *inode, enum pct_wanted wanted,
				      struct batch *batch)
{
	switch (wanted) {
	case PCT_WANT_CACHED:
		return pct_cached_pages(inode) &&
		       !(batch->shortcut && can_skip(inode, batch));
	case PCT_WANT_ENTRIES:
		return pct_has_entries(inode);
	case PCT_WANT_OVERLAID:
		return S_ISREG(inode->i_mode) ? !hlist_empty(&inode->i_dentry) : is_trap(inode);
	case PCT_WANT_DIRECTORY:
		return S_ISDIR(inode->i_mode) && !hlist_empty(&inode->i_dentry);
	case PCT_WANT_IN_SET:
		return S_ISDIR(inode->i_mode) && pct_set_has(batch->dirs, (unsigned long)inode);
	case PCT_WANT_MOUNTPOINT:
		return is_mountpoint(inode, &batch->budget);
	}
	return false;
}

/* Advances *@at if the next inode has no pages. */
static __always_inline bool step_to_empty(const struct super_block *sb, struct list_head **at)
{
	struct list_head *next = (*at)->next;

	if (next == &sb->s_inodes)
		return false;
	/* The race is harmless, and READ_ONCE() would make the scan a fifth slower. */
	if (data_race(list_entry(next, struct inode, i_sb_list)->i_data.nrpages))
		return false;
	*at = next;
	return true;
}

/* Skips inodes that have no pages. Those are the majority, so this loop is unrolled. */
static __always_inline struct inode *last_empty(const struct super_block *sb, struct inode *inode,
						int *budget)
{
	struct list_head *at = &inode->i_sb_list;

	while ((*budget -= STRIDE) > STRIDE &&
	       step_to_empty(sb, &at) && step_to_empty(sb, &at) &&
	       step_to_empty(sb, &at) && step_to_empty(sb, &at) &&
	       step_to_empty(sb, &at) && step_to_empty(sb, &at) &&
	       step_to_empty(sb, &at) && step_to_empty(sb, &at))
		;
	return list_entry(at, struct inode, i_sb_list);
}

/*
 * Takes a reference to the first wanted inode after @cursor, and sets *@found. After
 * PCT_INODE_BATCH steps it returns any inode, with *@found false, to keep our position while
 * others take the lock. Returns NULL at the end of the list.
 */
static __always_inline struct inode *advance(struct super_block *sb,
					     struct inode *cursor,
					     enum pct_wanted wanted,
					     struct batch batch, bool *found)
{
	struct inode *inode = list_prepare_entry(cursor, &sb->s_inodes, i_sb_list);
	struct inode *next = NULL;

	batch.budget = PCT_INODE_BATCH;
	/* A spinlock holds off RCU grace periods too, which can_skip() needs. */
	spin_lock(&sb->s_inode_list_lock);
	list_for_each_entry_continue(inode, &sb->s_inodes, i_sb_list) {
		if (wanted == PCT_WANT_CACHED && !READ_ONCE(inode->i_data.nrpages) &&
		    batch.budget > STRIDE) {
			inode = last_empty(sb, inode, &batch.budget);
			continue;
		}
		*found = is_wanted(inode, wanted, &batch);
		if (!*found && --batch.budget > 0)
			continue;
		/* igrab() refuses a dying inode, but not one still being set up. */
		if (!(pct_inode_state(inode) & I_NEW) && igrab(inode)) {
			next = inode;
			break;
		}
	}
	spin_unlock(&sb->s_inode_list_lock);
	return next;
}

/*
 * The caller keeps @sb active, through a mount or s_active. Our reference keeps the cursor on
 * the list. It is dropped only outside s_inode_list_lock, because the last iput() takes that
 * lock and sleeps. New inodes are added at the head of the list, so the scan ends however fast
 * they are created.
 */
static __always_inline int scan(struct super_block *sb, enum pct_wanted wanted,
				const struct batch batch, pct_inode_fn fn, void *arg)
{
	struct inode *next, *cursor = NULL;
	bool found = false;
	int err = 0;

	while (!err && (next = advance(sb, cursor, wanted, batch, &found))) {
		iput(cursor);
		cursor = next;
		err = pct_yield();
		if (!err && found)
			err = fn(cursor, arg);
	}
	iput(cursor);
	return err;
}

int pct_scan_inodes(struct super_block *sb, enum pct_wanted wanted,
		    pct_inode_fn fn, void *arg)
{
	might_sleep();
	return scan(sb, wanted, (struct batch){}, fn, arg);
}

/* Visits the directories whose inode addresses are in @dirs. */
int pct_scan_directories(struct super_block *sb, const struct pct_set *dirs,
			 pct_inode_fn fn, void *arg)
{
	might_sleep();
	return scan(sb, PCT_WANT_IN_SET, (struct batch){ .dirs = dirs }, fn, arg);
}

/*
 * A scan for PCT_WANT_CACHED, with the loop specialized for it. If @shortcut is given, the
 * filesystem must have no pseudo dentries.
 */
int pct_scan_cached(struct super_block *sb, struct pct_shortcut *shortcut,
		    pct_inode_fn fn, void *arg)
{
	might_sleep();
	if (!shortcut)
		return scan(sb, PCT_WANT_CACHED, (struct batch){}, fn, arg);
	return scan(sb, PCT_WANT_CACHED, (struct batch){ .shortcut = shortcut }, fn, arg);
}
