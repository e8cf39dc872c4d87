// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a cache of each size on the sample. Nobody knows at the start how large the work is. But a
 * cache is the same as an endless one until it is full, so it starts then, as a copy of that.
 */
#include "mrc/curve.h"

#define ENDLESS		0
/* With fewer pages than these, a cache is no model of one that is larger. */
#define RESOLUTION	(4 * PCT_CHUNK_PAGES)
/* A program that no sweep has seen for so long has ended, or is idle. */
#define HELD_SWEEPS	3

uint64_t rung_size(unsigned int rung)
{
	/* 1024 times the fourth roots of 2. */
	static const uint64_t steps[RUNGS_PER_OCTAVE] = { 1024, 1218, 1448, 1722 };

	return steps[rung % RUNGS_PER_OCTAVE] << rung / RUNGS_PER_OCTAVE >> 6;
}

unsigned int rung_for(uint64_t size)
{
	unsigned int rung = 0;

	while (rung_size(rung) < size)
		rung++;
	return rung;
}

static void list_running(struct curve *curve)
{
	curve->nr_running = 0;
	for (struct cache *cache = curve->caches; cache < curve->caches + CACHES_MAX; cache++)
		if (cache->slots)
			curve->running[curve->nr_running++] = cache;
}

#define for_each_cache(cache, curve)							\
	for (struct cache **at_ = (curve)->running, **end_ = at_ + (curve)->nr_running, *cache; \
	     at_ < end_ && (cache = *at_); at_++)

void curve_open(struct curve *curve, enum policy policy, uint32_t bound,
		const uint64_t *chosen, size_t nr_chosen)
{
	sample_open(&curve->sample, bound + PCT_CHUNK_PAGES);
	curve->bound = bound;
	curve->nr_chosen = nr_chosen;
	for (size_t i = 0; i <= nr_chosen; i++)
		cache_open(&curve->caches[i], &curve->sample, policy, i, i ? chosen[i - 1] : UNKNOWN);
	list_running(curve);
}

void curve_close(struct curve *curve)
{
	for_each_cache(cache, curve)
		cache_close(cache);
	sample_close(&curve->sample);
}

/* The further below the top of the ladder, the fewer rungs are kept: 32 at most. */
static bool is_worth_keeping(const struct curve *curve, unsigned int rung)
{
	const unsigned int octaves = (curve->next_rung - 1 - rung) / RUNGS_PER_OCTAVE;

	if (curve->sample.level && rung_size(rung) >> curve->sample.level < RESOLUTION)
		return false;
	return octaves < 6 || (octaves < 10 && !(rung % 2));
}

static void thin_ladder(struct curve *curve)
{
	for (size_t i = curve->nr_chosen + 1; i < CACHES_MAX; i++)
		if (curve->caches[i].slots && !is_worth_keeping(curve, curve->rung_of[i]))
			cache_close(&curve->caches[i]);
	list_running(curve);
}

static uint64_t endless_pages(const struct curve *curve)
{
	return curve->caches[ENDLESS].count + curve->sample.held;
}

/* Starts the caches that the next use might fill. */
static inline void extend_ladder(struct curve *curve)
{
	const uint64_t most = (endless_pages(curve) + PCT_CHUNK_PAGES + 1) << curve->sample.level;

	while (rung_size(curve->next_rung) <= most) {
		const unsigned int rung = curve->next_rung++;
		size_t i = curve->nr_chosen + 1;

		thin_ladder(curve);
		if (!is_worth_keeping(curve, rung))
			continue;
		while (curve->caches[i].slots)
			i++;
		cache_copy(&curve->caches[i], &curve->caches[ENDLESS], i, rung_size(rung));
		curve->rung_of[i] = rung;
		list_running(curve);
	}
}

static void forget(void *data, uint32_t page)
{
	struct curve *curve = data;

	for_each_cache(cache, curve)
		cache_remove(cache, page);
}

static void forget_truncated(void *data, uint32_t page)
{
	struct curve *curve = data;

	curve->gone += (uint64_t)curve->sample.pages[page].used << curve->sample.level;
	forget(curve, page);
}

static void fit_caches(struct curve *curve)
{
	for_each_cache(cache, curve)
		cache_fit(cache);
}

void curve_set_level(struct curve *curve, unsigned int level)
{
	while (curve->sample.level < level) {
		sample_halve(&curve->sample, forget, curve);
		thin_ladder(curve);
		for_each_cache(cache, curve)
			replay_halved(cache);
		fit_caches(curve);
	}
}

static void hold(struct curve *curve, uint32_t page, enum pct_use_kind kind)
{
	struct sampled_page *held = &curve->sample.pages[page];

	if (!held->held_sweeps) {
		for_each_cache(cache, curve) {
			if (!(cache->slots[page].flags & SLOT_CACHED))
				cache->outcome.loaded += 1ULL << curve->sample.level;
			cache_remove(cache, page);
		}
		curve->sample.held++;
	}
	held->held_sweeps = HELD_SWEEPS;
	held->unseen |= kind == PCT_USE_UNSEEN;
	held->throttled = kind == PCT_USE_THROTTLED;
}

void curve_swept(struct curve *curve)
{
	struct sample *sample = &curve->sample;

	curve->estimate.throttled = curve_throttled(curve);
	for (uint32_t page = FIRST_PAGE; page < sample->end && sample->held; page++) {
		if (!sample->pages[page].held_sweeps || --sample->pages[page].held_sweeps)
			continue;
		sample->held--;
		sample->pages[page].throttled = false;
		fit_caches(curve);
		for_each_cache(cache, curve)
			replay_return(cache, page);
	}
}

static void note_use(struct curve *curve, struct chunk *chunk, const struct pct_sample *use)
{
	const uint64_t weight = 1ULL << curve->sample.level;
	struct usage_estimate *estimate = &curve->estimate;

	chunk->extent = MAX(chunk->extent, use->extent);
	for (unsigned int i = 0; i < use->nr; i++) {
		const uint32_t page = chunk_page(&curve->sample, chunk, use->index % PCT_CHUNK_PAGES + i);

		if (use->kind == PCT_USE_SAME_FOLIO) {
			curve->sample.pages[page].maybe_used = true;
			continue;
		}
		if (use->kind > PCT_USE_FAULT)
			hold(curve, page, use->kind);
		else if (!curve->sample.pages[page].used && use->flags & PCT_SAMPLE_OLD)
			estimate->known_firsts += weight;
		curve->sample.pages[page].used = true;
	}
	estimate->uses += use->kind <= PCT_USE_FAULT ? use->nr * weight : 0;
	if (use->kind == PCT_USE_READ && use->flags & PCT_SAMPLE_SEQUENTIAL &&
	    use->window > PCT_CHUNK_PAGES && use->extent == PCT_CHUNK_PAGES) {
		estimate->scanned += use->nr * weight;
		estimate->scan_window = MAX(estimate->scan_window, use->window);
	} else if (use->kind == PCT_USE_READ || use->kind == PCT_USE_FAULT) {
		estimate->not_scanned += use->nr * weight;
	}
	if (use->kind == PCT_USE_FAULT) {
		curve->has_faults = true;
		estimate->faults += use->nr * weight;
		estimate->widely_read += use->window > PCT_CHUNK_PAGES ? use->nr * weight : 0;
	}
}

static void drop(struct curve *curve, const struct pct_sample *use)
{
	const struct chunk *chunk = sample_chunk(&curve->sample, use, false);

	for (unsigned int i = 0; chunk && i < use->nr; i++)
		if (chunk->pages[use->index % PCT_CHUNK_PAGES + i])
			forget(curve, chunk->pages[use->index % PCT_CHUNK_PAGES + i]);
}

/* The cost goes by the share that is sampled, so a large sample is for very large work. */
static uint32_t bound_of(const struct curve *curve)
{
	static const uint8_t sixteenths[] = { 4, 4, 4, 4, 4, 3, 3, 8 };
	const unsigned int level = curve->sample.level;

	return level < ARRAY_SIZE(sixteenths) ? curve->bound / 16 * sixteenths[level] : curve->bound;
}

void curve_take(struct curve *curve, const struct pct_sample *use)
{
	struct sample *sample = &curve->sample;
	const uint32_t held = sample->held;
	struct chunk *chunk;

	if (use->kind == PCT_USE_TRUNCATE) {
		sample_truncate(sample, use, forget_truncated, curve);
		if (sample->held != held)
			fit_caches(curve);
		return;
	}
	if (use->depth < sample->level)
		return;
	if (use->kind == PCT_USE_DROP) {
		drop(curve, use);
		return;
	}
	extend_ladder(curve);
	chunk = sample_chunk(sample, use, true);
	note_use(curve, chunk, use);
	if (sample->held != held)
		fit_caches(curve);
	replay(curve->running, curve->nr_running, chunk, use);
	curve->peak = MAX(curve->peak, endless_pages(curve) << sample->level);
	while (sample->count > bound_of(curve) || HASH_COUNT(sample->chunks) > curve->bound / 2)
		curve_set_level(curve, sample->level + 1);
}

void curve_restart(struct curve *curve)
{
	curve->estimate = (struct usage_estimate){};
	for_each_cache(cache, curve)
		cache->outcome = (struct outcome){};
}

static struct point point_of(const struct curve *curve, const struct cache *cache)
{
	const struct sample *sample = &curve->sample;
	/* Unsampled reads need only room for their readahead. */
	const uint32_t least = sample->level || curve->has_faults ? RESOLUTION : RESOLUTION / 2;

	return (struct point){
		.size = cache->size, .outcome = cache->outcome,
		.known = cache->capacity >= sample->held + least ||
			 (!sample->level && cache->size >= curve->peak),
	};
}

static int by_size(const void *a, const void *b)
{
	const struct point *first = a, *second = b;

	return (first->size > second->size) - (first->size < second->size);
}

size_t curve_chosen(const struct curve *curve, struct point *points)
{
	for (size_t i = 0; i < curve->nr_chosen; i++)
		points[i] = point_of(curve, &curve->caches[i + 1]);
	qsort(points, curve->nr_chosen, sizeof(*points), by_size);
	return curve->nr_chosen;
}

size_t curve_ladder(const struct curve *curve, struct point *points)
{
	size_t count = 0;

	for (size_t i = curve->nr_chosen + 1; i < CACHES_MAX; i++) {
		if (!curve->caches[i].slots || curve->caches[i].size >= curve->peak)
			continue;
		points[count] = point_of(curve, &curve->caches[i]);
		count += points[count].known;
	}
	qsort(points, count, sizeof(*points), by_size);
	points[count] = point_of(curve, &curve->caches[ENDLESS]);
	points[count].size = curve->peak;
	return count + 1;
}

size_t curve_outline(const struct curve *curve, struct point *points)
{
	const size_t last = curve_ladder(curve, points) - 1;
	const unsigned int top = rung_for(curve->peak);
	size_t count = 0;

	for (size_t i = 0; i < last; i++) {
		const unsigned int rung = rung_for(points[i].size);
		const unsigned int octaves = (top - rung) / RUNGS_PER_OCTAVE;

		if (!(rung % (octaves < 3 ? 1 : octaves < 5 ? 2 : 4)) && octaves < 9)
			points[count++] = points[i];
	}
	points[count] = points[last];
	points[count].size = rung_size(top);
	return count + 1;
}

struct page_counts {
	uint64_t used, unseen, throttled, maybe_used;
};

static struct page_counts count_pages(const struct sample *sample)
{
	const uint64_t weight = 1ULL << sample->level;
	struct page_counts counts = {};

	for (const struct sampled_page *page = sample->pages + FIRST_PAGE;
	     page < sample->pages + sample->end; page++) {
		counts.used += page->used * weight;
		counts.unseen += page->unseen * weight;
		counts.throttled += page->throttled * weight;
		counts.maybe_used += (page->maybe_used && !page->used) * weight;
	}
	return counts;
}

const struct cache *curve_endless(const struct curve *curve)
{
	return &curve->caches[ENDLESS];
}

uint64_t curve_touched(const struct curve *curve)
{
	return count_pages(&curve->sample).used + curve->gone;
}

uint64_t curve_unseen(const struct curve *curve)
{
	return count_pages(&curve->sample).unseen;
}

uint64_t curve_throttled(const struct curve *curve)
{
	return MAX(count_pages(&curve->sample).throttled, curve->estimate.throttled);
}

uint64_t curve_maybe_used(const struct curve *curve)
{
	return count_pages(&curve->sample).maybe_used;
}

bool curve_can_thin(const struct curve *curve)
{
	return curve->sample.count >= 16 * RESOLUTION;
}

bool curve_is_starved(const struct curve *curve)
{
	return curve->sample.level && curve->peak >> curve->sample.level < 4 * RESOLUTION;
}
