// SPDX-License-Identifier: GPL-2.0
/* Identifies threads, and decides whether a counter tracks them. */
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "count/tasks.h"
#include "lib/alloc.h"
#include "lib/cgroups.h"
#include "lib/identity.h"
#include "limits.h"

int pct_select_pids(struct pct_counter *counter, const struct pct_start_request *request)
{
	const u32 __user *numbers = u64_to_user_ptr(request->pids);
	unsigned int i;
	u32 number;

	might_sleep();
	if (!request->nr_pids)
		return 0;
	counter->pids = pct_zalloc(request->nr_pids * sizeof(*counter->pids), PCT_MEM_COUNTER);
	if (!counter->pids)
		return -ENOMEM;
	counter->nr_pids = request->nr_pids;
	counter->with_children = request->flags & PCT_START_CHILDREN;
	for (i = 0; i < counter->nr_pids; i++) {
		if (get_user(number, numbers + i))
			return -EFAULT;
		counter->pids[i] = find_get_pid(number);
		if (!counter->pids[i])
			return -ESRCH;
	}
	return 0;
}

void pct_release_pids(struct pct_counter *counter)
{
	unsigned int i;

	for (i = 0; i < counter->nr_pids; i++)
		put_pid(counter->pids[i]);
	pct_free(counter->pids, counter->nr_pids * sizeof(*counter->pids), PCT_MEM_COUNTER);
}

bool pct_is_selected(const struct pct_counter *counter, struct pct_interval *interval,
		     struct task_struct *task)
{
	unsigned int generation, i;

	if (!counter->nr_pids || !task || !pid_alive(task))
		return false;
	for (generation = 0; generation <= PCT_ANCESTORS_MAX; generation++) {
		const struct pid *process = task_tgid(task);

		for (i = 0; i < counter->nr_pids; i++)
			if (counter->pids[i] == process)
				return true;
		if (!counter->with_children || !task->pid)
			return false;
		task = rcu_dereference(task->real_parent);
	}
	atomic_long_inc(&interval->too_deep);
	return false;
}

/* The tool is a subreaper, so it remains an ancestor of its orphaned descendants. */
bool pct_is_untracked(const struct pct_counter *counter, struct pct_interval *interval,
		      struct task_struct *task)
{
	unsigned int i;

	if (!counter->descendants_only)
		return false;
	if (!task || !pid_alive(task))
		return true;
	for (i = 0; i < PCT_ANCESTORS_MAX && task->pid; i++) {
		task = rcu_dereference(task->real_parent);
		if (task_tgid(task) == counter->owner)
			return false;
		if (task->start_time < counter->owner_start_time)
			return true;
	}
	if (task->pid)
		atomic_long_inc(&interval->too_deep);
	return true;
}

bool pct_is_owner(const struct pct_counter *counter, struct task_struct *task)
{
	if (!task || !pid_alive(task))
		return false;
	return task_tgid(task) == counter->owner ||
	       (!task->group_leader->exit_signal &&
		task_tgid(rcu_dereference(task->real_parent)) == counter->owner);
}

static void describe(const struct pct_counter *counter, struct task_struct *task,
		     struct pct_task_record *record)
{
	unsigned int i;

	/* A thread that is past release_task() may have outlived its leader. */
	if (!task || !pid_alive(task)) {
		record->head.flags = PCT_TASK_KERNEL;
		record->process = pct_id_of_address(NULL);
		strscpy(record->comm, "interrupt", sizeof(record->comm));
		return;
	}
	record->head.flags = task->flags & PF_KTHREAD ? PCT_TASK_KERNEL : 0;
	record->process = pct_process_id(task);
	record->pid = task_tgid_nr_ns(task, counter->pid_ns);
	strscpy(record->comm, task->group_leader->comm, sizeof(record->comm));
	for (i = 0; counter->with_lineage && i < PCT_LINEAGE && task->pid; i++) {
		task = rcu_dereference(task->real_parent);
		record->lineage[i] = task_tgid_nr_ns(task, counter->pid_ns);
	}
}

struct pct_task_entry *pct_new_task(const struct pct_counter *counter,
				    struct pct_interval *interval, struct task_struct *task,
				    struct pct_task_key key)
{
	bool untracked = pct_is_untracked(counter, interval, task);
	struct pct_task_entry *entry;
	u64 cgroup = 0;

	if (task && !untracked)
		cgroup = pct_cgroup_names_add(&interval->cgroups, pct_task_cgroup(task));
	entry = pct_table_alloc(&interval->table, sizeof(*entry), PCT_ROOM_RESERVE);
	if (!entry)
		return NULL;
	entry->counter = counter;
	entry->untracked = untracked;
	entry->owner = pct_is_owner(counter, task);
	entry->cgroup = cgroup;
	entry->last_directory = (struct pct_directory){};
	entry->record = (struct pct_task_record){};
	describe(counter, task, &entry->record);
	if (pct_is_selected(counter, interval, task))
		entry->record.head.flags |= PCT_TASK_SELECTED;
	return pct_table_insert(&interval->table, &entry->entry, PCT_REC_TASK, &key);
}
