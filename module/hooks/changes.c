// SPDX-License-Identifier: GPL-2.0
/* Counts the pages that are added to the cache, dirtied and removed, and why they are removed. */
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>

#include "compat.h"
#include "count/counts.h"
#include "events/trace_filemap.h"
#include "hooks/accesses.h"
#include "hooks/calls.h"
#include "hooks/changes.h"
#include "hooks/lookups.h"
#include "hooks/page_state.h"
#include "hooks/sleeps.h"
#include "hooks/syscalls.h"
#include "lib/cgroups.h"
#include "lib/identity.h"

static void count_added(struct inode *inode, pgoff_t index, unsigned long nr,
			unsigned long nrpages)
{
	unsigned long i;

	pct_count_added(inode, nr, nrpages);
	if (trace_add_to_page_cache_enabled())
		for (i = 0; i < nr; i++)
			trace_add_to_page_cache(inode, index + i);
}

/* The part of a new folio that the current call missed is not readahead. */
static void mark_missed(struct pct_call *call, struct folio *folio, unsigned long nr)
{
	/* Read once, because a full table may be reassigning the entry to another thread. */
	const pgoff_t from = READ_ONCE(call->missed.first), to = READ_ONCE(call->missed.last);
	pgoff_t first = max(folio->index, from), last = min(folio->index + nr - 1, to);
	struct inode *inode = folio->mapping->host;

	if (first > last)
		return;
	nr = last - first + 1;
	pct_states_set(folio_pfn(folio) + first - folio->index, nr,
		       call->missed.uncounted ? PCT_PAGE_COUNTED : PCT_PAGE_USED);
	if (last == to)
		call->missed.mapping = NULL;
	if (!call->missed.uncounted)
		return;
	pct_count(inode, PCT_MISSES, nr);
	while (trace_find_get_page_enabled() && first <= last)
		trace_find_get_page(inode, first++, 0);
}

static void mark_written(struct pct_call *call, struct folio *folio, unsigned long nr)
{
	if (folio->index > call->writing.last || folio->index + nr <= call->writing.first)
		return;
	pct_use_frames(folio->mapping->host, folio_pfn(folio), nr);
	if (folio->index + nr > call->writing.last)
		call->writing.mapping = NULL;
}

static __always_inline enum pct_page_state initial_state(const struct pct_call *call,
							 const struct address_space *mapping)
{
	return call && call->prefetching == mapping ? PCT_PAGE_PREFETCHED : PCT_PAGE_UNUSED;
}

static noinline void on_any_add(struct folio *folio)
{
	struct address_space *mapping = folio->mapping;
	unsigned long nr = folio_nr_pages(folio);
	struct pct_call *call;
	bool metadata;

	if (folio_test_hugetlb(folio))
		return;
	/*
	 * A filesystem reads its metadata without passing our lookup hooks, and those folios
	 * start out referenced. A page that is added for a write is unused until it is dirtied.
	 */
	metadata = folio_test_referenced(folio) || !pct_is_readable(mapping->host);
	call = pct_call_find();
	pct_states_set(folio_pfn(folio), nr,
		       metadata ? PCT_PAGE_USED : initial_state(call, mapping));
	if (call && call->missed.mapping == mapping)
		mark_missed(call, folio, nr);
	if (call && call->writing.mapping == mapping)
		mark_written(call, folio, nr);
	count_added(mapping->host, folio->index, nr, READ_ONCE(mapping->nrpages));
	if (metadata)
		pct_count(mapping->host, PCT_OTHER_USES, nr);
}

/* The fast path is for the usual case: one file page, read ahead or about to be written. */
void pct_on_add(void *unused, struct folio *folio)
{
	const struct address_space *mapping = folio->mapping;
	const struct pct_call *call;

	if (pct_folio_flags(folio) & (BIT(PG_head) | BIT(PG_referenced)) || !in_task() ||
	    trace_add_to_page_cache_enabled() || !pct_has_reader(mapping->host))
		return on_any_add(folio);
	call = pct_call_cached();
	if (!call || call->missed.mapping == mapping || call->writing.mapping == mapping)
		return on_any_add(folio);
	pct_state_exchange(folio_pfn(folio), initial_state(call, mapping));
	if (!pct_count_page(mapping, PCT_ADDED))
		pct_count_added(mapping->host, 1, READ_ONCE(mapping->nrpages));
}

/* tmpfs has no tracepoint. This hook runs before the folio is in the mapping. */
void pct_on_shmem_add(struct folio *folio, struct address_space *mapping, pgoff_t index)
{
	unsigned long nr = folio_nr_pages(folio);

	pct_states_set(folio_pfn(folio), nr, PCT_PAGE_USED);
	count_added(mapping->host, index, nr, READ_ONCE(mapping->nrpages) + nr);
	pct_count(mapping->host, PCT_OTHER_USES, nr);
}

static noinline void on_any_dirtying(struct folio *folio, struct address_space *mapping)
{
	unsigned long nr = folio_nr_pages(folio);
	struct pct_call *call;

	if (!mapping || !mapping->host)
		return;
	call = in_task() ? pct_call_get() : NULL;
	if (call)
		pct_expect_dirtying(call, mapping->host);
	/* A fault uses only one page. The rest of the folio may be readahead. */
	if (nr == 1 || !pct_call_is_faulting(call, mapping))
		pct_use_frames(mapping->host, folio_pfn(folio), nr);
	pct_count(mapping->host, PCT_DIRTIED, nr);
}

/* The fast path is for the usual case: one page of a write that pct_on_write() has seen. */
void pct_on_dirty(void *unused, struct folio *folio, struct address_space *mapping)
{
	struct pct_call *call = in_task() ? pct_call_cached() : NULL;

	if (!call || !mapping || !mapping->host || pct_folio_flags(folio) & BIT(PG_head) ||
	    !pct_expects_dirtying(call, mapping->host) || !pct_count_page(mapping, PCT_DIRTIED))
		return on_any_dirtying(folio, mapping);
	call->has_context |= BIT(PCT_WAIT_THROTTLE);
	if (pct_state_exchange(folio_pfn(folio), PCT_PAGE_USED) & PCT_STATE_LOW_BITS &&
	    !pct_count_page(mapping, PCT_OTHER_USES))
		pct_count(mapping->host, PCT_OTHER_USES, 1);
}

/* Anonymous and tmpfs pages come here too, from swap. */
void pct_on_refault(struct folio *folio)
{
	if (!folio_test_swapbacked(folio) && folio->mapping)
		pct_count(folio->mapping->host, PCT_REFAULTED, folio_nr_pages(folio));
}

/*
 * The folio is charged to @limit or a descendant, so the depth is enough to find @limit again.
 * A saved pointer could refer to a cgroup that has been freed by then.
 */
void pct_on_reclaim(struct folio *folio, const struct mem_cgroup *limit)
{
	struct pct_call *call;

	if (folio_test_swapbacked(folio))
		return;
	call = pct_call_get();
	call->reclaim.folio = folio;
	call->reclaim.limit_level = limit ? limit->css.cgroup->level : PCT_NO_LIMIT;
}

static bool is_truncation(struct folio *folio, const struct pct_call *call)
{
	struct address_space *mapping = folio->mapping;

	/* Only remove_mapping() freezes the count, and truncation does not use it. */
	if (!folio_ref_count(folio))
		return false;
	return shmem_mapping(mapping) || (call && call->truncating == mapping) ||
	       folio_pos(folio) >= i_size_read(mapping->host);
}

/*
 * For an inode that is being evicted. FUSE may always report a link count of 0, but it evicts a
 * deleted file immediately, not from reclaim or at unmount.
 */
static bool was_deleted(const struct inode *inode)
{
	return !inode->i_nlink &&
	       !(pct_is_fuse(inode->i_sb) &&
		 (current->reclaim_state || !(inode->i_sb->s_flags & SB_ACTIVE)));
}

/*
 * fadvise(2) and drop_caches freeze the count, but revalidation and direct I/O do not. A direct
 * write that has fallen back to the cache does, but that is a write to the same file.
 */
static enum pct_cause find_dropping_call(struct folio *folio, struct pct_call *call)
{
	if (folio_ref_count(folio) || !in_task() ||
	    (call && pct_expects_dirtying(call, folio->mapping->host)))
		return PCT_CAUSE_DROP;
	switch (pct_syscall_of(current).kind) {
	case PCT_SYS_READ:
		return PCT_CAUSE_FADVISE;
	case PCT_SYS_WRITE:
		return PCT_CAUSE_DROP_CACHES;
	default:
		return PCT_CAUSE_DROP;
	}
}

/* Sets *@limit only for PCT_CAUSE_LIMIT, and not if the folio has left that cgroup. */
static enum pct_cause find_cause(struct folio *folio, struct cgroup *charged,
				 struct cgroup **limit)
{
	struct pct_call *call = pct_call_find();

	if (call && call->reclaim.folio == folio) {
		int level = READ_ONCE(call->reclaim.limit_level);

		call->reclaim.folio = NULL;
		if (level != PCT_NO_LIMIT) {
			*limit = charged ? cgroup_ancestor(charged, level) : NULL;
			return PCT_CAUSE_LIMIT;
		}
		/* MADV_PAGEOUT and DAMON evict when nobody is short of memory. */
		return current->reclaim_state ? PCT_CAUSE_MEMORY : PCT_CAUSE_OTHER;
	}
	if (mapping_exiting(folio->mapping)) {
		if (was_deleted(folio->mapping->host))
			return PCT_CAUSE_TRUNCATE;
		return current->reclaim_state ? PCT_CAUSE_MEMORY : PCT_CAUSE_OTHER;
	}
	return is_truncation(folio, call) ? PCT_CAUSE_TRUNCATE : find_dropping_call(folio, call);
}

/* The xarray is locked. The folio's reference count may be frozen at 0. */
void pct_on_remove(void *unused, struct folio *folio)
{
	struct pct_removal removal = { .nr = folio_nr_pages(folio) };
	struct inode *inode = folio->mapping->host;
	unsigned long i;

	if (folio_test_hugetlb(folio))
		return;
	removal.wasted = pct_states_set(folio_pfn(folio), removal.nr, PCT_PAGE_USED);
	/* The page was used in a way that no hook sees, or by a racing call. */
	if (removal.nr == 1 && folio_test_referenced(folio))
		removal.wasted = 0;
	rcu_read_lock();
	removal.charged = pct_folio_cgroup(folio);
	removal.cause = find_cause(folio, removal.charged, &removal.limit);
	if (!inode->i_nlink && !pct_is_metadata(inode))
		removal.deleted = mapping_exiting(folio->mapping) ? was_deleted(inode) :
								    pct_is_deleted(inode);
	pct_count_removed(inode, &removal);
	rcu_read_unlock();
	if (pct_is_sampling() && removal.cause >= PCT_CAUSE_DROP &&
	    removal.cause != PCT_CAUSE_OTHER)
		pct_sample_drop(folio);
	if (trace_remove_from_page_cache_enabled())
		for (i = 0; i < removal.nr; i++)
			trace_remove_from_page_cache(inode, folio->index + i);
}

/* Compaction and NUMA balancing move pages to other frames. */
void pct_on_migrate(struct folio *to, struct folio *from)
{
	unsigned long i, nr = folio_nr_pages(from);

	if (folio_test_swapbacked(from) || folio_test_hugetlb(from))
		return;
	for (i = 0; i < nr; i++)
		pct_state_exchange(folio_pfn(to) + i,
				   pct_state_exchange(folio_pfn(from) + i, PCT_PAGE_USED));
}

/* An inode that is evicted is truncated too, although its file may still exist. */
static void sample_truncation(struct address_space *mapping, loff_t start, u64 end)
{
	const loff_t size = i_size_read(mapping->host);

	if (!mapping_exiting(mapping))
		pct_sample_truncate(mapping, DIV_ROUND_UP_ULL(start, PAGE_SIZE), end >> PAGE_SHIFT);
	else if (was_deleted(mapping->host) && size)
		pct_sample_truncate(mapping, 0, (size - 1) >> PAGE_SHIFT);
}

/* Punching a hole and direct I/O remove pages in the same way. */
void pct_on_truncate(struct address_space *mapping, loff_t start, u64 end)
{
	if (pct_is_sampling())
		sample_truncation(mapping, start, end);
	if (READ_ONCE(mapping->nrpages))
		pct_call_get()->truncating = mapping;
}

void pct_on_invalidate(void)
{
	struct pct_call *call = pct_call_find();

	if (call)
		call->truncating = NULL;
}

/* ramfs never dirties a page, nor does a client that writes through to its server. */
static bool may_write_undirtied(struct inode *inode)
{
	const struct super_block *sb = inode->i_sb;

	return (!(sb->s_type->fs_flags & FS_REQUIRES_DEV) || pct_is_fuse(sb)) &&
	       !shmem_mapping(inode->i_mapping);
}

void pct_on_write(const struct kiocb *iocb, const struct iov_iter *iter)
{
	size_t len = min_t(size_t, iov_iter_count(iter), MAX_RW_COUNT);
	struct file *file = iocb->ki_filp;
	struct inode *inode = file_inode(file);
	u64 pos;

	/* The hooks for added and dirtied pages get no struct file, so record the name now. */
	if (pct_opened_by_link(file))
		pct_count_opened(current, inode, file);
	pct_call_expect(pct_call_get(), PCT_WAIT_THROTTLE, file->f_mapping->host,
			pct_write_serial());
	if ((!may_write_undirtied(inode) && !pct_is_sampling()) || (iocb->ki_flags & IOCB_DIRECT) ||
	    !len)
		return;
	pos = iocb->ki_flags & IOCB_APPEND ? i_size_read(inode) : iocb->ki_pos;
	if (pos >= MAX_LFS_FILESIZE - len)
		return;
	if (pct_is_sampling())
		pct_sample_write(file, pos, len);
	if (may_write_undirtied(inode))
		pct_use_pages(file->f_mapping, pos >> PAGE_SHIFT, (pos + len - 1) >> PAGE_SHIFT);
}

/*
 * Also called for a file that a rename replaces. The name is saved now, because it is gone by
 * the time the pages are removed.
 */
void pct_on_unlink(const struct dentry *dentry)
{
	struct inode *inode = d_inode(dentry);

	if (inode && S_ISREG(inode->i_mode) && !inode->i_nlink &&
	    READ_ONCE(inode->i_data.nrpages))
		pct_count_name(inode, dentry, true);
}
