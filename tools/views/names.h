/* SPDX-License-Identifier: GPL-2.0 */
/* What a row says of containers, pods and units. */
#ifndef PAGECACHETOP_NAMES_H
#define PAGECACHETOP_NAMES_H

#include "output/options.h"
#include "containers/containers.h"

/* The texts that these put in a row last until they are next called. */

/* Sets its container, pod and unit to those of @cgroup. */
void row_set_workload(struct row *row, const char *cgroup);

/* For people: a cgroup that is in a container or a pod is followed by the name of that. */
void row_explain_cgroups(struct row *row, const struct table *table);

/*
 * For people: shows the file by the @path that it has in the container of @cgroup, and frees that.
 * So many @others have a part in the row too.
 */
void row_show_inside(struct row *row, const struct table *table, char *path, const char *cgroup,
		     size_t others);

#endif
