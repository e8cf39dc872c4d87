// SPDX-License-Identifier: GPL-2.0
#include <curses.h>

#include "tui/tui.h"

enum { LINE_FINDING, LINE_MACHINE, LINE_WAITED, LINE_TABS, LINE_HEADINGS, HEADER_LINES };

#define SHORTAGES_SHOWN	2
#define CHART_LINES_MAX	16
#define NUMBER_WIDTH	6

/* Writes along one line, and stops at the edges of the screen. */
struct pen {
	const struct screen *screen;
	int y, x;
};

void screen_choose_styles(struct screen *screen)
{
	static const short colors[NR_STYLES] = {
		[STYLE_FIGURE] = COLOR_CYAN, [STYLE_HEADING] = COLOR_GREEN,
		[STYLE_SELECTED] = COLOR_CYAN, [STYLE_WARNING] = COLOR_YELLOW,
	};
	const char *no_color = getenv("NO_COLOR");

	screen->styles[STYLE_FIGURE] = A_BOLD;
	screen->styles[STYLE_HEADING] = A_REVERSE;
	screen->styles[STYLE_SELECTED] = A_REVERSE | A_BOLD;
	screen->styles[STYLE_WARNING] = A_BOLD;
	if ((no_color && *no_color) || !has_colors() || start_color() || use_default_colors())
		return;
	for (short style = STYLE_FIGURE; style < NR_STYLES; style++) {
		init_pair(style, colors[style], -1);
		screen->styles[style] |= COLOR_PAIR(style);
	}
}

static int room(const struct pen *pen)
{
	return getmaxx(stdscr) - pen->x;
}

static __printf(3, 4) void put(struct pen *pen, attr_t attributes, const char *format, ...)
{
	char *text __autofree = format_varargs(format);

	if (room(pen) > 0 && move(pen->y, pen->x) == OK) {
		attrset(attributes);
		addnstr(text, text_prefix(text, room(pen)));
	}
	pen->x += text_width(text);
}

/* Pads @text to @width, on the left if that is positive, or shortens it. */
static void put_cell(struct pen *pen, attr_t attributes, const char *text, int width)
{
	char *fitted = text_shorten(text, abs(width), pen->screen->unicode ? "…" : "...");
	int padding = abs(width) - text_width(fitted);

	put(pen, attributes, "%*s%s%*s", width > 0 ? padding : 0, "", fitted,
	    width > 0 ? 0 : padding, "");
	free(fitted);
}

static void put_name(struct pen *pen, const char *lead, const char *name)
{
	char *text __autofree = text_printable(name);

	shorten_ids(text, false);
	put(pen, A_NORMAL, "%s", lead);
	put_cell(pen, pen->screen->styles[STYLE_FIGURE], text,
		 -MIN(text_width(text), MAX(room(pen), 0)));
}

static const char *bar(const struct screen *screen, int level)
{
	static const char *const bars[2][TIMELINE_LEVELS] = {
		{ "_", ".", ",", "-", "=", "+", "*", "#" },
		{ "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	};

	return level < 0 ? " " : bars[screen->unicode][level];
}

static void draw_timeline(const struct screen *screen, struct pen pen)
{
	const size_t cells = MAX(room(&pen) - 1, 1);
	int *levels = xcalloc(cells, sizeof(*levels));
	const size_t cursor = timeline_levels(screen->source->timeline, screen->entry, levels,
					      cells);

	for (size_t cell = 0; cell < cells; cell++)
		put(&pen,
		    screen->styles[cell == cursor		       ? STYLE_SELECTED :
				   levels[cell] >= TIMELINE_LEVELS / 2 ? STYLE_WARNING :
									 STYLE_FIGURE],
		    "%s", bar(screen, levels[cell]));
	free(levels);
}

static void put_pressure(struct pen *pen, const char *lead, enum pressure kind)
{
	const uint64_t stalled = pen->screen->source->interval.machine.stalled[kind];

	if (stalled == UNKNOWN)
		return;
	put(pen, A_NORMAL, "%s", lead);
	put(pen, pen->screen->styles[STYLE_FIGURE], "%.0f%%",
	    MIN(stalled / 1e4 / MAX(pen->screen->source->interval.seconds, 0.001), 100));
}

static void put_cache(struct pen *pen, const char *lead)
{
	const struct machine_stats *machine = &pen->screen->source->interval.machine;
	char size[NUMBER_MAX];

	put_name(pen, lead, machine->cached == UNKNOWN ? "-" : format_size(size, machine->cached));
	put_name(pen, "  dirty ",
		 machine->dirty == UNKNOWN ? "-" : format_size(size, machine->dirty));
}

static void put_outside_cache(struct pen *pen)
{
	char *text __autofree = blocked_outside_cache(&pen->screen->waits,
						      pen->screen->source->interval.seconds);

	put(pen, A_NORMAL, "%s", text);
}

static void draw_timeline_summary(const struct screen *screen)
{
	const struct interval *interval = &screen->source->interval;
	char duration[NUMBER_MAX], when[TIMESTAMP_MAX];
	struct pen pen = { screen, LINE_MACHINE, 0 };

	put(&pen, screen->styles[STYLE_WARNING], "%s", format_timestamp(when, interval->time));
	put(&pen, A_NORMAL, " in %.1f s", interval->seconds);
	put_cache(&pen, "  cache ");
	put_pressure(&pen, "  io ", PRESSURE_IO_SOME);
	put_pressure(&pen, "  memory ", PRESSURE_MEMORY_SOME);
	put_outside_cache(&pen);
	pen = (struct pen){ screen, LINE_WAITED, 0 };
	put(&pen, A_NORMAL, "waited ");
	put(&pen, screen->styles[STYLE_FIGURE], "%-8s",
	    format_duration(duration, screen->total.waited));
	draw_timeline(screen, pen);
}

static void draw_summary(const struct screen *screen)
{
	char *ratio __autofree = cell_text(FIELD(hit_ratio), &screen->total, false);
	const double seconds = MAX(screen->source->interval.seconds, 0.001);
	const attr_t figure = screen->styles[STYLE_FIGURE];
	struct pen pen = { screen, LINE_MACHINE, 0 };
	char duration[NUMBER_MAX];

	if (!screen->nr_ratios) {
		put(&pen, A_NORMAL, "counting...");
		return;
	}
	put_cache(&pen, "cache ");
	put(&pen, A_NORMAL, "  misses ");
	put(&pen, figure, "%.0f/s", screen->total.misses / seconds);
	put(&pen, A_NORMAL, "  refaults ");
	put(&pen, figure, "%.0f/s", screen->total.refaulted / page_size() / seconds);
	put(&pen, A_NORMAL, "  in %.1f s", seconds);
	if (screen->paused)
		put(&pen, screen->styles[STYLE_WARNING], "  PAUSED");

	pen = (struct pen){ screen, LINE_WAITED, 0 };
	put(&pen, A_NORMAL, "waited ");
	put(&pen, figure, "%-7s", format_duration(duration, screen->total.waited));
	put_outside_cache(&pen);
	put(&pen, A_NORMAL, "  hit ratio ");
	put(&pen, figure, "%-8s ", ratio);
	for (int age = MIN((int)screen->nr_ratios, room(&pen)) - 1; age >= 0; age--)
		put(&pen, figure, "%s",
		    bar(screen, screen->ratios[age] < 0 ? -1 :
				screen->ratios[age] * (TIMELINE_LEVELS - 1) + 0.5));
}

static void draw_finding(const struct screen *screen)
{
	char *text __autofree = text_printable(screen->headline ?: !screen->source->has_whole_cgroups ?
					       "for the cause of a wait, run: pagecachetop why" : "no finding");

	put_cell(&(struct pen){ screen, LINE_FINDING, 0 },
		 screen->styles[screen->headline ? STYLE_WARNING : STYLE_PLAIN], text, -getmaxx(stdscr));
}

static void draw_tabs(const struct screen *screen)
{
	const size_t rows = screen->query.report.count;
	struct pen pen = { screen, LINE_TABS, 0 };

	if (screen->focus.by) {
		put(&pen, A_NORMAL, "%s", screen->top->plural);
		put_name(&pen, " of ", screen->focus_name);
	}
	for (unsigned int i = 0; i <= NR_TOP_VIEWS && !screen->focus.by; i++) {
		const bool is_current = i == (screen->need ? NR_TOP_VIEWS : screen->top - top_views);

		put(&pen, is_current ? screen->styles[STYLE_FIGURE] : A_NORMAL,
		    is_current ? "[%u %s]" : " %u %s ", i + 1,
		    (i < NR_TOP_VIEWS ? top_views[i].groupings : need_views)->name);
	}
	put(&pen, A_NORMAL, "  %zu row%s by %s", rows, rows == 1 ? "" : "s",
	    screen->table->sort->name);
}

static void measure(const struct screen *screen, size_t end, int *widths)
{
	const struct columns *shown = &screen->table->columns;
	const int available = getmaxx(stdscr);
	size_t last = shown->count - 1;
	int excess;

	for (size_t i = 0; i < shown->count; i++)
		widths[i] = MAX(strlen(shown->at[i]->name), NUMBER_WIDTH);
	widen_to_rows(widths, &screen->query.report, screen->first, end);
	/* Columns that do not fit are dropped from the right, except for the last one. */
	for (size_t i = last; (excess = narrow_names(widths, shown, available)) > 0 && i;)
		widths[--i] = 0;
	if (field_is_text(shown->at[last]))
		widths[last] -= excess;
}

/* The headings, if @row is NULL. */
static void draw_row(struct pen pen, attr_t attributes, const struct row *row, const int *widths)
{
	const struct table *table = pen.screen->table;

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct field *column = table->columns.at[i];
		char *cell;

		/* A truncated number would be wrong. */
		if (!widths[i] || (!field_is_text(column) && widths[i] > room(&pen)))
			continue;
		cell = row ? table_cell(table, column, row) : heading_text(column);
		put_cell(&pen, attributes | (!row && column == table->sort ? A_UNDERLINE : 0), cell,
			 field_is_text(column) ? -widths[i] : widths[i]);
		put(&pen, attributes, " ");
		free(cell);
	}
	put(&pen, attributes, "%*s", MAX(room(&pen), 0), "");
}

static void draw_table(struct screen *screen, int bottom)
{
	size_t count = screen->query.report.shown, end;
	int widths[NR_FIELDS];

	screen->page = MAX(bottom - HEADER_LINES, 1);
	screen->selected = MIN(screen->selected, count ? count - 1 : 0);
	screen->first = MIN(screen->first, MIN(screen->selected, sub_or_zero(count, screen->page)));
	if (screen->selected >= screen->first + screen->page)
		screen->first = screen->selected - screen->page + 1;
	end = MIN(count, screen->first + MAX(bottom - HEADER_LINES, 0));

	report_prepare(&screen->query.report, screen->first, end);
	measure(screen, end, widths);
	draw_row((struct pen){ screen, LINE_HEADINGS, 0 }, screen->styles[STYLE_HEADING], NULL,
		 widths);
	for (size_t rank = screen->first; rank < end; rank++)
		draw_row((struct pen){ screen, HEADER_LINES + rank - screen->first, 0 },
			 screen->styles[rank == screen->selected ? STYLE_SELECTED : STYLE_PLAIN],
			 report_ranked(&screen->query.report, rank), widths);
}

/* Takes the line above *@bottom, unless the table needs it for its first row. */
static struct pen footer_line(const struct screen *screen, int *bottom)
{
	return (struct pen){ screen, *bottom > HEADER_LINES + 1 ? --*bottom : -1, 0 };
}

static void draw_shortage(const struct screen *screen, const struct shortage *shortage, int *bottom)
{
	char *lines[2];

	shortage_lines(shortage, lines);
	for (int i = 1; i >= 0; i--) {
		if (*lines[i]) {
			struct pen pen = footer_line(screen, bottom);

			put_cell(&pen, screen->styles[STYLE_WARNING], lines[i], -room(&pen));
		}
		free(lines[i]);
	}
}

/* Returns the first line that it took. */
static int draw_footer(const struct screen *screen)
{
	const struct interval *interval = &screen->source->interval;
	const size_t shortages = screen->top->needs & NEED_SUSPECTS && !screen->need ?
				 SHORTAGES_SHOWN : 0;
	int bottom = getmaxy(stdscr);
	struct pen pen = footer_line(screen, &bottom);
	char when[TIMESTAMP_MAX];

	if (shows_one_need(screen)) {
		put(&pen, A_NORMAL, "Esc back  p pause  ? help  q quit");
	} else if (screen->typing_when) {
		put_name(&pen, "go to: ", screen->when);
		put(&pen, A_NORMAL, "_  as 03:15, 2026-03-01 03:15 or 2h ago");
	} else if (screen->typing || *screen->search) {
		put_name(&pen, "filter: ", screen->search);
		put(&pen, A_NORMAL, screen->typing ? "_  Enter keeps, Esc clears" : "  Esc clears");
	} else if (screen->need) {
		put(&pen, A_NORMAL, "%sEsc back  g group  s sort  / filter  ? help  q quit",
		    screen->source->timeline ? "t next  T back  " : "");
	} else if (screen->source->timeline) {
		put(&pen, A_NORMAL,
		    "t next  T back  w worst  b go to  %s  Enter open  ? help  q quit",
		    screen->focus.by ? "Esc back" : "Tab view");
	} else {
		put(&pen, A_NORMAL, "%s  Enter open%s  s sort  / filter  p pause  ? help  q quit",
		    !screen->focus.by ? "Tab view" : "Esc back  Tab view",
		    !screen->focus.by && !(screen->table->view->by & BY_ANY_FILE) ?
		    "  n need" : "");
	}
	if (screen->message) {
		pen = footer_line(screen, &bottom);
		put_cell(&pen, screen->styles[STYLE_WARNING], screen->message, -room(&pen));
	}
	if (screen->source->interval.gap) {
		pen = footer_line(screen, &bottom);
		put(&pen, screen->styles[STYLE_WARNING],
		    "after a gap: nothing was recorded since %s",
		    format_timestamp(when, screen->source->timeline->at[screen->entry - 1].time));
	}
	for (size_t i = 0; i < MIN(shortages, interval->nr_shortages); i++)
		draw_shortage(screen, &interval->shortages[i], &bottom);
	return bottom;
}

static int chart_lines(int room)
{
	return MIN(MAX(room - CHART_FRAME_LINES, 0), CHART_LINES_MAX);
}

/* In the lines from @top up to @bottom. */
static void draw_need(const struct screen *screen, const struct workload_need *need, int top,
		      int bottom)
{
	char *summary __autofree = need_summary(&need->row, screen->table->bytes);
	char *chart __autofree = draw_chart(need, getmaxx(stdscr), chart_lines(bottom - top - 1));

	put(&(struct pen){ screen, top, 0 }, screen->styles[STYLE_FIGURE], "%s", summary);
	for (char *rest = chart; rest;)
		put(&(struct pen){ screen, ++top, 0 }, A_NORMAL, "%s", strsep(&rest, "\n"));
}

static void draw_one_need(const struct screen *screen, int bottom)
{
	const struct need_page *need = screen->need;

	put_name(&(struct pen){ screen, LINE_TABS, 0 }, "cache needed by ", need->name);
	if (need->prediction.count)
		draw_need(screen, &need->prediction.need, LINE_HEADINGS, bottom);
	else
		put(&(struct pen){ screen, LINE_HEADINGS, 0 }, A_NORMAL,
		    need->live.collector.source.interval.serial ? "no lookups" : "counting...");
}

/* The table of needs shares the screen with the curve of its selected row. */
static void draw_rows(struct screen *screen, int bottom)
{
	const struct report *report = &screen->query.report;
	const int middle = screen->need ? MAX(bottom * 5 / 11, HEADER_LINES + 1) : bottom;

	draw_table(screen, middle);
	if (screen->need && report->shown && middle < bottom)
		draw_need(screen, need_at(&screen->need->sizing.needs,
					  report->order[screen->selected].index), middle, bottom);
}

static void draw_help_line(struct pen *pen, const char *term, const char *help)
{
	*pen = (struct pen){ pen->screen, pen->y + 1, 0 };
	put(pen, pen->screen->styles[STYLE_FIGURE], "%-12s", term);
	put(pen, A_NORMAL, "%s", help);
}

static void draw_help(const struct screen *screen)
{
	static const struct {
		const char *keys, *help;
		enum { ALWAYS, NO_TIMELINE, IN_TIMELINE } when;
	} lines[] = {
		{ "t, T", "the next interval, or the one before; ] and [ go further", IN_TIMELINE },
		{ "w", "the incident that cost most time; again for the next worst", IN_TIMELINE },
		{ "b", "go to a time", IN_TIMELINE },
		{ "digit, Tab", "show another view; of an opened row, its waits or its use" },
		{ "Up, Down", "select a row; also PgUp, PgDn, Home, End, j and k" },
		{ "Enter", "open a row: its waits if it has any, else its processes or files" },
		{ "g", "group the rows another way, as by directory, container or cause" },
		{ "n", "draw how much cache the selected process or cgroup needs", NO_TIMELINE },
		{ "Esc", "clear the filter, or go back" },
		{ "s, <, >", "sort by another column; also Left and Right" },
		{ "/", "show only the rows that have some text" },
		{ "p, Space", "pause the screen; counting goes on", NO_TIMELINE },
		{ "q", "quit" },
	};
	const struct columns *shown = &screen->table->columns;
	struct pen pen = { screen, 0, 0 };

	put(&pen, A_NORMAL, "Figures are for %s interval. Any key leaves this help.",
	    screen->source->timeline ? "one" : "the last");
	pen.y++;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (lines[i].when != (screen->source->timeline ? NO_TIMELINE : IN_TIMELINE))
			draw_help_line(&pen, lines[i].keys, lines[i].help);
	pen.y++;
	for (size_t i = 0; i < shown->count; i++)
		draw_help_line(&pen, shown->at[i]->name, shown->at[i]->help);
}

void screen_draw(struct screen *screen)
{
	erase();
	if (!screen->helping && screen->nr_ratios)
		draw_finding(screen);
	if (screen->helping) {
		draw_help(screen);
	} else if (shows_one_need(screen)) {
		draw_summary(screen);
		draw_one_need(screen, draw_footer(screen));
	} else {
		(screen->source->timeline ? draw_timeline_summary : draw_summary)(screen);
		draw_tabs(screen);
		draw_rows(screen, draw_footer(screen));
	}
	write_guard_begin();
	refresh();
	write_guard_end();
}
