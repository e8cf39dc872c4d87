// SPDX-License-Identifier: GPL-2.0
/* The control files: what a write means, what comes out, and how names are written. */
#include <fcntl.h>
#include <limits.h>
#include <linux/kernel-page-flags.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/lib.h"
#include "../../module/limits.h"

enum { TRUNCATED = 4 };

FIXTURE(control) {
	struct scratch fs;
	struct trace trace;
	const char *file;
};

FIXTURE_SETUP(control)
{
	scratch_mount(&self->fs, "ext4");
	self->file = scratch_path(&self->fs, "one");
	make_cached_file(self->file, 256);
	/* ext4 may have set a time again as it wrote the data. */
	sync();
}

FIXTURE_TEARDOWN(control)
{
}

TEST_F(control, echo_and_cat_need_no_other_step)
{
	const char *debugfs = scratch_path(&self->fs, "debugfs"), *tracing, *text;
	const uint64_t bytes = 256 * PAGE_BYTES;
	const char *dir = self->fs.dir;
	struct stat st;

	must(mkdir(debugfs, 0755));
	must(mount("none", debugfs, "debugfs", 0, NULL));
	tracing = format("%s/tracing", debugfs);
	if (access(tracing, F_OK)) {
		TH_LOG("this kernel has no CONFIG_TRACEFS_AUTOMOUNT_DEPRECATED; using " TRACEFS);
		tracing = TRACEFS;
	}
	must(stat(format("%s/objects/mm/pages/walk-fs", tracing), &st));
	EXPECT_EQ(S_IFREG | 0600, st.st_mode);

	close(must(open(TRACEFS "/trace", O_WRONLY | O_TRUNC)));
	write_text(format("%s/objects/mm/pages/walk-fs", tracing), format("%s\n", dir));
	text = read_text(format("%s/trace", tracing));
	EXPECT_NE(NULL, strstr(text, format("dump_header: object=mm/pages/walk-fs input=%s\n", dir)));
	EXPECT_NE(NULL, strstr(text, format("dump_inode: ino=%lu size=%lu cached=%lu %s%s file=%s\n",
					    inode_number(self->file), bytes, bytes,
					    "age=0 dirty=0 dev=", self->fs.dev_text, self->file)));
	EXPECT_NE(NULL, strstr(text, "inodes=1 nrpages=256 unplaced=0 unplaced_pages=0 error=0\n"));
	EXPECT_STREQ("0\n", read_text(TRACEFS "/events/mm/enable"));

	/*
	 * Events that the user enabled stay on, and a listener elsewhere keeps this buffer
	 * empty.
	 */
	write_text(TRACEFS "/events/mm/dump_summary/enable", "1");
	EXPECT_EQ(0, walk(WALK_FS, dir));
	EXPECT_STREQ("1\n", read_text(TRACEFS "/events/mm/dump_summary/enable"));
	write_text(TRACEFS "/events/mm/dump_summary/enable", "0");
	close(must(open(TRACEFS "/trace", O_WRONLY | O_TRUNC)));
	EXPECT_EQ(0, trace_walk(&self->trace, WALK_FS, dir));
	EXPECT_EQ(NULL, strstr(read_text(TRACEFS "/trace"), "dump_"));
}

TEST_F(control, bad_writes_get_their_errno)
{
	static const char * const controls[] = { WALK_FS, WALK_FILE };
	const char *loop = scratch_path(&self->fs, "loop");
	static char slashes[2 * PATH_MAX];

	must(symlink(loop, loop));
	memset(slashes, '/', sizeof(slashes));
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		const char *control = controls[i];

		EXPECT_EQ(ENOENT, walk(control, scratch_path(&self->fs, "absent")));
		EXPECT_EQ(ENOENT, walk(control, format("%s\n\n", self->file)));
		EXPECT_EQ(ENOENT, walk(control, format("%s ", self->file)));
		EXPECT_EQ(ENOTDIR, walk(control, format("%s/below", self->file)));
		EXPECT_EQ(ELOOP, walk(control, loop));
		EXPECT_EQ(ENAMETOOLONG, walk(control, scratch_path(&self->fs, "%0256d", 0)));
		EXPECT_EQ(ENAMETOOLONG, try_write(control, slashes, PATH_MAX));
		EXPECT_EQ(ENAMETOOLONG, try_write(control, slashes, sizeof(slashes)));
		EXPECT_EQ(EINVAL, try_write(control, "", 0));
		EXPECT_EQ(EINVAL, try_write(control, "\n", 1));
		EXPECT_EQ(EINVAL, try_write(control, "/\0/", 3));
		EXPECT_EQ(EFAULT, try_write(control, (void *)1, 1));
		/* The longest path that open(2) takes, and a newline. */
		EXPECT_EQ(0, walk(control, format("%.*s%s\n", PATH_MAX - 1 - (int)strlen(self->file),
						  slashes, self->file)));
	}
	EXPECT_EQ(EISDIR, walk(WALK_FILE, self->fs.dir));
}

TEST_F(control, a_path_is_resolved_in_the_context_of_the_writer)
{
	int fd = must(open(WALK_FS, O_WRONLY)), root = must(open("/", O_PATH));
	struct trace *trace = &self->trace;

	must(chdir(self->fs.dir));
	must(symlink("one", "link"));
	ASSERT_EQ(0, trace_walk(trace, WALK_FS, "link"));
	EXPECT_NE(NULL, trace_find_file(trace, self->file));

	must(chroot("."));
	must(write(fd, "/", 1));
	must(fchdir(root));
	must(chroot("."));
	trace_collect(trace);
	EXPECT_NE(NULL, trace_find_file(trace, "/one"));

	/* If there is no absolute path any more, the path that was written is used. */
	must(chdir(self->fs.dir));
	must(umount2(self->fs.dir, MNT_DETACH));
	ASSERT_EQ(0, trace_walk(trace, WALK_FS, "."));
	EXPECT_NE(NULL, trace_find_file(trace, "./one"));
}

TEST_F(control, control_characters_in_names_are_escaped)
{
	static const char * const names[][2] = {
		{ "a b 'c' \"d\"", "a b 'c' \"d\"" },
		{ "new\nline\r", "new\\012line\\015" },
		{ "\033[2J\177", "\\033[2J\\177" },
		{ "back\\012slash", "back\\134012slash" },
		{ "c1 \x9b \xc2\x9b", "c1 \\233 \\302\\233" },
		{ "\xe2\x82\xac \xc3\x9b \xff", "\xe2\x82\xac \xc3\x9b \xff" },
		{ "fake (deleted)", "fake (deleted)" },
	};
	struct trace *trace = &self->trace;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		make_cached_file(scratch_path(&self->fs, "%s", names[i][0]), i + 1);
	ASSERT_EQ(0, trace_walk(trace, WALK_FS, self->fs.dir));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *escaped = scratch_path(&self->fs, "%s", names[i][1]);

		EXPECT_EQ(i + 1, event_number(trace_find_file(trace, escaped), "nrpages"));
		EXPECT_EQ(0, event_number(trace_find_file(trace, escaped), "flags"));
	}
	ASSERT_EQ(0, trace_walk(trace, WALK_FILE, scratch_path(&self->fs, "%s", names[1][0])));
	EXPECT_STREQ(scratch_path(&self->fs, "%s", names[1][1]),
		     event_string(trace_find(trace, "dump_header"), "input_data"));
}

static void descend(const char *name, int levels)
{
	while (levels--) {
		must(mkdir(name, 0755));
		must(chdir(name));
	}
}

TEST(long_paths_keep_their_end)
{
	struct trace trace = {};
	const struct event *event;
	struct scratch fs;
	const char *name;

	scratch_mount(&fs, "tmpfs");
	must(chdir(fs.dir));
	descend("d", (PCT_EVENT_NAME_MAX - strlen(fs.dir)) / 2 - 3);
	make_file("fits", 1);
	/* 10,000 levels, and longer than the buffer in which a walk builds a name. */
	descend("deep", 8200);
	make_file("cut\n", 2);
	ASSERT_EQ(0, trace_walk(&trace, WALK_FS, fs.dir));

	event = trace_find_where(&trace, "dump_inode", "nrpages", 1);
	EXPECT_EQ(0, event_number(event, "flags"));
	EXPECT_EQ(0, strncmp(fs.dir, event_string(event, "file"), strlen(fs.dir)));
	event = trace_find_where(&trace, "dump_inode", "nrpages", 2);
	name = event_string(event, "file");
	EXPECT_EQ(TRUNCATED, event_number(event, "flags"));
	ASSERT_EQ(PCT_EVENT_NAME_MAX, strlen(name));
	EXPECT_EQ(0, strncmp("...", name, 3));
	EXPECT_STREQ("/deep/cut\\012", name + strlen(name) - strlen("/deep/cut\\012"));
}

TEST_F(control, a_dirty_file_has_a_state_and_an_age)
{
	struct timespec start, end;
	const struct event *event;

	clock_gettime(CLOCK_MONOTONIC, &start);
	must(pwrite(must(open(self->file, O_WRONLY)), "x", 1, 0));
	usleep(100000);
	ASSERT_EQ(0, trace_walk(&self->trace, WALK_FS, self->file));
	clock_gettime(CLOCK_MONOTONIC, &end);
	event = trace_find(&self->trace, "dump_inode");
	EXPECT_EQ(4, event_number(event, "state") & 4);
	/* It is counted in ticks, which an emulated CPU can be late for. */
	EXPECT_GT(event_number(event, "age"), 0);
	EXPECT_LE(event_number(event, "age"), 1000 * (end.tv_sec - start.tv_sec + 2));
}

static uint64_t kpage(const char *table, const void *address)
{
	int pagemap = must(open("/proc/self/pagemap", O_RDONLY)), fd = must(open(table, O_RDONLY));
	uint64_t value;

	must(pread(pagemap, &value, 8, (uintptr_t)address / PAGE_BYTES * 8));
	must(pread(fd, &value, 8, (value & ((1ULL << 55) - 1)) * 8));
	return value;
}

/* The range that holds page @index, or NULL. */
static const struct event *range_at(const struct trace *trace, uint64_t index)
{
	for (size_t i = 2; i + 1 < trace->count; i++)
		if (index - event_number(&trace->events[i], "index") <
		    event_number(&trace->events[i], "len"))
			return &trace->events[i];
	return NULL;
}

TEST_F(control, walk_file_gives_the_ranges_of_a_sparse_file)
{
	const uint64_t far = 1 << 24, stable = 1 << KPF_UPTODATE | 1 << KPF_DIRTY | 1 << KPF_MMAP |
					       1 << KPF_WRITEBACK | 1 << KPF_SWAPBACKED;
	int fd = must(open(self->file, O_RDWR));
	struct trace *trace = &self->trace;
	uint64_t pages = 0;
	char *map;

	evict_pages(self->file, 0, TO_END);
	ASSERT_EQ(0, trace_walk(trace, WALK_FILE, self->file));
	EXPECT_EQ(3, trace->count);
	EXPECT_EQ(0, event_number(trace_find(trace, "dump_inode"), "nrpages"));

	read_pages(self->file, 10, 100);
	must(pwrite(fd, "x", 1, far * PAGE_BYTES));
	for (int i = 0; i < 2; i++)
		map = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED | MAP_POPULATE, fd,
			   far * PAGE_BYTES);
	ASSERT_EQ(0, trace_walk(trace, WALK_FILE, self->file));
	for (size_t i = 2; i + 1 < trace->count; i++)
		pages += event_number(&trace->events[i], "len");
	EXPECT_EQ(101, pages);
	EXPECT_EQ(101, event_number(trace_find(trace, "dump_inode"), "nrpages"));
	for (uint64_t i = 0; i < 256; i++)
		EXPECT_EQ(i >= 10 && i < 110, !!range_at(trace, i));
	EXPECT_EQ(1 << KPF_UPTODATE, event_number(range_at(trace, 10), "flags") & stable);
	EXPECT_EQ(kpage("/proc/kpageflags", map) & stable,
		  event_number(range_at(trace, far), "flags") & stable);
	EXPECT_EQ(2, kpage("/proc/kpagecount", map));
	EXPECT_EQ(2, event_number(range_at(trace, far), "mapcount"));
}

TEST(walk_file_takes_a_block_device)
{
	struct trace trace = {};
	struct scratch fs;

	/* XFS keeps its metadata elsewhere, so the device's cache is ours alone. */
	scratch_mount(&fs, "xfs");
	evict_pages(fs.device, 0, 1 << 20);
	read_pages(fs.device, 5000, 37);
	ASSERT_EQ(0, trace_walk(&trace, WALK_FILE, fs.device));
	EXPECT_EQ(37, event_number(trace_find_file(&trace, fs.device), "nrpages"));
	EXPECT_EQ(5000, event_number(&trace.events[2], "index"));
}

TEST(hugetlbfs_never_appears)
{
	int fd = memfd_create("huge", MFD_HUGETLB);
	struct trace trace = {};

	if (fd < 0)
		SKIP(return, "this kernel has no hugetlbfs");
	ASSERT_EQ(0, trace_walk(&trace, WALK_FILE, format("/proc/self/fd/%d", fd)));
	EXPECT_EQ(0, trace_count(&trace, "dump_inode"));
}

PAGECACHE_TEST_MAIN
