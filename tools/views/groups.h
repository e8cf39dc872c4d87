/* SPDX-License-Identifier: GPL-2.0 */
/* Adds the usages of an interval up into the rows of a top view. */
#ifndef PAGECACHETOP_GROUPS_H
#define PAGECACHETOP_GROUPS_H

#include "activity/activity.h"
#include "report/report.h"

/* The name of the row for all that there was no room to tell apart. */
#define OTHER	"other"

#define NR_TOP_VIEWS	4

/* file, process, cgroup and eviction. A view's name is its ->metric. */
extern const struct view top_views[NR_TOP_VIEWS];

/* The shares that make up one row. */
struct group {
	unsigned int first, count;
};

/* Start from zero. A row is only made when it is wanted, as most are never shown. */
struct groups {
	struct activity *activity;
	const struct table *table;
	struct share *shares;
	struct group *at;
	size_t count;
	struct row total;
};

/* The rows of @table's view. With @only, those of the usages about that entity. */
void groups_build(struct groups *groups, struct activity *activity, const struct table *table,
		  const struct entity *only);
void groups_free(struct groups *groups);

/* What row @index is about. */
struct usage_key groups_key(const struct groups *groups, size_t index);
/* Fills in its numbers, and no text. */
void groups_numbers(const struct groups *groups, size_t index, struct row *row);
/* Fills in all of it. The text lasts until the next activity_collect(). */
void groups_row(const struct groups *groups, size_t index, struct row *row);

/* A row with zero for every count of activity, and nothing else known. */
struct row blank_row(void);
/* Adds the counts of activity in @from. What is not known in either, is not in @to. */
void row_add_activity(struct row *to, const struct row *from);

/* Bytes of page cache charged to a cgroup and those below it, or UNKNOWN. */
uint64_t cgroup_cached(const char *name);

#endif
