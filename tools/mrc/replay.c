// SPDX-License-Identifier: GPL-2.0
/*
 * What the kernel reads in for a read, a write or a fault. A chunk's neighbours are not in the
 * sample, so it stands in for them: readahead that leaves it at one end comes in at the other.
 */
#include "mrc/lists.h"
#include "mrc/revised.h"

/* Pages that a fault maps at once, if they are cached. */
#define FAULT_AROUND	16
/* Past so many more misses than hits, faults read no neighbours. */
#define MISSES_ALLOWED	100
#define MISSES_MAX	1000

static inline unsigned int wrap(const struct chunk *chunk, unsigned int offset)
{
	return offset < chunk->extent ? offset : offset % chunk->extent;
}

static inline bool is_there(const struct cache *cache, uint32_t page)
{
	return cache->slots[page].flags & SLOT_CACHED || cache->sample->pages[page].held_sweeps;
}

static inline void add(struct cache *cache, uint32_t page, enum cause_of_add cause)
{
	if (cache->policy == POLICY_LISTS)
		lists_add(cache, page, cause);
	else if (cache->policy == POLICY_GENERATIONS)
		generations_add(cache, page, cause);
	else
		revised_add(cache, page, cause);
}

static inline void touch(struct cache *cache, uint32_t page)
{
	if (cache->policy == POLICY_LISTS)
		lists_touch(cache, page);
	else if (cache->policy == POLICY_GENERATIONS)
		generations_touch(cache, page);
	else
		revised_touch(cache, page);
}

static inline void load(struct cache *cache, uint32_t page, const struct pct_sample *use,
			bool is_asked_for, unsigned int flags)
{
	if (use->kind == PCT_USE_FAULT)
		add(cache, page, use->flags & PCT_SAMPLE_NO_RECENCY ? ADD_UNACCESSED : ADD_BY_FAULT);
	else
		add(cache, page, is_asked_for ? ADD_BY_READ : ADD_UNACCESSED);
	cache->slots[page].flags |= flags;
	cache->outcome.loaded += cache->weight;
}

/* Reads what is absent of @count pages. The use of the one at @trigger is to read more. */
static __noinline __flatten void read_ahead(struct cache *cache, struct chunk *chunk,
					    const struct pct_sample *use, unsigned int start,
					    unsigned int count, unsigned int trigger)
{
	for (unsigned int i = 0; i < MIN(count, chunk->extent); i++) {
		const unsigned int offset = wrap(chunk, start + i);
		const uint32_t page = chunk_page(cache->sample, chunk, offset);

		if (!is_there(cache, page))
			load(cache, page, use, offset - use->index % PCT_CHUNK_PAGES < use->nr,
			     SLOT_UNUSED | (i == trigger ? SLOT_TRIGGER : 0));
	}
}

/* How many pages in a row are cached, from the one @step away from @offset on. */
static inline unsigned int cached_run(const struct cache *cache, const struct chunk *chunk,
				      unsigned int offset, unsigned int step)
{
	unsigned int count = 0;

	for (; count + 1 < chunk->extent; count++) {
		offset += step;
		offset -= offset >= chunk->extent ? chunk->extent : 0;
		if (!is_there(cache, chunk->pages[offset]))
			break;
	}
	return count;
}

static __noinline void read_on(struct cache *cache, struct chunk *chunk, unsigned int offset,
			       unsigned int asked, const struct pct_sample *use)
{
	const unsigned int window = use->window;
	const unsigned int ahead = 1 + cached_run(cache, chunk, offset, 1), size = ahead + asked;

	if (ahead < chunk->extent && ahead <= window)
		read_ahead(cache, chunk, use, offset + ahead,
			   size < window / 16 ? 4 * size : MIN(2 * size, window), 0);
}

static __noinline void read_first(struct cache *cache, struct chunk *chunk, unsigned int offset,
				  unsigned int asked, const struct pct_sample *use)
{
	const unsigned int window = use->window;
	unsigned int size = 1;

	while (size < asked)
		size *= 2;
	size = size <= window / 32 ? 4 * size : size <= window / 4 ? 2 * size : MAX(window, asked);
	read_ahead(cache, chunk, use, offset, size, size > asked ? asked : size / 2);
}

/* Cached pages just before a miss are taken for the trace of a stream. */
static inline void read_missing(struct cache *cache, struct chunk *chunk, unsigned int offset,
				unsigned int asked, const struct pct_sample *use)
{
	unsigned int before, size;

	if (use->window && use->flags & PCT_SAMPLE_SEQUENTIAL) {
		read_first(cache, chunk, offset, asked, use);
		return;
	}
	before = use->window ? cached_run(cache, chunk, offset, chunk->extent - 1) : 0;
	size = before > asked ? MAX(MIN(before + asked, use->window), asked) : asked;
	if (size > 1)
		read_ahead(cache, chunk, use, offset, size, before > asked ? size - 1 : size);
}

/* Also loads it, if no readahead has. */
static inline void count_use(struct cache *cache, uint32_t page, const struct pct_sample *use)
{
	struct slot *slot = &cache->slots[page];

	if (!(slot->flags & SLOT_CACHED))
		load(cache, page, use, true, 0);
	else if (slot->flags & SLOT_UNUSED)
		slot->flags &= ~SLOT_UNUSED;
	else
		return;
	cache->outcome.cold += cache->weight;
}

static inline bool take_trigger(struct slot *slot, const struct pct_sample *use)
{
	if (!(slot->flags & SLOT_TRIGGER) || !use->window)
		return false;
	slot->flags &= ~SLOT_TRIGGER;
	return true;
}

static inline void replay_read(struct cache *cache, struct chunk *chunk, const struct pct_sample *use)
{
	const unsigned int first = use->index % PCT_CHUNK_PAGES, end = first + use->nr;

	for (unsigned int offset = first; offset < end; offset++) {
		const uint32_t page = chunk->pages[offset];
		struct slot *slot = &cache->slots[page];

		if ((slot->flags & (SLOT_CACHED | SLOT_UNUSED | SLOT_TRIGGER)) != SLOT_CACHED) {
			if (cache->sample->pages[page].held_sweeps)
				continue;
			if (!(slot->flags & SLOT_CACHED))
				read_missing(cache, chunk, offset, end - offset, use);
			if (take_trigger(slot, use))
				read_on(cache, chunk, offset, end - offset, use);
			count_use(cache, page, use);
		}
		touch(cache, page);
	}
}

/* To reclaim, a write is no sign that the page is wanted. */
static inline void replay_write(struct cache *cache, struct chunk *chunk, const struct pct_sample *use)
{
	const uint32_t *pages = chunk->pages + use->index % PCT_CHUNK_PAGES;

	for (unsigned int i = 0; i < use->nr; i++) {
		if (!is_there(cache, pages[i])) {
			add(cache, pages[i], ADD_BY_WRITE);
			cache->outcome.loaded += use->flags & PCT_SAMPLE_PARTIAL ? cache->weight : 0;
		}
		cache->slots[pages[i]].flags &= ~SLOT_UNUSED;
	}
}

/* Gives the pages that it maps @flags. Returns how many of them count as hits of the mapping. */
static unsigned int map_around(struct cache *cache, const struct chunk *chunk, unsigned int offset,
			       unsigned int flags)
{
	const unsigned int first = offset - offset % FAULT_AROUND;
	unsigned int hits = 0;

	for (offset = first; offset < first + FAULT_AROUND; offset++) {
		struct slot *slot = &cache->slots[chunk->pages[offset]];

		if ((slot->flags & (SLOT_CACHED | SLOT_TRIGGER)) != SLOT_CACHED)
			continue;
		/* Kernels that have MGLRU on are also new enough to leave out what thrashes. */
		hits += !(cache->policy != POLICY_LISTS && slot->flags & SLOT_WORKINGSET);
		if (!(slot->flags & SLOT_MAPPED))
			slot->flags |= flags;
	}
	return hits;
}

static void fault_missing(struct cache *cache, struct chunk *chunk, unsigned int offset,
			  const struct pct_sample *use, uint16_t *misses)
{
	const unsigned int size = MIN(use->window, chunk->extent);

	if (size && use->flags & PCT_SAMPLE_SEQUENTIAL) {
		read_first(cache, chunk, offset, size, use);
	} else if (size) {
		*misses += *misses < MISSES_MAX;
		if (*misses <= MISSES_ALLOWED)
			read_ahead(cache, chunk, use, offset + chunk->extent - size / 2, size, size - size / 4);
	}
}

/* The first use of a page that was read ahead is no hit, even if fault-around has mapped it. */
static inline void replay_fault(struct cache *cache, struct chunk *chunk, unsigned int offset,
				const struct pct_sample *use)
{
	const unsigned int flags = SLOT_MAPPED | (use->flags & PCT_SAMPLE_NO_RECENCY ? 0 : SLOT_YOUNG);
	uint16_t *misses = &chunk->file->fault_misses[cache->number];
	const uint32_t page = chunk->pages[offset];
	struct slot *slot = &cache->slots[page];
	const bool faults = !(slot->flags & SLOT_MAPPED);
	const bool is_hit = (slot->flags & (SLOT_CACHED | SLOT_WORKINGSET)) == SLOT_CACHED;

	if (faults) {
		if (cache->sample->pages[page].held_sweeps)
			return;
		if (!(slot->flags & SLOT_CACHED))
			fault_missing(cache, chunk, offset, use, misses);
		if (take_trigger(slot, use))
			read_on(cache, chunk, offset, use->window, use);
	}
	count_use(cache, page, use);
	if (faults) {
		const unsigned int hits = map_around(cache, chunk, offset, flags);

		*misses -= MIN(*misses, use->flags & PCT_SAMPLE_ONE_HIT ? is_hit : hits);
	}
	slot->flags |= flags;
}

/* This is nearly all that sizing costs, so the policies are compiled into it. */
__flatten void replay(struct cache *const *caches, size_t count, struct chunk *chunk,
		      const struct pct_sample *use)
{
	const enum pct_use_kind kind = use->kind;

	for (size_t i = 0; kind == PCT_USE_READ && i < count; i++)
		replay_read(caches[i], chunk, use);
	for (size_t i = 0; kind == PCT_USE_WRITE && i < count; i++)
		replay_write(caches[i], chunk, use);
	for (size_t i = 0; kind == PCT_USE_FAULT && i < count; i++)
		for (unsigned int page = 0; page < use->nr; page++)
			replay_fault(caches[i], chunk, use->index % PCT_CHUNK_PAGES + page, use);
}

void replay_return(struct cache *cache, uint32_t page)
{
	add(cache, page, ADD_BY_WRITE);
}

void replay_halved(struct cache *cache)
{
	if (cache->policy == POLICY_LISTS)
		lists_halve(cache);
}
