/* SPDX-License-Identifier: GPL-2.0 */
/* Fits what is for people to the width of a terminal. */
#ifndef PAGECACHETOP_FITTING_H
#define PAGECACHETOP_FITTING_H

#include "output/report.h"

/* Raises the @widths of the columns to those of the cells from rank @first up to @end. */
void widen_to_rows(int *widths, const struct report *report, size_t first, size_t end);

/*
 * Narrows the @widths of the names in @shown, until all fit or those are too short to read.
 * Returns by how much they are still too wide. A width of 0 is a column that is left out.
 */
int narrow_names(int *widths, const struct selection *shown, int available);

/* A printable line beside a table for people. On a terminal it is broken between words. */
__printf(2, 3) void write_line(struct output *out, const char *format, ...);

#endif
