/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_ACCESSES_H
#define _PCT_ACCESSES_H

#include "sample/sampler.h"

struct folio;
struct vm_fault;

/* The other hooks call these before they count, if pct_is_sampling(). None may sleep. */
void pct_sample_read(struct file *file, pgoff_t first, pgoff_t last, bool nowait);
void pct_sample_write(struct file *file, loff_t pos, size_t len);
void pct_sample_fault(const struct vm_fault *vmf);
/* Narrows the fault-around range where it would hide accesses to sampled pages. */
void pct_sample_around(const struct vm_fault *vmf, pgoff_t *first, pgoff_t *last);
void pct_sample_drop(struct folio *folio);
void pct_sample_truncate(struct address_space *mapping, pgoff_t first, pgoff_t last);

#endif /* _PCT_ACCESSES_H */
