// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

void extents_add(struct extents *set, struct extent extent)
{
	struct extent *last = set->count ? &set->at[set->count - 1] : NULL;

	if (extent.first >= extent.end)
		return;
	if (last && extent.first <= last->end) {
		last->end = MAX(last->end, extent.end);
		return;
	}
	/* grow() would start at 16, but most files have one extent and there can be millions. */
	if (set->count == set->capacity) {
		set->capacity = MAX(2 * set->count, 1);
		set->at = xreallocarray(set->at, set->capacity, sizeof(extent));
	}
	set->at[set->count++] = extent;
}

uint64_t extents_length(const struct extents *set)
{
	uint64_t length = 0;

	for (size_t i = 0; i < set->count; i++)
		length += extent_length(set->at[i]);
	return length;
}

void extents_intersect(struct extents *result, const struct extents *a, const struct extents *b)
{
	result->count = 0;
	for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
		extents_add(result, extent_intersect(a->at[i], b->at[j]));
		if (a->at[i].end < b->at[j].end)
			i++;
		else
			j++;
	}
}

void extents_subtract(struct extents *result, const struct extents *a, const struct extents *b)
{
	result->count = 0;
	for (size_t i = 0, j = 0; i < a->count; i++) {
		struct extent rest = a->at[i];

		for (; j < b->count && b->at[j].first < rest.end; j++) {
			extents_add(result, (struct extent){ rest.first, b->at[j].first });
			rest.first = MAX(rest.first, b->at[j].end);
			/* This extent of @b may overlap the next extent of @a too. */
			if (b->at[j].end > rest.end)
				break;
		}
		extents_add(result, rest);
	}
}

void extents_free(struct extents *set)
{
	free(set->at);
	*set = (struct extents){};
}
