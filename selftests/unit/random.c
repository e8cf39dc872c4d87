// SPDX-License-Identifier: GPL-2.0
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

#define WORDS_MAX	6
#define CHANGES_MAX	3

static __attribute__((constructor)) void seed(void)
{
	srandom(atoi(getenv("SEED") ?: "1"));
}

size_t random_below(size_t limit)
{
	return random() % limit;
}

uint64_t random_number(void)
{
	uint64_t bits = 0;

	for (int i = 0; i < 3; i++)
		bits = bits << 31 | random();
	return bits >> random_below(64);
}

unsigned int try_sentences(property_fn *property, const char *const *words, size_t count)
{
	unsigned int accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		char text[256], *end = text;

		*end = '\0';
		for (size_t left = random_below(WORDS_MAX + 1); left; left--)
			end = stpcpy(end, words[random_below(count)]);
		accepted += property(text, end - text);
	}
	/* The harness leaves a case by _exit(), which skips this. */
	__lsan_do_leak_check();
	return accepted;
}

static size_t mutate(unsigned char *data, size_t size)
{
	size_t at = random_below(size);

	switch (random_below(6)) {
	case 0:
		return at + 1;
	case 1:
		memmove(data + at, data + at + 1, size - at - 1);
		return MAX(size - 1, 1);
	case 2:
		memmove(data + at + 1, data + at, size - at);
		return size + 1;
	case 3:
		data[at] = data[random_below(size)];
		return size;
	default:
		data[at] ^= 1 << random_below(8);
		return size;
	}
}

unsigned int try_mutations(property_fn *property, const void *sound, size_t size)
{
	unsigned char *data = xcalloc(size + CHANGES_MAX, 1);
	unsigned int accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		size_t used = size;

		memcpy(data, sound, size);
		for (size_t left = 1 + random_below(CHANGES_MAX); left; left--)
			used = mutate(data, used);
		accepted += property(data, used);
	}
	free(data);
	__lsan_do_leak_check();
	return accepted;
}
