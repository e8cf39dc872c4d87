// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/units.h"
#include "base/when.h"

#define FORMS		"write it as 2026-03-01 14:05, 14:05, 10m ago or @SECONDS"
#define AGO		" ago"
/* The end of the year 9999. */
#define SECONDS_MAX	253402300799

static bool is_same_clock(const struct tm *a, const struct tm *b)
{
	return a->tm_year == b->tm_year && a->tm_mon == b->tm_mon && a->tm_mday == b->tm_mday &&
	       a->tm_hour == b->tm_hour && a->tm_min == b->tm_min && a->tm_sec == b->tm_sec;
}

/*
 * Where the clocks change, an hour is skipped or comes twice. Returns how many it found, in order.
 */
static int find_local(const struct tm *wanted, time_t found[2])
{
	int count = 0;

	for (int summer = 1; summer >= 0; summer--) {
		struct tm tm = *wanted;

		tm.tm_isdst = summer;
		found[count] = mktime(&tm);
		count += is_same_clock(&tm, wanted) && (!count || found[1] != found[0]);
	}
	return count;
}

/* Sets *@offset to its seconds east. Returns false if @text is no zone. */
static bool read_zone(const char *text, long *offset)
{
	struct tm tm = {};
	const char *rest = !strcmp(text, "UTC") ? "" : strptime(text, "%z", &tm);

	*offset = tm.tm_gmtoff;
	return rest && !*rest;
}

/* @zone is what follows the time. */
static const char *settle(const struct tm *wanted, const char *zone, time_t *seconds)
{
	struct tm tm = *wanted;
	time_t found[2];
	long offset;
	int count;

	*seconds = timegm(&tm);
	if (!is_same_clock(&tm, wanted))
		return "there is no such day or second";
	zone += strspn(zone, " ");
	if (*zone && !read_zone(zone, &offset))
		return isalpha((unsigned char)*zone) ?
			       "such a name is ambiguous; give the zone as +01:00 or UTC" :
			       FORMS;
	if (*zone) {
		*seconds -= offset;
		return NULL;
	}
	count = find_local(wanted, found);
	*seconds = count ? found[0] : *seconds - wanted->tm_gmtoff;
	return count == 1 ? NULL :
	       count ? "it is ambiguous, as the clocks went back then; add the zone, as +01:00" :
		       "there was no such time, as the clocks went forward then";
}

/* Returns what follows it, or NULL. */
static const char *read_clock(const char *text, struct tm *tm)
{
	const char *rest = strptime(text, "%H:%M", tm);

	return rest && *rest == ':' ? strptime(rest, ":%S", tm) : rest;
}

static const char *find_clock(const struct tm *clock, const char *zone, time_t now, time_t least,
			      time_t *seconds)
{
	const char *problem = NULL, *later_problem = NULL;
	time_t later = 0;

	/* From tomorrow, which it may be in that zone. */
	for (int days = 2; days >= -2; days--) {
		struct tm tm;

		localtime_r(&now, &tm);
		tm.tm_mday += days;
		tm.tm_hour = 12;
		mktime(&tm);
		tm.tm_hour = clock->tm_hour;
		tm.tm_min = clock->tm_min;
		tm.tm_sec = clock->tm_sec;
		later = *seconds;
		later_problem = problem;
		problem = settle(&tm, zone, seconds);
		if (days < 2 && *seconds <= now)
			break;
	}
	if (*seconds >= least)
		return problem;
	*seconds = later;
	return later_problem;
}

static const char *parse_ago(const char *text, size_t length, uint64_t now, uint64_t *when)
{
	char *copy = xasprintf("%.*s", (int)length, text);
	double seconds;
	const char *problem = parse_seconds(copy, &seconds);

	free(copy);
	if (!problem)
		*when = now - MIN(seconds * 1000, now);
	return problem;
}

const char *parse_when(const char *text, uint64_t now, uint64_t least, uint64_t *when)
{
	const size_t length = strlen(text);
	const char *rest, *problem;
	struct tm tm = {};
	time_t seconds = 0;
	double exact;

	if (!strcmp(text, "now"))
		return parse_ago("0", 1, now, when);
	if (*text == '-')
		return parse_ago(text + 1, length - 1, now, when);
	if (length > strlen(AGO) && !strcmp(text + length - strlen(AGO), AGO))
		return parse_ago(text, length - strlen(AGO), now, when);
	if (*text == '@') {
		if (text[1 + strspn(text + 1, "0123456789.")] || parse_seconds(text + 1, &exact) ||
		    exact > SECONDS_MAX)
			return "after @ must come the seconds since 1970";
		*when = exact * 1000 + 0.5;
		return NULL;
	}
	/* With fewer digits for the year, the order of day and month would be in doubt. */
	rest = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &tm) : NULL;
	if (rest && *rest)
		rest = strchr(" T", *rest) ? read_clock(rest + 1, &tm) : NULL;
	if (rest) {
		problem = settle(&tm, rest, &seconds);
	} else {
		rest = read_clock(text, &tm);
		problem = rest ? find_clock(&tm, rest, now / 1000, least / 1000, &seconds) : FORMS;
	}
	*when = MAX(seconds, 0) * 1000;
	return problem;
}

char *format_when(char *to, uint64_t when)
{
	const time_t seconds = MIN(when / 1000, SECONDS_MAX);
	struct tm tm;

	strftime(to, WHEN_MAX, "%F %T", localtime_r(&seconds, &tm));
	return to;
}
