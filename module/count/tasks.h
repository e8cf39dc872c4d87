/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_TASKS_H
#define _PCT_TASKS_H

#include "count/entries.h"

/* May sleep. Call pct_release_pids() afterwards, even on failure. */
int pct_select_pids(struct pct_counter *counter, const struct pct_start_request *request);
void pct_release_pids(struct pct_counter *counter);

/*
 * The functions below need RCU. @task is the current task, or one that cannot wake up. It is
 * NULL for an interrupt.
 */
bool pct_is_untracked(const struct pct_counter *counter, struct pct_interval *interval,
		      struct task_struct *task);
bool pct_is_selected(const struct pct_counter *counter, struct pct_interval *interval,
		     struct task_struct *task);
bool pct_is_owner(const struct pct_counter *counter, struct task_struct *task);
struct pct_task_entry *pct_new_task(const struct pct_counter *counter,
				    struct pct_interval *interval, struct task_struct *task,
				    struct pct_task_key key);

/* Returns NULL if the table is full. */
static __always_inline struct pct_task_entry *
pct_get_task(const struct pct_counter *counter, struct pct_interval *interval,
	     struct task_struct *task, const struct pct_task_key key)
{
	return pct_table_find(&interval->table, PCT_REC_TASK, &key) ?:
	       pct_new_task(counter, interval, task, key);
}

#endif /* _PCT_TASKS_H */
