// SPDX-License-Identifier: GPL-2.0
/* Damaged pages of a PostgreSQL catalog. selftests/golden/labels has real ones. */
#include "labels/labels.h"
#include "properties.h"
#include "random.h"

#include "kselftest_harness.h"

#define ROW_BYTES 128

/* A page header with one item, and the frozen row that it points to. */
static const struct {
	uint16_t header[12];
	uint32_t item, padding;
	uint16_t row_header[12];
	uint32_t oid;
	char name[ROW_BYTES - 28];
} page = {
	{ [6] = 28, PG_PAGE_BYTES - ROW_BYTES, PG_PAGE_BYTES, PG_PAGE_BYTES | 4 },
	ROW_BYTES << 17 | 1 << 15 | (PG_PAGE_BYTES - ROW_BYTES), 0,
	{ 5, [10] = 0x300, 24 }, 16384, "orders",
};

TEST(any_damage_is_harmless)
{
	const unsigned int accepted = try_mutations(hold_catalog, &page, sizeof(page));

	EXPECT_TRUE(hold_catalog(&page, sizeof(page)));
	EXPECT_GT(accepted, ROUNDS / 10);
	EXPECT_LT(accepted, ROUNDS * 9 / 10);
}

TEST_HARNESS_MAIN
