// SPDX-License-Identifier: GPL-2.0
#include "mrc/mrc.h"

/* A size, a blank and the axis. */
#define MARGIN		9
#define WIDTH_MIN	40
#define WIDTH_MAX	100
/* How far the axis may extend past the grid to show the current cache size. */
#define EXTRA_STEPS	(2 * STEPS_PER_OCTAVE)

/* The x axis is logarithmic: @left and @right are positions on the size grid. */
struct chart {
	const struct prediction *prediction;
	FILE *out;
	unsigned int columns;
	double left, right;
};

static double position_of(uint64_t bytes)
{
	const uint64_t pages = pages_in(bytes);
	const unsigned int step = step_for(pages);

	return !step ? 0 : step - (double)(step_size(step) - pages) /
				  (step_size(step) - step_size(step - 1));
}

static int column_of(const struct chart *chart, uint64_t bytes)
{
	return (position_of(bytes) - chart->left) / (chart->right - chart->left) *
	       (chart->columns - 1) + 0.5;
}

static double loaded_at(const struct chart *chart, unsigned int column)
{
	const double at =
		chart->left + (chart->right - chart->left) * column / (chart->columns - 1);
	const struct row *rows = chart->prediction->grid;
	size_t i = 1;
	double from, to;

	while (i < chart->prediction->grid_count && position_of(rows[i].cache_size) <= at)
		i++;
	if (i == chart->prediction->grid_count)
		return rows[i - 1].loaded;
	from = position_of(rows[i - 1].cache_size);
	to = position_of(rows[i].cache_size);
	return rows[i - 1].loaded +
	       ((double)rows[i].loaded - rows[i - 1].loaded) * (at - from) / (to - from);
}

static void draw_curve(const struct chart *chart, unsigned int height)
{
	double loaded[WIDTH_MAX];
	char size[NUMBER_MAX];
	uint64_t most = 1;

	for (size_t i = 0; i < chart->prediction->grid_count; i++)
		most = MAX(most, chart->prediction->grid[i].loaded);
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
	for (unsigned int step = 0; step <= chart->right; step += STEPS_PER_OCTAVE) {
		const uint64_t bytes = step_size(step) * page_size();
		const int column = column_of(chart, bytes);

		format_size(size, bytes);
		if (step < chart->left || (used && column <= used) ||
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
		fprintf(chart->out, "%*s%s %s %c\n", MARGIN + column - length, "", word, size,
			sign);
}

char *draw_chart(const struct prediction *prediction, unsigned int width, unsigned int height)
{
	struct chart chart = { prediction, .columns = MIN(width, WIDTH_MAX) - MARGIN };
	size_t length;
	char *text;

	if (prediction->grid_count < 2 || width < WIDTH_MIN || height < 2)
		return xstrdup("");
	chart.left = position_of(prediction->grid[0].cache_size);
	chart.right = position_of(prediction->grid[prediction->grid_count - 1].cache_size);
	if (prediction->cached != UNKNOWN)
		chart.right = MAX(chart.right,
				  MIN(position_of(prediction->cached), chart.right + EXTRA_STEPS));
	chart.right++;
	chart.out = open_memstream(&text, &length);
	if (!chart.out)
		fail_memory();
	draw_curve(&chart, height);
	draw_axis(&chart);
	draw_mark(&chart, "needs", prediction->needed);
	draw_mark(&chart, "has", prediction->cached);
	if (fclose(chart.out))
		fail_memory();
	return text;
}
