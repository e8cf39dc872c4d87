// SPDX-License-Identifier: GPL-2.0
/* Waits for io_uring and for aio, whose threads sleep somewhere else than in their I/O. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "lib/lib.h"
#include "lib/mapper.h"
#include "lib/ring.h"
#include "lib/waiter.h"
#include "lib/watch.h"

#define DELAY_MS	200
#define PAGES		4096

static _Alignas(65536) char buffer[65536];

enum sleep { IN_RING, IN_EPOLL, IN_EVENTFD };

static struct way {
	const char *name;
	unsigned int depth, request_flags;
	enum sleep sleep;
	bool writes;
} way;

static struct io_uring ring;
static int events;
static const char *scratch_dir;

static off_t place(int i)
{
	return i * 37 % PAGES * PAGE_BYTES;
}

static void make_ring(int fd)
{
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	ring_create(&ring, way.depth, 0);
	events = must(way.sleep == IN_EPOLL ? epoll_create1(0) : eventfd(0, 0));
	if (way.sleep == IN_EPOLL)
		must(epoll_ctl(events, EPOLL_CTL_ADD, ring.ring_fd, &(struct epoll_event){ EPOLLIN }));
	if (way.sleep == IN_EVENTFD)
		must(io_uring_register_eventfd(&ring, events));
}

static int reap_one(void)
{
	struct io_uring_cqe *cqe;
	int result;

	/* A completion interrupts these calls. */
	while (way.sleep != IN_RING && !io_uring_cq_ready(&ring)) {
		if (way.sleep == IN_EPOLL)
			epoll_wait(events, &(struct epoll_event){}, 1, -1);
		else
			eventfd_read(events, &(eventfd_t){ 0 });
	}
	must(io_uring_wait_cqe(&ring, &cqe));
	result = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	return result;
}

static void submit(int fd, off_t offset)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	io_uring_prep_rw(way.writes ? IORING_OP_WRITE : IORING_OP_READ, sqe, fd, buffer, PAGE_BYTES,
			 offset);
	sqe->flags = way.request_flags;
	must(io_uring_submit(&ring));
}

static void use_ring(int fd)
{
	const int requests = way.depth == 1 ? 10 : 64;

	for (int i = 0; i < requests + way.depth - 1; i++) {
		if (i < requests)
			submit(fd, place(i));
		if (i >= way.depth - 1 && reap_one() != PAGE_BYTES)
			die("a request failed");
	}
}

/* This ends at once, and passes no completion. */
static void read_hole_directly(void)
{
	const int holes = must(open(format("%s/holes", scratch_dir),
				    O_CREAT | O_RDWR | O_DIRECT, 0600));

	must(ftruncate(holes, 1 << 20));
	submit(holes, 0);
	reap_one();
}

/* The next request reuses this one's memory, and has its flags until it is issued. */
static void make_used_ring(int fd)
{
	make_ring(fd);
	read_hole_directly();
}

FIXTURE(disk) {
	struct scratch fs;
	const char *file;
};

FIXTURE_VARIANT(disk) {
	const char *type;
};

FIXTURE_VARIANT_ADD(disk, ext4) { "ext4" };
FIXTURE_VARIANT_ADD(disk, xfs) { "xfs" };
FIXTURE_VARIANT_ADD(disk, btrfs) { "btrfs" };

FIXTURE_SETUP(disk)
{
	if (!mapper_mount(&self->fs, variant->type))
		SKIP(return, NO_MAPPER);
	self->file = scratch_path(&self->fs, "file");
	scratch_dir = self->fs.dir;
	make_file(self->file, PAGES);
	mapper_delay(&self->fs, DELAY_MS);
}

FIXTURE_TEARDOWN(disk)
{
	mapper_remove(&self->fs);
}

TEST_F(disk, a_ring_waits_like_one_thread_wherever_it_sleeps)
{
	const struct way ways[] = {
		{ "enter", 1 },
		{ "epoll", 1, .sleep = IN_EPOLL },
		{ "eventfd", 1, .sleep = IN_EVENTFD },
		{ "worker", 1, .request_flags = IOSQE_ASYNC },
		{ "deep", 32 },
		{ "workers", 32, .request_flags = IOSQE_ASYNC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		struct waiter reader = {
			ways[i].name, .file = self->file, .prepare = make_used_ring,
			.work = use_ring,
		};
		json_object *report, *row;

		way = ways[i];
		TH_LOG("%s", way.name);
		evict_pages(self->file, 0, TO_END);
		report = waiter_watch(&reader);
		row = wait_row(report, reader.pid, "read");
		EXPECT_STREQ(self->file, json_text(row, "file"));
		EXPECT_BLOCKED(json_number(row, "waited"), reader);
		EXPECT_TRUE(json_number(report_total(report), "direct_io") == 0);
	}
}

static void rest(int fd)
{
	struct io_uring_cqe *cqe;

	if (io_uring_wait_cqe_timeout(&ring, &cqe, &(struct __kernel_timespec){ 1 }) != -ETIME)
		die("the ring was not idle");
	poll(NULL, 0, 500);
}

/* The kernel counts this as iowait. */
static void use_ring_and_leave_a_poll(int fd)
{
	make_ring(fd);
	use_ring(fd);
	read_hole_directly();
	io_uring_prep_poll_add(io_uring_get_sqe(&ring), events, POLLIN);
	must(io_uring_submit(&ring));
}

TEST_F(disk, an_idle_ring_waits_for_nothing)
{
	struct waiter idler = {
		"idler", .file = self->file, .prepare = use_ring_and_leave_a_poll, .work = rest,
	};
	struct command earlier;
	json_object *report;

	way = (struct way){ .depth = 1 };
	/* The hooks must see its requests. */
	watch_start(&earlier, "file");
	report = waiter_watch(&idler);
	watch_finish(&earlier);
	EXPECT_EQ(0, report_rows(report));
	EXPECT_TRUE(json_number(report_total(report), "direct_io") == 0);
	EXPECT_TRUE(json_number(report_total(report), "unexplained") == 0);
}

static aio_context_t context;

static void make_context(int fd)
{
	must(syscall(SYS_io_setup, 1, &context));
}

static void use_aio(int fd)
{
	for (int i = 0; i < 10; i++) {
		struct iocb request = {
			.aio_fildes = fd, .aio_buf = (uintptr_t)buffer, .aio_nbytes = PAGE_BYTES,
			.aio_offset = place(i), .aio_lio_opcode = IOCB_CMD_PREAD,
		};

		must(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &request }));
		must(syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){}, NULL));
	}
}

static void use_aio_and_rest(int fd)
{
	use_aio(fd);
	must(syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){}, &(struct timespec){ 1 }));
}

static void use_pread(int fd)
{
	for (int i = 0; i < 10; i++)
		must(pread(fd, buffer, PAGE_BYTES, place(i)));
}

TEST_F(disk, direct_io_is_in_the_total_and_in_no_row)
{
	struct waiter waiters[] = {
		{ "pread", .work = use_pread },
		{ "aio", .prepare = make_context, .work = use_aio_and_rest },
		{ "ring read", .prepare = make_ring, .work = use_ring },
		{ "ring write", .prepare = make_ring, .work = use_ring },
	};

	for (struct waiter *waiter = waiters; waiter < waiters + ARRAY_SIZE(waiters); waiter++) {
		json_object *total;

		way = (struct way){ .depth = 1, .writes = strstr(waiter->name, "write") };
		TH_LOG("%s", waiter->name);
		waiter->file = self->file;
		waiter->flags = O_DIRECT;
		total = report_total(waiter_watch(waiter));
		waiter->times->elapsed -= waiter->work == use_aio_and_rest;
		/* For its checksums, btrfs may write through the cache after all. */
		if (way.writes && !strcmp(variant->type, "btrfs")) {
			EXPECT_BLOCKED(json_number(total, "direct_io") + json_number(total, "waited"),
				       *waiter);
			continue;
		}
		EXPECT_BLOCKED(json_number(total, "direct_io"), *waiter);
		EXPECT_TRUE(json_number(total, "waited") == 0);
	}
}

PAGECACHE_TEST_MAIN
