// SPDX-License-Identifier: GPL-2.0
/*
 * What tells one file or process from another, without giving an address away.
 * All of it works in any context. No id is 0.
 */
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/shmem_fs.h>
#include <linux/siphash.h>

#include "identity.h"
#include "protocol.h"

static const siphash_key_t *secret(void)
{
	static siphash_aligned_key_t key;

	/* An event can be enabled, and allocate, before the init function runs. */
	get_random_once(&key, sizeof(key));
	return &key;
}

/* The first use takes a lock and queues work, which a hook must not. */
void pct_identity_init(void)
{
	secret();
}

u64 pct_opaque(const void *address)
{
	return siphash_1u64((unsigned long)address, secret()) ?: 1;
}

/* Differs between live inodes, and nearly always when an address is reused. */
u64 pct_inode_id(const struct inode *inode)
{
	u64 life = (u64)inode->i_generation << 32 ^ inode->i_ino;

	return siphash_2u64((unsigned long)inode, life, secret()) ?: 1;
}

/*
 * Stays the same when the inode is dropped from memory and read in again. On
 * btrfs it cannot: a file and its snapshot differ in nothing that the VFS knows.
 */
u64 pct_file_id(const struct inode *inode)
{
	const struct super_block *sb = inode->i_sb;

	if (sb->s_magic == BTRFS_SUPER_MAGIC)
		return pct_inode_id(inode);
	return siphash_2u64((u64)sb->s_dev << 32 | inode->i_generation,
			    inode->i_ino, secret()) ?: 1;
}

/* Of the current process. Both parts last through exec. Needs RCU. */
u64 pct_process_id(void)
{
	return siphash_2u64(current->tgid, current->group_leader->start_time,
			    secret()) ?: 1;
}

/* The enum pct_file_flag bits that say what kind of thing holds the pages. */
unsigned int pct_inode_flags(const struct inode *inode)
{
	if (sb_is_blkdev_sb(inode->i_sb))
		return PCT_BDEV;
	if (shmem_mapping(inode->i_mapping))
		return PCT_SHMEM;
	return pct_is_metadata(inode) ? PCT_METADATA : 0;
}
