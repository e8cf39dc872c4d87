/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CGROUPS_H
#define _PCT_CGROUPS_H

#include <linux/cgroup.h>
#include <linux/memcontrol.h>

/*
 * All cgroups here are in the memory controller's hierarchy, so that ids can be compared on
 * cgroup v1 too.
 */
static inline struct cgroup *pct_cgroup_in(const struct css_set *cset)
{
	if (cgroup_subsys_on_dfl(memory_cgrp_subsys))
		return cset->dfl_cgrp;
	return cset->subsys[memory_cgrp_id]->cgroup;
}

/* The results of these two are valid while the caller holds the RCU read lock. */
static inline struct cgroup *pct_task_cgroup(struct task_struct *task)
{
	return pct_cgroup_in(task_css_set(task));
}

static inline struct cgroup *pct_folio_cgroup(struct folio *folio)
{
	const struct mem_cgroup *memcg = folio_memcg(folio);

	return memcg ? memcg->css.cgroup : NULL;
}

static inline u64 pct_cgroup_id(const struct cgroup *cgroup)
{
	return cgroup ? cgroup_id(cgroup) : 0;
}

struct cgroup *pct_cgroup_get_root(void);
unsigned int pct_cgroup_flags(const struct cgroup *cgroup);
ssize_t pct_cgroup_name(const struct cgroup *cgroup, const struct cgroup *root,
			char *buffer, size_t size);

#endif /* _PCT_CGROUPS_H */
