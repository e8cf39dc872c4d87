// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <linux/fs.h>

#include "lib/acted.h"
#include "lib/fuse.h"
#include "lib/lib.h"
#include "lib/mapper.h"

FIXTURE(evict) {
};

FIXTURE_VARIANT(evict) {
	const char *type;
};

FIXTURE_VARIANT_ADD(evict, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(evict, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(evict, btrfs) { "btrfs" };
FIXTURE_VARIANT_ADD(evict, overlay) { "overlay" };

FIXTURE_SETUP(evict)
{
	enter_scratch(variant->type);
}

FIXTURE_TEARDOWN(evict)
{
}

/* A read from start to end makes large folios, where the filesystem has them. */
TEST_F(evict, drops_the_selection_and_nothing_else)
{
	must(mkdir("d", 0755));
	make_file("d/file", 1000);
	make_file("d/cold", 5);
	make_cached_file("d-beside", 4);
	for (int module = 1; module >= 0; module--) {
		json_object *report;

		use_module(module);
		read_file("d/file", 1 << 20);
		EXPECT_EQ(1000, total_of(act("evict", "--dry-run", "d"), "remaining"));
		/* The pages at both ends have bytes outside the range. */
		report = act("evict", "--range",
			     format("%lu-%lu", 300 * PAGE_BYTES + 1, 711 * PAGE_BYTES + 1), "d");
		EXPECT_STREQ("0-300 711-999", resident("d/file"));
		EXPECT_EQ(410, total_of(report, "before"));
		report = act("evict", "d");
		EXPECT_STREQ("", resident("d/file"));
		EXPECT_EQ(1, report_rows(report));
		EXPECT_EQ(590, total_of(report, "before"));
		EXPECT_EQ(0, total_of(report, "cached"));
		EXPECT_EQ(1, report_rows(act("evict", "d/cold")));
	}
	EXPECT_STREQ("0-3", resident("d-beside"));
}

TEST_F(evict, with_sync_drops_dirty_pages_and_keeps_their_data)
{
	for (int module = 1; module >= 0; module--) {
		const char *text = format("%9000d", module);

		use_module(module);
		put_text("file", text);
		EXPECT_EQ(0, total_of(act("evict", "--sync", "file"), "cached"));
		EXPECT_STREQ("", resident("file"));
		EXPECT_STREQ(text, read_text("file"));
	}
}

/* Another process's pages would share the same folios, unless each page is read separately. */
TEST_F(evict, of_a_cgroup_drops_only_its_pages)
{
	const char *ours = cgroup_create(), *theirs = cgroup_create();
	json_object *report;

	make_file("shared", 90);
	make_file("theirs", 6);
	cgroup_enter(ours);
	read_pages("shared", 10, 20);
	read_pages("shared", 60, 5);
	cgroup_enter(theirs);
	read_pages("shared", 0, 70);
	read_pages("theirs", 0, 6);
	cgroup_enter(CGROUP_ROOT);
	reclaim_dentries();
	report = act("evict", "--cgroup", ours, "--include", "shared", "--include", "theirs");
	EXPECT_STREQ("0-9 30-59 65-69", resident("shared"));
	EXPECT_STREQ("0-5", resident("theirs"));
	EXPECT_EQ(25, json_pages(report_row(report, 0), "before"));
	act("evict", "--cgroup", theirs, "--range", page_range(5, 40), "shared");
	EXPECT_STREQ("0-4 40-59 65-69", resident("shared"));
}

static char *map_pages(const char *path, uint64_t pages)
{
	char *map = mmap(NULL, pages * PAGE_BYTES, PROT_READ, MAP_SHARED | MAP_POPULATE,
			 must(open(path, O_RDONLY | O_CLOEXEC)), 0);

	if (map == MAP_FAILED)
		die("cannot map %s: %m", path);
	return map;
}

static uint64_t first_sector(const char *path)
{
	const int fd = must(open(path, O_RDONLY | O_CLOEXEC));
	int block = 0, size;

	must(ioctl(fd, FIBMAP, &block));
	must(ioctl(fd, FIGETBSZ, &size));
	close(fd);
	return (uint64_t)block * size / 512;
}

TEST(says_what_stayed_and_why)
{
	const char *in_memory;

	enter_scratch("ext4");
	make_cached_file("mapped", 3);
	make_cached_file("locked", 2);
	make_cached_file("deleted", 7);
	in_memory = new_cached(new_tmpfs(".", "tmp"), "file", 4);
	map_pages("mapped", 3);
	must(mlock(map_pages("locked", 2), 2 * PAGE_BYTES));

	EXPECT_EQ(3,
		  total_of(act_incomplete("is still cached: mapped by a process", "evict", "mapped"), "cached"));
	EXPECT_EQ(2, total_of(act_incomplete("is still cached: locked by a process", "evict", "locked"),
			      "remaining"));
	EXPECT_EQ(4, total_of(act_incomplete("is still cached: tmpfs", "evict", in_memory), "cached"));
	must(open("deleted", O_RDONLY | O_CLOEXEC));
	must(unlink("deleted"));
	act_incomplete("in 1 file is left out: no path leads to it", "evict", ".");

	use_module(false);
	EXPECT_EQ(5, total_of(act_incomplete("is still cached: mapped, locked or dirty", "evict", "mapped",
					"locked"),
			      "cached"));
	EXPECT_EQ(4, total_of(act_incomplete("is still cached: tmpfs", "evict", in_memory), "cached"));
	EXPECT_STREQ("0-3", resident(in_memory));
}

FIXTURE(stopped_disk) {
	struct scratch fs;
};

FIXTURE_SETUP(stopped_disk)
{
}

FIXTURE_TEARDOWN(stopped_disk)
{
	mapper_remove(&self->fs);
}

/* On a fast disk, the writeback that the first attempt starts can end before the second. */
TEST_F(stopped_disk, dirty_pages_stay)
{
	const char *file;
	uint64_t stayed;
	int fd;

	if (!mapper_mount(&self->fs, "ext4"))
		SKIP(return, NO_MAPPER);
	file = scratch_path(&self->fs, "file");
	make_cached_file(file, 2);
	fd = must(open(file, O_WRONLY));
	must(pwrite(fd, "new", 3, 0));
	close(fd);
	mapper_suspend();
	/* Both pages, if they are one folio. */
	stayed = total_of(act_incomplete("is still cached: dirty, so add --sync", "evict", file), "cached");
	EXPECT_EQ(mincore_pages(file), stayed);
	mapper_resume();
	act("evict", "--sync", file);
	EXPECT_EQ(0, strncmp(read_text(file), "newx", 4));
}

/* The disk fails for one page at each of two sectors. */
static void fail_pages(const struct scratch *fs, uint64_t first, uint64_t second)
{
	const uint64_t length = PAGE_BYTES / 512, gap = first + length, rest = second + length;
	const char *between = gap == second ? "" :
		format("%lu %lu linear %s %lu\n", gap, second - gap, fs->device, gap);
	struct command command;

	put_text("/tmp/table", format("0 %lu linear %s 0\n%lu %lu error\n%s%lu %lu error\n", first,
				      fs->device, first, length, between, second, length));
	if (run_command(&command, "sh", "-ec",
			format("echo %lu $(($(blockdev --getsz %s) - %lu)) linear %s %lu >>/tmp/table\n"
			       "dmsetup --noudevsync reload " MAPPER_NAME " /tmp/table",
			       rest, MAPPER_DEVICE, rest, fs->device, rest)))
		die("cannot load the table: %s", command.err);
	mapper_suspend();
	mapper_resume();
}

/* As PostgreSQL's checkpointer does, the program opens the file again to sync it. */
TEST_F(stopped_disk, a_write_error_is_left_for_the_program_to_see)
{
	struct command command;
	uint64_t sectors[2];
	int fds[2];

	if (!mapper_mount(&self->fs, "ext4"))
		SKIP(return, NO_MAPPER);
	must(chdir(self->fs.dir));
	make_file("0", 1);
	make_file("1", 1);
	sectors[0] = first_sector("0");
	sectors[1] = first_sector("1");
	for (int module = 1; module >= 0; module--) {
		/* Only to keep the inode, which holds the error. */
		fds[module] = must(open(format("%d", module), O_WRONLY));
		must(pwrite(fds[module], calloc(1, PAGE_BYTES), PAGE_BYTES, 0));
	}
	fail_pages(&self->fs, MIN(sectors[0], sectors[1]), MAX(sectors[0], sectors[1]));
	for (int module = 1; module >= 0; module--) {
		const char *file = format("%d", module);

		use_module(module);
		act("evict", "--sync", file);
		EXPECT_EQ(1, run_command(&command, "sync", "--data", file));
		EXPECT_NE(NULL, strstr(command.err, "Input/output error"));
		close(fds[module]);
	}
	EXPECT_EQ(1, run_command(&command, "sync", "--file-system", "."));
	must(chdir("/"));
}

/* Dropping part of a large folio requires a split, which would unmap the rest everywhere. */
TEST_F(evict, leaves_the_pages_that_another_process_has_locked_mapped)
{
	const uint64_t pages = 2048, locked = 700;
	const char *map;

	make_file("file", pages);
	read_file("file", 1 << 20);
	/* Otherwise khugepaged may replace the folios. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	map = map_pages("file", locked);
	must(mlock(map, locked * PAGE_BYTES));
	for (int module = 1; module >= 0; module--) {
		struct command tool;

		run_tool_as(&tool, module ? NULL : lose_sys_admin, "evict", "--range",
			    page_range(locked + 1, pages), "file");
		EXPECT_EQ(locked, pages_present(map, locked));
		EXPECT_EQ(mincore_pages("file") == locked + 1 ? 0 : 3, tool.status);
		EXPECT_LT(mincore_pages("file"), pages);
	}
}

/* The module finds the file below the mount, and its name leads to the one above. */
TEST(a_hidden_file_is_not_taken_for_the_one_over_it)
{
	enter_scratch("ext4");
	must(mkdir("d", 0755));
	make_cached_file("d/file", 2);
	make_cached_file("other", 3);
	mount_bind("other", "d/file");
	act_incomplete("replaced by another file", "evict", "--one-file-system", "d");
	EXPECT_STREQ("0-2", resident("other"));
}

TEST(a_file_on_fuse_is_not_opened_to_be_measured)
{
	struct fuse_server server = {};
	const char *map;

	enter_scratch("tmpfs");
	server.backing = new_cached(getcwd(NULL, 0), "backing", 6);
	fuse_start(&server, new_dir(getcwd(NULL, 0), "fuse"));
	read_pages(server.file, 0, 6);
	EXPECT_EQ(6, total_of(act("evict", "--dry-run", server.file), "cached"));
	act_incomplete("can drop all of its pages", "evict", "--range", page_range(0, 1), server.file);
	use_module(false);
	act_incomplete("use the module", "warm", "--dry-run", server.file);
	use_module(true);
	EXPECT_EQ(6, total_of(act("evict", server.file), "before"));
	EXPECT_EQ(0, total_pages(ls_json(server.file)));

	map = map_pages(server.file, 2);
	act_incomplete("can drop all of its pages", "warm", server.file);
	act_incomplete("can drop all of its pages", "evict", server.file);
	EXPECT_EQ(2, pages_present(map, 2));
}

PAGECACHE_TEST_MAIN
