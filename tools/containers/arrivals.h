/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Learns the name of each container as its cgroup is made. By the time of a report it may have
 * ended, and its runtime may have deleted all that it knew of it.
 */
#ifndef PAGECACHETOP_ARRIVALS_H
#define PAGECACHETOP_ARRIVALS_H

#include "lib/util.h"

/* Learns those that are there now. It lasts for the tool's run, and a second call does nothing. */
void arrivals_start(void);
/* When this can be read, call arrivals_take(). It is -1 before the start. */
int arrivals_fd(void);
void arrivals_take(void);

#endif
