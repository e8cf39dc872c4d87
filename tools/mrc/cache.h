/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A model of the page cache at one size, which holds only the pages of the sample and is as
 * much smaller. replay.c has what it reads in, and a policy what it keeps.
 */
#ifndef PAGECACHETOP_CACHE_H
#define PAGECACHETOP_CACHE_H

#include "mrc/sample.h"

#define NR_LISTS	FIRST_PAGE
#define NR_TIERS	4

enum slot_flag {
	SLOT_CACHED	= BIT(0),
	SLOT_EVICTED	= BIT(1),
	SLOT_UNUSED	= BIT(2),	/* read ahead, so its first use is no hit */
	SLOT_TRIGGER	= BIT(3),	/* its use starts the next readahead */
	SLOT_MAPPED	= BIT(4),
	SLOT_YOUNG	= BIT(5),	/* used through its mapping since reclaim last looked */
	SLOT_WORKINGSET	= BIT(6),	/* reclaim has found it in demand */
};

/* A page in one cache, or the head of a list. */
struct slot {
	union {
		struct {
			uint32_t older, newer;
		};
		uint32_t evicted_at;	/* on the policy's own clock */
	};
	uint8_t flags;
	uint8_t list;
	uint8_t uses;			/* as far as the policy counts them */
};

enum cause_of_add {
	ADD_BY_READ,
	ADD_BY_FAULT,
	ADD_BY_WRITE,
	ADD_UNACCESSED,			/* by readahead for a read, or by a fault that reclaim ignores */
};

/* In real pages, since the last report. */
struct outcome {
	uint64_t loaded;
	uint64_t cold;			/* lookups that were no hits */
};

/* How the kernel chooses what to evict: see lists.h, generations.h and revised.h. */
enum policy { POLICY_LISTS, POLICY_GENERATIONS, POLICY_REVISED, NR_POLICIES };

struct cache {
	struct sample *sample;
	enum policy policy;
	unsigned int number;		/* below CACHES_MAX, and its own */
	uint64_t size;			/* real pages, or UNKNOWN for no end */
	struct slot *slots;
	uint64_t weight;		/* real pages for each of its own */
	uint32_t capacity, count, lengths[NR_LISTS];
	uint32_t room;			/* what the pages that are held leave of @capacity */
	struct outcome outcome;

	/* Each policy starts from zero. */
	union {
		struct {
			uint32_t age;		/* evictions and activations so far */
			uint32_t shaken_until;	/* the age up to which the active list is not safe */
			uint32_t owed;		/* towards the next page that leaves that list */
			uint32_t ratio;		/* of active to inactive pages that is allowed */
		};
		struct {
			uint32_t oldest, agings;
			uint32_t first;		/* the list of the oldest generation */
			uint32_t three;		/* 1 if there are three of them, and not four */
			/* By tier, in real pages, and halved with each generation. */
			uint64_t scanned[NR_TIERS], refaulted[NR_TIERS];
		};
	};
};

void cache_open(struct cache *cache, struct sample *sample, enum policy policy,
		unsigned int number, uint64_t size);
/* The same, with the pages of @model, which has never been full. */
void cache_copy(struct cache *cache, const struct cache *model, unsigned int number, uint64_t size);
void cache_close(struct cache *cache);
/* Call when the sample has another level, or holds other pages. */
void cache_fit(struct cache *cache);
/* Leaves no trace of a page. */
void cache_remove(struct cache *cache, uint32_t page);

/* Takes a read, a write or a fault, whose pages all have numbers, in each of @count caches. */
void replay(struct cache *const *caches, size_t count, struct chunk *chunk,
	    const struct pct_sample *use);
/* Puts a page in that need not be read. */
void replay_return(struct cache *cache, uint32_t page);
/* Call when the sample has been halved. */
void replay_halved(struct cache *cache);

/* For the policies. A list is a ring: past its newest page is its head, and then its oldest. */

static inline uint32_t oldest_on(const struct cache *cache, unsigned int list)
{
	return cache->slots[list].newer;
}

static inline void unlink_page(struct cache *cache, uint32_t page)
{
	const struct slot slot = cache->slots[page];

	cache->slots[slot.older].newer = slot.newer;
	cache->slots[slot.newer].older = slot.older;
	cache->lengths[slot.list]--;
}

static inline void link_after(struct cache *cache, uint32_t page, unsigned int list, uint32_t older)
{
	struct slot *slots = cache->slots;
	const uint32_t newer = slots[older].newer;

	slots[page].older = older;
	slots[page].newer = newer;
	slots[page].list = list;
	slots[older].newer = page;
	slots[newer].older = page;
	cache->lengths[list]++;
}

static inline void link_newest(struct cache *cache, uint32_t page, unsigned int list)
{
	link_after(cache, page, list, cache->slots[list].older);
}

static inline void move_newest(struct cache *cache, uint32_t page, unsigned int list)
{
	unlink_page(cache, page);
	link_newest(cache, page, list);
}

#endif
