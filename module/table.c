// SPDX-License-Identifier: GPL-2.0
/* The memory of the counters: see struct pct_table. */
#include <linux/log2.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "alloc.h"
#include "table.h"

/* About the size of an entry. */
#define BYTES_PER_BUCKET 128

static size_t bucket_bytes(const struct pct_table *table)
{
	return sizeof(*table->buckets) << table->bucket_bits;
}

static void clear_buckets(struct pct_table *table)
{
	size_t done, size = bucket_bytes(table);

	for (done = 0; done < size; done += SZ_64K) {
		memset((char *)table->buckets + done, 0, min_t(size_t, size - done, SZ_64K));
		cond_resched();
	}
}

int pct_table_create(struct pct_table *table, u32 size, struct irq_work *half_full)
{
	table->buckets = pct_alloc(size, PCT_MEM_COUNTER);
	if (!table->buckets)
		return -ENOMEM;
	table->bucket_bits = ilog2(size / BYTES_PER_BUCKET);
	table->entries = (char *)table->buckets + bucket_bytes(table);
	table->capacity = size - bucket_bytes(table);
	table->half_full = half_full;
	clear_buckets(table);
	return 0;
}

void pct_table_destroy(struct pct_table *table, u32 size)
{
	pct_free(table->buckets, size, PCT_MEM_COUNTER);
}

void pct_table_clear(struct pct_table *table)
{
	if (atomic_xchg(&table->used, 0))
		clear_buckets(table);
}

/* An entry that is in no bucket yet, and uninitialized past its header. */
void *pct_table_alloc(struct pct_table *table, size_t size, enum pct_room room)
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

/* Publishes @entry and returns it, or the one with its key that came first. */
void *pct_table_insert(struct pct_table *table, struct pct_entry *entry,
		       enum pct_record_type type, const u64 *key, unsigned int words)
{
	struct pct_entry **bucket = pct_table_bucket(table, key);
	u64 *own_key = (u64 *)(entry + 1);
	struct pct_entry *other;
	unsigned int i;

	for (i = 0; i < words; i++)
		own_key[i] = key[i];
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
