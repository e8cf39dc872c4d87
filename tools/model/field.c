// SPDX-License-Identifier: GPL-2.0
#include "model/model.h"

#define ENTRY(id, kind, text, ...)							\
	{ .name = #id, .type = TYPE_##kind, .offset = offsetof(struct row, id), .help = (text),	\
	  __VA_ARGS__ },

const struct field fields[NR_FIELDS] = {
#define NUMBER	ENTRY
#define TEXT	ENTRY
#define COUNTED(id, kind, in_module, in_sql, text)					\
	ENTRY(id, kind, text, .is_counter = true, .is_counted = (in_module) < PCT_NR_COUNTS,	\
	      .table = TABLE_##in_sql)
#include "model/fields.h"
};

const struct row unknown_row = {
#define NUMBER(name, ...)	.name = UNKNOWN,
#define COUNTED(name, ...)	.name = UNKNOWN,
#define TEXT(...)
#include "model/fields.h"
};

void row_set_cache(struct row *row, const struct cgroup_cache *cache)
{
	row->cached = cache->cached;
	row->dirty = cache->dirty;
	row->writeback = cache->writeback;
	row->slab = cache->slab;
	row->memory_max = cache->max;
	row->memory_high = cache->high;
	row->memory_low = cache->low;
}

double row_ratio(const struct row *row, const struct field *field)
{
	const uint64_t part = row_number(row, &fields[field->part]);
	const uint64_t whole = row_number(row, &fields[field->whole]);

	if (!whole || whole == UNKNOWN || part == UNKNOWN)
		return -1;
	/* A file can shrink between the reading of its pages and of its size. */
	return part < whole ? (double)part / whole : 1;
}

const char *cause_name(const struct key *key)
{
	static const char *const waits[PCT_NR_WAITS] = {
		[PCT_WAIT_READ] = "read", [PCT_WAIT_FAULT] = "fault",
		[PCT_WAIT_THROTTLE] = "throttle", [PCT_WAIT_WRITEBACK] = "writeback",
		[PCT_WAIT_SYNC] = "sync", [PCT_WAIT_RECLAIM] = "reclaim",
		[PCT_WAIT_METADATA] = "metadata", [PCT_WAIT_WRITE] = "write",
		[PCT_WAIT_MEMORY_HIGH] = "memory_high",
	};
	static const char *const removals[PCT_NR_CAUSES] = {
		[PCT_CAUSE_MEMORY] = "memory", [PCT_CAUSE_LIMIT] = "limit",
		[PCT_CAUSE_TRUNCATE] = "truncate", [PCT_CAUSE_DROP] = "drop",
	};

	return waits[key->wait] ?: removals[is_drop(key) ? PCT_CAUSE_DROP : key->cause] ?: OTHER;
}
