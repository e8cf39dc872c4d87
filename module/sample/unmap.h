/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_UNMAP_H
#define _PCT_UNMAP_H

#include "sample/sampler.h"

struct vm_area_struct;

/* Whether reclaim could take the pages of @mapping, and a read would bring them back. */
bool pct_is_cache(struct address_space *mapping);
/* How much of the use of @vma can be seen. Needs RCU, and its lock or its mm's. */
enum pct_use_kind pct_kind_of_vma(const struct pct_sampler *sampler,
				  const struct vm_area_struct *vma);

void pct_unmap_init(struct pct_sampler *sampler);
/* A fault is about to map a sampled page at @address. */
void pct_unmap_later(struct pct_sampler *sampler, struct mm_struct *mm, unsigned long address);
/* Unmaps every sampled page of every process that is followed. Returns as PCT_STEER_SWEEP. */
int pct_unmap_sweep(struct pct_sampler *sampler);
/* Call once the sampler has stopped. */
void pct_unmap_finish(struct pct_sampler *sampler);

#endif /* _PCT_UNMAP_H */
