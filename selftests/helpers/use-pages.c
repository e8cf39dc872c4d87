// SPDX-License-Identifier: GPL-2.0
/*
 * use-pages PATTERN MODE FILE USES [GATE]: accesses the pages of a file in one of the orders of
 * lib/patterns.h. If PATTERN is a path, that file lists the page numbers, one per line. MODE is
 * read, map or map-write; read-random and map-random turn readahead off. If the FIFO GATE is
 * given, this first maps every page, and then waits for a writer to open the FIFO. If USES ends
 * in "/s", it makes so many accesses in each second, until it is killed.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "lib/patterns.h"
#include "lib/util.h"

static uint64_t next_page(struct pattern *pattern, FILE *trace)
{
	uint64_t page;

	if (!trace)
		return pattern_next(pattern);
	if (fscanf(trace, "%" SCNu64, &page) != 1 || page >= pattern->pages)
		die("line %" PRIu64 " of the trace is not a page of the file", pattern->step + 1);
	pattern->step++;
	return page;
}

int main(int argc, char **argv)
{
	static char buffer[1 << 16];
	struct pattern pattern = {};
	char *map = NULL;
	FILE *trace = NULL;
	struct timespec due;
	bool writes, is_paced;
	int fds[2];

	if (argc < 5)
		die("usage: use-pages uniform|zipf|loop|scan|TRACE MODE FILE USES [GATE]");
	while (pattern.kind < NR_PATTERNS && strcmp(argv[1], pattern_names[pattern.kind]))
		pattern.kind++;
	if (pattern.kind == NR_PATTERNS)
		trace = fdopen(must(open(argv[1], O_RDONLY)), "r");
	writes = !strcmp(argv[2], "map-write");
	/* A scan has its own descriptor, and so its own readahead. */
	fds[0] = must(open(argv[3], writes ? O_RDWR : O_RDONLY));
	fds[1] = pattern.kind == PATTERN_SCAN ? must(open(argv[3], O_RDONLY)) : fds[0];
	pattern.pages = must(lseek(fds[0], 0, SEEK_END)) / PAGE_BYTES;
	if (!strncmp(argv[2], "map", 3))
		map = mmap(NULL, pattern.pages * PAGE_BYTES, PROT_READ | (writes ? PROT_WRITE : 0),
			   MAP_SHARED | (argv[5] ? MAP_POPULATE : 0), fds[0], 0);
	/* Otherwise khugepaged could map part of the file as huge pages, which hides accesses. */
	if (map)
		madvise(map, pattern.pages * PAGE_BYTES, MADV_NOHUGEPAGE);
	if (!strcmp(argv[2], "map-random"))
		must(madvise(map, pattern.pages * PAGE_BYTES, MADV_RANDOM));
	for (int i = 0; i < 2 && !strcmp(argv[2], "read-random"); i++)
		posix_fadvise(fds[i], 0, 0, POSIX_FADV_RANDOM);
	if (argv[5])
		must(open(argv[5], O_RDONLY));

	is_paced = strstr(argv[4], "/s");
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (uint64_t uses = atoll(argv[4]), page = PAGE_BYTES; is_paced || pattern.step < uses;) {
		const off_t offset = next_page(&pattern, trace) * page;

		if (writes)
			map[offset] = 1;
		else if (map)
			peek(map + offset);
		else if (pread(fds[pattern.step % 2], buffer, page, offset) != (ssize_t)page)
			die("cannot read %s: %m", argv[3]);
		if (is_paced && !(pattern.step % uses)) {
			due.tv_sec++;
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		}
	}
	return 0;
}
