// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a command with its output in a file, and prints what it and its children cost: CPU time
 * and wall time in microseconds, peak memory in KiB, and new dentries and inodes.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/util.h"

struct snapshot {
	long dentries, inodes;
};

static struct snapshot take_snapshot(void)
{
	return (struct snapshot){
		.dentries = atol(read_text("/proc/sys/fs/dentry-state")),
		.inodes = atol(read_text("/proc/sys/fs/inode-nr")),
	};
}

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static long to_us(struct timeval time)
{
	return time.tv_sec * 1000000 + time.tv_usec;
}

int main(int argc, char **argv)
{
	posix_spawn_file_actions_t actions;
	struct snapshot before, after;
	struct rusage usage;
	int status, output;
	long wall;
	pid_t pid;

	if (argc < 3)
		die("usage: command-cost OUTPUT COMMAND...");
	output = must(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

	/* The first snapshot creates the dentries of the files that it reads. */
	take_snapshot();
	before = take_snapshot();
	wall = now_us();
	errno = posix_spawnp(&pid, argv[2], &actions, NULL, argv + 2, environ);
	if (errno)
		die("cannot run %s: %m", argv[2]);
	must(wait4(pid, &status, 0, &usage));
	wall = now_us() - wall;
	after = take_snapshot();
	if (status)
		die("%s failed, with wait status %d", argv[2], status);
	printf("%ld %ld %ld %ld %ld\n", to_us(usage.ru_utime) + to_us(usage.ru_stime), wall,
	       usage.ru_maxrss, after.dentries - before.dentries, after.inodes - before.inodes);
	return 0;
}
