// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"

#define LINES_MAX	8
/* The offset that starts a line, and a blank. */
#define MARGIN		8

struct cell {
	uint64_t cached, lookups;
	unsigned int state;
};

/* A cell shows a state if any page has it, and "all" only if no page is missing. */
static char cell_symbol(const struct cell *cell, uint64_t pages, uint64_t most_lookups)
{
	if (cell->lookups)
		return MAX('1', '9' - (__builtin_clzll(1) - __builtin_clzll(most_lookups / cell->lookups)));
	if (cell->state & PAGE_LOCKED)
		return 'L';
	if (cell->state & PAGE_DIRTY)
		return 'D';
	if (cell->state & PAGE_WRITEBACK)
		return 'W';
	if (!cell->cached)
		return '.';
	return cell->cached == pages ? '#' : 2 * cell->cached >= pages ? '+' : '-';
}

static void mark_run(struct cell *cells, uint64_t per_cell, const struct run *run, uint64_t pages)
{
	uint64_t end = MIN(run->first + run->count, pages);

	for (uint64_t page = run->first; page < end;) {
		struct cell *cell = &cells[page / per_cell];
		uint64_t count = MIN(end - page, per_cell - page % per_cell);

		cell->cached += count;
		cell->state |= run->state;
		cell->lookups += howmany(run->lookups * count, run->count);
		page += count;
	}
}

void draw_picture(struct output *out, const struct run *runs, size_t count, uint64_t pages,
		  unsigned int width)
{
	unsigned int margin = width >= 3 * MARGIN ? MARGIN : 0;
	uint64_t per_line = 1, per_cell = 1, nr_cells, most_lookups = 0;
	char size[NUMBER_MAX];
	struct cell *cells;

	/* Powers of two, so that each line starts at a round offset. */
	while (2 * per_line <= width - margin)
		per_line *= 2;
	while (per_cell * per_line * LINES_MAX < pages)
		per_cell *= 2;
	nr_cells = howmany(pages, per_cell);
	cells = xcalloc(nr_cells, sizeof(*cells));
	for (size_t i = 0; i < count; i++)
		mark_run(cells, per_cell, &runs[i], pages);
	for (uint64_t i = 0; i < nr_cells; i++)
		most_lookups = MAX(most_lookups, cells[i].lookups);

	for (uint64_t i = 0; i < nr_cells; i++) {
		if (margin && i % per_line == 0)
			output_printf(out, "%*s ", MARGIN - 1,
				      format_size(size, i * per_cell * page_size()));
		output_char(out, cell_symbol(&cells[i], MIN(per_cell, pages - i * per_cell), most_lookups));
		if ((i + 1) % per_line == 0 || i + 1 == nr_cells)
			output_char(out, '\n');
	}
	if (nr_cells)
		output_printf(out, "%*s%s each\n", margin, "",
			      format_size(size, per_cell * page_size()));
	free(cells);
}

void draw_legend(struct output *out, bool states, unsigned int width)
{
	static const char *const keys[] = {
		". none", "- some", "+ half or more", "# all", "D dirty", "W writeback", "L locked",
	};
	size_t used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys) && (states || !isupper(*keys[i])); i++) {
		const char *gap = !used ? "" : used + 2 + strlen(keys[i]) > width ? "\n" : "  ";

		output_printf(out, "%s%s", gap, keys[i]);
		used = (*gap == ' ' ? used + 2 : 0) + strlen(keys[i]);
	}
	output_char(out, '\n');
}
