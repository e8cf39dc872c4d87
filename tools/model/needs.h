/* SPDX-License-Identifier: GPL-2.0 */
/* How much cache each workload needs, whether that was predicted just now or recorded. */
#ifndef PAGECACHETOP_NEEDS_H
#define PAGECACHETOP_NEEDS_H

#include "model/model.h"

#define POINTS_MAX	48
/* No workload makes progress with less cache. */
#define LEAST_PAGES	256
/* The key of all cgroups that are in no container, pod or unit. */
#define NO_WORKLOAD	1

/* What the model could not see. Recordings store these numbers. */
enum doubt {
	DOUBT_NONE,
	/* The true need may be lower. */
	DOUBT_LEFT_MAPPED,
	DOUBT_LOCKED,
	DOUBT_THROTTLED,
	DOUBT_LARGE_FOLIOS,
	/* It may be higher. */
	DOUBT_OVERFLOW,
	DOUBT_UNMATCHED,
	DOUBT_STUCK,
	DOUBT_LATE,
	DOUBT_WIDE_FAULTS,
	DOUBT_SCAN,
	DOUBT_UNDERSAMPLED,
	NR_DOUBTS,
};

extern const char *const doubt_texts[NR_DOUBTS];

/* One workload. The row owns its texts. */
struct workload_need {
	struct row row;
	/* Its miss-ratio curve in bytes, by rising size. It is empty if the workload was idle. */
	struct need_point {
		uint64_t size, loaded;
	} points[POINTS_MAX];
	size_t nr_points;
};

/* Fill in the first two, and start the rest from zero. */
struct needs {
	unsigned int by;		/* one of BY_ANY_CGROUP */
	uint64_t depth;			/* as in struct groups */
	struct hashmap map;		/* of struct workload_need */
	bool is_partial;		/* there were too many workloads to size them all */
};

/* In the order of --by. The last has no name. */
extern const struct view need_views[];

/* needs.c */

/*
 * Identifies the workload that @cgroup is in. A container is one workload even when grouping by
 * cgroup, and stays the same one when it is restarted.
 */
uint64_t needs_key(const struct needs *needs, const char *cgroup);
/* Sets the container, pod and unit of @row from its cgroup. The caller frees them. */
void row_name_workload(struct row *row);
/* Adds a copy of @need, and names it after the workload of @cgroup. */
struct workload_need *needs_add(struct needs *needs, const struct workload_need *need,
				const char *cgroup);
void needs_clear(struct needs *needs);

static inline struct workload_need *need_at(const struct needs *needs, size_t index)
{
	return hashmap_at(&needs->map, index);
}

/* The name of the row's cgroup, container, pod or unit, as @by chooses. Or NULL. */
const char *row_workload_name(const struct row *row, unsigned int by);
/* Call last, and once: sets the columns that follow from the other fields. */
void need_finish(struct workload_need *need);
void needs_finish(struct needs *needs);
/* The bytes that it would load with a cache of @size, by interpolation. */
double need_loaded(const struct workload_need *need, uint64_t size);
/* The memory.max that leaves @size for the cache, beside the row's other memory. Or UNKNOWN. */
uint64_t limit_for_cache(const struct row *row, uint64_t size);

/* share.c */

/* Sets each share if @total is enough. Returns the least total that is. */
uint64_t needs_divide(struct needs *needs, uint64_t total);

#endif
