/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_ACCESSES_H
#define _PCT_ACCESSES_H

#include "sample/sampler.h"

struct folio;
struct vm_fault;

/* For the other hooks to call if pct_is_sampling(), before they count. None can sleep. */
void pct_sample_read(struct file *file, pgoff_t first, pgoff_t last, bool nowait);
void pct_sample_write(struct file *file, loff_t pos, size_t len);
void pct_sample_fault(const struct vm_fault *vmf);
/* Narrows the pages that a fault maps around its own, where they would hide uses. */
void pct_sample_around(const struct vm_fault *vmf, pgoff_t *first, pgoff_t *last);
void pct_sample_drop(struct folio *folio);
void pct_sample_truncate(struct address_space *mapping, pgoff_t first, pgoff_t last);

#endif /* _PCT_ACCESSES_H */
