/* SPDX-License-Identifier: GPL-2.0 */
/*
 * MGLRU, as of Linux 6.12. Reclaim evicts from the oldest of up to four generations. A page that is
 * read or written starts in the oldest generation or the next, and a page that is faulted in starts
 * in the youngest.
 *
 * A read does not move a page, but raises its tier. Reclaim moves a page to the next generation if
 * it had five reads, or if its tier refaults twice as often as the lowest tier. When reclaim finds
 * that a page was accessed through a mapping, it moves the page to the youngest generation.
 */
#ifndef PAGECACHETOP_MGLRU_H
#define PAGECACHETOP_MGLRU_H

#include "mrc/cache.h"

#define MGLRU_REFS_MAX	5
/* Fewer refaults than this do not protect a tier. */
#define MIN_REFAULTS	64
/* Only in a smaller cache does reclaim get far enough to even out the generations. */
#define SMALL_CACHE	4096

static const uint8_t tier_of[MGLRU_REFS_MAX + 1] = { 0, 0, 1, 2, 2, 3 };

static inline uint32_t youngest(const struct cache *cache)
{
	return cache->agings + NR_LISTS - 1;
}

static inline uint32_t length_of(const struct cache *cache, uint32_t generation)
{
	return cache->lengths[generation % NR_LISTS];
}

static inline void promote(struct cache *cache, uint32_t page)
{
	struct slot *slot = &cache->slots[page];

	slot->flags &= ~(SLOT_YOUNG | SLOT_WORKINGSET);
	slot->refs = 0;
	move_newest(cache, page, youngest(cache) % NR_LISTS);
}

/* Starts a new generation. Calls @found for each page that was accessed through a mapping. */
static inline void age(struct cache *cache, void (*found)(struct cache *cache, uint32_t page))
{
	for (uint32_t generation = youngest(cache) + 1; generation-- > cache->oldest;) {
		uint32_t page = oldest_on(cache, generation % NR_LISTS), next;

		for (uint32_t left = length_of(cache, generation); left; left--, page = next) {
			next = cache->slots[page].newer;
			if (cache->slots[page].flags & SLOT_YOUNG)
				found(cache, page);
		}
	}
	cache->agings++;
}

static inline void retire_oldest(struct cache *cache)
{
	cache->oldest++;
	for (int tier = 0; tier < NR_TIERS; tier++) {
		cache->scanned[tier] /= 2;
		cache->refaulted[tier] /= 2;
	}
}

static inline bool needs_aging(const struct cache *cache)
{
	const uint32_t span = youngest(cache) - cache->oldest;

	return span < 2 || (span == 2 && cache->size < SMALL_CACHE &&
			    (2 * length_of(cache, youngest(cache)) > cache->count ||
			     4 * length_of(cache, cache->oldest) < cache->count));
}

/* Ensures that the oldest generation has a page and may be scanned. */
static __noinline void advance_generations(struct cache *cache)
{
	while (needs_aging(cache) || !length_of(cache, cache->oldest)) {
		if (needs_aging(cache))
			age(cache, promote);
		else
			retire_oldest(cache);
	}
	cache->first = cache->oldest % NR_LISTS;
	cache->has_three = youngest(cache) - cache->oldest == 2;
}

/* Whether a tier up to @highest refaults @gain times as often as the lowest. */
static inline bool is_protected(const struct cache *cache, unsigned int highest, double gain)
{
	for (unsigned int tier = 1; tier <= highest; tier++)
		if (cache->refaulted[tier] >= MIN_REFAULTS &&
		    (double)cache->refaulted[tier] * (cache->scanned[0] + MIN_REFAULTS) >
		    gain * (cache->refaulted[0] + 1) * cache->scanned[tier])
			return true;
	return false;
}

/* Returns false if the page is to be evicted after all. */
static __noinline bool keep_page(struct cache *cache, uint32_t page)
{
	const unsigned int next = (cache->first + 1) % NR_LISTS;
	struct slot *slot = &cache->slots[page];
	const bool protect =
		slot->refs == MGLRU_REFS_MAX || is_protected(cache, tier_of[slot->refs], 2);

	if (!protect && slot->flags & SLOT_YOUNG) {
		promote(cache, page);
		return true;
	}
	if (protect) {
		cache->scanned[tier_of[slot->refs]] += cache->weight;
		slot->refs = 0;
		unlink_page(cache, page);
		link_after(cache, page, next, next);
	}
	return protect;
}

static inline void evict(struct cache *cache, uint32_t page, unsigned int tier)
{
	struct slot *slot = &cache->slots[page];

	cache->scanned[tier] += cache->weight;
	unlink_page(cache, page);
	slot->flags = SLOT_EVICTED | (slot->flags & SLOT_WORKINGSET);
	slot->evicted_at = cache->oldest;
	cache->count--;
}

static inline void scan_oldest(struct cache *cache)
{
	const uint32_t page = oldest_on(cache, cache->first);
	const struct slot *slot = &cache->slots[page];

	if ((slot->refs <= 1 && !(slot->flags & SLOT_YOUNG)) || !keep_page(cache, page))
		evict(cache, page, tier_of[slot->refs]);
}

static inline void mglru_add(struct cache *cache, uint32_t page, enum add_cause cause)
{
	struct slot *slot = &cache->slots[page];
	unsigned int flags = SLOT_CACHED, refs = 0;

	while (cache->count >= cache->room) {
		if (!cache->lengths[cache->first] || cache->size < SMALL_CACHE)
			advance_generations(cache);
		scan_oldest(cache);
	}
	if (slot->evicted_at == cache->oldest && slot->flags & SLOT_EVICTED &&
	    cause != ADD_BY_WRITE) {
		cache->refaulted[tier_of[slot->refs]] += cache->weight;
		if (cause == ADD_BY_FAULT)
			flags |= SLOT_WORKINGSET;
		else if (slot->refs >= MGLRU_REFS_MAX - 1)
			refs = MGLRU_REFS_MAX;
	}
	slot->flags = flags;
	slot->refs = refs;
	link_newest(cache, page,
		    (cause == ADD_BY_FAULT ? youngest(cache) : cache->first + !cache->has_three) %
			    NR_LISTS);
	cache->count++;
}

static inline void mglru_touch(struct cache *cache, uint32_t page)
{
	cache->slots[page].refs += cache->slots[page].refs < MGLRU_REFS_MAX;
}

#endif
