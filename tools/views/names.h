/* SPDX-License-Identifier: GPL-2.0 */
/* What a row says of containers, pods and units. */
#ifndef PAGECACHETOP_NAMES_H
#define PAGECACHETOP_NAMES_H

#include "report/options.h"
#include "workloads/inside.h"

/* The texts that these put in a row last until they are next called. */

/* Sets its container, pod and unit to those of @cgroup. */
void row_set_workload(struct row *row, const char *cgroup);

/* For people: a cgroup that is in a container or a pod is followed by the name of that. */
void row_explain_cgroups(struct row *row, const struct table *table);

/*
 * For people: shows @file as the container of @cgroup sees it, or returns false. So many @others
 * have a part in the row too.
 */
bool row_show_inside(struct row *row, const struct table *table, const struct file_name *file,
		     const char *cgroup, size_t others);

#endif
