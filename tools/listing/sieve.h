/* SPDX-License-Identifier: GPL-2.0 */
/* --include, --exclude, --max-file-size and --range. */
#ifndef PAGECACHETOP_SIEVE_H
#define PAGECACHETOP_SIEVE_H

#include "sys/sys.h"

struct sieve {
	struct strlist include, exclude;
	uint64_t max_size;
	struct extent range;		/* bytes */
};

#define SIEVE_OPEN	{ .max_size = UINT64_MAX, .range = { 0, UINT64_MAX } }

/* Once the options are read. @range may be NULL. Ends the tool if one of them is wrong. */
void sieve_prepare(struct sieve *sieve, const char *range);

/* For these two, @sieve may be NULL. */
static inline bool sieve_has_globs(const struct sieve *sieve)
{
	return sieve && (sieve->include.count || sieve->exclude.count);
}

static inline bool sieve_has_range(const struct sieve *sieve)
{
	return sieve && extent_length(sieve->range) != UINT64_MAX;
}

/* The pages of a file of @size bytes that have some of the range. */
static inline struct extent sieve_pages(const struct sieve *sieve, uint64_t size)
{
	return extent_pages(extent_intersect(sieve->range, (struct extent){ 0, size }));
}

/* Of a file or directory at @path, under @place, which is NULL for the whole machine. */
bool sieve_excludes(const struct sieve *sieve, const struct user_path *place, const char *path);
/* Of a file. One with no @path matches no glob. */
bool sieve_takes(const struct sieve *sieve, const struct user_path *place, const char *path);

#endif
