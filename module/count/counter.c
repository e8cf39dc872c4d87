// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a channel's counter. Each has tables of its own, so one tool
 * cannot fill, delay or see another's. A flush swaps the two intervals, waits
 * for the hooks to leave the old one, and then has it to itself.
 */
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/rculist.h>
#include <linux/sched.h>

#include "count/counter.h"
#include "count/entries.h"
#include "hooks/hooks.h"
#include "hooks/marks.h"
#include "lib/alloc.h"
#include "lib/cgroups.h"
#include "lib/identity.h"
#include "limits.h"
#include "walk/records.h"

#define OVERFLOW_BYTES (nr_cpu_ids * sizeof(struct pct_overflow))

/* Guards changes to the list. */
static DEFINE_MUTEX(counters_lock);
struct list_head pct_counters __read_mostly = LIST_HEAD_INIT(pct_counters);
static atomic_t nr_counters;

static void wake_waiters(struct irq_work *work)
{
	wake_up_interruptible(container_of(work, struct pct_counter, wake)->waiters);
}

static void destroy(struct pct_counter *counter)
{
	size_t i;

	/* Naming can still fill a table, and so wake. */
	for (i = 0; i < ARRAY_SIZE(counter->intervals); i++)
		pct_cgroup_names_finish(&counter->intervals[i].cgroups);
	irq_work_sync(&counter->wake);
	for (i = 0; i < ARRAY_SIZE(counter->intervals); i++) {
		pct_table_destroy(&counter->intervals[i].table, counter->table_size);
		pct_free(counter->intervals[i].overflow, OVERFLOW_BYTES, PCT_MEM_COUNTER);
	}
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
	counter->table_size = request->table_size;
	counter->waiters = waiters;
	init_irq_work(&counter->wake, wake_waiters);
	for (i = 0; i < ARRAY_SIZE(counter->intervals); i++)
		pct_cgroup_names_init(&counter->intervals[i].cgroups, &counter->intervals[i].table,
				      counter->cgroup_root);
	for (i = 0; i < ARRAY_SIZE(counter->intervals); i++) {
		struct pct_interval *interval = &counter->intervals[i];

		interval->overflow = pct_zalloc(OVERFLOW_BYTES, PCT_MEM_COUNTER);
		if (!interval->overflow ||
		    pct_table_create(&interval->table, counter->table_size, &counter->wake)) {
			destroy(counter);
			return NULL;
		}
	}
	RCU_INIT_POINTER(counter->active, &counter->intervals[0]);
	return counter;
}

struct pct_counter *pct_counter_start(struct pct_start_request *request,
				      wait_queue_head_t *waiters)
{
	struct pct_counter *counter;
	int err;

	if ((request->flags & ~PCT_START_DESCENDANTS) ||
	    request->table_size < PCT_TABLE_MIN || request->table_size > PCT_TABLE_MAX)
		return ERR_PTR(-EINVAL);
	if (!atomic_add_unless(&nr_counters, 1, PCT_COUNTERS_MAX))
		return ERR_PTR(-EUSERS);
	counter = create(request, waiters);
	err = counter ? pct_hooks_get(request->message, sizeof(request->message)) : -ENOMEM;
	if (err) {
		if (counter)
			destroy(counter);
		atomic_dec(&nr_counters);
		return ERR_PTR(err);
	}
	/* Not earlier: the hooks raise it while they attach, and have no marks yet. */
	counter->doubtful_seen = atomic_long_read(&pct_doubtful);
	mutex_lock(&counters_lock);
	list_add_tail_rcu(&counter->list, &pct_counters);
	mutex_unlock(&counters_lock);
	return counter;
}

void pct_counter_stop(struct pct_counter *counter)
{
	mutex_lock(&counters_lock);
	list_del_rcu(&counter->list);
	mutex_unlock(&counters_lock);
	synchronize_rcu();
	destroy(counter);
	atomic_dec(&nr_counters);
	pct_hooks_put();
}

bool pct_counter_half_full(const struct pct_counter *counter)
{
	bool half_full;

	rcu_read_lock();
	half_full = pct_table_half_full(&rcu_dereference(counter->active)->table);
	rcu_read_unlock();
	return half_full;
}

static int put_cgroup(struct pct_answer *answer, const struct pct_cgroup_entry *cgroup)
{
	struct pct_cgroup_record record = {
		.head.flags = cgroup->flags,
		.id = cgroup->key[0],
		.name_len = cgroup->len,
	};

	return pct_answer_put(answer, PCT_REC_CGROUP, &record.head, sizeof(record),
			      cgroup->name, cgroup->len);
}

static int put_task(struct pct_answer *answer, const struct pct_task_entry *task)
{
	struct pct_task_record record = task->record;

	if (task->stranger)
		return 0;
	return pct_answer_put(answer, PCT_REC_TASK, &record.head, sizeof(record), NULL, 0);
}

static u64 inode_id(const struct pct_file_entry *file)
{
	return pct_id_of_inode(file->key.inode, file->key.ino,
			       lower_32_bits(file->key.dev_generation));
}

/* Where it can, this stays the same when the inode is dropped and read in again. */
static u64 file_id(const struct pct_file_entry *file)
{
	if (file->number_repeats)
		return inode_id(file);
	return pct_id_of_pair(file->key.dev_generation, file->key.ino);
}

static int put_file(struct pct_answer *answer, struct pct_file_entry *file)
{
	const struct pct_name_entry *name = file->name;
	struct pct_file_record record = {
		.head.flags = file->flags | (name ? name->flags : PCT_NAMELESS) |
			      (file->deleted ? PCT_DELETED : 0),
		.file = file_id(file),
		.id = inode_id(file),
		.ino = file->key.ino,
		.size = file->size,
		.nrpages = file->nrpages,
		.dev = upper_32_bits(file->key.dev_generation),
		.name_len = name ? name->len : 0,
	};

	file->file = record.file;
	return pct_answer_put(answer, PCT_REC_FILE, &record.head, sizeof(record),
			      name ? name->text : "", record.name_len);
}

static int put_link(struct pct_answer *answer, struct pct_link_entry *link)
{
	const struct pct_name_entry *name = link->name;
	const char *text = name ? name->text : "";
	struct pct_link_record record = {
		.head.flags = name ? name->flags : PCT_NAMELESS,
		.file = link->file->file,
		.dev = link->dev,
		.name_len = name ? name->len : 0,
	};

	record.link = pct_id_of_name(record.file + record.dev, text, record.name_len);
	link->link = record.link;
	return pct_answer_put(answer, PCT_REC_LINK, &record.head, sizeof(record),
			      text, record.name_len);
}

static int put_counts(struct pct_answer *answer, struct pct_counts_record *record)
{
	u64 any = 0;
	int i;

	for (i = 0; i < PCT_NR_COUNTS; i++)
		any |= record->counts[i];
	if (!any)
		return 0;
	return pct_answer_put(answer, PCT_REC_COUNTS, &record->head, sizeof(*record), NULL, 0);
}

static int put_row(struct pct_answer *answer, const struct pct_row *row)
{
	struct pct_counts_record record = {
		.head.flags = row->opened ? PCT_OPENED : 0,
		.process = row->task->record.process,
		.cgroup = row->task->cgroup,
		.file = row->link ? row->link->link : row->file ? row->file->file : 0,
		.cause = row->cause,
		.charged = row->charged,
		.limit = row->limit,
	};
	int i;

	for (i = 0; i < PCT_NR_COUNTS; i++)
		record.counts[i] = atomic_long_read(&row->pages[i]);
	return put_counts(answer, &record);
}

static int put_entry(struct pct_answer *answer, struct pct_entry *entry)
{
	switch (entry->type) {
	case PCT_REC_CGROUP:
		return put_cgroup(answer, (const struct pct_cgroup_entry *)entry);
	case PCT_REC_TASK:
		return put_task(answer, (const struct pct_task_entry *)entry);
	case PCT_REC_FILE:
		return put_file(answer, (struct pct_file_entry *)entry);
	case PCT_REC_LINK:
		return put_link(answer, (struct pct_link_entry *)entry);
	case PCT_REC_COUNTS:
		return put_row(answer, (const struct pct_row *)entry);
	}
	return 0;
}

static int put_overflow(struct pct_answer *answer, const struct pct_overflow *overflow,
			enum pct_cause cause)
{
	struct pct_counts_record record = { .cause = cause };
	unsigned int cpu, i;

	for (cpu = 0; cpu < nr_cpu_ids; cpu++)
		for (i = 0; i < PCT_NR_COUNTS; i++)
			record.counts[i] += atomic_long_read(&overflow[cpu].pages[cause][i]);
	return put_counts(answer, &record);
}

/* An entry is allocated after those that it refers to, and so is written after. */
static int put_interval(struct pct_answer *answer, const struct pct_interval *interval)
{
	struct pct_entry *entry;
	enum pct_cause cause;
	int err = 0;

	pct_table_for_each(entry, &interval->table) {
		err = put_entry(answer, entry);
		if (err)
			return err;
		cond_resched();
	}
	for (cause = 0; cause < PCT_NR_CAUSES && !err; cause++)
		err = put_overflow(answer, interval->overflow, cause);
	return err;
}

int pct_counter_flush(struct pct_counter *counter, struct pct_flush_request *request)
{
	struct pct_interval *old = rcu_dereference_protected(counter->active, true);
	struct pct_answer answer = {
		.buffer = u64_to_user_ptr(request->buffer),
		.size = request->size,
	};
	unsigned long doubtful;
	int err;

	/* No record is twice the size of its entry, so then all of them fit. */
	if (request->size < 2ULL * counter->table_size)
		return -EINVAL;
	rcu_assign_pointer(counter->active, &counter->intervals[old == counter->intervals]);
	synchronize_rcu();
	pct_cgroup_names_finish(&old->cgroups);
	err = put_interval(&answer, old);
	pct_table_clear(&old->table);
	memset(old->overflow, 0, OVERFLOW_BYTES);

	doubtful = atomic_long_read(&pct_doubtful);
	request->doubtful = doubtful - counter->doubtful_seen;
	counter->doubtful_seen = doubtful;
	request->too_deep = atomic_long_xchg(&old->too_deep, 0);
	request->used = answer.used;
	return err;
}
