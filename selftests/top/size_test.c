// SPDX-License-Identifier: GPL-2.0
/* What "size" predicts, against work whose misses are known, and against a real memory.max. */
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../../module/limits.h"
#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/patterns.h"
#include "lib/watch.h"

#define PAGES		1024
#define PASSES		4

#define size_start(tool, ...)	watch_start(tool, "size", "--at", sizes(), __VA_ARGS__)
#define NO_BOUND		"--overhead", "100%"

static char page[65536];

FIXTURE(work) {
	struct scratch fs;
	const char *file;
};

FIXTURE_SETUP(work)
{
	scratch_mount(&self->fs, "ext4");
	self->file = scratch_path(&self->fs, "file");
	make_file(self->file, PAGES);
}

FIXTURE_TEARDOWN(work)
{
}

/* Half of the file, and twice it. */
static const char *sizes(void)
{
	return format("%lu,%lu", PAGES / 2 * PAGE_BYTES, 2 * PAGES * PAGE_BYTES);
}

static uint64_t loaded(json_object *report, size_t row)
{
	return json_pages(report_row(report, row), "loaded");
}

static uint64_t total(json_object *report, const char *key)
{
	return json_pages(report_total(report), key);
}

static void read_in_a_loop(const char *file, int passes)
{
	while (passes--)
		read_pages(file, 0, PAGES);
}

static char *map_file(const char *file, int flags)
{
	const int fd = must(open(file, O_RDWR));
	char *map = mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);

	close(fd);
	forbid_huge_pages(map, PAGES * PAGE_BYTES);
	must(madvise(map, PAGES * PAGE_BYTES, MADV_RANDOM));
	return map;
}

/* It lets the module's worker have the CPU, however the scheduler would decide. */
static void use_in_a_loop(const char *map, int passes)
{
	for (uint64_t i = 0; i < passes * PAGES; i++) {
		peek(map + i % PAGES * PAGE_BYTES);
		while (i % 64 == 0 && pages_present(map, PAGES) > PAGES / 8)
			usleep(1000);
	}
}

static json_object *finish_incomplete(struct command *tool, const char *why)
{
	must(kill(tool->pid, SIGTERM));
	command_finish(tool);
	return incomplete_report(tool, why);
}

TEST_F(work, a_loop_is_loaded_once_if_it_fits_and_each_time_if_not)
{
	struct command cold, warm;
	json_object *report;

	size_start(&cold, "--path", self->file, "-o", "+limit,waited");
	read_in_a_loop(self->file, PASSES);
	report = watch_finish(&cold);
	EXPECT_EQ(PASSES * PAGES, loaded(report, 0));
	EXPECT_EQ(0, json_number(report_row(report, 0), "hit_ratio"));
	EXPECT_EQ(PAGES, loaded(report, 1));
	EXPECT_EQ(0.75, json_number(report_row(report, 1), "hit_ratio"));
	EXPECT_TRUE(json_is_null(report_row(report, 1), "limit"));
	EXPECT_FALSE(json_is_null(report_row(report, 1), "waited"));
	EXPECT_EQ(PAGES, total(report, "touched"));
	EXPECT_EQ(PAGES, total(report, "needed"));
	EXPECT_EQ(mincore_pages(self->file), total(report, "measured_loaded"));
	EXPECT_EQ(0.75, json_number(report_total(report), "measured_hit_ratio"));
	EXPECT_TRUE(json_flag(report_total(report), "settled"));

	size_start(&warm, "--path", self->file, "-o", "+waited");
	read_in_a_loop(self->file, PASSES);
	report = watch_finish(&warm);
	EXPECT_EQ(PAGES, loaded(report, 1));
	EXPECT_EQ(0, total(report, "measured_loaded"));
	EXPECT_TRUE(json_is_null(report_row(report, 1), "waited"));
	EXPECT_FALSE(json_flag(report_total(report), "settled"));
}

/* The window is taken from the disk when the file is opened. */
static void scan_with_readahead(const struct scratch *fs, const char *file, uint64_t pages)
{
	const char *setting = format("/sys/class/bdi/%s/read_ahead_kb", fs->dev_text);
	const char *before = read_text(setting);

	write_text(setting, format("%lu", pages * PAGE_BYTES / 1024));
	read_file(file, PAGE_BYTES);
	write_text(setting, before);
}

TEST_F(work, readahead_that_the_model_lacks_is_reported_if_it_can_push_other_pages_out)
{
	const char *hot = scratch_path(&self->fs, "hot");
	struct command tool;

	make_file(hot, PAGES);
	size_start(&tool, "--path", self->fs.dir);
	scan_with_readahead(&self->fs, self->file, 4 * PCT_CHUNK_PAGES);
	watch_finish(&tool);

	size_start(&tool, "--path", self->fs.dir);
	scan_with_readahead(&self->fs, self->file, PCT_CHUNK_PAGES);
	read_pages(hot, 0, PAGES);
	watch_finish(&tool);

	size_start(&tool, "--path", self->fs.dir);
	scan_with_readahead(&self->fs, self->file, 4 * PCT_CHUNK_PAGES);
	read_pages(hot, 0, PAGES);
	finish_incomplete(&tool, "a scan reads more ahead than the model does");
}

TEST_F(work, writes_take_room_and_load_only_the_pages_that_they_change_in_part)
{
	const char *other = scratch_path(&self->fs, "other");
	const int fd = must(open(self->file, O_WRONLY));
	struct command tool;
	json_object *report;

	make_file(other, PAGES / 4);
	size_start(&tool, "--path", self->fs.dir, "-p", format("%d", getpid()));
	read_pages(other, 0, PAGES / 4);
	for (int i = 0; i < PAGES; i++)
		must(pwrite(fd, page, i < 10 ? 100 : PAGE_BYTES, i * PAGE_BYTES));
	read_pages(other, 0, PAGES / 4);
	report = watch_finish(&tool);
	close(fd);
	EXPECT_EQ(2 * PAGES / 4 + 10, loaded(report, 0));
	EXPECT_EQ(PAGES / 4 + 10, loaded(report, 1));
	EXPECT_EQ(PAGES / 4 + 10, total(report, "measured_loaded"));
	EXPECT_EQ(PAGES + PAGES / 4, total(report, "touched"));
}

TEST_F(work, what_is_deleted_truncated_or_dropped_frees_its_room)
{
	const char *passing = scratch_path(&self->fs, "passing");
	struct command tool;
	json_object *report;

	size_start(&tool, "--path", self->fs.dir, "-p", format("%d", getpid()));
	for (int round = 0; round < 12; round++) {
		const int fd = must(open(passing, O_WRONLY | O_CREAT, 0600));

		read_pages(self->file, 0, PAGES / 8);
		for (int i = 0; i < PAGES / 4; i++)
			must(pwrite(fd, page, PAGE_BYTES, (round * PAGES + i) * PAGE_BYTES));
		close(fd);
		if (round % 3 == 2)
			evict_pages(passing, 0, TO_END);
		else
			must(round % 3 ? unlink(passing) : truncate(passing, 0));
	}
	report = watch_finish(&tool);
	EXPECT_EQ(PAGES / 8, loaded(report, 0));
	EXPECT_EQ(PAGES / 8 + 12 * PAGES / 4, total(report, "touched"));
	EXPECT_GE(PAGES / 8 + PAGES / 4, total(report, "needed"));
}

TEST_F(work, only_the_selected_work_counts)
{
	const char *cgroup = cgroup_create(), *other = scratch_path(&self->fs, "other");
	struct command by_cgroup, by_path;
	json_object *report;

	make_file(other, 8 * PAGES);
	size_start(&by_cgroup, "--cgroup", cgroup, "-o", "+limit");
	size_start(&by_path, "--path", self->file);
	read_in_cgroup(cgroup_create_child(cgroup, "below"), self->file);
	read_pages(other, 0, 8 * PAGES);
	EXPECT_EQ(PAGES, total(watch_finish(&by_path), "touched"));
	report = watch_finish(&by_cgroup);
	/* The child's code comes on top. */
	EXPECT_LE(PAGES, total(report, "touched"));
	EXPECT_GT(2 * PAGES, total(report, "touched"));
	EXPECT_LT(2 * PAGES, json_pages(report_row(report, 1), "limit"));
}

TEST_F(work, no_lookups_give_a_message_and_no_curve)
{
	struct command tool;

	size_start(&tool, "--path", self->file);
	EXPECT_EQ(0, report_rows(finish_incomplete(&tool, "made no lookups")));
	EXPECT_TRUE(json_is_null(report_total(tool.json), "needed"));
}

TEST_F(work, each_use_of_a_mapping_is_seen_also_if_it_was_mapped_before)
{
	const char *map = map_file(self->file, MAP_SHARED);
	struct command tool;
	json_object *report;

	for (int i = 0; i < PAGES; i++)
		peek(map + i * PAGE_BYTES);
	ASSERT_EQ(PAGES, pages_present(map, PAGES));
	size_start(&tool, "--path", self->file, "-p", format("%d", getpid()), "-o", "+hit_ratio_exact",
		   NO_BOUND);
	ASSERT_EQ(0, pages_present(map, PAGES));
	EXPECT_EQ(PAGES, mincore_pages(self->file));
	use_in_a_loop(map, PASSES);
	report = watch_finish(&tool);
	EXPECT_EQ(PAGES, total(report, "touched"));
	EXPECT_EQ(PAGES, loaded(report, 1));
	/* Reclaim spares a mapped page once, so a part of the loop stays. */
	EXPECT_LE(PAGES + (PASSES - 1) * PAGES / 2, loaded(report, 0));
	EXPECT_GE(PASSES * PAGES, loaded(report, 0));
	EXPECT_FALSE(json_flag(report_row(report, 0), "hit_ratio_exact"));
	munmap((void *)map, PAGES * PAGE_BYTES);
}

TEST_F(work, a_private_mapping_in_two_parts_is_not_taken_for_a_program)
{
	char *map = map_file(self->file, MAP_PRIVATE);
	struct command tool;

	must(mprotect(map, PAGES / 2 * PAGE_BYTES, PROT_READ));
	size_start(&tool, "--path", self->file, "-p", format("%d", getpid()), NO_BOUND);
	use_in_a_loop(map, PASSES);
	EXPECT_LE(PAGES + (PASSES - 1) * PAGES / 2, loaded(watch_finish(&tool), 0));
	munmap(map, PAGES * PAGE_BYTES);
}

/* Since Linux 6.18, a fault maps a whole folio, and XFS gives a large write a large folio. */
TEST(a_mapping_of_large_folios_is_seen_in_every_pass)
{
	static char block[16 * sizeof(page)];
	struct command tool;
	struct scratch fs;
	const char *file;
	char *map;
	int fd;

	scratch_mount(&fs, "xfs");
	file = scratch_path(&fs, "file");
	fd = must(open(file, O_WRONLY | O_CREAT, 0600));
	for (int i = 0; i < PAGES / 16; i++)
		must(write(fd, block, 16 * PAGE_BYTES));
	close(fd);
	map = map_file(file, MAP_SHARED);
	size_start(&tool, "--path", file, "-p", format("%d", getpid()), NO_BOUND);
	use_in_a_loop(map, PASSES);
	watch_finish(&tool);
	EXPECT_EQ(PAGES, total(tool.json, "touched"));
	EXPECT_EQ(PAGES, loaded(tool.json, 1));
	EXPECT_LE(PAGES + (PASSES - 1) * PAGES / 2, loaded(tool.json, 0));

	/* One page of each folio: the others are not taken for used. */
	size_start(&tool, "--path", file, "-p", format("%d", getpid()), NO_BOUND);
	for (int i = 5; i < PAGES; i += 16)
		peek(map + i * PAGE_BYTES);
	must(kill(tool.pid, SIGTERM));
	command_finish(&tool);
	EXPECT_EQ(PAGES / 16, total(tool.json, "touched"));
	EXPECT_EQ(PAGES / 16, loaded(tool.json, 1));
	munmap(map, PAGES * PAGE_BYTES);
}

static long faults_of_a_pass(const char *map)
{
	struct rusage before, after;

	must(getrusage(RUSAGE_SELF, &before));
	for (int i = 0; i < PAGES; i++)
		peek(map + i * PAGE_BYTES);
	must(getrusage(RUSAGE_SELF, &after));
	return after.ru_minflt - before.ru_minflt;
}

static void await_idle_worker(void)
{
	struct command pgrep;

	while (!run_command(&pgrep, "pgrep", "--runstates", "R,D", "-x", "pagecache_unmap"))
		;
}

/* Whether a loop over @map stops faulting within @passes, and not just until the worker runs. */
static bool stops_faulting(const char *map, int passes)
{
	while (passes--) {
		if (faults_of_a_pass(map))
			continue;
		await_idle_worker();
		if (!faults_of_a_pass(map))
			return true;
	}
	return false;
}

/*
 * No machine is so fast that a burst of the default budget pays for 100 passes. The slowdown
 * itself is measured by the benchmark sizing-overhead.
 */
TEST_F(work, a_busy_mapping_is_left_mapped_and_the_report_says_how_much)
{
	const char *map = map_file(self->file, MAP_SHARED);
	struct command tool;

	size_start(&tool, "--path", self->file);
	EXPECT_TRUE(stops_faulting(map, 100));
	finish_incomplete(&tool, "stayed mapped to keep within --overhead");
	/* The newest faults' pages stay mapped in any case. */
	EXPECT_LE(PAGES - 2 * PCT_MAPPED_KEPT, total(tool.json, "throttled"));
	EXPECT_GE(PAGES, total(tool.json, "throttled"));
	EXPECT_EQ(PAGES, total(tool.json, "needed"));

	size_start(&tool, "--path", self->file, NO_BOUND);
	EXPECT_FALSE(stops_faulting(map, PASSES));
	EXPECT_EQ(0, total(watch_finish(&tool), "throttled"));
	munmap((void *)map, PAGES * PAGE_BYTES);
}

/*
 * So small a budget leaves each process only its 32 free faults. Those suffice for each child's
 * 12 pages, but not for the parent, which maps the pages of them all.
 */
TEST_F(work, a_process_that_is_not_sampled_has_a_budget_too)
{
	const char *cgroup = cgroup_create();
	char *map = map_file(self->file, MAP_SHARED);
	const size_t part = 12 * PAGE_BYTES;
	struct command tool;
	pid_t children[24];

	size_start(&tool, "--path", self->file, "--cgroup", cgroup, "--overhead", "0.0001%");
	faults_of_a_pass(map);
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		children[i] = fork_named("work", NULL);
		if (!children[i]) {
			munmap(map, i * part);
			must(munmap(map + (i + 1) * part, PAGES * PAGE_BYTES - (i + 1) * part));
			cgroup_enter(cgroup);
			for (size_t offset = 0; offset < part; offset += PAGE_BYTES)
				peek(map + i * part + offset);
			raise(SIGSTOP);
		}
		must(waitpid(children[i], NULL, WUNTRACED));
	}
	await_idle_worker();
	EXPECT_LE(PAGES - 32 - 12, pages_present(map, PAGES));
	must(kill(tool.pid, SIGTERM));
	command_finish(&tool);
	EXPECT_LT(0, total(tool.json, "throttled"));
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		must(kill(children[i], SIGKILL));
		must(waitpid(children[i], NULL, 0));
	}
	munmap(map, PAGES * PAGE_BYTES);
}

TEST_F(work, a_large_mapping_thins_the_sample_only_if_it_is_of_the_work)
{
	const char *large = scratch_path(&self->fs, "large");
	const int fd = must(open(large, O_RDWR | O_CREAT, 0600));
	const uint64_t pages = 5 * PCT_SWEEP_PAGES / 4;
	struct command tool;
	void *map;

	must(ftruncate(fd, pages * PAGE_BYTES));
	map = mmap(NULL, pages * PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	forbid_huge_pages(map, pages * PAGE_BYTES);
	must(madvise(map, pages * PAGE_BYTES, MADV_POPULATE_READ));
	size_start(&tool, "--path", self->file);
	read_in_a_loop(self->file, 2);
	EXPECT_EQ(PAGES, total(watch_finish(&tool), "needed"));
	EXPECT_EQ(pages, pages_present(map, pages));

	size_start(&tool, "--path", large, NO_BOUND);
	while (pages_present(map, pages) > 0.51 * pages)
		usleep(10000);
	finish_incomplete(&tool, "made no lookups");
	EXPECT_LT(0.49 * pages, pages_present(map, pages));
	munmap(map, pages * PAGE_BYTES);
	close(fd);
}

TEST_F(work, unmapping_keeps_what_a_program_wrote)
{
	char *shared = map_file(self->file, MAP_SHARED), *private = map_file(self->file, MAP_PRIVATE);
	const int fd = must(open(self->file, O_RDONLY));
	struct command tool;

	for (int i = 0; i < PAGES; i++) {
		shared[i * PAGE_BYTES] = 1;
		private[i * PAGE_BYTES + 1] = 'p';
	}
	size_start(&tool, "-p", format("%d", getpid()), NO_BOUND);
	EXPECT_EQ(0, pages_present(shared, PAGES));
	for (int i = 0; i < PASSES * PAGES; i++)
		shared[i % PAGES * PAGE_BYTES]++;
	must(kill(tool.pid, SIGTERM));
	command_finish(&tool);
	EXPECT_EQ(PAGES, pages_present(private, PAGES));
	munmap(shared, PAGES * PAGE_BYTES);
	evict_pages(self->file, 0, TO_END);
	for (int i = 0; i < PAGES; i++) {
		must(pread(fd, page, 2, i * PAGE_BYTES));
		ASSERT_EQ(1 + PASSES, page[0]);
		ASSERT_EQ('p', private[i * PAGE_BYTES + 1]);
	}
	munmap(private, PAGES * PAGE_BYTES);
	close(fd);
}

TEST_F(work, locked_pages_stay_mapped_and_are_said_to_be_unseen)
{
	const char *locked = map_file(self->file, MAP_SHARED), *beside = map_file(self->file, MAP_SHARED);
	struct command tool;

	/* Or a page could stay in another CPU's batch, and not show as locked yet. */
	run_on_cpu(0, 0);
	must(mlock(locked, PAGES / 2 * PAGE_BYTES));
	size_start(&tool, "--path", self->file, "-p", format("%d", getpid()), NO_BOUND);
	for (int i = 0; i < PASSES * PAGES; i++)
		peek(beside + i % PAGES * PAGE_BYTES);
	EXPECT_EQ(PAGES / 2, pages_present(locked, PAGES / 2));
	finish_incomplete(&tool, format("uncertain about %.1fM: it is mapped, and locked",
					PAGES / 2 * PAGE_BYTES / 1048576.0));
	EXPECT_EQ(PAGES / 2, json_pages(report_total(ls_json(self->file, "-o", "locked")), "locked"));
	munmap((void *)locked, PAGES * PAGE_BYTES);
	munmap((void *)beside, PAGES * PAGE_BYTES);
}

TEST_F(work, pages_that_another_process_locks_meanwhile_are_mapped_for_it)
{
	const char *map = map_file(self->file, MAP_SHARED);
	const pid_t pid = fork_named("work", NULL);
	struct command tool;

	while (!pid)
		faults_of_a_pass(map);
	size_start(&tool, "--path", self->file, "-p", format("%d", pid), NO_BOUND);
	for (int round = 0; round < 32; round++) {
		const char *part = map + round % 4 * (PAGES / 4) * PAGE_BYTES;

		must(mlock(part, PAGES / 4 * PAGE_BYTES));
		/* An unmapping that crossed the call is undone by the module, not by a use. */
		while (pages_present(part, PAGES / 4) < PAGES / 4)
			usleep(1000);
		must(munlock(part, PAGES / 4 * PAGE_BYTES));
	}
	must(kill(pid, SIGKILL));
	must(waitpid(pid, NULL, 0));
	must(kill(tool.pid, SIGTERM));
	command_finish(&tool);
	munmap((void *)map, PAGES * PAGE_BYTES);
}

TEST_F(work, the_mappings_of_other_work_are_left_alone_and_all_with_no_unmap)
{
	const char *map = map_file(self->file, MAP_SHARED);
	struct command other, spared;

	size_start(&other, "--cgroup", cgroup_create());
	size_start(&spared, "--path", self->file, "--no-unmap");
	for (int i = 0; i < PAGES; i++)
		peek(map + i * PAGE_BYTES);
	finish_incomplete(&other, "made no lookups");
	finish_incomplete(&spared, format("uncertain about %.1fM", PAGES * PAGE_BYTES / 1048576.0));
	EXPECT_EQ(PAGES, pages_present(map, PAGES));
	munmap((void *)map, PAGES * PAGE_BYTES);
}

TEST_F(work, a_stopped_tool_loses_no_use_in_silence)
{
	const int fd = must(open(self->file, O_RDONLY));
	struct command tool;

	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	watch_start(&tool, "size", "--path", self->file, "--at", format("%lu", PAGES / 4 * PAGE_BYTES));
	must(kill(tool.pid, SIGSTOP));
	for (int i = 0; i < 5 * PCT_SAMPLES_MAX / 2; i++)
		must(pread(fd, page, 1, i * 2 % PAGES * PAGE_BYTES));
	close(fd);
	must(kill(tool.pid, SIGCONT));
	finish_incomplete(&tool, "overflowed the sample buffer");
	EXPECT_EQ(PAGES / 2, total(tool.json, "touched"));
	EXPECT_GT(0.02, json_number(report_row(tool.json, 0), "hit_ratio"));
}

static void use_pages_under(const char *cgroup, const char *file, struct pattern pattern,
			    uint64_t uses)
{
	const pid_t pid = fork_named("work", cgroup);

	if (!pid) {
		const int fd = must(open(file, O_RDONLY));

		posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
		while (pattern.step < uses)
			must(pread(fd, page, PAGE_BYTES, pattern_next(&pattern) * PAGE_BYTES));
		_exit(0);
	}
	reap(pid);
}

/* Returns the hit ratio under a limit of @pages, and in *@predicted that of "size". */
static double hit_ratio_under(const char *file, struct pattern pattern, uint64_t uses,
			      uint64_t pages, double *predicted)
{
	const char *cgroup = cgroup_create(), *size = format("%lu", pages * PAGE_BYTES);
	struct command view, tool;

	cgroup_set(cgroup, "memory.max", size);
	watch_start(&view, "file", "--path", file);
	watch_start(&tool, "size", "--path", file, "--at", size);
	use_pages_under(cgroup, file, pattern, uses);
	*predicted = json_number(report_row(watch_finish(&tool), 0), "hit_ratio");
	return json_number(report_total(watch_finish(&view)), "hit_ratio");
}

/* Enough to be sampled. The benchmark has more works and sizes, and readahead. */
TEST_F(work, a_forecast_holds_under_a_real_limit)
{
	const struct pattern pattern = { PATTERN_ZIPF, 10 * PAGES };
	const char *large = scratch_path(&self->fs, "large");
	double measured, predicted;

	make_file(large, pattern.pages);
	measured = hit_ratio_under(large, pattern, 2 * pattern.pages, 3 * PAGES, &predicted);
	TH_LOG("measured %f, predicted %f", measured, predicted);
	EXPECT_GT(0.04, fabs(predicted - measured));
	/* With ample memory it is 0.69. */
	EXPECT_GT(0.64, measured);
}

/*
 * The two versions of MGLRU differ by 8 points here, so this fails if the wrong one is chosen.
 * The tolerance is for the part of the limit that is not cache, about 100 pages.
 */
TEST_F(work, a_forecast_holds_for_a_hot_set_beside_a_scan)
{
	const struct pattern pattern = { PATTERN_SCAN, 4 * PAGES };
	const char *sparse = scratch_path(&self->fs, "sparse");
	double measured, predicted;

	close(must(creat(sparse, 0600)));
	must(truncate(sparse, pattern.pages * PAGE_BYTES));
	measured = hit_ratio_under(sparse, pattern, 32 * PAGES, 11 * PAGES / 8, &predicted);
	TH_LOG("measured %f, predicted %f", measured, predicted);
	EXPECT_GT(0.04, fabs(predicted - measured));
}

TEST_F(work, a_command_gets_one_report_with_its_other_memory_in_the_limit)
{
	/* The dd outlives it, with a full buffer, so that no look at their memory can come too early. */
	const char *hog = "exec 3< <(dd if=/dev/zero bs=8M count=1 2>&-); head -c1 <&3 >/dev/null";
	const char *script = format("%s; cat %s %s >/dev/null; sleep inf & echo $!; exit 7", hog,
				    self->file, self->file);
	struct command tool;
	json_object *report;

	if (access("/proc/thread-self/children", F_OK))
		SKIP(return, "this kernel lacks CONFIG_PROC_CHILDREN, so a command has no limit");
	EXPECT_EQ(7, run_tool(&tool, "size", "-J", "--path", self->file, "--at", sizes(), "-o", "+limit",
			      "--", "bash", "-c", script));
	ASSERT_LT(1, atoi(tool.out));
	must(kill(atoi(tool.out), SIGKILL));
	report = report_parse(tool.err);
	ASSERT_NE(NULL, report);
	EXPECT_EQ(PAGES, loaded(report, 1));
	EXPECT_LT(2 * PAGES * PAGE_BYTES + (8 << 20), json_int(report_row(report, 1), "limit"));
	EXPECT_TRUE(json_flag(report_total(report), "settled"));
}

PAGECACHE_TEST_MAIN
