// SPDX-License-Identifier: GPL-2.0
/*
 * Threads that hang on a disk or a server are reported while they hang, however many there are,
 * and even if they hung before the view started.
 */
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "lib/fuse.h"
#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/mapper.h"
#include "lib/waiter.h"
#include "lib/watch.h"

#define THREADS	1000

#define start_view(view, ...) do {					\
	start_tool(view, "wait", "-J", "-d", "0.2", ##__VA_ARGS__);	\
	command_wait_lines(view, 1);					\
} while (0)

static char *map;

static void read_a_byte(int fd)
{
	must(pread(fd, &(char){ 0 }, 1, 0));
}

static void read_past_the_end(int fd)
{
	must(pread(fd, &(char){ 0 }, 1, 1 << 30));
}

static void map_it(int fd)
{
	map = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
}

static void touch(int fd)
{
	peek(map);
}

static void dirty_a_page(int fd)
{
	must(pwrite(fd, format("%*s", (int)PAGE_BYTES, ""), PAGE_BYTES, 0));
}

static void do_fsync(int fd)
{
	must(fsync(fd));
}

FIXTURE(disk) {
	struct scratch fs;
	const char *file;
};

FIXTURE_SETUP(disk)
{
	if (!mapper_mount(&self->fs, "ext4"))
		SKIP(return, NO_MAPPER);
	self->file = scratch_path(&self->fs, "file");
	make_file(self->file, THREADS);
}

FIXTURE_TEARDOWN(disk)
{
	mapper_remove(&self->fs);
}

TEST_F(disk, they_show_in_each_interval_and_in_a_view_that_comes_later)
{
	const char *dirty = scratch_path(&self->fs, "dirty");
	/* The second and the third find the page being read in, which counts as a hit. */
	struct waiter waiters[] = {
		{ "first", .file = self->file, .work = read_a_byte },
		{ "second", .file = self->file, .work = read_a_byte },
		{ "third", .file = self->file, .prepare = map_it, .work = touch },
		{ "syncer", .file = dirty, .prepare = dirty_a_page, .work = do_fsync },
	};
	const char *const causes[] = { "read", "read", "fault", "sync" };
	const long calls[] = { SYS_pread64, SYS_pread64, -1, SYS_fsync };
	struct command view, later;

	make_file(dirty, 1);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiter_prepare(&waiters[i]);
	start_view(&view, "--path", self->fs.dir);
	mapper_suspend();
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++) {
		waiter_go(&waiters[i]);
		await_sleep_in(waiters[i].pid, calls[i]);
		expect_stuck(&view, waiters[i].pid, causes[i], waiters[i].file);
	}
	start_view(&later);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		expect_stuck(&later, waiters[i].pid, causes[i], waiters[i].file);
	expect_stuck(&view, waiters[0].pid, "read", self->file);

	mapper_resume();
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiter_finish(&waiters[i]);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		expect_not_stuck(&view, waiters[i].pid);
	expect_not_stuck(&later, waiters[0].pid);
	watch_finish(&view);
	watch_finish(&later);
}

TEST_F(disk, they_show_if_they_hung_before_anything_was_hooked)
{
	const char *lower = new_dir(self->fs.dir, "lower"), *dirty = new_cached(self->fs.dir, "dirty", 1);
	struct waiter reader = { "reader", .file = self->file, .work = read_a_byte };
	struct waiter syncer = { "syncer", .file = dirty, .prepare = dirty_a_page, .work = do_fsync };
	struct waiter direct = { "direct", .file = dirty, .flags = O_DIRECT, .work = do_fsync };
	struct waiter contained = { "contained", .read_only = true, .work = read_a_byte };
	struct waiter *const waiters[] = { &reader, &syncer, &direct, &contained };
	struct scratch top;
	struct command view;
	const char *root;

	make_file(format("%s/image", lower), 1);
	scratch_mount(&top, "tmpfs");
	root = new_overlay(top.dir, "container", lower);
	contained.file = format("%s/image", root);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiter_prepare(waiters[i]);
	mapper_suspend();
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++) {
		waiter_go(waiters[i]);
		await_sleep_in(waiters[i]->pid, waiters[i]->work == do_fsync ? SYS_fsync : SYS_pread64);
	}
	ASSERT_FALSE(module_hooked());

	start_view(&view);
	expect_stuck(&view, reader.pid, "read", reader.file);
	expect_stuck(&view, syncer.pid, "sync", syncer.file);
	expect_stuck(&view, contained.pid, "read", contained.file);
	expect_not_stuck(&view, direct.pid);
	mapper_resume();
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiter_finish(waiters[i]);
	expect_not_stuck(&view, reader.pid);
	watch_finish(&view);
	must(umount(root));
}

static const char *target;

static void stat_target(int fd)
{
	must(syscall(SYS_statx, AT_FDCWD, target, 0, STATX_BASIC_STATS, &(struct statx){}));
}

static void statfs_target(int fd)
{
	must(statfs(target, &(struct statfs){}));
}

static void open_target(int fd)
{
	must(open(target, O_RDONLY));
}

/* A call on a name, and the directory or file that it hangs on. */
struct hang {
	void (*work)(int fd);
	long call;
	const char *name, *shown;
	struct waiter waiter;
};

/* Each must show in a view that saw it hang, and in one that starts when nothing is hooked. */
static void expect_hangs(struct hang *hangs, size_t count, void (*stall)(void *data), void *data)
{
	struct command view;

	for (struct hang *hang = hangs; hang < hangs + count; hang++) {
		hang->waiter = (struct waiter){ "hanger", .file = "/dev/null", .work = hang->work };
		target = hang->name;
		waiter_prepare(&hang->waiter);
	}
	start_view(&view);
	stall(data);
	for (struct hang *hang = hangs; hang < hangs + count; hang++) {
		waiter_go(&hang->waiter);
		await_sleep_in(hang->waiter.pid, hang->call);
		expect_stuck(&view, hang->waiter.pid, "metadata", hang->shown);
	}
	watch_finish(&view);
	if (module_hooked())
		die("something else is listening");
	start_view(&view);
	for (struct hang *hang = hangs; hang < hangs + count; hang++)
		expect_stuck(&view, hang->waiter.pid, "metadata", hang->shown);
	watch_finish(&view);
}

static void suspend_disk(void *unused)
{
	mapper_suspend();
}

TEST_F(disk, an_open_or_a_stat_shows_with_its_directory)
{
	const char *dir = new_dir(self->fs.dir, "dir");
	struct hang hangs[] = {
		{ open_target, SYS_openat, new_cached(dir, "file", 1), self->fs.dir },
		{ stat_target, SYS_statx, self->file, self->fs.dir },
	};

	must(umount(self->fs.dir));
	must(mount(MAPPER_DEVICE, self->fs.dir, "ext4", MS_NOATIME, NULL));
	expect_hangs(hangs, ARRAY_SIZE(hangs), suspend_disk, NULL);
	mapper_resume();
	for (size_t i = 0; i < ARRAY_SIZE(hangs); i++)
		waiter_finish(&hangs[i].waiter);
}

static int readers_fd;
static pthread_t reader_threads[THREADS];
static pthread_barrier_t barrier;

static void *read_own_page(void *page)
{
	pthread_barrier_wait(&barrier);
	must(pread(readers_fd, &(char){ 0 }, 1, (long)page * PAGE_BYTES));
	return NULL;
}

static void create_readers(int fd)
{
	pthread_attr_t small;

	readers_fd = fd;
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_attr_setinheritsched(&small, PTHREAD_EXPLICIT_SCHED);
	for (long i = 0; i < THREADS; i++)
		must(-pthread_create(&reader_threads[i], &small, read_own_page, (void *)i));
}

static void release_readers(int fd)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < THREADS; i++)
		pthread_join(reader_threads[i], NULL);
}

static void await_readers(pid_t pid)
{
	DIR *threads = opendir(format("/proc/%d/task", pid));
	const struct dirent *entry;

	while ((entry = readdir(threads)))
		if (atoi(entry->d_name) && atoi(entry->d_name) != pid)
			await_sleep_in(atoi(entry->d_name), SYS_pread64);
	closedir(threads);
}

TEST_F(disk, a_thousand_all_count_or_the_report_says_that_they_do_not)
{
	struct waiter readers = {
		"readers", .file = self->file, .prepare = create_readers, .work = release_readers,
	};
	struct command views[2], small_table;

	waiter_prepare(&readers);
	start_view(&views[0]);
	mapper_suspend();
	waiter_go(&readers);
	await_readers(readers.pid);
	start_view(&views[1]);
	for (struct command *view = views; view < views + ARRAY_SIZE(views); view++) {
		double short_by;

		command_wait_lines(view, 1);
		command_wait_lines(view, lines_in(view->out) + 3);
		short_by = json_number(view->json, "interval") -
			   json_number(wait_row(view->json, readers.pid, "read"), "waited") / THREADS;
		/* The interval is rounded up to a millisecond; one thread is 0.2 ms of the mean. */
		EXPECT_TRUE(short_by >= 0 && short_by < 0.0011);
		EXPECT_EQ(THREADS, (int)(0.5 + wait_sum(view->json, readers.pid, "read", "waited") /
					       wait_sum(view->json, readers.pid, "read", "longest")));
	}
	run_tool(&small_table, "wait", "-J", "-n", "2", "-d", "0.2", "--table-size", "64K");
	incomplete_report(&small_table, "no room for a sleeping thread");

	mapper_resume();
	waiter_finish(&readers);
	for (struct command *view = views; view < views + ARRAY_SIZE(views); view++) {
		int waits = 0;

		expect_not_stuck(view, readers.pid);
		watch_finish(view);
		for (const char *line = view->out; *line; line = strchr(line, '\n') + 1)
			waits += wait_sum(report_parse(line), readers.pid, "read", "waits");
		EXPECT_EQ(THREADS, waits);
	}
}

FIXTURE(server) {
	struct scratch fs;
	struct fuse_server fuse;
};

FIXTURE_SETUP(server)
{
	scratch_mount(&self->fs, "tmpfs");
	self->fuse = (struct fuse_server){ .backing = new_cached(self->fs.dir, "backing", 8) };
	fuse_start(&self->fuse, new_dir(self->fs.dir, "fuse"));
}

FIXTURE_TEARDOWN(server)
{
	fuse_resume(&self->fuse);
}

TEST_F(server, a_reader_shows_whether_it_asks_for_pages_or_for_the_size)
{
	struct waiter readers[] = {
		{ "pages", .file = self->fuse.file, .work = read_a_byte },
		{ "size", .file = self->fuse.file, .work = read_past_the_end },
	};
	struct command view;

	waiter_prepare(&readers[0]);
	waiter_prepare(&readers[1]);
	start_view(&view);
	fuse_stall(&self->fuse);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		waiter_go(&readers[i]);
		await_sleep_in(readers[i].pid, SYS_pread64);
		expect_stuck(&view, readers[i].pid, "read", self->fuse.file);
	}
	watch_finish(&view);
	start_view(&view);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		expect_stuck(&view, readers[i].pid, "read", self->fuse.file);
	fuse_resume(&self->fuse);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		waiter_finish(&readers[i]);
		expect_not_stuck(&view, readers[i].pid);
	}
	watch_finish(&view);
}

static void stall_server(void *server)
{
	fuse_stall(server);
}

TEST_F(server, an_open_a_stat_or_a_statfs_shows_with_its_mount)
{
	const char *mount = scratch_path(&self->fs, "fuse");
	struct hang hangs[] = {
		{ open_target, SYS_openat, self->fuse.file, mount },
		{ stat_target, SYS_statx, mount, mount },
		{ statfs_target, SYS_statfs, mount, mount },
	};

	expect_hangs(hangs, ARRAY_SIZE(hangs), stall_server, &self->fuse);
	fuse_resume(&self->fuse);
	for (size_t i = 0; i < ARRAY_SIZE(hangs); i++)
		waiter_finish(&hangs[i].waiter);
}

PAGECACHE_TEST_MAIN
