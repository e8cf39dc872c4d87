// SPDX-License-Identifier: GPL-2.0
/* The memory of the counters: see struct pct_table. */
#include <linux/log2.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "count/table.h"
#include "lib/alloc.h"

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
	const struct pct_entry *entry;

	if (atomic_read(&table->used) > SZ_1M) {
		clear_buckets(table);
	} else {
		pct_table_for_each(entry, table)
			if (entry->type)
				*pct_table_bucket(table, (const u64 *)(entry + 1)) = NULL;
	}
	atomic_set(&table->used, 0);
}
