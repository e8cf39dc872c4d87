// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the pages that reads and faults look up. A call is seen on entry, when it is still
 * clear which pages are absent, and all of its pages are counted at once.
 *
 * That is correct for a call that waits for its pages. A nowait read, as with RWF_NOWAIT or
 * io_uring, may get only some of them, and be retried for the rest. It is counted as usual up
 * to its first page that is not ready. From there on, the pages that must be counted
 * immediately are set to PCT_PAGE_COUNTED, so that the retry skips them, and hits are left to
 * the retry or to complete_nowait_read().
 */
#include <linux/backing-dev.h>
#include <linux/fadvise.h>
#include <linux/pagemap.h>
#include <linux/pipe_fs_i.h>
#include <linux/shmem_fs.h>

#include "compat.h"
#include "count/counts.h"
#include "events/trace_filemap.h"
#include "hooks/accesses.h"
#include "hooks/calls.h"
#include "hooks/hits.h"
#include "hooks/lookups.h"
#include "hooks/page_state.h"
#include "hooks/queues.h"
#include "hooks/runs.h"
#include "hooks/sleeps.h"
#include "limits.h"

#define NO_PAGE ULONG_MAX

#define FOLIO_UPTODATE	BIT(PG_uptodate)
#define FOLIO_LOCKED	BIT(PG_locked)
/* Reaching such a folio starts the next readahead. */
#define FOLIO_READAHEAD	BIT(PG_readahead)
#define FOLIO_ACCESSED	(BIT(PG_referenced) | BIT(PG_active))

enum origin {
	ORIGIN_READ,
	ORIGIN_FAULT,
	/* A finished nowait read that got its pages; see complete_nowait_read(). */
	ORIGIN_COMPLETED,
};

struct lookup {
	struct file *file;
	struct address_space *mapping;
	/* The IOCB_NOWAIT, IOCB_WAITQ and IOCB_NOIO flags of a read that cannot wait. */
	int nowait;
	enum origin origin;
	pgoff_t first_absent, last_absent;
	pgoff_t first_unready;
	unsigned long pages[PCT_NR_LOOKUP_COUNTS];
	/* Of the hits, the first uses of prefetched pages. */
	unsigned long prefetched;
};

static_assert(PCT_MISSES == (int)PCT_LOOKUP_MISS && PCT_HITS == (int)PCT_LOOKUP_HIT &&
	      PCT_READAHEAD == (int)PCT_LOOKUP_READAHEAD);

/* Never cleared. Until it is set, reads need not look up their struct pct_call. */
static bool nowait_reads_seen __read_mostly;

/*
 * The folio's flags, or 0 if it has left @mapping. No reference is taken: dropping the last one
 * would free the folio, under locks that sleep on PREEMPT_RT.
 */
static unsigned long peek_folio_flags(const struct folio *folio,
				      const struct address_space *mapping)
{
	unsigned long flags = pct_folio_flags(folio);

	/* A folio loses its mapping before it is freed and its flags take on another meaning. */
	smp_rmb();
	return READ_ONCE(folio->mapping) == mapping ? flags : 0;
}

static __always_inline void add_result(struct lookup *lookup, pgoff_t index, unsigned long nr,
				       enum pct_lookup result)
{
	lookup->pages[result] += nr;
	if (trace_find_get_page_enabled())
		while (nr--)
			trace_find_get_page(lookup->mapping->host, index++, result);
}

/*
 * Whether this call is the retry of the nowait read that counted the page. It is not if that
 * read got the page after all. For a thread that continues with the same file,
 * complete_nowait_read() has already handled that case. For other threads, the folio's flags
 * show whether it was accessed.
 */
static noinline bool is_retry(const struct lookup *lookup, struct folio *folio)
{
	const struct pct_call *call = pct_call_find();

	if (lookup->origin == ORIGIN_COMPLETED)
		return true;
	if (call && call->nowait.file == lookup->file && lookup->file->f_ra.prev_pos != -1)
		return true;
	return !(peek_folio_flags(folio, lookup->mapping) & FOLIO_ACCESSED);
}

/* Whether a page in @state was read ahead, or was prefetched too late to avoid a wait. */
static __always_inline bool counts_as_readahead(const struct lookup *lookup,
						const struct folio *folio,
						enum pct_page_state state)
{
	return state == PCT_PAGE_UNUSED ||
	       (state == PCT_PAGE_PREFETCHED &&
		!(peek_folio_flags(folio, lookup->mapping) & FOLIO_UPTODATE));
}

static __always_inline void lookup_present(struct lookup *lookup, struct folio *folio,
					   pgoff_t index, unsigned long pfn, unsigned long nr)
{
	for (; nr; nr--, index++, pfn++) {
		enum pct_page_state state = pct_state_exchange(pfn, PCT_PAGE_USED);

		if (counts_as_readahead(lookup, folio, state)) {
			add_result(lookup, index, 1, PCT_LOOKUP_READAHEAD);
		} else if (state != PCT_PAGE_COUNTED || !is_retry(lookup, folio)) {
			add_result(lookup, index, 1, PCT_LOOKUP_HIT);
			lookup->prefetched += state == PCT_PAGE_PREFETCHED;
		}
	}
}

/* Returns true if a nowait read may stop before it reaches these pages. */
static noinline bool lookup_nowait(struct lookup *lookup, struct folio *folio, pgoff_t index,
				   unsigned long pfn, unsigned long nr)
{
	if (lookup->first_unready == NO_PAGE) {
		unsigned long flags = peek_folio_flags(folio, lookup->mapping);

		if ((flags & FOLIO_UPTODATE) &&
		    !((flags & FOLIO_READAHEAD) && (lookup->nowait & IOCB_NOIO)))
			return false;
		lookup->first_unready = index;
	}
	for (; nr; nr--, index++, pfn++)
		if (counts_as_readahead(lookup, folio, pct_state_get(pfn)) &&
		    pct_state_exchange(pfn, PCT_PAGE_COUNTED) & PCT_STATE_LOW_BITS)
			add_result(lookup, index, 1, PCT_LOOKUP_READAHEAD);
	return true;
}

static noinline void lookup_absent(struct lookup *lookup, pgoff_t index, unsigned long nr)
{
	if (lookup->origin == ORIGIN_COMPLETED)
		return;
	lookup->first_absent = min(lookup->first_absent, index);
	lookup->last_absent = index + nr - 1;
	if (lookup->nowait)
		lookup->first_unready = min(lookup->first_unready, index);
	else
		add_result(lookup, index, nr, PCT_LOOKUP_MISS);
}

/*
 * Marks as used the folios that start in the slots from @offset on, as long as they are in the
 * same chunk of page state bits as *@folio. Sets *@folio to the last of them, and returns the
 * next slot. No page may be PCT_PAGE_COUNTED, and the loop stops at one that is
 * PCT_PAGE_PREFETCHED.
 */
static __always_inline unsigned int use_small_folios(const struct xa_node *node,
						     unsigned long offset, unsigned long end,
						     struct folio **folio, unsigned long *unused)
{
	struct pct_state_window window;

	if (!pct_state_window(&window, *folio))
		return offset;
	for (; offset < end; offset++) {
		void *entry = rcu_dereference(node->slots[offset]);
		const u64 frame = pct_frame_in(&window, entry);

		if (frame >= PCT_STATE_CHUNK_PAGES)
			break;
		*folio = entry;
		if (!test_bit(frame * PCT_STATE_BITS, window.chunk))
			continue;
		if (test_bit(frame * PCT_STATE_BITS + 1, window.chunk))
			break;
		*unused += test_and_clear_bit(frame * PCT_STATE_BITS, window.chunk);
	}
	return offset;
}

/*
 * Does what lookup_present() does for the pages that follow @run in its node, in a loop that is
 * fast enough for a cold read, and extends @run over them. Emits no trace event.
 */
static noinline void lookup_rest_of_node(struct lookup *lookup, struct pct_run *run, pgoff_t last)
{
	const struct xarray *xa = &lookup->mapping->i_pages;
	const unsigned int end = run->offset + min(last - run->index, XA_CHUNK_SIZE - run->offset);
	const struct xa_node *node = run->node;
	unsigned long pfn = run->pfn, unused = 0, hits = 0;
	struct folio *folio = run->folio;
	unsigned int offset = run->offset;

	if (!READ_ONCE(nowait_reads_seen)) {
		offset = use_small_folios(node, offset, end, &folio, &unused);
		hits = offset - run->offset - unused;
		if (offset != run->offset)
			pfn = folio_pfn(folio);
	}
	for (; offset < end; offset++) {
		void *entry = xa_entry(xa, node, offset);
		enum pct_page_state state;

		if (likely(pct_is_folio(entry))) {
			folio = entry;
			pfn = folio_pfn(folio);
		} else if (xa_is_sibling(entry)) {
			pfn++;
		} else {
			break;
		}
		state = pct_state_exchange(pfn, PCT_PAGE_USED);
		if (counts_as_readahead(lookup, folio, state)) {
			unused++;
		} else if (state != PCT_PAGE_COUNTED || !is_retry(lookup, folio)) {
			hits++;
			lookup->prefetched += state == PCT_PAGE_PREFETCHED;
		}
	}
	lookup->pages[PCT_LOOKUP_READAHEAD] += unused;
	lookup->pages[PCT_LOOKUP_HIT] += hits;
	run->nr += offset - run->offset;
	run->offset = offset;
	if (offset == XA_CHUNK_SIZE)
		run->node = NULL;
}

static __always_inline void lookup_batch(struct lookup *lookup, pgoff_t first, pgoff_t last)
{
	struct address_space *mapping = lookup->mapping;
	const bool nowait = lookup->nowait;
	struct pct_run run;

	pct_for_each_run(run, mapping, first, last) {
		if (unlikely(!run.folio))
			lookup_absent(lookup, run.index, run.nr);
		else if (unlikely(nowait) &&
			 lookup_nowait(lookup, run.folio, run.index, run.pfn, run.nr))
			continue;
		else if (run.nr > 1 && pct_states_all_used(run.pfn, run.nr))
			add_result(lookup, run.index, run.nr, PCT_LOOKUP_HIT);
		else
			lookup_present(lookup, run.folio, run.index, run.pfn, run.nr);
		if (run.folio && run.node && !run.node->shift && !nowait &&
		    !trace_find_get_page_enabled())
			lookup_rest_of_node(lookup, &run, last);
	}
}

/* Saves the absent and unready pages of this lookup for later hooks. */
static noinline void save_pending(const struct lookup *lookup, pgoff_t last)
{
	struct pct_call *call = pct_call_get();

	/* tmpfs reads nothing ahead, and IOCB_NOIO reads nothing at all. */
	if (lookup->first_absent != NO_PAGE && !(lookup->nowait & IOCB_NOIO) &&
	    !shmem_mapping(lookup->mapping)) {
		call->missed.mapping = lookup->mapping;
		call->missed.first = lookup->first_absent;
		call->missed.last = lookup->last_absent;
		call->missed.uncounted = lookup->nowait;
	}
	if (lookup->first_unready != NO_PAGE) {
		call->nowait.file = lookup->file;
		call->nowait.prev_pos = lookup->file->f_ra.prev_pos;
		call->nowait.first = lookup->first_unready;
		call->nowait.end = last + 1;
		if (!READ_ONCE(nowait_reads_seen))
			WRITE_ONCE(nowait_reads_seen, true);
	}
}

/*
 * Called between the batches of a very long read. With CONFIG_PREEMPTION, ftrace waits for
 * Tasks RCU before it frees the trampoline that called us, and Tasks RCU treats cond_resched()
 * as an ordinary preemption. Without CONFIG_PREEMPTION we must not schedule, and preemptible()
 * would not tell us so.
 */
static noinline void maybe_resched(void)
{
	if (IS_ENABLED(CONFIG_PREEMPTION) && preemptible() && !rcu_preempt_depth())
		cond_resched();
}

/* Returns whether any page is absent, or for a nowait read is not ready. */
static noinline bool lookup_pages(struct file *file, pgoff_t first, pgoff_t last, int nowait,
				  enum origin origin)
{
	struct lookup lookup = {
		.file = file,
		.mapping = file->f_mapping,
		.nowait = nowait,
		.origin = origin,
		.first_absent = NO_PAGE,
		.first_unready = NO_PAGE,
	};

	rcu_read_lock();
	while (unlikely(last - first >= PCT_PAGE_BATCH)) {
		lookup_batch(&lookup, first, first + PCT_PAGE_BATCH - 1);
		first += PCT_PAGE_BATCH;
		rcu_read_unlock();
		maybe_resched();
		rcu_read_lock();
	}
	lookup_batch(&lookup, first, last);
	if (origin == ORIGIN_FAULT)
		lookup.pages[PCT_FAULTS] = lookup.pages[PCT_MISSES] + lookup.pages[PCT_HITS] +
					   lookup.pages[PCT_READAHEAD];
	rcu_read_unlock();
	pct_pin_cpu();
	pct_count_lookups(lookup.mapping->host, file, lookup.pages);
	pct_unpin_cpu();
	if (unlikely(lookup.prefetched))
		pct_count(lookup.mapping->host, PCT_OTHER_USES, lookup.prefetched);
	if (unlikely((lookup.first_absent & lookup.first_unready) != NO_PAGE))
		save_pending(&lookup, last);
	if (origin == ORIGIN_READ)
		pct_expect_read(pct_call_get(), lookup.mapping->host);
	return (lookup.first_absent & lookup.first_unready) != NO_PAGE;
}

/* Counts the pages and returns true if all are plain hits and the trace event is disabled. */
static __always_inline bool lookup_warm(struct file *file, pgoff_t first, pgoff_t last)
{
	struct address_space *mapping = file->f_mapping;
	bool warm;

	if (trace_find_get_page_enabled())
		return false;
	pct_pin_cpu();
	warm = first == last ? pct_is_hit(&mapping->i_pages, first) :
			       pct_are_hits(&mapping->i_pages, first, last);
	if (likely(warm))
		pct_count_hits(mapping->host, file, last - first + 1);
	pct_unpin_cpu();
	return warm;
}

/* Counts the rest of the thread's last nowait read: f_ra.prev_pos now shows how far it got. */
static noinline void complete_nowait_read(struct file *file)
{
	loff_t pos = READ_ONCE(file->f_ra.prev_pos);
	struct pct_call *call = pct_call_find();
	pgoff_t first, end;

	if (!call)
		return;
	if (call->missed.uncounted)
		call->missed.mapping = NULL;
	first = call->nowait.first;
	end = call->nowait.end;
	call->nowait.end = 0;
	/* The saved file was closed, and this one reuses its address. */
	if (call->nowait.file == file && pos == -1 && call->nowait.prev_pos != -1)
		call->nowait.file = NULL;
	if (call->nowait.file != file || pos == call->nowait.prev_pos || pos <= 0)
		return;
	pos = (pos - 1) >> PAGE_SHIFT;
	if (pos >= first && pos < end)
		lookup_pages(file, first, pos, 0, ORIGIN_COMPLETED);
}

static noinline bool is_cached(struct address_space *mapping, pgoff_t index)
{
	const void *entry = xa_load(&mapping->i_pages, index);

	return entry && !xa_is_value(entry);
}

/*
 * Returns how much of @len fits into @pipe, where each free slot takes one page.
 *
 * On kernels where splice goes through ->read_iter(), a slot takes a folio, so a read that
 * starts inside a page may or may not reach one page further. That page is counted, and if the
 * next read turns out to start there, *@first is advanced so that it is not counted twice.
 */
static __always_inline size_t fit_pipe(const struct pipe_inode_info *pipe, struct file *file,
				       loff_t pos, size_t len, pgoff_t *first)
{
	long slots = (long)pipe->max_usage - pipe_occupancy(pipe->head, pipe->tail);
	size_t room = slots > 0 ? slots * PAGE_SIZE - offset_in_page(pos) : 0;
	struct pct_call *call;

	if (!PCT_SPLICE_IS_READ || !room || !mapping_large_folio_support(file->f_mapping) ||
	    shmem_mapping(file->f_mapping))
		return min(len, room);
	call = pct_call_get();
	if (call->overhang == (unsigned long)file + pos)
		++*first;
	call->overhang = len > room && offset_in_page(pos) ? (unsigned long)file + pos + room : 0;
	return min_t(size_t, len, slots * PAGE_SIZE);
}

/* Returns where the read will end. @iocb is NULL unless the read may be a nowait one. */
static __always_inline loff_t lookup_bytes(struct file *file, loff_t pos, size_t len,
					   const struct pipe_inode_info *pipe,
					   const struct kiocb *iocb)
{
	const int nowait = iocb ? iocb->ki_flags & (IOCB_NOWAIT | IOCB_WAITQ | IOCB_NOIO) : 0;
	loff_t size = i_size_read(file->f_mapping->host);
	loff_t prev = READ_ONCE(file->f_ra.prev_pos);
	pgoff_t first = pos >> PAGE_SHIFT, last;

	if (unlikely(READ_ONCE(nowait_reads_seen)))
		complete_nowait_read(file);
	if (unlikely(pos < 0 || pos >= size))
		return prev;
	len = min_t(u64, len, size - pos);
	if (pipe)
		len = fit_pipe(pipe, file, pos, len, &first);
	if (unlikely(!len))
		return prev;
	/* Do not count a page again if the read continues in the page where the last one ended. */
	if (offset_in_page(pos) && prev > 0 && prev <= pos &&
	    (prev - 1) >> PAGE_SHIFT == first && is_cached(file->f_mapping, first))
		first++;
	pos += len;
	last = (pos - 1) >> PAGE_SHIFT;
	if (pct_is_sampling() && pct_may_be_sampled(file->f_mapping->host, first, last))
		pct_sample_read(file, first, last, nowait);
	if (first <= last && (nowait || !lookup_warm(file, first, last)) &&
	    lookup_pages(file, first, last, nowait, ORIGIN_READ) && nowait & IOCB_WAITQ)
		pct_queue_buffered(iocb);
	return pos;
}

void pct_on_read(const struct kiocb *iocb, const struct iov_iter *iter)
{
	lookup_bytes(iocb->ki_filp, iocb->ki_pos, iov_iter_count(iter), pct_iter_pipe(iter), iocb);
}

/* tmpfs does not use f_ra, and so does not maintain prev_pos. Do that for it. */
void pct_on_shmem_read(const struct kiocb *iocb, const struct iov_iter *iter)
{
	struct file *file = iocb->ki_filp;

	WRITE_ONCE(file->f_ra.prev_pos, lookup_bytes(file, iocb->ki_pos, iov_iter_count(iter),
						     pct_iter_pipe(iter), NULL));
}

void pct_on_splice(struct file *file, const loff_t *pos,
		   const struct pipe_inode_info *pipe, size_t len)
{
	lookup_bytes(file, *pos, len, pipe, NULL);
}

/*
 * readahead(2), MADV_WILLNEED and io_uring's fadvise all come here. The pages that the thread
 * adds next count as prefetched, and so do those that readahead has already brought in.
 */
void pct_on_fadvise(struct file *file, loff_t pos, loff_t len, int advice)
{
	struct address_space *mapping = file->f_mapping;
	const loff_t size = i_size_read(mapping->host);
	pgoff_t first = pos >> PAGE_SHIFT, last, end;
	unsigned long i, most;
	struct pct_run run;

	if (advice != POSIX_FADV_WILLNEED || pos < 0 || pos >= size || len < 0)
		return;
	pct_call_get()->prefetching = mapping;

	/* force_page_cache_ra() limits the request to this many pages. */
	most = max_t(unsigned long, inode_to_bdi(mapping->host)->io_pages, file->f_ra.ra_pages);
	if (!most)
		return;
	last = (pos + min_not_zero(len, size - pos) - 1) >> PAGE_SHIFT;
	last = min(last, first + most - 1);
	for (; first <= last; first = end + 1, maybe_resched()) {
		end = min(last, first + PCT_PAGE_BATCH - 1);
		rcu_read_lock();
		pct_for_each_run(run, mapping, first, end) {
			for (i = 0; run.folio && i < run.nr; i++)
				if (pct_state_get(run.pfn + i) == PCT_PAGE_UNUSED)
					pct_state_exchange(run.pfn + i, PCT_PAGE_PREFETCHED);
		}
		rcu_read_unlock();
	}
}

/* No hook sees a prefetch return, so it ends with the next call that can read ahead. */
static void end_prefetch(struct pct_call *call, const struct address_space *mapping)
{
	if (call && call->prefetching == mapping)
		call->prefetching = NULL;
}

/* The forced readahead of a file with POSIX_FADV_RANDOM also comes this way. */
void pct_on_readahead(const struct readahead_control *request)
{
	end_prefetch(pct_call_find(), request->mapping);
}

/*
 * One fault can call ->map_pages() and then ->fault() several times: under the VMA lock, again
 * under mmap_lock, and again after waiting. MAP_POPULATE and mlock(2) make that last attempt
 * without FAULT_FLAG_TRIED.
 */
void pct_on_fault(const struct vm_fault *vmf)
{
	struct pct_call *call = pct_call_get();
	struct file *file = vmf->vma->vm_file;
	bool counted;

	end_prefetch(call, file->f_mapping);
	counted = pct_call_is_faulting(call, file->f_mapping) && call->fault.index == vmf->pgoff;
	call->fault.mapping = file->f_mapping;
	call->fault.index = vmf->pgoff;
	call->fault.serial = pct_fault_serial();
	if (!counted || !(call->has_context & BIT(PCT_WAIT_FAULT)))
		pct_call_expect(call, PCT_WAIT_FAULT, file->f_mapping->host, pct_fault_serial());
	if (counted || (vmf->flags & FAULT_FLAG_TRIED) ||
	    vmf->pgoff >= DIV_ROUND_UP(i_size_read(file->f_mapping->host), PAGE_SIZE))
		return;
	if (pct_is_sampling())
		pct_sample_fault(vmf);
	if (lookup_pages(file, vmf->pgoff, vmf->pgoff, 0, ORIGIN_FAULT))
		pct_call_context(call, PCT_WAIT_FAULT)->missed =
			!(vmf->flags & FAULT_FLAG_WRITE) && !shmem_mapping(file->f_mapping);
}

/* Marks pages as used by something other than a lookup. */
void pct_use_frames(struct inode *inode, unsigned long pfn, unsigned long nr)
{
	nr = pct_states_set(pfn, nr, PCT_PAGE_USED);
	if (nr)
		pct_count(inode, PCT_OTHER_USES, nr);
}

/*
 * The neighbouring pages that fault-around maps are not lookups. No hook will see an access to
 * them, so they are marked as used. The kernel skips those that are not ready.
 */
void pct_on_map_pages(const struct vm_fault *vmf, pgoff_t first, pgoff_t last,
		      struct ftrace_regs *fregs)
{
	struct address_space *mapping = vmf->vma->vm_file->f_mapping;
	const unsigned long ready_bits = FOLIO_UPTODATE | FOLIO_LOCKED | FOLIO_READAHEAD;
	struct pct_run run;

	pct_on_fault(vmf);
	if (pct_is_sampling()) {
		pct_sample_around(vmf, &first, &last);
		pct_ftrace_set_args(fregs, first, last);
	}
	rcu_read_lock();
	pct_for_each_run(run, mapping, first, last) {
		if (run.folio && !pct_states_all_used(run.pfn, run.nr) &&
		    (peek_folio_flags(run.folio, mapping) & ready_bits) == FOLIO_UPTODATE)
			pct_use_frames(mapping->host, run.pfn, run.nr);
	}
	rcu_read_unlock();
}

/* A write is not a lookup, but it uses the pages that are cached and those that it adds. */
void pct_use_pages(struct address_space *mapping, pgoff_t first, pgoff_t last)
{
	pgoff_t first_absent = NO_PAGE, last_absent = 0, end;
	struct pct_call *call;
	struct pct_run run;

	for (; first <= last; first = end + 1, maybe_resched()) {
		end = min(last, first + PCT_PAGE_BATCH - 1);
		rcu_read_lock();
		pct_for_each_run(run, mapping, first, end) {
			if (run.folio) {
				pct_use_frames(mapping->host, run.pfn, run.nr);
			} else {
				first_absent = min(first_absent, run.index);
				last_absent = run.index + run.nr - 1;
			}
		}
		rcu_read_unlock();
	}
	call = pct_call_get();
	call->writing.mapping = first_absent == NO_PAGE ? NULL : mapping;
	call->writing.first = first_absent;
	call->writing.last = last_absent;
}
