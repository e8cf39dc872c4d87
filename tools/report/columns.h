/* SPDX-License-Identifier: GPL-2.0 */
/* The row that every table is made of, and the columns that can be read from it. */
#ifndef PAGECACHETOP_COLUMNS_H
#define PAGECACHETOP_COLUMNS_H

#include "base/util.h"

/* A view fills in the fields of its own columns. Sizes are bytes, and counts are pages. */
struct row {
	uint64_t lookups, hits, readahead, misses;
	uint64_t added, removed, dirtied, refaulted, wasted, lost;
	uint64_t cached, size, dirty, writeback, mapped, locked;
	uint64_t span, within;	/* the whole and the part of cached_ratio */
	uint64_t offset, length;
	uint64_t procs, files;
	uint64_t pid, dev, ino;
	const char *cause, *command, *state, *fstype, *holder, *charged_to;
	const char *cgroup, *mount, *dir, *file;
};

enum view_id {
	VIEW_FILE	= BIT(0),
	VIEW_PROCESS	= BIT(1),
	VIEW_CGROUP	= BIT(2),
	VIEW_EVICTION	= BIT(3),
	VIEW_LS_FILE	= BIT(4),
	VIEW_LS_DIR	= BIT(5),
	VIEW_LS_MOUNT	= BIT(6),
	VIEW_LS_CGROUP	= BIT(7),
	VIEW_MAP	= BIT(8),
	VIEW_CHECK	= BIT(9),
};

#define VIEWS_LOOKUP	(VIEW_FILE | VIEW_PROCESS | VIEW_CGROUP)
#define VIEWS_TOP	(VIEWS_LOOKUP | VIEW_EVICTION)
#define VIEWS_LS_GROUP	(VIEW_LS_DIR | VIEW_LS_MOUNT | VIEW_LS_CGROUP)
#define VIEWS_LS	(VIEW_LS_FILE | VIEWS_LS_GROUP)

enum column_type {
	/* Amounts: they sort largest first, and have a total. */
	COLUMN_BYTES,
	COLUMN_COUNT,
	COLUMN_RATIO,
	/* What a row is about: they sort in ascending order, and label a metric. */
	COLUMN_ID,
	COLUMN_DEV,
	COLUMN_TEXT,
	COLUMN_PATH,
};

struct column {
	const char *name;
	enum column_type type;
	unsigned int views;
	size_t offset;		/* in struct row; for a ratio, of the part */
	size_t whole;		/* for a ratio, the offset of the whole */
	/* The end of its metric's name, if it has one. A counter's ends in _total. */
	const char *metric;
	const char *help;
};

/* No view has more. */
#define COLUMNS_MAX	48

/* Ends with an entry that has no name. */
extern const struct column columns[];

/* The column of that name in one of @views, or NULL. */
const struct column *column_find(const char *name, unsigned int views);

static inline bool column_is_amount(const struct column *column)
{
	return column->type <= COLUMN_RATIO;
}

static inline bool column_is_text(const struct column *column)
{
	return column->type >= COLUMN_TEXT;
}

static inline uint64_t column_number(const struct column *column, const struct row *row)
{
	return *(const uint64_t *)((const char *)row + column->offset);
}

static inline const char *column_text(const struct column *column, const struct row *row)
{
	return *(const char *const *)((const char *)row + column->offset);
}

/* From 0 to 1, or negative if it is not known. */
double column_ratio(const struct column *column, const struct row *row);

#endif
