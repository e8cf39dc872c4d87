// SPDX-License-Identifier: GPL-2.0
/*
 * A flush swaps a counter's two intervals, waits until no hook uses the old one, and then turns
 * the old one into records without any locking.
 */
#include <linux/ktime.h>
#include <linux/sched.h>

#include "count/counter.h"
#include "count/entries.h"
#include "count/recent.h"
#include "count/rows.h"
#include "count/waits.h"
#include "lib/identity.h"
#include "walk/reply.h"

static int put_cgroup(struct pct_reply *reply, const struct pct_cgroup_entry *cgroup)
{
	struct pct_cgroup_record record = {
		.head.flags = cgroup->flags,
		.id = cgroup->key[0],
		.name_len = cgroup->len,
	};

	return pct_reply_put(reply, PCT_REC_CGROUP, &record.head, sizeof(record),
			     cgroup->name, cgroup->len);
}

static int put_task(struct pct_reply *reply, const struct pct_task_entry *task)
{
	struct pct_task_record record = task->record;

	if (task->untracked)
		return 0;
	return pct_reply_put(reply, PCT_REC_TASK, &record.head, sizeof(record), NULL, 0);
}

static int put_file(struct pct_reply *reply, struct pct_file_entry *file)
{
	const struct pct_name_entry *name = file->name;
	struct pct_file_record record = {
		.head.flags = file->flags | (name ? name->flags : PCT_NAMELESS) |
			      (file->deleted ? PCT_DELETED : 0) | (file->mapped ? PCT_MAPPED : 0),
		.file = pct_file_id(&file->key, file->ino_ambiguous),
		.ino = file->key.ino,
		.size = file->size,
		.nrpages = file->nrpages,
		.dev = upper_32_bits(file->key.dev_generation),
		.name_len = name ? name->len : 0,
	};

	file->file = record.file;
	return pct_reply_put(reply, PCT_REC_FILE, &record.head, sizeof(record),
			     name ? name->text : "", record.name_len);
}

static int put_link(struct pct_reply *reply, struct pct_link_entry *link)
{
	const struct pct_name_entry *name = link->name;
	const char *text = name ? name->text : "";
	struct pct_link_record record = {
		.head.flags = name ? name->flags : PCT_NAMELESS,
		.file = link->file->file,
		.dev = link->dev,
		.name_len = name ? name->len : 0,
	};

	record.link = pct_id_of_name(link->file->file + link->dev, text, record.name_len);
	link->link = record.link;
	return pct_reply_put(reply, PCT_REC_LINK, &record.head, sizeof(record),
			     text, record.name_len);
}

static int put_counts(struct pct_reply *reply, struct pct_counts_record *record)
{
	u64 any = 0;
	int i;

	for (i = 0; i < PCT_NR_COUNTS; i++)
		any |= record->counts[i];
	if (!any)
		return 0;
	return pct_reply_put(reply, PCT_REC_COUNTS, &record->head, sizeof(*record), NULL, 0);
}

static u64 file_of_row(const struct pct_row *row)
{
	return row->link ? row->link->link : row->file ? row->file->file : 0;
}

u64 pct_naming_entry_id(const struct pct_entry *entry, bool *opened)
{
	const struct pct_row *row = (const struct pct_row *)entry;

	*opened = entry->type == PCT_REC_COUNTS && row->opened;
	return entry->type == PCT_REC_COUNTS ? file_of_row(row) :
					       ((const struct pct_file_entry *)entry)->file;
}

static int put_row(struct pct_reply *reply, const struct pct_row *row)
{
	struct pct_counts_record record = {
		.head.flags = row->opened ? PCT_OPENED : 0,
		.process = row->task->record.process,
		.cgroup = row->task->cgroup,
		.file = file_of_row(row),
		.cause = row->cause,
		.charged = row->charged,
		.limit = row->limit,
	};
	int i;

	for (i = 0; i < PCT_NR_COUNTS; i++)
		record.counts[i] = atomic_long_read(&row->pages[i]);
	return put_counts(reply, &record);
}

static int put_wait(struct pct_reply *reply, const struct pct_wait_entry *wait)
{
	const struct pct_file_key file = {
		wait->key.inode, wait->key.ino, wait->key.dev_generation
	};
	struct pct_wait_record record = {
		.process = wait->task->record.process,
		.cgroup = wait->task->cgroup,
		.cause = wait->key.variant,
		.thread = wait->since ? pct_id_of_pair(wait->key.task, wait->key.instance) : 0,
		.waited = wait->waited,
		.waits = wait->waits,
		.longest = wait->longest,
		.since = wait->since,
		.so_far = wait->so_far,
	};

	if (wait->row) {
		record.head.flags = wait->row->opened ? PCT_OPENED : 0;
		record.file = file_of_row(wait->row);
	} else if (file.inode) {
		record.file = pct_file_id(&file, wait->ino_ambiguous);
	}
	return pct_reply_put(reply, PCT_REC_WAIT, &record.head, sizeof(record), NULL, 0);
}

static int put_woken(struct pct_reply *reply, const struct pct_woken_entry *woken)
{
	struct pct_woken_record record = {
		.thread = pct_id_of_pair(woken->key.task, woken->key.instance),
		.time = woken->time,
	};

	return pct_reply_put(reply, PCT_REC_WOKEN, &record.head, sizeof(record), NULL, 0);
}

static int put_entry(struct pct_reply *reply, struct pct_entry *entry)
{
	switch (entry->type) {
	case PCT_REC_CGROUP:
		return put_cgroup(reply, (const struct pct_cgroup_entry *)entry);
	case PCT_REC_TASK:
		return put_task(reply, (const struct pct_task_entry *)entry);
	case PCT_REC_FILE:
		return put_file(reply, (struct pct_file_entry *)entry);
	case PCT_REC_LINK:
		return put_link(reply, (struct pct_link_entry *)entry);
	case PCT_REC_COUNTS:
		return put_row(reply, (const struct pct_row *)entry);
	case PCT_REC_WOKEN:
		return put_woken(reply, (const struct pct_woken_entry *)entry);
	}
	return 0;
}

static int put_overflow(struct pct_reply *reply, const struct pct_overflow *overflow,
			enum pct_cause cause)
{
	struct pct_counts_record record = { .cause = cause };
	unsigned int cpu, i;

	for (cpu = 0; cpu < nr_cpu_ids; cpu++)
		for (i = 0; i < PCT_NR_COUNTS; i++)
			record.counts[i] += atomic_long_read(&overflow[cpu].pages[cause][i]);
	return put_counts(reply, &record);
}

/*
 * An entry is allocated after the entries that it refers to, so it is also written after them.
 * The exception is a wait, which can get its row later, so the waits are written last.
 */
static int put_interval(struct pct_reply *reply, const struct pct_interval *interval)
{
	const struct pct_wait_entry *waits = NULL;
	unsigned int records = 0;
	struct pct_entry *entry;
	enum pct_cause cause;
	int err = 0;

	pct_table_for_each(entry, &interval->table) {
		if (entry->type == PCT_REC_WAIT) {
			entry->next = (struct pct_entry *)waits;
			waits = (const struct pct_wait_entry *)entry;
		} else {
			err = put_entry(reply, entry);
		}
		if (err)
			return err;
		if (!(++records % 16))
			cond_resched();
	}
	for (; waits && !err; waits = (const struct pct_wait_entry *)waits->entry.next) {
		err = put_wait(reply, waits);
		cond_resched();
	}
	for (cause = 0; cause < PCT_NR_CAUSES && !err; cause++)
		err = put_overflow(reply, interval->overflow, cause);
	return err;
}

static unsigned long delta(const atomic_long_t *count, unsigned long *seen)
{
	unsigned long before = *seen;

	*seen = atomic_long_read(count);
	return *seen - before;
}

int pct_counter_flush(struct pct_counter *counter, struct pct_flush_request *request,
		      pct_flush_fn fn, void *arg)
{
	struct pct_interval *old = rcu_dereference_protected(counter->active, true);
	struct pct_reply reply = {
		.buffer = u64_to_user_ptr(request->buffer),
		.size = request->size,
	};
	int err;

	might_sleep();
	/* A record is less than twice the size of its entry, so this guarantees that all fit. */
	if (request->size < 2ULL * counter->table_size)
		return -EINVAL;
	/*
	 * Nothing may run between reading the time and the swap, or waits would count past the
	 * end.
	 */
	local_irq_disable();
	request->time = ktime_get_mono_fast_ns();
	rcu_assign_pointer(counter->active, &counter->intervals[old == counter->intervals]);
	pct_recents_invalidate();
	local_irq_enable();
	synchronize_rcu();
	pct_cgroup_names_finish(&old->cgroups);
	err = put_interval(&reply, old);
	if (fn) {
		const int fn_err = fn(arg, old, request);

		err = err ?: fn_err;
	}
	pct_table_clear(&old->table);
	memset(old->overflow, 0, PCT_OVERFLOW_BYTES);

	request->doubtful = delta(&pct_doubtful, &counter->doubtful_seen);
	request->lost_waits = delta(&pct_lost_sleeps, &counter->lost_sleeps_seen) +
			      atomic_long_xchg(&old->lost_waits, 0);
	request->too_deep = atomic_long_xchg(&old->too_deep, 0);
	request->used = reply.used;
	return err;
}
