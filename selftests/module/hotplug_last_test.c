// SPDX-License-Identifier: GPL-2.0
/*
 * Hot-added RAM, at an address far above the rest. A guest has some behind a virtio-mem device.
 * It cannot be removed again, so this runs after the other tests.
 */
#include <glob.h>
#include <sys/param.h>

#include "lib/lib.h"
#include "lib/counter.h"

#define MEMORY		"/sys/devices/system/memory"
#define PAGES		((8 << 20) / PAGE_BYTES)
#define GIB_SHIFT	30
#define POLL_US		10000

/* A statistic of the movable zone, which holds only the hot-added RAM. */
static uint64_t movable(const char *key)
{
	const char *zone = strstr(read_text("/proc/zoneinfo"), "Movable");
	const char *at = zone ? strstr(zone, key) : NULL;

	return at ? atol(at + strlen(key)) : 0;
}

static void plug_memory(void)
{
	struct command modprobe;

	write_text(MEMORY "/auto_online_blocks", "online_movable");
	if (run_command(&modprobe, "modprobe", "virtio_mem"))
		die("modprobe virtio_mem: %s", modprobe.err);
	while (movable("managed") < 8 * PAGES)
		usleep(POLL_US);
}

static void take_movable_offline(void)
{
	glob_t blocks;

	if (glob(MEMORY "/memory[0-9]*", 0, NULL, &blocks))
		die("there are no memory blocks");
	for (size_t i = 0; i < blocks.gl_pathc; i++)
		if (!strcmp(read_text(format("%s/valid_zones", blocks.gl_pathv[i])), "Movable\n"))
			write_text(format("%s/state", blocks.gl_pathv[i]), "offline");
}

/* Checks the size of "marks" in Documentation/reference/limits.rst against /proc/iomem. */
static void expect_state_bits_for_ram(struct __test_metadata *_metadata, struct trace *trace)
{
	uint64_t start, end, next = 0, with_ram = 0, bytes = 0;
	char *rest = read_text("/proc/iomem"), *line;

	while ((line = strsep(&rest, "\n"))) {
		if (!strstr(line, ": System RAM") || sscanf(line, "%lx-%lx", &start, &end) != 2)
			continue;
		with_ram += (end >> GIB_SHIFT) + 1 - MAX(next, start >> GIB_SHIFT);
		next = (end >> GIB_SHIFT) + 1;
	}
	ASSERT_GT(next, 10 * with_ram) TH_LOG("the guest has no hole in its memory");

	trace_collect(trace);
	for (size_t i = 0; i < trace->count; i++)
		if (!strcmp(event_string(&trace->events[i], "type"), "marks"))
			bytes += event_number(&trace->events[i], "size");
	EXPECT_GE(bytes, with_ram * (64 << 10));
	EXPECT_LE(bytes, with_ram * (64 << 10) + next * 32);
}

/* Prefetches the whole file into the hot-added RAM. */
static void load_unused(const char *file)
{
	evict_pages(file, 0, TO_END);
	read_ahead(file);
	write_text("/proc/sys/vm/stat_refresh", "1");
	/* The rest may not have been added to an LRU list yet. */
	if (movable("nr_zone_inactive_file") + movable("nr_zone_active_file") < PAGES / 2)
		die("%s is not in the movable zone", file);
}

/* Evicts the file. Only a page whose state is still "unused" counts as wasted. */
static uint64_t unused_pages(struct counter *counter, const struct scratch *fs, const char *file)
{
	evict_pages(file, 0, TO_END);
	counter_flush(counter);
	return counter_find(counter, fs->dev, inode_number(file)).wasted;
}

TEST(page_state_bits_cover_present_ram_and_no_holes)
{
	struct counter counter;
	struct trace trace;
	struct scratch fs;
	const char *file;

	if (!getenv("PAGECACHE_TEST_GUEST"))
		SKIP(return, "only a guest has memory to plug in");
	scratch_mount(&fs, "ext4");
	file = scratch_path(&fs, "file");
	make_file(file, PAGES);
	trace_open(&trace);
	trace_enable(&trace, "pagecache_trace/internal_alloc");

	counter_start(&counter);
	plug_memory();
	load_unused(file);
	EXPECT_EQ(PAGES, unused_pages(&counter, &fs, file)) TH_LOG("plugged in while counting");
	expect_state_bits_for_ram(_metadata, &trace);
	counter_stop(&counter);

	counter_start(&counter);
	expect_state_bits_for_ram(_metadata, &trace);
	load_unused(file);
	EXPECT_EQ(PAGES, unused_pages(&counter, &fs, file)) TH_LOG("plugged in before");

	load_unused(file);
	take_movable_offline();
	EXPECT_EQ(0, movable("managed"));
	EXPECT_EQ(PAGES, unused_pages(&counter, &fs, file)) TH_LOG("moved out of it");
}

PAGECACHE_TEST_MAIN
