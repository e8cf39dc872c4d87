/* SPDX-License-Identifier: GPL-2.0 */
/* Direct access to the module's counters, so that a case can check them after every step. */
#ifndef SELFTESTS_COUNTER_H
#define SELFTESTS_COUNTER_H

#include <stdint.h>

#include "../../module/limits.h"
#include "../../module/protocol.h"

#define CHANNEL TRACEFS "/objects/mm/pages/channel"

struct counter {
	int fd;
	uint32_t table_size;
	char *records;		/* of the last counter_flush() */
	uint64_t used;
};

/* All in pages. */
struct counts {
	uint64_t lookups, hits, readahead, misses;
	uint64_t added, dirtied, refaulted, removed, wasted;
	uint64_t removed_by[PCT_NR_CAUSES];
	uint64_t cached;
	const char *name;	/* until the next flush */
};

/* The table size that counter_start() asks for. */
#define COUNTER_TABLE_BYTES (2 << 20)

/* Count all processes, including the caller. Returns 0 or the errno. */
int counter_try_start(struct counter *counter, uint32_t table_size);
void counter_start(struct counter *counter);
void counter_stop(struct counter *counter);
void counter_flush(struct counter *counter);
/* What the last flush says about inode @ino on @dev; or, if both are 0, about "other". */
struct counts counter_find(const struct counter *counter, uint32_t dev, uint64_t ino);

#endif
