/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_RUNS_H
#define _PCT_RUNS_H

#include <linux/pagemap.h>
#include <linux/xarray.h>

#include "hooks/page_state.h"

/*
 * An iterator over the slots of a mapping, one run of pages at a time, at a cost of a few
 * instructions per page. It takes no reference to a folio, and so must not read one: the shape
 * of the xarray alone determines which frame holds which page. The caller holds the RCU read
 * lock.
 */
struct pct_run {
	pgoff_t index;
	unsigned long nr;
	/* NULL if the pages are absent. Otherwise the first page is at @pfn. */
	struct folio *folio;
	unsigned long pfn;
	/* Where the next run starts, or NULL if it must be searched for. */
	struct xa_node *node;
	unsigned int offset;
};

static __always_inline void pct_run_fill(struct pct_run *run, void *entry,
					 unsigned long into_folio)
{
	run->folio = xa_is_value(entry) ? NULL : entry;
	if (run->folio)
		run->pfn = folio_pfn(run->folio) + into_folio;
}

/* Returns false if the slot changed concurrently, or points to a lower node. */
static __always_inline bool pct_run_from_node(struct pct_run *run, struct xarray *xa)
{
	const unsigned int shift = run->node->shift;
	unsigned long into_slot = run->index & (BIT(shift) - 1);
	void *entry = xa_entry(xa, run->node, run->offset);
	unsigned int head = run->offset;

	if (xa_is_sibling(entry)) {
		head = xa_to_sibling(entry);
		entry = xa_entry(xa, run->node, head);
	}
	if (xa_is_internal(entry))
		return false;
	run->nr = BIT(shift) - into_slot;
	pct_run_fill(run, entry, ((unsigned long)(run->offset - head) << shift) + into_slot);
	if (++run->offset == XA_CHUNK_SIZE)
		run->node = NULL;
	return true;
}

/*
 * Returns the lowest node that covers @index, like xas_load() but at a third of the cost. If
 * there is none, *@entry is what the mapping holds at @index.
 */
static __always_inline struct xa_node *pct_find_node(struct xarray *xa, pgoff_t index,
						     void **entry)
{
	struct xa_node *node;

	*entry = xa_head(xa);
	if (!xa_is_node(*entry)) {
		if (index)
			*entry = NULL;
		return NULL;
	}
	node = xa_to_node(*entry);
	if (index >> node->shift > XA_CHUNK_MASK) {
		*entry = NULL;
		return NULL;
	}
	while (node->shift) {
		*entry = xa_entry(xa, node, index >> node->shift & XA_CHUNK_MASK);
		if (!xa_is_node(*entry))
			break;
		node = xa_to_node(*entry);
	}
	return node;
}

/* Describes the pages from run->index on, but none past @last. */
static __always_inline void pct_run_load(struct pct_run *run,
					 struct address_space *mapping, pgoff_t last)
{
	while (!run->node || !pct_run_from_node(run, &mapping->i_pages)) {
		void *entry;

		run->node = pct_find_node(&mapping->i_pages, run->index, &entry);
		if (!run->node) {
			/* There is no tree, or it ends before this index. */
			run->nr = run->index ? ULONG_MAX : 1;
			pct_run_fill(run, xa_is_internal(entry) ? NULL : entry, 0);
			break;
		}
		run->offset = (run->index >> run->node->shift) & XA_CHUNK_MASK;
	}
	run->nr = min(run->nr, last - run->index + 1);
}

#define pct_for_each_run(run, mapping, first, last)				\
	for ((run) = (struct pct_run){ .index = (first) };			\
	     (run).index <= (last) && (pct_run_load(&(run), mapping, last), true); \
	     (run).index += (run).nr)

static __always_inline bool pct_is_folio(const void *entry)
{
	/* The two low bits mark values and internal entries. */
	return entry && !xa_pointer_tag((void *)entry);
}

#endif /* _PCT_RUNS_H */
