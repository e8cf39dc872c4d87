// SPDX-License-Identifier: GPL-2.0
#include "hooks/hits.h"
#include "limits.h"

/*
 * Whether every slot from @slot up to @end starts an uptodate folio whose whole word of page
 * state bits is PCT_PAGE_USED.
 */
static __always_inline bool small_folios_are_hits(void __rcu *const *slot, void __rcu *const *end)
{
	unsigned long states = 0, flags = BIT(PG_uptodate);
	struct pct_state_window window;
	void *entry = rcu_dereference(*slot);

	/* In a cold read, the first page already fails the test. */
	if (!pct_is_folio(entry) || !pct_state_window(&window, entry) ||
	    READ_ONCE(window.chunk[pct_state_index(folio_pfn(entry))]))
		return false;
	do {
		const unsigned long *folio_flags = rcu_dereference(*slot);
		const u64 frame = pct_frame_in(&window, folio_flags);

		static_assert(offsetof(struct folio, flags) == 0);
		if (unlikely(frame >= PCT_STATE_CHUNK_PAGES))
			return false;
		/*
		 * Each word is read once anyway, and READ_ONCE() would make the loop a sixth
		 * longer.
		 */
		states |= data_race(window.chunk[frame / PCT_STATES_PER_WORD]);
		/* Likewise, and the flags are only a hint. */
		flags &= data_race(*folio_flags);
	} while (++slot != end);
	return flags && !states;
}

/* Checks @nr slots of a leaf node, starting at @offset. The first is the page at @pfn. */
static __always_inline bool slots_are_hits(const struct xarray *xa, const struct xa_node *node,
					   unsigned long offset, unsigned long nr,
					   unsigned long pfn)
{
	const struct pct_state_map *map = pct_state_map_get();

	while (pct_state_is_used(map, pfn)) {
		void *entry;

		if (!--nr)
			return true;
		entry = xa_entry(xa, node, ++offset);
		if (pct_is_folio(entry) && pct_folio_flags(entry) & BIT(PG_uptodate))
			pfn = folio_pfn(entry);
		else if (xa_is_sibling(entry))
			pfn++;
		else
			break;
	}
	return false;
}

/*
 * Checks the pages from @first up to @last, or to the end of the leaf node or of the slot in a
 * higher node. Returns their number if all are hits, and otherwise 0.
 */
static noinline unsigned long hits_in_node(struct xarray *xa, struct xa_node *node, pgoff_t first,
					   pgoff_t last)
{
	const unsigned long offset = first >> node->shift & XA_CHUNK_MASK;
	struct pct_run run = { .index = first, .node = node, .offset = offset };

	if (!pct_run_from_node(&run, xa) || !run.folio ||
	    !(pct_folio_flags(run.folio) & BIT(PG_uptodate)))
		return 0;
	run.nr = min(node->shift ? run.nr : XA_CHUNK_SIZE - offset, last - first + 1);
	if (node->shift)
		return pct_states_all_used(run.pfn, run.nr) ? run.nr : 0;
	return slots_are_hits(xa, node, offset, run.nr, run.pfn) ? run.nr : 0;
}

bool pct_are_hits(struct xarray *xa, pgoff_t first, pgoff_t last)
{
	if (last - first >= PCT_PAGE_BATCH)
		return false;
	do {
		unsigned long nr = min(last, first | XA_CHUNK_MASK) - first + 1;
		void __rcu *const *slot;
		struct xa_node *node;
		void *entry;

		node = pct_find_node(xa, first, &entry);
		if (!node)
			return false;
		slot = node->slots + (first & XA_CHUNK_MASK);
		if (node->shift || !small_folios_are_hits(slot, slot + nr))
			nr = hits_in_node(xa, node, first, last);
		if (!nr)
			return false;
		first += nr;
	} while (first <= last);
	return true;
}
