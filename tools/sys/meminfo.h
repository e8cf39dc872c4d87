/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PAGECACHETOP_MEMINFO_H
#define PAGECACHETOP_MEMINFO_H

#include "lib/util.h"

/* The kernel's own figures, in bytes. */
struct kernel_cache {
	uint64_t total;		/* Buffers + Cached + SwapCached */
	uint64_t swap;		/* SwapCached */
};

/* Ends the tool if /proc/meminfo cannot be read. */
struct kernel_cache read_kernel_cache(void);

enum pressure {
	PRESSURE_IO_SOME,
	PRESSURE_IO_FULL,
	PRESSURE_MEMORY_SOME,
	PRESSURE_MEMORY_FULL,
	NR_PRESSURES
};

/* Each can be UNKNOWN. */
struct machine_figures {
	uint64_t cached, dirty, writeback, available;	/* bytes */
	uint64_t stalled[NR_PRESSURES];			/* microseconds */
};

/* The stalls are those since the boot. */
struct machine_figures read_machine_figures(void);

/* Whether reclaim goes by MGLRU. */
bool uses_generations(void);

#endif
