// SPDX-License-Identifier: GPL-2.0
/*
 * Reports page accesses to the samplers. Whether the real cache hit or missed is left out,
 * because a cache of another size would have behaved differently.
 */
#include <linux/pagemap.h>

#include "compat.h"
#include "count/counts.h"
#include "hooks/accesses.h"
#include "hooks/runs.h"
#include "limits.h"
#include "sample/unmap.h"

/* Consecutive sampled chunks are at most this many pages apart, times 2^level. */
#define SCAN_GAP	(4 * PCT_CHUNK_PAGES)

/* Whether the page was accessed before: it is cached and already used, or it was evicted. */
static unsigned int age_flag(struct address_space *mapping, pgoff_t index)
{
	struct pct_run run = { .index = index };

	pct_run_load(&run, mapping, index);
	if (run.folio ? pct_state_get(run.pfn) == PCT_PAGE_USED :
	    !!xa_load(&mapping->i_pages, index))
		return PCT_SAMPLE_OLD;
	return 0;
}

/* Whether @sampler takes any page of @access, which is a read or write in @cgroup. */
static __always_inline bool takes(const struct pct_sampler *sampler, struct pct_access *access,
				  u64 cgroup)
{
	unsigned long pages;

	pct_set_cgroup(sampler, access, cgroup);
	pages = pct_count_sampled(access);
	if (pages && pct_rate_is_spent(&sampler->rates, access->rate)) {
		pct_rate_skip(access->rate, pages << access->level);
		return false;
	}
	return pages;
}

static noinline void sample_read(struct pct_sampler *sampler, struct pct_access access, bool nowait)
{
	struct file *file = access.file;
	struct address_space *mapping = file->f_mapping;
	const pgoff_t previous = (u64)READ_ONCE(file->f_ra.prev_pos) >> PAGE_SHIFT;
	const pgoff_t first = access.first;

	if (!pct_is_cache(mapping) || !pct_samples_task(sampler, current))
		return;
	/* A nowait read of an absent page will be retried, and is sampled then. */
	if (nowait && !pct_is_folio(xa_load(&mapping->i_pages, first)))
		return;
	access.flags = age_flag(mapping, first) |
		       (!first || first - previous <= 1 ? PCT_SAMPLE_SEQUENTIAL : 0) |
		       (file->f_mode & FMODE_RANDOM ? PCT_SAMPLE_RANDOM : 0);
	pct_put_access(sampler, &access);
}

void pct_sample_read(struct file *file, pgoff_t first, pgoff_t last, bool nowait)
{
	struct pct_access access = { file->f_mapping->host, file, first, last, PCT_ACCESS_READ };
	unsigned int lowest = PCT_LEVEL_MAX;
	struct pct_sampler *sampler;
	u64 cgroup;

	rcu_read_lock();
	cgroup = pct_current_cgroup_id();
	pct_for_each_sampler(sampler) {
		if (takes(sampler, &access, cgroup))
			sample_read(sampler, access, nowait);
		lowest = min(lowest, access.level);
	}
	if (READ_ONCE(*pct_lowest_level(cgroup)) != (cgroup << PCT_LEVEL_BITS | lowest))
		WRITE_ONCE(*pct_lowest_level(cgroup), cgroup << PCT_LEVEL_BITS | lowest);
	rcu_read_unlock();
}

static unsigned long count_absent(struct address_space *mapping, pgoff_t first, pgoff_t last)
{
	unsigned long absent = 0;
	struct pct_run run;

	for (; first <= last; first += PCT_PAGE_BATCH) {
		const pgoff_t end = min(last, first + PCT_PAGE_BATCH - 1);

		rcu_read_lock();
		pct_for_each_run(run, mapping, first, end)
			absent += run.folio ? 0 : run.nr;
		rcu_read_unlock();
	}
	return absent;
}

static void put_written(struct pct_sampler *sampler, struct file *file, pgoff_t first, pgoff_t end,
			unsigned int flags)
{
	struct pct_access access = {
		file->f_mapping->host, file, first, end - 1, PCT_ACCESS_WRITE, flags
	};

	if (first < end && takes(sampler, &access, pct_current_cgroup_id()))
		pct_put_access(sampler, &access);
}

/*
 * A partly overwritten page must be read first. The pages from @whole up to @rest are
 * overwritten completely.
 */
void pct_sample_write(struct file *file, loff_t pos, size_t len)
{
	struct address_space *mapping = file->f_mapping;
	const loff_t size = i_size_read(mapping->host), stop = pos + len;
	const pgoff_t first = pos >> PAGE_SHIFT, end = DIV_ROUND_UP_ULL(stop, PAGE_SIZE);
	const pgoff_t whole = first + (offset_in_page(pos) && round_down(pos, PAGE_SIZE) < size);
	const pgoff_t rest = max(whole, end - (offset_in_page(stop) && stop < size));
	struct pct_sampler *sampler;
	bool followed = false;

	if (!pct_is_cache(mapping))
		return;
	rcu_read_lock();
	pct_for_each_sampler(sampler) {
		if (!pct_samples_task(sampler, current))
			continue;
		followed = true;
		put_written(sampler, file, first, whole, PCT_SAMPLE_PARTIAL);
		put_written(sampler, file, whole, rest, 0);
		put_written(sampler, file, rest, end, PCT_SAMPLE_PARTIAL);
	}
	rcu_read_unlock();
	if (followed && whole < rest)
		pct_count(mapping->host, PCT_CREATED, count_absent(mapping, whole, rest - 1));
}

/* One page table entry can map a whole PMD-sized folio, which hides the accesses to its pages. */
static bool widen_to_huge_page(const struct vm_area_struct *vma, struct pct_access *access)
{
	const unsigned long nr = PMD_SIZE / PAGE_SIZE;
	struct address_space *mapping = vma->vm_file->f_mapping;
	const pgoff_t first = round_down(access->first, nr);
	const void *entry;

	if (!mapping_large_folio_support(mapping) ||
	    ((vma->vm_start >> PAGE_SHIFT) - vma->vm_pgoff) % nr)
		return false;
	entry = xa_load(&mapping->i_pages, first);
	if (!pct_is_folio(entry) || entry != xa_load(&mapping->i_pages, first + nr - 1))
		return false;
	access->first = first;
	access->last = first + nr - 1;
	return true;
}

/*
 * Returns false if @sampler ignores this fault. Otherwise sets @access to the pages that the
 * fault maps even if fault-around is narrowed to one page.
 */
static bool describe_fault(const struct pct_sampler *sampler, const struct vm_fault *vmf,
			   struct pct_access *access)
{
	struct vm_area_struct *vma = vmf->vma;
	struct address_space *mapping = vma->vm_file->f_mapping;

	if (!pct_is_cache(mapping) || !pct_samples_task(sampler, current))
		return false;
	*access = (struct pct_access){
		mapping->host, vma->vm_file, vmf->pgoff, vmf->pgoff, pct_kind_of_vma(sampler, vma),
		(vma->vm_flags & VM_RAND_READ ? PCT_SAMPLE_RANDOM : 0) |
		(vma->vm_flags & VM_SEQ_READ ? PCT_SAMPLE_SEQUENTIAL : 0) |
		(pct_vma_has_recency(vma) ? 0 : PCT_SAMPLE_NO_RECENCY) |
		(PCT_FAULT_IS_ONE_HIT ? PCT_SAMPLE_ONE_HIT : 0) |
		(pct_is_excluded(sampler, mapping->host) ? PCT_SAMPLE_EXCLUDED : 0),
	};
	pct_set_cgroup(sampler, access, pct_current_cgroup_id());
	/* The next sweep finds such a mapping, if it lasts. */
	if (access->kind != PCT_ACCESS_FAULT && pct_rate_is_spent(&sampler->rates, access->rate))
		return false;
	pct_widen_to_folio(access);
	if (access->kind == PCT_ACCESS_FAULT && pct_count_sampled(access) &&
	    !pct_can_unmap_later(sampler, vma->vm_mm))
		access->kind = PCT_ACCESS_THROTTLED;
	return true;
}

/*
 * A sequential scan enters each folio at its first page, shortly after the end of the previous
 * one. There can be a gap, because unsampled chunks stay mapped and cause no faults.
 */
static bool is_scanning(struct pct_sampler *sampler, const struct pct_access *folio, pgoff_t index)
{
	pgoff_t *slot = &sampler->scans[hash_ptr(current, PCT_SCAN_BITS)];
	const pgoff_t expected = READ_ONCE(*slot);

	WRITE_ONCE(*slot, index == folio->first ? folio->last + 1 : ULONG_MAX);
	return index == folio->first && index >= expected &&
	       (index - expected) >> folio->level <= SCAN_GAP;
}

/*
 * Accesses to the folio's other pages are invisible until it is unmapped. A sequential scan is
 * assumed to access them all.
 */
static void put_fault(struct pct_sampler *sampler, const struct pct_access *folio, pgoff_t index)
{
	struct pct_access access = *folio;

	if (PCT_MAPS_WHOLE_FOLIOS && !is_scanning(sampler, folio, index) &&
	    access.first != access.last) {
		access.kind = PCT_ACCESS_SAME_FOLIO;
		pct_put_access(sampler, &access);
		access.kind = PCT_ACCESS_FAULT;
		access.first = index;
		access.last = index;
	}
	pct_put_access(sampler, &access);
}

void pct_sample_fault(const struct vm_fault *vmf)
{
	struct pct_sampler *sampler;
	struct pct_access access;

	rcu_read_lock();
	pct_for_each_sampler(sampler) {
		if (!describe_fault(sampler, vmf, &access))
			continue;
		access.flags |= age_flag(access.inode->i_mapping, vmf->pgoff);
		if ((access.kind == PCT_ACCESS_FAULT || access.kind == PCT_ACCESS_THROTTLED) &&
		    widen_to_huge_page(vmf->vma, &access))
			access.kind = PCT_ACCESS_UNSEEN;
		if (access.kind != PCT_ACCESS_FAULT) {
			pct_put_access(sampler, &access);
		} else if (pct_count_sampled(&access)) {
			put_fault(sampler, &access, vmf->pgoff);
			if (!(access.flags & PCT_SAMPLE_EXCLUDED) && !pct_sampler_is_full(sampler))
				pct_unmap_later(sampler, vmf, &access);
		}
	}
	rcu_read_unlock();
}

/* Fault-around maps only the pages that are cached. */
static void put_cached(struct pct_sampler *sampler, struct pct_access access, pgoff_t first,
		       pgoff_t last)
{
	struct pct_run run;

	access.first = first;
	access.last = last;
	if (!pct_count_sampled(&access))
		return;
	pct_for_each_run(run, access.inode->i_mapping, first, last) {
		if (run.folio)
			continue;
		access.last = run.index - 1;
		if (access.first < run.index)
			pct_put_access(sampler, &access);
		access.first = run.index + run.nr;
	}
	access.last = last;
	pct_put_access(sampler, &access);
}

void pct_sample_around(const struct vm_fault *vmf, pgoff_t *first, pgoff_t *last)
{
	const pgoff_t pages = DIV_ROUND_UP_ULL(i_size_read(vmf->vma->vm_file->f_mapping->host),
					       PAGE_SIZE);
	struct pct_sampler *sampler;
	struct pct_access access;

	rcu_read_lock();
	pct_for_each_sampler(sampler) {
		if (vmf->pgoff >= pages || !describe_fault(sampler, vmf, &access) ||
		    access.flags & PCT_SAMPLE_EXCLUDED)
			continue;
		if (access.kind != PCT_ACCESS_FAULT) {
			put_cached(sampler, access, *first, min(*last, pages - 1));
		} else if (pct_is_sampled(&access, vmf->pgoff)) {
			*first = vmf->pgoff;
			*last = vmf->pgoff;
		} else {
			*first = max(*first, vmf->pgoff & ~PCT_CHUNK_MASK);
			*last = min(*last, vmf->pgoff | PCT_CHUNK_MASK);
		}
	}
	rcu_read_unlock();
}

/* The workload would drop this folio from a cache of any size. */
void pct_sample_drop(struct folio *folio)
{
	struct pct_access access = {
		.inode = folio->mapping->host, .kind = PCT_ACCESS_DROP,
		.first = folio->index, .last = folio_next_index(folio) - 1,
	};
	struct pct_sampler *sampler;

	if (!in_task())
		return;
	rcu_read_lock();
	pct_for_each_sampler(sampler) {
		pct_set_cgroup(sampler, &access, pct_current_cgroup_id());
		if (pct_count_sampled(&access) && pct_samples_task(sampler, current))
			pct_put_access(sampler, &access);
	}
	rcu_read_unlock();
}

/* Truncations are reported for every task, and whether or not the pages are cached. */
void pct_sample_truncate(struct address_space *mapping, pgoff_t first, pgoff_t last)
{
	struct pct_access access = { mapping->host, NULL, first, last, PCT_ACCESS_TRUNCATE };
	struct pct_sampler *sampler;

	if (!S_ISREG(access.inode->i_mode) || !pct_is_cache(mapping) || first > last)
		return;
	rcu_read_lock();
	pct_for_each_sampler(sampler) {
		access.level = READ_ONCE(sampler->level);
		if (last >= PCT_PAGE_BATCH || pct_count_sampled(&access))
			pct_put_access(sampler, &access);
	}
	rcu_read_unlock();
}
