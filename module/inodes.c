// SPDX-License-Identifier: GPL-2.0
/* The scan of one filesystem's inodes in memory. */
#include <linux/sched/signal.h>

#include "compat.h"
#include "inodes.h"
#include "limits.h"

/*
 * Lets others run, and tells a walk when to give up. Any signal does that, not
 * only a fatal one, or Ctrl-C would not end the echo of an interactive shell.
 */
int pct_yield(void)
{
	cond_resched();
	return task_sigpending(current) ? -EINTR : 0;
}

/* Each name of the inode is taken off @budget: there can be 65,000. */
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

static __always_inline bool is_wanted(struct inode *inode,
				      enum pct_wanted wanted, int *budget)
{
	switch (wanted) {
	case PCT_WANT_CACHED:
		return READ_ONCE(inode->i_data.nrpages);
	case PCT_WANT_NAMED_FILE:
		return S_ISREG(inode->i_mode) && !hlist_empty(&inode->i_dentry);
	case PCT_WANT_MOUNTPOINT:
		return is_mountpoint(inode, budget);
	}
	return false;
}

/*
 * Takes a reference to the first wanted inode after @cursor, and sets *@found.
 * After PCT_INODE_BATCH inodes any will do, to keep our place while others get
 * the lock. Returns NULL at the end of the list.
 */
static __always_inline struct inode *advance(struct super_block *sb,
					     struct inode *cursor,
					     enum pct_wanted wanted, bool *found)
{
	struct inode *inode = list_prepare_entry(cursor, &sb->s_inodes, i_sb_list);
	struct inode *next = NULL;
	int budget = PCT_INODE_BATCH;

	spin_lock(&sb->s_inode_list_lock);
	list_for_each_entry_continue(inode, &sb->s_inodes, i_sb_list) {
		*found = is_wanted(inode, wanted, &budget);
		if (!*found && --budget > 0)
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
 * The caller keeps @sb active, by a mount or by s_active. The reference to the
 * cursor keeps it on the list, and is dropped only outside the list's lock,
 * since the last iput() takes that lock and sleeps. New inodes go to the head
 * of the list, so the scan ends however fast they are made.
 */
int pct_for_each_inode(struct super_block *sb, enum pct_wanted wanted,
		       pct_inode_fn fn, void *arg)
{
	struct inode *next, *cursor = NULL;
	bool found = false;
	int err = 0;

	while (!err) {
		/* Spelled out, so that the common loop is compiled on its own. */
		if (wanted == PCT_WANT_CACHED)
			next = advance(sb, cursor, PCT_WANT_CACHED, &found);
		else
			next = advance(sb, cursor, wanted, &found);
		if (!next)
			break;
		iput(cursor);
		cursor = next;
		err = pct_yield();
		if (!err && found)
			err = fn(cursor, arg);
	}
	iput(cursor);
	return err;
}
