// SPDX-License-Identifier: GPL-2.0
/*
 * Creates and destroys samplers, and fills their two buffers, which are swapped together with
 * the counter's intervals.
 */
#include <linux/mutex.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "count/rows.h"
#include "count/tasks.h"
#include "lib/alloc.h"
#include "limits.h"
#include "sample/sampler.h"

#define SAMPLES_BYTES	(PCT_SAMPLES_MAX * sizeof(struct pct_sample))
#define MAPPED_BYTES	(PCT_MAPPED_MAX * sizeof(struct pct_mapped_page))
#define EXCLUDED_BYTES	(PCT_EXCLUDED_MAX * sizeof(u64))
/* The rest of a buffer is for the samples that a flush adds. */
#define ROOM		(PCT_SAMPLES_MAX - PCT_RATES_MAX)
#define WAKE_AT		(PCT_SAMPLES_MAX / 4)
#define COPY_BATCH	1024UL

/* Protects changes to pct_samplers. */
static DEFINE_MUTEX(samplers_lock);
struct list_head pct_samplers __read_mostly = LIST_HEAD_INIT(pct_samplers);
u64 pct_lowest_levels[BIT(PCT_LOWEST_BITS)];
DEFINE_STATIC_KEY_FALSE(pct_sampling);

/* A hook that is running may still store an old level, so each flush calls this again. */
static void forget_levels(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(pct_lowest_levels); i++)
		if (READ_ONCE(pct_lowest_levels[i]))
			WRITE_ONCE(pct_lowest_levels[i], 0);
}

void pct_sampler_destroy(struct pct_sampler *sampler)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sampler->samples); i++)
		pct_free(sampler->samples[i].at, SAMPLES_BYTES, PCT_MEM_SAMPLER);
	pct_free(sampler->mapped.pages, MAPPED_BYTES, PCT_MEM_SAMPLER);
	pct_free(sampler->excluded, EXCLUDED_BYTES, PCT_MEM_SAMPLER);
	pct_budget_free(&sampler->budget);
	pct_rates_free(&sampler->rates);
	pct_free(sampler, sizeof(*sampler), PCT_MEM_SAMPLER);
}

struct pct_sampler *pct_sampler_create(struct pct_counter *counter,
				       const struct pct_start_request *request)
{
	struct pct_sampler *sampler = pct_zalloc(sizeof(*sampler), PCT_MEM_SAMPLER);

	if (!sampler)
		return ERR_PTR(-ENOMEM);
	sampler->counter = counter;
	sampler->file = request->sample_file;
	sampler->by_cgroup = request->flags & PCT_START_CGROUPS;
	sampler->unmaps = PCT_CAN_SET_ARGS && request->flags & PCT_START_UNMAP;
	sampler->samples[0].at = pct_alloc(SAMPLES_BYTES, PCT_MEM_SAMPLER);
	sampler->samples[1].at = pct_alloc(SAMPLES_BYTES, PCT_MEM_SAMPLER);
	sampler->mapped.pages = pct_alloc(MAPPED_BYTES, PCT_MEM_SAMPLER);
	sampler->excluded = pct_zalloc(EXCLUDED_BYTES, PCT_MEM_SAMPLER);
	if (sampler->samples[0].at && sampler->samples[1].at && sampler->mapped.pages &&
	    sampler->excluded && !pct_budget_init(&sampler->budget, counter) &&
	    !pct_rates_init(&sampler->rates, request->sample_rate))
		return sampler;
	pct_sampler_destroy(sampler);
	return ERR_PTR(-ENOMEM);
}

void pct_sampler_start(struct pct_sampler *sampler)
{
	mutex_lock(&samplers_lock);
	list_add_tail_rcu(&sampler->list, &pct_samplers);
	mutex_unlock(&samplers_lock);
	synchronize_rcu();
	forget_levels();
	static_branch_inc(&pct_sampling);
}

void pct_sampler_stop(struct pct_sampler *sampler)
{
	static_branch_dec(&pct_sampling);
	mutex_lock(&samplers_lock);
	list_del_rcu(&sampler->list);
	mutex_unlock(&samplers_lock);
	synchronize_rcu();
}

void pct_sampler_set_level(struct pct_sampler *sampler, u64 cgroup, unsigned int level)
{
	struct pct_rate *rate = cgroup ? pct_rate_get(&sampler->rates, cgroup) : NULL;

	if (rate) {
		/* The tool has discarded most of what the lower level sampled. */
		if (level > rate->level)
			atomic_long_set(&rate->debt, 0);
		WRITE_ONCE(rate->level, level);
		WRITE_ONCE(*pct_lowest_level(cgroup), 0);
	} else if (!sampler->rates.pages_per_second) {
		WRITE_ONCE(sampler->level, max(sampler->level, level));
		forget_levels();
	}
}

void pct_sampler_exclude(struct pct_sampler *sampler, u64 file, bool excluded)
{
	WRITE_ONCE(sampler->excluded[file % PCT_EXCLUDED_MAX], excluded ? file : 0);
}

bool pct_is_excluded(const struct pct_sampler *sampler, const struct inode *inode)
{
	const u64 file = pct_file_id_of(inode);

	return (sampler->file && sampler->file != file) ||
	       READ_ONCE(sampler->excluded[file % PCT_EXCLUDED_MAX]) == file;
}

/* Replaces the cgroup id @old with @new. Pass 0 as @old to add, or as @new to remove. */
int pct_sampler_replace_cgroup(struct pct_sampler *sampler, u64 old, u64 new)
{
	unsigned int i = 0;

	while (i < PCT_CGROUPS_MAX && sampler->cgroups[i] != old)
		i++;
	if (i == PCT_CGROUPS_MAX)
		return old ? -ENOENT : -ENOSPC;
	WRITE_ONCE(sampler->cgroups[i], new);
	WRITE_ONCE(sampler->nr_cgroups, max(sampler->nr_cgroups, i + 1));
	return 0;
}

static bool samples_cgroup(const struct pct_sampler *sampler, struct cgroup *cgroup)
{
	const unsigned int count = READ_ONCE(sampler->nr_cgroups);
	unsigned int i;

	for (; cgroup; cgroup = cgroup_parent(cgroup))
		for (i = 0; i < count; i++)
			if (READ_ONCE(sampler->cgroups[i]) == cgroup_id(cgroup))
				return true;
	return false;
}

bool pct_samples_task(const struct pct_sampler *sampler, struct task_struct *task)
{
	const struct pct_counter *counter = sampler->counter;
	struct pct_interval *interval = rcu_dereference(counter->active);

	if (counter->nr_pids && !pct_is_selected(counter, interval, task))
		return false;
	if (sampler->by_cgroup && !samples_cgroup(sampler, pct_task_cgroup(task)))
		return false;
	return !pct_is_owner(counter, task) && !pct_is_untracked(counter, interval, task);
}

static unsigned int buffer_index(const struct pct_sampler *sampler,
				 const struct pct_interval *interval)
{
	return interval - sampler->counter->intervals;
}

/* Until the flush, a sample's name is the address of an entry in the same interval. */
static struct pct_samples *find_name(struct pct_sampler *sampler, const struct pct_access *access,
				     u64 *name)
{
	const struct pct_counter *counter = sampler->counter;
	const struct pct_interval *interval;

	do {
		interval = rcu_dereference(counter->active);
		if (access->kind < PCT_ACCESS_DROP)
			*name = (unsigned long)pct_get_naming_entry(counter, access->inode,
								    access->file);
	} while (interval != rcu_access_pointer(counter->active));
	return &sampler->samples[buffer_index(sampler, interval)];
}

/* What does not fit is added to *@lost. */
static void put(struct pct_sampler *sampler, struct pct_samples *samples,
		const struct pct_sample *sample, atomic_long_t *lost)
{
	const unsigned long place = atomic_long_fetch_inc(&samples->used);

	if (unlikely(place >= ROOM)) {
		atomic_long_add((unsigned long)(sample->nr ?: 1) << sample->level, lost);
		return;
	}
	samples->at[place] = *sample;
	if (place == WAKE_AT)
		irq_work_queue(&sampler->counter->wake);
}

static void describe(struct pct_sample *sample, const struct pct_access *access, pgoff_t index)
{
	const pgoff_t start = index & ~PCT_CHUNK_MASK;
	const pgoff_t last = min(access->last, index | PCT_CHUNK_MASK);
	const pgoff_t pages = DIV_ROUND_UP_ULL(i_size_read(access->inode), PAGE_SIZE);

	sample->index = index;
	sample->nr = last - index + 1;
	sample->extent = min_t(pgoff_t, max(pages, last + 1) - start, PCT_CHUNK_PAGES);
	sample->depth = 64 - fls64(pct_chunk_rank(access->inode, index));
	sample->flags = access->flags | (index != access->first ? PCT_SAMPLE_SEQUENTIAL : 0);
}

static u64 absent_pages(struct address_space *mapping, pgoff_t index, unsigned int nr)
{
	u64 bits = 0;

	for (; nr; nr--, index++) {
		const void *entry = xa_load(&mapping->i_pages, index);

		bits |= (u64)(!entry || xa_is_value(entry)) << (index & PCT_CHUNK_MASK);
	}
	return bits;
}

void pct_put_access(struct pct_sampler *sampler, const struct pct_access *access)
{
	struct pct_sample sample = {
		.kind = access->kind, .cgroup = access->cgroup, .level = access->level,
	};
	struct pct_samples *samples = NULL;
	pgoff_t index;

	pct_assert_rcu();
	if (sampler->file && sampler->file != pct_file_id_of(access->inode))
		return;
	if (access->kind == PCT_ACCESS_FAULT && READ_ONCE(sampler->mapped.is_held))
		return;
	if (access->file && !(access->flags & PCT_SAMPLE_RANDOM))
		sample.window = min_t(unsigned int, READ_ONCE(access->file->f_ra.ra_pages),
				      U16_MAX);
	if (access->kind == PCT_ACCESS_TRUNCATE) {
		sample.file = pct_file_id_of(access->inode);
		sample.index = access->first;
		sample.last = access->last;
		samples = find_name(sampler, access, NULL);
		put(sampler, samples, &sample, &samples->lost);
		return;
	}
	for (index = access->first; index <= access->last; index = (index | PCT_CHUNK_MASK) + 1) {
		if (!pct_is_sampled(access, index))
			continue;
		if (!samples) {
			samples = find_name(sampler, access, &sample.name);
			sample.file = pct_file_id_of(access->inode);
		}
		describe(&sample, access, index);
		if (sampler->file)
			sample.absent = absent_pages(access->inode->i_mapping, index, sample.nr);
		put(sampler, samples, &sample,
		    access->rate && access->kind <= PCT_ACCESS_FAULT ? &access->rate->skipped :
								       &samples->lost);
		/* The tool simulates each page of a read or write, but only notes a mapped one. */
		if (access->rate && !pct_rate_is_spent(&sampler->rates, access->rate))
			atomic_long_add(access->kind <= PCT_ACCESS_WRITE ? sample.nr : 1,
					&access->rate->debt);
	}
}

void pct_put_too_large(struct pct_sampler *sampler, struct pct_access access, unsigned int level)
{
	struct pct_sample sample = {
		.file = pct_file_id_of(access.inode), .kind = PCT_ACCESS_TOO_LARGE, .depth = level,
		.cgroup = access.cgroup, .level = access.level,
	};
	struct pct_samples *samples;

	rcu_read_lock();
	samples = find_name(sampler, &access, &sample.name);
	put(sampler, samples, &sample, &samples->lost);
	rcu_read_unlock();
}

static unsigned long samples_taken(const struct pct_sampler *sampler)
{
	const unsigned int i =
		buffer_index(sampler, rcu_access_pointer(sampler->counter->active));

	return atomic_long_read(&sampler->samples[i].used);
}

bool pct_sampler_wants_flush(const struct pct_sampler *sampler)
{
	return samples_taken(sampler) > WAKE_AT;
}

bool pct_sampler_is_full(const struct pct_sampler *sampler)
{
	return samples_taken(sampler) >= ROOM;
}

static void finish_name(struct pct_sample *sample)
{
	bool opened;

	if (sample->kind >= PCT_ACCESS_DROP || !sample->name)
		return;
	sample->name = pct_naming_entry_id((const void *)(unsigned long)sample->name, &opened);
	sample->flags |= opened ? PCT_SAMPLE_OPENED : 0;
}

/* Returns how many samples it has written to @to, at most PCT_RATES_MAX. */
static size_t report_skipped(const struct pct_rates *rates, struct pct_sample *to)
{
	struct pct_rate *rate;
	size_t count = 0;

	for (rate = rates->at; rate < rates->at + PCT_RATES_MAX; rate++)
		if (atomic_long_read(&rate->skipped))
			to[count++] = (struct pct_sample){
				.kind = PCT_ACCESS_SKIPPED, .cgroup = atomic64_read(&rate->cgroup),
				.last = atomic_long_xchg(&rate->skipped, 0), .level = rate->level,
			};
	return count;
}

int pct_sampler_flush(void *arg, const struct pct_interval *old, struct pct_flush_request *request)
{
	struct pct_sample __user *to = u64_to_user_ptr(request->samples);
	struct pct_sampler *sampler = arg;
	struct pct_samples *samples = &sampler->samples[buffer_index(sampler, old)];
	size_t count = min_t(unsigned long, atomic_long_xchg(&samples->used, 0), ROOM);
	size_t done, i, nr;

	if (sampler->rates.pages_per_second) {
		count += report_skipped(&sampler->rates, samples->at + count);
		pct_rates_pay(&sampler->rates);
	}
	forget_levels();
	request->nr_samples = count;
	request->lost_pages = atomic_long_xchg(&samples->lost, 0);
	request->late_pages = atomic_long_xchg(&sampler->late, 0);
	for (done = 0; done < count; done += nr) {
		nr = min(count - done, COPY_BATCH);
		for (i = done; i < done + nr; i++)
			finish_name(&samples->at[i]);
		if (copy_to_user(to + done, samples->at + done, nr * sizeof(*to)))
			return -EFAULT;
		cond_resched();
	}
	return 0;
}
