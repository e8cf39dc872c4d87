/* SPDX-License-Identifier: GPL-2.0 */
/* The COMMAND after "--". */
#ifndef PAGECACHETOP_CHILD_H
#define PAGECACHETOP_CHILD_H

#include <sys/types.h>

/* As env(1) has them. */
enum {
	CHILD_OUR_FAILURE = 125,
	CHILD_CANNOT_RUN = 126,
	CHILD_NOT_FOUND = 127,
};

/*
 * Starts @argv with no signal blocked. From then on the tool outlives Ctrl-C,
 * which the command gets too. If it cannot be run, says why and returns the
 * negative of CHILD_CANNOT_RUN or CHILD_NOT_FOUND.
 */
pid_t child_start(char **argv);

/* What a shell would make of a status from wait(2). */
int child_status(int wait_status);

#endif
