/* SPDX-License-Identifier: GPL-2.0 */
/* What an activity holds. activity.c drives it, and intake.c fills it. */
#ifndef PAGECACHETOP_ACTIVITY_STATE_H
#define PAGECACHETOP_ACTIVITY_STATE_H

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
	struct search_budget allowance;
	struct suspects suspects;
	bool has_suspects;
	bool of_command;		/* or, in a recording, of any processes or paths alone */
	double cmdlines_due;
	double mounts_rest;		/* until then, a change of the mounts has to wait */
	double clock_offset;		/* of ours from the module's, as in a time namespace */
	void *buffer;
	char *caveat;			/* what this kernel cannot count, or NULL */
};

static inline struct entity *activity_find_file(struct activity *activity, uint64_t id)
{
	return crowd_find_file(&activity->entities, &activity->running, id);
}

#endif
