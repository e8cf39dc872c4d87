/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the module's answers in place. */
#ifndef PAGECACHETOP_RECORDS_H
#define PAGECACHETOP_RECORDS_H

#include "../module/protocol.h"
#include "base/util.h"

struct records {
	const char *at, *end;
};

/* @buffer is aligned to 8. */
static inline struct records records_in(const void *buffer, size_t size)
{
	return (struct records){ buffer, (const char *)buffer + size };
}

/*
 * The next record, or NULL at the end or at a damaged one: then @at is short of
 * @end. A record that is returned holds all of its type's struct, its strings
 * end inside it, and a cause is an enum pct_cause.
 */
const struct pct_record *records_try_next(struct records *records);

/* The same, but a damaged record ends the tool. */
const struct pct_record *records_next(struct records *records);

/* Whether the pages of @use lie in their chunk. */
static inline bool sample_is_sound(const struct pct_sample *use)
{
	return use->kind == PCT_USE_TRUNCATE ||
	       (use->kind == PCT_USE_TOO_LARGE && use->depth < 64) ||
	       (use->kind < PCT_NR_USE_KINDS && use->nr && use->extent <= PCT_CHUNK_PAGES &&
		use->index % PCT_CHUNK_PAGES + use->nr <= use->extent);
}

#endif
