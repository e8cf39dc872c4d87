/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_MARKS_H
#define _PCT_MARKS_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/mm.h>

#include "count/rows.h"

/* What the next lookup of a cached page will count as. */
enum pct_mark {
	PCT_MARK_USED,		/* a hit */
	PCT_MARK_UNUSED,	/* the first use of readahead */
	PCT_MARK_COUNTED,	/* nothing: a read that could not wait was counted */
	PCT_MARK_PREFETCHED,	/* a hit if the page is ready by then, and else readahead */
};

#define PCT_MARK_BITS		2
#define PCT_MARK_MASK		(BIT(PCT_MARK_BITS) - 1)
/* The lower bit of every mark in a word. It is set while nobody has used the page. */
#define PCT_MARK_LOW_BITS	(~0UL / PCT_MARK_MASK)
#define PCT_MARKS_PER_WORD	(BITS_PER_LONG / PCT_MARK_BITS)
#define PCT_MARK_CHUNK_SHIFT	18
#define PCT_MARK_CHUNK_PAGES	BIT(PCT_MARK_CHUNK_SHIFT)

/* The directory of the chunks. One is NULL where the machine has no RAM. */
struct pct_marks {
	unsigned long nr_chunks;
	/* The one that this replaced, which a hook may still be reading. */
	struct pct_marks *smaller;
	unsigned long *chunks[];
};

/* Never NULL. Hooks take it with pct_marks_now(). */
extern struct pct_marks *pct_marks;

static __always_inline const struct pct_marks *pct_marks_now(void)
{
	return READ_ONCE(pct_marks);
}

static __always_inline unsigned long *pct_mark_chunk(const struct pct_marks *marks,
						     unsigned long pfn)
{
	unsigned long chunk = pfn >> PCT_MARK_CHUNK_SHIFT;

	return likely(chunk < marks->nr_chunks) ? READ_ONCE(marks->chunks[chunk]) : NULL;
}

static __always_inline unsigned long pct_mark_index(unsigned long pfn)
{
	return pfn % PCT_MARK_CHUNK_PAGES / PCT_MARKS_PER_WORD;
}

static __always_inline unsigned int pct_mark_shift(unsigned long pfn)
{
	return pfn % PCT_MARKS_PER_WORD * PCT_MARK_BITS;
}

static __always_inline enum pct_mark pct_mark_get(unsigned long pfn)
{
	const unsigned long *chunk = pct_mark_chunk(pct_marks_now(), pfn);

	if (!chunk)
		return PCT_MARK_USED;
	return READ_ONCE(chunk[pct_mark_index(pfn)]) >> pct_mark_shift(pfn) & PCT_MARK_MASK;
}

/* @marks is from pct_marks_now(), which a loop needs to call only once. */
static __always_inline bool pct_mark_is_used(const struct pct_marks *marks, unsigned long pfn)
{
	const unsigned long *chunk = pct_mark_chunk(marks, pfn);
	unsigned long word = likely(chunk) ? READ_ONCE(chunk[pct_mark_index(pfn)]) : 0;

	return likely(!word) || !(word >> pct_mark_shift(pfn) & PCT_MARK_MASK);
}

/* Sets the marks under @mask in the word of @pfn, and returns those that were there. */
static __always_inline unsigned long pct_marks_exchange(unsigned long pfn, unsigned long mask,
							enum pct_mark mark)
{
	unsigned long old, new, *word = pct_mark_chunk(pct_marks_now(), pfn);

	if (unlikely(!word)) {
		if (mark != PCT_MARK_USED)
			atomic_long_inc(&pct_doubtful);
		return 0;
	}
	word += pct_mark_index(pfn);
	old = READ_ONCE(*word);
	do {
		new = (old & ~mask) | (PCT_MARK_LOW_BITS * mark & mask);
	} while (new != old && !try_cmpxchg(word, &old, new));
	return old & mask;
}

static __always_inline enum pct_mark pct_mark_exchange(unsigned long pfn, enum pct_mark mark)
{
	unsigned int shift = pct_mark_shift(pfn);

	return pct_marks_exchange(pfn, PCT_MARK_MASK << shift, mark) >> shift;
}

/* The marks of one chunk, for a loop that comes by the entries of a mapping. */
struct pct_mark_window {
	unsigned long *chunk;
	unsigned long base;
};

/* Returns false if there is none around @folio, or addresses do not tell frames. */
static __always_inline bool pct_mark_window(struct pct_mark_window *window, struct folio *folio)
{
	const unsigned long pfn = folio_pfn(folio);

	if (!IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP) || !is_power_of_2(sizeof(struct page)))
		return false;
	window->chunk = pct_mark_chunk(pct_marks_now(), pfn);
	window->base = (unsigned long)folio - pfn % PCT_MARK_CHUNK_PAGES * sizeof(struct page);
	return window->chunk;
}

/*
 * The frame of @entry in the window, or else at least PCT_MARK_CHUNK_PAGES. Whatever is
 * no folio has low bits set or lies far away, so this one test will do.
 */
static __always_inline u64 pct_frame_in(const struct pct_mark_window *window, const void *entry)
{
	return ror64((unsigned long)entry - window->base, ilog2(sizeof(struct page)));
}

int pct_marks_create(void);
void pct_marks_destroy(void);
bool pct_marks_all_used(unsigned long pfn, unsigned long nr);
unsigned long pct_marks_set_many(unsigned long pfn, unsigned long nr, enum pct_mark mark);

/* Returns how many of the frames were unused, whether read ahead or prefetched. */
static __always_inline unsigned long pct_marks_set(unsigned long pfn, unsigned long nr,
						   enum pct_mark mark)
{
	if (nr == 1)
		return pct_mark_exchange(pfn, mark) & PCT_MARK_LOW_BITS;
	return pct_marks_set_many(pfn, nr, mark);
}

#endif /* _PCT_MARKS_H */
