// SPDX-License-Identifier: GPL-2.0
#include "sys/sys.h"

/* Of the free memory, this much is left for what others allocate meanwhile. */
#define MARGIN_PART	64
#define MARGIN_BYTES	(256 << 10)

static uint64_t less(uint64_t amount, uint64_t taken)
{
	return amount - MIN(amount, taken);
}

static uint64_t meminfo_bytes(const char *text, const char *key)
{
	uint64_t kib;

	if (!text || !find_key_value(text, key, &kib))
		fail("cannot read /proc/meminfo; run: sudo mount -t proc none /proc");
	return kib << 10;
}

static struct memory machine_memory(void)
{
	char *text = read_file("/proc/meminfo", SIZE_MAX, NULL);
	char *least = read_file("/proc/sys/vm/min_free_kbytes", 64, NULL);
	/* Reclaim works until the high watermark, which is half as much again as the least. */
	const uint64_t reserve = (strtoull(least ?: "", NULL, 10) << 10) * 3 / 2;
	const uint64_t available = meminfo_bytes(text, "MemAvailable");
	const struct memory memory = {
		.size = meminfo_bytes(text, "MemTotal"),
		.free = MIN(less(meminfo_bytes(text, "MemFree"), reserve), available),
		.available = available,
		.cache = less(meminfo_bytes(text, "Cached") + meminfo_bytes(text, "Buffers") +
			      meminfo_bytes(text, "SReclaimable"), meminfo_bytes(text, "Shmem")),
	};

	free(least);
	free(text);
	return memory;
}

struct memory read_memory(const char *cgroup)
{
	struct cgroup_usage usage;

	if (!cgroup)
		return machine_memory();
	usage = cgroup_usage(cgroup);
	if (usage.limit == UNKNOWN)
		return (struct memory){ .size = UNKNOWN };
	return (struct memory){
		.size = usage.limit,
		.free = less(usage.limit, usage.used),
		.available = less(usage.limit + usage.reclaimable, usage.used),
		.cache = usage.cache,
		.mapped = MIN(usage.mapped, usage.cache),
	};
}

static void narrow(struct memory_bound *allowance, uint64_t bytes, const char *cgroup)
{
	if (bytes >= allowance->bytes)
		return;
	allowance->bytes = bytes;
	snprintf(allowance->where, sizeof(allowance->where), "the %s%s",
		 cgroup ? "cgroup " : "machine", cgroup ?: "");
}

static void narrow_to(struct headroom *room, const char *cgroup)
{
	const struct memory memory = read_memory(cgroup);

	if (memory.size == UNKNOWN)
		return;
	narrow(&room->free, less(memory.free, memory.size / MARGIN_PART + MARGIN_BYTES), cgroup);
	narrow(&room->available, memory.available, cgroup);
}

/* That has no limit, so the mount table need not be read for it. */
static bool is_true_root(const char *name)
{
	return !name[1] && proc_namespace(0, "cgroup") == INITIAL_CGROUP_NAMESPACE;
}

void find_headroom(struct headroom *room, const char *cgroup)
{
	char *name = cgroup ? xstrdup(cgroup) : cgroup_of_thread(getpid());

	room->free.bytes = UNKNOWN;
	room->available.bytes = UNKNOWN;
	narrow_to(room, NULL);
	/* Up to the root, which in a container has a limit too. */
	for (bool more = name; more && !is_true_root(name);) {
		char *slash = strrchr(name, '/');

		narrow_to(room, name);
		more = name[1];
		slash[slash == name] = '\0';
	}
	free(name);
}

uint64_t reclaim_count(void)
{
	char *text = read_file("/proc/vmstat", SIZE_MAX, NULL);
	uint64_t stolen, drops;
	const bool known = text && find_key_value(text, "pgsteal_file", &stolen) &&
			   find_key_value(text, "drop_pagecache", &drops);

	free(text);
	return known ? stolen + drops : UNKNOWN;
}

void offer_to_oom_killer(bool offer)
{
	static const char path[] = "/proc/self/oom_score_adj";
	static bool is_offered;
	char *score = read_file(path, 64, NULL);

	if (offer ? score && !atoi(score) : is_offered)
		is_offered = !write_file(path, offer ? "1000" : "0") && offer;
	free(score);
}
