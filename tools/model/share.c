// SPDX-License-Identifier: GPL-2.0
/*
 * Divides memory so that all workloads together wait least (utility-based partitioning, MICRO '06).
 * Each step gives more to the workload that gains most for each byte. It looks at every point ahead
 * on each curve, so a cliff is crossed in one step or not at all.
 */
#include "model/needs.h"

/* A step that only a few pages are left for would gain nothing but sampling noise. */
#define STEP_PAGES_MIN	16

struct claimant {
	struct workload_need *need;
	uint64_t cache;
};

static uint64_t limit_of(const struct claimant *claimant, uint64_t cache)
{
	return limit_for_cache(&claimant->need->row, cache);
}

/* Returns the bytes that the step took of @left, which is 0 if no workload can gain. */
static uint64_t take_best_step(struct claimant *all, size_t count, uint64_t left, double usual_cost)
{
	const uint64_t most = left - left / 16;
	struct claimant *best = NULL;
	uint64_t best_size = 0;
	double best_gain = 0;

	for (struct claimant *at = all; at < all + count && most >= STEP_PAGES_MIN * page_size();
	     at++) {
		const struct workload_need *need = at->need;
		/* A workload whose readahead has hidden every miss would still wait with less. */
		const double cost = need->row.miss_cost == UNKNOWN ? usual_cost :
				    MAX(need->row.miss_cost, usual_cost / 100);

		for (size_t i = 0; i < need->nr_points; i++) {
			const uint64_t size = MIN(need->points[i].size, at->cache + most);
			const double gain = size <= at->cache ? 0 : cost / (size - at->cache) *
				(need_loaded(need, at->cache) - need_loaded(need, size));

			if (gain > best_gain) {
				best = at;
				best_size = size;
				best_gain = gain;
			}
		}
	}
	if (!best)
		return 0;
	left = limit_of(best, best_size) - limit_of(best, best->cache);
	best->cache = best_size;
	return left ?: 1;
}

uint64_t needs_divide(struct needs *needs, uint64_t total)
{
	struct claimant *all __autofree = xcalloc(needs->map.count + 1, sizeof(*all));
	const uint64_t base = LEAST_PAGES * page_size();
	double costs = 0, timed = 0, rooms = 0, extras = 1;
	uint64_t least = 0, left = total, taken;
	size_t count = 0;

	for (size_t i = 0; i < needs->map.count; i++) {
		const struct row *row = &need_at(needs, i)->row;

		if (row->limit == UNKNOWN)
			continue;
		all[count++] = (struct claimant){ need_at(needs, i) };
		least += limit_for_cache(row, base);
		extras += sub_or_zero(row->least, base);
		rooms += row->room;
		costs += row->miss_cost == UNKNOWN ? 0 : row->miss_cost;
		timed += row->miss_cost != UNKNOWN;
	}
	if (total < least)
		return least;
	/* Programs and readahead come first, as far as they fit. */
	for (struct claimant *at = all; at < all + count; at++) {
		const uint64_t extra = sub_or_zero(at->need->row.least, base) *
				       MIN(1, (total - least) / 2 / extras);

		at->cache = base + (extra & -page_size());
		left -= limit_of(at, at->cache);
	}
	while ((taken = take_best_step(all, count, left, costs ? costs / timed : 1)))
		left -= taken;
	/* What no workload can use is a margin for all. */
	for (struct claimant *at = all; at < all + count; at++)
		at->need->row.share = limit_of(at, at->cache) +
			((uint64_t)(left * (at->need->row.room / rooms)) & -page_size());
	return least;
}
