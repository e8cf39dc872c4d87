/* SPDX-License-Identifier: GPL-2.0 */
/* The waits of an interval, in sum. */
#ifndef PAGECACHETOP_TIME_LOST_H
#define PAGECACHETOP_TIME_LOST_H

#include "activity/interval.h"

struct time_lost {
	uint64_t waited;	/* nanoseconds */
	struct entity *file;	/* that most of it was for, or NULL */
	bool mostly_reclaim;	/* more was for no file at all */
};

/* With @only, of the usages about that entity. */
struct time_lost time_lost(const struct interval *interval, const struct entity *only);

#endif
