/* SPDX-License-Identifier: GPL-2.0 */
/* The files of a listing, added up. */
#ifndef PAGECACHETOP_ROLLUP_H
#define PAGECACHETOP_ROLLUP_H

#include "listing/listing.h"
#include "output/columns.h"

static inline void row_set_amounts(struct row *row, const struct amounts *amounts)
{
	row->cached = amounts->cached;
	row->size = amounts->size;
	row->dirty = amounts->dirty;
	row->writeback = amounts->writeback;
	row->mapped = amounts->mapped;
	row->locked = amounts->locked;
	row->active = amounts->active;
	row->evicted = amounts->evicted;
	row->files = amounts->files;
	row->span = amounts->span;
	row->within = amounts->within;
}

struct subtotal;

/* Start from zero. The listing must outlast it. */
struct rollup {
	struct subtotal **all;
	size_t count, capacity;
	struct subtotal *by_key;
	bool of_workloads;
	enum workload_kind kind;
	struct row row;
	char *text;
	size_t text_capacity;
};

/* As du(1) does: each directory down to @depth below its place, with all that is under it. */
void rollup_by_dir(struct rollup *rollup, const struct listing *listing, size_t depth);
/* One for each filesystem, however often it is mounted. */
void rollup_by_mount(struct rollup *rollup, const struct listing *listing);
/* Each page where it is charged, or in that one's ancestor at @depth, and not above as well. */
void rollup_by_cgroup(struct rollup *rollup, const struct listing *listing, size_t depth);
/* One has no name, and all that belongs to none. */
void rollup_by_workload(struct rollup *rollup, const struct listing *listing, enum workload_kind kind);

/* It lasts until the next call. */
struct row *rollup_row(struct rollup *rollup, size_t index);
void rollup_free(struct rollup *rollup);

#endif
