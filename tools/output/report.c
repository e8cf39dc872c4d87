// SPDX-License-Identifier: GPL-2.0
/* The top N, and the two formats that are streamed row by row: JSON and CSV. */
#include "output/output.h"

/* Turns the @number of an amount into one that sorts the largest first, and the unknown last. */
static uint64_t descending(uint64_t number)
{
	return number == UNKNOWN ? number : INT64_MAX - MIN(number, INT64_MAX);
}

static uint64_t sort_key(const struct field *field, const struct row *row)
{
	if (field->type == TYPE_RATIO)
		return (1 - row_ratio(row, field)) * (1ULL << 40);
	return field_is_amount(field) ? descending(row_number(row, field)) : row_number(row, field);
}

static void sort_numbers(const struct report *report, const struct field *field)
{
	const bool has_amounts = report->groups &&
				 groups_amounts(report->groups, field, report->order);
	struct row row;

	for (struct sort_item *at = report->order; at < report->order + report->count; at++) {
		if (report->groups && !has_amounts)
			groups_sum(report->groups, at->index, field->needs, &row);
		at->number = has_amounts ? descending(at->number) :
			     sort_key(field, report->groups ? &row : report_row(report, at->index));
	}
	sort_by_number(report->order, report->count);
}

void report_prepare(const struct report *report, size_t first, size_t end)
{
	if (report->prepare && first < end)
		report->prepare(report->data, report->order + first, end - first);
}

static void sort_names(const struct report *report, const struct field *field)
{
	struct sort_item *order = report->order;

	report_prepare(report, 0, report->count);
	for (size_t i = 0; i < report->count; i++)
		order[i].text = xstrdup_or_null(row_text(report_row(report, i), field));
	sort_by_text(order, report->count);
	for (size_t i = 0; i < report->count; i++)
		free((char *)order[i].text);
}

void report_sort(struct report *report)
{
	const struct field *field = report->table->sort;
	size_t limit = report->table->limit;

	report->order = xreallocarray(report->order, report->count, sizeof(*report->order));
	report->shown = limit ? MIN(limit, report->count) : report->count;
	for (size_t i = 0; i < report->count; i++)
		report->order[i].index = i;
	/* Most rows lose no time. */
	if (field == FIELD(waited) && report->groups && report->table->view->rows == ROWS_ACTIVITY)
		sort_numbers(report, FIELD(lookups));
	if (field)
		(field_is_text(field) ? sort_names : sort_numbers)(report, field);
}

void report_total_columns(const struct report *report, struct columns *columns)
{
	const struct table *table = report->table;

	columns->count = 0;
	for (size_t i = 0; i < table->columns.count && !table->view->alternatives; i++)
		if (field_is_amount(table->columns.at[i]))
			columns->at[columns->count++] = table->columns.at[i];
	columns_add(columns, table->view->totals, table->view);
}

void write_ratio(struct output *out, double ratio)
{
	unsigned int rest = ratio * RATIO_SCALE + 0.5;

	/* 0 and 1 mean none and all. */
	if (ratio > 0 && ratio < 1)
		rest = MIN(MAX(rest, 1), RATIO_SCALE - 1);
	output_char(out, '0' + rest / RATIO_SCALE);
	rest %= RATIO_SCALE;
	if (rest)
		output_char(out, '.');
	for (; rest; rest = rest * 10 % RATIO_SCALE)
		output_char(out, '0' + rest * 10 / RATIO_SCALE);
}

static void write_time(struct output *out, uint64_t milliseconds)
{
	output_printf(out, "%" PRIu64 ".%03" PRIu64, milliseconds / 1000, milliseconds % 1000);
}

/* Returns false, and writes nothing, if the value is not known. */
static __always_inline bool write_value(struct output *out, const struct field *field,
					const struct row *row, enum text_style style)
{
	char seconds[NUMBER_MAX];
	uint64_t number;

	if (field_is_text(field)) {
		const char *text = row_text(row, field);

		if (text)
			output_name(out, text, style);
		return text;
	}
	if (field->type == TYPE_RATIO) {
		double ratio = row_ratio(row, field);

		if (ratio >= 0)
			write_ratio(out, ratio);
		return ratio >= 0;
	}
	number = row_number(row, field);
	if (number == UNKNOWN)
		return false;
	if (field->type == TYPE_DEV)
		output_printf(out, style == TEXT_JSON ? "\"%u:%u\"" : "%u:%u",
			      KDEV_MAJOR(number), KDEV_MINOR(number));
	else if (field->type == TYPE_SECONDS)
		output_string(out, format_seconds(seconds, number));
	else if (field->type == TYPE_TIME)
		write_time(out, number);
	else if (field->type == TYPE_UNLESS)
		output_string(out, number ? "true" : "false");
	else
		output_count(out, number);
	return true;
}

static void write_members(struct output *out, const struct columns *columns,
			  const struct row *row)
{
	for (size_t i = 0; i < columns->count; i++) {
		output_string(out, i ? ",\"" : "\"");
		output_string(out, columns->at[i]->name);
		output_string(out, "\":");
		if (!write_value(out, columns->at[i], row, TEXT_JSON))
			output_string(out, "null");
	}
}

static void write_figure(struct output *out, const struct figure *figure)
{
	output_printf(out, ",\"%s\":", figure->name);
	if (figure->unknown)
		output_string(out, "null");
	else if (figure->type == FIGURE_FLAG)
		output_string(out, figure->value ? "true" : "false");
	else if (figure->type == FIGURE_RATIO)
		write_ratio(out, (double)figure->value / RATIO_SCALE);
	else
		output_printf(out, "%" PRId64, figure->value);
}

static void write_json(struct output *out, const struct report *report)
{
	struct columns totals;

	output_string(out, "{\"time\":");
	write_time(out, report->time ?: wall_time());
	/* Rounded up, so that no thread seems to have waited for longer. */
	if (report->interval)
		output_printf(out, ",\"interval\":%.3f", report->interval + 0.000499);
	output_string(out, ",\"rows\":[");
	for (size_t rank = 0; rank < report->shown; rank++) {
		output_string(out, rank ? ",{" : "{");
		write_members(out, &report->table->columns, report_ranked(report, rank));
		output_char(out, '}');
	}
	output_string(out, "],\"total\":{");
	report_total_columns(report, &totals);
	write_members(out, &totals, &report->total);
	output_printf(out, "%s\"groups\":%zu", totals.count ? "," : "", report->count);
	for (size_t i = 0; i < report->nr_figures; i++)
		write_figure(out, &report->figures[i]);
	output_char(out, '}');
	if (report->append)
		report->append(out, report);
	output_printf(out, ",\"complete\":%s}\n", is_complete() ? "true" : "false");
}

static void write_csv(struct output *out, const struct report *report)
{
	const struct table *table = report->table;
	const struct columns *columns = &table->columns;

	if (!table->no_headings && (!report->continued || table->output_file)) {
		for (size_t i = 0; i < columns->count; i++) {
			output_string(out, columns->at[i]->name);
			output_char(out, i + 1 < columns->count ? ',' : '\n');
		}
	}
	for (size_t rank = 0; rank < report->shown; rank++) {
		const struct row *row = report_ranked(report, rank);

		for (size_t i = 0; i < columns->count; i++) {
			/* CSV readers skip an empty line, so quote it. */
			if (!write_value(out, columns->at[i], row, TEXT_CSV) &&
			    columns->count == 1)
				output_string(out, "\"\"");
			output_char(out, i + 1 < columns->count ? ',' : '\n');
		}
	}
}

void report_print(struct report *report, int fd)
{
	static void (*const writers[])(struct output *, const struct report *) = {
		[FORMAT_TABLE] = write_table,
		[FORMAT_JSON] = write_json,
		[FORMAT_CSV] = write_csv,
		[FORMAT_PROMETHEUS] = write_metrics,
	};
	struct output out;

	if (!report->order)
		report_sort(report);
	report_prepare(report, 0, report->shown);
	progress_end();
	output_open(&out, report->table->output_file, fd);
	(report->write ?: writers[report->table->format])(&out, report);
	output_close(&out);
}

void report_free(struct report *report)
{
	free(report->order);
	report->order = NULL;
}
