/* SPDX-License-Identifier: GPL-2.0 */
/* Control groups of version 2, by their names in /proc/PID/cgroup. */
#ifndef PAGECACHETOP_CGROUPS_H
#define PAGECACHETOP_CGROUPS_H

#include "util.h"

/* The name of what the user gave as a name or a directory. Ends the tool if there is none. */
char *cgroup_name(const char *given);

/* The number after @key in the cgroup's @file, if it can be read. */
bool cgroup_figure(const char *name, const char *file, const char *key, uint64_t *value);

#endif
