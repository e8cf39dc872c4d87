// SPDX-License-Identifier: GPL-2.0
#include "activity/usages.h"

#define ENTITIES_OF(key) { (key)->process, (key)->cgroup, (key)->file, (key)->charged, (key)->limit }

/* One malloc() and free() for each usage would cost more than all its counting. */
struct usage_block {
	struct usage_block *next;
	size_t used;
	struct usage usages[64];
};

uint64_t new_mark(void)
{
	static uint64_t mark;

	return ++mark;
}

bool first_sight(struct entity *entity, uint64_t mark)
{
	if (entity->mark == mark)
		return false;
	entity->mark = mark;
	entity->tally = 0;
	return true;
}

static unsigned int hash_key(const struct usage_key *key)
{
	return hash_number((uintptr_t)key->file + 31 * (uintptr_t)key->process +
			   961 * (uintptr_t)key->cgroup + 29791 * (uintptr_t)key->charged);
}

struct usage *usage_find(const struct interval *interval, const struct usage_key *key)
{
	struct usage *usage;

	HASH_FIND_BYHASHVALUE(hh, interval->usages, key, sizeof(*key), hash_key(key), usage);
	return usage;
}

static void add_holders(const struct usage_key *key, int count)
{
	struct entity *const entities[] = ENTITIES_OF(key);

	for (size_t i = 0; i < ARRAY_SIZE(entities); i++)
		if (entities[i])
			entities[i]->holders += count;
}

void key_hold(const struct usage_key *key)
{
	add_holders(key, 1);
}

void key_release(const struct usage_key *key)
{
	add_holders(key, -1);
}

static struct usage *new_usage(struct interval *interval)
{
	struct usage_block *block = interval->blocks;

	if (!block || block->used == ARRAY_SIZE(block->usages)) {
		block = xreallocarray(NULL, 1, sizeof(*block));
		block->next = interval->blocks;
		block->used = 0;
		interval->blocks = block;
	}
	return &block->usages[block->used++];
}

/* The interval pays once for the memory of each entity that it holds. */
static void hold(struct interval *interval, struct entity *entity)
{
	if (!entity)
		return;
	entity->holders++;
	if (entity->interval != interval->serial)
		interval->bytes += entity->bytes;
	entity->interval = interval->serial;
}

struct usage *usage_add(struct interval *interval, const struct usage_key *key)
{
	struct entity *const entities[] = ENTITIES_OF(key);
	struct usage *usage = new_usage(interval);

	usage->key = *key;
	memset(usage->counts, 0, sizeof(usage->counts));
	usage->waiting = (struct waiting){};
	usage->crowd = (struct crowd_sum){};
	usage->mapped = false;
	HASH_ADD_BYHASHVALUE(hh, interval->usages, key, sizeof(*key), hash_key(key), usage);
	interval->bytes += sizeof(*usage);
	for (size_t i = 0; i < ARRAY_SIZE(entities); i++)
		hold(interval, entities[i]);
	return usage;
}

void usage_remove(struct interval *interval, struct usage *usage)
{
	key_release(&usage->key);
	HASH_DEL(interval->usages, usage);
}

void usage_merge(struct usage *to, const struct usage *from)
{
	for (int i = 0; i < PCT_NR_COUNTS; i++)
		to->counts[i] += from->counts[i];
	add_waiting(&to->waiting, &from->waiting);
	to->mapped |= from->mapped;
}

void extras_add(struct interval *interval, struct entity *entity)
{
	interval->extras = grow(interval->extras, interval->nr_extras, &interval->extras_capacity,
				sizeof(entity));
	interval->extras[interval->nr_extras++] = entity;
	entity->holders++;
}

void extras_clear(struct interval *interval)
{
	while (interval->nr_extras)
		interval->extras[--interval->nr_extras]->holders--;
	free(interval->extras);
	interval->extras = NULL;
	interval->extras_capacity = 0;
}

void usages_clear(struct interval *interval)
{
	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next)
		key_release(&usage->key);
	HASH_CLEAR(hh, interval->usages);
	extras_clear(interval);
	free(interval->crowd);
	interval->crowd = NULL;
	interval->crowd_count = 0;
	interval->crowd_capacity = 0;
	while (interval->blocks) {
		struct usage_block *block = interval->blocks;

		interval->blocks = block->next;
		free(block);
	}
}
