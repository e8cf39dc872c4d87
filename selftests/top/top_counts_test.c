// SPDX-License-Identifier: GPL-2.0
/* Each column of the top views, on each filesystem. module/counts_test.c has every way to read. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "lib/lib.h"
#include "lib/watch.h"

#define MIB	(1 << 20)
#define CHUNK	(128 << 10)
#define LARGE	(16 * MIB / PAGE_BYTES)
#define SMALL	(MIB / PAGE_BYTES)

/* Aligned for O_DIRECT. */
static _Alignas(4096) char buffer[CHUNK];

static json_object *row_of(json_object *report, const char *name)
{
	return watch_row(report, "file", realpath(name, NULL));
}

/* The cells of a row, so that one comparison shows them all. Sizes are pages here. */
static const char *cells(json_object *row)
{
	return format("lookups=%ld hits=%ld added=%ld removed=%ld", json_int(row, "lookups"),
		      json_int(row, "hits"), json_int(row, "added") / PAGE_BYTES,
		      json_int(row, "removed") / PAGE_BYTES);
}

static const char *want(long lookups, long hits, long added, long removed)
{
	return format("lookups=%ld hits=%ld added=%ld removed=%ld", lookups, hits, added, removed);
}

static void write_file(const char *path, size_t bytes)
{
	int fd = must(creat(path, 0644));

	for (size_t done = 0; done < bytes; done += CHUNK)
		must(write(fd, buffer, CHUNK));
	must(close(fd));
}

static void read_start(const char *path, int flags, size_t bytes)
{
	int fd = must(open(path, O_RDONLY | flags));

	must(read(fd, buffer, bytes));
	must(close(fd));
}

static void send_file(const char *path)
{
	int fd = must(open(path, O_RDONLY)), null = must(open("/dev/null", O_WRONLY));

	while (must(sendfile(null, fd, NULL, CHUNK)))
		;
}

static void touch_first_page(const char *path)
{
	const char *map = mmap(NULL, MIB, PROT_READ, MAP_SHARED, must(open(path, O_RDONLY)), 0);

	if (map == MAP_FAILED)
		die("mmap: %m");
	*(_Atomic char *)buffer = *map;
}

FIXTURE(views) {
	struct scratch fs;
	struct command tool;
};

FIXTURE_VARIANT(views) {
	const char *type;
};

FIXTURE_VARIANT_ADD(views, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(views, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(views, btrfs) { "btrfs" };

FIXTURE_SETUP(views)
{
	scratch_mount(&self->fs, variant->type);
	must(chdir(self->fs.dir));
}

FIXTURE_TEARDOWN(views)
{
}

static pid_t work_as(const char *name, const char *path)
{
	pid_t pid = fork_named(name, NULL);

	if (!pid) {
		if (strcmp(name, "drop"))
			read_file(path, CHUNK);
		else
			evict_pages(path, 0, TO_END);
		_exit(0);
	}
	reap(pid);
	return pid;
}

/* Two tools run at once, and each has it all. */
TEST_F(views, count_to_the_page)
{
	static const char *const cold[] = { "one", "half", "sent", "direct" };
	struct command processes;
	json_object *report, *row;
	uint64_t ahead;
	pid_t pid;

	make_file("large", LARGE);
	for (size_t i = 0; i < ARRAY_SIZE(cold); i++)
		make_file(cold[i], SMALL);
	read_pages("half", 0, SMALL / 2);
	make_cached_file("mapped", SMALL);
	watch_start(&self->tool, "file", "--output-all");
	watch_start(&processes, "process", "--output-all", "--path", "large");

	pid = work_as("cold", "large");
	work_as("warm", "large");
	work_as("drop", "large");
	read_start("one", 0, PAGE_BYTES);
	must(truncate("one", 0));
	read_file("half", CHUNK);
	write_file("written", 8 * MIB);
	read_file("written", CHUNK);
	send_file("sent");
	read_start("direct", O_DIRECT, CHUNK);
	touch_first_page("mapped");

	report = watch_finish(&self->tool);
	row = row_of(report, "large");
	EXPECT_STREQ(want(2 * LARGE, LARGE, LARGE, LARGE), cells(row));
	EXPECT_EQ(0.5, json_number(row, "hit_ratio"));
	EXPECT_EQ(LARGE, json_int(row, "misses") + json_int(row, "readahead"));
	EXPECT_EQ(0, json_int(row, "cached"));
	EXPECT_EQ(0, json_int(row, "wasted"));
	EXPECT_EQ(3, json_int(row, "procs"));
	EXPECT_EQ(inode_number("large"), json_int(row, "ino"));
	EXPECT_STREQ(self->fs.dev_text, json_text(row, "dev"));

	row = row_of(report, "one");
	ahead = json_int(row, "added") / PAGE_BYTES;
	EXPECT_LT(1, ahead);
	EXPECT_STREQ(want(1, 0, ahead, ahead), cells(row));
	EXPECT_EQ(1, json_int(row, "misses"));
	EXPECT_EQ((ahead - 1) * PAGE_BYTES, json_int(row, "wasted"));

	row = row_of(report, "half");
	EXPECT_STREQ(want(SMALL, SMALL / 2, SMALL / 2, 0), cells(row));
	EXPECT_EQ(mincore_pages("half") * PAGE_BYTES, json_int(row, "cached"));

	row = row_of(report, "written");
	EXPECT_STREQ(want(8 * SMALL, 8 * SMALL, 8 * SMALL, 0), cells(row));
	EXPECT_EQ(8 * MIB, json_int(row, "dirtied"));
	EXPECT_EQ(8 * MIB, json_int(row, "size"));

	EXPECT_STREQ(want(SMALL, 0, SMALL, 0), cells(row_of(report, "sent")));
	EXPECT_STREQ(want(1, 1, 0, 0), cells(row_of(report, "mapped")));
	EXPECT_EQ(NULL, report_find(report, "file", realpath("direct", NULL)));

	report = watch_finish(&processes);
	EXPECT_EQ(3, report_rows(report));
	EXPECT_EQ(pid, json_int(watch_row(report, "command", "cold"), "pid"));
	EXPECT_STREQ(want(LARGE, 0, LARGE, 0), cells(watch_row(report, "command", "cold")));
	EXPECT_STREQ(want(LARGE, LARGE, 0, 0), cells(watch_row(report, "command", "warm")));
	EXPECT_STREQ(want(0, 0, 0, LARGE), cells(watch_row(report, "command", "drop")));
	EXPECT_TRUE(json_is_null(watch_row(report, "command", "drop"), "hit_ratio"));
}

/* memory.stat gathers its per-CPU counts every two seconds. */
static uint64_t settled_stat(const char *cgroup, const char *key, uint64_t expected)
{
	for (int i = 0; i < 300 && cgroup_stat(cgroup, key) != expected; i++)
		usleep(100000);
	return cgroup_stat(cgroup, key);
}

TEST(refaults_agree_with_memory_stat)
{
	const char *cgroup = cgroup_create();
	struct command tool;
	struct scratch fs;
	json_object *row;
	uint64_t pages;
	pid_t pid;

	scratch_mount(&fs, "ext4");
	must(chdir(fs.dir));
	make_file("file", LARGE);
	cgroup_set(cgroup, "memory.max", "8M");
	watch_start(&tool, "cgroup", "--cgroup", cgroup, "--output-all");
	pid = fork_named("reader", cgroup);
	if (!pid)
		_exit(read_file("file", CHUNK) != read_file("file", CHUNK));
	reap(pid);

	row = watch_row(watch_finish(&tool), "cgroup", cgroup_name(cgroup));
	pages = json_int(row, "refaulted") / PAGE_BYTES;
	EXPECT_LT(0, pages);
	EXPECT_EQ(pages, settled_stat(cgroup, "workingset_refault_file", pages));
	EXPECT_EQ(json_int(row, "removed"), json_int(row, "lost"));
}

TEST(tmpfs_and_overlay_files_appear_like_any_other)
{
	struct scratch fs, tmp;
	struct command tool;
	json_object *report;

	scratch_mount(&fs, "ext4");
	must(chdir(fs.dir));
	for (char *dir = strtok(format("lower upper work merged tmp"), " "); dir;
	     dir = strtok(NULL, " "))
		must(mkdir(dir, 0755));
	make_file("lower/old", SMALL);
	must(mount("overlay", "merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"));
	scratch_mount_at(&tmp, "tmpfs", "tmp", NULL);

	watch_start(&tool, "file", "--output-all");
	read_file("merged/old", CHUNK);
	write_file("merged/new", MIB);
	write_file("tmp/file", MIB);
	read_file("tmp/file", CHUNK);

	report = watch_finish(&tool);
	EXPECT_STREQ(want(SMALL, 0, SMALL, 0), cells(row_of(report, "merged/old")));
	EXPECT_STREQ(want(0, 0, SMALL, 0), cells(row_of(report, "merged/new")));
	EXPECT_STREQ(want(SMALL, SMALL, SMALL, 0), cells(row_of(report, "tmp/file")));
	EXPECT_TRUE(json_is_null(row_of(report, "tmp/file"), "dirtied"));
	EXPECT_EQ(MIB, json_int(row_of(report, "tmp/file"), "cached"));
}

PAGECACHE_TEST_MAIN
