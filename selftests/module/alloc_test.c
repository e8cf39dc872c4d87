// SPDX-License-Identifier: GPL-2.0
/* The module's own memory: every allocation is traced and freed, and may fail. */
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/lib.h"
#include "lib/counter.h"

#define KIB		1024
#define MIB		(1024 * KIB)
#define FAIL_NTH	"/proc/thread-self/fail-nth"
#define FAILSLAB	"/sys/kernel/debug/failslab"
#define MIN_ORDER	"/sys/kernel/debug/fail_page_alloc/min-order"

static void trace_memory(struct trace *trace)
{
	trace_open(trace);
	write_text(format("%s/trace_clock", trace->dir), "counter");
	trace_enable(trace, "pagecache_trace");
}

/* Pairs each allocation with its release. Returns the most bytes that were live at once. */
static uint64_t peak_of_pairs(struct trace *trace)
{
	static const struct event *live[1024];
	uint64_t bytes = 0, peak = 0;
	size_t count = 0, n;

	trace_collect(trace);
	for (const struct event *event = trace->events; event < trace->events + trace->count;
	     event++) {
		uint64_t size = event_number(event, "size");

		if (!strcmp(event->name, "internal_alloc")) {
			if (count == ARRAY_SIZE(live))
				die("more than %zu allocations are live", count);
			live[count++] = event;
			bytes += size;
			peak = bytes > peak ? bytes : peak;
			continue;
		}
		for (n = 0; n < count; n++)
			if (event_number(live[n], "address") == event_number(event, "address"))
				break;
		if (n == count || event_number(live[n], "size") != size ||
		    strcmp(event_string(live[n], "type"), event_string(event, "type")))
			die("%lu bytes of %s were freed, but not allocated", size,
			    event_string(event, "type"));
		live[n] = live[--count];
		bytes -= size;
	}
	if (count)
		die("%zu allocations were not freed, one of %s", count,
		    event_string(live[0], "type"));
	return peak;
}

/* A tree that triggers every allocation of a walk. Returns its number of cached pages. */
static uint64_t make_tree(struct scratch *fs, int files)
{
	const char *dirs[4];
	struct scratch below;

	scratch_mount(fs, "tmpfs");
	for (size_t i = 0; i < ARRAY_SIZE(dirs); i++) {
		dirs[i] = scratch_path(fs, "dir%zu", i);
		must(mkdir(dirs[i], 0755));
	}
	scratch_mount_at(&below, "tmpfs", dirs[0], NULL);
	for (int i = 0; i < files; i++)
		make_file(format("%s/%d", dirs[i % 2], i), 1);
	make_file(format("%s/lower", dirs[2]), 1);
	must(mount("overlay", dirs[3], "overlay", 0, format("lowerdir=%s:%s", dirs[2], dirs[0])));
	read_file(format("%s/lower", dirs[3]), PAGE_BYTES);
	return files + 1;
}

/* The figures of "Memory" in Documentation/reference/limits.rst, and the factor it promises. */
#define EXPECT_PEAK(predicted, peak) do {					\
	uint64_t bytes = (peak);						\
										\
	TH_LOG("peak %lu, predicted %lu", bytes, (uint64_t)(predicted));	\
	EXPECT_LE(bytes, (predicted) * 1.25);					\
	EXPECT_GE(bytes, (predicted) / 1.25);					\
} while (0)

TEST(a_large_walk_frees_all_and_needs_little)
{
	struct command tool;
	struct trace trace;
	struct scratch fs;
	uint64_t pages;

	pages = make_tree(&fs, 2000);
	trace_memory(&trace);
	EXPECT_EQ(0, walk(WALK_FS, fs.dir));
	EXPECT_PEAK(45 * KIB, peak_of_pairs(&trace));
	EXPECT_EQ(0, run_tool(&tool, "ls", "-J", "--output-all", fs.dir));
	EXPECT_EQ(pages, json_int(report_total(tool.json), "files"));
	EXPECT_PEAK(45 * KIB, peak_of_pairs(&trace));
}

TEST(a_top_view_frees_all_and_needs_what_the_manual_says)
{
	uint64_t memory = read_keyed("/proc/meminfo", "MemTotal:") * KIB;
	struct command tool;
	struct trace trace;

	trace_memory(&trace);
	EXPECT_EQ(0, run_tool(&tool, "-b", "-d", "0.1", "-n", "2"));
	EXPECT_PEAK(2 * PCT_TABLE_DEFAULT + 7 * MIB + memory / PAGE_BYTES / 4,
		    peak_of_pairs(&trace));
}

TEST(sizing_frees_all_and_needs_what_the_manual_says)
{
	uint64_t memory = read_keyed("/proc/meminfo", "MemTotal:") * KIB;
	struct command tool;
	struct trace trace;

	trace_memory(&trace);
	EXPECT_EQ(0, run_tool(&tool, "size", "--", "true"));
	EXPECT_PEAK(8 * MIB + 8 * MIB + 7 * MIB + memory / PAGE_BYTES / 4, peak_of_pairs(&trace));
}

TEST(past_a_full_table_totals_stay_right)
{
	struct counts other, sum = {};
	const int files = 600;
	struct counter counter;
	struct scratch fs;

	scratch_mount(&fs, "tmpfs");
	for (int i = 0; i < files; i++)
		make_file(scratch_path(&fs, "%d", i), 2);
	/* Warm up, so that this program's own page faults are not counted. */
	read_file(scratch_path(&fs, "0"), 2 * PAGE_BYTES);
	ASSERT_EQ(0, counter_try_start(&counter, PCT_TABLE_MIN));
	counter_flush(&counter);
	for (int i = 0; i < files; i++)
		read_file(scratch_path(&fs, "%d", i), 2 * PAGE_BYTES);
	counter_flush(&counter);
	for (int i = 0; i < files; i++)
		sum.hits += counter_find(&counter, fs.dev,
					 inode_number(scratch_path(&fs, "%d", i))).hits;
	other = counter_find(&counter, 0, 0);
	EXPECT_GT(sum.hits, 0);
	EXPECT_LT(sum.hits, 2 * files);
	/* "Other" also has whatever else ran on the machine once the table was full. */
	EXPECT_GE(sum.hits + other.hits, 2 * files);
	if (getenv("PAGECACHE_TEST_GUEST"))
		EXPECT_EQ(2 * files, sum.hits + other.hits);
}

FIXTURE(faults) {
	int fail_nth;
};

FIXTURE_SETUP(faults)
{
	self->fail_nth = open(FAIL_NTH, O_RDWR);
	if (self->fail_nth < 0 || access(FAILSLAB "/require-end", F_OK))
		SKIP(return, "this kernel cannot inject faults; make test-debug runs the case");
	write_text(FAILSLAB "/ignore-gfp-wait", "N");
	write_text(FAILSLAB "/verbose", "0");
	/* Otherwise each new slab's pages would count towards the nth, bypassing every filter. */
	if (!access(MIN_ORDER, F_OK))
		write_text(MIN_ORDER, "99");
}

FIXTURE_TEARDOWN(faults)
{
	const char *last = format("%#lx", ULONG_MAX);

	try_write(FAILSLAB "/ignore-gfp-wait", "Y", 1);
	try_write(MIN_ORDER, "1", 1);
	try_write(FAILSLAB "/cache-filter", "N", 1);
	try_write(FAILSLAB "/require-start", "0", 1);
	try_write(FAILSLAB "/require-end", last, strlen(last));
}

/* Makes this thread's @nth allocation from now fail. */
static void arm(int fail_nth, int nth)
{
	char text[16];

	must(pwrite(fail_nth, text, snprintf(text, sizeof(text), "%d", nth), 0));
}

/* Returns how many allocations remained before the failing one, or 0 if it has failed. */
static int disarm(int fail_nth)
{
	char text[16] = "";

	must(pread(fail_nth, text, sizeof(text) - 1, 0));
	arm(fail_nth, 0);
	return atoi(text);
}

TEST_F(faults, each_allocation_of_a_walk_can_fail)
{
	static char records[MIB];
	int channel = must(open(CHANNEL, O_RDWR)), control = must(open(WALK_FS, O_WRONLY));
	struct trace trace, listener;
	struct scratch fs;
	uint64_t pages = make_tree(&fs, 8);
	int top = must(open(fs.dir, O_PATH));

	trace_memory(&trace);
	trace_open(&listener);
	trace_enable(&listener, "mm");
	for (int way = 0; way < 3; way++) {
		int nth = 0, failures = 0, error, left;

		do {
			struct pct_walk_request request = {
				.path = (uintptr_t)fs.dir,
				.fd = top,
				.scope = way == 1 ? PCT_SCOPE_PATH : PCT_SCOPE_MACHINE,
				.flags = way == 1 ? PCT_WALK_CHARGES : PCT_WALK_TOTALS,
				.buffer = (uintptr_t)records,
				.size = sizeof(records),
			};

			arm(self->fail_nth, ++nth);
			if (way)
				error = ioctl(channel, PCT_IOC_WALK, &request) ? errno : 0;
			else
				error = write(control, fs.dir, strlen(fs.dir)) < 0 ? errno : 0;
			left = disarm(self->fail_nth);
			failures += !!error;
			EXPECT_EQ(error ? ENOMEM : 0, error);
			if (!error && way == 1)
				EXPECT_EQ(pages, request.nrpages);
			peak_of_pairs(&trace);
		} while (!left);
		EXPECT_EQ(0, error);
		EXPECT_GE(failures, way == 2 ? 1 : 5);
	}
	close(channel);
	close(top);
	must(umount(scratch_path(&fs, "dir3")));
	must(umount(scratch_path(&fs, "dir0")));
	scratch_unmount(&fs);
}

/* Returns how many of the injected failures made starting a counter fail. */
static int fail_each_start_allocation(struct __test_metadata *_metadata, int fail_nth,
				      unsigned int flags)
{
	const uint32_t self = getpid();
	struct pct_start_request request = {
		.flags = flags, .table_size = PCT_TABLE_MIN, .pids = (uintptr_t)&self, .nr_pids = 1,
	};
	int nth = 0, failures = 0, error, left;
	struct trace trace;

	trace_memory(&trace);
	do {
		int fd;

		arm(fail_nth, ++nth);
		fd = open(CHANNEL, O_RDWR);
		error = fd < 0 || ioctl(fd, PCT_IOC_START, &request) ? errno : 0;
		left = disarm(fail_nth);
		close(fd);
		failures += !!error;
		EXPECT_EQ(error ? ENOMEM : 0, error);
	} while (!left);
	peak_of_pairs(&trace);
	EXPECT_EQ(0, error);
	return failures;
}

TEST_F(faults, each_allocation_of_a_counter_and_its_hooks_can_fail)
{
	EXPECT_LE(10, fail_each_start_allocation(_metadata, self->fail_nth, 0));
	EXPECT_EQ(0, module_try_unload());
}

/* Another counter keeps the hooks attached, because attaching makes many allocations. */
TEST_F(faults, each_allocation_of_a_sampler_can_fail)
{
	struct counter counter;

	ASSERT_EQ(0, counter_try_start(&counter, PCT_TABLE_MIN));
	EXPECT_LT(fail_each_start_allocation(_metadata, self->fail_nth, 0),
		  fail_each_start_allocation(_metadata, self->fail_nth, PCT_START_SAMPLES));
}

/* Only allocations with the kernel's function @name on their stack count towards the nth. */
static void fail_only_under(const char *name)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	unsigned long start = 0, address = 0;
	char symbol[512];

	while (symbols && fscanf(symbols, "%lx %*c %511[^\n]", &address, symbol) == 2) {
		if (start && address > start)
			break;
		if (!strcmp(symbol, name))
			start = address;
	}
	if (!start || address <= start)
		die("/proc/kallsyms does not say where %s is", name);
	fclose(symbols);
	write_text(FAILSLAB "/stacktrace-depth", "32");
	write_text(FAILSLAB "/require-start", format("%#lx", start));
	write_text(FAILSLAB "/require-end", format("%#lx", address));
}

/* Fails the first allocation of a load, then the second, and so on. Returns the failed loads. */
static int fail_loads(struct __test_metadata *_metadata, int fail_nth)
{
	int nth = 0, failures = 0, error, left;
	size_t size;
	char *image = module_image(&size);

	do {
		module_unload();
		arm(fail_nth, ++nth);
		error = syscall(SYS_init_module, image, size, "") ? errno : 0;
		left = disarm(fail_nth);
		failures += !!error;
		EXPECT_EQ(error ? ENOMEM : 0, error);
		EXPECT_EQ(!error, module_loaded());
		EXPECT_EQ(!error, !access(TRACEFS "/objects", F_OK));
	} while (!left);
	TH_LOG("%d allocations, of which %d are needed", nth - 1, failures);
	EXPECT_EQ(0, error);
	return failures;
}

TEST_F(faults, each_allocation_at_load_can_fail)
{
	/* The kernel's loader makes hundreds of its own first. */
	fail_only_under("do_one_initcall");
	EXPECT_GT(fail_loads(_metadata, self->fail_nth), 0);

	/* Among those are a dentry and an inode for each of six names. */
	write_text("/sys/kernel/slab/dentry/failslab", "1");
	write_text("/sys/kernel/slab/tracefs_inode_cache/failslab", "1");
	write_text(FAILSLAB "/cache-filter", "Y");
	EXPECT_EQ(12, fail_loads(_metadata, self->fail_nth));
}

PAGECACHE_TEST_MAIN
