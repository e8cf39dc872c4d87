/* SPDX-License-Identifier: GPL-2.0 */
/* A running measurement for a curve: it feeds that with samples, and steers the module. */
#ifndef PAGECACHETOP_SIZING_H
#define PAGECACHETOP_SIZING_H

#include "../module/limits.h"
#include "activity/activity.h"
#include "mrc/mrc.h"

/* Start from zero, and fill in the first group. */
struct sizing {
	struct sample_sink sink;	/* not that; it is first so that its calls get back here */
	struct activity *activity;	/* with its channel open and its filter set */
	uint64_t chosen[CHOSEN_MAX];	/* pages */
	size_t nr_chosen;
	bool leave_mapped;
	double overhead;		/* what unmapping may cost a process, or 0 for the default */

	bool of_command, by_cgroup;
	struct strlist cgroups;		/* the topmost that pass the filter */
	uint64_t followed[PCT_CGROUPS_MAX];
	size_t nr_followed;
	struct curve curve;
	struct measurement facts;
	/* Pages of the running interval. */
	uint64_t taken, lost, late, unswept, unplaced;
	unsigned int busy_sweeps;	/* in a row */
	double sweep_due, flush_due, look_due;
	uint64_t last_spared;
};

/* As activity_start(). */
char *sizing_start(struct sizing *sizing, unsigned int flags);
/* Stops its activity too. */
void sizing_stop(struct sizing *sizing);

/*
 * Call when the activity has finished an interval. Says with incomplete() what the model could not
 * see. @target is the hit ratio that is needed, or negative for the default.
 */
void sizing_forecast(struct sizing *sizing, double target, struct prediction *forecast);

#endif
