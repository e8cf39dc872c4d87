/* SPDX-License-Identifier: GPL-2.0 */
/* Parts of a file. */
#ifndef PAGECACHETOP_EXTENTS_H
#define PAGECACHETOP_EXTENTS_H

#include "lib/util.h"

/* From @first up to, but without, @end. */
struct extent {
	uint64_t first, end;
};

#define WHOLE_FILE	((struct extent){ 0, UINT64_MAX })

/* In order, with a gap between any two. Start from zero. */
struct extents {
	struct extent *at;
	size_t count, capacity;
};

static inline struct extent extent_within(struct extent a, struct extent b)
{
	const uint64_t first = MAX(a.first, b.first);

	return (struct extent){ first, MAX(first, MIN(a.end, b.end)) };
}

static inline uint64_t extent_length(struct extent extent)
{
	return extent.end - extent.first;
}

/* The pages that have any of @bytes. */
static inline struct extent extent_pages(struct extent bytes)
{
	const uint64_t first = bytes.first / page_size();

	return (struct extent){ first, extent_length(bytes) ? pages_in(bytes.end) : first };
}

/* How much of a file of @size bytes lies in @pages, which it spans. */
static inline uint64_t bytes_in_pages(struct extent pages, uint64_t size)
{
	return extent_length(pages) ?
		       MIN(pages.end * page_size(), size) - pages.first * page_size() :
		       0;
}

/* It must not start before the last one. It may be empty. */
void extents_add(struct extents *set, struct extent extent);
uint64_t extents_length(const struct extents *set);
/* These replace what @result had. It is neither of the others. */
void extents_common(struct extents *result, const struct extents *a, const struct extents *b);
void extents_without(struct extents *result, const struct extents *a, const struct extents *b);
void extents_free(struct extents *set);

#endif
