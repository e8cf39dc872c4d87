// SPDX-License-Identifier: GPL-2.0
/* The expected values come from date(1). */
#include <time.h>

#include "lib/lib.h"

#include "kselftest_harness.h"

/* 2026-10-26 00:30:00 in central Europe, a day after the clocks went back. */
#define NOW		1792971000
#define TODAY		(NOW - 1800)
#define YESTERDAY	(TODAY - 25 * 3600)
/* Wednesday 2026-07-01 14:05:30 there, and 12:05:30 UTC. */
#define JULY		1782907530

struct spelling {
	const char *text;
	double seconds;
};

static const char *problem;

/* In milliseconds, or -1. With @since, @text is the end of a span. */
static int64_t parse(const char *text, uint64_t since)
{
	const struct timestamp_context context = { NOW * 1000ULL, NOW * 1000ULL, since * 1000, since };
	uint64_t when;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	problem = parse_timestamp(text, &context, &when);
	return problem ? -1 : (int64_t)when;
}

static void expect_times(struct __test_metadata *_metadata, uint64_t since,
			 const struct spelling *cases)
{
	for (; cases->text; cases++) {
		EXPECT_EQ((int64_t)(cases->seconds * 1000 + 0.5), parse(cases->text, since))
			TH_LOG("%s: %s", cases->text, problem ?: "wrong");
	}
}

#define EXPECT_TIMES(since, ...) \
	expect_times(_metadata, since, (const struct spelling[]){ __VA_ARGS__, {} })

TEST(iso_dates_and_bare_times)
{
	EXPECT_TIMES(0, { "2026-03-01 14:05", 1772370300 }, { "2026-03-01T14:05:30", 1772370330 },
		     { "2026-07-01 14:05", 1782907500 }, { "2026-03-01", 1772319600 },
		     { "2026-03-01T14:05Z", 1772373900 }, { "2026-03-01 14:05 UTC", 1772373900 },
		     { "2026-03-01 14:05:00-05:30", 1772393700 },
		     { "2026-10-25 02:30 +0200", 1792888200 }, { "20260701T120530Z", JULY },
		     { "20260301", 1772319600 }, { " 2026-07-01t12:05:30z\r\n", JULY },
		     { "2026/07/01 14:05:30", JULY }, { "01.07.2026 14:05:30", JULY },
		     { "01/Jul/2026:12:05:30 +0000", JULY }, { "1960-01-01", 0 },
		     { "00:30", NOW }, { "00:29:59", NOW - 1 }, { "00:31", NOW + 60 - 25 * 3600 },
		     { "14:05", 1792933500 }, { "23:00Z", NOW - 1800 });
}

TEST(journalctl)
{
	EXPECT_TIMES(0, { "Jul 01 14:05:30", JULY }, { "Jul  1 14:05:30.250000", JULY + 0.25 },
		     { "Dec 29 07:20:26", 1766989226 }, { "Oct 26 00:31:00", NOW + 60 },
		     { "Wed 2026-07-01 14:05:30 CEST", JULY }, { "2026-07-01T14:05:30+0200", JULY },
		     { "2026-10-25 02:30 CEST", 1792888200 }, { "2026-10-25 02:30 CET", 1792891800 },
		     { "1782907530.250000", JULY + 0.25 }, { "today", TODAY },
		     { "yesterday", YESTERDAY }, { "Tomorrow", TODAY + 86400 },
		     { "yesterday 01:00", YESTERDAY + 3600 }, { "yesterday UTC", 1792800000 },
		     { "now", NOW }, { "10m ago", NOW - 600 }, { "1 hour ago", NOW - 3600 },
		     { "2h 30min ago", NOW - 9000 }, { "2 days ago", NOW - 172800 },
		     { "-1h30m", NOW - 5400 }, { "-1.5h", NOW - 5400 }, { "-7d", NOW - 604800 },
		     { "-90", NOW - 90 }, { "-500ms", NOW - 0.5 }, { "+5min", NOW + 300 },
		     { "-99999d", 0 }, { "@1772370300", 1772370300 }, { "@12.5", 12.5 });
}

TEST(date)
{
	EXPECT_TIMES(0, { "Wed Jul  1 14:05:30 CEST 2026", JULY },
		     { "Wed Jul  1 12:05:30 PM UTC 2026", JULY },
		     { "2026-07-01 09:05:30 -0300 -03", JULY },
		     { "Wed 01 Jul 2026 08:05:30 AM EDT", JULY },
		     { "Wed  1 Jul 15:05:30 +03 2026", JULY },
		     { "Wed, 01 Jul 2026 12:05:30 +0000", JULY },
		     { "2026-07-01T14:05:30,500000000+02:00", JULY + 0.5 },
		     { "July 1, 2026 2:05:30pm", JULY }, { "1 March 2026", 1772319600 },
		     { "12am", TODAY }, { "yesterday 1 am", YESTERDAY + 3600 },
		     { "1782907530", JULY });
}

TEST(postgresql_kubernetes_and_grafana)
{
	EXPECT_TIMES(0, { "2026-07-01 12:05:30.123 UTC", JULY + 0.123 },
		     { "2026-07-01 09:05:30.123 -03", JULY + 0.123 },
		     { "2026-07-01 15:05:30 EEST", JULY },
		     { "2026-07-01T12:05:30.123456789Z", JULY + 0.123 },
		     { "2026-07-01 06:05:30 -0600 CST", JULY },
		     { "I0701 14:05:30.123456", JULY + 0.123 }, { "2d3h", NOW - 183600 },
		     { "now-6h", NOW - 21600 }, { "now-1w", NOW - 604800 }, { "now/d", TODAY },
		     { "now-1d/d", YESTERDAY }, { "1782907530123", JULY + 0.123 });
}

TEST(a_zone_can_be_given_by_name)
{
	if (access("/usr/share/zoneinfo/Asia/Kolkata", F_OK))
		SKIP(return, "tzdata is not installed");
	EXPECT_TIMES(0, { "2026-07-01 17:35:30 Asia/Kolkata", JULY },
		     { "2026-07-01 08:05:30 America/New_York", JULY });
	EXPECT_STREQ("CET", tzname[0]);
}

TEST(the_end_of_a_span_is_on_the_day_of_its_start)
{
	EXPECT_TIMES(JULY, { "14:06", JULY + 30 }, { "12:06Z", JULY + 30 },
		     { "Jul 1 14:06", JULY + 30 }, { "Jul 1 14:05", JULY - 30 },
		     { "01:05:30", JULY + 11 * 3600 }, { "now-1d/d", TODAY });
	EXPECT_TIMES(NOW - 600, { "00:40", NOW + 600 }, { "00:25", NOW - 300 });
}

TEST(ambiguous_and_invalid_times_are_refused)
{
	static const char *const cases[][2] = {
		{ "2026-10-25 02:30", "ambiguous" },
		{ "02:30", "ambiguous" },
		{ "2026-03-29 02:30", "no such time" },
		{ "2026-02-30 12:00", "no such day" },
		{ "14:05 CST", "ambiguous" },
		{ "2026-07-01 14:05 IST", "ambiguous" },
		{ "14:05 Mars/Olympus", "no such zone" },
		{ "Tue 2026-07-01 14:05", "another day" },
	};
	static const char *const unknown[] = {
		"03-04-05", "01/02/2027", "01.02.03", "24:00", "1405", "90", "", "2026-03-01 14", "@",
		"@5m", "14:05 UTC+02", "14:05 GMT-05", "2026-03-01-05", "Monday", "Monday 14:05", "Dec 2026",
		"14:05 14:06", "today 2026-03-01", "now-", "now 5m", "-", "ago", "-1h ago", "1h30",
		"-1e3", "-inf", "3 fortnights ago", "202603011405", "UTC", "14:05 -0300 -04",
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		parse(cases[i][0], 0);
		EXPECT_NE(NULL, strstr(problem ?: "", cases[i][1]))
			TH_LOG("%s: %s", cases[i][0], problem ?: "accepted");
	}
	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		parse(unknown[i], 0);
		EXPECT_NE(NULL, strstr(problem ?: "", "write it as"))
			TH_LOG("%s: %s", unknown[i], problem ?: "accepted");
	}
}

TEST_HARNESS_MAIN
