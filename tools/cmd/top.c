// SPDX-License-Identifier: GPL-2.0
/* pagecachetop file|process|cgroup|eviction|wait: the options, and the plain reports. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "../module/limits.h"
#include "cmd/commands.h"
#include "screen/screen.h"
#include "sys/cgroups.h"
#include "sys/child.h"
#include "views/series.h"
#include "views/shortages.h"
#include "views/time-lost.h"
#include "views/top.h"

#define DEFAULT_DELAY	2

static struct top top = { .activity.table_size = PCT_TABLE_DEFAULT };
static struct {
	bool batch;
	pid_t pid;
	const char *cgroup, *path;
	uint64_t table_size;
	char **command;
} request;

static void take_table_size(void)
{
	if (request.table_size < PCT_TABLE_MIN || request.table_size > PCT_TABLE_MAX)
		fail_usage("--table-size '%s': it must lie between %dK and %dM", optarg,
			   PCT_TABLE_MIN >> 10, PCT_TABLE_MAX >> 20);
	top.activity.table_size = request.table_size;
}

static const struct arg args[] = {
	{ "-b, --batch", "plain reports, also on a terminal", .flag = &request.batch },
	{ "-d, --delay SECONDS", "time between reports (default 2)", .seconds = &top.delay },
	{ "-n, --count COUNT", "stop after this many reports", .count = &top.reports, .min = 1 },
	{ "-p, --pid PID", "only this process", .pid = &request.pid, .once = true },
	{ "--cgroup PATH", "only this cgroup and those below it", .text = &request.cgroup,
	  .once = true },
	{ "--path PATH", "only files at or under this path", .text = &request.path, .once = true },
	{ "--table-size SIZE", "room for one interval's counters (default 16M)",
	  .size = &request.table_size, .then = take_table_size },
	{}
};

static void take_command(int argc, char **argv)
{
	bool dashes = !strcmp(argv[optind - 1], "--");

	if (optind < argc && !dashes && top_view_named(argv[optind]))
		fail_usage("the view comes first, as in: pagecachetop %s -b", argv[optind]);
	if (optind < argc && !dashes)
		fail_usage("unexpected '%s': put --path before a path, and -- before a command",
			   argv[optind]);
	if (!dashes)
		return;
	if (optind == argc)
		fail_usage("a command must follow --");
	if (top.delay || top.reports > 1)
		fail_usage("a command gets one report, when it ends; leave out -d and -n");
	request.command = argv + optind;
}

/* Returns false if it was help that was wanted. */
static bool parse(int argc, char **argv, const struct top_view *view)
{
	char *about = xasprintf("Usage: pagecachetop %s [OPTIONS] [-- COMMAND...]\n%s\n%s",
				argv[0], view->about,
				"With COMMAND: one report on it and its children, on standard error.");
	char *example = xasprintf("Example: sudo pagecachetop %s %s", argv[0], view->example);
	bool parsed = parse_args(argc, argv,
				 &(struct syntax){ about, { args, table_args(&top.table) }, true });

	if (parsed)
		take_command(argc, argv);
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
	const struct time_lost lost = time_lost(&top.activity.finished, NULL);
	const double seconds = lost.waited / 1e9;

	output_printf(out, "waited %.*f s of %.*f s for the cache", seconds && seconds < 1 ? 3 : 1,
		      seconds, report->interval < 1 ? 3 : 1, report->interval);
	if (seconds > report->interval)
		output_string(out, ", in several threads");
	activity_learn_file(&top.activity, lost.file, false);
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
	const struct interval *interval = &top.activity.finished;

	if (top.table.format == FORMAT_JSON && top.activity.has_suspects)
		shortages_write_json(out, interval);
	if (top.table.format != FORMAT_TABLE)
		return;
	write_total_line(out, report);
	for (const struct shortage *at = interval->shortages; at && at->shown; at = at->hh.next) {
		char *lines[2];

		shortage_lines(at, lines);
		output_printf(out, "%s\n%s%s", lines[0], lines[1], *lines[1] ? "\n" : "");
		free(lines[0]);
		free(lines[1]);
	}
	if (request.command)
		write_time_lost(out, report);
	else
		output_char(out, '\n');
}

static void print_report(int fd)
{
	static struct series series;
	struct report report;

	activity_finish_interval(&top.activity);
	report = top_report(&top, NULL);
	report.continued = top.activity.finished.serial > 1;
	report.append = append;
	if (top.table.format == FORMAT_PROMETHEUS)
		series_update(&series, &top.groups, &top.activity, &report);
	else
		top_sort(&report);
	report_print(&report, fd);
	report_free(&report);
}

/* Returns false if a signal asked to end before @deadline. */
static bool await_report(double deadline)
{
	struct pollfd reader = { .fd = top.table.output_file ? -1 : STDOUT_FILENO };
	enum top_event event;
	int number;

	while ((event = top_wait(&top, deadline, reader)) != TOP_DEADLINE) {
		/* With no rows to write, a closed pipe would keep the hooks attached. */
		if (event == TOP_DESCRIPTOR) {
			raise(SIGPIPE);
			fail("cannot write to standard output: %s", strerror(EPIPE));
		}
		while ((number = signals_next(&top.signals, NULL)))
			if (signal_asks_to_end(number))
				return false;
	}
	return true;
}

static int run_reports(void)
{
	double deadline = top.activity.running.start;
	int status = STATUS_DONE;
	bool more;

	do {
		deadline += top.delay;
		/* After a stop or a slow reader, do not catch up with a burst of reports. */
		if (deadline < monotonic_time())
			deadline = monotonic_time() + top.delay;
		more = await_report(deadline);
		print_report(STDOUT_FILENO);
		if (!is_complete())
			status = STATUS_UNMEASURED;
	} while (more && top.activity.finished.serial != top.reports);
	return status;
}

static int run_command(char *const *command)
{
	struct child child;
	int status;

	/* An orphan must stay our descendant to be counted. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		fail("cannot follow the command's children: %s", strerror(errno));
	top_start(&top, PCT_START_DESCENDANTS);
	top.activity.shows_waits |= top.table.format == FORMAT_TABLE && !top.table.no_headings;
	status = child_start(&child, command, &top.signals);
	if (status)
		return status;
	do
		top_wait(&top, INFINITY, (struct pollfd){ .fd = -1 });
	while (!child_ended(&child, &top.signals));
	print_report(STDERR_FILENO);
	return child_exit_alike(&child);
}

int cmd_top(int argc, char **argv)
{
	const struct top_view *view = top_view_named(argv[0]);
	struct filter *filter = &top.activity.filter;

	if (!parse(argc, argv, view))
		return STATUS_DONE;
	if (request.command)
		set_failure_status(STATUS_TOOL_FAILED);
	top.delay = top.delay ?: DEFAULT_DELAY;
	table_choose(&top.table, &view->view);
	if (top.table.format == FORMAT_PROMETHEUS)
		series_choose_columns(&top.table);

	channel_require(&top.activity.channel);
	if (request.pid)
		filter_set_pid(filter, request.pid);
	if (request.path)
		filter_set_path(filter, request.path, &top.activity.channel);
	if (request.cgroup)
		filter->cgroup = cgroup_name(request.cgroup);
	if (request.command)
		return run_command(request.command);

	top_start(&top, 0);
	if (!request.batch && top.table.format == FORMAT_TABLE && !top.table.output_file &&
	    top_screen(&top))
		return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
	return run_reports();
}
