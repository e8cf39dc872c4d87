// SPDX-License-Identifier: GPL-2.0
/* The format for people. */
#include "output/output.h"

/* Every cell is held until its column's width is known, so a longer table is aligned in parts. */
#define ROWS_AT_ONCE	10000
/* No name is shortened below this. */
#define NAME_WIDTH_MIN	10

const char *text_or_label(const struct field *field, const struct row *row)
{
	static char label[64];

	if (row_text(row, field) || field != FIELD(file))
		return row_text(row, field);
	if (row->key.no_file)
		return NULL;
	if (row->dev == UNKNOWN || row->ino == UNKNOWN)
		return "?";
	snprintf(label, sizeof(label), "[inode %" PRIu64 " on %u:%u]", row->ino,
		 KDEV_MAJOR(row->dev), KDEV_MINOR(row->dev));
	return label;
}

/* Marks a need that is only a bound or an estimate, and the limit that follows from it. */
static const char *sign_of(const struct field *field, const struct row *row)
{
	if (field == FIELD(needed) && row->bound)
		return row->bound_kind == BOUND_UPPER ? "<=" : ">=";
	return (field == FIELD(needed) || field == FIELD(limit)) &&
	       (row->bound || row->unsettled == true) ? "~" : "";
}

char *cell_text(const struct field *field, const struct row *row, bool bytes)
{
	char size[NUMBER_MAX];
	uint64_t number;

	if (field_is_text(field))
		return text_printable(text_or_label(field, row) ?: "-");
	if (field->type == TYPE_RATIO) {
		double percent = 100 * row_ratio(row, field);

		/* 0% and 100% mean none and all. */
		if (percent > 0 && percent < 100)
			percent = MIN(MAX(percent, 0.1), 99.9);
		return percent < 0 ? xstrdup("-") :
		       xasprintf("%s%.1f%%",
				 field == FIELD(hit_ratio) && row->unseen_hits ? ">=" : "",
				 percent);
	}
	number = row_number(row, field);
	if (number == UNKNOWN)
		return xstrdup("-");
	if (field->type == TYPE_DEV)
		return xasprintf("%u:%u", KDEV_MAJOR(number), KDEV_MINOR(number));
	if (field == FIELD(saves) && row->finding)
		return xasprintf("%.0f%%", number / 1e7);
	if (field->type == TYPE_TIME && field != FIELD(time))
		return xstrdup(format_timestamp(size, number));
	if (field->type == TYPE_TIME) {
		strftime(size, sizeof(size), "%T", localtime(&(time_t){ number / 1000 }));
		return xstrdup(size);
	}
	if (field->type == TYPE_UNLESS)
		return xstrdup(number ? "true" : "false");
	if (field->type == TYPE_SECONDS)
		return xstrdup((bytes ? format_seconds : format_duration)(size, number));
	if ((field->type == TYPE_BYTES || field->type == TYPE_EXTENT) && !bytes)
		return xasprintf("%s%s", sign_of(field, row), format_size(size, number));
	return xasprintf("%" PRIu64, number);
}

char *table_cell(const struct table *table, const struct field *field, const struct row *row)
{
	char *cell = cell_text(field, row, table->bytes);

	if (field->type == TYPE_PATH && table_is_for_people(table))
		shorten_ids(cell, field == FIELD(file));
	return cell;
}

char *blocked_outside_cache(const struct row *total, double seconds)
{
	char *text = xstrdup(""), duration[NUMBER_MAX];

	for (const struct field *field = FIELD(direct_io); field <= FIELD(unexplained); field++)
		if (row_number(total, field) > seconds * 1e7 && row_number(total, field) != UNKNOWN)
			replace_text(&text, xasprintf("%s  %s %s", text, field->name,
						      format_duration(duration, row_number(total, field))));
	return text;
}

char *heading_text(const struct field *field)
{
	char *text = xstrdup(field->name);

	for (char *at = text; *at; at++)
		*at = toupper(*at);
	return text;
}

void widen_to_rows(int *widths, const struct report *report, size_t first, size_t end)
{
	const struct columns *shown = &report->table->columns;

	for (size_t rank = first; rank < end; rank++) {
		const struct row *row = report_ranked(report, rank);

		for (size_t i = 0; i < shown->count; i++) {
			char *cell = table_cell(report->table, shown->at[i], row);

			widths[i] = MAX(widths[i], text_width(cell));
			free(cell);
		}
	}
}

int narrow_names(int *widths, const struct columns *shown, int available)
{
	int excess = -1 - available;

	for (size_t i = 0; i < shown->count; i++)
		excess += widths[i] ? widths[i] + 1 : 0;
	for (; excess > 0; excess--) {
		int most = NAME_WIDTH_MIN, *widest = NULL;

		/* The last name may be twice as wide as the others. */
		for (size_t i = 0; i < shown->count; i++) {
			int claim = i + 1 == shown->count ? (widths[i] + NAME_WIDTH_MIN + 1) / 2 :
							    widths[i];

			if (field_is_text(shown->at[i]) && claim > most) {
				most = claim;
				widest = &widths[i];
			}
		}
		if (!widest)
			break;
		--*widest;
	}
	return excess;
}

void write_line(struct output *out, const char *format, ...)
{
	char *text __autofree = format_varargs(format), *rest;
	int room = isatty(out->fd) ? (int)terminal_width(out->fd) : INT_MAX;
	/* A line that starts as "  Term: " goes on below its text. */
	const int indent = *format == ' ' && strstr(format, ": %s") && room > 40 ? strcspn(format, "%") : 0;

	for (rest = text; rest[text_prefix(rest, room)];) {
		char *gap = memrchr(rest, ' ', text_prefix(rest, room) + 1) ?: strchr(rest, ' ');

		if (!gap)
			break;
		output_printf(out, "%.*s\n%*s", (int)(gap - rest), rest, indent, "");
		room -= rest == text ? indent : 0;
		rest = gap + 1;
	}
	output_printf(out, "%s\n", rest);
}

/* Fits the columns of the ranks from @first up to @end into @available cells, if it can. */
static void fit(const struct report *report, size_t first, size_t end, int available, int *widths)
{
	const struct columns *shown = &report->table->columns;

	for (size_t i = 0; i < shown->count; i++)
		widths[i] = strlen(shown->at[i]->name);
	widen_to_rows(widths, report, first, end);
	/* It will wrap in any case, so the names may as well be whole. */
	if (narrow_names(widths, shown, available) > 0)
		memset(widths, 0, shown->count * sizeof(*widths));
}

/* Frees @cells. */
static void write_cells(struct output *out, const struct columns *shown, char **cells,
			const int *widths)
{
	for (size_t i = 0; i < shown->count; i++) {
		const bool is_last = i + 1 == shown->count, is_text = field_is_text(shown->at[i]);
		const int gap = is_text && is_last ? 0 : widths[i] - text_width(cells[i]);

		if (is_text)
			output_string(out, cells[i]);
		out->at = (char *)memset(output_reserve(out, gap + 1), ' ', gap) + gap;
		if (!is_text)
			output_string(out, cells[i]);
		output_char(out, is_last ? '\n' : ' ');
		free(cells[i]);
	}
}

static void write_part(struct output *out, const struct report *report, size_t first)
{
	const struct table *table = report->table;
	const struct columns *shown = &table->columns;
	const size_t end = MIN(report->shown, first + ROWS_AT_ONCE);
	char **const cells = xcalloc(end - first + 1, shown->count * sizeof(*cells)),
		     **next = cells;
	int limits[NR_FIELDS] = {}, widths[NR_FIELDS] = {};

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
	size_t left_out = report->count - report->shown;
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
