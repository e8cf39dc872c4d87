// SPDX-License-Identifier: GPL-2.0
#include "sys/internal.h"

/* The margin of free memory that is left for other processes: a fraction, plus a constant. */
#define MARGIN_DIVISOR	64
#define MARGIN_BYTES	(256 << 10)

#define OOM_SCORE_ADJ	"/proc/self/oom_score_adj"

/* Returns UNKNOWN if @key is missing, or @text is NULL. */
static uint64_t meminfo_bytes(const char *text, const char *key)
{
	uint64_t kib;

	return find_key_value(text, key, &kib) ? kib << 10 : UNKNOWN;
}

static uint64_t require_bytes(const char *text, const char *key)
{
	const uint64_t bytes = meminfo_bytes(text, key);

	if (bytes == UNKNOWN)
		fail("cannot read /proc/meminfo; run: sudo mount -t proc none /proc");
	return bytes;
}

struct kernel_cache read_kernel_cache(void)
{
	char *text __autofree = read_kernel_file("/proc/meminfo");
	const uint64_t swap = require_bytes(text, "SwapCached");

	return (struct kernel_cache){
		require_bytes(text, "Buffers") + require_bytes(text, "Cached") + swap, swap,
		meminfo_bytes(text, "SReclaimable"),
	};
}

/* Reads the totals of the lines "some" and "full". */
static void read_pressure(const char *resource, uint64_t stalled[2])
{
	char *text __autofree = read_kernel_file("/proc/pressure/%s", resource);
	const char *at = text;

	for (int i = 0; i < 2; i++) {
		at = at ? strstr(at + 1, "total=") : NULL;
		stalled[i] = at ? strtoull(at + strlen("total="), NULL, 10) : UNKNOWN;
	}
}

struct machine_stats read_machine_stats(void)
{
	char *text __autofree = read_kernel_file("/proc/meminfo");
	struct machine_stats stats = {
		.cached = meminfo_bytes(text, "Cached"),
		.dirty = meminfo_bytes(text, "Dirty"),
		.writeback = meminfo_bytes(text, "Writeback"),
		.available = meminfo_bytes(text, "MemAvailable"),
	};

	add_known(&stats.cached, meminfo_bytes(text, "Buffers"));
	read_pressure("io", stats.stalled + PRESSURE_IO_SOME);
	read_pressure("memory", stats.stalled + PRESSURE_MEMORY_SOME);
	return stats;
}

bool mglru_enabled(void)
{
	char *enabled __autofree = read_kernel_file("/sys/kernel/mm/lru_gen/enabled");

	return enabled && strtoul(enabled, NULL, 0) & 1;
}

static struct memory machine_memory(void)
{
	char *text __autofree = read_kernel_file("/proc/meminfo");
	char *min_free __autofree = read_kernel_file("/proc/sys/vm/min_free_kbytes");
	/* Reclaim continues up to the high watermark, which is 1.5 times the minimum. */
	const uint64_t reserve = (strtoull(min_free ?: "", NULL, 10) << 10) * 3 / 2;
	const uint64_t unused = sub_or_zero(require_bytes(text, "MemFree"), reserve);
	const uint64_t available = require_bytes(text, "MemAvailable");
	const uint64_t cache = require_bytes(text, "Cached") + require_bytes(text, "Buffers") +
			       require_bytes(text, "SReclaimable");

	return (struct memory){
		.size = require_bytes(text, "MemTotal"),
		.free = MIN(unused, available),
		.available = available,
		.cache = sub_or_zero(cache, require_bytes(text, "Shmem")),
	};
}

struct memory read_memory(const char *cgroup)
{
	return cgroup ? cgroup_memory(cgroup) : machine_memory();
}

static void tighten(struct memory_bound *bound, uint64_t bytes, const char *cgroup)
{
	if (bytes >= bound->bytes)
		return;
	bound->bytes = bytes;
	snprintf(bound->where, sizeof(bound->where), "the %s%s", cgroup ? "cgroup " : "machine",
		 cgroup ?: "");
}

static void apply_limit(struct headroom *headroom, const char *cgroup)
{
	const struct memory memory = read_memory(cgroup);
	const uint64_t margin = memory.size / MARGIN_DIVISOR + MARGIN_BYTES;

	if (memory.size == UNKNOWN)
		return;
	tighten(&headroom->free, sub_or_zero(memory.free, margin), cgroup);
	tighten(&headroom->available, memory.available, cgroup);
}

void find_headroom(struct headroom *headroom, const char *cgroup)
{
	char *name __autofree = cgroup ? xstrdup(cgroup) : cgroup_of_thread(getpid());

	headroom->free.bytes = UNKNOWN;
	headroom->available.bytes = UNKNOWN;
	apply_limit(headroom, NULL);
	/* This includes the root, which has a limit too in a container. */
	for (size_t length = strlen(name ?: ""); length;) {
		name[length] = '\0';
		apply_limit(headroom, name);
		length = path_parent_length(name, length);
	}
}

uint64_t reclaim_count(void)
{
	char *text __autofree = read_kernel_file("/proc/vmstat");
	uint64_t stolen, drops;

	return find_key_value(text, "pgsteal_file", &stolen) &&
	       find_key_value(text, "drop_pagecache", &drops) ? stolen + drops : UNKNOWN;
}

void offer_to_oom_killer(bool offer)
{
	char *score __autofree = read_kernel_file(OOM_SCORE_ADJ);
	static bool is_offered;

	if (offer ? score && !atoi(score) : is_offered)
		is_offered = !write_file(OOM_SCORE_ADJ, offer ? "1000" : "0") && offer;
}
