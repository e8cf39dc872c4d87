// SPDX-License-Identifier: GPL-2.0
/* "size --by" and recorded curves, for workloads whose needs are known. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../../module/limits.h"
#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/patterns.h"
#include "lib/watch.h"

#define PAGES		2048
/* The code that a child of the test maps counts as needed too. */
#define PROGRAM_PAGES	768

#define size_start(tool, ...)	\
	watch_start(tool, "size", "--cgroup", self->top, "--output-all", __VA_ARGS__)

#define EXPECT_NEEDS(pages, row) do {					\
	EXPECT_LE(pages, json_pages(row, "needed"));			\
	EXPECT_GE((pages) * 5 / 4 + PROGRAM_PAGES, json_pages(row, "needed"));	\
} while (0)

static char buffer[PCT_CHUNK_PAGES * 65536];

FIXTURE(node) {
	struct scratch fs;
	const char *top;
};

FIXTURE_SETUP(node)
{
	scratch_mount(&self->fs, "ext4");
	write_text(format("/sys/class/bdi/%s/read_ahead_kb", self->fs.dev_text), "128");
	self->top = cgroup_create();
}

FIXTURE_TEARDOWN(node)
{
}

/* A cgroup and a sparse file, which takes no time to make or to read. */
struct service {
	const char *cgroup, *file;
	uint64_t pages;
};

static struct service make_service(const char *parent, struct scratch *fs, const char *name,
				   uint64_t pages)
{
	const struct service service = {
		cgroup_create_child(parent, name), scratch_path(fs, name), pages,
	};

	close(must(creat(service.file, 0600)));
	must(truncate(service.file, pages * PAGE_BYTES));
	return service;
}

/* Makes @count reads of @each pages. */
static void serve(const struct service *service, struct pattern pattern, uint64_t count,
		  uint64_t each)
{
	const pid_t pid = fork_named("work", service->cgroup);

	if (!pid) {
		const int fd = must(open(service->file, O_RDONLY));

		/* A huge page for the buffer would come and go between the tool's samples of memory. */
		must(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
		pattern.pages = service->pages / each;
		posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
		while (count--)
			must(pread(fd, buffer, each * PAGE_BYTES,
				   pattern_next(&pattern) * each * PAGE_BYTES));
		_exit(0);
	}
	reap(pid);
}

static void loop(const struct service *service, uint64_t passes)
{
	serve(service, (struct pattern){ PATTERN_LOOP }, passes * service->pages / 16, 16);
}

static json_object *row_of(json_object *report, const struct service *service)
{
	return watch_row(report, "cgroup", cgroup_name(service->cgroup));
}

TEST_F(node, more_workloads_than_counters_each_get_their_own_need)
{
	struct service services[PCT_COUNTERS_MAX + 2];
	struct command tool;
	json_object *report;

	for (size_t i = 0; i < ARRAY_SIZE(services); i++)
		services[i] = make_service(self->top, &self->fs, format("%zu", i), (i + 1) * PAGES / 8);
	size_start(&tool, "--by", "cgroup", "--path", self->fs.dir);
	for (size_t i = 0; i < ARRAY_SIZE(services); i++)
		loop(&services[i], 4);
	report = watch_finish(&tool);
	EXPECT_EQ(ARRAY_SIZE(services), report_rows(report));
	for (size_t i = 0; i < ARRAY_SIZE(services); i++) {
		EXPECT_EQ(services[i].pages, json_pages(row_of(report, &services[i]), "needed"));
		/* --path leaves out some of what a cgroup does. */
		EXPECT_TRUE(json_is_null(row_of(report, &services[i]), "limit"));
	}
}

TEST_F(node, a_small_workload_beside_a_large_one_gets_a_limit_that_holds)
{
	const struct service services[] = {
		make_service(self->top, &self->fs, "small", PAGES / 4),
		make_service(self->top, &self->fs, "large", 16 * PAGES),
	};
	uint64_t cached_before[ARRAY_SIZE(services)];
	struct command tool;
	json_object *report;

	cgroup_set(services[0].cgroup, "memory.high", "1G");
	size_start(&tool, "--by", "cgroup");
	loop(&services[1], 3);
	loop(&services[0], 8);
	/* memory.stat lags by up to two seconds, so it can still rise while the tool reads it. */
	for (size_t i = 0; i < ARRAY_SIZE(services); i++)
		cached_before[i] = cgroup_stat(services[i].cgroup, "file");
	report = watch_finish(&tool);
	EXPECT_EQ(1 << 30, json_int(row_of(report, services), "memory_high"));
	for (const struct service *at = services; at < services + ARRAY_SIZE(services); at++) {
		json_object *row = row_of(report, at);

		EXPECT_NEEDS(at->pages * 15 / 16, row);
		EXPECT_TRUE(json_is_null(row, "memory_max"));
		EXPECT_LE(cached_before[at - services], json_int(row, "cached"));
		EXPECT_GE(cgroup_stat(at->cgroup, "file"), json_int(row, "cached"));
		cgroup_set(at->cgroup, "memory.max", format("%ld", json_int(row, "limit")));
		evict_pages(at->file, 0, TO_END);
		loop(at, 3);
		EXPECT_EQ(0, cgroup_stat(at->cgroup, "workingset_refault_file"));
	}
}

TEST_F(node, the_first_report_knows_that_a_workload_is_short_of_memory)
{
	const struct service service = make_service(self->top, &self->fs, "short", 8 * PAGES);
	struct command each, one;
	json_object *row;

	cgroup_set(service.cgroup, "memory.max", format("%lu", 2 * PAGES * PAGE_BYTES));
	loop(&service, 1);
	size_start(&each, "--by", "cgroup");
	watch_start(&one, "size", "--cgroup", service.cgroup);
	/* Too few to touch as much as it has. */
	serve(&service, (struct pattern){ PATTERN_UNIFORM }, PAGES, 1);
	row = row_of(watch_finish(&each), &service);
	EXPECT_EQ(2 * PAGES, json_pages(row, "memory_max"));
	EXPECT_FALSE(json_flag(row, "settled"));
	EXPECT_LT(5 * PAGES, json_pages(row, "needed"));
	EXPECT_GT(10 * PAGES, json_pages(row, "needed"));
	EXPECT_LT(5 * PAGES, json_pages(report_total(watch_finish(&one)), "needed"));
}

TEST_F(node, a_growing_workload_keeps_its_cache_before_the_model_has_settled)
{
	const struct service service = make_service(self->top, &self->fs, "growing", 8 * PAGES);
	struct command tool;
	json_object *row;

	loop(&(struct service){ service.cgroup, service.file, 4 * PAGES }, 1);
	size_start(&tool, "--by", "cgroup");
	serve(&service, (struct pattern){ PATTERN_UNIFORM }, PAGES, 1);
	row = row_of(watch_finish(&tool), &service);
	EXPECT_FALSE(json_flag(row, "settled"));
	EXPECT_STREQ("lower", json_text(row, "bound") ?: "none");
	EXPECT_LT(json_int(row, "cached"), json_int(row, "limit"));
}

TEST_F(node, an_idle_workload_keeps_its_cache_and_a_writer_does_not)
{
	const struct service idle = make_service(self->top, &self->fs, "idle", PAGES);
	const struct service writer = make_service(self->top, &self->fs, "writer", 0);
	struct command tool;
	json_object *row;
	pid_t pid;

	loop(&idle, 1);
	size_start(&tool, "--by", "cgroup");
	pid = fork_named("work", writer.cgroup);
	if (!pid) {
		const int fd = must(open(writer.file, O_WRONLY));

		for (int i = 0; i < 4 * PAGES / 16; i++)
			must(write(fd, buffer, 16 * PAGE_BYTES));
		_exit(0);
	}
	reap(pid);
	row = row_of(watch_finish(&tool), &idle);
	EXPECT_EQ(0, json_int(row, "needed"));
	EXPECT_STREQ("lower", json_text(row, "bound"));
	EXPECT_LT(PAGES, json_pages(row, "limit"));
	EXPECT_TRUE(json_is_null(row, "saves"));
	row = row_of(tool.json, &writer);
	EXPECT_LE(4 * PAGES, json_pages(row, "cached"));
	EXPECT_GT(PAGES, json_pages(row, "needed"));
	EXPECT_LT(json_int(row, "needed"), json_int(row, "limit"));
}

/* One pass needs no cache, so only a model that has seen both passes finds the need. */
TEST_F(node, a_workload_that_restarts_keeps_its_model)
{
	const struct service service = make_service(self->top, &self->fs, "db", PAGES);
	struct command tool;

	size_start(&tool, "--by", "cgroup");
	loop(&service, 1);
	cgroup_remove(service.cgroup);
	evict_pages(service.file, 0, TO_END);
	cgroup_create_child(self->top, "db");
	loop(&service, 1);
	EXPECT_EQ(1, report_rows(watch_finish(&tool)));
	EXPECT_NEEDS(PAGES, row_of(tool.json, &service));
}

/* The stopped tool pays no debt, so the busy workload is soon skipped. */
TEST_F(node, a_busy_workload_is_sampled_in_bursts_and_others_are_not_affected)
{
	const struct service busy = make_service(self->top, &self->fs, "busy", PAGES);
	const struct service quiet = make_service(self->top, &self->fs, "quiet", PAGES);
	struct command tool;

	size_start(&tool, "--by", "cgroup", "--path", self->fs.dir, "--at",
		   format("%lu", PAGES / 4 * PAGE_BYTES));
	must(kill(tool.pid, SIGSTOP));
	loop(&busy, 400);
	loop(&quiet, 4);
	must(kill(tool.pid, SIGCONT));
	watch_finish(&tool);
	EXPECT_EQ(4 * PAGES, json_pages(row_of(tool.json, &quiet), "loaded"));
	EXPECT_LT(396 * PAGES, json_pages(row_of(tool.json, &busy), "loaded"));
	EXPECT_GT(404 * PAGES, json_pages(row_of(tool.json, &busy), "loaded"));
}

TEST_F(node, a_total_goes_to_the_workload_that_gains_from_it)
{
	const struct service hot = make_service(self->top, &self->fs, "hot", PAGES);
	const struct service scan = make_service(self->top, &self->fs, "scan", 8 * PAGES);
	struct command tool;
	int64_t sum;

	size_start(&tool, "--by", "cgroup", "--total", format("%lu", 3 * PAGES * PAGE_BYTES));
	loop(&scan, 2);
	loop(&hot, 8);
	watch_finish(&tool);
	EXPECT_LE(json_int(row_of(tool.json, &hot), "limit"), json_int(row_of(tool.json, &hot), "share"));
	sum = json_pages(row_of(tool.json, &hot), "share") + json_pages(row_of(tool.json, &scan), "share");
	EXPECT_GE(3 * PAGES, sum);
	EXPECT_LE(3 * PAGES - 2, sum);
	EXPECT_EQ(2, run_tool(&tool, "size", "--by", "cgroup", "--cgroup", self->top, "--total", "1M"));
	EXPECT_NE(NULL, strstr(tool.err, "--total must be at least"));
}

static void start_recorder(struct command *tool, const char *const argv[])
{
	command_start(tool, argv, NULL, NULL);
	watch_await_poll(tool->pid);
}

static void stop_recorder(struct command *tool)
{
	must(kill(tool->pid, SIGTERM));
	command_finish(tool);
	if (tool->status)
		die("the recorder failed: %s", tool->err);
}

TEST_F(node, a_recording_has_the_needs_and_leaves_mappings_alone)
{
	const struct service reader = make_service(self->top, &self->fs, "reader", PAGES);
	const struct service mapper = make_service(self->top, &self->fs, "mapper", 2 * PAGES);
	const char *file = scratch_path(&self->fs, "recording");
	const int fd = must(open(mapper.file, O_RDONLY));
	char *map = mmap(NULL, mapper.pages * PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	struct command tool;

	forbid_huge_pages(map, mapper.pages * PAGE_BYTES);
	cgroup_set(reader.cgroup, "memory.max", "1G");
	cgroup_enter(mapper.cgroup);
	must(madvise(map, mapper.pages * PAGE_BYTES, MADV_POPULATE_READ));
	start_recorder(&tool, ARGV(tool_path(), "record", "-d", "3600", file));
	loop(&reader, 3);
	stop_recorder(&tool);
	EXPECT_EQ(mapper.pages, pages_present(map, mapper.pages));

	EXPECT_EQ(0, run_tool(&tool, "size", "--from", file, "-J", "--cgroup", reader.cgroup));
	EXPECT_NEEDS(PAGES, row_of(tool.json, &reader));
	EXPECT_EQ(1 << 30, json_int(row_of(tool.json, &reader), "memory_max"));
	EXPECT_EQ(3, run_tool(&tool, "size", "--from", file, "-J", "--cgroup", mapper.cgroup));
	EXPECT_NE(NULL, strstr(tool.err, "it is mapped, and counts as always in use"));
	EXPECT_LE(mapper.pages * 7 / 8, json_pages(row_of(tool.json, &mapper), "needed"));

	start_recorder(&tool, ARGV(tool_path(), "record", "-d", "3600", "--overhead", "100%", file));
	EXPECT_GT(mapper.pages, pages_present(map, mapper.pages));
	stop_recorder(&tool);
	cgroup_enter(CGROUP_ROOT);
	munmap(map, mapper.pages * PAGE_BYTES);
	close(fd);
}

TEST_F(node, too_many_idle_cgroups_spoil_neither_a_busy_one_nor_the_other_views)
{
	const struct service reader = make_service(self->top, &self->fs, "reader", PAGES);
	const char *idle = cgroup_create_child(self->top, "idle");
	const char *file = scratch_path(&self->fs, "recording");
	struct command tool;

	/* They have no memory controller, which is quicker, and their names sort first. */
	for (int i = 0; i < 1300; i++)
		must(mkdir(format("%s/%d", idle, i), 0755));
	start_recorder(&tool, ARGV(tool_path(), "record", "-d", "3600", "--cgroup", self->top, file));
	loop(&reader, 3);
	stop_recorder(&tool);
	EXPECT_EQ(0, run_tool(&tool, "cgroup", "--from", file, "-J"));
	EXPECT_EQ(3, run_tool(&tool, "size", "--from", file, "-J"));
	EXPECT_NE(NULL, strstr(tool.err, "there were too many workloads"));
	EXPECT_NEEDS(PAGES, row_of(tool.json, &reader));
}

PAGECACHE_TEST_MAIN
