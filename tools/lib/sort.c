// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

#define DIGIT_BITS	8
#define DIGITS		(1 << DIGIT_BITS)

static void radix_pass(struct sort_item *to, const struct sort_item *from, size_t count, int shift)
{
	size_t next[DIGITS] = {}, sum = 0;

	for (size_t i = 0; i < count; i++)
		next[from[i].number >> shift & (DIGITS - 1)]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		sum += next[digit];
		next[digit] = sum - next[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[next[from[i].number >> shift & (DIGITS - 1)]++] = from[i];
}

/* A radix sort that skips the bits that all keys share. qsort() would dominate a long listing. */
void sort_by_number(struct sort_item *items, size_t count)
{
	struct sort_item *from = items, *to, *spare;
	uint64_t varying = 0;

	for (size_t i = 1; i < count; i++)
		varying |= items[i].number ^ items[0].number;
	if (!varying)
		return;
	spare = xreallocarray(NULL, count, sizeof(*spare));
	to = spare;
	while (varying) {
		int shift = __builtin_ctzll(varying);
		struct sort_item *sorted = to;

		radix_pass(to, from, count, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
	free(spare);
}

struct sort_item *find_number(struct sort_item *items, size_t count, uint64_t number)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (items[middle].number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count && items[low].number == number ? &items[low] : NULL;
}

static int compare_text(const void *left, const void *right)
{
	const struct sort_item *a = left, *b = right;
	int order = a->text && b->text ? strcmp(a->text, b->text) : !a->text - !b->text;

	return order ?: (a->index > b->index) - (a->index < b->index);
}

void sort_by_text(struct sort_item *items, size_t count)
{
	qsort(items, count, sizeof(*items), compare_text);
}
