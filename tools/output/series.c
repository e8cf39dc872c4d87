// SPDX-License-Identifier: GPL-2.0
/*
 * Each label set is a time series in the user's database, so only the busiest are exported. The
 * counters of a label set rise only while it is exported, and at other times its activity goes to
 * "other". So no counter jumps when one label set takes the place of another.
 */
#include "output/output.h"

/* This many label sets beyond the limit are scored, and keep their counters in case they return. */
#define CANDIDATES	4000
/* A score decays to about a third in this time. */
#define DECAY_SECONDS	300
/* To take its place, a candidate needs this many times the score of an exported label set. */
#define HYSTERESIS	2
/* The minimum score of a row, so that one which only holds cache outranks removed ones. */
#define IDLE_SCORE	0.01

struct label_set {
	UT_hash_handle hh;
	char *labels;
	struct row counters;		/* it owns their texts */
	struct row recent;		/* of the last interval in which it had a row */
	uint64_t interval;		/* that interval */
	uint64_t file;			/* the id of the last file that had these labels */
	double score, idle_seconds;
	bool exported;
};

/* These start again from 0 in each interval. The other gauges are states of a file or cgroup. */
static bool is_per_interval(const struct field *field)
{
	return field == FIELD(procs) || field == FIELD(files) || field == FIELD(longest);
}

static bool adds_up(const struct field *field)
{
	return field->is_counter || is_per_interval(field);
}

static void start_interval(struct row *row, bool with_counters)
{
	for_each_field(field)
		if (is_per_interval(field) || (field->is_counter && with_counters))
			*row_value(row, field) = 0;
}

static void add_row(struct row *to, const struct row *from)
{
	for_each_field(field)
		if (adds_up(field))
			field_add(field, row_value(to, field), row_number(from, field));
}

/* Files on tmpfs have no dirtied count, which must not make that of "other" unknown. */
static void add_to_other(struct series *series, struct row row)
{
	row.dirtied = row.dirtied == UNKNOWN ? 0 : row.dirtied;
	add_row(&series->other, &row);
}

static char **text_of(struct row *row, const struct field *field)
{
	return (char **)((char *)row + field->offset);
}

static struct label_set *label_set_of(struct series *series, const struct table *table,
				      const struct row *row)
{
	char *labels = metric_labels(table, row);
	struct label_set *set;

	HASH_FIND_STR(series->sets, labels, set);
	if (set) {
		free(labels);
		return set;
	}
	set = xcalloc(1, sizeof(*set));
	set->labels = labels;
	set->counters = *row;
	set->counters.key = (struct key){ .no_file = row->key.no_file };
	start_interval(&set->counters, true);
	for_each_field(field)
		if (field_is_text(field) && row_text(row, field))
			*text_of(&set->counters, field) = xstrdup(row_text(row, field));
	HASH_ADD_KEYPTR(hh, series->sets, labels, strlen(labels), set);
	return set;
}

static void drop_label_set(struct series *series, struct label_set *set)
{
	HASH_DEL(series->sets, set);
	for_each_field(field)
		if (field_is_text(field))
			free(*text_of(&set->counters, field));
	free(set->labels);
	free(set);
}

/* By the column to sort by if that is an amount, and else by the default one. */
static double score_of(const struct table *table, const struct row *row)
{
	struct columns usual = {};
	uint64_t amount;

	if (table->sort->type > TYPE_SECONDS)
		columns_add(&usual, table->view->sort, table->view);
	amount = row_number(row, usual.count ? *usual.at : table->sort);
	return amount == UNKNOWN ? 0 : amount;
}

static int best_first(const struct label_set *a, const struct label_set *b)
{
	const double first = a->score * (a->exported ? HYSTERESIS : 1);
	const double second = b->score * (b->exported ? HYSTERESIS : 1);

	return (first < second) - (first > second);
}

static void take_row(struct series *series, const struct query *query, const struct row *row)
{
	struct file *file = query->groups.by & BY_FILE ? row->key.file : NULL;
	const uint64_t interval = query->groups.source->interval.serial;
	struct label_set *set;
	struct row earlier;

	/* Such names are used only once, and would displace long-lived ones. */
	if (file && is_temporary_output(file->name)) {
		add_to_other(series, *row);
		return;
	}
	set = label_set_of(series, query->report.table, row);
	set->score = MAX(set->score + score_of(query->report.table, row), IDLE_SCORE);
	set->file = file ? file_base(file)->id : 0;
	/* Two rows can have one label set, as when a file is replaced. The later has the gauges. */
	earlier = set->recent;
	set->recent = *row;
	if (set->interval == interval)
		add_row(&set->recent, &earlier);
	set->interval = interval;
	set->idle_seconds = 0;
}

/* Of a label set that has no row in this interval. */
static void find_gauges(struct label_set *set, const struct query *query)
{
	struct source *source = query->groups.source;
	const struct file *file = source->ops->find_file(source, set->file);
	struct cgroup_cache cache = unknown_cache;

	if (query->groups.by == BY_CGROUP && query->groups.depth == SIZE_MAX &&
	    query->groups.needs & (NEED_CACHED | NEED_STATES))
		cache = source->ops->cgroup_cache(source, set->counters.cgroup);
	start_interval(&set->recent, true);
	row_set_cache(&set->recent, &cache);
	/* A file's cached pages change only with an event. Its dirty pages change without one. */
	set->recent.cached = file ? file->cached : cache.cached;
	set->recent.size = file ? file->size : UNKNOWN;
}

static void export(struct label_set *set)
{
	start_interval(&set->counters, false);
	add_row(&set->counters, &set->recent);
	for_each_field(field)
		if (field_is_amount(field) && !adds_up(field))
			*row_value(&set->counters, field) = *row_value(&set->recent, field);
}

void series_update(struct series *series, struct query *query)
{
	const uint64_t interval = query->groups.source->interval.serial;
	struct report *report = &query->report;
	size_t limit = report->table->limit ?: SIZE_MAX, rank = 0, count = 0;
	char *other = metric_labels(report->table, NULL);
	struct label_set *set, *next;

	if (!series->rows) {
		series->total = unknown_row;
		series->other = unknown_row;
	}
	start_interval(&series->total, !series->rows);
	start_interval(&series->other, !series->rows);
	HASH_ITER(hh, series->sets, set, next) {
		set->score *= DECAY_SECONDS / (DECAY_SECONDS + report->interval);
		if (series->kept_seconds && set->idle_seconds > series->kept_seconds)
			drop_label_set(series, set);
		else
			set->idle_seconds += report->interval;
	}
	report_sort(report);
	report_prepare(report, 0, report->count);
	for (size_t i = 0; i < report->count; i++)
		take_row(series, query, report_row(report, i));
	HASH_SORT(series->sets, best_first);

	series->rows = xreallocarray(series->rows, HASH_COUNT(series->sets) + 1,
				     sizeof(*series->rows));
	HASH_ITER(hh, series->sets, set, next) {
		set->exported = count < limit && strcmp(set->labels, other);
		if (set->exported && set->interval != interval)
			find_gauges(set, query);
		if (set->exported) {
			export(set);
			series->rows[count++] = set->counters;
		} else if (set->interval == interval) {
			add_to_other(series, set->recent);
		}
		if (!set->exported && rank++ >= CANDIDATES)
			drop_label_set(series, set);
	}
	free(other);
	add_row(&series->total, &report->total);
	/* A field that the source lacks is unknown for "other" too. */
	for_each_field(field)
		if (field->is_counter && row_number(&series->total, field) == UNKNOWN)
			*row_value(&series->other, field) = UNKNOWN;

	report_free(report);
	*report = (struct report){
		.table = report->table, .rows = series->rows, .count = count,
		.total = series->total, .other = &series->other, .nr_groups = report->count,
	};
}
