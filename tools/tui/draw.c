// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "output/fitting.h"
#include "tui/state.h"
#include "tui/timeline.h"
#include "mrc/mrc.h"
#include "views/shortages.h"

/* Lines of the summary, the tabs and the headings. */
#define HEADER_LINES	4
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
	return getmaxx(pen->screen->window) - pen->x;
}

static __printf(3, 4) void put(struct pen *pen, attr_t attributes, const char *format, ...)
{
	WINDOW *window = pen->screen->window;
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	if (room(pen) > 0 && wmove(window, pen->y, pen->x) == OK) {
		wattrset(window, attributes);
		waddnstr(window, text, text_prefix(text, room(pen)));
	}
	pen->x += text_width(text);
	free(text);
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
	char *text = text_printable(name);

	shorten_ids(text, false);
	put(pen, A_NORMAL, "%s", lead);
	put_cell(pen, pen->screen->styles[STYLE_FIGURE], text,
		 -MIN(text_width(text), MAX(room(pen), 0)));
	free(text);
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
	const size_t cursor = timeline_levels(screen->top->replay, screen->moment, levels, cells);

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
	const uint64_t stalled = pen->screen->top->activity.finished.machine.stalled[kind];

	if (stalled == UNKNOWN)
		return;
	put(pen, A_NORMAL, "%s", lead);
	put(pen, pen->screen->styles[STYLE_FIGURE], "%.0f%%",
	    MIN(stalled / 1e4 / MAX(pen->screen->report.interval, 0.001), 100));
}

static void draw_past_summary(const struct screen *screen)
{
	const struct summary *summary = &screen->summary;
	const attr_t figure = screen->styles[STYLE_FIGURE];
	char size[NUMBER_MAX], when[TIMESTAMP_MAX];
	struct pen pen = { screen, 0, 0 };

	put(&pen, screen->styles[STYLE_WARNING], "%s", format_timestamp(when, screen->report.time));
	put(&pen, A_NORMAL, " in %.1f s", screen->report.interval);
	put_name(&pen, "  cache ",
		 summary->cached == UNKNOWN ? "-" : format_size(size, summary->cached));
	put_name(&pen, "  dirty ", summary->dirty == UNKNOWN ? "-" : format_size(size, summary->dirty));
	put_pressure(&pen, "  io ", PRESSURE_IO_SOME);
	put_pressure(&pen, "  memory ", PRESSURE_MEMORY_SOME);
	pen = (struct pen){ screen, 1, 0 };
	put(&pen, A_NORMAL, "waited ");
	put(&pen, figure, "%-8s", format_duration(size, summary->waited));
	draw_timeline(screen, pen);
}

static void draw_summary(const struct screen *screen)
{
	const struct summary *summary = &screen->summary;
	attr_t figure = screen->styles[STYLE_FIGURE];
	struct pen pen = { screen, 0, 0 };
	char size[NUMBER_MAX], *ratio;

	if (!summary->nr_ratios) {
		put(&pen, A_NORMAL, "counting...");
		return;
	}
	put_name(&pen, "cache ", summary->cached == UNKNOWN ? "-" : format_size(size, summary->cached));
	put_name(&pen, "  dirty ", summary->dirty == UNKNOWN ? "-" : format_size(size, summary->dirty));
	put(&pen, A_NORMAL, "  misses ");
	put(&pen, figure, "%.0f/s", summary->misses);
	put(&pen, A_NORMAL, "  refaults ");
	put(&pen, figure, "%.0f/s", summary->refaults);
	put(&pen, A_NORMAL, "  in %.1f s", screen->report.interval);
	if (screen->paused)
		put(&pen, screen->styles[STYLE_WARNING], "  PAUSED");

	pen = (struct pen){ screen, 1, 0 };
	ratio = cell_text(column_find("hit_ratio"), &summary->lookups, false);
	put(&pen, A_NORMAL, "waited ");
	put(&pen, figure, "%-7s", format_duration(size, summary->waited));
	put(&pen, A_NORMAL, "  hit ratio ");
	put(&pen, figure, "%-8s ", ratio);
	free(ratio);
	for (int age = MIN((int)summary->nr_ratios, room(&pen)) - 1; age >= 0; age--)
		put(&pen, figure, "%s",
		    bar(screen, summary->ratios[age] < 0 ?
					-1 :
					summary->ratios[age] * (TIMELINE_LEVELS - 1) + 0.5));
}

static void draw_tabs(const struct screen *screen)
{
	const struct table *table = &screen->top->table;
	const size_t rows = screen->report.count + screen->report.unmade;
	struct pen pen = { screen, 2, 0 };

	if (screen->focus) {
		if (screen->focus->raw_name)
			activity_learn_file(&screen->top->activity, screen->focus, false);
		put(&pen, A_NORMAL, "%s", top_view_of(table)->plural);
		put_name(&pen, " of ", entity_text(screen->focus) ?: "?");
	} else {
		for (unsigned int place = 1; place <= top_view_count(); place++) {
			const struct view *view = &top_view_at(place)->view;
			const bool current = top_view_of(table)->place == place;

			put(&pen, current ? screen->styles[STYLE_FIGURE] : A_NORMAL,
			    current ? "[%u %s]" : " %u %s ", place, view->name);
		}
	}
	put(&pen, A_NORMAL, "  %zu row%s by %s", rows, rows == 1 ? "" : "s", table->sort->name);
}

static void measure(const struct screen *screen, size_t end, int *widths)
{
	const struct selection *shown = &screen->top->table.columns;
	const int available = getmaxx(screen->window);
	size_t last = shown->count - 1;
	int excess;

	for (size_t i = 0; i < shown->count; i++)
		widths[i] = MAX(strlen(shown->at[i]->name), NUMBER_WIDTH);
	widen_to_rows(widths, &screen->report, screen->first, end);
	/* Columns are left out from the right, but for the last. */
	for (size_t i = last; (excess = narrow_names(widths, shown, available)) > 0 && i;)
		widths[--i] = 0;
	if (column_is_text(shown->at[last]))
		widths[last] -= excess;
}

/* The headings, if @row is NULL. */
static void draw_row(struct pen pen, attr_t attributes, const struct row *row, const int *widths)
{
	const struct table *table = &pen.screen->top->table;

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = table->columns.at[i];
		char *cell;

		/* A number that is cut would be a wrong one. */
		if (!widths[i] || (!column_is_text(column) && widths[i] > room(&pen)))
			continue;
		cell = row ? table_cell(table, column, row) : heading_text(column);
		put_cell(&pen, attributes | (!row && column == table->sort ? A_UNDERLINE : 0), cell,
			 column_is_text(column) ? -widths[i] : widths[i]);
		put(&pen, attributes, " ");
		free(cell);
	}
	put(&pen, attributes, "%*s", MAX(room(&pen), 0), "");
}

static void draw_table(struct screen *screen, int bottom)
{
	size_t count = screen->report.shown, end;
	int widths[COLUMNS_MAX];

	screen->page = MAX(bottom - HEADER_LINES, 1);
	screen->selected = MIN(screen->selected, count ? count - 1 : 0);
	screen->first = MIN(screen->first, MIN(screen->selected, count - MIN(count, screen->page)));
	if (screen->selected >= screen->first + screen->page)
		screen->first = screen->selected - screen->page + 1;
	end = MIN(count, screen->first + MAX(bottom - HEADER_LINES, 0));

	measure(screen, end, widths);
	draw_row((struct pen){ screen, HEADER_LINES - 1, 0 }, screen->styles[STYLE_HEADING], NULL,
		 widths);
	for (size_t rank = screen->first; rank < end; rank++)
		draw_row((struct pen){ screen, HEADER_LINES + rank - screen->first, 0 },
			 screen->styles[rank == screen->selected ? STYLE_SELECTED : STYLE_PLAIN],
			 report_ranked(&screen->report, rank), widths);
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
	const struct shortage *shortage = screen->top->activity.finished.shortages;
	int bottom = getmaxy(screen->window);
	struct pen pen = footer_line(screen, &bottom);
	char when[TIMESTAMP_MAX];

	if (screen->need) {
		put(&pen, A_NORMAL, "Esc back  p pause  ? help  q quit");
	} else if (screen->typing_when) {
		put_name(&pen, "go to: ", screen->when);
		put(&pen, A_NORMAL, "_  as 03:15, 2026-03-01 03:15 or 2h ago");
	} else if (screen->typing || *screen->search) {
		put_name(&pen, "filter: ", screen->search);
		put(&pen, A_NORMAL, screen->typing ? "_  Enter keeps, Esc clears" : "  Esc clears");
	} else if (screen->top->replay) {
		put(&pen, A_NORMAL,
		    "t next  T back  w worst  b go to  %s  Enter open  ? help  q quit",
		    screen->focus ? "Esc back" : "Tab view");
	} else {
		put(&pen, A_NORMAL, "%s  Enter open%s  s sort  / filter  p pause  ? help  q quit",
		    !screen->focus ? "Tab view" : "Esc back  Tab view",
		    !screen->focus && top_view_of(&screen->top->table)->row_kind != ENTITY_FILE ?
		    "  n need" : "");
	}
	if (screen->message) {
		pen = footer_line(screen, &bottom);
		put_cell(&pen, screen->styles[STYLE_WARNING], screen->message, -room(&pen));
	}
	if (screen->top->replay && replay_gap(screen->top->replay, screen->moment)) {
		pen = footer_line(screen, &bottom);
		put(&pen, screen->styles[STYLE_WARNING],
		    "after a gap: nothing was recorded since %s",
		    format_timestamp(when, screen->top->replay->moments[screen->moment - 1].time));
	}
	for (int i = 0; i < SHORTAGES_SHOWN && shortage && shortage->shown; i++) {
		draw_shortage(screen, shortage, &bottom);
		shortage = shortage->hh.next;
	}
	return bottom;
}

static void draw_need(const struct screen *screen, int bottom)
{
	const struct need *need = screen->need;
	const int lines = bottom - HEADER_LINES - CHART_FRAME_LINES;
	struct pen pen = { screen, 2, 0 };
	char *text, *rest;

	put_name(&pen, "cache needed by ", need->name);
	pen = (struct pen){ screen, 3, 0 };
	if (!need->forecast.count) {
		put(&pen, A_NORMAL, need->measured ? "no lookups" : "counting...");
		return;
	}
	text = prediction_summary(&need->forecast, screen->top->table.bytes);
	put(&pen, screen->styles[STYLE_FIGURE], "%s", text);
	free(text);
	text = draw_chart(&need->forecast, getmaxx(screen->window), MIN(MAX(lines, 0), CHART_LINES_MAX));
	for (rest = text; rest;) {
		pen = (struct pen){ screen, pen.y + 1, 0 };
		put(&pen, A_NORMAL, "%s", strsep(&rest, "\n"));
	}
	free(text);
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
		enum { ALWAYS, LIVE, PAST } when;
	} lines[] = {
		{ "t, T", "the next interval, or the one before; ] and [ go further", PAST },
		{ "w", "the interval that lost most time; again for the next worst", PAST },
		{ "b", "go to a time", PAST },
		{ "digit, Tab", "show another view; of an opened row, its waits or its use" },
		{ "Up, Down", "select a row; also PgUp, PgDn, Home, End, j and k" },
		{ "Enter", "open a row: its waits if it has any, else its processes or files" },
		{ "g", "add up by container, pod or unit; in files, by directory or mount" },
		{ "n", "draw how much cache the selected process or cgroup needs", LIVE },
		{ "Esc", "clear the filter, or go back" },
		{ "s, <, >", "sort by another column; also Left and Right" },
		{ "/", "show only the rows that have some text" },
		{ "p, Space", "pause the screen; counting goes on", LIVE },
		{ "q", "quit" },
	};
	const struct selection *shown = &screen->top->table.columns;
	struct pen pen = { screen, 0, 0 };

	put(&pen, A_NORMAL, "Figures are for %s interval. Any key leaves this help.",
	    screen->top->replay ? "one" : "the last");
	pen.y++;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (lines[i].when != (screen->top->replay ? LIVE : PAST))
			draw_help_line(&pen, lines[i].keys, lines[i].help);
	pen.y++;
	for (size_t i = 0; i < shown->count; i++)
		draw_help_line(&pen, shown->at[i]->name, shown->at[i]->help);
}

void screen_draw(struct screen *screen)
{
	werase(screen->window);
	if (screen->helping) {
		draw_help(screen);
	} else if (screen->need) {
		draw_summary(screen);
		draw_need(screen, draw_footer(screen));
	} else {
		(screen->top->replay ? draw_past_summary : draw_summary)(screen);
		draw_tabs(screen);
		draw_table(screen, draw_footer(screen));
	}
	write_guard_begin();
	wrefresh(screen->window);
	write_guard_end();
}
