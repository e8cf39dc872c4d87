/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_KEYS_H
#define _PCT_KEYS_H

#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/magic.h>
#include <linux/sched.h>

#include "lib/cgroups.h"
#include "lib/identity.h"

/*
 * No hook holds a task or an inode once it has returned. A key has their
 * addresses, with enough beside them to notice when one is reused.
 */

/* A thread, until it execs or moves to another cgroup. All 0 in an interrupt. */
struct pct_task_key {
	u64 task;
	u64 life;
};

struct pct_file_key {
	u64 inode;
	u64 ino;
	u64 dev_generation;
};

/* Needs RCU. */
static __always_inline struct pct_task_key pct_key_of_task(struct task_struct *task)
{
	return (struct pct_task_key){
		.task = (unsigned long)task,
		.life = task->start_time + task->self_exec_id +
			cgroup_id(pct_task_cgroup(task)) * GOLDEN_RATIO_64,
	};
}

static __always_inline struct pct_file_key pct_key_of_file(const struct inode *inode)
{
	return (struct pct_file_key){
		.inode = (unsigned long)inode,
		.ino = inode->i_ino,
		.dev_generation = (u64)inode->i_sb->s_dev << 32 | inode->i_generation,
	};
}

/* On btrfs, a file and its snapshot differ in nothing that the VFS knows. */
static __always_inline bool pct_number_repeats(const struct inode *inode)
{
	return inode->i_sb->s_magic == BTRFS_SUPER_MAGIC;
}

static inline u64 pct_inode_id_of_key(const struct pct_file_key *key)
{
	return pct_id_of_inode(key->inode, key->ino, lower_32_bits(key->dev_generation));
}

/* Where it can, this stays the same when the inode is dropped and read in again. */
static inline u64 pct_file_id(const struct pct_file_key *key, bool number_repeats)
{
	return number_repeats ? pct_inode_id_of_key(key) :
				pct_id_of_pair(key->dev_generation, key->ino);
}

#endif /* _PCT_KEYS_H */
