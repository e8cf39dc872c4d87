/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes an interval fit a number of rows. What goes first is who did what to which file: the
 * busiest files keep their exact sums, and so do the busiest processes and cgroups.
 */
#ifndef PAGECACHETOP_CUT_H
#define PAGECACHETOP_CUT_H

#include "activity/activity.h"

struct cut {
	/* The busiest usages, and the rest with no task. They add up to the interval. */
	struct interval rows;
	/* That rest again, with no file. */
	struct interval by_task;
};

/*
 * The rows that @interval takes, with one for each file whose state it has changed. While
 * it has a crowd, it can be more.
 */
size_t rows_needed(const struct interval *interval);

/* Calls all files out of the crowd that may keep their names in so many @rows. */
void cut_call_out(struct activity *activity, size_t rows);
void cut_make(struct cut *cut, const struct interval *interval, size_t rows);
void cut_free(struct cut *cut);

#endif
