/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CHANGES_H
#define _PCT_CHANGES_H

#include <linux/types.h>

struct address_space;
struct dentry;
struct folio;
struct iov_iter;
struct kiocb;
struct mem_cgroup;

/* Probes of the kernel's tracepoints. The last two can run in an interrupt. */
void pct_on_add(void *unused, struct folio *folio);
void pct_on_remove(void *unused, struct folio *folio);
void pct_on_dirty(void *unused, struct folio *folio, struct address_space *mapping);

/* Each runs on entry to a kernel function, and cannot sleep. */
void pct_on_shmem_add(struct folio *folio, struct address_space *mapping, pgoff_t index);
void pct_on_refault(struct folio *folio);
void pct_on_reclaim(struct folio *folio, const struct mem_cgroup *limit);
void pct_on_migrate(struct folio *to, struct folio *from);
void pct_on_truncate(struct address_space *mapping, loff_t start, u64 end);
void pct_on_invalidate(void);
void pct_on_write(const struct kiocb *iocb, const struct iov_iter *iter);
void pct_on_unlink(const struct dentry *dentry);

#endif /* _PCT_CHANGES_H */
