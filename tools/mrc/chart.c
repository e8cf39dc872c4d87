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
	const struct workload_need *need;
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
	const unsigned int step = at;
	const double pages = step_size(step) + (at - step) * (step_size(step + 1) - step_size(step));

	return need_loaded(chart->need, pages * page_size());
}

static void draw_curve(const struct chart *chart, unsigned int height)
{
	double loaded[WIDTH_MAX];
	char size[NUMBER_MAX];
	uint64_t most = 1;

	for (size_t i = 1; i < chart->need->nr_points; i++)
		most = MAX(most, chart->need->points[i].loaded);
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

/* The first point is that of no cache, which a logarithmic axis cannot show. */
char *draw_chart(const struct workload_need *need, unsigned int width, unsigned int height)
{
	struct chart chart = { need, .columns = MIN(width, WIDTH_MAX) - MARGIN };
	size_t length;
	char *text;

	if (need->nr_points < 3 || width < WIDTH_MIN || height < 2)
		return xstrdup("");
	chart.left = position_of(need->points[1].size);
	chart.right = position_of(need->points[need->nr_points - 1].size);
	if (need->row.cached != UNKNOWN)
		chart.right = MAX(chart.right,
				  MIN(position_of(need->row.cached), chart.right + EXTRA_STEPS));
	chart.right++;
	chart.out = open_memstream(&text, &length);
	if (!chart.out)
		fail_memory();
	draw_curve(&chart, height);
	draw_axis(&chart);
	draw_mark(&chart, "needs", need->row.needed);
	draw_mark(&chart, "has", need->row.cached);
	if (fclose(chart.out))
		fail_memory();
	return text;
}

char *need_summary(const struct row *row, bool exact)
{
	char size[NUMBER_MAX], limit[2 * NUMBER_MAX] = "", cached[2 * NUMBER_MAX] = "";
	const char *unsettled = row->unsettled ? "; not settled yet" : "";

	if (row->cached != UNKNOWN)
		sprintf(cached, "; has %s", format_bytes(size, row->cached, exact));
	if (row->needed == UNKNOWN)
		return xasprintf("no cache reaches the target%s%s", cached, unsettled);
	if (row->limit != UNKNOWN)
		sprintf(limit, " (memory.max %s)", format_bytes(size, row->limit, exact));
	return xasprintf("needs %s %s of cache%s%s%s",
			 !row->bound ? "about" : row->bound_kind == BOUND_UPPER ? "at most" : "at least",
			 format_bytes(size, row->needed, exact), limit, cached, unsettled);
}
