/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PAGECACHETOP_MEMINFO_H
#define PAGECACHETOP_MEMINFO_H

#include "base/util.h"

/* The kernel's own figures, in bytes. */
struct kernel_cache {
	uint64_t total;		/* Buffers + Cached + SwapCached */
	uint64_t swap;		/* SwapCached */
};

/* Ends the tool if /proc/meminfo cannot be read. */
struct kernel_cache read_kernel_cache(void);

/* Whether reclaim goes by MGLRU. */
bool uses_generations(void);

#endif
