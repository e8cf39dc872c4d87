// SPDX-License-Identifier: GPL-2.0
/* Records changes to the cgroup tree, and to the cache that is charged to each cgroup. */
#include "source/recording/recorder.h"

struct cgroup_entry {
	UT_hash_handle hh;
	uint64_t row;			/* in the catalog, or 0 if it is new */
	struct cgroup_cache cache;
	bool is_there, is_active, is_due;
	char name[];
};

static struct cgroup_entry *find(const struct cgroup_stats *stats, const char *name, size_t length)
{
	struct cgroup_entry *entry;

	HASH_FIND(hh, stats->entries, name, length, entry);
	return entry;
}

static void drop(struct cgroup_stats *stats, struct cgroup_entry *entry)
{
	HASH_DEL(stats->entries, entry);
	free(entry);
}

void cgroup_stats_forget(struct cgroup_stats *stats)
{
	while (stats->entries)
		drop(stats, stats->entries);
}

static bool mark_present(struct cgroup_node *node, void *data)
{
	struct cgroup_stats *stats = data;
	struct cgroup_entry *entry = find(stats, node->name, strlen(node->name));

	if (!entry) {
		entry = xcalloc(1, sizeof(*entry) + strlen(node->name) + 1);
		stpcpy(entry->name, node->name);
		HASH_ADD_STR(stats->entries, name, entry);
		workload_queue_lookup(node->name);
	}
	entry->is_there = true;
	return true;
}

/* Also marks the ancestors, whose figures include this cgroup's. */
static void mark_active(const struct cgroup_stats *stats, const struct cgroup *cgroup,
			struct hashmap *seen)
{
	if (!cgroup || !cgroup->name || *cgroup->name != '/' || !hashmap_add(seen, cgroup->id))
		return;
	for (size_t depth = 0, length = 0; length < cgroup_prefix(cgroup->name, SIZE_MAX);
	     depth++) {
		struct cgroup_entry *entry;

		length = cgroup_prefix(cgroup->name, depth);
		entry = find(stats, cgroup->name, length);
		if (entry)
			entry->is_active = true;
	}
}

static void write_entry(struct catalog *catalog, const struct cgroup_entry *entry,
			uint64_t interval)
{
	const struct cgroup_cache *cache = &entry->cache;

	db_run(catalog->db, "INSERT OR REPLACE INTO charges VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       VALUES(NUMBER(interval), NUMBER(entry->row), NUMBER(!entry->is_there),
		      NUMBER(cache->cached), NUMBER(cache->dirty), NUMBER(cache->writeback),
		      NUMBER(cache->max), NUMBER(cache->high), NUMBER(cache->low)));
	catalog->bytes += 7 * 4;
}

static void refresh(struct catalog *catalog, struct source *source, struct cgroup_entry *entry,
		    uint64_t interval)
{
	const struct cgroup_cache now = source->ops->cgroup_cache(source, entry->name);
	const uint64_t row = catalog_cgroup(catalog, &(struct cgroup){ cgroup_get_id(entry->name),
								       entry->name });

	/* Only the figures before shmem are stored. */
	if (row == entry->row && !memcmp(&now, &entry->cache, offsetof(struct cgroup_cache, shmem)))
		return;
	entry->row = row;
	entry->cache = now;
	write_entry(catalog, entry, interval);
}

void cgroup_stats_write(struct cgroup_stats *stats, struct catalog *catalog,
			struct source *source, uint64_t interval)
{
	const bool sees_all = source->has_whole_cgroups &&
			      !selector_is_set(&source->filter->selector);
	const struct rowset *rows = &source->interval.rows;
	struct hashmap seen = {};
	struct cgroup_entry *entry, *next;

	if (stats->chapter != catalog->chapter)
		cgroup_stats_forget(stats);
	stats->chapter = catalog->chapter;
	cgroups_visit(NULL, mark_present, stats);
	for (size_t i = 0; i < rows->rows.count; i++) {
		mark_active(stats, rowset_key(rows, i)->cgroup, &seen);
		mark_active(stats, rowset_key(rows, i)->charged, &seen);
	}
	hashmap_clear(&seen);
	HASH_ITER(hh, stats->entries, entry, next) {
		const bool was_active = entry->is_active || !entry->row;

		if (!entry->is_there) {
			write_entry(catalog, entry, interval);
			drop(stats, entry);
			continue;
		}
		if (was_active || entry->is_due || !sees_all)
			refresh(catalog, source, entry, interval);
		/* The kernel updates memory.stat lazily, and there is no event for writeback. */
		entry->is_due = entry->cache.cached != UNKNOWN &&
				(was_active || entry->cache.dirty || entry->cache.writeback);
		entry->is_active = false;
		entry->is_there = false;
	}
}
