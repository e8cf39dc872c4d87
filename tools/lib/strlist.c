// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

void strlist_take(struct strlist *words, char *word)
{
	words->at = grow(words->at, words->count, &words->capacity, sizeof(word));
	words->at[words->count++] = word;
}

bool strlist_has(const struct strlist *words, const char *word)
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

void strlist_sort(struct strlist *words)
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

char *strlist_join(const struct strlist *words, size_t most)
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

void strlist_free(struct strlist *words)
{
	while (words->count)
		free(words->at[--words->count]);
	free(words->at);
	*words = (struct strlist){};
}
