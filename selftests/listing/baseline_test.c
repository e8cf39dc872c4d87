// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glob.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/lib.h"

#define baseline(...) run_tool(&self->tool, "baseline", __VA_ARGS__)
/* So long that the only sample is the one at the command's end. */
#define AT_THE_END "--delay=3600"

FIXTURE(baseline) {
	struct scratch fs;
	struct command tool;
};

FIXTURE_SETUP(baseline)
{
	scratch_mount(&self->fs, "ext4");
	must(chdir(self->fs.dir));
	must(mkdir("db", 0755));
	make_cached_file("db/warm", 16);
	make_cached_file("db-beside", 7);
	make_file("db/100", 100);
	make_file("db/5", 5);
}

FIXTURE_TEARDOWN(baseline)
{
}

static int64_t pages_of(const struct command *tool, const char *key)
{
	return json_int(tool->json, key) / (int64_t)PAGE_BYTES;
}

static void put(const char *path, const char *text)
{
	close(must(creat(path, 0644)));
	write_text(path, text);
}

/* The command's first line of output says that it runs. It ends when finish() is called. */
static void start_held(struct command *tool, const char *option, const char *value)
{
	must(mkfifo("hold", 0600));
	start_tool(tool, "baseline", "-J", "-d", "10ms", option, value, "--",
		   "sh", "-c", "trap 'exit 0' TERM; echo; read line <hold");
	command_wait_lines(tool, 1);
}

static void finish(struct command *tool)
{
	/* Opened so, it neither waits for a reader nor loses the line. */
	must(write(must(open("hold", O_RDWR)), "\n", 1));
	command_finish(tool);
}

/* The tool sleeps between samples, so a few sleeps from now it has taken a whole new one. */
static void wait_for_sample(const struct command *tool)
{
	for (int polls = 0; polls < 2; polls++) {
		const char *status = format("/proc/%d/status", tool->pid);
		uint64_t before = read_keyed(status, "voluntary_ctxt_switches:");

		while (read_keyed(status, "voluntary_ctxt_switches:") == before ||
		       !strstr(read_text(format("/proc/%d/wchan", tool->pid)), "poll"))
			usleep(1000);
	}
}

TEST_F(baseline, a_path_with_dropped_names_with_and_without_the_module)
{
	for (int loaded = 1; loaded >= 0; loaded--) {
		evict_pages("db/100", 0, TO_END);
		drop_caches(2);
		ASSERT_EQ(0, baseline("-J", "--path", "db", AT_THE_END, "--", "cksum", "db/100"));
		EXPECT_EQ(16, pages_of(&self->tool, "initial"));
		EXPECT_EQ(100, pages_of(&self->tool, "delta_avg"));
		EXPECT_EQ(100, pages_of(&self->tool, "delta_max"));
		EXPECT_EQ(116, pages_of(&self->tool, "abs_avg"));
		EXPECT_EQ(116, pages_of(&self->tool, "abs_max"));
		EXPECT_EQ(1, json_int(self->tool.json, "samples"));
		module_unload();
	}
}

TEST_F(baseline, repeats_make_one_series)
{
	ASSERT_EQ(0, baseline("-J", "--path", "db", AT_THE_END, "--repeat", "2", "--", "sh", "-c",
			      "if [ -e once ]; then rm -r db; else cksum db/100 >once; fi"));
	EXPECT_EQ(2, json_int(self->tool.json, "samples"));
	EXPECT_EQ(116, pages_of(&self->tool, "abs_max"));
	EXPECT_EQ(58, pages_of(&self->tool, "abs_avg"));
	EXPECT_EQ(42, pages_of(&self->tool, "delta_avg"));
}

TEST_F(baseline, a_peak_in_the_middle_is_seen)
{
	start_held(&self->tool, "--path", "db");
	wait_for_sample(&self->tool);
	read_pages("db/100", 0, 100);
	wait_for_sample(&self->tool);
	evict_pages("db/100", 0, TO_END);
	finish(&self->tool);
	ASSERT_EQ(0, self->tool.status);
	EXPECT_EQ(100, pages_of(&self->tool, "delta_max"));
	EXPECT_GT(json_int(self->tool.json, "delta_avg"), 0);
	EXPECT_LT(pages_of(&self->tool, "delta_avg"), 100);
	EXPECT_GE(json_int(self->tool.json, "samples"), 3);
}

TEST_F(baseline, a_cgroup_and_the_machine_by_the_kernels_own_figures)
{
	/* The kernel adds each CPU's count to these figures in batches of up to 125 pages. */
	const int64_t pages = 4096, slack = 128 * sysconf(_SC_NPROCESSORS_ONLN);
	const char *cgroup = cgroup_create();

	module_unload();
	make_file("big", pages);
	start_held(&self->tool, "--cgroup", cgroup);
	cgroup_enter(cgroup);
	read_pages("big", 0, pages);
	cgroup_enter(CGROUP_ROOT);
	finish(&self->tool);
	ASSERT_EQ(0, self->tool.status);
	EXPECT_STREQ("", self->tool.err);
	EXPECT_EQ(0, pages_of(&self->tool, "initial"));
	EXPECT_LE(llabs(pages_of(&self->tool, "delta_max") - pages), slack);

	/* The first run loads the programs. A sample can be off in each direction. */
	ASSERT_EQ(0, baseline("--", "rm", "hold"));
	ASSERT_EQ(0, baseline("-J", AT_THE_END, "--", "rm", "big"));
	EXPECT_STREQ("machine", json_text(self->tool.json, "scope"));
	EXPECT_LE(llabs(pages_of(&self->tool, "delta_max") + pages), 2 * slack);
}

TEST_F(baseline, compare_and_tolerance)
{
	const char *saved;

	ASSERT_EQ(0, baseline("--path=db", "--save=kept", AT_THE_END, "--", "cksum", "db/100"));
	saved = read_text("kept");

	evict_pages("db/100", 0, TO_END);
	EXPECT_EQ(1, baseline("--path=db", "--compare=kept", "--save=kept", "--tolerance=4.9%",
			      "--bytes", AT_THE_END, "--", "cksum", "db/100", "db/5"));
	EXPECT_NE(NULL, strstr(self->tool.out, format("\ndelta_max  %lu - %lu = +%lu (+5.00%%)\n",
						      105 * PAGE_BYTES, 100 * PAGE_BYTES,
						      5 * PAGE_BYTES)));
	EXPECT_STREQ(saved, read_text("kept"));

	evict_pages("db/100", 0, TO_END);
	evict_pages("db/5", 0, TO_END);
	EXPECT_EQ(0, baseline("--path=db", "--compare=kept", "--save=kept", "--tolerance=5%", "-J",
			      AT_THE_END, "--", "cksum", "db/100", "db/5"));
	EXPECT_TRUE(json_flag(self->tool.json, "passed"));
	EXPECT_EQ(105 * PAGE_BYTES, json_int(json_tokener_parse(read_text("kept")), "delta_max"));

	EXPECT_EQ(0, baseline("--path=db", "--compare=kept", "--tolerance=0", "--", "true"));
	EXPECT_NE(NULL, strstr(self->tool.out, "(-100.00%)\n"));
	EXPECT_EQ(2, baseline("--compare=kept", "--", "true"));
	EXPECT_NE(NULL, strstr(self->tool.err, "kept' measured a path"));
}

TEST_F(baseline, a_bad_file_is_refused_before_the_command_runs)
{
	static const char *const files[][2] = {
		{ "{\"version\": 2}", "baseline 'kept': its format is version 2, newer" },
		{ "{\"version\": 1,\n\"init", "baseline 'kept': it is not valid JSON: line 2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		put("kept", files[i][0]);
		EXPECT_EQ(3, baseline("--compare=kept", "--save=kept", "--", "mkdir", "ran"));
		EXPECT_NE(NULL, strstr(self->tool.err, files[i][1]));
		EXPECT_STREQ(files[i][0], read_text("kept"));
	}
	EXPECT_EQ(3, baseline("--save=absent/kept", "--", "mkdir", "ran"));
	EXPECT_EQ(3, baseline("--path=absent", "--", "mkdir", "ran"));
	EXPECT_EQ(3, baseline("--cgroup=/absent", "--", "mkdir", "ran"));
	EXPECT_EQ(2, baseline("--tolerance=5%", "--", "mkdir", "ran"));
	EXPECT_EQ(-1, access("ran", F_OK));
}

TEST_F(baseline, a_failed_run_leaves_the_file_as_it_was)
{
	glob_t files;

	must(mkdir("small", 0755));
	must(mount("none", "small", "tmpfs", 0, format("size=%lu", PAGE_BYTES)));
	put("small/kept", "old");
	EXPECT_EQ(3, baseline("--save=small/kept", "--", "true"));
	EXPECT_NE(NULL, strstr(self->tool.err, "small/kept': No space left"));
	must(mount(NULL, "small", NULL, MS_REMOUNT, "size=1M"));

	EXPECT_EQ(3, baseline("--save=small/kept", "--", "sh", "-c", "exit 7"));
	EXPECT_NE(NULL, strstr(self->tool.err, "'sh' exited with 7"));
	EXPECT_EQ(3, baseline("--save=small/kept", "--", "sh", "-c", "kill -9 $$"));
	EXPECT_EQ(3, baseline("--save=small/kept", "--", "./absent"));

	start_tool(&self->tool, "baseline", "--save=small/kept", "sh", "-c", "echo; exec sleep 999");
	command_wait_lines(&self->tool, 1);
	must(kill(self->tool.pid, SIGTERM));
	command_finish(&self->tool);
	EXPECT_EQ(128 + SIGTERM, self->tool.status);

	/* This command takes the signal well, and exits with 0. */
	start_held(&self->tool, "--save", "small/kept");
	must(kill(self->tool.pid, SIGTERM));
	finish(&self->tool);
	EXPECT_EQ(3, self->tool.status);
	EXPECT_NE(NULL, strstr(self->tool.err, "interrupted"));

	EXPECT_STREQ("old", read_text("small/kept"));
	ASSERT_EQ(0, glob("small/*", 0, NULL, &files));
	EXPECT_EQ(1, files.gl_pathc);
}

PAGECACHE_TEST_MAIN
