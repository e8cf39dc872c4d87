// SPDX-License-Identifier: GPL-2.0
/* pagecachetop file|process|cgroup|eviction|wait: the options, and the plain reports. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../module/limits.h"
#include "cmd/commands.h"
#include "cmd/watch.h"
#include "screen/screen.h"
#include "views/series.h"
#include "views/shortages.h"
#include "views/time-lost.h"

#define DEFAULT_DELAY	2

static struct watch watch = { .top.activity.table_size = PCT_TABLE_DEFAULT };
static struct top *const top = &watch.top;
static uint64_t table_size;
static bool batch;

static void take_table_size(void)
{
	if (table_size < PCT_TABLE_MIN || table_size > PCT_TABLE_MAX)
		fail_usage("--table-size '%s': it must lie between %dK and %dM", optarg,
			   PCT_TABLE_MIN >> 10, PCT_TABLE_MAX >> 20);
	top->activity.table_size = table_size;
}

static const struct arg args[] = {
	{ "-b, --batch", "plain reports, also on a terminal", .flag = &batch },
	{ "-d, --delay SECONDS", "time between reports (default 2)", .seconds = &watch.top.delay },
	{ "--table-size SIZE", "room for one interval's counters (default 16M)",
	  .size = &table_size, .then = take_table_size },
	{}
};

/* Returns false if it was help that was wanted. */
static bool parse(int argc, char **argv, const struct top_view *view)
{
	char *about = xasprintf("Usage: pagecachetop %s [OPTIONS] [-- COMMAND...]\n%s\n%s",
				argv[0], view->about,
				"With COMMAND: one report on it and its children, on standard error.");
	char *example = xasprintf("Example: sudo pagecachetop %s %s", argv[0], view->example);
	bool parsed = parse_args(argc, argv, &(struct syntax){
		about, { args, watch_args(&watch), table_args(&top->table) }, true
	});

	if (parsed)
		watch_take_command(&watch, argc, argv);
	else
		table_help(&view->view, 1, example);
	free(example);
	free(about);
	return parsed;
}

static void write_total_line(struct output *out, const struct report *report)
{
	time_t now = time(NULL);
	struct selection totals;
	char clock[16];

	strftime(clock, sizeof(clock), "%T", localtime(&now));
	output_printf(out, "total of %.1f s up to %s", report->interval, clock);
	report_total_columns(report, &totals);
	for (size_t i = 0; i < totals.count; i++) {
		char *cell = cell_text(totals.at[i], &report->total, report->table->bytes);

		output_printf(out, "%s %s %s", i ? "," : ":", totals.at[i]->name, cell);
		free(cell);
	}
	output_char(out, '\n');
}

static void write_time_lost(struct output *out, const struct report *report)
{
	const struct time_lost lost = time_lost(&top->activity.finished, NULL);
	const double seconds = lost.waited / 1e9;

	output_printf(out, "waited %.*f s of %.*f s for the cache", seconds && seconds < 1 ? 3 : 1,
		      seconds, report->interval < 1 ? 3 : 1, report->interval);
	if (seconds > report->interval)
		output_string(out, ", in several threads");
	activity_learn_file(&top->activity, lost.file, false);
	if (lost.mostly_reclaim) {
		output_string(out, "; most to free memory");
	} else if (lost.file && entity_text(lost.file)) {
		char *name = text_printable(entity_text(lost.file));

		output_printf(out, "; most for %s", name);
		free(name);
	}
	output_char(out, '\n');
}

static void append(struct output *out, const struct report *report)
{
	const struct interval *interval = &top->activity.finished;

	if (top->table.format == FORMAT_JSON && top->activity.has_suspects)
		shortages_write_json(out, interval);
	if (top->table.format != FORMAT_TABLE)
		return;
	write_total_line(out, report);
	for (const struct shortage *at = interval->shortages; at && at->shown; at = at->hh.next) {
		char *lines[2];

		shortage_lines(at, lines);
		output_printf(out, "%s\n%s%s", lines[0], lines[1], *lines[1] ? "\n" : "");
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

static char *start(unsigned int flags)
{
	top_follow_view(top);
	top->activity.shows_waits |= watch.command && top->table.format == FORMAT_TABLE &&
				     !top->table.no_headings;
	return activity_start(&top->activity, flags);
}

int cmd_top(int argc, char **argv)
{
	const struct top_view *view = top_view_named(argv[0]);

	if (!parse(argc, argv, view))
		return STATUS_DONE;
	top->delay = top->delay ?: DEFAULT_DELAY;
	table_choose(&top->table, &view->view);
	if (top->table.format == FORMAT_PROMETHEUS)
		series_choose_columns(&top->table);

	watch.start = start;
	watch.print = print_report;
	watch_open(&watch);
	if (watch.command)
		return watch_command(&watch);
	watch_start(&watch, 0);
	if (!batch && top->table.format == FORMAT_TABLE && !top->table.output_file && top_screen(top))
		return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
	return watch_intervals(&watch);
}
