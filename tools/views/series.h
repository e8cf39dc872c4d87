/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the rows of each interval into a bounded set of counters that only rise. */
#ifndef PAGECACHETOP_SERIES_H
#define PAGECACHETOP_SERIES_H

#include "activity/activity.h"
#include "views/groups.h"

/* Start from zero. */
struct series {
	struct tally *tallies;
	struct row *rows;
	struct row total;
	struct remainder rest;
};

/* Where the user chose no columns: every counter, and no PID, which would not last. */
void series_choose_columns(struct table *table);

/* Adds the interval in @groups, and points @report at the counters. */
void series_update(struct series *series, const struct groups *groups,
		   const struct activity *activity, struct report *report);

#endif
