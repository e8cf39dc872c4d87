/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a recording. It asks nothing of this machine, and holds no lock between two calls. */
#ifndef PAGECACHETOP_REPLAY_H
#define PAGECACHETOP_REPLAY_H

#include "activity/activity.h"
#include "history/db.h"

/* Two clocks that differ by less than this over an interval have only drifted. */
#define CLOCK_STEP_MS	500

/* An interval. Times are as wall_time(), and @waited is nanoseconds. */
struct moment {
	uint64_t id, start, time, waited;
	uint64_t gap;		/* milliseconds that were not recorded since the moment before */
};

/* Start from zero, and read replay_args(). */
struct replay {
	const char *path, *since, *until;
	bool sums;

	struct db db;
	uint64_t first, last;		/* the time that the file spans */
	struct moment *moments;		/* of the chosen span, as they were recorded */
	size_t count;
	bool is_narrowed;		/* by the recorder's filter, to less than whole cgroups */
	uint64_t tree_chapter, tree_interval;	/* that the activity's cgroups are of */
};

/* The options that set @replay. They are those of the last call. */
const struct arg *replay_args(struct replay *replay);
/* Whether it is wanted. Ends the tool if those options do not go together. */
bool replay_is_wanted(const struct replay *replay);
/* Ends the tool, and says what the file holds, if that is nothing of the span. */
void replay_open(struct replay *replay);

static inline uint64_t replay_gap(const struct replay *replay, size_t index)
{
	return replay->moments[index].gap;
}

/* The first moment that ends at or after @when, or else the last. */
size_t replay_find(const struct replay *replay, uint64_t when);

/* Makes sense of what the user gave, among the cgroups of the span. */
void replay_resolve(struct replay *replay, struct selector *selector);
/* From the root, with no dots and no slash at its end. The caller frees it. */
char *replay_path(const char *given);
/* Whether a recorded file, whose @path and @mount may be NULL, is at or under @top. */
enum placement replay_place(const char *top, const char *path, const char *mount,
			    unsigned int flags);
/*
 * Tells of the workload in columns from @column on, and returns the cgroup's name for the caller
 * to free.
 */
char *replay_cgroup(struct query *query, int column);
#define CGROUP_COLUMNS	"c.name, c.container, c.container_id, c.pod, c.unit"

/* In place of activity_start(), with the paths of its filter. */
void replay_attach(struct replay *replay, struct activity *activity, const struct strlist *paths);

/*
 * Makes the sum of the moments from @first up to @end the finished interval. Where one was cut
 * and no filter decides, it keeps either the sums of the tasks exact, or those of the files.
 */
void replay_load(struct replay *replay, struct activity *activity, size_t first, size_t end,
		 bool by_task);

#endif
