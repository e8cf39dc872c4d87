// SPDX-License-Identifier: GPL-2.0
/*
 * The use of a mapped page runs no kernel code. So a sampled page is unmapped, as reclaim
 * would do it, and its next use is a minor fault. The page itself stays in the cache.
 *
 * Only the last PCT_MAPPED_KEPT pages that faulted stay mapped. The uses that this hides are
 * hits in any cache that is much larger, however fast the program runs. A timer would hide
 * more of them the faster it ran.
 */
#include <linux/delay.h>
#include <linux/interval_tree_generic.h>
#include <linux/pagemap.h>
#include <linux/pid_namespace.h>
#include <linux/sched/clock.h>
#include <linux/sched/mm.h>
#include <linux/sched/rt.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>

#include "lib/identity.h"
#include "lib/set.h"
#include "limits.h"
#include "sample/unmap.h"
#include "walk/inodes.h"

#define VM_UNTOUCHABLE	(VM_LOCKED | VM_IO | VM_PFNMAP | VM_MIXEDMAP)
/* The worker is woken for so many pages at a time. */
#define BATCH		16
/* With more than so many pages mapped, a fault gives the worker time; and then, uses are missed. */
#define BEHIND		(2 * PCT_MAPPED_KEPT)
#define LATE		(8 * PCT_MAPPED_KEPT)
#define BRAKE_NS	(50 * NSEC_PER_USEC)
/* Milliseconds for which a sweep waits for a process's mmap_lock. */
#define PATIENCE_MS	20
/* Calls of mlock(2) on one page that can cross one unmapping of it. */
#define LOCKERS_MAX	8

/* The kernel's own search of i_mmap is not exported. */
#define VMA_FIRST(vma)	((vma)->vm_pgoff)
#define VMA_LAST(vma)	((vma)->vm_pgoff + vma_pages(vma) - 1)
INTERVAL_TREE_DEFINE(struct vm_area_struct, shared.rb, unsigned long, shared.rb_subtree_last,
		     VMA_FIRST, VMA_LAST, static __maybe_unused, vmas)

#define for_each_vma_of(vma, mapping, first, last)			\
	for (vma = vmas_iter_first(&(mapping)->i_mmap, first, last); vma; \
	     vma = vmas_iter_next(vma, first, last))

/* What a VMA maps. It holds the inode and not the file, which would keep a flock(2) alive. */
struct extent {
	struct pct_use use;
	unsigned long start, end;
};

bool pct_is_cache(struct address_space *mapping)
{
	return !shmem_mapping(mapping) && !mapping_unevictable(mapping) && !IS_DAX(mapping->host);
}

static bool maps_file_at(const struct vm_area_struct *vma, unsigned long address)
{
	const struct vm_area_struct *other = mtree_load(&vma->vm_mm->mm_mt, address);

	return other && READ_ONCE(other->vm_file) == vma->vm_file;
}

/* A program's constants lie beside its code, and are used as often. */
static bool is_program(const struct vm_area_struct *vma)
{
	return vma->vm_flags & VM_EXEC ||
	       (!(vma->vm_flags & VM_MAYSHARE) &&
		(maps_file_at(vma, vma->vm_start - 1) || maps_file_at(vma, vma->vm_end)));
}

enum pct_use_kind pct_kind_of_vma(const struct pct_sampler *sampler,
				  const struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_UNTOUCHABLE)
		return PCT_USE_UNSEEN;
	if (is_program(vma))
		return PCT_USE_PROGRAM;
	return sampler->unmaps ? PCT_USE_FAULT : PCT_USE_UNSEEN;
}

static bool maps_cache(const struct vm_area_struct *vma)
{
	return vma->vm_file && vma->vm_ops && vma->vm_ops->map_pages &&
	       pct_is_cache(vma->vm_file->f_mapping);
}

/*
 * Holds the first extent of @mm that ends after @address. A process can sleep on a dead disk
 * with its lock held, so that is only tried for: -EAGAIN. -ENOENT if there is no extent.
 */
static int get_extent(const struct pct_sampler *sampler, struct mm_struct *mm,
		      unsigned long address, struct extent *extent)
{
	struct vm_area_struct *vma;
	int err = -EAGAIN;

	if (!mmget_not_zero(mm))
		return -ENOENT;
	if (!mmap_read_trylock(mm))
		goto put_mm;
	vma = find_vma(mm, address);
	err = vma ? 0 : -ENOENT;
	if (vma)
		*extent = (struct extent){ .start = vma->vm_start, .end = vma->vm_end };
	if (vma && maps_cache(vma)) {
		extent->use.inode = vma->vm_file->f_mapping->host;
		extent->use.first = VMA_FIRST(vma);
		extent->use.last = VMA_LAST(vma);
		rcu_read_lock();
		extent->use.kind = pct_kind_of_vma(sampler, vma);
		rcu_read_unlock();
		atomic_inc(&extent->use.inode->i_sb->s_active);
		ihold(extent->use.inode);
	}
	mmap_read_unlock(mm);
put_mm:
	mmput(mm);
	return err;
}

static void put_extent(const struct extent *extent)
{
	struct super_block *sb = extent->use.inode ? extent->use.inode->i_sb : NULL;

	iput(extent->use.inode);
	if (sb)
		deactivate_super(sb);
}

static bool is_untouchable(struct address_space *mapping, pgoff_t first, pgoff_t last)
{
	struct vm_area_struct *vma;

	i_mmap_lock_read(mapping);
	for_each_vma_of(vma, mapping, first, last)
		if (vma->vm_flags & VM_UNTOUCHABLE)
			break;
	i_mmap_unlock_read(mapping);
	return vma;
}

static void map_again(struct mm_struct *mm, unsigned long address, unsigned long end)
{
	mmap_read_lock(mm);
	for (; address < end; address += PAGE_SIZE) {
		const struct vm_area_struct *vma = vma_lookup(mm, address);

		if (vma && vma->vm_flags & VM_LOCKED && vma->vm_file)
			fixup_user_fault(mm, address, FAULT_FLAG_REMOTE, NULL);
	}
	mmap_read_unlock(mm);
}

/*
 * No lock of the mapping keeps out an mlock(2) between the check and the unmapping. But that
 * flags its VMA before it maps the pages: either it is seen here, or it maps them itself.
 */
static void restore_locks(struct address_space *mapping, pgoff_t first, pgoff_t last)
{
	struct {
		struct mm_struct *mm;
		unsigned long start, end;
	} lockers[LOCKERS_MAX], *at = lockers;
	struct vm_area_struct *vma;

	i_mmap_lock_read(mapping);
	for_each_vma_of(vma, mapping, first, last) {
		const unsigned long zero = vma->vm_start - (vma->vm_pgoff << PAGE_SHIFT);

		if (at == lockers + LOCKERS_MAX || !(vma->vm_flags & VM_LOCKED) ||
		    !mmget_not_zero(vma->vm_mm))
			continue;
		at->mm = vma->vm_mm;
		at->start = zero + (max(first, VMA_FIRST(vma)) << PAGE_SHIFT);
		at->end = zero + ((min(last, VMA_LAST(vma)) + 1) << PAGE_SHIFT);
		at++;
	}
	i_mmap_unlock_read(mapping);
	while (at-- > lockers) {
		map_again(at->mm, at->start, at->end);
		mmput(at->mm);
	}
}

/* Tells of those pages of @use, in one chunk, that are cached. */
static void put_cached(struct pct_sampler *sampler, const struct pct_use *use)
{
	struct pct_use run = *use;
	pgoff_t index;

	rcu_read_lock();
	for (index = use->first; index <= use->last + 1; index++) {
		const void *entry = index > use->last ? NULL :
				    xa_load(&use->inode->i_mapping->i_pages, index);

		if (entry && !xa_is_value(entry))
			continue;
		run.last = index - 1;
		if (index > run.first)
			pct_put_use(sampler, &run);
		run.first = index + 1;
	}
	rcu_read_unlock();
}

/* @use lies in one chunk. A private copy of a page is not touched. */
static void unmap(struct pct_sampler *sampler, struct pct_use use)
{
	struct address_space *mapping = use.inode->i_mapping;

	if (sampler->unmaps && !is_untouchable(mapping, use.first, use.last)) {
		unmap_mapping_pages(mapping, use.first, use.last - use.first + 1, false);
		restore_locks(mapping, use.first, use.last);
		return;
	}
	if (use.kind == PCT_USE_FAULT)
		use.kind = PCT_USE_UNSEEN;
	put_cached(sampler, &use);
}

/* The oldest page, if more than @kept are there. Only one thread takes pages. */
static struct pct_mapped_page *oldest(struct pct_mapped *mapped, unsigned int kept)
{
	unsigned int count;

	raw_spin_lock(&mapped->lock);
	count = mapped->head - mapped->tail;
	raw_spin_unlock(&mapped->lock);
	return count > kept ? &mapped->pages[mapped->tail % PCT_MAPPED_MAX] : NULL;
}

static void drop_oldest(struct pct_mapped *mapped)
{
	mmdrop(mapped->pages[mapped->tail % PCT_MAPPED_MAX].mm);
	raw_spin_lock(&mapped->lock);
	WRITE_ONCE(mapped->tail, mapped->tail + 1);
	raw_spin_unlock(&mapped->lock);
}

static void unmap_oldest(struct work_struct *work)
{
	struct pct_sampler *sampler = container_of(work, struct pct_sampler, mapped.work);
	const struct pct_mapped_page *page;
	struct extent extent;
	int err;

	while ((page = oldest(&sampler->mapped, PCT_MAPPED_KEPT))) {
		err = get_extent(sampler, page->mm, page->address, &extent);
		/* The next fault has us try again. */
		if (err == -EAGAIN && !oldest(&sampler->mapped, PCT_MAPPED_MAX / 2))
			return;
		if (!err && extent.use.inode && extent.start <= page->address) {
			extent.use.first += (page->address - extent.start) >> PAGE_SHIFT;
			extent.use.last = extent.use.first;
			unmap(sampler, extent.use);
		}
		if (!err)
			put_extent(&extent);
		drop_oldest(&sampler->mapped);
		cond_resched();
	}
}

/* A hook can neither unmap nor sleep, and a fault is quicker than an unmapping. */
static void brake(const struct pct_mapped *mapped)
{
	const u64 start = local_clock();

	while (READ_ONCE(mapped->head) - READ_ONCE(mapped->tail) > BEHIND &&
	       local_clock() - start < BRAKE_NS)
		cpu_relax();
}

void pct_unmap_later(struct pct_sampler *sampler, struct mm_struct *mm, unsigned long address)
{
	struct pct_mapped *mapped = &sampler->mapped;
	unsigned int count;

	raw_spin_lock(&mapped->lock);
	count = mapped->head - mapped->tail;
	if (count < PCT_MAPPED_MAX) {
		mmgrab(mm);
		mapped->pages[mapped->head % PCT_MAPPED_MAX] = (struct pct_mapped_page){ mm, address };
		WRITE_ONCE(mapped->head, mapped->head + 1);
	}
	raw_spin_unlock(&mapped->lock);
	if (count > LATE)
		atomic_long_add(BIT(pct_level(sampler)), &sampler->late);
	if (count >= PCT_MAPPED_KEPT + BATCH)
		queue_work(system_highpri_wq, &mapped->work);
	if (count > BEHIND && count < PCT_MAPPED_MAX && !rt_prio(current->prio))
		brake(mapped);
}

static int sweep_extent(struct pct_sampler *sampler, const struct pct_use *whole)
{
	struct xarray *pages = &whole->inode->i_mapping->i_pages;
	struct pct_use use = *whole;
	unsigned long index;
	int err = 0;

	for (index = whole->first; !err && index <= whole->last; index = use.last + 1) {
		use.first = index;
		if (!xa_find(pages, &index, whole->last, XA_PRESENT))
			break;
		/* A large folio is found at its first page. */
		use.first = max(use.first, index);
		while (use.first <= whole->last && !pct_is_sampled(sampler, use.inode, use.first))
			use.first = (use.first | PCT_CHUNK_MASK) + 1;
		use.last = min(use.first | PCT_CHUNK_MASK, whole->last);
		if (use.first <= use.last)
			unmap(sampler, use);
		err = pct_yield();
	}
	return err;
}

/*
 * Only the tool knows whether a file is worth a thinner sample, so it is asked. A process has
 * @mapped pages mapped, and at most *@passed of them are in the extents that were swept.
 */
static bool fits(struct pct_sampler *sampler, const struct pct_use *use, unsigned long mapped,
		 unsigned long *passed)
{
	const unsigned long pages = min(use->last - use->first + 1, pct_cached_pages(use->inode));
	const unsigned int level = fls_long(min(*passed + pages, mapped) / PCT_SWEEP_PAGES);

	if (level > pct_level(sampler)) {
		pct_put_too_large(sampler, use->inode, min(level, PCT_LEVEL_MAX));
		return false;
	}
	*passed += pages;
	return true;
}

/* One unmapping serves every process that maps the same pages, so @done has those. */
static int sweep_process(struct pct_sampler *sampler, struct mm_struct *mm, struct pct_set *done)
{
	const unsigned long mapped = get_mm_counter(mm, MM_FILEPAGES);
	unsigned long address = 0, passed = 0;
	unsigned int waited = 0;
	struct extent extent;
	int err = 0;

	while (!err) {
		const struct pct_use *use = &extent.use;

		err = get_extent(sampler, mm, address, &extent);
		if (err == -EAGAIN && waited++ < PATIENCE_MS) {
			usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
			err = 0;
			continue;
		}
		if (err)
			return err == -EAGAIN ? err : 0;
		address = extent.end;
		if (use->inode && !pct_is_spared(sampler, use->inode) &&
		    fits(sampler, use, mapped, &passed))
			err = pct_set_add(done, pct_id_of_pair((unsigned long)use->inode + use->kind,
							       use->first * GOLDEN_RATIO_64 + use->last));
		if (err > 0)
			err = sweep_extent(sampler, use);
		put_extent(&extent);
		err = err ?: pct_yield();
	}
	return err;
}

/* Its first thread may have ended. */
static struct mm_struct *grab_mm(struct task_struct *process)
{
	struct mm_struct *mm = NULL;
	struct task_struct *thread;

	for_each_thread(process, thread) {
		task_lock(thread);
		mm = thread->flags & PF_KTHREAD ? NULL : thread->mm;
		if (mm)
			mmgrab(mm);
		task_unlock(thread);
		if (mm)
			break;
	}
	return mm;
}

int pct_unmap_sweep(struct pct_sampler *sampler)
{
	struct pct_set done = {};
	unsigned long skipped = 0;
	int number = 0, err = 0;

	might_sleep();
	while (!err) {
		struct mm_struct *mm = NULL;
		struct task_struct *process;
		struct pid *pid;

		rcu_read_lock();
		pid = find_ge_pid(number + 1, &init_pid_ns);
		number = pid_nr(pid);
		process = pid_task(pid, PIDTYPE_TGID);
		if (process && pct_follows(sampler, process))
			mm = grab_mm(process);
		rcu_read_unlock();
		if (!number)
			break;
		if (mm) {
			err = sweep_process(sampler, mm, &done);
			if (err == -EAGAIN) {
				skipped += get_mm_counter(mm, MM_FILEPAGES);
				err = 0;
			}
			mmdrop(mm);
		}
		err = err ?: pct_yield();
	}
	pct_set_free(&done);
	return err ?: min_t(unsigned long, skipped, INT_MAX);
}

void pct_unmap_init(struct pct_sampler *sampler)
{
	raw_spin_lock_init(&sampler->mapped.lock);
	INIT_WORK(&sampler->mapped.work, unmap_oldest);
}

void pct_unmap_finish(struct pct_sampler *sampler)
{
	cancel_work_sync(&sampler->mapped.work);
	while (oldest(&sampler->mapped, 0))
		drop_oldest(&sampler->mapped);
}
