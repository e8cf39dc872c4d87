// SPDX-License-Identifier: GPL-2.0
/* The right values are those of date(1). */
#include <time.h>

#include "base/when.h"

#include "kselftest_harness.h"

/* 2026-10-26 00:30:00 in central Europe, a day after the clocks went back. */
#define NOW	1792971000

static int64_t seconds_of(const char *text, uint64_t least, const char **problem)
{
	uint64_t when;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	*problem = parse_when(text, NOW * 1000ULL, least * 1000, &when);
	return *problem ? -1 : (int64_t)when / 1000;
}

TEST(each_form)
{
	static const struct { const char *text; int64_t seconds;
	} cases[] = {
		{ "2026-03-01 14:05", 1772370300 },
		{ "2026-03-01T14:05:30", 1772370330 },
		{ "2026-07-01 14:05", 1782907500 },
		{ "2026-03-01", 1772319600 },
		{ "2026-03-01T14:05Z", 1772373900 },
		{ "2026-03-01 14:05 UTC", 1772373900 },
		{ "2026-03-01 14:05:00-05:30", 1772393700 },
		{ "2026-10-25 02:30 +0200", 1792888200 },
		{ "00:30", NOW },
		{ "00:29:59", NOW - 1 },
		{ "00:31", NOW + 60 - 25 * 3600 },
		{ "14:05", 1792933500 },
		{ "23:00Z", NOW - 1800 },
		{ "10m ago", NOW - 600 },
		{ "-2h", NOW - 7200 },
		{ "-7d", NOW - 604800 },
		{ "-90", NOW - 90 },
		{ "now", NOW },
		{ "-99999d", 0 },
		{ "@1772370300", 1772370300 },
		{ "@12.5", 12 },
	};
	const char *problem;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const int64_t seconds = seconds_of(cases[i].text, 0, &problem);

		EXPECT_EQ(cases[i].seconds, seconds)
			TH_LOG("%s: %s", cases[i].text, problem);
	}
}

/* As in --since 00:20 --until 00:40, at half past. */
TEST(the_end_of_a_span_may_be_yet_to_come)
{
	const char *problem;

	EXPECT_EQ(NOW + 600, seconds_of("00:40", NOW - 600, &problem));
	EXPECT_EQ(NOW - 300, seconds_of("00:25", NOW - 600, &problem));
}

TEST(what_is_ambiguous_or_no_time_is_refused)
{
	static const char *const cases[][2] = {
		{ "2026-10-25 02:30", "ambiguous" },
		{ "02:30", "ambiguous" },
		{ "2026-03-29 02:30", "no such time" },
		{ "2026-02-30 12:00", "no such day" },
		{ "14:05 CST", "ambiguous" },
		{ "03-04-05", "write it" },
		{ "24:00", "write it" },
		{ "1405", "write it" },
		{ "", "write it" },
		{ "2026-03-01 14", "write it" },
		{ "10 minutes ago", "write a time" },
		{ "@", "seconds since" },
		{ "@5m", "seconds since" },
	};
	const char *problem;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		seconds_of(cases[i][0], 0, &problem);
		EXPECT_NE(NULL, strstr(problem ?: "", cases[i][1]))
			TH_LOG("%s: %s", cases[i][0], problem);
	}
}

TEST_HARNESS_MAIN
