// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the number of cached pages at or under a path, in the cheapest way that needs no
 * module: three system calls per file. It builds no paths, prints no rows, and counts a hard
 * link twice.
 *
 * With --mincore it maps each file instead, because cachestat(2) sees no pages behind an
 * overlay.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/files.h"
#include "lib/util.h"

#ifndef __NR_cachestat
#define __NR_cachestat 451
#endif

static bool by_mincore;

static uint64_t mapped_pages(int fd)
{
	const off_t size = must(lseek(fd, 0, SEEK_END));
	unsigned char cached[size / PAGE_BYTES + 1];
	uint64_t pages = 0;
	void *at;

	if (!size)
		return 0;
	at = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	must(mincore(at, size, cached));
	must(munmap(at, size));
	for (size_t i = 0; i * PAGE_BYTES < size; i++)
		pages += cached[i] & 1;
	return pages;
}

static uint64_t file_pages(int dirfd, const char *name)
{
	static const uint64_t whole_file[2];
	int fd = must(openat(dirfd, name, O_RDONLY));
	struct cache_state state;

	if (by_mincore)
		state.cached = mapped_pages(fd);
	else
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
	by_mincore = argc == 3 && !strcmp(argv[1], "--mincore");
	if (argc != 2 + by_mincore)
		die("usage: cachestat-crawl [--mincore] PATH");
	printf("%lu\n", tree_pages(AT_FDCWD, argv[argc - 1]));
	return 0;
}
