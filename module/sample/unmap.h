/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_UNMAP_H
#define _PCT_UNMAP_H

#include "sample/sampler.h"

struct vm_area_struct;
struct vm_fault;

/* Whether reclaim could take the pages of @mapping, and a read would bring them back. */
bool pct_is_cache(struct address_space *mapping);
/* How much of the use of @vma can be seen. Needs RCU, and its lock or its mm's. */
enum pct_use_kind pct_kind_of_vma(const struct pct_sampler *sampler,
				  const struct vm_area_struct *vma);

/* Starts the thread that unmaps. If this succeeds, pct_unmap_finish() must follow. */
int pct_unmap_init(struct pct_sampler *sampler);
/* Call when the budget has changed. */
void pct_unmap_set_priority(struct pct_sampler *sampler);
/* Whether the pages that a fault in @mm maps can be unmapped within the budget. Does not sleep. */
bool pct_can_unmap_later(const struct pct_sampler *sampler, struct mm_struct *mm);
/* Widens @access, of one page, to what a fault on that page maps at the least. Does not sleep. */
void pct_widen_to_folio(struct pct_access *access);
/* The fault @vmf is about to map the pages of @access, of which some are sampled. */
void pct_unmap_later(struct pct_sampler *sampler, const struct vm_fault *vmf,
		     const struct pct_access *access);
/* Unmaps every sampled page of every process that is followed. Returns as PCT_STEER_SWEEP. */
int pct_unmap_sweep(struct pct_sampler *sampler);
/* Call once the sampler has stopped. */
void pct_unmap_finish(struct pct_sampler *sampler);

#endif /* _PCT_UNMAP_H */
