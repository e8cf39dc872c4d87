// SPDX-License-Identifier: GPL-2.0
/* The plain reads and writes of selftests/bench/watching. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"

/* Odd, so that it visits every block of a file whose size is a power of two. */
#define STRIDE 37

static _Alignas(4096) char buffer[1 << 20];

int main(int argc, char **argv)
{
	size_t bytes = argc == 5 ? atol(argv[3]) : 0;
	long calls = argc == 5 ? atol(argv[4]) : 0;
	size_t done = 0;
	off_t blocks;
	int fd;

	if (!bytes || bytes > sizeof(buffer) || calls <= 0)
		die("usage: workload pread|read|write FILE BYTES CALLS");
	if (!strcmp(argv[1], "write")) {
		fd = must(open(argv[2], O_WRONLY | O_CREAT | O_EXCL, 0644));
		for (long i = 0; i < calls; i++)
			done += must(write(fd, buffer, bytes));
	} else if (!strcmp(argv[1], "read")) {
		fd = must(open(argv[2], O_RDONLY));
		for (long i = 0; i < calls; i++)
			done += must(read(fd, buffer, bytes));
	} else {
		fd = must(open(argv[2], O_RDONLY));
		blocks = must(lseek(fd, 0, SEEK_END)) / bytes ?: 1;
		for (long i = 0; i < calls; i++)
			done += must(pread(fd, buffer, bytes, i * STRIDE % blocks * bytes));
	}
	if (done != bytes * calls)
		die("%s: only %zu bytes", argv[2], done);
	return 0;
}
