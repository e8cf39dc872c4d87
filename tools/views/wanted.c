// SPDX-License-Identifier: GPL-2.0
#include "activity/crowd.h"
#include "views/wanted.h"

/* What orders the members of a crowd as a column orders their rows. */
struct scale {
	const struct entity *only;
	enum { BY_NOTHING, BY_LOOKUPS, BY_COUNT, BY_CACHED, BY_SIZE } by;
	enum pct_count count;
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
	if (count < PCT_REMOVED)
		*scale = (struct scale){ .by = BY_COUNT, .count = count };
	else if (!strcmp(column->name, "lookups"))
		*scale = (struct scale){ .by = BY_LOOKUPS };
	else if (!strcmp(column->name, "cached"))
		*scale = (struct scale){ .by = BY_CACHED };
	else if (!strcmp(column->name, "size"))
		*scale = (struct scale){ .by = BY_SIZE };
	else if (count < PCT_NR_COUNTS || !strcmp(column->name, "waited"))
		*scale = (struct scale){ .by = BY_NOTHING };
	else
		return false;
	return true;
}

/* Metrics follow a name, which may be that of another file in each interval. */
bool allows_crowd(const struct table *table, size_t rows)
{
	const struct top_view *view = top_view_of(table);

	return !shows_crowd(view) ||
	       (rows && !view->by && table->format != FORMAT_PROMETHEUS &&
		!table_uses(table, "dirty") && !table_uses(table, "writeback") &&
		find_scale(table->sort, &(struct scale){}));
}

static uint64_t weigh(const struct shelved *member, const void *data)
{
	const struct pct_use_record *use = shelved_use(member);
	const struct scale *scale = data;

	if (scale->only && !is_about(&member->sum->key, scale->only))
		return 0;
	switch (scale->by) {
	case BY_LOOKUPS:
		return 2 + use->counts[PCT_MISSES] + use->counts[PCT_HITS] +
		       use->counts[PCT_READAHEAD];
	case BY_COUNT:
		/* What is not known comes last. */
		if (scale->count == PCT_DIRTIED && use->head.flags & PCT_SHMEM)
			return 1;
		return 2 + use->counts[scale->count];
	case BY_CACHED:
		return 2 + use->nrpages;
	case BY_SIZE:
		return 2 + use->size;
	default:
		return 2;
	}
}

static uint64_t may_have_grown(const struct shelved *member, const void *unused)
{
	return shelved_use(member)->counts[PCT_ADDED] || shelved_use(member)->counts[PCT_DIRTIED];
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
