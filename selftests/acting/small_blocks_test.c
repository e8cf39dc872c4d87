// SPDX-License-Identifier: GPL-2.0
/* Where blocks are smaller than pages, a write can cache a page that mincore(2) does not see. */
#include <fcntl.h>

#include "lib/acted.h"
#include "lib/lib.h"

#define BLOCK	1024

FIXTURE(blocks) {
	const char *on_disk;	/* "file", below any overlay */
};

FIXTURE_VARIANT(blocks) {
	bool is_overlay;
};

FIXTURE_VARIANT_ADD(blocks, ext4) { false };
FIXTURE_VARIANT_ADD(blocks, overlay) { true };

FIXTURE_SETUP(blocks)
{
	struct command command;
	struct scratch fs;
	const char *dir;

	scratch_mount(&fs, "tmpfs");
	must(chdir(fs.dir));
	dir = new_dir(fs.dir, "disk");
	ASSERT_EQ(0, run_command(&command, "mkfs.ext4", "-q", "-b", format("%d", BLOCK), "image",
				 "16M"));
	ASSERT_EQ(0, run_command(&command, "mount", "-o", "loop", "image", dir));
	self->on_disk = format("%s%s/file", dir, variant->is_overlay ? "/over/upper" : "");
	must(chdir(variant->is_overlay ? new_overlay(dir, "over", new_dir(dir, "lower")) : dir));
}

FIXTURE_TEARDOWN(blocks)
{
}

/* Leaves in the cache only the first block of the second page of three. */
static void write_one_block(bool syncs)
{
	int fd;

	unlink("file");
	make_file("file", 3);
	fd = must(open("file", O_WRONLY));
	must(pwrite(fd, calloc(1, BLOCK), BLOCK, PAGE_BYTES));
	if (syncs)
		must(fsync(fd));
	close(fd);
	if (*resident("file") || total_pages(ls_json("file")) != 1)
		die("the write did not leave a page that is valid in part");
}

static uint64_t pages_held(const char *path)
{
	struct cache_state state;

	return cachestat_pages(path, &state) ? state.cached : total_pages(ls_json(path));
}

TEST_F(blocks, warm_reads_the_rest_of_the_page)
{
	for (int module = 1; module >= 0; module--) {
		use_module(module);
		write_one_block(true);
		EXPECT_EQ(1, total_of(act("warm", "--range", page_range(1, 2), "file"), "cached"));
		EXPECT_STREQ("1-1", resident("file"));
	}
}

TEST_F(blocks, evict_drops_the_page)
{
	write_one_block(false);
	EXPECT_EQ(1, total_of(act("evict", "--sync", "file"), "before"));
	EXPECT_EQ(0, pages_held(self->on_disk));
}

/* Whether a dirty page is written in time to be dropped is up to the disk. */
TEST_F(blocks, evict_tells_if_the_page_stayed)
{
	struct command command;
	uint64_t held;

	write_one_block(false);
	run_command(&command, tool_path(), "evict", "-J", "file");
	held = pages_held(self->on_disk);
	EXPECT_EQ(held ? 3 : 0, command.status);
	EXPECT_EQ(held, total_of(command.json, "cached"));
}

TEST_F(blocks, save_keeps_the_page)
{
	write_one_block(true);
	EXPECT_EQ(1, total_of(act("save", "file", "--output-file", "saved"), "cached"));
	evict_pages(self->on_disk, 0, TO_END);
	act("restore", "saved");
	EXPECT_STREQ("1-1", resident("file"));
}

PAGECACHE_TEST_MAIN
