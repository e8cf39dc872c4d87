// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/lib.h"

#define check(...) run_tool(&self->tool, "check", __VA_ARGS__)

FIXTURE(check) {
	struct scratch fs;
	struct command tool;
};

/* In db/, 60 of 200 pages are cached: all of "full", a tenth of "part", nothing of "cold". */
FIXTURE_SETUP(check)
{
	scratch_mount(&self->fs, "ext4");
	must(chdir(self->fs.dir));
	must(mkdir("db", 0755));
	make_cached_file("db/full", 50);
	make_file("db/part", 100);
	read_pages("db/part", 0, 10);
	make_file("db/cold", 50);
	make_cached_file("db-beside", 7);
}

FIXTURE_TEARDOWN(check)
{
}

static int64_t pages_of(const struct command *tool, const char *key)
{
	return json_int(report_total(tool->json), key) / PAGE_BYTES;
}

/* The names of the rows, in their order. */
static const char *blamed(const struct command *tool)
{
	const char *names = "";

	for (size_t i = 0; i < report_rows(tool->json); i++)
		names = format("%s%s", names,
			       strrchr(json_text(report_row(tool->json, i), "file"), '/'));
	return names;
}

TEST_F(check, bounds_and_blame_with_and_without_the_module)
{
	for (int loaded = 1; loaded >= 0; loaded--) {
		ASSERT_EQ(0, check("db", "-J", "--min", "0.3", "--max", "30%"));
		EXPECT_EQ(200, pages_of(&self->tool, "expected"));
		EXPECT_EQ(60, pages_of(&self->tool, "measured"));
		EXPECT_TRUE(json_number(self->tool.json, "factor") == 0.3);
		EXPECT_TRUE(json_flag(self->tool.json, "passed"));
		EXPECT_STREQ("", blamed(&self->tool));
		EXPECT_EQ(loaded, !strstr(self->tool.err, "file by file"));

		ASSERT_EQ(1, check("db", "-J", "--min", "0.301"));
		EXPECT_FALSE(json_flag(self->tool.json, "passed"));
		EXPECT_STREQ("/part/cold", blamed(&self->tool));
		ASSERT_EQ(1, check("db", "-J", "--max", "0.299"));
		EXPECT_STREQ("/full/part", blamed(&self->tool));
		module_unload();
	}
	EXPECT_EQ(10, mincore_pages("db/part"));
}

TEST_F(check, expect_each_and_the_other_formats)
{
	const char *sixty = format("%lu KiB", 60 * PAGE_BYTES / 1024);

	ASSERT_EQ(0, check("db", "--bytes", "--expect", sixty, "--min", "1", "--max", "1"));
	EXPECT_NE(NULL, strstr(self->tool.out,
			       format("PASS: expected %1$lu, measured %1$lu, factor 1; min 1 max 1\n",
				      60 * PAGE_BYTES)));
	ASSERT_EQ(1, check("db", "--min", "0.6666667", "--expect", format("%lu", 90 * PAGE_BYTES)));
	EXPECT_NE(NULL, strstr(self->tool.out, "factor 0.66666667; min 0.6666667\n"));
	ASSERT_EQ(1, check("db", "-J", "--each", "--min", "0.1"));
	EXPECT_STREQ("/cold", blamed(&self->tool));
	ASSERT_EQ(1, check("db", "-J", "--each", "--min", "0.05", "--max", "0.5", "--expect", sixty));
	EXPECT_STREQ("/cold/full", blamed(&self->tool));
	EXPECT_EQ(0, check("db/full", "db/part", "--each", "--min", "0.1"));

	ASSERT_EQ(1, check("db", "--format", "prometheus", "--min", "0.9"));
	EXPECT_NE(NULL, strstr(self->tool.out, "\npagecachetop_check_passed 0\n"));
	ASSERT_EQ(1, check("db", "--format", "csv", "-o", "file", "--limit", "1", "--min", "0.9"));
	EXPECT_STREQ(format("file\n%s/db/part\n", self->fs.dir), self->tool.out);
}

TEST_F(check, pages_are_compared_with_pages_and_a_file_counts_once)
{
	for (int i = 0; i < 20; i++) {
		int fd = must(creat(format("db/small%d", i), 0644));

		must(write(fd, "x", 1));
		close(fd);
	}
	make_file("db/hole", 0);
	must(truncate("db/hole", 100 * PAGE_BYTES - 1));
	must(link("db/full", "db/link"));
	must(symlink("../db-beside", "db/symlink"));

	for (int loaded = 1; loaded >= 0; loaded--) {
		drop_caches(2);
		ASSERT_EQ(0, check("db", "db/part", "./db/", "-J", "--max", "1", "--no-follow"));
		EXPECT_EQ(200 + 20 + 100, pages_of(&self->tool, "expected"));
		EXPECT_EQ(60 + 20, pages_of(&self->tool, "measured"));
		EXPECT_EQ(3 + 20 + 1, json_int(report_total(self->tool.json), "files"));
		module_unload();
	}
}

TEST_F(check, locked_pages_outlast_reclaim)
{
	const uint64_t pages = 2048, quarter = pages / 4 * PAGE_BYTES;
	const char *cgroup = cgroup_create();
	void *map;

	make_file("pinned", pages);
	make_file("loose", pages);
	cgroup_enter(cgroup);
	read_pages("pinned", 0, pages);
	read_pages("loose", 0, pages);
	map = mmap(NULL, quarter, PROT_READ, MAP_SHARED, must(open("pinned", O_RDONLY)), 0);
	/* Or khugepaged may put the pages into a new folio, which is neither mapped nor locked. */
	forbid_huge_pages(map, quarter);
	must(mlock(map, quarter));
	cgroup_enter(CGROUP_ROOT);
	ASSERT_EQ(0, check("pinned", "loose", "--each", "--min", "1"));

	/* It asks for more than there is, and so fails once it has taken all that it can. */
	ASSERT_EQ(EAGAIN, try_write(format("%s/memory.reclaim", cgroup), "1G", 2));
	/* Reclaim may pass over the few pages that wait in a CPU's batch. */
	EXPECT_EQ(0, check("pinned", "-J", "--min", "0.25", "--max", "0.27"));
	EXPECT_EQ(mincore_pages("pinned"), pages_of(&self->tool, "measured"));
	EXPECT_EQ(0, check("loose", "--max", "2%"));
	EXPECT_EQ(1, check("loose", "--min", "0.25"));
}

/* To this user, mincore(2) says that all of "cold" is cached. */
TEST_F(check, what_cannot_be_measured_does_not_pass)
{
	must(chmod(".", 0755));
	must(chmod("db/cold", 0644));
	must(chown("db/full", 65534, 65534));
	command_start(&self->tool, ARGV(tool_path(), "check", "db/cold", "db/full", "--min", "0.9"),
		      become_nobody, NULL);
	command_finish(&self->tool);
	EXPECT_EQ(3, self->tool.status);
	EXPECT_NE(NULL, strstr(self->tool.out, "INCOMPLETE"));
	EXPECT_NE(NULL, strstr(self->tool.err, "db/cold' is left out"));
}

TEST_F(check, bad_requests_get_their_cause)
{
	static const struct {
		const char *args[3];
		int status;
		const char *cause;
	} requests[] = {
		{ { "db" }, 2, "needs a bound" },
		{ { "--min=1" }, 2, "needs a path" },
		{ { "db", "--min=0.9", "--max=0.1" }, 2, "--min is above --max" },
		{ { "db", "--min=0,9" }, 2, "--min '0,9': a comma" },
		{ { "db", "--min=1", "--expect=1.5" }, 2, "needs a unit" },
		{ { "db", "--min=1", "--expect=0" }, 2, "above 0" },
		{ { "db", "empty", "--max=1" }, 3, "empty' holds no file" },
		{ { "absent", "--max=1" }, 3, "'absent': No such file" },
		{ { "db", "--max=5" }, 0, "for 5%, add the percent sign" },
	};

	must(mkdir("empty", 0755));
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		const char *const *args = requests[i].args;

		EXPECT_EQ(requests[i].status, check(args[0], args[1], args[2]));
		EXPECT_NE(NULL, strstr(self->tool.err, requests[i].cause))
			TH_LOG("%s", self->tool.err);
	}
}

PAGECACHE_TEST_MAIN
