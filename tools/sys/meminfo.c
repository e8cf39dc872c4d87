// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/files.h"
#include "sys/meminfo.h"

struct kernel_cache read_kernel_cache(void)
{
	char *text = read_file("/proc/meminfo", SIZE_MAX, NULL);
	uint64_t buffers, cached, swap;

	if (!text || !find_figure(text, "Buffers", &buffers) ||
	    !find_figure(text, "Cached", &cached) || !find_figure(text, "SwapCached", &swap))
		fail("cannot read /proc/meminfo; run: sudo mount -t proc none /proc");
	free(text);
	return (struct kernel_cache){ (buffers + cached + swap) << 10, swap << 10 };
}

bool uses_generations(void)
{
	char *enabled = read_file("/sys/kernel/mm/lru_gen/enabled", 64, NULL);
	const bool uses = enabled && strtoul(enabled, NULL, 0) & 1;

	free(enabled);
	return uses;
}
