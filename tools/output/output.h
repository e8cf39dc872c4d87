/* SPDX-License-Identifier: GPL-2.0 */
/* Where a report goes. A write that fails ends the tool, so no output is silently short. */
#ifndef PAGECACHETOP_OUTPUT_H
#define PAGECACHETOP_OUTPUT_H

#include "lib/lib.h"

struct output {
	char *start, *at, *end;
	int fd;
	const char *path;	/* NULL if @fd is the caller's */
	char *target;		/* the file that @temporary replaces, if any */
	char *temporary;
	sigset_t old_mask;
};

/*
 * Writes to @path, or to @fd if that is NULL. A regular file is replaced at
 * once by output_close(), and stays as it was if the tool ends before that.
 */
void output_open(struct output *out, const char *path, int fd);
void output_close(struct output *out);
/* In place of output_close(), to leave the file at @path as it was. */
void output_discard(struct output *out);
/* Fails now, and not after a long measurement, if @path cannot be written. */
void output_probe(const char *path);
/* Whether @path is what some run of the tool calls its file until it is in place. */
bool is_temporary_output(const char *path);

/* That of the terminal at @fd, or else $COLUMNS, or else the usual one. */
unsigned int terminal_width(int fd);

void output_make_room(struct output *out, size_t size);

/* Room for @size bytes. Set out->at to the end of those that were written. */
static inline char *output_reserve(struct output *out, size_t size)
{
	if ((size_t)(out->end - out->at) < size)
		output_make_room(out, size);
	return out->at;
}

static inline void output_char(struct output *out, char c)
{
	*output_reserve(out, 1) = c;
	out->at++;
}

void output_string(struct output *out, const char *string);
void output_count(struct output *out, uint64_t count);
void output_name(struct output *out, const char *name, enum text_style style);
__printf(2, 3) void output_printf(struct output *out, const char *format, ...);

#endif
