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

bool pct_marks_all_used(unsigned long pfn, unsigned long nr)
{
	unsigned long n, mask;

	for (; nr; pfn += n, nr -= n) {
		const unsigned long *chunk = pct_mark_chunk(&pct_marks, pfn);

		n = span(pfn, nr, &mask);
		if (chunk && (READ_ONCE(chunk[pct_mark_index(pfn)]) & mask))
			return false;
	}
	return true;
}

unsigned long pct_marks_set_many(unsigned long pfn, unsigned long nr, enum pct_mark mark)
{
	unsigned long n, mask, old, unused = 0;

	for (; nr; pfn += n, nr -= n) {
		n = span(pfn, nr, &mask);
		old = pct_marks_exchange(pfn, mask, mark);
		if (old)
			unused += hweight_long(old & PCT_MARK_LOW_BITS);
	}
	return unused;
}
