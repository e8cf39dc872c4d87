/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's two lists. A page starts on the inactive one, and reclaim takes from its end. A
 * second use makes it active, and so does a return so soon that it would have stayed, had the
 * active pages not been there. Such a return also puts those up for reclaim.
 */
#ifndef PAGECACHETOP_LISTS_H
#define PAGECACHETOP_LISTS_H

#include "mrc/cache.h"

enum list { INACTIVE, ACTIVE };

/* The kernel reclaims so many pages in one pass, and decides for each pass what to scan. */
#define PASS_PAGES	32
#define OWED_UNIT	256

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

/* The square root of ten times its gigabytes. */
static __noinline void set_ratio(struct cache *cache)
{
	const uint64_t gigabytes = cache->size * page_size() >> 30;

	for (cache->ratio = 1; (cache->ratio + 1ULL) * (cache->ratio + 1) <= 10 * gigabytes;)
		cache->ratio++;
}

/* Where both lists are scanned, it is in the proportion of their lengths. */
static inline void age_active(struct cache *cache)
{
	const uint32_t *lengths = cache->lengths;

	if (!cache->ratio)
		set_ratio(cache);
	if (!lengths[INACTIVE])
		deactivate_oldest(cache);
	if ((uint64_t)lengths[INACTIVE] * cache->ratio >= lengths[ACTIVE] &&
	    cache->shaken_until - cache->age - 1 >= PASS_PAGES)
		return;
	cache->owed += (uint64_t)OWED_UNIT * lengths[ACTIVE] / lengths[INACTIVE];
	for (; cache->owed >= OWED_UNIT; cache->owed -= OWED_UNIT)
		if (lengths[ACTIVE])
			deactivate_oldest(cache);
}

/* A mapped page that was used gets another round, and if it is used in that too, is activated. */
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
	if (slot->uses)
		activate(cache, page);
	else
		move_newest(cache, page, INACTIVE);
	slot->uses = 1;
}

static inline void lists_add(struct cache *cache, uint32_t page, enum cause_of_add cause)
{
	struct slot *slot = &cache->slots[page];
	bool soon;

	while (cache->count >= cache->room) {
		age_active(cache);
		scan_inactive(cache);
	}
	soon = slot->flags & SLOT_EVICTED && cause != ADD_BY_WRITE &&
	       cache->age - slot->evicted_at <= cache->lengths[ACTIVE];
	if (soon)
		cache->shaken_until = ++cache->age + PASS_PAGES;
	slot->flags = SLOT_CACHED | (soon ? slot->flags & SLOT_WORKINGSET : 0);
	slot->uses = 0;
	link_newest(cache, page, soon ? ACTIVE : INACTIVE);
	cache->count++;
}

static inline void lists_touch(struct cache *cache, uint32_t page)
{
	struct slot *slot = &cache->slots[page];
	const bool second = slot->uses && slot->list == INACTIVE;

	slot->uses = !second;
	if (second)
		activate(cache, page);
}

static inline void lists_halve(struct cache *cache)
{
	for (struct slot *slot = cache->slots; slot < cache->slots + cache->sample->end; slot++)
		if (slot->flags & SLOT_EVICTED)
			slot->evicted_at = cache->age - (cache->age - slot->evicted_at) / 2;
}

#endif
