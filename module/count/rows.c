// SPDX-License-Identifier: GPL-2.0
/*
 * Adds what a hook saw to every counter. It runs in any context but an NMI, with
 * locks of the page cache held, so it waits for no lock and allocates nothing.
 * Names are copied at once: the file or process may be gone by the flush.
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

/* What a hook saw, and the counter that has no row for it yet. */
struct event {
	/* NULL in an interrupt. */
	struct task_struct *task;
	struct inode *inode;
	/* Where known: the file that was read, or else a name of the inode. */
	struct file *file;
	const struct dentry *dentry;
	const struct pct_removal *removal;
	struct pct_row_key key;

	struct pct_interval *interval;
};

/* Where an event goes. Either is NULL if it is left out, or found no room. */
struct place {
	atomic_long_t *counts;
	struct pct_file_entry *file;
};

static __always_inline struct pct_row_key row_key(struct task_struct *task,
						  const struct inode *inode,
						  const struct pct_removal *removal)
{
	struct pct_row_key key = pct_key_of_row(task ? pct_key_of_task(task) : (struct pct_task_key){},
						pct_key_of_file(inode));

	if (removal)
		key.variant = (pct_cgroup_id(removal->charged) * GOLDEN_RATIO_64 +
			       pct_cgroup_id(removal->limit)) * 8 + removal->cause;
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
		.key = row_key(task, inode, removal),
		.interval = rcu_dereference(counter->active),
	};
}

static u64 note_cgroup(const struct event *event, struct cgroup *cgroup)
{
	return pct_cgroup_names_note(&event->interval->cgroups, cgroup);
}

static __always_inline void set_name(const struct event *event, struct pct_file_entry *file,
				     const struct dentry *dentry, struct pct_directory *last)
{
	struct pct_name_entry *name = pct_copy_name(&event->interval->table, dentry, last);

	if (!name)
		return;
	name->flags |= event->file ? PCT_OPENED : 0;
	/* Only a flush reads through the pointer, a grace period later. */
	WRITE_ONCE(file->name, name);
}

/*
 * The kernel may hold i_lock around the hook, or the xarray's lock, which nests
 * inside it, so it can only be tried for. Without it, RCU is enough to read the
 * first name, unless that can be a label, as also a memfd on tmpfs has.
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
	} else if (!pct_may_have_labels(inode->i_sb) && READ_ONCE(inode->i_nlink)) {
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
	file->number_repeats = pct_number_repeats(inode);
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
	if (!READ_ONCE(event->inode->i_nlink) && (event->dentry || pct_is_deleted(event->inode)))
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
	u64 charged = removal ? note_cgroup(event, removal->charged) : 0;
	u64 limit = removal ? note_cgroup(event, removal->limit) : 0;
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
		.task = event->key.task, .life = event->key.life, .variant = event->key.variant,
	};

	return pct_table_find(&event->interval->table, PCT_REC_COUNTS, &key) ?:
	       new_row(event, &key, task, NULL);
}

static const struct pct_link_entry *get_link_entry(const struct event *event,
						   struct pct_task_entry *task,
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
	link->dev = dentry->d_sb->s_dev;
	return pct_table_insert(table, &link->entry, PCT_REC_LINK, &key);
}

static noinline struct pct_row *get_row_of_link(const struct event *event,
						struct pct_task_entry *task,
						struct pct_file_entry *file, u64 opened)
{
	const struct pct_link_entry *link = get_link_entry(event, task, file, opened);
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

/* @first is the thread's row for the file itself. Only that thread comes with a name. */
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

/* As the table fills up, first the file is given up, and then the task. */
static noinline struct place make_place(const struct pct_counter *counter,
					struct task_struct *doer, struct inode *inode,
					struct file *file, const struct pct_removal *removal)
{
	const struct event event = describe(counter, doer, inode, file, removal);
	const struct pct_task_key key = { event.key.task, event.key.life };
	struct pct_task_entry *task;
	struct pct_row *row = NULL;
	struct place place = {};
	bool ignored;

	task = pct_get_task(counter, event.interval, doer, key);
	if (task)
		ignored = task->stranger || (task->owner && !removal);
	else
		ignored = pct_is_stranger(counter, event.interval, doer) ||
			  (pct_is_owner(counter, doer) && !removal);
	/* Whoever adds or removes a page, the file's own count must follow. */
	if (!ignored || !file)
		place.file = get_file_entry(&event, task);
	if (ignored)
		return place;
	if (task && place.file)
		row = pct_table_find(&event.interval->table, PCT_REC_COUNTS, &event.key) ?:
		      new_row(&event, &event.key, task, place.file);
	if (row && file)
		row = follow_name(&event, task, row);
	if (task && !row)
		row = get_row_of_other_files(&event, task);
	place.counts = row ? row->pages :
		       event.interval->overflow[raw_smp_processor_id()]
				.pages[removal ? removal->cause : PCT_CAUSE_NONE];
	return place;
}

static __always_inline struct place find_place(const struct pct_counter *counter,
					       struct inode *inode,
					       const struct pct_removal *removal)
{
	struct task_struct *task = in_task() ? current : NULL;
	const struct pct_row_key key = row_key(task, inode, removal);
	struct pct_row *row;

	row = pct_table_find(&rcu_dereference(counter->active)->table, PCT_REC_COUNTS, &key);
	if (unlikely(!row))
		return make_place(counter, task, inode, NULL, removal);
	return (struct place){ row->latest->pages, row->latest->file };
}

/* The same for a task that came by the name of @file. This is most of what a hit costs. */
static __always_inline struct place find_opened(const struct pct_counter *counter,
						struct inode *inode, struct file *file)
{
	const struct pct_row_key key = pct_key_of_row(pct_key_of_task(current),
						      pct_key_of_file(inode));
	struct pct_row *row;

	row = pct_table_find(&rcu_dereference(counter->active)->table, PCT_REC_COUNTS, &key);
	if (unlikely(!row || row->latest->opened != pct_opened_digest(file)))
		return make_place(counter, current, inode, file, NULL);
	return (struct place){ row->latest->pages, row->latest->file };
}

void pct_count_hits(struct inode *inode, struct file *file, unsigned long nr)
{
	const struct pct_counter *counter;

	pct_assert_rcu();
	pct_for_each_counter(counter) {
		atomic_long_t *counts = find_opened(counter, inode, file).counts;

		if (counts)
			atomic_long_add(nr, &counts[PCT_HITS]);
	}
}

void pct_count_lookups(struct inode *inode, struct file *file, const unsigned long *pages)
{
	const struct pct_counter *counter;

	pct_assert_rcu();
	pct_for_each_counter(counter) {
		const struct place place = find_opened(counter, inode, file);
		atomic_long_t *counts = place.counts;

		if (!counts)
			continue;
		atomic_long_add(pages[PCT_MISSES], &counts[PCT_MISSES]);
		atomic_long_add(pages[PCT_HITS], &counts[PCT_HITS]);
		atomic_long_add(pages[PCT_READAHEAD], &counts[PCT_READAHEAD]);
		if (!pages[PCT_FAULTS])
			continue;
		atomic_long_add(pages[PCT_FAULTS], &counts[PCT_FAULTS]);
		if (place.file && !READ_ONCE(place.file->mapped))
			WRITE_ONCE(place.file->mapped, true);
	}
}

static __always_inline void note_size(struct pct_file_entry *file, const struct inode *inode)
{
	loff_t size = i_size_read(inode);

	if (READ_ONCE(file->size) != size)
		WRITE_ONCE(file->size, size);
}

void pct_count(struct inode *inode, enum pct_count what, unsigned long nr)
{
	const struct pct_counter *counter;

	rcu_read_lock();
	pct_for_each_counter(counter) {
		struct place place = find_place(counter, inode, NULL);

		if (place.counts)
			atomic_long_add(nr, &place.counts[what]);
		if (place.file)
			note_size(place.file, inode);
	}
	rcu_read_unlock();
}

/* @nrpages is what the file holds with these pages. */
void pct_count_added(struct inode *inode, unsigned long nr, unsigned long nrpages)
{
	const struct pct_counter *counter;

	rcu_read_lock();
	pct_for_each_counter(counter) {
		struct place place = find_place(counter, inode, NULL);

		if (place.counts)
			atomic_long_add(nr, &place.counts[PCT_ADDED]);
		if (!place.file)
			continue;
		WRITE_ONCE(place.file->nrpages, nrpages);
		WRITE_ONCE(place.file->nrpages_seen, 0);
		note_size(place.file, inode);
	}
	rcu_read_unlock();
}

/* The kernel announces a whole batch of folios before it lowers its own count. */
static void note_removal(struct pct_file_entry *file, const struct inode *inode,
			 const struct pct_removal *removal)
{
	unsigned long left = inode->i_data.nrpages;

	if (READ_ONCE(file->nrpages_seen) == left)
		left = READ_ONCE(file->nrpages);
	else
		WRITE_ONCE(file->nrpages_seen, left);
	WRITE_ONCE(file->nrpages, left - min(left, removal->nr));
	if (removal->deleted)
		WRITE_ONCE(file->deleted, true);
	note_size(file, inode);
}

void pct_count_removed(struct inode *inode, const struct pct_removal *removal)
{
	const struct pct_counter *counter;

	pct_assert_rcu();
	pct_for_each_counter(counter) {
		struct place place = find_place(counter, inode, removal);

		if (place.counts) {
			atomic_long_add(removal->nr, &place.counts[PCT_REMOVED]);
			atomic_long_add(removal->wasted, &place.counts[PCT_WASTED]);
		}
		if (place.file)
			note_removal(place.file, inode, removal);
	}
}

/*
 * What @task does to @inode from now on, it does by the name of @file. @task is the
 * current one, or one that cannot wake.
 */
void pct_count_opened(struct task_struct *task, struct inode *inode, struct file *file)
{
	const struct pct_counter *counter;

	rcu_read_lock();
	pct_for_each_counter(counter) {
		if (task == current)
			find_opened(counter, inode, file);
		else
			make_place(counter, task, inode, file, NULL);
	}
	rcu_read_unlock();
}

const struct pct_entry *pct_entry_naming(const struct pct_counter *counter, struct inode *inode,
					 struct file *file)
{
	const struct event event = describe(counter, current, inode, NULL, NULL);
	const struct pct_row *row;

	if (!file)
		return (const struct pct_entry *)get_file_entry(&event, NULL);
	find_opened(counter, inode, file);
	row = pct_table_find(&event.interval->table, PCT_REC_COUNTS, &event.key);
	return row && row->latest->opened == pct_opened_digest(file) ? &row->latest->entry : NULL;
}

/* @dentry, which the caller holds, was the last name of @inode. */
void pct_count_unlinked(struct inode *inode, const struct dentry *dentry)
{
	const struct pct_counter *counter;

	rcu_read_lock();
	pct_for_each_counter(counter) {
		struct event event = describe(counter, current, inode, NULL, NULL);

		event.dentry = dentry;
		get_file_entry(&event, NULL);
	}
	rcu_read_unlock();
}
