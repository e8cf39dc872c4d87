// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "files.h"
#include "util.h"

#ifndef __NR_cachestat
#define __NR_cachestat 451
#endif

#define CHUNK_BYTES (1ULL << 20)
#define DROP_CACHES "/proc/sys/vm/drop_caches"

static char buffer[CHUNK_BYTES];

static int open_file(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0644);

	if (fd < 0)
		die("cannot open %s: %m", path);
	return fd;
}

static uint64_t span_pages(int fd)
{
	return howmany((uint64_t)must(lseek(fd, 0, SEEK_END)), PAGE_BYTES);
}

static void advise(int fd, uint64_t first, uint64_t count, int advice)
{
	errno = posix_fadvise(fd, first * PAGE_BYTES, count == TO_END ? 0 : count * PAGE_BYTES,
			      advice);
	if (errno)
		die("posix_fadvise: %m");
}

void make_cached_file(const char *path, uint64_t pages)
{
	int fd = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
	uint64_t left = pages * PAGE_BYTES;

	memset(buffer, 'x', MIN(left, CHUNK_BYTES));
	while (left)
		left -= must(write(fd, buffer, MIN(left, CHUNK_BYTES)));
	must(fsync(fd));
	close(fd);
}

void make_file(const char *path, uint64_t pages)
{
	make_cached_file(path, pages);
	evict_pages(path, 0, TO_END);
}

void read_pages(const char *path, uint64_t first, uint64_t count)
{
	int fd = open_file(path, O_RDONLY);
	uint64_t at = first * PAGE_BYTES;
	uint64_t end = (count == TO_END ? span_pages(fd) : first + count) * PAGE_BYTES;
	ssize_t got;

	advise(fd, 0, TO_END, POSIX_FADV_RANDOM);
	while (at < end && (got = must(pread(fd, buffer, MIN(end - at, CHUNK_BYTES), at))))
		at += got;
	close(fd);
}

uint64_t read_file(const char *path, uint64_t chunk)
{
	int fd = open_file(path, O_RDONLY);
	char *data = malloc(chunk);
	uint64_t total = 0;
	ssize_t got;

	if (!data)
		die("out of memory");
	while ((got = must(read(fd, data, chunk))))
		total += got;
	free(data);
	close(fd);
	return total;
}

void read_ahead(const char *path)
{
	int fd = open_file(path, O_RDONLY);
	uint64_t pages = span_pages(fd);

	/* The kernel limits one call to the device's readahead size. */
	while (mincore_pages(path) < pages)
		for (uint64_t i = 0; i < pages; i += 16)
			must(readahead(fd, i * PAGE_BYTES, 16 * PAGE_BYTES));
	close(fd);
}

static bool is_on_disk(unsigned long type)
{
	return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC;
}

void evict_pages(const char *path, uint64_t first, uint64_t count)
{
	int fd = open_file(path, O_RDONLY);
	struct statfs fs;

	must(fsync(fd));
	must(fstatfs(fd, &fs));
	advise(fd, first, count, POSIX_FADV_DONTNEED);
	/* The kernel skips a page that is still held by the completion of its read or write. */
	while (is_on_disk(fs.f_type) && !first && count == TO_END && mincore_pages(path))
		advise(fd, first, count, POSIX_FADV_DONTNEED);
	close(fd);
}

void drop_caches(int what)
{
	sync();
	write_text(DROP_CACHES, format("%d", what));
}

void forbid_huge_pages(void *map, size_t size)
{
	if (madvise(map, size, MADV_NOHUGEPAGE) && errno != EINVAL)
		die("madvise: %m");
}

uint64_t inode_number(const char *path)
{
	struct stat st;

	if (stat(path, &st))
		die("cannot stat %s: %m", path);
	return st.st_ino;
}

uint64_t mincore_pages(const char *path)
{
	int fd = open_file(path, O_RDONLY);
	uint64_t pages = span_pages(fd), cached = 0;
	bool banned = prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0);

	/* Otherwise khugepaged may read in the pages that the mapping lacks. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (uint64_t first = 0; first < pages; first += CHUNK_BYTES) {
		uint64_t count = MIN(pages - first, CHUNK_BYTES);
		void *map = mmap(NULL, count * PAGE_BYTES, PROT_READ, MAP_SHARED, fd,
				 first * PAGE_BYTES);

		if (map == MAP_FAILED)
			die("cannot map %s: %m", path);
		must(mincore(map, count * PAGE_BYTES, (unsigned char *)buffer));
		for (uint64_t i = 0; i < count; i++)
			cached += buffer[i] & 1;
		munmap(map, count * PAGE_BYTES);
	}
	prctl(PR_SET_THP_DISABLE, banned, 0, 0, 0);
	close(fd);
	return cached;
}

bool cachestat_pages(const char *path, struct cache_state *state)
{
	const uint64_t whole_file[2] = {};
	int fd = open_file(path, O_RDONLY);
	bool done = !syscall(__NR_cachestat, fd, whole_file, state, 0);

	if (!done && errno != ENOSYS)
		die("cachestat of %s: %m", path);
	close(fd);
	return done;
}

uint64_t pages_present(const char *map, uint64_t count)
{
	const int fd = must(open("/proc/self/pagemap", O_RDONLY));
	uint64_t present = 0, entry;

	for (uint64_t i = 0; i < count; i++) {
		must(pread(fd, &entry, sizeof(entry), ((uintptr_t)map / PAGE_BYTES + i) * sizeof(entry)));
		present += entry >> 63;
	}
	close(fd);
	return present;
}
