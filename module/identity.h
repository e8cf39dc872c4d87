/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_IDENTITY_H
#define _PCT_IDENTITY_H

#include <linux/types.h>

struct inode;

void pct_identity_init(void);
u64 pct_opaque(const void *address);
u64 pct_inode_id(const struct inode *inode);
u64 pct_file_id(const struct inode *inode);
u64 pct_process_id(void);
unsigned int pct_inode_flags(const struct inode *inode);

#endif /* _PCT_IDENTITY_H */
