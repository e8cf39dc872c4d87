// SPDX-License-Identifier: GPL-2.0
/* The format for people. */
#include "lib/lib.h"
#include "output/fitting.h"

/* Every cell is held until its column's width is known, so a longer table is aligned in parts. */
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

/* Frees @cells. To align them with libsmartcols would double what a running view costs. */
static void write_cells(struct output *out, const struct selection *shown, char **cells,
			const int *widths)
{
	for (size_t i = 0; i < shown->count; i++) {
		const bool is_last = i + 1 == shown->count, is_text = column_is_text(shown->at[i]);
		const int gap = is_text && is_last ? 0 : widths[i] - text_width(cells[i]);

		if (is_text)
			output_string(out, cells[i]);
		out->at = (char *)memset(output_reserve(out, gap), ' ', gap) + gap;
		if (!is_text)
			output_string(out, cells[i]);
		output_char(out, is_last ? '\n' : ' ');
		free(cells[i]);
	}
}

static void write_part(struct output *out, const struct report *report, size_t first)
{
	const struct table *table = report->table;
	const struct selection *shown = &table->columns;
	const size_t end = MIN(report->shown, first + ROWS_AT_ONCE);
	char **const cells = xcalloc(end - first + 1, shown->count * sizeof(*cells)),
		     **next = cells;
	int limits[COLUMNS_MAX] = {}, widths[COLUMNS_MAX] = {};

	if (table_is_for_people(table) && isatty(out->fd))
		fit(report, first, end, terminal_width(out->fd), limits);
	for (size_t i = 0; i < shown->count && !table->no_headings; i++) {
		widths[i] = strlen(shown->at[i]->name);
		if (!first)
			*next++ = heading_text(shown->at[i]);
	}
	for (size_t rank = first; rank < end; rank++) {
		const struct row *row = report_ranked(report, rank);

		for (size_t i = 0; i < shown->count; i++, next++) {
			char *cell = table_cell(table, shown->at[i], row);

			*next = limits[i] ? text_shorten(cell, limits[i], "...") : cell;
			free(limits[i] ? cell : NULL);
			widths[i] = MAX(widths[i], text_width(*next));
		}
	}
	for (char **line = cells; line < next; line += shown->count)
		write_cells(out, shown, line, widths);
	free(cells);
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
