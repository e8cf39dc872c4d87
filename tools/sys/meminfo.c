// SPDX-License-Identifier: GPL-2.0
#include "sys/sys.h"

struct kernel_cache read_kernel_cache(void)
{
	char *text = read_file("/proc/meminfo", SIZE_MAX, NULL);
	uint64_t buffers, cached, swap;

	if (!text || !find_key_value(text, "Buffers", &buffers) ||
	    !find_key_value(text, "Cached", &cached) || !find_key_value(text, "SwapCached", &swap))
		fail("cannot read /proc/meminfo; run: sudo mount -t proc none /proc");
	free(text);
	return (struct kernel_cache){ (buffers + cached + swap) << 10, swap << 10 };
}

static uint64_t bytes_of(const char *meminfo, const char *key)
{
	uint64_t kibibytes;

	return find_key_value(meminfo ?: "", key, &kibibytes) ? kibibytes << 10 : UNKNOWN;
}

/* Of its lines "some" and "full". */
static void read_pressure(const char *path, uint64_t stalled[2])
{
	char *text = read_file(path, 4096, NULL);
	const char *at = text;

	for (int i = 0; i < 2; i++) {
		at = at ? strstr(at + 1, "total=") : NULL;
		stalled[i] = at ? strtoull(at + strlen("total="), NULL, 10) : UNKNOWN;
	}
	free(text);
}

struct machine_stats read_machine_stats(void)
{
	char *text = read_file("/proc/meminfo", 1 << 20, NULL);
	struct machine_stats figures = {
		.cached = bytes_of(text, "Cached"),
		.dirty = bytes_of(text, "Dirty"),
		.writeback = bytes_of(text, "Writeback"),
		.available = bytes_of(text, "MemAvailable"),
	};

	add_known(&figures.cached, bytes_of(text, "Buffers"));
	free(text);
	read_pressure("/proc/pressure/io", figures.stalled + PRESSURE_IO_SOME);
	read_pressure("/proc/pressure/memory", figures.stalled + PRESSURE_MEMORY_SOME);
	return figures;
}

bool mglru_enabled(void)
{
	char *enabled = read_file("/sys/kernel/mm/lru_gen/enabled", 64, NULL);
	const bool uses = enabled && strtoul(enabled, NULL, 0) & 1;

	free(enabled);
	return uses;
}
