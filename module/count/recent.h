/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A per-CPU cache of the rows that threads have recently counted in. One lookup here replaces a
 * search of every counter's table, so additional counters cost almost nothing.
 *
 * It is used only in task context, with preemption disabled. A thread that migrates to another
 * CPU simply misses, and searches the tables again.
 */
#ifndef _PCT_RECENT_H
#define _PCT_RECENT_H

#include <linux/smp.h>

#include "count/entries.h"
#include "limits.h"

#define PCT_RECENT_BITS 5

struct pct_recent {
	/* The rows are in the active tables for as long as this equals pct_recent_epoch. */
	unsigned long epoch;
	const struct task_struct *task;
	const struct inode *inode;
	u64 digest;
	/* The thread's first row for the file in each counter, terminated by NULL. */
	struct pct_row *rows[PCT_COUNTERS_MAX + 1];
} __aligned(128);

extern struct pct_recent *pct_recents;
/* The slot in which this CPU last counted a change. */
DECLARE_PER_CPU(const struct pct_recent *, pct_last_change);
extern atomic_long_t pct_recent_epoch;

/* The caches exist while the hooks are attached. */
int pct_recents_create(void);
void pct_recents_destroy(void);
/* Call after the active tables have changed, and before waiting for the grace period. */
void pct_recents_invalidate(void);

/* A digest of a row's key, except for its two addresses. */
static __always_inline u64 pct_recent_digest(struct task_struct *task, const struct inode *inode)
{
	u64 digest = cgroup_id(pct_task_cgroup(task));

	digest = digest * GOLDEN_RATIO_64 + task->start_time + task->self_exec_id;
	digest = digest * GOLDEN_RATIO_64 + inode->i_ino;
	digest = digest * GOLDEN_RATIO_64 + inode->i_generation;
	return digest * GOLDEN_RATIO_64 + inode->i_sb->s_dev;
}

static __always_inline struct pct_recent *pct_recent_slot(const struct inode *inode)
{
	const unsigned long hash = hash_long((unsigned long)inode + (unsigned long)current,
					     PCT_RECENT_BITS);

	return &pct_recents[((unsigned long)smp_processor_id() << PCT_RECENT_BITS) + hash];
}

static __always_inline bool pct_recent_is(const struct pct_recent *recent,
					  const struct inode *inode)
{
	return recent->inode == inode && recent->task == current &&
	       recent->epoch == atomic_long_read(&pct_recent_epoch) &&
	       recent->digest == pct_recent_digest(current, inode);
}

#endif /* _PCT_RECENT_H */
