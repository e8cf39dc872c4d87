/* SPDX-License-Identifier: GPL-2.0 */
/* The model behind every top view: who did what to which file in an interval. */
#ifndef PAGECACHETOP_ACTIVITY_H
#define PAGECACHETOP_ACTIVITY_H

#include <poll.h>

#include "activity/crowd.h"
#include "activity/nameless.h"
#include "activity/past-cgroups.h"
#include "activity/sleepers.h"
#include "activity/suspects.h"

/* Takes samples of the uses that pass the filter, but for its path. */
struct sample_sink {
	struct pct_sample *samples;	/* room for PCT_SAMPLES_MAX */
	/* Called for each answer, while the entities that it names are there. */
	void (*take)(struct sample_sink *sink, const struct pct_flush_request *answer);
	/* Called now and then in a wait. Returns when it is due again. */
	double (*tend)(struct sample_sink *sink);
	/* Called when cgroups have come or gone, if arrivals are watched. */
	void (*cgroups_changed)(struct sample_sink *sink);
};

/* Start from zero, and fill in the first group. */
struct activity {
	struct filter filter;
	size_t table_size;
	/* Where memory does not suffice for both, keep the files and give up the processes. */
	bool prefer_files;
	/* Its user calls the files that it needs out of the crowd. */
	bool allows_crowd;
	/* Search for the names of evicted files, also where no filter needs them. */
	bool name_victims;
	/* A wait that is left out makes the report incomplete. */
	bool shows_waits;
	/* Read the arguments of processes with each answer, and ask for answers to that end. */
	bool wants_cmdlines, chases_cmdlines;
	struct sample_sink *sink;	/* or NULL */

	struct channel channel;
	struct entities entities;
	struct cgroup_source cgroups;
	struct interval running, finished;
	uint64_t shown;			/* the serial of @finished, until that is being replaced */
	struct sleepers sleepers;
	struct allowance allowance;
	struct suspects suspects;
	bool has_suspects;
	bool of_command;		/* or, in a recording, of any processes or paths alone */
	double cmdlines_due;
	double mounts_rest;		/* until then, a change of the mounts has to wait */
	double clock_offset;		/* of ours from the module's, as in a time namespace */
	void *buffer;
	char *caveat;			/* what this kernel cannot count, or NULL */
};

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

static inline struct entity *activity_find_file(struct activity *activity, uint64_t id)
{
	return crowd_find_file(&activity->entities, &activity->running, id);
}

static inline void activity_call_out(struct activity *activity, size_t count, crowd_weigh_fn *weigh,
				     const void *data)
{
	crowd_call_out(&activity->entities, &activity->running, &activity->finished, count, weigh,
		       data);
}

/*
 * In place of collecting and finishing, for a recording: adds a usage whose entities are placed, and ends the
 * interval.
 */
void activity_add_past(struct activity *activity, const struct usage *usage);
void activity_finish_past(struct activity *activity);

/* Whether all that is done in a cgroup counts, if any of it does. */
static inline bool counts_whole_cgroups(const struct activity *activity)
{
	return !activity->filter.pids.count && !activity->filter.nr_paths && !activity->of_command;
}

#endif
