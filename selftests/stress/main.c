// SPDX-License-Identifier: GPL-2.0
/*
 * stress SEED SECONDS: concurrently does everything that could break the module. The seed fixes
 * each worker's choices, but not how the workers interleave.
 */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "kselftest.h"

#include "lib/files.h"
#include "lib/module.h"
#include "lib/suite.h"
#include "stress.h"

static const struct worker {
	const char *name;
	bool (*round)(void);
} workers[] = {
	{ "files", use_files },
	{ "files", use_files },
	{ "reference files", check_reference_files },
	{ "fio", run_fio },
	{ "stress-ng", run_stress_ng },
	{ "walks", walk_paths },
	{ "walks", walk_paths },
	{ "listings", list_cache },
	{ "top views", watch_cache },
	{ "top views", watch_cache },
	{ "sizing", size_cache },
	{ "perf record", record_perf },
	{ "events", toggle_events },
	{ "events", toggle_events },
	{ "cgroups that die under reclaim", outlive_cgroups },
	{ "rmmod and insmod", reload_module },
	{ "mounts", change_mounts },
	{ "freezing", freeze_filesystem },
	{ "memory pressure", squeeze_memory },
	{ "cgroups", use_cgroup },
	{ "CPU hotplug", unplug_cpu },
};

struct shared *shared;
struct scratch filesystems[FILESYSTEMS];
struct scratch mounts;

unsigned int pick(unsigned int below)
{
	return random() % below;
}

void random_sleep(unsigned int up_to_ms)
{
	usleep(pick(up_to_ms * 1000));
}

const struct scratch *pick_filesystem(void)
{
	return &filesystems[pick(FILESYSTEMS)];
}

const char *pick_file(const struct scratch *fs)
{
	static char paths[2][PATH_MAX];
	static bool turn;
	unsigned int n = pick(NAMES);

	turn = !turn;
	snprintf(paths[turn], PATH_MAX, "%s/%s%u", fs->dir, n % 2 ? "sub/" : "", n);
	return paths[turn];
}

void tolerate_list(const char *what, int error, const int *allowed)
{
	while (*allowed && *allowed != error)
		allowed++;
	if (*allowed != error)
		die("%s: %s", what, strerror(error));
}

static void *share(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		die("mmap: %m");
	return memory;
}

static void set_up(void)
{
	static const char *const types[FILESYSTEMS] = { "ext4", "xfs", "btrfs", "tmpfs" };

	shared = share(sizeof(*shared));
	scratch_mount(&mounts, "tmpfs");
	for (int i = 0; i < FILESYSTEMS; i++) {
		if (scratch_lacks(types[i]))
			printf("# this kernel has no %s: a second XFS takes its place\n", types[i]);
		scratch_mount(&filesystems[i], scratch_lacks(types[i]) ? "xfs" : types[i]);
		must(mkdir(scratch_path(&filesystems[i], "sub"), 0755));
	}
	/* Otherwise perf record would spend the whole run listing the kernel's modules. */
	must(mount("none", "/lib/modules", "tmpfs", 0, NULL));
	make_reference_files();
}

static pid_t start(const struct worker *worker, unsigned int seed, unsigned long *rounds)
{
	pid_t pid = must(fork());

	if (pid)
		return pid;
	srandom(seed);
	/* However short the run, a worker that never did its work has tested nothing. */
	while (!shared->stop || !*rounds)
		*rounds += worker->round();
	_exit(0);
}

static void check_final_state(void)
{
	int error;

	drop_caches(3);
	ksft_test_result(check_reference_files(), "files are intact\n");
	for (int i = 0; i < FILESYSTEMS; i++)
		scratch_unmount(&filesystems[i]);
	error = module_try_unload();
	if (error)
		ksft_print_msg("rmmod: %s\n", strerror(error));
	ksft_test_result(!error, "nothing holds a filesystem or the module\n");
}

static unsigned int parse_number(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (end == text || *end || value > INT_MAX)
		die("'%s' is not a number from 0 to %d", text, INT_MAX);
	return value;
}

int main(int argc, char **argv)
{
	unsigned long *rounds = share(ARRAY_SIZE(workers) * sizeof(*rounds));
	pid_t pids[ARRAY_SIZE(workers)];
	unsigned int seed, seconds;
	int status;

	if (argc != 3)
		die("usage: stress SEED SECONDS");
	if (!getenv("PAGECACHE_TEST_GUEST"))
		die("this takes CPUs offline and exhausts memory; run it with: make stress");
	seed = parse_number(argv[1]);
	seconds = parse_number(argv[2]);

	suite_start();
	ksft_print_header();
	ksft_set_plan(ARRAY_SIZE(workers) + 2);
	ksft_print_msg("seed %u, %u seconds\n", seed, seconds);
	set_up();
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		pids[i] = start(&workers[i], seed * ARRAY_SIZE(workers) + i + 1, &rounds[i]);

	sleep(seconds);
	shared->stop = true;
	for (size_t left = ARRAY_SIZE(workers); left; left--) {
		pid_t pid = must(wait(&status));
		size_t i = 0;

		while (pids[i] != pid)
			i++;
		/*
		 * It may have died while the listeners were paused, which would block the
		 * others.
		 */
		if (status)
			shared->hooks_paused = false;
		ksft_test_result(!status, "%s: %lu rounds\n", workers[i].name, rounds[i]);
	}
	check_final_state();
	ksft_finished();
}
