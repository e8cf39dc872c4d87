/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_BUDGET_H
#define _PCT_BUDGET_H

#include <linux/types.h>

struct mm_struct;
struct pct_counter;

/**
 * struct pct_budget - limits what one sampler's unmapping may cost each process
 * @overhead: the share of a process's CPU time, where PCT_OVERHEAD_ALL is no limit
 * @exempt: if not NULL, the descendants that this counter tracks have no limit
 * @unmap_ns: a moving average of the time that it takes to unmap one page
 * @accounts: one for each process, indexed by pid
 */
struct pct_budget {
	u32 overhead;
	const struct pct_counter *exempt;
	u32 unmap_ns;
	struct pct_account *accounts;
};

/*
 * Discovering which pages a process accesses at all may overdraw its account. Observing
 * repeated accesses to the same pages may not, so that is throttled first.
 */
enum pct_credit {
	PCT_NO_OVERDRAFT,
	PCT_OVERDRAFT,
};

int pct_budget_init(struct pct_budget *budget, const struct pct_counter *counter);
void pct_budget_free(struct pct_budget *budget);
/* As PCT_CTL_OVERHEAD. */
void pct_budget_set(struct pct_budget *budget, u32 overhead);
/* Whether the sampled processes have a limit. Other processes may have one regardless. */
bool pct_budget_is_limited(const struct pct_budget *budget);
/* Adds a measurement to the average in @budget->unmap_ns. Only one thread may call this. */
void pct_budget_calibrate(struct pct_budget *budget, u64 unmap_ns);

/* These two need task context, and do not sleep. The caller keeps @mm from being freed. */
bool pct_budget_allows(const struct pct_budget *budget, struct mm_struct *mm,
		       enum pct_credit credit);
void pct_budget_charge(const struct pct_budget *budget, struct mm_struct *mm, unsigned int faults);

#endif /* _PCT_BUDGET_H */
