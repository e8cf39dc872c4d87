/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The task that reclaims a page only does the work. The suspects are those who
 * took most memory in the same interval, where it ran short.
 */
#ifndef PAGECACHETOP_SUSPECTS_H
#define PAGECACHETOP_SUSPECTS_H

#include "activity/memory-growth.h"

/* Start from zero. */
struct suspects {
	bool is_thrifty;
	struct growth growth;
	struct cgroup_sum *losses;	/* to reclaim, in the running interval */
	uint64_t stolen;
	double next_look;
};

void suspects_start(struct suspects *suspects);
void suspects_stop(struct suspects *suspects);

/* Takes in every count of the running @interval, before the filter does. */
void suspects_count(struct suspects *suspects, struct interval *interval,
		    const struct usage_key *key, const uint64_t *pages);

/* Samples while reclaim runs, to catch who exits early. Returns when to call again. */
double suspects_watch(struct suspects *suspects);

/* Weighs them, for each shortage of the finished @interval. */
void suspects_line_up(struct suspects *suspects, struct interval *interval);
/* Sets what each has to show, and sorts by that. */
void shortages_order(struct interval *interval);
/* Takes it in, if it is among the largest. */
void lineup_consider(struct lineup *lineup, const char *name, uint64_t pid, uint64_t grew);
void shortages_free(struct interval *interval);

#endif
