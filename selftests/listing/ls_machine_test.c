// SPDX-License-Identifier: GPL-2.0
/* ls with no path, against /proc/meminfo and memory.stat, and the filters that narrow it. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/swap.h>
#include <sys/utsname.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/watch.h"

/* The kernel folds its per-CPU counts lazily, and other processes come and go. */
#define TRIES		20
#define PAUSE_US	500000

/* A child called @name that does @work, and then stays until the case ends. */
static pid_t start_process(const char *name, void (*work)(const char *), const char *argument)
{
	int done[2];
	char byte;
	pid_t pid;

	must(pipe2(done, O_CLOEXEC));
	pid = fork_named(name, NULL);
	if (!pid) {
		work(argument);
		must(write(done[1], "", 1));
		for (;;)
			pause();
	}
	close(done[1]);
	if (read(done[0], &byte, 1) != 1)
		die("%s failed", name);
	return pid;
}

static void hold_open(const char *path)
{
	must(open(path, O_RDONLY));
}

static void hold_mapped(const char *path)
{
	int fd = must(open(path, O_RDONLY));

	if (mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED)
		die("mmap: %m");
	close(fd);
}

static const char *container_cgroup;

static void be_a_container(const char *dir)
{
	struct scratch own;

	cgroup_enter(container_cgroup);
	must(unshare(CLONE_NEWNS));
	scratch_mount_at(&own, "ext4", dir, NULL);
	new_cached(dir, "private", 7);
}

static uint64_t kernel_bytes(void)
{
	write_text("/proc/sys/vm/stat_refresh", "1");
	return (read_keyed("/proc/meminfo", "Buffers:") + read_keyed("/proc/meminfo", "Cached:") +
		read_keyed("/proc/meminfo", "SwapCached:")) << 10;
}

static bool within_half_a_percent(int64_t bytes, int64_t of)
{
	return llabs(bytes - of) * 200 <= of;
}

FIXTURE(machine) {
	struct scratch fs;
};

FIXTURE_SETUP(machine)
{
	scratch_mount(&self->fs, "ext4");
}

FIXTURE_TEARDOWN(machine)
{
	swapoff(scratch_path(&self->fs, "swap"));
}

TEST_F(machine, every_page_is_there_under_a_name_that_says_what_it_is)
{
	const char *dropped = new_cached(self->fs.dir, "dropped", 2048);
	const char *inside = new_dir(self->fs.dir, "container");
	const char *memory = new_tmpfs(self->fs.dir, "memory");
	struct json_object *report, *row, *total;
	int memfd, segment, tries = 0;
	struct scratch lazy, btrfs = {};
	int64_t kernel, sum = 0;
	struct command command;
	pid_t container;
	char *shared;

	new_cached(memory, "file", 6);
	container_cgroup = cgroup_create();
	container = start_process("container", be_a_container, inside);
	if (!scratch_lacks("btrfs")) {
		scratch_mount(&btrfs, "btrfs");
		new_cached(btrfs.dir, "file", 1);
	}
	scratch_mount(&lazy, "xfs");
	must(open(new_cached(lazy.dir, "kept", 5), O_RDONLY | O_CLOEXEC));
	must(umount2(lazy.dir, MNT_DETACH));
	memfd = must(memfd_create("a memfd", MFD_CLOEXEC));
	must(fallocate(memfd, 0, 0, 3 * PAGE_BYTES));
	segment = must(shmget(0x2a, 9 * PAGE_BYTES, IPC_CREAT | IPC_EXCL | 0600));
	shared = shmat(segment, NULL, 0);
	must(shmctl(segment, IPC_RMID, NULL));
	memset(shared, 1, 9 * PAGE_BYTES);
	reclaim_dentries();

	/* The first run also brings the tool and the directories that it reads into the cache. */
	do {
		ASSERT_LT(tries++, TRIES);
		kernel = kernel_bytes();
		report = ls_json("-o", "cached,charged_to,file");
		total = report_total(report);
	} while (!within_half_a_percent(json_int(total, "cached") + json_int(total, "swap_cache"),
					kernel) ||
		 !within_half_a_percent(json_int(total, "kernel"), kernel));
	TH_LOG("%ld of %ld bytes", json_int(total, "cached"), kernel);
	for (size_t i = 0; i < report_rows(report); i++)
		sum += json_int(report_row(report, i), "cached");
	EXPECT_EQ(sum, json_int(total, "cached"));
	EXPECT_EQ(json_int(total, "kernel") - sum, json_int(total, "unaccounted"));

	EXPECT_EQ(2048, file_pages(report, dropped));
	row = report_find(report, "file", format("/proc/%d/root%s/private", container, inside));
	EXPECT_EQ(7, json_pages(row, "cached"));
	EXPECT_STREQ(cgroup_name(container_cgroup), json_text(row, "charged_to"));
	EXPECT_EQ(5, file_pages(report, format("[unmounted xfs %s]/kept", lazy.dev_text)));
	EXPECT_EQ(3, file_pages(report, "[shared memory memfd:a memfd]"));
	EXPECT_EQ(9, file_pages(report, "[shared memory SYSV0000002a]"));
	EXPECT_LT(0, file_pages(report, self->fs.device));
	if (btrfs.dir)
		EXPECT_LT(0, file_pages(report, format("[btrfs metadata of %s]", btrfs.dir)));

	report = ls_json("--by", "mount");
	EXPECT_EQ(6, row_pages(report, "mount", memory));
	/* Its metadata counts here too. */
	EXPECT_LE(2048, row_pages(report, "mount", self->fs.dir));
	EXPECT_EQ(5, row_pages(report, "mount", format("[unmounted xfs %s]", lazy.dev_text)));
	EXPECT_LE(3 + 9, row_pages(report, "mount", "[shared memory]"));
	EXPECT_EQ(2048 + 6, row_pages(ls_json("--by", "dir"), "dir", self->fs.dir));

	EXPECT_EQ(0, run_tool(&command, "ls"));
	EXPECT_NE(NULL, strstr(command.out, dropped));
	EXPECT_NE(NULL, strstr(command.out, " more rows; --limit 0 shows all\nTotal: "));
	EXPECT_NE(NULL, strstr(command.out, " in /proc/meminfo\nUnaccounted: "));
	EXPECT_NE(NULL, strstr(command.out, "\nSlab: "));
	EXPECT_EQ(1 + 20 + 5, lines_in(command.out));
}

TEST_F(machine, the_swap_cache_is_listed_as_such)
{
	const char *swap = scratch_path(&self->fs, "swap");
	const size_t size = 64 * PAGE_BYTES;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct json_object *total;
	struct command command;
	int tries = 0;

	make_file(swap, 512);
	ASSERT_EQ(0, run_command(&command, "mkswap", swap));
	must(swapon(swap, 0));
	memset(memory, 1, size);
	/* A page that comes back and stays clean keeps its place in the swap cache. */
	do {
		ASSERT_LT(tries++, TRIES);
		must(madvise(memory, size, MADV_PAGEOUT));
		must(madvise(memory, size, MADV_POPULATE_READ));
		kernel_bytes();
		total = report_total(ls_json("--by", "mount"));
	} while (!json_int(total, "swap_cache") ||
		 json_int(total, "swap_cache") != read_keyed("/proc/meminfo", "SwapCached:") << 10);
	EXPECT_EQ(0, run_tool(&command, "ls", "--no-search"));
	EXPECT_NE(NULL, strstr(command.out, "; the swap cache, which belongs to no file, holds "));
}

TEST_F(machine, deleted_files_come_with_their_holders)
{
	const char *opened = new_cached(self->fs.dir, "opened", 1);
	const char *mapped = new_cached(self->fs.dir, "mapped", 2);
	const char *linked = new_cached(self->fs.dir, "linked", 4);
	const pid_t opener = start_process("opener", hold_open, opened);
	const pid_t mapper = start_process("=1+1", hold_mapped, mapped);
	const pid_t reader = start_process("reader", hold_open, linked);
	struct json_object *report, *row;
	struct command command;

	must(unlink(opened));
	must(unlink(mapped));
	report = ls_json("--deleted", "-o", "+holder");
	row = report_find(report, "file", format("%s (deleted)", opened));
	EXPECT_EQ(1, json_pages(row, "cached"));
	EXPECT_STREQ(format("opener-%d", opener), json_text(row, "holder"));
	EXPECT_EQ(0, file_pages(report, linked));

	/* A spreadsheet must not run the name of a process. */
	EXPECT_EQ(0, run_tool(&command, "ls", "--deleted", "--format", "csv", "-o", "holder",
			      self->fs.dir));
	EXPECT_STREQ(format("holder\n'=1+1-%d\nopener-%d\n", mapper, opener), command.out);
	EXPECT_EQ(0, run_tool(&command, "ls", self->fs.dir));
	EXPECT_NE(NULL, strstr(command.out,
			       format("%s (deleted), held by opener-%d\n", opened, opener)));

	EXPECT_EQ(2, total_pages(ls_json("-p", format("%d", mapper), self->fs.dir)));
	report = ls_json("-p", format("%d", reader));
	EXPECT_EQ(4, file_pages(report, linked));
	EXPECT_EQ(0, file_pages(report, format("%s (deleted)", opened)));
}

static void read_in(const char *cgroup, const char *path, uint64_t first, uint64_t count)
{
	cgroup_enter(cgroup);
	read_pages(path, first, count);
	cgroup_enter(CGROUP_ROOT);
}

TEST_F(machine, pages_go_by_the_cgroup_that_is_charged)
{
	const char *parent = cgroup_create(), *other = cgroup_create();
	const char *a = cgroup_create_child(parent, "a"), *b = cgroup_create_child(parent, "b");
	const char *file = scratch_path(&self->fs, "file");
	struct json_object *report, *row;
	struct utsname kernel;
	int tries = 0;

	make_file(file, 1024);
	read_in(a, file, 0, 100);
	read_in(b, file, 100, 200);
	read_in(other, file, 300, 50);
	new_cached(self->fs.dir, "of the root", 1);

	report = ls_json("--by", "cgroup", self->fs.dir);
	EXPECT_EQ(351, total_pages(report));
	EXPECT_EQ(100, row_pages(report, "cgroup", cgroup_name(a)));
	EXPECT_EQ(200, row_pages(report, "cgroup", cgroup_name(b)));
	EXPECT_EQ(50, row_pages(report, "cgroup", cgroup_name(other)));

	report = ls_json("--cgroup", cgroup_name(parent), "-o", "+charged_to", self->fs.dir);
	EXPECT_EQ(1, report_rows(report));
	row = report_find(report, "file", file);
	EXPECT_EQ(300, json_pages(row, "cached"));
	EXPECT_STREQ(cgroup_name(b), json_text(row, "charged_to"));

	/* Code that first ran in a cgroup is charged there too, so this takes the whole machine. */
	report = ls_json("--by", "cgroup");
	while (row_pages(report, "cgroup", cgroup_name(b)) * PAGE_BYTES != cgroup_stat(b, "file") ||
	       total_pages(ls_json("--cgroup", parent)) * PAGE_BYTES != cgroup_stat(parent, "file")) {
		ASSERT_LT(tries++, TRIES);
		usleep(PAUSE_US);
	}

	cgroup_remove(b);
	report = ls_json("--by", "cgroup", "--cgroup", parent, self->fs.dir);
	EXPECT_EQ(300, total_pages(report));
	/* Newer kernels hand the pages of a removed cgroup to its parent. */
	must(uname(&kernel));
	if (atoi(kernel.release) < 7 || !row_pages(report, "cgroup", cgroup_name(parent)))
		EXPECT_EQ(200, row_pages(report, "cgroup", format("%s (removed)", cgroup_name(b))));
}

PAGECACHE_TEST_MAIN
