/* SPDX-License-Identifier: GPL-2.0 */
/* The options that every table takes. */
#ifndef PAGECACHETOP_OPTIONS_H
#define PAGECACHETOP_OPTIONS_H

#include "lib/lib.h"
#include "output/columns.h"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_PROMETHEUS,
};

struct selection {
	const struct column *at[COLUMNS_MAX];
	size_t count;
};

/* Start from zero, read table_args(), then call table_choose(). */
struct table {
	enum format format;
	const char *column_list, *sort_name, *output_file;
	bool all_columns, no_headings, bytes, limit_given;
	uint64_t limit;		/* 0 for all */

	const struct view *view;
	struct selection columns;
	const struct column *sort;
};

/* The options that set @table. They are those of the last call. */
const struct arg *table_args(struct table *table);
/* Settles the columns, order and limit for @view. */
void table_choose(struct table *table, const struct view *view);
/* Whether the column @name is shown or sorted by. */
bool table_uses(const struct table *table, const char *name);
/* Whether it needs the container, pod or unit of its rows. */
bool table_uses_workloads(const struct table *table);

/* Then names may be shortened, and say more. Without headings, a script reads it. */
static inline bool table_is_for_people(const struct table *table)
{
	return table->format == FORMAT_TABLE && !table->no_headings;
}

/* Prints the rest of a help: the columns of @count @views, and @examples. */
void table_help(const struct view *views, size_t count, const char *examples);

bool selection_has(const struct selection *selection, const struct column *column);
/* Adds the columns of @view in @list, which may be NULL, that @selection lacks. */
void selection_add(struct selection *selection, const char *list, const struct view *view);

#endif
