/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a cache of each size would do with the uses in a sample. Nothing here looks at the
 * machine. Sizes and counts are real pages.
 */
#ifndef PAGECACHETOP_CURVE_H
#define PAGECACHETOP_CURVE_H

#include "mrc/cache.h"

#define CHOSEN_MAX		20
/* The usual bound of the sample, in pages. */
#define SAMPLE_PAGES		32768
/* The sizes that are tried are so many to each doubling. */
#define RUNGS_PER_OCTAVE	4

/* What the work did since the last report, as far as the sample tells. */
struct usage_estimate {
	uint64_t uses;
	uint64_t faults;
	uint64_t known_firsts;		/* first uses to us, and not to the real cache */
	uint64_t widely_read;		/* faults that would read more than a chunk around them */
	uint64_t scanned, not_scanned;	/* lookups in order, with more than a chunk read ahead; the rest */
	uint64_t scan_window;		/* the largest readahead of those, in pages */
	uint64_t throttled;		/* the most pages that a sweep found throttled */
};

/* Start from zero, and call curve_open(). */
struct curve {
	struct sample sample;
	/* The endless one, the chosen ones, and then those of the ladder, in any order. */
	struct cache caches[CACHES_MAX];
	unsigned int rung_of[CACHES_MAX];
	struct cache *running[CACHES_MAX];
	size_t nr_running, nr_chosen;
	unsigned int next_rung;
	uint32_t bound;

	uint64_t peak;			/* of the endless cache */
	uint64_t gone;			/* pages that were used, and then truncated */
	bool has_faults;
	struct usage_estimate estimate;
};

struct point {
	uint64_t size;
	bool known;			/* the sample is large enough to tell */
	struct outcome outcome;
};

/* The sample is to have at most @bound pages. @chosen are sizes to try beside its own. */
void curve_open(struct curve *curve, enum policy policy, uint32_t bound,
		const uint64_t *chosen, size_t nr_chosen);
void curve_close(struct curve *curve);

/* Thins the sample, if it is not that thin already. */
void curve_set_level(struct curve *curve, unsigned int level);
/* Takes one use. That may thin the sample too. */
void curve_take(struct curve *curve, const struct pct_sample *use);
/* Call after each sweep: a program that is no longer seen stops taking room. */
void curve_swept(struct curve *curve);
/* Starts the counts of the next report. */
void curve_restart(struct curve *curve);

/* Each fills in at most CACHES_MAX points, the smallest first, and returns how many. */
size_t curve_chosen(const struct curve *curve, struct point *points);
/* All the known ones of the ladder. The last is the endless cache, at its peak. */
size_t curve_ladder(const struct curve *curve, struct point *points);
/* About 20 of them, at sizes that stay the same as the work grows. */
size_t curve_outline(const struct curve *curve, struct point *points);

const struct cache *curve_endless(const struct curve *curve);
uint64_t curve_touched(const struct curve *curve);
/* The pages whose uses could not be seen. */
uint64_t curve_unseen(const struct curve *curve);
/* The most pages that were left mapped at once for the overhead's sake, since the last report. */
uint64_t curve_throttled(const struct curve *curve);
/* The pages that were mapped with their folio, and never seen in use. */
uint64_t curve_maybe_used(const struct curve *curve);
/* Whether half of the sample would still do, and whether all of it does not. */
bool curve_can_thin(const struct curve *curve);
bool curve_is_starved(const struct curve *curve);

/* The ladder: its sizes, and the lowest rung that is not below @size. */
uint64_t rung_size(unsigned int rung);
unsigned int rung_for(uint64_t size);

#endif
