// SPDX-License-Identifier: GPL-2.0
/*
 * Simulates what the kernel loads for a read, a write or a fault. A chunk's neighbours are not
 * sampled, so the chunk stands in for them: readahead that runs off one end wraps to the other.
 */
#include "mrc/lru.h"
#include "mrc/mglru-6.14.h"

/* Pages that a fault maps at once, if they are cached. */
#define FAULT_AROUND	16
/* Once misses exceed hits by this many, faults stop reading around. */
#define MMAP_LOTSAMISS	100
#define MISSES_MAX	1000

void cache_fit(struct cache *cache)
{
	const unsigned int level = cache->sample->level;

	cache->capacity = cache->size == UNKNOWN ? UINT32_MAX :
			  MIN((cache->size + (1ULL << level) / 2) >> level, UINT32_MAX);
	cache->room = sub_or_zero(cache->capacity, cache->sample->held) ?: 1;
	cache->weight = 1ULL << level;
}

void cache_open(struct cache *cache, struct sample *sample, enum policy policy,
		unsigned int number, uint64_t size)
{
	*cache = (struct cache){ sample, policy, number, size };
	cache->slots = xcalloc(sample->capacity, sizeof(*cache->slots));
	for (uint32_t list = 0; list < NR_LISTS; list++)
		cache->slots[list] = (struct slot){ .older = list, .newer = list };
	cache_fit(cache);
}

void cache_copy(struct cache *cache, const struct cache *model, unsigned int number, uint64_t size)
{
	const struct sample *sample = model->sample;

	*cache = *model;
	cache->number = number;
	cache->size = size;
	cache->slots = memcpy(xcalloc(sample->capacity, sizeof(*cache->slots)), model->slots,
			      sample->end * sizeof(*cache->slots));
	cache_fit(cache);
	for (struct sampled_file *file = sample->files; file; file = file->hh.next)
		file->fault_misses[number] = file->fault_misses[model->number];
}

void cache_close(struct cache *cache)
{
	free(cache->slots);
	cache->slots = NULL;
}

void cache_remove(struct cache *cache, uint32_t page)
{
	if (cache->slots[page].flags & SLOT_CACHED) {
		unlink_page(cache, page);
		cache->count--;
	}
	cache->slots[page] = (struct slot){};
}

static inline unsigned int wrap(const struct chunk *chunk, unsigned int offset)
{
	return offset < chunk->extent ? offset : offset % chunk->extent;
}

static inline bool is_present(const struct cache *cache, uint32_t page)
{
	return cache->slots[page].flags & SLOT_CACHED || cache->sample->pages[page].held_sweeps;
}

static inline void add(struct cache *cache, uint32_t page, enum add_cause cause)
{
	if (cache->policy == POLICY_LRU)
		lru_add(cache, page, cause);
	else if (cache->policy == POLICY_MGLRU)
		mglru_add(cache, page, cause);
	else
		mglru_6_14_add(cache, page, cause);
}

static inline void touch(struct cache *cache, uint32_t page)
{
	if (cache->policy == POLICY_LRU)
		lru_touch(cache, page);
	else if (cache->policy == POLICY_MGLRU)
		mglru_touch(cache, page);
	else
		mglru_6_14_touch(cache, page);
}

static inline void load(struct cache *cache, uint32_t page, const struct pct_sample *access,
			bool is_asked_for, unsigned int flags)
{
	if (access->kind == PCT_ACCESS_FAULT)
		add(cache, page,
		    access->flags & PCT_SAMPLE_NO_RECENCY ? ADD_UNACCESSED : ADD_BY_FAULT);
	else
		add(cache, page, is_asked_for ? ADD_BY_READ : ADD_UNACCESSED);
	cache->slots[page].flags |= flags;
	cache->counts.loaded += cache->weight;
}

/* Loads those of @count pages that are absent. An access to the one at @trigger reads more. */
static __noinline __flatten void read_ahead(struct cache *cache, struct chunk *chunk,
					    const struct pct_sample *access, unsigned int start,
					    unsigned int count, unsigned int trigger)
{
	for (unsigned int i = 0; i < MIN(count, chunk->extent); i++) {
		const unsigned int offset = wrap(chunk, start + i);
		const uint32_t page = chunk_page(cache->sample, chunk, offset);

		if (!is_present(cache, page))
			load(cache, page, access,
			     offset - access->index % PCT_CHUNK_PAGES < access->nr,
			     SLOT_UNUSED | (i == trigger ? SLOT_READAHEAD : 0));
	}
}

/* Counts the consecutive cached pages next to @offset, moving by @step. */
static inline unsigned int cached_run(const struct cache *cache, const struct chunk *chunk,
				      unsigned int offset, unsigned int step)
{
	unsigned int count = 0;

	for (; count + 1 < chunk->extent; count++) {
		offset += step;
		offset -= offset >= chunk->extent ? chunk->extent : 0;
		if (!is_present(cache, chunk->pages[offset]))
			break;
	}
	return count;
}

static __noinline void async_readahead(struct cache *cache, struct chunk *chunk,
				       unsigned int offset, unsigned int asked,
				       const struct pct_sample *access)
{
	const unsigned int window = access->window;
	const unsigned int ahead = 1 + cached_run(cache, chunk, offset, 1), size = ahead + asked;

	if (ahead < chunk->extent && ahead <= window)
		read_ahead(cache, chunk, access, offset + ahead,
			   size < window / 16 ? 4 * size : MIN(2 * size, window), 0);
}

static __noinline void initial_readahead(struct cache *cache, struct chunk *chunk,
					 unsigned int offset, unsigned int asked,
					 const struct pct_sample *access)
{
	const unsigned int window = access->window;
	unsigned int size = 1;

	while (size < asked)
		size *= 2;
	size = size <= window / 32 ? 4 * size : size <= window / 4 ? 2 * size : MAX(window, asked);
	read_ahead(cache, chunk, access, offset, size, size > asked ? asked : size / 2);
}

/* Cached pages just before a miss are taken as evidence of a sequential stream. */
static inline void sync_readahead(struct cache *cache, struct chunk *chunk, unsigned int offset,
				  unsigned int asked, const struct pct_sample *access)
{
	unsigned int before, size;

	if (access->window && access->flags & PCT_SAMPLE_SEQUENTIAL) {
		initial_readahead(cache, chunk, offset, asked, access);
		return;
	}
	before = access->window ? cached_run(cache, chunk, offset, chunk->extent - 1) : 0;
	size = before > asked ? MAX(MIN(before + asked, access->window), asked) : asked;
	if (size > 1)
		read_ahead(cache, chunk, access, offset, size, before > asked ? size - 1 : size);
}

/* Also loads the page, unless readahead has. */
static inline void count_lookup(struct cache *cache, uint32_t page, const struct pct_sample *access)
{
	struct slot *slot = &cache->slots[page];

	if (!(slot->flags & SLOT_CACHED))
		load(cache, page, access, true, 0);
	else if (slot->flags & SLOT_UNUSED)
		slot->flags &= ~SLOT_UNUSED;
	else
		return;
	cache->counts.cold += cache->weight;
}

static inline bool test_clear_readahead(struct slot *slot, const struct pct_sample *access)
{
	if (!(slot->flags & SLOT_READAHEAD) || !access->window)
		return false;
	slot->flags &= ~SLOT_READAHEAD;
	return true;
}

static inline void simulate_read(struct cache *cache, struct chunk *chunk,
				 const struct pct_sample *access)
{
	const unsigned int first = access->index % PCT_CHUNK_PAGES, end = first + access->nr;

	for (unsigned int offset = first; offset < end; offset++) {
		const uint32_t page = chunk->pages[offset];
		struct slot *slot = &cache->slots[page];

		if ((slot->flags & (SLOT_CACHED | SLOT_UNUSED | SLOT_READAHEAD)) != SLOT_CACHED) {
			if (cache->sample->pages[page].held_sweeps)
				continue;
			if (!(slot->flags & SLOT_CACHED))
				sync_readahead(cache, chunk, offset, end - offset, access);
			if (test_clear_readahead(slot, access))
				async_readahead(cache, chunk, offset, end - offset, access);
			count_lookup(cache, page, access);
		}
		touch(cache, page);
	}
}

/* Reclaim does not count a write as an access. */
static inline void simulate_write(struct cache *cache, struct chunk *chunk,
				  const struct pct_sample *access)
{
	const uint32_t *pages = chunk->pages + access->index % PCT_CHUNK_PAGES;

	for (unsigned int i = 0; i < access->nr; i++) {
		if (!is_present(cache, pages[i])) {
			add(cache, pages[i], ADD_BY_WRITE);
			cache->counts.loaded +=
				access->flags & PCT_SAMPLE_PARTIAL ? cache->weight : 0;
		}
		cache->slots[pages[i]].flags &= ~SLOT_UNUSED;
	}
}

/* Sets @flags on the pages that it maps. Returns how many count as hits for mmap_miss. */
static unsigned int fault_around(struct cache *cache, const struct chunk *chunk,
				 unsigned int offset, unsigned int flags)
{
	const unsigned int first = offset - offset % FAULT_AROUND;
	unsigned int hits = 0;

	for (offset = first; offset < first + FAULT_AROUND; offset++) {
		struct slot *slot = &cache->slots[chunk->pages[offset]];

		if ((slot->flags & (SLOT_CACHED | SLOT_READAHEAD)) != SLOT_CACHED)
			continue;
		/* Kernels with MGLRU are also new enough not to count pages that thrash. */
		hits += !(cache->policy != POLICY_LRU && slot->flags & SLOT_WORKINGSET);
		if (!(slot->flags & SLOT_MAPPED))
			slot->flags |= flags;
	}
	return hits;
}

static void fault_readahead(struct cache *cache, struct chunk *chunk, unsigned int offset,
			    const struct pct_sample *access, uint16_t *misses)
{
	const unsigned int size = MIN(access->window, chunk->extent);

	if (size && access->flags & PCT_SAMPLE_SEQUENTIAL) {
		initial_readahead(cache, chunk, offset, size, access);
	} else if (size) {
		*misses += *misses < MISSES_MAX;
		if (*misses <= MMAP_LOTSAMISS)
			read_ahead(cache, chunk, access, offset + chunk->extent - size / 2, size,
				   size - size / 4);
	}
}

/* The first access to a readahead page is not a hit, even if fault-around has mapped it. */
static inline void simulate_fault(struct cache *cache, struct chunk *chunk, unsigned int offset,
				  const struct pct_sample *access)
{
	const unsigned int flags =
		SLOT_MAPPED | (access->flags & PCT_SAMPLE_NO_RECENCY ? 0 : SLOT_YOUNG);
	uint16_t *misses = &chunk->file->fault_misses[cache->number];
	const uint32_t page = chunk->pages[offset];
	struct slot *slot = &cache->slots[page];
	const bool faults = !(slot->flags & SLOT_MAPPED);
	const bool is_hit = (slot->flags & (SLOT_CACHED | SLOT_WORKINGSET)) == SLOT_CACHED;

	if (faults) {
		if (cache->sample->pages[page].held_sweeps)
			return;
		if (!(slot->flags & SLOT_CACHED))
			fault_readahead(cache, chunk, offset, access, misses);
		if (test_clear_readahead(slot, access))
			async_readahead(cache, chunk, offset, access->window, access);
	}
	count_lookup(cache, page, access);
	if (faults) {
		const unsigned int hits = fault_around(cache, chunk, offset, flags);

		*misses -= MIN(*misses, access->flags & PCT_SAMPLE_ONE_HIT ? is_hit : hits);
	}
	slot->flags |= flags;
}

/* Nearly all the CPU time of sizing is spent here, so the policies are inlined. */
__flatten void simulate_access(struct cache *const *caches, size_t count, struct chunk *chunk,
			       const struct pct_sample *access)
{
	const enum pct_access_kind kind = access->kind;

	for (size_t i = 0; kind == PCT_ACCESS_READ && i < count; i++)
		simulate_read(caches[i], chunk, access);
	for (size_t i = 0; kind == PCT_ACCESS_WRITE && i < count; i++)
		simulate_write(caches[i], chunk, access);
	for (size_t i = 0; kind == PCT_ACCESS_FAULT && i < count; i++)
		for (unsigned int page = 0; page < access->nr; page++)
			simulate_fault(caches[i], chunk, access->index % PCT_CHUNK_PAGES + page,
				       access);
}

void cache_insert(struct cache *cache, uint32_t page)
{
	add(cache, page, ADD_BY_WRITE);
}

void cache_sample_halved(struct cache *cache)
{
	if (cache->policy == POLICY_LRU)
		lru_halve(cache);
}
