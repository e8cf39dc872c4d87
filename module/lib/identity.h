/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_IDENTITY_H
#define _PCT_IDENTITY_H

#include <linux/fs.h>
#include <linux/magic.h>

#include "compat.h"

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

/* The entries of a DAX file are counted as pages too, but hold no memory. */
static inline unsigned long pct_cached_pages(const struct inode *inode)
{
	unsigned long nrpages = READ_ONCE(inode->i_data.nrpages);

	return nrpages && !IS_DAX(inode) ? nrpages : 0;
}

/* Pages, or what reclaim has left of them. */
static inline bool pct_has_entries(const struct inode *inode)
{
	return !xa_empty(&inode->i_data.i_pages) && !IS_DAX(inode);
}

static inline bool pct_is_fuse(const struct super_block *sb)
{
	return sb->s_magic == FUSE_SUPER_MAGIC;
}

/* Tells the name by which @file was opened from the other names of its inode. */
static __always_inline u64 pct_opened_digest(struct file *file)
{
	const struct dentry *dentry = pct_opened_dentry(file);

	/* The address alone can be reused. The hash is also of the parent. */
	return (unsigned long)dentry + READ_ONCE(dentry->d_name.hash_len);
}

/* Whether others may come to the pages of @file by another name. */
static inline bool pct_opened_by_link(struct file *file)
{
	const struct super_block *sb = pct_opened_dentry(file)->d_sb;
	const struct inode *inode = file_inode(file);

	return READ_ONCE(inode->i_nlink) > 1 || sb != inode->i_sb ||
	       sb->s_magic == OVERLAYFS_SUPER_MAGIC;
}

/* The inode that holds the pages of a @file that user space has open. */
static inline struct inode *pct_cache_inode(struct file *file)
{
	struct inode *inode = file->f_mapping->host;

	if (inode->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC)
		return pct_real_inode_nowait(file->f_path.dentry);
	return inode;
}

bool pct_is_deleted(const struct inode *inode);
void pct_identity_init(void);
u64 pct_opaque(const void *address);
u64 pct_id_of_pair(u64 first, u64 second);
u64 pct_id_of_name(u64 within, const char *name, size_t len);
u64 pct_process_id(const struct task_struct *task);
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
