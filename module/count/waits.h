/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_WAITS_H
#define _PCT_WAITS_H

#include "count/keys.h"
#include "protocol.h"

struct pct_counter;

/* A stretch of a wait: one sleep, or one pass of reclaim. */
struct pct_sleep {
	struct pct_task_key thread;
	/* All 0 if it is for no file. */
	struct pct_file_key file;
	u64 since;
	enum pct_wait cause;
	bool ino_ambiguous;
	/* The call has not waited before. */
	bool first;
};

/* Counts the sleeps that a hook forgot before their end. */
extern atomic_long_t pct_lost_sleeps;

/* All need RCU, and may run in the scheduler. @task is the current one, or cannot wake. */
void pct_count_sleep(struct task_struct *task, const struct pct_sleep *sleep);
void pct_count_sleep_in(const struct pct_counter *counter, struct task_struct *task,
			const struct pct_sleep *sleep);
void pct_count_woken(struct task_struct *task, const struct pct_sleep *sleep, u64 now);

#endif /* _PCT_WAITS_H */
