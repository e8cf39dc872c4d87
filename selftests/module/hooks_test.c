// SPDX-License-Identifier: GPL-2.0
/* State that one hook passes to another must stay valid wherever and whenever the two run. */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "lib/lib.h"
#include "lib/reclaim.h"
#include "lib/watch.h"

#define MIB	(1 << 20)
#define PAGES	(16 * MIB / PAGE_BYTES)
#define CHUNK	(64 << 10)

FIXTURE(hooks) {
	struct scratch fs;
	struct counter counter;
};

FIXTURE_SETUP(hooks)
{
	scratch_mount(&self->fs, "ext4");
}

FIXTURE_TEARDOWN(hooks)
{
}

TEST_F(hooks, a_later_view_inherits_nothing_of_a_dead_cgroup)
{
	struct scratch tmpfs;

	scratch_mount(&tmpfs, "tmpfs");
	for (int round = 0; round < 3; round++) {
		struct counts c = outlive_a_reclaiming_cgroup(&self->fs, &tmpfs);

		EXPECT_EQ(SUCCESSOR_PAGES, c.removed);
		EXPECT_EQ(SUCCESSOR_PAGES, c.removed_by[PCT_CAUSE_TRUNCATE]);
	}
}

/* Everything that the reclaimer read is still cached, or was evicted because of its limit. */
static void expect_only_its_limit(struct __test_metadata *_metadata, struct _test_data_hooks *self,
				  const struct reclaimer *reclaimer)
{
	struct counts c = counter_find(&self->counter, self->fs.dev, reclaimer->ino);

	EXPECT_LT(0, c.removed);
	EXPECT_EQ(c.removed, c.removed_by[PCT_CAUSE_LIMIT]);
	EXPECT_EQ(mincore_pages(format("/proc/self/fd/%d", reclaimer->fd)), c.added - c.removed);
}

/* On PREEMPT_RT, reclaim can be preempted between announcing a folio and removing it. */
TEST_F(hooks, reclaim_keeps_its_cause_when_other_reclaim_preempts_it)
{
	const struct sched_param urgent = { .sched_priority = 1 };
	const char *parent = cgroup_create();
	struct reclaimer slow, quick;
	static char page[1];

	run_on_cpu(0, 0);
	reclaimer_prepare(&slow, scratch_path(&self->fs, "slow"), parent, "slow");
	reclaimer_prepare(&quick, scratch_path(&self->fs, "quick"), parent, "quick");
	must(-posix_fadvise(quick.fd, 0, 0, POSIX_FADV_RANDOM));
	counter_start(&self->counter);
	reclaimer_start(&slow);
	quick.pid = fork_named("quick", quick.cgroup);
	if (!quick.pid) {
		int reclaim = must(open(format("%s/memory.reclaim", quick.cgroup), O_WRONLY));

		must(sched_setscheduler(0, SCHED_FIFO, &urgent));
		for (int i = 0; i < 300; i++) {
			usleep(1000);
			must(pread(quick.fd, page, 1, i * PAGE_BYTES));
			/* The write fails with EAGAIN if less was reclaimed than requested. */
			must(write(reclaim, "4K", 2) < 0 && errno != EAGAIN ? -1 : 0);
		}
		_exit(0);
	}
	reap(quick.pid);
	reclaimer_stop(&slow);

	counter_flush(&self->counter);
	expect_only_its_limit(_metadata, self, &slow);
	expect_only_its_limit(_metadata, self, &quick);
}

TEST_F(hooks, counts_hold_while_a_reader_is_driven_off_its_cpu)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";
	struct reclaimer reader;
	cpu_set_t any;

	if (!getenv("PAGECACHE_TEST_GUEST") || get_nprocs() < 2)
		SKIP(return, "only a guest with two CPUs may have one taken offline");
	reclaimer_prepare(&reader, scratch_path(&self->fs, "file"), cgroup_create(), "reader");
	must(sched_getaffinity(0, sizeof(any), &any));
	counter_start(&self->counter);
	reclaimer_start(&reader);
	for (int round = 0; round < 3; round++) {
		for (int move = 0; move < 20; move++)
			run_on_cpu(reader.pid, move % 2);
		/*
		 * The reader stays on CPU 1 without being bound to it. If it were bound, Linux
		 * 6.12 would free its CPU mask under the run queue lock, which lockdep reports
		 * once kmemleak has logged anything.
		 */
		must(sched_setaffinity(reader.pid, sizeof(any), &any));
		write_text(online, "0");
		write_text(online, "1");
	}
	reclaimer_stop(&reader);

	counter_flush(&self->counter);
	expect_only_its_limit(_metadata, self, &reader);
}

/* ftrace then calls the hooks with preemption off. */
TEST_F(hooks, counts_hold_beside_the_function_tracer)
{
	const char *file = scratch_path(&self->fs, "file");
	struct trace trace;
	struct counts c;

	make_file(file, PAGES);
	trace_open(&trace);
	trace_hooked_functions(trace.dir);
	counter_start(&self->counter);
	read_file(file, CHUNK);
	read_file(file, PAGES * PAGE_BYTES);
	counter_flush(&self->counter);
	EXPECT_NE(NULL, strstr(trace_text(&trace), " filemap_read <-"));

	c = counter_find(&self->counter, self->fs.dev, inode_number(file));
	EXPECT_EQ(2 * PAGES, c.lookups);
	EXPECT_EQ(PAGES, c.hits);
	EXPECT_EQ(mincore_pages(file), c.added);
}

static void read_in(const char *cgroup, const char *file)
{
	pid_t pid = fork_named("reader", cgroup);

	if (!pid)
		_exit(read_file(file, PAGE_BYTES) != PAGE_BYTES);
	reap(pid);
}

static int64_t lookups_of(json_object *report, const char *cgroup)
{
	return json_int(watch_row(report, "cgroup", cgroup_name(cgroup)), "lookups");
}

/* A new cgroup whose name, from the root, has @length bytes. */
static const char *cgroup_of_length(size_t length)
{
	const char *cgroup = cgroup_create();
	int left;

	while ((left = length - strlen(cgroup_name(cgroup))))
		cgroup = cgroup_create_child(cgroup, format("%0*d", left > 250 ? 200 : left - 1, 0));
	return cgroup;
}

TEST_F(hooks, a_cgroup_has_its_whole_name_at_any_length)
{
	static const size_t lengths[] = { 198, 199, 200, 201, 1000, 4000 };
	const char *file = scratch_path(&self->fs, "file"), *cgroups[ARRAY_SIZE(lengths)];
	struct command tool;
	json_object *report;

	make_cached_file(file, 1);
	watch_start(&tool, "cgroup", "--path", file);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		cgroups[i] = cgroup_of_length(lengths[i]);
		read_in(cgroups[i], file);
	}
	report = watch_finish(&tool);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		EXPECT_EQ(1, lookups_of(report, cgroups[i]));
}

TEST_F(hooks, a_stopped_view_holds_no_cgroup_and_still_has_its_name)
{
	const char *file = scratch_path(&self->fs, "file"), *parent = cgroup_create();
	const char *cgroup = format("%s/brief", parent);
	struct command tool;

	make_cached_file(file, 1);
	/* No memory controller, because its charges would also keep the cgroup alive. */
	must(mkdir(cgroup, 0755));
	watch_start(&tool, "cgroup", "--path", file);
	must(kill(tool.pid, SIGSTOP));
	read_in(cgroup, file);
	cgroup_remove(cgroup);
	EXPECT_TRUE(cgroup_await_freed(parent, TEST_TIMEOUT_DEFAULT / 2));

	EXPECT_EQ(1, lookups_of(watch_finish(&tool), cgroup));
}

PAGECACHE_TEST_MAIN
