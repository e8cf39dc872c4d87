// SPDX-License-Identifier: GPL-2.0
/*
 * ->entries is an array of keys, each followed by its value. ->slots is an open-addressing table of
 * positions in that array, counted from 1. It is at most half full.
 */
#include "lib/lib.h"

#define FIRST_SLOTS	16

static uint32_t *find_slot(const struct hashmap *map, uint64_t key)
{
	for (size_t i = hash_number(key);; i++) {
		uint32_t *slot = &map->slots[i & (map->nr_slots - 1)];

		if (!*slot || hashmap_key(map, *slot - 1) == key)
			return slot;
	}
}

void hashmap_reserve(struct hashmap *map, size_t count)
{
	if (2 * count <= map->nr_slots)
		return;
	if (count > UINT32_MAX / 4)
		fail_memory();
	while (map->nr_slots < 2 * count)
		map->nr_slots = MAX(2 * map->nr_slots, FIRST_SLOTS);
	map->capacity = map->nr_slots / 2;
	map->entries = xreallocarray(map->entries, map->capacity, hashmap_entry_size(map));
	free(map->slots);
	map->slots = xcalloc(map->nr_slots, sizeof(*map->slots));
	for (size_t i = 0; i < map->count; i++)
		*find_slot(map, hashmap_key(map, i)) = i + 1;
}

void *hashmap_find(const struct hashmap *map, uint64_t key)
{
	const uint32_t position = map->count ? *find_slot(map, key) : 0;

	return position ? hashmap_at(map, position - 1) : NULL;
}

void *hashmap_get(struct hashmap *map, uint64_t key)
{
	uint32_t *slot;
	uint64_t *value;

	if (2 * map->count >= map->nr_slots)
		hashmap_reserve(map, map->count + 1);
	slot = find_slot(map, key);
	map->was_added = !*slot;
	if (*slot)
		return hashmap_at(map, *slot - 1);
	*slot = ++map->count;
	value = hashmap_at(map, *slot - 1);
	value[-1] = key;
	return memset(value, 0, map->value_size);
}

void *hashmap_append(struct hashmap *map)
{
	map->entries = grow(map->entries, map->count, &map->capacity, hashmap_entry_size(map));
	map->was_added = true;
	return hashmap_at(map, map->count++);
}

void hashmap_clear(struct hashmap *map)
{
	free(map->entries);
	free(map->slots);
	*map = (struct hashmap){ .value_size = map->value_size };
}
