// SPDX-License-Identifier: GPL-2.0
/* The names of cgroups, including removed ones. */
#include <linux/kernfs.h>
#include <linux/nsproxy.h>

#include "lib/cgroups.h"
#include "protocol.h"

/* The root of the caller's cgroup namespace. Drop it with cgroup_put(). */
struct cgroup *pct_cgroup_get_root(void)
{
	struct cgroup *root;

	rcu_read_lock();
	root = pct_cgroup_in(current->nsproxy->cgroup_ns->root_cset);
	cgroup_get(root);
	rcu_read_unlock();
	return root;
}

unsigned int pct_cgroup_flags(const struct cgroup *cgroup)
{
	return READ_ONCE(cgroup->self.flags) & CSS_ONLINE ? 0 : PCT_CGROUP_REMOVED;
}

/*
 * Writes the path from @root to @cgroup, and returns its length, or -E2BIG. Unlike
 * cgroup_path_ns(), this works under RCU. Hooks must not call it: it takes a lock that sleeps
 * on PREEMPT_RT.
 */
ssize_t pct_cgroup_name(const struct cgroup *cgroup, const struct cgroup *root,
			char *buffer, size_t size)
{
	struct kernfs_node *from = cgroup->root == root->root ? root->kn : NULL;
	int len = kernfs_path_from_node(cgroup->kn, from, buffer, size);

	/* Some kernels truncate the name to fit, and return the truncated length. */
	return len < 0 || len >= size - 1 ? -E2BIG : len;
}
