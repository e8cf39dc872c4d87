/* SPDX-License-Identifier: GPL-2.0 */
/* The model behind every top view: who did what to which file in an interval. */
#ifndef PAGECACHETOP_ACTIVITY_H
#define PAGECACHETOP_ACTIVITY_H

#include <poll.h>

#include "activity/state.h"

/* Counts through the open @activity->channel. Returns NULL, or why not for the caller to free. */
char *activity_start(struct activity *activity, unsigned int flags);
void activity_stop(struct activity *activity);

/* Whether intervals are to have shortages and their suspects, from now on. */
void activity_want_suspects(struct activity *activity, bool wanted);

/* Keeps the module's table drained until @deadline, or an event on one of the two @others. */
void activity_wait(struct activity *activity, struct pollfd others[2], double deadline);

/* Adds what the module has to the running interval. */
void activity_collect(struct activity *activity);

/* Makes the running interval the finished one, and says with incomplete() what it lacks. */
void activity_finish_interval(struct activity *activity);
/* The same, for an interval that intake_past() has filled. */
void activity_finish_past(struct activity *activity);

static inline void activity_call_out(struct activity *activity, size_t count, crowd_weigh_fn *weigh,
				     const void *data)
{
	crowd_call_out(&activity->entities, &activity->running, &activity->finished, count, weigh,
		       data);
}

/* Whether all that is done in a cgroup counts, if any of it does. */
static inline bool counts_whole_cgroups(const struct activity *activity)
{
	return !activity->filter.pids.count && !activity->filter.nr_paths && !activity->of_command;
}

#endif
