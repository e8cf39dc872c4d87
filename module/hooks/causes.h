/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CAUSES_H
#define _PCT_CAUSES_H

#include <linux/sched.h>

#include "hooks/frames.h"
#include "hooks/syscalls.h"
#include "protocol.h"

/* What can be seen of a sleeping thread without reading its stack. */
struct pct_sleeper {
	struct task_struct *task;
	unsigned int state;
	struct pct_syscall syscall;
	/* The open file of the system call, or else the dentry that it works on. */
	struct file *file;
	const struct dentry *dentry;
	/* The cause that these suggest. */
	enum pct_wait expected;
};

/* Whether a thread in @state is blocked, as opposed to idle or runnable. */
static inline bool pct_is_sleep(unsigned int state)
{
	return (state & TASK_NORMAL) && !(state & TASK_NOLOAD);
}

/* Whether this sleep is for I/O or memory, even if nothing tells for which. */
bool pct_is_stalled(const struct pct_sleeper *sleeper);
/* Sets @sleeper->expected from the other members. Needs RCU. */
void pct_expect_cause(struct pct_sleeper *sleeper);
enum pct_wait pct_find_cause(const struct pct_sleeper *sleeper, enum pct_activity activity);

#endif /* _PCT_CAUSES_H */
