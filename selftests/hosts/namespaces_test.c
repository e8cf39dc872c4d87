// SPDX-License-Identifier: GPL-2.0
/* Processes whose main thread has exited, and the tool running in its own namespaces. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/watch.h"

static int ready[2], go[2];

FIXTURE(namespaces) {
	struct scratch fs;
};

FIXTURE_SETUP(namespaces)
{
	scratch_mount(&self->fs, "ext4");
	must(chdir(self->fs.dir));
	must(pipe2(ready, O_CLOEXEC));
	must(pipe2(go, O_CLOEXEC));
}

FIXTURE_TEARDOWN(namespaces)
{
}

static void say_ready(void)
{
	pid_t thread = gettid();

	must(write(ready[1], &thread, sizeof(thread)));
}

static pid_t await_ready(void)
{
	pid_t thread;

	must(read(ready[0], &thread, sizeof(thread)));
	return thread;
}

/* Exits the main thread, so that only a thread that runs @survivor is left. */
static _Noreturn void exit_main_thread(void *(*survivor)(void *), void *data)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, survivor, data))
		die("cannot start a thread");
	for (;;)
		syscall(SYS_exit, 0);
}

static pid_t await_survivor(pid_t pid)
{
	while (!strstr(read_text(format("/proc/%d/status", pid)), "\nState:\tZ"))
		usleep(10000);
	return await_ready();
}

static void *linger(void *own_file)
{
	if (own_file) {
		must(unshare(CLONE_FILES));
		must(open(own_file, O_RDONLY));
	}
	say_ready();
	for (;;)
		pause();
}

TEST_F(namespaces, a_process_holds_the_files_of_all_its_threads)
{
	const char *gone = new_cached(self->fs.dir, "gone", 8);
	pthread_t thread;
	pid_t pid;

	new_cached(".", "open", 1);
	new_cached(".", "mapped", 2);
	new_cached(".", "private", 4);
	new_cached(".", "nobody's", 16);
	pid = fork_named("holder", NULL);
	if (!pid) {
		int mapped = must(open("mapped", O_RDONLY));

		ASSERT_NE(MAP_FAILED, mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, mapped, 0));
		close(mapped);
		must(open("open", O_RDONLY));
		must(open(gone, O_RDONLY));
		ASSERT_EQ(0, pthread_create(&thread, NULL, linger, "private"));
		exit_main_thread(linger, NULL);
	}
	await_survivor(pid);
	await_ready();
	must(unlink(gone));

	EXPECT_EQ(1 + 2 + 4 + 8, total_pages(ls_json("-p", format("%d", pid), ".")));
	EXPECT_STREQ(format("holder-%d", pid),
		     json_text(report_row(ls_json("--deleted", "-o", "+holder", "."), 0), "holder"));
}

TEST_F(namespaces, a_mount_namespace_is_found_through_any_thread)
{
	const char *point = new_dir(self->fs.dir, "point");
	pid_t thread, pid = fork_named("container", NULL);

	if (!pid) {
		must(unshare(CLONE_NEWNS));
		must(mount("own", point, "tmpfs", 0, NULL));
		new_cached(point, "file", 6);
		exit_main_thread(linger, NULL);
	}
	thread = await_survivor(pid);
	EXPECT_EQ(6, file_pages(ls_json("--no-search"),
				format("/proc/%d/root%s/file", thread, point)));
}

static void *hog(void *unused)
{
	const size_t size = 40 << 20;

	say_ready();
	must(read(go[0], &(char){ 0 }, 1));
	if (mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		 -1, 0) == MAP_FAILED)
		die("cannot take memory: %m");
	return linger(NULL);
}

TEST_F(namespaces, a_suspect_is_measured_after_its_main_thread_exits)
{
	const char *cgroup = cgroup_create();
	json_object *shortage, *suspect;
	struct command tool;
	pid_t pid;

	make_file("victim", (40 << 20) / PAGE_BYTES);
	cgroup_set(cgroup, "memory.max", "64M");
	pid = fork_named("hog", cgroup);
	if (!pid) {
		read_file("victim", 1 << 20);
		exit_main_thread(hog, NULL);
	}
	await_survivor(pid);
	watch_start(&tool, "eviction", "--cgroup", cgroup);
	must(write(go[1], "", 1));
	await_ready();
	shortage = json_object_array_get_idx(json_object_object_get(watch_finish(&tool), "suspects"), 0);
	ASSERT_NE(NULL, shortage);
	suspect = json_object_array_get_idx(json_object_object_get(shortage, "processes"), 0);
	ASSERT_NE(NULL, suspect);
	EXPECT_EQ(pid, json_int(suspect, "pid"));
	EXPECT_GE(json_int(suspect, "grew"), 36 << 20);
}

/* The tool is process 1 of a new PID namespace, in which /proc is still ours. */
#define run_beside_proc(command, ...)	\
	run_command(command, "unshare", "--pid", "--fork", tool_path(), __VA_ARGS__)

TEST_F(namespaces, pids_of_another_namespaces_proc_are_refused)
{
	struct command tool;

	must(open(new_cached(".", "gone", 3), O_RDONLY | O_CLOEXEC));
	must(unlink("gone"));
	EXPECT_EQ(3, run_beside_proc(&tool, "ls", "-J", "-p", "1"));
	EXPECT_STREQ("", tool.out);
	EXPECT_NE(NULL, strstr(tool.err, "/proc belongs to another PID namespace"));

	run_beside_proc(&tool, "ls", "-J", "-o", "+holder", ".");
	EXPECT_TRUE(json_is_null(report_row(incomplete_report(&tool, "mount a new one"), 0), "holder"));
	EXPECT_EQ(3, total_pages(tool.json));
}

TEST_F(namespaces, an_invisible_mount_is_not_reported_as_unmounted)
{
	const char *script = "umount -l \"$1\" && exec \"$0\" ls -J --no-search";
	const char *label = format("[ext4 %s]/file", self->fs.dev_text);
	struct command tool;

	new_cached(".", "file", 3);
	run_command(&tool, "unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script,
		    tool_path(), self->fs.dir);
	EXPECT_EQ(3, file_pages(incomplete_report(&tool, "run this in the host's PID namespace"),
				label));
}

FIXTURE(cgroups) {
	struct scratch fs;
	const char *home, *inner, *beside;
};

FIXTURE_VARIANT(cgroups) {
	bool remounted;
};

FIXTURE_VARIANT_ADD(cgroups, with_the_hosts_mount) { false };
FIXTURE_VARIANT_ADD(cgroups, with_a_mount_of_its_own) { true };

/* The case runs in a cgroup namespace whose root holds only "inner" and "self". */
FIXTURE_SETUP(cgroups)
{
	const char *parent = cgroup_create();

	scratch_mount(&self->fs, "ext4");
	must(chdir(self->fs.dir));
	make_file("inner", 7);
	make_file("beside", 20);
	self->beside = cgroup_create_child(parent, "beside");
	self->home = cgroup_create_child(parent, "home");
	cgroup_enter(self->home);
	must(unshare(CLONE_NEWCGROUP));
	cgroup_enter(self->beside);
	self->inner = cgroup_create_child(self->home, "inner");
	cgroup_enter(cgroup_create_child(self->home, "self"));
}

FIXTURE_TEARDOWN(cgroups)
{
}

static void mount_cgroups_anew(void *unused)
{
	must(unshare(CLONE_NEWNS));
	must(umount2(CGROUP_ROOT, MNT_DETACH));
	must(mount("own", CGROUP_ROOT, "cgroup2", 0, NULL));
}

TEST_F(cgroups, a_cgroup_namespace_keeps_the_others_out)
{
	void (*prepare)(void *) = variant->remounted ? mount_cgroups_anew : NULL;
	struct command tool, all;
	json_object *report;

	command_start(&tool, WATCH_ARGV("cgroup", "--cgroup", "/", "--path", "."), prepare, NULL);
	watch_await_poll(tool.pid);
	command_start(&all, WATCH_ARGV("cgroup", "--path", "."), prepare, NULL);
	watch_await_poll(all.pid);
	read_in_cgroup(self->inner, "inner");
	read_in_cgroup(self->beside, "beside");
	report = watch_finish(&tool);
	EXPECT_EQ(7, json_int(report_total(report), "lookups"));
	EXPECT_FALSE(json_is_null(watch_row(report, "cgroup", "/inner"), "cached"));
	must(kill(all.pid, SIGTERM));
	command_finish(&all);
	report = incomplete_report(&all, "run this in the host's cgroup namespace");
	EXPECT_EQ(20, json_int(watch_row(report, "cgroup", "/../beside"), "lookups"));

	for (const char *const *name = ARGV("/", "/inner", "inner"); *name; name++) {
		EXPECT_EQ(0, run_tool_as(&tool, prepare, "ls", "-J", "--cgroup", *name, "."));
		EXPECT_EQ(mincore_pages("inner"), total_pages(tool.json));
	}
	EXPECT_EQ(0, run_tool_as(&tool, prepare, "ls", "-J", "--cgroup",
				 prepare ? CGROUP_ROOT "/inner" : self->inner, "."));
	EXPECT_EQ(7, total_pages(tool.json));
	run_tool_as(&tool, prepare, "ls", "-J", "--by", "cgroup", ".");
	EXPECT_EQ(20, row_pages(incomplete_report(&tool, "/.."), "cgroup", "/../beside"));
}

TEST_F(namespaces, a_cgroup_with_no_memory_controller_is_not_reported_as_empty)
{
	const char *bare = new_dir(cgroup_create(), "bare");
	struct command tool;

	make_file("file", 4);
	read_in_cgroup(bare, "file");
	run_tool(&tool, "ls", "-J", "--cgroup", bare, ".");
	incomplete_report(&tool, "has no memory controller");
}

PAGECACHE_TEST_MAIN
