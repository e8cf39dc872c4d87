/* SPDX-License-Identifier: GPL-2.0 */
/* The pages that are in the sample. Each has a small number, by which every cache knows it. */
#ifndef PAGECACHETOP_SAMPLE_H
#define PAGECACHETOP_SAMPLE_H

#include "../module/protocol.h"
#include "lib/lib.h"

#define CACHES_MAX	64
/* The numbers below it are the heads of a cache's lists. */
#define FIRST_PAGE	4

struct sampled_file {
	UT_hash_handle hh;
	uint64_t id;
	struct chunk *chunks;
	/* In each cache, by how many its faults have missed more than they have hit. */
	uint16_t fault_misses[CACHES_MAX];
};

struct chunk {
	UT_hash_handle hh;
	struct chunk_key {
		uint64_t file, number;
	} key;
	struct sampled_file *file;
	struct chunk *next;			/* of the same file */
	uint8_t depth, extent;			/* as in a sample */
	uint32_t pages[PCT_CHUNK_PAGES];	/* 0 for one that no cache has had */
};

struct sampled_page {
	uint32_t next_free;
	/* While not 0, it is mapped out of our sight, and takes room in every cache. */
	uint8_t held_sweeps;
	bool used, unseen;
	/* It is held because unmapping it would cost a process too much. */
	bool throttled;
	/* A fault on another page of its folio has mapped it. */
	bool maybe_used;
};

/* Start from zero, and call sample_open(). */
struct sample {
	/* One chunk in 2 to the power of this is in it, so each page stands for that many. */
	unsigned int level;
	struct sampled_file *files;
	struct chunk *chunks;
	struct sampled_page *pages;
	uint32_t capacity, end, first_free;	/* no page has had the number @end yet */
	uint32_t count, held;
};

/* Called for a page before its number is given up. */
typedef void (*forget_fn)(void *data, uint32_t page);

void sample_open(struct sample *sample, uint32_t pages);
void sample_close(struct sample *sample);

/* Makes the chunk if @make, or else may return NULL. */
struct chunk *sample_chunk(struct sample *sample, const struct pct_sample *use, bool make);
uint32_t sample_new_page(struct sample *sample);

static inline uint32_t chunk_page(struct sample *sample, struct chunk *chunk, unsigned int offset)
{
	return chunk->pages[offset] ?: (chunk->pages[offset] = sample_new_page(sample));
}

void sample_truncate(struct sample *sample, const struct pct_sample *use, forget_fn fn, void *data);
/* Raises the level by one. */
void sample_halve(struct sample *sample, forget_fn fn, void *data);

/* The standard error, in real pages, where it puts a part of the work at @pages. */
uint64_t sample_error(const struct sample *sample, uint64_t pages);

#endif
