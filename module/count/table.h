/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_TABLE_H
#define _PCT_TABLE_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/irq_work.h>
#include <linux/string.h>

#include "protocol.h"

/* The header of every table entry. The entry's key follows it directly. */
struct pct_entry {
	struct pct_entry *next;
	u32 size;
	/* The type of record that the entry becomes, or 0 for none. */
	u32 type;
};

/*
 * A hash table in one block of memory, to which any context can add without a lock. Entries are
 * never removed; the whole table is cleared once nobody uses it.
 */
struct pct_table {
	struct pct_entry **buckets;
	unsigned int bucket_bits;
	char *entries;
	u32 capacity;
	/* Queued when the table becomes half full. */
	struct irq_work *half_full;
	/* In a cache line of its own, away from the members that every lookup reads. */
	atomic_t used ____cacheline_aligned;
};

/* The last eighth of a table is reserved for PCT_ROOM_RESERVE allocations. */
enum pct_room {
	PCT_ROOM_COMMON,
	PCT_ROOM_RESERVE,
};

/* Only the first two words of a key are hashed. */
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

	/* Unrolled by hand, so that @key can stay in registers. */
	BUILD_BUG_ON(words != 2 && words != 3 && words != 6);
	return entry->type == type && other[0] == key[0] && other[1] == key[1] &&
	       (words < 3 || other[2] == key[2]) &&
	       (words < 6 || (other[3] == key[3] && other[4] == key[4] && other[5] == key[5]));
}

static __always_inline void *__pct_table_find(const struct pct_table *table,
					      enum pct_record_type type,
					      const u64 *key, unsigned int words)
{
	struct pct_entry *entry = READ_ONCE(*pct_table_bucket(table, key));

	while (entry && !pct_entry_is(entry, type, key, words))
		entry = entry->next;
	return entry;
}

/* Returns an unhashed entry with only its header initialized, or NULL if the table is full. */
static __always_inline void *pct_table_alloc(struct pct_table *table, size_t size,
					     enum pct_room room)
{
	u32 limit = table->capacity - (room == PCT_ROOM_RESERVE ? 0 : table->capacity / 8);
	int used = atomic_read(&table->used);
	struct pct_entry *entry;

	size = ALIGN(size, sizeof(u64));
	do {
		if (used + size > limit)
			return NULL;
	} while (!atomic_try_cmpxchg(&table->used, &used, used + size));

	/* A wakeup needs locks that the kernel may be holding around the hook. */
	if (used < table->capacity / 2 && used + size >= table->capacity / 2)
		irq_work_queue(table->half_full);
	entry = (struct pct_entry *)(table->entries + used);
	entry->size = size;
	entry->type = 0;
	return entry;
}

/* Publishes @entry and returns it, or returns an existing entry with the same key. */
static __always_inline void *__pct_table_insert(struct pct_table *table, struct pct_entry *entry,
						enum pct_record_type type,
						const u64 *key, unsigned int words)
{
	struct pct_entry **bucket = pct_table_bucket(table, key);
	struct pct_entry *other;

	unsafe_memcpy(entry + 1, key, words * sizeof(*key), "the key follows the header");
	entry->type = type;
	entry->next = READ_ONCE(*bucket);
	do {
		for (other = entry->next; other; other = other->next) {
			if (pct_entry_is(other, type, key, words)) {
				entry->type = 0;
				return other;
			}
		}
	} while (!try_cmpxchg(bucket, &entry->next, entry));
	return entry;
}

/* @key points to a structure or an array of u64. Its type determines the key's length. */
#define pct_table_find(table, type, key) \
	__pct_table_find(table, type, (const u64 *)(key), sizeof(*(key)) / sizeof(u64))
#define pct_table_insert(table, entry, type, key) \
	__pct_table_insert(table, entry, type, (const u64 *)(key), sizeof(*(key)) / sizeof(u64))

static inline bool pct_table_half_full(const struct pct_table *table)
{
	return atomic_read(&table->used) >= table->capacity / 2;
}

/* Iterates in allocation order. Nobody may be adding to the table. */
#define pct_table_for_each(entry, table)					\
	for (void *__at = (table)->entries, *__end = __at + atomic_read(&(table)->used); \
	     (entry) = __at, __at < __end; __at += (entry)->size)

int pct_table_create(struct pct_table *table, u32 size, struct irq_work *half_full);
void pct_table_destroy(struct pct_table *table, u32 size);
void pct_table_clear(struct pct_table *table);

#endif /* _PCT_TABLE_H */
