/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the lookups in each part of one file. */
#ifndef PAGECACHETOP_HEAT_H
#define PAGECACHETOP_HEAT_H

#include "source/live/live.h"

struct heat_part {
	uint64_t lookups, misses;
};

/* Start from zero, and fill in the first group. */
struct heat {
	struct live *live;		/* with its channel open */
	double overhead;		/* as in struct sizing */

	struct sample_sink sink;
	unsigned int shift;		/* a part has 2^@shift pages */
	struct hashmap parts;		/* of struct heat_part, by their numbers; only those in use */
	double sweep_due, flush_due;
	uint64_t nr_faults;		/* that were counted */
	bool counts_faults, was_throttled, has_unseen, has_lost;
};

/* Exits on failure. @file is the module's id of it, which has @size bytes. */
void heat_start(struct heat *heat, uint64_t file, uint64_t size);
/* Says with incomplete() what was not counted. */
void heat_finish(const struct heat *heat);

#endif
