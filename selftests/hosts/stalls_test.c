// SPDX-License-Identifier: GPL-2.0
/* A disk, a server or a reader that has stopped must not stop the tool. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "lib/fuse.h"
#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/mapper.h"
#include "lib/watch.h"

#define PAGES	300
#define STALLED	"is its disk or server stalled?"

FIXTURE(disk) {
	struct scratch fs, healthy;
	const char *file;
	uint64_t ino;
};

/* A suspended disk holds a cached file whose dentry and directory blocks are not in memory. */
FIXTURE_SETUP(disk)
{
	int fd;

	scratch_mount(&self->healthy, "tmpfs");
	if (!mapper_mount(&self->fs, "ext4"))
		SKIP(return, NO_MAPPER);
	self->file = new_cached(new_dir(new_dir(self->fs.dir, "a"), "b"), "file", PAGES);
	self->ino = inode_number(self->file);
	/* The journal would keep the new directories in memory. */
	must(umount(self->fs.dir));
	must(mount(MAPPER_DEVICE, self->fs.dir, "ext4", MS_NOATIME, NULL));
	read_pages(self->file, 0, TO_END);
	reclaim_dentries();
	fd = must(open(MAPPER_DEVICE, O_RDONLY | O_CLOEXEC));
	must(ioctl(fd, BLKFLSBUF));
	close(fd);
	mapper_suspend();
}

FIXTURE_TEARDOWN(disk)
{
	mapper_remove(&self->fs);
}

TEST_F(disk, listings_end_and_mark_what_they_could_not_learn)
{
	const char *part = scratch_path(&self->fs, "a"), *script = "\"$0\" ls -J -o +ino \"$1\" | cat";
	const char *fine = new_cached(self->healthy.dir, "fine", 5);
	struct command whole, piped, named, checked, no_module;
	json_object *row;

	/* They all wait for their timeouts concurrently. */
	start_tool(&whole, "ls", "-J");
	command_start(&piped, ARGV("sh", "-c", script, tool_path(), self->fs.dir), NULL, NULL);
	start_tool(&named, "ls", "-J", part);
	start_tool(&checked, "check", "-J", "--max", "1", self->fs.dir, fine);
	command_start(&no_module, ARGV(tool_path(), "ls", "-J", self->fs.dir, fine),
		      lose_sys_admin, NULL);

	command_finish(&whole);
	EXPECT_EQ(0, whole.status);
	EXPECT_NE(NULL, strstr(whole.err, STALLED));
	EXPECT_EQ(5, file_pages(whole.json, fine));
	command_finish(&piped);
	row = watch_row(piped.json, "ino", format("%lu", self->ino));
	EXPECT_EQ(PAGES, json_pages(row, "cached"));
	EXPECT_TRUE(json_is_null(row, "file"));
	command_finish(&named);
	EXPECT_EQ(3, named.status);
	EXPECT_NE(NULL, strstr(named.err, STALLED));
	command_finish(&checked);
	EXPECT_EQ(5, total_pages(incomplete_report(&checked, STALLED)));
	command_finish(&no_module);
	EXPECT_EQ(5, total_pages(incomplete_report(&no_module, STALLED)));

	EXPECT_EQ(0, module_try_unload());
}

TEST_F(disk, the_eviction_view_continues)
{
	struct command tool;
	uint64_t removed = 0;

	start_tool(&tool, "eviction", "-J", "-d", "0.2", "-o", "+ino", "--path", self->fs.dir);
	command_wait_lines(&tool, 1);
	write_text("/proc/sys/vm/drop_caches", "1");
	command_wait_lines(&tool, 1);
	command_wait_lines(&tool, lines_in(tool.out) + 3);
	watch_finish(&tool);
	for (const char *line = tool.out; *line; line = strchr(line, '\n') + 1) {
		json_object *row = report_find(report_parse(line), "ino", format("%lu", self->ino));

		removed += row ? json_pages(row, "removed") : 0;
	}
	EXPECT_EQ(PAGES, removed);
	EXPECT_NE(NULL, strstr(tool.err, STALLED));
	EXPECT_EQ(0, module_try_unload());
}

FIXTURE(server) {
	struct scratch fs;
	struct fuse_server fuse;
	const char *file;
	int fd;
};

/* A healthy filesystem that can be reached only through a FUSE mount. */
FIXTURE_SETUP(server)
{
	scratch_mount(&self->fs, "tmpfs");
	self->fuse = (struct fuse_server){ .backing = new_cached(self->fs.dir, "backing", 1) };
	fuse_start(&self->fuse, new_dir(self->fs.dir, "fuse"));
	must(mount("behind", self->fuse.dir, "tmpfs", 0, NULL));
	self->file = new_cached(self->fuse.dir, "file", PAGES);
	self->fd = must(open(self->file, O_RDONLY | O_CLOEXEC));
}

FIXTURE_TEARDOWN(server)
{
	fuse_resume(&self->fuse);
}

TEST_F(server, a_view_continues_when_a_path_stalls)
{
	const char *near = new_cached(self->fs.dir, "near", 1);
	struct command charges, filtered;
	json_object *report;

	watch_start(&charges, "file", "--path", self->fs.dir, "-o", "+charged_to");
	read_pages(self->file, 0, 1);
	EXPECT_FALSE(json_is_null(watch_row(watch_finish(&charges), "file", self->file), "charged_to"));

	watch_start(&charges, "file", "--path", self->fs.dir, "-o", "+charged_to");
	watch_start(&filtered, "file", "--path", self->fuse.dir);
	fuse_stall(&self->fuse);
	must(read(self->fd, &(char){ 0 }, 1));
	read_pages(near, 0, 1);
	must(kill(charges.pid, SIGTERM));
	must(kill(filtered.pid, SIGTERM));
	command_finish(&charges);
	report = incomplete_report(&charges, STALLED);
	EXPECT_TRUE(json_is_null(watch_row(report, "file", self->file), "charged_to"));
	EXPECT_FALSE(json_is_null(watch_row(report, "file", near), "charged_to"));
	command_finish(&filtered);
	report = incomplete_report(&filtered, "still leads where it did");
	EXPECT_EQ(1, json_int(watch_row(report, "file", self->file), "lookups"));
}

TEST_F(server, a_stalled_path_is_an_error)
{
	struct command tools[3];

	fuse_stall(&self->fuse);
	start_tool(&tools[0], "map", self->file);
	start_tool(&tools[1], "file", "--path", self->file);
	start_tool(&tools[2], "baseline", "--path", self->file, "--", "true");
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		command_finish(&tools[i]);
		EXPECT_EQ(3, tools[i].status);
		EXPECT_NE(NULL, strstr(tools[i].err, STALLED));
	}
}

static void write_to(void *fd)
{
	must(dup2(*(int *)fd, STDOUT_FILENO));
}

TEST(sigterm_ends_a_view_whose_reader_has_stopped)
{
	static const char page[4096];
	struct command writing, waiting;
	int ends[2];

	must(pipe2(ends, O_CLOEXEC));
	for (int room = must(fcntl(ends[1], F_SETPIPE_SZ, 1)); room; room -= sizeof(page))
		must(write(ends[1], page, sizeof(page)));
	command_start(&writing, ARGV(tool_path(), "-J", "-d", "0.1"), write_to, &ends[1]);
	command_start(&waiting, WATCH_ARGV("file"), write_to, &ends[1]);
	watch_await_poll(waiting.pid);
	while (atol(read_text(format("/proc/%d/syscall", writing.pid))) != SYS_write)
		usleep(10000);
	must(kill(writing.pid, SIGTERM));
	must(kill(waiting.pid, SIGTERM));
	command_finish(&writing);
	command_finish(&waiting);
	EXPECT_EQ(128 + SIGTERM, writing.status);
	EXPECT_EQ(128 + SIGTERM, waiting.status);
	EXPECT_FALSE(module_hooked());
}

PAGECACHE_TEST_MAIN
