/* SPDX-License-Identifier: GPL-2.0 */
/* The model behind every top view: who did what to which file in an interval. */
#ifndef PAGECACHETOP_ACTIVITY_H
#define PAGECACHETOP_ACTIVITY_H

#include "activity/file-facts.h"
#include "activity/filter.h"

/* Why a usage passed the --cgroup filter. */
enum role {
	ROLE_DOER = BIT(0),		/* its task is in the cgroup */
	ROLE_VICTIM = BIT(1),		/* the pages that it removed were charged there */
};

/* As in a counts record. An entity that is NULL is "other", or does not apply. */
struct usage_key {
	struct entity *process, *cgroup, *file, *charged, *limit;
	enum pct_cause cause;
	unsigned int roles;
};

/* What one process did to one file, in pages. */
struct usage {
	UT_hash_handle hh;
	struct usage_key key;
	uint64_t pages[PCT_NR_COUNTS];
};

struct interval {
	struct usage *usages;
	struct usage_block *blocks;	/* that hold them, the newest first */
	double start, end;		/* on monotonic_time() */
	size_t bytes;			/* of memory that it takes */
	uint64_t serial;
	uint64_t doubtful;
	uint64_t too_deep;
	uint64_t unplaced[PCT_NR_COUNTS];	/* pages that may or may not pass the filter */
	char path_problem[128];		/* why the filter's path could not be followed */
};

/* Start from zero, and fill in the first group. */
struct activity {
	struct filter filter;
	size_t table_size;
	/* Where memory does not suffice for both, keep the files and give up the processes. */
	bool prefer_files;
	/* Search for the names of evicted files, also where no filter needs them. */
	bool name_victims;
	/* If set, gets every count before the filter does. The entities are only lent. */
	void (*observe)(void *data, const struct usage_key *key, const uint64_t *pages);
	void *observer;

	struct channel channel;
	struct entities entities;
	struct interval running, finished;
	struct allowance allowance;
	void *buffer;
	char *caveat;			/* what this kernel cannot count, or NULL */
};

/* Counts through the open @activity->channel. Returns NULL, or why not for the caller to free. */
char *activity_start(struct activity *activity, unsigned int flags);
void activity_stop(struct activity *activity);

/* Adds the module's counts to the running interval. Do so when the channel is readable. */
void activity_collect(struct activity *activity);

/* Makes the running interval the finished one, and says with incomplete() what it lacks. */
void activity_finish_interval(struct activity *activity);

static inline bool cause_is_reclaim(enum pct_cause cause)
{
	return cause == PCT_CAUSE_MEMORY || cause == PCT_CAUSE_LIMIT;
}

const char *cause_name(enum pct_cause cause);

#endif
