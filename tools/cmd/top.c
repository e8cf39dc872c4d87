// SPDX-License-Identifier: GPL-2.0
/* pagecachetop file|process|cgroup|eviction|wait: the options, and the plain reports. */
#include "lib/lib.h"
#include "cmd/commands.h"
#include "cmd/past.h"
#include "cmd/watch.h"
#include "output/fitting.h"
#include "tui/screen.h"
#include "views/series.h"
#include "views/shortages.h"
#include "views/time-lost.h"
#include "views/wanted.h"

#define DEFAULT_DELAY	2

static struct watch watch = { .top.depth = SIZE_MAX };
static struct top *const top = &watch.top;
static bool batch;
static struct replay replay;

static const struct top_view *choose_grouping(const struct top_view *view, unsigned int by)
{
	const struct top_view *chosen = view->by_views ? view->by_views[by] : view;
	const enum group_by needed = view->to_depth ? view->to_depth->by : GROUP_NONE;

	if (top->depth == SIZE_MAX || chosen == view->to_depth)
		return chosen;
	if (by || needed != GROUP_ANCESTOR)
		fail_usage("--depth goes with --by %s", view->to_depth->view.labels);
	return view->to_depth;
}

static void print_columns(const struct top_view *view, const char *example)
{
	struct view all[GROUP_MOUNT + 1] = { view->view };
	size_t count = 1;

	for (; view->by_views && view->by_views[count]; count++)
		all[count] = view->by_views[count]->view;
	table_help(all, count, example);
}

/* Returns the view to show, or NULL if it was help that was wanted. */
static const struct top_view *parse(int argc, char **argv, const struct top_view *view)
{
	unsigned int by = 0;
	const struct arg args[] = {
		{ "-b, --batch", "plain reports, also on a terminal", .flag = &batch },
		{ "-d, --delay SECONDS", "time between reports (default 2)", .seconds = &top->delay },
		watch_table_arg(&watch),
		{}
	};
	const struct arg grouping[] = {
		{ view->by_usage ? "--depth N" : NULL,
		  view->row_kind == ENTITY_FILE ? "with --by dir, add up what is over N levels down" :
						  "add up the cgroups that are over N levels down",
		  .count = &top->depth, .max = SIZE_MAX - 1 },
		{ view->by_usage, .choice = &by },
		{}
	};
	char *about = xasprintf("Usage: pagecachetop %s [OPTIONS] [-- COMMAND...]\n%s\n%s",
				argv[0], view->about,
				"With COMMAND: one report on it and its children, on standard error.");
	char *example = xasprintf("Example: sudo pagecachetop %s %s", argv[0], view->example);
	bool parsed = parse_args(argc, argv, &(struct syntax){
		about, { args, watch_args(&watch), grouping, selector_args(&top->activity.filter.selector),
			 replay_args(&replay), table_args(&top->table) }, true
	});

	if (parsed)
		watch_take_command(&watch, argc, argv);
	else
		print_columns(view, example);
	free(example);
	free(about);
	return parsed ? choose_grouping(view, by) : NULL;
}

static void write_total_line(struct output *out, const struct report *report)
{
	char *clock = cell_text(column_find("time"), &report->total, false), *figures = xstrdup("");
	struct selection totals;
	char when[TIMESTAMP_MAX];

	report_total_columns(report, &totals);
	for (size_t i = 0; i < totals.count; i++) {
		char *cell = cell_text(totals.at[i], &report->total, report->table->bytes);
		char *longer = xasprintf("%s%s %s %s", figures, i ? "," : ":", totals.at[i]->name, cell);

		free(cell);
		free(figures);
		figures = longer;
	}
	write_line(out, "total of %.1f s up to %s%s", report->interval,
		   top->replay ? format_timestamp(when, report->time) : clock, figures);
	free(figures);
	free(clock);
}

static void write_time_lost(struct output *out, const struct report *report)
{
	const struct time_lost lost = time_lost(&top->activity.finished, NULL);
	const double seconds = lost.waited / 1e9;
	char *name;

	activity_learn_file(&top->activity, lost.file, false);
	name = text_printable(lost.file && !lost.mostly_reclaim ? entity_text(lost.file) ?: "" : "");
	shorten_ids(name, true);
	write_line(out, "waited %.*f s of %.*f s for the cache%s%s%s", seconds && seconds < 1 ? 3 : 1,
		   seconds, report->interval < 1 ? 3 : 1, report->interval,
		   seconds > report->interval ? ", in several threads" : "",
		   lost.mostly_reclaim ? "; most to free memory" : *name ? "; most for " : "", name);
	free(name);
}

static void append(struct output *out, const struct report *report)
{
	const struct interval *interval = &top->activity.finished;

	if (top->table.format == FORMAT_JSON && top->activity.has_suspects)
		shortages_write_json(out, interval);
	if (top->table.format == FORMAT_JSON && top->replay)
		past_write_json(out, &interval->machine);
	if (top->table.format != FORMAT_TABLE)
		return;
	write_total_line(out, report);
	for (const struct shortage *at = interval->shortages; at && at->shown; at = at->hh.next) {
		char *lines[2];

		shortage_lines(at, lines);
		write_line(out, "%s", lines[0]);
		if (*lines[1])
			write_line(out, "%s", lines[1]);
		free(lines[0]);
		free(lines[1]);
	}
	if (watch.command)
		write_time_lost(out, report);
	else
		output_char(out, '\n');
}

static void print_report(int fd)
{
	static struct series series;
	struct report report;

	report = top_report(top, NULL);
	report.continued = top->activity.finished.serial > 1;
	report.append = append;
	if (top->table.format == FORMAT_PROMETHEUS)
		series_update(&series, &top->groups, &top->activity, &report);
	else
		top_sort(&report);
	report_print(&report, fd);
	report_free(&report);
}

static bool may_show_screen(void)
{
	return !batch && top->table.format == FORMAT_TABLE && !top->table.output_file;
}

static char *start(unsigned int flags)
{
	const bool tells_time_lost = watch.command && table_is_for_people(&top->table);

	top->rows_wanted = top->table.limit;
	top_follow_view(top);
	top->activity.shows_waits |= tells_time_lost;
	if (!wants_files(&top->table, &top->activity) && !tells_time_lost &&
	    !(may_show_screen() && isatty(STDOUT_FILENO)))
		flags |= PCT_START_NO_FILES;
	return activity_start(&top->activity, flags);
}

static bool shows_screen(void)
{
	return may_show_screen() && top_screen(top);
}

static int look_back(void)
{
	if (watch.command)
		fail_usage("--from shows what was recorded, and runs no command");
	if (replay.sums && top->delay)
		fail_usage("--sum makes one report; leave out -d");
	replay_open(&replay);
	top->activity.filter.pids = watch.pids;
	replay_attach(&replay, &top->activity, &watch.paths);
	top->replay = &replay;
	top_follow_view(top);
	if (!replay.sums && !top->delay && !top->reports && shows_screen())
		return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
	return past_print(top, print_report);
}

int cmd_top(int argc, char **argv)
{
	const struct top_view *view = parse(argc, argv, top_view_named(argv[0]));

	if (!view)
		return STATUS_DONE;
	table_choose(&top->table, &view->view);
	if (top->table.format == FORMAT_PROMETHEUS)
		series_choose_columns(&top->table);
	if (replay_is_wanted(&replay))
		return look_back();

	top->delay = top->delay ?: DEFAULT_DELAY;
	watch.start = start;
	watch.print = print_report;
	watch_open(&watch);
	if (watch.command)
		return watch_command(&watch);
	watch_start(&watch, 0);
	if (shows_screen())
		return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
	return watch_intervals(&watch);
}
