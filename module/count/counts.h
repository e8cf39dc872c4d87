/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adds what a hook saw to every counter. This code runs in any context except NMI, with page
 * cache locks held, so it never waits for a lock or allocates memory.
 */
#ifndef _PCT_COUNTS_H
#define _PCT_COUNTS_H

#include "count/recent.h"
#include "count/rows.h"

/* These need pct_pin_cpu() and task context. @pages has PCT_NR_LOOKUP_COUNTS entries. */
void pct_count_lookups(struct inode *inode, struct file *file, const unsigned long *pages);
void pct_search_for_hits(struct inode *inode, struct file *file, unsigned long nr);
void pct_count_renamed_hits(struct pct_row *const *rows, struct file *file, unsigned long nr);

/* This needs the RCU read lock. */
void pct_count_removed(struct inode *inode, const struct pct_removal *removal);

void pct_count(struct inode *inode, enum pct_count what, unsigned long nr);
void pct_count_added(struct inode *inode, unsigned long nr, unsigned long nrpages);

static __always_inline void pct_update_size(struct pct_file_entry *file, const struct inode *inode)
{
	WRITE_ONCE(file->size, i_size_read(inode));
}

/* For PCT_ADDED, @nrpages is the file's number of cached pages, including the new ones. */
static __always_inline void pct_update_file(struct pct_file_entry *file, const struct inode *inode,
					    enum pct_count what, unsigned long nrpages)
{
	if (what == PCT_ADDED) {
		WRITE_ONCE(file->nrpages, nrpages);
		WRITE_ONCE(file->nrpages_seen, 0);
	}
	pct_update_size(file, inode);
}

/*
 * Fast path for one page that a task adds or dirties. Counts it and returns true if it is for
 * the same thread and file as this CPU's last change.
 */
static __always_inline bool pct_count_page(const struct address_space *mapping, enum pct_count what)
{
	const struct inode *inode = mapping->host;
	const struct pct_recent *recent;
	struct pct_row *const *rows;
	bool found;

	pct_pin_cpu();
	recent = __this_cpu_read(pct_last_change);
	found = pct_recent_is(recent, inode);
	for (rows = recent->rows; likely(found) && *rows; rows++) {
		struct pct_row *row = (*rows)->latest;

		atomic_long_inc(&row->pages[what]);
		if (row->file)
			pct_update_file(row->file, inode, what, READ_ONCE(mapping->nrpages));
	}
	pct_unpin_cpu();
	return found;
}

/* Like pct_count_lookups(), for hits only. This is most of the cost of counting a hit. */
static __always_inline void pct_count_hits(struct inode *inode, struct file *file, unsigned long nr)
{
	const struct pct_recent *recent = pct_recent_slot(inode);
	struct pct_row *const *rows;
	u64 opened;

	if (unlikely(!pct_recent_is(recent, inode))) {
		pct_search_for_hits(inode, file, nr);
		return;
	}
	opened = pct_opened_digest(file);
	for (rows = recent->rows; *rows; rows++) {
		struct pct_row *row = (*rows)->latest;

		if (unlikely(!pct_row_is_for(row, opened))) {
			pct_count_renamed_hits(rows, file, nr);
			return;
		}
		atomic_long_add(nr, &row->pages[PCT_HITS]);
	}
}

#endif /* _PCT_COUNTS_H */
