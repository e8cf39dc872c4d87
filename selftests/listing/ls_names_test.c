// SPDX-License-Identifier: GPL-2.0
/* Names stay text in every format, whatever their bytes and their length. */
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/lib.h"
#include "lib/listed.h"

/* How each name must come out. @json is the string as a parser gives it. */
static const struct {
	const char *name, *table, *json, *csv;
} names[] = {
	{ "a b", "a b", "a b", "%s/a b" },
	{ "line\nbreak", "line\\x0abreak", "line\nbreak", "%s/line\\x0abreak" },
	{ "\033[2J\r", "\\x1b[2J\\x0d", "\033[2J\r", "%s/\\x1b[2J\\x0d" },
	{ "\xc2\x9bm", "\\xc2\\x9bm", "\xc2\x9bm", "%s/\\xc2\\x9bm" },
	{ "\"x\",=1", "\"x\",=1", "\"x\",=1", "\"%s/\"\"x\"\",=1\"" },
	{ "x;=1", "x;=1", "x;=1", "\"%s/x;=1\"" },
	{ "bad\xff\xc0\x8a", "bad\\xff\\xc0\\x8a", "bad\\xff\\xc0\\x8a", "%s/bad\\xff\\xc0\\x8a" },
	{ "bad\\xff", "bad\\x5cxff", "bad\\x5cxff", "%s/bad\\x5cxff" },
	{ "unit\\x2d1", "unit\\x2d1", "unit\\x2d1", "%s/unit\\x2d1" },
	{ "caf\xc3\xa9", "caf\xc3\xa9", "caf\xc3\xa9", "%s/caf\xc3\xa9" },
	{ "\u2028", "\\xe2\\x80\\xa8", "\u2028", "%s/\\xe2\\x80\\xa8" },
};

static bool drives_a_terminal(const char *text)
{
	for (; *text; text++)
		if (((unsigned char)*text < ' ' && *text != '\n') || !strncmp(text, "\xc2\x9b", 2))
			return true;
	return false;
}

TEST(hostile_names_stay_text)
{
	const char *table = "", *csv = "file\n";
	struct json_object *report;
	struct command command;
	struct scratch fs;

	scratch_mount(&fs, "ext4");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		new_cached(fs.dir, names[i].name, ARRAY_SIZE(names) - i);
		table = format("%s%s/%s\n", table, fs.dir, names[i].table);
		csv = format("%s%s\n", csv, format(names[i].csv, fs.dir));
	}
	must(setenv("LC_ALL", "C.UTF-8", 1));
	EXPECT_EQ(0, run_tool(&command, "ls", "-o", "file", "--noheadings", fs.dir));
	EXPECT_STREQ(table, command.out);
	EXPECT_EQ(0, run_tool(&command, "ls", "-o", "file", "--format", "csv", fs.dir));
	EXPECT_STREQ(csv, command.out);

	reclaim_dentries();
	EXPECT_EQ(0, run_tool(&command, "ls", "-J", fs.dir));
	EXPECT_FALSE(drives_a_terminal(command.out));
	report = command.json;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_EQ(ARRAY_SIZE(names) - i,
			  file_pages(report, scratch_path(&fs, "%s", names[i].json)));

	must(setenv("LC_ALL", "C", 1));
	EXPECT_EQ(0, run_tool(&command, "ls", fs.dir));
	EXPECT_NE(NULL, strstr(command.out, "/caf\\xc3\\xa9\n"));
	EXPECT_EQ(0, run_tool(&command, "map", scratch_path(&fs, "%s", names[2].name)));
	EXPECT_FALSE(drives_a_terminal(command.out));
	EXPECT_EQ(3, run_tool(&command, "ls", "/no\033[2J\nsuch"));
	EXPECT_FALSE(drives_a_terminal(command.err));
	EXPECT_EQ(1, lines_in(command.err));
}

TEST(a_listing_can_be_piped_into_warm_in_any_locale)
{
	static const char *const locales[] = { "C", "C.UTF-8" };
	const char *files[ARRAY_SIZE(names) + 2], *list;
	char *long_name = "";
	struct command command;
	struct scratch fs;
	size_t count = 0;

	scratch_mount(&fs, "ext4");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		files[count++] = new_cached(fs.dir, names[i].name, 1);
	files[count++] = new_cached(fs.dir, "ends in a space ", 1);
	/* Escaped, this is longer than NAME_MAX. */
	for (int i = 0; i < 100; i++)
		long_name = format("%s\xc3\xa9", long_name);
	files[count++] = new_cached(fs.dir, long_name, 1);
	list = new_cached(fs.dir, "list", 0);

	for (size_t i = 0; i < ARRAY_SIZE(locales); i++) {
		must(setenv("LC_ALL", locales[i], 1));
		ASSERT_EQ(0, run_tool(&command, "ls", "--noheadings", "-o", "file", "--exclude", "list",
				      fs.dir));
		EXPECT_FALSE(drives_a_terminal(command.out));
		must(truncate(list, 0));
		write_text(list, command.out);
		for (size_t j = 0; j < count; j++)
			evict_pages(files[j], 0, TO_END);
		EXPECT_EQ(0, run_command(&command, "sh", "-c", "cat \"$1\" | \"$0\" warm --files-from -",
					 tool_path(), list))
			TH_LOG("%s", command.err);
		for (size_t j = 0; j < count; j++) {
			EXPECT_EQ(1, mincore_pages(files[j]))
				TH_LOG("file %zu in %s", j, locales[i]);
		}
	}

	/* As find(1) would list it: a name that only looks escaped means itself. */
	files[0] = new_cached(fs.dir, "bad\xff", 1);
	files[1] = scratch_path(&fs, "bad\\xff");
	evict_pages(files[0], 0, TO_END);
	evict_pages(files[1], 0, TO_END);
	must(truncate(list, 0));
	write_text(list, files[1]);
	EXPECT_EQ(0, run_tool(&command, "warm", "--files-from", list));
	EXPECT_EQ(0, mincore_pages(files[0]));
	EXPECT_EQ(1, mincore_pages(files[1]));
}

/* Makes @levels directories, each in the last, goes there, and returns the path. */
static char *descend(const char *from, const char *name, size_t levels)
{
	char *path = malloc(strlen(from) + levels * (1 + strlen(name)) + 1);
	char *end = stpcpy(path, from);

	while (levels--) {
		must(mkdir(name, 0755));
		must(chdir(name));
		end = stpcpy(stpcpy(end, "/"), name);
	}
	return path;
}

TEST(paths_near_and_past_path_max_are_whole)
{
	const char *dir, *deeper, *files[4];
	struct json_object *report;
	struct scratch fs;

	scratch_mount(&fs, "ext4");
	must(chdir(fs.dir));
	dir = descend(fs.dir, format("%0199d", 0), 20);
	for (int i = 0; i < 3; i++) {
		const char *name = format("%0*d", (int)(PATH_MAX - 2 - strlen(dir)) + i, 0);

		make_cached_file(name, 1 << i);
		files[i] = format("%s/%s", dir, name);
	}
	ASSERT_EQ(PATH_MAX, strlen(files[1]));
	deeper = descend(dir, format("%0255d", 1), 4);
	make_cached_file("last", 8);
	files[3] = format("%s/last", deeper);
	must(chdir("/"));

	for (int way = 0; way < 3; way++) {
		if (way == 1)
			reclaim_dentries();
		report = way == 2 ? ls_json_no_module(fs.dir) : ls_json(fs.dir);
		for (int i = 0; i < 4; i++)
			EXPECT_EQ(1 << i, file_pages(report, files[i]));
	}
	report = ls_json(files[0], files[1], deeper);
	EXPECT_EQ(1 + 2 + 8, total_pages(report));
	EXPECT_EQ(1, file_pages(report, files[0]));
	EXPECT_EQ(2, file_pages(report, files[1]));
	EXPECT_EQ(8, file_pages(report, files[3]));
}

static void ration_address_space(void *unused)
{
	must(setrlimit(RLIMIT_AS, &(struct rlimit){ 64 << 20, 64 << 20 }));
}

/* The tool then starts with a buffer that these names overflow. */
TEST(a_long_answer_is_whole_with_little_address_space)
{
	struct command command;
	struct scratch fs;

	scratch_mount(&fs, "tmpfs");
	must(chdir(fs.dir));
	descend(fs.dir, format("%0255d", 0), 40);
	for (int i = 0; i < 40; i++)
		make_cached_file(format("%d", i), 1);
	command_start(&command, ARGV(tool_path(), "ls", "-J", fs.dir), ration_address_space, NULL);
	command_finish(&command);
	EXPECT_EQ(0, command.status);
	EXPECT_EQ(40, report_rows(command.json));
	EXPECT_EQ(40, total_pages(command.json));
}

/* The path is longer than the module gives whole, and needs more descriptors than there are. */
TEST(a_tree_10000_directories_deep)
{
	struct json_object *report;
	struct trace trace = {};
	struct scratch fs;
	const char *file;

	scratch_mount(&fs, "tmpfs");
	must(chdir(fs.dir));
	file = format("%s/file", descend(fs.dir, "dir", 10000));
	make_cached_file("file", 3);
	must(chdir("/"));
	new_cached(fs.dir, "shallow", 1);
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 256, 256 }));

	ASSERT_EQ(0, trace_walk(&trace, WALK_FS, fs.dir));
	EXPECT_EQ(4, event_number(trace_find(&trace, "dump_summary"), "nrpages"));
	EXPECT_EQ(3, file_pages(ls_json(fs.dir), file));
	EXPECT_EQ(3, file_pages(ls_json_no_module(fs.dir), file));
	report = ls_json("--by", "dir", "--limit", "2", fs.dir);
	EXPECT_EQ(10001, json_int(report_total(report), "groups"));
	EXPECT_EQ(3, row_pages(report, "dir", scratch_path(&fs, "dir")));
}

PAGECACHE_TEST_MAIN
