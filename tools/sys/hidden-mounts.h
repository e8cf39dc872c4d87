/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reaches the files that mounts hide, and leaves the mounts that others see as
 * they are. Each returns a descriptor, or -1 with errno.
 */
#ifndef PAGECACHETOP_HIDDEN_MOUNTS_H
#define PAGECACHETOP_HIDDEN_MOUNTS_H

#include "sys/mounts.h"

/* The tree at @fd, with nothing mounted in it. */
int open_without_mounts(int fd);

/* The root of @mount, as O_PATH, even if another mount covers it. */
int open_mount(const struct mount *mount);

#endif
