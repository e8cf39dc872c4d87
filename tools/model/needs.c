// SPDX-License-Identifier: GPL-2.0
#include "model/groups.h"
#include "model/needs.h"

/*
 * A cgroup at its limit has memory that the cache cannot use: the per-CPU precharges, and what the
 * last reclaim pass freed. The kernel also needs memory for each cached page.
 */
#define SLACK_PAGES	128
#define PAGE_OVERHEAD	32

const char *const doubt_texts[NR_DOUBTS] = {
	[DOUBT_LEFT_MAPPED] = "it is mapped, and counts as always in use; use --overhead to sample it",
	[DOUBT_LOCKED] = "it is mapped, and locked or in huge pages, so it counts as always in use",
	[DOUBT_THROTTLED] = "it stayed mapped to keep within --overhead, and counts as always in use",
	[DOUBT_LARGE_FOLIOS] = "it was mapped with a large folio, and counts as needed even if unused",
	[DOUBT_OVERFLOW] = "these accesses overflowed the sample buffer, so the curve is extrapolated",
	[DOUBT_UNMATCHED] = "these accesses were to files that --path may or may not cover",
	[DOUBT_STUCK] = "it is mapped by a process that is stuck, so its accesses were not seen",
	[DOUBT_LATE] = "it could not be unmapped in time, so some of its accesses were not seen",
	[DOUBT_WIDE_FAULTS] = "a fault reads more around it than the model does; lower read_ahead_kb",
	[DOUBT_SCAN] = "a scan reads more ahead than the model does; lower read_ahead_kb",
	[DOUBT_UNDERSAMPLED] = "it is too small a part of all that the workload has mapped",
};

#define NEED_VIEW(key, group_by, shown, others)							\
	{ .name = "size", .by = (group_by), .labels = key, .alternatives = true,		\
	  .columns = "cached,needed,memory_max,limit,saves," shown key, .sort = "needed",	\
	  .more = "needed_p95,needed_at,settled,bound,memory_high,memory_low,share,"		\
		  "cache_size,hit_ratio,loaded,time,cached,needed,memory_max,limit,saves" others,	\
	  .later = "host", .totals = "cached,needed" }

const struct view need_views[] = {
	NEED_VIEW("cgroup", BY_CGROUP, "", ",container,pod,unit"),
	NEED_VIEW("container", BY_CONTAINER, "pod,", ",cgroup"),
	NEED_VIEW("pod", BY_POD, "", ",cgroup"),
	NEED_VIEW("unit", BY_UNIT, "", ",cgroup"),
	{}
};

uint64_t needs_key(const struct needs *needs, const char *cgroup)
{
	if (needs->by == BY_CGROUP)
		return hash_cgroup_names(needs->depth == SIZE_MAX ? BY_WORKLOAD : BY_CGROUP,
					 needs->depth, cgroup);
	return workload_of(cgroup)->names[workload_kind_of(needs->by)] ?
	       hash_cgroup_names(needs->by, needs->depth, cgroup) : NO_WORKLOAD;
}

void row_name_workload(struct row *row)
{
	const char *const *names = workload_of(row->cgroup)->names;

	row->container = xstrdup_or_null(names[WORKLOAD_CONTAINER]);
	row->pod = xstrdup_or_null(names[WORKLOAD_POD]);
	row->unit = xstrdup_or_null(names[WORKLOAD_UNIT]);
}

struct workload_need *needs_add(struct needs *needs, const struct workload_need *need,
				const char *cgroup)
{
	const uint64_t key = needs_key(needs, cgroup);
	struct workload_need *added;
	char *top = NULL;

	needs->map.value_size = sizeof(*need);
	added = memcpy(hashmap_append(&needs->map), need, sizeof(*need));
	if (key == NO_WORKLOAD) {
		added->row.other_memory = UNKNOWN;
		return added;
	}
	/* A limit belongs on the workload's topmost cgroup. */
	for (size_t depth = 0; !top || (needs_key(needs, top) != key && depth <= strlen(cgroup)); depth++)
		replace_text(&top, xstrndup(cgroup, cgroup_prefix(cgroup, depth)));
	added->row.cgroup = top;
	row_name_workload(&added->row);
	return added;
}

void needs_clear(struct needs *needs)
{
	for (size_t i = 0; i < needs->map.count; i++)
		for (const struct field *field = FIELD(unit); field <= FIELD(cgroup); field++)
			free((char *)row_text(&need_at(needs, i)->row, field));
	hashmap_clear(&needs->map);
	needs->is_partial = false;
}

const char *row_workload_name(const struct row *row, unsigned int by)
{
	const char *const names[NR_WORKLOAD_KINDS] = { row->container, row->pod, row->unit };

	return by == BY_CGROUP ? row->cgroup : names[workload_kind_of(by)];
}

uint64_t limit_for_cache(const struct row *row, uint64_t size)
{
	const uint64_t charged = row->cached == UNKNOWN ? 0 : MIN(row->cached, size);
	uint64_t limit = row->other_memory;

	add_known(&limit, size);
	add_known(&limit, (size - charged) / PAGE_OVERHEAD + SLACK_PAGES * page_size());
	return limit == UNKNOWN ? UNKNOWN : pages_in(limit) * page_size();
}

void need_finish(struct workload_need *need)
{
	struct row *row = &need->row;

	add_known(&row->needed, row->unobserved);
	row->room = MAX(row->room, row->needed);
	row->limit = limit_for_cache(row, row->room);
	row->bound = row->bound_kind == BOUND_UPPER ? "upper" :
		     row->bound_kind == BOUND_NONE ? NULL : "lower";
}

void needs_finish(struct needs *needs)
{
	for (size_t i = 0; i < needs->map.count; i++)
		need_finish(need_at(needs, i));
}

double need_loaded(const struct workload_need *need, uint64_t size)
{
	const struct need_point *at = need->points, *last = at + need->nr_points - 1;

	while (at < last && at->size < size)
		at++;
	if (at == need->points || at->size <= size)
		return at->loaded;
	return at->loaded + ((double)at[-1].loaded - at->loaded) * (at->size - size) /
			    (at->size - at[-1].size);
}
