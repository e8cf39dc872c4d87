// SPDX-License-Identifier: GPL-2.0
#include "cmd/act.h"
#include "cmd/cmd.h"
#include "sys/sys.h"

/* Between two looks at the files, and between two looks at the memory that is left. */
#define ROUND_SECONDS	5
#define WATCH_SECONDS	0.2

const struct view lock_view = ACT_VIEW(lock);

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

static bool holds_any(const struct job *job)
{
	for (const struct target *target = job->targets; target < job->targets + job->count;
	     target++)
		if (target->state == TARGET_MEASURED && target->wanted > target->remaining)
			return true;
	return false;
}

struct locker {
	struct act *act;
	struct signals signals;
	bool is_short;			/* of memory, so that not all is locked */
	bool was_short;
};

static void note_shortage(struct locker *locker, const char *what, const char *why)
{
	if (why && !locker->is_short)
		note("%s, as %s; trying again every %d s", what, why, ROUND_SECONDS);
	else if (!why && locker->is_short)
		note("all is locked again");
	locker->is_short = why;
	locker->was_short |= locker->is_short;
}

/* With no command to pass them to, signals must be able to end a long load. */
static void lock_again(struct locker *locker, bool has_command)
{
	struct act *act = locker->act;
	sigset_t blocked;

	act_gather_again(act);
	act->job->is_locked = lock_is_current;
	sigprocmask(SIG_SETMASK, has_command ? NULL : &locker->signals.old_mask, &blocked);
	note_shortage(locker, "cannot lock all", job_lock(act->job, &act->loading));
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static bool is_asked_to_end(const struct locker *locker)
{
	const int number = signals_next(&locker->signals, NULL);

	return locker->act->job->stopped || (number && is_termination_signal(number));
}

/* Returns the exit status, which is @status unless the command has one. */
static int hold(struct locker *locker, char *const *command, int status)
{
	struct pollfd input = { .fd = locker->signals.fd, .events = POLLIN };
	double next_round = monotonic_time() + ROUND_SECONDS;
	struct child child;
	int failure;

	/* The command must not inherit that. */
	offer_to_oom_killer(false);
	failure = command ? child_start(&child, command, &locker->signals) : 0;
	if (failure)
		return failure;
	offer_to_oom_killer(true);
	progress_disable();
	while (command ? !child_ended(&child, &locker->signals) : !is_asked_to_end(locker)) {
		const char *shortage = lock_release_if_short();

		if (shortage) {
			locker->is_short = false;
			note_shortage(locker, "released all pages", shortage);
		}
		if (monotonic_time() < next_round) {
			poll_until(&input, 1, monotonic_time() + WATCH_SECONDS);
		} else {
			lock_again(locker, command);
			next_round = monotonic_time() + ROUND_SECONDS;
		}
	}
	/* Now, as the command's signal may end the tool. */
	remove_pidfile();
	status = locker->was_short ? STATUS_UNMEASURED : status;
	return command ? child_propagate_status(&child) ?: status : status;
}

static __noreturn void refuse(const struct job *job, const char *why)
{
	char size[NUMBER_MAX];
	uint64_t pages = 0;

	for (size_t i = 0; i < job->count; i++)
		pages += job->targets[i].state == TARGET_MEASURED ? job->targets[i].wanted : 0;
	fail("cannot lock %s, as %s; select less%s", format_size(size, pages * page_size()), why,
	     strstr(why, "half is left") ? ", or name that cgroup with --charge-to" : "");
}

int cmd_lock(int argc, char **argv)
{
	/* Static, as all is left for exit to free. */
	static struct act act = ACT_EMPTY;
	char *const *command = split_command(&argc, argv);
	const char *pidfile = NULL;
	const struct arg args[] = { { "--pidfile FILE",
				      "once all is locked, write the process ID there",
				      .file = &pidfile },
				    {} };
	const struct act_syntax syntax = {
		&lock_view,
		"Usage: pagecachetop lock [OPTIONS] [PATH...] [-- COMMAND...]\n"
		"Load the files at or under the paths, and keep them in memory until a signal\n"
		"comes, or the command ends. It follows files that grow, appear or are replaced.",
		"Example:\n"
		"  sudo pagecachetop lock /srv/index -- ./backup",
		.own = args, .charges = true,
	};
	const int fd = command ? STDERR_FILENO : STDOUT_FILENO;
	struct locker locker = { &act };
	const char *refusal;

	if (!act_parse(&act, argc, argv, &syntax))
		return STATUS_DONE;
	act_require_selection(&act);
	if (pidfile)
		output_probe(pidfile);
	act_gather(&act, AIM_LOADED, GATHER_PAGES, argc, argv);
	/* If memory runs out all the same, this process must die in place of another. */
	offer_to_oom_killer(true);
	refusal = job_lock(act.job, &act.loading);
	if (refusal)
		refuse(act.job, refusal);
	if (act.dry_run)
		return act_report(&act, fd);
	act_let_go(&act);
	signals_open(&locker.signals);
	if (!act.job->stopped && !holds_any(act.job))
		incomplete("there is nothing to lock; is it the right path?");
	if (act.job->stopped || !holds_any(act.job))
		return act_report(&act, fd);
	if (pidfile)
		write_pidfile(pidfile);
	return hold(&locker, command, act_report(&act, fd));
}
