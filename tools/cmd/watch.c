// SPDX-License-Identifier: GPL-2.0
#include <sys/prctl.h>

#include "../module/limits.h"
#include "cmd/watch.h"
#include "containers/containers.h"

const struct arg *watch_args(struct watch *watch)
{
	struct filter *filter = &watch->top.activity.filter;
	const struct arg args[] = {
		{ "-n, --count COUNT", "stop after this many reports", .count = &watch->top.reports,
		  .min = 1 },
		{ "-p, --pid PID", "only this process", .pids = &watch->pids },
		{ "--children", "and its descendants", .flag = &filter->with_children },
		{ "--path PATH", "only files at or under this path", .strings = &watch->paths },
		{ "--cgroup PATH", "only this cgroup and those below it",
		  .strings = &filter->selector.cgroups },
		{}
	};
	static struct arg kept[ARRAY_SIZE(args)];

	return memcpy(kept, args, sizeof(args));
}

static struct activity *sized;
static uint64_t table_size;

static void take_table_size(void)
{
	if (table_size < PCT_TABLE_MIN || table_size > PCT_TABLE_MAX)
		fail_usage("--table-size '%s': it must lie between %dK and %dM", optarg,
			   PCT_TABLE_MIN >> 10, PCT_TABLE_MAX >> 20);
	sized->table_size = table_size;
}

struct arg watch_table_arg(struct watch *watch)
{
	sized = &watch->top.activity;
	sized->table_size = PCT_TABLE_DEFAULT;
	return (struct arg){ "--table-size SIZE", "room for one interval's counters (default 16M)",
			     .size = &table_size, .then = take_table_size };
}

void watch_check_filters(const struct watch *watch)
{
	if (watch->top.activity.filter.with_children && !watch->pids.count)
		fail_usage("--children goes with -p");
	if (watch->pids.count > PCT_PIDS_MAX)
		fail_usage("-p can be given %d times; try --children or --cgroup", PCT_PIDS_MAX);
}

void watch_take_command(struct watch *watch, int argc, char **argv)
{
	bool dashes = !strcmp(argv[optind - 1], "--");

	watch_check_filters(watch);
	if (optind < argc && !dashes && top_view_named(argv[optind]))
		fail_usage("the view comes first, as in: pagecachetop %s -b", argv[optind]);
	if (optind < argc && !dashes)
		fail_usage("unexpected '%s': put --path before a path, and -- before a command",
			   argv[optind]);
	if (!dashes)
		return;
	if (optind == argc)
		fail_usage("a command must follow --");
	if (watch->top.delay || watch->top.reports > 1)
		fail_usage("a command gets one report, when it ends; leave out -d and -n");
	watch->command = argv + optind;
	set_failure_status(STATUS_TOOL_FAILED);
}

void watch_open(struct watch *watch)
{
	struct activity *activity = &watch->top.activity;
	struct filter *filter = &activity->filter;

	channel_require(&activity->channel);
	for (size_t i = 0; i < watch->pids.count; i++)
		filter_add_pid(filter, watch->pids.at[i]);
	for (size_t i = 0; i < watch->paths.count; i++)
		filter_add_path(filter, watch->paths.at[i], &activity->channel);
	selector_resolve_cgroups(&filter->selector);
	if (selector_has_names(&filter->selector))
		container_watch_start();
	selector_resolve_names(&filter->selector, NULL);
}

void watch_start(struct watch *watch, unsigned int flags)
{
	const char *problem;

	top_prepare(&watch->top);
	problem = watch->start(flags);
	if (problem)
		fail("%s", problem);
}

/* Returns false if a signal asked to end before @deadline. */
static bool await_report(struct watch *watch, double deadline)
{
	struct top *top = &watch->top;
	struct pollfd reader = { .fd = top->table.output_file || watch->prints_nothing ?
					       -1 :
					       STDOUT_FILENO };
	enum top_event event;
	int number;

	while ((event = top_wait(top, deadline, reader)) != TOP_DEADLINE) {
		/* With no rows to write, a closed pipe would keep the hooks attached. */
		if (event == TOP_DESCRIPTOR) {
			raise(SIGPIPE);
			fail("cannot write to standard output: %s", strerror(EPIPE));
		}
		while ((number = signals_next(&top->signals, NULL)))
			if (is_termination_signal(number))
				return false;
	}
	return true;
}

int watch_intervals(struct watch *watch)
{
	struct top *top = &watch->top;
	double deadline = top->activity.running.start;
	int status = STATUS_DONE;
	bool more;

	do {
		deadline += top->delay;
		/* After a stop or a slow reader, do not catch up with a burst of reports. */
		if (deadline < monotonic_time())
			deadline = monotonic_time() + top->delay;
		more = await_report(watch, deadline);
		activity_finish_interval(&top->activity);
		watch->print(STDOUT_FILENO);
		if (!is_complete())
			status = STATUS_UNMEASURED;
	} while (more && top->activity.finished.serial != top->reports);
	return status;
}

int watch_command(struct watch *watch)
{
	struct top *top = &watch->top;
	struct child child;
	int status;

	/* An orphan must stay our descendant to be counted. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		fail("cannot follow the command's children: %s", strerror(errno));
	watch_start(watch, PCT_START_DESCENDANTS);
	status = child_start(&child, watch->command, &top->signals);
	if (status)
		return status;
	do
		top_wait(top, INFINITY, (struct pollfd){ .fd = -1 });
	while (!child_ended(&child, &top->signals));
	activity_finish_interval(&top->activity);
	watch->print(STDERR_FILENO);
	return child_propagate_status(&child);
}
