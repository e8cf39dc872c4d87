// SPDX-License-Identifier: GPL-2.0
#include "mrc/cache.h"

/*
 * By default, a size is enough if it loads no more than the infinite cache, plus these shares of
 * what that cache loads and of all the data that was touched.
 */
#define EXTRA_OF_LOADED	0.05
#define EXTRA_OF_TOUCHED	0.01
/* A curve whose slope grows by this factor may have a cliff. */
#define STEEPER		1.25
/* First accesses distort a report if they are more than this share of all accesses. */
#define UNSETTLED_SHARE	0.01

/*
 * A cgroup at its limit has memory that the cache cannot use: the per-CPU precharges, and what the
 * last reclaim pass freed. The kernel also needs memory for each cached page, and for each file
 * that a command opens.
 */
#define SLACK_PAGES	128
#define PAGE_OVERHEAD	32
#define FILE_BYTES	1536

const struct view size_view = {
	.name = "size", .columns = "cache_size,hit_ratio,loaded",
	.more = "hit_ratio_exact,waited,limit", .later = "time",
	.labels = "cache_size", .alternatives = true,
};

static uint64_t limit_for(const struct curve *curve, const struct measurement *real, uint64_t size)
{
	const uint64_t files = (uint64_t)HASH_COUNT(curve->sample.files) << curve->sample.level;
	const uint64_t charged =
		real->of_command || real->cached == UNKNOWN ? 0 : MIN(real->cached, size);
	uint64_t limit = real->other_memory;

	add_known(&limit, size);
	add_known(&limit, (size - charged) / PAGE_OVERHEAD + SLACK_PAGES * page_size());
	add_known(&limit, real->of_command ? MIN(files, curve->peak) * FILE_BYTES : 0);
	return limit == UNKNOWN ? UNKNOWN : pages_in(limit) * page_size();
}

/* Scales @count up for lost samples, except for the @firsts: a page has only one first access. */
static uint64_t extrapolate(const struct measurement *real, uint64_t count, uint64_t firsts)
{
	return count + (uint64_t)((count - MIN(firsts, count)) * real->unsampled);
}

/*
 * A few pages can get most of the accesses, and whether they are sampled is chance. But they always
 * hit. So the sample gives only the lookups that are not hits, and the exact counters give the
 * total.
 */
static struct row make_row(const struct curve *curve, const struct measurement *real,
			   const struct point *point)
{
	const uint64_t lookups = real->lookups - real->faults +
				 extrapolate(real, curve->estimate.faults, 0);
	const struct cache_counts *infinite = &curve->caches[INFINITE].counts;
	const uint64_t cold = extrapolate(real, point->counts.cold, infinite->cold);
	const uint64_t loaded = extrapolate(real, point->counts.loaded, infinite->loaded);
	struct row row = {
		.cache_size = point->size * page_size(), .unseen_hits = real->faults,
		.lookups = UNKNOWN, .loaded = UNKNOWN, .waited = UNKNOWN,
	};

	row.limit = limit_for(curve, real, row.cache_size);
	if (!point->known)
		return row;
	row.lookups = lookups;
	row.hits = lookups - MIN(cold, lookups);
	row.loaded = loaded * page_size();
	if (real->total_misses && real->total_loaded)
		row.waited = (double)real->total_waited / real->total_loaded * loaded;
	return row;
}

static size_t make_rows(struct row *rows, const struct curve *curve, const struct measurement *real,
			size_t (*get_points)(const struct curve *curve, struct point *points))
{
	struct point points[CACHES_MAX];
	const size_t count = real->lookups ? get_points(curve, points) : 0;

	for (size_t i = 0; i < count; i++)
		rows[i] = make_row(curve, real, &points[i]);
	return count;
}

/* How far a size is from the target. The size is enough unless this is positive. */
static double deficit(const struct prediction *prediction, size_t step)
{
	const struct row *row = &prediction->grid[step];
	const struct row *infinite = &prediction->grid[prediction->grid_count - 1];

	if (prediction->target >= 0)
		return row->lookups ? prediction->target * row->lookups - row->hits : 1;
	return row->loaded - (1 + EXTRA_OF_LOADED) * infinite->loaded -
	       EXTRA_OF_TOUCHED * prediction->touched;
}

/* The gain for each byte of cache between the previous step and @step. */
static double slope_below(const struct prediction *prediction, size_t step)
{
	return (deficit(prediction, step - 1) - deficit(prediction, step)) /
	       (prediction->grid[step].cache_size - prediction->grid[step - 1].cache_size);
}

/*
 * An underestimate can land on the wrong side of a cliff. So the size is interpolated between two
 * steps only where the curve is not getting steeper. Twice the sampling error is added, and so are
 * the pages that may have been accessed unseen.
 */
static void find_needed_size(struct prediction *prediction, const struct curve *curve,
			     const struct measurement *real)
{
	size_t least = prediction->grid_count;

	while (least && deficit(prediction, least - 1) <= 0)
		least--;
	prediction->at_most = !least && prediction->grid_count > 1;
	prediction->needed = UNKNOWN;
	prediction->needed_limit = UNKNOWN;
	if (least == prediction->grid_count)
		return;
	prediction->needed = prediction->grid[least].cache_size;
	if (least > 1 &&
	    slope_below(prediction, least) <= STEEPER * slope_below(prediction, least - 1))
		prediction->needed += deficit(prediction, least) / slope_below(prediction, least);
	prediction->needed = pages_in(prediction->needed);
	prediction->needed +=
		2 * sample_error(&curve->sample, prediction->needed) + curve_maybe_used(curve);
	prediction->needed *= page_size();
	prediction->needed_limit = limit_for(curve, real, prediction->needed);
}

void prediction_make(struct prediction *prediction, const struct curve *curve,
		     const struct measurement *real, double target)
{
	prediction->count = make_rows(prediction->rows, curve, real,
				      curve->nr_chosen ? curve_chosen : curve_default_points);
	prediction->grid_count = make_rows(prediction->grid, curve, real, curve_grid);
	prediction->measured = (struct row){
		.lookups = real->lookups, .hits = real->hits,
		.unseen_hits = real->faults, .loaded = real->loaded * page_size(),
	};
	prediction->touched = curve_touched(curve) * page_size();
	prediction->throttled = curve_throttled(curve) * page_size();
	prediction->cached = real->cached;
	prediction->target = target;
	prediction->settled =
		real->of_command ||
		curve->estimate.warm_first_accesses <= UNSETTLED_SHARE * curve->estimate.accesses;
	find_needed_size(prediction, curve, real);
}

char *prediction_summary(const struct prediction *prediction, bool exact)
{
	char size[NUMBER_MAX], needed[2 * NUMBER_MAX], limit[2 * NUMBER_MAX] = "";
	char cached[2 * NUMBER_MAX] = "";
	const char *unsettled = prediction->settled ? "" : "; not settled yet";

	if (prediction->cached != UNKNOWN)
		sprintf(cached, "; has %s", format_bytes(size, prediction->cached, exact));
	if (prediction->needed == UNKNOWN)
		return xasprintf("no cache gives it a hit ratio of %g%%%s%s",
				 100 * prediction->target, cached, unsettled);
	sprintf(needed, "%s %s", prediction->at_most ? "at most" : "about",
		format_bytes(size, prediction->needed, exact));
	if (prediction->needed_limit != UNKNOWN)
		sprintf(limit, " (memory.max %s)",
			format_bytes(size, prediction->needed_limit, exact));
	return xasprintf("needs %s of cache%s%s%s", needed, limit, cached, unsettled);
}
