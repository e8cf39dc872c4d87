// SPDX-License-Identifier: GPL-2.0
#include "count/recent.h"
#include "lib/alloc.h"

#define RECENT_BYTES ((nr_cpu_ids * sizeof(struct pct_recent)) << PCT_RECENT_BITS)

struct pct_recent *pct_recents __read_mostly;
DEFINE_PER_CPU(const struct pct_recent *, pct_last_change);
/* Never 0, which is the epoch of an empty slot. */
atomic_long_t pct_recent_epoch __read_mostly = ATOMIC_LONG_INIT(1);

int pct_recents_create(void)
{
	unsigned int cpu;

	pct_recents = pct_zalloc(RECENT_BYTES, PCT_MEM_HOOK);
	if (!pct_recents)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu(pct_last_change, cpu) = &pct_recents[cpu << PCT_RECENT_BITS];
	return 0;
}

void pct_recents_destroy(void)
{
	pct_free(pct_recents, RECENT_BYTES, PCT_MEM_HOOK);
	pct_recents = NULL;
}

void pct_recents_invalidate(void)
{
	/* Pairs with begin_search(): whoever sees the new epoch also sees the new tables. */
	atomic_long_inc_return_release(&pct_recent_epoch);
}
