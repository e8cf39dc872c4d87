// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "output/fitting.h"

/* No name is shortened below this. */
#define NAME_WIDTH_MIN	10

void widen_to_rows(int *widths, const struct report *report, size_t first, size_t end)
{
	const struct selection *shown = &report->table->columns;

	for (size_t rank = first; rank < end; rank++) {
		const struct row *row = report_ranked(report, rank);

		for (size_t i = 0; i < shown->count; i++) {
			char *cell = table_cell(report->table, shown->at[i], row);

			widths[i] = MAX(widths[i], text_width(cell));
			free(cell);
		}
	}
}

int narrow_names(int *widths, const struct selection *shown, int available)
{
	int excess = -1 - available;

	for (size_t i = 0; i < shown->count; i++)
		excess += widths[i] ? widths[i] + 1 : 0;
	for (; excess > 0; excess--) {
		int most = NAME_WIDTH_MIN, *widest = NULL;

		/* The last name has twice the claim of another. */
		for (size_t i = 0; i < shown->count; i++) {
			int claim = i + 1 == shown->count ? (widths[i] + NAME_WIDTH_MIN + 1) / 2 : widths[i];

			if (column_is_text(shown->at[i]) && claim > most) {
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
	int room = isatty(out->fd) ? (int)terminal_width(out->fd) : INT_MAX;
	char *text, *rest;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	for (rest = text; rest[text_prefix(rest, room)];) {
		char *gap = memrchr(rest, ' ', text_prefix(rest, room) + 1) ?: strchr(rest, ' ');

		if (!gap)
			break;
		output_printf(out, "%.*s\n", (int)(gap - rest), rest);
		rest = gap + 1;
	}
	output_printf(out, "%s\n", rest);
	free(text);
}
