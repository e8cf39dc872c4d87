/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_IDENTITY_H
#define _PCT_IDENTITY_H

#include <linux/backing-dev.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/shmem_fs.h>

#include "compat.h"
#include "protocol.h"

/* NFS and ntfs3 leave i_fop and i_op NULL in some inodes. */
static inline bool pct_has_reader(const struct inode *inode)
{
	const struct file_operations *fops = READ_ONCE(inode->i_fop);

	return fops && fops->read_iter;
}

static inline bool pct_is_readable(const struct inode *inode)
{
	return pct_has_reader(inode) || sb_is_blkdev_sb(inode->i_sb);
}

/*
 * An inode that caches a filesystem's own metadata has no dentry, and no operation to read it.
 * Its i_mode proves nothing: that is left over from the slab object's last user.
 */
static inline bool pct_is_metadata(const struct inode *inode)
{
	const struct inode_operations *ops = READ_ONCE(inode->i_op);

	return hlist_empty(&inode->i_dentry) && !pct_is_readable(inode) &&
	       !(ops && (ops->lookup || ops->get_link));
}

/* nrpages also counts the entries of a DAX file, which hold no memory. */
static inline unsigned long pct_cached_pages(const struct inode *inode)
{
	unsigned long nrpages = READ_ONCE(inode->i_data.nrpages);

	return nrpages && !IS_DAX(inode) ? nrpages : 0;
}

/* Whether the inode has pages, or shadow entries of evicted pages. */
static inline bool pct_has_entries(const struct inode *inode)
{
	return !xa_empty(&inode->i_data.i_pages) && !IS_DAX(inode);
}

static inline bool pct_is_fuse(const struct super_block *sb)
{
	return sb->s_magic == FUSE_SUPER_MAGIC;
}

/* Whether a filesystem keeps its files anywhere but in memory. An overlay's layers may. */
static inline bool pct_has_storage(const struct super_block *sb)
{
	return sb->s_bdi != &noop_backing_dev_info || sb->s_magic == OVERLAYFS_SUPER_MAGIC;
}

static inline bool pct_has_server(const struct super_block *sb)
{
	return pct_is_fuse(sb) ||
	       (sb->s_bdi != &noop_backing_dev_info && !(sb->s_type->fs_flags & FS_REQUIRES_DEV));
}

/* A digest that distinguishes the name by which @file was opened from its other names. */
static __always_inline u64 pct_opened_digest(struct file *file)
{
	const struct dentry *dentry = pct_opened_dentry(file);

	/* The address alone can be reused. The name hash also covers the parent. */
	return (unsigned long)dentry + READ_ONCE(dentry->d_name.hash_len);
}

/* Whether the pages of @file can also be reached by another name. */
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

	if (inode->i_sb->s_magic == OVERLAYFS_SUPER_MAGIC && S_ISREG(inode->i_mode) &&
	    !(file->f_mode & FMODE_PATH))
		return pct_real_inode_of_file(file);
	return inode;
}

bool pct_is_deleted(const struct inode *inode);
void pct_identity_init(void);
u64 pct_id_of_address(const void *address);
u64 pct_id_of_pair(u64 first, u64 second);
u64 pct_id_of_name(u64 within, const char *name, size_t len);
u64 pct_process_id(const struct task_struct *task);

/* The enum pct_file_flag bits that say what kind of thing holds the pages. */
static inline unsigned int pct_inode_flags(const struct inode *inode)
{
	if (sb_is_blkdev_sb(inode->i_sb))
		return PCT_BDEV;
	if (shmem_mapping(inode->i_mapping))
		return PCT_SHMEM;
	return pct_is_metadata(inode) ? PCT_METADATA : 0;
}

/* Unique among live inodes, and almost always different when an address is reused. */
static inline u64 pct_id_of_inode(unsigned long address, u64 ino, u32 generation)
{
	return pct_id_of_pair(address, (u64)generation << 32 ^ ino);
}

static inline u64 pct_inode_id(const struct inode *inode)
{
	return pct_id_of_inode((unsigned long)inode, inode->i_ino, inode->i_generation);
}

/* Identifies an inode for as long as it stays in memory. */
struct pct_file_key {
	u64 inode;
	u64 ino;
	u64 dev_generation;
};

static __always_inline struct pct_file_key pct_key_of_file(const struct inode *inode)
{
	return (struct pct_file_key){
		.inode = (unsigned long)inode,
		.ino = inode->i_ino,
		.dev_generation = (u64)inode->i_sb->s_dev << 32 | inode->i_generation,
	};
}

/* On btrfs, a file and its snapshot have the same device, inode number and generation. */
static __always_inline bool pct_ino_ambiguous(const struct inode *inode)
{
	return inode->i_sb->s_magic == BTRFS_SUPER_MAGIC;
}

extern u64 pct_salt;

/* The finalizer of SplitMix64. It is a bijection. */
static inline u64 pct_mix64(u64 number)
{
	number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9;
	number = (number ^ number >> 27) * 0x94d049bb133111eb;
	return number ^ number >> 31;
}

/* An id for values that need not be hidden, at a fifth of the cost of siphash. */
static inline u64 pct_id_of_number(u64 within, u64 number)
{
	return pct_mix64(pct_mix64(within ^ pct_salt) + number) ?: 1;
}

/* Unless @ino_ambiguous, the id stays the same when the inode is evicted and read again. */
static inline u64 pct_file_id(const struct pct_file_key *key, bool ino_ambiguous)
{
	if (ino_ambiguous)
		return pct_id_of_inode(key->inode, key->ino, lower_32_bits(key->dev_generation));
	return pct_id_of_number(key->dev_generation, key->ino);
}

static inline u64 pct_file_id_of(const struct inode *inode)
{
	const struct pct_file_key key = pct_key_of_file(inode);

	return pct_file_id(&key, pct_ino_ambiguous(inode));
}

#endif /* _PCT_IDENTITY_H */
