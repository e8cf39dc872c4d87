// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/acted.h"
#include "lib/lib.h"

#define MIB		((1 << 20) / PAGE_BYTES)
#define MAX_MAP_COUNT	"/proc/sys/vm/max_map_count"

FIXTURE(lock) {
};

FIXTURE_VARIANT(lock) {
	const char *type;
};

FIXTURE_VARIANT_ADD(lock, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(lock, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(lock, btrfs) { "btrfs" };
FIXTURE_VARIANT_ADD(lock, overlay) { "overlay" };

FIXTURE_SETUP(lock)
{
	enter_scratch(variant->type);
}

FIXTURE_TEARDOWN(lock)
{
}

static void enter(void *cgroup)
{
	cgroup_enter(cgroup);
}

TEST_F(lock, holds_against_drops_and_reclaim_until_a_signal)
{
	char *cgroup = cgroup_create();
	struct command tool;

	make_file("file", 600);
	must(truncate("file", 900 * PAGE_BYTES));
	command_start(&tool,
		      ARGV(tool_path(), "lock", "-J", "--pidfile", "pid", "--range",
			   format("%s-", bytes(9)), "file"),
		      enter, cgroup);
	command_wait_lines(&tool, 1);
	EXPECT_EQ(591, total_of(tool.json, "cached"));
	EXPECT_EQ(0, total_of(tool.json, "before"));
	EXPECT_STREQ(format("%d\n", tool.pid), read_text("pid"));
	EXPECT_EQ(591 * PAGE_BYTES / 1024,
		  read_keyed(format("/proc/%d/status", tool.pid), "VmLck:"));

	/* Not drop_caches(1), after which the guest would be slow to load its programs again. */
	act_short("locked by a process", "evict", "file");
	EXPECT_EQ(EAGAIN, try_write(format("%s/memory.reclaim", cgroup), "1G", 2));
	EXPECT_STREQ("9-599", resident("file"));

	kill(tool.pid, SIGTERM);
	command_finish(&tool);
	EXPECT_EQ(0, tool.status);
	EXPECT_EQ(-1, access("pid", F_OK));
	act("evict", "file");
}

TEST(holds_while_a_command_runs_and_leaves_the_module_free)
{
	const char *script =
		"echo 1 >/proc/sys/vm/drop_caches; rmmod pagecache_trace; fincore -rno PAGES file; exit 7";
	struct command tool;

	enter_scratch("ext4");
	make_file("file", 20);
	EXPECT_EQ(7, run_tool(&tool, "lock", "file", "--pidfile", "pid", "--", "sh", "-c", script));
	EXPECT_STREQ("20\n", tool.out);
	EXPECT_NE(NULL, strstr(tool.err, "Total: "));
	EXPECT_FALSE(module_loaded());
	EXPECT_EQ(-1, access("pid", F_OK));

	EXPECT_EQ(3, run_tool(&tool, "lock", "file", "absent", "--", "echo", "ran"));
	EXPECT_STREQ("ran\n", tool.out);
	EXPECT_EQ(3, run_tool(&tool, "lock", "absent", "--", "echo", "ran"));
	EXPECT_STREQ("", tool.out);
	EXPECT_EQ(127, run_tool(&tool, "lock", "file", "--pidfile", "pid", "--", "./absent"));
	EXPECT_EQ(-1, access("pid", F_OK));
}

static void must_refuse(const struct command *tool, const char *why, const char *path)
{
	if (tool->status != 3 || *tool->out || !strstr(tool->err, why) || mincore_pages(path))
		die("wanted a refusal for '%s'; got %d: %s%s", why, tool->status, tool->err,
		    tool->out);
}

static void limit_locking(void *unused)
{
	must(prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK));
	must(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 1 << 20 }));
}

TEST(refuses_what_does_not_fit_before_it_loads)
{
	char *cgroup = cgroup_create();
	struct command tool;

	enter_scratch("ext4");
	make_file("file", 12 * MIB);
	run_tool_as(&tool, limit_locking, "lock", "file", "--", "true");
	must_refuse(&tool, "RLIMIT_MEMLOCK is 1.0M", "file");

	cgroup_set(cgroup, "memory.max", "10M");
	command_start(&tool, ARGV(tool_path(), "lock", "file", "--", "true"), enter, cgroup);
	command_finish(&tool);
	must_refuse(&tool,
		    format("cannot lock 12.0M, as the cgroup %s has room", cgroup_name(cgroup)),
		    "file");

	EXPECT_EQ(0, run_tool_as(&tool, limit_locking, "lock", "--range", "-1M", "file", "--",
				 "true"));
}

FIXTURE(few_mappings) {
	const char *limit;
};

FIXTURE_SETUP(few_mappings)
{
	self->limit = read_text(MAX_MAP_COUNT);
}

FIXTURE_TEARDOWN(few_mappings)
{
	write_text(MAX_MAP_COUNT, self->limit);
}

static void limit_files(void *unused)
{
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
}

TEST_F(few_mappings, are_named_with_the_number_that_will_do)
{
	struct command tool;

	enter_scratch("ext4");
	for (int i = 0; i < 400; i++)
		put_text(format("%d", i), "text");
	act("evict", "--sync", "0");
	write_text(MAX_MAP_COUNT, "300");
	run_tool(&tool, "lock", ".", "--", "true");
	must_refuse(&tool, "cannot lock 400 files or parts of files, as vm.max_map_count is 300",
		    "0");
	write_text(MAX_MAP_COUNT, strrchr(tool.err, '=') + 1);
	EXPECT_EQ(0, run_tool_as(&tool, limit_files, "lock", ".", "--", "sh", "-c",
				 "grep VmLck /proc/$PPID/status"));
	EXPECT_EQ(400 * PAGE_BYTES / 1024, atoi(tool.out + strlen("VmLck:")));
}

PAGECACHE_TEST_MAIN
