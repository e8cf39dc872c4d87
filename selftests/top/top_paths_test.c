// SPDX-License-Identifier: GPL-2.0
/* A read belongs to the path that its reader opened, and --path means what it does now. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/watch.h"

#define PAGES	24

static int64_t lookups(json_object *report, const char *file)
{
	json_object *row = report_find(report, "file", file);

	return row ? json_int(row, "lookups") : 0;
}

static int64_t all_lookups(json_object *report)
{
	return json_int(report_total(report), "lookups");
}

static void read_times(const char *path, int times)
{
	while (times--)
		read_pages(path, 0, TO_END);
}

FIXTURE(paths) {
	struct scratch fs;
	const char *dir, *file;
};

FIXTURE_SETUP(paths)
{
	scratch_mount(&self->fs, "ext4");
	self->dir = new_dir(self->fs.dir, "dir");
	self->file = new_cached(self->dir, "file", PAGES);
}

FIXTURE_TEARDOWN(paths)
{
}

TEST_F(paths, containers_of_one_image_each_get_their_own_lookups)
{
	const char *a = new_overlay(self->fs.dir, "a", self->dir);
	const char *b = new_overlay(self->fs.dir, "b", self->dir);
	const char *in_a = format("%s/file", a), *in_b = format("%s/file", b);
	struct command under_a, under_b, all, processes;
	json_object *report;

	watch_start(&under_a, "file", "--path", a);
	watch_start(&under_b, "file", "--path", b);
	watch_start(&all, "file", "--path", self->fs.dir, "-o", "+size");
	watch_start(&processes, "process", "--path", self->fs.dir);
	read_times(in_a, 1);
	read_times(in_b, 2);
	read_times(self->file, 4);
	read_times(in_a, 7);

	EXPECT_EQ(8 * PAGES, all_lookups(watch_finish(&under_a)));
	EXPECT_EQ(2 * PAGES, all_lookups(watch_finish(&under_b)));
	report = watch_finish(&all);
	EXPECT_EQ(8 * PAGES, lookups(report, in_a));
	EXPECT_EQ(2 * PAGES, lookups(report, in_b));
	EXPECT_EQ(4 * PAGES, lookups(report, self->file));
	EXPECT_EQ(mincore_pages(self->file), file_pages(report, in_b));
	EXPECT_EQ(mincore_pages(self->file), total_pages(report));
	EXPECT_EQ(PAGES, json_pages(report_total(report), "size"));
	EXPECT_EQ(1, json_int(report_total(watch_finish(&processes)), "files"));
}

TEST_F(paths, what_a_container_adds_writes_and_loses_has_its_path)
{
	const char *root = new_overlay(self->fs.dir, "a", self->dir);
	const char *shared = format("%s/file", root), *own = format("%s/own", root);
	struct command tool;
	json_object *report;

	evict_pages(self->file, 0, TO_END);
	watch_start(&tool, "file", "--path", root, "-o", "+dirtied");
	read_times(shared, 1);
	evict_pages(self->file, 0, TO_END);
	make_cached_file(own, 5);
	report = watch_finish(&tool);
	EXPECT_EQ(PAGES, json_pages(watch_row(report, "file", shared), "added"));
	EXPECT_EQ(PAGES, json_pages(watch_row(report, "file", shared), "removed"));
	EXPECT_EQ(5, json_pages(watch_row(report, "file", own), "dirtied"));
	EXPECT_EQ(2, report_rows(report));
}

TEST_F(paths, what_a_container_had_cached_before_is_lost_under_its_path)
{
	const char *root = new_overlay(self->fs.dir, "a", self->dir);
	const char *shared = format("%s/file", root), *unused = new_cached(self->dir, "unused", 3);
	struct command tool;

	read_times(shared, 1);
	watch_start(&tool, "eviction", "--path", root);
	evict_pages(self->file, 0, TO_END);
	evict_pages(unused, 0, TO_END);
	EXPECT_EQ(PAGES, json_pages(watch_row(watch_finish(&tool), "file", shared), "removed"));
	EXPECT_EQ(1, report_rows(tool.json));
}

TEST_F(paths, a_use_by_another_name_does_not_hide_what_is_lost_under_the_path)
{
	const char *root = new_overlay(self->fs.dir, "a", self->dir);
	const char *shared = format("%s/file", root);
	struct command tree, one, reads;

	read_times(shared, 1);
	watch_start(&tree, "eviction", "--path", root);
	watch_start(&one, "eviction", "--path", shared);
	watch_start(&reads, "file", "--path", root);
	read_times(self->file, 1);
	evict_pages(self->file, 0, TO_END);
	EXPECT_EQ(PAGES, json_pages(watch_row(watch_finish(&tree), "file", shared), "removed"));
	EXPECT_EQ(PAGES, json_pages(watch_row(watch_finish(&one), "file", shared), "removed"));
	EXPECT_EQ(0, all_lookups(watch_finish(&reads)));
}

TEST_F(paths, hard_links_each_get_their_own_lookups)
{
	const char *other = new_dir(self->fs.dir, "other"), *second = format("%s/second", other);
	struct command under, one, all;
	json_object *report;

	watch_start(&under, "file", "--path", other);
	watch_start(&one, "file", "--path", self->file);
	watch_start(&all, "file", "--path", self->fs.dir);
	read_times(self->file, 1);
	must(link(self->file, second));
	read_times(second, 2);
	read_times(self->file, 4);

	EXPECT_EQ(2 * PAGES, all_lookups(watch_finish(&under)));
	EXPECT_EQ(5 * PAGES, all_lookups(watch_finish(&one)));
	report = watch_finish(&all);
	EXPECT_EQ(5 * PAGES, lookups(report, self->file));
	EXPECT_EQ(2 * PAGES, lookups(report, second));
	EXPECT_EQ(mincore_pages(second), total_pages(report));
}

TEST_F(paths, a_path_through_proc_leads_into_the_other_namespace)
{
	const char *volume = new_dir(self->fs.dir, "volume"), *inside;
	struct command tool;
	json_object *report;
	int ready[2], go[2];
	pid_t container;

	new_cached(volume, "file", 3);
	new_dir(volume, "late");
	must(pipe2(ready, O_CLOEXEC));
	must(pipe2(go, O_CLOEXEC));
	container = fork_named("container", NULL);
	if (!container) {
		must(unshare(CLONE_NEWNS));
		mount_bind(volume, self->dir);
		must(write(ready[1], "", 1));
		must(read(go[0], &(char){ 0 }, 1));
		must(mount("late", format("%s/late", self->dir), "tmpfs", 0, NULL));
		must(write(ready[1], "", 1));
		pause();
	}
	must(read(ready[0], &(char){ 0 }, 1));
	inside = format("/proc/%d/root%s", container, self->dir);
	EXPECT_EQ(3, file_pages(ls_json(inside), format("%s/file", inside)));

	watch_start(&tool, "file", "--path", inside);
	must(write(go[1], "", 1));
	must(read(ready[0], &(char){ 0 }, 1));
	read_times(self->file, 1);
	read_times(format("%s/file", inside), 2);
	read_times(new_cached(inside, "late/new", 5), 1);
	report = watch_finish(&tool);
	EXPECT_EQ(2 * 3, lookups(report, format("%s/file", inside)));
	EXPECT_EQ(5, lookups(report, format("%s/late/new", inside)));
	EXPECT_EQ(2 * 3 + 5, all_lookups(report));
}

/* Of all reports of a view that has ended. */
static int64_t lookups_in_all(const struct command *tool, const char *file)
{
	int64_t sum = 0;

	for (const char *line = tool->out; *line; line = strchr(line, '\n') + 1)
		sum += lookups(report_parse(line), file);
	return sum;
}

/* The second report from now on covers nothing that came before. */
static void await_fresh_report(struct command *tool)
{
	command_wait_lines(tool, 1);
	command_wait_lines(tool, lines_in(tool->out) + 2);
}

TEST_F(paths, a_file_is_placed_anew_when_its_filesystem_moves)
{
	const char *old = new_tmpfs(self->fs.dir, "old"), *new = new_dir(self->fs.dir, "new");
	const char *before = new_cached(old, "file", 10), *after = format("%s/file", new);
	struct command here, there, all;

	start_tool(&here, "-J", "-d", "0.2", "--path", old);
	start_tool(&there, "-J", "-d", "0.2", "--path", new);
	start_tool(&all, "-J", "-d", "0.2", "--path", self->fs.dir);
	for (int round = 1; round <= 3; round++) {
		await_fresh_report(&here);
		await_fresh_report(&there);
		await_fresh_report(&all);
		if (round == 2)
			must(mount(old, new, NULL, MS_MOVE, NULL));
		else
			read_times(round == 1 ? before : after, round);
	}
	watch_finish(&here);
	watch_finish(&there);
	watch_finish(&all);
	EXPECT_EQ(10, lookups_in_all(&here, before));
	EXPECT_EQ(0, lookups_in_all(&there, before));
	EXPECT_EQ(30, lookups_in_all(&there, after));
	EXPECT_EQ(10, lookups_in_all(&all, before));
	EXPECT_EQ(30, lookups_in_all(&all, after));
}

TEST_F(paths, a_filesystem_that_comes_and_goes_within_an_interval_counts)
{
	const char *point = new_dir(self->dir, "point"), *status;
	struct command tool;
	uint64_t sleeps;

	watch_start(&tool, "file", "--path", self->dir);
	status = format("/proc/%d/status", tool.pid);
	sleeps = read_keyed(status, "voluntary_ctxt_switches:");
	must(mount("brief", point, "tmpfs", 0, NULL));
	while (read_keyed(status, "voluntary_ctxt_switches:") == sleeps)
		usleep(10000);
	watch_await_poll(tool.pid);
	read_times(new_cached(point, "file", 10), 1);
	must(umount2(point, MNT_DETACH));
	EXPECT_EQ(10, all_lookups(watch_finish(&tool)));
}

TEST_F(paths, a_link_that_is_turned_is_followed)
{
	const char *next = new_cached(new_dir(self->fs.dir, "next"), "file", 3);
	const char *current = scratch_path(&self->fs, "current"), *turned = format("%s~", current);
	struct command tool;

	must(symlink("dir", current));
	must(symlink("next", turned));
	start_tool(&tool, "-J", "-d", "0.2", "--path", current);
	for (int round = 1; round <= 2; round++) {
		await_fresh_report(&tool);
		read_times(self->file, round);
		read_times(next, round);
		await_fresh_report(&tool);
		if (round == 1)
			must(rename(turned, current));
	}
	watch_finish(&tool);
	EXPECT_EQ(PAGES, lookups_in_all(&tool, self->file));
	EXPECT_EQ(2 * 3, lookups_in_all(&tool, next));
}

TEST_F(paths, a_directory_that_is_removed_keeps_its_deleted_files)
{
	int fd = must(open(self->file, O_RDONLY | O_CLOEXEC));
	struct command tool;

	start_tool(&tool, "-J", "-d", "0.2", "--path", self->dir);
	await_fresh_report(&tool);
	must(unlink(self->file));
	must(rmdir(self->dir));
	await_fresh_report(&tool);
	await_fresh_report(&tool);
	must(read(fd, &(char){ 0 }, 1));
	watch_finish(&tool);
	EXPECT_EQ(1, lookups_in_all(&tool, format("%s (deleted)", self->file)));
}

TEST_F(paths, a_block_device_is_a_path_too)
{
	struct command tool;

	watch_start(&tool, "file", "--path", self->fs.device);
	read_pages(self->fs.device, 100000, 7);
	read_times(self->file, 1);
	EXPECT_EQ(7, lookups(watch_finish(&tool), self->fs.device));
	EXPECT_EQ(1, report_rows(tool.json));
}

PAGECACHE_TEST_MAIN
