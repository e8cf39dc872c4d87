/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records of files that have not become entities, by their ids. To keep one here
 * costs a tenth of an entity. The oldest are dropped, half of the shelf at a time.
 */
#ifndef PAGECACHETOP_SHELF_H
#define PAGECACHETOP_SHELF_H

#include "../module/protocol.h"
#include "base/util.h"

/* A file record follows, and then may a link record of that file. */
struct shelved {
	uint64_t serial;		/* that its entity is to have; its link has the next */
	uint64_t id;			/* that its counts go by: its link's, or else its own */
	uint64_t interval;		/* the last one that had it in its crowd */
	uint32_t place;			/* in that crowd */
	uint16_t size;			/* of the records */
	bool taken;			/* off the shelf, though it stays readable */
};

struct shelf_half {
	char *bytes;
	size_t used;
	struct shelved **slots;		/* open addressing, at most half full */
	size_t nr_slots, nr_ids;
};

/* Start from zero, and set @half_size. */
struct shelf {
	size_t half_size;
	struct shelf_half newer, older;
};

static inline struct pct_file_record *shelved_file(const struct shelved *shelved)
{
	return (struct pct_file_record *)(shelved + 1);
}

/* By the id of a file or of its link. NULL if it is not there, or was taken. */
struct shelved *shelf_find(const struct shelf *shelf, uint64_t id);

/*
 * Puts @size bytes of records there, with nothing else set but @id. They take the place of
 * @before, if that is not NULL: it has the same ids and size. Returns NULL if there is no room.
 */
struct shelved *shelf_put(struct shelf *shelf, const struct pct_file_record *file, size_t size,
			  uint64_t id, struct shelved *before);

/* What has not been put since the last call may go. */
void shelf_age(struct shelf *shelf);
void shelf_free(struct shelf *shelf);

#endif
