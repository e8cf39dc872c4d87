/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_VIEWS_H
#define _PCT_VIEWS_H

#include <linux/list.h>
#include <linux/path.h>

#include "lib/paths.h"
#include "walk/mountpoints.h"

/* A filesystem that is visible somewhere under the path. */
struct pct_fs {
	struct super_block *sb;
	/* Its first view that is a directory, and its first view of the filesystem's root. */
	const struct pct_view *first;
	const struct pct_view *whole;
	unsigned int nr_directories;
	struct pct_mountpoints mountpoints;
	bool searched;
	struct list_head list;
};

/* The path itself or a mount below it: a directory tree, or one file. */
struct pct_view {
	struct path path;
	struct pct_fs *fs;
	struct list_head list;
	/* Its path as the caller sees it. "/" is stored as empty, so that names can be appended. */
	bool truncated;
	size_t prefix_len;
	char prefix[];
};

/* Holds a reference to each mount, until pct_views_free(). */
struct pct_views {
	struct list_head views;
	struct list_head filesystems;
	unsigned int count;
	struct pct_set by_root;
	/* The first filesystem is not in this set, because most walks have no other. */
	struct pct_set by_sb;
};

enum pct_place {
	PCT_PLACE_INSIDE,
	PCT_PLACE_OUTSIDE,
	PCT_PLACE_UNKNOWN,
};

struct pct_views *pct_views_new(const struct path *path, const char *input,
				struct pct_name *scratch);
int pct_views_add_mounts(struct pct_views *views, struct pct_name *scratch);
void pct_views_free(struct pct_views *views);
struct pct_fs *pct_views_find_fs(const struct pct_views *views,
				 const struct super_block *sb);
enum pct_place pct_views_place(const struct pct_views *views,
			       const struct pct_fs *fs,
			       const struct dentry *dentry, struct pct_name *name);
void pct_view_prefix(const struct pct_view *view, struct pct_name *name);

#endif /* _PCT_VIEWS_H */
