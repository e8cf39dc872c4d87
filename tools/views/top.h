/* SPDX-License-Identifier: GPL-2.0 */
/* A running top view, as the plain reports and the screen share it. */
#ifndef PAGECACHETOP_TOP_H
#define PAGECACHETOP_TOP_H

#include "activity/learn.h"
#include "history/replay.h"
#include "sys/sys.h"
#include "views/groups.h"

struct top {
	struct table table;
	double delay;			/* seconds */
	uint64_t depth;			/* see activity_learn_groups() */
	uint64_t reports;		/* to make, or 0 for no end */
	size_t rows_wanted;		/* the first so many of a report, or 0 for all */
	struct activity activity;
	struct replay *replay;		/* that feeds it, or NULL if it counts */
	struct groups groups;
	struct row row;			/* the last one that was made */
	/* Which texts that has, and whether its workload goes by its cgroup or by its charge. */
	bool with_cgroup, with_charged_to, with_workload, of_cgroup;
	struct signals signals;
};

enum top_event {
	TOP_DEADLINE,
	TOP_SIGNAL,
	TOP_DESCRIPTOR,
};

/* Call before its activity starts. */
void top_prepare(struct top *top);
/* Call then too, and when the table has another view. */
void top_follow_view(struct top *top);

/* Keeps the table of @activity drained until @deadline, a signal, or an event on @also. */
enum top_event top_wait_for(struct top *top, struct activity *activity, double deadline,
			    struct pollfd also);

static inline enum top_event top_wait(struct top *top, double deadline, struct pollfd also)
{
	return top_wait_for(top, &top->activity, deadline, also);
}

/*
 * Makes those moments of its replay the finished interval, as suits its view and what that is
 * @about.
 */
void top_load(struct top *top, size_t first, size_t end, const struct entity *about);

/* The finished interval, not yet sorted. With @only, the part that is about that entity. */
struct report top_report(struct top *top, const struct entity *only);

/* As report_sort(), without asking for the names and charges of rows that are not shown. */
void top_sort(struct report *report);

#endif
