// SPDX-License-Identifier: GPL-2.0
/* What walk-fs finds under a path, against mincore(2), on each kind of filesystem. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <linux/fs.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "lib/lib.h"

enum { NAMELESS = 1, DELETED = 2 };

#define SUMMARY(trace, field) event_number(trace_find(trace, "dump_summary"), field)
#define PAGES_OF(trace, file) event_number(trace_find_file(trace, file), "nrpages")

/* Walks @path, and checks the summary against the events. */
static void walk_fs(struct trace *trace, const char *path)
{
	uint64_t pages = 0;

	errno = trace_walk(trace, WALK_FS, path);
	if (errno)
		die("walk of %s: %m", path);
	for (size_t i = 1; i + 1 < trace->count; i++)
		pages += event_number(&trace->events[i], "nrpages");
	if (strcmp(trace->events[0].name, "dump_header") || SUMMARY(trace, "error") ||
	    SUMMARY(trace, "inodes") != trace->count - 2 || SUMMARY(trace, "nrpages") != pages)
		die("the summary of %s does not match its events", path);
}

static char *directory(const struct scratch *fs, const char *name)
{
	char *path = scratch_path(fs, "%s", name);

	must(mkdir(path, 0755));
	return path;
}

static char *cached(const char *dir, const char *name, uint64_t pages)
{
	char *path = format("%s/%s", dir, name);

	make_cached_file(path, pages);
	return path;
}

static void bind_mount(const char *from, const char *to)
{
	must(mount(from, to, NULL, MS_BIND, NULL));
}

FIXTURE(walk) {
	struct scratch fs;
	struct trace trace;
};

FIXTURE_VARIANT(walk) {
	const char *type;
	bool evicts;
};

FIXTURE_VARIANT_ADD(walk, ext4) { "ext4", true };
FIXTURE_VARIANT_ADD(walk, xfs) { "xfs", true };
FIXTURE_VARIANT_ADD(walk, btrfs) { "btrfs", true };
FIXTURE_VARIANT_ADD(walk, tmpfs) { "tmpfs", false };

FIXTURE_SETUP(walk)
{
	scratch_mount(&self->fs, variant->type);
}

FIXTURE_TEARDOWN(walk)
{
}

TEST_F(walk, nrpages_is_what_mincore_says)
{
	static const uint64_t sizes[] = { 1, 11, 256, 4096 };
	const char *a = directory(&self->fs, "a"), *half = format("%s/half", a);
	const char *deep = directory(&self->fs, "a/deep"), *files[ARRAY_SIZE(sizes)];
	struct trace *trace = &self->trace;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		files[i] = cached(i % 2 ? a : deep, format("%lu", sizes[i]), sizes[i]);
	make_file(half, variant->evicts ? 512 : 256);
	must(truncate(half, 512 * PAGE_BYTES));
	read_pages(half, 0, 256);
	evict_pages(cached(a, "evicted", variant->evicts ? 64 : 0), 0, TO_END);
	cached(directory(&self->fs, "ab"), "beside", 3);
	cached(self->fs.dir, "above", 5);

	walk_fs(trace, a);
	EXPECT_EQ(ARRAY_SIZE(sizes) + 1, SUMMARY(trace, "inodes"));
	EXPECT_EQ(0, SUMMARY(trace, "unplaced"));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct event *event = trace_find_file(trace, files[i]);

		EXPECT_EQ(sizes[i], event_number(event, "nrpages"));
		EXPECT_EQ(sizes[i], mincore_pages(files[i]));
		EXPECT_EQ(sizes[i] * PAGE_BYTES, event_number(event, "size"));
		EXPECT_EQ(inode_number(files[i]), event_number(event, "ino"));
		EXPECT_EQ(self->fs.dev, event_number(event, "dev"));
		EXPECT_EQ(0, event_number(event, "flags"));
	}
	EXPECT_EQ(256, PAGES_OF(trace, half));
	EXPECT_EQ(256, mincore_pages(half));

	walk_fs(trace, files[1]);
	EXPECT_EQ(1, SUMMARY(trace, "inodes"));
	EXPECT_EQ(11, PAGES_OF(trace, files[1]));
}

TEST_F(walk, links_deleted_files_and_reclaimed_dentries)
{
	const char *in = directory(&self->fs, "in"), *out = directory(&self->fs, "out");
	const char *shared = cached(out, "shared", 7), *gone = cached(in, "gone", 2);
	const char *twice = cached(in, "twice", 3);
	const uint64_t ino = inode_number(twice);
	struct trace *trace = &self->trace;
	const struct event *event;

	must(link(twice, format("%s/again", in)));
	must(link(shared, format("%s/shared", in)));
	must(open(gone, O_RDONLY));
	must(unlink(gone));
	walk_fs(trace, in);
	EXPECT_EQ(3, SUMMARY(trace, "inodes"));
	EXPECT_EQ(7, PAGES_OF(trace, format("%s/shared", in)));
	event = trace_find_file(trace, format("%s (deleted)", gone));
	EXPECT_EQ(DELETED, event_number(event, "flags"));
	if (!variant->evicts)
		return;

	/* Only the name outside the path is left of one file, and no name of the other. */
	must(open(shared, O_RDONLY));
	drop_caches(2);
	drop_caches(2);
	walk_fs(trace, in);
	EXPECT_EQ(2, SUMMARY(trace, "nrpages"));
	EXPECT_EQ(2, SUMMARY(trace, "unplaced"));
	EXPECT_EQ(7 + 3, SUMMARY(trace, "unplaced_pages"));

	walk_fs(trace, self->fs.dir);
	EXPECT_EQ(2 + 7 + 3, SUMMARY(trace, "nrpages"));
	EXPECT_EQ(0, SUMMARY(trace, "unplaced"));
	event = trace_find_file(trace, "?");
	EXPECT_EQ(ino, event_number(event, "ino"));
	EXPECT_EQ(NAMELESS, event_number(event, "flags"));
}

TEST_F(walk, mounts_below_count_once_each)
{
	const char *top = directory(&self->fs, "top"), *away = directory(&self->fs, "away");
	const char *mnt = directory(&self->fs, "top/mnt"), *inner = format("%s/inner", mnt);
	const char *lone = cached(self->fs.dir, "lone", 32);
	struct trace *trace = &self->trace;
	struct scratch below;

	cached(mnt, "hidden", 1);
	scratch_mount_at(&below, "tmpfs", mnt, NULL);
	cached(mnt, "covered", 2);
	must(mkdir(inner, 0755));
	scratch_mount_at(&below, "tmpfs", inner, NULL);
	cached(inner, "nested", 4);
	scratch_mount_at(&below, "tmpfs", mnt, NULL);
	cached(mnt, "stacked", 8);
	cached(away, "bound", 16);
	bind_mount(away, directory(&self->fs, "top/bind"));
	bind_mount(away, directory(&self->fs, "top/bind-again"));
	bind_mount(mnt, directory(&self->fs, "top/mnt-again"));
	bind_mount(lone, cached(top, "file", 64));
	bind_mount(lone, cached(top, "file-again", 0));
	scratch_mount_at(&below, "tmpfs", directory(&self->fs, "beside"), NULL);
	cached(below.dir, "not-below", 128);

	walk_fs(trace, top);
	EXPECT_EQ(7, SUMMARY(trace, "inodes"));
	EXPECT_EQ(127, SUMMARY(trace, "nrpages"));
	EXPECT_EQ(0, SUMMARY(trace, "unplaced"));
	EXPECT_EQ(1, PAGES_OF(trace, format("%s/hidden", mnt)));
	EXPECT_EQ(2, PAGES_OF(trace, format("%s/covered", mnt)));
	EXPECT_EQ(4, PAGES_OF(trace, format("%s/nested", inner)));
	walk_fs(trace, self->fs.dir);
	EXPECT_EQ(8, SUMMARY(trace, "inodes"));
	EXPECT_EQ(255, SUMMARY(trace, "nrpages"));
}

TEST_F(walk, overlay_files_have_the_overlay_s_name)
{
	const char *lower = directory(&self->fs, "lower"), *merged = directory(&self->fs, "merged");
	const char *plain = format("%s/plain", merged), *copied = format("%s/copied", merged);
	const char *chmodded = format("%s/chmodded", merged);
	struct trace *trace = &self->trace;

	make_file(format("%s/plain", lower), 1024);
	make_file(format("%s/copied", lower), 1024);
	make_file(format("%s/chmodded", lower), 5);
	must(mount("overlay", merged, "overlay", 0,
		   format("lowerdir=%s,upperdir=%s,workdir=%s,metacopy=on", lower,
			  directory(&self->fs, "upper"), directory(&self->fs, "work"))));
	close(must(open(copied, O_WRONLY)));
	must(chmod(chmodded, 0600));
	read_pages(plain, 0, TO_END);
	read_pages(copied, 0, TO_END);
	read_pages(chmodded, 0, TO_END);

	walk_fs(trace, merged);
	EXPECT_EQ(1024, PAGES_OF(trace, plain));
	EXPECT_EQ(1024, PAGES_OF(trace, copied));
	EXPECT_GE(SUMMARY(trace, "nrpages") + SUMMARY(trace, "unplaced_pages"), 2048 + 5);
	EXPECT_LE(SUMMARY(trace, "nrpages"), 2048 + 5);
	walk_fs(trace, chmodded);
	EXPECT_EQ(5, PAGES_OF(trace, chmodded));

	/* Even with its layers under the path as well, a file is reported once. */
	walk_fs(trace, self->fs.dir);
	EXPECT_EQ(1024, PAGES_OF(trace, plain));
	EXPECT_EQ(NULL, trace_find_file(trace, format("%s/plain", lower)));

	drop_caches(2);
	drop_caches(2);
	walk_fs(trace, merged);
	EXPECT_GE(SUMMARY(trace, "nrpages") + SUMMARY(trace, "unplaced_pages"), 2048 + 5);
}

/* A file of a composefs image: its data is at @redirect in a data-only layer. */
static void make_metacopy(const char *path, const char *redirect, uint64_t pages)
{
	make_file(path, 0);
	must(truncate(path, pages * PAGE_BYTES));
	must(setxattr(path, "trusted.overlay.metacopy", "", 0, 0));
	must(setxattr(path, "trusted.overlay.redirect", redirect, strlen(redirect), 0));
}

static long blocks_read(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_inblock;
}

/* The harness fails the run if the kernel logs a warning. */
TEST(a_walk_does_not_look_for_the_data_of_an_overlay)
{
	const char *image, *merged, *outer, *objects, *mounted;
	struct scratch fs, data;
	struct trace trace;
	long reads;
	int fd;

	scratch_mount(&fs, "ext4");
	scratch_mount(&data, "ext4");
	image = directory(&fs, "image");
	merged = directory(&fs, "merged");
	outer = directory(&fs, "outer");
	objects = directory(&data, "objects");
	mounted = scratch_path(&fs, "mounted");
	make_file(format("%s/1", directory(&data, "objects/sub")), 4);
	make_file(mounted, 0);
	make_metacopy(format("%s/present", image), "/sub/1", 4);
	make_metacopy(format("%s/missing", image), "/sub/2", 4);
	if (mount("overlay", merged, "overlay", 0,
		  format("lowerdir=%s::%s,metacopy=on", image, objects)))
		SKIP(return, "overlayfs has no data-only layers before Linux 6.5");
	must(mount("overlay", outer, "overlay", 0,
		   format("lowerdir=%s:%s", merged, directory(&fs, "empty"))));
	bind_mount(format("%s/missing", merged), mounted);
	for (int i = 0; i < 4; i++)
		must(open(format("%s/%s", i & 1 ? outer : merged, i & 2 ? "missing" : "present"),
			  O_PATH));
	trace_open(&trace);
	trace_enable(&trace, "mm");
	/* The journal keeps the directories in memory until a freeze releases them. */
	fd = must(open(data.dir, O_RDONLY));
	must(ioctl(fd, FIFREEZE, 0) ?: ioctl(fd, FITHAW, 0));
	must(mlockall(MCL_CURRENT));
	drop_caches(3);

	reads = blocks_read();
	walk_fs(&trace, merged);
	walk_fs(&trace, outer);
	walk_fs(&trace, fs.dir);
	EXPECT_EQ(reads, blocks_read());

	EXPECT_NE(0, trace_walk(&trace, WALK_FILE, mounted));
	read_pages(format("%s/present", merged), 0, TO_END);
	EXPECT_GT(blocks_read(), reads);
	walk_fs(&trace, format("%s/present", outer));
	EXPECT_EQ(4, SUMMARY(&trace, "nrpages"));
	walk_fs(&trace, merged);
	EXPECT_GE(SUMMARY(&trace, "nrpages") + SUMMARY(&trace, "unplaced_pages"), 4);
}

TEST(btrfs_subvolumes_share_an_inode_number_but_no_id)
{
	const struct event *one, *two;
	struct trace trace = {};
	struct command command;
	struct scratch fs;

	scratch_mount(&fs, "btrfs");
	for (int i = 1; i <= 2; i++) {
		const char *subvolume = scratch_path(&fs, "%d", i);

		ASSERT_EQ(0, run_command(&command, "btrfs", "subvolume", "create", subvolume));
		cached(subvolume, "file", i);
	}
	walk_fs(&trace, fs.dir);
	one = trace_find_file(&trace, scratch_path(&fs, "1/file"));
	two = trace_find_file(&trace, scratch_path(&fs, "2/file"));
	EXPECT_EQ(3, SUMMARY(&trace, "nrpages"));
	EXPECT_EQ(event_number(one, "ino"), event_number(two, "ino"));
	EXPECT_EQ(event_number(one, "dev"), event_number(two, "dev"));
	EXPECT_NE(event_number(one, "id"), event_number(two, "id"));
}

/* More inodes than the scan visits in one batch, few of them cached. */
TEST(a_walk_misses_nothing_and_changes_nothing)
{
	static const struct timespec long_ago[2] = { { 1 }, { 2 } };
	const char *file, *old;
	struct stat before, after;
	struct trace trace = {};
	struct scratch fs;

	scratch_mount(&fs, "ext4");
	old = cached(fs.dir, "old", 1);
	for (int i = 0; i < 2500; i++)
		must(mknod(scratch_path(&fs, "empty%d", i), S_IFREG | 0644, 0));
	file = scratch_path(&fs, "part");
	make_file(file, 64);
	read_pages(file, 8, 9);
	must(utimensat(AT_FDCWD, file, long_ago, 0));
	must(utimensat(AT_FDCWD, fs.dir, long_ago, 0));
	must(stat(file, &before));

	walk_fs(&trace, fs.dir);
	EXPECT_EQ(1, PAGES_OF(&trace, old));
	EXPECT_EQ(10, SUMMARY(&trace, "nrpages"));
	ASSERT_EQ(0, trace_walk(&trace, WALK_FILE, file));
	must(stat(file, &after));
	EXPECT_EQ(0, memcmp(&before, &after, sizeof(before)));
	must(stat(fs.dir, &after));
	EXPECT_EQ(1, after.st_atime);
	EXPECT_EQ(9, mincore_pages(file));
	scratch_unmount(&fs);
}

/* Neither is on the kernel's list of filesystem types. */
TEST(the_whole_machine_has_devtmpfs_and_block_devices_once)
{
	const char *stray = format("/dev/%s", suite_unique_name());
	struct command tool;
	struct scratch fs;

	scratch_mount(&fs, "xfs");
	evict_pages(fs.device, 0, 1 << 20);
	read_pages(fs.device, 5000, 37);
	make_file(stray, 3);
	run_tool(&tool, "ls", "-J");
	must(unlink(stray));
	EXPECT_EQ(3 * PAGE_BYTES, json_int(report_find(tool.json, "file", stray), "cached"));
	EXPECT_EQ(37 * PAGE_BYTES, json_int(report_find(tool.json, "file", fs.device), "cached"));
}

PAGECACHE_TEST_MAIN
