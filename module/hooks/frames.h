/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_FRAMES_H
#define _PCT_FRAMES_H

#include <linux/types.h>

struct task_struct;

/* What a thread's stack shows it to be doing. */
enum pct_activity {
	/* The stack cannot be read. */
	PCT_IN_UNKNOWN,
	/* None of the activities below, so any earlier such call has ended. */
	PCT_IN_OTHER,
	/* Something else, which may be nested inside one of the activities below. */
	PCT_IN_NESTED,
	PCT_IN_READ,
	/* Asking a server whether the cached pages are still valid. */
	PCT_IN_REVALIDATE,
	PCT_IN_FAULT,
	PCT_IN_WRITE,
	PCT_IN_THROTTLE,
	PCT_IN_WRITEBACK,
	PCT_IN_SYNC,
};

int pct_frames_init(void);
void pct_frames_exit(void);

/*
 * @sync_caller is a return address that identifies a sync, or 0. Neither function sleeps or
 * takes a lock.
 */
enum pct_activity pct_current_activity(unsigned long sync_caller);
/* @task must be unable to wake up. */
enum pct_activity pct_task_activity(struct task_struct *task, unsigned long sync_caller);

#endif /* _PCT_FRAMES_H */
