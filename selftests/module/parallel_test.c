// SPDX-License-Identifier: GPL-2.0
/* Many threads on one file, on all CPUs, while several counters are flushed: no page is lost. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include "lib/lib.h"
#include "lib/counter.h"

#define THREADS		8
#define COUNTERS	3
#define PAGES		512
#define PASSES		12
/* The longest read, in pages. Threads read in different sizes. */
#define LONGEST		32

FIXTURE(parallel) {
	struct scratch fs;
	const char *names[2];
	struct counter counters[COUNTERS];
	struct counts sums[COUNTERS];
	unsigned int running, started, flushes;
};

FIXTURE_VARIANT(parallel) {
	const char *type;
};

FIXTURE_VARIANT_ADD(parallel, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(parallel, xfs) { "xfs" };

FIXTURE_SETUP(parallel)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		SKIP(return, "it takes two CPUs");
	scratch_mount(&self->fs, variant->type);
	self->names[0] = scratch_path(&self->fs, "file");
	self->names[1] = scratch_path(&self->fs, "link");
	make_file(self->names[0], PAGES);
	must(link(self->names[0], self->names[1]));
	for (int i = 0; i < COUNTERS; i++)
		counter_start(&self->counters[i]);
}

FIXTURE_TEARDOWN(parallel)
{
}

/* Each pass is on another CPU, and after a flush. */
static void begin_pass(struct _test_data_parallel *self, unsigned int thread, unsigned int pass)
{
	run_on_cpu(0, (thread + pass) % sysconf(_SC_NPROCESSORS_ONLN));
	while (__atomic_load_n(&self->flushes, __ATOMIC_RELAXED) < pass)
		sched_yield();
}

static void *read_passes(void *data)
{
	struct _test_data_parallel *self = data;
	const unsigned int thread = __atomic_fetch_add(&self->started, 1, __ATOMIC_RELAXED);
	const size_t bytes = (thread % 2 ? 1 : LONGEST >> thread / 2) * PAGE_BYTES;
	char *buffer = malloc(bytes);

	for (unsigned int pass = 0; pass < PASSES; pass++) {
		const int fd = must(open(self->names[pass % 3 == 2], O_RDONLY));

		begin_pass(self, thread, pass);
		while (must(read(fd, buffer, bytes)))
			;
		close(fd);
	}
	__atomic_fetch_sub(&self->running, 1, __ATOMIC_RELEASE);
	return NULL;
}

/* No two threads write to the same page. */
static void *write_passes(void *data)
{
	struct _test_data_parallel *self = data;
	const unsigned int thread = __atomic_fetch_add(&self->started, 1, __ATOMIC_RELAXED);
	const int fd = must(open(self->names[thread % 2], O_WRONLY));
	const char *page = calloc(1, PAGE_BYTES);

	for (unsigned int i = thread; i < PAGES; i += THREADS) {
		begin_pass(self, thread, i * PASSES / PAGES);
		must(pwrite(fd, page, PAGE_BYTES, i * PAGE_BYTES));
	}
	__atomic_fetch_sub(&self->running, 1, __ATOMIC_RELEASE);
	return NULL;
}

static void take(struct _test_data_parallel *self, int which, uint64_t ino)
{
	struct counts *sum = &self->sums[which], part;

	counter_flush(&self->counters[which]);
	part = counter_find(&self->counters[which], self->fs.dev, ino);
	sum->lookups += part.lookups;
	sum->hits += part.hits;
	sum->added += part.added;
	sum->dirtied += part.dirtied;
	sum->removed += part.removed;
}

/* The last counter is flushed only at the end. */
static void run(struct _test_data_parallel *self, void *(*work)(void *))
{
	const uint64_t ino = inode_number(self->names[0]);
	pthread_t threads[THREADS];

	memset(self->sums, 0, sizeof(self->sums));
	self->running = THREADS;
	self->started = 0;
	self->flushes = 0;
	for (int i = 0; i < THREADS; i++)
		must(-pthread_create(&threads[i], NULL, work, self));
	while (__atomic_load_n(&self->running, __ATOMIC_ACQUIRE)) {
		take(self, self->flushes % (COUNTERS - 1), ino);
		__atomic_fetch_add(&self->flushes, 1, __ATOMIC_RELAXED);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < COUNTERS; i++)
		take(self, i, ino);
}

TEST_F(parallel, readers_of_a_cold_file_and_of_a_warm_one)
{
	run(self, read_passes);
	ASSERT_EQ(PAGES, mincore_pages(self->names[0]));
	for (int i = 0; i < COUNTERS; i++) {
		EXPECT_EQ(THREADS * PASSES * PAGES, self->sums[i].lookups);
		EXPECT_LE(THREADS * (PASSES - 1) * PAGES, self->sums[i].hits);
		EXPECT_EQ(self->sums[0].hits, self->sums[i].hits);
		EXPECT_EQ(PAGES, self->sums[i].added - self->sums[i].removed);
	}
	run(self, read_passes);
	for (int i = 0; i < COUNTERS; i++) {
		EXPECT_EQ(THREADS * PASSES * PAGES, self->sums[i].lookups);
		EXPECT_EQ(THREADS * PASSES * PAGES, self->sums[i].hits);
		EXPECT_EQ(0, self->sums[i].added);
	}
}

TEST_F(parallel, writers)
{
	run(self, write_passes);
	ASSERT_EQ(PAGES, mincore_pages(self->names[0]));
	for (int i = 0; i < COUNTERS; i++) {
		EXPECT_EQ(PAGES, self->sums[i].added);
		EXPECT_EQ(PAGES, self->sums[i].dirtied);
		EXPECT_EQ(0, self->sums[i].lookups);
	}
}

PAGECACHE_TEST_MAIN
