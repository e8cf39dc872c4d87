// SPDX-License-Identifier: GPL-2.0
/* Unusual kinds of pages, and files whose cache a careless tool would change. */
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/fuse.h"
#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/watch.h"

#define PAGES		600
#define HUGE_BYTES	(2 << 20)
#define PMEM		"/dev/pmem0"

static void (*const ways[])(void *) = { NULL, lose_sys_admin };
static char data[PAGES * 4096];

FIXTURE(pages) {
	struct scratch fs;
};

FIXTURE_SETUP(pages)
{
	scratch_mount(&self->fs, "ext4");
	must(chdir(self->fs.dir));
}

FIXTURE_TEARDOWN(pages)
{
}

static void make_sparse(const char *path, uint64_t bytes)
{
	int fd = must(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));

	must(ftruncate(fd, bytes));
	close(fd);
}

static uint64_t stored_pages(const char *path)
{
	struct stat st;

	must(stat(path, &st));
	return st.st_blocks * 512 / PAGE_BYTES;
}

TEST_F(pages, pages_past_the_end_hold_memory_and_cache_nothing)
{
	const char *dir = new_dir(self->fs.dir, "huge"), *small;
	struct command tool;

	if (mount("huge", dir, "tmpfs", 0, "huge=always"))
		SKIP(return, "this kernel has no huge pages on tmpfs");
	small = new_cached(dir, "small", 1);
	if (stored_pages(small) == 1)
		SKIP(return, "the kernel has given the file no huge page");
	make_sparse(format("%s/never-loaded", dir), HUGE_BYTES);

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		EXPECT_EQ(1, run_tool_as(&tool, ways[i], "check", "-J", "--min", "90%", dir));
		EXPECT_EQ(mincore_pages(small), json_pages(report_total(tool.json), "measured"));
		EXPECT_EQ(0, run_tool_as(&tool, ways[i], "check", "--each", "--max", "1", dir));
		EXPECT_EQ(0, run_tool_as(&tool, ways[i], "ls", "-J", dir));
		EXPECT_EQ(stored_pages(small), total_pages(tool.json));
		EXPECT_EQ(0, run_tool_as(&tool, ways[i], "map", small));
		EXPECT_NE(NULL, strstr(tool.out,
				       format("%lu.0K of %lu.0K cached, %lu.0M more past its end",
					      PAGE_BYTES >> 10, PAGE_BYTES >> 10,
					      stored_pages(small) * PAGE_BYTES >> 20)));
	}

	/* Pages past the end of one file must not make up for pages that another file lacks. */
	make_sparse("huge/half", 2 * HUGE_BYTES);
	must(pwrite(must(open("huge/half", O_WRONLY)), "x", 1, 0));
	for (const char *const *by = ARGV("file", "dir", "mount", "cgroup"); *by; by++) {
		double inside = mincore_pages(small) + mincore_pages("huge/half");
		double ratio = json_number(report_total(ls_json("--by", *by, dir)), "cached_ratio");

		EXPECT_EQ(lround(1e6 * inside / (1 + 2 * HUGE_BYTES / PAGE_BYTES)), lround(1e6 * ratio));
	}
}

TEST_F(pages, a_check_of_nothing_but_empty_files_is_refused)
{
	struct command tool;

	make_sparse(format("%s/a", new_dir(".", "hollow")), 0);
	EXPECT_EQ(3, run_tool(&tool, "check", "--min", "90%", "hollow"));
	EXPECT_NE(NULL, strstr(tool.err, "all of the files are empty"));
	EXPECT_EQ(3, run_tool(&tool, "check", "--each", "--max", "0", "hollow"));
}

TEST_F(pages, a_page_that_a_call_brings_in_is_no_hit_by_any_route)
{
	static const struct route {
		const char *name;
		int flags, advice;
		bool lock;
	} routes[] = {
		{ "populate", MAP_SHARED | MAP_POPULATE },
		{ "populate-private", MAP_PRIVATE | MAP_POPULATE },
		{ "locked", MAP_SHARED | MAP_LOCKED },
		{ "mlock", MAP_SHARED, 0, true },
		{ "advise-read", MAP_SHARED, MADV_POPULATE_READ },
		{ "advise-write", MAP_SHARED, MADV_POPULATE_WRITE },
	};
	const struct route *route, *end = routes + ARRAY_SIZE(routes);
	const size_t size = PAGES * PAGE_BYTES;
	struct command tool;

	for (route = routes; route < end; route++)
		make_file(route->name, PAGES);
	watch_start(&tool, "file", "--path", ".", "--output-all");
	for (route = routes; route < end; route++) {
		void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, route->flags,
				 must(open(route->name, O_RDWR)), 0);

		ASSERT_NE(MAP_FAILED, map);
		must(route->lock ? mlock(map, size) : madvise(map, size, route->advice));
	}
	watch_finish(&tool);
	for (route = routes; route < end; route++) {
		json_object *row = watch_row(tool.json, "file", scratch_path(&self->fs, "%s", route->name));

		EXPECT_EQ(0, json_int(row, "hits")) TH_LOG("%s", route->name);
		EXPECT_GE(json_int(row, "misses"), 1);
		EXPECT_LE(json_int(row, "lookups"), PAGES);
		EXPECT_EQ(mincore_pages(route->name), json_pages(row, "added"));
	}
}

TEST_F(pages, a_written_page_was_not_read_ahead_where_nothing_gets_dirty)
{
	struct fuse_server server = { .backing = "backing" };
	const char *ram = new_dir(self->fs.dir, "ram"), *paths[2];
	struct command tool;

	make_sparse("backing", 0);
	fuse_start(&server, new_dir(self->fs.dir, "fuse"));
	must(mount("ram", ram, "ramfs", 0, NULL));
	paths[0] = format("%s/file", ram);
	paths[1] = server.file;
	watch_start(&tool, "file", "--path", ".", "--output-all");
	for (int i = 0; i < 2; i++) {
		int fd = must(open(paths[i], O_RDWR | O_CREAT, 0644));

		ASSERT_EQ(64 * PAGE_BYTES, write(fd, data, 64 * PAGE_BYTES));
		ASSERT_EQ(32 * PAGE_BYTES, pread(fd, data, 32 * PAGE_BYTES, 0));
		close(fd);
		/* On FUSE, any open drops the pages. */
		close(must(open(paths[i], i ? O_RDONLY : O_WRONLY | O_TRUNC)));
	}
	watch_finish(&tool);
	for (int i = 0; i < 2; i++) {
		json_object *row = watch_row(tool.json, "file", paths[i]);

		EXPECT_EQ(32, json_int(row, "hits")) TH_LOG("%s", paths[i]);
		EXPECT_EQ(64, json_pages(row, "removed"));
		EXPECT_EQ(0, json_int(row, "wasted"));
	}
}

TEST_F(pages, a_dax_file_is_not_cached)
{
	const char *dir = new_dir(self->fs.dir, "dax"), *file;
	struct command command;
	char *map;

	run_command(&command, "modprobe", "-a", "nd_e820", "nd_pmem");
	/* Only in a guest do we know that the device is safe to overwrite. */
	if (command.status || !getenv("PAGECACHE_TEST_DISKS"))
		SKIP(return, "there is no " PMEM " to use");
	while (access(PMEM, F_OK))
		usleep(10000);
	ASSERT_EQ(0, run_command(&command, "mkfs.ext4", "-qF", "-b", "4096", PMEM));
	must(mount(PMEM, dir, "ext4", 0, "dax"));
	file = format("%s/file", dir);
	make_sparse(file, 32 * PAGE_BYTES);
	map = mmap(NULL, 32 * PAGE_BYTES, PROT_WRITE, MAP_SHARED, must(open(file, O_RDWR)), 0);
	ASSERT_NE(MAP_FAILED, map);
	memset(map, 1, 32 * PAGE_BYTES);

	ASSERT_EQ(0, mincore_pages(file));
	EXPECT_EQ(0, total_pages(ls_json(dir)));
	EXPECT_EQ(NULL, report_find(ls_json("--no-search"), "file", file));
}

TEST_F(pages, a_block_of_a_device_adds_only_itself_to_a_sum)
{
	json_object *report, *row;

	read_pages(self->fs.device, 100000, 1);
	row = watch_row(ls_json("--by", "mount", "--no-search"), "mount", "[block devices]");
	EXPECT_EQ(json_int(row, "cached"), json_int(row, "size"));
	report = ls_json("--no-search");
	EXPECT_EQ(4LL << 30, json_int(watch_row(report, "file", self->fs.device), "size"));
	EXPECT_LT(json_int(report_total(report), "size"), 4LL << 30);
	EXPECT_EQ(4LL << 30, json_int(report_total(ls_json(self->fs.device)), "size"));
}

/* memory.stat cannot confirm this: under MGLRU it leaves these refaults out. */
TEST_F(pages, a_refault_goes_to_the_cgroup_that_reads_the_page_back)
{
	const char *first = cgroup_create(), *second = cgroup_create();
	struct cache_state state;
	struct command tool;

	make_file("file", PAGES);
	read_in_cgroup(first, "file");
	try_write(format("%s/memory.reclaim", first), "1M", 2);
	if (!cachestat_pages("file", &state))
		SKIP(return, "this kernel has no cachestat(2) to tell what it remembers");
	ASSERT_GT(state.evicted, 0);
	watch_start(&tool, "cgroup", "--path", "file");
	read_in_cgroup(second, "file");
	EXPECT_EQ(state.evicted, json_pages(watch_row(watch_finish(&tool), "cgroup",
						      cgroup_name(second)), "refaulted"));
}

/* The cached pages by mincore(2), through a descriptor that is already open. */
static uint64_t resident(int fd, size_t pages)
{
	void *map = mmap(NULL, pages * PAGE_BYTES, PROT_NONE, MAP_SHARED, fd, 0);
	uint64_t count = 0;

	must(mincore(map, pages * PAGE_BYTES, (unsigned char *)data));
	munmap(map, pages * PAGE_BYTES);
	while (pages--)
		count += data[pages] & 1;
	return count;
}

TEST_F(pages, a_fuse_file_with_no_link_count_is_deleted_only_when_its_name_is)
{
	struct fuse_server server = { .backing = new_cached(".", "backing", 9), .no_link_count = true };
	const char *dir = new_dir(self->fs.dir, "fuse");
	struct command tool;
	int fd;

	fuse_start(&server, dir);
	fd = must(open(server.file, O_RDONLY | O_CLOEXEC));
	watch_start(&tool, "file", "--path", dir);
	must(read(fd, data, sizeof(data)));
	EXPECT_EQ(9, json_int(watch_row(watch_finish(&tool), "file", server.file), "lookups"));
	EXPECT_EQ(resident(fd, 9), file_pages(ls_json(dir), server.file));
	EXPECT_EQ(0, total_pages(ls_json("--deleted", dir)));
	must(unlink(server.file));
	EXPECT_EQ(9, file_pages(ls_json("--deleted", dir), format("%s (deleted)", server.file)));
}

TEST_F(pages, listing_does_not_drop_the_cache_of_a_fuse_file)
{
	struct fuse_server server = { .backing = new_cached(".", "backing", 9) };
	const char *dir = new_dir(self->fs.dir, "fuse");
	struct command tool;
	int fd;

	fuse_start(&server, dir);
	fd = must(open(server.file, O_RDONLY | O_CLOEXEC));
	must(read(fd, data, sizeof(data)));
	ASSERT_EQ(9, resident(fd, 9));

	EXPECT_EQ(9, total_pages(ls_json(dir)));
	EXPECT_EQ(0, run_tool(&tool, "check", "--min", "1", dir));
	EXPECT_EQ(0, run_tool(&tool, "map", "-J", server.file));
	EXPECT_EQ(9, total_pages(tool.json));
	run_tool_as(&tool, lose_sys_admin, "ls", "-J", dir);
	incomplete_report(&tool, "opening a file on FUSE can drop its pages");
	run_tool_as(&tool, lose_sys_admin, "check", "-J", "--max", "1", server.file);
	incomplete_report(&tool, "FUSE");
	run_tool_as(&tool, lose_sys_admin, "map", "-J", server.file);
	incomplete_report(&tool, "FUSE");
	EXPECT_EQ(9, resident(fd, 9));
}

TEST_F(pages, the_pages_of_fuse_passthrough_are_the_backing_files)
{
	struct fuse_server server = { .backing = scratch_path(&self->fs, "backing"), .passthrough = true };
	const char *dir = new_dir(self->fs.dir, "fuse");
	struct command tool;
	json_object *row;
	int fd;

	make_file(server.backing, 9);
	fuse_start(&server, dir);
	if (!server.passthrough)
		SKIP(return, "this kernel has no FUSE passthrough");
	fd = must(open(server.file, O_RDONLY | O_CLOEXEC));
	watch_start(&tool, "file", "--path", dir, "-o", "+ino");
	must(read(fd, data, sizeof(data)));
	row = watch_row(watch_finish(&tool), "file", server.file);
	EXPECT_EQ(9, json_int(row, "lookups"));
	EXPECT_EQ(inode_number(server.backing), json_int(row, "ino"));
	EXPECT_EQ(mincore_pages(server.backing), file_pages(ls_json("--no-search"), server.backing));

	run_tool(&tool, "ls", "-J", dir);
	incomplete_report(&tool, "belong to the backing files");
	run_tool(&tool, "ls", "-J", "-p", format("%d", getpid()));
	incomplete_report(&tool, "passthrough");
	run_tool(&tool, "check", "-J", "--max", "0", dir);
	incomplete_report(&tool, "passthrough");
	run_tool(&tool, "map", "-J", server.file);
	incomplete_report(&tool, "passthrough");
}

TEST_F(pages, the_holes_of_a_huge_file_are_skipped)
{
	char *files[2] = { new_cached(".", "disk", 3), new_cached(new_tmpfs(".", "tmp"), "f", 3) };
	struct cache_state state;
	struct command tool;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		bool exact = i || cachestat_pages(files[i], &state);

		must(truncate(files[i], 15ULL << 40));
		must(pwrite(must(open(files[i], O_WRONLY)), data, PAGE_BYTES, 7ULL << 40));
		for (const char *const *command = ARGV("ls", "map"); *command; command++) {
			run_tool_as(&tool, lose_sys_admin, *command, "-J", files[i]);
			EXPECT_EQ(exact ? 0 : 3, tool.status);
			if (!exact)
				incomplete_report(&tool, "too large to check page by page");
			EXPECT_EQ(3 + 1, total_pages(tool.json));
		}
		EXPECT_EQ(7ULL << 40, json_int(report_row(tool.json, 1), "offset"));
	}
}

PAGECACHE_TEST_MAIN
