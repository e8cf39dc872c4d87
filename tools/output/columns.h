/* SPDX-License-Identifier: GPL-2.0 */
/* The row that every table is made of, and the columns that can be read from it. */
#ifndef PAGECACHETOP_COLUMNS_H
#define PAGECACHETOP_COLUMNS_H

#include "../module/protocol.h"
#include "lib/lib.h"

/* A view fills in the fields of its own columns. Sizes are bytes. */
struct row {
	uint64_t counts[PCT_NR_COUNTS];		/* in the module's units */
	uint64_t lookups, lost;			/* pages */
	uint64_t waited, longest;		/* nanoseconds */
	uint64_t waits;
	uint64_t before, cached, size, dirty, writeback, mapped, locked, active, evicted;
	uint64_t cache_size, loaded, limit;
	uint64_t span, within;	/* the whole and the part of cached_ratio */
	uint64_t offset, length;
	uint64_t procs, files;
	uint64_t pid, dev, ino;
	uint64_t time;		/* milliseconds since 1970 */
	const char *cause, *command, *state, *fstype, *holder, *charged_to;
	const char *container, *pod, *unit;
	const char *cgroup, *mount, *dir, *file, *cmdline;
	bool unseen_hits;	/* so hit_ratio is a lower bound */
	bool no_file;		/* and not one whose name is unknown */
};

/* Columns that views take together, so that a new one needs no change to them. */
enum family {
	FAMILY_USE	= BIT(0),	/* what tasks ask of the cache and add to it */
	FAMILY_REMOVAL	= BIT(1),
};

enum column_type {
	/* Amounts: they sort largest first, and have a total. */
	COLUMN_BYTES,
	COLUMN_COUNT,
	COLUMN_SECONDS,
	COLUMN_RATIO,
	COLUMN_EXACT,		/* true, unless a bool in the row says that there is more */
	/* The same in all rows of a report. */
	COLUMN_TIME,
	/* What a row is about: they sort in ascending order, and label a metric. */
	COLUMN_ID,
	COLUMN_EXTENT,		/* bytes */
	COLUMN_DEV,
	COLUMN_TEXT,
	COLUMN_PATH,
};

struct column {
	const char *name;
	enum column_type type;
	enum family family;	/* or 0 */
	bool in_pages;		/* the row has pages, and the column shows bytes */
	size_t offset;		/* in struct row; for a ratio, of the part */
	size_t whole;		/* for a ratio, the offset of the whole */
	/* The end of its metric's name, if it has one. A counter's ends in _total. */
	const char *metric;
	const char *help;
};

/* To end the list of a view that has cgroup or charged_to. */
#define WORKLOAD_COLUMNS	",container,pod,unit"

/* No view has more. */
#define COLUMNS_MAX	64

/* Ends with an entry that has no name. */
extern const struct column columns[];

/* A kind of table. Lists of columns are separated by commas, and may be NULL. */
struct view {
	const char *name;	/* its metrics are pagecachetop_<this>_... */
	const char *columns;	/* the default ones */
	const char *more;	/* the others, beside those of its families */
	/* Further ones. In CSV, --output-all has them last, so that the others keep their places. */
	const char *later;
	unsigned int families;
	const char *sort;	/* NULL keeps the rows in their order */
	const char *totals;	/* in the total even if not selected */
	const char *labels;	/* on a metric even if not selected */
	/* Its rows are alternatives, and no parts of a whole: they have no total, and no "other". */
	bool alternatives;
};

/* The column of that name, or NULL. */
const struct column *column_find(const char *name);
bool column_is_listed(const struct column *column, const char *list);
bool view_has(const struct view *view, const struct column *column);

static inline bool column_is_amount(const struct column *column)
{
	return column->type <= COLUMN_EXACT;
}

static inline bool column_is_label(const struct column *column)
{
	return column->type >= COLUMN_ID;
}

static inline bool column_is_text(const struct column *column)
{
	return column->type >= COLUMN_TEXT;
}

static inline uint64_t column_number(const struct column *column, const struct row *row)
{
	const void *at = (const char *)row + column->offset;
	uint64_t number = column->type == COLUMN_EXACT ? !*(const bool *)at : *(const uint64_t *)at;

	return column->in_pages && number != UNKNOWN ? number * page_size() : number;
}

static inline const char *column_text(const struct column *column, const struct row *row)
{
	return *(const char *const *)((const char *)row + column->offset);
}

/* From 0 to 1, or negative if it is not known. */
double column_ratio(const struct column *column, const struct row *row);

#endif
