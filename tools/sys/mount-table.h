/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mounts of one namespace. This asks nothing of a filesystem, whose server may have stopped.
 *
 * A device is the superblock's, in the kernel's encoding. On btrfs and overlayfs
 * that is not the st_dev of stat(2).
 */
#ifndef PAGECACHETOP_MOUNT_TABLE_H
#define PAGECACHETOP_MOUNT_TABLE_H

#include <sys/types.h>

#include "lib/hash.h"
#include "lib/util.h"

struct mount {
	struct mount *next;	/* in the same table */
	struct mount *next_alike;	/* the same, of its type */
	int id, parent;
	uint32_t dev;
	pid_t pid;		/* a process in its namespace, or 0 if that is ours */
	char *target;		/* for another namespace, under /proc/PID/root */
	const char *point;	/* the end of @target: the path in its own namespace */
	char *fstype, *source;
	char *options;		/* of an overlay, and else NULL */
	bool has_server;	/* FUSE or a network: a question may never be answered */
	bool has_mounts;	/* on it */
	struct mount_table *table;

	/* The rest is private. */
	char *root;		/* see mount_root() */
	bool root_unasked;
	signed char covered;	/* see mount_is_covered() */
	struct mount *alias, *earlier_alias;	/* of the same filesystem, the newest first */
	struct mount *twin;	/* the one before it with the same point */
	UT_hash_handle by_id, by_point, by_root;
};

/* Start from zero. */
struct mount_table {
	struct mount *first;	/* in the kernel's order */
	size_t count;
	struct mount *by_id, *by_point;
	struct mount **types;	/* the first and the last of each */
	size_t nr_types;
};

/* That of @pid, or ours if that is 0. It stays empty if the process is gone, or there is no /proc. */
void mount_table_read(struct mount_table *table, pid_t pid);
void mount_table_clear(struct mount_table *table);

/* Each returns NULL if there is none. */
const struct mount *mount_by_id(const struct mount_table *table, int id);
const struct mount *mount_first_of_type(const struct mount_table *table, const char *fstype);
/* The last one whose point is nearest above @path, or at it. */
const struct mount *mount_nearest(struct mount_table *table, const char *path);

static inline const struct mount *mount_parent(const struct mount *mount)
{
	return mount_by_id(mount->table, mount->parent);
}

/* Whether another mount lies over its mount point. */
bool mount_is_covered(const struct mount *mount);

/* The length of the directory above the first @length bytes of @path, or 0 if that is none. */
size_t path_parent_length(const char *path, size_t length);

#endif
