/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that the module has left asleep. It tells of each once, and then of its end. */
#ifndef PAGECACHETOP_SLEEPERS_H
#define PAGECACHETOP_SLEEPERS_H

#include "activity/interval.h"

/* Start from zero, and fill in the first two. Times are the module's. */
struct sleepers {
	/* Is given the time that they sleep. */
	void (*count)(void *data, struct usage_key key, const struct waiting *waiting);
	void *data;
	struct sleeper *table;
};

/* @record has a sleep that is not over. Holds the entities of @key. */
void sleepers_add(struct sleepers *sleepers, const struct pct_wait_record *record,
		  const struct usage_key *key);
void sleepers_wake(struct sleepers *sleepers, const struct pct_woken_record *record);
/* Counts them all up to @time. */
void sleepers_advance(struct sleepers *sleepers, uint64_t time);
/* What they have waited so far is not part of the next interval's longest wait. */
void sleepers_new_interval(struct sleepers *sleepers);
void sleepers_forget(struct sleepers *sleepers);

#endif
