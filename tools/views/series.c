// SPDX-License-Identifier: GPL-2.0
#include "views/series.h"

/* Beyond the limit, this many label sets are scored, and keep their counters for a return. */
#define CANDIDATES	4000
/* A score fades to about a third in this time. */
#define FADE_SECONDS	300
/* To take its place, a candidate needs this many times the score of an exported one. */
#define INCUMBENCY	2
/* The least that a row scores. So one that only holds cache outlasts those that have gone. */
#define IDLE_SCORE	0.01

/*
 * One label set. Its counters rise only while it is exported; at other times its
 * activity goes to "other". So no change of places makes any counter jump.
 */
struct tally {
	UT_hash_handle hh;
	char *labels;
	struct row counters;		/* it owns their text */
	struct row news;		/* of this interval; its gauges too */
	uint64_t file;			/* the id of the last one that had these labels */
	uint64_t interval;		/* the last one in which it had a row */
	double score;
	bool exported;
};

void series_choose_columns(struct table *table)
{
	struct selection all = {};

	if (table->column_list || table->all_columns)
		return;
	table->columns.count = 0;
	for (const struct column *column = columns; column->name; column++)
		if (view_has(table->view, column) && column->metric &&
		    (strstr(column->metric, "_total") || !strcmp(column->name, "cached")))
			table->columns.at[table->columns.count++] = column;
	/* It takes all of its names to tell such rows apart. */
	if (top_view_of(table)->split)
		selection_add(&all, table->view->columns, table->view);
	for (size_t i = 0; i < all.count; i++)
		if (column_is_text(all.at[i]))
			table->columns.at[table->columns.count++] = all.at[i];
}

static char **text_of(struct row *row, const struct column *column)
{
	return (char **)((char *)row + column->offset);
}

static struct tally *tally_for(struct series *series, const struct table *table,
			       const struct row *row)
{
	char *labels = metric_labels(table, row);
	struct tally *tally;

	HASH_FIND_STR(series->tallies, labels, tally);
	if (tally) {
		free(labels);
		return tally;
	}
	tally = xcalloc(1, sizeof(*tally));
	tally->labels = labels;
	tally->counters = blank_row();
	tally->counters.pid = row->pid;
	tally->counters.dev = row->dev;
	tally->counters.ino = row->ino;
	tally->counters.no_file = row->no_file;
	for (const struct column *column = columns; column->name; column++)
		if (column_is_text(column) && column_text(column, row))
			*text_of(&tally->counters, column) = xstrdup(column_text(column, row));
	HASH_ADD_KEYPTR(hh, series->tallies, labels, strlen(labels), tally);
	return tally;
}

static void drop_tally(struct series *series, struct tally *tally)
{
	HASH_DEL(series->tallies, tally);
	for (const struct column *column = columns; column->name; column++)
		if (column_is_text(column))
			free(*text_of(&tally->counters, column));
	free(tally->labels);
	free(tally);
}

/* By the column to sort by, if that is an amount. */
static double score_of(const struct table *table, const struct row *row)
{
	const struct column *column = table->sort;
	uint64_t amount;

	if (column->type > COLUMN_SECONDS)
		column = column_find(table->view->sort);
	amount = column_number(column, row);
	return amount == UNKNOWN ? 0 : amount;
}

static int best_first(const struct tally *a, const struct tally *b)
{
	double first = a->score * (a->exported ? INCUMBENCY : 1);
	double second = b->score * (b->exported ? INCUMBENCY : 1);

	return (first < second) - (first > second);
}

static void add_gauges(struct row *to, const struct row *from)
{
	add_known(&to->procs, from->procs);
	add_known(&to->files, from->files);
}

static void add_to_rest(struct series *series, const struct row *row)
{
	uint64_t dirtied = series->rest.row.counts[PCT_DIRTIED];

	row_add_counts(&series->rest.row, row);
	add_gauges(&series->rest.row, row);
	if (row->counts[PCT_DIRTIED] == UNKNOWN)
		series->rest.row.counts[PCT_DIRTIED] = dirtied;
}

/* A file's pages change only with an event, which brings their number along. */
static void refresh_gauges(struct tally *tally, const struct activity *activity,
			   const struct table *table)
{
	const struct entity *file = entities_find(&activity->entities, ENTITY_FILE, tally->file);
	const struct top_view *view = top_view_of(table);
	bool asked = file && (file->asked_in == activity->finished.serial ||
			      (file->past && file->interval == activity->finished.serial));

	tally->counters.procs = tally->news.procs;
	tally->counters.files = tally->news.files;
	tally->counters.longest = tally->news.longest;
	tally->counters.cached = file ? file->cached : UNKNOWN;
	tally->counters.size = file ? file->size : UNKNOWN;
	/* These change with no event, so they are known only of a file that was asked now. */
	tally->counters.dirty = asked ? file->dirty : UNKNOWN;
	tally->counters.writeback = asked ? file->writeback : UNKNOWN;
	if (tally->interval == activity->finished.serial && (view->by || view->row_kind == ENTITY_CGROUP)) {
		tally->counters.cached = tally->news.cached;
		tally->counters.size = tally->news.size;
		tally->counters.dirty = tally->news.dirty;
		tally->counters.writeback = tally->news.writeback;
	} else if (!view->by && view->row_kind == ENTITY_CGROUP &&
		   (table_uses(table, "cached") || table_uses(table, "dirty") ||
		    table_uses(table, "writeback"))) {
		const struct cgroup_cache cache = source_cache(&activity->cgroups,
							       tally->counters.cgroup);

		tally->counters.cached = cache.cached;
		tally->counters.dirty = cache.dirty;
		tally->counters.writeback = cache.writeback;
	}
}

static void score(struct series *series, const struct groups *groups, const struct report *report,
		  uint64_t interval)
{
	const struct table *table = report->table;
	struct tally *tally;

	for (tally = series->tallies; tally; tally = tally->hh.next)
		tally->score *= FADE_SECONDS / (FADE_SECONDS + report->interval);
	for (size_t i = 0; i < groups->count; i++) {
		struct entity *file = groups->view->by ? NULL : groups_key(groups, i).file;
		const struct row row = *report_row(report, i);

		/* Each of these names is used once, and would push a lasting one out. */
		if (file && is_temporary_output(file->raw_name)) {
			add_to_rest(series, &row);
			continue;
		}
		tally = tally_for(series, table, &row);
		tally->score = MAX(tally->score + score_of(table, &row), IDLE_SCORE);
		tally->interval = interval;
		tally->news.cached = row.cached;
		tally->news.size = row.size;
		tally->news.dirty = row.dirty;
		tally->news.writeback = row.writeback;
		tally->file = file ? file_base(file)->id : 0;
		row_add_counts(&tally->news, &row);
		add_gauges(&tally->news, &row);
	}
	HASH_SORT(series->tallies, best_first);
}

void series_update(struct series *series, const struct groups *groups,
		   const struct activity *activity, struct report *report)
{
	const struct table *table = report->table;
	size_t limit = table->limit ?: SIZE_MAX, rank = 0, count = 0;
	char *other = metric_labels(table, NULL);
	struct tally *tally, *next;

	if (!series->rows) {
		series->total = blank_row();
		series->rest.row = blank_row();
	}
	series->rest.row.procs = 0;
	series->rest.row.files = 0;
	series->rest.row.longest = 0;
	score(series, groups, report, activity->finished.serial);
	series->rows = xreallocarray(series->rows, HASH_COUNT(series->tallies) + 1,
				     sizeof(*series->rows));
	HASH_ITER(hh, series->tallies, tally, next) {
		tally->exported = count < limit && strcmp(tally->labels, other);
		if (tally->exported) {
			row_add_counts(&tally->counters, &tally->news);
			refresh_gauges(tally, activity, table);
			series->rows[count++] = tally->counters;
		} else {
			add_to_rest(series, &tally->news);
		}
		tally->news = (struct row){};
		if (!tally->exported && rank++ >= CANDIDATES)
			drop_tally(series, tally);
	}
	free(other);

	row_add_counts(&series->total, &groups->total);
	series->total.procs = groups->total.procs;
	series->total.files = groups->total.files;
	series->total.longest = groups->total.longest;
	series->rest.groups = groups->count;
	report->rows = series->rows;
	report->count = count;
	report->total = series->total;
	report->rest = &series->rest;
}
