/* SPDX-License-Identifier: GPL-2.0 */
/* Printable text in the locale's encoding, measured in the cells of a terminal. */
#ifndef PAGECACHETOP_SHORTEN_H
#define PAGECACHETOP_SHORTEN_H

#include <stdbool.h>
#include <stddef.h>

int text_width(const char *text);

/* The bytes at the start of @text that fill no more than @width cells. */
size_t text_prefix(const char *text, int width);

/* @text in at most @width cells, with @ellipsis for its middle. The caller frees it. */
char *text_shorten(const char *text, int width, const char *ellipsis);

/* Cuts each container's id and pod's UID in @text to its start and a "*", but in a file's own name. */
void shorten_ids(char *text, bool is_file);

#endif
