/* SPDX-License-Identifier: GPL-2.0 */
/* The tree of cgroups that goes with an interval: that of this machine, or a recorded one. */
#ifndef PAGECACHETOP_PAST_CGROUPS_H
#define PAGECACHETOP_PAST_CGROUPS_H

#include "sys/sys.h"

struct past_cgroup;

/* One of zeros stands for this machine's. */
struct cgroup_source {
	bool is_past;
	struct past_cgroup *all;
};

/* With no @cache, it has gone. */
void source_tell(struct cgroup_source *source, const char *name, uint64_t id,
		 const struct cgroup_cache *cache);
void source_forget(struct cgroup_source *source);

/* As cgroups_visit() and cgroup_cache(). */
void source_visit(struct cgroup_source *source, cgroup_visit_fn *visit, void *data);
struct cgroup_cache source_cache(const struct cgroup_source *source, const char *name);
/* The id of one that is visited, if it has none below it; else 0. */
uint64_t source_leaf(const struct cgroup_source *source, const struct cgroup_node *node);

#endif
