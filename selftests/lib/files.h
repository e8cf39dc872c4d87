/* SPDX-License-Identifier: GPL-2.0 */
/* Put files in a known cache state, and ask the kernel for that state. */
#ifndef SELFTESTS_FILES_H
#define SELFTESTS_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As a count of pages: up to the end of the file. */
#define TO_END UINT64_MAX

/* A new file of @pages pages, all on the disk and none cached (on tmpfs: all cached). */
void make_file(const char *path, uint64_t pages);

/* The same, with every page cached and clean. */
void make_cached_file(const char *path, uint64_t pages);

/* Read exactly these pages, with no readahead. */
void read_pages(const char *path, uint64_t first, uint64_t count);

/* Read the whole file from start to end in calls of @chunk bytes, with readahead. */
uint64_t read_file(const char *path, uint64_t chunk);

/* Prefetch the whole file, and wait until it is cached. No page is accessed. */
void read_ahead(const char *path);

/*
 * Write back and drop these pages. A large folio that lies partly outside them stays. For a
 * whole file on a disk, this waits until no page is left, so none may be mapped.
 */
void evict_pages(const char *path, uint64_t first, uint64_t count);

/* Sync, then drop 1: clean pages, 2: dentries and inodes, 3: both. */
void drop_caches(int what);

/* Disable huge pages and khugepaged for a mapping, if the kernel has them. */
void forbid_huge_pages(void *map, size_t size);

uint64_t inode_number(const char *path);

/* The file's cached pages, by mincore(2). */
uint64_t mincore_pages(const char *path);

/* How many of @count pages at @map are in this process's page table, by pagemap. */
uint64_t pages_present(const char *map, uint64_t count);

struct cache_state {
	uint64_t cached;
	uint64_t dirty;
	uint64_t writeback;
	uint64_t evicted;
	uint64_t recently_evicted;
};

/* The file's pages by cachestat(2); false before Linux 6.5, which lacks it. */
bool cachestat_pages(const char *path, struct cache_state *state);

#endif
