// SPDX-License-Identifier: GPL-2.0
#include <sys/prctl.h>
#include <sys/wait.h>

#include "sys/sys.h"

/*
 * A forked child would have to fault the tool's own code in again, and those
 * lookups would count as the command's. posix_spawnp() shares our memory too,
 * but does not run a script that lacks "#!", as env(1) does.
 */
static pid_t launch(char *const *argv, const sigset_t *mask, _Atomic int *error)
{
	pid_t pid = vfork();

	if (pid)
		return pid;
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(argv[0], argv);
	*error = errno;
	_exit(STATUS_CANNOT_RUN);
}

int child_start(struct child *child, char *const *argv, const struct signals *signals)
{
	_Atomic int error = 0;

	*child = (struct child){ .pid = launch(argv, &signals->old_mask, &error) };
	if (child->pid < 0)
		fail("cannot start a process for '%s': %s", argv[0], strerror(errno));
	if (!error)
		return 0;
	waitpid(child->pid, NULL, 0);
	note("cannot run '%s': %s", argv[0], strerror(error));
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

bool child_ended(struct child *child, const struct signals *signals)
{
	bool ended = false, from_terminal;
	int number, status;
	pid_t pid;

	/* Ctrl-C and Ctrl-\ have reached the whole process group already. */
	while ((number = signals_next(signals, &from_terminal))) {
		child->interrupted |= is_termination_signal(number);
		if (is_termination_signal(number) && (!from_terminal || number == SIGHUP))
			kill(child->pid, number);
	}
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == child->pid) {
			child->status = status;
			ended = true;
		}
	}
	return ended;
}

int child_propagate_status(const struct child *child)
{
	int number = WTERMSIG(child->status);
	sigset_t set;

	if (WIFEXITED(child->status))
		return WEXITSTATUS(child->status);
	/* Our core file must not replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
	/* The first process of a PID namespace survives that. */
	return 128 + number;
}
