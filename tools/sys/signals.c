// SPDX-License-Identifier: GPL-2.0
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "sys/sys.h"

#define POLL_SECONDS_MAX	86400

void signals_open(struct signals *signals)
{
	static const int termination[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t set;

	/* If we inherited SIG_IGN, the kernel would discard the exit status of a child. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(termination); i++) {
		struct sigaction action;

		if (!sigaction(termination[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&set, termination[i]);
	}
	write_guard_signals(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGCONT);
	sigaddset(&set, SIGWINCH);
	sigprocmask(SIG_BLOCK, &set, &signals->old_mask);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0) {
		fail_if_out_of_descriptors(errno);
		fail("cannot wait for signals: %s", strerror(errno));
	}
}

int signals_next(const struct signals *signals, bool *from_terminal)
{
	struct signalfd_siginfo info;

	if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	if (from_terminal)
		*from_terminal = info.ssi_code == SI_KERNEL;
	if (is_termination_signal(info.ssi_signo))
		write_guard_remember(info.ssi_signo);
	return info.ssi_signo;
}

void poll_until(struct pollfd *fds, size_t count, double deadline)
{
	double seconds = MIN(deadline - monotonic_time(), POLL_SECONDS_MAX);

	for (size_t i = 0; i < count; i++)
		fds[i].revents = 0;
	/* Rounded up, so that the deadline has passed on return. */
	if (poll(fds, count, seconds > 0 ? (int)(seconds * 1000) + 1 : 0) < 0 && errno != EINTR)
		fail("cannot wait: %s", strerror(errno));
}

/*
 * After fork(), the child would fault the tool's code in again, and those lookups would count as
 * the command's. posix_spawnp() avoids that too, but unlike env(1) refuses a script without "#!".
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
	/* PID 1 of a namespace ignores signals that have the default action. */
	return 128 + number;
}
