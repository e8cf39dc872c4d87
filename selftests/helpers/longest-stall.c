// SPDX-License-Identifier: GPL-2.0
/*
 * longest-stall COMMAND...: prints the longest time, in nanoseconds, that a real-time task on
 * the command's CPU had to wait. With voluntary preemption, no spinlock, RCU critical section
 * or other non-preemptible section can have lasted longer than that plus PERIOD_NS.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/util.h"

#define PERIOD_NS 50000

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	const struct sched_param urgent = { .sched_priority = 50 };
	int64_t longest = 0, last;
	cpu_set_t cpu;
	int status;
	pid_t pid;

	if (argc < 2)
		die("usage: longest-stall COMMAND...");
	CPU_ZERO(&cpu);
	CPU_SET(sched_getcpu(), &cpu);
	must(sched_setaffinity(0, sizeof(cpu), &cpu));
	must(mlockall(MCL_CURRENT));
	must(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &urgent));
	pid = must(fork());
	if (!pid) {
		must(dup2(must(open("/dev/null", O_WRONLY)), STDOUT_FILENO));
		execvp(argv[1], argv + 1);
		die("cannot run %s: %m", argv[1]);
	}
	for (last = now(); !must(waitpid(pid, &status, WNOHANG));) {
		int64_t due = last + PERIOD_NS;

		nanosleep(&(struct timespec){ .tv_nsec = PERIOD_NS }, NULL);
		last = now();
		if (last - due > longest)
			longest = last - due;
	}
	if (status)
		die("%s failed", argv[1]);
	printf("%ld\n", longest);
	return 0;
}
