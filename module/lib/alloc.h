/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_ALLOC_H
#define _PCT_ALLOC_H

#include <linux/types.h>

enum pct_memory {
	PCT_MEM_PATH,
	PCT_MEM_NAME,
	PCT_MEM_MOUNT,
	PCT_MEM_SET,
	PCT_MEM_CHANNEL,
	PCT_MEM_COUNTER,
	PCT_MEM_HOOK,
	PCT_MEM_STATES,
	PCT_MEM_CALLS,
	PCT_MEM_SAMPLER,
};

void *pct_alloc(size_t size, enum pct_memory type);
void *pct_zalloc(size_t size, enum pct_memory type);
void pct_free(const void *memory, size_t size, enum pct_memory type);

#endif /* _PCT_ALLOC_H */
