// SPDX-License-Identifier: GPL-2.0
/* The options that choose files mean the same to ls, check and the commands that act. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/acted.h"
#include "lib/lib.h"

FIXTURE(selection) {
};

/* The sizes are distinct powers of two, so a sum identifies the files. */
FIXTURE_SETUP(selection)
{
	enter_scratch("ext4");
	must(mkdir("d", 0755));
	must(mkdir("d/wal", 0755));
	make_cached_file("d/a.db", 1);
	make_cached_file("d/b.log", 2);
	make_cached_file("d/wal/c.db", 4);
	make_cached_file("d/large.db", 8);
	new_cached(new_tmpfs("d", "mounted"), "e.db", 16);
}

FIXTURE_TEARDOWN(selection)
{
}

/* The cached pages that each command finds, if they all agree. */
static uint64_t found(const char *const options[])
{
	static const char *const commands[][2] = {
		{ "ls", "-J" },
		{ "check", "--min=0" },
		{ "warm", "--dry-run" },
		{ "evict", "--dry-run" },
	};
	uint64_t agreed = 0;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(commands); i++) {
		const char *argv[16] = { tool_path(), commands[i / 2][0], commands[i / 2][1],
					 "-J" };
		uint64_t pages;

		for (size_t j = 0; options[j]; j++)
			argv[4 + j] = options[j];
		use_module(i % 2);
		pages = total_pages(acted(0, NULL, argv));
		if (i && pages != agreed)
			die("%s %s the module finds %lu pages, not %lu", argv[1],
			    i % 2 ? "with" : "without", pages, agreed);
		agreed = pages;
	}
	return agreed;
}

TEST_F(selection, globs_sizes_mounts_and_ranges)
{
	EXPECT_EQ(1 + 8 + 16,
		  found(ARGV("d", "--include", "*.db", "--exclude", "wal", "--exclude", "d")));
	reclaim_dentries();
	EXPECT_EQ(4 + 2, found(ARGV("d", "--include", "d/wal/", "--include", "/*/b.log")));
	EXPECT_EQ(1 + 2 + 4, found(ARGV("d", "--max-file-size", bytes(4))));
	EXPECT_EQ(1 + 3 + 5, found(ARGV("d", "--one-file-system", "--range", page_range(1, 6))));
}

/* As in a cache of models, whose names are links to blobs, and in PostgreSQL's tablespaces. */
TEST_F(selection, symbolic_links)
{
	const char *const commands[][2] = { { "check", "--min=0" }, { "warm", "--dry-run" },
					    { "evict", "--dry-run" }, { "save", "--dry-run" },
					    { "lock", "--dry-run" } };

	must(mkdir("model", 0755));
	make_cached_file("model/own", 32);
	must(symlink("../d/a.db", "model/weights.bin"));
	must(symlink("weights.bin", "model/again"));
	must(symlink("own", "model/inside"));
	must(symlink("../d/mounted/e.db", "model/far"));
	must(symlink("nowhere", "model/dangling"));
	must(symlink("circle", "model/circle"));
	must(symlink("/dev/zero", "model/device"));
	must(symlink(".", "model/here"));
	must(symlink("../d/wal", "model/space"));
	must(symlink("../../model", "d/wal/back"));
	must(symlink("../b.log", "d/wal/log"));

	EXPECT_EQ(32, found(ARGV("model", "--no-follow")));
	EXPECT_EQ(32 + 1 + 16 + 4 + 2, found(ARGV("model", "--follow")));
	EXPECT_EQ(32 + 1 + 4 + 2, found(ARGV("model", "--follow", "--one-file-system")));
	EXPECT_EQ(1, found(ARGV("model", "--follow", "--include", "*.bin")));
	EXPECT_EQ(32 + 1, found(ARGV("model", "--follow", "--exclude", "space", "--exclude", "e.db")));
	EXPECT_EQ(32, total_pages(act("ls", "model")));
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_EQ(32 + 1 + 16, total_pages(act_incomplete("space' is left out: it is a link",
							     commands[i][0], commands[i][1], "model")));
		EXPECT_EQ(32 + 1 + 16 + 4 + 2,
			  total_pages(act(commands[i][0], commands[i][1], "model", "d/wal")));
	}

	must(mkdir("links", 0755));
	must(symlink("../d/large.db", "links/only"));
	act("save", "links", "--output-file", "saved");
	act("evict", "links");
	acted(1, NULL, ARGV(tool_path(), "check", "-J", "--min", "100%", "links"));
	must(unlink("links/only"));
	act("restore", "saved");
	EXPECT_STREQ("0-7", resident("d/large.db"));
}

TEST_F(selection, an_absolute_link_in_another_root_stays_there)
{
	const pid_t pid = fork_tied();
	const char *root = format("/proc/%d/root", pid);

	if (!pid) {
		must(unshare(CLONE_NEWNS));
		must(chroot("d"));
		must(symlink("/large.db", "/wal/link"));
		pause();
	}
	while (faccessat(AT_FDCWD, "d/wal/link", F_OK, AT_SYMLINK_NOFOLLOW))
		usleep(1000);
	EXPECT_EQ(4 + 8, found(ARGV(format("%s/wal", root), "--follow")));
}

TEST_F(selection, a_list_as_people_save_it)
{
	struct command tool;

	put_text("list", "\357\273\277d/a.db\r\n\r\nd/wal\r\nd/wal/c.db\r\nd/mounted/e.db");
	EXPECT_EQ(1 + 2 + 4 + 16, found(ARGV("--files-from", "list", "d/b.log")));

	make_cached_file("new\nline\r", 32);
	ASSERT_EQ(0, run_command(&tool, "sh", "-c", "printf 'd/a.db\\0new\\nline\\r\\0' >list"));
	EXPECT_EQ(1 + 32, total_pages(act("ls", "-0", "--files-from", "list")));
	EXPECT_EQ(3, run_tool(&tool, "warm", "--files-from", "list"));
	EXPECT_NE(NULL, strstr(tool.err,
			       "list, line 1: it has a NUL byte; if those end the paths, add -0"));
	put_text("list", "\377\376d");
	EXPECT_EQ(3, run_tool(&tool, "warm", "--files-from", "list"));
	EXPECT_NE(NULL, strstr(tool.err, "UTF-16"));

	put_text("list", "absent\nd/b.log\n");
	EXPECT_EQ(2, total_pages(act_incomplete("'absent' is left out", "ls", "--files-from", "list")));
	/* An empty list is not the whole machine. */
	EXPECT_EQ(0, report_rows(act("ls", "--files-from", "-")));
	EXPECT_EQ(0, report_rows(act("evict", "--files-from", "-")));
}

/* selftests/slow has 100,000 of them. */
TEST_F(selection, more_paths_than_descriptors)
{
	char *list = "";

	for (int i = 0; i < 100; i++) {
		must(mkdir(format("%d", i), 0755));
		put_text(format("%d/file", i), "text");
		put_text(format("%d.file", i), "text");
		list = format("%s%d\n%d.file\n", list, i, i);
	}
	put_text("list", list);
	act("evict", "--sync", "--files-from", "list");
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	EXPECT_EQ(200, total_of(act("warm", "--dry-run", "--files-from", "list"), "remaining"));
	EXPECT_EQ(200, total_pages(act("warm", "--files-from", "list")));
	EXPECT_EQ(200, total_pages(act("check", "--min", "1", "--files-from", "list")));
	EXPECT_EQ(200, total_pages(acted(0, "only for the first 16",
					 ARGV(tool_path(), "ls", "-J", "--files-from", "list",
					      "--by", "cgroup"))));
}

TEST_F(selection, a_process_selects_its_files_also_if_they_are_cold)
{
	const char *here = getcwd(NULL, 0);
	const int held = must(open("d/large.db", O_RDONLY)),
		  deleted = must(open("d/b.log", O_RDONLY));
	const pid_t pid = fork_tied();
	const char *process = format("%d", pid);
	json_object *report;

	if (!pid)
		pause();
	close(held);
	close(deleted);
	EXPECT_EQ(2 + 8, total_of(act("evict", "-p", process, "d"), "before"));
	EXPECT_STREQ("0-0", resident("d/a.db"));
	report = acted(1, NULL, ARGV(tool_path(), "check", "-J", "--min", "1", "-p", process, "d"));
	EXPECT_EQ(2 + 8, total_of(report, "expected"));

	must(unlink("d/b.log"));
	report = act("warm", "-p", process, "--max-file-size", bytes(8));
	EXPECT_EQ(8, file_pages(report, format("%s/d/large.db", here)));
	EXPECT_STREQ("0-7", resident("d/large.db"));
	EXPECT_STREQ("0-1", resident(format("/proc/%d/fd/%d", pid, deleted)));
	kill(pid, SIGKILL);
}

TEST_F(selection, a_cgroup_selects_its_pages_and_to_warm_their_files)
{
	const char *cgroup = cgroup_create();
	json_object *report;

	evict_pages("d/large.db", 0, TO_END);
	read_pages("d/large.db", 7, 1);
	cgroup_enter(cgroup);
	read_pages("d/large.db", 1, 4);
	cgroup_enter(CGROUP_ROOT);
	EXPECT_EQ(2, total_pages(act("ls", "--cgroup", cgroup, "--range", format("%s-", bytes(3)),
				     "d")));
	report = act("check", "--cgroup", cgroup, "--max", "0.2", "d");
	EXPECT_EQ(4, total_of(report, "measured"));
	EXPECT_EQ(31, total_of(report, "expected"));
	EXPECT_EQ(4, total_pages(act("save", "--dry-run", "--cgroup", cgroup, "d")));
	EXPECT_EQ(1, report_rows(act("warm", "--cgroup", cgroup, "d")));
	EXPECT_STREQ("0-7", resident("d/large.db"));
}

PAGECACHE_TEST_MAIN
