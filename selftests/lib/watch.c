// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "cgroup.h"
#include "files.h"
#include "report.h"
#include "util.h"
#include "watch.h"

#define POLL_US	10000

#ifndef SYS_poll
#define SYS_poll SYS_ppoll
#endif

void watch_await_poll(pid_t pid)
{
	const char *path = format("/proc/%d/syscall", pid);

	for (;;) {
		siginfo_t ended = {};

		if (!waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) && ended.si_pid)
			die("the tool ended with status %d before it counted", ended.si_status);
		if (atol(read_text(path)) == SYS_poll)
			return;
		usleep(POLL_US);
	}
}

void watch_start_argv(struct command *command, const char *const argv[])
{
	command_start(command, argv, NULL, NULL);
	watch_await_poll(command->pid);
}

json_object *watch_finish(struct command *command)
{
	must(kill(command->pid, SIGTERM));
	must(kill(command->pid, SIGCONT));
	command_finish(command);
	if (command->status || !command->json || !json_flag(command->json, "complete"))
		die("status %d: %s%s", command->status, command->err, command->out);
	return command->json;
}

json_object *watch_row(json_object *report, const char *key, const char *value)
{
	json_object *row = report_find(report, key, value);

	if (!row)
		die("no row has %s=%s in %.4000s", key, value, json_object_to_json_string(report));
	return row;
}

pid_t fork_named(const char *name, const char *cgroup)
{
	char own[16];
	pid_t pid;

	/*
	 * A process is reported with the name that it has at its first lookup in the interval,
	 * and a child faults immediately. So set the name before the fork.
	 */
	must(prctl(PR_GET_NAME, own));
	must(prctl(PR_SET_NAME, name));
	pid = fork_tied();
	if (pid) {
		must(prctl(PR_SET_NAME, own));
		return pid;
	}
	if (cgroup)
		cgroup_enter(cgroup);
	return 0;
}

void reap(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0));
	if (status)
		die("child %d ended with wait status %#x", pid, status);
}

void read_in_cgroup(const char *cgroup, const char *file)
{
	pid_t pid = fork_named("reader", cgroup);

	if (!pid) {
		read_pages(file, 0, TO_END);
		_exit(0);
	}
	reap(pid);
}
