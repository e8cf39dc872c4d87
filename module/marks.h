/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_MARKS_H
#define _PCT_MARKS_H

#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/minmax.h>

/* What the next lookup of a cached page will count as. */
enum pct_mark {
	PCT_MARK_USED,		/* a hit */
	PCT_MARK_UNUSED,	/* the first use of readahead */
	PCT_MARK_COUNTED,	/* nothing: a read that could not wait was counted */
};

#define PCT_MARK_BITS		2
#define PCT_MARKS_PER_WORD	(BITS_PER_LONG / PCT_MARK_BITS)
#define PCT_MARK_CHUNK_SHIFT	18

/* A chunk is NULL where the machine has no memory. */
struct pct_marks {
	unsigned long **chunks;
	unsigned long nr_chunks;
};

extern struct pct_marks pct_marks;
/* Counts the times that a page which may be readahead was left as used. */
extern atomic_long_t pct_doubtful;

static __always_inline unsigned long *pct_mark_word(unsigned long pfn)
{
	unsigned long chunk = pfn >> PCT_MARK_CHUNK_SHIFT;

	if (unlikely(chunk >= pct_marks.nr_chunks || !pct_marks.chunks[chunk]))
		return NULL;
	return pct_marks.chunks[chunk] +
	       pfn % BIT(PCT_MARK_CHUNK_SHIFT) / PCT_MARKS_PER_WORD;
}

static __always_inline unsigned int pct_mark_shift(unsigned long pfn)
{
	return pfn % PCT_MARKS_PER_WORD * PCT_MARK_BITS;
}

static __always_inline enum pct_mark pct_mark_get(unsigned long pfn)
{
	const unsigned long *word = pct_mark_word(pfn);

	if (!word)
		return PCT_MARK_USED;
	return READ_ONCE(*word) >> pct_mark_shift(pfn) & (BIT(PCT_MARK_BITS) - 1);
}

int pct_marks_create(void);
void pct_marks_destroy(void);
bool pct_marks_all_used(unsigned long pfn, unsigned long nr);
enum pct_mark pct_mark_exchange(unsigned long pfn, enum pct_mark mark);
unsigned long pct_marks_set(unsigned long pfn, unsigned long nr, enum pct_mark mark);

#endif /* _PCT_MARKS_H */
