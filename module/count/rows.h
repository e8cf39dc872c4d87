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

/* Where an event goes. Each is NULL if it is left out, or found no room. */
struct pct_target {
	atomic_long_t *counts;
	struct pct_file_entry *file;
	/* The row that leads here, for the rest of the interval. */
	struct pct_row *first;
};

/* Counts the times that one hook could not tell the next what it knew. */
extern atomic_long_t pct_doubtful;

static __always_inline struct pct_target pct_target_of(struct pct_row *first)
{
	return (struct pct_target){ first->latest->pages, first->latest->file, first };
}

/* Whether @row takes what is done by the name with the pct_opened_digest() @opened. */
static __always_inline bool pct_row_is_for(const struct pct_row *row, u64 opened)
{
	return likely(row->opened == opened) || !row->file;
}

/*
 * Needs RCU. @task is NULL in an interrupt. It came by the name of @file, or removes
 * pages as @removal says, or both are NULL.
 */
struct pct_target pct_find_target(const struct pct_counter *counter, struct task_struct *task,
				  struct inode *inode, struct file *file,
				  const struct pct_removal *removal);
struct pct_target pct_find_opened(const struct pct_counter *counter, struct file *file);

void pct_count_opened(struct task_struct *task, struct inode *inode, struct file *file);
void pct_count_unlinked(struct inode *inode, const struct dentry *dentry);

/*
 * An entry that names @inode, by the current task's @file unless that is NULL; or NULL if there
 * is no room. It needs RCU. Once its records are written, it gives the id that they have.
 */
const struct pct_entry *pct_get_naming_entry(const struct pct_counter *counter, struct inode *inode,
					     struct file *file);
u64 pct_naming_entry_id(const struct pct_entry *entry, bool *opened);

#endif /* _PCT_ROWS_H */
