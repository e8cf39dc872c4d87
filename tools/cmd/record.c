// SPDX-License-Identifier: GPL-2.0
/* pagecachetop record and serve, which watch a whole node for as long as it runs. */
#include "cmd/cmd.h"
#include "mrc/sizing.h"
#include "serve/serve.h"
#include "source/recording/recorder.h"

#define DEFAULT_DELAY	10
/* An interval of serve costs more, and most scrapes are 30 s apart. */
#define SERVE_DELAY	20
#define DEFAULT_KEEP	"7d"
#define DEFAULT_SIZE	(1 << 30)
#define DEFAULT_PORT	"9737"
#define KEEP_MAX	(100.0 * 365 * 86400)
#define RECORDER_NEEDS	(NEED_FILES | NEED_EVICTED_NAMES | NEED_CMDLINE | NEED_WORKLOAD | \
			 NEED_SUSPECTS | NEED_MACHINE | NEED_LIMITS)

static struct watch watch = { .live = { .delay = DEFAULT_DELAY, .is_daemon = true },
			      .prints_nothing = true };

static struct sizing sizing = { &watch.live, { BY_CGROUP, SIZE_MAX }, .target = -1 };
static bool skips_curves;
static const char *path;
static struct server server = { -1 };

static struct recorder recorder = {
	.live = &watch.live, .bounds.max_size = DEFAULT_SIZE, .rows = RECORDED_ROWS,
	.needs = &sizing.needs,
};

/* Returns false after printing the help. @more are the command's own options. */
static bool parse(int argc, char **argv, const char *about, const struct arg *more)
{
	struct filter *filter = &watch.filter;
	const char *keep = DEFAULT_KEEP, *problem;
	const struct arg args[] = {
		{ "-d, --delay SECONDS", "the length of an interval (default 10; serve, 20)",
		  .seconds = &watch.live.delay },
		{ "--keep DURATION", "drop what is older than this, as 12h (default 7d)",
		  .text = &keep },
		{ "--max-size SIZE", "drop the oldest to stay below this size (default 1G)",
		  .size = &recorder.bounds.max_size },
		{ "--rows N", "rows to keep for an interval, on average (default 380)",
		  .count = &recorder.rows, .min = RECORDED_ROWS_MIN, .max = RECORDED_ROWS_MAX },
		{ "--overhead FACTOR", "sample mapped pages too, at this cost to a process",
		  .factor = &sizing.overhead },
		{ "--no-curves", "do not record how much cache each workload needs",
		  .flag = &skips_curves },
		watch_table_arg(&watch),
		{}
	};
	const struct syntax syntax = {
		about, { more, args, watch_args(&watch), selector_args(&filter->selector) },
	};
	double seconds;

	if (!parse_args(argc, argv, &syntax))
		return false;
	problem = parse_seconds(keep, &seconds);
	if (problem || seconds < 1)
		fail_usage("--keep '%s': %s", keep, problem ?: "it must be at least a second");
	recorder.bounds.keep = MIN(seconds, KEEP_MAX) * 1000;
	if (recorder.bounds.max_size < RECORDING_BYTES_MIN)
		fail_usage("--max-size must be at least %dK", RECORDING_BYTES_MIN >> 10);
	watch_check_filters(&watch);
	return true;
}

static void add_words(struct strlist *words, const char *option, const struct strlist *given)
{
	for (size_t i = 0; i < given->count; i++)
		strlist_take(words, xasprintf("%s %s", option, given->at[i]));
}

/* NULL if there is none. */
static char *describe_filter(void)
{
	const struct filter *filter = &watch.filter;
	const struct selector *selector = &filter->selector;
	struct strlist words = {};
	char *text;

	for (size_t i = 0; i < filter->pids.count; i++)
		strlist_take(&words, xasprintf("-p %d%s", filter->pids.at[i],
					     filter->with_children ? " --children" : ""));
	add_words(&words, "--path", &filter->paths);
	add_words(&words, "--cgroup", &selector->cgroups);
	add_words(&words, "--container", &selector->names[WORKLOAD_CONTAINER]);
	add_words(&words, "--pod", &selector->names[WORKLOAD_POD]);
	add_words(&words, "--unit", &selector->names[WORKLOAD_UNIT]);
	text = words.count ? strlist_join(&words, words.count) : NULL;
	strlist_free(&words);
	return text;
}

static void take_interval(int fd)
{
	const struct interval *interval = &watch.source->interval;
	const double delay = watch.live.delay, seconds = sizing.seconds + interval->seconds;
	const bool serves = server.listener >= 0;
	/* Whoever asks for short intervals gets a curve for each. */
	const bool predicts = !skips_curves && (watch.is_last || delay < DEFAULT_DELAY ||
			      seconds + delay / 2 > CURVE_SECONDS || (serves && interval->serial == 1));

	if (!skips_curves)
		sizing_measure(&sizing);
	if (predicts)
		sizing_predict_each(&sizing);
	if (path)
		recorder_write(&recorder);
	if (serves)
		server_publish(&server, exporter_update(watch.source, predicts || skips_curves ?
							&sizing.needs : NULL, seconds));
	needs_clear(&sizing.needs);
}

static void start_counting(unsigned int needs)
{
	const char *problem;

	/* Let a write fail, as it does on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	live_open(&watch.live);
	recorder.filter = describe_filter();
	if (path)
		recorder_open(&recorder, path);
	watch_prepare(&watch);
	sizing.leave_mapped = !sizing.overhead;
	needs |= path ? RECORDER_NEEDS : 0;
	problem = skips_curves ? live_start(&watch.live, needs, PCT_START_LINEAGE) :
				 sizing_start(&sizing, needs, PCT_START_LINEAGE);
	if (problem)
		fail("%s", problem);
}

/* Warnings about an interval are stored with it, and printed when it is replayed. */
static int run(void)
{
	watch_run(&watch, take_interval);
	if (path)
		recorder_close(&recorder);
	return recorder.missed ? STATUS_UNMEASURED : STATUS_DONE;
}

int cmd_record(int argc, char **argv)
{
	if (!parse(argc, argv, "Usage: pagecachetop record [OPTIONS] FILE\n"
		   "Keep what every top view shows, what each workload needs, and now and then what\n"
		   "is cached, in an SQLite database. Look at it with --from FILE, also while it is\n"
		   "being written.", &(struct arg){})) {
		puts("\nExamples:\n"
		     "  sudo pagecachetop record /var/tmp/cache.db --keep 2d\n"
		     "  sudo pagecachetop wait --from /var/tmp/cache.db --since 03:00 --sum");
		return STATUS_DONE;
	}
	if (argc - optind != 1 || !*argv[optind])
		fail_usage("record needs one file; put --path before a path to watch");
	path = argv[optind];
	start_counting(0);
	return run();
}

int cmd_serve(int argc, char **argv)
{
	const char *address = DEFAULT_PORT;
	uint64_t files = 0;
	const struct arg args[] = {
		{ "--listen [ADDRESS:]PORT", "where to serve (default 127.0.0.1:" DEFAULT_PORT ")",
		  .text = &address },
		{ "--files N", "also export the N busiest files, with their names", .count = &files },
		{ "--record FILE", "also keep a recording, as record does", .file = &path },
		{}
	};
	int status;

	watch.live.delay = SERVE_DELAY;
	if (!parse(argc, argv, "Usage: pagecachetop serve [OPTIONS]\n"
		   "Serve /metrics for Prometheus, and /healthz: what each workload reads, waits for\n"
		   "and needs, and why it loses time.", args)) {
		puts("\nExample: sudo pagecachetop serve --listen :9737 --record /var/tmp/cache.db");
		return STATUS_DONE;
	}
	if (optind < argc)
		fail_usage("unexpected '%s': put --record before a file to record to", argv[optind]);
	server_listen(&server, address);
	start_counting(exporter_open(files));
	server_start(&server, 3 * watch.live.delay + DEFAULT_DELAY);
	/* A request waits for the first report, so that comes early. */
	watch.source->due = watch.live.start + MIN(watch.live.delay, 1);
	status = run();
	server_stop(&server);
	return status;
}
