// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "mrc/prediction.h"

/* By default, enough is what loads this much more than an endless cache, and of all that is used. */
#define MORE_LOADED	0.05
#define OF_TOUCHED	0.01
/* A curve that gets so much steeper may have a cliff. */
#define STEEPER		1.25
/* First uses distort a report if they are more than this share of its uses. */
#define UNSETTLING	0.01

/*
 * A cgroup at its limit has room that no cache fills: what its CPUs have charged in advance, and
 * what the last pass of reclaim freed. The kernel also needs memory for each cached page, and for
 * each file that a command opens.
 */
#define SLACK_PAGES	128
#define PAGE_OVERHEAD	32
#define FILE_BYTES	1536

const struct view size_view = {
	.name = "size", .columns = "cache_size,hit_ratio,loaded", .more = "hit_ratio_exact,waited,limit",
	.later = "time", .labels = "cache_size", .alternatives = true,
};

static uint64_t limit_for(const struct curve *curve, const struct facts *facts, uint64_t size)
{
	const uint64_t files = (uint64_t)HASH_COUNT(curve->sample.files) << curve->sample.level;
	const uint64_t paid = facts->of_command || facts->cached == UNKNOWN ? 0 : MIN(facts->cached, size);
	uint64_t limit = facts->other_memory;

	add_known(&limit, size);
	add_known(&limit, (size - paid) / PAGE_OVERHEAD + SLACK_PAGES * page_size());
	add_known(&limit, facts->of_command ? MIN(files, curve->peak) * FILE_BYTES : 0);
	return limit == UNKNOWN ? UNKNOWN : pages_in(limit) * page_size();
}

/* Lost uses are taken to be like the others. But a page has one first use, and @firsts has those. */
static uint64_t with_lost(const struct facts *facts, uint64_t count, uint64_t firsts)
{
	return count + (uint64_t)((count - MIN(firsts, count)) * facts->unsampled);
}

/*
 * A few pages can have most of the uses, and the sample has them or not by chance. But they always
 * hit. So only the other lookups are taken from the sample, and their whole number from the counts.
 */
static struct row make_row(const struct curve *curve, const struct facts *facts,
			   const struct point *point)
{
	const uint64_t lookups = facts->lookups - facts->faults +
				 with_lost(facts, curve->estimate.faults, 0);
	const struct outcome *endless = &curve_endless(curve)->outcome;
	const uint64_t cold = with_lost(facts, point->outcome.cold, endless->cold);
	const uint64_t loaded = with_lost(facts, point->outcome.loaded, endless->loaded);
	struct row row = {
		.cache_size = point->size * page_size(), .unseen_hits = facts->faults,
		.lookups = UNKNOWN, .loaded = UNKNOWN, .waited = UNKNOWN,
	};

	row.limit = limit_for(curve, facts, row.cache_size);
	if (!point->known)
		return row;
	row.lookups = lookups;
	row.counts[PCT_HITS] = lookups - MIN(cold, lookups);
	row.loaded = loaded * page_size();
	if (facts->ever_missed && facts->ever_loaded)
		row.waited = (double)facts->ever_waited / facts->ever_loaded * loaded;
	return row;
}

static size_t make_rows(struct row *rows, const struct curve *curve, const struct facts *facts,
			size_t (*get_points)(const struct curve *curve, struct point *points))
{
	struct point points[CACHES_MAX];
	const size_t count = facts->lookups ? get_points(curve, points) : 0;

	for (size_t i = 0; i < count; i++)
		rows[i] = make_row(curve, facts, &points[i]);
	return count;
}

/* By how much a size falls short of the target. It is enough if that is not positive. */
static double shortfall(const struct forecast *forecast, size_t rung)
{
	const struct row *row = &forecast->ladder[rung], *endless = &forecast->ladder[forecast->rungs - 1];

	if (forecast->target >= 0)
		return row->lookups ? forecast->target * row->lookups - row->counts[PCT_HITS] : 1;
	return row->loaded - (1 + MORE_LOADED) * endless->loaded - OF_TOUCHED * forecast->touched;
}

/* What each byte gains, on the way up to @rung. */
static double slope_below(const struct forecast *forecast, size_t rung)
{
	return (shortfall(forecast, rung - 1) - shortfall(forecast, rung)) /
	       (forecast->ladder[rung].cache_size - forecast->ladder[rung - 1].cache_size);
}

/*
 * Too little can mean the wrong side of a cliff. So it is a size between two rungs only where the
 * curve is no steeper than before them, and twice the sample's error is added. So are the pages that
 * may have been used unseen.
 */
static void find_need(struct forecast *forecast, const struct curve *curve, const struct facts *facts)
{
	size_t least = forecast->rungs;

	while (least && shortfall(forecast, least - 1) <= 0)
		least--;
	forecast->at_most = !least && forecast->rungs > 1;
	forecast->needed = UNKNOWN;
	forecast->needed_limit = UNKNOWN;
	if (least == forecast->rungs)
		return;
	forecast->needed = forecast->ladder[least].cache_size;
	if (least > 1 && slope_below(forecast, least) <= STEEPER * slope_below(forecast, least - 1))
		forecast->needed += shortfall(forecast, least) / slope_below(forecast, least);
	forecast->needed = pages_in(forecast->needed);
	forecast->needed += 2 * sample_error(&curve->sample, forecast->needed) + curve_maybe_used(curve);
	forecast->needed *= page_size();
	forecast->needed_limit = limit_for(curve, facts, forecast->needed);
}

void forecast_make(struct forecast *forecast, const struct curve *curve, const struct facts *facts,
		   double target)
{
	forecast->count = make_rows(forecast->rows, curve, facts,
				    curve->nr_chosen ? curve_chosen : curve_outline);
	forecast->rungs = make_rows(forecast->ladder, curve, facts, curve_ladder);
	forecast->measured = (struct row){
		.lookups = facts->lookups, .counts[PCT_HITS] = facts->hits,
		.unseen_hits = facts->faults, .loaded = facts->loaded * page_size(),
	};
	forecast->touched = curve_touched(curve) * page_size();
	forecast->throttled = curve_throttled(curve) * page_size();
	forecast->cached = facts->cached;
	forecast->target = target;
	forecast->settled = facts->of_command ||
			    curve->estimate.known_firsts <= UNSETTLING * curve->estimate.uses;
	find_need(forecast, curve, facts);
}

char *forecast_sentence(const struct forecast *forecast, bool exact)
{
	char needed[NUMBER_MAX], limit[NUMBER_MAX], cached[NUMBER_MAX];
	char *need, *sentence;

	format_bytes(needed, forecast->needed, exact);
	format_bytes(limit, forecast->needed_limit, exact);
	if (forecast->needed == UNKNOWN)
		need = xasprintf("no cache gives it a hit ratio of %g%%", 100 * forecast->target);
	else
		need = xasprintf("needs %s %s of cache%s%s%s", forecast->at_most ? "at most" : "about",
				 needed, forecast->needed_limit == UNKNOWN ? "" : " (memory.max ",
				 forecast->needed_limit == UNKNOWN ? "" : limit,
				 forecast->needed_limit == UNKNOWN ? "" : ")");
	sentence = xasprintf("%s%s%s%s", need, forecast->cached == UNKNOWN ? "" : "; has ",
			     forecast->cached == UNKNOWN ? "" :
							   format_bytes(cached, forecast->cached, exact),
			     forecast->settled ? "" : "; not settled yet");
	free(need);
	return sentence;
}
