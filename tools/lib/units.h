/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers as people type and read them. A parser returns NULL, or what is wrong. */
#ifndef PAGECACHETOP_UNITS_H
#define PAGECACHETOP_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* Room for anything that a format_ function writes. */
#define NUMBER_MAX	32

/* 4096, 512M, 512MiB, 0.5g, 512 MB. As in /proc/meminfo, every unit is a power of 1024. */
const char *parse_size(const char *text, uint64_t *bytes);
/* 0.9 or 90% */
const char *parse_factor(const char *text, double *factor);
/* 2, 0.5, 2s, 500ms, 10m, 2h or 7d */
const char *parse_seconds(const char *text, double *seconds);
const char *parse_count(const char *text, uint64_t *count);

/* 512B, 74.4M. Returns @to. */
char *format_size(char *to, uint64_t bytes);
/* The same, or all of its digits if @exact. */
char *format_bytes(char *to, uint64_t bytes, bool exact);
/* 40us, 12.5ms, 3.20s. Returns @to. */
char *format_duration(char *to, uint64_t nanoseconds);
/* As seconds, to the microsecond below: 0, 0.0125, 3.2. Returns @to. */
char *format_seconds(char *to, uint64_t nanoseconds);
/* Returns the end of the digits, with no NUL. */
char *format_count(char *to, uint64_t count);

#endif
