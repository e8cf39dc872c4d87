// SPDX-License-Identifier: GPL-2.0
/*
 * The columns active, locked and evicted, against memory.stat, mlock(2) and cachestat(2).
 * A page in another CPU's batch is on no list yet, so the cases keep to one CPU.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/watch.h"

#define PAGES		4096
/* As many as a large folio can have, so that none reaches past them. */
#define FEW		512
#define LRU_GEN		"/sys/kernel/mm/lru_gen/enabled"

FIXTURE(policy) {
	struct scratch fs;
	const char *before;
};

FIXTURE_VARIANT(policy) {
	const char *enabled;
};

FIXTURE_VARIANT_ADD(policy, two_lists) { "0" };
FIXTURE_VARIANT_ADD(policy, mglru) { "7" };

FIXTURE_SETUP(policy)
{
	if (access(LRU_GEN, F_OK))
		SKIP(return, "this kernel has no choice of MGLRU");
	run_on_cpu(0, 0);
	scratch_mount(&self->fs, "ext4");
	self->before = read_text(LRU_GEN);
	write_text(LRU_GEN, "0");
}

FIXTURE_TEARDOWN(policy)
{
	if (self->before)
		write_text(LRU_GEN, self->before);
}

TEST_F(policy, active_is_what_memory_stat_counts)
{
	const char *hot = scratch_path(&self->fs, "hot"), *cold = scratch_path(&self->fs, "cold");
	const char *cgroup = cgroup_create();
	json_object *files, *groups;
	uint64_t listed, counted;

	make_file(hot, PAGES);
	make_file(cold, PAGES);
	read_in_cgroup(cgroup, cold);
	for (int i = 0; i < 3; i++)
		read_in_cgroup(cgroup, hot);
	/* MGLRU takes the active list over. What makes it activate a page differs between kernels. */
	write_text(LRU_GEN, variant->enabled);
	/* The kernel adds its CPUs' figures up every two seconds. */
	while (cgroup_stat(cgroup, "active_file") < PAGES * 0.99 * PAGE_BYTES)
		usleep(100000);
	groups = ls_json("--by", "cgroup", "--cgroup", cgroup, "-o", "+active");
	listed = json_pages(report_total(groups), "active");
	counted = cgroup_stat(cgroup, "active_file") / PAGE_BYTES;
	EXPECT_LE(counted * 0.98, listed);
	EXPECT_GE(counted * 1.02, listed);

	files = ls_json(self->fs.dir, "-o", "+active");
	listed = json_pages(report_find(files, "file", hot), "active");
	EXPECT_LE(PAGES * 0.98, listed);
	EXPECT_GE(PAGES * 0.02, json_pages(report_find(files, "file", cold), "active"));
	files = complete_report(ARGV(tool_path(), "map", "-J", "-o", "+active", hot, cold), NULL);
	EXPECT_LE(listed, json_pages(report_total(files), "active"));
	EXPECT_GE(PAGES * 1.02, json_pages(report_total(files), "active"));
	EXPECT_NE(NULL, strstr(json_object_to_json_string(files), "cached+active"));
}

TEST(locked_is_what_mlock_holds)
{
	struct scratch fs;
	const char *file;
	void *map;

	run_on_cpu(0, 0);
	scratch_mount(&fs, "ext4");
	file = scratch_path(&fs, "file");
	make_file(file, 100);
	map = mmap(NULL, 100 * PAGE_BYTES, PROT_READ, MAP_SHARED, must(open(file, O_RDONLY)), 0);
	must(madvise(map, 100 * PAGE_BYTES, MADV_RANDOM));
	must(mlock(map, 40 * PAGE_BYTES));
	peek(map + 99 * PAGE_BYTES);
	EXPECT_EQ(40, json_pages(report_total(ls_json(fs.dir, "-o", "locked")), "locked"));
	EXPECT_EQ(40, json_pages(report_row(ls_json(fs.dir, "--by", "dir", "-o", "locked"), 0), "locked"));
	EXPECT_TRUE(json_is_null(report_total(ls_json_no_module(fs.dir, "-o", "locked")), "locked"));
}

/* Unlike a shortage, this does not also make the kernel forget what it took. */
static void page_out(const char *file, uint64_t pages)
{
	const int fd = must(open(file, O_RDONLY));
	char *map = mmap(NULL, pages * PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	const uint64_t before = mincore_pages(file);

	forbid_huge_pages(map, pages * PAGE_BYTES);
	must(madvise(map, pages * PAGE_BYTES, MADV_RANDOM));
	/* The kernel passes over a page that is still held by whoever ended its read. */
	while (mincore_pages(file) > before - pages) {
		for (uint64_t i = 0; i < pages; i++)
			peek(map + i * PAGE_BYTES);
		must(madvise(map, pages * PAGE_BYTES, MADV_PAGEOUT));
	}
	munmap(map, pages * PAGE_BYTES);
	close(fd);
}

static void expect_evicted(struct __test_metadata *_metadata, const char *type)
{
	const char *gone, *partly;
	struct cache_state state;
	json_object *report;
	struct scratch fs;

	run_on_cpu(0, 0);
	scratch_mount(&fs, type);
	gone = scratch_path(&fs, "gone");
	partly = scratch_path(&fs, "partly");
	make_file(gone, FEW);
	make_file(partly, PAGES);
	make_file(scratch_path(&fs, "unread"), 1);
	read_file(gone, 1 << 16);
	read_file(partly, 1 << 16);
	page_out(gone, FEW);
	page_out(partly, PAGES / 2);

	report = ls_json(fs.dir, "-o", "+evicted");
	EXPECT_EQ(2, report_rows(report));
	EXPECT_EQ(FEW, json_pages(report_find(report, "file", gone), "evicted"));
	EXPECT_EQ(PAGES / 2, json_pages(report_find(report, "file", partly), "evicted"));
	EXPECT_EQ(1, report_rows(ls_json(fs.dir, "--output-all")));
	if (!cachestat_pages(partly, &state))
		return;
	EXPECT_EQ(state.evicted + FEW, json_pages(report_total(report), "evicted"));
	EXPECT_EQ(state.evicted + FEW,
		  json_pages(report_total(ls_json_no_module(fs.dir, "-o", "evicted")), "evicted"));
}

TEST(evicted_is_what_reclaim_took_also_of_a_file_with_no_page_left)
{
	expect_evicted(_metadata, "ext4");
	expect_evicted(_metadata, "xfs");
}

PAGECACHE_TEST_MAIN
