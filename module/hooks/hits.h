/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fast path of a warm read: checks whether all pages are plain hits. If in doubt, these
 * functions return false, and the caller takes the slow path. The caller holds the RCU read
 * lock.
 *
 * A page that another call is still reading in is not a plain hit, because the reader must wait
 * for it. PG_uptodate is only a hint here, so it does not matter if the folio has been freed.
 */
#ifndef _PCT_HITS_H
#define _PCT_HITS_H

#include "compat.h"
#include "hooks/runs.h"

bool pct_are_hits(struct xarray *xa, pgoff_t first, pgoff_t last);

static __always_inline bool pct_is_hit(struct xarray *xa, pgoff_t index)
{
	unsigned long into_folio = 0;
	const struct xa_node *node;
	void *entry;

	node = pct_find_node(xa, index, &entry);
	if (node) {
		if (unlikely(node->shift))
			return pct_are_hits(xa, index, index);
		entry = xa_entry(xa, node, index & XA_CHUNK_MASK);
		if (unlikely(!pct_is_folio(entry)) && xa_is_sibling(entry)) {
			into_folio = (index & XA_CHUNK_MASK) - xa_to_sibling(entry);
			entry = xa_entry(xa, node, xa_to_sibling(entry));
		}
	}
	return pct_is_folio(entry) && pct_folio_flags(entry) & BIT(PG_uptodate) &&
	       pct_state_is_used(pct_state_map_get(), folio_pfn(entry) + into_folio);
}

#endif /* _PCT_HITS_H */
