/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups that there are now. */
#ifndef PAGECACHETOP_CGROUP_TREE_H
#define PAGECACHETOP_CGROUP_TREE_H

#include "sys/cgroups.h"

struct cgroup_node {
	const char *name, *directory;
	const struct cgroup_node *parent;	/* NULL for the first */
	void *mark;				/* for the visitor */
};

bool cgroup_is_leaf(const struct cgroup_node *node);

/* Returns whether to visit those below it too. They are listed only then. */
typedef bool cgroup_visit_fn(struct cgroup_node *node, void *data);

/* From the cgroup @top down, or with NULL, all that a mount shows. Parents come first. */
void cgroups_visit(const char *top, cgroup_visit_fn *visit, void *data);

#endif
