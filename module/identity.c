// SPDX-License-Identifier: GPL-2.0
/*
 * What tells one file or process from another, without giving an address away.
 * All of it works in any context. No id is 0.
 */
#include <linux/fs.h>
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

u64 pct_id_of_pair(u64 first, u64 second)
{
	return siphash_2u64(first, second, secret()) ?: 1;
}

/* Of the current process. Both parts last through exec. Needs RCU. */
u64 pct_process_id(void)
{
	return pct_id_of_pair(current->tgid, current->group_leader->start_time);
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
