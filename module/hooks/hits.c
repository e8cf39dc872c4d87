// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>

#include "hooks/hits.h"
#include "limits.h"

/* Then the address of a folio tells its frame, also across sections. */
#define FRAMES_ARE_AN_ARRAY \
	(IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP) && is_power_of_2(sizeof(struct page)))

/*
 * Passes the slots from @offset up to @end that begin a ready folio in the chunk of
 * @pfn, with no mark in its word. Returns the first that is left.
 */
static __always_inline unsigned long pass_small_folios(const struct xarray *xa,
						       const struct xa_node *node,
						       unsigned long offset, unsigned long end,
						       unsigned long pfn)
{
	const unsigned long *chunk = pct_mark_chunk(pct_marks_now(), pfn);
	const unsigned long base = (unsigned long)pfn_to_page(round_down(pfn, PCT_MARK_CHUNK_PAGES));

	for (; chunk && offset < end; offset++) {
		const void *entry = xa_entry(xa, node, offset);
		/* Whatever is no folio has low bits set or lies far away, so it fails too. */
		const u64 frame = ror64((unsigned long)entry - base, ilog2(sizeof(struct page)));

		if (frame >= PCT_MARK_CHUNK_PAGES || READ_ONCE(chunk[frame / PCT_MARKS_PER_WORD]) ||
		    !(pct_folio_flags(entry) & BIT(PG_uptodate)))
			break;
	}
	return offset;
}

/* Of the slots from @offset up to @end of a lowest node. The first is the page at @pfn. */
static __always_inline bool slots_are_hits(const struct xarray *xa, const struct xa_node *node,
					   unsigned long offset, unsigned long end,
					   unsigned long pfn)
{
	const struct pct_marks *marks = pct_marks_now();

	while (pct_mark_is_used(marks, pfn)) {
		void *entry;

		if (++offset == end)
			return true;
		entry = xa_entry(xa, node, offset);
		if (xa_is_sibling(entry)) {
			pfn++;
			continue;
		}
		if (FRAMES_ARE_AN_ARRAY) {
			const unsigned long left = pass_small_folios(xa, node, offset, end, pfn);

			if (left == end)
				return true;
			/* The last of those may be the start of a large folio. */
			if (left != offset) {
				offset = left - 1;
				entry = xa_entry(xa, node, offset);
			}
		}
		if (!pct_is_folio(entry) || !(pct_folio_flags(entry) & BIT(PG_uptodate)))
			break;
		pfn = folio_pfn(entry);
	}
	return false;
}

bool pct_are_hits(struct xarray *xa, pgoff_t first, pgoff_t last)
{
	if (last - first >= PCT_PAGE_BATCH)
		return false;
	do {
		struct pct_run run = { .index = first };
		struct xa_node *node;
		unsigned long offset;
		void *entry;

		node = pct_find_node(xa, first, &entry);
		if (!node)
			return false;
		offset = first >> node->shift & XA_CHUNK_MASK;
		run.node = node;
		run.offset = offset;
		if (!pct_run_from_node(&run, xa) || !run.folio ||
		    !(pct_folio_flags(run.folio) & BIT(PG_uptodate)))
			return false;
		run.nr = min(node->shift ? run.nr : XA_CHUNK_SIZE - offset, last - first + 1);
		if (node->shift ? !pct_marks_all_used(run.pfn, run.nr) :
				  !slots_are_hits(xa, node, offset, offset + run.nr, run.pfn))
			return false;
		first += run.nr;
	} while (first <= last);
	return true;
}
