/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_PATHS_H
#define _PCT_PATHS_H

#include <linux/fs.h>
#include <linux/magic.h>

/* The suffix that d_path() appends to the name of a deleted file. Our events do the same. */
#define DELETED_SUFFIX " (deleted)"

/* A path that is built backwards from the end of its buffer. It is not NUL-terminated. */
struct pct_name {
	char *buffer;
	char *start;
	char *end;
	bool truncated;
};

static inline void pct_name_clear(struct pct_name *name)
{
	name->start = name->end;
	name->truncated = false;
}

static inline void pct_name_init(struct pct_name *name, char *buffer, size_t size)
{
	name->buffer = buffer;
	name->end = buffer + size;
	pct_name_clear(name);
}

static inline size_t pct_name_len(const struct pct_name *name)
{
	return name->end - name->start;
}

/* A pseudo dentry is in no directory, like that of a memfd. It is freed without RCU delay. */
static inline bool pct_is_pseudo(const struct dentry *dentry)
{
	return READ_ONCE(dentry->d_flags) & DCACHE_NORCU;
}

/* Kernel-internal mounts have pseudo dentries, and NFS makes one for a server-to-server copy. */
static inline bool pct_may_have_pseudo(const struct super_block *sb)
{
	return (sb->s_flags & (SB_KERNMOUNT | SB_NOUSER)) || sb->s_magic == NFS_SUPER_MAGIC;
}

/* Each NFSv3 mount has its own root dentry, even if mounts share a superblock. */
static inline bool pct_has_many_roots(const struct super_block *sb)
{
	return sb->s_magic == NFS_SUPER_MAGIC;
}

void pct_name_prepend(struct pct_name *name, const char *text, size_t len);
bool pct_name_from_root(struct pct_name *name, const struct dentry *dentry,
			const struct dentry *root);
unsigned int pct_name_in_filesystem(struct pct_name *name,
				    const struct dentry *dentry);
size_t pct_name_escape(char *out, const char *text, size_t len, bool *truncated);

#endif /* _PCT_PATHS_H */
