// SPDX-License-Identifier: GPL-2.0
/* Who may use the module, its limits, and what must not harm it. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "lib/lib.h"
#include "lib/counter.h"

#define FTRACE_ENABLED "/proc/sys/kernel/ftrace_enabled"

static const char * const controls[] = { WALK_FS, WALK_FILE, CHANNEL };

/* Requests a walk through any of the three control files. Returns 0 or the errno. */
static int request_walk(int fd, const char *control)
{
	static char records[1 << 16];
	struct pct_walk_request request = {
		.path = (uintptr_t)"/dev/null",
		.fd = must(open("/dev/null", O_PATH)),
		.buffer = (uintptr_t)records,
		.size = sizeof(records),
	};

	if (fd < 0)
		return errno;
	if (!strcmp(control, CHANNEL))
		return ioctl(fd, PCT_IOC_WALK, &request) ? errno : 0;
	return write(fd, "/dev/null", strlen("/dev/null")) < 0 ? errno : 0;
}

static int reopen(int fd)
{
	return open(format("/proc/self/fd/%d", fd), O_WRONLY);
}

static void become_root_of_user_namespace(void *unused)
{
	must(unshare(CLONE_NEWUSER));
	write_text("/proc/self/uid_map", "0 0 1");
}

/* Requests a walk in a child that has called @become: on @fd, or if @again on a reopened @fd. */
static int request_walk_as(void (*become)(void *), int fd, const char *control, bool again)
{
	pid_t pid = must(fork());
	int status;

	if (!pid) {
		become(NULL);
		_exit(request_walk(again ? reopen(fd) : fd, control));
	}
	must(waitpid(pid, &status, 0));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(only_an_administrator_may_walk)
{
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		const char *control = controls[i];
		int fd = must(open(control, O_WRONLY));

		EXPECT_EQ(0, request_walk(fd, control));
		EXPECT_EQ(EPERM, request_walk_as(become_nobody, fd, control, false));
		EXPECT_EQ(EPERM,
			  request_walk_as(become_root_of_user_namespace, fd, control, false));
		EXPECT_EQ(EACCES, request_walk_as(become_nobody, fd, control, true));

		must(fchmod(fd, 0666));
		EXPECT_EQ(EPERM, request_walk_as(become_nobody, fd, control, true));
		EXPECT_EQ(EPERM, request_walk_as(become_root_of_user_namespace, fd, control, true));
		/* As if it were made the output of a setuid program. */
		must(seteuid(65534));
		errno = 0;
		int theirs = reopen(fd), error = errno;

		must(seteuid(0));
		EXPECT_EQ(EPERM, theirs < 0 ? error : request_walk(theirs, control));
		must(fchmod(fd, 0600));
	}
}

TEST(rmmod_is_refused_or_leaves_nothing)
{
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		int fd = must(open(controls[i], O_WRONLY)), handle = must(open(controls[i], O_PATH));
		int dir = must(open(TRACEFS "/objects/mm/pages", O_RDONLY));
		struct stat st;

		EXPECT_EQ(EWOULDBLOCK, module_try_unload());
		close(fd);
		ASSERT_EQ(0, module_try_unload());
		EXPECT_EQ(-1, access(TRACEFS "/objects", F_OK));
		EXPECT_EQ(-1, access(TRACEFS "/events/mm", F_OK));
		EXPECT_EQ(-1, access(TRACEFS "/events/filemap/find_get_page", F_OK));
		EXPECT_EQ(-1, reopen(handle));
		EXPECT_EQ(-1, openat(dir, "walk-fs", O_WRONLY));
		EXPECT_EQ(0, fstat(dir, &st));

		module_load();
		EXPECT_EQ(-1, reopen(handle));
		fd = open(controls[i], O_WRONLY);
		EXPECT_EQ(0, request_walk(fd, controls[i]));
		close(fd);
	}
}

/* Work that init had queued would hold the module, or outlive it if init then failed. */
TEST(loading_leaves_no_work_behind)
{
	const struct sched_param urgent = { .sched_priority = 1 };
	size_t size;
	char *image = module_image(&size);
	cpu_set_t one;

	/*
	 * Keep such work from running. Closing a file might sleep and let it run, so none is
	 * used.
	 */
	CPU_ZERO(&one);
	CPU_SET(must(sched_getcpu()), &one);
	must(sched_setaffinity(0, sizeof(one), &one));
	must(sched_setscheduler(0, SCHED_FIFO, &urgent));
	module_unload();
	for (int i = 0; i < 5; i++) {
		must(syscall(SYS_init_module, image, size, ""));
		ASSERT_EQ(0, module_try_unload());
	}
}

TEST(tracefs_and_debugfs_can_be_unmounted)
{
	int fd = must(open(WALK_FS, O_WRONLY));
	struct scratch fs;

	scratch_mount(&fs, "tmpfs");
	must(umount2(TRACEFS, MNT_DETACH));
	umount2("/sys/kernel/debug", MNT_DETACH);
	EXPECT_EQ(0, request_walk(fd, WALK_FS));
	close(fd);
	EXPECT_EQ(0, module_try_unload());
	module_load();
	must(mount("none", TRACEFS, "tracefs", 0, NULL));
	EXPECT_EQ(0, walk(WALK_FS, fs.dir));
}

TEST(loading_keeps_the_mount_options_of_tracefs)
{
	struct stat before, root, trace_before, trace, control;

	must(stat(TRACEFS, &before));
	module_unload();
	must(mount(NULL, TRACEFS, NULL, MS_REMOUNT, "gid=123,mode=750"));
	/* Not every kernel applies the group to existing files. */
	must(stat(TRACEFS "/trace", &trace_before));
	module_load();
	must(stat(TRACEFS, &root));
	must(stat(TRACEFS "/trace", &trace));
	must(stat(WALK_FS, &control));
	/* tracefs also iterates over our files when it changes the group back. */
	must(mount(NULL, TRACEFS, NULL, MS_REMOUNT,
		   format("gid=%u,mode=%o", before.st_gid, before.st_mode & 0777)));
	EXPECT_EQ(123, root.st_gid);
	EXPECT_EQ(0750, root.st_mode & 0777);
	EXPECT_EQ(trace_before.st_gid, trace.st_gid);
	EXPECT_EQ(0600, control.st_mode & 0777);
}

/* The module as it would be on a kernel that has renamed a function. */
TEST(a_hook_that_cannot_attach_is_named_and_walks_go_on)
{
	static const char function[] = "workingset_refault";
	struct command tool;
	struct trace trace;
	size_t size;
	char *image = module_image(&size), *name;

	name = memmem(image, size, function, sizeof(function));
	ASSERT_NE(NULL, name);
	name[0] = 'W';
	module_unload();
	must(syscall(SYS_init_module, image, size, ""));
	trace_open(&trace);
	EXPECT_EQ(ENOENT, try_write(format("%s/events/filemap/find_get_page/enable", trace.dir),
				    "1", 1));
	EXPECT_EQ(3, run_tool(&tool, "-b", "-n", "1"));
	EXPECT_NE(NULL, strstr(tool.err, "cannot hook Workingset_refault"));
	EXPECT_EQ(0, walk(WALK_FS, "/dev/null"));
	EXPECT_EQ(0, module_try_unload());
}

TEST(ftrace_cannot_be_switched_off_under_a_counter)
{
	struct counter counter;
	int error;

	counter_start(&counter);
	error = try_write(FTRACE_ENABLED, "0", 1);
	try_write(FTRACE_ENABLED, "1", 1);
	/* Newer kernels never allow it. */
	EXPECT_TRUE(error == EBUSY || error == EOPNOTSUPP);
}

TEST(channels_and_counters_are_limited)
{
	struct counter counter;
	int fd = -1;

	EXPECT_EQ(EINVAL, counter_try_start(&counter, PCT_TABLE_MIN - 1));
	EXPECT_EQ(EINVAL, counter_try_start(&counter, PCT_TABLE_MAX + 1));
	for (int i = 0; i < PCT_COUNTERS_MAX; i++)
		ASSERT_EQ(0, counter_try_start(&counter, PCT_TABLE_MIN));
	EXPECT_EQ(EUSERS, counter_try_start(&counter, PCT_TABLE_MIN));
	for (int i = PCT_COUNTERS_MAX; i < PCT_CHANNELS_MAX; i++)
		fd = must(open(CHANNEL, O_RDWR));
	EXPECT_EQ(EUSERS, request_walk(open(CHANNEL, O_RDWR), CHANNEL));
	EXPECT_EQ(0, walk(WALK_FS, "/dev/null"));
	close(fd);
	EXPECT_EQ(0, request_walk(open(CHANNEL, O_RDWR), CHANNEL));
}

TEST(bad_requests_are_refused)
{
	struct pct_walk_request request = { .path = (uintptr_t)"/", .scope = 99 };
	struct pct_flush_request flush = { .size = 1 };
	int fd = must(open(CHANNEL, O_RDWR));
	struct counter counter;

#define ERROR_OF(fd, command, arg) (ioctl(fd, command, arg) ? errno : 0)
	EXPECT_EQ(ENOTTY, ERROR_OF(fd, _IOR(0xbc, 0x7f, int), &request));
	EXPECT_EQ(EFAULT, ERROR_OF(fd, PCT_IOC_WALK, NULL));
	EXPECT_EQ(EINVAL, ERROR_OF(fd, PCT_IOC_WALK, &request));
	request.scope = PCT_SCOPE_NAME;
	request.fd = -1;
	EXPECT_EQ(EBADF, ERROR_OF(fd, PCT_IOC_WALK, &request));
	request.scope = PCT_SCOPE_MACHINE;
	EXPECT_EQ(ENOSPC, ERROR_OF(fd, PCT_IOC_WALK, &request));
	EXPECT_GT(request.used, 0);
	request.size = UINT64_MAX;
	EXPECT_EQ(EFAULT, ERROR_OF(fd, PCT_IOC_WALK, &request));
	EXPECT_EQ(EINVAL, ERROR_OF(fd, PCT_IOC_FLUSH, &flush));
	counter_start(&counter);
	EXPECT_EQ(EINVAL, ERROR_OF(counter.fd, PCT_IOC_FLUSH, &flush));
}

static void on_alarm(int signal)
{
}

TEST(a_signal_ends_a_walk)
{
	const struct itimerval soon = { { 0, 5000 }, { 0, 5000 } };
	const struct sigaction action = { .sa_handler = on_alarm };
	int fd = must(open(WALK_FS, O_WRONLY)), error = 0;
	struct trace trace;
	struct scratch fs;

	scratch_mount(&fs, "tmpfs");
	for (int i = 0; i < 200; i++)
		make_file(scratch_path(&fs, "%d", i), 1);
	trace_open(&trace);
	trace_enable(&trace, "mm/dump_summary");
	write_text(format("%s/events/mm/dump_summary/filter", trace.dir), "error != 0");
	/* Enabled, so that the walk need not enable it, and filtered, so that nothing is lost. */
	write_text(format("%s/events/mm/dump_inode/filter", trace.dir), "nrpages == 0");
	trace_enable(&trace, "mm/dump_inode");
	must(sigaction(SIGALRM, &action, NULL));
	must(setitimer(ITIMER_REAL, &soon, NULL));
	for (int i = 0; i < 100000 && !error; i++)
		error = write(fd, fs.dir, strlen(fs.dir)) < 0 ? errno : 0;
	must(setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));
	EXPECT_EQ(EINTR, error);
	trace_collect(&trace);
	EXPECT_EQ(-EINTR, (int)event_number(trace_find(&trace, "dump_summary"), "error"));
	scratch_unmount(&fs);
}

/*
 * Counts the words that are close enough to a known kernel heap or text address to be such an
 * address themselves. An id is a hash, and matches by chance once in a billion times.
 */
static unsigned int count_addresses(const void *data, size_t size, const struct event *kmalloc)
{
	const uint64_t reach = read_keyed("/proc/meminfo", "MemTotal:") * 1024 + (4ULL << 30);
	const uint64_t heap = event_number(kmalloc, "ptr"), code = event_number(kmalloc, "call_site");
	unsigned int count = 0;

	for (const uint64_t *word = data; size >= sizeof(*word); word++, size -= sizeof(*word))
		count += *word - (heap - reach) < 2 * reach ||
			 (*word >> 31 == code >> 31 && *word < -4096ULL);
	return count;
}

TEST(no_event_or_record_has_a_kernel_address)
{
	static const char * const fields[][2] = {
		{ "dump_inode", "id" }, { "find_get_page", "page" },
		{ "internal_alloc", "address" }, { "internal_free", "address" },
	};
	struct counter counter;
	struct scratch fs;
	struct trace trace, kmem;

	scratch_mount(&fs, "tmpfs");
	trace_open(&kmem);
	trace_only_self(&kmem);
	trace_enable(&kmem, "kmem/kmalloc");
	counter_start(&counter);
	trace_disable(&kmem, "kmem/kmalloc");
	trace_collect(&kmem);
	ASSERT_NE(0, kmem.count);
	ASSERT_EQ(1, count_addresses(&(uint64_t){ event_number(&kmem.events[kmem.count - 1], "ptr") },
				     8, kmem.events));
	trace_open(&trace);
	trace_only_self(&trace);
	trace_enable(&trace, "mm");
	trace_enable(&trace, "filemap/find_get_page");
	trace_enable(&trace, "pagecache_trace");
	for (int i = 0; i < 8; i++)
		make_cached_file(scratch_path(&fs, "%d", i), 1);
	for (int i = 0; i < 8; i++)
		read_file(scratch_path(&fs, "%d", i), PAGE_BYTES);
	ASSERT_EQ(0, trace_walk(&trace, WALK_FS, fs.dir));
	for (size_t f = 0; f < ARRAY_SIZE(fields); f++) {
		size_t count = trace_count(&trace, fields[f][0]), addresses = 0;

		for (size_t i = 0; i < trace.count; i++)
			if (!strcmp(trace.events[i].name, fields[f][0]))
				addresses += count_addresses(&(uint64_t){
					event_number(&trace.events[i], fields[f][1]) }, 8, kmem.events);
		EXPECT_GE(count, 4) TH_LOG("%s", fields[f][0]);
		EXPECT_EQ(0, addresses) TH_LOG("%s", fields[f][0]);
	}
	counter_flush(&counter);
	EXPECT_GT(counter.used, 8 * sizeof(struct pct_file_record));
	EXPECT_EQ(0, count_addresses(counter.records, counter.used, kmem.events));
}

PAGECACHE_TEST_MAIN
