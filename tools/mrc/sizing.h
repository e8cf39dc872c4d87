/* SPDX-License-Identifier: GPL-2.0 */
/* A running measurement of miss-ratio curves: one for all that passes the filter, or one each. */
#ifndef PAGECACHETOP_SIZING_H
#define PAGECACHETOP_SIZING_H

#include "../module/limits.h"
#include "mrc/mrc.h"
#include "source/live/live.h"

/* For a source that only sizes. It needs totals, and names for the filter. */
#define SIZING_TABLE_SIZE	(4 << 20)

/* A workload, and its curve. */
struct sized {
	UT_hash_handle hh;
	uint64_t key;			/* from needs_key() */
	char *cgroup;			/* the last one that was seen; NULL with no ->by */
	struct strlist tops;		/* its topmost cgroups now */
	bool has_leaf;			/* so it is shown even while it is idle */
	double opened_at, seen_at;	/* on monotonic_time() */
	struct curve curve;
	struct measurement real;
	/* Pages since the last report. */
	uint64_t taken, skipped, late, unmatched;
};

/* Start from zero, and fill in the first group. */
struct sizing {
	struct live *live;		/* with its channel open and its filter set */
	struct needs needs;		/* with no ->by, all is one workload */
	uint64_t chosen[CHOSEN_MAX];	/* pages */
	size_t nr_chosen;
	double target;			/* the hit ratio that is needed, or negative for the default */
	bool leave_mapped;
	double overhead;		/* what unmapping may cost a process, or 0 for the default */

	struct sample_sink sink;
	enum policy policy;
	bool by_cgroup;
	struct strlist cgroups;		/* the topmost that pass the filter */
	uint64_t followed[PCT_CGROUPS_MAX];
	size_t nr_followed;
	struct sized *workloads;
	struct hashmap by_id;		/* of struct sized *, by the ids of their cgroups */
	/* Since the last report. */
	double seconds;
	uint64_t taken, lost, late, unswept;	/* pages */
	bool is_full;			/* a workload was left out */
	unsigned int busy_sweeps;	/* in a row */
	double start, sweep_due, flush_due, memory_due;
	uint64_t last_excluded;
};

/* sizing.c: controls the module's sampling, and feeds the curves. */

/* As live_start(). */
char *sizing_start(struct sizing *sizing, unsigned int needs, unsigned int flags);
/* Stops its live source too. */
void sizing_stop(struct sizing *sizing);

/* workloads.c: tracks the workloads, and what the real cache does for each. */

/* Call each time the source has advanced. */
void sizing_measure(struct sizing *sizing);
/*
 * Each makes a report on the intervals since the last one. The first is for a single workload, and
 * says with incomplete() what the model could not see. The second replaces ->needs, unfinished.
 */
void sizing_predict(struct sizing *sizing, struct prediction *prediction);
void sizing_predict_each(struct sizing *sizing);

/* For sizing.c. */
void workloads_find(struct sizing *sizing);
/* The workload of the cgroup with that id, or NULL. */
struct sized *workloads_get(struct sizing *sizing, uint64_t cgroup);
/* Updates the peak of their memory that is not cache. */
void workloads_read_memory(struct sizing *sizing);
void workloads_drop(struct sizing *sizing, struct sized *workload);

#endif
