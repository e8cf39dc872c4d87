// SPDX-License-Identifier: GPL-2.0
/* Stores the need and the curve of each workload, and finds their peaks in a span. */
#include "source/recording/recorder.h"
#include "source/recording/replay.h"

/* A point is left out if it is within this share of the curve's height from a straight line. */
#define POINT_TOLERANCE	0.04
#define PERCENTILE	95

/* The key columns, as in tables.c. */
enum { CGROUP = 2, CACHED, CURVE };

static bool is_straight(const struct need_point *from, const struct need_point *to, double tolerance)
{
	const struct workload_need line = { .points = { *from, *to }, .nr_points = 2 };

	while (++from < to && fabs(need_loaded(&line, from->size) - from->loaded) <= tolerance)
		continue;
	return from == to;
}

void curves_write(struct catalog *catalog, const struct needs *needs, uint64_t interval)
{
	for (size_t n = 0; n < needs->map.count; n++) {
		const struct workload_need *need = need_at(needs, n);
		const struct need_point *points = need->points;
		char *name = (char *)need->row.cgroup;
		/* A replay tells cgroups apart by their ids, which a removed one lacks. */
		const struct cgroup cgroup = { cgroup_get_id(name) ?: fingerprint_text(0, name), name };
		char text[2 * POINTS_MAX * NUMBER_MAX] = "", *end = text;

		for (size_t i = 0, kept = 0; i < need->nr_points; i++) {
			if (i > 1 && i + 1 < need->nr_points &&
			    is_straight(points + kept, points + i + 1, POINT_TOLERANCE * points[1].loaded))
				continue;
			kept = i;
			end += sprintf(end, "%s%" PRIu64 ":%" PRIu64, i ? " " : "",
				       pages_in(points[i].size), pages_in(points[i].loaded));
		}
		table_insert(catalog->db, TABLE_NEEDS,
			     VALUES(NUMBER(interval), NUMBER(n), ID(catalog_cgroup(catalog, &cgroup)),
				    PAGES(need->row.cached), TEXT(text)), &need->row);
	}
	if (needs->is_partial)
		db_run(catalog->db, "INSERT INTO needs (interval, n) VALUES (?, ?)",
		       VALUES(NUMBER(interval), NUMBER(needs->map.count)));
}

/* One workload over the span. It may have several recorded rows in a report, as a pod does. */
struct history {
	char *cgroup;
	struct workload_need peak;
	struct sort_item *all;		/* its need in each report */
	size_t count, capacity, nr_timed;

	/* The report that is being read. All but the sums are of its largest row. */
	uint64_t interval;
	struct row sum, largest;
	char *curve;
};

/* @shift is the cache that the workload's other rows need. */
static void read_curve(struct workload_need *need, const char *text, uint64_t shift)
{
	uint64_t size, loaded;
	int length;

	for (need->nr_points = 0; need->nr_points < POINTS_MAX &&
	     sscanf(text, "%" SCNu64 ":%" SCNu64 "%n", &size, &loaded, &length) == 2; text += length)
		need->points[need->nr_points++] = (struct need_point){
			size ? size * page_size() + shift : 0, loaded * page_size(),
		};
}

/* The limit keeps the cache of an idle or growing workload only if no report shows its need. */
static void end_report(struct history *history)
{
	const struct row *sum = &history->sum, before = history->peak.row;
	const bool is_tested = history->largest.bound_kind != BOUND_UNTESTED;
	const bool was_tested = history->count && before.bound_kind != BOUND_UNTESTED;
	struct row *peak = &history->peak.row;

	if (!history->count || sum->needed > before.needed || (sum->needed == before.needed && is_tested)) {
		*peak = history->largest;
		peak->needed = sum->needed;
		peak->least = sum->least;
		read_curve(&history->peak, history->curve ?: "", sum->needed - history->largest.needed);
	}
	if (peak->bound_kind == BOUND_UNTESTED && (is_tested || was_tested))
		peak->bound_kind = BOUND_LOWER;
	peak->room = !was_tested ? sum->room : is_tested ? MAX(before.room, sum->room) : before.room;
	/* A later report knows better what the model had yet to see. */
	peak->unobserved = sub_or_zero(sum->needed + sum->unobserved, peak->needed);
	peak->unsettled |= !!peak->unobserved;
	peak->cached = sum->cached;
	peak->other_memory = history->count && before.other_memory + 1 > sum->other_memory + 1 ?
			     before.other_memory : sum->other_memory;
	peak->miss_cost = history->count && peak->miss_cost == UNKNOWN ? before.miss_cost : peak->miss_cost;
	peak->saves = (history->count ? before.saves : 0) + sum->saves;
	history->all = grow(history->all, history->count, &history->capacity, sizeof(*history->all));
	history->all[history->count++].number = sum->needed;
}

static void add_row(struct history *history, struct query *query, uint64_t time)
{
	struct row row = unknown_row, *sum = &history->sum;
	const bool is_first = history->interval != query_count(query, 0);

	if (is_first && history->interval)
		end_report(history);
	if (is_first)
		*sum = (struct row){};
	history->interval = query_count(query, 0);
	table_read(query, TABLE_NEEDS, &row);
	row.needed_at = time;
	row.doubt = row.doubt < NR_DOUBTS ? row.doubt : DOUBT_NONE;
	history->nr_timed += row.saves != UNKNOWN;
	sum->saves += row.saves == UNKNOWN ? 0 : row.saves;
	add_known(&sum->cached, pages_to_bytes(query_number(query, CACHED)));
	add_known(&sum->needed, row.needed);
	for (const struct field *field = FIELD(unobserved); field <= FIELD(other_memory); field++)
		add_known(row_value(sum, field), row_number(&row, field));
	if (is_first || row.needed > history->largest.needed) {
		history->largest = row;
		replace_text(&history->curve, query_text(query, CURVE));
	}
}

/* Reads the first report that ends with @entry or soon after it. Returns its interval, or 0. */
static uint64_t read_report(struct replay *replay, struct needs *needs,
			    const struct timeline_entry *entry, struct hashmap *histories)
{
	struct query *query = db_query(&replay->db,
		"SELECT id, chapter, time FROM intervals\n"
		"WHERE id = (SELECT min(interval) FROM needs WHERE interval >= ?) AND time <= ?",
		VALUES(NUMBER(entry->id), NUMBER(entry->time + CURVE_SECONDS * 1000)));
	uint64_t id, time;

	if (!query_next(query))
		return 0;
	id = query_count(query, 0);
	id_map_turn_to(replay, query_count(query, 1));
	time = query_count(query, 2);
	query_end(query);
	query = db_query(&replay->db, replay->selects[TABLE_NEEDS], VALUES(NUMBER(id)));
	while (query_next(query)) {
		const struct cgroup *cgroup = id_map_cgroup(replay, query_count(query, CGROUP));
		struct history *history;

		needs->is_partial |= query_number(query, CGROUP) == UNKNOWN;
		if (!cgroup || cgroup->match != MATCH_YES || *(cgroup->name ?: "") != '/')
			continue;
		history = hashmap_get(histories, needs_key(needs, cgroup->name));
		replace_text(&history->cgroup, xstrdup(cgroup->name));
		add_row(history, query, time);
	}
	tree_load(replay, id);
	return id;
}

static void add_history(struct replay *replay, struct needs *needs, struct history *history,
			uint64_t time)
{
	struct cgroup_cache cache;
	struct row *row;

	end_report(history);
	row = &needs_add(needs, &history->peak, history->cgroup)->row;
	cache = tree_cache(&replay->collector.source, row->cgroup);
	cache.cached = row->cached;
	row_set_cache(row, &cache);
	sort_by_number(history->all, history->count);
	row->needed_p95 = history->all[(history->count * PERCENTILE - 1) / 100].number;
	row->saves = history->nr_timed ? row->saves / history->count : UNKNOWN;
	row->time = time;
	row->host = replay->collector.source.host;
	free(history->all);
	free(history->cgroup);
	free(history->curve);
}

void replay_needs(struct replay *replay, size_t first, size_t end, struct needs *needs)
{
	const struct timeline_entry *at = replay->timeline.at;
	struct hashmap histories = HASHMAP_OF(struct history);
	uint64_t done = 0;

	needs_clear(needs);
	if (replay->known_from[FIELD_needed] == UNKNOWN)
		return;
	if (!replay->selects[TABLE_NEEDS])
		replay->selects[TABLE_NEEDS] = table_select(&replay->db, TABLE_NEEDS, "interval = ?");
	for (size_t i = first; i < end; i++) {
		if (at[i].id <= done)
			continue;
		db_begin(&replay->db);
		done = read_report(replay, needs, &at[i], &histories);
		db_end(&replay->db);
	}
	id_map_turn_to(replay, 0);
	for (size_t i = 0; i < histories.count; i++)
		add_history(replay, needs, hashmap_at(&histories, i), at[end - 1].time);
	hashmap_clear(&histories);
}
