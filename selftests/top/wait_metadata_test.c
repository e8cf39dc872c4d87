// SPDX-License-Identifier: GPL-2.0
/* Waits for a filesystem's metadata, locks and journal, against the waiter's own clocks. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/mapper.h"
#include "lib/waiter.h"
#include "lib/watch.h"

#define DELAY_MS	100
#define FILES		300

static const char *dir;

FIXTURE(disk) {
	struct scratch fs;
	const char *file;
};

FIXTURE_VARIANT(disk) {
	const char *type;
};

FIXTURE_VARIANT_ADD(disk, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(disk, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(disk, btrfs) { "btrfs" };

/* Leaves nothing of the filesystem in memory. */
static void mount_again(const struct scratch *fs, const char *type)
{
	mapper_delay(fs, 0);
	must(umount(fs->dir));
	must(mount(MAPPER_DEVICE, fs->dir, type, MS_NOATIME, NULL));
	mapper_delay(fs, DELAY_MS);
}

FIXTURE_SETUP(disk)
{
	if (!mapper_mount(&self->fs, variant->type))
		SKIP(return, NO_MAPPER);
	self->file = scratch_path(&self->fs, "file");
	make_file(self->file, 1024);
	dir = new_dir(self->fs.dir, "dir");
	for (int i = 0; i < FILES; i++)
		must(mknod(format("%s/%0100d", dir, i), S_IFREG | 0600, 0));
	mount_again(&self->fs, variant->type);
}

FIXTURE_TEARDOWN(disk)
{
	mapper_remove(&self->fs);
}

static void enter_dir(int fd)
{
	must(chdir(dir));
}

static void stat_files(int fd)
{
	for (int i = 0; i < FILES; i += 20)
		must(stat(format("%0100d", i), &(struct stat){}));
}

static void list_files(int fd)
{
	DIR *stream = opendir(".");

	while (readdir(stream))
		;
}

static void create_file(int fd)
{
	must(open("new", O_CREAT | O_EXCL | O_WRONLY, 0600));
}

static void unlink_files(int fd)
{
	for (int i = 0; i < FILES; i += 20)
		must(unlink(format("%0100d", i)));
}

static double waited_for(json_object *report, const char *cause, const char *file)
{
	double sum = 0;

	for (size_t i = 0; i < report_rows(report); i++) {
		json_object *row = report_row(report, i);

		if (!strcmp(json_text(row, "cause"), cause) && !strcmp(json_text(row, "file"), file))
			sum += json_number(row, "waited");
	}
	return sum;
}

TEST_F(disk, work_in_a_cold_directory_waits_for_its_metadata)
{
	struct waiter waiters[] = {
		{ "stat", .work = stat_files }, { "getdents", .work = list_files },
		{ "create", .work = create_file }, { "unlink", .work = unlink_files },
	};

	for (struct waiter *waiter = waiters; waiter < waiters + ARRAY_SIZE(waiters); waiter++) {
		double waited;

		TH_LOG("%s", waiter->name);
		waiter->file = self->file;
		waiter->prepare = enter_dir;
		waited = waited_for(waiter_watch(waiter), "metadata", dir);
		EXPECT_TRUE(waited > DELAY_MS / 2e3);
		EXPECT_BLOCKED(waited, *waiter);
		mount_again(&self->fs, variant->type);
	}
}

TEST_F(disk, an_overlay_waits_under_its_own_names)
{
	struct waiter waiter = { "stat", .file = self->file, .prepare = enter_dir, .work = stat_files };
	struct scratch top;

	scratch_mount(&top, "tmpfs");
	dir = new_overlay(top.dir, "container", dir);
	EXPECT_BLOCKED(waited_for(waiter_watch(&waiter), "metadata", dir), waiter);
	must(umount(dir));
}

static void write_parts_of_pages(int fd)
{
	for (int page = 0; page < 1000; page += 100)
		must(pwrite(fd, "x", 1, page * PAGE_BYTES + 100));
}

/* The first write also reads the metadata of the file and of the journal. */
static void write_last_page(int fd)
{
	must(pwrite(fd, "x", 1, 1023 * PAGE_BYTES));
}

TEST_F(disk, a_partial_write_waits_for_a_read)
{
	struct waiter writer = {
		"writer", .file = self->file, .prepare = write_last_page, .work = write_parts_of_pages,
	};
	const double waited = waited_for(waiter_watch(&writer), "read", self->file);

	EXPECT_TRUE(waited > 5 * DELAY_MS / 1e3);
	EXPECT_BLOCKED(waited, writer);
}

static void write_first_page(int fd)
{
	must(pwrite(fd, "x", 1, 0));
}

TEST_F(disk, a_write_waits_for_the_lock_of_its_file)
{
	struct waiter first = {
		"first", .file = self->file, .prepare = write_last_page, .work = write_first_page,
	};
	struct waiter second = { "second", .file = self->file, .work = write_last_page };
	struct command view;

	waiter_prepare(&first);
	waiter_prepare(&second);
	start_tool(&view, "wait", "-J", "-d", "0.2");
	command_wait_lines(&view, 1);
	mapper_suspend();
	waiter_go(&first);
	await_sleep_in(first.pid, SYS_pwrite64);
	expect_stuck(&view, first.pid, "read", self->file);
	waiter_go(&second);
	await_sleep_in(second.pid, SYS_pwrite64);
	expect_stuck(&view, second.pid, "write", self->file);
	mapper_resume();
	waiter_finish(&first);
	waiter_finish(&second);
	watch_finish(&view);
}

static void sync_three_times(int fd)
{
	for (int i = 0; i < 3; i++) {
		write_last_page(fd);
		must(syncfs(fd));
	}
}

TEST_F(disk, each_syncfs_is_one_wait_for_the_mount)
{
	struct waiter syncer = {
		"syncer", .file = self->file, .prepare = sync_three_times, .work = sync_three_times,
	};
	json_object *report = waiter_watch(&syncer), *row = wait_row(report, syncer.pid, "sync");

	EXPECT_STREQ(self->fs.dir, json_text(row, "file"));
	EXPECT_EQ(3, json_int(row, "waits"));
	EXPECT_BLOCKED(json_number(row, "waited"), syncer);
}

static void wake_up(int number)
{
}

static void make_fifo_and_lease(int fd)
{
	enter_dir(fd);
	must(mkfifo("fifo", 0600));
	signal(SIGIO, SIG_IGN);
	must(fcntl(must(open("leased", O_CREAT | O_RDONLY, 0600)), F_SETLEASE, F_RDLCK));
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake_up }, NULL);
}

static void open_both(int fd)
{
	for (int i = 0; i < 2; i++) {
		alarm(1);
		if (open(i ? "fifo" : "leased", O_WRONLY) >= 0 || errno != EINTR)
			die("the open did not block");
	}
}

TEST_F(disk, an_open_that_waits_for_another_program_is_no_wait)
{
	struct waiter opener = {
		"opener", .file = self->file, .prepare = make_fifo_and_lease, .work = open_both,
	};

	EXPECT_EQ(0, report_rows(waiter_watch(&opener)));
}

TEST_F(disk, size_says_that_it_leaves_metadata_out)
{
	struct command tool;

	run_tool(&tool, "size", "--", "ls", dir);
	EXPECT_NE(NULL, strstr(tool.err, "of filesystem metadata"));
}

PAGECACHE_TEST_MAIN
