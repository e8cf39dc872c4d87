// SPDX-License-Identifier: GPL-2.0
/* From recorded intervals to the finished one of an activity. */
#include "activity/intake.h"
#include "lib/lib.h"
#include "history/recall.h"

/* What one suspect took in all of the intervals in which it was among the first. */
struct record_of {
	UT_hash_handle hh;
	uint64_t key;
	struct lineup *lineup;
	struct suspect suspect;
};

struct loading {
	struct replay *replay;
	struct activity *activity;
	struct recall recall;
	bool by_task;
	struct record_of *records;
	struct strlist caveats;
	uint64_t last;			/* the last interval that was still there */
};

/* The second value chooses between the two accounts of what was cut. */
#define ROWS_OF(table, columns)									\
	"SELECT task, file, " columns " FROM " table " WHERE interval = ?1 AND "			\
	"CASE WHEN ?2 THEN n < 0 OR task IS NOT NULL ELSE n >= 0 END"

static bool next_usage(struct loading *loading, struct query *query, struct usage *usage)
{
	if (!query_next(query))
		return false;
	*usage = (struct usage){ .key.roles = ROLE_DOER };
	recall_task(&loading->recall, query_count(query, 0), &usage->key);
	usage->key.file = recall_file(&loading->recall, query_count(query, 1));
	return true;
}

static unsigned int read_cause(const struct loading *loading, struct query *query, unsigned int end)
{
	const uint64_t cause = query_count(query, 2);

	if (!cause || cause >= end)
		fail("cannot read %s: it is damaged, as a cause is none that there is",
		     loading->replay->path);
	return cause;
}

static void load_usages(struct loading *loading, struct values which)
{
	static const enum pct_count counts[] = {
		PCT_HITS,  PCT_READAHEAD, PCT_MISSES,	 PCT_FAULTS,
		PCT_ADDED, PCT_DIRTIED,	  PCT_REFAULTED,
	};
	struct db *db = &loading->replay->db;
	struct query *query;
	struct usage usage;

	query = db_query(db,
			 ROWS_OF("uses",
				 "hits, readahead, misses, faults, added, dirtied, refaulted"),
			 which);
	while (next_usage(loading, query, &usage)) {
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
			usage.counts[counts[i]] = query_count(query, 2 + i);
		usage.mapped = usage.key.file && usage.key.file->mapped;
		intake_past(loading->activity, &usage);
	}
	query = db_query(db, ROWS_OF("waits", "cause, waited, waits, longest"), which);
	while (next_usage(loading, query, &usage)) {
		usage.key.wait = read_cause(loading, query, PCT_NR_WAITS);
		usage.key.cause = query_number(query, 1) ? PCT_CAUSE_NONE : PCT_CAUSE_OTHER;
		usage.waiting = (struct waiting){
			.waited = query_count(query, 3),
			.waits = query_count(query, 4),
			.longest = query_count(query, 5),
		};
		intake_past(loading->activity, &usage);
	}
	query = db_query(db,
			 ROWS_OF("removals",
				 "cause, removed, wasted, charged_to, at_limit, passed"),
			 which);
	while (next_usage(loading, query, &usage)) {
		usage.key.cause = read_cause(loading, query, PCT_NR_CAUSES);
		usage.counts[PCT_REMOVED] = query_count(query, 3);
		usage.counts[PCT_WASTED] = query_count(query, 4);
		usage.key.charged = recall_cgroup(&loading->recall, query_count(query, 5));
		usage.key.limit = recall_cgroup(&loading->recall, query_count(query, 6));
		usage.key.roles = query_count(query, 7);
		usage.mapped = usage.key.file && usage.key.file->mapped;
		intake_past(loading->activity, &usage);
	}
}

static struct shortage *shortage_at(struct interval *interval, const struct entity *limit)
{
	const uint64_t id = limit ? limit->id : 0;
	struct shortage *shortage;

	HASH_FIND(hh, interval->shortages, &id, sizeof(id), shortage);
	if (shortage)
		return shortage;
	shortage = xcalloc(1, sizeof(*shortage));
	shortage->id = id;
	shortage->limit = limit && limit->name ? xstrdup(limit->name) : NULL;
	HASH_ADD(hh, interval->shortages, id, sizeof(id), shortage);
	return shortage;
}

static void load_suspects(struct loading *loading, uint64_t id)
{
	struct query *query =
		db_query(&loading->replay->db,
			 "SELECT at_limit, is_process, name, pid, grew FROM suspects WHERE\n"
			 "interval = ?",
			 VALUES(NUMBER(id)));

	while (query_next(query)) {
		struct shortage *shortage = shortage_at(&loading->activity->running,
							recall_cgroup(&loading->recall,
								      query_count(query, 0)));
		struct lineup *lineup = query_count(query, 1) ? &shortage->processes :
								&shortage->cgroups;
		const struct suspect suspect = { query_text(query, 2), query_count(query, 3), 0 };
		const uint64_t key = fingerprint_text(fingerprint((uintptr_t)lineup, suspect.pid),
						      suspect.name);
		struct record_of *record;

		if (!suspect.name)
			continue;
		HASH_FIND(hh, loading->records, &key, sizeof(key), record);
		if (record) {
			free(suspect.name);
		} else {
			record = xcalloc(1, sizeof(*record));
			*record = (struct record_of){ .key = key, .lineup = lineup, .suspect = suspect };
			HASH_ADD(hh, loading->records, key, sizeof(key), record);
		}
		record->suspect.grew += query_count(query, 4);
	}
}

static void line_up(struct loading *loading)
{
	struct record_of *record, *next;

	HASH_ITER(hh, loading->records, record, next) {
		lineup_consider(record->lineup, record->suspect.name, record->suspect.pid,
				record->suspect.grew);
		HASH_DEL(loading->records, record);
		free(record->suspect.name);
		free(record);
	}
}

static void add_caveat(struct loading *loading, char *text)
{
	/* No more would be told. */
	if (text && loading->caveats.count < 2 * MAX_REASONS_SHOWN &&
	    !strlist_has(&loading->caveats, text))
		strlist_take(&loading->caveats, text);
	else
		free(text);
}

/* Returns false if it is no longer there. */
static bool load_head(struct loading *loading, uint64_t id, bool *is_cut)
{
	struct query *query =
		db_query(&loading->replay->db,
			 "SELECT chapter, is_cut, time, length, lost_waits, unplaced_wait,\n"
			 "cached, dirty, writeback, available, io_some, io_full,\n"
			 "memory_some, memory_full FROM intervals WHERE id = ?",
			 VALUES(NUMBER(id)));
	struct interval *interval = &loading->activity->running;
	struct machine_stats *machine = &interval->machine;

	if (!query_next(query))
		return false;
	recall_turn_to(&loading->recall, query_count(query, 0));
	*is_cut = query_count(query, 1);
	interval->time = query_count(query, 2);
	interval->end += query_count(query, 3) / 1e9;
	interval->lost_waits += query_count(query, 4);
	interval->unplaced_wait += query_count(query, 5);
	machine->cached = query_number(query, 6);
	machine->dirty = query_number(query, 7);
	machine->writeback = query_number(query, 8);
	machine->available = query_number(query, 9);
	for (int i = 0; i < NR_PRESSURES; i++)
		add_known(&machine->stalled[i], query_number(query, 10 + i));
	query_end(query);
	return true;
}

static void load_interval(struct loading *loading, const struct moment *moment)
{
	struct db *db = &loading->replay->db;
	char when[TIMESTAMP_MAX];
	struct query *query;
	bool is_cut;

	if (!load_head(loading, moment->id, &is_cut)) {
		add_caveat(loading,
			   xasprintf("the recorder has meanwhile dropped what it had of %s",
				     format_timestamp(when, moment->time)));
		loading->activity->running.time = moment->time;
		return;
	}
	loading->last = moment->id;
	load_usages(loading, VALUES(NUMBER(moment->id), NUMBER(is_cut && loading->by_task)));
	if (loading->activity->has_suspects)
		load_suspects(loading, moment->id);
	query = db_query(db, "SELECT text FROM caveats WHERE interval = ?",
			 VALUES(NUMBER(moment->id)));
	while (query_next(query))
		add_caveat(loading, query_text(query, 0));
}

/* From the start of its chapter, or from the interval that was loaded before. */
static void load_tree(struct loading *loading)
{
	struct cgroup_source *source = &loading->activity->cgroups;
	struct replay *replay = loading->replay;
	struct query *query;

	if (replay->tree_chapter != loading->recall.chapter ||
	    replay->tree_interval > loading->last) {
		source_forget(source);
		replay->tree_chapter = loading->recall.chapter;
		replay->tree_interval = replay->tree_chapter - 1;
	}
	/* Beside max(), SQLite gives the other columns of that very row. */
	query = db_query(&replay->db,
			 "SELECT key, is_gone, cached, dirty, writeback, " CGROUP_COLUMNS "\n"
			 "FROM (SELECT max(interval) AS last, * FROM charges\n"
			 "      WHERE interval > ? AND interval <= ? GROUP BY cgroup)\n"
			 "JOIN cgroups c ON c.id = cgroup WHERE name LIKE '/%' ORDER BY last",
			 VALUES(NUMBER(replay->tree_interval), NUMBER(loading->last)));
	while (query_next(query)) {
		const struct cgroup_cache cache = {
			query_number(query, 2),
			query_number(query, 3),
			query_number(query, 4),
			UNKNOWN,
		};
		char *name = replay_cgroup(query, 5);

		source_tell(source, name, recall_cgroup_id(&loading->recall, query_count(query, 0)),
			    query_count(query, 1) ? NULL : &cache);
		free(name);
	}
	replay->tree_interval = loading->last;
}

void replay_load(struct replay *replay, struct activity *activity, size_t first, size_t end,
		 bool by_task)
{
	const struct filter *filter = &activity->filter;
	struct loading loading = {
		.replay = replay,
		.activity = activity,
		.recall = { &replay->db, &activity->entities },
		.by_task = !filter->nr_paths &&
			   (by_task || filter->pids.count || selector_is_set(&filter->selector)),
	};

	activity->running.start = 0;
	for (size_t i = first; i < end; i++) {
		if (i > first)
			progress("Adding up: %zu of %zu intervals", i - first, end - first);
		db_begin(&replay->db);
		load_interval(&loading, &replay->moments[i]);
		if (i + 1 == end && loading.last)
			load_tree(&loading);
		db_end(&replay->db);
	}
	line_up(&loading);
	recall_free(&loading.recall);
	activity_finish_past(activity);
	for (size_t i = 0; i < loading.caveats.count; i++)
		incomplete("%s", loading.caveats.at[i]);
	strlist_free(&loading.caveats);
}
