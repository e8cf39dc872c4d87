// SPDX-License-Identifier: GPL-2.0
/* Compares with bitwise operations, for every pair of sets of 7 pages. */
#include "lib/lib.h"

#include "kselftest_harness.h"

#define PAGES	7

static struct extents set_of(unsigned int bits)
{
	struct extents set = {};

	for (uint64_t page = 0; page < PAGES; page++)
		extents_add(&set, (struct extent){ page, page + (bits >> page & 1) });
	return set;
}

/* Returns -1 unless the extents are sorted and do not touch. */
static int bits_of(const struct extents *set)
{
	int bits = 0;

	for (size_t i = 0; i < set->count; i++) {
		if (!extent_length(set->at[i]) || (i && set->at[i].first <= set->at[i - 1].end))
			return -1;
		bits |= BIT(set->at[i].end) - BIT(set->at[i].first);
	}
	return bits;
}

TEST(intersection_and_difference)
{
	struct extents result = {};

	for (unsigned int pair = 0; pair < BIT(2 * PAGES); pair++) {
		const unsigned int left = pair >> PAGES, right = pair % BIT(PAGES);
		struct extents a = set_of(left), b = set_of(right);

		ASSERT_EQ(__builtin_popcount(left), extents_length(&a));
		extents_intersect(&result, &a, &b);
		ASSERT_EQ(left & right, bits_of(&result));
		extents_subtract(&result, &a, &b);
		ASSERT_EQ(left & ~right, bits_of(&result));
		extents_free(&a);
		extents_free(&b);
	}
	extents_free(&result);
}

TEST_HARNESS_MAIN
