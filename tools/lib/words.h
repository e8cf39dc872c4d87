/* SPDX-License-Identifier: GPL-2.0 */
/* A list of strings, which it owns. */
#ifndef PAGECACHETOP_WORDS_H
#define PAGECACHETOP_WORDS_H

#include "lib/util.h"

/* Start from zero. */
struct words {
	char **at;
	size_t count, capacity;
};

/* Takes @word over. */
void words_take(struct words *words, char *word);
bool words_have(const struct words *words, const char *word);
/* Also drops those that repeat. */
void words_sort(struct words *words);
/* The first @most, with commas, and how many more there are. The caller frees it. */
char *words_join(const struct words *words, size_t most);
void words_free(struct words *words);

#endif
