// SPDX-License-Identifier: GPL-2.0
/* How reads, writes and faults are counted. Each expected number follows from the workload. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/lib.h"
#include "lib/ring.h"
#include "lib/counter.h"
#include "lib/mapper.h"
#include "lib/waiter.h"

#define KIB	1024
#define MIB	(1024 * KIB)
#define LARGE	(64 * MIB / PAGE_BYTES)
#define SMALL	(4 * MIB / PAGE_BYTES)
#define CHUNK	(128 * KIB)
#define SLICES	32

/* Aligned for O_DIRECT. */
static _Alignas(4096) char buffer[CHUNK];

FIXTURE(counts) {
	struct scratch fs;
	struct counter counter;
	const char *file;
	uint64_t ino;
};

FIXTURE_VARIANT(counts) {
	const char *type;
};

FIXTURE_VARIANT_ADD(counts, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(counts, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(counts, btrfs) { "btrfs" };

FIXTURE_SETUP(counts)
{
	scratch_mount(&self->fs, variant->type);
	self->file = scratch_path(&self->fs, "file");
}

FIXTURE_TEARDOWN(counts)
{
}

static void begin(struct _test_data_counts *self, uint64_t pages)
{
	make_file(self->file, pages);
	self->ino = inode_number(self->file);
	counter_start(&self->counter);
}

/* The file's counts since the previous call. */
static struct counts take_counts(struct _test_data_counts *self)
{
	counter_flush(&self->counter);
	return counter_find(&self->counter, self->fs.dev, self->ino);
}

static void make_cold(struct _test_data_counts *self)
{
	evict_pages(self->file, 0, TO_END);
	if (mincore_pages(self->file))
		die("%s is still cached", self->file);
	take_counts(self);
}

static void read_at(int fd, size_t len, off_t offset)
{
	must(pread(fd, buffer, len, offset));
}

TEST_F(counts, cold_and_warm_reads)
{
	static const uint64_t chunks[] = { KIB, 4 * KIB, 128 * KIB, 64 * MIB };
	struct counts c;

	begin(self, LARGE);
	for (size_t i = 0; i < ARRAY_SIZE(chunks); i++) {
		make_cold(self);
		read_file(self->file, chunks[i]);
		c = take_counts(self);
		EXPECT_EQ(LARGE, c.lookups) TH_LOG("in calls of %lu", chunks[i]);
		EXPECT_EQ(0, c.hits) TH_LOG("in calls of %lu", chunks[i]);
		EXPECT_EQ(LARGE, c.added);
		EXPECT_EQ(LARGE, c.cached);
	}
	EXPECT_EQ(LARGE, c.misses) TH_LOG("all were absent when the one call began");

	read_file(self->file, CHUNK);
	c = take_counts(self);
	EXPECT_EQ(LARGE, c.lookups);
	EXPECT_EQ(LARGE, c.hits);
	EXPECT_EQ(0, c.added);

	evict_pages(self->file, 0, TO_END);
	c = take_counts(self);
	EXPECT_EQ(LARGE, c.removed_by[PCT_CAUSE_FADVISE]);
	EXPECT_EQ(0, c.wasted);
	EXPECT_EQ(0, c.cached);
}

TEST_F(counts, parts_of_a_file)
{
	uint64_t ahead;
	struct counts c;
	int fd;

	begin(self, SMALL);
	fd = must(open(self->file, O_RDONLY));
	read_at(fd, PAGE_BYTES, 0);
	c = take_counts(self);
	EXPECT_EQ(1, c.lookups);
	EXPECT_EQ(1, c.misses);
	/* The call waited only for its own page, and mincore(2) shows none that is being read. */
	for (int i = 0; i < 3000 && mincore_pages(self->file) < c.added; i++)
		usleep(10000);
	ahead = mincore_pages(self->file) - 1;
	ASSERT_GT(ahead, 0);
	EXPECT_EQ(ahead + 1, c.added);

	evict_pages(self->file, 0, TO_END);
	EXPECT_EQ(ahead, take_counts(self).wasted);

	read_pages(self->file, 0, SMALL / 2);
	take_counts(self);
	read_file(self->file, CHUNK);
	c = take_counts(self);
	EXPECT_EQ(SMALL, c.lookups);
	EXPECT_EQ(SMALL / 2, c.hits);

	/* Continuing within a page is not another lookup, but seeking back is. */
	read_at(fd, 100, 0);
	read_at(fd, 100, 100);
	read_at(fd, 100, 0);
	read_at(fd, 2, PAGE_BYTES - 1);
	EXPECT_EQ(3, take_counts(self).hits);

	read_at(fd, CHUNK, SMALL * PAGE_BYTES);
	read_at(fd, 0, 0);
	read_at(must(open(self->file, O_RDONLY | O_DIRECT)), CHUNK, 0);
	EXPECT_EQ(0, take_counts(self).lookups);
	read_at(fd, CHUNK, (SMALL - 1) * PAGE_BYTES);
	EXPECT_EQ(1, take_counts(self).lookups);
}

TEST_F(counts, writes_and_removals)
{
	const uint64_t pages = 8 * MIB / PAGE_BYTES;
	uint64_t before, left, truncated = 0;
	struct counts c;
	int fd;

	begin(self, 0);
	fd = must(open(self->file, O_RDWR));
	for (int i = 0; i < 8 * MIB / CHUNK; i++)
		must(write(fd, buffer, CHUNK));
	read_file(self->file, CHUNK);
	c = take_counts(self);
	EXPECT_EQ(pages, c.dirtied);
	EXPECT_EQ(pages, c.added);
	EXPECT_EQ(pages, c.lookups);
	EXPECT_EQ(pages, c.hits);

	must(fsync(fd));
	must(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 2 * MIB));
	must(ftruncate(fd, 6 * MIB));
	c = take_counts(self);
	EXPECT_EQ(pages / 2, c.removed);
	EXPECT_EQ(pages / 2, c.removed_by[PCT_CAUSE_TRUNCATE]);
	EXPECT_EQ(mincore_pages(self->file), c.cached);

	must(fcntl(fd, F_SETFL, O_DIRECT));
	/* btrfs may still hold some or all of the pages, and then writes through the cache. */
	before = mincore_pages(self->file);
	do {
		must(syncfs(fd));
		must(pwrite(fd, buffer, CHUNK, 2 * MIB));
	} while ((left = mincore_pages(self->file)) == before);
	c = take_counts(self);
	EXPECT_EQ(before + c.added - left, c.removed);
	EXPECT_EQ(c.removed, c.removed_by[PCT_CAUSE_DROP]);
	EXPECT_EQ(left, c.cached);

	close(fd);
	must(unlink(self->file));
	/*
	 * If a btrfs worker drops the last inode reference, the pages are removed a little
	 * later.
	 */
	do {
		c = take_counts(self);
		truncated += c.removed_by[PCT_CAUSE_TRUNCATE];
		ASSERT_EQ(c.removed, c.removed_by[PCT_CAUSE_TRUNCATE]);
		EXPECT_EQ(0, c.wasted);
	} while (truncated < left);
	EXPECT_EQ(left, truncated);
}

static void by_sendfile(int fd, size_t size)
{
	int null = must(open("/dev/null", O_WRONLY));

	while (must(sendfile(null, fd, NULL, size)))
		;
}

/* From an unaligned offset, into a pipe that has less room than is requested. */
static void by_splice(int fd, size_t size)
{
	int ends[2], null = must(open("/dev/null", O_WRONLY));
	size_t len = 100;
	ssize_t moved;

	must(pipe(ends));
	for (; (moved = must(splice(fd, NULL, ends[1], NULL, len, 0))); len = size)
		must(splice(ends[0], NULL, null, NULL, moved, 0));
}

/* Tries RWF_NOWAIT first, and blocks only when it must, as a server's event loop would. */
static void by_nowait(int fd, size_t size)
{
	struct iovec iov = { buffer, CHUNK };
	ssize_t got;

	for (size_t done = 0; done < size; done += got) {
		got = preadv2(fd, &iov, 1, done, RWF_NOWAIT);
		if (got < 0 && errno == EAGAIN)
			got = preadv2(fd, &iov, 1, done, 0);
		must(got);
	}
}

static void by_uring(int fd, size_t size, size_t chunk, unsigned int depth)
{
	char *data = malloc(size);
	struct io_uring_cqe *cqe;
	struct io_uring ring;

	ring_create(&ring, depth, 0);
	for (size_t done = 0; done < size;) {
		for (unsigned int i = 0; i < depth; i++, done += chunk)
			io_uring_prep_read(io_uring_get_sqe(&ring), fd, data + done, chunk, done);
		must(io_uring_submit(&ring));
		for (unsigned int i = 0; i < depth; i++) {
			must(io_uring_wait_cqe(&ring, &cqe));
			if (cqe->res != (int)chunk)
				die("io_uring read %d bytes of %zu", cqe->res, chunk);
			io_uring_cqe_seen(&ring, cqe);
		}
	}
	io_uring_queue_exit(&ring);
}

static void by_uring_in_turn(int fd, size_t size)
{
	by_uring(fd, size, CHUNK, 1);
}

static void by_uring_many(int fd, size_t size)
{
	by_uring(fd, size, 16 * KIB, 32);
}

static void by_uring_at_once(int fd, size_t size)
{
	by_uring(fd, size, size, 1);
}

TEST_F(counts, other_ways_to_read_count_each_page_once)
{
	static const struct {
		const char *name;
		void (*read)(int fd, size_t size);
	} ways[] = {
		{ "sendfile", by_sendfile },
		{ "splice", by_splice },
		{ "RWF_NOWAIT", by_nowait },
		{ "io_uring, in turn", by_uring_in_turn },
		{ "io_uring, 32 at a time", by_uring_many },
		{ "io_uring, in one call", by_uring_at_once },
	};

	begin(self, SMALL);
	for (size_t round = 0; round < 2 * ARRAY_SIZE(ways); round++) {
		const size_t i = round % ARRAY_SIZE(ways);

		/* A hole needs no I/O, so a nowait read gets it on the first try. */
		if (round == ARRAY_SIZE(ways))
			must(truncate(self->file, 0) ?: truncate(self->file, SMALL * PAGE_BYTES));
		make_cold(self);
		for (int warm = 0; warm < 2; warm++) {
			int fd = must(open(self->file, O_RDONLY));
			struct counts c;

			ways[i].read(fd, SMALL * PAGE_BYTES);
			close(fd);
			c = take_counts(self);
			EXPECT_EQ(SMALL, c.lookups) TH_LOG("%s, warm: %d", ways[i].name, warm);
			EXPECT_EQ(warm ? SMALL : 0, c.hits) TH_LOG("%s", ways[i].name);
		}
	}
}

/* Touches every @step-th page. Returns the number of faults, as counted by the kernel. */
static uint64_t touch(const char *path, uint64_t step, int advice)
{
	const size_t size = SMALL * PAGE_BYTES;
	int fd = must(open(path, O_RDWR));
	char *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct rusage before, after;

	must(madvise(map, size, advice));
	forbid_huge_pages(map, size);
	/* Twice, so that the faults of getrusage() itself are not counted. */
	must(getrusage(RUSAGE_THREAD, &after));
	must(getrusage(RUSAGE_THREAD, &before));
	for (size_t offset = 0; offset < size; offset += step * PAGE_BYTES)
		__atomic_load_n(&map[offset], __ATOMIC_SEQ_CST);
	must(getrusage(RUSAGE_THREAD, &after));
	must(munmap(map, size));
	close(fd);
	return after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt;
}

TEST_F(counts, a_fault_is_one_lookup)
{
	uint64_t faults;
	struct counts c;

	begin(self, SMALL);
	faults = touch(self->file, 64, MADV_RANDOM);
	c = take_counts(self);
	EXPECT_EQ(SMALL / 64, faults);
	EXPECT_EQ(faults, c.lookups);
	EXPECT_EQ(faults, c.misses);

	make_cold(self);
	faults = touch(self->file, 1, MADV_NORMAL);
	c = take_counts(self);
	EXPECT_EQ(faults, c.lookups);
	EXPECT_EQ(SMALL, c.added);

	/* Fault-around maps the neighbouring pages, which then cause no lookups. */
	read_file(self->file, CHUNK);
	take_counts(self);
	faults = touch(self->file, 1, MADV_NORMAL);
	c = take_counts(self);
	EXPECT_LT(faults, SMALL / 2);
	EXPECT_EQ(faults, c.lookups);
	EXPECT_EQ(faults, c.hits);
}

static void by_read(int fd, size_t size)
{
	for (size_t done = 0; done < size; done += CHUNK)
		read_at(fd, CHUNK, done);
}

static void prefetch_by_fadvise(int fd, off_t offset, size_t len)
{
	must(-posix_fadvise(fd, offset, len, POSIX_FADV_WILLNEED));
}

static void prefetch_by_readahead(int fd, off_t offset, size_t len)
{
	must(readahead(fd, offset, len));
}

static void prefetch_by_madvise(int fd, off_t offset, size_t len)
{
	void *map = mmap(NULL, len, PROT_READ, MAP_SHARED, fd, offset);

	must(madvise(map, len, MADV_WILLNEED));
	must(munmap(map, len));
}

/* mincore(2) shows only the pages that are ready. */
static void await_ready(const char *file, uint64_t pages)
{
	while (mincore_pages(file) < pages)
		usleep(1000);
}

TEST_F(counts, a_prefetched_page_that_is_ready_is_a_hit)
{
	static const struct {
		void (*prefetch)(int fd, off_t offset, size_t len);
		void (*read)(int fd, size_t size);
	} ways[] = {
		{ prefetch_by_fadvise, by_read },
		{ prefetch_by_readahead, by_sendfile },
		{ prefetch_by_madvise, by_nowait },
		/* After the first nowait read, the module takes another code path. */
		{ prefetch_by_fadvise, by_read },
	};
	struct counts c;
	int fd;

	begin(self, SMALL);
	fd = must(open(self->file, O_RDONLY));
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		make_cold(self);
		for (off_t offset = 0; offset < 4 * MIB; offset += CHUNK)
			ways[i].prefetch(fd, offset, CHUNK);
		await_ready(self->file, SMALL);
		ways[i].read(fd, 4 * MIB);
		c = take_counts(self);
		EXPECT_EQ(SMALL, c.lookups) TH_LOG("way %zu", i);
		EXPECT_EQ(SMALL, c.hits) TH_LOG("way %zu", i);
	}

	make_cold(self);
	read_ahead(self->file);
	EXPECT_EQ(SMALL / 64, touch(self->file, 64, MADV_RANDOM));
	EXPECT_EQ(SMALL / 64, take_counts(self).hits);

	make_cold(self);
	read_ahead(self->file);
	read_pages(self->file, 0, SMALL / 4);
	evict_pages(self->file, 0, TO_END);
	EXPECT_EQ(SMALL / 4 * 3, take_counts(self).wasted);
}

TEST_F(counts, readahead_after_a_prefetch_is_not_a_prefetch)
{
	uint64_t ahead, hits = 0;
	struct counts c;
	int fd;

	begin(self, SMALL);
	fd = must(open(self->file, O_RDONLY));
	prefetch_by_fadvise(fd, 4 * MIB - PAGE_BYTES, PAGE_BYTES);
	await_ready(self->file, 1);
	/* With large pages, a read of one page brings only one more. */
	read_at(fd, 2 * PAGE_BYTES, 0);
	ahead = take_counts(self).added - 3;
	ASSERT_GT(ahead, 1);
	await_ready(self->file, ahead + 3);

	/* Prefetching a page that readahead has already brought in counts as a prefetch too. */
	prefetch_by_fadvise(fd, (ahead + 1) * PAGE_BYTES, PAGE_BYTES);
	for (uint64_t page = 2; page <= ahead + 1; page++)
		read_at(fd, PAGE_BYTES, page * PAGE_BYTES);
	c = take_counts(self);
	EXPECT_EQ(1, c.hits);
	EXPECT_EQ(ahead - 1, c.readahead);

	/* In the middle of a sequential read, where the kernel reads ahead with no miss. */
	make_cold(self);
	for (off_t offset = 0; offset < 4 * MIB; offset += CHUNK) {
		if (offset == MIB)
			prefetch_by_fadvise(fd, 4 * MIB - PAGE_BYTES, PAGE_BYTES);
		read_at(fd, CHUNK, offset);
		c = take_counts(self);
		hits += c.hits;
		await_ready(self->file, c.cached);
	}
	EXPECT_EQ(1, hits);

	/* The kernel reads for POSIX_FADV_RANDOM through the same path as it prefetches. */
	make_cold(self);
	prefetch_by_fadvise(fd, 0, PAGE_BYTES);
	await_ready(self->file, 1);
	must(-posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM));
	by_read(fd, 4 * MIB);
	c = take_counts(self);
	EXPECT_EQ(1, c.hits);
	EXPECT_EQ(SMALL - 1, c.misses);

	make_cold(self);
	prefetch_by_fadvise(must(open(self->file, O_RDONLY)), 0, PAGE_BYTES);
	touch(self->file, SMALL / 2, MADV_NORMAL);
	c = take_counts(self);
	await_ready(self->file, c.cached);
	/* Fault-around may have mapped any nearer page, by the alignment of the mapping. */
	read_pages(self->file, SMALL / 2 - 64 * KIB / PAGE_BYTES, 1);
	EXPECT_EQ(1, take_counts(self).readahead) TH_LOG("the page that a fault read around it");
}

static void read_a_chunk(int fd)
{
	read_at(fd, CHUNK, 0);
}

FIXTURE(slow_disk) {
	struct scratch fs;
};

FIXTURE_SETUP(slow_disk)
{
	if (!mapper_mount(&self->fs, "ext4"))
		SKIP(return, NO_MAPPER);
}

FIXTURE_TEARDOWN(slow_disk)
{
	mapper_remove(&self->fs);
}

TEST_F(slow_disk, a_prefetched_page_that_is_not_ready_is_readahead)
{
	const char *file = scratch_path(&self->fs, "file");
	struct waiter reader = { .name = "reader", .file = file, .work = read_a_chunk };
	struct counter counter;
	struct counts c;
	uint64_t ino;
	int fd;

	make_file(file, CHUNK / PAGE_BYTES);
	ino = inode_number(file);
	fd = must(open(file, O_RDONLY));
	waiter_prepare(&reader);
	counter_start(&counter);
	mapper_suspend();
	prefetch_by_fadvise(fd, 0, CHUNK);
	waiter_go(&reader);
	await_sleep_in(reader.pid, SYS_pread64);
	mapper_resume();
	waiter_finish(&reader);
	close(fd);
	counter_flush(&counter);
	c = counter_find(&counter, self->fs.dev, ino);
	EXPECT_EQ(CHUNK / PAGE_BYTES, c.lookups);
	EXPECT_EQ(CHUNK / PAGE_BYTES, c.readahead);
}

TEST_F(counts, refaults_agree_with_memory_stat)
{
	const char *cgroup = cgroup_create();
	struct counts c;

	begin(self, LARGE / 2);
	cgroup_set(cgroup, "memory.max", "16M");
	/* So that no page of this program is read in, and refaults, under the limit. */
	must(mlockall(MCL_CURRENT | MCL_ONFAULT));
	cgroup_enter(cgroup);
	read_file(self->file, CHUNK);
	read_file(self->file, CHUNK);
	cgroup_enter(CGROUP_ROOT);
	c = take_counts(self);
	EXPECT_EQ(LARGE, c.lookups);
	EXPECT_GE(c.refaulted, LARGE / 4);
	/* The kernel's figure lags by up to 64 pages for each CPU. */
	EXPECT_LE(labs((long)(cgroup_stat(cgroup, "workingset_refault_file") - c.refaulted)),
		  64 * sysconf(_SC_NPROCESSORS_ONLN));
	EXPECT_EQ(c.removed, c.removed_by[PCT_CAUSE_LIMIT]);
	EXPECT_EQ(c.added - c.removed, c.cached);
}

/* How many of the file's folios the kernel traced as added in one frame and removed in another. */
static unsigned int count_moved(struct trace *trace, const char *file)
{
	uint64_t *added_at = calloc(SMALL, sizeof(*added_at)), ino = inode_number(file);
	unsigned int moved = 0;

	trace_collect(trace);
	for (const struct event *at = trace->events; at < trace->events + trace->count; at++) {
		if (event_number(at, "i_ino") != ino || event_number(at, "index") >= SMALL)
			continue;
		if (strstr(at->name, "_add_"))
			added_at[event_number(at, "index")] = event_number(at, "pfn");
		else
			moved += added_at[event_number(at, "index")] != event_number(at, "pfn");
	}
	if (!trace_count(trace, "mm_filemap_delete_from_page_cache"))
		die("the kernel traced no removal");
	return moved;
}

TEST(readahead_keeps_its_state_when_compaction_moves_it)
{
	const size_t size = read_keyed("/proc/meminfo", "MemFree:") * KIB / 4 * 3;
	struct counter counter;
	struct trace trace;
	struct scratch fs;
	struct counts c;
	const char *file;
	char *ballast;

	scratch_mount(&fs, "ext4");
	file = scratch_path(&fs, "file");
	make_file(file, SMALL);
	counter_start(&counter);
	trace_open(&trace);
	trace_enable(&trace, "filemap/mm_filemap_add_to_page_cache");
	/* Compaction moves pages to higher frames, so spread the file over all free memory. */
	ballast = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < SLICES; i++) {
		must(readahead(must(open(file, O_RDONLY)), i * 4 * MIB / SLICES, 4 * MIB / SLICES));
		for (size_t at = size / SLICES * i; at < size / SLICES * (i + 1); at += PAGE_BYTES)
			ballast[at] = 1;
	}
	read_ahead(file);
	trace_disable(&trace, "filemap/mm_filemap_add_to_page_cache");
	must(munmap(ballast, size));
	write_text("/proc/sys/vm/compact_memory", "1");
	trace_enable(&trace, "filemap/mm_filemap_delete_from_page_cache");
	evict_pages(file, 0, TO_END);
	counter_flush(&counter);
	c = counter_find(&counter, fs.dev, inode_number(file));
	ASSERT_EQ(SMALL, c.removed);
	ASSERT_EQ(SMALL, c.wasted);
	if (!count_moved(&trace, file))
		SKIP(return, "compaction moved none of the file's pages");
}

TEST(tmpfs_counts_like_any_other)
{
	struct counter counter;
	struct scratch fs;
	uint64_t faults, ino;
	const char *file;
	struct counts c;

	scratch_mount(&fs, "tmpfs");
	file = scratch_path(&fs, "file");
	counter_start(&counter);
	make_file(file, SMALL);
	ino = inode_number(file);
	read_file(file, KIB);
	by_splice(must(open(file, O_RDONLY)), SMALL * PAGE_BYTES);
	faults = touch(file, 1, MADV_NORMAL);
	must(truncate(file, SMALL / 4 * PAGE_BYTES));
	counter_flush(&counter);
	c = counter_find(&counter, fs.dev, ino);
	EXPECT_EQ(SMALL, c.added);
	EXPECT_EQ(2 * SMALL + faults, c.lookups);
	EXPECT_EQ(c.lookups, c.hits);
	EXPECT_EQ(SMALL / 4 * 3, c.removed_by[PCT_CAUSE_TRUNCATE]);
	EXPECT_EQ(SMALL / 4, c.cached);
}

/* The module copies a directory's path from the thread's last file, if it is the same. */
TEST(names_follow_renames_and_reused_directories)
{
	static const char * const dirs[] = { "a", "b", "c" };
	struct counter counter;
	struct scratch fs;
	uint64_t inos[4];

	scratch_mount(&fs, "tmpfs");
	must(chdir(fs.dir));
	counter_start(&counter);
	for (size_t i = 0; i < ARRAY_SIZE(dirs); i++) {
		if (i == 1) {
			must(rename("a", "b"));
		} else {
			must(mkdir(dirs[i], 0755));
			must(mkdir(format("%s/sub", dirs[i]), 0755));
		}
		for (int twice = 0; twice < 2; twice++) {
			const char *file = format("%s/sub/%zu.%d", dirs[i], i, twice);

			make_file(file, 1);
			read_file(file, PAGE_BYTES);
			inos[i] = inode_number(file);
			must(unlink(file));
		}
		if (i == 1)
			must(rmdir("b/sub") ?: rmdir("b"));
	}
	counter_flush(&counter);
	for (size_t i = 0; i < ARRAY_SIZE(dirs); i++)
		EXPECT_STREQ(format("/%s/sub/%zu.1", dirs[i], i),
			     counter_find(&counter, fs.dev, inos[i]).name);

	/* A file that a rename replaces has lost its name by the time its pages are removed. */
	make_file("old", 1);
	make_file("new", 1);
	inos[3] = inode_number("old");
	counter_flush(&counter);
	must(rename("new", "old"));
	counter_flush(&counter);
	EXPECT_EQ(1, counter_find(&counter, fs.dev, inos[3]).removed);
	EXPECT_STREQ("/old", counter_find(&counter, fs.dev, inos[3]).name);
}

PAGECACHE_TEST_MAIN
