/* SPDX-License-Identifier: GPL-2.0 */
/* What must hold for any input at all. Each prints the input and aborts if it does not. */
#ifndef UNIT_PROPERTIES_H
#define UNIT_PROPERTIES_H

#include <stddef.h>

#include "cmd/baseline-file.h"

/* Each returns whether the input was accepted, so that a test can tell that it got somewhere. */
bool hold_numbers(const void *data, size_t size);
bool hold_records(const void *data, size_t size);
bool hold_baseline(const void *data, size_t size);
/* The input is the start of a page, and is repeated at its end, where the rows are. */
bool hold_catalog(const void *data, size_t size);
/* Returns whether anything had to be escaped. */
bool hold_text(const void *data, size_t size);

/* The file that --save would write. The caller frees it. */
char *baseline_text(const struct baseline *baseline);
bool baselines_equal(const struct baseline *a, const struct baseline *b);

#endif
