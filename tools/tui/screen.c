// SPDX-License-Identifier: GPL-2.0
#include <langinfo.h>
#include <sys/ioctl.h>

#include "lib/lib.h"
#include "tui/screen.h"
#include "tui/state.h"
#include "tui/timeline.h"
#include "views/time-lost.h"

/* Further rows are made only for a user who scrolls near them, or searches. */
#define ROWS_IN_REACH	256
#define FIRST_INTERVAL	0.5
#define ESCAPE_MS	25
#define ESCAPE		0x1b
#define RUBOUT		0x7f
#define CONTROL(key)	((key) & 0x1f)

static struct screen screen;

static void take_message(const char *text, bool fatal)
{
	if (fatal) {
		endwin();
		return;
	}
	free(screen.message);
	screen.message = xstrdup(text);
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
	screen.window = newwin(0, 0, 0, 0);
	/* A terminal that cannot place the cursor, as "dumb". */
	if (!screen.window || !tigetstr("cup")) {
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
	keypad(screen.window, true);
	nodelay(screen.window, true);
	screen.unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
	screen_choose_styles(&screen);
	return true;
}

/* SIGWINCH comes to us and not to ncurses, and not at all while we are stopped. */
static void follow_size(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row || !size.ws_col ||
	    !is_term_resized(size.ws_row, size.ws_col))
		return;
	resizeterm(size.ws_row, size.ws_col);
	wresize(screen.window, size.ws_row, size.ws_col);
}

static void summarize(struct summary *summary, const struct interval *interval)
{
	const struct machine_stats machine = screen.top->replay ? interval->machine :
								    read_machine_stats();
	double seconds = MAX(interval->end - interval->start, 0.001), lookups;
	uint64_t pages[PCT_NR_COUNTS] = {};

	summary->cached = machine.cached;
	summary->dirty = machine.dirty;
	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next)
		for (int i = 0; i < PCT_NR_COUNTS && usage->key.roles & ROLE_DOER; i++)
			pages[i] += usage->counts[i];
	summary->misses = pages[PCT_MISSES] / seconds;
	summary->refaults = pages[PCT_REFAULTED] / seconds;

	lookups = lookups_in(pages);
	summary->lookups = (struct row){
		.lookups = lookups, .counts[PCT_HITS] = pages[PCT_HITS], .unseen_hits = pages[PCT_FAULTS],
	};
	summary->waited = time_lost(interval, NULL).waited;
	memmove(summary->ratios + 1, summary->ratios, sizeof(summary->ratios) - sizeof(double));
	summary->ratios[0] = lookups ? pages[PCT_HITS] / lookups : -1;
	summary->nr_ratios = MIN(summary->nr_ratios + 1, HISTORY_MAX);
}

static bool matches_search(const struct row *row, const struct selection *shown)
{
	for (size_t i = 0; i < shown->count; i++) {
		char *cell = column_is_label(shown->at[i]) ? cell_text(shown->at[i], row, true) : NULL;
		bool found = cell && strcasestr(cell, screen.search);

		free(cell);
		if (found)
			return true;
	}
	return false;
}

static size_t rows_wanted(void)
{
	if (*screen.search)
		return 0;
	if (screen.top->table.limit)
		return screen.top->table.limit;
	return screen.selected + 2 * screen.page < ROWS_IN_REACH ? ROWS_IN_REACH : 0;
}

static void refresh_report(void)
{
	struct top *top = screen.top;
	struct groups *groups = &top->groups;
	double as_of = top->replay ? top->activity.finished.serial :
				     MAX(top->activity.running.end, top->activity.running.start);

	if ((screen.report_as_of == as_of && top->rows_wanted == rows_wanted()) || screen.need)
		return;
	top->rows_wanted = rows_wanted();
	screen.report_as_of = as_of;
	report_free(&screen.report);
	screen.report = top_report(top, screen.focus);
	if (*screen.search) {
		screen.report.count = 0;
		for (size_t i = 0; i < groups->count; i++)
			if (matches_search(report_row(&screen.report, i), &top->table.columns))
				groups->at[screen.report.count++] = groups->at[i];
		groups->count = screen.report.count;
	}
	top_sort(&screen.report);
}

static void rows_changed(void)
{
	screen.report_as_of = 0;
	screen.selected = 0;
}

static void show_moment(size_t moment)
{
	struct top *top = screen.top;

	free(screen.message);
	screen.message = NULL;
	screen.moment = moment;
	top_load(top, moment, moment + 1, screen.focus);
	summarize(&screen.summary, &top->activity.finished);
}

static void show_view(const struct top_view *view, struct entity *focus)
{
	struct top *top = screen.top;

	if (focus && !screen.focus)
		screen.focus_from = top_view_of(&top->table);
	if (focus)
		focus->holders++;
	if (screen.focus)
		screen.focus->holders--;
	screen.focus = focus;
	screen.tables[top_view_of(&top->table)->place] = top->table;
	top->table = screen.tables[view->place];
	top_follow_view(top);
	top->activity.shows_waits = true;
	if (top->replay)
		show_moment(screen.moment);
	rows_changed();
}

/* What the selected row is about, or NULL. */
static struct entity *selected_entity(void)
{
	struct usage_key key;

	refresh_report();
	if (screen.selected >= screen.report.shown)
		return NULL;
	key = groups_key(&screen.top->groups, screen.report.order[screen.selected].index);
	return key_entity(&key, top_view_of(&screen.top->table)->row_kind);
}

static void open_selected(void)
{
	const struct top_view *view = top_view_of(&screen.top->table), *waits = top_view_named("wait");
	struct entity *focus = selected_entity();

	if (!focus)
		return;
	*screen.search = '\0';
	screen.focus_users = top_view_named(view->opens);
	show_view(view != waits && time_lost(&screen.top->activity.finished, focus).waited ?
		  waits : screen.focus_users, focus);
}

/* Of one file, process or cgroup there are two: its waits, and the other. */
static void next_view(int by)
{
	const struct top_view *view = top_view_of(&screen.top->table);
	size_t count = top_view_count();

	if (screen.focus)
		show_view(view == screen.focus_users ? top_view_named("wait") : screen.focus_users,
			  screen.focus);
	else
		show_view(top_view_at((view->place - 1 + count + by) % count + 1), NULL);
}

/* Where the user chose no columns, the screen shows one more than a report. */
static void add_waited(struct table *table)
{
	if (table->column_list || table->all_columns || !view_has(table->view, column_find("waited")))
		return;
	table->column_list = "+waited";
	table_choose(table, table->view);
}

static struct table fresh_table(const struct top_view *view)
{
	const struct table *like = &screen.top->table;
	struct table table = { .bytes = like->bytes, .limit = like->limit, .limit_given = true };

	table_choose(&table, &view->view);
	add_waited(&table);
	return table;
}

static void next_grouping(void)
{
	const struct top_view *view = top_view_of(&screen.top->table);
	const struct top_view *const *all = top_view_at(view->place)->by_views, *const *at = all;

	if (!all || screen.focus)
		return;
	while (*at && *at++ != view)
		;
	screen.top->table = fresh_table(*at ?: *all);
	show_view(view, NULL);
}

static void go_back(void)
{
	if (*screen.search) {
		*screen.search = '\0';
		rows_changed();
	} else if (screen.focus) {
		show_view(screen.focus_from, NULL);
	}
}

static void move_sort(int by)
{
	struct table *table = &screen.top->table;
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

/* A time with no date is the last such in the span. */
static void type_when(int key)
{
	const struct replay *replay = screen.top->replay;
	const struct moment *first = replay->moments, *last = first + replay->count - 1;
	const struct timestamp_context context = { .now = wall_time(), .latest = last->time };
	char from[TIMESTAMP_MAX], to[TIMESTAMP_MAX];
	const char *problem;
	uint64_t when;

	screen.typing_when = edit(screen.when, key);
	if (screen.typing_when || !*screen.when)
		return;
	problem = parse_timestamp(screen.when, &context, &when);
	if (!problem)
		show_moment(replay_find(replay, when));
	if (problem)
		note("%s", problem);
	else if (when > replay->moments[screen.moment].time ||
		 when + 1000 <= replay->moments[screen.moment].start)
		note("not recorded; this spans %s to %s", format_timestamp(from, first->start),
		     format_timestamp(to, last->time));
}

/* Returns false if @key is none of a replay's own. */
static bool move_in_time(int key)
{
	const struct replay *replay = screen.top->replay;
	const size_t stride = MAX(replay->count / getmaxx(screen.window), 6);
	const size_t at = screen.moment, last = replay->count - 1;

	if (key == 't' || key == '.' || key == ']')
		show_moment(MIN(at + (key == ']' ? stride : 1), last));
	else if (key == 'T' || key == ',' || key == '[')
		show_moment(at - MIN(key == '[' ? stride : 1, at));
	else if (key == 'w')
		show_moment(timeline_next_worst(replay, at, screen.last_key == 'w'));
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
		*selected = key == KEY_END ? screen.report.shown + screen.report.unmade : 0;
}

static void obey(int key)
{
	switch (key) {
	case '1' ... '9':
		if (top_view_at(key - '0'))
			show_view(top_view_at(key - '0'), NULL);
		break;
	case '\t':
	case KEY_BTAB:
		next_view(key == '\t' ? 1 : -1);
		break;
	case '\r':
	case KEY_ENTER:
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
		screen.need = need_open(&screen.top->activity.channel, selected_entity(),
					top_view_of(&screen.top->table)->row_kind);
		screen.paused &= !screen.need;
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
		clearok(screen.window, true);
		break;
	default:
		move_selection(key);
	}
}

static void leave_need(void)
{
	need_close(screen.need);
	screen.need = NULL;
}

static void read_keys(void)
{
	int key;

	/* The terminal is gone, and SIGHUP was ignored. */
	screen.done = !isatty(STDIN_FILENO);
	while (!screen.done && (key = wgetch(screen.window)) != ERR) {
		if (key == KEY_RESIZE)
			continue;
		if (screen.helping)
			screen.helping = false;
		else if (screen.typing)
			type(key);
		else if (screen.typing_when)
			type_when(key);
		else if (screen.need && key == ESCAPE)
			leave_need();
		else if (screen.top->replay ? !move_in_time(key) :
			 !screen.need || (key <= UINT8_MAX && strchr("p q?h", key)))
			obey(key);
		screen.last_key = key;
	}
}

static void read_signals(void)
{
	int number;

	while ((number = signals_next(&screen.top->signals, NULL)))
		screen.done |= is_termination_signal(number);
}

static void choose_tables(struct top *top)
{
	if (!top->table.limit_given)
		top->table.limit = 0;
	top->table.limit_given = true;
	add_waited(&top->table);
	top->activity.shows_waits = true;
	for (size_t i = 1; i <= top_view_count(); i++)
		screen.tables[i] = fresh_table(top_view_at(i));
}

bool top_screen(struct top *top)
{
	const struct pollfd keys = { .fd = STDIN_FILENO, .events = POLLIN };
	double deadline = top->activity.running.start + MIN(top->delay, FIRST_INTERVAL);

	screen.top = top;
	if (!open_terminal())
		return false;
	choose_tables(top);
	if (top->replay) {
		signals_open(&top->signals);
		show_moment(top->replay->since ? 0 : top->replay->count - 1);
	}
	while (!screen.done) {
		enum top_event event;

		follow_size();
		refresh_report();
		screen_draw(&screen);
		/* Counting goes on in a pause, which becomes part of a long interval. */
		event = top_wait_for(top, screen.need ? &screen.need->activity : &top->activity,
				     screen.paused ? INFINITY : deadline, keys);
		if (event == TOP_SIGNAL) {
			read_signals();
		} else if (event == TOP_DESCRIPTOR) {
			read_keys();
		} else if (top->reports && top->activity.finished.serial == top->reports) {
			screen.done = true;
		} else {
			free(screen.message);
			screen.message = NULL;
			activity_finish_interval(&top->activity);
			summarize(&screen.summary, &top->activity.finished);
			if (screen.need)
				need_finish_interval(screen.need);
			deadline = monotonic_time() + top->delay;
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
