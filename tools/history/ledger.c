// SPDX-License-Identifier: GPL-2.0
#include "history/ledger.h"
#include "containers/containers.h"

struct ledger_entry {
	UT_hash_handle hh;
	uint64_t row;			/* in the catalog, or 0 if it is new */
	struct cgroup_cache cache;
	bool is_there, is_active, is_due;
	char name[];
};

static struct ledger_entry *find(const struct ledger *ledger, const char *name, size_t length)
{
	struct ledger_entry *entry;

	HASH_FIND(hh, ledger->entries, name, length, entry);
	return entry;
}

static void drop(struct ledger *ledger, struct ledger_entry *entry)
{
	HASH_DEL(ledger->entries, entry);
	free(entry);
}

void ledger_forget(struct ledger *ledger)
{
	while (ledger->entries)
		drop(ledger, ledger->entries);
}

static bool take_note(struct cgroup_node *node, void *data)
{
	struct ledger *ledger = data;
	struct ledger_entry *entry = find(ledger, node->name, strlen(node->name));

	if (!entry) {
		entry = xcalloc(1, sizeof(*entry) + strlen(node->name) + 1);
		stpcpy(entry->name, node->name);
		HASH_ADD_STR(ledger->entries, name, entry);
		workload_queue_lookup(node->name);
	}
	entry->is_there = true;
	return true;
}

/* And those above it, whose figures include its own. */
static void note_activity(const struct ledger *ledger, struct entity *cgroup, uint64_t mark)
{
	if (!cgroup || !cgroup->name || *cgroup->name != '/' || !first_sight(cgroup, mark))
		return;
	for (size_t depth = 0, length = 0; length < cgroup_prefix(cgroup->name, SIZE_MAX);
	     depth++) {
		struct ledger_entry *entry;

		length = cgroup_prefix(cgroup->name, depth);
		entry = find(ledger, cgroup->name, length);
		if (entry)
			entry->is_active = true;
	}
}

static void write_entry(struct catalog *catalog, const struct ledger_entry *entry,
			uint64_t interval)
{
	const struct cgroup_cache *cache = &entry->cache;

	db_run(catalog->db, "INSERT OR REPLACE INTO charges VALUES (?, ?, ?, ?, ?, ?)",
	       VALUES(NUMBER(interval), NUMBER(entry->row), NUMBER(!entry->is_there),
		      NUMBER(cache->cached), NUMBER(cache->dirty), NUMBER(cache->writeback)));
	catalog->bytes += 6 * 4;
}

static void refresh(struct catalog *catalog, struct ledger_entry *entry, uint64_t interval)
{
	const struct cgroup_cache now = cgroup_cache(entry->name), *then = &entry->cache;
	const uint64_t row = catalog_cgroup(catalog, cgroup_get_id(entry->name), entry->name);

	if (row == entry->row && now.cached == then->cached && now.dirty == then->dirty &&
	    now.writeback == then->writeback)
		return;
	entry->row = row;
	entry->cache = now;
	write_entry(catalog, entry, interval);
}

void ledger_write(struct ledger *ledger, struct catalog *catalog, const struct activity *activity,
		  uint64_t interval)
{
	const bool sees_all = counts_whole_cgroups(activity) &&
			      !selector_is_set(&activity->filter.selector);
	const uint64_t mark = new_mark();
	struct ledger_entry *entry, *next;

	if (ledger->chapter != catalog->chapter)
		ledger_forget(ledger);
	ledger->chapter = catalog->chapter;
	cgroups_visit(NULL, take_note, ledger);
	for (const struct usage *usage = activity->finished.usages; usage; usage = usage->hh.next) {
		note_activity(ledger, usage->key.cgroup, mark);
		note_activity(ledger, usage->key.charged, mark);
	}
	HASH_ITER(hh, ledger->entries, entry, next) {
		const bool was_active = entry->is_active || !entry->row;

		if (!entry->is_there) {
			write_entry(catalog, entry, interval);
			drop(ledger, entry);
			continue;
		}
		if (was_active || entry->is_due || !sees_all)
			refresh(catalog, entry, interval);
		/* The kernel adds its figures up late, and writes dirty pages with no event. */
		entry->is_due = entry->cache.cached != UNKNOWN &&
				(was_active || entry->cache.dirty || entry->cache.writeback);
		entry->is_active = false;
		entry->is_there = false;
	}
}
