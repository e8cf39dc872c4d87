// SPDX-License-Identifier: GPL-2.0
/* pagecachetop file|process|cgroup|eviction: the options, and the plain reports. */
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
#include "sys/cgroups.h"
#include "sys/child.h"
#include "views/series.h"
#include "views/top.h"

#define DEFAULT_DELAY	2

enum {
	OPT_CGROUP = OPT_OWN,
	OPT_PATH,
	OPT_TABLE_SIZE,
};

struct request {
	bool batch;
	pid_t pid;
	const char *cgroup, *path;
	char **command;
};

static __noreturn void help(const struct view *view)
{
	static const char *const texts[NR_TOP_VIEWS][2] = {
		{ "Show which files are looked up in the page cache, and how often in vain.",
		  "-b -n 1 -d 10 --sort misses --path /var/lib" },
		{ "Show which processes use the page cache, and how well it serves them.",
		  "-- make" },
		{ "Show how the page cache serves each cgroup, and what reclaim takes from it.",
		  "--sort lost" },
		{ "Show who pushed which file out of the page cache, and why.",
		  "--path /var/lib/postgresql" },
	};

	printf("Usage: pagecachetop %s [OPTIONS] [-- COMMAND...]\n%s\n"
	       "With COMMAND: one report on it and its children, on standard error.\n\n",
	       view->metric, texts[view - top_views][0]);
	puts("  -b, --batch          plain reports, also on a terminal\n"
	     "  -d, --delay SECONDS  time between reports (default 2)\n"
	     "  -n, --count COUNT    stop after this many reports\n"
	     "  -p, --pid PID        only this process\n"
	     "  --cgroup PATH        only this cgroup and those below it\n"
	     "  --path PATH          only files at or under this path\n"
	     "  --table-size SIZE    room for one interval's counters (default 16M)");
	table_help(view->id);
	printf("\nExample: sudo pagecachetop %s %s\n", view->metric, texts[view - top_views][1]);
	exit(fflush(stdout) ? STATUS_UNMEASURED : STATUS_DONE);
}

static const struct view *view_named(const char *name)
{
	for (size_t i = 0; i < NR_TOP_VIEWS; i++)
		if (!strcmp(top_views[i].metric, name))
			return &top_views[i];
	return NULL;
}

static void refuse_twice(bool given, const char *name)
{
	if (given)
		fail_usage("%s can be given only once", name);
}

static size_t option_table_size(void)
{
	uint64_t size = option_size("--table-size");

	if (size < PCT_TABLE_MIN || size > PCT_TABLE_MAX)
		fail_usage("--table-size '%s': it must lie between %dK and %dM", optarg,
			   PCT_TABLE_MIN >> 10, PCT_TABLE_MAX >> 20);
	return size;
}

static void take_command(int argc, char **argv, const struct top *top, struct request *request)
{
	bool dashes = !strcmp(argv[optind - 1], "--");

	if (optind < argc && !dashes && view_named(argv[optind]))
		fail_usage("the view comes first, as in: pagecachetop %s -b", argv[optind]);
	if (optind < argc && !dashes)
		fail_usage("unexpected '%s': put --path before a path, and -- before a command",
			   argv[optind]);
	if (!dashes)
		return;
	if (optind == argc)
		fail_usage("a command must follow --");
	if (top->delay || top->reports > 1)
		fail_usage("a command gets one report, when it ends; leave out -d and -n");
	request->command = argv + optind;
}

static void parse(int argc, char **argv, struct top *top, struct request *request)
{
	static const struct option longs[] = {
		TABLE_LONG_OPTIONS,
		{ "batch", no_argument, NULL, 'b' },
		{ "delay", required_argument, NULL, 'd' },
		{ "count", required_argument, NULL, 'n' },
		{ "pid", required_argument, NULL, 'p' },
		{ "cgroup", required_argument, NULL, OPT_CGROUP },
		{ "path", required_argument, NULL, OPT_PATH },
		{ "table-size", required_argument, NULL, OPT_TABLE_SIZE },
		{}
	};
	int option;

	while ((option = next_option(argc, argv, "+:" TABLE_SHORT_OPTIONS "bd:n:p:", longs)) >= 0) {
		switch (option) {
		case 'h':
			help(view_named(argv[0]));
		case 'b':
			request->batch = true;
			break;
		case 'd':
			top->delay = option_seconds("-d");
			break;
		case 'n':
			top->reports = option_count("-n", 1, UINT64_MAX);
			break;
		case 'p':
			refuse_twice(request->pid, "-p");
			request->pid = option_pid("-p");
			break;
		case OPT_CGROUP:
			refuse_twice(request->cgroup, "--cgroup");
			request->cgroup = optarg;
			break;
		case OPT_PATH:
			refuse_twice(request->path, "--path");
			request->path = optarg;
			break;
		case OPT_TABLE_SIZE:
			top->activity.table_size = option_table_size();
			break;
		default:
			table_option(&top->table, option);
		}
	}
	take_command(argc, argv, top, request);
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

static void append(struct output *out, const struct report *report)
{
	const struct top *top = report->data;

	if (top->table.format == FORMAT_JSON && top->activity.observe)
		suspects_write_json(out, &top->suspects);
	if (top->table.format != FORMAT_TABLE)
		return;
	write_total_line(out, report);
	for (const struct shortage *at = top->suspects.finished; at && at->shown; at = at->hh.next) {
		char *lines[2];

		shortage_lines(at, lines);
		output_printf(out, "%s\n%s%s", lines[0], lines[1], *lines[1] ? "\n" : "");
		free(lines[0]);
		free(lines[1]);
	}
	output_char(out, '\n');
}

static void print_report(struct top *top, int fd)
{
	static struct series series;
	struct report report;

	top_finish_interval(top);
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

/* Returns false if a signal asked to end before @deadline. */
static bool await_report(struct top *top, double deadline)
{
	struct pollfd reader = { .fd = top->table.output_file ? -1 : STDOUT_FILENO };
	enum top_event event;
	int number;

	while ((event = top_wait(top, deadline, reader)) != TOP_DEADLINE) {
		/* With no rows to write, a closed pipe would keep the hooks attached. */
		if (event == TOP_DESCRIPTOR) {
			raise(SIGPIPE);
			fail("cannot write to standard output: %s", strerror(EPIPE));
		}
		while ((number = signals_next(&top->signals, NULL)))
			if (signal_asks_to_end(number))
				return false;
	}
	return true;
}

static int run_reports(struct top *top)
{
	double deadline = top->activity.running.start;
	int status = STATUS_DONE;
	bool more;

	do {
		deadline += top->delay;
		/* After a stop or a slow reader, do not catch up with a burst of reports. */
		if (deadline < monotonic_time())
			deadline = monotonic_time() + top->delay;
		more = await_report(top, deadline);
		print_report(top, STDOUT_FILENO);
		if (!is_complete())
			status = STATUS_UNMEASURED;
	} while (more && top->activity.finished.serial != top->reports);
	return status;
}

static int run_command(struct top *top, char *const *command)
{
	struct child child;
	int status;

	/* An orphan must stay our descendant to be counted. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		fail("cannot follow the command's children: %s", strerror(errno));
	top_start(top, PCT_START_DESCENDANTS);
	status = child_start(&child, command, &top->signals);
	if (status)
		return status;
	do
		top_wait(top, INFINITY, (struct pollfd){ .fd = -1 });
	while (!child_ended(&child, &top->signals));
	print_report(top, STDERR_FILENO);
	return child_exit_alike(&child);
}

int cmd_top(int argc, char **argv)
{
	static struct top top = { .activity.table_size = PCT_TABLE_DEFAULT };
	struct filter *filter = &top.activity.filter;
	struct request request = {};

	parse(argc, argv, &top, &request);
	if (request.command)
		set_failure_status(STATUS_TOOL_FAILED);
	top.delay = top.delay ?: DEFAULT_DELAY;
	table_choose(&top.table, view_named(argv[0]));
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
		return run_command(&top, request.command);

	top_start(&top, 0);
	if (!request.batch && top.table.format == FORMAT_TABLE && !top.table.output_file &&
	    top_screen(&top))
		return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
	return run_reports(&top);
}
