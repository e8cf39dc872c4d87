// SPDX-License-Identifier: GPL-2.0
/*
 * Creates, starts and destroys a channel's counter. Each counter has its own tables, so one
 * tool cannot fill, delay or read those of another.
 */
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/rculist.h>
#include <linux/sched.h>

#include "count/counter.h"
#include "count/entries.h"
#include "count/recent.h"
#include "count/rows.h"
#include "count/waits.h"
#include "count/tasks.h"
#include "lib/alloc.h"
#include "lib/cgroups.h"
#include "limits.h"

/* Protects changes to pct_counters. */
static DEFINE_MUTEX(counters_lock);
struct list_head pct_counters __read_mostly = LIST_HEAD_INIT(pct_counters);
static atomic_t nr_counters;
atomic_long_t pct_doubtful;

static void wake_waiters(struct irq_work *work)
{
	wake_up_interruptible(container_of(work, struct pct_counter, wake)->waiters);
}

static void destroy(struct pct_counter *counter)
{
	size_t i;

	/* Resolving names can still make a table half full, and so queue a wakeup. */
	for (i = 0; i < ARRAY_SIZE(counter->intervals); i++)
		pct_cgroup_names_finish(&counter->intervals[i].cgroups);
	irq_work_sync(&counter->wake);
	for (i = 0; i < ARRAY_SIZE(counter->intervals); i++) {
		pct_table_destroy(&counter->intervals[i].table, counter->table_size);
		pct_free(counter->intervals[i].overflow, PCT_OVERFLOW_BYTES, PCT_MEM_COUNTER);
	}
	pct_release_pids(counter);
	cgroup_put(counter->cgroup_root);
	put_pid_ns(counter->pid_ns);
	put_pid(counter->owner);
	pct_free(counter, sizeof(*counter), PCT_MEM_COUNTER);
}

static struct pct_counter *create(const struct pct_start_request *request,
				  wait_queue_head_t *waiters)
{
	struct pct_counter *counter = pct_zalloc(sizeof(*counter), PCT_MEM_COUNTER);
	size_t i;

	if (!counter)
		return NULL;
	counter->owner = get_pid(task_tgid(current));
	counter->owner_start_time = current->group_leader->start_time;
	counter->pid_ns = get_pid_ns(task_active_pid_ns(current));
	counter->cgroup_root = pct_cgroup_get_root();
	counter->descendants_only = request->flags & PCT_START_DESCENDANTS;
	counter->with_lineage = request->flags & PCT_START_LINEAGE;
	counter->with_files = !(request->flags & PCT_START_NO_FILES) ||
			      request->flags & PCT_START_SAMPLES;
	counter->table_size = request->table_size;
	counter->waiters = waiters;
	init_irq_work(&counter->wake, wake_waiters);
	for (i = 0; i < ARRAY_SIZE(counter->intervals); i++)
		pct_cgroup_names_init(&counter->intervals[i].cgroups, &counter->intervals[i].table,
				      counter->cgroup_root);
	for (i = 0; i < ARRAY_SIZE(counter->intervals); i++) {
		struct pct_interval *interval = &counter->intervals[i];

		interval->overflow = pct_zalloc(PCT_OVERFLOW_BYTES, PCT_MEM_COUNTER);
		if (!interval->overflow ||
		    pct_table_create(&interval->table, counter->table_size, &counter->wake)) {
			destroy(counter);
			return NULL;
		}
	}
	RCU_INIT_POINTER(counter->active, &counter->intervals[0]);
	return counter;
}

struct pct_counter *pct_counter_create(const struct pct_start_request *request,
				       wait_queue_head_t *waiters)
{
	struct pct_counter *counter;
	int err;

	if ((request->flags & ~PCT_START_ALL_FLAGS) || request->nr_pids > PCT_PIDS_MAX ||
	    request->table_size < PCT_TABLE_MIN || request->table_size > PCT_TABLE_MAX)
		return ERR_PTR(-EINVAL);
	if (!atomic_add_unless(&nr_counters, 1, PCT_COUNTERS_MAX))
		return ERR_PTR(-EUSERS);
	counter = create(request, waiters);
	err = counter ? pct_select_pids(counter, request) : -ENOMEM;
	if (!err)
		return counter;
	if (counter)
		destroy(counter);
	atomic_dec(&nr_counters);
	return ERR_PTR(err);
}

void pct_counter_destroy(struct pct_counter *counter)
{
	destroy(counter);
	atomic_dec(&nr_counters);
}

void pct_counter_start(struct pct_counter *counter)
{
	counter->doubtful_seen = atomic_long_read(&pct_doubtful);
	counter->lost_sleeps_seen = atomic_long_read(&pct_lost_sleeps);
	mutex_lock(&counters_lock);
	list_add_tail_rcu(&counter->list, &pct_counters);
	mutex_unlock(&counters_lock);
	pct_recents_invalidate();
}

void pct_counter_stop(struct pct_counter *counter)
{
	mutex_lock(&counters_lock);
	list_del_rcu(&counter->list);
	mutex_unlock(&counters_lock);
	pct_recents_invalidate();
	synchronize_rcu();
}

bool pct_counter_half_full(const struct pct_counter *counter)
{
	bool half_full;

	rcu_read_lock();
	half_full = pct_table_half_full(&rcu_dereference(counter->active)->table);
	rcu_read_unlock();
	return half_full;
}
