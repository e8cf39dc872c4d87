// SPDX-License-Identifier: GPL-2.0
/*
 * Simulates a cache of each size on the sample. The workload's size is not known in advance. But a
 * cache behaves like the infinite cache until it is full, so it is created only when it is about to
 * fill, as a copy of the infinite cache.
 */
#include "mrc/cache.h"

/* A simulated cache with fewer sampled pages is too coarse to model a larger one. */
#define MIN_CACHE_PAGES	(4 * PCT_CHUNK_PAGES)
/* A mapping that this many sweeps have not seen is gone or idle. */
#define HELD_SWEEPS	3

uint64_t step_size(unsigned int step)
{
	/* 1024 times the fourth roots of 2. */
	static const uint64_t steps[STEPS_PER_OCTAVE] = { 1024, 1218, 1448, 1722 };

	return steps[step % STEPS_PER_OCTAVE] << step / STEPS_PER_OCTAVE >> 6;
}

unsigned int step_for(uint64_t size)
{
	unsigned int step = 0;

	while (step_size(step) < size)
		step++;
	return step;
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
		cache_open(&curve->caches[i], &curve->sample, policy, i,
			   i ? chosen[i - 1] : UNKNOWN);
	list_running(curve);
}

void curve_close(struct curve *curve)
{
	for_each_cache(cache, curve)
		cache_close(cache);
	sample_close(&curve->sample);
}

/* The grid gets coarser further below its largest size, and has at most 32 steps. */
static bool is_worth_keeping(const struct curve *curve, unsigned int step)
{
	const unsigned int octaves = (curve->next_step - 1 - step) / STEPS_PER_OCTAVE;

	if ((curve->sample.level || curve->bound <= SAMPLE_PAGES_EACH) &&
	    step_size(step) >> curve->sample.level < MIN_CACHE_PAGES)
		return false;
	return octaves < 6 || (octaves < 10 && !(step % 2));
}

static void prune_grid(struct curve *curve)
{
	for (size_t i = curve->nr_chosen + 1; i < CACHES_MAX; i++)
		if (curve->caches[i].slots && !is_worth_keeping(curve, curve->step_of[i]))
			cache_close(&curve->caches[i]);
	list_running(curve);
}

static uint64_t infinite_pages(const struct curve *curve)
{
	return curve->caches[INFINITE].count + curve->sample.held;
}

/* Creates the caches that the next access might fill. */
static inline void extend_grid(struct curve *curve)
{
	const uint64_t most = (infinite_pages(curve) + PCT_CHUNK_PAGES + 1) << curve->sample.level;

	while (step_size(curve->next_step) <= most) {
		const unsigned int step = curve->next_step++;
		size_t i = curve->nr_chosen + 1;

		prune_grid(curve);
		if (!is_worth_keeping(curve, step))
			continue;
		while (curve->caches[i].slots)
			i++;
		cache_copy(&curve->caches[i], &curve->caches[INFINITE], i, step_size(step));
		curve->step_of[i] = step;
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

	curve->truncated += (uint64_t)!!curve->sample.pages[page].uses << curve->sample.level;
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
		prune_grid(curve);
		for_each_cache(cache, curve)
			cache_sample_halved(cache);
		fit_caches(curve);
	}
}

static void hold(struct curve *curve, uint32_t page, enum pct_access_kind kind)
{
	struct sampled_page *held = &curve->sample.pages[page];

	if (!held->held_sweeps) {
		for_each_cache(cache, curve) {
			if (!(cache->slots[page].flags & SLOT_CACHED))
				cache->counts.loaded += 1ULL << curve->sample.level;
			cache_remove(cache, page);
		}
		curve->sample.held++;
	}
	held->held_sweeps = HELD_SWEEPS;
	held->unseen |= kind == PCT_ACCESS_UNSEEN;
	held->throttled = kind == PCT_ACCESS_THROTTLED;
}

void curve_end_sweep(struct curve *curve)
{
	struct sample *sample = &curve->sample;

	curve->estimate.throttled = curve_totals(curve).throttled;
	for (uint32_t page = FIRST_PAGE; page < sample->end && sample->held; page++) {
		if (!sample->pages[page].held_sweeps || --sample->pages[page].held_sweeps)
			continue;
		sample->held--;
		sample->pages[page].throttled = false;
		fit_caches(curve);
		for_each_cache(cache, curve)
			cache_insert(cache, page);
	}
}

static void count_access(struct curve *curve, struct chunk *chunk, const struct pct_sample *access)
{
	const uint64_t weight = 1ULL << curve->sample.level;
	struct access_stats *estimate = &curve->estimate;

	chunk->extent = MAX(chunk->extent, access->extent);
	for (unsigned int i = 0; i < access->nr; i++) {
		const uint32_t page =
			chunk_page(&curve->sample, chunk, access->index % PCT_CHUNK_PAGES + i);
		struct sampled_page *state = &curve->sample.pages[page];

		if (access->kind == PCT_ACCESS_SAME_FOLIO) {
			state->maybe_used = true;
			continue;
		}
		if (access->kind > PCT_ACCESS_FAULT) {
			hold(curve, page, access->kind);
		} else if (!state->uses && access->flags & PCT_SAMPLE_OLD) {
			estimate->warm_first_accesses += weight;
			state->was_warm = true;
		}
		/* A scan of new data says nothing of pages that will be read again. */
		if ((access->kind != PCT_ACCESS_READ && access->kind != PCT_ACCESS_FAULT) ||
		    (access->flags & PCT_SAMPLE_SEQUENTIAL && !state->was_warm))
			state->uses = USED_BEFORE;
		state->uses += state->uses < USED_BEFORE;
	}
	estimate->accesses += access->kind <= PCT_ACCESS_FAULT ? access->nr * weight : 0;
	if (access->kind == PCT_ACCESS_READ && access->flags & PCT_SAMPLE_SEQUENTIAL &&
	    access->window > PCT_CHUNK_PAGES && access->extent == PCT_CHUNK_PAGES) {
		estimate->scanned += access->nr * weight;
		estimate->scan_window = MAX(estimate->scan_window, access->window);
	} else if (access->kind == PCT_ACCESS_READ || access->kind == PCT_ACCESS_FAULT) {
		estimate->not_scanned += access->nr * weight;
	}
	if (access->kind == PCT_ACCESS_FAULT) {
		curve->has_faults = true;
		estimate->faults += access->nr * weight;
		estimate->wide_faults += access->window > PCT_CHUNK_PAGES ? access->nr * weight : 0;
	}
}

static void drop(struct curve *curve, const struct pct_sample *access)
{
	const struct chunk *chunk = sample_chunk(&curve->sample, access, false);

	for (unsigned int i = 0; chunk && i < access->nr; i++)
		if (chunk->pages[access->index % PCT_CHUNK_PAGES + i])
			forget(curve, chunk->pages[access->index % PCT_CHUNK_PAGES + i]);
}

/* The cost depends on the sampling rate, so only a very large workload gets a large sample. */
static uint32_t bound_of(const struct curve *curve)
{
	static const uint8_t sixteenths[] = { 4, 4, 4, 4, 4, 3, 3, 8 };
	const unsigned int level = curve->sample.level;

	return level < ARRAY_SIZE(sixteenths) && curve->bound > SAMPLE_PAGES_EACH ?
	       curve->bound / 16 * sixteenths[level] : curve->bound;
}

void curve_add_access(struct curve *curve, const struct pct_sample *access)
{
	struct sample *sample = &curve->sample;
	const uint32_t held = sample->held;
	struct chunk *chunk;

	if (access->kind == PCT_ACCESS_TRUNCATE) {
		sample_truncate(sample, access, forget_truncated, curve);
		if (sample->held != held)
			fit_caches(curve);
		return;
	}
	if (access->depth < sample->level)
		return;
	if (access->kind == PCT_ACCESS_DROP) {
		drop(curve, access);
		return;
	}
	extend_grid(curve);
	chunk = sample_chunk(sample, access, true);
	count_access(curve, chunk, access);
	if (sample->held != held)
		fit_caches(curve);
	simulate_access(curve->running, curve->nr_running, chunk, access);
	curve->peak = MAX(curve->peak, infinite_pages(curve) << sample->level);
	while (sample->count > bound_of(curve) || HASH_COUNT(sample->chunks) > curve->bound / 2)
		curve_set_level(curve, sample->level + 1);
}

void curve_reset_counts(struct curve *curve)
{
	curve->estimate = (struct access_stats){};
	for (uint32_t page = FIRST_PAGE; page < curve->sample.end; page++)
		if (curve->sample.pages[page].uses)
			curve->sample.pages[page].uses = USED_BEFORE;
	for_each_cache(cache, curve)
		cache->counts = (struct cache_counts){};
}

static struct point point_of(const struct curve *curve, const struct cache *cache)
{
	const struct sample *sample = &curve->sample;
	/* If every read is sampled, a cache only needs room for the readahead. */
	const uint32_t least =
		sample->level || curve->has_faults ? MIN_CACHE_PAGES : MIN_CACHE_PAGES / 2;

	return (struct point){
		.size = cache->size, .counts = cache->counts,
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

size_t curve_grid(const struct curve *curve, struct point *points)
{
	size_t count = 0;

	for (size_t i = curve->nr_chosen + 1; i < CACHES_MAX; i++) {
		if (!curve->caches[i].slots || curve->caches[i].size >= curve->peak)
			continue;
		points[count] = point_of(curve, &curve->caches[i]);
		count += points[count].known;
	}
	qsort(points, count, sizeof(*points), by_size);
	points[count] = point_of(curve, &curve->caches[INFINITE]);
	points[count].size = curve->peak;
	return count + 1;
}

size_t curve_default_points(const struct curve *curve, struct point *points)
{
	const size_t last = curve_grid(curve, points) - 1;
	const unsigned int top = step_for(curve->peak);
	size_t count = 0;

	for (size_t i = 0; i < last; i++) {
		const unsigned int step = step_for(points[i].size);
		const unsigned int octaves = (top - step) / STEPS_PER_OCTAVE;

		if (!(step % (octaves < 3 ? 1 : octaves < 5 ? 2 : 4)) && octaves < 9)
			points[count++] = points[i];
	}
	points[count] = points[last];
	points[count].size = step_size(top);
	return count + 1;
}

struct page_totals curve_totals(const struct curve *curve)
{
	const struct sample *sample = &curve->sample;
	const uint64_t weight = 1ULL << sample->level;
	struct page_totals totals = { .touched = curve->truncated, .held = sample->held * weight };
	uint64_t once = 0, twice = 0;

	for (const struct sampled_page *page = sample->pages + FIRST_PAGE;
	     page < sample->pages + sample->end; page++) {
		totals.touched += !!page->uses * weight;
		totals.unseen += page->unseen * weight;
		totals.throttled += page->throttled * weight;
		totals.maybe_used += (page->maybe_used && !page->uses) * weight;
		totals.new_once += (page->uses == 1 && !page->was_warm) * weight;
		once += page->uses == 1 && page->was_warm;
		twice += page->uses == 2 && page->was_warm;
	}
	totals.throttled = MAX(totals.throttled, curve->estimate.throttled);
	/* The pages seen once and twice estimate those not seen yet (bias-corrected Chao1). */
	totals.unobserved = once * (once - 1) / (2 * twice + 2) * weight;
	return totals;
}

bool curve_can_halve_sample(const struct curve *curve)
{
	return curve->sample.count >= 16 * MIN_CACHE_PAGES;
}

bool curve_is_undersampled(const struct curve *curve)
{
	return curve->sample.level && curve->peak >> curve->sample.level < 4 * MIN_CACHE_PAGES;
}
