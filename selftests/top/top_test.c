// SPDX-License-Identifier: GPL-2.0
/* The top views are right about who did what, whatever comes and goes in an interval. */
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/lib.h"
#include "lib/watch.h"

#define PAGES	64
/* Far more than fit in the smallest table. */
#define MANY	1000

FIXTURE(top) {
	struct scratch fs;
	struct command tool;
	const char *file;
};

FIXTURE_SETUP(top)
{
	scratch_mount(&self->fs, "ext4");
	self->file = scratch_path(&self->fs, "file");
	make_cached_file(self->file, PAGES);
}

FIXTURE_TEARDOWN(top)
{
}

/* Returns the PID that the reader had. */
static pid_t read_as(const char *name, const char *cgroup, const char *path, uint64_t pages)
{
	pid_t pid = fork_named(name, cgroup);

	if (!pid) {
		read_pages(path, 0, pages);
		_exit(0);
	}
	reap(pid);
	return pid;
}

TEST_F(top, a_process_that_exited_and_a_file_that_was_deleted_keep_their_names)
{
	struct command processes;
	json_object *row;
	pid_t pid;

	watch_start(&self->tool, "file");
	watch_start(&processes, "process", "--path", self->file);
	pid = read_as("gone\n\033[2J", NULL, self->file, PAGES);
	must(unlink(self->file));

	row = watch_row(watch_finish(&self->tool), "file", format("%s (deleted)", self->file));
	EXPECT_EQ(PAGES, json_int(row, "lookups"));
	EXPECT_EQ(PAGES * PAGE_BYTES, json_int(row, "removed"));
	EXPECT_EQ(2, json_int(row, "procs"));
	row = watch_row(watch_finish(&processes), "pid", format("%d", pid));
	EXPECT_STREQ("gone\n\033[2J", json_text(row, "command"));
	EXPECT_EQ(PAGES, json_int(row, "lookups"));
}

TEST_F(top, a_file_that_a_rename_replaces_keeps_its_name)
{
	const char *other = scratch_path(&self->fs, "other");

	make_cached_file(other, 0);
	watch_start(&self->tool, "eviction", "--path", self->file);
	must(rename(other, self->file));
	EXPECT_EQ(PAGES * PAGE_BYTES,
		  json_int(watch_row(watch_finish(&self->tool), "file",
				     format("%s (deleted)", self->file)), "removed"));
}

TEST_F(top, a_reused_inode_number_is_a_new_row)
{
	const char *heir = scratch_path(&self->fs, "heir");
	uint64_t ino = inode_number(self->file);
	json_object *report;

	watch_start(&self->tool, "file");
	read_pages(self->file, 0, 3);
	must(unlink(self->file));
	make_cached_file(heir, 0);
	ASSERT_EQ(ino, inode_number(heir));
	must(truncate(heir, PAGES * PAGE_BYTES));
	read_pages(heir, 0, 5);

	report = watch_finish(&self->tool);
	EXPECT_EQ(3, json_int(watch_row(report, "file", format("%s (deleted)", self->file)), "lookups"));
	EXPECT_EQ(5, json_int(watch_row(report, "file", heir), "lookups"));
}

static void read_with_pid(pid_t pid, const char *path, uint64_t pages)
{
	struct clone_args args = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1,
	};

	if (!must(syscall(SYS_clone3, &args, sizeof(args)))) {
		read_pages(path, 0, pages);
		_exit(0);
	}
	reap(pid);
}

TEST_F(top, a_reused_pid_is_a_new_row)
{
	json_object *report;
	pid_t pid;

	watch_start(&self->tool, "process", "--path", self->file);
	pid = read_as("first", NULL, self->file, 7);
	read_with_pid(pid, self->file, 2);

	report = watch_finish(&self->tool);
	ASSERT_EQ(2, report_rows(report));
	EXPECT_EQ(pid, json_int(watch_row(report, "lookups", "7"), "pid"));
	EXPECT_EQ(pid, json_int(watch_row(report, "lookups", "2"), "pid"));
}

static void *read_in_thread(void *path)
{
	pthread_setname_np(pthread_self(), "worker");
	read_pages(path, 0, PAGES);
	return NULL;
}

TEST_F(top, threads_add_up_under_their_process)
{
	pthread_t threads[4];
	json_object *report;

	watch_start(&self->tool, "process", "--path", self->file);
	pthread_setname_np(pthread_self(), "leader");
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, read_in_thread, (void *)self->file));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));

	report = watch_finish(&self->tool);
	ASSERT_EQ(1, report_rows(report));
	EXPECT_EQ(getpid(), json_int(report_row(report, 0), "pid"));
	EXPECT_STREQ("leader", json_text(report_row(report, 0), "command"));
	EXPECT_EQ(ARRAY_SIZE(threads) * PAGES, json_int(report_row(report, 0), "lookups"));
}

TEST_F(top, pids_are_those_of_the_viewers_namespace)
{
	int outside = must(open("/proc/self/ns/pid", O_RDONLY));
	json_object *inner, *outer;
	struct command host;
	int status;
	pid_t pid;

	watch_start(&host, "process", "--path", self->file);
	/* The tool is the first process in the new namespace. */
	must(unshare(CLONE_NEWPID));
	watch_start(&self->tool, "process", "--path", self->file);
	pid = fork_named("inside", NULL);
	if (!pid) {
		read_pages(self->file, 0, 3);
		_exit(getpid());
	}
	must(waitpid(pid, &status, 0));
	must(setns(outside, CLONE_NEWPID));
	read_as("outside", NULL, self->file, 4);

	inner = watch_finish(&self->tool);
	outer = watch_finish(&host);
	EXPECT_EQ(WEXITSTATUS(status), json_int(watch_row(inner, "command", "inside"), "pid"));
	EXPECT_TRUE(json_is_null(watch_row(inner, "command", "outside"), "pid"));
	EXPECT_EQ(pid, json_int(watch_row(outer, "command", "inside"), "pid"));
}

TEST_F(top, the_tools_own_work_does_not_appear)
{
	const char *output = scratch_path(&self->fs, "output");
	struct command witness;
	json_object *report;
	char *pid;

	watch_start(&witness, "process", "--path", self->fs.dir);
	start_tool(&self->tool, "process", "-J", "-d", "0.05", "-n", "4", "--output-file", output);
	pid = format("%d", self->tool.pid);
	command_finish(&self->tool);
	ASSERT_EQ(0, self->tool.status);

	report = report_parse(read_text(output));
	EXPECT_EQ(NULL, report_find(report, "pid", pid));
	EXPECT_LT(0, json_int(watch_row(watch_finish(&witness), "pid", pid), "added"));
}

TEST_F(top, the_cgroup_view_and_its_filter_go_by_the_task)
{
	const char *parent = cgroup_create(), *a = cgroup_create_child(parent, "a");
	const char *ab = cgroup_create_child(parent, "ab");
	struct command narrow, files;
	json_object *report, *row;

	evict_pages(self->file, 0, TO_END);
	watch_start(&self->tool, "cgroup", "--path", self->file, "--output-all");
	watch_start(&narrow, "process", "--path", self->file, "--cgroup", a, "-o", "+cgroup");
	watch_start(&files, "file", "--cgroup", cgroup_name(parent), "-o", "+charged_to");
	read_as("in-a", a, self->file, 40);
	read_as("in-ab", ab, self->file, PAGES);
	read_pages(self->file, 0, PAGES);

	report = watch_finish(&self->tool);
	row = watch_row(report, "cgroup", cgroup_name(ab));
	EXPECT_EQ(40, json_int(row, "hits"));
	EXPECT_EQ(PAGES - 40, json_int(row, "misses"));
	EXPECT_EQ((PAGES - 40) * PAGE_BYTES, json_int(row, "added"));
	EXPECT_EQ(3, json_int(report_total(report), "groups"));

	report = watch_finish(&narrow);
	ASSERT_EQ(1, report_rows(report));
	EXPECT_STREQ(cgroup_name(a), json_text(watch_row(report, "command", "in-a"), "cgroup"));

	row = watch_row(watch_finish(&files), "file", self->file);
	EXPECT_EQ(40 + PAGES, json_int(row, "lookups"));
	EXPECT_STREQ(cgroup_name(a), json_text(row, "charged_to"));
}

TEST_F(top, the_pid_filter_leaves_out_other_processes)
{
	watch_start(&self->tool, "file", "-p", format("%d", getpid()));
	read_pages(self->file, 0, 5);
	read_as("child", NULL, self->file, PAGES);
	EXPECT_EQ(5, json_int(watch_row(watch_finish(&self->tool), "file", self->file), "lookups"));
}

TEST_F(top, the_path_filter_follows_mounts_and_whole_names)
{
	json_object *report;
	struct scratch tmp;

	must(chdir(self->fs.dir));
	must(mkdir("a", 0755));
	must(mkdir("ab", 0755));
	must(mkdir("bound", 0755));
	make_cached_file("a/in", 1);
	make_cached_file("ab/beside", 2);
	must(mount("a", "bound", NULL, MS_BIND, NULL));
	watch_start(&self->tool, "file", "--path", "bound", "-o", "lookups,dirtied,file");

	must(mkdir("bound/tmp", 0755));
	scratch_mount_at(&tmp, "tmpfs", "bound/tmp", NULL);
	must(close(must(creat("bound/tmp/later", 0644))));
	write_text("bound/tmp/later", "text");
	read_pages("a/in", 0, 1);
	read_pages("ab/beside", 0, 2);

	report = watch_finish(&self->tool);
	EXPECT_EQ(2, report_rows(report));
	EXPECT_EQ(1, json_int(watch_row(report, "file", scratch_path(&self->fs, "bound/in")), "lookups"));
	EXPECT_TRUE(json_is_null(watch_row(report, "file", scratch_path(&self->fs, "bound/tmp/later")),
				 "dirtied"));
}

/* Our own mounts do not change, and the tool has looked at the other namespaces before. */
TEST_F(top, a_file_in_a_new_mount_namespace_has_a_path_that_leads_to_it)
{
	const char *inner = scratch_path(&self->fs, "inner");
	struct scratch tmp;

	must(mkdir(inner, 0755));
	start_tool(&self->tool, "-J", "-d", "0.1", "-o", "file");
	command_wait_lines(&self->tool, 1);
	for (int round = 0; round < 2; round++) {
		const char *path = format("%s/file", inner);
		pid_t pid = fork_named("contained", NULL);

		if (!pid) {
			must(unshare(CLONE_NEWNS));
			scratch_mount_at(&tmp, "tmpfs", inner, NULL);
			make_cached_file(path, 1);
			pause();
		}
		path = format("\"/proc/%d/root%s\"", pid, path);
		for (int lines = 1; !strstr(self->tool.out, path); lines++) {
			ASSERT_EQ(NULL, strstr(self->tool.out, "]/file\""));
			command_wait_lines(&self->tool, lines);
		}
	}
}

/* One lookup in each of @count new files. They are holes, so they cost no write. */
static void read_many(const struct scratch *fs, int first, int count)
{
	char byte;

	for (int i = first; i < first + count; i++) {
		int fd = must(open(scratch_path(fs, "%d", i), O_RDWR | O_CREAT, 0644));

		must(ftruncate(fd, 1));
		must(read(fd, &byte, 1));
		must(close(fd));
	}
}

static int64_t sum_of(json_object *report, const char *key)
{
	int64_t sum = 0;

	for (size_t i = 0; i < report_rows(report); i++)
		sum += json_int(report_row(report, i), key);
	return sum;
}

TEST_F(top, past_the_modules_bound_activity_goes_to_other_and_totals_stay_right)
{
	struct command filtered;
	json_object *report;

	/* This program's own page faults must come before the count. */
	must(mlockall(MCL_CURRENT));
	watch_start(&filtered, "file", "--path", self->fs.dir, "--table-size", "64K");
	watch_start(&self->tool, "file", "-p", format("%d", getpid()), "--table-size", "64K");
	must(kill(filtered.pid, SIGSTOP));
	must(kill(self->tool.pid, SIGSTOP));
	read_many(&self->fs, 0, MANY);

	report = watch_finish(&self->tool);
	EXPECT_LE(MANY / 2, json_int(watch_row(report, "file", "other"), "lookups"));
	EXPECT_EQ(MANY, sum_of(report, "lookups"));
	EXPECT_EQ(MANY, json_int(report_total(report), "lookups"));

	/* Nobody can tell whether "other" is under a path. */
	must(kill(filtered.pid, SIGTERM));
	must(kill(filtered.pid, SIGCONT));
	command_finish(&filtered);
	EXPECT_EQ(3, filtered.status);
	EXPECT_FALSE(json_flag(filtered.json, "complete"));
	EXPECT_NE(NULL, strstr(filtered.err, "the table was full"));
}

/* The report is complete only if each file reached the filter by name. */
TEST_F(top, the_tool_drains_a_table_that_fills_and_has_a_bound_of_its_own)
{
	const int step = 20;
	json_object *report;

	watch_start(&self->tool, "file", "--path", self->fs.dir, "--table-size", "64K");
	for (int i = 0; i < MANY; i += step) {
		read_many(&self->fs, i, step);
		watch_await_poll(self->tool.pid);
	}

	report = watch_finish(&self->tool);
	EXPECT_LT(0, json_int(watch_row(report, "file", "other"), "lookups"));
	EXPECT_TRUE(json_is_null(watch_row(report, "file", "other"), "procs"));
	EXPECT_EQ(MANY, sum_of(report, "lookups"));
	EXPECT_EQ(MANY, json_int(report_total(report), "lookups"));
}

PAGECACHE_TEST_MAIN
