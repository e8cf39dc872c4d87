// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the cached pages at or under a path, with the least work that needs no module: three
 * system calls a file. It builds no path, prints no row, and counts a hard link twice.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "lib/files.h"
#include "lib/util.h"

#ifndef __NR_cachestat
#define __NR_cachestat 451
#endif

static uint64_t file_pages(int dirfd, const char *name)
{
	static const uint64_t whole_file[2];
	int fd = must(openat(dirfd, name, O_RDONLY));
	struct cache_state state;

	must(syscall(__NR_cachestat, fd, whole_file, &state, 0));
	close(fd);
	return state.cached;
}

static uint64_t tree_pages(int dirfd, const char *name)
{
	int fd = openat(dirfd, name, O_RDONLY | O_DIRECTORY | O_NOATIME);
	char buffer[32 << 10] __attribute__((aligned(8)));
	const struct dirent64 *entry;
	uint64_t pages = 0;
	ssize_t size;

	if (fd < 0)
		return file_pages(dirfd, name);
	while ((size = must(getdents64(fd, buffer, sizeof(buffer))))) {
		for (ssize_t at = 0; at < size; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(buffer + at);
			if (entry->d_type == DT_REG)
				pages += file_pages(fd, entry->d_name);
			else if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
				 strcmp(entry->d_name, ".."))
				pages += tree_pages(fd, entry->d_name);
		}
	}
	close(fd);
	return pages;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		die("usage: cachestat-crawl PATH");
	printf("%lu\n", tree_pages(AT_FDCWD, argv[1]));
	return 0;
}
