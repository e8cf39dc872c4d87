// SPDX-License-Identifier: GPL-2.0
/* When a limit is reached, the message names that limit. */
#include <sys/resource.h>

#include "../../module/limits.h"
#include "lib/lib.h"
#include "lib/listed.h"

static json_object *watch_descendant(struct command *tool, int generations, const char *file)
{
	if (run_tool(tool, "-J", "--path", file, "--", beside_tests("helpers/descend"),
		     format("%d", generations), file))
		die("status %d: %s", tool->status, tool->err);
	return report_parse(strchr(tool->err, '{'));
}

TEST(a_descendant_that_is_too_deep_makes_the_report_incomplete)
{
	struct command tool;
	struct scratch fs;
	json_object *report;
	const char *file;

	scratch_mount(&fs, "tmpfs");
	file = new_cached(fs.dir, "file", 5);
	report = watch_descendant(&tool, 100, file);
	EXPECT_EQ(5, json_int(report_total(report), "lookups"));
	EXPECT_TRUE(json_flag(report, "complete"));
	report = watch_descendant(&tool, PCT_ANCESTORS_MAX, file);
	EXPECT_FALSE(json_flag(report, "complete"));
	EXPECT_NE(NULL, strstr(tool.err, "more than 4096 generations"));
}

static void limit_descriptors(void *count)
{
	const struct rlimit limit = { *(int *)count, *(int *)count };

	must(close_range(STDERR_FILENO + 1, ~0U, 0));
	must(setrlimit(RLIMIT_NOFILE, &limit));
}

/* As the limit is raised, each place that opens a file is in turn the one that fails. */
TEST(running_out_of_descriptors_is_always_reported)
{
	const char *const *commands[5], *file;
	struct command tool;
	struct scratch fs;

	scratch_mount(&fs, "ext4");
	file = new_cached(new_dir(new_dir(fs.dir, "a"), "b"), "file", 5);
	commands[0] = ARGV(tool_path(), "ls", "--by", "mount", "--no-search");
	commands[1] = ARGV(tool_path(), "ls", fs.dir);
	commands[2] = ARGV(tool_path(), "check", "--max", "1", fs.dir);
	commands[3] = ARGV(tool_path(), "ls", "-p", format("%d", getpid()), fs.dir);
	commands[4] = ARGV(tool_path(), "-n", "1", "-d", "0.01", "--table-size", "1M", "--path", fs.dir);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		int count = 4;

		reclaim_dentries();
		do {
			command_start(&tool, commands[i], limit_descriptors, &count);
			command_finish(&tool);
			if (tool.status && (tool.status != 3 || !strstr(tool.err, "raise ulimit -n")))
				die("%zu with %d: status %d: %s", i, count, tool.status, tool.err);
		} while (tool.status && ++count < 20);
		EXPECT_EQ(0, tool.status);
		EXPECT_GT(count, 4);
		if (i < 2)
			EXPECT_NE(NULL, strstr(tool.out, i ? file : fs.dir));
	}
}

PAGECACHE_TEST_MAIN
