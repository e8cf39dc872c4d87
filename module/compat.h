/* SPDX-License-Identifier: GPL-2.0 */
/* All differences between kernel versions. features.sh defines the PCT_HAVE_* macros. */
#ifndef _PCT_COMPAT_H
#define _PCT_COMPAT_H

#include <linux/fs.h>
#include <linux/ftrace.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/mm_inline.h>
#include <linux/namei.h>
#include <linux/stacktrace.h>
#include <linux/uio.h>
#include <linux/workqueue.h>

#include "pct_features.h"

#ifdef PCT_HAVE_FOLIO_BATCH_H
#include <linux/folio_batch.h>
#else
#include <linux/pagevec.h>
#endif

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#define PCT_FTRACE_ARGS_FLAG 0
#else
#define PCT_FTRACE_ARGS_FLAG FTRACE_OPS_FL_SAVE_REGS
#endif

static __always_inline unsigned long pct_ftrace_arg(struct ftrace_regs *fregs,
						    unsigned int n)
{
#ifdef PCT_HAVE_FTRACE_GET_ARGUMENT
	return ftrace_regs_get_argument(fregs, n);
#else
	return regs_get_kernel_argument(&fregs->regs, n);
#endif
}

/* On these architectures, the ftrace trampoline reloads the arguments that it saved. */
#define PCT_CAN_SET_ARGS (IS_ENABLED(CONFIG_X86_64) || IS_ENABLED(CONFIG_ARM64))

/* Replaces the second and third arguments of the hooked function. */
static __always_inline void pct_ftrace_set_args(struct ftrace_regs *fregs, unsigned long second,
						unsigned long third)
{
#if defined(CONFIG_X86_64)
	((struct pt_regs *)fregs)->si = second;
	((struct pt_regs *)fregs)->dx = third;
#elif defined(CONFIG_ARM64)
	((unsigned long *)fregs)[1] = second;
	((unsigned long *)fregs)[2] = third;
#endif
}

/* The caller holds the lock of @parent's inode. */
static inline struct dentry *pct_lookup(struct dentry *parent, const char *name)
{
#ifdef PCT_HAVE_LOOKUP_NOPERM
	struct qstr qname = QSTR_INIT(name, strlen(name));

	return lookup_noperm(&qname, parent);
#else
	return lookup_one_len(name, parent, strlen(name));
#endif
}

/* Takes the reference that simple_recursive_removal() drops. */
static inline void pct_instantiate_pinned(struct dentry *dentry,
					  struct inode *inode)
{
#ifdef PCT_HAVE_D_MAKE_PERSISTENT
	d_make_persistent(dentry, inode);
#else
	d_instantiate(dget(dentry), inode);
#endif
}

static inline void pct_inode_init_times(struct inode *inode)
{
#if defined(PCT_HAVE_INODE_INIT_TS)
	simple_inode_init_ts(inode);
#elif defined(PCT_HAVE_INODE_SET_CTIME)
	inode->i_mtime = inode_set_ctime_current(inode);
	inode->i_atime = inode->i_mtime;
#else
	inode->i_ctime = current_time(inode);
	inode->i_mtime = inode->i_ctime;
	inode->i_atime = inode->i_ctime;
#endif
}

static inline unsigned long pct_inode_state(struct inode *inode)
{
#ifdef PCT_HAVE_INODE_STATE_READ
	return inode_state_read_once(inode);
#else
	return READ_ONCE(inode->i_state);
#endif
}

#ifdef PCT_HAVE_D_U
#define PCT_D_ALIAS d_u.d_alias
#else
#define PCT_D_ALIAS d_alias
#endif

/* The caller holds i_lock. */
#define pct_for_each_alias(alias, inode) \
	hlist_for_each_entry(alias, &(inode)->i_dentry, PCT_D_ALIAS)

static inline const struct dentry *pct_first_alias(const struct inode *inode)
{
	return hlist_entry_safe(READ_ONCE(inode->i_dentry.first), struct dentry, PCT_D_ALIAS);
}

/* The child after @child, or with NULL the first. The caller holds the parent's d_lock. */
static inline struct dentry *pct_next_child(const struct dentry *parent, const struct dentry *child)
{
#ifdef PCT_HAVE_D_CHILDREN
	return child ? d_next_sibling(child) : d_first_child(parent);
#else
	struct list_head *next = child ? child->d_child.next : parent->d_subdirs.next;

	return next == &parent->d_subdirs ? NULL : list_entry(next, struct dentry, d_child);
#endif
}

/*
 * Since Linux 6.5, overlayfs may delay the lookup of a file's data until d_real() asks for it.
 * That lookup reads directories, and WARNs if the data is missing. Since 6.9, d_real() can be
 * asked for the metadata instead, which needs no lookup.
 */
#define PCT_LAZY_OVERLAY_DATA	__is_defined(PCT_HAVE_BACKING_FILE_OPEN)
#define PCT_OVERLAY_METADATA	__is_defined(PCT_HAVE_D_REAL_TYPE)

/*
 * Returns the underlying inode of @dentry without doing I/O. @lazy is the result of
 * pct_overlay_is_lazy(). If @lazy is set, the result may be an inode with no pages: the
 * metadata inode, or the overlay's own.
 */
static inline struct inode *pct_real_inode_nowait(struct dentry *dentry, bool lazy)
{
#ifdef PCT_HAVE_D_REAL_TYPE
	return d_inode(d_real(dentry, D_REAL_METADATA));
#else
	return lazy ? d_inode(dentry) : d_real_inode(dentry);
#endif
}

/* The same for an open regular @file of an overlay, not opened with O_PATH. Does not sleep. */
static inline struct inode *pct_real_inode_of_file(struct file *file)
{
#ifdef PCT_HAVE_D_REAL_TYPE
	return pct_real_inode_nowait(file->f_path.dentry, true);
#else
	/*
	 * With verity=on, d_real() can sleep even for an open file. Up to Linux 6.12,
	 * private_data is the file in the underlying layer.
	 */
	while (file_inode(file)->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC)
		file = file->private_data;
	return file_inode(file);
#endif
}

/* The dentry that user space opened. For a file under an overlay, that is the overlay's. */
static inline const struct dentry *pct_opened_dentry(struct file *file)
{
#ifdef PCT_HAVE_FILE_USER_PATH
	return file_user_path(file)->dentry;
#else
	return file->f_path.dentry;
#endif
}

/* The pipe that @iter fills, on kernels where splice(2) goes through ->read_iter(). */
static inline struct pipe_inode_info *pct_iter_pipe(const struct iov_iter *iter)
{
#ifdef PCT_HAVE_ITER_PIPE
	return iov_iter_is_pipe(iter) ? iter->pipe : NULL;
#else
	return NULL;
#endif
}

#define PCT_SPLICE_IS_READ __is_defined(PCT_HAVE_ITER_PIPE)

/* The prototypes of probes for the vmscan tracepoints that begin and end a pass of reclaim. */
#ifdef PCT_HAVE_RECLAIM_TRACES_MEMCG
#define PCT_RECLAIM_BEGIN_PROBE(name) \
	void name(void *unused, gfp_t gfp_flags, int order, struct mem_cgroup *memcg)
#define PCT_RECLAIM_END_PROBE(name) \
	void name(void *unused, unsigned long nr_reclaimed, struct mem_cgroup *memcg)
#else
#define PCT_RECLAIM_BEGIN_PROBE(name)	void name(void *unused, int order, gfp_t gfp_flags)
#define PCT_RECLAIM_END_PROBE(name)	void name(void *unused, unsigned long nr_reclaimed)
#endif

/* Like the checks of rcu_dereference(), this costs nothing without lockdep. */
#define pct_assert_rcu() RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "pagecache_trace: needs RCU")

/*
 * Disables preemption, which also starts an RCU read-side critical section. With preemptible
 * RCU, rcu_read_lock() and rcu_read_unlock() would be two function calls, a tenth of the cost
 * of counting a hit.
 */
static __always_inline void pct_pin_cpu(void) __acquires(RCU)
{
	preempt_disable();
	__acquire(RCU);
	rcu_lock_acquire(&rcu_lock_map);
}

static __always_inline void pct_unpin_cpu(void) __releases(RCU)
{
	rcu_lock_release(&rcu_lock_map);
	__release(RCU);
	preempt_enable();
}

/* Unbound workers stay off the CPUs that are isolated for real-time work. */
#ifdef PCT_HAVE_SYSTEM_DFL_WQ
#define PCT_UNBOUND_WQ system_dfl_wq
#else
#define PCT_UNBOUND_WQ system_unbound_wq
#endif

/*
 * Saves the stack trace of @task, which must be unable to wake up. Returns 0 on kernels that do
 * not export stack_trace_save_tsk().
 */
static inline unsigned int pct_stack_of(struct task_struct *task, unsigned long *addresses,
					unsigned int size)
{
#ifdef PCT_HAVE_STACK_OF_TASK
	return stack_trace_save_tsk(task, addresses, size, 0);
#else
	return 0;
#endif
}

/*
 * How far the path lookup of @task has got, or NULL if it is in none. struct nameidata is private
 * to fs/namei.c, but has always begun with this member.
 */
static inline const struct path *pct_lookup_position(const struct task_struct *task)
{
	return IS_ENABLED(CONFIG_RANDSTRUCT) ? NULL : (const struct path *)task->nameidata;
}

/* Whether the kernel counts @task as stalled on memory. Always false if PSI is disabled. */
static inline bool pct_in_memstall(const struct task_struct *task)
{
#ifdef CONFIG_PSI
	return task->in_memstall;
#else
	return false;
#endif
}

/* These identify the current read or write: the kernel increments them when it returns. */
#ifdef CONFIG_TASK_XACCT
#define pct_read_serial()	((u32)current->ioac.syscr)
#define pct_write_serial()	((u32)current->ioac.syscw)
#else
#define pct_read_serial()	0U
#define pct_write_serial()	0U
#endif

/* The PG_* bits. Unlike folio_test_*(), this is safe on a folio that has been freed. */
static inline unsigned long pct_folio_flags(const struct folio *folio)
{
	/* Newer kernels wrap the word in a structure. */
	return READ_ONCE(*(const unsigned long *)&folio->flags);
}

/* As /proc/kpagecount, for page @n of a page cache folio. */
static inline int pct_page_mapcount(struct folio *folio, unsigned long n)
{
#if defined(PCT_HAVE_PAGE_MAPCOUNT)
	return page_mapcount(folio_page(folio, n));
#elif defined(CONFIG_NO_PAGE_MAPCOUNT)
	return DIV_ROUND_UP(folio_mapcount(folio), folio_nr_pages(folio));
#else
	return atomic_read(&folio_page(folio, n)->_mapcount) + 1 +
	       (folio_test_large(folio) ? folio_entire_mapcount(folio) : 0);
#endif
}

/* Whether reclaim counts the accesses that are made through @vma. */
static inline bool pct_vma_has_recency(struct vm_area_struct *vma)
{
#ifdef PCT_HAVE_VMA_HAS_RECENCY
	return vma_has_recency(vma);
#else
	return !(vma->vm_flags & VM_SEQ_READ);
#endif
}

/*
 * Since Linux 6.18, a fault maps a whole large folio. No header shows that, so this tests the
 * type of folio->flags, which changed in the same release.
 */
#define PCT_MAPS_WHOLE_FOLIOS __is_defined(PCT_HAVE_MEMDESC_FLAGS)

/*
 * Since Linux 7.2, only the faulting page counts against mmap_miss. No header shows that, so
 * this is the only feature that is detected by version number. It affects only predictions.
 */
#define PCT_FAULT_IS_ONE_HIT __is_defined(PCT_HAVE_LINUX_7_2)

/* Linux 6.14 changed how MGLRU places and protects folios. */
#define PCT_REVISED_MGLRU __is_defined(PCT_HAVE_LRU_GEN_FOLIO_SEQ)

#endif /* _PCT_COMPAT_H */
