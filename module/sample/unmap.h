/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_UNMAP_H
#define _PCT_UNMAP_H

#include "sample/sampler.h"

struct vm_area_struct;
struct vm_fault;

/* Whether reclaim could take the pages of @mapping, and a read would bring them back. */
bool pct_is_cache(struct address_space *mapping);
/* Which accesses through @vma can be observed. Needs RCU, and the VMA's lock or mmap_lock. */
enum pct_access_kind pct_kind_of_vma(const struct pct_sampler *sampler,
				  const struct vm_area_struct *vma);

/* Starts the unmapping thread. If this succeeds, call pct_unmap_finish() afterwards. */
int pct_unmap_init(struct pct_sampler *sampler);
/* Call when the budget has changed. */
void pct_unmap_set_priority(struct pct_sampler *sampler);
/* Whether the pages that a fault in @mm maps can be unmapped within the budget. Does not sleep. */
bool pct_can_unmap_later(const struct pct_sampler *sampler, struct mm_struct *mm);
/* Widens the one-page @access to the least that a fault on that page maps. Does not sleep. */
void pct_widen_to_folio(struct pct_access *access);
/* Queues the pages of @access for unmapping. @vmf is about to map them, and some are sampled. */
void pct_unmap_later(struct pct_sampler *sampler, const struct vm_fault *vmf,
		     const struct pct_access *access);
/* Unmaps every sampled page of every sampled process. Returns as PCT_CTL_SWEEP. */
int pct_unmap_sweep(struct pct_sampler *sampler);
/* Call once the sampler has stopped. */
void pct_unmap_finish(struct pct_sampler *sampler);

#endif /* _PCT_UNMAP_H */
