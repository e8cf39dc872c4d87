/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_ENTRIES_H
#define _PCT_ENTRIES_H

#include <linux/list.h>
#include <linux/wait.h>

#include "count/cgroup_names.h"
#include "count/keys.h"
#include "count/table.h"

/* The entries of a counter's tables. Hooks fill them in, and flush.c turns them into records. */

struct pct_link_key {
	u64 file;
	u64 opened;
};

struct pct_row_key {
	u64 task;
	u64 inode;
	u64 instance;
	u64 ino;
	u64 dev_generation;
	/* 0, or a digest: of a removal's cause and cgroups, or of a link's name. */
	u64 variant;
};

static __always_inline struct pct_row_key pct_key_of_row(struct pct_task_key task,
							 struct pct_file_key file)
{
	return (struct pct_row_key){
		.task = task.task, .instance = task.instance,
		.inode = file.inode, .ino = file.ino, .dev_generation = file.dev_generation,
	};
}

/* The path of a directory. @text points to the start of a name in the same table. */
struct pct_directory {
	u64 digest;
	size_t len;
	const char *text;
};

struct pct_task_entry {
	struct pct_entry entry;
	struct pct_task_key key;
	const struct pct_counter *counter;
	/* @untracked: not a descendant that the counter tracks. @owner: the tool itself. */
	bool untracked;
	bool owner;
	u64 cgroup;
	struct pct_directory last_directory;
	struct pct_task_record record;
};

/* Immutable once a file entry points to it. It is in no hash bucket. */
struct pct_name_entry {
	struct pct_entry entry;
	const char *text;
	u16 flags;
	u16 len;
	char buffer[];
};

struct pct_file_entry {
	struct pct_entry entry;
	struct pct_file_key key;
	const struct pct_name_entry *name;
	/* The pct_opened_digest() of @name, if a task opened the file by that name. */
	u64 opened;
	bool deleted;
	bool mapped;
	bool ino_ambiguous;
	unsigned int flags;
	/* The file's id in records. The flush computes it, to keep the hook cheap. */
	u64 file;
	loff_t size;
	unsigned long nrpages;
	/* The mapping's own count at the last removal; see update_after_removal(). */
	unsigned long nrpages_seen;
};

/* A name by which a file was opened, for a file that can have several. */
struct pct_link_entry {
	struct pct_entry entry;
	struct pct_link_key key;
	const struct pct_file_entry *file;
	const struct pct_name_entry *name;
	u32 dev;
	/* The link's id in records, once the flush has written it. */
	u64 link;
};

/* One thread's counts for one file. Rows are per thread so that CPUs do not share them. */
struct pct_row {
	struct pct_entry entry;
	struct pct_row_key key;
	/*
	 * The row for the name that the thread used last, which may be this row. The hooks for
	 * added and dirtied pages get no name, so they count in that row.
	 */
	struct pct_row *latest;
	/* The pct_opened_digest() of this row's name, or 0. */
	u64 opened;
	struct pct_file_entry *file;
	atomic_long_t pages[PCT_NR_COUNTS];
	const struct pct_task_entry *task;
	struct pct_link_entry *link;
	u32 cause;
	u64 charged;
	u64 limit;
};

/* One thread's waits for one file and cause. The cause is the key's variant. */
struct pct_wait_entry {
	struct pct_entry entry;
	struct pct_row_key key;
	const struct pct_task_entry *task;
	/* The row that has the file's name, if the thread used the file in this interval. */
	const struct pct_row *row;
	bool ino_ambiguous;
	/* As in struct pct_wait_record. */
	u64 waited, waits, longest, since, so_far;
};

struct pct_woken_entry {
	struct pct_entry entry;
	struct pct_task_key key;
	u64 time;
};

/* Per-CPU counts for events that did not fit in the table at all. */
struct pct_overflow {
	atomic_long_t pages[PCT_NR_CAUSES][PCT_NR_COUNTS];
} ____cacheline_aligned;

#define PCT_OVERFLOW_BYTES (nr_cpu_ids * sizeof(struct pct_overflow))

struct pct_interval {
	struct pct_table table;
	struct pct_cgroup_names cgroups;
	struct pct_overflow *overflow;
	atomic_long_t too_deep;
	atomic_long_t lost_waits;
};

/* The counting state of one channel. Hooks write to one interval while the other is read. */
struct pct_counter {
	struct list_head list;
	struct pct_interval __rcu *active;
	struct pid *owner;
	u64 owner_start_time;
	struct pid_namespace *pid_ns;
	struct cgroup *cgroup_root;
	bool descendants_only;
	bool with_lineage;
	bool with_files;
	/* The selected processes. With @with_children, their descendants are selected too. */
	struct pid **pids;
	unsigned int nr_pids;
	bool with_children;
	u32 table_size;
	unsigned long doubtful_seen, lost_sleeps_seen;
	struct irq_work wake;
	wait_queue_head_t *waiters;
	struct pct_interval intervals[2];
};

/* Read under RCU. */
extern struct list_head pct_counters;

#define pct_for_each_counter(counter) list_for_each_entry_rcu(counter, &pct_counters, list)

#endif /* _PCT_ENTRIES_H */
