/* SPDX-License-Identifier: GPL-2.0 */
/* The page access patterns of the sizing tests and benchmarks. */
#ifndef SELFTESTS_PATTERNS_H
#define SELFTESTS_PATTERNS_H

#include <stdbool.h>
#include <stdint.h>

#include "../../module/protocol.h"

enum pattern_kind {
	PATTERN_UNIFORM,
	PATTERN_ZIPF,		/* with an exponent of 3/4, and the popular pages scattered */
	PATTERN_LOOP,
	PATTERN_SCAN,		/* the first quarter at random, in turns with a loop over the rest */
	NR_PATTERNS,
};

static const char *const pattern_names[NR_PATTERNS] = { "uniform", "zipf", "loop", "scan" };

struct pattern {
	enum pattern_kind kind;
	uint64_t pages;
	uint64_t step;		/* from 0 */
};

/* SplitMix64. */
static inline uint64_t pattern_random(uint64_t number)
{
	number = (number + 1) * 0x9e3779b97f4a7c15;
	number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9;
	number = (number ^ number >> 27) * 0x94d049bb133111eb;
	return number ^ number >> 31;
}

/* A permutation of the numbers below @count, in which neighbours are uncorrelated. */
static inline uint64_t pattern_scatter(uint64_t number, uint64_t count)
{
	const unsigned int bits = 64 - __builtin_clzll((count - 1) | 2);

	do {
		for (int round = 0; round < 3; round++) {
			number = (number + 1) * 0xbf58476d1ce4e5b9 & ((1ULL << bits) - 1);
			number ^= number >> bits / 2;
		}
	} while (number >= count);
	return number;
}

static inline uint64_t pattern_next(struct pattern *pattern)
{
	const uint64_t step = pattern->step++, random = pattern_random(step), hot = pattern->pages / 4;
	const double share = random / 0x1p64;

	switch (pattern->kind) {
	case PATTERN_ZIPF:
		return pattern_scatter(share * share * share * share * pattern->pages, pattern->pages);
	case PATTERN_LOOP:
		return step % pattern->pages;
	case PATTERN_SCAN:
		return step % 2 ? random % hot : hot + step / 2 % (pattern->pages - hot);
	default:
		return random % pattern->pages;
	}
}

/* The next access, as the module would sample it for a read with the default readahead. */
static inline struct pct_sample pattern_sample(struct pattern *pattern)
{
	const bool in_order = pattern->kind == PATTERN_LOOP ||
			      (pattern->kind == PATTERN_SCAN && pattern->step % 2 == 0);
	const uint64_t index = pattern_next(pattern);
	const uint64_t rank = index / PCT_CHUNK_PAGES * 0x61c8864680b583eb + pattern_random(0);

	return (struct pct_sample){
		.file = 1, .index = index, .window = 32, .flags = in_order ? PCT_SAMPLE_SEQUENTIAL : 0,
		.kind = PCT_ACCESS_READ, .nr = 1, .extent = PCT_CHUNK_PAGES,
		.depth = __builtin_clzll(rank | 1),
	};
}

#endif
