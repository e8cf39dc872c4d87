// SPDX-License-Identifier: GPL-2.0
/*
 * Two bits for each page frame, which tell a hit from the first use of a page
 * that was read ahead. The kernel's own flags cannot: they are per folio.
 *
 * They exist while the hooks are attached, and start as "used", which is right
 * for what was cached before. A hit only reads them. All access is lock-free.
 */
#include <linux/mmzone.h>
#include <linux/nodemask.h>
#include <linux/sched.h>

#include "alloc.h"
#include "marks.h"

#define CHUNK_BYTES	(BIT(PCT_MARK_CHUNK_SHIFT) * PCT_MARK_BITS / BITS_PER_BYTE)
/* The lower bit of every mark in a word, which is the one of PCT_MARK_UNUSED. */
#define LOW_BITS	(~0UL / 3)

struct pct_marks pct_marks __read_mostly;
atomic_long_t pct_doubtful;

static unsigned long end_chunk(int node)
{
	return DIV_ROUND_UP(node_end_pfn(node), BIT(PCT_MARK_CHUNK_SHIFT));
}

static int cover_node(int node)
{
	unsigned long i = node_start_pfn(node) >> PCT_MARK_CHUNK_SHIFT;

	for (; i < min(end_chunk(node), pct_marks.nr_chunks); i++) {
		if (!pct_marks.chunks[i])
			pct_marks.chunks[i] = pct_zalloc(CHUNK_BYTES, PCT_MEM_MARKS);
		if (!pct_marks.chunks[i])
			return -ENOMEM;
		cond_resched();
	}
	return 0;
}

/* Memory that is plugged in later has no marks, and raises pct_doubtful. */
int pct_marks_create(void)
{
	unsigned long nr_chunks = 0;
	int node, err = 0;

	for_each_online_node(node)
		nr_chunks = max(nr_chunks, end_chunk(node));
	pct_marks.chunks = pct_zalloc(nr_chunks * sizeof(void *), PCT_MEM_MARKS);
	if (!pct_marks.chunks)
		return -ENOMEM;
	pct_marks.nr_chunks = nr_chunks;
	for_each_online_node(node)
		err = err ?: cover_node(node);
	if (err)
		pct_marks_destroy();
	return err;
}

void pct_marks_destroy(void)
{
	unsigned long i;

	for (i = 0; i < pct_marks.nr_chunks; i++)
		pct_free(pct_marks.chunks[i], CHUNK_BYTES, PCT_MEM_MARKS);
	pct_free(pct_marks.chunks, pct_marks.nr_chunks * sizeof(void *), PCT_MEM_MARKS);
	pct_marks = (struct pct_marks){};
}

/* How many of @nr frames from @pfn are in its word, and their bits there. */
static __always_inline unsigned long span(unsigned long pfn, unsigned long nr,
					  unsigned long *mask)
{
	nr = min(nr, PCT_MARKS_PER_WORD - pfn % PCT_MARKS_PER_WORD);
	*mask = ~0UL >> (BITS_PER_LONG - nr * PCT_MARK_BITS) << pct_mark_shift(pfn);
	return nr;
}

/* Sets the marks under @mask, and returns those that were there. */
static __always_inline unsigned long exchange(unsigned long pfn, unsigned long mask,
					      enum pct_mark mark)
{
	unsigned long old, new, *word = pct_mark_word(pfn);

	if (!word) {
		if (mark != PCT_MARK_USED)
			atomic_long_inc(&pct_doubtful);
		return 0;
	}
	old = READ_ONCE(*word);
	do {
		new = (old & ~mask) | (LOW_BITS * mark & mask);
	} while (new != old && !try_cmpxchg(word, &old, new));
	return old & mask;
}

bool pct_marks_all_used(unsigned long pfn, unsigned long nr)
{
	unsigned long n, mask;

	for (; nr; pfn += n, nr -= n) {
		const unsigned long *word = pct_mark_word(pfn);

		n = span(pfn, nr, &mask);
		if (word && (READ_ONCE(*word) & mask))
			return false;
	}
	return true;
}

enum pct_mark pct_mark_exchange(unsigned long pfn, enum pct_mark mark)
{
	unsigned int shift = pct_mark_shift(pfn);

	return exchange(pfn, (BIT(PCT_MARK_BITS) - 1) << shift, mark) >> shift;
}

/* Returns how many of the frames were PCT_MARK_UNUSED. */
unsigned long pct_marks_set(unsigned long pfn, unsigned long nr, enum pct_mark mark)
{
	unsigned long n, mask, old, unused = 0;

	if (nr == 1)
		return pct_mark_exchange(pfn, mark) == PCT_MARK_UNUSED;
	for (; nr; pfn += n, nr -= n) {
		n = span(pfn, nr, &mask);
		old = exchange(pfn, mask, mark);
		if (old)
			unused += hweight_long(old & LOW_BITS);
	}
	return unused;
}
