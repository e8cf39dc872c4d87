// SPDX-License-Identifier: GPL-2.0
#include <linux/rculist.h>

#include "count/counts.h"

/* What an event adds to its row. */
struct amounts {
	enum pct_count what;
	unsigned long nr;
	/* For added pages: the file's number of cached pages, including the new ones. */
	unsigned long nrpages;
	/* For lookups: the counts to add. The other members are then unused. */
	const unsigned long *pages;
};

typedef void (*add_fn)(struct pct_target target, const struct inode *inode,
		       const struct amounts *amounts);

static __always_inline unsigned long begin_search(void)
{
	/* Pairs with pct_recents_invalidate(). */
	return atomic_long_read_acquire(&pct_recent_epoch);
}

/* Counts in the current task's rows, and caches those rows for the next event. */
static __always_inline void search(struct inode *inode, struct file *file, add_fn add,
				   const struct amounts *amounts)
{
	struct pct_recent *recent = pct_recent_slot(inode);
	const struct pct_counter *counter;
	unsigned int count = 0;

	recent->epoch = begin_search();
	recent->task = current;
	recent->inode = inode;
	recent->digest = pct_recent_digest(current, inode);
	pct_for_each_counter(counter) {
		const struct pct_target target = file ? pct_find_opened(counter, file) :
			pct_find_target(counter, current, inode, NULL, NULL);

		add(target, inode, amounts);
		if (target.first && count < PCT_COUNTERS_MAX)
			recent->rows[count++] = target.first;
		else
			recent->inode = NULL;
	}
	recent->rows[count] = NULL;
}

static __always_inline void count_in_rows(struct pct_row *const *rows, struct inode *inode,
					  struct file *file, add_fn add,
					  const struct amounts *amounts)
{
	for (; *rows; rows++) {
		struct pct_target target = pct_target_of(*rows);

		if (file && unlikely(!pct_row_is_for((*rows)->latest, pct_opened_digest(file))))
			target = pct_find_opened((*rows)->task->counter, file);
		add(target, inode, amounts);
	}
}

static __always_inline void add_plain(struct pct_target target, const struct inode *inode,
				      const struct amounts *amounts)
{
	if (target.counts)
		atomic_long_add(amounts->nr, &target.counts[amounts->what]);
}

void pct_search_for_hits(struct inode *inode, struct file *file, unsigned long nr)
{
	search(inode, file, add_plain, &(struct amounts){ PCT_HITS, nr });
}

/* Counts hits in the remaining @rows, when the thread may be using another name than before. */
void pct_count_renamed_hits(struct pct_row *const *rows, struct file *file, unsigned long nr)
{
	count_in_rows(rows, file->f_mapping->host, file, add_plain,
		      &(struct amounts){ PCT_HITS, nr });
}

static __always_inline void add_lookups(struct pct_target target, const struct inode *inode,
					const struct amounts *amounts)
{
	const unsigned long *pages = amounts->pages;

	if (!target.counts)
		return;
	atomic_long_add(pages[PCT_MISSES], &target.counts[PCT_MISSES]);
	atomic_long_add(pages[PCT_HITS], &target.counts[PCT_HITS]);
	atomic_long_add(pages[PCT_READAHEAD], &target.counts[PCT_READAHEAD]);
	if (!pages[PCT_FAULTS])
		return;
	atomic_long_add(pages[PCT_FAULTS], &target.counts[PCT_FAULTS]);
	if (target.file && !READ_ONCE(target.file->mapped))
		WRITE_ONCE(target.file->mapped, true);
}

void pct_count_lookups(struct inode *inode, struct file *file, const unsigned long *pages)
{
	const struct pct_recent *recent = pct_recent_slot(inode);
	const struct amounts amounts = { .pages = pages };

	if (pct_recent_is(recent, inode))
		count_in_rows(recent->rows, inode, file, add_lookups, &amounts);
	else
		search(inode, file, add_lookups, &amounts);
}

static __always_inline void add_change(struct pct_target target, const struct inode *inode,
				       const struct amounts *amounts)
{
	add_plain(target, inode, amounts);
	if (target.file)
		pct_update_file(target.file, inode, amounts->what, amounts->nrpages);
}

static noinline void search_for_change(struct inode *inode, enum pct_count what, unsigned long nr,
				       unsigned long nrpages)
{
	const struct amounts amounts = { what, nr, nrpages };
	const struct pct_counter *counter;

	if (in_task()) {
		search(inode, NULL, add_change, &amounts);
		return;
	}
	pct_for_each_counter(counter)
		add_change(pct_find_target(counter, NULL, inode, NULL, NULL), inode, &amounts);
}

static __always_inline void count_change(struct inode *inode, enum pct_count what,
					 unsigned long nr, unsigned long nrpages)
{
	const struct pct_recent *recent;

	pct_pin_cpu();
	recent = pct_recent_slot(inode);
	__this_cpu_write(pct_last_change, recent);
	if (likely(in_task() && pct_recent_is(recent, inode)))
		count_in_rows(recent->rows, inode, NULL, add_change,
			      &(struct amounts){ what, nr, nrpages });
	else
		search_for_change(inode, what, nr, nrpages);
	pct_unpin_cpu();
}

void pct_count(struct inode *inode, enum pct_count what, unsigned long nr)
{
	count_change(inode, what, nr, 0);
}

/* @nrpages is the file's number of cached pages, including the new ones. */
void pct_count_added(struct inode *inode, unsigned long nr, unsigned long nrpages)
{
	count_change(inode, PCT_ADDED, nr, nrpages);
}

/* The kernel traces the removal of a whole batch of folios before it decrements nrpages. */
static void update_after_removal(struct pct_file_entry *file, const struct inode *inode,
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
	pct_update_size(file, inode);
}

void pct_count_removed(struct inode *inode, const struct pct_removal *removal)
{
	struct task_struct *task = in_task() ? current : NULL;
	const struct pct_counter *counter;

	pct_assert_rcu();
	pct_for_each_counter(counter) {
		const struct pct_target target =
			pct_find_target(counter, task, inode, NULL, removal);

		if (target.counts) {
			atomic_long_add(removal->nr, &target.counts[PCT_REMOVED]);
			atomic_long_add(removal->wasted, &target.counts[PCT_WASTED]);
		}
		if (target.file)
			update_after_removal(target.file, inode, removal);
	}
}
