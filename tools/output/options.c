// SPDX-License-Identifier: GPL-2.0
#include "output/options.h"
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
		{ "--format table|json|csv|prometheus", .choice = &table->format },
		{ "-J, --json", .flag = &json, .then = choose_json },
		{ "--output-file FILE", .file = &table->output_file },
		{ "-o, --output [+]COLUMNS", .text = &table->column_list },
		{ "--output-all", .flag = &table->all_columns },
		{ "--sort COLUMN", .text = &table->sort_name },
		{ "--limit N (0 for all)", .count = &table->limit, .then = note_limit },
		{ "--noheadings", .flag = &table->no_headings },
		{ "--bytes", .flag = &table->bytes },
		{}
	};
	static struct arg kept[ARRAY_SIZE(args)];

	being_read = table;
	return memcpy(kept, args, sizeof(args));
}

static const struct column *column_of_view(const char *name, const struct view *view)
{
	const struct column *column = column_find(name);
	char list[COLUMNS_MAX * 20] = "";

	if (column && view_has(view, column))
		return column;
	for (column = columns; column->name; column++)
		if (view_has(view, column))
			snprintf(strchr(list, '\0'), 20, " %s", column->name);
	fail_usage("this table has no column '%s'; it has:%s", name, list);
}

bool selection_has(const struct selection *selection, const struct column *column)
{
	for (size_t i = 0; i < selection->count; i++)
		if (selection->at[i] == column)
			return true;
	return false;
}

void selection_add(struct selection *selection, const char *list, const struct view *view)
{
	char *copy = xstrdup(list ?: ""), *rest;

	for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
		const struct column *column = column_of_view(name, view);

		if (!selection_has(selection, column))
			selection->at[selection->count++] = column;
	}
	free(copy);
}

/* Adds to the default columns, but keeps the last of them, a name, at the end. */
static void extend_defaults(struct selection *selection, const char *list, const struct view *view)
{
	const struct column *name;
	size_t last;

	selection_add(selection, view->columns, view);
	last = selection->count - 1;
	name = selection->at[last];
	selection_add(selection, list, view);
	for (; last + 1 < selection->count; last++)
		selection->at[last] = selection->at[last + 1];
	selection->at[last] = name;
}

static void say_ratios_left_out(const struct table *table)
{
	struct selection named = {};

	selection_add(&named, table->column_list + (*table->column_list == '+'), table->view);
	for (size_t i = 0; i < named.count; i++)
		if (named.at[i]->type == COLUMN_RATIO)
			note("%s is no metric, as ratios do not add up; divide in the query",
			     named.at[i]->name);
		else if (named.at[i]->type == COLUMN_EXACT)
			note("%s is no metric; see whether faults rises", named.at[i]->name);
}

/* A script is to find each CSV column at its place, and each metric with its labels. */
static void choose_all(struct table *table)
{
	const struct view *view = table->view;
	struct selection *selection = &table->columns;

	selection->count = 0;
	for (const struct column *column = columns; column->name; column++) {
		const bool waits = table->format == FORMAT_CSV ||
				   (table->format == FORMAT_PROMETHEUS && !column_is_amount(column));

		if (view_has(view, column) && !(waits && column_is_listed(column, view->later)))
			selection->at[selection->count++] = column;
	}
	if (table->format == FORMAT_CSV)
		selection_add(selection, view->later, view);
}

void table_choose(struct table *table, const struct view *view)
{
	const char *list = table->column_list ?: view->columns;
	const char *sort = table->sort_name ?: view->sort;
	struct selection *selection = &table->columns;

	table->view = view;
	selection->count = 0;
	if (*list == '+')
		extend_defaults(selection, list + 1, view);
	else
		selection_add(selection, list, view);
	if (!selection->count)
		fail_usage("-o needs at least one column");
	if (table->column_list && table->format == FORMAT_PROMETHEUS && !view->alternatives)
		say_ratios_left_out(table);
	if (table->all_columns)
		choose_all(table);
	table->sort = sort ? column_of_view(sort, view) : NULL;
	if (!table->limit_given)
		table->limit = view->alternatives ? 0 :
			       table->format == FORMAT_TABLE ? ROWS_FOR_PEOPLE :
			       table->format == FORMAT_PROMETHEUS ? ROWS_AS_METRICS : 0;
	if (table->output_file)
		output_probe(table->output_file);
}

bool table_uses(const struct table *table, const char *name)
{
	if (table->sort && !strcmp(table->sort->name, name))
		return true;
	for (size_t i = 0; i < table->columns.count; i++)
		if (!strcmp(table->columns.at[i]->name, name))
			return true;
	return false;
}

bool table_uses_workloads(const struct table *table)
{
	return table_uses(table, "container") || table_uses(table, "pod") || table_uses(table, "unit") ||
	       (table->format == FORMAT_PROMETHEUS &&
		column_is_listed(column_find("container"), table->view->labels));
}

void table_help(const struct view *views, size_t count, const char *examples)
{
	int width = printf("Columns:");

	for (const struct column *column = columns; column->name; column++) {
		size_t i = 0;

		while (i < count && !view_has(&views[i], column))
			i++;
		if (i == count)
			continue;
		if (width + 1 + strlen(column->name) > HELP_WIDTH)
			width = printf("\n ") - 1;
		width += printf(" %s", column->name);
	}
	printf("\n\n%s\n", examples);
}
