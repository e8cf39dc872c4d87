// SPDX-License-Identifier: GPL-2.0
#include "mrc/cache.h"

void cache_fit(struct cache *cache)
{
	const unsigned int level = cache->sample->level;

	cache->capacity = cache->size == UNKNOWN ? UINT32_MAX :
			  MIN((cache->size + (1ULL << level) / 2) >> level, UINT32_MAX);
	cache->room = cache->capacity - MIN(cache->sample->held, cache->capacity) ?: 1;
	cache->weight = 1ULL << level;
}

void cache_open(struct cache *cache, struct sample *sample, enum policy policy,
		unsigned int number, uint64_t size)
{
	*cache = (struct cache){ .sample = sample, .policy = policy, .number = number, .size = size };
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
