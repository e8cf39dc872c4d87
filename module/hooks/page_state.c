// SPDX-License-Identifier: GPL-2.0
/*
 * Two state bits for each page frame, which distinguish a hit from the first use of a page that
 * was read ahead. The kernel's own flags cannot do that, because they are per folio.
 *
 * The bits exist while the hooks are attached. They start as PCT_PAGE_USED, which is right for
 * pages that were cached earlier. A hit only reads them. Hooks take no lock, so nothing that
 * they may have seen is freed until they are detached.
 */
#include <linux/ioport.h>
#include <linux/log2.h>
#include <linux/memory.h>
#include <linux/mutex.h>
#include <linux/overflow.h>
#include <linux/pfn.h>
#include <linux/sched.h>

#include "hooks/page_state.h"
#include "lib/alloc.h"

#define CHUNK_BYTES	(PCT_STATE_CHUNK_PAGES * PCT_STATE_BITS / BITS_PER_BYTE)

static struct pct_state_map empty_map __read_mostly;
struct pct_state_map *pct_state_map __read_mostly = &empty_map;

/* Serializes growing the map. It nests inside the memory hotplug locks. */
static DEFINE_MUTEX(grow_lock);

static int grow_directory(unsigned long nr_chunks)
{
	struct pct_state_map *larger;

	lockdep_assert_held(&grow_lock);
	if (nr_chunks <= pct_state_map->nr_chunks)
		return 0;
	/* Double the size, so that the old directories never add up to more than this one. */
	nr_chunks = roundup_pow_of_two(nr_chunks);
	larger = pct_zalloc(struct_size(larger, chunks, nr_chunks), PCT_MEM_STATES);
	if (!larger)
		return -ENOMEM;
	larger->nr_chunks = nr_chunks;
	larger->smaller = pct_state_map;
	memcpy(larger->chunks, pct_state_map->chunks,
	       flex_array_size(larger, chunks, pct_state_map->nr_chunks));
	/* Pairs with pct_state_map_get(). */
	smp_store_release(&pct_state_map, larger);
	return 0;
}

static int add_chunk(unsigned long index)
{
	unsigned long *chunk;

	lockdep_assert_held(&grow_lock);
	if (pct_state_map->chunks[index])
		return 0;
	chunk = pct_zalloc(CHUNK_BYTES, PCT_MEM_STATES);
	if (!chunk)
		return -ENOMEM;
	/* Pairs with pct_state_chunk(). */
	smp_store_release(&pct_state_map->chunks[index], chunk);
	return 0;
}

static int cover(unsigned long first_pfn, unsigned long last_pfn)
{
	unsigned long i, last = last_pfn >> PCT_STATE_CHUNK_SHIFT;
	int err;

	mutex_lock(&grow_lock);
	err = grow_directory(last + 1);
	for (i = first_pfn >> PCT_STATE_CHUNK_SHIFT; i <= last && !err; i++) {
		err = add_chunk(i);
		cond_resched();
	}
	mutex_unlock(&grow_lock);
	return err;
}

static int cover_resource(struct resource *ram, void *unused)
{
	return cover(PFN_DOWN(ram->start), PFN_DOWN(ram->end));
}

/* Never block memory from coming online. Pages with no state bits increment pct_doubtful. */
static int on_memory_change(struct notifier_block *block, unsigned long action, void *arg)
{
	const struct memory_notify *range = arg;

	if (action == MEM_GOING_ONLINE)
		cover(range->start_pfn, range->start_pfn + range->nr_pages - 1);
	return NOTIFY_OK;
}

static struct notifier_block memory_notifier = { .notifier_call = on_memory_change };

/*
 * Covers what /proc/iomem calls System RAM. A node's span is not usable, because it includes
 * holes and device memory. RAM is listed in /proc/iomem before it can come online, so by
 * registering the notifier first we miss none.
 *
 * Hooks may be running. Call pct_state_map_destroy() afterwards, even on failure.
 */
int pct_state_map_create(void)
{
	might_sleep();
	return register_memory_notifier(&memory_notifier) ?:
	       walk_iomem_res_desc(IORES_DESC_NONE, IORESOURCE_SYSTEM_RAM | IORESOURCE_BUSY,
				   0, U64_MAX, NULL, cover_resource);
}

/* No hook may be running. */
void pct_state_map_destroy(void)
{
	unsigned long i;

	unregister_memory_notifier(&memory_notifier);
	for (i = 0; i < pct_state_map->nr_chunks; i++) {
		pct_free(pct_state_map->chunks[i], CHUNK_BYTES, PCT_MEM_STATES);
		cond_resched();
	}
	while (pct_state_map != &empty_map) {
		struct pct_state_map *map = pct_state_map;

		pct_state_map = map->smaller;
		pct_free(map, struct_size(map, chunks, map->nr_chunks), PCT_MEM_STATES);
	}
}

/* Returns how many of the @nr frames from @pfn share its word, and sets *@mask to their bits. */
static __always_inline unsigned long span(unsigned long pfn, unsigned long nr,
					  unsigned long *mask)
{
	nr = min(nr, PCT_STATES_PER_WORD - pfn % PCT_STATES_PER_WORD);
	*mask = ~0UL >> (BITS_PER_LONG - nr * PCT_STATE_BITS) << pct_state_shift(pfn);
	return nr;
}

bool pct_states_all_used(unsigned long pfn, unsigned long nr)
{
	unsigned long n, mask;

	for (; nr; pfn += n, nr -= n) {
		const unsigned long *chunk = pct_state_chunk(pct_state_map_get(), pfn);

		n = span(pfn, nr, &mask);
		if (chunk && (READ_ONCE(chunk[pct_state_index(pfn)]) & mask))
			return false;
	}
	return true;
}

unsigned long pct_states_set_many(unsigned long pfn, unsigned long nr, enum pct_page_state state)
{
	unsigned long n, mask, old, unused = 0;

	for (; nr; pfn += n, nr -= n) {
		n = span(pfn, nr, &mask);
		old = pct_states_exchange(pfn, mask, state);
		if (old)
			unused += hweight_long(old & PCT_STATE_LOW_BITS);
	}
	return unused;
}
