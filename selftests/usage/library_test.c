// SPDX-License-Identifier: GPL-2.0
/* The states that the test library promises, on which every other test's numbers rest. */
#include <sys/stat.h>

#include "lib/lib.h"

FIXTURE(disk) {
	struct scratch fs;
	const char *file;
};

FIXTURE_VARIANT(disk) {
	const char *type;
};

FIXTURE_VARIANT_ADD(disk, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(disk, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(disk, btrfs) { "btrfs" };

FIXTURE_SETUP(disk)
{
	scratch_mount(&self->fs, variant->type);
	self->file = scratch_path(&self->fs, "file");
	make_file(self->file, 1000);
}

FIXTURE_TEARDOWN(disk)
{
	scratch_unmount(&self->fs);
}

TEST_F(disk, caches_exactly_the_pages_asked_for)
{
	struct cache_state state;

	EXPECT_EQ(0, mincore_pages(self->file));
	read_pages(self->file, 3, 301);
	EXPECT_EQ(301, mincore_pages(self->file));
	if (cachestat_pages(self->file, &state))
		EXPECT_EQ(301, state.cached);
	evict_pages(self->file, 0, TO_END);
	EXPECT_EQ(0, mincore_pages(self->file));
}

TEST_F(disk, a_second_one_on_a_loop_device_is_empty)
{
	struct scratch other;

	unsetenv("PAGECACHE_TEST_DISKS");
	scratch_mount(&other, variant->type);
	EXPECT_NE(self->fs.dev, other.dev);
	EXPECT_EQ(-1, access(scratch_path(&other, "file"), F_OK));
}

TEST_F(disk, events_and_cgroups_see_a_read)
{
	const char *cgroup = cgroup_create();
	const struct event *event;
	struct trace trace;

	trace_open(&trace);
	trace_enable(&trace, "filemap/mm_filemap_add_to_page_cache");
	cgroup_enter(cgroup);
	read_pages(self->file, 700, 1);
	trace_collect(&trace);

	event = trace_find_where(&trace, "mm_filemap_add_to_page_cache", "i_ino",
				 inode_number(self->file));
	EXPECT_EQ(700, event_number(event, "index"));
	EXPECT_EQ(self->fs.dev, event_number(event, "s_dev"));
	EXPECT_LE(PAGE_BYTES, strtoull(read_text(format("%s/memory.current", cgroup)), NULL, 10));
}

TEST(a_command_gives_its_status_and_output)
{
	struct command sh;

	EXPECT_EQ(7, run_command(&sh, "sh", "-c",
				 "echo '{\"rows\":[{\"a\":1},{\"a\":2}]}'; echo oh >&2; exit 7"));
	EXPECT_STREQ("oh\n", sh.err);
	EXPECT_EQ(report_row(sh.json, 1), report_find(sh.json, "a", "2"));
	EXPECT_EQ(NULL, report_find(sh.json, "a", "3"));
}

TEST(invalid_json_is_no_report)
{
	EXPECT_NE(NULL, report_parse("{\"a\":\"b\"}"));
	EXPECT_EQ(NULL, report_parse("{\"a\":\"\xff\"}"));
	EXPECT_EQ(NULL, report_parse("{\"a\":1,}"));
}

PAGECACHE_TEST_MAIN
