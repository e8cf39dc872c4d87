// SPDX-License-Identifier: GPL-2.0
/* The pages of one file. */
#include <linux/kernel-page-flags.h>
#include <linux/pagemap.h>

#include "compat.h"
#include "limits.h"
#include "walk/inodes.h"
#include "walk/pages.h"

struct range_builder {
	struct pct_range range;
	pct_range_fn fn;
	void *arg;
};

/* Moves *@index to the next slot in use, if only by an evicted page's shadow. */
static bool skip_hole(struct address_space *mapping, pgoff_t *index)
{
	unsigned long found = *index;

	if (!xa_find(&mapping->i_pages, &found, ULONG_MAX, XA_PRESENT))
		return false;
	*index = max(*index, found);
	return true;
}

/*
 * @fn gets each folio from @index on, with a reference that keeps it from a split.
 * filemap_get_folios() passes any number of shadows in one RCU section, so it
 * is given a window at a time.
 */
int pct_visit_folios(struct address_space *mapping, pgoff_t index, pct_folio_fn fn, void *arg)
{
	pgoff_t done = 0, last;
	struct folio_batch batch;
	unsigned int i;
	int err = 0;

	might_sleep();
	folio_batch_init(&batch);
	while (!err && index != ULONG_MAX && skip_hole(mapping, &index)) {
		last = index + min_t(pgoff_t, PCT_PAGE_BATCH - 1, ULONG_MAX - index);
		filemap_get_folios(mapping, &index, last, &batch);
		for (i = 0; i < folio_batch_count(&batch) && !err; i++) {
			struct folio *folio = batch.folios[i];

			/* A large folio can reach into the next window. */
			if (folio->index < done)
				continue;
			done = folio_next_index(folio);
			err = fn(folio, folio_nr_pages(folio), arg);
		}
		folio_batch_release(&batch);
		index = max(index, done);
		err = err ?: pct_yield();
	}
	return err;
}

struct tail {
	pgoff_t end;
	u64 *pages;
};

static int add_to_tail(struct folio *folio, unsigned long nr, void *arg)
{
	const struct tail *tail = arg;

	*tail->pages += pct_pages_from(folio, tail->end);
	return 0;
}

/* Adds the pages from @end on: of a large folio that the end cuts, or preallocated. */
int pct_count_tail(struct address_space *mapping, pgoff_t end, u64 *pages)
{
	struct tail tail = { end, pages };

	/* With no tree, there is at most the first page. */
	if (end && !xa_is_node(rcu_access_pointer(mapping->i_pages.xa_head)))
		return 0;
	return pct_visit_folios(mapping, end, add_to_tail, &tail);
}

/* Not the bits that say where a folio starts, which would end every run there. */
static u64 kpage_flags(struct folio *folio)
{
	return (u64)folio_test_locked(folio) << KPF_LOCKED |
	       (u64)folio_test_referenced(folio) << KPF_REFERENCED |
	       (u64)folio_test_uptodate(folio) << KPF_UPTODATE |
	       (u64)folio_test_dirty(folio) << KPF_DIRTY |
	       (u64)folio_test_lru(folio) << KPF_LRU |
	       (u64)folio_test_active(folio) << KPF_ACTIVE |
	       (u64)folio_test_writeback(folio) << KPF_WRITEBACK |
	       (u64)folio_test_reclaim(folio) << KPF_RECLAIM |
	       (u64)folio_mapped(folio) << KPF_MMAP |
	       (u64)folio_test_swapbacked(folio) << KPF_SWAPBACKED |
	       (u64)folio_test_unevictable(folio) << KPF_UNEVICTABLE |
	       (u64)folio_test_mlocked(folio) << KPF_MLOCKED;
}

static int extend(struct range_builder *builder, const struct pct_range *next)
{
	struct pct_range *range = &builder->range;
	int err = 0;

	if (range->index + range->len == next->index &&
	    range->flags == next->flags && range->mapcount == next->mapcount) {
		range->len += next->len;
		return 0;
	}
	if (range->len)
		err = builder->fn(range, builder->arg);
	*range = *next;
	return err;
}

static int add_folio(struct folio *folio, unsigned long nr, void *arg)
{
	struct pct_range next = {
		.index = folio->index,
		.len = nr,
		.flags = kpage_flags(folio),
	};
	unsigned long i;
	int err = 0;

	if (!(next.flags & BIT_ULL(KPF_MMAP)))
		return extend(arg, &next);
	next.len = 1;
	for (i = 0; i < nr && !err; i++, next.index++) {
		next.mapcount = pct_page_mapcount(folio, i);
		err = extend(arg, &next);
	}
	return err;
}

int pct_visit_ranges(struct address_space *mapping, pct_range_fn fn, void *arg)
{
	struct range_builder builder = { .fn = fn, .arg = arg };
	int err = pct_visit_folios(mapping, 0, add_folio, &builder);

	return err || !builder.range.len ? err : fn(&builder.range, arg);
}
