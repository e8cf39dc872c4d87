// SPDX-License-Identifier: GPL-2.0
/* pagecachetop file|process|cgroup|eviction|wait: the options, and the plain reports. */
#include "cmd/cmd.h"
#include "source/recording/replay.h"
#include "tui/tui.h"

#define DEFAULT_DELAY	2

static struct watch watch;
static struct table *const table = &watch.table;
static struct replay replay;
static bool batch;

static void check_depth(const struct top_view *top, const struct view *view)
{
	const unsigned int allowed = top == &top_views[VIEW_FILE] ? BY_DIR :
				     top == &top_views[VIEW_CGROUP] ? BY_CGROUP :
				     BY_DIR | BY_CGROUP;

	if (table->depth != SIZE_MAX &&
	    (!(view->by & allowed) || (top->takes_any_keys && view == top->groupings)))
		fail_usage("--depth goes with --by %s", allowed == BY_DIR ? "dir" :
			   allowed == BY_CGROUP ? "cgroup" : "dir or --by cgroup");
}

static void print_columns(const struct top_view *top, const char *name)
{
	char *example __autofree = xasprintf("Example: sudo pagecachetop %s %s", name,
					     top->example);

	if (top->takes_any_keys)
		puts("Keys: cause command file label dir mount cgroup container pod unit");
	table_help(top->groupings, count_views(top->groupings), example);
}

/* Returns the view to show, or NULL after printing the help. */
static const struct view *parse(int argc, char **argv, const struct top_view *top)
{
	const struct view *view;
	const char *keys = NULL;
	unsigned int by = 0;
	const struct arg args[] = {
		{ "-b, --batch", "print plain reports, also on a terminal", .flag = &batch },
		{ "-d, --delay SECONDS", "time between reports (default 2)",
		  .seconds = &watch.live.delay },
		watch_table_arg(&watch),
		{}
	};
	const struct arg grouping[] = {
		{ top->by_usage, "what to add up in one row",
		  .text = top->takes_any_keys ? &keys : NULL, .choice = &by },
		{ "--depth N", "go at most N levels down in directories or cgroups",
		  .count = &table->depth, .max = SIZE_MAX - 1 },
		{}
	};
	char *about __autofree =
		xasprintf("Usage: pagecachetop %s [OPTIONS] [-- COMMAND...]\n%s\n%s", argv[0],
			  top->about,
			  "With COMMAND, print one report on it and its children, on standard error.");

	if (!parse_args(argc, argv, &(struct syntax){ about, {
		args, watch_args(&watch), selector_args(&watch.filter.selector), grouping,
		replay_args(&replay), table_args(table) }, true })) {
		print_columns(top, argv[0]);
		return NULL;
	}
	watch_take_command(&watch, argc, argv);
	view = keys ? top_view_by(top, keys) : &top->groupings[by];
	check_depth(top, view);
	return view;
}

static void write_total_line(struct output *out, const struct report *report)
{
	char *clock __autofree = cell_text(FIELD(time), &report->total, false);
	char *figures __autofree = xstrdup("");
	char when[TIMESTAMP_MAX];
	struct columns totals;

	report_total_columns(report, &totals);
	for (size_t i = 0; i < totals.count; i++) {
		char *cell __autofree = cell_text(totals.at[i], &report->total, table->bytes);

		replace_text(&figures, xasprintf("%s%s %s %s", figures, i ? "," : ":",
						 totals.at[i]->name, cell));
	}
	write_line(out, "total of %.1f s up to %s%s", report->interval,
		   watch.source->timeline ? format_timestamp(when, report->time) : clock, figures);
}

/* After a command: how long it waited, and for which file most. */
static void write_time_lost(struct output *out, const struct report *report)
{
	char *name __autofree = NULL, *others __autofree = NULL;
	static const struct view by_file = { .rows = ROWS_WAITS, .by = BY_FILE };
	struct groups groups = { watch.source, &by_file, .depth = SIZE_MAX };
	struct row row, most = {};
	double seconds;

	groups_build(&groups);
	for (size_t i = 0; i < groups_count(&groups); i++) {
		groups_sum(&groups, i, 0, &row);
		if ((row.key.file || row.key.no_file) && row.waited > most.waited)
			most = row;
	}
	groups_total(&groups, &row);
	groups_free(&groups);
	seconds = row.waited / 1e9;
	source_describe(watch.source, &most.key.file, !!most.key.file, NEED_PATH);
	name = text_printable(!most.key.file ? "" :
			      most.key.file->path ?: file_base(most.key.file)->path ?: "");
	shorten_ids(name, true);
	others = blocked_outside_cache(&row, report->interval);
	if (*others && table->view->rows != ROWS_WAITS)
		write_line(out, "blocked outside the cache:%s", others + 1);
	write_line(out, "waited %.*f s of %.*f s for the cache%s%s%s",
		   seconds && seconds < 1 ? 3 : 1, seconds,
		   report->interval < 1 ? 3 : 1, report->interval,
		   seconds > report->interval ? ", in several threads" : "",
		   most.key.no_file ? "; most to free memory" : *name ? "; most for " : "", name);
}

static void write_footer(struct output *out, const struct report *report)
{
	const struct interval *interval = &watch.source->interval;

	write_total_line(out, report);
	for (size_t i = 0; i < interval->nr_shortages; i++) {
		char *lines[2];

		shortage_lines(&interval->shortages[i], lines);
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

/* A duration is given in microseconds. */
static void write_member(struct output *out, const char *lead, const char *name, uint64_t number,
			 bool is_duration)
{
	char text[NUMBER_MAX] = "null";

	if (number != UNKNOWN && is_duration)
		format_seconds(text, number * 1000);
	else if (number != UNKNOWN)
		format_bytes(text, number, true);
	output_printf(out, "%s\"%s\":%s", lead, name, text);
}

static void write_json_keys(struct output *out, const struct report *report)
{
	static const char *const pressures[NR_PRESSURES] = { "io_some", "io_full", "memory_some",
							     "memory_full" };
	const struct interval *interval = &watch.source->interval;
	const struct machine_stats *machine = &interval->machine;

	if (watch.source->needs & NEED_SUSPECTS)
		shortages_write_json(out, interval);
	if (!(watch.source->needs & NEED_MACHINE))
		return;
	write_member(out, ",", "gap", interval->gap * 1000, true);
	write_member(out, ",\"machine\":{", "cached", machine->cached, false);
	write_member(out, ",", "dirty", machine->dirty, false);
	write_member(out, ",", "writeback", machine->writeback, false);
	write_member(out, ",", "available", machine->available, false);
	for (int i = 0; i < NR_PRESSURES; i++)
		write_member(out, ",", pressures[i], machine->stalled[i], true);
	output_char(out, '}');
}

static void print_report(int fd)
{
	static struct series series;
	static struct query query;

	query_run(&query, watch.source, table, (struct focus){});
	if (table->format == FORMAT_PROMETHEUS)
		series_update(&series, &query);
	else
		query.report.append = table->format == FORMAT_JSON ? write_json_keys : write_footer;
	report_print(&query.report, fd);
	query_free(&query);
}

static void open_recording(unsigned int needs)
{
	if (watch.command)
		fail_usage("--from shows what was recorded, and runs no command");
	if (replay.sums && watch.live.delay)
		fail_usage("--sum makes one report; leave out -d");
	batch |= replay.sums || watch.live.delay || watch.reports;
	/* The delay sets the length of a report, but a replay does not wait. */
	replay.delay = watch.live.delay;
	watch.live.delay = 0;
	replay.collector.table_size = watch.live.collector.table_size;
	replay.collector.source.filter = &watch.filter;
	watch.source = replay_activity(&replay, needs | NEED_MACHINE);
}

static void start_counting(unsigned int needs)
{
	const char *problem;

	watch.live.delay = watch.live.delay ?: DEFAULT_DELAY;
	/* For the time that a command lost, and for the other views of the screen. */
	if (watch.command ? table_is_for_people(table) : !batch && isatty(STDOUT_FILENO))
		needs |= NEED_WAITS | NEED_FILES;
	live_open(&watch.live);
	watch_prepare(&watch);
	problem = live_start(&watch.live, needs, 0);
	if (problem)
		fail("%s", problem);
}

int cmd_top(int argc, char **argv)
{
	const struct top_view *top = top_view_named(argv[0]);
	const struct view *view = parse(argc, argv, top);
	unsigned int needs;

	if (!view)
		return STATUS_DONE;
	table_choose(table, view);
	batch |= table->format != FORMAT_TABLE || table->output_file || watch.command;
	needs = table->needs | top->needs | (table_is_for_people(table) ? NEED_WORKLOAD : 0);
	if (table->format != FORMAT_TABLE && table->format != FORMAT_JSON)
		needs &= ~NEED_SUSPECTS;
	if (replay_is_wanted(&replay))
		open_recording(needs);
	else
		start_counting(needs);
	if (!batch && screen_run(&(struct screen_setup){ watch.source, top, table, &watch.signals,
							 &watch.live.channel, watch.live.delay,
							 watch.reports }))
		return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
	return watch_run(&watch, print_report);
}
