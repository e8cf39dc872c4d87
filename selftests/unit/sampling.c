// SPDX-License-Identifier: GPL-2.0
/*
 * A benchmark of the error that sampling adds to the miss-ratio curve, for workloads of up to 1
 * TiB. Those are too large to simulate unsampled. But the patterns have the same curve at any size,
 * so the reference is 1 GiB with every page sampled.
 */
#include <math.h>
#include <stdio.h>

#include "../lib/patterns.h"
#include "mrc/cache.h"

#define REFERENCE	(1 << 18)
#define PASSES		3
#define NR_SIZES	9

/* The hit ratios at each tenth of @pages. */
static void predict(enum policy policy, enum pattern_kind kind, uint64_t pages, double *ratios)
{
	const bool all = !pages;
	struct pattern pattern = { kind, pages ?: REFERENCE };
	struct point points[CACHES_MAX];
	uint64_t sizes[NR_SIZES];
	struct curve curve = {};

	for (int i = 0; i < NR_SIZES; i++)
		sizes[i] = pattern.pages * (i + 1) / (NR_SIZES + 1);
	curve_open(&curve, policy, all ? 8 * REFERENCE : SAMPLE_PAGES, sizes, NR_SIZES);
	curve.next_step = step_for(4 * pattern.pages);
	while (pattern.step < PASSES * pattern.pages) {
		const struct pct_sample use = pattern_sample(&pattern);

		if (use.depth >= curve.sample.level)
			curve_add_access(&curve, &use);
	}
	curve_chosen(&curve, points);
	for (int i = 0; i < NR_SIZES; i++)
		ratios[i] = 1 - (double)points[i].counts.cold / pattern.step;
	curve_close(&curve);
}

int main(void)
{
	static const char *const policy_names[NR_POLICIES] = { "two lists", "MGLRU 6.12",
							       "MGLRU 7.3" };
	static const unsigned int gigabytes[] = { 1, 32, 1024 };

	puts("The largest error that sampling adds to a hit ratio, at nine sizes, in points");
	printf("%-20s %8s %8s %8s\n", "workload", "1 GiB", "32 GiB", "1 TiB");
	for (size_t i = 0; i < NR_POLICIES * NR_PATTERNS; i++) {
		const enum policy policy = i / NR_PATTERNS;
		double all[NR_SIZES], some[NR_SIZES];

		predict(policy, i % NR_PATTERNS, 0, all);
		printf("%-9s %-10s", pattern_names[i % NR_PATTERNS],
		       policy_names[policy]);
		for (size_t j = 0; j < ARRAY_SIZE(gigabytes); j++) {
			double worst = 0;

			predict(policy, i % NR_PATTERNS, (uint64_t)gigabytes[j] * REFERENCE, some);
			for (int size = 0; size < NR_SIZES; size++)
				worst = MAX(worst, fabs(some[size] - all[size]));
			printf(" %8.2f", 100 * worst);
		}
		putchar('\n');
	}
	return 0;
}
