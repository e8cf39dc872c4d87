/* SPDX-License-Identifier: GPL-2.0 */
/* The command that follows "--". */
#ifndef PAGECACHETOP_CHILD_H
#define PAGECACHETOP_CHILD_H

#include "sys/signals.h"

/* As env(1) has them. */
enum {
	STATUS_TOOL_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct child {
	pid_t pid;
	int status;		/* of waitpid(2), once it has ended */
	bool interrupted;	/* the tool was asked to end while it ran */
};

/* Runs @argv. Returns 0, or says why it cannot and returns the status for that. */
int child_start(struct child *child, char *const *argv, const struct signals *signals);

/*
 * Call when @signals is readable. Passes on a signal that asks to end, reaps
 * every child that has ended, and tells whether this one is among them.
 */
bool child_ended(struct child *child, const struct signals *signals);

/* The child's exit status. If a signal killed it, the same signal kills the tool. */
int child_exit_alike(const struct child *child);

#endif
