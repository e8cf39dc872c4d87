/* SPDX-License-Identifier: GPL-2.0 */
/* A file as a container sees it, for people. */
#ifndef PAGECACHETOP_INSIDE_H
#define PAGECACHETOP_INSIDE_H

#include "sys/file-names.h"

/* Whether @path is in a runtime's storage, or in the mounts of another namespace. */
bool may_be_inside(const char *path);

/*
 * The path that @file has in the container that @cgroup is in, for the caller to free, or NULL.
 * Its name is from the root of its filesystem.
 */
char *path_inside(const char *cgroup, const struct file_name *file);

#endif
