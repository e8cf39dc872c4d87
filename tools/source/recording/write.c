// SPDX-License-Identifier: GPL-2.0
/* Writes the rows and the shortages of an interval. */
#include "source/recording/recorder.h"

struct written_file {
	uint64_t id;		/* in the catalog, or 0 */
	bool was_mapped;
};

static uint64_t write_file_once(struct catalog *catalog, struct hashmap *files,
				const struct key *key)
{
	struct written_file *written = key->file ? hashmap_get(files, key->file->id) : NULL;
	const struct cgroup *user;

	if (!written || written->id)
		return written ? written->id : 0;
	/*
	 * Stores the path as seen by the container that used the file, or else that lost its pages.
	 */
	user = key->cgroup && workload_queue_lookup(key->cgroup->name) ? key->cgroup : key->charged;
	written->id = catalog_file(catalog, key->file, user ? user->name : NULL,
				   written->was_mapped);
	return written->id;
}

/* The rows are numbered from @n. None may be -1, which is UNKNOWN. */
static void write_rowset(struct catalog *catalog, struct hashmap *files, const struct rowset *rows,
			 uint64_t id, int64_t n)
{
	struct row row;

	for (size_t i = 0; rowset_get(rows, i, &row); i++, n++) {
		const struct key *key = &row.key;
		const uint64_t file = write_file_once(catalog, files, key);
		const uint64_t task = catalog_task(catalog, key->task, key->cgroup);
		const uint64_t charged = catalog_cgroup(catalog, key->charged);
		const uint64_t limit = catalog_cgroup(catalog, key->limit);

		if (key->wait)
			table_insert(catalog->db, TABLE_WAITS,
				     VALUES(NUMBER(id), NUMBER(n), ID(task),
					    may_have_no_file(key) && !key->no_file ?
					    NUMBER(file) : ID(file), NUMBER(key->wait)), &row);
		else if (key->cause)
			table_insert(catalog->db, TABLE_REMOVALS,
				     VALUES(NUMBER(id), NUMBER(n), ID(task), ID(file),
					    NUMBER(key->cause),
					    ID(charged), ID(limit), NUMBER(key->roles)), &row);
		else
			table_insert(catalog->db, TABLE_USES,
				     VALUES(NUMBER(id), NUMBER(n), ID(task), ID(file)), &row);
	}
}

void write_rows(struct catalog *catalog, const struct rowset *rows, const struct rowset *by_task,
		uint64_t id)
{
	struct hashmap files = HASHMAP_OF(struct written_file);
	struct row row;

	for_each_row(rows, &row)
		if (row.key.file && row.unseen_hits)
			((struct written_file *)hashmap_get(&files, row.key.file->id))->was_mapped =
				true;
	/* In the order of the tables' keys, so that they stay dense. */
	write_rowset(catalog, &files, by_task, id, -1 - (int64_t)by_task->rows.count);
	write_rowset(catalog, &files, rows, id, 0);
	hashmap_clear(&files);
}

static void write_suspect(struct db *db, uint64_t id, uint64_t *n, uint64_t limit, bool is_process,
			  const struct suspect *suspect)
{
	db_run(db, "INSERT INTO suspects VALUES (?, ?, ?, ?, ?, ?, ?)",
	       VALUES(NUMBER(id), NUMBER(*n), ID(limit), NUMBER(is_process), TEXT(suspect->name),
		      ID(suspect->pid), NUMBER(suspect->grew)));
	++*n;
}

void write_shortages(struct catalog *catalog, const struct interval *interval, uint64_t id,
		     size_t most)
{
	uint64_t n = 0;

	for (size_t i = 0; i < interval->nr_shortages && n < most; i++) {
		const struct shortage *at = &interval->shortages[i];
		const uint64_t limit = catalog_cgroup(catalog,
						      &(struct cgroup){ at->id, at->limit });

		write_suspect(catalog->db, id, &n, limit, false, &(struct suspect){});
		for (size_t j = 0; j < at->cgroups.count; j++)
			write_suspect(catalog->db, id, &n, limit, false, &at->cgroups.at[j]);
		for (size_t j = 0; j < at->processes.count; j++)
			write_suspect(catalog->db, id, &n, limit, true, &at->processes.at[j]);
	}
}
