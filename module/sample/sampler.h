/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_SAMPLER_H
#define _PCT_SAMPLER_H

#include <linux/jump_label.h>
#include <linux/kthread.h>
#include <linux/rculist.h>

#include "compat.h"
#include "count/entries.h"
#include "lib/cgroups.h"
#include "limits.h"
#include "sample/budget.h"
#include "sample/rates.h"

#define PCT_CHUNK_MASK	((pgoff_t)PCT_CHUNK_PAGES - 1)
#define PCT_SCAN_BITS	8

/* The samples of one of a counter's intervals, in the order in which they were taken. */
struct pct_samples {
	struct pct_sample *at;
	/* Both keep counting after the buffer is full. */
	atomic_long_t used, lost;
};

/* A FIFO of the pages that faults have mapped. Each entry holds its mm by mmgrab(). */
struct pct_mapped {
	raw_spinlock_t lock;
	unsigned int head, tail;
	/* The sum of @nr_pages over the entries. */
	unsigned int nr_pages;
	/*
	 * A sweep of the one sampled file is under way. Its first pages must not be counted, nor
	 * use up the budget, while its last ones are still mapped.
	 */
	bool is_held;
	struct kthread_worker *worker;
	struct kthread_work work;
	/* The CPU of the last fault, and the time in jiffies when the worker last changed CPUs. */
	unsigned int cpu;
	unsigned long moved_at;
	struct pct_mapped_page {
		struct mm_struct *mm;
		unsigned long address;
		u64 cgroup;
		/* The number of sampled pages that the fault mapped. */
		unsigned int nr_pages;
	} *pages;
};

/* Passes the accesses to a sample of pages to the tool, which simulates caches with them. */
struct pct_sampler {
	struct list_head list;
	/* For a cgroup that has no entry in @rates. It never decreases. */
	unsigned int level;
	struct pct_rates rates;
	struct pct_counter *counter;
	/* With @by_cgroup, only tasks in or below these cgroups are sampled. 0 is a free slot. */
	u64 cgroups[PCT_CGROUPS_MAX];
	unsigned int nr_cgroups;
	bool by_cgroup;
	bool unmaps;
	/* Unless 0, the id of the only file that is sampled. */
	u64 file;
	/* A direct-mapped hash table of the ids of files that are not to be unmapped. */
	u64 *excluded;
	struct pct_budget budget;
	struct pct_samples samples[2] ____cacheline_aligned;
	struct pct_mapped mapped;
	atomic_long_t late;
	/*
	 * Indexed by a hash of the thread: the page after the folio of its last fault, if the
	 * thread may be scanning sequentially.
	 */
	pgoff_t scans[1 << PCT_SCAN_BITS];
};

/* One access to a range of pages, of which each sampler takes those in its sample. */
struct pct_access {
	struct inode *inode;
	/* The file through which the current task accessed the pages, or NULL. */
	struct file *file;
	pgoff_t first, last;
	enum pct_access_kind kind;
	unsigned int flags;
	/* Set by pct_set_cgroup(). One chunk in 2^@level is sampled. @rate may be NULL. */
	unsigned int level;
	u64 cgroup;
	struct pct_rate *rate;
};

DECLARE_STATIC_KEY_FALSE(pct_sampling);
/*
 * A direct-mapped cache of the lowest level at which any sampler samples a cgroup. Each word holds
 * the cgroup's id above the level.
 */
#define PCT_LEVEL_BITS		6
#define PCT_LOWEST_BITS		12
extern u64 pct_lowest_levels[BIT(PCT_LOWEST_BITS)];
/* Read under RCU. */
extern struct list_head pct_samplers;

#define pct_is_sampling()		static_branch_unlikely(&pct_sampling)
#define pct_for_each_sampler(sampler)	list_for_each_entry_rcu(sampler, &pct_samplers, list)

static __always_inline void pct_set_cgroup(const struct pct_sampler *sampler,
					   struct pct_access *access, u64 cgroup)
{
	access->cgroup = cgroup;
	access->rate = pct_rate_get(&sampler->rates, cgroup);
	access->level = access->rate ? READ_ONCE(access->rate->level) : READ_ONCE(sampler->level);
}

/* Needs RCU. */
static __always_inline u64 pct_current_cgroup_id(void)
{
	return cgroup_id(pct_task_cgroup(current));
}

/*
 * Multiples of an irrational number are spread more evenly than hash values. So any range of a
 * file, and any run of inode numbers, gets very nearly its share of the sample.
 */
static __always_inline u64 pct_chunk_rank(const struct inode *inode, pgoff_t index)
{
	const u64 root_of_2 = 0x6a09e667f3bcc909, root_of_3 = 0xbb67ae8584caa73b;

	return index / PCT_CHUNK_PAGES * GOLDEN_RATIO_64 + inode->i_ino * root_of_2 +
	       inode->i_sb->s_dev * root_of_3;
}

static __always_inline bool pct_is_sampled(const struct pct_access *access, pgoff_t index)
{
	return pct_chunk_rank(access->inode, index) <= U64_MAX >> access->level;
}

/* Returns how many pages of @access are in sampled chunks. */
static __always_inline unsigned long pct_count_sampled(const struct pct_access *access)
{
	unsigned long count = 0;
	pgoff_t index;

	for (index = access->first; index <= access->last; index = (index | PCT_CHUNK_MASK) + 1)
		if (pct_is_sampled(access, index))
			count += min(index | PCT_CHUNK_MASK, access->last) - index + 1;
	return count;
}

static __always_inline u64 *pct_lowest_level(u64 cgroup)
{
	return &pct_lowest_levels[hash_64(cgroup, PCT_LOWEST_BITS)];
}

/* A quick filter that rules out most accesses of the current task. */
static __always_inline bool pct_may_be_sampled(const struct inode *inode, pgoff_t first,
					       pgoff_t last)
{
	u64 cgroup, level;

	pct_pin_cpu();
	cgroup = pct_current_cgroup_id();
	pct_unpin_cpu();
	level = READ_ONCE(*pct_lowest_level(cgroup)) ^ cgroup << PCT_LEVEL_BITS;
	return unlikely(level >> PCT_LEVEL_BITS || (first ^ last) > PCT_CHUNK_MASK ||
			pct_chunk_rank(inode, first) <= U64_MAX >> level);
}

/* The caller serializes these for each sampler. */
struct pct_sampler *pct_sampler_create(struct pct_counter *counter,
				       const struct pct_start_request *request);
void pct_sampler_start(struct pct_sampler *sampler);
/* A pct_flush_fn. */
int pct_sampler_flush(void *sampler, const struct pct_interval *old,
		      struct pct_flush_request *request);
void pct_sampler_set_level(struct pct_sampler *sampler, u64 cgroup, unsigned int level);
int pct_sampler_replace_cgroup(struct pct_sampler *sampler, u64 old, u64 new);
void pct_sampler_exclude(struct pct_sampler *sampler, u64 file, bool excluded);
/* Returns once no hook uses the sampler. */
void pct_sampler_stop(struct pct_sampler *sampler);
void pct_sampler_destroy(struct pct_sampler *sampler);

/* These run in any context. */
void pct_put_too_large(struct pct_sampler *sampler, struct pct_access access, unsigned int level);
bool pct_sampler_wants_flush(const struct pct_sampler *sampler);
bool pct_sampler_is_full(const struct pct_sampler *sampler);
bool pct_is_excluded(const struct pct_sampler *sampler, const struct inode *inode);

/* These need the RCU read lock. */
bool pct_samples_task(const struct pct_sampler *sampler, struct task_struct *task);
void pct_put_access(struct pct_sampler *sampler, const struct pct_access *access);

#endif /* _PCT_SAMPLER_H */
