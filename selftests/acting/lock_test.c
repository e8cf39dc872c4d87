// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/mman.h>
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
	act_incomplete("locked by a process", "evict", "file");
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
		    format("cannot lock 12.0M: the cgroup %s has room", cgroup_name(cgroup)),
		    "file");

	EXPECT_EQ(0, run_tool_as(&tool, limit_locking, "lock", "--range", "-1M", "file", "--",
				 "true"));
}

static void start_locking(struct command *tool, void (*prepare)(void *), void *data,
			  const char *const argv[])
{
	command_start(tool, argv, prepare, data);
	command_wait_lines(tool, 1);
}

#define lock_as(tool, prepare, data, ...)	\
	start_locking(tool, prepare, data, ARGV(tool_path(), "lock", "-J", __VA_ARGS__))

static uint64_t locked_pages(const struct command *tool)
{
	return read_keyed(format("/proc/%d/status", tool->pid), "VmLck:") * 1024 / PAGE_BYTES;
}

/* If that never happens, the case fails by its timeout. */
static void await_locked(const struct command *tool, uint64_t pages)
{
	while (locked_pages(tool) != pages)
		usleep(50000);
}

static int stop(struct command *tool)
{
	kill(tool->pid, SIGTERM);
	command_finish(tool);
	return tool->status;
}

/* A process in @cgroup that holds @pages of anonymous memory until the case ends. */
static void start_service(const char *cgroup, uint64_t pages)
{
	int ready[2];
	char byte;

	must(pipe(ready));
	if (!fork_tied()) {
		cgroup_enter(cgroup);
		mmap(NULL, pages * PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		     -1, 0);
		must(write(ready[1], "", 1));
		pause();
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1) != 1)
		die("the service was killed");
}

static void read_in(const char *cgroup, const char *path)
{
	cgroup_enter(cgroup);
	read_file(path, 1 << 20);
	cgroup_enter(CGROUP_ROOT);
}

/* Without CAP_SYS_ADMIN, the kernel does not tell which cgroup a page is charged to. */
TEST_F(lock, leaves_half_of_the_room_to_a_service_that_was_not_named)
{
	const char *slice = cgroup_create(), *service = cgroup_create_child(slice, "service");
	const char *why = format(": the cgroup %s has room", cgroup_name(slice));
	struct command tool;

	cgroup_set(slice, "memory.max", "24M");
	start_service(service, 4 * MIB);
	make_file("file", 14 * MIB);
	read_in(service, "file");
	for (int blind = 0; blind <= 1; blind++) {
		void (*const prepare)(void *) = blind ? lose_sys_admin : NULL;

		EXPECT_EQ(3, run_tool_as(&tool, prepare, "lock", "file", "--", "echo", "ran"));
		EXPECT_STREQ("", tool.out);
		EXPECT_NE(NULL, strstr(tool.err, why));
		EXPECT_EQ(blind, !!strstr(tool.err, "only root can tell"));
		EXPECT_EQ(0, run_tool_as(&tool, prepare, "lock", "--range", "-8M", "file", "--",
					 "true"));
	}
	/* The slice is shared, so it is not enough to name the service. */
	EXPECT_EQ(3, run_tool(&tool, "lock", "file", "--charge-to", service, "--", "true"));
	EXPECT_EQ(0, run_tool(&tool, "lock", "file", "--charge-to", slice, "--", "true"));
	EXPECT_EQ(0, run_tool(&tool, "lock", "file", "--cgroup", slice, "--", "true"));
	EXPECT_EQ(0, read_keyed(format("%s/memory.events", slice), "oom_kill"));
}

TEST(charges_the_cgroup_that_it_is_given)
{
	const char *cgroup = cgroup_create();
	struct command tool;

	enter_scratch("ext4");
	make_file("file", MIB);
	lock_as(&tool, NULL, NULL, "file", "--charge-to", cgroup);
	EXPECT_EQ(MIB, total_pages(ls_json("file", "--cgroup", cgroup)));
	EXPECT_EQ(1000, atoi(read_text(format("/proc/%d/oom_score_adj", tool.pid))));
	EXPECT_EQ(0, stop(&tool));
	EXPECT_EQ(0, run_tool(&tool, "lock", "file", "--", "cat", "/proc/self/oom_score_adj"));
	EXPECT_STREQ("0\n", tool.out);
}

/* The pages are charged elsewhere, so only the kernel's memory for the files counts there. */
TEST(counts_the_kernel_memory_of_small_files)
{
	char *cgroup = cgroup_create();
	struct command tool;

	enter_scratch("ext4");
	for (int i = 0; i < 1500; i++)
		put_text(format("%d", i), "text");
	cgroup_set(cgroup, "memory.max", "16M");
	start_service(cgroup, 10 * MIB);
	command_start(&tool, ARGV(tool_path(), "lock", ".", "--", "true"), enter, cgroup);
	command_finish(&tool);
	EXPECT_EQ(3, tool.status);
	EXPECT_NE(NULL, strstr(tool.err, format("the cgroup %s has room", cgroup_name(cgroup))));
	EXPECT_EQ(0, read_keyed(format("%s/memory.events", cgroup), "oom_kill"));
}

TEST(releases_its_pages_while_a_service_needs_the_memory)
{
	const char *cgroup = cgroup_create(), *growth = cgroup_create_child(cgroup, "growth");
	struct command tool;

	enter_scratch("ext4");
	cgroup_set(cgroup, "memory.max", "24M");
	make_file("file", 10 * MIB);
	read_in(cgroup_create_child(cgroup, "reader"), "file");
	lock_as(&tool, NULL, NULL, "file");
	EXPECT_EQ(10 * MIB, locked_pages(&tool));
	start_service(growth, 12 * MIB);
	await_locked(&tool, 0);
	/* This would have been killed. */
	start_service(growth, 6 * MIB);
	cgroup_remove(growth);
	await_locked(&tool, 10 * MIB);
	EXPECT_EQ(3, stop(&tool));
	EXPECT_NE(NULL, strstr(tool.err, "unlocked all pages: the cgroup"));
	EXPECT_EQ(0, read_keyed(format("%s/memory.events", cgroup), "oom_kill"));
}

static void write_pages(const char *path, int flags, uint64_t pages)
{
	const int fd = must(open(path, O_WRONLY | flags));

	must(write(fd, calloc(pages, PAGE_BYTES), pages * PAGE_BYTES));
	must(fsync(fd));
	close(fd);
}

static uint64_t pages_that_stay(const char *path)
{
	const int fd = must(open(path, O_RDONLY));

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	close(fd);
	return mincore_pages(path);
}

/* The sizes are distinct powers of two, so a sum identifies the files. */
TEST_F(lock, follows_files_that_change)
{
	struct command tool;

	must(mkdir("d", 0755));
	make_file("d/grows", 1);
	make_file("d/replaced", 2);
	make_file("d/rewritten", 4);
	make_file("d/deleted", 8);
	make_file("named", 16);
	make_file("d/same", 32);
	lock_as(&tool, NULL, NULL, "d", "named");
	EXPECT_EQ(63, locked_pages(&tool));

	/* So that one round sees all of the changes. */
	kill(tool.pid, SIGSTOP);
	write_pages("d/grows", O_APPEND, 63);
	write_pages("d/rewritten", O_TRUNC, 4);
	must(unlink("d/deleted"));
	make_file("new", 128);
	must(rename("new", "d/replaced"));
	make_file("new", 256);
	must(rename("new", "named"));
	make_file("d/created", 512);
	kill(tool.pid, SIGCONT);
	await_locked(&tool, 64 + 128 + 4 + 256 + 32 + 512);
	/* A rewritten file does not change the count, and the count rises before the load. */
	while (pages_that_stay("d/rewritten") + pages_that_stay("d/grows") +
	       pages_that_stay("d/replaced") + pages_that_stay("named") +
	       pages_that_stay("d/created") + pages_that_stay("d/same") != 996)
		usleep(50000);
	EXPECT_EQ(NULL, strstr(read_text(format("/proc/%d/maps", tool.pid)), "ed (deleted)"));
	EXPECT_EQ(0, stop(&tool));
	EXPECT_STREQ("", tool.err);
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
	must_refuse(&tool, "cannot lock 400 files or parts of files: vm.max_map_count is 300",
		    "0");
	write_text(MAX_MAP_COUNT, strrchr(tool.err, '=') + 1);
	EXPECT_EQ(0, run_tool_as(&tool, limit_files, "lock", ".", "--", "sh", "-c",
				 "grep VmLck /proc/$PPID/status"));
	EXPECT_EQ(400 * PAGE_BYTES / 1024, atoi(tool.out + strlen("VmLck:")));
}

PAGECACHE_TEST_MAIN
