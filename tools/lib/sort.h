/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PAGECACHETOP_SORT_H
#define PAGECACHETOP_SORT_H

#include "lib/util.h"

struct sort_item {
	union {
		uint64_t number;
		const char *text;
	};
	size_t index;
};

/* Ascending and stable, in time that is linear in @count. */
void sort_by_number(struct sort_item *items, size_t count);
/* The first of the sorted @items that has @number, or NULL. */
struct sort_item *find_number(struct sort_item *items, size_t count, uint64_t number);
/* By bytes, with NULL last; then by index. */
void sort_by_text(struct sort_item *items, size_t count);

#endif
