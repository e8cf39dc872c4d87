/* SPDX-License-Identifier: GPL-2.0 */
/* How much memory each process took in an interval, as page cache and as anonymous pages. */
#ifndef PAGECACHETOP_MEMORY_GROWTH_H
#define PAGECACHETOP_MEMORY_GROWTH_H

#include "activity/interval.h"

/* All in pages. */
struct grower {
	UT_hash_handle hh;
	uint64_t key;
	uint64_t pid, process;		/* either can be 0 */
	char *command, *cgroup;		/* NULL until it has taken a noticeable amount */
	uint64_t added, released;	/* page cache that it brought in, and that it removed */
	uint64_t most_added;		/* at once, which it did in @cgroup */
	uint64_t anon_base, anon_peak, anon;
	uint64_t sample;		/* the last one that found it alive */
};

/* Start from zero. */
struct growth {
	struct grower *growers;
	uint64_t samples;
	bool overflowed;
};

/* Takes in what a process did to the page cache. */
void growth_count(struct growth *growth, const struct usage_key *key, const uint64_t *pages);
/* Reads every process's anonymous memory from /proc. The first call sets the base. */
void growth_sample(struct growth *growth);
/* Starts a new interval from the last sample. */
void growth_restart(struct growth *growth);
void growth_free(struct growth *growth);

uint64_t grower_pages(const struct grower *grower);

#endif
