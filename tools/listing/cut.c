// SPDX-License-Identifier: GPL-2.0
/* Rewrites the records of a listing as if each file were only a range of itself. */
#include "listing/listing.h"

struct charges {
	struct pct_charge_record *at;
	size_t count, capacity;
};

static struct pct_charge_record *charge_of(struct charges *charges, uint64_t cgroup)
{
	for (size_t i = 0; i < charges->count; i++)
		if (charges->at[i].cgroup == cgroup)
			return &charges->at[i];
	charges->at = grow(charges->at, charges->count, &charges->capacity, sizeof(*charges->at));
	charges->at[charges->count] = (struct pct_charge_record){
		.head = { .type = PCT_REC_CHARGE, .size = sizeof(*charges->at) },
		.cgroup = cgroup, .evicted = UNKNOWN,
	};
	return &charges->at[charges->count++];
}

static void add_pages(struct charges *charges, const struct pct_range_record *range, uint64_t pages)
{
	struct pct_charge_record *charge = charge_of(charges, range->cgroup);
	const unsigned int state = range_state(range);

	charge->nrpages += pages;
	charge->dirty += state & PAGE_DIRTY ? pages : 0;
	charge->writeback += state & PAGE_WRITEBACK ? pages : 0;
	charge->mapped += state & PAGE_MAPPED ? pages : 0;
	charge->locked += state & PAGE_LOCKED ? pages : 0;
	charge->active += state & PAGE_ACTIVE ? pages : 0;
}

static void recount(struct listing *listing, struct entry *entry, struct extent part,
		    struct charges *charges)
{
	const struct pct_range_record *range = NULL;
	const size_t size = entry->inode->head.size;
	uint64_t total = 0;
	char *copy;

	charges->count = 0;
	while ((range = entry_next_range(listing, entry, range))) {
		const struct extent run = { range->index, range->index + range->len };
		const uint64_t pages = extent_length(extent_intersect(run, part));

		if (pages)
			add_pages(charges, range, pages);
		total += pages;
	}
	/* A zeroed head ends the charges. */
	copy = listing_alloc(listing, size + charges->count * sizeof(*charges->at) +
					      sizeof(struct pct_record));
	entry->inode = memcpy(copy, entry->inode, size);
	entry->inode->nrpages = total;
	if (total)
		memcpy(copy + size, charges->at, charges->count * sizeof(*charges->at));
}

void listing_cut(struct listing *listing)
{
	struct charges charges = {};

	for (struct entry *entry = listing->entries; entry < listing->entries + listing->count;
	     entry++) {
		const uint64_t size = entry->inode->size;
		const struct extent part = sieve_pages(listing->sieve, size);

		/* Without the module, a scan has counted no other pages. */
		if (listing->channel)
			recount(listing, entry, part, &charges);
		entry->inode->size = bytes_in_pages(part, size);
		entry->inode->beyond = 0;
	}
	free(charges.at);
}
