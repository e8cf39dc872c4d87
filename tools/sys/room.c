// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "sys/cgroups.h"
#include "sys/proc.h"
#include "sys/room.h"

/* Of the room, one part in so many is left for inodes, page tables and the tool itself. */
#define SPARE_PART	16

static uint64_t less(uint64_t amount, uint64_t taken)
{
	return amount - MIN(amount, taken);
}

static void narrow(struct allowance *allowance, uint64_t bytes, const char *kind, const char *name)
{
	bytes -= bytes / SPARE_PART;
	if (bytes >= allowance->bytes)
		return;
	allowance->bytes = bytes;
	snprintf(allowance->where, sizeof(allowance->where), "%s%s", kind, name);
}

static void ask_machine(struct room *room)
{
	char *text = read_file("/proc/meminfo", SIZE_MAX, NULL);
	char *least = read_file("/proc/sys/vm/min_free_kbytes", 64, NULL);
	/* Reclaim works until the high watermark, which is half as much again as the least. */
	const uint64_t reserve = strtoull(least ?: "", NULL, 10) * 3 / 2;
	uint64_t unused, available;

	if (!text || !find_figure(text, "MemFree", &unused) ||
	    !find_figure(text, "MemAvailable", &available))
		fail("cannot read /proc/meminfo; run: sudo mount -t proc none /proc");
	narrow(&room->free, MIN(less(unused, reserve), available) << 10, "the machine", "");
	narrow(&room->available, available << 10, "the machine", "");
	free(least);
	free(text);
}

/* That has no limit, so the mount table need not be read for it. */
static bool is_true_root(const char *name)
{
	return !name[1] && proc_namespace(0, "cgroup") == INITIAL_CGROUP_NAMESPACE;
}

void find_room(struct room *room, const char *cgroup, uint64_t cached)
{
	char *name = cgroup ? xstrdup(cgroup) : cgroup_of_thread(getpid());

	room->free.bytes = UNKNOWN;
	room->available.bytes = UNKNOWN;
	ask_machine(room);
	/* Up to the root, which in a container has a limit too. */
	for (bool more = name; more && !is_true_root(name);) {
		const struct cgroup_usage usage = cgroup_usage(name);
		char *slash = strrchr(name, '/');

		if (usage.limit != UNKNOWN) {
			narrow(&room->free, less(usage.limit, usage.used), "the cgroup ", name);
			narrow(&room->available,
			       less(usage.limit + MAX(usage.reclaimable, cached), usage.used),
			       "the cgroup ", name);
		}
		more = name[1];
		slash[slash == name] = '\0';
	}
	free(name);
}

uint64_t reclaim_count(void)
{
	char *text = read_file("/proc/vmstat", SIZE_MAX, NULL);
	uint64_t stolen, drops;
	const bool known = text && find_figure(text, "pgsteal_file", &stolen) &&
			   find_figure(text, "drop_pagecache", &drops);

	free(text);
	return known ? stolen + drops : UNKNOWN;
}
