/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_PATHS_H
#define _PCT_PATHS_H

#include <linux/fs.h>
#include <linux/magic.h>

/* What d_path() puts after the name of a deleted file, and so do we. */
#define DELETED_SUFFIX " (deleted)"

/* A path that grows from the end of its buffer to the front. It has no NUL. */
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

/* A dentry in no directory, as a memfd has. It is not freed through RCU. */
static inline bool pct_is_pseudo(const struct dentry *dentry)
{
	return READ_ONCE(dentry->d_flags) & DCACHE_NORCU;
}

/* Beside the kernel's own mounts, NFS makes one for a copy between servers. */
static inline bool pct_may_have_pseudo(const struct super_block *sb)
{
	return (sb->s_flags & (SB_KERNMOUNT | SB_NOUSER)) || sb->s_magic == NFS_SUPER_MAGIC;
}

/* Each mount of NFSv3 has a root of its own, also where they share a superblock. */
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
