/* SPDX-License-Identifier: GPL-2.0 */
/* Points in time as people type and read them. They are milliseconds since 1970. */
#ifndef PAGECACHETOP_WHEN_H
#define PAGECACHETOP_WHEN_H

#include "base/util.h"

#define WHEN_MAX	32

/*
 * 2026-03-01 14:05[:30], with a zone or local; 14:05; 10m ago, -10m, now; @SECONDS. A time with
 * no date is the last such up to @now, unless that is before @least: then it is the next.
 * Returns NULL, or what is wrong.
 */
const char *parse_when(const char *text, uint64_t now, uint64_t least, uint64_t *when);

/* 2026-03-01 14:05:30, in local time. Returns @to. */
char *format_when(char *to, uint64_t when);

#endif
