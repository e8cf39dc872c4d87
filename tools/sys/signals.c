// SPDX-License-Identifier: GPL-2.0
#include <sys/signalfd.h>

#include "sys/sys.h"

#define POLL_SECONDS_MAX	86400

void signals_open(struct signals *signals)
{
	static const int ending[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t set;

	/* If it stayed ignored, the kernel would throw a child's status away. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++) {
		struct sigaction action;

		if (!sigaction(ending[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&set, ending[i]);
	}
	write_guard_signals(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGCONT);
	sigaddset(&set, SIGWINCH);
	sigprocmask(SIG_BLOCK, &set, &signals->old_mask);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd >= 0)
		return;
	fail_if_out_of_descriptors(errno);
	fail("cannot wait for signals: %s", strerror(errno));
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
