// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

void words_take(struct words *words, char *word)
{
	words->at = grow(words->at, words->count, &words->capacity, sizeof(word));
	words->at[words->count++] = word;
}

bool words_have(const struct words *words, const char *word)
{
	for (size_t i = 0; word && i < words->count; i++)
		if (!strcmp(words->at[i], word))
			return true;
	return false;
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void words_sort(struct words *words)
{
	size_t kept = 0;

	if (words->count)
		qsort(words->at, words->count, sizeof(*words->at), compare);
	for (size_t i = 0; i < words->count; i++) {
		if (kept && !strcmp(words->at[i], words->at[kept - 1]))
			free(words->at[i]);
		else
			words->at[kept++] = words->at[i];
	}
	words->count = kept;
}

char *words_join(const struct words *words, size_t most)
{
	char *text = xstrdup("");

	for (size_t i = 0; i < words->count && i <= most; i++) {
		char *longer = i < most ? xasprintf("%s%s%s", text, i ? ", " : "", words->at[i]) :
					  xasprintf("%s and %zu more", text, words->count - most);

		free(text);
		text = longer;
	}
	return text;
}

void words_free(struct words *words)
{
	while (words->count)
		free(words->at[--words->count]);
	free(words->at);
	*words = (struct words){};
}
