// SPDX-License-Identifier: GPL-2.0
/*
 * Adds a thread's sleeps to every counter. An entry is written only by its thread or by the
 * thread's waker, or under the lock of its queue, and so by one CPU at a time. No inode is
 * accessed here: the file's name is in the row that the thread created before it slept.
 *
 * A flush does not wait for a sleeping thread. It reports the sleep as open, and the tool keeps
 * adding time until a woken record ends it.
 */
#include <linux/ktime.h>
#include <linux/rculist.h>

#include "count/entries.h"
#include "count/tasks.h"
#include "count/waits.h"

atomic_long_t pct_lost_sleeps;

static struct pct_row_key wait_key(const struct pct_sleep *sleep)
{
	struct pct_row_key key = pct_key_of_row(sleep->thread, sleep->file);

	key.variant = sleep->cause;
	return key;
}

/* Returns NULL if the thread is ignored or the table is full. */
static noinline struct pct_wait_entry *new_wait(const struct pct_counter *counter,
						struct pct_interval *interval,
						struct task_struct *task,
						const struct pct_sleep *sleep)
{
	const struct pct_row_key key = wait_key(sleep);
	const struct pct_task_entry *entry = pct_get_task(counter, interval, task, sleep->thread);
	struct pct_wait_entry *wait = NULL;

	if (entry ? entry->untracked || entry->owner :
		    pct_is_untracked(counter, interval, task) || pct_is_owner(counter, task))
		return NULL;
	if (entry)
		wait = pct_table_alloc(&interval->table, sizeof(*wait), PCT_ROOM_RESERVE);
	if (!wait) {
		atomic_long_inc(&interval->lost_waits);
		return NULL;
	}
	wait->task = entry;
	wait->row = NULL;
	wait->ino_ambiguous = sleep->ino_ambiguous;
	wait->waited = 0;
	wait->waits = 0;
	wait->longest = 0;
	wait->since = 0;
	wait->so_far = 0;
	return pct_table_insert(&interval->table, &wait->entry, PCT_REC_WAIT, &key);
}

/* Does nothing if the active interval already has this sleep. */
static __always_inline void count_sleep(const struct pct_counter *counter,
					struct task_struct *task, const struct pct_sleep *sleep)
{
	struct pct_interval *interval = rcu_dereference(counter->active);
	struct pct_row_key key = wait_key(sleep);
	const struct pct_row *row = NULL;
	struct pct_wait_entry *wait;

	wait = pct_table_find(&interval->table, PCT_REC_WAIT, &key) ?:
	       new_wait(counter, interval, task, sleep);
	if (!wait || wait->since)
		return;
	key = pct_key_of_row(sleep->thread, sleep->file);
	key.task = (unsigned long)task;
	if (key.inode)
		row = pct_table_find(&interval->table, PCT_REC_COUNTS, &key);
	if (row)
		wait->row = row->latest;
	if (sleep->first) {
		wait->waits++;
		wait->so_far = 0;
	}
	wait->since = sleep->since;
}

void pct_count_sleep(struct task_struct *task, const struct pct_sleep *sleep)
{
	const struct pct_counter *counter;

	pct_for_each_counter(counter)
		count_sleep(counter, task, sleep);
}

void pct_count_existing(const struct pct_counter *counter, struct task_struct *task,
			const struct pct_sleep *sleep)
{
	struct pct_sleep from_now = *sleep;

	from_now.since = ktime_get_mono_fast_ns();
	from_now.first = true;
	count_sleep(counter, task, &from_now);
}

/* The sleep began in an earlier interval, or was never counted. */
static noinline void add_woken(const struct pct_counter *counter, struct pct_interval *interval,
			       struct task_struct *task, const struct pct_sleep *sleep, u64 now)
{
	struct pct_woken_entry *woken;

	/* An untracked task stays untracked, so its sleep was never reported. */
	if (pct_table_find(&interval->table, PCT_REC_WOKEN, &sleep->thread) ||
	    pct_is_untracked(counter, interval, task))
		return;
	woken = pct_table_alloc(&interval->table, sizeof(*woken), PCT_ROOM_RESERVE);
	if (!woken) {
		atomic_long_inc(&interval->lost_waits);
		return;
	}
	woken->time = now;
	pct_table_insert(&interval->table, &woken->entry, PCT_REC_WOKEN, &sleep->thread);
}

void pct_count_woken(struct task_struct *task, const struct pct_sleep *sleep, u64 now)
{
	const struct pct_row_key key = wait_key(sleep);
	const struct pct_counter *counter;

	pct_for_each_counter(counter) {
		struct pct_interval *interval = rcu_dereference(counter->active);
		struct pct_wait_entry *wait = pct_table_find(&interval->table, PCT_REC_WAIT, &key);
		u64 time;

		if (!wait || !wait->since) {
			add_woken(counter, interval, task, sleep, now);
			continue;
		}
		/* The clocks of two CPUs can differ slightly. */
		time = max(now, wait->since) - wait->since;
		wait->since = 0;
		wait->waited += time;
		wait->so_far += time;
		wait->longest = max(wait->longest, wait->so_far);
	}
}
