// SPDX-License-Identifier: GPL-2.0
/*
 * many KIND COUNT: creates COUNT files, mounts, cgroups, namespaces or processes in the current
 * directory, each with a file that is read once a second. Prints a line when all exist, and
 * runs until it is killed.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/util.h"

static int new_file(const char *dir)
{
	const int fd = must(open(format("%s/file", dir), O_RDWR | O_CREAT, 0644));

	must(write(fd, "x", 1));
	return fd;
}

/* Odd-numbered mounts are new filesystems, and even-numbered ones are bind mounts. */
static void mount_on(const char *dir, long number)
{
	const char *source = format("%s.source", dir);

	if (number % 2) {
		must(mount("many", dir, "tmpfs", 0, NULL));
		return;
	}
	must(mkdir(source, 0755));
	must(mount(source, dir, NULL, MS_BIND, NULL));
}

static void set_apart(const char *kind, const char *dir, long number)
{
	if (!strcmp(kind, "cgroups")) {
		const char *cgroup = format("/sys/fs/cgroup/many-%ld.service", number);

		must(mkdir(cgroup, 0755));
		must(write(must(open(format("%s/cgroup.procs", cgroup), O_WRONLY)), "0", 1));
	} else if (!strcmp(kind, "namespaces")) {
		close(new_file(dir));
		must(unshare(CLONE_NEWNS));
		must(mount("many", dir, "tmpfs", 0, NULL));
	}
}

static void keep_reading(const int *fds, long count)
{
	for (char byte;; sleep(1))
		for (long i = 0; i < count; i++)
			must(pread(fds[i], &byte, 1, 0));
}

int main(int argc, char **argv)
{
	const long count = argc == 3 ? atol(argv[2]) : 0;
	int *fds = calloc(count, sizeof(*fds)), ready[2];
	long own = 0;
	char byte;

	if (count < 1)
		die("usage: many files|mounts|cgroups|namespaces|processes COUNT");
	must(pipe(ready));
	for (long i = 0; i < count; i++) {
		const char *dir = format("%ld", i);

		must(mkdir(dir, 0755));
		if (!strcmp(argv[1], "mounts"))
			mount_on(dir, i);
		if (!strcmp(argv[1], "mounts") || !strcmp(argv[1], "files")) {
			fds[own++] = new_file(dir);
		} else if (fork_tied()) {
			must(read(ready[0], &byte, 1));
		} else {
			set_apart(argv[1], dir, i);
			*fds = new_file(dir);
			must(write(ready[1], "", 1));
			keep_reading(fds, 1);
		}
	}
	puts("ready");
	fflush(stdout);
	keep_reading(fds, own);
}
