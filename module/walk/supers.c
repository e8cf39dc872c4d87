// SPDX-License-Identifier: GPL-2.0
/*
 * Every filesystem on the machine, mounted anywhere or nowhere.
 *
 * iterate_supers() is not exported, and iterate_supers_type() cannot be given
 * the types that are not registered: those of block devices, /dev, the initramfs
 * and, before Linux 6.8, btrfs. So this goes round the list of superblocks from
 * the block devices', which is always there.
 *
 * The list's lock is private. But an active superblock stays on the list, one
 * that leaves it points to itself, and none is freed before an RCU grace period.
 */
#include <linux/fs.h>
#include <linux/mm.h>

#include "walk/inodes.h"
#include "walk/supers.h"

/* The head is a static variable, and the only link that is in no slab object. */
static bool is_list_head(const struct list_head *link)
{
	return !virt_addr_valid(link) || !folio_test_slab(virt_to_folio(link));
}

/* Refuses one that is still being mounted, or already being shut down. */
static bool try_activate(struct super_block *sb)
{
	/* Pairs with the barrier before vfs_get_tree() sets the flag. */
	return (smp_load_acquire(&sb->s_flags) & SB_BORN) && atomic_inc_not_zero(&sb->s_active);
}

/* Returns the next after the active @sb, made active; or NULL if the list changed. */
static struct super_block *try_next(const struct super_block *sb)
{
	const struct list_head *link = &sb->s_list;
	struct super_block *found = NULL;

	rcu_read_lock();
	while (!found) {
		struct list_head *next = READ_ONCE(link->next);

		/* It has left the list, or is only half on it. */
		if (next == link || !next)
			break;
		link = next;
		if (!is_list_head(next) &&
		    try_activate(list_entry(next, struct super_block, s_list)))
			found = list_entry(next, struct super_block, s_list);
	}
	rcu_read_unlock();
	return found;
}

/*
 * @fn runs with no lock held. An unmount does not wait for it: that leaves the
 * shutdown to whoever holds the filesystem last, which may then be us.
 */
int pct_visit_supers(pct_super_fn fn, void *arg)
{
	struct super_block *next, *sb = blockdev_superblock;
	int err = 0;

	might_sleep();
	atomic_inc(&sb->s_active);
	while (!err) {
		next = try_next(sb);
		err = pct_yield();
		if (!next)
			continue;
		deactivate_super(sb);
		sb = next;
		err = err ?: fn(sb, arg);
		if (sb == blockdev_superblock)
			break;
	}
	deactivate_super(sb);
	return err;
}
