/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc tells about the pages that this process has mapped. */
#ifndef PAGECACHETOP_PAGEMAP_H
#define PAGECACHETOP_PAGEMAP_H

#include "lib/util.h"

/* Bits of an entry; see Documentation/admin-guide/mm/pagemap.rst in the kernel. */
#define PAGEMAP_PRESENT		(1ULL << 63)
#define PAGEMAP_EXCLUSIVE	(1ULL << 56)

/* Whether the entry of each of the @count pages at @map has all of @bits. */
bool pagemap_all(const void *map, size_t count, uint64_t bits);

/*
 * The inode number of the cgroup that each of the @count pages at @map is charged to, or 0 where
 * that is unknown. The kernel tells only root. The result lasts until the next call.
 */
const uint64_t *pagemap_cgroups(const void *map, size_t count);

#endif
