// SPDX-License-Identifier: GPL-2.0
/*
 * Finds or creates the row in which an event is counted, in any context that a hook runs in.
 * Names are copied immediately, because the file or process may be gone by the flush.
 */
#include <linux/rculist.h>

#include "compat.h"
#include "count/entries.h"
#include "count/file_names.h"
#include "count/rows.h"
#include "count/tasks.h"
#include "lib/cgroups.h"
#include "lib/identity.h"
#include "lib/paths.h"

/* What a hook saw, and the interval in which it is to be counted. */
struct event {
	/* NULL in an interrupt. */
	struct task_struct *task;
	struct inode *inode;
	/* If known: the file that was read, or else a dentry of the inode. */
	struct file *file;
	const struct dentry *dentry;
	bool unlinked;
	const struct pct_removal *removal;
	struct pct_row_key key;

	struct pct_interval *interval;
};

static __always_inline struct pct_row_key row_key(const struct pct_counter *counter,
						  struct task_struct *task,
						  const struct inode *inode,
						  const struct pct_removal *removal)
{
	const struct pct_task_key thread = task ? pct_key_of_task(task) : (struct pct_task_key){};
	const struct pct_file_key none = {};
	struct pct_row_key key;

	key = pct_key_of_row(thread, counter->with_files ? pct_key_of_file(inode) : none);
	if (removal)
		key.variant = (pct_cgroup_id(removal->charged) * GOLDEN_RATIO_64 +
			       pct_cgroup_id(removal->limit)) * PCT_NR_CAUSES + removal->cause;
	return key;
}

static __always_inline struct event describe(const struct pct_counter *counter,
					     struct task_struct *task, struct inode *inode,
					     struct file *file, const struct pct_removal *removal)
{
	return (struct event){
		.task = task,
		.inode = inode,
		.file = file,
		.removal = removal,
		.key = row_key(counter, task, inode, removal),
		.interval = rcu_dereference(counter->active),
	};
}

static u64 add_cgroup(const struct event *event, struct cgroup *cgroup)
{
	return pct_cgroup_names_add(&event->interval->cgroups, cgroup);
}

static __always_inline void set_name(const struct event *event, struct pct_file_entry *file,
				     const struct dentry *dentry, struct pct_directory *last)
{
	struct pct_name_entry *name = pct_copy_name(&event->interval->table, dentry, last);

	if (!name)
		return;
	name->flags |= event->file ? PCT_OPENED : 0;
	/* No barrier is needed: only the flush dereferences this, a grace period later. */
	WRITE_ONCE(file->name, name);
}

/*
 * The hook may be called with i_lock held, or with the xarray lock, which nests inside i_lock,
 * so we can only trylock. Without i_lock, RCU is enough to read the first alias, unless that
 * may be a pseudo dentry, which an unlinked tmpfs file such as a memfd can have too.
 */
static noinline void name_from_alias(const struct event *event, struct pct_file_entry *file)
{
	struct inode *inode = event->inode;
	const struct dentry *alias;

	if (hlist_empty(&inode->i_dentry))
		return;
	if (in_task() && spin_trylock(&inode->i_lock)) {
		alias = pct_first_alias(inode);
		if (alias)
			set_name(event, file, alias, NULL);
		spin_unlock(&inode->i_lock);
	} else if (!pct_may_have_pseudo(inode->i_sb) && READ_ONCE(inode->i_nlink)) {
		alias = pct_first_alias(inode);
		if (alias)
			set_name(event, file, alias, NULL);
	}
}

static __always_inline void improve_name(const struct event *event, struct pct_file_entry *file,
					 struct pct_task_entry *task)
{
	if (file->flags & (PCT_BDEV | PCT_METADATA))
		return;
	if (event->file) {
		u64 opened = pct_opened_digest(event->file);

		if (READ_ONCE(file->opened) == opened || pct_opened_by_link(event->file))
			return;
		WRITE_ONCE(file->opened, opened);
		set_name(event, file, pct_opened_dentry(event->file),
			 task ? &task->last_directory : NULL);
	} else if (!READ_ONCE(file->name)) {
		if (event->dentry)
			set_name(event, file, event->dentry, NULL);
		else
			name_from_alias(event, file);
	}
}

static __always_inline struct pct_file_entry *new_file(const struct event *event,
						       const struct pct_file_key *key)
{
	struct pct_table *table = &event->interval->table;
	const struct inode *inode = event->inode;
	struct pct_file_entry *file;

	file = pct_table_alloc(table, sizeof(*file), PCT_ROOM_COMMON);
	if (!file)
		return NULL;
	file->name = NULL;
	file->opened = 0;
	file->flags = pct_inode_flags(inode);
	file->deleted = false;
	file->mapped = mapping_mapped(&event->inode->i_data);
	file->ino_ambiguous = pct_ino_ambiguous(inode);
	file->file = 0;
	file->size = i_size_read(inode);
	file->nrpages = READ_ONCE(inode->i_data.nrpages);
	file->nrpages_seen = 0;
	return pct_table_insert(table, &file->entry, PCT_REC_FILE, key);
}

static __always_inline struct pct_file_entry *get_file_entry(const struct event *event,
							     struct pct_task_entry *task)
{
	const struct pct_file_key key = {
		event->key.inode, event->key.ino, event->key.dev_generation
	};
	struct pct_file_entry *file;

	file = pct_table_find(&event->interval->table, PCT_REC_FILE, &key) ?:
	       new_file(event, &key);
	if (!file)
		return NULL;
	if (!READ_ONCE(event->inode->i_nlink) && (event->unlinked || pct_is_deleted(event->inode)))
		WRITE_ONCE(file->deleted, true);
	improve_name(event, file, task);
	return file;
}

static __always_inline struct pct_row *new_row(const struct event *event,
					       const struct pct_row_key *key,
					       const struct pct_task_entry *task,
					       struct pct_file_entry *file)
{
	const struct pct_removal *removal = event->removal;
	struct pct_table *table = &event->interval->table;
	u64 charged = removal ? add_cgroup(event, removal->charged) : 0;
	u64 limit = removal ? add_cgroup(event, removal->limit) : 0;
	struct pct_row *row;

	row = pct_table_alloc(table, sizeof(*row), file ? PCT_ROOM_COMMON : PCT_ROOM_RESERVE);
	if (!row)
		return NULL;
	row->latest = row;
	row->opened = 0;
	row->task = task;
	row->file = file;
	row->link = NULL;
	memset(row->pages, 0, sizeof(row->pages));
	row->cause = removal ? removal->cause : PCT_CAUSE_NONE;
	row->charged = charged;
	row->limit = limit;
	return pct_table_insert(table, &row->entry, PCT_REC_COUNTS, key);
}

static noinline struct pct_row *get_row_of_other_files(const struct event *event,
						       const struct pct_task_entry *task)
{
	const struct pct_row_key key = {
		.task = event->key.task, .instance = event->key.instance,
		.variant = event->key.variant,
	};

	return pct_table_find(&event->interval->table, PCT_REC_COUNTS, &key) ?:
	       new_row(event, &key, task, NULL);
}

static struct pct_link_entry *get_link_entry(const struct event *event, struct pct_task_entry *task,
					     const struct pct_file_entry *file, u64 opened)
{
	const struct pct_link_key key = { (unsigned long)file, opened };
	const struct dentry *dentry = pct_opened_dentry(event->file);
	struct pct_table *table = &event->interval->table;
	struct pct_link_entry *link = pct_table_find(table, PCT_REC_LINK, &key);

	if (link)
		return link;
	link = pct_table_alloc(table, sizeof(*link), PCT_ROOM_COMMON);
	if (!link)
		return NULL;
	link->file = file;
	link->name = pct_copy_name(table, dentry, &task->last_directory);
	link->link = 0;
	link->dev = dentry->d_sb->s_dev;
	return pct_table_insert(table, &link->entry, PCT_REC_LINK, &key);
}

static noinline struct pct_row *get_row_of_link(const struct event *event,
						struct pct_task_entry *task,
						struct pct_file_entry *file, u64 opened)
{
	struct pct_link_entry *link = get_link_entry(event, task, file, opened);
	struct pct_row_key key = event->key;
	struct pct_row *row;

	if (!link)
		return NULL;
	key.variant = opened;
	row = pct_table_find(&event->interval->table, PCT_REC_COUNTS, &key) ?:
	      new_row(event, &key, task, file);
	if (row)
		row->link = link;
	return row;
}

/*
 * Switches to the row for the name of event->file. @first is the thread's row for the file
 * itself, and only that thread calls this.
 */
static __always_inline struct pct_row *follow_name(const struct event *event,
						   struct pct_task_entry *task,
						   struct pct_row *first)
{
	const u64 opened = pct_opened_digest(event->file);
	struct pct_row *row = first;

	if (pct_opened_by_link(event->file))
		row = get_row_of_link(event, task, first->file, opened);
	if (row) {
		row->opened = opened;
		first->latest = row;
	}
	return row;
}

/* As the table fills up, events lose first their file and then their task. */
static __always_inline struct pct_target make_target(const struct pct_counter *counter,
						     const struct event *event,
						     struct pct_row *first)
{
	const struct pct_task_key key = { event->key.task, event->key.instance };
	const struct pct_removal *removal = event->removal;
	struct pct_target target = {};
	struct pct_task_entry *task;
	struct pct_row *row;
	bool ignored;

	task = pct_get_task(counter, event->interval, event->task, key);
	if (task)
		ignored = task->untracked || (task->owner && !removal);
	else
		ignored = pct_is_untracked(counter, event->interval, event->task) ||
			  (pct_is_owner(counter, event->task) && !removal);
	/* The file's page count must be updated even if the task that changes it is ignored. */
	if (counter->with_files && (!ignored || !event->file))
		target.file = get_file_entry(event, task);
	if (ignored)
		return target;
	if (task && target.file && !first)
		first = new_row(event, &event->key, task, target.file);
	row = first && event->file ? follow_name(event, task, first) : first;
	if (row) {
		target.first = first;
	} else if (task) {
		row = get_row_of_other_files(event, task);
		target.first = target.file ? NULL : row;
	}
	target.counts = row ? row->pages :
			event->interval->overflow[raw_smp_processor_id()]
				.pages[removal ? removal->cause : PCT_CAUSE_NONE];
	return target;
}

static __always_inline struct pct_target find_target(const struct pct_counter *counter,
						     struct task_struct *task, struct inode *inode,
						     struct file *file,
						     const struct pct_removal *removal)
{
	const struct event event = describe(counter, task, inode, file, removal);
	struct pct_row *first;

	first = pct_table_find(&event.interval->table, PCT_REC_COUNTS, &event.key);
	if (first && (!file || pct_row_is_for(first->latest, pct_opened_digest(file))))
		return pct_target_of(first);
	return make_target(counter, &event, first);
}

struct pct_target pct_find_target(const struct pct_counter *counter, struct task_struct *task,
				  struct inode *inode, struct file *file,
				  const struct pct_removal *removal)
{
	return find_target(counter, task, inode, file, removal);
}

/* The same, specialized for the first read of a file. */
struct pct_target pct_find_opened(const struct pct_counter *counter, struct file *file)
{
	return find_target(counter, current, file->f_mapping->host, file, NULL);
}

/*
 * Attributes what @task does to @inode from now on to the name of @file. @task is the current
 * task, or one that cannot wake up.
 */
void pct_count_opened(struct task_struct *task, struct inode *inode, struct file *file)
{
	const struct pct_counter *counter;

	rcu_read_lock();
	pct_for_each_counter(counter)
		pct_find_target(counter, task, inode, file, NULL);
	rcu_read_unlock();
}

const struct pct_entry *pct_get_naming_entry(const struct pct_counter *counter, struct inode *inode,
					     struct file *file)
{
	const struct event event = describe(counter, current, inode, NULL, NULL);
	const struct pct_row *row;

	if (!file)
		return (const struct pct_entry *)get_file_entry(&event, NULL);
	row = pct_find_target(counter, current, inode, file, NULL).first;
	return row && row->latest->opened == pct_opened_digest(file) ? &row->latest->entry : NULL;
}

/* Reports the name of @inode, but counts nothing. With @unlinked, that was its last name. */
void pct_count_name(struct inode *inode, const struct dentry *dentry, bool unlinked)
{
	const struct pct_counter *counter;

	rcu_read_lock();
	pct_for_each_counter(counter) {
		struct event event = describe(counter, current, inode, NULL, NULL);

		event.dentry = dentry;
		event.unlinked = unlinked;
		if (counter->with_files)
			get_file_entry(&event, NULL);
	}
	rcu_read_unlock();
}
