// SPDX-License-Identifier: GPL-2.0
/*
 * cpu-cost WATCHERS SETTLE_MS COMMAND...: prints two CPU times in nanoseconds. One is the
 * command's. The other is that of the processes WATCHERS (a list of pids, or 0 for none), from
 * the command's start until SETTLE_MS after its end.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/util.h"

static uint64_t cpu_time(pid_t pid)
{
	struct timespec now;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &now))
		die("process %d is gone", pid);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t cpu_time_of_all(char *pids)
{
	uint64_t sum = 0;
	pid_t pid;

	while ((pid = strtol(pids, &pids, 10)))
		sum += cpu_time(pid);
	return sum;
}

int main(int argc, char **argv)
{
	uint64_t command, before;
	siginfo_t info;
	pid_t pid;

	if (argc < 4)
		die("usage: cpu-cost WATCHERS SETTLE_MS COMMAND...");
	before = cpu_time_of_all(argv[1]);
	pid = must(fork());
	if (!pid) {
		must(dup2(must(open("/dev/zero", O_WRONLY)), STDOUT_FILENO));
		execvp(argv[3], argv + 3);
		die("cannot run %s: %m", argv[3]);
	}
	/* The child's CPU clock can be read until the child is reaped. */
	must(waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
	if (info.si_code != CLD_EXITED || info.si_status)
		die("%s failed", argv[3]);
	command = cpu_time(pid);
	usleep(1000 * atoi(argv[2]));
	printf("%lu %lu\n", command, cpu_time_of_all(argv[1]) - before);
	return 0;
}
