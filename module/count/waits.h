/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_WAITS_H
#define _PCT_WAITS_H

#include "count/keys.h"
#include "protocol.h"

struct pct_counter;

/* One part of a wait: a sleep, or a pass of direct reclaim. */
struct pct_sleep {
	struct pct_task_key thread;
	/* All 0 if the sleep is not for a file. */
	struct pct_file_key file;
	u64 since;
	enum pct_wait cause;
	bool ino_ambiguous;
	/* The call has not waited before. */
	bool first;
};

/* The number of sleeps whose tracking entry was evicted before they ended. */
extern atomic_long_t pct_lost_sleeps;

/* These need RCU, and may run inside the scheduler. @task is current, or cannot wake up. */
void pct_count_sleep(struct task_struct *task, const struct pct_sleep *sleep);
void pct_count_woken(struct task_struct *task, const struct pct_sleep *sleep, u64 now);
/* Counts a sleep that the other counters already have in a @counter that has just started. */
void pct_count_existing(const struct pct_counter *counter, struct task_struct *task,
			const struct pct_sleep *sleep);

#endif /* _PCT_WAITS_H */
