/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_WALK_H
#define _PCT_WALK_H

#include <linux/fs.h>

#include "protocol.h"
#include "walk/children.h"

/* An inode that a walk found. It is valid only during the callback. */
struct pct_found {
	struct inode *inode;
	u64 id;
	unsigned long nrpages;
	unsigned int flags;	/* enum pct_file_flag */
	const char *name;
	size_t name_len;
	const struct pct_children *children;	/* only with PCT_WALK_DENTRIES */
};

struct pct_totals {
	u64 inodes;
	u64 nrpages;
	u64 unplaced;
	u64 unplaced_pages;
};

/* The callbacks run with no lock held, and an error from one ends the walk. */
struct pct_walk {
	enum pct_scope scope;
	unsigned int flags;	/* enum pct_walk_flag */
	/* Optional. @flags are enum pct_fs_flag. */
	int (*on_fs)(struct pct_walk *walk, const struct super_block *sb,
		     unsigned int flags, const char *name, size_t name_len);
	int (*on_inode)(struct pct_walk *walk, const struct pct_found *found);
	/* For PCT_WALK_LAYERS. The arguments are as in the record. */
	int (*on_layer)(struct pct_walk *walk, u64 layer, dev_t dev, const char *name,
			size_t name_len);
	struct pct_totals totals;
};

int pct_walk(struct pct_walk *walk, const struct path *path, const char *input);

#endif /* _PCT_WALK_H */
