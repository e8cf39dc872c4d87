/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the directories of one mount, to any depth, and changes no timestamp if it
 * may. That can block, so it belongs in a helper.
 */
#ifndef PAGECACHETOP_CRAWL_H
#define PAGECACHETOP_CRAWL_H

#include <dirent.h>

#include "lib/util.h"

struct crawl {
	/* Gets each entry, with a d_type that is known. Returns false to end the crawl. */
	bool (*visit)(struct crawl *crawl, int dirfd, const struct dirent64 *entry);
	/* Gets what could not be read. */
	void (*trouble)(struct crawl *crawl, const char *path, int error);
	/* Optional: whether to read the directory at @path. */
	bool (*enters)(struct crawl *crawl, const char *path);
	/* Optional: gets each directory before it is read. Returns false to end the crawl. */
	bool (*opened)(struct crawl *crawl, int fd);
	/* There may be mount points to keep out of. */
	bool has_mounts;
	/* Entries so far, in all crawls. */
	uint64_t entries;

	/* Of the directory that is being read, with no slash or NUL at its end; else NULL. */
	char *path;
	size_t length, capacity;
};

/* Crawls the directory @fd, which is called @path. */
void crawl_tree(struct crawl *crawl, int fd, const char *path);

/* The path of @name in the directory that is being read. It lasts until the next call. */
const char *crawl_path(struct crawl *crawl, const char *name);

/* Outside a crawl, has crawl_path() take @path, which it takes over, for the directory. NULL ends that. */
void crawl_pretend(struct crawl *crawl, char *path);

/* Opens @name for reading, with no effect on a device or a link. EXDEV at a mount point. */
int crawl_open(const struct crawl *crawl, int dirfd, const char *name, int flags);

#endif
