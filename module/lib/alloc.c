// SPDX-License-Identifier: GPL-2.0
/* All of the module's memory comes from here, so that it can be traced. */
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "lib/alloc.h"
#include "lib/identity.h"
#include "lib/trace_alloc.h"

static const char type_names[][PCT_TYPE_NAME_LEN] = {
	[PCT_MEM_PATH]		= "path",
	[PCT_MEM_NAME]		= "name",
	[PCT_MEM_MOUNT]		= "mount",
	[PCT_MEM_SET]		= "set",
	[PCT_MEM_CHANNEL]	= "channel",
	[PCT_MEM_COUNTER]	= "counter",
	[PCT_MEM_HOOK]		= "hook",
	[PCT_MEM_STATES]	= "marks",
	[PCT_MEM_CALLS]		= "calls",
	[PCT_MEM_SAMPLER]	= "sampler",
};

static void *alloc(size_t size, enum pct_memory type, gfp_t gfp)
{
	void *memory;

	/* A monitoring tool should fail rather than invoke the OOM killer. */
	gfp |= __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	/* kvmalloc() would use huge pages, and clear each one without rescheduling. */
	memory = size > SZ_64K ? __vmalloc(size, gfp) : kvmalloc(size, gfp);
	if (memory && trace_internal_alloc_enabled())
		trace_internal_alloc(pct_id_of_address(memory), size, type_names[type]);
	return memory;
}

/* Both may sleep. */
void *pct_alloc(size_t size, enum pct_memory type)
{
	return alloc(size, type, GFP_KERNEL);
}

void *pct_zalloc(size_t size, enum pct_memory type)
{
	return alloc(size, type, GFP_KERNEL | __GFP_ZERO);
}

void pct_free(const void *memory, size_t size, enum pct_memory type)
{
	if (memory && trace_internal_free_enabled())
		trace_internal_free(pct_id_of_address(memory), size, type_names[type]);
	kvfree(memory);
}
