// SPDX-License-Identifier: GPL-2.0
/*
 * A hash table with open addressing. The keys are sparse addresses, so an xarray would need a
 * node for nearly every key, and an rhashtable an object for each.
 */
#include <linux/errno.h>
#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/sizes.h>

#include "lib/alloc.h"
#include "lib/set.h"

#define FIRST_ORDER 6

static size_t capacity(const struct pct_set *set)
{
	return set->slots ? BIT(set->order) : 0;
}

static size_t bytes(const struct pct_set *set)
{
	return sizeof(u64) << (set->order + set->has_values);
}

static void **value_of(const struct pct_set *set, u64 *slot)
{
	return (void **)(slot + capacity(set));
}

/* The slot that holds @key, or else the empty one where it belongs. */
static u64 *find_slot(const struct pct_set *set, u64 key)
{
	size_t i = hash_64(key, set->order);

	while (set->slots[i] && set->slots[i] != key)
		i = (i + 1) & (capacity(set) - 1);
	return &set->slots[i];
}

static int grow(struct pct_set *set)
{
	struct pct_set larger = {
		.count = set->count,
		.order = set->slots ? set->order + 1 : FIRST_ORDER,
		.has_values = set->has_values,
	};
	size_t i;

	if (bytes(&larger) > INT_MAX)
		return -ENOMEM;
	larger.slots = pct_zalloc(bytes(&larger), PCT_MEM_SET);
	if (!larger.slots)
		return -ENOMEM;
	for (i = 0; i < capacity(set); i++) {
		u64 *slot = set->slots[i] ? find_slot(&larger, set->slots[i]) : NULL;

		if (slot)
			*slot = set->slots[i];
		if (slot && set->has_values)
			*value_of(&larger, slot) = *value_of(set, &set->slots[i]);
		if (!(i % SZ_4K))
			cond_resched();
	}
	pct_set_free(set);
	*set = larger;
	return 0;
}

bool pct_set_has(const struct pct_set *set, u64 key)
{
	return set->count && *find_slot(set, key);
}

/* Returns 1 if @key is new, 0 if it is not, or -ENOMEM. May sleep. */
int pct_set_add(struct pct_set *set, u64 key)
{
	if (pct_set_has(set, key))
		return 0;
	if (set->count >= capacity(set) / 2 && grow(set))
		return -ENOMEM;
	*find_slot(set, key) = key;
	set->count++;
	return 1;
}

/* NULL if @key is not there. */
void *pct_set_get(const struct pct_set *set, u64 key)
{
	return set->count ? *value_of(set, find_slot(set, key)) : NULL;
}

/* Returns 0 or -ENOMEM. May sleep. */
int pct_set_put(struct pct_set *set, u64 key, void *value)
{
	set->has_values = true;
	if (pct_set_add(set, key) < 0)
		return -ENOMEM;
	*value_of(set, find_slot(set, key)) = value;
	return 0;
}

void pct_set_free(struct pct_set *set)
{
	pct_free(set->slots, bytes(set), PCT_MEM_SET);
}
