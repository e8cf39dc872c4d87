// SPDX-License-Identifier: GPL-2.0
/*
 * Prometheus's text format. For each column that has a metric:
 *
 *	pagecachetop_VIEW_METRIC{labels}	each row that is shown, and "other"
 *	pagecachetop_VIEW_all_METRIC		the total
 *
 * The total has its own name, so that sum() over the rows does not count it. Where the rows
 * are alternatives, each column is a gauge, and there is no "other".
 */
#include "output/output.h"

void choose_labels(struct table *table)
{
	struct columns all = table->columns, *labels = &table->labels;

	columns_add(&all, table->view->labels, table->view);
	labels->count = 0;
	for (size_t i = 0; i < all.count; i++) {
		/* Containers of different pods have the same names. */
		if (all.at[i] == FIELD(container))
			columns_add(labels, "pod", table->view);
		if (field_is_label(all.at[i]) && !columns_have(labels, all.at[i]))
			labels->at[labels->count++] = all.at[i];
	}
}

static char *label_value(const struct view *view, const struct field *field, const struct row *row)
{
	if (!row)
		return xstrdup("other");
	/* These have the container's ID, which would start new series at each restart. */
	if (view->by & BY_WORKLOAD && row->container && (field == FIELD(cgroup) || field == FIELD(unit)))
		return xstrdup("");
	if (!field_is_text(field))
		return row_number(row, field) == UNKNOWN ? xstrdup("") :
							       cell_text(field, row, true);
	return xstrdup(text_or_label(field, row) ?: "");
}

static char *add_label(char *set, const char *name, const char *value)
{
	const size_t used = strlen(set), length = strlen(value);
	char *at;

	set = xreallocarray(set, used + strlen(name) + 3 + TEXT_ESCAPED_MAX(length), 1);
	at = stpcpy(stpcpy(stpcpy(set + used, used ? "," : ""), name), "=");
	*text_escape(at, value, TEXT_LABEL) = '\0';
	return set;
}

char *metric_labels(const struct table *table, const struct row *row)
{
	const struct columns *labels = &table->labels;
	char *set = xstrdup("");

	for (size_t i = 0; i < labels->count; i++) {
		char *value = label_value(table->view, labels->at[i], row), *name = value;

		/* cAdvisor has a label for each of its parts. */
		if (labels->at[i] == FIELD(pod))
			set = add_label(set, "namespace", strchr(value, '/') ? strsep(&name, "/") :
					row ? "" : value);
		set = add_label(set, labels->at[i]->name, name);
		free(value);
	}
	return xreallocarray(set, strlen(set) + 1, 1);
}

static void write_header(struct output *out, const char *name, const char *help, const char *of)
{
	const char *ending = strrchr(name, '_');

	output_printf(out, "# HELP %s %s%s\n# TYPE %s %s\n", name, help, of, name,
		      strcmp(ending, "_total") ? "gauge" : "counter");
}

static void write_single(struct output *out, const struct report *report, const char *metric,
			 const char *help, const char *of, const char *value)
{
	char *name __autofree = xasprintf("pagecachetop_%s_%s", report->table->view->name, metric);

	write_header(out, name, help, of);
	output_printf(out, "%s %s\n", name, value);
}

/* Valid until the next call. */
static const char *integer(int64_t value)
{
	static char text[NUMBER_MAX];

	snprintf(text, sizeof(text), "%" PRId64, value);
	return text;
}

static const char *value_text(const struct field *field, uint64_t value)
{
	static char text[NUMBER_MAX];

	/* A ratio is in millionths, which is also how precise seconds are. */
	if (field->type == TYPE_RATIO)
		return format_seconds(text, value * 1000);
	return field->type == TYPE_SECONDS ? format_seconds(text, value) :
						format_bytes(text, value, true);
}

/* The end of the name of a field's metric. The caller frees it. */
static char *metric_of(const struct report *report, const struct field *field)
{
	return xasprintf("%s%s%s", field->name, field->type == TYPE_BYTES ? "_bytes" :
			 field->type == TYPE_SECONDS ? "_seconds" : "",
			 field->is_counter && !report->table->view->alternatives ? "_total" : "");
}

static uint64_t value_of(const struct row *row, const struct field *field)
{
	if (field->type != TYPE_RATIO)
		return row_number(row, field);
	return row_ratio(row, field) < 0 ? UNKNOWN : row_ratio(row, field) * RATIO_SCALE + 0.5;
}

/* @sum may be UNKNOWN, for none yet. */
static uint64_t combine(const struct field *field, uint64_t sum, uint64_t value)
{
	if (sum == UNKNOWN || value == UNKNOWN)
		return MIN(sum, value);
	return field->is_maximum ? MAX(sum, value) : sum + value;
}

/* @series has an item for each row that is shown and one for "other", sorted by labels. */
static void write_series(struct output *out, const struct report *report,
			 const struct field *field, const struct sort_item *series)
{
	char *metric __autofree = metric_of(report, field);
	char *name __autofree = xasprintf("pagecachetop_%s_%s", report->table->view->name, metric);
	uint64_t *values __autofree = xcalloc(report->shown + 1, sizeof(*values));
	uint64_t rest = report->table->view->alternatives ? UNKNOWN : value_of(&report->total, field);
	uint64_t sum = UNKNOWN;

	for (size_t rank = 0; rank < report->shown; rank++) {
		values[rank] = value_of(report_ranked(report, rank), field);
		if (rest != UNKNOWN && values[rank] != UNKNOWN)
			rest -= MIN(rest, values[rank]);
	}
	values[report->shown] = report->other ? row_number(report->other, field) : rest;

	write_header(out, name, field->help, "");
	for (size_t i = 0; i <= report->shown; i++) {
		sum = combine(field, sum, values[series[i].index]);
		/* Two rows can have one name, and a scrape fails on a repeated series. */
		if (i < report->shown && !strcmp(series[i].text, series[i + 1].text))
			continue;
		if (sum != UNKNOWN)
			output_printf(out, "%s{%s} %s\n", name, series[i].text,
				      value_text(field, sum));
		sum = UNKNOWN;
	}
}

static void write_total(struct output *out, const struct report *report, const struct field *field)
{
	char *metric __autofree = metric_of(report, field);
	char *all __autofree = xasprintf("all_%s", metric);
	const uint64_t total = row_number(&report->total, field);

	if (total != UNKNOWN)
		write_single(out, report, all, field->help, ", over all rows",
			     value_text(field, total));
}

static void write_figure(struct output *out, const struct report *report,
			 const struct figure *figure)
{
	char *metric __autofree = xasprintf("%s%s", figure->name,
					    figure->type == FIGURE_BYTES ? "_bytes" : "");

	if (!figure->unknown)
		write_single(out, report, metric, figure->help, "", figure->type == FIGURE_RATIO ?
			     value_text(FIELD(hit_ratio), figure->value) : integer(figure->value));
}

void write_metrics(struct output *out, const struct report *report)
{
	struct sort_item *series __autofree = xcalloc(report->shown + 1, sizeof(*series));
	const struct view *view = report->table->view;
	const struct columns *amounts;
	struct columns totals;

	for (size_t rank = 0; rank <= report->shown; rank++) {
		const struct row *row = rank < report->shown ? report_ranked(report, rank) : NULL;

		series[rank].text = metric_labels(report->table, row);
		series[rank].index = rank;
	}
	sort_by_text(series, report->shown + 1);

	report_total_columns(report, &totals);
	amounts = view->alternatives ? &report->table->columns : &totals;
	for (const struct field *const *at = amounts->at; at < amounts->at + amounts->count; at++) {
		if (view->alternatives ? !field_is_amount(*at) : (*at)->type >= TYPE_RATIO)
			continue;
		if (view_has(view, *at))
			write_series(out, report, *at, series);
		if (columns_have(&totals, *at))
			write_total(out, report, *at);
	}
	for (size_t i = 0; i < report->nr_figures; i++)
		write_figure(out, report, &report->figures[i]);
	if (view->alternatives)
		write_single(out, report, "interval_seconds", "the time that these figures cover",
			     "", value_text(FIELD(waited), report->interval * 1e9));
	write_single(out, report, "groups", "number of rows, shown or not", "",
		     integer(report->other ? report->nr_groups : report->count));
	write_single(out, report, "complete", "1 if nothing was lost", "", integer(is_complete()));
	if (report->append)
		report->append(out, report);

	for (size_t i = 0; i <= report->shown; i++)
		free((char *)series[i].text);
}
