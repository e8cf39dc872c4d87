/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the files of this folder only. */
#ifndef PAGECACHETOP_SYS_INTERNAL_H
#define PAGECACHETOP_SYS_INTERNAL_H

#include "sys/sys.h"

/* A hashmap of pointers to mounts. */
#define MOUNT_MAP	((struct hashmap)HASHMAP_OF(struct mount *))

struct mount *mount_map_find(const struct hashmap *map, uint64_t key);
/* Returns the length of the parent of the first @length bytes of @path, or 0 for the root. */
size_t path_parent_length(const char *path, size_t length);

/*
 * Returns the first child mount of @parent, other than @except, that a lookup of @path crosses
 * after the first @skip bytes. Returns NULL if there is none.
 */
const struct mount *mount_on_path(const struct mount *parent, const struct mount *except,
				  const char *path, size_t skip);

/* Returns the table that has the mount @id, or a child of it. Returns NULL if none does. */
const struct mount_table *mounts_table_of(int id);

/* read_memory() for a cgroup. */
struct memory cgroup_memory(const char *name);

#endif
