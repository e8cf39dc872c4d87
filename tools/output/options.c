// SPDX-License-Identifier: GPL-2.0
#include "output/output.h"

#define ROWS_FOR_PEOPLE	20
/* Each is a time series in the user's database. The rest adds up under "other". */
#define ROWS_AS_METRICS	1000
#define HELP_WIDTH	79

static struct table *being_read;

static void choose_json(void)
{
	being_read->format = FORMAT_JSON;
}

static void note_limit(void)
{
	being_read->limit_given = true;
}

const struct arg *table_args(struct table *table)
{
	static bool json;
	const struct arg args[] = {
		{ "--format table|json|csv|prometheus", "the output format (default table)",
		  .choice = &table->format },
		{ "-J, --json", "the same as --format json", .flag = &json, .then = choose_json },
		{ "--output-file FILE", "replace this file with each report, atomically",
		  .file = &table->output_file },
		{ "-o, --output [+]COLUMNS", "the columns to show, or with + to add",
		  .text = &table->column_list },
		{ "--output-all", "show every column", .flag = &table->all_columns },
		{ "--sort COLUMN", "the column to sort by", .text = &table->sort_name },
		{ "--limit N", "show only the first N rows; 0 shows all", .count = &table->limit,
		  .then = note_limit },
		{ "--noheadings", "print only the rows, with names in full",
		  .flag = &table->no_headings },
		{ "--bytes", "print exact sizes and times", .flag = &table->bytes },
		{}
	};

	being_read = table;
	return static_copy(args);
}

const struct arg *table_args_with_html(struct table *table)
{
	struct arg *args = (struct arg *)table_args(table);

	args->usage = "--format table|json|csv|prometheus|html";
	return args;
}

static const struct field *column_of_view(const char *name, const struct view *view)
{
	char *list __autofree = NULL;

	for_each_field(field)
		if (!strcasecmp(field->name, name) && view_has(view, field))
			return field;
	for_each_field(field)
		if (view_has(view, field))
			replace_text(&list, xasprintf("%s %s", list ?: "", field->name));
	fail_usage("this table has no column '%s'; it has:%s", name, list);
}

bool columns_have(const struct columns *columns, const struct field *field)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->at[i] == field)
			return true;
	return false;
}

void columns_add(struct columns *columns, const char *list, const struct view *view)
{
	/* A total need not be a column. */
	const struct view *from = list == view->totals ? &(struct view){ .columns = list } : view;
	char *copy = xstrdup(list ?: ""), *rest;

	for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
		const struct field *field = column_of_view(name, from);

		if (!columns_have(columns, field))
			columns->at[columns->count++] = field;
	}
	free(copy);
}

/* Adds to the default columns, but keeps the last of them, a name, at the end. */
static void extend_defaults(struct columns *columns, const char *list, const struct view *view)
{
	const struct field *name;
	size_t last;

	columns_add(columns, view->columns, view);
	last = columns->count - 1;
	name = columns->at[last];
	columns_add(columns, list, view);
	for (; last + 1 < columns->count; last++)
		columns->at[last] = columns->at[last + 1];
	columns->at[last] = name;
}

static void say_ratios_left_out(const struct table *table)
{
	struct columns named = {};

	columns_add(&named, table->column_list + (*table->column_list == '+'), table->view);
	for (size_t i = 0; i < named.count; i++)
		if (named.at[i]->type == TYPE_RATIO)
			note("%s is not exported, as ratios do not add up; divide the counters in your query",
			     named.at[i]->name);
		else if (named.at[i]->type == TYPE_UNLESS)
			note("%s is not exported; the hit ratio is exact while faults does not rise",
			     named.at[i]->name);
}

/* New columns must not move the others in CSV, nor become new labels of a metric. */
static void choose_all(struct table *table)
{
	const struct view *view = table->view;
	struct columns *columns = &table->columns;

	columns->count = 0;
	for_each_field(field) {
		const bool is_left_out = table->format == FORMAT_CSV ||
					 (table->format == FORMAT_PROMETHEUS &&
					  !field_is_amount(field));

		if (is_left_out ? list_has(view->columns, field) || list_has(view->more, field) :
				  view_has(view, field))
			columns->at[columns->count++] = field;
	}
	if (table->format != FORMAT_CSV)
		return;
	columns_add(columns, view->later, view);
	for_each_field(field)
		columns_add(columns, view_has(view, field) ? field->name : NULL, view);
}

/* The default metrics of a top view are all of its counters. A PID would not last as a label. */
static void choose_counters(struct table *table)
{
	const struct columns usual = table->columns;
	struct columns *columns = &table->columns;

	columns->count = 0;
	for_each_field(field)
		if (view_has(table->view, field) && (field->is_counter || field == FIELD(cached)))
			columns->at[columns->count++] = field;
	for (size_t i = 0; i < usual.count; i++)
		if (field_is_text(usual.at[i]))
			columns->at[columns->count++] = usual.at[i];
}

static unsigned int find_needs(const struct table *table)
{
	const struct view *view = table->view;
	unsigned int needs = keys_need(view->by) | (table->sort ? table->sort->needs : 0);
	struct columns used = table->columns;

	columns_add(&used, table->format == FORMAT_CSV ? NULL : view->totals, view);
	columns_add(&used, table->format == FORMAT_PROMETHEUS ? view->labels : NULL, view);
	for (size_t i = 0; i < used.count; i++)
		needs |= used.at[i]->needs;
	/* A file has no cgroup of its own, so its workload is the one that is charged for it. */
	if (needs & NEED_WORKLOAD && !(view->by & (BY_ANY_CGROUP | BY_PROCESS)))
		needs |= NEED_CHARGED_TO;
	/* --output-all adds columns, and neither rows nor overhead. */
	if (!table->all_columns)
		needs |= (needs & NEED_CMDLINE ? NEED_EVERY_CMDLINE : 0) | NEED_EMPTIED;
	return needs | (table->format == FORMAT_PROMETHEUS ? NEED_IDLE_CGROUPS : 0);
}

void table_choose(struct table *table, const struct view *view)
{
	const char *list = table->column_list ?: view->columns;
	const char *sort = table->sort_name ?: view->sort;
	const bool is_metrics = table->format == FORMAT_PROMETHEUS;
	struct columns *columns = &table->columns;

	table->view = view;
	columns->count = 0;
	if (*list == '+')
		extend_defaults(columns, list + 1, view);
	else
		columns_add(columns, list, view);
	if (!columns->count)
		fail_usage("-o needs at least one column");
	if (is_metrics && table->column_list && !view->alternatives)
		say_ratios_left_out(table);
	if (is_metrics && !table->column_list && view->by && view->rows != ROWS_CONTENTS &&
	    !view->alternatives)
		choose_counters(table);
	if (table->all_columns)
		choose_all(table);
	if (is_metrics)
		choose_labels(table);
	table->sort = sort ? column_of_view(sort, view) : NULL;
	table->needs = find_needs(table);
	if (!table->limit_given)
		table->limit = view->alternatives ? 0 :
			       table->format == FORMAT_TABLE ? ROWS_FOR_PEOPLE :
			       is_metrics ? ROWS_AS_METRICS : 0;
	if (table->output_file)
		output_probe(table->output_file);
}

bool table_uses(const struct table *table, const struct field *field)
{
	return table->sort == field || columns_have(&table->columns, field);
}

void table_help(const struct view *views, size_t count, const char *examples)
{
	int width = printf("Columns:");

	for_each_field(field) {
		size_t i = 0;

		while (i < count && !view_has(&views[i], field))
			i++;
		if (i == count)
			continue;
		if (width + 1 + strlen(field->name) > HELP_WIDTH)
			width = printf("\n ") - 1;
		width += printf(" %s", field->name);
	}
	printf("\n\n%s\n", examples);
}
