// SPDX-License-Identifier: GPL-2.0
/*
 * use-pages PATTERN read|map|map-random FILE USES [GATE]: use the pages of a file in an order of
 * lib/patterns.h. With GATE, a FIFO, first map every page, and then wait for a writer of that.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/patterns.h"
#include "lib/util.h"

int main(int argc, char **argv)
{
	static char buffer[1 << 16];
	struct pattern pattern = {};
	const char *map = NULL;
	int fds[2];

	while (argc >= 5 && pattern.kind < NR_PATTERNS && strcmp(argv[1], pattern_names[pattern.kind]))
		pattern.kind++;
	if (argc < 5 || pattern.kind == NR_PATTERNS)
		die("usage: use-pages uniform|zipf|loop|scan read|map|map-random FILE USES [GATE]");
	/* A scan has its own descriptor, and so its own readahead. */
	fds[0] = must(open(argv[3], O_RDONLY));
	fds[1] = pattern.kind == PATTERN_SCAN ? must(open(argv[3], O_RDONLY)) : fds[0];
	pattern.pages = must(lseek(fds[0], 0, SEEK_END)) / PAGE_BYTES;
	if (strcmp(argv[2], "read"))
		map = mmap(NULL, pattern.pages * PAGE_BYTES, PROT_READ,
			   MAP_SHARED | (argv[5] ? MAP_POPULATE : 0), fds[0], 0);
	if (!strcmp(argv[2], "map-random"))
		must(madvise((void *)map, pattern.pages * PAGE_BYTES, MADV_RANDOM));
	if (argv[5])
		must(open(argv[5], O_RDONLY));

	for (uint64_t uses = atoll(argv[4]), page = PAGE_BYTES; pattern.step < uses;) {
		const off_t offset = pattern_next(&pattern) * page;

		if (map)
			peek(map + offset);
		else if (pread(fds[pattern.step % 2], buffer, page, offset) != (ssize_t)page)
			die("cannot read %s: %m", argv[3]);
	}
	return 0;
}
