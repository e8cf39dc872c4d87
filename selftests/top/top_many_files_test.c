// SPDX-License-Identifier: GPL-2.0
/* Views and recordings of more files than they show, or than fit in the table at once. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/watch.h"

#define FILES		200
#define SHOWN		7
#define SHOWN_TEXT	"7"
/* Its table is half full, and is flushed, several times in a pass over the files. */
#define SMALL_TABLE	"--table-size", "256K"

FIXTURE(many_files) {
	struct scratch fs;
	const char *dir, *cgroup;
};

FIXTURE_VARIANT(many_files) {
	bool overlaid;
};

FIXTURE_VARIANT_ADD(many_files, plain) { false };
FIXTURE_VARIANT_ADD(many_files, overlay) { true };

static uint64_t pages_of(int file)
{
	return 1 + file * 7 % 5;
}

static uint64_t reads_of(int file)
{
	return 1 + file * 13 % 11;
}

static uint64_t over_all(uint64_t (*amount)(int))
{
	uint64_t sum = 0;

	for (int i = 0; i < FILES; i++)
		sum += amount(i);
	return sum;
}

FIXTURE_SETUP(many_files)
{
	scratch_mount(&self->fs, "ext4");
	self->cgroup = cgroup_create();
	self->dir = new_dir(self->fs.dir, "files");
	for (int i = 0; i < FILES; i++) {
		const int fd = must(creat(format("%s/%d", self->dir, i), 0644));

		must(write(fd, calloc(pages_of(i), PAGE_BYTES), pages_of(i) * PAGE_BYTES));
		close(fd);
	}
	sync();
	if (variant->overlaid)
		self->dir = new_overlay(self->fs.dir, "overlay", self->dir);
}

FIXTURE_TEARDOWN(many_files)
{
}

/* Reads the first page of the files up to @end, so many @times over. */
static void use_files(const struct _test_data_many_files *self, const char *name, int end, int times)
{
	const pid_t pid = fork_named(name, NULL);
	char byte;

	if (pid) {
		reap(pid);
		return;
	}
	/* Its code is mapped before it counts. */
	must(chdir(self->dir));
	must(mlockall(MCL_CURRENT));
	cgroup_enter(self->cgroup);
	for (int i = 0; i < times * end; i++) {
		const int fd = must(open(format("%d", i % end), O_RDONLY | O_NOATIME));

		for (uint64_t left = reads_of(i % end); left; left--)
			must(pread(fd, &byte, 1, 0));
		close(fd);
	}
	_exit(0);
}

#define start(self, tool, view, ...) \
	watch_start(tool, view, "--cgroup", cgroup_name((self)->cgroup), __VA_ARGS__)

TEST_F(many_files, the_first_rows_and_the_total_are_those_of_the_whole_report)
{
	static const char *const sorts[] = { "lookups", "cached", "misses" };
	struct command all[ARRAY_SIZE(sorts)], first[ARRAY_SIZE(sorts)];

	for (size_t i = 0; i < ARRAY_SIZE(sorts); i++) {
		start(self, &all[i], "file", "--sort", sorts[i], "-o", "+size,hits", SMALL_TABLE);
		start(self, &first[i], "file", "--sort", sorts[i], "-o", "+size,hits", SMALL_TABLE,
		      "--limit", SHOWN_TEXT);
	}
	use_files(self, "one", FILES, 2);
	use_files(self, "other", 3, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sorts); i++) {
		json_object *whole = watch_finish(&all[i]), *part = watch_finish(&first[i]);
		json_object *total = report_total(part);

		ASSERT_EQ(SHOWN, report_rows(part));
		for (size_t row = 0; row < SHOWN; row++)
			EXPECT_STREQ(json_object_to_json_string(report_row(whole, row)),
				     json_object_to_json_string(report_row(part, row)));
		EXPECT_STREQ(json_object_to_json_string(report_total(whole)),
			     json_object_to_json_string(total));
		EXPECT_EQ(FILES, json_int(total, "groups"));
		EXPECT_EQ(2 * over_all(reads_of) + reads_of(0) + reads_of(1) + reads_of(2),
			  json_int(total, "hits"));
		EXPECT_EQ(over_all(pages_of), json_pages(total, "cached"));
	}
}

TEST_F(many_files, views_of_tasks_count_each_file_once_or_none)
{
	struct command processes, cgroups;
	json_object *report;

	start(self, &processes, "process", SMALL_TABLE);
	start(self, &cgroups, "cgroup", SMALL_TABLE);
	use_files(self, "one", FILES, 2);
	use_files(self, "other", 3, 1);
	report = watch_finish(&processes);
	EXPECT_EQ(FILES, json_int(watch_row(report, "command", "one"), "files"));
	EXPECT_EQ(3, json_int(watch_row(report, "command", "other"), "files"));
	EXPECT_EQ(FILES, json_int(report_total(report), "files"));
	EXPECT_EQ(2 * over_all(reads_of), json_int(watch_row(report, "command", "one"), "lookups"));
	EXPECT_EQ(json_int(report_total(report), "lookups"),
		  json_int(report_total(watch_finish(&cgroups)), "lookups"));
}

TEST_F(many_files, each_interval_has_its_own_counts)
{
	uint64_t lookups = 0;
	struct command tool;

	command_start(&tool,
		      ARGV(tool_path(), "file", "-J", "-d", "0.1", "--limit", "1", "--cgroup",
			   cgroup_name(self->cgroup)),
		      NULL, NULL);
	command_wait_lines(&tool, 1);
	for (int pass = 0; pass < 3; pass++) {
		use_files(self, "one", FILES, 1);
		command_wait_lines(&tool, lines_in(tool.out) + 2);
	}
	watch_finish(&tool);
	for (const char *line = tool.out; *line; line = strchr(line, '\n') + 1)
		lookups += json_int(report_total(report_parse(line)), "lookups");
	EXPECT_EQ(3 * over_all(reads_of), lookups);
}

TEST_F(many_files, a_file_that_was_never_shown_has_its_name_when_it_is_evicted)
{
	struct command tool;
	json_object *row;

	watch_start(&tool, "eviction", SMALL_TABLE);
	use_files(self, "one", FILES, 2);
	reclaim_dentries();
	drop_caches(1);
	row = watch_row(watch_finish(&tool), "file", format("%s/%d", self->dir, 1));
	EXPECT_EQ(pages_of(1), json_pages(row, "removed"));
}

TEST_F(many_files, a_recording_keeps_the_busiest_files_and_exact_totals)
{
	const char *recording = scratch_path(&self->fs, "recording");
	struct command tool;

	start_tool(&tool, "record", "-d", "1000", "--rows", "24", "--cgroup",
		   cgroup_name(self->cgroup), recording);
	watch_await_poll(tool.pid);
	use_files(self, "one", FILES, 1);
	must(kill(tool.pid, SIGTERM));
	command_finish(&tool);
	ASSERT_EQ(0, tool.status);
	ASSERT_EQ(0, run_tool(&tool, "file", "-J", "--sum", "--from", recording));
	EXPECT_EQ(over_all(reads_of), json_int(report_total(tool.json), "lookups"));
	/* The first of those that are read most. */
	EXPECT_EQ(reads_of(5),
		  json_int(watch_row(tool.json, "file", format("%s/5", self->dir)), "lookups"));
	ASSERT_EQ(0, run_tool(&tool, "process", "-J", "--sum", "--from", recording));
	EXPECT_EQ(over_all(reads_of), json_int(watch_row(tool.json, "command", "one"), "lookups"));
}

PAGECACHE_TEST_MAIN
