// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/act.h"
#include "cmd/commands.h"
#include "sys/child.h"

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

/* Returns the exit status, which is @status unless the command has one. */
static int hold(char *const *command, const struct signals *signals, int status)
{
	struct pollfd input = { .fd = signals->fd, .events = POLLIN };
	struct child child;
	int number = command ? child_start(&child, command, signals) : 0;

	if (number)
		return number;
	do {
		poll_until(&input, 1, INFINITY);
		number = command ? 0 : signals_next(signals, NULL);
	} while (command ? !child_ended(&child, signals) : !number || !signal_asks_to_end(number));
	/* Now, as the command's signal may end the tool. */
	remove_pidfile();
	return command ? child_exit_alike(&child) ?: status : status;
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
		"comes, or the command ends.",
		"Example:\n"
		"  sudo pagecachetop lock /srv/index -- ./backup",
		.own = args,
	};
	const int fd = command ? STDERR_FILENO : STDOUT_FILENO;
	struct signals signals;
	int status;

	if (!act_parse(&act, argc, argv, &syntax))
		return STATUS_DONE;
	act_require_selection(&act);
	if (pidfile)
		output_probe(pidfile);
	act_plan_loading(&act);
	act_gather(&act, AIM_LOADED, GATHER_PAGES, argc, argv);
	act.job->locks = !act.dry_run;
	job_measure(act.job);
	job_drop_repeats(act.job);
	job_require_lockable(act.job);
	if (act.dry_run)
		return act_report(&act, fd);
	job_load(act.job, &act.loading);
	job_lock(act.job);
	/* The module may be unloaded while this holds. */
	if (act.listing.channel)
		channel_close(&act.files.channel);
	signals_open(&signals);
	if (!act.job->stopped && !holds_any(act.job))
		incomplete("there is nothing to lock; is it the right path?");
	if (act.job->stopped || !holds_any(act.job))
		return act_report(&act, fd);
	if (pidfile)
		write_pidfile(pidfile);
	status = act_report(&act, fd);
	return hold(command, &signals, status);
}
