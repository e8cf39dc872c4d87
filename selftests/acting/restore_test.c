// SPDX-License-Identifier: GPL-2.0
/* selftests/unit has the tests of the file's format. */
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/acted.h"
#include "lib/lib.h"

#define MIB	((1 << 20) / PAGE_BYTES)
#define SAVED	"/tmp/saved.ranges"
#define LRU_GEN	"/sys/kernel/mm/lru_gen/enabled"
#define ODD	"d/a \"b\"\n\\x41\r\xff "

FIXTURE(restore) {
};

FIXTURE_VARIANT(restore) {
	const char *type;
};

FIXTURE_VARIANT_ADD(restore, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(restore, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(restore, btrfs) { "btrfs" };
FIXTURE_VARIANT_ADD(restore, overlay) { "overlay" };

FIXTURE_SETUP(restore)
{
	enter_scratch(variant->type);
}

FIXTURE_TEARDOWN(restore)
{
}

static void make_tree(void)
{
	must(mkdir("d", 0755));
	make_file("d/table", 1100);
	make_file("d/cold", 4);
	make_file(ODD, 3);
}

static void use_tree(void)
{
	read_pages("d/table", 1, 1);
	read_pages("d/table", 5, 100);
	read_pages("d/table", 512, 588);
	read_pages(ODD, 2, 1);
}

static char *tree_state(void)
{
	return format("%s, %s, %s", resident("d/table"), resident("d/cold"), resident(ODD));
}

#define USED	"1-1 5-104 512-1099, , 2-2"

TEST_F(restore, loads_the_same_pages_and_no_others)
{
	make_tree();
	use_tree();
	for (int module = 1; module >= 0; module--) {
		json_object *report;
		struct stat st;

		use_module(module);
		unlink(SAVED);
		EXPECT_EQ(690, total_of(act("save", "d", "--output-file", SAVED), "cached"));
		must(stat(SAVED, &st));
		EXPECT_EQ(0600, st.st_mode & 0777);
		/* A file that is only written to is still the same. */
		must(truncate("d/table", (1100 + module) * PAGE_BYTES));
		act("evict", "--sync", "d");
		EXPECT_EQ(690, total_of(act("restore", "--dry-run", SAVED), "remaining"));
		EXPECT_STREQ(", , ", tree_state());
		report = act("restore", SAVED);
		EXPECT_STREQ(USED, tree_state());
		EXPECT_EQ(690, total_of(report, "cached"));
		EXPECT_EQ(0, total_of(report, "before"));
	}
}

/* As after a reboot: no inode is in memory. btrfs has another device number at each mount. */
TEST(works_after_a_new_mount_and_on_a_replica)
{
	struct scratch fs, replica;

	scratch_mount(&fs, "btrfs");
	must(chdir(fs.dir));
	make_tree();
	use_tree();
	act("save", "d", "--output-file", SAVED);
	must(chdir("/"));
	scratch_unmount(&fs);
	scratch_mount(&replica, "tmpfs");
	must(mount(fs.device, fs.dir, "btrfs", 0, NULL));
	must(chdir(fs.dir));
	act("restore", SAVED);
	EXPECT_STREQ(USED, tree_state());

	scratch_mount_at(&replica, "xfs", fs.dir, NULL);
	must(chdir(fs.dir));
	make_tree();
	act("restore", SAVED);
	EXPECT_STREQ(USED, tree_state());
}

/* The command of a line of the unit, as systemd would run it. */
static int run_unit(struct command *tool, const char *key)
{
	char *line =
		strstr(read_text(beside_tests("source/tools/monitoring/pagecachetop-warm.service")),
		       key);

	line = strstr(line, "pagecachetop ") + strlen("pagecachetop ");
	*strchr(line, '\n') = '\0';
	return run_command(tool, "sh", "-fc", format("exec \"$0\" %s", line), tool_path());
}

TEST(the_unit_saves_the_machine_and_restores_it)
{
	struct command tool;

	enter_scratch("ext4");
	make_tree();
	use_tree();
	reclaim_dentries();
	setenv("STATE_DIRECTORY", getcwd(NULL, 0), 1);
	setenv("SAVE_OPTIONS", format("--include %s/d", getcwd(NULL, 0)), 1);
	ASSERT_EQ(0, run_unit(&tool, "\nExecStop="));
	act("evict", "d");
	EXPECT_EQ(0, run_unit(&tool, "\nExecStart="));
	EXPECT_NE(NULL, strstr(tool.out, " in 2 files\n"));
	EXPECT_STREQ(USED, tree_state());
}

TEST(skips_what_is_gone_or_replaced_and_opens_only_regular_files)
{
	static const char *const names[] = { "kept", "copied", "gone",	  "renewed",
					     "fifo", "link",   "sub/file" };
	const int opens = must(inotify_init1(IN_NONBLOCK));
	struct command copy;
	json_object *report;
	char event[4096];

	enter_scratch("ext4");
	must(mkdir("sub", 0755));
	must(mkdir("private", 0700));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		make_cached_file(names[i], 2);
	make_file("private/file", 2);
	act("save", ".", "--output-file", SAVED);

	ASSERT_EQ(0,
		  run_command(&copy, "sh", "-c",
			      "cp -p copied new; mv new copied; rm -r gone renewed fifo link sub"));
	/* ext4 gives it the number of one that is gone. */
	make_file("renewed", 2);
	must(mkfifo("fifo", 0644));
	must(symlink("private/file", "link"));
	must(symlink("private", "sub"));
	act("evict", "--sync", "--no-follow", ".");
	must(inotify_add_watch(opens, "fifo", IN_ACCESS | IN_CLOSE));
	/* An older kernel also reports a descriptor that only names the file. */
	close(must(open("fifo", O_PATH)));
	if (read(opens, event, sizeof(event)) > 0) {
		TH_LOG("this kernel's inotify takes O_PATH for an open, so only reads are watched");
		must(inotify_add_watch(opens, "fifo", IN_ACCESS));
	}
	report = act_incomplete("its path has a symbolic link", "restore", SAVED);
	EXPECT_EQ(1, json_int(report_total(report), "gone"));
	EXPECT_EQ(4, json_int(report_total(report), "replaced"));
	EXPECT_EQ(2, report_rows(report));
	EXPECT_STREQ("0-1", resident("kept"));
	EXPECT_STREQ("0-1", resident("copied"));
	EXPECT_STREQ("", resident("renewed"));
	EXPECT_STREQ("", resident("private/file"));
	EXPECT_EQ(-1, read(opens, event, sizeof(event)));
}

FIXTURE(two_lists) {
	const char *before;
};

/* There, a second read makes a page active. */
FIXTURE_SETUP(two_lists)
{
	self->before = access(LRU_GEN, F_OK) ? NULL : read_text(LRU_GEN);
	if (self->before)
		write_text(LRU_GEN, "0");
}

FIXTURE_TEARDOWN(two_lists)
{
	if (self->before)
		write_text(LRU_GEN, self->before);
}

TEST_F(two_lists, active_pages_come_first_and_the_budget_ends_it)
{
	const char *cgroup = cgroup_create();
	const uint64_t active = 128;
	json_object *report;

	/* A page in another CPU's batch is on no list yet. */
	run_on_cpu(0, 0);
	enter_scratch("ext4");
	make_file("2-often", active);
	for (int i = 0; i < 3; i++)
		read_pages("2-often", 0, TO_END);
	make_file("1-once", 10 * MIB);
	read_pages("1-once", 0, TO_END);
	act("save", "1-once", "2-often", "--output-file", SAVED);

	act("evict", ".");
	report = act_incomplete("raise --budget", "restore", "--budget", bytes(active + 3), SAVED);
	EXPECT_EQ(active, mincore_pages("2-often"));
	EXPECT_STREQ("0-2", resident("1-once"));
	EXPECT_EQ(active + 3, total_of(report, "cached"));

	act("evict", ".");
	cgroup_set(cgroup, "memory.max", "8M");
	report = act_incomplete(format("the cgroup %s ran out of free memory", cgroup_name(cgroup)), "restore",
			   "--charge-to", cgroup, SAVED);
	EXPECT_EQ(active, mincore_pages("2-often"));
	/* It leaves a margin of 384K, and the kernel and the loading process take a part. */
	EXPECT_LT(total_of(report, "cached"), 8 * MIB - 3 * MIB / 8);
	EXPECT_GT(total_of(report, "cached"), 6 * MIB);
	EXPECT_EQ(active + mincore_pages("1-once"), total_of(report, "cached"));
	EXPECT_EQ(0, cgroup_stat(cgroup, "pgsteal"));
}

/* The pages alone would fit, but each file also needs an inode and a dentry. */
TEST(small_files_evict_nothing)
{
	const char *cgroup = cgroup_create();
	const int files = 1500;

	enter_scratch("ext4");
	must(mkdir("d", 0755));
	for (int i = 0; i < files; i++)
		put_text(format("d/%d", i), "text");
	act("save", "d", "--output-file", SAVED);
	act("evict", "--sync", "d");
	drop_caches(2);
	cgroup_set(cgroup, "memory.max", bytes(files + files / 8 + MIB));
	cgroup_enter(cgroup);
	make_cached_file("other", MIB);
	cgroup_enter(CGROUP_ROOT);
	act_incomplete("ran out of free memory", "restore", "--charge-to", cgroup, SAVED);
	EXPECT_EQ(0, read_keyed(format("%s/memory.events", cgroup), "max"));
	EXPECT_EQ(MIB, mincore_pages("other"));
	EXPECT_GT(total_pages(ls_json("d")), files / 3);
}

TEST(charges_each_range_to_the_cgroup_that_had_it)
{
	const char *parent = cgroup_create(), *stays = cgroup_create_child(parent, "odd \\x41 name");
	const char *restarts = cgroup_create_child(parent, "restarts");
	const char *goes = cgroup_create_child(parent, "goes"), *caller = cgroup_create();
	const char *const readers[] = { stays, restarts, stays, goes };

	enter_scratch("ext4");
	make_file("file", 40);
	for (int i = 0; i < 4; i++) {
		cgroup_enter(readers[i]);
		read_pages("file", 1 << i, 1 << i);
	}
	cgroup_enter(caller);
	act("save", "file", "--output-file", SAVED);
	act("evict", "file");
	cgroup_remove(goes);
	cgroup_remove(restarts);
	cgroup_create_child(parent, "restarts");
	acted(0, "goes', and perhaps of others, are charged to the caller",
	      ARGV(tool_path(), "restore", "-J", SAVED));
	EXPECT_STREQ("1-15", resident("file"));
	EXPECT_EQ(1 + 4, total_pages(ls_json("file", "--cgroup", stays)));
	EXPECT_EQ(2, total_pages(ls_json("file", "--cgroup", restarts)));
	EXPECT_EQ(8, total_pages(ls_json("file", "--cgroup", caller)));

	act("evict", "file");
	act("restore", SAVED, "--charge-to", restarts);
	EXPECT_EQ(15, total_pages(ls_json("file", "--cgroup", restarts)));
}

TEST(a_bad_file_loads_nothing_and_a_bad_save_loses_nothing)
{
	struct command tool;
	const char *text;

	enter_scratch("ext4");
	make_cached_file("file", 3);
	act("save", "file", "--output-file", SAVED);
	text = read_text(SAVED);
	act_incomplete("was not changed", "save", "absent", "--output-file", SAVED);
	act("save", "--dry-run", "--range", "1G-", "file", "--output-file", SAVED);
	EXPECT_STREQ(text, read_text(SAVED));
	EXPECT_EQ(2, run_tool(&tool, "save", "file"));

	act("evict", "file");
	must(truncate(SAVED, strlen(text) - strlen("01234567 end\n")));
	EXPECT_EQ(3, run_tool(&tool, "restore", SAVED));
	EXPECT_STREQ("pagecachetop: " SAVED ", line 4: the file is truncated after this line\n",
		     tool.err);
	EXPECT_STREQ("", resident("file"));
}

PAGECACHE_TEST_MAIN
