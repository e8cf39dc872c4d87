// SPDX-License-Identifier: GPL-2.0
/* Iterates over the cached pages of one file. */
#include <linux/kernel-page-flags.h>
#include <linux/memcontrol.h>
#include <linux/mm_inline.h>
#include <linux/pagemap.h>

#include "compat.h"
#include "lib/cgroups.h"
#include "limits.h"
#include "protocol.h"
#include "walk/inodes.h"
#include "walk/pages.h"

struct range_builder {
	struct pct_range range;
	bool by_charge;
	pct_range_fn fn;
	void *arg;
};

/* Advances *@index to the next slot that holds a folio or a shadow entry. */
static bool skip_hole(struct address_space *mapping, pgoff_t *index)
{
	unsigned long found = *index;

	if (!xa_find(&mapping->i_pages, &found, ULONG_MAX, XA_PRESENT))
		return false;
	*index = max(*index, found);
	return true;
}

/*
 * Calls @fn for each folio from @index on, with a reference that prevents a split.
 * filemap_get_folios() skips any number of shadow entries in one RCU critical section, so it is
 * given a limited range at a time.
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

/* Adds the pages from index @end on: the tail of a large folio, or preallocated pages. */
int pct_count_tail(struct address_space *mapping, pgoff_t end, u64 *pages)
{
	struct tail tail = { end, pages };

	/* An xarray with no node holds at most the first page. */
	if (end && !xa_is_node(rcu_access_pointer(mapping->i_pages.xa_head)))
		return 0;
	return pct_visit_folios(mapping, end, add_to_tail, &tail);
}

/* Counts as cachestat(2) does: shadow entries, and on tmpfs the pages in swap. */
int pct_count_evicted(struct address_space *mapping, u64 *pages)
{
	XA_STATE(xas, &mapping->i_pages, 0);
	unsigned long steps = 0;
	const void *entry;
	int err = 0;

	rcu_read_lock();
	xas_for_each(&xas, entry, ULONG_MAX) {
		if (xas_retry(&xas, entry))
			continue;
		if (xa_is_value(entry))
			*pages += BIT(xa_get_order(&mapping->i_pages, xas.xa_index));
		if (++steps % PCT_PAGE_BATCH)
			continue;
		xas_pause(&xas);
		rcu_read_unlock();
		err = pct_yield();
		rcu_read_lock();
		if (err)
			break;
	}
	rcu_read_unlock();
	return err;
}

/*
 * MGLRU clears PG_active. There, a folio is active if it is in the two youngest generations of
 * its cgroup.
 */
bool pct_is_active_file(struct folio *folio)
{
	bool active = folio_test_active(folio);
#ifdef CONFIG_LRU_GEN
	const int generation = folio_lru_gen(folio), node = folio_nid(folio);
	struct mem_cgroup *memcg;

	if (generation >= 0) {
		rcu_read_lock();
		memcg = folio_memcg(folio);
		active = lru_gen_is_active(memcg ? &memcg->nodeinfo[node]->lruvec :
						   &NODE_DATA(node)->__lruvec, generation);
		rcu_read_unlock();
	}
#endif
	return active && folio_is_file_lru(folio) && !folio_test_unevictable(folio);
}

/* The compound head and tail bits are left out, or every folio would start a new range. */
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

	if (range->index + range->len == next->index && range->cgroup == next->cgroup &&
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
	const struct range_builder *builder = arg;
	struct pct_range next = {
		.index = folio->index,
		.len = nr,
		.flags = kpage_flags(folio),
	};
	unsigned long i;
	int err = 0;

	if (builder->by_charge) {
		next.flags |= (u64)pct_is_active_file(folio) << PCT_KPF_ACTIVE_FILE;
		rcu_read_lock();
		next.cgroup = pct_cgroup_id(pct_folio_cgroup(folio));
		rcu_read_unlock();
	}
	if (!(next.flags & BIT_ULL(KPF_MMAP)))
		return extend(arg, &next);
	next.len = 1;
	for (i = 0; i < nr && !err; i++, next.index++) {
		next.mapcount = pct_page_mapcount(folio, i);
		err = extend(arg, &next);
	}
	return err;
}

int pct_visit_ranges(struct address_space *mapping, bool by_charge, pct_range_fn fn, void *arg)
{
	struct range_builder builder = { .by_charge = by_charge, .fn = fn, .arg = arg };
	int err = pct_visit_folios(mapping, 0, add_folio, &builder);

	return err || !builder.range.len ? err : fn(&builder.range, arg);
}
