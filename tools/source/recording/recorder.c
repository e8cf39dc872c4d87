// SPDX-License-Identifier: GPL-2.0
#include "source/recording/recorder.h"

/* A chapter's names are deleted with its last interval, so it is a small share of the limits. */
#define CHAPTER_MS		3600000
#define CHAPTER_BYTES_MAX	(4 << 20)
#define CHAPTER_PART		16
/* Quiet intervals save unused rows for busy ones, up to this many intervals' worth. */
#define SAVED_INTERVALS		4
/* Dirty pages are counted one by one, so an interval examines at most this many. */
#define PAGES_PER_SECOND	5000
#define PAGES_SAVED		(1 << 20)
#define PAGES_PER_QUESTION	100
/* The least time between snapshots: in intervals, and in multiples of the last one's duration. */
#define SNAPSHOT_INTERVALS	60
#define SNAPSHOT_REST		1000

/* One interval, as it is being written. */
struct pending {
	uint64_t id, start, time, age;
	struct strlist caveats;
};

static struct source *source_of(const struct recorder *recorder)
{
	return &recorder->live->collector.source;
}

/* The wall clock minus the uptime, in milliseconds. */
static double clock_offset(void)
{
	double before, offset;

	do {
		before = monotonic_time();
		offset = wall_time() - before * 1000;
	} while ((monotonic_time() - before) * 1000 > CLOCK_STEP_MS / 10);
	return offset;
}

/* In milliseconds, including any time that the machine was suspended. */
static int64_t uptime(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/*
 * The wall clock can be wrong by any amount, so only the uptime ages an interval. No clock can be
 * trusted across a reboot, and the age then goes on from that of the newest interval.
 */
static void resume_aging(struct recorder *recorder)
{
	struct query *query = db_query(&recorder->db,
				       "SELECT age - uptime FROM boot WHERE boot_id = ?",
				       VALUES(TEXT(recorder->boot_id)));

	recorder->age_at_boot = recorder->age - uptime();
	while (query_next(query))
		recorder->age_at_boot = MAX(recorder->age_at_boot, (int64_t)query_count(query, 0));
}

/* Resumes after the last interval of the file, which has just been opened. */
static void resume(struct recorder *recorder)
{
	struct db *db = &recorder->db;
	struct query *query = db_query(db, "SELECT id, time, age FROM intervals ORDER BY id DESC",
				       NO_VALUES);
	const bool has_intervals = query_next(query);

	recorder->last = has_intervals ? query_count(query, 0) : 0;
	recorder->last_time = has_intervals ? query_count(query, 1) : 0;
	recorder->age = has_intervals ? query_count(query, 2) : 0;
	query_end(query);
	resume_aging(recorder);
	if (db->error && !db->is_damaged)
		fail("cannot record to '%s': %s", db->path, db->why);
	recorder->follows = false;
	recorder->snapshot_interval = 0;
	recorder->snapshot_due = 0;
	catalog_end_chapter(&recorder->catalog);
	cgroup_stats_forget(&recorder->cgroup_stats);
	bounds_start(&recorder->bounds);
}

void recorder_open(struct recorder *recorder, const char *path)
{
	recorder->boot_id = read_file("/proc/sys/kernel/random/boot_id", 64, NULL);
	recorder->catalog.boot = fingerprint_text(0, recorder->boot_id);
	if (recorder->boot_id)
		*strchrnul(recorder->boot_id, '\n') = '\0';
	recorder->bounds.db = &recorder->db;
	recorder->catalog.db = &recorder->db;
	recorder->saved_rows = SAVED_INTERVALS * recorder->rows;
	recorder->page_budget = PAGES_SAVED;
	recording_write(&recorder->db, path);
	resume(recorder);
	bounds_make_room(&recorder->bounds, recorder->age_at_boot + uptime());
	recorder->clock_offset = clock_offset();
}

/* Whether the states of the file's pages may have changed, and there is time to look at them. */
static bool affords_pages(struct recorder *recorder, const struct row *row)
{
	struct file *base = file_base(row->key.file);
	const uint64_t cost = PAGES_PER_QUESTION + base->cached / page_size();

	if (!(base->dirty || base->writeback || row->added || row->dirtied || row->removed))
		return false;
	if (cost <= recorder->page_budget) {
		recorder->page_budget -= cost;
		return true;
	}
	base->dirty = UNKNOWN;
	base->writeback = UNKNOWN;
	return false;
}

/* Runs before the transaction, because it can be slow. */
static void describe_rows(struct recorder *recorder, const struct rowset *rows)
{
	struct file **files __autofree = xcalloc(2 * rows->rows.count + 1, sizeof(*files));
	struct file **with_pages = files + rows->rows.count;
	size_t count = 0, nr_with_pages = 0;
	struct hashmap paid = {};
	struct row row;

	for_each_row(rows, &row) {
		workload_queue_lookup(row.key.cgroup ? row.key.cgroup->name : NULL);
		workload_queue_lookup(row.key.charged ? row.key.charged->name : NULL);
		if (!row.key.file)
			continue;
		files[count++] = row.key.file;
		if (!hashmap_find(&paid, file_base(row.key.file)->id) &&
		    affords_pages(recorder, &row)) {
			hashmap_add(&paid, file_base(row.key.file)->id);
			with_pages[nr_with_pages++] = row.key.file;
		}
	}
	source_describe(source_of(recorder), with_pages, nr_with_pages, NEED_STATES);
	source_describe(source_of(recorder), files, count, NEED_PATH | NEED_MOUNT | NEED_SIZE | NEED_LABEL);
	workloads_look_up();
	hashmap_clear(&paid);
}

static void write_head(struct recorder *recorder, const struct pending *pending, bool is_cut)
{
	const struct interval *interval = &source_of(recorder)->interval;
	const struct machine_stats *machine = &interval->machine;
	const struct losses *losses = &recorder->live->collector.last_losses;
	const uint64_t waited = source_total(source_of(recorder), ROWS_WAITS,
					     (struct focus){}).waited;

	db_run(&recorder->db,
	       "INSERT INTO intervals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,\n"
	       "?, ?, ?, ?, ?, ?)",
	       VALUES(NUMBER(pending->id), NUMBER(recorder->catalog.chapter),
		      NUMBER(pending->start),
		      NUMBER(pending->time), NUMBER(interval->seconds * 1e9 + 0.5),
		      NUMBER(pending->age), NUMBER(waited), NUMBER(is_cut), NUMBER(machine->cached),
		      NUMBER(machine->dirty), NUMBER(machine->writeback),
		      NUMBER(machine->available), NUMBER(machine->stalled[PRESSURE_IO_SOME]),
		      NUMBER(machine->stalled[PRESSURE_IO_FULL]),
		      NUMBER(machine->stalled[PRESSURE_MEMORY_SOME]),
		      NUMBER(machine->stalled[PRESSURE_MEMORY_FULL]), NUMBER(losses->waits),
		      NUMBER(losses->unmatched.waited)));
	for (size_t i = 0; i < pending->caveats.count; i++)
		db_run(&recorder->db, "INSERT INTO caveats VALUES (?, ?, ?)",
		       VALUES(NUMBER(pending->id), NUMBER(i), TEXT(pending->caveats.at[i])));
}

static void continue_chapter(struct recorder *recorder, const struct pending *pending)
{
	const struct bounds *bounds = &recorder->bounds;
	struct catalog *catalog = &recorder->catalog;

	if (catalog->chapter &&
	    pending->age - recorder->chapter_age < MIN(CHAPTER_MS, bounds->keep / CHAPTER_PART) &&
	    catalog->bytes < MIN(CHAPTER_BYTES_MAX, bounds->max_size / CHAPTER_PART))
		return;
	catalog_begin_chapter(catalog, pending->id, recorder->filter,
			      !source_of(recorder)->has_whole_cgroups);
	recorder->chapter_age = pending->age;
	db_run(&recorder->db, "REPLACE INTO boot VALUES (1, ?, ?, ?)",
	       VALUES(TEXT(recorder->boot_id), NUMBER(pending->age - recorder->age_at_boot),
		      NUMBER(pending->age)));
}

static bool commit(struct recorder *recorder)
{
	if (bounds_end(&recorder->bounds))
		return true;
	catalog_end_chapter(&recorder->catalog);
	cgroup_stats_forget(&recorder->cgroup_stats);
	return false;
}

/* With 0 @rows, all are kept. */
static bool try_writing(struct recorder *recorder, const struct pending *pending, size_t rows,
			bool with_cgroups)
{
	const struct interval *interval = &source_of(recorder)->interval;
	struct catalog *catalog = &recorder->catalog;
	struct top_rows top = {};
	const struct rowset *kept = rows ? &top.rows : &interval->rows;

	if (rows)
		top_rows_choose(&top, &interval->rows, rows);
	describe_rows(recorder, kept);
	bounds_begin(&recorder->bounds);
	continue_chapter(recorder, pending);
	write_head(recorder, pending, rows);
	write_rows(catalog, kept, &top.by_task, pending->id);
	write_shortages(catalog, interval, pending->id, rows ?: SIZE_MAX);
	if (with_cgroups) {
		cgroup_stats_write(&recorder->cgroup_stats, catalog, source_of(recorder),
				   pending->id);
		curves_write(catalog, recorder->needs, pending->id);
	}
	top_rows_free(&top);
	return commit(recorder);
}

/* If the interval does not fit the size limit, retry with fewer rows. */
static bool write_interval(struct recorder *recorder, const struct pending *pending)
{
	const uint64_t allowed = recorder->rows + recorder->saved_rows;
	const size_t needed = rows_needed(&source_of(recorder)->interval.rows);
	size_t rows = MIN(needed, recorder->rows);

	if (needed <= allowed)
		recorder->saved_rows = MIN(allowed - needed, SAVED_INTERVALS * recorder->rows);
	if (try_writing(recorder, pending, needed <= allowed ? 0 : rows, true))
		return true;
	while (db_lacks_room(&recorder->db) && rows > RECORDED_ROWS_MIN) {
		rows = MAX(rows / 3, RECORDED_ROWS_MIN);
		if (try_writing(recorder, pending, rows, true))
			return true;
	}
	return db_lacks_room(&recorder->db) &&
	       try_writing(recorder, pending, needed > RECORDED_ROWS_MIN ? RECORDED_ROWS_MIN : 0,
			   false);
}

static void write_snapshot(struct recorder *recorder)
{
	const double started = monotonic_time();
	struct snapshot *snapshot;

	snapshot = snapshot_take(recorder->live);
	recorder->snapshot_due = started + SNAPSHOT_REST * (monotonic_time() - started);
	bounds_make_room(&recorder->bounds, recorder->age);
	for (size_t files = SNAPSHOT_FILES; files; files /= 4) {
		bounds_begin(&recorder->bounds);
		snapshot_write(snapshot, &recorder->catalog, recorder->last, files);
		if (commit(recorder) || !db_lacks_room(&recorder->db))
			break;
	}
	if (recorder->db.error)
		note("cannot record what is cached to '%s': %s", recorder->db.path,
		     recorder->db.why);
	recorder->snapshot_interval = recorder->last;
	snapshot_free(snapshot);
}

static void set_times(struct recorder *recorder, struct pending *pending)
{
	const struct interval *interval = &source_of(recorder)->interval;
	const uint64_t length = interval->seconds * 1000,
		       last = recorder->last_time;
	const double offset = clock_offset(), step = offset - recorder->clock_offset;
	const int64_t since_end = (monotonic_time() - recorder->live->start) * 1000;
	char then[TIMESTAMP_MAX], now[TIMESTAMP_MAX];
	bool went_back;

	recorder->clock_offset = offset;
	/* Not interval->time, as the clock may have stepped since that was read. */
	pending->time = MAX(offset + recorder->live->start * 1000 + 0.5, 0);
	pending->start = recorder->follows && fabs(step) < CLOCK_STEP_MS ?
			       MIN(last, pending->time) :
			       sub_or_zero(pending->time, length);
	went_back = pending->start < last && (step <= -CLOCK_STEP_MS || interval->serial == 1);
	pending->id = recorder->last + 1;
	pending->age = MAX(recorder->age_at_boot + uptime() - since_end, (int64_t)recorder->age);
	if (went_back)
		note("the clock has stepped back from %s to %s; the recording goes on, and has that time twice",
		     format_timestamp(then, last), format_timestamp(now, pending->start));
}

static void report_outcome(struct recorder *recorder, bool is_written)
{
	if (!is_written && !recorder->missed_in_a_row)
		note("cannot write '%s': %s; the recording has a gap until it can",
		     recorder->db.path, recorder->db.why);
	if (is_written && recorder->missed_in_a_row)
		note("'%s' can be written again; it lacks %" PRIu64 " interval%s",
		     recorder->db.path, recorder->missed_in_a_row,
		     recorder->missed_in_a_row == 1 ? "" : "s");
	recorder->missed_in_a_row = is_written ? 0 : recorder->missed_in_a_row + 1;
	recorder->missed += !is_written;
	recorder->follows = is_written;
}

static bool write_to_intact_file(struct recorder *recorder, struct pending *pending)
{
	if (recording_reopen_if_lost(&recorder->db))
		resume(recorder);
	set_times(recorder, pending);
	return !recorder->db.is_damaged && write_interval(recorder, pending);
}

void recorder_write(struct recorder *recorder)
{
	const struct interval *interval = &source_of(recorder)->interval;
	struct pending pending = {};
	bool is_written;

	for (size_t i = 0; incomplete_reason(i); i++)
		strlist_take(&pending.caveats, xstrdup(incomplete_reason(i)));
	recorder->page_budget = MIN(recorder->page_budget +
					      PAGES_PER_SECOND * interval->seconds,
				      PAGES_SAVED);
	is_written = write_to_intact_file(recorder, &pending);
	/* The write may be the first to detect the damage. */
	if (!is_written && recorder->db.is_damaged)
		is_written = write_to_intact_file(recorder, &pending);
	report_outcome(recorder, is_written);
	strlist_free(&pending.caveats);
	if (recorder->follows) {
		recorder->last = pending.id;
		recorder->last_time = pending.time;
		recorder->age = pending.age;
	}
	if (recorder->follows && monotonic_time() >= recorder->snapshot_due &&
	    (!recorder->snapshot_interval ||
	     recorder->last - recorder->snapshot_interval >= SNAPSHOT_INTERVALS))
		write_snapshot(recorder);
	bounds_make_room(&recorder->bounds, recorder->age);
}

void recorder_close(struct recorder *recorder)
{
	if (recorder->follows && recorder->snapshot_interval != recorder->last)
		write_snapshot(recorder);
	recording_close(&recorder->db);
	catalog_end_chapter(&recorder->catalog);
	cgroup_stats_forget(&recorder->cgroup_stats);
}
