// SPDX-License-Identifier: GPL-2.0
/* How a top view starts and ends: with a command, with bad input, and when it is killed. */
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/lib.h"
#include "lib/watch.h"

#define PAGES	16

TEST(a_command_is_counted_with_its_children_and_orphans_and_nobody_else)
{
	/* The orphan reads only after its parent has gone, and the stranger has read. */
	const char *script = "cat file; (sh -c 'read x <go; cat file >/dev/null; echo >done' &); echo; read x <done; exit 7";
	struct command tool;
	struct scratch fs;
	json_object *report, *row;

	scratch_mount(&fs, "ext4");
	must(chdir(fs.dir));
	make_cached_file("file", PAGES);
	must(mkfifo("go", 0600));
	must(mkfifo("done", 0600));
	start_tool(&tool, "-J", "--", "sh", "-c", script);
	do
		usleep(10000);
	while (must(lseek(tool.out_fd, 0, SEEK_END)) <= (off_t)(PAGES * PAGE_BYTES));
	read_pages("file", 0, PAGES);
	write_text("go", "\n");
	command_finish(&tool);

	EXPECT_EQ(7, tool.status);
	EXPECT_EQ(PAGES * PAGE_BYTES + 1, tool.out_length);
	EXPECT_EQ(1, lines_in(tool.err));
	report = report_parse(tool.err);
	row = watch_row(report, "file", scratch_path(&fs, "file"));
	EXPECT_EQ(2 * PAGES, json_int(row, "lookups"));
	EXPECT_EQ(2, json_int(row, "procs"));
	EXPECT_EQ(NULL, report_find(report, "file", realpath(tool_path(), NULL)));
}

TEST(the_exit_status_is_the_commands_or_that_of_env)
{
	struct command tool;

	EXPECT_EQ(128 + SIGUSR1, run_tool(&tool, "process", "--", "sh", "-c", "kill -USR1 $$"));
	EXPECT_NE(NULL, strstr(tool.err, " sh\n"));
	EXPECT_EQ(127, run_tool(&tool, "--", "no-such-command"));
	EXPECT_NE(NULL, strstr(tool.err, "cannot run 'no-such-command'"));
	EXPECT_EQ(126, run_tool(&tool, "--", "/dev/null"));
	EXPECT_EQ(125, run_tool(&tool, "--path", "/no/such/path", "--", "echo", "ran"));
	EXPECT_STREQ("", tool.out);
}

TEST(a_signal_reaches_the_command_and_the_report_still_comes)
{
	struct command tool;
	struct scratch fs;

	scratch_mount(&fs, "tmpfs");
	must(chdir(fs.dir));
	start_tool(&tool, "process", "-J", "--output-file", "report", "--", "sh", "-c",
		   "echo; exec sleep 600");
	command_wait_lines(&tool, 1);
	must(kill(tool.pid, SIGTERM));
	command_finish(&tool);
	EXPECT_EQ(128 + SIGTERM, tool.status);
	EXPECT_STREQ("", tool.err);
	EXPECT_EQ(1, report_rows(report_parse(read_text("report"))));
}

TEST(plain_reports_come_as_often_as_asked)
{
	struct command tool;

	ASSERT_EQ(0, run_tool(&tool, "-J", "-d", "0.05", "-n", "3"));
	EXPECT_EQ(3, lines_in(tool.out));
	EXPECT_LT(0, json_number(tool.json, "interval"));
	ASSERT_EQ(0, run_tool(&tool, "cgroup", "--format", "csv", "-d", "0.05", "-n", "2", "--path",
			      "/dev/null"));
	EXPECT_STREQ("lookups,hit_ratio,cached,added,refaulted,lost,cgroup\n", tool.out);
}

TEST(bad_input_gets_one_line_that_names_it)
{
	static const struct {
		int status;
		const char *message, *args[3];
	} cases[] = {
		{ 2, "-d 'soon'", { "-d", "soon" } },
		{ 2, "put --path before a path", { "file", "/data" } },
		{ 2, "the view comes first", { "-b", "process" } },
		{ 2, "a command must follow", { "process", "--" } },
		{ 2, "leave out -d and -n", { "-d1", "--", "true" } },
		{ 2, "--children goes with -p", { "--children" } },
		{ 2, "between 64K and 256M", { "--table-size", "1K" } },
		{ 2, "no column 'lost'", { "--sort", "lost" } },
		{ 3, "no process 2147483647", { "-p", "2147483647" } },
		{ 3, "cannot watch '/no/such'", { "--path", "/no/such" } },
		{ 3, "no cgroup '/no/such'", { "--cgroup", "/no/such" } },
	};
	struct command tool;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		run_tool(&tool, cases[i].args[0], cases[i].args[1], cases[i].args[2]);
		EXPECT_TRUE(tool.status == cases[i].status && lines_in(tool.err) == 1 &&
			    strstr(tool.err, cases[i].message))
			TH_LOG("wanted '%s', got %d: %s", cases[i].message, tool.status, tool.err);
	}
}

TEST(what_stops_it_from_measuring_gets_the_next_step)
{
	struct command tool;

	command_start(&tool, ARGV(tool_path(), "-n1"), become_nobody, NULL);
	command_finish(&tool);
	EXPECT_EQ(3, tool.status);
	EXPECT_NE(NULL, strstr(tool.err, "sudo"));
	module_unload();
	EXPECT_EQ(3, run_tool(&tool, "process", "-n1"));
	EXPECT_NE(NULL, strstr(tool.err, "sudo modprobe pagecache_trace"));
	EXPECT_EQ(1, lines_in(tool.err));
}

FIXTURE(ending) {
	struct command tool;
	const char *attached;
};

static const char *attached(void)
{
	return format("%s%s", read_text("/sys/module/pagecache_trace/refcnt"),
		      read_text(TRACEFS "/enabled_functions"));
}

FIXTURE_SETUP(ending)
{
	self->attached = attached();
}

FIXTURE_TEARDOWN(ending)
{
}

TEST_F(ending, kill_9_leaves_nothing_attached)
{
	watch_start(&self->tool, "eviction");
	EXPECT_NE(NULL, strstr(attached(), "filemap_"));
	must(kill(self->tool.pid, SIGKILL));
	command_finish(&self->tool);
	EXPECT_STREQ(self->attached, attached());
}

TEST_F(ending, a_command_that_outlives_the_tool_keeps_nothing_attached)
{
	start_tool(&self->tool, "--", "sh", "-c", "echo $$; exec sleep 600");
	command_wait_lines(&self->tool, 1);
	must(kill(self->tool.pid, SIGKILL));
	command_finish(&self->tool);
	EXPECT_STREQ(self->attached, attached());
	EXPECT_EQ(0, kill(atoi(self->tool.out), SIGKILL));
}

TEST_F(ending, a_stopped_tool_holds_up_nobody)
{
	struct command other;
	struct scratch fs;

	scratch_mount(&fs, "ext4");
	watch_start(&self->tool, "file", "--path", fs.dir);
	must(kill(self->tool.pid, SIGSTOP));
	make_cached_file(scratch_path(&fs, "file"), PAGES);
	EXPECT_EQ(0, run_tool(&other, "-d", "0.01", "-n", "1"));
	EXPECT_EQ(0, walk(WALK_FS, fs.dir));
	scratch_unmount(&fs);
	must(kill(self->tool.pid, SIGKILL));
	command_finish(&self->tool);
	EXPECT_STREQ(self->attached, attached());
}

static void write_to(void *fd)
{
	must(dup2(*(int *)fd, STDOUT_FILENO));
}

TEST_F(ending, a_closed_pipe_ends_it_at_once)
{
	int ends[2];

	must(pipe2(ends, O_CLOEXEC));
	command_start(&self->tool, WATCH_ARGV("file"), write_to, &ends[1]);
	watch_await_poll(self->tool.pid);
	must(close(ends[0]));
	command_finish(&self->tool);
	EXPECT_NE(0, self->tool.status);
	EXPECT_STREQ(self->attached, attached());
}

TEST_F(ending, a_full_disk_is_an_error)
{
	int full = must(open("/dev/full", O_WRONLY));

	command_start(&self->tool, ARGV(tool_path(), "-J", "-d", "0.01"), write_to, &full);
	command_finish(&self->tool);
	EXPECT_EQ(3, self->tool.status);
	EXPECT_NE(NULL, strstr(self->tool.err, strerror(ENOSPC)));
}

PAGECACHE_TEST_MAIN
