/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_ROWS_H
#define _PCT_ROWS_H

#include <linux/atomic.h>

#include "count/entries.h"

struct pct_removal {
	unsigned long nr;
	unsigned long wasted;
	enum pct_cause cause;
	bool deleted;
	struct cgroup *charged;
	struct cgroup *limit;
};

/* Where an event is counted. Each member is NULL if the event is ignored or did not fit. */
struct pct_target {
	atomic_long_t *counts;
	struct pct_file_entry *file;
	/* The row through which this target can be found for the rest of the interval. */
	struct pct_row *first;
};

/* How often one hook could not pass its state on to the next, so that a count may be wrong. */
extern atomic_long_t pct_doubtful;

static __always_inline struct pct_target pct_target_of(struct pct_row *first)
{
	return (struct pct_target){ first->latest->pages, first->latest->file, first };
}

/* Whether @row counts accesses through the name whose pct_opened_digest() is @opened. */
static __always_inline bool pct_row_is_for(const struct pct_row *row, u64 opened)
{
	return likely(row->opened == opened) || !row->file;
}

/*
 * Needs RCU. @task is NULL in an interrupt. @file is the open file that the task used, or
 * @removal describes the pages that it removes, or both are NULL.
 */
struct pct_target pct_find_target(const struct pct_counter *counter, struct task_struct *task,
				  struct inode *inode, struct file *file,
				  const struct pct_removal *removal);
struct pct_target pct_find_opened(const struct pct_counter *counter, struct file *file);

void pct_count_opened(struct task_struct *task, struct inode *inode, struct file *file);
void pct_count_name(struct inode *inode, const struct dentry *dentry, bool unlinked);

/*
 * Returns an entry that holds the name of @inode, or NULL if the table is full. If @file is
 * given, the name is the one by which the current task opened it. Needs RCU. Once the flush has
 * written the entry's records, pct_naming_entry_id() returns their file or link id.
 */
const struct pct_entry *pct_get_naming_entry(const struct pct_counter *counter, struct inode *inode,
					     struct file *file);
u64 pct_naming_entry_id(const struct pct_entry *entry, bool *opened);

#endif /* _PCT_ROWS_H */
