/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_PAGES_H
#define _PCT_PAGES_H

#include <linux/pagemap.h>

/* Consecutive pages with the same KPF_* flags and the same map count. */
struct pct_range {
	pgoff_t index;
	unsigned long len;
	u64 flags;
	u64 cgroup;
	int mapcount;
};

/* Both are called with no lock held. An error ends the iteration. */
typedef int (*pct_folio_fn)(struct folio *folio, unsigned long nr, void *arg);
typedef int (*pct_range_fn)(const struct pct_range *range, void *arg);

/* The number of pages of @folio whose index is at least @first. */
static inline unsigned long pct_pages_from(struct folio *folio, pgoff_t first)
{
	pgoff_t end = folio_next_index(folio);

	return end - clamp(first, folio->index, end);
}

int pct_visit_folios(struct address_space *mapping, pgoff_t index, pct_folio_fn fn, void *arg);
int pct_count_tail(struct address_space *mapping, pgoff_t end, u64 *pages);
int pct_count_evicted(struct address_space *mapping, u64 *pages);
bool pct_is_active_file(struct folio *folio);
/* A range has its cgroup and PCT_KPF_ACTIVE_FILE only if @by_charge is set. */
int pct_visit_ranges(struct address_space *mapping, bool by_charge, pct_range_fn fn, void *arg);

#endif /* _PCT_PAGES_H */
