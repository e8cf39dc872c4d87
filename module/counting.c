// SPDX-License-Identifier: GPL-2.0
/*
 * Adds what a hook saw to every counter. It runs in any context but an NMI, with
 * locks of the page cache held, so it waits for no lock and allocates nothing.
 * Names are copied at once: the file or process may be gone by the flush.
 */
#include <linux/pid_namespace.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>

#include "cgroups.h"
#include "compat.h"
#include "counting.h"
#include "entries.h"
#include "identity.h"
#include "limits.h"
#include "name.h"

#define SHORT_CGROUP_NAME 200

/* What a hook saw, and the counter that it is being added to. */
struct event {
	struct inode *inode;
	/* Where known: the file that was read, or else a name of the inode. */
	struct file *file;
	const struct dentry *dentry;
	bool opened;
	const struct pct_removal *removal;
	struct pct_row_key key;

	const struct pct_counter *counter;
	struct pct_interval *interval;
	/* Set by find_counts(), and NULL if the file found no room. */
	struct pct_file_entry *file_entry;
};

#define for_each_counter(event)							\
	list_for_each_entry_rcu((event)->counter, &pct_counters, list)

static __always_inline void describe(struct event *event, struct inode *inode,
				     struct file *file)
{
	event->inode = inode;
	event->file = file;
	event->dentry = NULL;
	event->opened = file;
	event->removal = NULL;
	event->key = (struct pct_row_key){
		.inode = (unsigned long)inode,
		.ino = inode->i_ino,
		.dev_generation = (u64)inode->i_sb->s_dev << 32 | inode->i_generation,
	};
	if (file || in_task()) {
		event->key.task = (unsigned long)current;
		event->key.life = current->start_time + current->self_exec_id +
				  cgroup_id(pct_current_cgroup()) * GOLDEN_RATIO_64;
	}
}

static struct pct_cgroup_entry *new_cgroup(const struct event *event,
					   const struct cgroup *cgroup, size_t size)
{
	struct pct_cgroup_entry *entry;
	ssize_t len;

	entry = pct_table_alloc(&event->interval->table, struct_size(entry, name, size),
				PCT_ROOM_RESERVE);
	if (!entry)
		return NULL;
	len = pct_cgroup_name(cgroup, event->counter->cgroup_root, entry->name, size);
	entry->flags = pct_cgroup_flags(cgroup);
	entry->len = max_t(ssize_t, len, 0);
	return entry;
}

/* Returns the id of @cgroup once the table has its name, or else 0. */
static u64 note_cgroup(const struct event *event, const struct cgroup *cgroup)
{
	const u64 key[2] = { pct_cgroup_id(cgroup) };
	struct pct_table *table = &event->interval->table;
	struct pct_cgroup_entry *entry;

	if (!cgroup || pct_table_find(table, PCT_REC_CGROUP, PCT_KEY(key)))
		return key[0];
	entry = new_cgroup(event, cgroup, SHORT_CGROUP_NAME);
	if (entry && !entry->len)
		entry = new_cgroup(event, cgroup, PCT_HOOK_NAME_MAX);
	if (!entry)
		return 0;
	pct_table_insert(table, &entry->entry, PCT_REC_CGROUP, PCT_KEY(key));
	return key[0];
}

/* An orphan still leads to the tool, which is its subreaper. */
static bool is_stranger(const struct event *event)
{
	struct task_struct *task = current;
	unsigned int i;

	if (!event->counter->descendants_only)
		return false;
	if (!event->key.task || !pid_alive(task))
		return true;
	for (i = 0; i < PCT_ANCESTORS_MAX && task->pid; i++) {
		task = rcu_dereference(task->real_parent);
		if (task_tgid(task) == event->counter->owner)
			return false;
	}
	return true;
}

static bool is_owner(const struct event *event)
{
	return event->key.task && task_tgid(current) == event->counter->owner;
}

static void describe_task(const struct event *event, struct pct_task_record *record)
{
	/* A thread that is past release_task() may have outlived its leader. */
	if (!event->key.task || !pid_alive(current)) {
		record->head.flags = PCT_TASK_KERNEL;
		record->process = pct_opaque(NULL);
		strscpy(record->comm, "interrupt", sizeof(record->comm));
		return;
	}
	record->head.flags = current->flags & PF_KTHREAD ? PCT_TASK_KERNEL : 0;
	record->process = pct_process_id();
	record->pid = task_tgid_nr_ns(current, event->counter->pid_ns);
	strscpy(record->comm, current->group_leader->comm, sizeof(record->comm));
}

static const struct pct_task_entry *get_task_entry(const struct event *event)
{
	const struct pct_task_key key = { event->key.task, event->key.life };
	struct pct_table *table = &event->interval->table;
	struct pct_task_entry *task = pct_table_find(table, PCT_REC_TASK, PCT_KEY(key));
	bool stranger;
	u64 cgroup = 0;

	if (task)
		return task;
	stranger = is_stranger(event);
	if (key.task && !stranger)
		cgroup = note_cgroup(event, pct_current_cgroup());
	task = pct_table_alloc(table, sizeof(*task), PCT_ROOM_RESERVE);
	if (!task)
		return NULL;
	task->stranger = stranger;
	task->owner = is_owner(event);
	task->cgroup = cgroup;
	task->record = (struct pct_task_record){};
	describe_task(event, &task->record);
	return pct_table_insert(table, &task->entry, PCT_REC_TASK, PCT_KEY(key));
}

static void set_name(const struct event *event, struct pct_file_entry *file,
		     const struct dentry *dentry)
{
	size_t size = pct_name_measure(dentry, PCT_HOOK_NAME_MAX);
	struct pct_name_entry *entry;
	struct pct_name name;

	entry = pct_table_alloc(&event->interval->table, struct_size(entry, buffer, size),
				PCT_ROOM_COMMON);
	if (!entry)
		return;
	pct_name_init(&name, entry->buffer, size);
	entry->flags = pct_name_in_filesystem(&name, dentry) |
		       (event->opened ? PCT_OPENED : 0);
	entry->dev = dentry->d_sb->s_dev;
	entry->text = name.start;
	entry->len = pct_name_len(&name);
	/* Only a flush reads through the pointer, a grace period later. */
	if (!(entry->flags & PCT_NAMELESS))
		WRITE_ONCE(file->name, entry);
}

/*
 * The kernel may hold i_lock around the hook, or the xarray's lock, which nests
 * inside it, so it can only be tried for. Without it, RCU is enough to read the
 * first name, unless that can be a label: those have no links, or an internal
 * mount.
 */
static void name_from_alias(const struct event *event, struct pct_file_entry *file)
{
	struct inode *inode = event->inode;
	const struct dentry *alias;

	if (hlist_empty(&inode->i_dentry))
		return;
	if (in_task() && spin_trylock(&inode->i_lock)) {
		alias = pct_first_alias(inode);
		if (alias)
			set_name(event, file, alias);
		spin_unlock(&inode->i_lock);
	} else if (!(inode->i_sb->s_flags & SB_KERNMOUNT) && READ_ONCE(inode->i_nlink)) {
		alias = pct_first_alias(inode);
		if (alias)
			set_name(event, file, alias);
	}
}

static void improve_name(const struct event *event, struct pct_file_entry *file)
{
	if (READ_ONCE(file->opened) || (READ_ONCE(file->name) && !event->opened))
		return;
	if (event->opened)
		WRITE_ONCE(file->opened, true);
	if (file->flags & (PCT_BDEV | PCT_METADATA))
		return;
	if (event->file)
		set_name(event, file, pct_opened_dentry(event->file));
	else if (event->dentry)
		set_name(event, file, event->dentry);
	else
		name_from_alias(event, file);
}

static struct pct_file_entry *new_file(const struct event *event,
				       const struct pct_file_key *key)
{
	struct pct_table *table = &event->interval->table;
	const struct inode *inode = event->inode;
	struct pct_file_entry *file;

	file = pct_table_alloc(table, sizeof(*file), PCT_ROOM_COMMON);
	if (!file)
		return NULL;
	file->name = NULL;
	file->opened = false;
	file->flags = pct_inode_flags(inode);
	file->deleted = false;
	file->id = pct_inode_id(inode);
	file->file = pct_file_id(inode);
	file->size = i_size_read(inode);
	file->nrpages = READ_ONCE(inode->i_data.nrpages);
	file->nrpages_seen = 0;
	return pct_table_insert(table, &file->entry, PCT_REC_FILE, PCT_KEY(*key));
}

static struct pct_file_entry *get_file_entry(const struct event *event)
{
	const struct pct_file_key key = {
		event->key.inode, event->key.ino, event->key.dev_generation
	};
	struct pct_file_entry *file;

	file = pct_table_find(&event->interval->table, PCT_REC_FILE, PCT_KEY(key)) ?:
	       new_file(event, &key);
	if (!file)
		return NULL;
	if (!READ_ONCE(event->inode->i_nlink) && !(file->flags & PCT_METADATA))
		WRITE_ONCE(file->deleted, true);
	improve_name(event, file);
	return file;
}

static struct pct_row *new_row(const struct event *event, const struct pct_row_key *key,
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
	row->task = task;
	row->file = file;
	memset(row->pages, 0, sizeof(row->pages));
	row->cause = removal ? removal->cause : PCT_CAUSE_NONE;
	row->charged = charged;
	row->limit = limit;
	return pct_table_insert(table, &row->entry, PCT_REC_COUNTS, PCT_KEY(*key));
}

/* As the table fills up, first the file is given up, and then the task. */
static noinline atomic_long_t *make_counts(struct event *event)
{
	const struct pct_task_entry *task = get_task_entry(event);
	const struct pct_removal *removal = event->removal;
	struct pct_row_key key = event->key;
	struct pct_row *row = NULL;
	bool ignored;

	if (task)
		ignored = task->stranger || (task->owner && !removal);
	else
		ignored = is_stranger(event) || (is_owner(event) && !removal);
	/* Whoever adds or removes a page, the file's own count must follow. */
	event->file_entry = ignored && event->file ? NULL : get_file_entry(event);
	if (ignored)
		return NULL;
	if (task && event->file_entry)
		row = new_row(event, &key, task, event->file_entry);
	if (task && !row) {
		key.inode = 0;
		key.ino = 0;
		key.dev_generation = 0;
		row = pct_table_find(&event->interval->table, PCT_REC_COUNTS, PCT_KEY(key)) ?:
		      new_row(event, &key, task, NULL);
	}
	if (row)
		return row->pages;
	return event->interval->overflow[raw_smp_processor_id()]
		.pages[removal ? removal->cause : PCT_CAUSE_NONE];
}

/* Where the event goes in event->counter, or NULL if it is not counted there. */
static __always_inline atomic_long_t *find_counts(struct event *event)
{
	struct pct_row *row;

	event->interval = rcu_dereference(event->counter->active);
	row = pct_table_find(&event->interval->table, PCT_REC_COUNTS, PCT_KEY(event->key));
	if (unlikely(!row))
		return make_counts(event);
	event->file_entry = row->file;
	if (event->file && unlikely(!READ_ONCE(row->file->opened)))
		improve_name(event, row->file);
	return row->pages;
}

void pct_count_lookups(struct inode *inode, struct file *file, const unsigned long *pages)
{
	struct event event;

	describe(&event, inode, file);
	for_each_counter(&event) {
		atomic_long_t *counts = find_counts(&event);

		if (!counts)
			continue;
		atomic_long_add(pages[PCT_HITS], &counts[PCT_HITS]);
		if (pages[PCT_MISSES] | pages[PCT_READAHEAD]) {
			atomic_long_add(pages[PCT_MISSES], &counts[PCT_MISSES]);
			atomic_long_add(pages[PCT_READAHEAD], &counts[PCT_READAHEAD]);
		}
	}
}

static __always_inline void note_size(const struct event *event)
{
	struct pct_file_entry *file = event->file_entry;
	loff_t size = i_size_read(event->inode);

	if (file && READ_ONCE(file->size) != size)
		WRITE_ONCE(file->size, size);
}

void pct_count(struct inode *inode, enum pct_count what, unsigned long nr)
{
	struct event event;

	rcu_read_lock();
	describe(&event, inode, NULL);
	for_each_counter(&event) {
		atomic_long_t *counts = find_counts(&event);

		if (counts)
			atomic_long_add(nr, &counts[what]);
		note_size(&event);
	}
	rcu_read_unlock();
}

/* @nrpages is what the file holds with these pages. */
void pct_count_added(struct inode *inode, unsigned long nr, unsigned long nrpages)
{
	struct event event;

	rcu_read_lock();
	describe(&event, inode, NULL);
	for_each_counter(&event) {
		atomic_long_t *counts = find_counts(&event);

		if (counts)
			atomic_long_add(nr, &counts[PCT_ADDED]);
		if (event.file_entry) {
			WRITE_ONCE(event.file_entry->nrpages, nrpages);
			WRITE_ONCE(event.file_entry->nrpages_seen, 0);
		}
		note_size(&event);
	}
	rcu_read_unlock();
}

/* The kernel announces a whole batch of folios before it lowers its own count. */
static void note_removal(struct pct_file_entry *file, const struct inode *inode,
			 unsigned long nr)
{
	unsigned long left = inode->i_data.nrpages;

	if (READ_ONCE(file->nrpages_seen) == left)
		left = READ_ONCE(file->nrpages);
	else
		WRITE_ONCE(file->nrpages_seen, left);
	WRITE_ONCE(file->nrpages, left - min(left, nr));
	if (!inode->i_nlink && !(file->flags & PCT_METADATA))
		WRITE_ONCE(file->deleted, true);
}

void pct_count_removed(struct inode *inode, const struct pct_removal *removal)
{
	struct event event;

	describe(&event, inode, NULL);
	event.removal = removal;
	event.key.removal = (pct_cgroup_id(removal->charged) * GOLDEN_RATIO_64 +
			     pct_cgroup_id(removal->limit)) * 8 + removal->cause;
	for_each_counter(&event) {
		atomic_long_t *counts = find_counts(&event);

		if (counts) {
			atomic_long_add(removal->nr, &counts[PCT_REMOVED]);
			atomic_long_add(removal->wasted, &counts[PCT_WASTED]);
		}
		if (event.file_entry)
			note_removal(event.file_entry, inode, removal->nr);
		note_size(&event);
	}
}

/* Offers @dentry, which the caller holds, as the name of @inode. */
void pct_count_name(struct inode *inode, const struct dentry *dentry, bool opened)
{
	struct event event;

	rcu_read_lock();
	describe(&event, inode, NULL);
	event.dentry = dentry;
	event.opened = opened;
	for_each_counter(&event) {
		event.interval = rcu_dereference(event.counter->active);
		get_file_entry(&event);
	}
	rcu_read_unlock();
}
