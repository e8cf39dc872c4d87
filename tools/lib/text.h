/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A name is any bytes that its owner chose. These keep it text wherever it goes.
 *
 * A byte that the format cannot carry is written as \xHH. A backslash stays as
 * it is, unless it would read as such an escape: then it is \x5c. So different
 * names stay different, and systemd's \x2d stays readable.
 */
#ifndef PAGECACHETOP_TEXT_H
#define PAGECACHETOP_TEXT_H

#include <stddef.h>

/* What some editors put at the start of a file. */
#define UTF8_BOM	"\xef\xbb\xbf"

enum text_style {
	TEXT_ASCII,	/* for a terminal that may not know UTF-8 */
	TEXT_UTF8,	/* for one that does */
	TEXT_JSON,	/* a string, with its quotes */
	TEXT_CSV,	/* a cell, quoted if need be, and never a formula */
	TEXT_LABEL,	/* the value of a Prometheus label, with its quotes */
};

/* The most that text_escape() writes for a name of @length bytes. */
#define TEXT_ESCAPED_MAX(length)	(6 * (size_t)(length) + 4)

/* @name has a NUL at @length and none before. Returns the end of the text, with no NUL. */
char *text_escape(char *to, const char *name, size_t length, enum text_style style);

/* Undoes TEXT_UTF8 or TEXT_ASCII, in place. Returns @text. */
char *text_unescape(char *text);

/* @name for the user's terminal. The caller frees it. */
char *text_printable(const char *name);

/* Loads the user's character set, once. It is too slow to do on every run. */
void text_use_locale(void);

#endif
