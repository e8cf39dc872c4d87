/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's answers as text: a line for each record, with the fields that are
 * not 0 as KEY=VALUE. So a recording outlasts new fields and new layouts.
 */
#ifndef GOLDEN_ANSWERS_H
#define GOLDEN_ANSWERS_H

#include <stdio.h>

void answer_print(FILE *out, const void *records, size_t size);
/* Reads up to an empty line or the end. Returns the bytes of records. */
size_t answer_scan(FILE *in, void *records);

/* With all but letters, digits and a few signs as %HH. */
void print_text(FILE *out, const char *text);

#endif
