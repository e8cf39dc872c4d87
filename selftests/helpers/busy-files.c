// SPDX-License-Identifier: GPL-2.0
/*
 * busy-files DIR FILES PROCESSES EACH read|write: until it is killed, each process accesses
 * EACH of the files DIR/0, DIR/1, ... once a second.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util.h"

static void work(long first, long each, long files, bool writes)
{
	static char page[4096];
	char name[32];

	for (;; sleep(1)) {
		for (long i = first; i < first + each; i++) {
			int fd;

			snprintf(name, sizeof(name), "%ld", i % files);
			fd = must(open(name, O_RDWR | O_APPEND));
			for (long reads = 0; reads < (each < files ? 20 : 1); reads++)
				must(pread(fd, page, sizeof(page), 0));
			if (writes)
				must(write(fd, page, sizeof(page)));
			close(fd);
		}
	}
}

int main(int argc, char **argv)
{
	if (argc != 6)
		die("usage: busy-files DIR FILES PROCESSES EACH read|write");
	must(chdir(argv[1]));
	for (long process = 0, each = atol(argv[4]); process < atol(argv[3]); process++)
		if (!fork_tied())
			work(process * each, each, atol(argv[2]), !strcmp(argv[5], "write"));
	pause();
	return 0;
}
