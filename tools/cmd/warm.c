// SPDX-License-Identifier: GPL-2.0
/* The commands that act on the cache: warm, evict, save, restore and lock. */
#include "cmd/cmd.h"
#include "warm/warm.h"

#define JOBS_DEFAULT	128
#define JOBS_MAX	4096
/* How often lock lists its files again, and how often it checks the available memory. */
#define ROUND_SECONDS	5
#define WATCH_SECONDS	0.2

#define ACTION_VIEW(command)									\
	{ .name = #command, .columns = "before,cached,size,file", .more = "cached_ratio,files",	\
	  .sort = "size", .totals = "before,cached,size,files", .labels = "file" }

const struct view warm_view = ACTION_VIEW(warm), evict_view = ACTION_VIEW(evict);
const struct view save_view = ACTION_VIEW(save), restore_view = ACTION_VIEW(restore);
const struct view lock_view = ACTION_VIEW(lock);

static struct job_options options = {
	.files = FILESET_EMPTY, .jobs = JOBS_DEFAULT, .budget = UNKNOWN,
};
static struct table table;
static const char *charge_to;

static void check_rate(void)
{
	if (options.rate < page_size())
		fail_usage("--rate '%s': it must be at least a page, %" PRIu64 " bytes", optarg,
			   page_size());
}

static const struct arg rate_arg = {
	"--rate SIZE", "read at most SIZE per second", .size = &options.rate, .then = check_rate,
};

static const struct arg jobs_arg = {
	"--jobs N", "keep up to N reads in flight (default 128)", .count = &options.jobs,
	.min = 1, .max = JOBS_MAX,
};

static const struct arg charge_arg = {
	"--charge-to NAME", "charge new pages to this cgroup, unit or container",
	.file = &charge_to,
};

/* Returns false if it has printed the help. */
static bool parse(int argc, char **argv, const struct view *view, const struct arg *own,
		  const char *about, const char *examples)
{
	const struct arg common[] = {
		{ "--dry-run", "only measure, and change nothing", .flag = &options.dry_run },
		{}
	};
	struct fileset *files = view == &restore_view ? NULL : &options.files;
	const struct syntax syntax = {
		about,
		{ own, common, files ? fileset_args(files) : NULL,
		  files ? selector_args(&files->filter.selector) : NULL, table_args(&table) },
	};

	if (!parse_args(argc, argv, &syntax)) {
		table_help(view, 1, examples);
		return false;
	}
	options.files.follows_file_links = true;
	if (files)
		fileset_prepare(files, argc - optind);
	table_choose(&table, view);
	if (charge_to)
		set_charge_cgroup(&options, charge_to);
	/* Only save may cover the whole machine. */
	if (files && view != &save_view && !files->has_paths && !filter_has_users(&files->filter))
		fail_usage("%s needs a path, a list, a process or a cgroup", view->name);
	return true;
}

static int run(struct job *job, void (*action)(struct job *job))
{
	if (options.dry_run)
		job_measure(job);
	else
		action(job);
	return job_report(job, &table, STDOUT_FILENO);
}

int cmd_warm(int argc, char **argv)
{
	const struct arg args[] = { rate_arg, jobs_arg, charge_arg, {} };

	if (!parse(argc, argv, &warm_view, args,
		   "Usage: pagecachetop warm [OPTIONS] [PATH...]\n"
		   "Load the files at or under the paths into the page cache. Holes are skipped.",
		   "Examples:\n"
		   "  pagecachetop warm /db --exclude '*.log' --rate 200M\n"
		   "  find /srv -mtime -1 -type f -print0 | pagecachetop warm -0 --files-from -"))
		return STATUS_DONE;
	return run(job_select(ACTION_LOAD, &options, argv + optind, argc - optind), job_load);
}

int cmd_evict(int argc, char **argv)
{
	const struct arg args[] = {
		{ "--sync", "write dirty pages back, and evict them too", .flag = &options.sync },
		{}
	};

	if (!parse(argc, argv, &evict_view, args,
		   "Usage: pagecachetop evict [OPTIONS] [PATH...]\n"
		   "Evict the files at or under the paths from the page cache, and report what\n"
		   "could not be evicted.",
		   "Examples:\n"
		   "  pagecachetop evict --sync /backup\n"
		   "  sudo pagecachetop evict --unit backup"))
		return STATUS_DONE;
	return run(job_select(ACTION_EVICT, &options, argv + optind, argc - optind), job_evict);
}

static bool is_standard_output(const char *path)
{
	struct stat file, output;

	return !stat(path, &file) && !fstat(STDOUT_FILENO, &output) &&
	       file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

int cmd_save(int argc, char **argv)
{
	struct saved_files saved = {};
	const char *path;
	struct job *job;
	bool found;

	if (!parse(argc, argv, &save_view, NULL,
		   "Usage: pagecachetop save [OPTIONS] [PATH...] --output-file FILE\n"
		   "Write to FILE which pages are cached at or under the paths, or on the whole\n"
		   "machine, for restore to load later. The report goes to standard output.",
		   "Example:\n"
		   "  sudo pagecachetop save /db --output-file /var/tmp/db.ranges"))
		return STATUS_DONE;
	path = table.output_file;
	table.output_file = NULL;
	if (!path && !options.dry_run)
		fail_usage("save needs --output-file");
	if (path && !strcmp(path, "-"))
		path = "/dev/stdout";
	job = job_select(ACTION_SAVE, &options, argv + optind, argc - optind);
	found = job_save(job, &saved);
	job_report_failures(job);
	if (options.dry_run)
		return job_report(job, &table, STDOUT_FILENO);
	/* A failed save must not replace a good one. */
	if (job->stopped || (!is_complete() && !found)) {
		note("'%s' was not changed", path);
		return job_report(job, &table, STDOUT_FILENO);
	}
	ranges_write(path, &saved);
	return job_report(job, &table, is_standard_output(path) ? STDERR_FILENO : STDOUT_FILENO);
}

int cmd_restore(int argc, char **argv)
{
	const struct arg args[] = {
		rate_arg,
		jobs_arg,
		{ "--budget SIZE", "read at most SIZE (default: the free memory)",
		  .size = &options.budget },
		charge_arg,
		{}
	};
	struct saved_files saved = {};

	if (!parse(argc, argv, &restore_view, args,
		   "Usage: pagecachetop restore [OPTIONS] FILE\n"
		   "Load exactly the pages that save listed in FILE, the active ones first.\n"
		   "Each is charged to its original cgroup, if that still exists.\n"
		   "Files that are gone or were replaced are skipped, and counted.",
		   "Example:\n"
		   "  sudo pagecachetop restore /var/tmp/db.ranges --rate 200M"))
		return STATUS_DONE;
	if (argc - optind != 1)
		fail_usage("restore needs one FILE, written by pagecachetop save");
	ranges_read(argv[optind], &saved);
	options.free_memory_only = options.budget == UNKNOWN;
	return run(job_from_saved(&options, &saved), job_load);
}

struct locker {
	struct job *job;
	char *const *command;		/* or NULL */
	struct signals signals;
	bool is_short, was_short;	/* of memory, so that not everything is locked */
};

static const char *written_pidfile;

/* Shortens *@argc to what comes before "--". Returns what follows it, or NULL. */
static char *const *split_command(int *argc, char **argv)
{
	for (int i = 1; i < *argc; i++) {
		if (strcmp(argv[i], "--"))
			continue;
		if (!argv[i + 1])
			fail_usage("a command must follow --");
		*argc = i;
		return argv + i + 1;
	}
	return NULL;
}

static void remove_pidfile(void)
{
	if (written_pidfile)
		unlink(written_pidfile);
	written_pidfile = NULL;
}

static void write_pidfile(const char *path)
{
	struct output out;

	output_open(&out, path, -1);
	output_printf(&out, "%d\n", getpid());
	/* A device or a pipe is not ours to remove. */
	if (out.temporary)
		written_pidfile = path;
	atexit(remove_pidfile);
	output_close(&out);
}

/* @why is NULL if memory is not short. Only changes are reported. */
static void report_shortage(struct locker *locker, const char *what, const char *why)
{
	if (why && !locker->is_short)
		note("%s: %s; trying again every %d s", what, why, ROUND_SECONDS);
	else if (!why && locker->is_short)
		note("all pages are locked again");
	locker->is_short = why;
	locker->was_short |= locker->is_short;
}

static void lock_again(struct locker *locker)
{
	sigset_t blocked;

	locker->job = job_select_again(locker->job);
	/* With no command to forward them to, signals must be able to interrupt a long load. */
	sigprocmask(SIG_SETMASK, locker->command ? NULL : &locker->signals.old_mask, &blocked);
	report_shortage(locker, "cannot lock all pages", job_lock(locker->job));
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static bool is_terminated(const struct locker *locker)
{
	const int number = signals_next(&locker->signals, NULL);

	return locker->job->stopped || (number && is_termination_signal(number));
}

/* Returns the command's exit status if it failed, and else @status or a worse one. */
static int keep_locked(struct locker *locker, int status)
{
	struct pollfd input = { .fd = locker->signals.fd, .events = POLLIN };
	double next_round = monotonic_time() + ROUND_SECONDS;
	struct child child;
	int failure;

	/* The command must not inherit our OOM score. */
	offer_to_oom_killer(false);
	failure = locker->command ? child_start(&child, locker->command, &locker->signals) : 0;
	if (failure)
		return failure;
	offer_to_oom_killer(true);
	progress_disable();
	while (locker->command ? !child_ended(&child, &locker->signals) : !is_terminated(locker)) {
		const char *shortage = unlock_if_memory_is_short();

		if (shortage) {
			locker->is_short = false;
			report_shortage(locker, "unlocked all pages", shortage);
		}
		if (monotonic_time() < next_round) {
			poll_until(&input, 1, monotonic_time() + WATCH_SECONDS);
		} else {
			lock_again(locker);
			next_round = monotonic_time() + ROUND_SECONDS;
		}
	}
	/* A signal that killed the command is about to kill the tool, without atexit(). */
	remove_pidfile();
	status = locker->was_short ? STATUS_UNMEASURED : status;
	return locker->command ? child_propagate_status(&child) ?: status : status;
}

/* The first round. Exits if the pages do not fit, and else returns whether any are locked. */
static bool lock_first(struct job *job)
{
	uint64_t wanted = 0;
	char size[NUMBER_MAX];
	bool has_locked = false;
	const char *refusal;

	/* If memory runs out despite the checks, the OOM killer must pick this process. */
	offer_to_oom_killer(true);
	refusal = job_lock(job);
	for_each_target(target, job) {
		if (target->state != TARGET_MEASURED)
			continue;
		wanted += target->wanted;
		has_locked |= target->wanted > target->remaining;
	}
	if (refusal)
		fail("cannot lock %s: %s; select less%s", format_size(size, wanted * page_size()),
		     refusal,
		     strstr(refusal, "half is left") ? ", or name that cgroup with --charge-to" :
						       "");
	return has_locked;
}

int cmd_lock(int argc, char **argv)
{
	struct locker locker = { .command = split_command(&argc, argv) };
	const int fd = locker.command ? STDERR_FILENO : STDOUT_FILENO;
	const char *pidfile = NULL;
	const struct arg args[] = {
		{ "--pidfile FILE", "write the PID to FILE once all pages are locked",
		  .file = &pidfile },
		charge_arg,
		{}
	};
	bool has_locked;

	if (!parse(argc, argv, &lock_view, args,
		   "Usage: pagecachetop lock [OPTIONS] [PATH...] [-- COMMAND...]\n"
		   "Load the files at or under the paths, and lock them in memory until a signal\n"
		   "arrives or COMMAND ends. New, grown and replaced files are locked too.",
		   "Example:\n"
		   "  sudo pagecachetop lock /srv/index -- ./backup"))
		return STATUS_DONE;
	if (pidfile)
		output_probe(pidfile);
	options.lock = true;
	locker.job = job_select(ACTION_LOAD, &options, argv + optind, argc - optind);
	has_locked = lock_first(locker.job);
	if (options.dry_run)
		return job_report(locker.job, &table, fd);
	job_close_inputs(locker.job);
	signals_open(&locker.signals);
	if (!locker.job->stopped && !has_locked)
		incomplete("there is nothing to lock; is it the right path?");
	if (locker.job->stopped || !has_locked)
		return job_report(locker.job, &table, fd);
	if (pidfile)
		write_pidfile(pidfile);
	return keep_locked(&locker, job_report(locker.job, &table, fd));
}
