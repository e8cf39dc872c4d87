// SPDX-License-Identifier: GPL-2.0
#include <sys/prctl.h>

#include "../module/limits.h"
#include "cmd/cmd.h"

/* The timeout for a stalled filesystem. Now and then, a report is late by this much. */
#define HELPER_TIMEOUT	3

static struct watch *being_read;
static uint64_t table_size;

const struct arg *watch_args(struct watch *watch)
{
	struct filter *filter = &watch->filter;
	const struct arg args[] = {
		{ "-n, --count COUNT", "stop after this many reports", .count = &watch->reports,
		  .min = 1 },
		{ "-p, --pid PID", "only this process", .pids = &filter->pids },
		{ "--children", "with -p, also its descendants", .flag = &filter->with_children },
		{ "--path PATH", "only files at or under this path", .strings = &filter->paths },
		{ "--cgroup PATH", "only this cgroup and those below it",
		  .strings = &filter->selector.cgroups },
		{}
	};

	watch->filter = (struct filter)FILTER_ALL;
	watch->table.depth = SIZE_MAX;
	watch->signals.fd = -1;
	watch->live.collector.table_size = PCT_TABLE_DEFAULT;
	watch->source = &watch->live.collector.source;
	watch->source->filter = filter;
	return static_copy(args);
}

static void take_table_size(void)
{
	if (table_size < PCT_TABLE_MIN || table_size > PCT_TABLE_MAX)
		fail_usage("--table-size '%s': it must lie between %dK and %dM", optarg,
			   PCT_TABLE_MIN >> 10, PCT_TABLE_MAX >> 20);
	being_read->live.collector.table_size = table_size;
}

struct arg watch_table_arg(struct watch *watch)
{
	being_read = watch;
	return (struct arg){ "--table-size SIZE",
			     "memory for one interval's counters (default 16M)",
			     .size = &table_size, .then = take_table_size };
}

void watch_check_filters(struct watch *watch)
{
	filter_prepare(&watch->filter);
	if (watch->filter.pids.count > PCT_PIDS_MAX)
		fail_usage("-p can be given %d times; try --children or --cgroup", PCT_PIDS_MAX);
}

void watch_take_command(struct watch *watch, int argc, char **argv)
{
	const bool dashes = !strcmp(argv[optind - 1], "--");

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
	if (watch->live.delay || watch->reports > 1)
		fail_usage("a command gets one report, when it ends; leave out -d and -n");
	watch->command = argv + optind;
	watch->live.of_command = true;
	set_failure_status(STATUS_TOOL_FAILED);
}

void watch_prepare(struct watch *watch)
{
	/* An orphan must stay our descendant to be counted. */
	if (watch->command && prctl(PR_SET_CHILD_SUBREAPER, 1))
		fail("cannot follow the command's children: %s", strerror(errno));
	helper_set_timeout(HELPER_TIMEOUT);
	signals_open(&watch->signals);
}

/* Returns false if a signal asked to end before the next interval was due. */
static bool await_report(struct watch *watch)
{
	const bool prints = !watch->table.output_file && !watch->prints_nothing;
	struct pollfd fds[] = { { watch->signals.fd, POLLIN }, { prints ? STDOUT_FILENO : -1 } };
	struct source *source = watch->source;
	int number;

	/* After a stop or a slow reader, do not catch up with a burst of reports. */
	if (source->due < monotonic_time())
		source->due = monotonic_time() + watch->live.delay;
	do {
		source->ops->wait(source, fds, source->due);
		while (fds[0].revents && (number = signals_next(&watch->signals, NULL)))
			if (is_termination_signal(number))
				return false;
		/* With no rows to write, a closed pipe would keep the hooks attached. */
		if (fds[1].revents) {
			raise(SIGPIPE);
			fail("cannot write to standard output: %s", strerror(EPIPE));
		}
	} while (fds[0].revents);
	return true;
}

static int watch_command(struct watch *watch, void (*print)(int fd))
{
	struct pollfd fds[] = { { watch->signals.fd, POLLIN }, { -1 } };
	struct source *source = watch->source;
	struct child child;
	const int status = child_start(&child, watch->command, &watch->signals);

	if (status)
		return status;
	do
		source->ops->wait(source, fds, INFINITY);
	while (!child_ended(&child, &watch->signals));
	source->ops->advance(source);
	print(STDERR_FILENO);
	return child_propagate_status(&child);
}

int watch_run(struct watch *watch, void (*print)(int fd))
{
	struct source *source = watch->source;
	int status = STATUS_DONE;

	if (watch->command)
		return watch_command(watch, print);
	do {
		watch->is_last = !await_report(watch);
		watch->is_last |= !source->ops->advance(source);
		watch->is_last |= source->interval.serial == watch->reports;
		print(STDOUT_FILENO);
		if (!is_complete())
			status = STATUS_UNMEASURED;
	} while (!watch->is_last);
	return status;
}
