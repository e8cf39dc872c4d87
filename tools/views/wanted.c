// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "activity/crowd.h"
#include "views/wanted.h"

/* What orders the members of a crowd as a column orders their rows. */
struct scale {
	const struct entity *only;
	enum { BY_COUNTS, BY_CACHED, BY_SIZE } by;
	enum pct_count first, end;	/* those that are added up */
};

bool wants_files(const struct table *table, const struct activity *activity)
{
	const struct top_view *view = top_view_of(table);

	return view->row_kind == ENTITY_FILE || view->split || table_uses(table, "files") ||
	       activity->filter.nr_paths;
}

static bool shows_crowd(const struct top_view *view)
{
	return view->row_kind == ENTITY_FILE && !view->takes;
}

static bool find_scale(const struct column *column, struct scale *scale)
{
	const size_t count = (column->offset - offsetof(struct row, counts)) / sizeof(uint64_t);

	if (column->type == COLUMN_RATIO)
		return false;
	if (count < PCT_NR_COUNTS)
		*scale = (struct scale){ .first = count, .end = count + 1 };
	else if (!strcmp(column->name, "lookups"))
		*scale = (struct scale){ .first = PCT_MISSES, .end = PCT_FAULTS };
	else if (!strcmp(column->name, "cached"))
		*scale = (struct scale){ .by = BY_CACHED };
	else if (!strcmp(column->name, "size"))
		*scale = (struct scale){ .by = BY_SIZE };
	else if (!strcmp(column->name, "waited"))
		*scale = (struct scale){};
	else
		return false;
	return true;
}

/* Metrics follow a name, which may be that of another file in each interval. */
bool allows_crowd(const struct table *table, size_t rows)
{
	const struct top_view *view = top_view_of(table);

	return !shows_crowd(view) ||
	       (rows && !view->by && table->format != FORMAT_PROMETHEUS && !table_uses(table, "dirty") &&
		!table_uses(table, "writeback") && find_scale(table->sort, &(struct scale){}));
}

static uint64_t weigh(const struct crowd_member *member, const void *data)
{
	const struct scale *scale = data;
	uint64_t amount = 0;

	if (!is_about(&member->sum->key, scale->only))
		return 0;
	/* What is not known comes last. */
	if (scale->first == PCT_DIRTIED && shelved_file(member->file)->head.flags & PCT_SHMEM)
		return 1;
	for (enum pct_count i = scale->first; i < scale->end; i++)
		amount += member->counts[i];
	return 2 + (scale->by == BY_CACHED ? member->cached : scale->by == BY_SIZE ? member->size : amount);
}

static uint64_t may_have_grown(const struct crowd_member *member, const void *unused)
{
	return member->counts[PCT_ADDED] || member->counts[PCT_DIRTIED];
}

void call_out_wanted(struct activity *activity, const struct table *table, size_t rows,
		     const struct entity *only)
{
	struct scale scale;

	if (!allows_crowd(table, rows) || (only && only->by >= GROUP_DIR)) {
		activity_call_out(activity, SIZE_MAX, NULL, NULL);
		return;
	}
	if (!shows_crowd(top_view_of(table)) || !find_scale(table->sort, &scale))
		return;
	scale.only = only && !only->by ? only : NULL;
	if (table_uses(table, "size"))
		activity_call_out(activity, SIZE_MAX, may_have_grown, NULL);
	activity_call_out(activity, only && only->by ? SIZE_MAX : rows, weigh, &scale);
}
