// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

#define FORMS		"write it as 2026-03-01 14:05, 14:05, yesterday, 10m ago or @SECONDS"
#define DIGITS		"0123456789"
#define DAY		86400
/* The end of the year 9999. */
#define SECONDS_MAX	253402300799

enum field {
	YEAR = BIT(0), MONTH_DAY = BIT(1), WEEKDAY = BIT(2), CLOCK = BIT(3), OFFSET = BIT(4),
	DATE = YEAR | MONTH_DAY,
	DAYS_AHEAD = BIT(5),	/* a word such as "yesterday" stands for the date */
};

/* The parts of a timestamp that were given. */
struct stamp {
	enum field fields;
	struct tm tm;
	int days_ahead;
	double fraction;	/* of a second */
	char zone[64];		/* its name, or "" */
};

/* Formats for strptime(), which may come in any order. None is ambiguous about day and month. */
static const struct {
	const char *format;
	enum field fields;
} parts[] = {
	{ "%Y-%m-%d", DATE }, { "%Y/%m/%d", DATE }, { "%d.%m.%Y", DATE }, { "%d-%b-%Y", DATE },
	{ "%d/%b/%Y:%T", DATE | CLOCK },
	{ "%b %d", MONTH_DAY }, { "%d %b", MONTH_DAY }, { "%a", WEEKDAY },
	{ "%I:%M:%S %p", CLOCK }, { "%I:%M %p", CLOCK }, { "%I %p", CLOCK },
	{ "%T", CLOCK }, { "%R", CLOCK }, { "%z", OFFSET }, { "%Y", YEAR },
	/* Kubernetes' own logs */
	{ "I%m%d %T", MONTH_DAY | CLOCK }, { "W%m%d %T", MONTH_DAY | CLOCK },
	{ "E%m%d %T", MONTH_DAY | CLOCK }, { "F%m%d %T", MONTH_DAY | CLOCK },
};

/* The unambiguous abbreviations. CST, IST and BST, for example, each stand for several zones. */
static const struct {
	const char *name;
	int hours;
} zones[] = {
	{ "Z", 0 }, { "UTC", 0 }, { "GMT", 0 }, { "WET", 0 }, { "WEST", 1 }, { "CET", 1 },
	{ "CEST", 2 }, { "EET", 2 }, { "EEST", 3 }, { "MSK", 3 }, { "JST", 9 }, { "KST", 9 },
	{ "AEST", 10 }, { "AEDT", 11 }, { "EST", -5 }, { "EDT", -4 }, { "MST", -7 }, { "MDT", -6 },
	{ "PDT", -7 },
};

/* As in systemd.time(7), which has months and years of average length. */
static const struct {
	const char *names;
	double seconds;
} units[] = {
	{ " ms msec ", 0.001 }, { " s sec secs second seconds ", 1 },
	{ " m min mins minute minutes ", 60 }, { " h hr hrs hour hours ", 3600 },
	{ " d day days ", DAY }, { " w week weeks ", 7 * DAY },
	{ " M month months ", 365.25 * DAY / 12 }, { " y year years ", 365.25 * DAY },
};

/* Consumes @word and the blanks after it. Each accept_ function advances *@text on a match. */
static bool accept_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)))
		return false;
	*text += strlen(word);
	*text += strspn(*text, " \t\r\n");
	return true;
}

/* strtod() alone would also accept "inf" and "1e3". */
static bool accept_number(const char **text, double *number)
{
	const size_t length = strspn(*text, DIGITS ".");
	char *end;

	*number = strtod(*text, &end);
	if (!length || end != *text + length)
		return false;
	*text = end;
	return accept_word(text, "");
}

/* Adds up 1h30m or "2 days 3 hours", and returns the seconds. Stops at anything else. */
static double accept_duration(const char **text)
{
	double number, sum = 0;

	for (const char *at = *text; accept_number(&at, &number); *text = at) {
		char word[16], padded[20];
		size_t i = 0;

		if (sscanf(at, "%15[a-zA-Z]", word) != 1)
			break;
		snprintf(padded, sizeof(padded), " %s ", word);
		while (i < ARRAY_SIZE(units) && !strstr(units[i].names, padded))
			i++;
		if (i == ARRAY_SIZE(units))
			break;
		sum += number * units[i].seconds;
		accept_word(&at, word);
	}
	return sum;
}

/* Returns local noon, @days after the day of @seconds. */
static struct tm noon_of(time_t seconds, int days)
{
	struct tm tm;

	localtime_r(&seconds, &tm);
	tm.tm_mday += days;
	tm.tm_hour = 12;
	mktime(&tm);
	return tm;
}

/* 10m ago, -1h30m, now-6h or now-1d/d. Returns false if @text is none of these. */
static bool parse_relative(const char *text, const struct timestamp_context *context,
			   double *seconds)
{
	const bool has_now = accept_word(&text, "now"), is_ahead = accept_word(&text, "+");
	const bool has_sign = is_ahead || accept_word(&text, "-");
	const char *start = text;
	double span = accept_duration(&text);
	const bool has_unit = text != start;

	if (!has_unit && !accept_number(&text, &span))
		span = 0;
	if (text == start ? !has_now || has_sign : has_now && !has_sign)
		return false;
	/* A bare number is ambiguous. */
	if (!has_now && !has_sign && !accept_word(&text, "ago") && !has_unit)
		return false;
	*seconds = MIN(MAX(context->now / 1e3 + (is_ahead ? span : -span), 0), SECONDS_MAX);
	if (has_now && accept_word(&text, "/d")) {
		struct tm tm = noon_of(*seconds, context->is_end);

		*seconds = mktime(&(struct tm){ .tm_year = tm.tm_year, .tm_mon = tm.tm_mon,
						.tm_mday = tm.tm_mday, .tm_isdst = -1 });
	}
	return !*text;
}

/* @SECONDS, or without the @, ten digits of seconds or thirteen of milliseconds. */
static bool parse_epoch(const char *text, double *seconds)
{
	const bool is_marked = accept_word(&text, "@");
	const size_t digits = strspn(text, DIGITS);

	if (!accept_number(&text, seconds) || *text)
		return false;
	*seconds /= digits == 13 ? 1000 : 1;
	return (is_marked || digits == 10 || digits == 13) && *seconds <= SECONDS_MAX;
}

static bool accept_part(const char **text, struct stamp *stamp, const char *format,
			enum field fields)
{
	struct tm tm = stamp->tm;
	const char *rest = stamp->fields & fields ? NULL : strptime(*text, format, &tm);

	/* Reject part of a word or number, and a two-digit year, which could be a day. */
	if (!rest || isdigit((unsigned char)*rest) || (fields & YEAR && tm.tm_year < 0) ||
	    (isalpha((unsigned char)*rest) && isalpha((unsigned char)rest[-1])))
		return false;
	if (strstr(format, "%T") && *rest && strchr(".,", *rest))
		for (double place = 0.1; isdigit((unsigned char)*++rest); place /= 10)
			stamp->fraction += (*rest - '0') * place;
	/* strptime() derives the weekday from a date, but we need the one that was typed. */
	tm.tm_wday = fields & WEEKDAY ? tm.tm_wday : stamp->tm.tm_wday;
	stamp->tm = tm;
	stamp->fields |= fields;
	*text = rest;
	return true;
}

/* Go prints a zone that has no name as its offset a second time: -0300 -03. */
static bool accept_repeated_offset(const char **text, const struct stamp *stamp)
{
	struct tm tm = {};
	const char *rest = stamp->fields & OFFSET ? strptime(*text, "%z", &tm) : NULL;

	if (!rest || tm.tm_gmtoff != stamp->tm.tm_gmtoff)
		return false;
	*text = rest;
	return true;
}

static void set_date(struct tm *tm, struct tm date)
{
	tm->tm_year = date.tm_year;
	tm->tm_mon = date.tm_mon;
	tm->tm_mday = date.tm_mday;
}

/* Returns false if @text is not a timestamp. */
static bool read_stamp(const char *text, struct stamp *stamp)
{
	static const char *const words[] = { "yesterday", "today", "tomorrow" };

	for (size_t i = 0; i < ARRAY_SIZE(words) && !stamp->fields; i++) {
		stamp->fields = accept_word(&text, words[i]) ? DATE | DAYS_AHEAD : 0;
		stamp->days_ahead = (int)i - 1;
	}
	/* ISO 8601's basic format. strptime() would also accept it with digits missing. */
	if (strspn(text, DIGITS) == 8 && strspn(text + 8, "T" DIGITS) == 7)
		accept_part(&text, stamp, "%Y%m%dT%H%M%S", DATE | CLOCK);
	if (strspn(text, DIGITS) == 8)
		accept_part(&text, stamp, "%Y%m%d", DATE);
	while (*(text += strspn(text, " ,\t\r\n"))) {
		size_t i = 0;
		int length = 0;

		text += toupper((unsigned char)*text) == 'T' && isdigit((unsigned char)text[1]);
		while (i < ARRAY_SIZE(parts) &&
		       !accept_part(&text, stamp, parts[i].format, parts[i].fields))
			i++;
		if (i < ARRAY_SIZE(parts) || accept_repeated_offset(&text, stamp))
			continue;
		if (*stamp->zone || !stamp->fields ||
		    sscanf(text, "%63[A-Za-z/_-]%n", stamp->zone, &length) != 1)
			return false;
		text += length;
		/* "UTC+02" is east in a log, and west in $TZ. */
		if (*text == '+')
			return false;
	}
	if (stamp->fields & OFFSET && !(stamp->fields & CLOCK))
		return false;
	return stamp->fields & MONTH_DAY || (stamp->fields & ~OFFSET) == CLOCK;
}

static bool is_same_clock(const struct tm *a, const struct tm *b)
{
	return a->tm_year == b->tm_year && a->tm_mon == b->tm_mon && a->tm_mday == b->tm_mday &&
	       a->tm_hour == b->tm_hour && a->tm_min == b->tm_min && a->tm_sec == b->tm_sec;
}

/* Returns NULL, or an error message. Even then, *@seconds is set to an approximation. */
static const char *to_epoch(const struct stamp *stamp, time_t *seconds)
{
	const char *abbreviation = strchr(stamp->zone, '/') ? "" : stamp->zone;
	struct tm tm = stamp->tm;
	const time_t as_utc = timegm(&tm);
	int count = 0;

	*seconds = as_utc - stamp->tm.tm_gmtoff;
	if (!is_same_clock(&tm, &stamp->tm))
		return "there is no such day or second";
	if (stamp->fields & OFFSET)
		return NULL;
	/* Daylight saving skips or repeats an hour, so try the offsets of the adjacent days too. */
	for (time_t near = as_utc + DAY; near >= as_utc - DAY; near -= DAY) {
		const time_t found = as_utc - localtime_r(&near, &tm)->tm_gmtoff;

		if (!is_same_clock(localtime_r(&found, &tm), &stamp->tm) ||
		    (*abbreviation && strcasecmp(abbreviation, tm.tm_zone)))
			continue;
		count += !count || found != *seconds;
		*seconds = found;
	}
	if (count > 1)
		return "it is ambiguous, as the clocks went back then; add the zone, as +01:00";
	if (count || !*abbreviation)
		return count ? NULL : "there was no such time, as the clocks went forward then";
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++) {
		*seconds = as_utc - zones[i].hours * 3600;
		if (!strcasecmp(abbreviation, zones[i].name))
			return NULL;
	}
	return "that zone is unknown or ambiguous; give it as +01:00, UTC or Europe/Paris";
}

/* Fills in the missing date or year: the nearest one that respects the limit in @context. */
static const char *infer_date(struct stamp *stamp, const struct timestamp_context *context,
			      time_t *seconds)
{
	const int direction = context->earliest ? 1 : -1;
	/* A date up to a month beyond the limit does not mean another year. */
	const time_t slack = stamp->fields & MONTH_DAY ? 31 * DAY : 0;
	const time_t bound = (time_t)((context->earliest ?: context->latest) / 1000) -
			     direction * slack;
	const char *problem = NULL;

	for (int step = -2; step <= 2; step++) {
		if (stamp->fields & MONTH_DAY)
			stamp->tm.tm_year = noon_of(bound, 0).tm_year + direction * step;
		else
			set_date(&stamp->tm, noon_of(bound, direction * step));
		problem = to_epoch(stamp, seconds);
		if (direction * (*seconds - bound) >= 0)
			break;
	}
	return problem;
}

static const char *resolve(struct stamp *stamp, const struct timestamp_context *context,
			   time_t *seconds)
{
	const char *problem;
	struct tm date;

	if (stamp->fields & DAYS_AHEAD) {
		/* Today is the day of the last midnight in the stamp's zone. */
		struct stamp today = *stamp;

		today.fields &= OFFSET;
		today.tm = (struct tm){ .tm_gmtoff = stamp->tm.tm_gmtoff };
		infer_date(&today, &(struct timestamp_context){ .latest = context->now }, seconds);
		today.tm.tm_mday += stamp->days_ahead;
		timegm(&today.tm);
		set_date(&stamp->tm, today.tm);
	}
	problem = stamp->fields & YEAR ? to_epoch(stamp, seconds) :
					 infer_date(stamp, context, seconds);
	date = stamp->tm;
	timegm(&date);
	if (!problem && stamp->fields & WEEKDAY && date.tm_wday != stamp->tm.tm_wday)
		return "that date is on another day of the week";
	return problem;
}

/* Setting TZ is the only way to ask the C library about a zone such as Europe/Paris. */
static const char *resolve_in_zone(struct stamp *stamp, const struct timestamp_context *context,
				   time_t *seconds)
{
	char *path __autofree = xasprintf("/usr/share/zoneinfo/%s", stamp->zone);
	char *own __autofree = getenv("TZ") ? xstrdup(getenv("TZ")) : NULL;
	const char *problem = "there is no such zone in /usr/share/zoneinfo";
	struct stat st;

	if (!stat(path, &st) && S_ISREG(st.st_mode) && !setenv("TZ", path, true)) {
		tzset();
		problem = resolve(stamp, context, seconds);
		unsetenv("TZ");
		if (own)
			setenv("TZ", own, true);
		tzset();
	}
	return problem;
}

const char *parse_timestamp(const char *text, const struct timestamp_context *context,
			    uint64_t *when)
{
	struct stamp stamp = {};
	const char *problem;
	time_t seconds = 0;
	double exact;

	accept_word(&text, "");
	if (parse_epoch(text, &exact) || parse_relative(text, context, &exact)) {
		*when = exact * 1000 + 0.5;
		return NULL;
	}
	if (!read_stamp(text, &stamp))
		return FORMS;
	problem = strchr(stamp.zone, '/') ? resolve_in_zone(&stamp, context, &seconds) :
					    resolve(&stamp, context, &seconds);
	*when = MAX(seconds + stamp.fraction, 0) * 1000 + 0.5;
	return problem;
}

char *format_timestamp(char *to, uint64_t when)
{
	const time_t seconds = MIN(when / 1000, SECONDS_MAX);
	struct tm tm;

	strftime(to, TIMESTAMP_MAX, "%F %T", localtime_r(&seconds, &tm));
	return to;
}
