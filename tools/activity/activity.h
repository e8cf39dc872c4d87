/* SPDX-License-Identifier: GPL-2.0 */
/* The model behind every top view: who did what to which file in an interval. */
#ifndef PAGECACHETOP_ACTIVITY_H
#define PAGECACHETOP_ACTIVITY_H

#include <poll.h>

#include "activity/file-facts.h"
#include "activity/sleepers.h"
#include "activity/suspects.h"

/* Takes samples of the uses that pass the filter, but for its path. */
struct sample_sink {
	struct pct_sample *samples;	/* room for PCT_SAMPLES_MAX */
	uint64_t cgroup;		/* the id of the filter's */
	/* Called for each answer, while the entities that it names are there. */
	void (*take)(struct sample_sink *sink, const struct pct_flush_request *answer);
	/* Called now and then in a wait. Returns when it is due again. */
	double (*tend)(struct sample_sink *sink);
};

/* Start from zero, and fill in the first group. */
struct activity {
	struct filter filter;
	size_t table_size;
	/* Where memory does not suffice for both, keep the files and give up the processes. */
	bool prefer_files;
	/* Search for the names of evicted files, also where no filter needs them. */
	bool name_victims;
	/* A wait that is left out makes the report incomplete. */
	bool shows_waits;
	struct sample_sink *sink;	/* or NULL */

	struct channel channel;
	struct entities entities;
	struct interval running, finished;
	struct sleepers sleepers;
	struct allowance allowance;
	struct suspects suspects;
	bool has_suspects;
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

/* These fill in the finished interval. Texts last until the next wait. */

/* The sizes of the files that grew, what is dirty of each file, and the cgroups' figures. */
void activity_learn_sizes(struct activity *activity);
void activity_learn_pages(struct activity *activity);
void activity_learn_cgroups(struct activity *activity);
/* The name of a file, which may be NULL, and if asked for, what ask_file_pages() finds. */
void activity_learn_file(struct activity *activity, struct entity *file, bool pages);

#endif
