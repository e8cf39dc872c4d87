/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_PAGE_STATE_H
#define _PCT_PAGE_STATE_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/mm.h>

#include "count/rows.h"

/* What the next lookup of a cached page will count as. */
enum pct_page_state {
	PCT_PAGE_USED,		/* a hit */
	PCT_PAGE_UNUSED,	/* the first use of readahead */
	PCT_PAGE_COUNTED,	/* nothing: a nowait read has already counted it */
	PCT_PAGE_PREFETCHED,	/* a hit if the page is ready by then, or else readahead */
};

#define PCT_STATE_BITS		2
#define PCT_STATE_MASK		(BIT(PCT_STATE_BITS) - 1)
/* The low bit of every state in a word. It is set until the page is first used. */
#define PCT_STATE_LOW_BITS	(~0UL / PCT_STATE_MASK)
#define PCT_STATES_PER_WORD	(BITS_PER_LONG / PCT_STATE_BITS)
#define PCT_STATE_CHUNK_SHIFT	18
#define PCT_STATE_CHUNK_PAGES	BIT(PCT_STATE_CHUNK_SHIFT)

/* The directory of the chunks of state bits. A chunk is NULL where there is no RAM. */
struct pct_state_map {
	unsigned long nr_chunks;
	/* The directory that this one replaced, which a hook may still be reading. */
	struct pct_state_map *smaller;
	unsigned long *chunks[];
};

/* Never NULL. Hooks read it with pct_state_map_get(). */
extern struct pct_state_map *pct_state_map;

static __always_inline const struct pct_state_map *pct_state_map_get(void)
{
	return READ_ONCE(pct_state_map);
}

static __always_inline unsigned long *pct_state_chunk(const struct pct_state_map *map,
						      unsigned long pfn)
{
	unsigned long chunk = pfn >> PCT_STATE_CHUNK_SHIFT;

	return likely(chunk < map->nr_chunks) ? READ_ONCE(map->chunks[chunk]) : NULL;
}

static __always_inline unsigned long pct_state_index(unsigned long pfn)
{
	return pfn % PCT_STATE_CHUNK_PAGES / PCT_STATES_PER_WORD;
}

static __always_inline unsigned int pct_state_shift(unsigned long pfn)
{
	return pfn % PCT_STATES_PER_WORD * PCT_STATE_BITS;
}

static __always_inline enum pct_page_state pct_state_get(unsigned long pfn)
{
	const unsigned long *chunk = pct_state_chunk(pct_state_map_get(), pfn);

	if (!chunk)
		return PCT_PAGE_USED;
	return READ_ONCE(chunk[pct_state_index(pfn)]) >> pct_state_shift(pfn) & PCT_STATE_MASK;
}

/* @map is from pct_state_map_get(), so that a loop needs to call that only once. */
static __always_inline bool pct_state_is_used(const struct pct_state_map *map, unsigned long pfn)
{
	const unsigned long *chunk = pct_state_chunk(map, pfn);
	unsigned long word = likely(chunk) ? READ_ONCE(chunk[pct_state_index(pfn)]) : 0;

	return likely(!word) || !(word >> pct_state_shift(pfn) & PCT_STATE_MASK);
}

/* Sets the states under @mask in the word that covers @pfn, and returns the old bits. */
static __always_inline unsigned long pct_states_exchange(unsigned long pfn, unsigned long mask,
							 enum pct_page_state state)
{
	unsigned long old, new, *word = pct_state_chunk(pct_state_map_get(), pfn);

	if (unlikely(!word)) {
		if (state != PCT_PAGE_USED)
			atomic_long_inc(&pct_doubtful);
		return 0;
	}
	word += pct_state_index(pfn);
	old = READ_ONCE(*word);
	do {
		new = (old & ~mask) | (PCT_STATE_LOW_BITS * state & mask);
	} while (new != old && !try_cmpxchg(word, &old, new));
	return old & mask;
}

static __always_inline enum pct_page_state pct_state_exchange(unsigned long pfn,
							      enum pct_page_state state)
{
	unsigned int shift = pct_state_shift(pfn);

	return pct_states_exchange(pfn, PCT_STATE_MASK << shift, state) >> shift;
}

/* One chunk of state bits, for a loop that indexes it directly by folio address. */
struct pct_state_window {
	unsigned long *chunk;
	unsigned long base;
};

/* Returns false if no chunk covers @folio, or frame numbers do not follow from addresses. */
static __always_inline bool pct_state_window(struct pct_state_window *window, struct folio *folio)
{
	const unsigned long pfn = folio_pfn(folio);

	if (!IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP) || !is_power_of_2(sizeof(struct page)))
		return false;
	window->chunk = pct_state_chunk(pct_state_map_get(), pfn);
	window->base = (unsigned long)folio - pfn % PCT_STATE_CHUNK_PAGES * sizeof(struct page);
	return window->chunk;
}

/*
 * The frame number of @entry within the window, or at least PCT_STATE_CHUNK_PAGES if it is
 * outside. An entry that is not a folio has low bits set or is far away, so the same range
 * check rejects it.
 */
static __always_inline u64 pct_frame_in(const struct pct_state_window *window, const void *entry)
{
	return ror64((unsigned long)entry - window->base, ilog2(sizeof(struct page)));
}

int pct_state_map_create(void);
void pct_state_map_destroy(void);
bool pct_states_all_used(unsigned long pfn, unsigned long nr);
unsigned long pct_states_set_many(unsigned long pfn, unsigned long nr, enum pct_page_state state);

/* Returns how many of the frames were unused, whether read ahead or prefetched. */
static __always_inline unsigned long pct_states_set(unsigned long pfn, unsigned long nr,
						    enum pct_page_state state)
{
	if (nr == 1)
		return pct_state_exchange(pfn, state) & PCT_STATE_LOW_BITS;
	return pct_states_set_many(pfn, nr, state);
}

#endif /* _PCT_PAGE_STATE_H */
