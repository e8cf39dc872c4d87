/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_FRAMES_H
#define _PCT_FRAMES_H

#include <linux/types.h>

struct task_struct;

/* What a thread's stack shows it to be doing. */
enum pct_doing {
	/* Its stack cannot be read. */
	PCT_DOING_UNKNOWN,
	/* None of those below, so any call of theirs is over. */
	PCT_DOING_OTHER,
	/* Something else, but maybe in the midst of one of them. */
	PCT_DOING_ERRAND,
	PCT_DOING_READ,
	/* It asks a server whether the cached pages are still good. */
	PCT_DOING_REVALIDATE,
	PCT_DOING_FAULT,
	PCT_DOING_WRITE,
	PCT_DOING_THROTTLE,
	PCT_DOING_WRITEBACK,
	PCT_DOING_SYNC,
};

int pct_frames_init(void);
void pct_frames_exit(void);

/* @sync_caller is a return address that shows a sync, or 0. Neither sleeps or takes a lock. */
enum pct_doing pct_doing_now(unsigned long sync_caller);
/* Of a @task that cannot wake. */
enum pct_doing pct_doing_of(struct task_struct *task, unsigned long sync_caller);

#endif /* _PCT_FRAMES_H */
