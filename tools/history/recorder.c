// SPDX-License-Identifier: GPL-2.0
#include "activity/learn.h"
#include "lib/lib.h"
#include "history/cut.h"
#include "history/recorder.h"
#include "history/recording.h"
#include "history/replay.h"
#include "history/rows.h"
#include "history/snapshot.h"

/* A chapter's names go with its last interval, so it is a small part of the age and the size. */
#define CHAPTER_MS		3600000
#define CHAPTER_BYTES_MAX	(4 << 20)
#define CHAPTER_PART		16
/* Quiet intervals save their rows for a busy one, up to those of so many. */
#define SAVED_INTERVALS		4
/* What is dirty of a file is found page by page, and only so many are looked at. */
#define PAGES_PER_SECOND	5000
#define PAGES_SAVED		(1 << 20)
#define PAGES_PER_QUESTION	100
/* A snapshot comes after so many intervals, and after so many times the time that it took. */
#define SNAPSHOT_INTERVALS	60
#define SNAPSHOT_REST		1000

/* One interval, as it is being written. */
struct draft {
	uint64_t id, start, time, age;
	struct machine_stats machine;
	struct strlist caveats;
};

/* Milliseconds by which the wall clock is ahead of the one that never steps. */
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

/* Goes on from what the file holds, which has just been opened. */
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
	ledger_forget(&recorder->ledger);
	bounds_start(&recorder->bounds);
}

void recorder_open(struct recorder *recorder, const char *path)
{
	recorder->boot_id = read_file("/proc/sys/kernel/random/boot_id", 64, NULL);
	if (recorder->boot_id)
		*strchrnul(recorder->boot_id, '\n') = '\0';
	recorder->bounds.db = &recorder->db;
	recorder->catalog.db = &recorder->db;
	recorder->saved_rows = SAVED_INTERVALS * recorder->rows;
	recorder->askable_pages = PAGES_SAVED;
	recording_write(&recorder->db, path);
	resume(recorder);
	bounds_make_room(&recorder->bounds, recorder->age_at_boot + uptime());
	recorder->machine = read_machine_stats();
	recorder->clock_offset = clock_offset();
}

/* Whether it is time to look at its pages again, and there is time for that. */
static bool affords_pages(struct recorder *recorder, const struct usage *usage)
{
	struct entity *base = file_base(usage->key.file);
	const uint64_t cost = PAGES_PER_QUESTION + base->cached / page_size(),
		       *counts = usage->counts;

	if (base->asked_in == recorder->activity->finished.serial ||
	    !(base->dirty || base->writeback || counts[PCT_ADDED] || counts[PCT_DIRTIED] ||
	      counts[PCT_REMOVED]))
		return false;
	if (cost <= recorder->askable_pages) {
		recorder->askable_pages -= cost;
		return true;
	}
	base->dirty = UNKNOWN;
	base->writeback = UNKNOWN;
	return false;
}

/* Before the transaction, as it can take long. */
static void learn(struct recorder *recorder, const struct interval *rows)
{
	struct file_questions questions = {};

	for (const struct usage *usage = rows->usages; usage; usage = usage->hh.next) {
		workload_queue_lookup(usage->key.cgroup ? usage->key.cgroup->name : NULL);
		workload_queue_lookup(usage->key.charged ? usage->key.charged->name : NULL);
		if (usage->key.file)
			activity_wonder(recorder->activity, &questions, usage->key.file, true,
					affords_pages(recorder, usage));
	}
	questions_ask(&questions, &recorder->activity->channel);
	workloads_look_up();
}

static void write_head(struct recorder *recorder, const struct draft *draft, bool is_cut)
{
	const struct interval *interval = &recorder->activity->finished;
	const struct machine_stats *machine = &draft->machine;
	uint64_t waited = 0;

	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next)
		waited += usage->waiting.waited;
	db_run(&recorder->db,
	       "INSERT INTO intervals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,\n"
	       "?, ?, ?, ?, ?, ?)",
	       VALUES(NUMBER(draft->id), NUMBER(recorder->catalog.chapter), NUMBER(draft->start),
		      NUMBER(draft->time), NUMBER((interval->end - interval->start) * 1e9 + 0.5),
		      NUMBER(draft->age), NUMBER(waited), NUMBER(is_cut), NUMBER(machine->cached),
		      NUMBER(machine->dirty), NUMBER(machine->writeback),
		      NUMBER(machine->available), NUMBER(machine->stalled[PRESSURE_IO_SOME]),
		      NUMBER(machine->stalled[PRESSURE_IO_FULL]),
		      NUMBER(machine->stalled[PRESSURE_MEMORY_SOME]),
		      NUMBER(machine->stalled[PRESSURE_MEMORY_FULL]), NUMBER(interval->lost_waits),
		      NUMBER(interval->unplaced_wait)));
	for (size_t i = 0; i < draft->caveats.count; i++)
		db_run(&recorder->db, "INSERT INTO caveats VALUES (?, ?, ?)",
		       VALUES(NUMBER(draft->id), NUMBER(i), TEXT(draft->caveats.at[i])));
}

static void keep_chapter(struct recorder *recorder, const struct draft *draft)
{
	const struct bounds *bounds = &recorder->bounds;
	struct catalog *catalog = &recorder->catalog;

	if (catalog->chapter &&
	    draft->age - recorder->chapter_age < MIN(CHAPTER_MS, bounds->keep / CHAPTER_PART) &&
	    catalog->bytes < MIN(CHAPTER_BYTES_MAX, bounds->max_size / CHAPTER_PART))
		return;
	catalog_begin_chapter(catalog, draft->id, recorder->filter,
			      !counts_whole_cgroups(recorder->activity));
	recorder->chapter_age = draft->age;
	db_run(&recorder->db, "REPLACE INTO boot VALUES (1, ?, ?, ?)",
	       VALUES(TEXT(recorder->boot_id), NUMBER(draft->age - recorder->age_at_boot),
		      NUMBER(draft->age)));
}

static bool commit(struct recorder *recorder)
{
	if (bounds_end(&recorder->bounds))
		return true;
	catalog_end_chapter(&recorder->catalog);
	ledger_forget(&recorder->ledger);
	return false;
}

/* With 0 @rows, it is not cut. */
static bool try_writing(struct recorder *recorder, const struct draft *draft, size_t rows,
			bool with_cgroups)
{
	const struct interval *interval = &recorder->activity->finished;
	struct catalog *catalog = &recorder->catalog;
	struct cut cut = {};
	const struct interval *kept = rows ? &cut.rows : interval;

	if (rows)
		cut_make(&cut, interval, rows);
	learn(recorder, kept);
	bounds_begin(&recorder->bounds);
	keep_chapter(recorder, draft);
	write_head(recorder, draft, rows);
	rows_write(catalog, kept, &cut.by_task, draft->id);
	rows_write_shortages(catalog, interval, draft->id, rows ?: SIZE_MAX);
	if (with_cgroups)
		ledger_write(&recorder->ledger, catalog, recorder->activity, draft->id);
	cut_free(&cut);
	return commit(recorder);
}

/* Where it does not fit the bounds, a part of the detail may. */
static bool write_interval(struct recorder *recorder, const struct draft *draft)
{
	const struct interval *interval = &recorder->activity->finished;
	const uint64_t allowed = recorder->rows + recorder->saved_rows;
	size_t needed, rows;

	cut_call_out(recorder->activity,
		     rows_needed(interval) <= allowed ? SIZE_MAX : recorder->rows);
	needed = rows_needed(interval);
	rows = MIN(needed, recorder->rows);
	if (needed <= allowed)
		recorder->saved_rows = MIN(allowed - needed, SAVED_INTERVALS * recorder->rows);
	if (try_writing(recorder, draft, needed <= allowed ? 0 : rows, true))
		return true;
	while (db_lacks_room(&recorder->db) && rows > RECORDED_ROWS_MIN) {
		rows = MAX(rows / 3, RECORDED_ROWS_MIN);
		if (try_writing(recorder, draft, rows, true))
			return true;
	}
	return db_lacks_room(&recorder->db) &&
	       try_writing(recorder, draft, needed > RECORDED_ROWS_MIN ? RECORDED_ROWS_MIN : 0,
			   false);
}

static void write_snapshot(struct recorder *recorder)
{
	const double started = monotonic_time();
	struct snapshot *snapshot;

	snapshot = snapshot_take(recorder->activity);
	recorder->snapshot_due = started + SNAPSHOT_REST * (monotonic_time() - started);
	bounds_make_room(&recorder->bounds, recorder->age);
	for (size_t files = SNAPSHOT_FILES; files; files /= 4) {
		bounds_begin(&recorder->bounds);
		snapshot_write(snapshot, &recorder->catalog, recorder->last, files);
		if (commit(recorder) || !db_lacks_room(&recorder->db))
			break;
	}
	if (recorder->db.error)
		note("cannot record what is cached to '%s': %s", recorder->db.path, recorder->db.why);
	recorder->snapshot_interval = recorder->last;
	snapshot_free(snapshot);
}

static void set_times(struct recorder *recorder, struct draft *draft)
{
	const struct interval *interval = &recorder->activity->finished;
	const uint64_t length = (interval->end - interval->start) * 1000,
		       last = recorder->last_time;
	const double offset = clock_offset(), step = offset - recorder->clock_offset;
	const int64_t since_end = (monotonic_time() - interval->end) * 1000;
	char then[TIMESTAMP_MAX], now[TIMESTAMP_MAX];
	bool went_back;

	recorder->clock_offset = offset;
	/* Not interval->time, as the clock may have stepped since that was read. */
	draft->time = MAX(offset + interval->end * 1000 + 0.5, 0);
	draft->start = recorder->follows && fabs(step) < CLOCK_STEP_MS ?
			       MIN(last, draft->time) :
			       draft->time - MIN(draft->time, length);
	went_back = draft->start < last && (step <= -CLOCK_STEP_MS || interval->serial == 1);
	draft->id = recorder->last + 1;
	draft->age = MAX(recorder->age_at_boot + uptime() - since_end, (int64_t)recorder->age);
	if (went_back)
		note("the clock has stepped back from %s to %s; the recording goes on, and has that time twice",
		     format_timestamp(then, last), format_timestamp(now, draft->start));
}

static void set_machine(struct recorder *recorder, struct draft *draft)
{
	const struct machine_stats before = recorder->machine;

	recorder->machine = read_machine_stats();
	draft->machine = recorder->machine;
	for (int i = 0; i < NR_PRESSURES; i++)
		if (draft->machine.stalled[i] != UNKNOWN)
			draft->machine.stalled[i] -= MIN(before.stalled[i],
							 draft->machine.stalled[i]);
}

static void note_outcome(struct recorder *recorder, bool is_written)
{
	if (!is_written && !recorder->missed_in_a_row)
		note("cannot write '%s': %s; the recording has a gap until it can", recorder->db.path,
		     recorder->db.why);
	if (is_written && recorder->missed_in_a_row)
		note("'%s' can be written again, and lacks %" PRIu64 " interval%s",
		     recorder->db.path, recorder->missed_in_a_row,
		     recorder->missed_in_a_row == 1 ? "" : "s");
	recorder->missed_in_a_row = is_written ? 0 : recorder->missed_in_a_row + 1;
	recorder->missed += !is_written;
	recorder->follows = is_written;
}

static bool write_to_sound_file(struct recorder *recorder, struct draft *draft)
{
	if (recording_reopen_if_lost(&recorder->db))
		resume(recorder);
	set_times(recorder, draft);
	return !recorder->db.is_damaged && write_interval(recorder, draft);
}

void recorder_write(struct recorder *recorder)
{
	const struct interval *interval = &recorder->activity->finished;
	struct draft draft = {};
	bool is_written;

	for (size_t i = 0; incomplete_reason(i); i++)
		strlist_take(&draft.caveats, xstrdup(incomplete_reason(i)));
	set_machine(recorder, &draft);
	recorder->askable_pages = MIN(recorder->askable_pages +
					      PAGES_PER_SECOND * (interval->end - interval->start),
				      PAGES_SAVED);
	is_written = write_to_sound_file(recorder, &draft);
	/* The write itself may be the first to meet the damage. */
	if (!is_written && recorder->db.is_damaged)
		is_written = write_to_sound_file(recorder, &draft);
	note_outcome(recorder, is_written);
	strlist_free(&draft.caveats);
	if (recorder->follows) {
		recorder->last = draft.id;
		recorder->last_time = draft.time;
		recorder->age = draft.age;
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
	ledger_forget(&recorder->ledger);
}
