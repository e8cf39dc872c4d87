/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CGROUP_NAMES_H
#define _PCT_CGROUP_NAMES_H

#include <linux/llist.h>
#include <linux/workqueue.h>

#include "count/table.h"

struct cgroup;

struct pct_cgroup_entry {
	struct pct_entry entry;
	u64 key[2];
	unsigned int flags;
	unsigned int len;
	const char *name;
	/* Until the name is resolved, we hold a reference, and the entry is on the waiting list. */
	struct cgroup *cgroup;
	struct llist_node waiting;
	char buffer[];
};

/* Puts the names of cgroups into one table. */
struct pct_cgroup_names {
	struct pct_table *table;
	const struct cgroup *root;
	/* Of struct pct_cgroup_entry, each with a reference to its cgroup. */
	struct llist_head waiting;
	struct irq_work call;
	struct delayed_work work;
};

void pct_cgroup_names_init(struct pct_cgroup_names *names, struct pct_table *table,
			   const struct cgroup *root);
u64 pct_cgroup_names_add(struct pct_cgroup_names *names, struct cgroup *cgroup);
void pct_cgroup_names_finish(struct pct_cgroup_names *names);

#endif /* _PCT_CGROUP_NAMES_H */
