/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_KEYS_H
#define _PCT_KEYS_H

#include <linux/hash.h>
#include <linux/sched.h>

#include "lib/cgroups.h"
#include "lib/identity.h"

/*
 * No hook keeps a reference to a task or an inode. A key holds the address, and enough other
 * data to detect that the address was reused. The key of a file is in lib/identity.h.
 */

/* Identifies a thread until it execs or moves to another cgroup. All 0 in an interrupt. */
struct pct_task_key {
	u64 task;
	u64 instance;
};

/* Needs RCU. */
static __always_inline struct pct_task_key pct_key_of_task(struct task_struct *task)
{
	return (struct pct_task_key){
		.task = (unsigned long)task,
		.instance = task->start_time + task->self_exec_id +
			    cgroup_id(pct_task_cgroup(task)) * GOLDEN_RATIO_64,
	};
}

#endif /* _PCT_KEYS_H */
