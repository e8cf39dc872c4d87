// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves the names of the cgroups that hooks see. A hook cannot do that itself: the name is
 * protected by a kernfs lock, which sleeps on PREEMPT_RT, and on cgroup v1 a rename frees the
 * name immediately. Nor can it be left to the flush, or a stopped tool would pin dead cgroups.
 * So the hook takes a reference, and a worker soon copies the name and drops the reference.
 */
#include "compat.h"
#include "count/cgroup_names.h"
#include "lib/cgroups.h"
#include "limits.h"

/* Enough for a Kubernetes container. A longer name takes a second entry. */
#define SHORT_NAME_BYTES 200

struct long_name {
	struct pct_entry entry;
	char text[PCT_HOOK_NAME_MAX];
};

static void write_name(const struct pct_cgroup_names *names, struct pct_cgroup_entry *entry)
{
	ssize_t len = pct_cgroup_name(entry->cgroup, names->root, entry->buffer, SHORT_NAME_BYTES);
	struct long_name *more;

	if (len < 0) {
		more = pct_table_alloc(names->table, sizeof(*more), PCT_ROOM_RESERVE);
		if (!more)
			return;
		entry->name = more->text;
		len = pct_cgroup_name(entry->cgroup, names->root, more->text, sizeof(more->text));
	}
	entry->len = max_t(ssize_t, len, 0);
}

static void name_waiting(struct pct_cgroup_names *names)
{
	struct pct_cgroup_entry *entry;

	llist_for_each_entry(entry, llist_del_all(&names->waiting), waiting) {
		write_name(names, entry);
		cgroup_put(entry->cgroup);
		cond_resched();
	}
}

static void name_in_worker(struct work_struct *work)
{
	name_waiting(container_of(to_delayed_work(work), struct pct_cgroup_names, work));
}

static void call_worker(struct irq_work *work)
{
	queue_delayed_work(PCT_UNBOUND_WQ, &container_of(work, struct pct_cgroup_names, call)->work,
			   msecs_to_jiffies(PCT_CGROUP_HOLD_MS));
}

/* Names are relative to @root, to which the caller holds a reference. */
void pct_cgroup_names_init(struct pct_cgroup_names *names, struct pct_table *table,
			   const struct cgroup *root)
{
	names->table = table;
	names->root = root;
	init_llist_head(&names->waiting);
	init_irq_work(&names->call, call_worker);
	INIT_DELAYED_WORK(&names->work, name_in_worker);
}

/*
 * Adds an entry for @cgroup if there is none. Returns the cgroup's id, or 0 if the table is
 * full. Called by hooks, under the RCU read lock. A hook may run inside the scheduler, where no
 * timer can be started, so the worker is queued through an irq_work.
 */
u64 pct_cgroup_names_add(struct pct_cgroup_names *names, struct cgroup *cgroup)
{
	const u64 key[2] = { pct_cgroup_id(cgroup) };
	struct pct_cgroup_entry *entry;

	if (!cgroup || pct_table_find(names->table, PCT_REC_CGROUP, &key))
		return key[0];
	entry = pct_table_alloc(names->table, struct_size(entry, buffer, SHORT_NAME_BYTES),
				PCT_ROOM_RESERVE);
	if (!entry)
		return 0;
	entry->flags = pct_cgroup_flags(cgroup);
	entry->name = entry->buffer;
	entry->len = 0;
	if (pct_table_insert(names->table, &entry->entry, PCT_REC_CGROUP, &key) == entry &&
	    cgroup_tryget(cgroup)) {
		entry->cgroup = cgroup;
		if (llist_add(&entry->waiting, &names->waiting))
			irq_work_queue(&names->call);
	}
	return key[0];
}

/*
 * No hook may be using the table any more. On return, all names are resolved and no cgroup is
 * held. This does not wait for a worker to start, which can take long when memory is short.
 */
void pct_cgroup_names_finish(struct pct_cgroup_names *names)
{
	might_sleep();
	irq_work_sync(&names->call);
	cancel_delayed_work_sync(&names->work);
	name_waiting(names);
}
