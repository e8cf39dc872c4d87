// SPDX-License-Identifier: GPL-2.0
/* The miss-ratio curve: its sampling error, its match with real runs, and its list invariants. */
#include <inttypes.h>
#include <math.h>

#include "../lib/patterns.h"
#include "mrc/cache.h"
#include "kselftest_harness.h"
#include "random.h"

#define PAGES	(1 << 16)

static void predict(enum policy policy, enum pattern_kind kind, uint32_t bound,
		    struct point *points)
{
	static const uint64_t sizes[] = { PAGES / 5, PAGES / 2, 4 * PAGES / 5 };
	struct pattern pattern = { kind, PAGES };
	static struct curve curve;

	curve = (struct curve){};
	curve_open(&curve, policy, bound, sizes, ARRAY_SIZE(sizes));
	/* Only the chosen sizes are wanted. */
	curve.next_step = step_for(4 * PAGES);
	while (pattern.step < 3 * PAGES) {
		const struct pct_sample use = pattern_sample(&pattern);

		curve_add_access(&curve, &use);
	}
	curve_chosen(&curve, points);
	curve_close(&curve);
}

TEST(a_sample_predicts_what_all_pages_do)
{
	struct point all[CACHES_MAX], some[CACHES_MAX];

	for (size_t i = 0; i < NR_POLICIES * NR_PATTERNS; i++) {
		predict(i / NR_PATTERNS, i % NR_PATTERNS, 8 * PAGES, all);
		predict(i / NR_PATTERNS, i % NR_PATTERNS, SAMPLE_PAGES, some);
		for (int size = 0; size < 3; size++) {
			ASSERT_TRUE(some[size].known);
			ASSERT_LE(PAGES / 2, all[size].counts.cold);
			EXPECT_GT(0.02 * 3 * PAGES,
				  fabs((double)some[size].counts.cold - all[size].counts.cold));
		}
	}
}

/* A run of use-pages from cold under memory.max, and the pages that the kernel loaded in it. */
struct real_run {
	enum policy policy;
	enum pattern_kind pattern;
	enum pct_access_kind kind;
	unsigned int flags;
	uint64_t pages, uses, size, loaded;
};

static struct cache_counts simulate(const struct real_run *run)
{
	struct pattern pattern = { run->pattern, run->pages };
	struct point points[CACHES_MAX];
	static struct curve curve;

	curve = (struct curve){};
	curve_open(&curve, run->policy, SAMPLE_PAGES, &run->size, 1);
	curve.next_step = step_for(4 * run->pages);
	while (pattern.step < run->uses) {
		struct pct_sample use = pattern_sample(&pattern);

		use.kind = run->kind;
		use.flags = run->flags;
		use.window = run->flags & PCT_SAMPLE_RANDOM ? 0 : use.window;
		curve_add_access(&curve, &use);
	}
	curve_chosen(&curve, points);
	curve_close(&curve);
	return points[0].counts;
}

#define RANDOM		PCT_SAMPLE_RANDOM
#define IGNORED		(PCT_SAMPLE_RANDOM | PCT_SAMPLE_NO_RECENCY)

/* On Linux 6.12 and 7.3, by memory.stat. The real cache's size varies by up to 64 pages. */
TEST(the_model_loads_what_real_kernels_did)
{
	static const struct real_run runs[] = {
		{ POLICY_MGLRU, PATTERN_SCAN, PCT_ACCESS_READ, RANDOM, 4096, 40000, 1092, 27972 },
		{ POLICY_MGLRU, PATTERN_SCAN, PCT_ACCESS_READ, RANDOM, 24576, 150000, 7196, 105692 },
		{ POLICY_MGLRU, PATTERN_ZIPF, PCT_ACCESS_FAULT, IGNORED, 12288, 30000, 2468, 14692 },
		{ POLICY_MGLRU_6_14, PATTERN_SCAN, PCT_ACCESS_READ, RANDOM, 4096, 40000, 1129, 31528 },
		{ POLICY_MGLRU_6_14, PATTERN_SCAN, PCT_ACCESS_READ, RANDOM, 24576, 150000, 7161,
		  114834 },
		{ POLICY_MGLRU_6_14, PATTERN_ZIPF, PCT_ACCESS_FAULT, IGNORED, 12288, 30000, 2487,
		  14667 },
		{ POLICY_MGLRU_6_14, PATTERN_ZIPF, PCT_ACCESS_FAULT, PCT_SAMPLE_ONE_HIT, 12288, 8000,
		  2506, 6977 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		const uint64_t loaded = simulate(&runs[i]).loaded;

		TH_LOG("run %zu: predicted %" PRIu64 ", measured %" PRIu64, i, loaded,
		       runs[i].loaded);
		EXPECT_GT(0.02, fabs((double)loaded / runs[i].loaded - 1));
	}
}

TEST(a_mapped_page_that_was_just_read_ahead_is_no_hit)
{
	for (enum policy policy = 0; policy < NR_POLICIES; policy++) {
		const struct real_run one_pass = {
			policy, PATTERN_LOOP, PCT_ACCESS_FAULT, 0, 4096, 4096, 8192
		};

		EXPECT_EQ(4096, simulate(&one_pass).cold);
	}
}

static bool is_consistent(const struct cache *cache)
{
	uint32_t listed = 0, cached = 0;

	for (uint32_t list = 0; list < NR_LISTS; list++) {
		uint32_t length = 0;

		for (uint32_t page = oldest_on(cache, list); page != list;
		     page = cache->slots[page].newer)
			if (length++ > cache->count || cache->slots[page].list != list)
				return false;
		if (length != cache->lengths[list])
			return false;
		listed += length;
	}
	for (uint32_t page = FIRST_PAGE; page < cache->sample->end; page++)
		cached += cache->slots[page].flags & SLOT_CACHED;
	return listed == cache->count && cached == cache->count;
}

static struct pct_sample random_use(void)
{
	struct pct_sample use = {
		.file = 1 + random_below(40), .kind = random_below(3) ? random_below(3) :
								 random_below(PCT_NR_ACCESS_KINDS),
		.window = random_below(3) * random_below(1000), .flags = random_below(256),
		.extent = 1 + random_below(PCT_CHUNK_PAGES),
	};
	const uint64_t chunk = random_below(20), offset = random_below(use.extent);

	use.index = chunk * PCT_CHUNK_PAGES + offset;
	use.nr = 1 + random_below(use.extent - offset);
	use.depth = __builtin_clzll(pattern_random(use.file << 8 | chunk));
	use.last = use.index + random_below(200);
	return use;
}

TEST(random_accesses_keep_every_cache_consistent_and_the_sample_bounded)
{
	static const uint64_t sizes[] = { 1, 3, 100, 1ULL << 50 };
	static struct curve curve;
	struct point points[CACHES_MAX];

	for (size_t i = 0; i < NR_POLICIES; i++) {
		curve = (struct curve){};
		curve_open(&curve, i, SAMPLE_PAGES, sizes, ARRAY_SIZE(sizes));
		for (int round = 1; round <= ROUNDS / 4; round++) {
			const struct pct_sample use = random_use();

			curve_add_access(&curve, &use);
			ASSERT_GE(curve.sample.capacity, curve.sample.end);
			if (round % 100)
				continue;
			curve_end_sweep(&curve);
			for (size_t j = 0; j < curve.nr_running; j++)
				ASSERT_TRUE(is_consistent(curve.running[j]));
		}
		EXPECT_LT(0, curve.sample.level);
		EXPECT_LT(10, curve_default_points(&curve, points));
		curve_close(&curve);
	}
}

TEST_HARNESS_MAIN
