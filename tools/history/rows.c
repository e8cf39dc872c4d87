// SPDX-License-Identifier: GPL-2.0
#include "history/rows.h"
#include "containers/containers.h"

/* Leaves the id of each file's row as its tally. */
static void write_files(struct catalog *catalog, const struct interval *rows)
{
	const uint64_t mapped = new_mark(), written = new_mark();

	for (const struct usage *usage = rows->usages; usage; usage = usage->hh.next)
		if (usage->key.file && usage->mapped)
			first_sight(usage->key.file, mapped);
	for (const struct usage *usage = rows->usages; usage; usage = usage->hh.next) {
		const struct usage_key *key = &usage->key;
		const struct entity *user = key->cgroup && workload_queue_lookup(key->cgroup->name) ?
						    key->cgroup :
						    key->charged;
		const bool is_mapped = key->file && key->file->mark == mapped;

		if (key->file && first_sight(key->file, written))
			key->file->tally = catalog_file(catalog, key->file,
							user ? user->name : NULL, is_mapped);
	}
}

/* The rows are numbered from @n. None may be -1, which is UNKNOWN. */
static void write_usages(struct catalog *catalog, const struct interval *rows, uint64_t id,
			 int64_t n)
{
	for (const struct usage *usage = rows->usages; usage; usage = usage->hh.next, n++) {
		const struct usage_key *key = &usage->key;
		const uint64_t task = catalog_task(catalog, key->process, key->cgroup);
		const uint64_t file = key->file ? key->file->tally : 0, *counts = usage->counts;
		const uint64_t charged = catalog_entity(catalog, key->charged);
		const uint64_t limit = catalog_entity(catalog, key->limit);

		if (key->wait)
			db_run(catalog->db, "INSERT INTO waits VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			       VALUES(NUMBER(id), NUMBER(n), ID(task),
				      NUMBER(file || key->cause ? file : UNKNOWN),
				      NUMBER(key->wait), NUMBER(usage->waiting.waited),
				      NUMBER(usage->waiting.waits),
				      NUMBER(usage->waiting.longest)));
		else if (key->cause)
			db_run(catalog->db,
			       "INSERT INTO removals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			       VALUES(NUMBER(id), NUMBER(n), ID(task), ID(file), NUMBER(key->cause),
				      NUMBER(counts[PCT_REMOVED]), NUMBER(counts[PCT_WASTED]),
				      ID(charged), ID(limit), NUMBER(key->roles)));
		else
			db_run(catalog->db,
			       "INSERT INTO uses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
			       VALUES(NUMBER(id), NUMBER(n), ID(task), ID(file),
				      NUMBER(counts[PCT_HITS]), NUMBER(counts[PCT_READAHEAD]),
				      NUMBER(counts[PCT_MISSES]), NUMBER(counts[PCT_FAULTS]),
				      NUMBER(counts[PCT_ADDED]), NUMBER(counts[PCT_DIRTIED]),
				      NUMBER(counts[PCT_REFAULTED])));
	}
}

static void write_suspect(struct db *db, uint64_t id, uint64_t *n, uint64_t limit, bool is_process,
			  const struct suspect *suspect)
{
	db_run(db, "INSERT INTO suspects VALUES (?, ?, ?, ?, ?, ?, ?)",
	       VALUES(NUMBER(id), NUMBER(*n), ID(limit), NUMBER(is_process), TEXT(suspect->name),
		      ID(suspect->pid), NUMBER(suspect->grew)));
	++*n;
}

void rows_write_shortages(struct catalog *catalog, const struct interval *interval, uint64_t id,
			  size_t most)
{
	uint64_t n = 0;

	for (const struct shortage *at = interval->shortages; at && at->shown && n < most;
	     at = at->hh.next) {
		const uint64_t limit = catalog_cgroup(catalog, at->id, at->limit);

		write_suspect(catalog->db, id, &n, limit, false, &(struct suspect){});
		for (size_t i = 0; i < at->cgroups.count; i++)
			write_suspect(catalog->db, id, &n, limit, false, &at->cgroups.at[i]);
		for (size_t i = 0; i < at->processes.count; i++)
			write_suspect(catalog->db, id, &n, limit, true, &at->processes.at[i]);
	}
}

void rows_write(struct catalog *catalog, const struct interval *rows,
		const struct interval *by_task, uint64_t id)
{
	write_files(catalog, rows);
	/* In the order of the tables, which then stay dense. */
	write_usages(catalog, by_task, id, -1 - (int64_t)HASH_COUNT(by_task->usages));
	write_usages(catalog, rows, id, 0);
}
