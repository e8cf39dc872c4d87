// SPDX-License-Identifier: GPL-2.0
/*
 * whole-cost COMMAND...: prints the nanoseconds for which one CPU is busy while the command
 * runs on it. Unlike the command's CPU time, this includes the interrupts that wake it.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "lib/util.h"
#include "lib/watch.h"

/* Two consecutive clock readings are further apart only if something else ran in between. */
#define GAP_NS	500

static sig_atomic_t ended;

static void end(int signal)
{
	__atomic_store_n(&ended, 1, __ATOMIC_RELAXED);
}

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	int64_t spent = 0, last = now();
	pid_t pid;

	if (argc < 2)
		die("usage: whole-cost COMMAND...");
	run_on_cpu(0, sched_getcpu());
	signal(SIGCHLD, end);
	pid = must(fork());
	if (!pid) {
		must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
		must(execvp(argv[1], argv + 1));
	}
	for (bool over = false; !over;) {
		int64_t gap;

		over = __atomic_load_n(&ended, __ATOMIC_RELAXED);
		gap = now() - last;
		last += gap;
		spent += gap > GAP_NS ? gap : 0;
	}
	reap(pid);
	printf("%lld\n", (long long)spent);
	return 0;
}
