// SPDX-License-Identifier: GPL-2.0
/* The format for people. */
#include <ctype.h>
#include <inttypes.h>
#include <libsmartcols.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/libraries.h"
#include "base/message.h"
#include "base/shorten.h"
#include "base/units.h"
#include "report/fitting.h"

#define scols_line_refer_data		LAZY(LIBSMARTCOLS, scols_line_refer_data)
#define scols_new_table			LAZY(LIBSMARTCOLS, scols_new_table)
#define scols_print_table_to_string	LAZY(LIBSMARTCOLS, scols_print_table_to_string)
#define scols_table_enable_noencoding	LAZY(LIBSMARTCOLS, scols_table_enable_noencoding)
#define scols_table_enable_noheadings	LAZY(LIBSMARTCOLS, scols_table_enable_noheadings)
#define scols_table_new_column		LAZY(LIBSMARTCOLS, scols_table_new_column)
#define scols_table_new_line		LAZY(LIBSMARTCOLS, scols_table_new_line)
#define scols_table_set_termforce	LAZY(LIBSMARTCOLS, scols_table_set_termforce)
#define scols_unref_table		LAZY(LIBSMARTCOLS, scols_unref_table)

/* libsmartcols holds every cell, so a longer table is aligned in parts. */
#define ROWS_AT_ONCE	10000

const char *text_or_label(const struct column *column, const struct row *row)
{
	static char label[64];

	if (column_text(column, row) || column->offset != offsetof(struct row, file))
		return column_text(column, row);
	if (row->no_file)
		return NULL;
	if (row->dev == UNKNOWN || row->ino == UNKNOWN)
		return "?";
	snprintf(label, sizeof(label), "[inode %" PRIu64 " on %u:%u]", row->ino,
		 KDEV_MAJOR(row->dev), KDEV_MINOR(row->dev));
	return label;
}

char *cell_text(const struct column *column, const struct row *row, bool bytes)
{
	char size[NUMBER_MAX];
	uint64_t number;

	if (column_is_text(column))
		return text_printable(text_or_label(column, row) ?: "-");
	if (column->type == COLUMN_RATIO) {
		double percent = 100 * column_ratio(column, row);

		/* 0% and 100% mean none and all. */
		if (percent > 0 && percent < 100)
			percent = MIN(MAX(percent, 0.1), 99.9);
		return percent < 0 ? xstrdup("-") :
		       xasprintf("%s%.1f%%", row->unseen_hits ? ">=" : "", percent);
	}
	number = column_number(column, row);
	if (number == UNKNOWN)
		return xstrdup("-");
	if (column->type == COLUMN_DEV)
		return xasprintf("%u:%u", KDEV_MAJOR(number), KDEV_MINOR(number));
	if (column->type == COLUMN_TIME) {
		strftime(size, sizeof(size), "%T", localtime(&(time_t){ number / 1000 }));
		return xstrdup(size);
	}
	if (column->type == COLUMN_EXACT)
		return xstrdup(number ? "true" : "false");
	if (column->type == COLUMN_SECONDS)
		return xstrdup((bytes ? format_seconds : format_duration)(size, number));
	if ((column->type == COLUMN_BYTES || column->type == COLUMN_EXTENT) && !bytes)
		return xstrdup(format_size(size, number));
	return xasprintf("%" PRIu64, number);
}

char *table_cell(const struct table *table, const struct column *column, const struct row *row)
{
	char *cell = cell_text(column, row, table->bytes);

	if (column->type == COLUMN_PATH && table_is_for_people(table))
		shorten_ids(cell, column->offset == offsetof(struct row, file));
	return cell;
}

char *heading_text(const struct column *column)
{
	char *text = xstrdup(column->name);

	for (char *at = text; *at; at++)
		*at = toupper(*at);
	return text;
}

static struct libscols_table *new_grid(const struct table *table, bool headings)
{
	struct libscols_table *grid = scols_new_table();

	if (!grid)
		fail_memory();
	/* The cells are safe already, and are shortened in the middle, where it would cut the end. */
	scols_table_enable_noencoding(grid, true);
	scols_table_set_termforce(grid, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noheadings(grid, !headings);
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = table->columns.at[i];
		/* Even a hidden heading would widen its column. */
		char *heading = table->no_headings ? xstrdup("") : heading_text(column);

		if (!scols_table_new_column(grid, heading, 0,
					    column_is_text(column) ? 0 : SCOLS_FL_RIGHT))
			fail_memory();
		free(heading);
	}
	return grid;
}

/* Fits the columns of the ranks from @first up to @end into @available cells, if it can. */
static void fit(const struct report *report, size_t first, size_t end, int available, int *widths)
{
	const struct selection *shown = &report->table->columns;

	for (size_t i = 0; i < shown->count; i++)
		widths[i] = strlen(shown->at[i]->name);
	widen_to_rows(widths, report, first, end);
	/* It will wrap in any case, so the names may as well be whole. */
	if (narrow_names(widths, shown, available) > 0)
		memset(widths, 0, shown->count * sizeof(*widths));
}

static void write_part(struct output *out, const struct report *report, size_t first)
{
	const struct table *table = report->table;
	const size_t end = MIN(report->shown, first + ROWS_AT_ONCE);
	struct libscols_table *grid = new_grid(table, !first && !table->no_headings);
	int widths[COLUMNS_MAX] = {};
	char *text;

	if (table_is_for_people(table) && isatty(out->fd))
		fit(report, first, end, terminal_width(out->fd), widths);
	for (size_t rank = first; rank < end; rank++) {
		struct libscols_line *line = scols_table_new_line(grid, NULL);
		const struct row *row = report_ranked(report, rank);

		if (!line)
			fail_memory();
		for (size_t i = 0; i < table->columns.count; i++) {
			char *cell = table_cell(table, table->columns.at[i], row);

			scols_line_refer_data(line, i, widths[i] ? text_shorten(cell, widths[i], "...") : cell);
			free(widths[i] ? cell : NULL);
		}
	}
	if (scols_print_table_to_string(grid, &text))
		fail_memory();
	output_string(out, text);
	output_char(out, '\n');
	free(text);
	scols_unref_table(grid);
}

void write_table(struct output *out, const struct report *report)
{
	size_t left_out = report->count + report->unmade - report->shown;
	const char *plural = left_out == 1 ? "" : "s";

	for (size_t first = 0; first < report->shown; first += ROWS_AT_ONCE)
		write_part(out, report, first);
	/* Without headings, a script reads this and expects only rows. */
	if (report->table->no_headings) {
		if (left_out && !report->table->limit_given)
			note("%zu more row%s; --limit 0 shows all", left_out, plural);
		return;
	}
	if (left_out)
		output_printf(out, "... %zu more row%s; --limit 0 shows all\n", left_out, plural);
	if (report->append)
		report->append(out, report);
}
