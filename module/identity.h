/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_IDENTITY_H
#define _PCT_IDENTITY_H

#include <linux/fs.h>

/* Here and below: NFS and ntfs3 leave some inodes with no operations at all. */
static inline bool pct_is_readable(const struct inode *inode)
{
	const struct file_operations *fops = READ_ONCE(inode->i_fop);

	return (fops && fops->read_iter) || sb_is_blkdev_sb(inode->i_sb);
}

/*
 * An inode that a filesystem keeps its own blocks in has no name, and no way to
 * be read. Its i_mode cannot tell: that is left over from the slab's last user.
 */
static inline bool pct_is_metadata(const struct inode *inode)
{
	const struct inode_operations *ops = READ_ONCE(inode->i_op);

	return hlist_empty(&inode->i_dentry) && !pct_is_readable(inode) &&
	       !(ops && (ops->lookup || ops->get_link));
}

void pct_identity_init(void);
u64 pct_opaque(const void *address);
u64 pct_id_of_pair(u64 first, u64 second);
u64 pct_process_id(void);
unsigned int pct_inode_flags(const struct inode *inode);

/* Differs between live inodes, and nearly always when an address is reused. */
static inline u64 pct_id_of_inode(unsigned long address, u64 ino, u32 generation)
{
	return pct_id_of_pair(address, (u64)generation << 32 ^ ino);
}

static inline u64 pct_inode_id(const struct inode *inode)
{
	return pct_id_of_inode((unsigned long)inode, inode->i_ino, inode->i_generation);
}

#endif /* _PCT_IDENTITY_H */
