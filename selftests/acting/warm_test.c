// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "lib/acted.h"
#include "lib/lib.h"
#include "lib/mapper.h"

#define MIB	((1 << 20) / PAGE_BYTES)

FIXTURE(warm) {
};

FIXTURE_VARIANT(warm) {
	const char *type;
};

FIXTURE_VARIANT_ADD(warm, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(warm, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(warm, btrfs) { "btrfs" };
FIXTURE_VARIANT_ADD(warm, overlay) { "overlay" };

FIXTURE_SETUP(warm)
{
	enter_scratch(variant->type);
}

FIXTURE_TEARDOWN(warm)
{
}

/* Data in pages 100 to 139 and in the last, of 5000. */
static void make_sparse(const char *path)
{
	const int fd = must(creat(path, 0644));
	const char *data = calloc(40, PAGE_BYTES);

	must(pwrite(fd, data, 40 * PAGE_BYTES, 100 * PAGE_BYTES));
	must(pwrite(fd, "end", 3, 4999 * PAGE_BYTES));
	close(fd);
}

TEST_F(warm, loads_all_data_and_no_hole)
{
	const uint64_t large = 5 * MIB + 3;
	const char *times;

	must(mkdir("d", 0755));
	make_file("d/large", large);
	make_sparse("d/sparse");
	put_text("d/small", "text");
	put_text("d/empty", "");
	must(link("d/large", "d/link"));
	/* With an access time this old, any read would renew it. */
	must(utimensat(AT_FDCWD, "d/large", (struct timespec[]){ { 1 }, { 2 } }, 0));
	times = times_of("d/large");
	for (int module = 1; module >= 0; module--) {
		json_object *report;

		use_module(module);
		act("evict", "--sync", "d");
		ASSERT_STREQ("", format("%s%s%s", resident("d/large"), resident("d/sparse"),
					resident("d/small")));
		report = act("warm", "--range", page_range(7, 110), "d");
		EXPECT_STREQ("7-109", resident("d/large"));
		EXPECT_STREQ("100-109", resident("d/sparse"));
		EXPECT_STREQ("", resident("d/small"));
		EXPECT_EQ(113, total_of(report, "cached"));

		report = act("warm", "--dry-run", "d");
		EXPECT_EQ(large + 42 - 113, total_of(report, "remaining"));
		EXPECT_STREQ("7-109", resident("d/large"));

		report = act("warm", "d");
		EXPECT_STREQ(format("0-%lu", large - 1), resident("d/large"));
		EXPECT_STREQ("100-139 4999-4999", resident("d/sparse"));
		EXPECT_STREQ("0-0", resident("d/small"));
		EXPECT_EQ(4, report_rows(report));
		EXPECT_EQ(113, total_of(report, "before"));
		EXPECT_EQ(large + 42, total_of(report, "cached"));
		EXPECT_EQ((large + 4999) * PAGE_BYTES + 7, json_int(report_total(report), "size"));
	}
	EXPECT_STREQ(times, times_of("d/large"));
	EXPECT_STREQ("text", read_text("d/small"));
}

/* A write through a mapping dirties its whole folio, so a large one would multiply the writes. */
TEST_F(warm, a_later_write_through_a_mapping_dirties_one_page)
{
	const uint64_t pages = 8 * MIB, writes = 4;
	uint64_t before;
	char *map;

	make_file("file", pages);
	act("warm", "file");
	/* Otherwise khugepaged may create huge folios for this mapping. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	map = mmap(NULL, pages * PAGE_BYTES, PROT_WRITE, MAP_SHARED, must(open("file", O_RDWR)), 0);
	ASSERT_NE(MAP_FAILED, map);
	/* The first write may also dirty the filesystem's own blocks. */
	map[0] = 1;
	before = read_keyed("/proc/self/io", "write_bytes:");
	for (uint64_t i = 0; i < writes; i++)
		map[(i * pages / writes + 99) * PAGE_BYTES] = 1;
	EXPECT_EQ(writes * PAGE_BYTES, read_keyed("/proc/self/io", "write_bytes:") - before);
}

TEST(tmpfs_gains_no_page)
{
	enter_scratch("tmpfs");
	make_sparse("sparse");
	EXPECT_EQ(41, total_of(act("warm", "sparse"), "cached"));
	EXPECT_STREQ("100-139 4999-4999", resident("sparse"));
}

/* Enough files for the module to be asked which are cached, and for none to be measured twice. */
TEST(a_tree_that_is_mostly_cached)
{
	json_object *report;

	enter_scratch("ext4");
	must(mkdir("d", 0755));
	for (int i = 0; i < 1000; i++)
		put_text(format("d/%d", i), format("%*d", (int)PAGE_BYTES - 1, i));
	make_file("d/part", 9);
	read_pages("d/part", 0, 8);
	must(link("d/1", "d/link"));
	evict_pages("d/500", 0, TO_END);
	report = act("warm", "d");
	EXPECT_EQ(1001, report_rows(report));
	EXPECT_EQ(1007, total_of(report, "before"));
	EXPECT_EQ(1009, total_of(report, "cached"));
	EXPECT_STREQ("0-8", resident("d/part"));
	EXPECT_STREQ("0-0", resident("d/500"));
}

TEST(opens_only_files_and_outlives_a_missing_one)
{
	const int opens = must(inotify_init1(IN_NONBLOCK));
	char event[4096];

	enter_scratch("ext4");
	must(mkdir("d", 0755));
	make_file("d/file", 3);
	make_file("outside", 2);
	must(mkfifo("d/fifo", 0644));
	must(mknod("d/zero", S_IFCHR | 0644, makedev(1, 5)));
	must(symlink("../outside", "d/link"));
	must(symlink("nowhere", "dangling"));
	must(inotify_add_watch(opens, "d/fifo", IN_ACCESS | IN_CLOSE));
	must(inotify_add_watch(opens, "d/zero", IN_ACCESS | IN_CLOSE));
	for (int module = 1; module >= 0; module--) {
		use_module(module);
		EXPECT_EQ(3, total_of(act_incomplete("dangling' is left out", "warm", "--no-follow", "dangling", "d"),
				      "cached"));
		EXPECT_STREQ("0-2", resident("d/file"));
		EXPECT_EQ(3, total_of(act_incomplete("dangling' is left out", "evict", "--no-follow", "dangling", "d"),
				      "before"));
		EXPECT_STREQ("", resident("d/file"));
	}
	EXPECT_STREQ("", resident("outside"));
	EXPECT_EQ(-1, read(opens, event, sizeof(event)));
	/* A link that is named is followed. */
	act("warm", "--no-follow", "d/link");
	EXPECT_STREQ("0-1", resident("outside"));
}

TEST(charges_a_cgroup_and_says_when_that_has_no_room)
{
	const char *parent = cgroup_create(), *cgroup = cgroup_create_child(parent, "leaf");
	json_object *report;
	struct command tool;

	enter_scratch("ext4");
	make_file("small", MIB);
	make_file("large", 12 * MIB);
	act("warm", "small", "--charge-to", cgroup);
	EXPECT_EQ(MIB, total_pages(ls_json("small", "--cgroup", cgroup)));

	cgroup_set(cgroup, "memory.max", "6M");
	report = act_incomplete(format("it did not fit, or was evicted again; the cgroup %s",
				  cgroup_name(cgroup)),
			   "warm", "large", "--charge-to", cgroup);
	EXPECT_EQ(mincore_pages("large"), total_of(report, "cached"));
	EXPECT_EQ(12 * MIB, total_of(report, "cached") + total_of(report, "remaining"));
	EXPECT_EQ(0, read_keyed(format("%s/memory.events", cgroup), "oom_kill"));
	/* The start of the file, which its end has pushed out, is not read a second time. */
	EXPECT_LT(read_keyed(format("%s/memory.stat", cgroup), "workingset_refault_file"), MIB);

	EXPECT_EQ(3, run_tool(&tool, "warm", "large", "--charge-to", parent));
	EXPECT_NE(NULL, strstr(tool.err, "name a child"));
}

static uint64_t pages_of(const char *path, const char *cgroup)
{
	return total_pages(ls_json(path, "--cgroup", cgroup));
}

TEST(charges_the_service_that_will_use_the_pages)
{
	const char *slice = cgroup_create_child(CGROUP_ROOT, format("%s.slice", suite_unique_name()));
	const char *db = cgroup_create_child(slice, "warmed-db.service");
	const char *web = cgroup_create_child(slice, "warmed-web.service");
	const char *worker = cgroup_create_child(web, "worker");
	struct command tool;
	pid_t pid;

	enter_scratch("ext4");
	make_file("db", 8);
	make_file("web", 16);
	cgroup_enter(db);
	read_pages("db", 3, 1);
	cgroup_enter(worker);
	read_pages("web", 3, 1);
	must(open("web", O_RDONLY | O_CLOEXEC));
	pid = fork_tied();
	if (!pid)
		pause();
	cgroup_enter(CGROUP_ROOT);
	act("warm", "--unit", "warmed-db", "--unit", "warmed-web", ".");
	EXPECT_EQ(8, pages_of(".", db));
	EXPECT_EQ(16, pages_of(".", worker));

	act("evict", ".");
	act("warm", "-p", format("%d", pid), "web");
	EXPECT_EQ(16, pages_of(".", worker));

	act("evict", ".");
	act("warm", "--charge-to", "warmed-db", "web");
	/* Its process is in a cgroup below its own. */
	act("warm", "--charge-to", "warmed-web.service", "db");
	EXPECT_EQ(16, pages_of(".", db));
	EXPECT_EQ(8, pages_of(".", worker));
	EXPECT_EQ(3, run_tool(&tool, "warm", "--charge-to", "warmed-absent", "db"));
}

static void use_terminal(void *terminal)
{
	must(dup2(*(int *)terminal, STDERR_FILENO));
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* At this rate the load would take twenty minutes. A benchmark checks the actual rate. */
TEST(keeps_to_its_rate_shows_progress_and_stops_cleanly)
{
	const uint64_t rate = 4;
	const double started = now();
	char shown[4096] = "";
	int screen, terminal;
	struct command tool;
	json_object *report;

	enter_scratch("ext4");
	make_file("file", 4800);
	must(openpty(&screen, &terminal, NULL, NULL, NULL));
	command_start(&tool, ARGV(tool_path(), "warm", "-J", "--rate", bytes(rate), "file"),
		      use_terminal, &terminal);
	close(terminal);
	while (!strstr(strstr(shown, "Loading: ") ?: "", " left"))
		must(read(screen, strchr(shown, '\0'), 1));
	kill(tool.pid, SIGINT);
	command_finish(&tool);
	ASSERT_EQ(3, tool.status);
	report = tool.json;
	EXPECT_FALSE(json_flag(report, "complete"));
	EXPECT_EQ(mincore_pages("file"), total_of(report, "cached"));
	EXPECT_GT(total_of(report, "cached"), 0);
	EXPECT_LE(total_of(report, "cached"), (now() - started) * rate + 1);
	memset(shown, 0, sizeof(shown));
	while (read(screen, strchr(shown, '\0'), 1) > 0)
		continue;
	EXPECT_NE(NULL, strstr(shown, "is not cached: interrupted"));
}

TEST(a_user_who_cannot_measure_is_told_so)
{
	struct command tool;
	const char *times;

	enter_scratch("ext4");
	make_file("file", 5);
	must(utimensat(AT_FDCWD, "file", (struct timespec[]){ { 1 }, { 2 } }, 0));
	times = times_of("file");
	run_tool_as(&tool, become_nobody, "warm", "-J", "file");
	EXPECT_TRUE(
		json_is_null(report_total(incomplete_report(&tool, "cannot tell what is cached")),
			     "cached"));
	EXPECT_STREQ(times, times_of("file"));
	/* The reads were requested, but not waited for. */
	while (strcmp(resident("file"), "0-4"))
		usleep(1000);
}

FIXTURE(bad_disk) {
	struct scratch fs;
};

FIXTURE_SETUP(bad_disk)
{
}

FIXTURE_TEARDOWN(bad_disk)
{
	mapper_remove(&self->fs);
}

/* A page that could not be read stays in the cache, and cachestat(2) counts it. */
TEST_F(bad_disk, a_page_that_cannot_be_read_is_not_warm)
{
	struct command command;
	const char *file;

	if (!mapper_mount(&self->fs, "ext4"))
		SKIP(return, NO_MAPPER);
	file = scratch_path(&self->fs, "file");
	make_file(file, 8);
	sync();
	ASSERT_EQ(0, run_command(&command, "dmsetup", "--noudevsync", "wipe_table", "--nolockfs",
				 MAPPER_NAME));
	for (int module = 1; module >= 0; module--) {
		use_module(module);
		EXPECT_EQ(0, total_of(act_incomplete("Input/output error", "warm", file), "cached"));
	}
}

TEST(wrong_usage)
{
	static const char *const wrong[][4] = {
		{ "needs a path", "--include", "*.db" },
		{ "must end after it starts", "--range", "2M-1M", "." },
		{ "FROM-TO", "--range", "2M", "." },
		{ "at least a page", "--rate", "0", "." },
		{ "at least 1", "--jobs", "0", "." },
		{ "-0 goes with --files-from", "-0", "." },
	};
	struct command tool;

	enter_scratch("tmpfs");
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		EXPECT_EQ(2, run_tool(&tool, "warm", wrong[i][1], wrong[i][2], wrong[i][3]));
		EXPECT_NE(NULL, strstr(tool.err, wrong[i][0]));
	}
}

PAGECACHE_TEST_MAIN
