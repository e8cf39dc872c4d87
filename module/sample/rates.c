// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each cgroup a sampling level and a token bucket. The level keeps a large workload from
 * thinning the sample of a small one. The bucket bounds the cost of a small, busy workload, which
 * no level can: its sample would have too few pages. Such a cgroup is sampled in bursts instead.
 *
 * No lock is taken. A race can miscount a few pages or lose a level, and the tool sets the level
 * again when a sample shows the wrong one.
 */
#include <linux/jiffies.h>
#include <linux/math64.h>
#include <linux/percpu.h>

#include "lib/alloc.h"
#include "sample/rates.h"

#define RATES_BYTES	(PCT_RATES_MAX * sizeof(struct pct_rate))
#define UNUSED_JIFFIES	(600 * HZ)
/* One skipped access in this many is counted, so that CPUs rarely write to a shared line. */
#define SKIP_STRIDE	31
/* Each round shares out what the cgroups with small debts have left over. */
#define PAY_ROUNDS	3

#define for_each_rate(rate, rates) \
	for (rate = (rates)->at; rate < (rates)->at + PCT_RATES_MAX; rate++)

static DEFINE_PER_CPU(unsigned int, skips);

int pct_rates_init(struct pct_rates *rates, u32 pages_per_second)
{
	rates->pages_per_second = pages_per_second;
	rates->burst = (long)pages_per_second * PCT_BURST_SECONDS;
	rates->paid_at = jiffies;
	rates->at = pct_zalloc(RATES_BYTES, PCT_MEM_SAMPLER);
	return rates->at ? 0 : -ENOMEM;
}

void pct_rates_free(struct pct_rates *rates)
{
	pct_free(rates->at, RATES_BYTES, PCT_MEM_SAMPLER);
}

struct pct_rate *pct_rate_add(const struct pct_rates *rates, u64 cgroup)
{
	struct pct_rate *set = pct_rate_set(rates, cgroup), *rate;

	for (rate = set; rate < set + PCT_RATE_WAYS; rate++) {
		const u64 old = atomic64_read(&rate->cgroup) ?:
				atomic64_cmpxchg(&rate->cgroup, 0, cgroup);

		if (!old || old == cgroup) {
			WRITE_ONCE(rate->used_at, jiffies);
			return rate;
		}
	}
	return NULL;
}

void pct_rate_skip(struct pct_rate *rate, unsigned long pages)
{
	if (!(this_cpu_inc_return(skips) % SKIP_STRIDE))
		atomic_long_add(SKIP_STRIDE * pages, &rate->skipped);
}

/* Pays at most @share of each debt out of *@allowance. Returns how many are left. */
static unsigned int pay_each(const struct pct_rates *rates, u64 share, u64 *allowance)
{
	unsigned int debtors = 0;
	struct pct_rate *rate;

	for_each_rate(rate, rates) {
		const unsigned long debt = atomic_long_read(&rate->debt);
		const unsigned long paid = min_t(u64, debt, min(share, *allowance));

		if (!debt)
			continue;
		WRITE_ONCE(rate->used_at, jiffies);
		atomic_long_sub(paid, &rate->debt);
		*allowance -= paid;
		debtors += paid < debt;
	}
	return debtors;
}

void pct_rates_pay(struct pct_rates *rates)
{
	const unsigned long now = jiffies;
	u64 allowance = div_u64((u64)(now - rates->paid_at) * rates->pages_per_second, HZ);
	unsigned int debtors = pay_each(rates, 0, &allowance), round;
	const long whole = (long)rates->pages_per_second * PCT_BURST_SECONDS;
	long paid = 0, most;
	struct pct_rate *rate;

	rates->paid_at = now;
	for (round = 0; round < PAY_ROUNDS && debtors && allowance; round++) {
		const u64 share = DIV_ROUND_UP_ULL(allowance, debtors);

		paid += share;
		debtors = pay_each(rates, share, &allowance);
	}
	/* Many busy cgroups get short bursts. Each can still use what it was paid. */
	WRITE_ONCE(rates->burst, debtors > 2 ? DIV_ROUND_UP(2 * whole, debtors) : whole);
	most = max(rates->burst - paid, 1L);
	for_each_rate(rate, rates) {
		if (atomic_long_read(&rate->debt) > most)
			atomic_long_set(&rate->debt, most);
		if (!atomic64_read(&rate->cgroup) ||
		    time_before(now, READ_ONCE(rate->used_at) + UNUSED_JIFFIES))
			continue;
		WRITE_ONCE(rate->level, 0);
		atomic64_set(&rate->cgroup, 0);
	}
}
