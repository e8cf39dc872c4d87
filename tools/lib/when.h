/* SPDX-License-Identifier: GPL-2.0 */
/* Points in time as people type and read them. They are milliseconds since 1970. */
#ifndef PAGECACHETOP_WHEN_H
#define PAGECACHETOP_WHEN_H

#include "lib/util.h"

#define WHEN_MAX	32

struct when_context {
	uint64_t now;		/* for "10m ago" and "yesterday" */
	/* A time without its date or year is the last such time up to this... */
	uint64_t latest;
	/* ...or if this is not 0, the first such time from this on. */
	uint64_t earliest;
	bool is_end;		/* of a span, so that "now/d" is the end of the day */
};

/* Takes the forms that pagecachetop(8) lists. Returns NULL, or what is wrong. */
const char *parse_when(const char *text, const struct when_context *context, uint64_t *when);

/* 2026-03-01 14:05:30, in local time. Returns @to. */
char *format_when(char *to, uint64_t when);

#endif
