// SPDX-License-Identifier: GPL-2.0
/*
 * Iterates over every superblock on the machine, whether or not it is mounted.
 *
 * iterate_supers() is not exported, and iterate_supers_type() cannot reach the unregistered
 * filesystem types: those of block devices, /dev, the initramfs and, before Linux 6.8, btrfs.
 * So this follows the circular list of superblocks, starting at blockdev_superblock, which
 * always exists.
 *
 * The list's lock is private. But an active superblock stays on the list, a removed one points
 * to itself, and none is freed before an RCU grace period.
 */
#include <linux/fs.h>
#include <linux/mm.h>

#include "walk/inodes.h"
#include "walk/supers.h"

/* The list head is a static variable, and so the only link outside a slab object. */
static bool is_list_head(const struct list_head *link)
{
	return !virt_addr_valid(link) || !folio_test_slab(virt_to_folio(link));
}

/* Fails for a superblock that is still being mounted, or is already being shut down. */
static bool try_activate(struct super_block *sb)
{
	/* Pairs with the barrier before vfs_get_tree() sets the flag. */
	return (smp_load_acquire(&sb->s_flags) & SB_BORN) && atomic_inc_not_zero(&sb->s_active);
}

/*
 * Returns the superblock after the active @sb with an active reference, or NULL if the list
 * changed.
 */
static struct super_block *try_next(const struct super_block *sb)
{
	const struct list_head *link = &sb->s_list;
	struct super_block *found = NULL;

	rcu_read_lock();
	while (!found) {
		struct list_head *next = READ_ONCE(link->next);

		/* This superblock was removed from the list, or is still being added. */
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
 * @fn runs with no lock held. An unmount does not wait for @fn: whoever drops the last active
 * reference shuts the filesystem down, and that may be us.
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
