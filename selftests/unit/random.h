/* SPDX-License-Identifier: GPL-2.0 */
/* Inputs for the properties. They depend only on $SEED, which is 1 by default. */
#ifndef UNIT_RANDOM_H
#define UNIT_RANDOM_H

#include "lib/lib.h"

#define ROUNDS 20000

typedef bool property_fn(const void *data, size_t size);

/* Of any magnitude, the small as likely as the large. */
uint64_t random_number(void);
size_t random_below(size_t limit);

/* These give ROUNDS inputs to @property, and return for how many it was true. */
unsigned int try_sentences(property_fn *property, const char *const *words, size_t count);
unsigned int try_mutations(property_fn *property, const void *sound, size_t size);

#endif
