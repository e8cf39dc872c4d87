// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "mrc/chart.h"

/* A size, a blank and the axis. */
#define MARGIN		9
#define WIDTH_MIN	40
#define WIDTH_MAX	100
/* Rungs that it reaches past the largest size that was tried, to show today's. */
#define OVERHANG	(2 * RUNGS_PER_OCTAVE)

/* The sizes double at even distances: each column is a part of a rung. */
struct chart {
	const struct forecast *forecast;
	FILE *out;
	unsigned int columns;
	double left, right;
};

static double position_of(uint64_t bytes)
{
	const uint64_t pages = pages_in(bytes);
	const unsigned int rung = rung_for(pages);

	return !rung ? 0 : rung - (double)(rung_size(rung) - pages) /
				  (rung_size(rung) - rung_size(rung - 1));
}

static int column_of(const struct chart *chart, uint64_t bytes)
{
	return (position_of(bytes) - chart->left) / (chart->right - chart->left) *
	       (chart->columns - 1) + 0.5;
}

static double loaded_at(const struct chart *chart, unsigned int column)
{
	const double at = chart->left + (chart->right - chart->left) * column / (chart->columns - 1);
	const struct row *rows = chart->forecast->ladder;
	size_t i = 1;
	double from, to;

	while (i < chart->forecast->rungs && position_of(rows[i].cache_size) <= at)
		i++;
	if (i == chart->forecast->rungs)
		return rows[i - 1].loaded;
	from = position_of(rows[i - 1].cache_size);
	to = position_of(rows[i].cache_size);
	return rows[i - 1].loaded + ((double)rows[i].loaded - rows[i - 1].loaded) * (at - from) / (to - from);
}

static void draw_curve(const struct chart *chart, unsigned int height)
{
	double loaded[WIDTH_MAX];
	char size[NUMBER_MAX];
	uint64_t most = 1;

	for (size_t i = 0; i < chart->forecast->rungs; i++)
		most = MAX(most, chart->forecast->ladder[i].loaded);
	for (unsigned int column = 0; column < chart->columns; column++)
		loaded[column] = loaded_at(chart, column) / most * height;
	fprintf(chart->out, "%*s\n", MARGIN - 2, "loaded");
	for (unsigned int line = height; line--;) {
		char cells[WIDTH_MAX];
		int length = 0;

		for (unsigned int column = 0; column < chart->columns; column++) {
			const double fill = loaded[column] - line;

			cells[column] = fill >= 0.75 ? '#' : fill >= 0.4 ? ':' :
					fill > (line ? 0.1 : 0) ? '.' : ' ';
			length = cells[column] == ' ' ? length : (int)column + 1;
		}
		fprintf(chart->out, "%*s |%.*s\n", MARGIN - 2,
			line + 1 == height ? format_size(size, most) : "", length, cells);
	}
}

static void draw_axis(const struct chart *chart)
{
	char line[WIDTH_MAX], labels[WIDTH_MAX + NUMBER_MAX] = "", size[NUMBER_MAX];
	int used = 0;

	memset(line, '-', chart->columns);
	for (unsigned int rung = 0; rung <= chart->right; rung += RUNGS_PER_OCTAVE) {
		const uint64_t bytes = rung_size(rung) * page_size();
		const int column = column_of(chart, bytes);

		format_size(size, bytes);
		if (rung < chart->left || (used && column <= used) ||
		    column + strlen(size) > chart->columns)
			continue;
		line[column] = '+';
		used += sprintf(labels + used, "%*s%s", column - used, "", size);
	}
	fprintf(chart->out, "%*s +%.*s\n", MARGIN - 2, "0B", chart->columns, line);
	fprintf(chart->out, "%*s  %s\n", MARGIN - 2, "cache", labels);
}

static void draw_mark(const struct chart *chart, const char *word, uint64_t bytes)
{
	char size[NUMBER_MAX], sign = '^';
	int column, length;

	if (bytes == UNKNOWN)
		return;
	column = column_of(chart, bytes);
	if (position_of(bytes) < chart->left || column >= (int)chart->columns) {
		sign = column > 0 ? '>' : '<';
		column = column > 0 ? chart->columns - 1 : 0;
	}
	length = strlen(word) + strlen(format_size(size, bytes)) + 2;
	if (column + length < (int)chart->columns)
		fprintf(chart->out, "%*s%c %s %s\n", MARGIN + column, "", sign, word, size);
	else
		fprintf(chart->out, "%*s%s %s %c\n", MARGIN + column - length, "", word, size, sign);
}

char *draw_chart(const struct forecast *forecast, unsigned int width, unsigned int height)
{
	struct chart chart = { forecast, .columns = MIN(width, WIDTH_MAX) - MARGIN };
	size_t length;
	char *text;

	if (forecast->rungs < 2 || width < WIDTH_MIN || height < 2)
		return xstrdup("");
	chart.left = position_of(forecast->ladder[0].cache_size);
	chart.right = position_of(forecast->ladder[forecast->rungs - 1].cache_size);
	if (forecast->cached != UNKNOWN)
		chart.right = MAX(chart.right, MIN(position_of(forecast->cached), chart.right + OVERHANG));
	chart.right++;
	chart.out = open_memstream(&text, &length);
	if (!chart.out)
		fail_memory();
	draw_curve(&chart, height);
	draw_axis(&chart);
	draw_mark(&chart, "needs", forecast->needed);
	draw_mark(&chart, "has", forecast->cached);
	if (fclose(chart.out))
		fail_memory();
	return text;
}
