// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <langinfo.h>
#include <sys/ioctl.h>

#include "tui/tui.h"

#define FIRST_INTERVAL	0.5
#define ESCAPE_MS	25
#define ESCAPE		0x1b
#define RUBOUT		0x7f
#define CONTROL(key)	((key) & 0x1f)

static struct screen screen;
static const struct filter everything = FILTER_ALL;

static void take_message(const char *text, bool fatal)
{
	if (fatal) {
		endwin();
		return;
	}
	replace_text(&screen.message, xstrdup(text));
}

/* endwin() is not safe in a handler, but the process is lost anyway. */
static void restore_and_die(int number)
{
	endwin();
	raise(number);
}

static void catch_fatal_signals(void)
{
	const struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };
	struct sigaction old;

	for (int number = 1; number < NSIG; number++) {
		bool fatal = number != SIGCHLD && number != SIGCONT && number != SIGTSTP &&
			     number != SIGTTIN && number != SIGTTOU && number != SIGURG &&
			     number != SIGWINCH;

		if (fatal && !sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(number, &action, NULL);
	}
}

static bool open_terminal(void)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return false;
	text_use_locale();
	if (!newterm(NULL, stdout, stdin))
		return false;
	/* A terminal that cannot place the cursor, as "dumb". */
	if (!tigetstr("cup")) {
		endwin();
		return false;
	}
	catch_fatal_signals();
	divert_messages(take_message);
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	set_escdelay(ESCAPE_MS);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	screen.unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
	screen_choose_styles(&screen);
	return true;
}

/* We receive SIGWINCH instead of ncurses, and miss it while we are stopped. */
static void follow_size(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row || !size.ws_col ||
	    !is_term_resized(size.ws_row, size.ws_col))
		return;
	resizeterm(size.ws_row, size.ws_col);
}

/* Without all that a cgroup does, the cause of its waits cannot be told. */
static void find_headline(void)
{
	struct diagnosis diagnosis = { &everything };
	const struct finding *worst;

	if (screen.source->has_whole_cgroups)
		diagnose(&diagnosis, screen.source, 0);
	worst = next_costliest(&diagnosis, NULL);
	replace_text(&screen.headline, worst ? finding_headline(&worst->row) : NULL);
	diagnosis_clear(&diagnosis);
}

static void summarize(void)
{
	find_headline();
	screen.total = source_total(screen.source, ROWS_ACTIVITY, (struct focus){});
	screen.waits = source_total(screen.source, ROWS_WAITS, (struct focus){});
	memmove(screen.ratios + 1, screen.ratios, sizeof(screen.ratios) - sizeof(*screen.ratios));
	screen.ratios[0] = row_ratio(&screen.total, FIELD(hit_ratio));
	screen.nr_ratios = MIN(screen.nr_ratios + 1, HISTORY_MAX);
}

static bool matches_search(const struct row *row, const struct columns *shown)
{
	for (size_t i = 0; i < shown->count; i++) {
		char *cell __autofree = field_is_label(shown->at[i]) ?
					cell_text(shown->at[i], row, true) : NULL;

		if (cell && strcasestr(cell, screen.search))
			return true;
	}
	return false;
}

static void refresh_query(void)
{
	struct report *report = &screen.query.report;
	size_t found = 0;

	if ((screen.query_is_valid && screen.query_changes == screen.source->changes) ||
	    shows_one_need(&screen))
		return;
	screen.query_is_valid = true;
	screen.query_changes = screen.source->changes;
	if (screen.need)
		query_needs(&screen.query, &screen.need->sizing.needs, screen.table);
	else
		query_run(&screen.query, screen.source, screen.table, screen.focus);
	report_sort(report);
	if (!*screen.search)
		return;
	report_prepare(report, 0, report->count);
	for (size_t rank = 0; rank < report->count; rank++)
		if (matches_search(report_ranked(report, rank), &screen.table->columns))
			report->order[found++] = report->order[rank];
	report->count = found;
	report->shown = MIN(report->shown, found);
}

static void rows_changed(void)
{
	screen.query_is_valid = false;
	screen.selected = 0;
}

static void show_entry(size_t entry)
{
	replace_text(&screen.message, NULL);
	screen.entry = entry;
	screen.source->ops->seek(screen.source, entry);
	summarize();
	if (screen.need)
		need_advance(screen.need, screen.source, entry);
}

static void leave_need(void)
{
	need_close(screen.need);
	screen.need = NULL;
}

static void show_view(const struct top_view *top)
{
	unsigned int needs;

	leave_need();
	screen.top = top;
	screen.table = &screen.tables[top - top_views];
	needs = screen.table->needs | top->needs | NEED_WAITS | NEED_MACHINE | NEED_WORKLOAD |
		NEED_SUSPECTS;
	/* If a source cannot give both sums exactly, prefer those of the opened row. */
	if (screen.focus.by)
		needs = (needs & ~NEED_FILE_KEYS) | keys_need(screen.focus.by);
	source_set_needs(screen.source, needs);
	if (screen.source->timeline)
		show_entry(screen.entry);
	rows_changed();
}

static void show_all_of(const struct top_view *top)
{
	screen.focus = (struct focus){};
	show_view(top);
}

static void show_needs(const struct view *view)
{
	show_all_of(screen.top);
	screen.need = need_open_table(&screen.setup, view);
	if (!screen.need)
		return;
	screen.table = &screen.need->table;
	screen.paused = false;
	if (screen.source->timeline)
		show_entry(screen.entry);
}

/* Returns the index of its group, or SIZE_MAX if there is none. */
static size_t selected_row(struct row *row)
{
	const struct report *report = &screen.query.report;
	size_t index;

	refresh_query();
	if (screen.selected >= report->shown)
		return SIZE_MAX;
	index = report->order[screen.selected].index;
	report_prepare(report, screen.selected, screen.selected + 1);
	groups_sum(&screen.query.groups, index, 0, row);
	groups_name(&screen.query.groups, index, row);
	return index;
}

static void open_selected(void)
{
	const struct top_view *waits = &top_views[VIEW_WAIT];
	struct columns usual = {};
	struct focus focus;
	struct row row;
	const size_t index = selected_row(&row);

	focus = index == SIZE_MAX ? (struct focus){} : groups_focus(&screen.query.groups, index);
	if (!focus.by)
		return;
	/* The last of a view's own columns names its rows. */
	columns_add(&usual, screen.table->view->columns, screen.table->view);
	replace_text(&screen.focus_name,
		     xstrdup((focus.by == BY_FILE ? row.file :
			      row_text(&row, usual.at[usual.count - 1])) ?: "?"));
	*screen.search = '\0';
	if (!screen.focus.by)
		screen.focus_from = screen.top;
	screen.focus = focus;
	screen.focus_users = screen.top->opens;
	show_view(screen.top != waits && source_total(screen.source, ROWS_WAITS, focus).waited ?
		  waits : screen.focus_users);
}

static void open_need(void)
{
	struct row row;
	const bool has_row = selected_row(&row) != SIZE_MAX;

	screen.need = need_open(&screen.setup, screen.table->view->by,
				has_row ? &row : NULL);
	screen.paused &= !screen.need;
}

/* An opened row has two views: its waits, and its processes or files. */
static void next_view(int by)
{
	if (screen.focus.by)
		show_view(screen.top == screen.focus_users ? &top_views[VIEW_WAIT] :
			  screen.focus_users);
	else
		show_view(&top_views[(screen.top - top_views + NR_TOP_VIEWS + by) % NR_TOP_VIEWS]);
}

/* Unless the user chose otherwise, the screen also shows the time lost, and sorts by that. */
static void add_waited(struct table *table)
{
	if (table->column_list || table->all_columns || !view_has(table->view, FIELD(waited)))
		return;
	table->column_list = "+waited";
	table->sort_name = table->sort_name ?: table->view->rows == ROWS_ACTIVITY ? "waited" : NULL;
	table_choose(table, table->view);
}

static struct table fresh_table(const struct view *view)
{
	const struct table *given = screen.setup.table;
	struct table table = {
		.bytes = given->bytes, .limit = given->limit_given ? given->limit : 0,
		.limit_given = true, .depth = view->by == BY_DIR ? given->depth : SIZE_MAX,
	};

	table_choose(&table, view);
	add_waited(&table);
	return table;
}

static void next_grouping(void)
{
	static const char *const keys[] = { NULL, "cause", "command", "cgroup", "dir" };
	const struct top_view *top = screen.top;
	const struct view *view = screen.table->view;

	if (screen.need)
		show_needs(view[1].name ? view + 1 : need_views);
	if (!top->by_usage || screen.focus.by || view->alternatives)
		return;
	if (top->takes_any_keys) {
		const char *key = keys[++screen.groupings[top - top_views] % ARRAY_SIZE(keys)];

		view = key ? top_view_by(top, key) : top->groupings;
	} else {
		view = view[1].name ? view + 1 : top->groupings;
	}
	*screen.table = fresh_table(view);
	show_view(top);
}

static void go_back(void)
{
	if (*screen.search) {
		*screen.search = '\0';
		rows_changed();
	} else if (screen.focus.by || screen.need) {
		show_all_of(screen.need ? screen.top : screen.focus_from);
	}
}

static void move_sort(int by)
{
	struct table *table = screen.table;
	size_t count = table->columns.count, at = 0;

	while (at < count && table->columns.at[at] != table->sort)
		at++;
	table->sort = table->columns.at[at < count ? (at + count + by) % count : 0];
	rows_changed();
}

/* Returns false once @text is finished. Esc leaves it empty. */
static bool edit(char *text, int key)
{
	size_t length = key == ESCAPE ? 0 : strlen(text);

	if (key == KEY_BACKSPACE || key == RUBOUT || key == CONTROL('H')) {
		/* All the bytes of a UTF-8 character. */
		while (length && (text[--length] & 0xc0) == 0x80 && screen.unicode)
			;
	} else if (key >= ' ' && key <= UINT8_MAX && length < SEARCH_MAX - 1) {
		text[length++] = key;
	}
	text[length] = '\0';
	return key != '\r' && key != KEY_ENTER && key != ESCAPE;
}

static void type(int key)
{
	screen.typing = edit(screen.search, key);
	if (screen.typing || key == ESCAPE)
		rows_changed();
}

/* A time without a date means its last occurrence in the recording. */
static void type_when(int key)
{
	const struct timeline *timeline = screen.source->timeline;
	const struct timeline_entry *first = timeline->at, *last = first + timeline->count - 1,
		*at = first;
	const struct timestamp_context context = { .now = wall_time(), .latest = last->time };
	char from[TIMESTAMP_MAX], to[TIMESTAMP_MAX];
	const char *problem;
	uint64_t when;

	screen.typing_when = edit(screen.when, key);
	if (screen.typing_when || !*screen.when)
		return;
	problem = parse_timestamp(screen.when, &context, &when);
	if (problem) {
		note("%s", problem);
		return;
	}
	while (at < last && at->time < when)
		at++;
	show_entry(at - first);
	if (when > at->time || when + 1000 <= at->start)
		note("not recorded; this spans %s to %s", format_timestamp(from, first->start),
		     format_timestamp(to, last->time));
}

static void go_to_incident(void)
{
	if (!screen.incidents.selection) {
		screen.incidents.selection = &everything;
		source_set_needs(screen.source, WHY_NEEDS);
		diagnose_timeline(&screen.incidents, screen.source);
	}
	screen.incident = next_costliest(&screen.incidents, screen.last_key == 'w' ? screen.incident : NULL);
	screen.entry = screen.incident ? screen.incident->worst : screen.entry;
	show_view(screen.top);
	if (screen.incident)
		note("%s of %s, %s to %s", screen.incident->row.finding, screen.incident->row.victim,
		     WHEN_TEXT(screen.incident->row.since), WHEN_TEXT(screen.incident->row.until));
	else
		note("no %sincident in this span", screen.incidents.findings.count ? "other " : "");
}

/* Returns false if @key means the same with a timeline as without. */
static bool move_in_time(int key)
{
	const struct timeline *timeline = screen.source->timeline;
	const size_t stride = MAX(timeline->count / getmaxx(stdscr), 6);
	const size_t at = screen.entry, last = timeline->count - 1;

	if (key == 't' || key == '.' || key == ']')
		show_entry(MIN(at + (key == ']' ? stride : 1), last));
	else if (key == 'T' || key == ',' || key == '[')
		show_entry(sub_or_zero(at, key == '[' ? stride : 1));
	else if (key == 'w')
		go_to_incident();
	else if (key == 'b')
		*screen.when = '\0';
	else
		return key == 'n' || key == 'p' || key == ' ';
	screen.typing_when = key == 'b';
	return true;
}

static void move_selection(int key)
{
	size_t *selected = &screen.selected;

	if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
		*selected += key == KEY_NPAGE ? screen.page : 1;
	else if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
		*selected -= MIN(*selected, key == KEY_PPAGE ? screen.page : 1);
	else if (key == KEY_HOME || key == KEY_END)
		*selected = key == KEY_END ? screen.query.report.shown : 0;
}

static void handle_key(int key)
{
	switch (key) {
	case '1' ... '0' + NR_TOP_VIEWS:
		show_all_of(&top_views[key - '1']);
		break;
	case '1' + NR_TOP_VIEWS:
		show_needs(need_views);
		break;
	case '\t':
	case KEY_BTAB:
		next_view(key == '\t' ? 1 : -1);
		break;
	case '\r':
	case KEY_ENTER:
		if (!screen.need)
			open_selected();
		break;
	case ESCAPE:
	case RUBOUT:
	case KEY_BACKSPACE:
		go_back();
		break;
	case 's':
	case '>':
	case KEY_RIGHT:
		move_sort(1);
		break;
	case '<':
	case KEY_LEFT:
		move_sort(-1);
		break;
	case '/':
		screen.typing = true;
		break;
	case 'g':
		next_grouping();
		break;
	case 'n':
		if (!screen.need)
			open_need();
		break;
	case 'p':
	case ' ':
		screen.paused = !screen.paused;
		break;
	case '?':
	case 'h':
	case KEY_F(1):
		screen.helping = true;
		break;
	case 'q':
	case KEY_F(10):
		screen.done = true;
		break;
	case CONTROL('L'):
		clearok(stdscr, true);
		break;
	default:
		move_selection(key);
	}
}

static void read_keys(void)
{
	int key;

	/* The terminal is gone, and SIGHUP was ignored. */
	screen.done = !isatty(STDIN_FILENO);
	while (!screen.done && (key = getch()) != ERR) {
		if (key == KEY_RESIZE)
			continue;
		if (screen.helping)
			screen.helping = false;
		else if (screen.typing)
			type(key);
		else if (screen.typing_when)
			type_when(key);
		else if (shows_one_need(&screen) && key == ESCAPE)
			leave_need();
		else if (screen.source->timeline ? !move_in_time(key) :
			 !shows_one_need(&screen) || (key <= UINT8_MAX && strchr("p q?h", key)))
			handle_key(key);
		screen.last_key = key;
	}
}

static void read_signals(void)
{
	int number;

	while ((number = signals_next(screen.setup.signals, NULL)))
		screen.done |= is_termination_signal(number);
}

static void start(const struct screen_setup *setup)
{
	struct table *table = &screen.tables[setup->top - top_views];

	screen.setup = *setup;
	screen.source = setup->source;
	for (size_t i = 0; i < NR_TOP_VIEWS; i++)
		screen.tables[i] = fresh_table(top_views[i].groupings);
	*table = *setup->table;
	table->limit = table->limit_given ? table->limit : 0;
	table->limit_given = true;
	add_waited(table);
	if (setup->signals->fd < 0)
		signals_open(setup->signals);
	screen.entry = screen.source->timeline ? screen.source->timeline->initial : 0;
	show_view(setup->top);
}

static void advance(void)
{
	replace_text(&screen.message, NULL);
	screen.source->ops->advance(screen.source);
	summarize();
	if (screen.need)
		need_advance(screen.need, screen.source, 0);
}

bool screen_run(const struct screen_setup *setup)
{
	double deadline = monotonic_time() + MIN(setup->delay, FIRST_INTERVAL);

	if (!open_terminal())
		return false;
	start(setup);
	while (!screen.done) {
		struct pollfd fds[] = { { setup->signals->fd, POLLIN }, { STDIN_FILENO, POLLIN } };
		struct source *source = screen.need && !screen.source->timeline ?
					&screen.need->live.collector.source : screen.source;

		follow_size();
		refresh_query();
		screen_draw(&screen);
		/* Counting goes on in a pause, which becomes part of a long interval. */
		source->ops->wait(source, fds,
				  screen.paused || source->timeline ? INFINITY : deadline);
		if (fds[0].revents) {
			read_signals();
		} else if (fds[1].revents) {
			read_keys();
		} else if (setup->reports && screen.source->interval.serial == setup->reports) {
			screen.done = true;
		} else {
			advance();
			deadline = monotonic_time() + setup->delay;
		}
	}
	leave_need();
	write_guard_begin();
	endwin();
	write_guard_end();
	divert_messages(NULL);
	if (screen.message)
		note("%s", screen.message);
	return true;
}
