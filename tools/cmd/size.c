// SPDX-License-Identifier: GPL-2.0
/* How much cache some work needs. */
#include "lib/lib.h"
#include "cmd/commands.h"
#include "cmd/watch.h"
#include "mrc/mrc.h"
#include "views/sizing.h"

#define DEFAULT_DELAY	10
#define CHART_LINES	8

static struct watch watch;
static struct sizing sizing = { .activity = &watch.top.activity };
static struct prediction forecast;
static double target = -1;
static const char *sizes;

static void add_size(const char *text)
{
	uint64_t bytes, pages;
	const char *problem = parse_size(text, &bytes);

	if (problem)
		fail_usage("--at '%s': %s", text, problem);
	pages = bytes / page_size();
	if (!pages)
		fail_usage("--at '%s': a cache needs at least one page; give a unit, as in 512M", text);
	for (size_t i = 0; i < sizing.nr_chosen; i++)
		if (sizing.chosen[i] == pages)
			return;
	if (sizing.nr_chosen == CHOSEN_MAX)
		fail_usage("--at takes at most %d sizes", CHOSEN_MAX);
	sizing.chosen[sizing.nr_chosen++] = pages;
}

static void take_sizes(void)
{
	char *copy = xstrdup(sizes), *rest = copy;

	while (rest)
		add_size(strsep(&rest, ","));
	free(copy);
}

static void check_target(void)
{
	if (target <= 0 || target > 1)
		fail_usage("--target '%s': a hit ratio lies above 0, and up to 1 or 100%%", optarg);
}

static void take_overhead(void)
{
	sizing.leave_mapped |= !sizing.overhead;
}

static const struct arg args[] = {
	{ "--at SIZE,...", "the sizes to foretell (default: about 20)", .text = &sizes,
	  .then = take_sizes },
	{ "--target FACTOR", "the hit ratio that it needs, as 0.99 or 99%", .factor = &target,
	  .then = check_target },
	{ "--overhead FACTOR", "the most that unmapping may cost a process (default 3%)",
	  .factor = &sizing.overhead, .then = take_overhead },
	{ "--no-unmap", "leave mapped files alone, and their use unseen", .flag = &sizing.leave_mapped },
	{ "-d, --delay SECONDS", "time between reports (default 10)", .seconds = &watch.top.delay },
	{}
};

static void write_footer(struct output *out, const struct report *report)
{
	const bool exact = report->table->bytes;
	char touched[NUMBER_MAX], loaded[NUMBER_MAX];
	char *ratio, *text;

	if (!forecast.count)
		return;
	if (isatty(out->fd)) {
		text = draw_chart(&forecast, terminal_width(out->fd), CHART_LINES);
		output_printf(out, "\n%s%s", text, *text ? "\n" : "");
		free(text);
	}
	ratio = cell_text(column_find("hit_ratio"), &forecast.measured, exact);
	text = prediction_summary(&forecast, exact);
	output_printf(out, "measured in %.1f s: hit_ratio %s, loaded %s; touched %s%s\n%s\n%s",
		      report->interval, ratio, format_bytes(loaded, forecast.measured.loaded, exact),
		      format_bytes(touched, forecast.touched, exact), watch.command ? "" : " so far", text,
		      watch.command ? "" : "\n");
	free(ratio);
	free(text);
}

static struct figure bytes_figure(const char *name, const char *help, uint64_t bytes)
{
	return (struct figure){ name, help, bytes, FIGURE_BYTES, bytes == UNKNOWN };
}

static void print_forecast(int fd)
{
	const struct interval *interval = &watch.top.activity.finished;
	const double ratio = column_ratio(column_find("hit_ratio"), &forecast.measured);
	const struct figure figures[] = {
		bytes_figure("touched", "distinct bytes used since the start", forecast.touched),
		bytes_figure("needed", "the least cache that reaches the target", forecast.needed),
		bytes_figure("needed_limit", "the memory.max that gives it", forecast.needed_limit),
		bytes_figure("cached", "the cache that the work has now", forecast.cached),
		{ "measured_hit_ratio", "hits / lookups in the real cache", ratio * RATIO_SCALE + 0.5,
		  FIGURE_RATIO, ratio < 0 },
		bytes_figure("measured_loaded", "bytes really read from the disk",
			     forecast.measured.loaded),
		bytes_figure("throttled", "bytes left mapped to keep within the overhead",
			     forecast.throttled),
		{ "settled", "0 while first uses distort the curve", forecast.settled, FIGURE_FLAG },
	};
	struct report report = {
		.table = &watch.top.table, .rows = forecast.rows, .count = forecast.count,
		.figures = figures, .nr_figures = ARRAY_SIZE(figures),
		.interval = interval->end - interval->start, .continued = interval->serial > 1,
		.time = interval->time,
		.append = watch.top.table.format == FORMAT_TABLE ? write_footer : NULL,
	};

	report_print(&report, fd);
	report_free(&report);
}

static void print_report(int fd)
{
	char size[NUMBER_MAX];

	sizing_forecast(&sizing, target, &forecast);
	for (size_t i = 0; i < forecast.count; i++)
		forecast.rows[i].time = watch.top.activity.finished.time;
	for (const struct row *row = forecast.rows; row < forecast.rows + forecast.count; row++)
		if (row->loaded == UNKNOWN)
			incomplete("%s is too small a part of this work to foretell",
				   format_size(size, row->cache_size));
	print_forecast(fd);
}

static char *start(unsigned int flags)
{
	watch.top.activity.shows_waits = table_uses(&watch.top.table, "waited");
	return sizing_start(&sizing, flags);
}

int cmd_size(int argc, char **argv)
{
	const struct syntax syntax = {
		"Usage: pagecachetop size [OPTIONS] [-- COMMAND...]\n"
		"Foretell how the work would do with a cache of each size to itself.\n"
		"With COMMAND: one report on its run from an empty cache, on standard error.",
		{ args, watch_args(&watch), selector_args(&watch.top.activity.filter.selector),
		  table_args(&watch.top.table) }, true,
	};

	if (!parse_args(argc, argv, &syntax)) {
		table_help(&size_view, 1, "Example: sudo pagecachetop size --cgroup /shop/db -o +limit");
		return STATUS_DONE;
	}
	watch_take_command(&watch, argc, argv);
	watch.top.delay = watch.top.delay ?: DEFAULT_DELAY;
	table_choose(&watch.top.table, &size_view);

	watch.start = start;
	watch.print = print_report;
	watch_open(&watch);
	if (watch.command)
		return watch_command(&watch);
	watch_start(&watch, 0);
	return watch_intervals(&watch);
}
