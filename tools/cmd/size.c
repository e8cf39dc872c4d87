// SPDX-License-Identifier: GPL-2.0
/* pagecachetop size: how much cache a workload needs, or each of many. */
#include "cmd/cmd.h"
#include "mrc/sizing.h"
#include "source/recording/replay.h"

#define DEFAULT_DELAY	10
#define CHART_LINES	8

static struct watch watch;
static struct sizing sizing = { .live = &watch.live, .target = -1 };
static struct needs *const needs = &sizing.needs;
static struct replay replay;
static struct prediction prediction;
static const char *sizes;
static unsigned int grouping = UINT_MAX;
static uint64_t total = UNKNOWN;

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
	if (sizing.target <= 0 || sizing.target > 1)
		fail_usage("--target '%s': a hit ratio lies above 0, and up to 1 or 100%%", optarg);
}

static void take_overhead(void)
{
	sizing.leave_mapped |= !sizing.overhead;
}

static const struct arg args[] = {
	{ "--by cgroup|container|pod|unit", "size each of these, in a row of its own",
	  .choice = &grouping },
	{ "--depth N", "with --by cgroup, go at most N levels down", .count = &watch.table.depth,
	  .max = SIZE_MAX - 1 },
	{ "--total SIZE", "divide this memory among the rows, as column share", .size = &total },
	{ "--at SIZE,...", "the cache sizes to predict (default: about 20)", .text = &sizes,
	  .then = take_sizes },
	{ "--target FACTOR", "the hit ratio to reach, as 0.99 or 99%", .factor = &sizing.target,
	  .then = check_target },
	{ "--overhead FACTOR", "the most that sampling may slow a process (default 3%)",
	  .factor = &sizing.overhead, .then = take_overhead },
	{ "--no-unmap", "unmap nothing; accesses to mapped pages go unseen",
	  .flag = &sizing.leave_mapped },
	{ "-d, --delay SECONDS", "time between reports (default 10)",
	  .seconds = &watch.live.delay },
	{}
};

static void write_chart(struct output *out, const struct workload_need *need)
{
	char *text __autofree = isatty(out->fd) ?
				draw_chart(need, terminal_width(out->fd), CHART_LINES) : NULL;

	if (text)
		output_printf(out, "\n%s%s", text, *text ? "\n" : "");
}

static void write_footer(struct output *out, const struct report *report)
{
	char *ratio __autofree = cell_text(FIELD(hit_ratio), &prediction.measured, false);
	char *summary __autofree = need_summary(&prediction.need.row, report->table->bytes);
	const bool exact = report->table->bytes;
	char touched[NUMBER_MAX], loaded[NUMBER_MAX];

	if (prediction.metadata)
		write_line(out, "not counted: %s of filesystem metadata that it loaded",
			   prediction.metadata == UNKNOWN ? "an unknown amount" :
			   format_bytes(loaded, prediction.metadata, exact));
	if (!prediction.count)
		return;
	write_chart(out, &prediction.need);
	output_printf(out, "measured in %.1f s: hit_ratio %s, loaded %s; touched %s%s\n%s\n%s",
		      report->interval, ratio,
		      format_bytes(loaded, prediction.measured.loaded, exact),
		      format_bytes(touched, prediction.totals.touched * page_size(), exact),
		      watch.command ? "" : " so far", summary, watch.command ? "" : "\n");
}

static struct figure bytes_figure(const char *name, const char *help, uint64_t bytes)
{
	return (struct figure){ name, help, bytes, FIGURE_BYTES, bytes == UNKNOWN };
}

static void print_prediction(int fd)
{
	const struct interval *interval = &watch.source->interval;
	const double ratio = row_ratio(&prediction.measured, FIELD(hit_ratio));
	const struct row *need = prediction.count ? &prediction.need.row : &unknown_row;
	const struct figure figures[] = {
		bytes_figure("touched", "distinct bytes accessed since the start",
			     prediction.totals.touched * page_size()),
		bytes_figure("needed", "the least cache that reaches the target", need->needed),
		bytes_figure("needed_limit", "the memory.max that gives it", need->limit),
		bytes_figure("cached", "the cache that the workload has now",
			     prediction.need.row.cached),
		{ "measured_hit_ratio", "hits / lookups in the real cache",
		  ratio * RATIO_SCALE + 0.5, FIGURE_RATIO, ratio < 0 },
		bytes_figure("measured_loaded", "bytes really read from the disk",
			     prediction.measured.loaded),
		bytes_figure("metadata_loaded", "filesystem metadata read, and in no other figure",
			     prediction.metadata),
		bytes_figure("throttled", "bytes left mapped to keep within the overhead",
			     prediction.totals.throttled * page_size()),
		{ "settled", "0 while first accesses distort the curve",
		  !prediction.need.row.unsettled, FIGURE_FLAG },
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

static void print_one(int fd)
{
	char size[NUMBER_MAX];

	sizing_measure(&sizing);
	sizing_predict(&sizing, &prediction);
	for (struct row *row = prediction.rows; row < prediction.rows + prediction.count; row++) {
		row->time = watch.source->interval.time;
		if (row->loaded == UNKNOWN)
			incomplete("%s is too small a part of this workload to predict",
				   format_size(size, row->cache_size));
	}
	print_prediction(fd);
}

static void write_legend(struct output *out, const struct report *report)
{
	bool is_unsettled = false, is_untested = false;

	for (size_t rank = 0; rank < report->shown && !sizes; rank++) {
		is_unsettled |= report_ranked(report, rank)->unsettled;
		is_untested |= report_ranked(report, rank)->bound_kind == BOUND_UNTESTED;
	}
	if (report->count == 1 && !sizes)
		write_chart(out, need_at(needs, 0));
	if (is_untested)
		write_line(out, ">= an idle or growing workload may need more; its limit keeps its cache");
	if (is_unsettled)
		write_line(out, "~ is an estimate; some workloads have not settled yet");
	if (!replay.path)
		output_char(out, '\n');
}

/* A --total that is too small is a usage error with @refuses, and else makes the report incomplete. */
static void finish_needs(bool refuses)
{
	char *problem __autofree = NULL;
	char size[NUMBER_MAX];
	uint64_t least;

	needs_finish(needs);
	least = total == UNKNOWN ? 0 : needs_divide(needs, total);
	if (least <= total)
		return;
	problem = xasprintf("--total must be at least %s (%" PRIu64 " bytes): %s",
			    format_size(size, least), least,
			    "the workloads' memory that is not cache, and a little cache for each");
	if (refuses)
		fail_usage("%s", problem);
	incomplete("%s", problem);
}

static void print_needs(int fd, double seconds)
{
	static struct query query;

	finish_needs(replay.path);
	for (size_t i = 0; i < needs->map.count; i++) {
		const struct row *row = &need_at(needs, i)->row;

		if (row->doubt)
			incomplete("the need of %s is only %s bound, as some of its data is uncertain: %s",
				   row_workload_name(row, needs->by) ?: "the rest",
				   row->bound_kind == BOUND_UPPER ? "an upper" : "a lower",
				   doubt_texts[row->doubt]);
	}
	query_needs(&query, needs, &watch.table);
	query.report.interval = seconds;
	query.report.time = watch.source->interval.time;
	query.report.continued = watch.source->interval.serial > 1;
	query.report.append = watch.table.format == FORMAT_TABLE ? write_legend : NULL;
	report_print(&query.report, fd);
}

static void print_each(int fd)
{
	sizing_measure(&sizing);
	sizing_predict_each(&sizing);
	print_needs(fd, watch.source->interval.seconds);
}

static int print_recorded(void)
{
	const struct timeline *timeline = &replay.timeline;
	double seconds = 0;

	if (watch.filter.pids.count || watch.filter.paths.count || sizes || sizing.target >= 0 ||
	    sizing.overhead || sizing.leave_mapped || watch.live.delay)
		fail_usage("a recording has finished curves of whole cgroups; leave out %s",
			   "-p, --path, -d, --at, --target, --overhead and --no-unmap");
	replay.collector.source.filter = &watch.filter;
	watch.source = replay_activity(&replay, 0);
	replay_needs(&replay, 0, timeline->count, needs);
	if (!needs->map.count)
		fail("'%s' has no curves of such workloads in that span; %s", replay.path,
		     "they are written once a minute, and not by earlier versions");
	for (size_t i = 0; i < timeline->count; i++)
		seconds += (timeline->at[i].time - timeline->at[i].start) / 1000.0;
	watch.source->interval.time = timeline->at[timeline->count - 1].time;
	print_needs(STDOUT_FILENO, seconds);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}

/* The default columns depend on the question. */
static const struct view *choose_view(void)
{
	static struct view view;

	if (grouping == UINT_MAX && !replay_is_wanted(&replay)) {
		if (total != UNKNOWN || watch.table.depth != SIZE_MAX)
			fail_usage("--total and --depth go with --by");
		return &size_view;
	}
	view = need_views[grouping == UINT_MAX ? 0 : grouping];
	if (watch.command)
		fail_usage("--by and --from size cgroups, and run no command");
	if (watch.table.depth != SIZE_MAX && view.by != BY_CGROUP)
		fail_usage("--depth goes with --by cgroup");
	if (sizes && total != UNKNOWN)
		fail_usage("give either --at or --total");
	view.columns = xasprintf("%s,%s%s%s", sizes ? "cache_size,hit_ratio,loaded" :
				 replay.path ? "cached,needed,needed_p95,needed_at,memory_max,limit,saves" :
				 "cached,needed,memory_max,limit,saves", total == UNKNOWN ? "" : "share,",
				 view.by == BY_CONTAINER ? "pod," : "", view.labels);
	view.totals = sizes ? NULL : view.totals;
	*needs = (struct needs){ view.by, watch.table.depth };
	return &view;
}

int cmd_size(int argc, char **argv)
{
	const struct syntax syntax = {
		"Usage: pagecachetop size [OPTIONS] [-- COMMAND...]\n"
		"Predict a workload's hit ratio and disk reads at each cache size (its miss-ratio\n"
		"curve), or with --by, the memory that each workload needs. With COMMAND, print\n"
		"one report on its run from an empty cache, on standard error.",
		{ args, watch_args(&watch), selector_args(&watch.filter.selector),
		  replay_args(&replay), table_args(&watch.table) }, true,
	};
	const char *problem;

	if (!parse_args(argc, argv, &syntax)) {
		table_help((const struct view[]){ size_view, *need_views }, 2,
			   "Examples:\n  sudo pagecachetop size --by unit -d 60\n"
			   "  sudo pagecachetop size --cgroup /shop/db -o +limit");
		return STATUS_DONE;
	}
	watch_take_command(&watch, argc, argv);
	table_choose(&watch.table, choose_view());
	if (replay_is_wanted(&replay))
		return print_recorded();
	watch.live.delay = watch.live.delay ?: DEFAULT_DELAY;
	watch.live.collector.table_size = needs->by ? PCT_TABLE_DEFAULT : SIZING_TABLE_SIZE;
	live_open(&watch.live);
	if (needs->by)
		cgroups_require_mount();
	watch_prepare(&watch);
	problem = sizing_start(&sizing, watch.table.needs, 0);
	if (problem)
		fail("%s", problem);
	if (total != UNKNOWN) {
		sizing_predict_each(&sizing);
		finish_needs(true);
	}
	return watch_run(&watch, needs->by ? print_each : print_one);
}
