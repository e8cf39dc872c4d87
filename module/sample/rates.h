/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_RATES_H
#define _PCT_RATES_H

#include <linux/atomic.h>
#include <linux/hash.h>

#include "limits.h"

#define PCT_RATE_WAYS	4

/* How much of one cgroup's accesses is sampled. A free entry is all zeroes. */
struct pct_rate {
	atomic64_t cgroup;
	unsigned int level;
	/* Sampled pages that have not been paid for yet. */
	atomic_long_t debt;
	/* Pages that were not sampled because of @debt, scaled up by the level. */
	atomic_long_t skipped;
	/* When it last had debt, in jiffies. */
	unsigned long used_at;
};

struct pct_rates {
	struct pct_rate *at;
	/* For all cgroups together. With 0, no cgroup gets an entry. */
	u32 pages_per_second;
	/* The most debt that a cgroup can have. */
	long burst;
	unsigned long paid_at;
};

static __always_inline struct pct_rate *pct_rate_set(const struct pct_rates *rates, u64 cgroup)
{
	return &rates->at[hash_64(cgroup, ilog2(PCT_RATES_MAX / PCT_RATE_WAYS)) * PCT_RATE_WAYS];
}

/* Adds an entry. Returns NULL if there is no room, and the cgroup is then sampled in full. */
struct pct_rate *pct_rate_add(const struct pct_rates *rates, u64 cgroup);

static __always_inline struct pct_rate *pct_rate_get(const struct pct_rates *rates, u64 cgroup)
{
	struct pct_rate *rate = pct_rate_set(rates, cgroup);
	unsigned int way;

	if (!rates->pages_per_second)
		return NULL;
	for (way = 0; way < PCT_RATE_WAYS; way++)
		if (atomic64_read(&rate[way].cgroup) == cgroup)
			return &rate[way];
	return pct_rate_add(rates, cgroup);
}

/* @rate may be NULL. */
static __always_inline bool pct_rate_is_spent(const struct pct_rates *rates,
					      const struct pct_rate *rate)
{
	return rate && atomic_long_read(&rate->debt) >= READ_ONCE(rates->burst);
}

int pct_rates_init(struct pct_rates *rates, u32 pages_per_second);
void pct_rates_free(struct pct_rates *rates);
void pct_rate_skip(struct pct_rate *rate, unsigned long pages);
/* Pays off debts with the allowance since the last call, and frees the unused entries. */
void pct_rates_pay(struct pct_rates *rates);

#endif /* _PCT_RATES_H */
