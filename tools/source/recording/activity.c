// SPDX-License-Identifier: GPL-2.0
/* Replays what tasks did. One replayed interval can be the sum of many recorded ones. */
#include "source/recording/replay.h"

/* If an interval did not keep all rows, ?2 chooses between its sums by task and by file. */
#define ROWS_OF_INTERVAL \
	"interval = ?1 AND CASE WHEN ?2 THEN n < 0 OR task IS NOT NULL ELSE n >= 0 END"

/* The key columns, as in tables.c. */
enum { TASK = 2, FILE_ID, CAUSE, CHARGED_TO, AT_LIMIT, PASSED };

/* The memory that a suspect took, summed over the intervals that list it. */
struct suspect_sum {
	struct cgroup *limit;
	bool is_process;
	struct suspect suspect;
};

struct loading {
	struct replay *replay;
	struct hashmap suspects;
	struct strlist caveats;
	uint64_t last;			/* the last interval that was still there */
};

static uint8_t read_cause(const struct replay *replay, struct query *query, unsigned int end)
{
	const uint64_t cause = query_count(query, CAUSE);

	if (!cause || cause >= end)
		fail("cannot read '%s': the recording is damaged: unknown cause %" PRIu64
		     " in interval %" PRIu64,
		     replay->path, cause, query_count(query, 0));
	return cause;
}

static void load_table(struct replay *replay, enum sql_table table, uint64_t id, bool by_task)
{
	struct query *query = db_query(&replay->db, replay->selects[table],
				       VALUES(NUMBER(id), NUMBER(by_task)));
	struct row row = {};
	struct key *key = &row.key;

	while (query_next(query)) {
		*key = (struct key){ .roles = ROLE_TASK };
		id_map_task(replay, query_count(query, TASK), key);
		key->file = id_map_file(replay, query_count(query, FILE_ID));
		if (table == TABLE_WAITS) {
			key->wait = read_cause(replay, query, PCT_NR_WAITS);
			key->no_file = may_have_no_file(key) && query_number(query, FILE_ID) == UNKNOWN;
		} else if (table == TABLE_REMOVALS) {
			key->cause = read_cause(replay, query, PCT_NR_CAUSES);
			key->charged = id_map_cgroup(replay, query_count(query, CHARGED_TO));
			key->limit = id_map_cgroup(replay, query_count(query, AT_LIMIT));
			/* The recorder's own filter applies too. */
			key->roles = query_count(query, PASSED);
		}
		row.unseen_hits = key->file && !key->wait && entity_of(key->file)->is_mapped;
		table_read(query, table, &row);
		collector_add(&replay->collector, &row);
	}
}

static void load_suspects(struct loading *loading, uint64_t id)
{
	struct replay *replay = loading->replay;
	struct query *query = db_query(&replay->db,
		"SELECT at_limit, is_process, name, pid, grew FROM suspects WHERE interval = ?",
		VALUES(NUMBER(id)));

	while (query_next(query)) {
		const struct suspect_sum found = {
			id_map_cgroup(replay, query_count(query, 0)), query_count(query, 1),
			{ query_text(query, 2), query_count(query, 3) },
		};
		const uint64_t list = fingerprint((uintptr_t)found.limit, found.is_process);
		struct suspect_sum *sum;

		collector_hold(&replay->collector, &(struct key){ .limit = found.limit });
		collector_shortage(&replay->collector, found.limit);
		if (!found.suspect.name)
			continue;
		sum = hashmap_get(&loading->suspects, fingerprint_text(list, found.suspect.name));
		if (sum->suspect.name)
			free(found.suspect.name);
		else
			*sum = found;
		sum->suspect.pid = sum->suspect.pid == found.suspect.pid ? found.suspect.pid : 0;
		sum->suspect.grew += query_count(query, 4);
	}
}

static void rank_suspects(struct loading *loading)
{
	for (size_t i = 0; i < loading->suspects.count; i++) {
		const struct suspect_sum *sum = hashmap_at(&loading->suspects, i);
		struct shortage *shortage = collector_shortage(&loading->replay->collector,
							       sum->limit);

		suspects_consider(sum->is_process ? &shortage->processes : &shortage->cgroups,
				  sum->suspect.name, sum->suspect.pid, sum->suspect.grew);
		free(sum->suspect.name);
	}
	hashmap_clear(&loading->suspects);
}

/* Takes ownership of @text. */
static void add_caveat(struct loading *loading, char *text)
{
	/* Further reasons would not be shown. */
	if (text && loading->caveats.count < 2 * MAX_REASONS_SHOWN &&
	    !strlist_has(&loading->caveats, text))
		strlist_take(&loading->caveats, text);
	else
		free(text);
}

/* Returns false if the recorder has deleted the interval meanwhile. */
static bool load_head(struct replay *replay, uint64_t id, bool *lacks_rows)
{
	struct query *query = db_query(&replay->db,
		"SELECT chapter, is_cut, length, lost_waits, unplaced_wait, cached, dirty, writeback,\n"
		"available, io_some, io_full, memory_some, memory_full FROM intervals WHERE id = ?",
		VALUES(NUMBER(id)));
	struct collector *collector = &replay->collector;
	struct machine_stats *machine = &collector->running.machine;

	if (!query_next(query))
		return false;
	id_map_turn_to(replay, query_count(query, 0));
	*lacks_rows = query_count(query, 1);
	collector->running.seconds += query_count(query, 2) / 1e9;
	collector->losses.waits += query_count(query, 3);
	collector->losses.unmatched.waited += query_count(query, 4);
	machine->cached = query_number(query, 5);
	machine->dirty = query_number(query, 6);
	machine->writeback = query_number(query, 7);
	machine->available = query_number(query, 8);
	for (int i = 0; i < NR_PRESSURES; i++)
		add_known(&machine->stalled[i], query_number(query, 9 + i));
	query_end(query);
	return true;
}

static void load_interval(struct loading *loading, const struct timeline_entry *entry)
{
	struct replay *replay = loading->replay;
	const struct source *source = &replay->collector.source;
	/* If rows were dropped, only the sums by task or only the sums by file are exact. */
	const bool by_task = !source->filter->paths.count &&
			     (!(source->needs & NEED_FILE_KEYS) ||
			      filter_has_users(source->filter));
	char when[TIMESTAMP_MAX];
	struct query *query;
	bool lacks_rows;

	replay->collector.running.time = entry->time;
	if (!load_head(replay, entry->id, &lacks_rows)) {
		add_caveat(loading,
			   xasprintf("the recorder has meanwhile dropped the interval up to %s",
					      format_timestamp(when, entry->time)));
		return;
	}
	loading->last = entry->id;
	for (enum sql_table table = TABLE_USES; table <= TABLE_REMOVALS; table++)
		load_table(replay, table, entry->id, lacks_rows && by_task);
	if (source->needs & NEED_SUSPECTS)
		load_suspects(loading, entry->id);
	query = db_query(&replay->db, "SELECT text FROM caveats WHERE interval = ?",
			 VALUES(NUMBER(entry->id)));
	while (query_next(query))
		add_caveat(loading, query_text(query, 0));
}

/* Makes the sum of the timeline's entries from @first up to @end the current interval. */
static void load(struct replay *replay, size_t first, size_t end)
{
	struct loading loading = { replay, HASHMAP_OF(struct suspect_sum) };
	struct interval *running = &replay->collector.running;

	replay_choose_fields(replay, BIT(TABLE_USES) | BIT(TABLE_WAITS) | BIT(TABLE_REMOVALS),
			     replay->timeline.at[first].id);
	rowset_store(&running->rows, FIELD(unseen_hits));
	running->machine = (struct machine_stats){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	for (size_t i = first; i < end; i++) {
		if (i > first)
			progress("Adding up: %zu of %zu intervals", i - first, end - first);
		running->gap += replay->timeline.at[i].gap;
		db_begin(&replay->db);
		load_interval(&loading, &replay->timeline.at[i]);
		if (i + 1 == end && loading.last)
			tree_load(replay, loading.last);
		db_end(&replay->db);
	}
	rank_suspects(&loading);
	reset_complete();
	collector_finish(&replay->collector);
	id_map_turn_to(replay, 0);
	for (size_t i = 0; i < loading.caveats.count; i++)
		incomplete("%s", loading.caveats.at[i]);
	strlist_free(&loading.caveats);
}

static void say_gap(const struct timeline_entry *entry)
{
	char from[TIMESTAMP_MAX], to[TIMESTAMP_MAX];

	format_timestamp(from, entry[-1].time);
	format_timestamp(to, entry->start);
	if (entry->gap)
		note("a gap: nothing was recorded from %s to %s", from, to);
	else if (entry->start != entry[-1].time)
		note("the clock stepped %s from %s to %s",
		     entry->start < entry[-1].time ? "back" : "forward", from, to);
}

/* With a delay, a report ends at the interval boundary that is nearest to that length. */
static bool advance(struct source *source)
{
	struct replay *replay = replay_of(source);
	const struct timeline_entry *at = replay->timeline.at;
	const size_t first = replay->next;
	size_t end = first + 1;

	while (end < replay->timeline.count &&
	       (replay->sums || (at[end].start == at[end - 1].time &&
				 (at[end].start + at[end].time) / 2 - at[first].start <
				 replay->delay * 1000)))
		end++;
	for (size_t i = MAX(first, 1); i < end; i++)
		say_gap(&at[i]);
	load(replay, first, end);
	replay->next = end;
	return end < replay->timeline.count;
}

static void seek(struct source *source, size_t entry)
{
	load(replay_of(source), entry, entry + 1);
}

static uint64_t time_blocked(struct source *source, size_t entry, unsigned int ordinary)
{
	struct replay *replay = replay_of(source);
	const struct timeline_entry *at = &replay->timeline.at[entry];

	if (replay->known_from[FIELD_swap] > at->id)
		return at->waited;
	return db_run(&replay->db,
		      "SELECT CAST(total(waited) + total(direct_io) + total(swap) AS INTEGER) FROM waits\n"
		      "WHERE interval = ? AND n >= 0 AND (NOT ? >> cause & 1 OR longest > ?)",
		      VALUES(NUMBER(at->id), NUMBER(ordinary), NUMBER(sub_or_zero(at->time, at->start) * 500000)));
}

static void wait_for_events(struct source *source, struct pollfd fds[2], double deadline)
{
	do
		poll_until(fds, 2, deadline);
	while (!fds[0].revents && !fds[1].revents && monotonic_time() < deadline);
}

static char *recorded_path_inside(struct source *source, struct file *file, const char *cgroup)
{
	const struct entity *entity = entity_of(file);
	const char *container = workload_of(cgroup)->id;

	return entity->inside && container && !strcmp(container, entity->container_id ?: "") ?
	       xstrdup(entity->inside) : NULL;
}

struct source *replay_activity(struct replay *replay, unsigned int needs)
{
	static const struct source_ops ops = {
		.path_inside = recorded_path_inside, .wait = wait_for_events, .advance = advance,
		.seek = seek, .waited = time_blocked, .find_file = collector_find_file,
		.visit_cgroups = tree_visit, .cgroup_cache = tree_cache,
	};
	struct source *source = &replay->collector.source;

	replay_open(replay);
	for (enum sql_table table = TABLE_USES; table <= TABLE_REMOVALS; table++)
		replay->selects[table] = table_select(&replay->db, table, ROWS_OF_INTERVAL);
	replay->timeline.initial = replay->since ? 0 : replay->timeline.count - 1;
	source->ops = &ops;
	source->needs = needs;
	source->timeline = &replay->timeline;
	return source;
}
