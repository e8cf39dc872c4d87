// SPDX-License-Identifier: GPL-2.0
/* PostgreSQL's manual has these formats under "Database Page Layout". They are in host byte order. */
#include "labels/labels.h"

#define MAP_MAGIC	0x592717
#define FIRST_XID	3
#define ITEM_IN_USE	1

/* The hints in a tuple's header. A frozen tuple has both of those for xmin. */
enum {
	XMAX_LOCK_ONLY	= 0x80,
	XMIN_COMMITTED	= 0x100,
	XMIN_ABORTED	= 0x200,
	XMAX_COMMITTED	= 0x400,
	XMAX_ABORTED	= 0x800,
	XMAX_IS_MULTI	= 0x1000,
};

struct page {
	uint16_t before[6], lower, upper, special, size_and_version, after[2];
	struct item {
		unsigned int offset:15, state:2, length:15;
	} items[];
};

struct tuple {
	uint32_t xmin, xmax;
	uint16_t before[6], hints;
	uint8_t data_offset;
};

static void add_tuple(struct hashmap *rows, const char *bytes, size_t length,
		      enum outcome (*outcome_of)(uint32_t xid))
{
	const struct tuple *tuple = (const void *)bytes;
	const unsigned int hints = tuple->hints;
	struct catalog_row row = {}, *known;
	enum outcome deletion;

	if (!(hints & XMIN_COMMITTED) &&
	    (hints & XMIN_ABORTED || !tuple->xmin ||
	     (tuple->xmin >= FIRST_XID && outcome_of(tuple->xmin) == ABORTED)))
		return;
	deletion = hints & (XMAX_ABORTED | XMAX_LOCK_ONLY) || !tuple->xmax ? ABORTED :
		   hints & XMAX_IS_MULTI ? IN_PROGRESS :
		   hints & XMAX_COMMITTED ? COMMITTED : outcome_of(tuple->xmax);
	if (deletion == COMMITTED)
		return;
	memcpy(&row, bytes + tuple->data_offset, MIN(sizeof(row), length - tuple->data_offset));
	known = hashmap_get(rows, row.oid);
	*known = rows->was_added && deletion == ABORTED && !row.name[sizeof(row.name) - 1] ?
		 row : (struct catalog_row){};
}

static bool add_page(struct hashmap *rows, const char *bytes,
		     enum outcome (*outcome_of)(uint32_t xid))
{
	const struct page *page = (const void *)bytes;

	/* A new page is all zeroes. */
	if (page->upper &&
	    (page->size_and_version != (PG_PAGE_BYTES | 4) || page->lower > PG_PAGE_BYTES))
		return false;
	for (const struct item *item = page->items;
	     page->upper && (char *)(item + 1) <= bytes + page->lower; item++) {
		const struct tuple *tuple = (const void *)(bytes + item->offset);

		if (item->state != ITEM_IN_USE)
			continue;
		if (item->offset % 4 || item->length < sizeof(*tuple) ||
		    item->offset + item->length > PG_PAGE_BYTES ||
		    tuple->data_offset > item->length)
			return false;
		add_tuple(rows, bytes + item->offset, item->length, outcome_of);
	}
	return true;
}

struct hashmap catalog_parse(const char *pages, size_t size,
			     enum outcome (*outcome_of)(uint32_t xid))
{
	struct hashmap rows = HASHMAP_OF(struct catalog_row);
	bool is_valid = true;

	for (size_t at = 0; at + PG_PAGE_BYTES <= size && is_valid; at += PG_PAGE_BYTES)
		is_valid = add_page(&rows, pages + at, outcome_of);
	if (!is_valid)
		hashmap_clear(&rows);
	return rows;
}

uint32_t catalog_mapped(const char *map, size_t size, uint32_t oid)
{
	const struct { uint32_t oid, file_number; } *pairs = (const void *)map;

	/* The first pair is the magic number and the count. */
	for (size_t i = 1;
	     i < size / sizeof(*pairs) && pairs->oid == MAP_MAGIC && i <= pairs->file_number; i++)
		if (pairs[i].oid == oid)
			return pairs[i].file_number;
	return 0;
}
