// SPDX-License-Identifier: GPL-2.0
/* Creates the trees and files of the benchmarks, faster than a shell can. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/util.h"

#define FILES_PER_DIRECTORY 100

/* Every @step-th file has a page. */
static void make_files(const char *dir, long count, long step)
{
	char name[64];

	must(chdir(dir));
	for (long i = 0; i < count; i++) {
		int fd;

		snprintf(name, sizeof(name), "dir-%04ld", i / FILES_PER_DIRECTORY);
		if (!(i % FILES_PER_DIRECTORY))
			must(mkdir(name, 0755));
		snprintf(name, sizeof(name), "dir-%04ld/file-%06ld.dat", i / FILES_PER_DIRECTORY, i);
		if (i % step) {
			must(mknod(name, S_IFREG | 0644, 0));
			continue;
		}
		fd = must(creat(name, 0644));
		must(write(fd, "x", 1));
		close(fd);
	}
}

/* Creates a sparse file in which every @step-th page is cached. */
static void scatter_pages(const char *path, long count, long step)
{
	int fd = must(open(path, O_RDWR | O_CREAT | O_EXCL, 0644));
	char byte;

	must(ftruncate(fd, count * step * PAGE_BYTES));
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	for (long i = 0; i < count; i++)
		must(pread(fd, &byte, 1, i * step * PAGE_BYTES));
}

/* Looks for names that do not exist. */
static void probe_names(const char *dir, long count)
{
	char name[32];

	must(chdir(dir));
	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%ld", i);
		if (!access(name, F_OK))
			die("%s exists", name);
	}
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "names")) {
		probe_names(argv[2], atol(argv[3]));
		return 0;
	}
	if (argc != 5 || atol(argv[4]) < 1)
		die("usage: populate files DIR COUNT STEP\n       populate pages FILE COUNT STEP\n"
		    "       populate names DIR COUNT");
	if (!strcmp(argv[1], "files"))
		make_files(argv[2], atol(argv[3]), atol(argv[4]));
	else
		scatter_pages(argv[2], atol(argv[3]), atol(argv[4]));
	return 0;
}
