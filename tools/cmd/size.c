// SPDX-License-Identifier: GPL-2.0
/* pagecachetop size: how much cache a workload needs. */
#include "cmd/cmd.h"
#include "mrc/sizing.h"

#define DEFAULT_DELAY	10
#define CHART_LINES	8

static struct watch watch;
static struct sizing sizing = { .live = &watch.live };
static struct prediction prediction;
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
		fail_usage("--at '%s': a cache needs at least one page; give a unit, as in 512M",
			   text);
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
	{ "--at SIZE,...", "the cache sizes to predict (default: about 20)", .text = &sizes,
	  .then = take_sizes },
	{ "--target FACTOR", "the hit ratio to reach, as 0.99 or 99%", .factor = &target,
	  .then = check_target },
	{ "--overhead FACTOR", "the most that sampling may slow a process (default 3%)",
	  .factor = &sizing.overhead, .then = take_overhead },
	{ "--no-unmap", "unmap nothing; accesses to mapped pages go unseen",
	  .flag = &sizing.leave_mapped },
	{ "-d, --delay SECONDS", "time between reports (default 10)",
	  .seconds = &watch.live.delay },
	{}
};

static void write_footer(struct output *out, const struct report *report)
{
	const bool exact = report->table->bytes;
	char touched[NUMBER_MAX], loaded[NUMBER_MAX];
	char *ratio, *text;

	if (sizing.real.metadata)
		write_line(out, "not counted: %s of filesystem metadata that it loaded",
			   sizing.real.metadata == UNKNOWN ? "an unknown amount" :
			   format_bytes(loaded, sizing.real.metadata, exact));
	if (!prediction.count)
		return;
	if (isatty(out->fd)) {
		text = draw_chart(&prediction, terminal_width(out->fd), CHART_LINES);
		output_printf(out, "\n%s%s", text, *text ? "\n" : "");
		free(text);
	}
	ratio = cell_text(FIELD(hit_ratio), &prediction.measured, exact);
	text = prediction_summary(&prediction, exact);
	output_printf(out, "measured in %.1f s: hit_ratio %s, loaded %s; touched %s%s\n%s\n%s",
		      report->interval, ratio,
		      format_bytes(loaded, prediction.measured.loaded, exact),
		      format_bytes(touched, prediction.touched, exact),
		      watch.command ? "" : " so far", text, watch.command ? "" : "\n");
	free(ratio);
	free(text);
}

static struct figure bytes_figure(const char *name, const char *help, uint64_t bytes)
{
	return (struct figure){ name, help, bytes, FIGURE_BYTES, bytes == UNKNOWN };
}

static void print_prediction(int fd)
{
	const struct interval *interval = &watch.source->interval;
	const double ratio = row_ratio(&prediction.measured, FIELD(hit_ratio));
	const struct figure figures[] = {
		bytes_figure("touched", "distinct bytes accessed since the start",
			     prediction.touched),
		bytes_figure("needed", "the least cache that reaches the target",
			     prediction.needed),
		bytes_figure("needed_limit", "the memory.max that gives it",
			     prediction.needed_limit),
		bytes_figure("cached", "the cache that the workload has now", prediction.cached),
		{ "measured_hit_ratio", "hits / lookups in the real cache",
		  ratio * RATIO_SCALE + 0.5, FIGURE_RATIO, ratio < 0 },
		bytes_figure("measured_loaded", "bytes really read from the disk",
			     prediction.measured.loaded),
		bytes_figure("metadata_loaded", "filesystem metadata read, and in no other figure",
			     sizing.real.metadata),
		bytes_figure("throttled", "bytes left mapped to keep within the overhead",
			     prediction.throttled),
		{ "settled", "0 while first accesses distort the curve", prediction.settled,
		  FIGURE_FLAG },
	};
	struct report report = {
		.table = &watch.table, .rows = prediction.rows, .count = prediction.count,
		.figures = figures, .nr_figures = ARRAY_SIZE(figures),
		.interval = interval->seconds, .continued = interval->serial > 1,
		.time = interval->time,
		.append = watch.table.format == FORMAT_TABLE ? write_footer : NULL,
	};

	report_print(&report, fd);
	report_free(&report);
}

static void print_report(int fd)
{
	char size[NUMBER_MAX];

	sizing_predict(&sizing, target, &prediction);
	for (size_t i = 0; i < prediction.count; i++)
		prediction.rows[i].time = watch.source->interval.time;
	for (const struct row *row = prediction.rows; row < prediction.rows + prediction.count;
	     row++)
		if (row->loaded == UNKNOWN)
			incomplete("%s is too small a part of this workload to predict",
				   format_size(size, row->cache_size));
	print_prediction(fd);
}

int cmd_size(int argc, char **argv)
{
	const struct syntax syntax = {
		"Usage: pagecachetop size [OPTIONS] [-- COMMAND...]\n"
		"Predict a workload's hit ratio and disk reads at each cache size (its miss-ratio\n"
		"curve). With COMMAND, print one report on its run from an empty cache, on\n"
		"standard error.",
		{ args, watch_args(&watch), selector_args(&watch.filter.selector),
		  table_args(&watch.table) }, true,
	};
	const char *problem;

	if (!parse_args(argc, argv, &syntax)) {
		table_help(&size_view, 1,
			   "Example: sudo pagecachetop size --cgroup /shop/db -o +limit");
		return STATUS_DONE;
	}
	watch_take_command(&watch, argc, argv);
	watch.live.delay = watch.live.delay ?: DEFAULT_DELAY;
	table_choose(&watch.table, &size_view);

	live_open(&watch.live);
	watch_prepare(&watch);
	problem = sizing_start(&sizing, watch.table.needs);
	if (problem)
		fail("%s", problem);
	return watch_run(&watch, print_report);
}
