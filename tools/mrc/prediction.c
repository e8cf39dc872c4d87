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
/* If more than this share of the accesses miss at the needed size, it is only a lower bound. */
#define MISSED_SHARE	0.05
/* A workload is idle below so many pages a second, unless that is this share of its cache. */
#define IDLE_PAGES	100
#define IDLE_SHARE	0.01
/* Fewer sampled accesses than this say nothing. */
#define ACCESSES_MIN	16
/* The kernel's memory for each file that a command opens. */
#define FILE_BYTES	1536

const struct view size_view = {
	.name = "size", .columns = "cache_size,hit_ratio,loaded",
	.more = "hit_ratio_exact,waited,limit", .later = "time",
	.labels = "cache_size", .alternatives = true,
};

/* One prediction, while it is being made. */
struct work {
	struct prediction *prediction;
	const struct curve *curve;
	const struct measurement *real;
	double target;
	struct row charges;		/* what limit_for_cache() needs */
	struct row grid[CACHES_MAX];	/* smallest first; the last is the infinite cache */
	size_t count;
};

/*
 * Scales @count up for the accesses that were not sampled. The @firsts do not scale with them, as a
 * page has only one first access, but the real cache has counted those as @real_firsts.
 */
static uint64_t extrapolate(const struct work *work, uint64_t count, uint64_t firsts,
			    uint64_t real_firsts)
{
	const double scale = 1 + work->real->now.unsampled, accesses = work->curve->estimate.accesses;
	const double all_firsts = MAX(firsts, MIN(real_firsts, firsts * scale));

	if (scale == 1 || accesses <= firsts)
		return count + all_firsts - firsts;
	return all_firsts +
	       sub_or_zero(count, firsts) * (accesses * scale - all_firsts) / (accesses - firsts);
}

/*
 * A few pages can get most of the accesses, and whether they are sampled is chance. But they always
 * hit. So the sample gives only the lookups that are not hits, and the exact counters give the
 * total.
 */
static struct row make_row(const struct work *work, const struct point *point)
{
	const struct real_counts *real = &work->real->now;
	const struct cache_counts *infinite = &work->curve->caches[INFINITE].counts;
	const uint64_t lookups = real->lookups - real->faults +
				 extrapolate(work, work->curve->estimate.faults, 0, 0);
	const uint64_t cold = extrapolate(work, point->counts.cold, infinite->cold,
					  sub_or_zero(real->lookups - real->hits, real->refaulted));
	const uint64_t loaded = extrapolate(work, point->counts.loaded, infinite->loaded,
					    sub_or_zero(real->loaded, real->refaulted));
	struct row row = unknown_row;

	row.cache_size = point->size * page_size();
	row.unseen_hits = real->faults;
	row.limit = limit_for_cache(&work->charges, row.cache_size);
	if (!point->known)
		return row;
	row.lookups = lookups;
	row.hits = sub_or_zero(lookups, cold);
	row.loaded = loaded * page_size();
	if (work->real->waited_for)
		row.waited = work->real->waited / work->real->waited_for * loaded;
	return row;
}

static size_t make_rows(const struct work *work, struct row *rows,
			size_t (*get_points)(const struct curve *curve, struct point *points))
{
	struct point points[CACHES_MAX];
	const size_t count = work->real->now.lookups ? get_points(work->curve, points) : 0;

	for (size_t i = 0; i < count; i++)
		rows[i] = make_row(work, &points[i]);
	return count;
}

/* The bytes that a cache may load beyond the @unavoidable ones, and still be enough. */
static double tolerated(const struct work *work, uint64_t unavoidable)
{
	return EXTRA_OF_LOADED * unavoidable +
	       EXTRA_OF_TOUCHED * work->prediction->totals.touched * page_size();
}

/* How far a size is from the target. The size is enough unless this is positive. */
static double deficit(const struct work *work, size_t step)
{
	const struct row *row = &work->grid[step];
	const uint64_t unavoidable = work->grid[work->count - 1].loaded;

	if (work->target >= 0)
		return row->lookups ? work->target * row->lookups - row->hits : 1;
	return (double)row->loaded - unavoidable - tolerated(work, unavoidable);
}

/* The gain for each byte of cache between the previous step and @step. */
static double slope_below(const struct work *work, size_t step)
{
	return (deficit(work, step - 1) - deficit(work, step)) /
	       (work->grid[step].cache_size - work->grid[step - 1].cache_size);
}

/*
 * An underestimate can land on the wrong side of a cliff. So the size is interpolated between two
 * steps only where the curve is not getting steeper. Twice the sampling error is added, and so are
 * the pages that may have been accessed unseen.
 */
static void find_needed_size(const struct work *work, struct row *row)
{
	size_t least = work->count;
	uint64_t pages;

	while (least && deficit(work, least - 1) <= 0)
		least--;
	row->bound_kind = !least && work->count > 1 ? BOUND_UPPER : BOUND_NONE;
	if (least == work->count)
		return;
	row->needed = work->grid[least].cache_size;
	if (least > 1 && slope_below(work, least) <= STEEPER * slope_below(work, least - 1))
		row->needed += deficit(work, least) / slope_below(work, least);
	pages = pages_in(row->needed);
	row->needed = page_size() * (pages + 2 * sample_error(&work->curve->sample, pages) +
				     work->prediction->totals.maybe_used);
}

/* With no cache, every lookup misses. The last point gets the same margin as the need. */
static void make_points(const struct work *work, struct workload_need *need)
{
	const struct row *grid = work->grid;
	const uint64_t lookups = work->curve->estimate.scanned + work->curve->estimate.not_scanned;

	need->points[0].loaded = MAX(extrapolate(work, lookups, 0, 0) * page_size(), grid->loaded);
	for (size_t i = 0; i < work->count; i++)
		need->points[i + 1] = (struct need_point){ grid[i].cache_size, grid[i].loaded };
	need->nr_points = work->count + 1;
	if (need->row.needed != UNKNOWN)
		need->points[work->count].size = MAX(need->points[work->count].size, need->row.needed);
}

/* Whether the workload did too little to show what it needs, or is still reading its data in. */
static bool is_untested(const struct work *work, const struct workload_need *need)
{
	const struct real_counts *real = &work->real->now;
	const uint64_t accesses = work->curve->estimate.accesses;
	const unsigned int level = work->curve->sample.level;

	if (real->lookups + real->dirtied <=
	    MIN(IDLE_PAGES * real->seconds, IDLE_SHARE * real->cached / page_size()))
		return true;
	return need->nr_points && work->target < 0 &&
	       ((level && accesses >> level < ACCESSES_MIN) ||
		work->prediction->totals.new_once > MISSED_SHARE * accesses ||
		need_loaded(need, need->row.needed) - work->grid[work->count - 1].loaded >
		MISSED_SHARE * (real->lookups * page_size() + work->grid[work->count - 1].loaded));
}

/*
 * The model starts empty, but the real cache does not. A workload that refaults what reclaim keeps
 * evicting needs more than it has. And until the model has settled, the pages that it has yet to
 * see may be all that are cached, or for such a workload, all of its files.
 */
static void consult_real_cache(const struct work *work, struct workload_need *need)
{
	const struct real_counts *real = &work->real->now;
	const uint64_t refaulted = MIN(real->refaulted, real->lost) * page_size();
	const uint64_t new_data = sub_or_zero(real->loaded, real->refaulted) * page_size();
	const bool is_short = refaulted > tolerated(work, new_data);
	struct need_point *last = &need->points[need->nr_points - 1];
	struct row *row = &need->row;
	const uint64_t estimate = row->needed + work->prediction->totals.unobserved * page_size();

	if (is_short && row->needed <= real->cached) {
		row->needed = real->cached + pages_in(MIN(refaulted, real->cached / 4)) * page_size();
		row->bound_kind = BOUND_LOWER;
	}
	if (row->unsettled) {
		row->unobserved = sub_or_zero(MIN(estimate, is_short ? real->file_bytes : real->cached),
					      row->needed) & -page_size();
		if (row->unobserved && row->bound_kind != BOUND_UNTESTED)
			row->bound_kind = BOUND_NONE;
	}
	if (row->needed + row->unobserved > last->size)
		need->points[need->nr_points++] = (struct need_point){
			row->needed + row->unobserved, MIN(new_data, last->loaded),
		};
}

/* What the real cache loaded again is what a larger one avoids, but for the tolerance. */
static void find_savings(const struct work *work, struct workload_need *need)
{
	const struct real_counts *real = &work->real->now;
	const double cost = work->real->waited / work->real->waited_for / page_size();
	uint64_t unavoidable;
	double avoided;

	need->row.miss_cost = cost * (1 << 20);
	need->row.saves = 0;
	if (!work->count)
		return;
	unavoidable = work->grid[work->count - 1].loaded;
	avoided = MAX(real->refaulted * page_size(), sub_or_zero(real->loaded * page_size(), unavoidable)) -
		  MAX(need_loaded(need, need->row.needed) - unavoidable, 0);
	need->row.saves = cost * MAX(avoided, 0) / real->seconds;
}

static void make_need(const struct work *work, struct workload_need *need)
{
	const struct access_stats *estimate = &work->curve->estimate;
	const struct real_counts *real = &work->real->now;
	const bool is_service = !work->real->of_command;
	const uint64_t held = work->prediction->totals.held;
	struct row *row = &need->row;

	*need = (struct workload_need){ unknown_row };
	row->cached = real->cached;
	row->other_memory = work->charges.other_memory;
	row->unobserved = 0;
	row->unsettled = !work->real->of_command &&
			 estimate->warm_first_accesses > UNSETTLED_SHARE * estimate->accesses;
	row->least = page_size() * (held + MAX(LEAST_PAGES, 2 * estimate->scan_window));
	find_needed_size(work, row);
	if (work->count)
		make_points(work, need);
	else
		row->needed = held * page_size();
	if (is_service && is_untested(work, need))
		row->bound_kind = BOUND_UNTESTED;
	if (work->real->waited_for)
		find_savings(work, need);
	if (work->count && is_service && work->target < 0 && real->cached != UNKNOWN)
		consult_real_cache(work, need);
	/* A writer needs room for a second of its writes. */
	row->room = MAX(row->least + page_size() * (uint64_t)(real->dirtied / MAX(real->seconds, 1)),
			row->needed);
	if (row->bound_kind == BOUND_UNTESTED && real->cached != UNKNOWN)
		row->room = MAX(row->room, real->cached);
}

void prediction_make(struct prediction *prediction, const struct curve *curve,
		     const struct measurement *real, double target)
{
	const uint64_t files = (uint64_t)HASH_COUNT(curve->sample.files) << curve->sample.level;
	struct work work = { prediction, curve, real, target, {
		.cached = real->of_command ? 0 : real->now.cached, .other_memory = real->other_memory,
	} };

	if (real->of_command)
		add_known(&work.charges.other_memory, MIN(files, curve->peak) * FILE_BYTES);
	prediction->totals = curve_totals(curve);
	prediction->count = make_rows(&work, prediction->rows,
				      curve->nr_chosen ? curve_chosen : curve_default_points);
	work.count = make_rows(&work, work.grid, curve_grid);
	prediction->measured = (struct row){
		.lookups = real->now.lookups, .hits = real->now.hits,
		.unseen_hits = real->now.faults, .loaded = real->now.loaded * page_size(),
	};
	make_need(&work, &prediction->need);
	prediction->measured.limit = limit_for_cache(&work.charges, prediction->need.row.needed +
								    prediction->need.row.unobserved);
}
