// SPDX-License-Identifier: GPL-2.0
/*
 * Every read of the file is sampled. An access through a mapping is seen only if its page was
 * unmapped, so once a process is over its budget, the hot pages stay mapped and the faults are no
 * longer a fair sample. They count from a sweep up to then, and the budget refills until the next.
 */
#include <math.h>

#include "../module/limits.h"
#include "mrc/heat.h"

#define PARTS_AT_FIRST	512
#define PARTS_MAX	100000
#define PAUSE_SECONDS	4
#define FLUSH_SECONDS	0.25

static void join_parts(struct heat *heat)
{
	struct hashmap old = heat->parts;

	heat->parts = (struct hashmap)HASHMAP_OF(struct heat_part);
	heat->shift++;
	for (size_t i = 0; i < old.count; i++) {
		struct heat_part *part = hashmap_get(&heat->parts, hashmap_key(&old, i) / 2);

		part->lookups += ((struct heat_part *)hashmap_at(&old, i))->lookups;
		part->misses += ((struct heat_part *)hashmap_at(&old, i))->misses;
	}
	hashmap_clear(&old);
}

static void take(struct sample_sink *sink, const struct pct_flush_request *reply)
{
	struct heat *heat = container_of(sink, struct heat, sink);

	heat->has_lost |= reply->lost_pages;
	for (const struct pct_sample *at = sink->samples; at < sink->samples + reply->nr_samples;
	     at++) {
		const bool counts = at->kind == PCT_ACCESS_READ || (at->kind == PCT_ACCESS_FAULT &&
								    heat->counts_faults);

		heat->has_unseen |= at->kind == PCT_ACCESS_PROGRAM ||
				    at->kind == PCT_ACCESS_UNSEEN ||
				    at->kind == PCT_ACCESS_SAME_FOLIO;
		heat->nr_faults += counts && at->kind == PCT_ACCESS_FAULT;
		heat->was_throttled |= at->kind == PCT_ACCESS_THROTTLED;
		heat->counts_faults &= at->kind != PCT_ACCESS_THROTTLED;
		for (uint64_t page = at->index; counts && page < at->index + at->nr; page++) {
			struct heat_part *part = hashmap_get(&heat->parts, page >> heat->shift);

			part->lookups++;
			part->misses += at->absent >> page % PCT_CHUNK_PAGES & 1;
		}
	}
	while (heat->parts.count > PARTS_MAX)
		join_parts(heat);
}

static void sweep(struct heat *heat)
{
	live_collect(heat->live);
	live_control(heat->live, PCT_CTL_INCLUDE, heat->sink.file, 0);
	heat->counts_faults = true;
	heat->sweep_due = INFINITY;
	live_control(heat->live, PCT_CTL_SWEEP, 0, 0);
}

static double poll_sink(struct sample_sink *sink)
{
	struct heat *heat = container_of(sink, struct heat, sink);

	if (monotonic_time() >= heat->sweep_due)
		sweep(heat);
	if (monotonic_time() >= heat->flush_due) {
		live_collect(heat->live);
		heat->flush_due = monotonic_time() + FLUSH_SECONDS;
	}
	if (!heat->counts_faults && isinf(heat->sweep_due)) {
		live_control(heat->live, PCT_CTL_EXCLUDE, heat->sink.file, 0);
		heat->sweep_due = monotonic_time() + PAUSE_SECONDS;
	}
	return MIN(heat->sweep_due, heat->flush_due);
}

void heat_start(struct heat *heat, uint64_t file, uint64_t size)
{
	const char *problem;

	heat->sink = (struct sample_sink){
		reserve_buffer(PCT_SAMPLES_MAX * sizeof(struct pct_sample)), take, poll_sink, .file = file,
	};
	heat->parts.value_size = sizeof(struct heat_part);
	while (BIT(heat->shift) < PCT_CHUNK_PAGES && pages_in(size) >> heat->shift > PARTS_AT_FIRST)
		heat->shift++;
	heat->live->sink = &heat->sink;
	problem = live_start(heat->live, 0, PCT_START_UNMAP);
	if (problem)
		fail("%s", problem);
	if (heat->overhead)
		live_control(heat->live, PCT_CTL_OVERHEAD,
			     MIN(heat->overhead, 1) * PCT_OVERHEAD_ALL, 0);
	sweep(heat);
}

void heat_finish(const struct heat *heat)
{
	if (heat->has_lost)
		incomplete("some lookups overflowed the sample buffer, and are left out");
	if (heat->was_throttled)
		incomplete("to keep within --overhead, lookups through a mapping were %s", heat->nr_faults ?
			   "counted in bursts; their shares hold, but not their numbers" :
			   "left out; so many pages of the file are in use that it takes a higher one");
	if (heat->has_unseen)
		incomplete("some lookups through a mapping cannot be seen: %s",
			   "of code, of locked pages, or within a large folio");
}
