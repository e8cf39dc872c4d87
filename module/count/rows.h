/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_ROWS_H
#define _PCT_ROWS_H

#include <linux/atomic.h>

#include "protocol.h"

struct cgroup;
struct dentry;
struct file;
struct inode;
struct pct_counter;
struct pct_entry;
struct task_struct;

struct pct_removal {
	unsigned long nr;
	unsigned long wasted;
	enum pct_cause cause;
	bool deleted;
	struct cgroup *charged;
	struct cgroup *limit;
};

/* Counts the times that one hook could not tell the next what it knew. */
extern atomic_long_t pct_doubtful;

/* These three need the RCU read lock. @pages has PCT_NR_LOOKUP_COUNTS entries. */
void pct_count_hits(struct inode *inode, struct file *file, unsigned long nr);
void pct_count_lookups(struct inode *inode, struct file *file, const unsigned long *pages);
void pct_count_removed(struct inode *inode, const struct pct_removal *removal);

void pct_count(struct inode *inode, enum pct_count what, unsigned long nr);
void pct_count_added(struct inode *inode, unsigned long nr, unsigned long nrpages);
void pct_count_opened(struct task_struct *task, struct inode *inode, struct file *file);
void pct_count_unlinked(struct inode *inode, const struct dentry *dentry);

/*
 * An entry that names @inode, by the current task's @file unless that is NULL; or NULL if there
 * is no room. It needs RCU. Once its records are written, it gives the id that they have.
 */
const struct pct_entry *pct_entry_naming(const struct pct_counter *counter, struct inode *inode,
					 struct file *file);
u64 pct_id_of_naming(const struct pct_entry *entry, bool *opened);

#endif /* _PCT_ROWS_H */
