/* SPDX-License-Identifier: GPL-2.0 */
/* The mount tables of our namespace, and of the others where it has no answer. */
#ifndef PAGECACHETOP_MOUNTS_H
#define PAGECACHETOP_MOUNTS_H

#include "sys/mount-table.h"

struct mount_table *mounts_own(void);
/* The table that has the mount @id, as statx(2) gives it, or one mounted on that. Or NULL. */
const struct mount_table *mounts_around(int id);
/* False if the mount @id is ours and none lies below @path. Cheaper than a table. */
bool mounts_may_lie_below(int id, const char *path);
/* The part of the filesystem that it shows, as the module names that. */
const char *mount_root(const struct mount *mount);
/* The tables call each root of NFS "/". @ask gives the true name of one, to be freed, or NULL. */
void mounts_ask_roots(char *(*ask)(int fd, const void *data), const void *data);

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

/* Ends the life of every mount. A table is read again when it is next to give an answer. */
void mounts_forget(void);

#endif
