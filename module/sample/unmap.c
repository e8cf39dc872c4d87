// SPDX-License-Identifier: GPL-2.0
/*
 * An access to a mapped page runs no kernel code. To observe such accesses, a sampled page is
 * unmapped, as reclaim would do, so that the next access is a minor fault. The page itself
 * stays in the cache.
 *
 * Only the last PCT_MAPPED_KEPT faulted pages stay mapped. The accesses that this hides are
 * hits in any much larger cache, however fast the program runs. Unmapping on a timer would
 * instead hide more accesses the faster the program ran.
 *
 * Every process that maps a page is charged for its unmapping, whether or not that process is
 * being sampled. If one of them is over its budget, the page stays mapped until a later sweep,
 * and the tool is told.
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

#include "compat.h"
#include "lib/identity.h"
#include "lib/set.h"
#include "limits.h"
#include "sample/unmap.h"
#include "walk/inodes.h"

#define VM_UNTOUCHABLE	(VM_LOCKED | VM_IO | VM_PFNMAP | VM_MIXEDMAP)
/* The worker is woken for this many pages at a time. */
#define BATCH		16
/*
 * With more than BEHIND pages mapped, a fault spins to let the worker catch up. With more than
 * LATE, accesses are reported as missed.
 */
#define BEHIND		(2 * PCT_MAPPED_KEPT)
#define LATE		(8 * PCT_MAPPED_KEPT)
#define SPIN_NS		(50 * NSEC_PER_USEC)
/* Milliseconds for which a sweep waits for a process's mmap_lock. */
#define LOCK_TIMEOUT_MS	20
/* The two newest faults stay mapped whatever their size: one instruction can need both. */
#define FAULTS_KEPT	2
/* The pages that a read fault maps by default, and the cost of a write fault in read faults. */
#define FAULT_AROUND	max(SZ_64K >> PAGE_SHIFT, 1)
#define WRITE_FAULT	3
/* The most segments between a program's data segment and its code. */
#define SEGMENTS_MAX	4

/* The kernel's own search of i_mmap is not exported. */
#define VMA_FIRST(vma)	((vma)->vm_pgoff)
#define VMA_LAST(vma)	((vma)->vm_pgoff + vma_pages(vma) - 1)
INTERVAL_TREE_DEFINE(struct vm_area_struct, shared.rb, unsigned long, shared.rb_subtree_last,
		     VMA_FIRST, VMA_LAST, static __maybe_unused, vmas)

#define for_each_vma_of(vma, mapping, first, last)			\
	for (vma = vmas_iter_first(&(mapping)->i_mmap, first, last); vma; \
	     vma = vmas_iter_next(vma, first, last))

/* The file range of a VMA. It holds the inode, not the file, which would keep a flock(2) alive. */
struct extent {
	struct pct_access access;
	unsigned long start, end;
};

bool pct_is_cache(struct address_space *mapping)
{
	return !shmem_mapping(mapping) && !mapping_unevictable(mapping) && !IS_DAX(mapping->host);
}

/* Whether the adjacent VMAs of the same file, @above or below @vma, include executable code. */
static bool leads_to_code(const struct vm_area_struct *vma, bool above)
{
	const struct vm_area_struct *next = vma;
	unsigned int i;

	for (i = 0; i < SEGMENTS_MAX; i++) {
		next = mtree_load(&vma->vm_mm->mm_mt,
				  above ? READ_ONCE(next->vm_end) : READ_ONCE(next->vm_start) - 1);
		if (!next || READ_ONCE(next->vm_file) != vma->vm_file)
			break;
		if (next->vm_flags & VM_EXEC)
			return true;
	}
	return false;
}

/* A program's constants are mapped next to its code, and are accessed as often. */
static bool is_program(const struct vm_area_struct *vma)
{
	return vma->vm_flags & VM_EXEC ||
	       (!(vma->vm_flags & VM_MAYSHARE) &&
		(leads_to_code(vma, false) || leads_to_code(vma, true)));
}

enum pct_access_kind pct_kind_of_vma(const struct pct_sampler *sampler,
				  const struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_UNTOUCHABLE)
		return PCT_ACCESS_UNSEEN;
	if (is_program(vma))
		return PCT_ACCESS_PROGRAM;
	return sampler->unmaps ? PCT_ACCESS_FAULT : PCT_ACCESS_UNSEEN;
}

/* This does not test for ->map_pages(), which CephFS and OCFS2 lack. */
static bool maps_cache(const struct vm_area_struct *vma)
{
	return vma->vm_file && vma->vm_ops && vma->vm_ops->fault &&
	       vma->vm_file->f_mapping->a_ops->read_folio && pct_is_cache(vma->vm_file->f_mapping);
}

void pct_widen_to_folio(struct pct_access *access)
{
	struct xarray *pages = &access->inode->i_mapping->i_pages;
	unsigned long nr;

	if (!PCT_MAPS_WHOLE_FOLIOS || xa_is_value(xa_load(pages, access->first)))
		return;
	nr = BIT(xa_get_order(pages, access->first));
	/* A folio that reaches past the end of the file is mapped page by page. */
	if (round_up(access->first + 1, nr) >
	    DIV_ROUND_UP_ULL(i_size_read(access->inode), PAGE_SIZE))
		return;
	access->first = round_down(access->first, nr);
	access->last = access->first + nr - 1;
}

/*
 * Gets the first extent of @mm that ends after @address, or returns -ENOENT if there is none. A
 * process can sleep on a dead disk while holding mmap_lock, so this only trylocks, and returns
 * -EAGAIN if that fails. The extent is sampled as for @cgroup.
 */
static int get_extent(const struct pct_sampler *sampler, struct mm_struct *mm, u64 cgroup,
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
		extent->access.inode = vma->vm_file->f_mapping->host;
		extent->access.first = VMA_FIRST(vma);
		extent->access.last = VMA_LAST(vma);
		pct_set_cgroup(sampler, &extent->access, cgroup);
		rcu_read_lock();
		extent->access.kind = pct_kind_of_vma(sampler, vma);
		rcu_read_unlock();
		atomic_inc(&extent->access.inode->i_sb->s_active);
		ihold(extent->access.inode);
	}
	mmap_read_unlock(mm);
put_mm:
	mmput(mm);
	return err;
}

static void put_extent(const struct extent *extent)
{
	struct super_block *sb = extent->access.inode ? extent->access.inode->i_sb : NULL;

	iput(extent->access.inode);
	if (sb)
		deactivate_super(sb);
}

/* The most faults needed to map @nr pages of @vma again, if fault-around is not narrowed. */
static unsigned int faults_for(const struct vm_area_struct *vma, unsigned int nr)
{
	if ((vma->vm_flags & VM_SHARED && vma->vm_flags & VM_WRITE) || !vma->vm_ops->map_pages)
		return nr;
	return DIV_ROUND_UP(nr, FAULT_AROUND);
}

/*
 * Charges every process that maps the pages of @access for unmapping @nr of them, and returns
 * PCT_ACCESS_FAULT. If the pages must stay mapped, charges nobody and returns the reason.
 */
static enum pct_access_kind charge_mappers(struct pct_sampler *sampler,
					const struct pct_access *access,
					unsigned int nr, enum pct_credit credit)
{
	struct address_space *mapping = access->inode->i_mapping;
	enum pct_access_kind kind = PCT_ACCESS_FAULT;
	struct vm_area_struct *vma;

	if (!sampler->unmaps)
		return PCT_ACCESS_UNSEEN;
	i_mmap_lock_read(mapping);
	for_each_vma_of(vma, mapping, access->first, access->last) {
		if (vma->vm_flags & VM_UNTOUCHABLE) {
			kind = PCT_ACCESS_UNSEEN;
			break;
		}
		if (kind == PCT_ACCESS_FAULT &&
		    !pct_budget_allows(&sampler->budget, vma->vm_mm, credit))
			kind = PCT_ACCESS_THROTTLED;
	}
	if (kind == PCT_ACCESS_FAULT)
		for_each_vma_of(vma, mapping, access->first, access->last)
			pct_budget_charge(&sampler->budget, vma->vm_mm, faults_for(vma, nr));
	i_mmap_unlock_read(mapping);
	return kind;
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

/* The address range in which one VMA has mlocked the pages of a file. */
struct mlocked {
	struct mm_struct *mm;
	unsigned long start, end;
};

static bool comes_before(const struct mlocked *a, const struct mlocked *b)
{
	return a->mm != b->mm ? (unsigned long)a->mm < (unsigned long)b->mm : a->start < b->start;
}

/* Advances @mlocked to the next range, and holds its mm by mmgrab(). Returns false at the end. */
static bool next_mlocked(const struct pct_access *access, struct mlocked *mlocked)
{
	struct address_space *mapping = access->inode->i_mapping;
	struct vm_area_struct *vma;
	struct mlocked next = {};

	i_mmap_lock_read(mapping);
	for_each_vma_of(vma, mapping, access->first, access->last) {
		const unsigned long zero = vma->vm_start - (vma->vm_pgoff << PAGE_SHIFT);
		const struct mlocked found = {
			.mm = vma->vm_mm,
			.start = zero + (max(access->first, VMA_FIRST(vma)) << PAGE_SHIFT),
			.end = zero + ((min(access->last, VMA_LAST(vma)) + 1) << PAGE_SHIFT),
		};

		if (vma->vm_flags & VM_LOCKED && comes_before(mlocked, &found) &&
		    (!next.mm || comes_before(&found, &next)))
			next = found;
	}
	if (next.mm)
		mmgrab(next.mm);
	i_mmap_unlock_read(mapping);
	*mlocked = next;
	return next.mm;
}

/*
 * No lock of the mapping excludes an mlock(2) between our check and the unmapping. But mlock(2)
 * sets VM_LOCKED before it maps the pages, so either we see the flag here and map them again,
 * or mlock(2) maps them itself.
 */
static void restore_locks(const struct pct_access *access)
{
	struct mlocked mlocked = {};

	while (next_mlocked(access, &mlocked)) {
		if (mmget_not_zero(mlocked.mm)) {
			map_again(mlocked.mm, mlocked.start, mlocked.end);
			mmput(mlocked.mm);
		}
		mmdrop(mlocked.mm);
	}
}

/*
 * Sets a bit for each page of @access that any process has mapped. @access lies in one chunk,
 * and bit 0 is its first page.
 */
static void find_mapped(const struct pct_access *access, unsigned long *mapped)
{
	pgoff_t next = access->first, index;
	struct folio_batch batch;
	unsigned int i;

	bitmap_zero(mapped, PCT_CHUNK_PAGES);
	folio_batch_init(&batch);
	while (next <= access->last &&
	       filemap_get_folios(access->inode->i_mapping, &next, access->last, &batch)) {
		for (i = 0; i < folio_batch_count(&batch); i++) {
			struct folio *folio = batch.folios[i];
			const pgoff_t last = min(access->last, folio_next_index(folio) - 1);

			for (index = max(access->first, folio->index); index <= last; index++)
				if (pct_page_mapcount(folio, index - folio->index) > 0)
					__set_bit(index - access->first, mapped);
		}
		folio_batch_release(&batch);
	}
}

/*
 * Unmaps the pages of @access, which lies in one chunk, except for private copies. Returns
 * whether any were unmapped. Pages that must stay mapped are reported to the tool.
 */
static bool unmap_chunk(struct pct_sampler *sampler, const struct pct_access *access,
			enum pct_credit credit)
{
	DECLARE_BITMAP(mapped, PCT_CHUNK_PAGES);
	struct pct_access run = *access;
	unsigned int start, end;

	find_mapped(access, mapped);
	if (bitmap_empty(mapped, PCT_CHUNK_PAGES))
		return false;
	run.kind = charge_mappers(sampler, access, bitmap_weight(mapped, PCT_CHUNK_PAGES), credit);
	if (run.kind == PCT_ACCESS_FAULT) {
		unmap_mapping_pages(access->inode->i_mapping, access->first,
				    access->last - access->first + 1, false);
		restore_locks(access);
		return true;
	}
	if (access->kind != PCT_ACCESS_FAULT)
		run.kind = access->kind;
	rcu_read_lock();
	for_each_set_bitrange(start, end, mapped, PCT_CHUNK_PAGES) {
		run.first = access->first + start;
		run.last = access->first + end - 1;
		pct_put_access(sampler, &run);
	}
	rcu_read_unlock();
	return false;
}

/*
 * Unmaps the sampled pages of the folio that was faulted in at @address. Returns whether any
 * were unmapped.
 */
static bool unmap_faulted(struct pct_sampler *sampler, const struct extent *extent,
			  unsigned long address)
{
	struct pct_access folio = extent->access, access = extent->access;
	bool unmapped = false;

	folio.first += (address - extent->start) >> PAGE_SHIFT;
	folio.last = folio.first;
	pct_widen_to_folio(&folio);
	for (access.first = folio.first; access.first <= folio.last;
	     access.first = access.last + 1) {
		access.last = min(access.first | PCT_CHUNK_MASK, folio.last);
		if (pct_is_sampled(&access, access.first))
			unmapped |= unmap_chunk(sampler, &access, PCT_NO_OVERDRAFT);
	}
	return unmapped;
}

/* Where the accesses themselves are counted, those to the hottest pages must not be hidden. */
static unsigned int pages_kept(const struct pct_sampler *sampler)
{
	return sampler->file ? 0 : PCT_MAPPED_KEPT;
}

/* Whether the worker is to keep up with the faults. */
static bool is_prompt(const struct pct_sampler *sampler)
{
	return sampler->file || !pct_budget_is_limited(&sampler->budget);
}

/* The oldest entry, if more than @kept pages are mapped. Only one thread removes entries. */
static struct pct_mapped_page *oldest(struct pct_mapped *mapped, unsigned int kept)
{
	bool found;

	raw_spin_lock(&mapped->lock);
	found = mapped->nr_pages > kept && mapped->head - mapped->tail > FAULTS_KEPT;
	raw_spin_unlock(&mapped->lock);
	return found ? &mapped->pages[mapped->tail % PCT_MAPPED_MAX] : NULL;
}

static void drop_oldest(struct pct_mapped *mapped)
{
	const struct pct_mapped_page *page = &mapped->pages[mapped->tail % PCT_MAPPED_MAX];

	mmdrop(page->mm);
	raw_spin_lock(&mapped->lock);
	WRITE_ONCE(mapped->nr_pages, mapped->nr_pages - page->nr_pages);
	mapped->tail++;
	raw_spin_unlock(&mapped->lock);
}

/*
 * A prompt worker is a real-time thread on the CPU where the faults happen.
 * So it runs as soon as a fault returns, and its time is taken from the sampled task.
 */
static void follow_faults(struct pct_mapped *mapped)
{
	const unsigned int cpu = READ_ONCE(mapped->cpu);

	if (cpu == raw_smp_processor_id() || time_is_after_eq_jiffies(mapped->moved_at))
		return;
	set_cpus_allowed_ptr(current, cpumask_of(cpu));
	mapped->moved_at = jiffies;
}

static void unmap_oldest(struct kthread_work *work)
{
	struct pct_sampler *sampler = container_of(work, struct pct_sampler, mapped.work);
	const struct pct_mapped_page *page;
	struct extent extent;
	int err;

	while (!READ_ONCE(sampler->mapped.is_held) &&
	       (page = oldest(&sampler->mapped, pages_kept(sampler)))) {
		const u64 start = ktime_get_ns();

		if (is_prompt(sampler))
			follow_faults(&sampler->mapped);
		err = get_extent(sampler, page->mm, page->cgroup, page->address, &extent);
		/* The next fault queues this work again. */
		if (err == -EAGAIN && !oldest(&sampler->mapped, PCT_MAPPED_MAX / 2))
			return;
		if (!err && extent.access.inode && extent.start <= page->address &&
		    unmap_faulted(sampler, &extent, page->address))
			pct_budget_calibrate(&sampler->budget,
					     div_u64(ktime_get_ns() - start,
						     DIV_ROUND_UP(page->nr_pages, FAULT_AROUND)));
		if (!err)
			put_extent(&extent);
		drop_oldest(&sampler->mapped);
		cond_resched();
	}
}

/* A hook can neither unmap nor sleep, so it spins when faults on other CPUs outrun the worker. */
static void wait_for_worker(const struct pct_mapped *mapped, unsigned int faults)
{
	const u64 start = local_clock();

	while (READ_ONCE(mapped->nr_pages) > BEHIND && !need_resched() &&
	       local_clock() - start < faults * SPIN_NS)
		cpu_relax();
}

/* With an overhead limit, faults do not wait for the worker, so the queue can fill up. */
bool pct_can_unmap_later(const struct pct_sampler *sampler, struct mm_struct *mm)
{
	if (!pct_budget_is_limited(&sampler->budget))
		return true;
	return READ_ONCE(sampler->mapped.nr_pages) < PCT_MAPPED_MAX &&
	       pct_budget_allows(&sampler->budget, mm, PCT_OVERDRAFT);
}

void pct_unmap_later(struct pct_sampler *sampler, const struct vm_fault *vmf,
		     const struct pct_access *access)
{
	const struct pct_mapped_page page = {
		vmf->vma->vm_mm, vmf->address, access->cgroup, pct_count_sampled(access) ?: 1
	};
	struct pct_mapped *mapped = &sampler->mapped;
	const unsigned int faults = DIV_ROUND_UP(page.nr_pages, FAULT_AROUND);
	unsigned int count, nr_pages;

	pct_budget_charge(&sampler->budget, page.mm,
			  faults * (vmf->flags & FAULT_FLAG_WRITE ? WRITE_FAULT : 1));
	raw_spin_lock(&mapped->lock);
	count = mapped->head - mapped->tail;
	nr_pages = mapped->nr_pages;
	if (count < PCT_MAPPED_MAX) {
		mmgrab(page.mm);
		mapped->pages[mapped->head % PCT_MAPPED_MAX] = page;
		mapped->head++;
		WRITE_ONCE(mapped->nr_pages, nr_pages + page.nr_pages);
		WRITE_ONCE(mapped->cpu, smp_processor_id());
	}
	raw_spin_unlock(&mapped->lock);
	if (count < FAULTS_KEPT || READ_ONCE(mapped->is_held))
		return;
	if (nr_pages > LATE && count > FAULTS_KEPT)
		atomic_long_add(BIT(access->level), &sampler->late);
	if (nr_pages + page.nr_pages > pages_kept(sampler) + BATCH)
		kthread_queue_work(mapped->worker, &mapped->work);
	if (nr_pages > BEHIND && count < PCT_MAPPED_MAX && !rt_prio(current->prio) &&
	    is_prompt(sampler))
		wait_for_worker(mapped, faults);
}

static int sweep_extent(struct pct_sampler *sampler, const struct pct_access *whole)
{
	struct xarray *pages = &whole->inode->i_mapping->i_pages;
	struct pct_access access = *whole;
	unsigned long index;
	int err = 0;

	for (index = whole->first; !err && index <= whole->last; index = access.last + 1) {
		access.first = index;
		if (!xa_find(pages, &index, whole->last, XA_PRESENT))
			break;
		/* A large folio is found at its first page. */
		access.first = max(access.first, index);
		while (access.first <= whole->last && !pct_is_sampled(&access, access.first))
			access.first = (access.first | PCT_CHUNK_MASK) + 1;
		access.last = min(access.first | PCT_CHUNK_MASK, whole->last);
		if (access.first <= access.last)
			unmap_chunk(sampler, &access, PCT_OVERDRAFT);
		err = pct_yield();
	}
	return err;
}

/*
 * Whether a sweep can cover @access at the current level. If not, the tool is told, because
 * only the tool knows whether the file is worth raising the level. The process has @mapped
 * pages mapped, of which at most *@swept are in the extents that were already swept.
 */
static bool fits(struct pct_sampler *sampler, const struct pct_access *access, unsigned long mapped,
		 unsigned long *swept)
{
	const unsigned long pages = min(access->last - access->first + 1,
					pct_cached_pages(access->inode));
	const unsigned int level = fls_long(min(*swept + pages, mapped) / PCT_SWEEP_PAGES);

	if (level > access->level && !sampler->file) {
		pct_put_too_large(sampler, *access, min(level, PCT_LEVEL_MAX));
		return false;
	}
	*swept += pages;
	return true;
}

/* Cgroups that have their own levels also have their own samples of a shared file. */
static __always_inline u64 extent_id(const struct pct_access *access)
{
	const u64 id = pct_id_of_pair((unsigned long)access->inode + access->kind,
				      access->first * GOLDEN_RATIO_64 + access->last);

	return pct_id_of_pair(id, (unsigned long)access->rate);
}

/* An unmapping affects every process that maps the pages, so @done records the swept extents. */
static int sweep_process(struct pct_sampler *sampler, struct mm_struct *mm, u64 cgroup,
			 struct pct_set *done)
{
	const unsigned long mapped = get_mm_counter(mm, MM_FILEPAGES);
	unsigned long address = 0, swept = 0;
	unsigned int waited = 0;
	struct extent extent;
	int err = 0;

	while (!err) {
		const struct pct_access *access = &extent.access;

		err = get_extent(sampler, mm, cgroup, address, &extent);
		if (err == -EAGAIN && waited++ < LOCK_TIMEOUT_MS) {
			usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
			err = 0;
			continue;
		}
		if (err)
			return err == -EAGAIN ? err : 0;
		address = extent.end;
		if (access->inode && !pct_is_excluded(sampler, access->inode) &&
		    fits(sampler, access, mapped, &swept))
			err = pct_set_add(done, extent_id(access));
		if (err > 0)
			err = sweep_extent(sampler, access);
		put_extent(&extent);
		err = err ?: pct_yield();
	}
	return err;
}

/* The group leader may have exited, so try every thread. */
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
	WRITE_ONCE(sampler->mapped.is_held,
		   sampler->file && pct_budget_is_limited(&sampler->budget));
	while (!err) {
		struct mm_struct *mm = NULL;
		struct task_struct *process;
		struct pid *pid;
		u64 cgroup = 0;

		rcu_read_lock();
		pid = find_ge_pid(number + 1, &init_pid_ns);
		number = pid_nr(pid);
		process = pid_task(pid, PIDTYPE_TGID);
		if (process && pct_samples_task(sampler, process)) {
			mm = grab_mm(process);
			cgroup = cgroup_id(pct_task_cgroup(process));
		}
		rcu_read_unlock();
		if (!number)
			break;
		if (mm) {
			err = sweep_process(sampler, mm, cgroup, &done);
			if (err == -EAGAIN) {
				skipped += get_mm_counter(mm, MM_FILEPAGES);
				err = 0;
			}
			mmdrop(mm);
		}
		err = err ?: pct_yield();
	}
	pct_set_free(&done);
	WRITE_ONCE(sampler->mapped.is_held, false);
	kthread_queue_work(sampler->mapped.worker, &sampler->mapped.work);
	return err ?: min_t(unsigned long, skipped, INT_MAX);
}

void pct_unmap_set_priority(struct pct_sampler *sampler)
{
	if (!is_prompt(sampler))
		sched_set_normal(sampler->mapped.worker->task, 0);
	else
		sched_set_fifo_low(sampler->mapped.worker->task);
}

int pct_unmap_init(struct pct_sampler *sampler)
{
	struct pct_mapped *mapped = &sampler->mapped;

	raw_spin_lock_init(&mapped->lock);
	kthread_init_work(&mapped->work, unmap_oldest);
	mapped->moved_at = jiffies - 1;
	mapped->worker = kthread_create_worker(0, "pagecache_unmap");
	if (IS_ERR(mapped->worker))
		return PTR_ERR(mapped->worker);
	pct_unmap_set_priority(sampler);
	/* Since Linux 6.14, a new worker is not started. */
	wake_up_process(mapped->worker->task);
	return 0;
}

void pct_unmap_finish(struct pct_sampler *sampler)
{
	kthread_destroy_worker(sampler->mapped.worker);
	while (sampler->mapped.head != sampler->mapped.tail)
		drop_oldest(&sampler->mapped);
}
