// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "activity/shelf.h"
#include "lib/lib.h"
#include "channel/channel.h"

#define FIRST_SLOTS	1024
/* The newer half becomes the older once one part in so many of it is used. */
#define AGING_PART	4

static inline size_t first_slot(const struct shelf_half *half, uint64_t id)
{
	return hash_number(id) & (half->nr_slots - 1);
}

static inline struct shelved *find_in(const struct shelf_half *half, uint64_t id)
{
	struct shelved *shelved;

	if (!half->nr_ids)
		return NULL;
	for (size_t i = first_slot(half, id); (shelved = half->slots[i]);
	     i = (i + 1) & (half->nr_slots - 1))
		if ((shelved_use(shelved)->file == id || shelved_use(shelved)->link == id) &&
		    !shelved->taken)
			break;
	return shelved;
}

struct shelved *shelf_find(const struct shelf *shelf, uint64_t id)
{
	return find_in(&shelf->newer, id) ?: find_in(&shelf->older, id);
}

static inline void add_id(struct shelf_half *half, struct shelved *shelved, uint64_t id)
{
	size_t i = first_slot(half, id);

	while (half->slots[i])
		i = (i + 1) & (half->nr_slots - 1);
	half->slots[i] = shelved;
	half->nr_ids++;
}

static inline void add_ids(struct shelf_half *half, struct shelved *shelved)
{
	add_id(half, shelved, shelved_use(shelved)->file);
	if (shelved_use(shelved)->link)
		add_id(half, shelved, shelved_use(shelved)->link);
}

static __noinline void add_slots(struct shelf_half *half)
{
	free(half->slots);
	half->nr_slots = half->nr_slots ? 4 * half->nr_slots : FIRST_SLOTS;
	half->slots = xcalloc(half->nr_slots, sizeof(*half->slots));
	half->nr_ids = 0;
	for (size_t at = 0; at < half->used;) {
		struct shelved *shelved = (struct shelved *)(half->bytes + at);

		add_ids(half, shelved);
		at += sizeof(*shelved) + shelved_use(shelved)->head.size;
	}
}

struct shelved *shelf_put(struct shelf *shelf, const struct pct_use_record *use)
{
	struct shelf_half *half = &shelf->newer;
	const size_t size = sizeof(struct shelved) + use->head.size;
	struct shelved *shelved;

	if (half->used + size > shelf->half_size)
		return NULL;
	if (half->nr_ids + 2 > half->nr_slots / 2) {
		half->bytes = half->bytes ?: reserve_buffer(shelf->half_size);
		add_slots(half);
	}
	/* Its memory is fresh from the kernel, and so is zero. */
	shelved = (struct shelved *)(half->bytes + half->used);
	half->used += size;
	memcpy(shelved_use(shelved), use, use->head.size);
	add_ids(half, shelved);
	return shelved;
}

static void free_half(struct shelf_half *half, size_t size)
{
	if (half->bytes)
		munmap(half->bytes, size);
	free(half->slots);
	*half = (struct shelf_half){};
}

void shelf_age(struct shelf *shelf)
{
	if (shelf->newer.used < shelf->half_size / AGING_PART)
		return;
	free_half(&shelf->older, shelf->half_size);
	shelf->older = shelf->newer;
	shelf->newer = (struct shelf_half){};
}

void shelf_free(struct shelf *shelf)
{
	free_half(&shelf->older, shelf->half_size);
	free_half(&shelf->newer, shelf->half_size);
}
