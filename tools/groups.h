/* SPDX-License-Identifier: GPL-2.0 */
/* Adds the acts of an interval up into the rows of a top view. */
#ifndef PAGECACHETOP_GROUPS_H
#define PAGECACHETOP_GROUPS_H

#include "activity.h"
#include "report.h"

/* The name of the row for all that there was no room to tell apart. */
#define OTHER	"other"

#define NR_TOP_VIEWS	4

/* file, process, cgroup and eviction. A view's name is its ->metric. */
extern const struct view top_views[NR_TOP_VIEWS];

/* Start from zero. The rows last until the next activity_collect(). */
struct groups {
	struct row *rows;
	struct act_key *keys;		/* what each row is about */
	size_t count;
	struct row total;
};

/* The rows of @table's view. With @only, those of the acts about that subject. */
void groups_build(struct groups *groups, const struct activity *activity,
		  const struct table *table, const struct subject *only);
void groups_free(struct groups *groups);

/* A row with zero for every count of activity, and nothing else known. */
struct row blank_row(void);
/* Adds the counts of activity in @from. What is not known in either, is not in @to. */
void row_add_activity(struct row *to, const struct row *from);

/* Bytes of page cache charged to a cgroup and those below it, or UNKNOWN. */
uint64_t cgroup_cached(const char *name);

#endif
