/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's two-list LRU. A page starts on the inactive list, and reclaim evicts from the tail
 * of that list. A second access activates a page. So does a refault whose distance is no larger
 * than the active list, and such a refault also makes reclaim scan the active list.
 */
#ifndef PAGECACHETOP_LRU_H
#define PAGECACHETOP_LRU_H

#include "mrc/cache.h"

enum list { INACTIVE, ACTIVE };

/* The kernel reclaims this many pages in a pass, and chooses the lists to scan for each pass. */
#define PASS_PAGES	32
#define FRACTION_UNIT	256

static inline void activate(struct cache *cache, uint32_t page)
{
	move_newest(cache, page, ACTIVE);
	cache->age++;
}

static inline void deactivate_oldest(struct cache *cache)
{
	const uint32_t page = oldest_on(cache, ACTIVE);
	struct slot *slot = &cache->slots[page];

	move_newest(cache, page, INACTIVE);
	slot->flags = (slot->flags & ~SLOT_YOUNG) | SLOT_WORKINGSET;
}

/* The square root of ten times the size in gigabytes, as in inactive_is_low(). */
static __noinline void set_ratio(struct cache *cache)
{
	const uint64_t gigabytes = cache->size * page_size() >> 30;

	for (cache->ratio = 1; (cache->ratio + 1ULL) * (cache->ratio + 1) <= 10 * gigabytes;)
		cache->ratio++;
}

/* When both lists are scanned, each is scanned in proportion to its length. */
static inline void age_active(struct cache *cache)
{
	const uint32_t *lengths = cache->lengths;

	if (!cache->ratio)
		set_ratio(cache);
	if (!lengths[INACTIVE])
		deactivate_oldest(cache);
	if ((uint64_t)lengths[INACTIVE] * cache->ratio >= lengths[ACTIVE] &&
	    cache->deactivate_until - cache->age - 1 >= PASS_PAGES)
		return;
	cache->scan_fraction += (uint64_t)FRACTION_UNIT * lengths[ACTIVE] / lengths[INACTIVE];
	for (; cache->scan_fraction >= FRACTION_UNIT; cache->scan_fraction -= FRACTION_UNIT)
		if (lengths[ACTIVE])
			deactivate_oldest(cache);
}

/* A young mapped page gets a second chance, and is activated if it is then young again. */
static inline void scan_inactive(struct cache *cache)
{
	const uint32_t page = oldest_on(cache, INACTIVE);
	struct slot *slot = &cache->slots[page];

	if (!(slot->flags & SLOT_YOUNG)) {
		unlink_page(cache, page);
		slot->flags = SLOT_EVICTED | (slot->flags & SLOT_WORKINGSET);
		slot->evicted_at = ++cache->age;
		cache->count--;
		return;
	}
	slot->flags &= ~SLOT_YOUNG;
	if (slot->refs)
		activate(cache, page);
	else
		move_newest(cache, page, INACTIVE);
	slot->refs = 1;
}

static inline void lru_add(struct cache *cache, uint32_t page, enum add_cause cause)
{
	struct slot *slot = &cache->slots[page];
	bool recent;

	while (cache->count >= cache->room) {
		age_active(cache);
		scan_inactive(cache);
	}
	recent = slot->flags & SLOT_EVICTED && cause != ADD_BY_WRITE &&
	       cache->age - slot->evicted_at <= cache->lengths[ACTIVE];
	if (recent)
		cache->deactivate_until = ++cache->age + PASS_PAGES;
	slot->flags = SLOT_CACHED | (recent ? slot->flags & SLOT_WORKINGSET : 0);
	slot->refs = 0;
	link_newest(cache, page, recent ? ACTIVE : INACTIVE);
	cache->count++;
}

static inline void lru_touch(struct cache *cache, uint32_t page)
{
	struct slot *slot = &cache->slots[page];
	const bool second = slot->refs && slot->list == INACTIVE;

	slot->refs = !second;
	if (second)
		activate(cache, page);
}

static inline void lru_halve(struct cache *cache)
{
	for (struct slot *slot = cache->slots; slot < cache->slots + cache->sample->end; slot++)
		if (slot->flags & SLOT_EVICTED)
			slot->evicted_at = cache->age - (cache->age - slot->evicted_at) / 2;
}

#endif
