/* SPDX-License-Identifier: GPL-2.0 */
/* A running measurement of a miss-ratio curve: it feeds the curve with the module's samples. */
#ifndef PAGECACHETOP_SIZING_H
#define PAGECACHETOP_SIZING_H

#include "../module/limits.h"
#include "mrc/mrc.h"
#include "source/live/live.h"

/* Start from zero, and fill in the first group. */
struct sizing {
	struct live *live;		/* with its channel open and its filter set */
	uint64_t chosen[CHOSEN_MAX];	/* pages */
	size_t nr_chosen;
	bool leave_mapped;
	double overhead;		/* what unmapping may cost a process, or 0 for the default */

	struct sample_sink sink;
	bool by_cgroup;
	struct strlist cgroups;		/* the topmost that pass the filter */
	uint64_t followed[PCT_CGROUPS_MAX];
	size_t nr_followed;
	struct curve curve;
	struct measurement real;
	/* Pages of the running interval. */
	uint64_t taken, lost, late, unswept, unmatched;
	unsigned int busy_sweeps;	/* in a row */
	double sweep_due, flush_due, memory_due;
	uint64_t last_excluded;
};

/* As live_start(). */
char *sizing_start(struct sizing *sizing, unsigned int needs);
/* Stops its live source too. */
void sizing_stop(struct sizing *sizing);

/*
 * Call when the source has advanced. Says with incomplete() what the model could not see.
 * @target is the hit ratio that is needed, or negative for the default.
 */
void sizing_predict(struct sizing *sizing, double target, struct prediction *prediction);

#endif
