// SPDX-License-Identifier: GPL-2.0
/* pagecachetop why: who loses time, why, and what would fix it. */
#include "cmd/cmd.h"
#include "mrc/sizing.h"
#include "source/recording/replay.h"
#include "why/why.h"

#define DEFAULT_DELAY	10

static struct watch watch;
static struct table *const table = &watch.table;
static struct sizing sizing = { &watch.live, { BY_CGROUP, SIZE_MAX }, .target = -1, .leave_mapped = true };
static struct diagnosis diagnosis = { &watch.filter };
static struct replay replay;
/* The filters choose the victims. The source has to see the culprits too. */
static struct filter everything = FILTER_ALL;

static void write_findings(struct output *out, const struct report *report)
{
	for (size_t rank = 0; rank < report->shown; rank++) {
		char *headline __autofree = finding_headline(report_ranked(report, rank));
		char *evidence __autofree = text_printable(report_ranked(report, rank)->evidence);
		const struct row *row = report_ranked(report, rank);

		replace_text(&headline, text_printable(headline));
		write_line(out, "%s%s", rank ? "\n" : "", headline);
		if (replay.path)
			write_line(out, "  When:  %s to %s", WHEN_TEXT(row->since),
				   WHEN_TEXT(row->until));
		write_line(out, "  Cause: %s", evidence);
		/* On one line, to be copied. */
		if (row->fix)
			output_printf(out, "  Fix:   %s\n", row->fix);
		if (row->saves != UNKNOWN)
			write_line(out, "         should remove about %.0f%% of this wait.",
				   row->saves / 1e7);
	}
	if (report->shown < report->count)
		write_line(out, "\n... %zu more; --limit 0 shows all",
			   report->count - report->shown);
	if (!report->count)
		write_line(out, "No finding in %.1f s: no workload lost 5%% of a thread's time%s.", report->interval,
			   selects_victims(&diagnosis) ? "" : ", other than to a single pass, fsync or direct I/O");
}

static void write_page(struct output *out, const struct report *report)
{
	write_html(out, &diagnosis, report);
}

static void print_findings(int fd, uint64_t since, uint64_t until, double seconds)
{
	struct report report = diagnosis_report(&diagnosis, table);

	report.time = until;
	report.interval = seconds;
	report.total.since = since;
	if (table->format == FORMAT_HTML)
		report.write = write_page;
	else if (table_is_for_people(table) && !table->column_list && !table->all_columns)
		report.write = write_findings;
	if (diagnosis.is_partial && is_complete())
		incomplete("some of the intervals were incomplete");
	report_print(&report, fd);
}

static void take_interval(int fd)
{
	const double seconds = sizing.seconds + watch.source->interval.seconds;
	const uint64_t now = watch.source->interval.time;

	sizing_measure(&sizing);
	diagnose(&diagnosis, watch.source, watch.source->interval.serial);
	diagnosis.is_partial |= !is_complete();
	if (!watch.is_last && !watch.command)
		return;
	sizing_predict_each(&sizing);
	prescribe_all(&diagnosis, watch.source, &sizing.needs);
	print_findings(fd, sub_or_zero(now, seconds * 1000), now, seconds);
}

static int diagnose_live(void)
{
	const char *problem;

	watch.live.delay = watch.live.delay ?: DEFAULT_DELAY;
	watch.reports = watch.reports ?: 1;
	watch.live.of_command = false;
	live_open(&watch.live);
	if (watch.command) {
		pids_add(&watch.filter.pids, getpid());
		watch.filter.with_children = true;
	}
	watch.source->filter = &everything;
	watch_prepare(&watch);
	problem = sizing_start(&sizing, WHY_NEEDS | NEED_LIMITS, PCT_START_LINEAGE);
	if (problem)
		fail("%s", problem);
	return watch_run(&watch, take_interval);
}

static void diagnose_recording(void)
{
	const struct timeline *timeline = &replay.timeline;
	uint64_t since = UINT64_MAX, until = 0, recorded = 0;

	if (watch.command || watch.live.delay || watch.reports)
		fail_usage("--from diagnoses a whole span; leave out -d, -n and any command");
	replay.collector.table_size = watch.live.collector.table_size;
	replay.collector.source.filter = &watch.filter;
	watch.source = replay_activity(&replay, WHY_NEEDS);
	watch.source->filter = &everything;
	diagnose_timeline(&diagnosis, watch.source);
	for (size_t i = 0; i < diagnosis.findings.count; i++) {
		struct finding *finding = finding_at(&diagnosis, i);

		replay_needs(&replay, finding->first, finding->last + 1, &sizing.needs);
		needs_finish(&sizing.needs);
		watch.source->ops->seek(watch.source, finding->worst);
		prescribe(finding, watch.source, &sizing.needs);
	}
	for (size_t i = 0; i < timeline->count; i++) {
		since = MIN(since, timeline->at[i].start);
		until = MAX(until, timeline->at[i].time);
		recorded += sub_or_zero(timeline->at[i].time, timeline->at[i].start);
	}
	print_findings(STDOUT_FILENO, since, until, recorded / 1000.0);
}

int cmd_why(int argc, char **argv)
{
	const struct arg args[] = {
		{ "-d, --delay SECONDS", "how long to watch (default 10), or with -n each time",
		  .seconds = &watch.live.delay },
		watch_table_arg(&watch),
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop why [OPTIONS] [-- COMMAND...]\n"
		"Find who loses time to the page cache, name the cause, and print a command that\n"
		"would fix it. With COMMAND, report on its run, on standard error.",
		{ args, watch_args(&watch), selector_args(&watch.filter.selector),
		  replay_args(&replay), table_args_with_html(table) },
		true,
	};
	int status = STATUS_DONE;

	if (!parse_args(argc, argv, &syntax)) {
		table_help(&why_view, 1, "Examples:\n  sudo pagecachetop why --unit postgresql\n"
			   "  pagecachetop why --from history.db --format html --output-file night.html");
		return STATUS_DONE;
	}
	watch_take_command(&watch, argc, argv);
	if (table->format == FORMAT_PROMETHEUS && !table->column_list)
		table->column_list = WHY_METRICS;
	table_choose(table, &why_view);
	if (replay_is_wanted(&replay))
		diagnose_recording();
	else
		status = diagnose_live();
	if (watch.command)
		return status;
	return diagnosis.findings.count ? STATUS_CHECK_FAILED : is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
