/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a file that people may have edited, a line at a time. A problem ends the tool. */
#ifndef PAGECACHETOP_LINES_H
#define PAGECACHETOP_LINES_H

#include <stdio.h>

#include "lib/util.h"

#define LINE_BYTES_MAX	(1 << 20)

struct lines {
	const char *name;
	FILE *file;
	char end;
	const char *about_nul;	/* optional: what to say of a NUL inside a line */
	uint64_t number;	/* of the last line that was read */
	char *text;
};

/*
 * "-" is standard input. If @end is a newline, a BOM and each line's carriage return are dropped.
 */
void lines_open(struct lines *lines, const char *path, char end);
/* The next line, which may be empty, or NULL. It lasts until the next call. */
char *lines_next(struct lines *lines);
void lines_close(struct lines *lines);

/* Names the file and the line. */
__printf(2, 3) __noreturn void lines_fail(const struct lines *lines, const char *format, ...);

#endif
