/* SPDX-License-Identifier: GPL-2.0 */
/* Signals as input to a poll(2) loop, so that none can cut a report short. */
#ifndef PAGECACHETOP_SIGNALS_H
#define PAGECACHETOP_SIGNALS_H

#include <poll.h>
#include <signal.h>

#include "lib/util.h"

struct signals {
	int fd;
	sigset_t old_mask;
};

/* Takes over SIGCHLD, CONT and WINCH, and those of HUP, INT, QUIT and TERM that are not ignored. */
void signals_open(struct signals *signals);

/* The next signal that has come, or 0. @from_terminal may be NULL. */
int signals_next(const struct signals *signals, bool *from_terminal);

static inline bool signal_asks_to_end(int number)
{
	return number != SIGCHLD && number != SIGCONT && number != SIGWINCH;
}

/* As poll(2), up to @deadline on monotonic_time(), which may be INFINITY. */
void poll_until(struct pollfd *fds, size_t count, double deadline);

#endif
