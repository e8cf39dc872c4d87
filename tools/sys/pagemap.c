// SPDX-License-Identifier: GPL-2.0
#include "sys/sys.h"

#define PAGEMAP_FRAME	((1ULL << 55) - 1)

/* Both files are arrays of 64-bit numbers. If the read fails, all entries are 0. */
static void read_entries(int fd, uint64_t first, uint64_t *entries, size_t count)
{
	const size_t size = count * sizeof(*entries);

	if (pread(fd, entries, size, first * sizeof(*entries)) != (ssize_t)size)
		memset(entries, 0, size);
}

static uint64_t *read_pagemap(const void *map, size_t count)
{
	const int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	static uint64_t *entries;
	static size_t capacity;

	entries = grow(entries, count, &capacity, sizeof(*entries));
	read_entries(fd, (uintptr_t)map / page_size(), entries, count);
	if (fd >= 0)
		close(fd);
	return entries;
}

bool pagemap_all(const void *map, size_t count, uint64_t bits)
{
	const uint64_t *entries = read_pagemap(map, count);

	for (size_t i = 0; i < count; i++)
		if ((entries[i] & bits) != bits)
			return false;
	return true;
}

/* The kernel reports frame 0 to a process without CAP_SYS_ADMIN. */
static uint64_t frame_of(uint64_t entry)
{
	return entry & PAGEMAP_PRESENT ? entry & PAGEMAP_FRAME : 0;
}

/*
 * Older kernels, such as 6.1, give the cgroup only for the first page of a large folio. Folios are
 * aligned to their size, and are at most PMD-sized.
 */
static void read_cgroups(int fd, uint64_t frame, uint64_t *cgroups, size_t count)
{
	read_entries(fd, frame, cgroups, count);
	for (uint64_t size = 2; !cgroups[0] && size <= page_size() / sizeof(uint64_t); size *= 2)
		read_entries(fd, frame - frame % size, cgroups, 1);
	for (size_t i = 1; i < count; i++)
		cgroups[i] = cgroups[i] ?: cgroups[i - 1];
}

const uint64_t *pagemap_cgroups(const void *map, size_t count)
{
	uint64_t *entries = read_pagemap(map, count);
	const int fd = open("/proc/kpagecgroup", O_RDONLY | O_CLOEXEC);

	for (size_t i = 0, run; i < count; i += run) {
		const uint64_t frame = frame_of(entries[i]);

		for (run = 1; frame && i + run < count; run++)
			if (frame_of(entries[i + run]) != frame + run)
				break;
		if (frame)
			read_cgroups(fd, frame, entries + i, run);
		else
			entries[i] = 0;
	}
	if (fd >= 0)
		close(fd);
	return entries;
}
