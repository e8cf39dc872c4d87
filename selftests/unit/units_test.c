// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "properties.h"
#include "random.h"

#include "kselftest_harness.h"

TEST(sizes_as_people_type_them)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} sizes[] = {
		{ "512M", 512 << 20 }, { "512MiB", 512 << 20 }, { "0.5g", 512 << 20 },
		{ "512 MB", 512 << 20 }, { "512Mi", 512 << 20 }, { " .5 gib ", 512 << 20 },
		{ "0", 0 }, { "4096", 4096 }, { "010", 10 }, { "7B", 7 }, { "7 bytes", 7 },
		{ "0.1K", 102 }, { "15.5E", 31ULL << 59 }, { "18446744073709551615", UINT64_MAX },
	};
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(NULL, parse_size(sizes[i].text, &bytes))
			TH_LOG("'%s'", sizes[i].text);
		EXPECT_EQ(sizes[i].bytes, bytes);
	}
}

TEST(an_invalid_size_is_refused_with_the_reason)
{
	static const char *const refused[][2] = {
		{ "", "number" }, { "M", "number" }, { ".", "number" }, { "inf", "number" },
		{ "-1M", "negative" }, { "1,5G", "comma" }, { "1,024", "comma" },
		{ "1.024", "needs a unit" }, { "1e6", "unit must" }, { "0x10", "unit must" },
		{ "5Mbit", "unit must" }, { "50%", "unit must" }, { "1 000", "unit must" },
		{ "1G 512M", "one number" }, { "16E", "too large" },
		{ "18446744073709551616", "too large" },
	};
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		EXPECT_NE(NULL, strstr(parse_size(refused[i][0], &bytes) ?: "", refused[i][1]))
			TH_LOG("'%s'", refused[i][0]);
	}
}

/* So a bound that is met exactly passes, however it was written. */
TEST(a_factor_equals_its_percentage_and_its_quotient)
{
	for (int thousandths = 0; thousandths <= 2000; thousandths++) {
		double plain, percent;
		char text[NUMBER_MAX];

		sprintf(text, "%d.%03d", thousandths / 1000, thousandths % 1000);
		ASSERT_EQ(NULL, parse_factor(text, &plain));
		sprintf(text, "%d.%d%%", thousandths / 10, thousandths % 10);
		ASSERT_EQ(NULL, parse_factor(text, &percent));
		ASSERT_TRUE(plain == percent && plain == thousandths / 1000.0);
	}
}

TEST(an_invalid_factor_is_refused)
{
	static const char *const refused[] = {
		"", "%", "0,9", "-0.1", "nan", "inf", "1e-1", "9/10", "90%%", "0.9x", "1M",
	};
	double factor;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		EXPECT_NE(NULL, parse_factor(refused[i], &factor))
			TH_LOG("'%s'", refused[i]);
	}
}

TEST(sizes_round_up_into_the_next_unit)
{
	char text[NUMBER_MAX];

	EXPECT_STREQ("1023B", format_size(text, 1023));
	EXPECT_STREQ("1.0K", format_size(text, 1024));
	EXPECT_STREQ("1.0M", format_size(text, (1 << 20) - 1));
	EXPECT_STREQ("16.0E", format_size(text, UINT64_MAX));
}

TEST(what_is_printed_can_be_typed)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t bytes = random_number() >> 1, again;
		char text[NUMBER_MAX];

		ASSERT_EQ(NULL, parse_size(format_bytes(text, bytes, true), &again));
		ASSERT_EQ(bytes, again);
		ASSERT_EQ(NULL, parse_size(format_size(text, bytes), &again));
		/* One decimal is off by at most 0.05 in 1.0. */
		ASSERT_LE(MAX(bytes, again) - MIN(bytes, again), bytes / 20 + 1);
	}
}

TEST(any_text_is_parsed_correctly_or_refused)
{
	static const char *const words[] = {
		"0", "1", "15", "16", "999", "1024", "4294967296", "18446744073709551615", ".", ".",
		" ", "\t", ",", "-", "+", "%", "k", "M", "g", "E", "iB", "B", "s", "ms", "\xa0",
	};

	EXPECT_GT(try_sentences(hold_numbers, words, ARRAY_SIZE(words)), ROUNDS / 20);
}

TEST_HARNESS_MAIN
