/* SPDX-License-Identifier: GPL-2.0 */
/* Private to this folder: the pages of the sample, and their state in each simulated cache. */
#ifndef PAGECACHETOP_CACHE_H
#define PAGECACHETOP_CACHE_H

#include "mrc/mrc.h"

/* Lower page numbers are the heads of a cache's lists. */
#define FIRST_PAGE	NR_LISTS
/* The index of the infinite cache in a curve. */
#define INFINITE	0

/* sample.c */

struct sampled_file {
	UT_hash_handle hh;
	uint64_t id;
	struct chunk *chunks;
	/* For each cache, fault misses less fault hits: the kernel's mmap_miss. */
	uint16_t fault_misses[CACHES_MAX];
};

/* An aligned run of pages of a file, which is sampled whole or not at all. */
struct chunk {
	UT_hash_handle hh;
	struct chunk_key {
		uint64_t file, number;
	} key;
	struct sampled_file *file;
	struct chunk *next;			/* of the same file */
	uint8_t depth, extent;			/* as in struct pct_sample */
	uint32_t pages[PCT_CHUNK_PAGES];	/* 0 for a page that no cache has loaded yet */
};

#define USED_BEFORE	3

struct sampled_page {
	uint32_t next_free;
	/* While nonzero, the page is held: mapped, its accesses unseen, and in every cache. */
	uint8_t held_sweeps;
	/* Lookups since the last report, if the first was among them; else USED_BEFORE. */
	uint8_t uses;
	bool was_warm;		/* the real cache had seen it before its first access */
	bool unseen;
	bool throttled;		/* held because unmapping it would slow a process too much */
	bool maybe_used;	/* mapped by a fault on another page of its folio */
};

/* Called for a page before its number is freed. */
typedef void (*forget_fn)(void *data, uint32_t page);

void sample_open(struct sample *sample, uint32_t pages);
void sample_close(struct sample *sample);
/* If the chunk is new, adds it with @make, and returns NULL without. */
struct chunk *sample_chunk(struct sample *sample, const struct pct_sample *access, bool make);
uint32_t sample_new_page(struct sample *sample);
void sample_truncate(struct sample *sample, const struct pct_sample *access, forget_fn fn,
		     void *data);
/* Raises the level by one. */
void sample_halve(struct sample *sample, forget_fn fn, void *data);
/* The standard error of an estimate of @pages, in real pages. */
uint64_t sample_error(const struct sample *sample, uint64_t pages);

static inline uint32_t chunk_page(struct sample *sample, struct chunk *chunk, unsigned int offset)
{
	return chunk->pages[offset] ?: (chunk->pages[offset] = sample_new_page(sample));
}

/* simulate.c */

enum slot_flag {
	SLOT_CACHED	= BIT(0),
	SLOT_EVICTED	= BIT(1),
	SLOT_UNUSED	= BIT(2),	/* read ahead, so its first access is not a hit */
	SLOT_READAHEAD	= BIT(3),	/* an access starts the next readahead, as PG_readahead */
	SLOT_MAPPED	= BIT(4),
	SLOT_YOUNG	= BIT(5),	/* accessed through a mapping since reclaim last checked */
	SLOT_WORKINGSET	= BIT(6),	/* as PG_workingset */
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
	uint8_t refs;			/* accesses, as far as the policy counts them */
};

enum add_cause {
	ADD_BY_READ,
	ADD_BY_FAULT,
	ADD_BY_WRITE,
	ADD_UNACCESSED,		/* by readahead for a read, or by a fault that reclaim ignores */
};

void cache_open(struct cache *cache, struct sample *sample, enum policy policy,
		unsigned int number, uint64_t size);
/* Opens @cache with the pages of @model, which must never have been full. */
void cache_copy(struct cache *cache, const struct cache *model, unsigned int number, uint64_t size);
void cache_close(struct cache *cache);
/* Call when the sample's level or its number of held pages has changed. */
void cache_fit(struct cache *cache);
void cache_sample_halved(struct cache *cache);
/* Adds a page without counting a disk read. */
void cache_insert(struct cache *cache, uint32_t page);
/* Removes a page, and any record of its eviction. */
void cache_remove(struct cache *cache, uint32_t page);
/* Applies a read, write or fault to @count caches. Its pages must all have numbers. */
void simulate_access(struct cache *const *caches, size_t count, struct chunk *chunk,
		     const struct pct_sample *access);

/* For the policies. A list is a ring: the head comes after the newest page, before the oldest. */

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
