/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_FRAMES_H
#define _PCT_FRAMES_H

#include <linux/types.h>

struct task_struct;

/* What a thread's stack shows it to be doing. If it shows several of these, the first counts. */
enum pct_activity {
	PCT_IN_MEMORY_HIGH,
	/* Waiting for another program or for a page migration, and so not for storage. */
	PCT_IN_UNRELATED,
	PCT_IN_SWAP,
	PCT_IN_SYNC,
	PCT_IN_DIRECT_IO,
	PCT_IN_THROTTLE,
	PCT_IN_WRITEBACK,
	PCT_IN_FILE_FAULT,
	/* Any other fault. What it has interrupted does not count. */
	PCT_IN_OTHER_FAULT,
	PCT_IN_ATIME,
	PCT_IN_READ,
	/* Asking a server whether the cached pages are still valid. */
	PCT_IN_REVALIDATE,
	PCT_IN_WRITE,
	/* This is reported only inside a write. */
	PCT_IN_JOURNAL,
	/* None of the above, so any earlier such call has ended. */
	PCT_IN_OTHER,
	/* The stack cannot be read, or was not. */
	PCT_IN_UNKNOWN,
};

/* Call when a module is loaded: it may reuse the addresses of one that was unloaded. */
void pct_frames_forget(void);

/*
 * @sync_caller is a return address that identifies a sync, or 0. Neither function sleeps or
 * takes a lock.
 */
enum pct_activity pct_current_activity(unsigned long sync_caller);
/* @task must be unable to wake up. */
enum pct_activity pct_task_activity(struct task_struct *task, unsigned long sync_caller);

#endif /* _PCT_FRAMES_H */
