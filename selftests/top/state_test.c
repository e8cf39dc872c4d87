// SPDX-License-Identifier: GPL-2.0
/* What the top views say of the state of pages: mapped, dirty, or being written. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/mapper.h"
#include "lib/waiter.h"
#include "lib/watch.h"

#define PAGES		1024
#define FAULTS		8
/* Pages that each CPU may hold back from memory.stat. */
#define STAT_BATCH	64

static char page[65536];

FIXTURE(mapped) {
	struct scratch fs;
	const char *file, *plain;
};

FIXTURE_SETUP(mapped)
{
	scratch_mount(&self->fs, "ext4");
	self->file = scratch_path(&self->fs, "mapped");
	self->plain = scratch_path(&self->fs, "plain");
	make_file(self->file, PAGES);
	make_cached_file(self->plain, FAULTS);
}

FIXTURE_TEARDOWN(mapped)
{
}

static const char *map_file(const char *file)
{
	char *map = mmap(NULL, PAGES * PAGE_BYTES, PROT_READ, MAP_SHARED, must(open(file, O_RDONLY)), 0);

	forbid_huge_pages(map, PAGES * PAGE_BYTES);
	must(madvise(map, PAGES * PAGE_BYTES, MADV_RANDOM));
	return map;
}

static long major_faults(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_majflt;
}

/* As a database does that maps its file: nearly every use is of a page that it has mapped. */
static void use_often(const char *map)
{
	for (int i = 0; i < 100 * FAULTS; i++)
		peek(map + i % FAULTS * 100 * PAGE_BYTES);
}

TEST_F(mapped, a_ratio_that_has_faults_is_a_lower_bound_in_every_view)
{
	const char *const *views = ARGV("file", "process", "cgroup");
	const char *map = map_file(self->file);
	struct command tools[3];
	json_object *row;
	long faults;

	for (int i = 0; views[i]; i++)
		watch_start(&tools[i], views[i], "--path", self->fs.dir, "-o", "+faults,hit_ratio_exact");
	faults = -major_faults();
	use_often(map);
	faults += major_faults();
	read_pages(self->plain, 0, FAULTS);
	ASSERT_EQ(FAULTS, faults);

	for (int i = 0; views[i]; i++) {
		json_object *report = watch_finish(&tools[i]);

		row = i ? report_row(report, 0) : watch_row(report, "file", self->file);
		EXPECT_EQ(faults, json_int(row, "faults")) TH_LOG("%s", views[i]);
		EXPECT_EQ(i ? 2 * FAULTS : FAULTS, json_int(row, "lookups"));
		EXPECT_FALSE(json_flag(row, "hit_ratio_exact"));
		EXPECT_FALSE(json_flag(report_total(report), "hit_ratio_exact"));
	}
	row = watch_row(tools[0].json, "file", self->plain);
	EXPECT_EQ(0, json_int(row, "faults"));
	EXPECT_TRUE(json_flag(row, "hit_ratio_exact"));
}

TEST_F(mapped, so_is_that_of_a_file_whose_faults_came_before_the_view)
{
	const char *map = map_file(self->file);
	struct command tool;
	json_object *row;

	use_often(map);
	watch_start(&tool, "file", "--path", self->fs.dir, "-o", "+faults,hit_ratio_exact");
	use_often(map);
	read_pages(self->file, 1, 1);
	row = watch_row(watch_finish(&tool), "file", self->file);
	EXPECT_EQ(1, json_int(row, "lookups"));
	EXPECT_EQ(0, json_int(row, "faults"));
	EXPECT_FALSE(json_flag(row, "hit_ratio_exact"));

	must(munmap((void *)map, PAGES * PAGE_BYTES));
	watch_start(&tool, "file", "--path", self->fs.dir, "-o", "+hit_ratio_exact");
	read_pages(self->file, 1, 1);
	EXPECT_TRUE(json_flag(watch_row(watch_finish(&tool), "file", self->file), "hit_ratio_exact"));
}

TEST_F(mapped, a_table_marks_the_bound)
{
	const char *map = map_file(self->file);
	struct command tool;

	watch_start_argv(&tool, ARGV(tool_path(), "-b", "-n", "1", "-d", "3600", "--noheadings",
				     "--path", self->fs.dir, "-o", "hit_ratio,file"));
	use_often(map);
	read_pages(self->plain, 0, 1);
	must(kill(tool.pid, SIGINT));
	command_finish(&tool);
	EXPECT_STREQ(format(">=0.0%% %s\n100.0%% %s\n", self->file, self->plain), tool.out);
}

FIXTURE(written) {
	struct scratch fs;
};

FIXTURE_SETUP(written)
{
	if (!mapper_mount(&self->fs, "ext4"))
		SKIP(return, NO_MAPPER);
}

FIXTURE_TEARDOWN(written)
{
	mapper_remove(&self->fs);
}

static void write_all(int fd)
{
	for (int i = 0; i < PAGES; i++)
		must(pwrite(fd, page, PAGE_BYTES, i * PAGE_BYTES));
}

static void start_a_quarter(int fd)
{
	must(sync_file_range(fd, 0, PAGES / 4 * PAGE_BYTES, SYNC_FILE_RANGE_WRITE));
}

TEST_F(written, a_file_and_its_cgroup_have_what_is_dirty_and_what_is_on_its_way)
{
	const char *file = scratch_path(&self->fs, "file"), *cgroup = cgroup_create();
	const int64_t slack = STAT_BATCH * sysconf(_SC_NPROCESSORS_ONLN);
	struct waiter writer = { "writer", cgroup, file, .work = write_all };
	struct waiter starter = { "starter", cgroup, file, .work = start_a_quarter };
	struct command files, cgroups;
	struct cache_state state;
	json_object *row;

	/* Its blocks are there already, so that writing it needs no journal. */
	make_file(file, PAGES);
	waiter_prepare(&writer);
	waiter_prepare(&starter);
	watch_start(&files, "file", "--path", self->fs.dir, "-o", "+dirty,writeback");
	watch_start(&cgroups, "cgroup", "--path", self->fs.dir, "-o", "+dirty,writeback");
	waiter_run(&writer);
	mapper_suspend();
	waiter_run(&starter);
	if (cachestat_pages(file, &state)) {
		ASSERT_EQ(PAGES / 4 * 3, state.dirty);
		ASSERT_EQ(PAGES / 4, state.writeback);
	}

	row = watch_row(watch_finish(&files), "file", file);
	EXPECT_EQ(PAGES / 4 * 3, json_pages(row, "dirty"));
	EXPECT_EQ(PAGES / 4, json_pages(row, "writeback"));
	row = watch_row(watch_finish(&cgroups), "cgroup", cgroup_name(cgroup));
	EXPECT_GE(slack, labs((long)json_pages(row, "dirty") - PAGES / 4 * 3));
	EXPECT_GE(slack, labs((long)json_pages(row, "writeback") - PAGES / 4));
}

PAGECACHE_TEST_MAIN
