/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_LOOKUPS_H
#define _PCT_LOOKUPS_H

#include <linux/types.h>

struct address_space;
struct file;
struct ftrace_regs;
struct iov_iter;
struct kiocb;
struct pipe_inode_info;
struct readahead_control;
struct vm_fault;

/* The values of the page field of the find_get_page event. */
enum pct_lookup {
	PCT_LOOKUP_MISS,
	PCT_LOOKUP_HIT,
	PCT_LOOKUP_READAHEAD,
};

/* Each runs in task context, on entry to a kernel function, and cannot sleep. */
void pct_on_read(const struct kiocb *iocb, const struct iov_iter *iter);
void pct_on_shmem_read(const struct kiocb *iocb, const struct iov_iter *iter);
void pct_on_splice(struct file *file, const loff_t *pos,
		   const struct pipe_inode_info *pipe, size_t len);
void pct_on_map_pages(const struct vm_fault *vmf, pgoff_t first, pgoff_t last,
		      struct ftrace_regs *fregs);
void pct_on_fault(const struct vm_fault *vmf);
void pct_on_fadvise(struct file *file, loff_t pos, loff_t len, int advice);
void pct_on_readahead(const struct readahead_control *request);
void pct_use_frames(struct inode *inode, unsigned long pfn, unsigned long nr);
void pct_use_pages(struct address_space *mapping, pgoff_t first, pgoff_t last);

#endif /* _PCT_LOOKUPS_H */
