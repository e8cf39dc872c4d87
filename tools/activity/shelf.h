/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records of files that have not become entities, by their ids. To keep one here
 * costs a tenth of an entity. The oldest are dropped, half of the shelf at a time.
 */
#ifndef PAGECACHETOP_SHELF_H
#define PAGECACHETOP_SHELF_H

#include "../module/protocol.h"
#include "lib/lib.h"

/* Its use record follows. */
struct shelved {
	uint64_t serial;		/* that its entity is to have; its link has the next */
	struct usage *sum;		/* that has its counts, or NULL */
	uint32_t interval;		/* the low bits of the serial of the one that @sum is in */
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

static inline struct pct_use_record *shelved_use(const struct shelved *shelved)
{
	return (struct pct_use_record *)(shelved + 1);
}

/* By the id of a file or of its link. NULL if it is not there, or was taken. */
struct shelved *shelf_find(const struct shelf *shelf, uint64_t id);

/* With nothing else set. Returns NULL if there is no room. */
struct shelved *shelf_put(struct shelf *shelf, const struct pct_use_record *use);

/* Whether it will outlast the next shelf_age(). */
static inline bool shelf_keeps(const struct shelf *shelf, const struct shelved *shelved)
{
	return (uintptr_t)shelved - (uintptr_t)shelf->newer.bytes < shelf->newer.used;
}

void shelf_age(struct shelf *shelf);
void shelf_free(struct shelf *shelf);

#endif
