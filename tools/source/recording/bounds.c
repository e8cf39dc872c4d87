// SPDX-License-Identifier: GPL-2.0
#include "source/recording/db.h"

/* The shares of --max-size that go to the WAL and to its index in shared memory. */
#define LOG_PART	8
#define LOG_BYTES_MIN	(160 << 10)
#define INDEX_PART	256
#define INDEX_BYTES_MIN	(32 << 10)
#define FRAME_BYTES	(RECORDING_PAGE_BYTES + 24)
/* Besides the pages that it adds, a transaction rewrites the last pages of each table. */
#define EDGE_PAGES	64
#define GROWTH_MAX	8192
/* Counting must go on, so we make only one long wait for a reader, before the log fills up. */
#define SHORT_WAIT_MS	50
#define LONG_WAIT_MS	5000

static uint64_t pages_in_file(const struct bounds *bounds)
{
	return db_run(bounds->db, "PRAGMA page_count", NO_VALUES);
}

static uint64_t pages_used(const struct bounds *bounds)
{
	return pages_in_file(bounds) - db_run(bounds->db, "PRAGMA freelist_count", NO_VALUES);
}

/* What one transaction may add. */
static uint64_t growth_max(const struct bounds *bounds)
{
	return MIN(bounds->in_log - EDGE_PAGES, GROWTH_MAX);
}

void bounds_start(struct bounds *bounds)
{
	const uint64_t log = MAX(bounds->max_size / LOG_PART, LOG_BYTES_MIN);

	bounds->in_log = log / FRAME_BYTES - 1;
	bounds->in_file = (bounds->max_size - log - INDEX_BYTES_MIN -
			   bounds->max_size / INDEX_PART) /
			  RECORDING_PAGE_BYTES;
	db_exec(bounds->db, "PRAGMA journal_size_limit = %" PRIu64,
		MIN(log, GROWTH_MAX * FRAME_BYTES));
	bounds->logged = UNKNOWN;
	bounds->has_waited = false;
}

static void checkpoint(struct bounds *bounds, uint64_t added)
{
	const bool is_urgent = !added && bounds->logged + EDGE_PAGES > bounds->in_log / 2;
	const uint64_t left = db_checkpoint(bounds->db, is_urgent && !bounds->has_waited ?
								LONG_WAIT_MS :
								SHORT_WAIT_MS);

	bounds->has_waited = left && (is_urgent || bounds->has_waited);
	bounds->logged = left != UNKNOWN	   ? left :
			 bounds->logged != UNKNOWN ? bounds->logged + added :
						     0;
}

void bounds_begin(struct bounds *bounds)
{
	if (bounds->logged)
		checkpoint(bounds, 0);
	db_begin(bounds->db);
	bounds->used = pages_used(bounds);
}

/* Commits. @rewritten is the number of existing pages that the transaction changed. */
static bool end(struct bounds *bounds, uint64_t rewritten)
{
	const uint64_t used = pages_used(bounds), added = sub_or_zero(used, bounds->used);

	if (added > growth_max(bounds) || (added && used > bounds->in_file))
		db_refuse(bounds->db, "an interval is too large for --max-size; raise the limit");
	if (bounds->logged + added + rewritten > bounds->in_log)
		db_refuse(bounds->db,
			  "its log is full, as a reader keeps a query open or the disk is full");
	if (!db_end(bounds->db))
		return false;
	checkpoint(bounds, added + rewritten);
	return true;
}

bool bounds_end(struct bounds *bounds)
{
	return end(bounds, EDGE_PAGES);
}

/* The parameters are the chapter of the oldest interval, and the most rows to delete. */
#define OLD_ROWS(table, first)										\
	"DELETE FROM " table " WHERE id IN (SELECT id FROM " table " WHERE id < "			\
	"(SELECT " first " FROM chapters WHERE id = ?1) ORDER BY id LIMIT ?2)"

/* Deletes names that no interval refers to. Returns whether there were any. */
static bool drop_old_names(struct db *db, uint64_t rows)
{
	static const char *const statements[] = {
		OLD_ROWS("files", "first_file"),
		OLD_ROWS("paths", "first_path"),
		OLD_ROWS("tasks", "first_task"),
		OLD_ROWS("cgroups", "first_cgroup"),
		OLD_ROWS("chapters", "id"),
		"DELETE FROM charges WHERE (interval, cgroup) IN (SELECT interval,\n"
		"cgroup FROM charges WHERE interval < ?1 LIMIT ?2)",
	};
	const uint64_t chapter = db_run(db, "SELECT chapter FROM intervals ORDER BY id LIMIT 1",
					NO_VALUES);
	bool dropped = false;

	for (size_t i = 0; i < ARRAY_SIZE(statements); i++) {
		db_run(db, statements[i], VALUES(NUMBER(chapter), NUMBER(rows)));
		dropped |= db_changes(db);
	}
	return dropped;
}

/* Deletes up to @count intervals older than @age. The newest stays, as the next one follows it. */
static bool drop_old_intervals(struct db *db, uint64_t count, uint64_t age)
{
	static const char *const statements[] = {
		"DELETE FROM uses WHERE interval <= ?",
		"DELETE FROM waits WHERE interval <= ?",
		"DELETE FROM removals WHERE interval <= ?",
		"DELETE FROM suspects WHERE interval <= ?",
		"DELETE FROM needs WHERE interval <= ?",
		"DELETE FROM caveats WHERE interval <= ?",
		"DELETE FROM holdings WHERE interval <= ?",
		"DELETE FROM snapshots WHERE interval <= ?",
		"DELETE FROM intervals WHERE id <= ?",
	};
	const uint64_t last =
		db_run(db,
		       "SELECT max(id) FROM (SELECT id, age FROM intervals ORDER BY id\n"
		       "LIMIT ?) WHERE age < ? AND id < (SELECT max(id) FROM intervals)",
		       VALUES(NUMBER(count), NUMBER(age)));

	for (size_t i = 0; i < ARRAY_SIZE(statements) && last != UNKNOWN; i++)
		db_run(db, statements[i], VALUES(NUMBER(last)));
	return last != UNKNOWN;
}

/* Deletes as much as fits in the log. Returns whether it changed anything. */
static bool drop_some(struct bounds *bounds, uint64_t age)
{
	/* Most intervals are far smaller than 256 pages. */
	const uint64_t steps = MAX(MIN(bounds->in_log, GROWTH_MAX) / 256, 1);
	const uint64_t room = bounds->in_file - growth_max(bounds);
	struct db *db = bounds->db;
	bool is_full, done;

	bounds_begin(bounds);
	is_full = bounds->used > room;
	done = drop_old_names(db, 64 * steps) ||
	       drop_old_intervals(db, !is_full || bounds->used > bounds->in_file ? steps : 1,
				  is_full ? INT64_MAX : sub_or_zero(age, bounds->keep));
	/* The file was written with a larger --max-size. */
	if (!done && pages_in_file(bounds) > bounds->in_file &&
	    pages_in_file(bounds) > bounds->used) {
		db_exec(db, "PRAGMA incremental_vacuum(%" PRIu64 ")", 16 * steps);
		done = true;
	}
	if (done)
		return end(bounds, bounds->in_log / 2);
	db_end(db);
	return false;
}

void bounds_make_room(struct bounds *bounds, uint64_t age)
{
	while (!bounds->db->is_damaged && drop_some(bounds, age))
		continue;
}
