/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_INODES_H
#define _PCT_INODES_H

#include <linux/fs.h>

#include "lib/set.h"

enum pct_wanted {
	PCT_WANT_CACHED,	/* holds pages */
	PCT_WANT_ENTRIES,	/* holds pages or shadow entries */
	PCT_WANT_OVERLAID,	/* a regular file with a dentry, or an overlay's trap */
	PCT_WANT_DIRECTORY,	/* has a dentry */
	PCT_WANT_IN_SET,		/* see pct_scan_directories() */
	PCT_WANT_MOUNTPOINT,	/* has a dentry that something is mounted on */
};

/*
 * Which cached inodes a scan may skip without taking a reference. The scan reads this again for
 * each batch.
 */
struct pct_shortcut {
	/* Skip inodes whose only name is outside this directory. */
	const struct dentry *under;
	/* Also skip files with no dentry, and add them up in @inodes and @nrpages. */
	bool nameless;
	u64 inodes, nrpages;
};

/* Called with a reference to @inode and no lock. An error ends the scan. */
typedef int (*pct_inode_fn)(struct inode *inode, void *arg);

int pct_scan_inodes(struct super_block *sb, enum pct_wanted wanted,
		    pct_inode_fn fn, void *arg);
int pct_scan_cached(struct super_block *sb, struct pct_shortcut *shortcut,
		    pct_inode_fn fn, void *arg);
int pct_scan_directories(struct super_block *sb, const struct pct_set *dirs,
			 pct_inode_fn fn, void *arg);
int pct_yield(void);

#endif /* _PCT_INODES_H */
