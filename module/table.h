/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_TABLE_H
#define _PCT_TABLE_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/irq_work.h>

#include "protocol.h"

/* Whatever a table holds starts with this, and goes on with its key. */
struct pct_entry {
	struct pct_entry *next;
	u32 size;
	/* The record that it becomes, or 0 for none. */
	u32 type;
};

/*
 * A hash table in one block of memory, which any context can add to without a
 * lock. Entries are never removed: the table is cleared once nobody uses it.
 */
struct pct_table {
	struct pct_entry **buckets;
	unsigned int bucket_bits;
	char *entries;
	u32 capacity;
	/* Queued when the table becomes half full. */
	struct irq_work *half_full;
	/* Apart from what is read on every lookup. */
	atomic_t used ____cacheline_aligned;
};

/* Only entries that may use the reserve get the last eighth of a table. */
enum pct_room {
	PCT_ROOM_COMMON,
	PCT_ROOM_RESERVE,
};

/* The first two words of a key must be enough to spread the entries. */
static __always_inline struct pct_entry **
pct_table_bucket(const struct pct_table *table, const u64 *key)
{
	return &table->buckets[hash_64(key[0] * GOLDEN_RATIO_64 + key[1],
				       table->bucket_bits)];
}

static __always_inline bool pct_entry_is(const struct pct_entry *entry,
					 enum pct_record_type type,
					 const u64 *key, unsigned int words)
{
	const u64 *other = (const u64 *)(entry + 1);
	u64 differs = entry->type ^ type;
	unsigned int i;

	if (differs)
		return false;
	for (i = 0; i < words; i++)
		differs |= other[i] ^ key[i];
	return !differs;
}

static __always_inline void *pct_table_find(const struct pct_table *table,
					    enum pct_record_type type,
					    const u64 *key, unsigned int words)
{
	struct pct_entry *entry = READ_ONCE(*pct_table_bucket(table, key));

	while (entry && !pct_entry_is(entry, type, key, words))
		entry = entry->next;
	return entry;
}

static inline bool pct_table_half_full(const struct pct_table *table)
{
	return atomic_read(&table->used) >= table->capacity / 2;
}

/* In the order in which they were allocated, once nobody can add to it. */
#define pct_table_for_each(entry, table)					\
	for ((entry) = (void *)(table)->entries;				\
	     (char *)(entry) < (table)->entries + atomic_read(&(table)->used);	\
	     (entry) = (void *)(entry) + (entry)->size)

int pct_table_create(struct pct_table *table, u32 size, struct irq_work *half_full);
void pct_table_destroy(struct pct_table *table, u32 size);
void pct_table_clear(struct pct_table *table);
void *pct_table_alloc(struct pct_table *table, size_t size, enum pct_room room);
void *pct_table_insert(struct pct_table *table, struct pct_entry *entry,
		       enum pct_record_type type, const u64 *key, unsigned int words);

#endif /* _PCT_TABLE_H */
