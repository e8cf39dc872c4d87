/* SPDX-License-Identifier: GPL-2.0 */
/* The options that every table takes, and help with reading the others. */
#ifndef PAGECACHETOP_OPTIONS_H
#define PAGECACHETOP_OPTIONS_H

#include <getopt.h>
#include <sys/types.h>

#include "report/columns.h"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_PROMETHEUS,
};

/* A kind of table. Lists of columns are separated by commas. */
struct view {
	enum view_id id;
	const char *columns;	/* the default ones */
	const char *sort;	/* NULL keeps the rows in their order */
	const char *totals;	/* in the total even if not selected, or NULL */
	const char *labels;	/* on a metric even if not selected, or NULL */
	const char *metric;	/* its metrics are pagecachetop_<this>_... */
};

struct selection {
	const struct column *at[COLUMNS_MAX];
	size_t count;
};

/* Start from zero, pass each option to table_option(), then call table_choose(). */
struct table {
	enum format format;
	const char *column_list, *sort_name, *output_file;
	bool all_columns, no_headings, bytes, limit_given;
	size_t limit;		/* 0 for all */

	const struct view *view;
	struct selection columns;
	const struct column *sort;
};

enum {
	OPT_FORMAT = 0x100,
	OPT_OUTPUT_ALL,
	OPT_NOHEADINGS,
	OPT_SORT,
	OPT_LIMIT,
	OPT_BYTES,
	OPT_OUTPUT_FILE,
	OPT_OWN,		/* the first that is free for a command */
};

#define TABLE_SHORT_OPTIONS	"hJo:"
/* The start of a command's array of struct option. */
#define TABLE_LONG_OPTIONS						\
	[0] = { "help", no_argument, NULL, 'h' },			\
	{ "json", no_argument, NULL, 'J' },				\
	{ "output", required_argument, NULL, 'o' },			\
	{ "format", required_argument, NULL, OPT_FORMAT },		\
	{ "output-all", no_argument, NULL, OPT_OUTPUT_ALL },		\
	{ "noheadings", no_argument, NULL, OPT_NOHEADINGS },		\
	{ "sort", required_argument, NULL, OPT_SORT },			\
	{ "limit", required_argument, NULL, OPT_LIMIT },		\
	{ "bytes", no_argument, NULL, OPT_BYTES },			\
	{ "output-file", required_argument, NULL, OPT_OUTPUT_FILE }

/* As getopt_long(), but a bad option ends the tool. @shorts starts with ":" or "+:". */
int next_option(int argc, char **argv, const char *shorts, const struct option *longs);

/* Each reads optarg, and ends the tool if it is no good for the option @name. */
uint64_t option_count(const char *name, uint64_t min, uint64_t max);
uint64_t option_size(const char *name);
double option_factor(const char *name);
double option_seconds(const char *name);
pid_t option_pid(const char *name);
/* The index of optarg in @choices, which end with NULL. */
int option_choice(const char *name, const char *const *choices);

/* Takes one of the table options other than -h. */
void table_option(struct table *table, int option);
/* Settles the columns, order and limit for @view. */
void table_choose(struct table *table, const struct view *view);
/* Whether the column @name is shown or sorted by. */
bool table_uses(const struct table *table, const char *name);
/* Prints the help for the table options, and the names of the columns of @views. */
void table_help(unsigned int views);

/* Adds the columns of @view in @list, which may be NULL, that @selection lacks. */
void selection_add(struct selection *selection, const char *list, enum view_id view);

#endif
