/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mount tables of our namespace, and of the others where it has no answer.
 * This asks nothing of a filesystem, whose server may have stopped.
 *
 * A device is the superblock's, in the kernel's encoding. On btrfs and overlayfs
 * that is not the st_dev of stat(2).
 */
#ifndef PAGECACHETOP_MOUNTS_H
#define PAGECACHETOP_MOUNTS_H

#include <sys/types.h>

#include "base/util.h"

struct mount {
	struct mount *next;	/* in the same table */
	struct mount *alias;	/* the next mount of the same filesystem */
	int id, parent;
	uint32_t dev;
	pid_t pid;		/* a process in its namespace, or 0 if that is ours */
	char *root;		/* private: see mount_root() */
	char *target;		/* for another namespace, under /proc/PID/root */
	const char *point;	/* the end of @target: the path in its own namespace */
	char *fstype, *source;
	bool has_server;	/* FUSE or a network: a question may never be answered */
	bool root_unasked;	/* private */
	signed char covered;	/* private: see mount_is_covered() */
	const struct mount *table;
};

/* The mounts of our own namespace, in the kernel's order. */
const struct mount *mounts_own(void);
/* The table that has the mount @id, as statx(2) gives it, or one mounted on that. */
const struct mount *mounts_around(int id);
/* The mount @id in @table, or NULL. */
const struct mount *mount_by_id(const struct mount *table, int id);
/* False if the mount @id is ours and none lies below @path. Cheaper than a table. */
bool mounts_may_lie_below(int id, const char *path);
/* The part of the filesystem that it shows, as the module names that. */
const char *mount_root(const struct mount *mount);
/* The tables call each root of NFS "/". @ask gives the true name of one, to be freed, or NULL. */
void mounts_ask_roots(char *(*ask)(int fd, const void *data), const void *data);
/* Whether another mount lies over its mount point. */
bool mount_is_covered(const struct mount *mount);

/*
 * The best mount that shows @name, which is from the root of the filesystem @dev:
 * one of ours before another namespace's, and a visible one before a covered one.
 * With no @name, the one that shows most of the filesystem. NULL if there is none.
 */
const struct mount *mount_showing(uint32_t dev, const char *name);

/* All mounts of @dev that mount_showing() has had to consider. Start with NULL. */
const struct mount *mount_next_alias(uint32_t dev, const struct mount *last);

/* Reads the table of @pid, or ours if that is 0, apart from those above. */
void mounts_visit(pid_t pid, void (*visit)(const struct mount *mount, void *data), void *data);

/* Drops the tables, so that the next question reads them again. */
void mounts_forget(void);

#endif
