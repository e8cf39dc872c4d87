/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the module's answers in place. */
#ifndef PAGECACHETOP_RECORDS_H
#define PAGECACHETOP_RECORDS_H

#include "../module/protocol.h"
#include "lib/lib.h"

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

/* Whether it belongs to the inode before it. */
static inline bool is_about_inode(const struct pct_record *head)
{
	return head->type == PCT_REC_CHARGE || head->type == PCT_REC_CGROUP ||
	       head->type == PCT_REC_RANGE;
}

enum page_state {
	PAGE_DIRTY	= BIT(0),
	PAGE_WRITEBACK	= BIT(1),
	PAGE_MAPPED	= BIT(2),
	PAGE_LOCKED	= BIT(3),
	PAGE_ACTIVE	= BIT(4),
};

unsigned int range_state(const struct pct_range_record *range);
/* False while it is being read, if that failed, or if only some of its blocks were written. */
bool range_is_read(const struct pct_range_record *range);

/* Whether the pages of @use lie in their chunk. */
static inline bool sample_is_sound(const struct pct_sample *use)
{
	return use->kind == PCT_USE_TRUNCATE ||
	       (use->kind == PCT_USE_TOO_LARGE && use->depth < 64) ||
	       (use->kind < PCT_NR_USE_KINDS && use->nr && use->extent <= PCT_CHUNK_PAGES &&
		use->index % PCT_CHUNK_PAGES + use->nr <= use->extent);
}

#endif
