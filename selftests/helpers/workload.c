// SPDX-License-Identifier: GPL-2.0
/* The plain reads and writes of the benchmarks. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/util.h"

/* Odd, so that it visits every block of a file whose size is a power of two. */
#define STRIDE 37

static _Alignas(4096) char buffer[1 << 20];

/* A read that fails at its first page, so that nearly all of its cost is the hook. */
static int failing_read(const char *path, size_t bytes)
{
	void *nowhere = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return read(must(open(path, O_RDONLY)), nowhere, bytes) != -1 || errno != EFAULT;
}

/* Each call is two sleeps, and no file is used. */
static int ping_pong(long calls)
{
	int there[2], back[2];
	pid_t other;

	must(pipe(there));
	must(pipe(back));
	other = must(fork());
	for (long i = 0; i < calls; i++) {
		if (other)
			must(write(there[1], buffer, 1));
		must(read(other ? back[0] : there[0], buffer, 1));
		if (!other)
			must(write(back[1], buffer, 1));
	}
	return 0;
}

static int fault(int fd, size_t bytes, long calls)
{
	const char *map = mmap(NULL, bytes * calls, PROT_READ, MAP_SHARED, fd, 0);

	must(madvise((void *)map, bytes * calls, MADV_RANDOM));
	for (long i = 0; i < calls; i++)
		peek(map + i * STRIDE % calls * bytes);
	return 0;
}

int main(int argc, char **argv)
{
	size_t bytes = argc == 5 ? atol(argv[3]) : 0;
	long calls = argc == 5 ? atol(argv[4]) : 0;
	size_t done = 0;
	off_t blocks;
	int fd;

	if (argc == 5 && !strcmp(argv[1], "ask"))
		return failing_read(argv[2], bytes);
	if (!bytes || bytes > sizeof(buffer) || calls <= 0)
		die("usage: workload pread|miss|fault|direct|read|write|fsync|syncfs|stat|pipe|ask FILE BYTES CALLS");
	if (!strcmp(argv[1], "pipe"))
		return ping_pong(calls);
	if (!strcmp(argv[1], "fault"))
		return fault(must(open(argv[2], O_RDONLY)), bytes, calls);
	if (!strcmp(argv[1], "stat")) {
		for (long i = 0; i < calls; i++, done += bytes)
			must(stat(argv[2], &(struct stat){}));
	} else if (!strcmp(argv[1], "write")) {
		fd = must(open(argv[2], O_WRONLY | O_CREAT | O_EXCL, 0644));
		for (long i = 0; i < calls; i++)
			done += must(write(fd, buffer, bytes));
	} else if (!strcmp(argv[1], "read")) {
		fd = must(open(argv[2], O_RDONLY));
		for (long i = 0; i < calls; i++)
			done += must(read(fd, buffer, bytes));
	} else if (!strcmp(argv[1], "fsync") || !strcmp(argv[1], "syncfs")) {
		fd = must(open(argv[2], O_WRONLY));
		for (long i = 0; i < calls; i++) {
			done += must(write(fd, buffer, bytes));
			must(strcmp(argv[1], "fsync") ? syncfs(fd) : fdatasync(fd));
		}
	} else {
		fd = must(open(argv[2], O_RDONLY | (strcmp(argv[1], "direct") ? 0 : O_DIRECT)));
		if (!strcmp(argv[1], "miss"))
			posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
		blocks = must(lseek(fd, 0, SEEK_END)) / bytes ?: 1;
		for (long i = 0; i < calls; i++)
			done += must(pread(fd, buffer, bytes, i * STRIDE % blocks * bytes));
	}
	if (done != bytes * calls)
		die("%s: only %zu bytes", argv[2], done);
	return 0;
}
