// SPDX-License-Identifier: GPL-2.0
/* Each cause of a wait, on a disk whose delay is known, against the waiter's own clocks. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/swap.h>
#include <time.h>

#include "lib/lib.h"
#include "lib/listed.h"
#include "lib/mapper.h"
#include "lib/waiter.h"
#include "lib/watch.h"

/* For any less, dm-delay keeps a CPU spinning. */
#define DELAY_MS	50
#define DELAY		(DELAY_MS / 1e3)
#define READS		20
#define PAGES		1024
#define DIRTY_BYTES	"/proc/sys/vm/dirty_bytes"
#define DIRTY_RATIO	"/proc/sys/vm/dirty_ratio"

static _Alignas(65536) char buffer[65536];
static char *map;
/* Shared with the waiters: their calls that slept. One need not, if the machine stalls under it. */
static int *slept;

static long sleeps(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

#define COUNT_IF_SLEEPS(call) do { long before_ = sleeps(); call; *slept += sleeps() != before_; } while (0)

static off_t place(int i)
{
	return (i * 37 % PAGES) * PAGE_BYTES;
}

static void without_readahead(int fd)
{
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
}

static void read_at_random(int fd)
{
	for (int i = 0; i < READS; i++)
		COUNT_IF_SLEEPS(must(pread(fd, buffer, PAGE_BYTES, place(i))));
}

static void map_it(int fd)
{
	map = mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	forbid_huge_pages(map, PAGES * PAGE_BYTES);
	must(madvise(map, PAGES * PAGE_BYTES, MADV_RANDOM));
}

static void fault_at_random(int fd)
{
	for (int i = 0; i < READS; i++)
		COUNT_IF_SLEEPS(peek(map + place(i)));
}

/* dm-delay counts in jiffies, so a request that comes late in one ends that much sooner. */
static double least_of(double delay)
{
	struct timespec tick;

	must(clock_getres(CLOCK_MONOTONIC_COARSE, &tick));
	return delay - MAX(delay / 10, tick.tv_nsec / 1e9);
}

/* The thread sleeps through each request, but for the time that it runs, and no longer than it took. */
#define EXPECT_WAITED(waited, waiter, requests, delay) do {					\
	const struct waiter_times *times_ = (waiter).times;					\
	const long waited_us = 1e6 * (waited);							\
												\
	EXPECT_LE((long)(1e6 * ((requests) * least_of(delay) - times_->on_cpu)), waited_us);	\
	EXPECT_GE((long)(1e6 * times_->elapsed), waited_us);					\
} while (0)

static const char *set_up(struct scratch *fs, const char *type)
{
	const char *file;

	slept = mmap(NULL, sizeof(*slept), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!mapper_mount(fs, type))
		return NULL;
	file = scratch_path(fs, "file");
	make_file(file, PAGES);
	mapper_delay(fs, DELAY_MS);
	return file;
}

FIXTURE(causes) {
	struct scratch fs;
	const char *file, *dirty_ratio;
};

FIXTURE_VARIANT(causes) {
	const char *type;
};

FIXTURE_VARIANT_ADD(causes, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(causes, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(causes, btrfs) { "btrfs" };

FIXTURE_SETUP(causes)
{
	self->file = set_up(&self->fs, variant->type);
	if (!self->file)
		SKIP(return, NO_MAPPER);
}

FIXTURE_TEARDOWN(causes)
{
	if (self->dirty_ratio)
		write_text(DIRTY_RATIO, self->dirty_ratio);
	mapper_remove(&self->fs);
}

TEST_F(causes, each_cold_read_or_fault_is_one_wait_and_a_warm_one_is_none)
{
	struct waiter waiters[] = {
		{ "reader", .file = self->file, .prepare = without_readahead, .work = read_at_random },
		{ "mapper", .file = self->file, .prepare = map_it, .work = fault_at_random },
	};
	const char *const causes[] = { "read", "fault" };

	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++) {
		struct waiter *cold = &waiters[i], warm = waiters[i];
		json_object *report, *row;
		struct command view;
		int cold_sleeps;

		evict_pages(self->file, 0, TO_END);
		waiter_prepare(cold);
		waiter_prepare(&warm);
		*slept = 0;
		watch_start(&view, "wait", "--path", self->fs.dir);
		waiter_run(cold);
		cold_sleeps = *slept;
		waiter_run(&warm);
		report = watch_finish(&view);

		row = wait_row(report, cold->pid, causes[i]);
		EXPECT_EQ(1, report_rows(report));
		EXPECT_STREQ(self->file, json_text(row, "file"));
		EXPECT_STREQ(cold->name, json_text(row, "command"));
		EXPECT_LT(READS / 2, cold_sleeps);
		EXPECT_EQ(cold_sleeps, json_int(row, "waits"));
		EXPECT_WAITED(json_number(row, "waited"), *cold, READS, DELAY);
		EXPECT_TRUE(json_number(row, "longest") >= json_number(row, "waited") / READS);
		EXPECT_TRUE(json_number(row, "longest") < json_number(row, "waited"));
	}
}

static void dirty_a_page(int fd)
{
	must(pwrite(fd, buffer, PAGE_BYTES, 0));
}

static void dirty_a_mapped_page(int fd)
{
	map_it(fd);
	*map = 1;
}

static void do_fsync(int fd)
{
	must(fsync(fd));
}

static void do_fdatasync(int fd)
{
	must(fdatasync(fd));
}

static void do_msync(int fd)
{
	must(msync(map, PAGE_BYTES, MS_SYNC));
}

static void sync_range(int fd)
{
	must(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER));
}

static void sync_twice_and_rest(int fd)
{
	for (int i = 0; i < 2; i++) {
		dirty_a_page(fd);
		do_fsync(fd);
	}
	usleep(300000);
}

TEST_F(causes, every_kind_of_sync_is_one_wait_and_none_is_writeback)
{
	struct waiter waiters[] = {
		{ "fsync", .prepare = dirty_a_page, .work = do_fsync },
		{ "fdatasync", .prepare = dirty_a_page, .work = do_fdatasync },
		{ "msync", .prepare = dirty_a_mapped_page, .work = do_msync },
		{ "sync_file_range", .prepare = dirty_a_page, .work = sync_range },
		{ "O_SYNC", .flags = O_SYNC, .work = dirty_a_page },
		{ "twice", .work = sync_twice_and_rest },
	};
	const double delay = 0.2;

	mapper_delay(&self->fs, 1000 * delay);
	for (struct waiter *waiter = waiters; waiter < waiters + ARRAY_SIZE(waiters); waiter++) {
		const int syncs = waiter->work == sync_twice_and_rest ? 2 : 1;
		json_object *report, *row;
		struct command view;

		waiter->file = self->file;
		waiter_prepare(waiter);
		watch_start(&view, "wait", "-p", format("%d", waiter->pid));
		waiter_run(waiter);
		report = watch_finish(&view);

		row = wait_row(report, waiter->pid, "sync");
		EXPECT_EQ(1, report_rows(report));
		EXPECT_STREQ(self->file, json_text(row, "file"));
		EXPECT_EQ(syncs, json_int(row, "waits"));
		waiter->times->elapsed -= syncs == 2 ? 0.3 : 0;
		EXPECT_WAITED(json_number(row, "waited"), *waiter, syncs, delay);
	}
}

static void write_a_lot(int fd)
{
	for (off_t at = 0; at < 24 << 20; at += sizeof(buffer))
		must(pwrite(fd, buffer, sizeof(buffer), at));
}

TEST_F(causes, a_writer_is_throttled)
{
	struct waiter writer = { "writer", .file = self->file, .work = write_a_lot };
	json_object *report, *row;
	struct command view;

	/* The disk takes a second for what the writer may have dirty, whatever that one's speed. */
	mapper_delay(&self->fs, 1000);
	self->dirty_ratio = read_text(DIRTY_RATIO);
	write_text(DIRTY_BYTES, "8000000");
	waiter_prepare(&writer);
	watch_start(&view, "wait");
	waiter_run(&writer);
	report = watch_finish(&view);

	row = wait_row(report, writer.pid, "throttle");
	EXPECT_STREQ(self->file, json_text(row, "file"));
	EXPECT_LT(0, json_int(row, "waits"));
	EXPECT_WAITED(wait_sum(report, writer.pid, NULL, "waited"), writer, 1, 1.0);
}

static void truncate_under_writeback(int fd)
{
	must(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE));
	must(ftruncate(fd, 0));
}

TEST_F(causes, a_page_that_is_being_written_holds_up_its_truncation)
{
	struct waiter cutter = {
		"cutter", .file = self->file, .prepare = dirty_a_page, .work = truncate_under_writeback,
	};
	struct command view;
	json_object *row;

	mapper_delay(&self->fs, 1000);
	waiter_prepare(&cutter);
	watch_start(&view, "wait");
	waiter_run(&cutter);
	row = wait_row(watch_finish(&view), cutter.pid, "writeback");
	EXPECT_STREQ(self->file, json_text(row, "file"));
	EXPECT_WAITED(json_number(row, "waited"), cutter, 1, 1.0);
}

FIXTURE(ext4) {
	struct scratch fs;
	const char *file, *swap;
};

FIXTURE_SETUP(ext4)
{
	self->file = set_up(&self->fs, "ext4");
	if (!self->file)
		SKIP(return, NO_MAPPER);
}

FIXTURE_TEARDOWN(ext4)
{
	if (self->swap)
		EXPECT_EQ(0, swapoff(self->swap));
	mapper_remove(&self->fs);
}

static void send_at_random(int fd)
{
	int sink = must(open("/dev/null", O_WRONLY));

	for (int i = 0; i < READS / 2; i++)
		must(sendfile(sink, fd, &(off_t){ place(i) }, PAGE_BYTES));
}

TEST_F(ext4, two_readers_get_their_own_and_every_view_has_the_sum)
{
	const char *other = scratch_path(&self->fs, "other"), *cgroup = cgroup_create();
	struct waiter readers[] = {
		{ "reader", cgroup, self->file, .prepare = without_readahead, .work = read_at_random },
		{ "sender", cgroup, other, .prepare = without_readahead, .work = send_at_random },
	};
	struct command waits, files, processes, cgroups, plain;
	json_object *report, *by_file, *by_process;
	long sum_us = 0;

	make_file(other, PAGES);
	waiter_prepare(&readers[0]);
	waiter_prepare(&readers[1]);
	watch_start(&waits, "wait", "-o", "+cgroup", "--cgroup", cgroup);
	watch_start(&files, "file", "-o", "+waited");
	watch_start(&processes, "process", "--sort", "waited", "-o", "waited,pid");
	watch_start(&cgroups, "cgroup", "-o", "+waited");
	watch_start(&plain, "file");
	waiter_go(&readers[0]);
	waiter_run(&readers[1]);
	waiter_finish(&readers[0]);
	report = watch_finish(&waits);
	by_file = watch_finish(&files);
	by_process = watch_finish(&processes);

	for (int i = 0; i < 2; i++) {
		json_object *row = wait_row(report, readers[i].pid, "read");
		const double waited = json_number(row, "waited");

		EXPECT_STREQ(readers[i].file, json_text(row, "file"));
		EXPECT_STREQ(cgroup_name(cgroup), json_text(row, "cgroup"));
		EXPECT_WAITED(waited, readers[i], READS / (i + 1), DELAY);
		EXPECT_TRUE(waited == json_number(watch_row(by_file, "file", readers[i].file), "waited"));
		EXPECT_TRUE(waited == json_number(watch_row(by_process, "pid", format("%d", readers[i].pid)),
						  "waited"));
		sum_us += waited * 1e6 + 0.5;
	}
	/* Each is cut to the microsecond. */
	sum_us -= json_number(watch_row(watch_finish(&cgroups), "cgroup", cgroup_name(cgroup)),
			      "waited") * 1e6 - 0.5;
	EXPECT_GE(2, labs(sum_us));
	EXPECT_EQ(NULL, strstr(json_object_to_json_string(watch_finish(&plain)), "\"waited\""));
}

static void make_holes(const char *path)
{
	int fd = must(open(path, O_CREAT | O_WRONLY | O_CLOEXEC, 0600));

	must(ftruncate(fd, 64 << 20));
	close(fd);
}

static void read_holes(int fd)
{
	while (must(read(fd, buffer, sizeof(buffer))))
		;
}

TEST_F(ext4, a_cgroup_at_its_limit_reclaims)
{
	const char *cgroup = cgroup_create(), *holes = scratch_path(&self->fs, "holes");
	struct waiter reader = { "reader", cgroup, holes, .work = read_holes };
	struct trace trace = {};
	json_object *report;
	struct command view;
	double for_file = 0;

	make_holes(holes);
	waiter_prepare(&reader);
	cgroup_set(cgroup, "memory.max",
		   format("%lu", atol(read_text(format("%s/memory.current", cgroup))) + (16L << 20)));
	trace_open(&trace);
	trace_enable(&trace, "vmscan/mm_vmscan_memcg_reclaim_end");
	watch_start(&view, "wait");
	waiter_run(&reader);
	report = watch_finish(&view);
	trace_collect(&trace);

	EXPECT_LT(0, trace.count);
	EXPECT_EQ(trace_count_where(&trace, "mm_vmscan_memcg_reclaim_end", "common_pid", reader.pid),
		  (size_t)wait_sum(report, reader.pid, "reclaim", "waits"));
	for (size_t i = 0; i < report_rows(report); i++) {
		json_object *row = report_row(report, i);

		if (!json_is_null(row, "file") && !strcmp(json_text(row, "file"), holes) &&
		    !strcmp(json_text(row, "cause"), "reclaim"))
			for_file += json_number(row, "waited");
	}
	EXPECT_TRUE(for_file > 0);
	EXPECT_WAITED(wait_sum(report, reader.pid, NULL, "waited"), reader, 0, DELAY);
}

static void use_own_memory(int fd)
{
	char *memory = mmap(NULL, 32 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memset(memory, 1, 32 << 20);
}

TEST_F(ext4, reclaim_for_no_file_has_none)
{
	const char *cgroup = cgroup_create(), *holes = scratch_path(&self->fs, "holes");
	struct waiter hog = { "hog", cgroup, holes, .prepare = read_holes, .work = use_own_memory };
	struct command view, below;

	make_holes(holes);
	waiter_prepare(&hog);
	cgroup_set(cgroup, "memory.max", read_text(format("%s/memory.current", cgroup)));
	watch_start(&view, "wait");
	watch_start(&below, "wait", "--path", self->fs.dir);
	waiter_run(&hog);
	EXPECT_TRUE(json_is_null(wait_row(watch_finish(&view), hog.pid, "reclaim"), "file"));
	EXPECT_EQ(0, report_rows(watch_finish(&below)));
}

static void grow_for_a_while(int fd)
{
	char *memory = mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* The kernel lets a cgroup fill a batch of pages between two sleeps. */
	forbid_huge_pages(memory, 64 << 20);
	for (const long before = sleeps(); sleeps() < before + 8; memory += PAGE_BYTES)
		*memory = 1;
}

TEST_F(ext4, a_cgroup_above_memory_high_is_stalled)
{
	const char *cgroup = cgroup_create();
	struct waiter hog = { "hog", cgroup, self->file, .work = grow_for_a_while };
	json_object *report, *row;

	cgroup_set(cgroup, "memory.swap.max", "0");
	cgroup_set(cgroup, "memory.high", "32M");
	report = waiter_watch(&hog);
	row = wait_row(report, hog.pid, "memory_high");
	EXPECT_TRUE(json_is_null(row, "file"));
	EXPECT_LE(8, json_int(row, "waits"));
	EXPECT_BLOCKED(wait_sum(report, hog.pid, NULL, "waited"), hog);
}

#define SLOW_MS	300

/* Whatever it sleeps in ends by itself, as long after as the disk takes. */
static void miss_and_sleep_elsewhere(int fd)
{
	const struct timeval timeout = { .tv_usec = SLOW_MS * 1000 };
	int direct = must(open(format("/proc/self/fd/%d", fd), O_RDONLY | O_DIRECT));
	int sockets[2], ends[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	must(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)));
	must(pipe(ends));

	/* A splice leaves the module the fewest signs of its end. */
	must(splice(fd, &(off_t){ place(1) }, ends[1], NULL, PAGE_BYTES, 0));
	must(pread(direct, buffer, PAGE_BYTES, place(2)));
	must(pread(fd, buffer, PAGE_BYTES, place(3)));
	must(pread(direct, buffer, PAGE_BYTES, place(4)));
	must(pread(fd, buffer, PAGE_BYTES, place(5)));
	if (read(sockets[0], buffer, 1) != -1 || must(read(ends[0], buffer, sizeof(buffer))) <= 0)
		die("the socket had data, or the pipe had none");
	if (!must(fork())) {
		usleep(SLOW_MS * 1000);
		_exit(write(ends[1], "", 1) != 1);
	}
	must(read(ends[0], buffer, 1));
}

TEST_F(ext4, direct_io_pipes_and_sockets_are_no_waits_even_after_a_miss)
{
	struct waiter reader = {
		"reader", .file = self->file, .prepare = without_readahead,
		.work = miss_and_sleep_elsewhere,
	};
	json_object *report;
	struct command view;

	mapper_delay(&self->fs, SLOW_MS);
	waiter_prepare(&reader);
	watch_start(&view, "wait");
	waiter_run(&reader);
	report = watch_finish(&view);
	EXPECT_GE(3, (int)wait_sum(report, reader.pid, NULL, "waits"));
	reader.times->elapsed -= 0.9 * 4 * SLOW_MS / 1e3;
	EXPECT_WAITED(wait_sum(report, reader.pid, NULL, "waited"), reader, 3, SLOW_MS / 1e3);
}

static const char *swapper;

static bool buffer_is_resident(void)
{
	unsigned char resident;

	must(mincore(map, PAGE_BYTES, &resident));
	return resident & 1;
}

static void make_buffer_in_swap(int fd)
{
	without_readahead(fd);
	map = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*map = 1;
	/* One pass starts the write, and a later one frees the page. */
	while (buffer_is_resident()) {
		try_write(format("%s/memory.reclaim", swapper), "16M", 3);
		usleep(100000);
	}
}

static void read_into_swap(int fd)
{
	if (buffer_is_resident())
		die("the buffer is not in swap");
	must(pread(fd, map, PAGE_BYTES, 0));
}

TEST_F(ext4, swap_is_no_wait_even_in_the_midst_of_a_read)
{
	const char *cgroup = cgroup_create(), *swap = scratch_path(&self->fs, "swap");
	struct waiter reader = {
		"reader", cgroup, self->file, .prepare = make_buffer_in_swap,
		.work = read_into_swap,
	};
	struct command view;
	json_object *report;

	make_file(swap, 256);
	must(chmod(swap, 0600));
	ASSERT_EQ(0, run_command(&view, "mkswap", swap));
	must(swapon(swap, SWAP_FLAG_PREFER | SWAP_FLAG_PRIO_MASK));
	self->swap = swap;
	swapper = cgroup;
	waiter_prepare(&reader);
	mapper_delay(&self->fs, SLOW_MS);
	watch_start(&view, "wait");
	waiter_run(&reader);
	report = watch_finish(&view);
	EXPECT_TRUE(json_number(report_total(report), "swap") >= least_of(SLOW_MS / 1e3) -
								 reader.times->on_cpu);
	reader.times->elapsed -= 0.9 * SLOW_MS / 1e3;
	EXPECT_WAITED(wait_sum(report, reader.pid, NULL, "waited"), reader, 1, SLOW_MS / 1e3);
}

TEST_F(ext4, the_event_tells_of_each_sleep)
{
	struct waiter reader = {
		"reader", .file = self->file, .prepare = without_readahead, .work = read_at_random,
	};
	struct trace trace = {};
	uint64_t ns = 0, calls = 0;

	waiter_prepare(&reader);
	trace_open(&trace);
	trace_enable(&trace, "filemap/wait_for_page_cache");
	waiter_run(&reader);
	EXPECT_NE(NULL, strstr(trace_text(&trace),
			       format("wait_for_page_cache: pid=%d s_dev=%s i_ino=%lu ns=", reader.pid,
				      self->fs.dev_text, inode_number(self->file))));
	EXPECT_NE(NULL, strstr(trace_text(&trace), " cause=read first=1\n"));
	trace_collect(&trace);
	for (const struct event *event = trace.events; event < trace.events + trace.count; event++) {
		if (event_number(event, "pid") != (uint64_t)reader.pid)
			continue;
		EXPECT_STREQ("reader", event_string(event, "comm"));
		EXPECT_EQ(1, event_number(event, "cause"));
		ns += event_number(event, "ns");
		calls += event_number(event, "first");
	}
	EXPECT_EQ(*slept, calls);
	EXPECT_WAITED(ns / 1e9, reader, READS, DELAY);
}

TEST_F(ext4, a_command_ends_with_the_time_that_it_lost)
{
	double waited, whole;
	struct command tool;
	const char *line;
	int name = 0;

	mapper_delay(&self->fs, 1000);
	ASSERT_EQ(0, run_tool(&tool, "--path", self->fs.dir, "--", "head", "-c1", self->file));
	line = strstr(tool.err, "\nwaited ");
	ASSERT_NE(NULL, line);
	if (sscanf(line, " waited %lf s of %lf s for the cache; most for %n", &waited, &whole, &name) != 2)
		die("no times in: %s", line);
	EXPECT_STREQ(format("%s\n", self->file), line + name);
	EXPECT_TRUE(waited > 0 && waited <= whole);
}

PAGECACHE_TEST_MAIN
