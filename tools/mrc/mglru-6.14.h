/* SPDX-License-Identifier: GPL-2.0 */
/*
 * MGLRU as revised in Linux 6.14, with the details of 7.3. mglru.h has the unchanged parts.
 *
 * A page starts in the oldest of four generations, or in the next if it has been accessed. Its
 * fifth access puts it in the working set, which is the highest tier, and a page that refaults soon
 * returns there. Other refaults start afresh. An access through a mapping promotes a page only if
 * it was accessed before.
 */
#ifndef PAGECACHETOP_MGLRU_6_14_H
#define PAGECACHETOP_MGLRU_6_14_H

#include "mrc/mglru.h"

#define REFS_MAX	4
/* In a smaller cache, one reclaim pass frees too little, and the next pass ages early. */
#define AGES_EARLY	(32 * 4096)

static inline unsigned int mglru_6_14_tier(const struct slot *slot)
{
	return slot->flags & SLOT_WORKINGSET ? NR_TIERS - 1 : tier_of[slot->refs];
}

/* The list of the generation that is @age before the youngest, or else of the oldest. */
static inline unsigned int list_at_age(const struct cache *cache, uint32_t age)
{
	return MAX(youngest(cache) - age, cache->oldest) % NR_LISTS;
}

static inline void mglru_6_14_touch(struct cache *cache, uint32_t page)
{
	struct slot *slot = &cache->slots[page];

	if (slot->refs < REFS_MAX)
		slot->refs++;
	else
		slot->flags |= SLOT_WORKINGSET;
}

static void promote_if_accessed(struct cache *cache, uint32_t page)
{
	struct slot *slot = &cache->slots[page];

	if (slot->refs || slot->flags & SLOT_WORKINGSET) {
		promote(cache, page);
		slot->flags |= SLOT_WORKINGSET;
	} else {
		slot->flags &= ~SLOT_YOUNG;
		slot->refs = 1;
	}
}

static __noinline void mglru_6_14_advance(struct cache *cache)
{
	const uint32_t least_span = cache->size < AGES_EARLY ? 3 : 2;

	for (;;) {
		if (youngest(cache) - cache->oldest < least_span)
			age(cache, promote_if_accessed);
		else if (!length_of(cache, cache->oldest))
			retire_oldest(cache);
		else
			break;
	}
	cache->first = cache->oldest % NR_LISTS;
}

/* Called when reclaim finds that the page was accessed through a mapping. */
static inline void mglru_6_14_keep(struct cache *cache, uint32_t page)
{
	struct slot *slot = &cache->slots[page];
	unsigned int age = slot->refs || slot->flags & SLOT_WORKINGSET ? 1 : 2;

	slot->flags &= ~SLOT_YOUNG;
	if (++slot->refs > 2) {
		slot->refs = 0;
		slot->flags |= SLOT_WORKINGSET;
	}
	if (slot->flags & SLOT_WORKINGSET)
		age = 0;
	else if (list_at_age(cache, age) == cache->first)
		age = 1;
	move_newest(cache, page, list_at_age(cache, age));
}

static inline void mglru_6_14_scan(struct cache *cache)
{
	const uint32_t page = oldest_on(cache, cache->first);
	struct slot *slot = &cache->slots[page];
	const bool always = slot->refs == REFS_MAX && slot->flags & SLOT_WORKINGSET;
	const unsigned int tier = mglru_6_14_tier(slot);

	if (always || is_protected(cache, tier, 1.5)) {
		cache->scanned[tier] += always ? 0 : cache->weight;
		slot->refs = 0;
		move_newest(cache, page, (cache->first + 1) % NR_LISTS);
	} else if (slot->flags & SLOT_YOUNG) {
		mglru_6_14_keep(cache, page);
	} else {
		evict(cache, page, tier);
	}
}

static inline void mglru_6_14_add(struct cache *cache, uint32_t page, enum add_cause cause)
{
	struct slot *slot = &cache->slots[page];
	/* A written page starts in the oldest too, but reclaim skips it while it is dirty. */
	unsigned int age = cause == ADD_UNACCESSED ? 3 : 2;
	bool recent;

	while (cache->count >= cache->room) {
		if (!cache->lengths[cache->first])
			mglru_6_14_advance(cache);
		mglru_6_14_scan(cache);
	}
	recent = slot->flags & SLOT_EVICTED && cause != ADD_BY_WRITE &&
		 youngest(cache) - slot->evicted_at < NR_LISTS;
	if (recent)
		cache->refaulted[mglru_6_14_tier(slot)] += cache->weight;
	slot->flags = SLOT_CACHED | (recent ? slot->flags & SLOT_WORKINGSET : 0);
	slot->refs = cause == ADD_BY_FAULT && !(slot->flags & SLOT_WORKINGSET);
	if (slot->flags & SLOT_WORKINGSET)
		age = cause == ADD_BY_FAULT ? 0 : 2;
	link_newest(cache, page, list_at_age(cache, age));
	cache->count++;
}

#endif
