/* SPDX-License-Identifier: GPL-2.0 */
/* Looks a path up as open(2) does, but never waits for good. */
#ifndef PAGECACHETOP_REACH_H
#define PAGECACHETOP_REACH_H

#include "sys/helper.h"

/* Returns an O_PATH descriptor, or a negative errno. @path can be longer than PATH_MAX. */
int reach(const char *path, uint64_t stall_key);

/* The same, but it may wait, and a link after the first @trusted bytes gives ELOOP. */
int reach_without_links(const char *path, size_t trusted);

/* Whether a lookup of @path, up to any link in it, is answered by the dentry cache. */
bool reach_is_cached(const char *path);

/* The length of a "/proc/PID/root/" at the start: a link that needs no filesystem. */
size_t other_root_length(const char *path);

/* What to tell the user about the errno of the last call. */
const char *reach_problem(int error);

#endif
