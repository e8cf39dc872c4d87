// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/units.h"
#include "report/options.h"
#include "report/output.h"

#define ROWS_FOR_PEOPLE	20
/* Each is a time series in the user's database. The rest adds up under "other". */
#define ROWS_AS_METRICS	1000
#define HELP_WIDTH	79

int next_option(int argc, char **argv, const char *shorts, const struct option *longs)
{
	int before = optind;
	int option = getopt_long(argc, argv, shorts, longs, NULL);

	if (option == ':')
		fail_usage("%s needs a value", argv[optind - 1]);
	if (option != '?')
		return option;
	if (optind == before || strncmp(argv[optind - 1], "--", 2))
		fail_usage("unknown option -%c", optopt);
	if (optopt)
		fail_usage("%s: this option takes no value", argv[optind - 1]);
	fail_usage("unknown or ambiguous option %s", argv[optind - 1]);
}

static void refuse_if(const char *problem, const char *name)
{
	if (problem)
		fail_usage("%s '%s': %s", name, optarg, problem);
}

uint64_t option_count(const char *name, uint64_t min, uint64_t max)
{
	uint64_t count;

	refuse_if(parse_count(optarg, &count), name);
	if (count < min)
		fail_usage("%s '%s': it must be at least %" PRIu64, name, optarg, min);
	if (count > max)
		fail_usage("%s '%s': it must be at most %" PRIu64, name, optarg, max);
	return count;
}

uint64_t option_size(const char *name)
{
	uint64_t bytes;

	refuse_if(parse_size(optarg, &bytes), name);
	return bytes;
}

double option_factor(const char *name)
{
	double factor;

	refuse_if(parse_factor(optarg, &factor), name);
	return factor;
}

double option_seconds(const char *name)
{
	double seconds;

	refuse_if(parse_seconds(optarg, &seconds), name);
	if (seconds < 0.001 || seconds > 86400)
		refuse_if("it must lie between 0.001 and 86400 seconds", name);
	return seconds;
}

pid_t option_pid(const char *name)
{
	return option_count(name, 1, INT_MAX);
}

int option_choice(const char *name, const char *const *choices)
{
	char list[256] = "";

	for (int i = 0; choices[i]; i++) {
		size_t used = strlen(list);

		if (!strcasecmp(optarg, choices[i]))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s",
			 !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	fail_usage("%s '%s': it must be %s", name, optarg, list);
}

void table_option(struct table *table, int option)
{
	static const char *const formats[] = {
		[FORMAT_TABLE] = "table", [FORMAT_JSON] = "json", [FORMAT_CSV] = "csv",
		[FORMAT_PROMETHEUS] = "prometheus", NULL
	};

	switch (option) {
	case 'J':
		table->format = FORMAT_JSON;
		break;
	case 'o':
		table->column_list = optarg;
		break;
	case OPT_FORMAT:
		table->format = option_choice("--format", formats);
		break;
	case OPT_OUTPUT_ALL:
		table->all_columns = true;
		break;
	case OPT_NOHEADINGS:
		table->no_headings = true;
		break;
	case OPT_SORT:
		table->sort_name = optarg;
		break;
	case OPT_LIMIT:
		table->limit = option_count("--limit", 0, SIZE_MAX);
		table->limit_given = true;
		break;
	case OPT_BYTES:
		table->bytes = true;
		break;
	case OPT_OUTPUT_FILE:
		refuse_if(*optarg ? NULL : "it needs a file name", "--output-file");
		table->output_file = optarg;
		break;
	}
}

static const struct column *column_of_view(const char *name, enum view_id view)
{
	const struct column *column = column_find(name, view);
	char list[COLUMNS_MAX * 16] = "";

	if (column)
		return column;
	for (column = columns; column->name; column++)
		if (column->views & view)
			snprintf(strchr(list, '\0'), 16, " %s", column->name);
	fail_usage("this table has no column '%s'; it has:%s", name, list);
}

static bool selection_has(const struct selection *selection, const struct column *column)
{
	for (size_t i = 0; i < selection->count; i++)
		if (selection->at[i] == column)
			return true;
	return false;
}

void selection_add(struct selection *selection, const char *list, enum view_id view)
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

	selection_add(selection, view->columns, view->id);
	last = selection->count - 1;
	name = selection->at[last];
	selection_add(selection, list, view->id);
	for (; last + 1 < selection->count; last++)
		selection->at[last] = selection->at[last + 1];
	selection->at[last] = name;
}

static void say_ratios_left_out(const struct table *table)
{
	struct selection named = {};

	selection_add(&named, table->column_list + (*table->column_list == '+'), table->view->id);
	for (size_t i = 0; i < named.count; i++)
		if (named.at[i]->type == COLUMN_RATIO)
			note("%s is no metric, as ratios do not add up; divide in the query",
			     named.at[i]->name);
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
		selection_add(selection, list, view->id);
	if (!selection->count)
		fail_usage("-o needs at least one column");
	if (table->column_list && table->format == FORMAT_PROMETHEUS)
		say_ratios_left_out(table);
	if (table->all_columns) {
		selection->count = 0;
		for (const struct column *column = columns; column->name; column++)
			if (column->views & view->id)
				selection->at[selection->count++] = column;
	}
	table->sort = sort ? column_of_view(sort, view->id) : NULL;
	if (!table->limit_given)
		table->limit = table->format == FORMAT_TABLE ? ROWS_FOR_PEOPLE :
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

void table_help(unsigned int views)
{
	int width;

	puts("  --format table|json|csv|prometheus, -J (JSON), --output-file FILE\n"
	     "  -o [+]COLUMNS, --output-all, --sort COLUMN, --limit N (0 for all)\n"
	     "  --noheadings, --bytes");
	width = printf("Columns:");
	for (const struct column *column = columns; column->name; column++) {
		if (!(column->views & views))
			continue;
		if (width + 1 + strlen(column->name) > HELP_WIDTH)
			width = printf("\n ") - 1;
		width += printf(" %s", column->name);
	}
	putchar('\n');
}
