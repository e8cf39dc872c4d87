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

static void label_columns(const struct table *table, struct columns *labels)
{
	struct columns all = table->columns;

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

static char *label_value(const struct field *field, const struct row *row)
{
	if (!row)
		return xstrdup("other");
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
	*text_escape(at, value, length, TEXT_LABEL) = '\0';
	return set;
}

/* The labels of @row, or of "other" if it is NULL. */
static char *label_set(const struct columns *labels, const struct row *row)
{
	char *set = xstrdup("");

	for (size_t i = 0; i < labels->count; i++) {
		char *value = label_value(labels->at[i], row), *name = value;

		/* cAdvisor has a label for each of its parts. */
		if (labels->at[i] == FIELD(pod))
			set = add_label(set, "namespace", strchr(value, '/') ? strsep(&name, "/") :
					row ? "" : value);
		set = add_label(set, labels->at[i]->name, name);
		free(value);
	}
	return xreallocarray(set, strlen(set) + 1, 1);
}

char *metric_labels(const struct table *table, const struct row *row)
{
	struct columns labels;

	label_columns(table, &labels);
	return label_set(&labels, row);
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
	char *name = xasprintf("pagecachetop_%s_%s", report->table->view->name, metric);

	write_header(out, name, help, of);
	output_printf(out, "%s %s\n", name, value);
	free(name);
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

	return field->type == TYPE_SECONDS ? format_seconds(text, value) :
						format_bytes(text, value, true);
}

/* The end of the name of a field's metric. The caller frees it. */
static char *metric_of(const struct field *field, bool is_counter)
{
	return xasprintf("%s%s%s", field->name, field->type == TYPE_BYTES ? "_bytes" :
			 field->type == TYPE_SECONDS ? "_seconds" : "", is_counter ? "_total" : "");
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
			 const struct field *field, const char *metric,
			 const struct sort_item *series)
{
	char *name = xasprintf("pagecachetop_%s_%s", report->table->view->name, metric);
	uint64_t *values = xcalloc(report->shown + 1, sizeof(*values));
	uint64_t rest = row_number(&report->total, field), sum = UNKNOWN;

	for (size_t rank = 0; rank < report->shown; rank++) {
		values[rank] = row_number(report_ranked(report, rank), field);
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
	free(values);
	free(name);
}

static void write_column(struct output *out, const struct report *report,
			 const struct field *field, const struct sort_item *series)
{
	uint64_t total = row_number(&report->total, field);
	char *metric = metric_of(field, field->is_counter), *all = xasprintf("all_%s", metric);

	if (view_has(report->table->view, field) && !report->table->view->alternatives)
		write_series(out, report, field, metric, series);
	if (total != UNKNOWN)
		write_single(out, report, all, field->help, ", over all rows",
			     value_text(field, total));
	free(all);
	free(metric);
}

static void write_alternatives(struct output *out, const struct report *report,
			       const struct field *field, const struct sort_item *series)
{
	const bool is_ratio = field->type == TYPE_RATIO;
	char *metric, *name;

	if (!field_is_amount(field))
		return;
	metric = metric_of(field, false);
	name = xasprintf("pagecachetop_%s_%s", report->table->view->name, metric);
	free(metric);
	write_header(out, name, field->help, "");
	for (size_t i = 0; i <= report->shown; i++) {
		const struct row *row = series[i].index < report->shown ?
					report_ranked(report, series[i].index) : NULL;

		if (!row || (is_ratio ? row_ratio(row, field) < 0 :
					row_number(row, field) == UNKNOWN))
			continue;
		output_printf(out, "%s{%s} ", name, series[i].text);
		if (is_ratio)
			write_ratio(out, row_ratio(row, field));
		else
			output_string(out, value_text(field, row_number(row, field)));
		output_char(out, '\n');
	}
	free(name);
}

static void write_figure(struct output *out, const struct report *report,
			 const struct figure *figure)
{
	char *metric = xasprintf("%s%s", figure->name,
				 figure->type == FIGURE_BYTES ? "_bytes" : "");
	char ratio[NUMBER_MAX];

	snprintf(ratio, sizeof(ratio), "%d.%06d", figure->value == RATIO_SCALE,
		 (int)(figure->value % RATIO_SCALE));
	if (!figure->unknown)
		write_single(out, report, metric, figure->help, "",
			     figure->type == FIGURE_RATIO ? ratio : integer(figure->value));
	free(metric);
}

void write_metrics(struct output *out, const struct report *report)
{
	struct sort_item *series = xcalloc(report->shown + 1, sizeof(*series));
	struct columns labels, amounts;

	label_columns(report->table, &labels);
	for (size_t rank = 0; rank <= report->shown; rank++) {
		const struct row *row = rank < report->shown ? report_ranked(report, rank) : NULL;

		series[rank].text = label_set(&labels, row);
		series[rank].index = rank;
	}
	sort_by_text(series, report->shown + 1);

	report_total_columns(report, &amounts);
	for (size_t i = 0; i < amounts.count; i++)
		if (amounts.at[i]->type < TYPE_RATIO)
			write_column(out, report, amounts.at[i], series);
	for (size_t i = 0; report->table->view->alternatives && i < report->table->columns.count;
	     i++)
		write_alternatives(out, report, report->table->columns.at[i], series);
	for (size_t i = 0; i < report->nr_figures; i++)
		write_figure(out, report, &report->figures[i]);
	if (report->table->view->alternatives)
		write_single(out, report, "interval_seconds", "the time that these figures cover",
			     "", value_text(FIELD(waited), report->interval * 1e9));
	write_single(out, report, "groups", "number of rows, shown or not", "",
		     integer(report->other ? report->nr_groups : report->count));
	write_single(out, report, "complete", "1 if nothing was lost", "", integer(is_complete()));
	if (report->append)
		report->append(out, report);

	for (size_t i = 0; i <= report->shown; i++)
		free((char *)series[i].text);
	free(series);
}
