/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The miss-ratio curve: predicts a workload's hit ratio and disk reads at each cache size.
 *
 * The module samples page accesses by a hash of their location. Each sampled access is fed to one
 * simulated cache for each size, which is scaled down by the sampling rate. Nothing here reads
 * the state of the machine. Sizes and counts are real (scaled-up) pages, unless noted.
 */
#ifndef PAGECACHETOP_MRC_H
#define PAGECACHETOP_MRC_H

#include "../module/protocol.h"
#include "lib/lib.h"
#include "output/output.h"

#define CACHES_MAX		64
/* The most sizes that the user may choose. */
#define CHOSEN_MAX		20
/* The default bound on the number of sampled pages. */
#define SAMPLE_PAGES		32768
/* The same for each of many workloads. */
#define SAMPLE_PAGES_EACH	4096
/* The size grid has this many steps for each doubling. */
#define STEPS_PER_OCTAVE	4

#define NR_LISTS		4
#define NR_TIERS		4

/* The kernel's eviction policy: see lru.h, mglru.h and mglru-6.14.h. */
enum policy { POLICY_LRU, POLICY_MGLRU, POLICY_MGLRU_6_14, NR_POLICIES };

/* The sampled pages. Each has a small number, which is its index in every simulated cache. */
struct sample {
	/* One chunk in 2^level is sampled, so each sampled page stands for 2^level real pages. */
	unsigned int level;
	struct sampled_file *files;
	struct chunk *chunks;
	struct sampled_page *pages;
	uint32_t capacity, end, first_free;	/* numbers from @end on have never been used */
	uint32_t count, held;			/* sampled pages */
};

/* Since the last report. */
struct cache_counts {
	uint64_t loaded;
	uint64_t cold;			/* lookups that were not hits */
};

/* A simulated page cache of one size. Only this folder looks inside. */
struct cache {
	struct sample *sample;
	enum policy policy;
	unsigned int number;		/* unique, and below CACHES_MAX */
	uint64_t size;			/* UNKNOWN for the infinite cache */
	struct slot *slots;
	uint64_t weight;		/* real pages for each sampled page */
	uint32_t capacity, count, lengths[NR_LISTS];	/* sampled pages */
	uint32_t room;			/* @capacity less the held pages */
	struct cache_counts counts;

	/* The state of the policy, which starts zeroed. */
	union {
		struct {
			uint32_t age;		/* evictions and activations so far */
			uint32_t deactivate_until; /* scan the active list up to this age */
			uint32_t scan_fraction;	/* progress towards the next deactivation */
			uint32_t ratio;		/* the most active pages for each inactive one */
		};
		struct {
			uint32_t oldest, agings;
			uint32_t first;		/* the list of the oldest generation */
			uint32_t has_three;	/* 1 with three generations, 0 with four */
			/* By tier, and halved with each generation. */
			uint64_t scanned[NR_TIERS], refaulted[NR_TIERS];
		};
	};
};

/* What the workload did since the last report, estimated from the sample. */
struct access_stats {
	uint64_t accesses;
	uint64_t faults;
	uint64_t warm_first_accesses;	/* the model's first access, but not the real cache's */
	uint64_t wide_faults;		/* faults whose read-around is larger than a chunk */
	uint64_t scanned;		/* sequential lookups with more readahead than a chunk */
	uint64_t not_scanned;		/* all other lookups */
	uint64_t scan_window;		/* the largest readahead window of @scanned */
	uint64_t throttled;		/* the most throttled pages that any sweep found */
};

/* Zero it, and call curve_open(). */
struct curve {
	struct sample sample;
	/* The infinite cache, the chosen sizes, and then the size grid in any order. */
	struct cache caches[CACHES_MAX];
	unsigned int step_of[CACHES_MAX];
	struct cache *running[CACHES_MAX];
	size_t nr_running, nr_chosen;
	unsigned int next_step;
	uint32_t bound;

	uint64_t peak;			/* the most that the infinite cache has held */
	uint64_t truncated;		/* pages that were accessed and then truncated */
	bool has_faults;
	struct access_stats estimate;
};

struct point {
	uint64_t size;
	bool known;			/* the sample is large enough for this size */
	struct cache_counts counts;
};

struct page_totals {
	uint64_t touched;	/* distinct pages that were accessed */
	uint64_t held;		/* mapped, and so in every cache */
	uint64_t unseen;	/* mapped, with accesses that could not be seen */
	uint64_t maybe_used;	/* mapped along with their folio, and never seen to be accessed */
	/* The rest is since the last report. */
	uint64_t throttled;	/* the most that stayed mapped at one time to limit the overhead */
	uint64_t new_once;	/* read exactly once, from the disk, and not by a scan */
	uint64_t unobserved;	/* an estimate of those in use that the model has yet to see */
};

/* curve.c */

/* Samples at most @bound pages. Simulates the @chosen sizes as well as the size grid. */
void curve_open(struct curve *curve, enum policy policy, uint32_t bound,
		const uint64_t *chosen, size_t nr_chosen);
void curve_close(struct curve *curve);

/* Lowers the sampling rate to one in 2^@level, unless it is that low already. */
void curve_set_level(struct curve *curve, unsigned int level);
/* This may raise the level. */
void curve_add_access(struct curve *curve, const struct pct_sample *access);
/* Call after each sweep, so that a mapping that is no longer seen stops taking room. */
void curve_end_sweep(struct curve *curve);
/* Starts the counts of the next report. */
void curve_reset_counts(struct curve *curve);

/* Each of these fills in at most CACHES_MAX points, smallest first, and returns their number. */
size_t curve_chosen(const struct curve *curve, struct point *points);
/* All known points of the size grid. The last is the infinite cache, at its peak size. */
size_t curve_grid(const struct curve *curve, struct point *points);
/* About 20 points of the grid, at sizes that stay the same while the workload grows. */
size_t curve_default_points(const struct curve *curve, struct point *points);

struct page_totals curve_totals(const struct curve *curve);
/* Whether half of the sample would still be enough for a curve. */
bool curve_can_halve_sample(const struct curve *curve);
/* Whether the whole sample is too small for one. */
bool curve_is_undersampled(const struct curve *curve);

/* The size grid: the size of a step, and the lowest step that has at least @size. */
uint64_t step_size(unsigned int step);
unsigned int step_for(uint64_t size);

/* prediction.c */

/* What the real cache did for the same workload. */
struct measurement {
	bool of_command;
	uint64_t other_memory;			/* bytes at its peak, or UNKNOWN */
	double waited, waited_for;		/* nanoseconds and pages, as decaying sums */

	struct real_counts {			/* since the last report */
		double seconds;
		double unsampled;		/* accesses that were left out for each sampled one */
		uint64_t lookups, hits, faults, misses;
		uint64_t added, created, loaded, refaulted, lost, dirtied;
		uint64_t read_waited, reclaim_waited;	/* nanoseconds */
		uint64_t metadata, metadata_waits;	/* bytes, and rows */
		uint64_t cached, file_bytes;	/* bytes now, and the size of the files in use */
	} now;
};

struct prediction {
	/* The chosen sizes, or else the default ones. Empty if the workload made no lookups. */
	struct row rows[CACHES_MAX];
	size_t count;
	struct row measured;
	uint64_t metadata;			/* bytes that it loaded, or UNKNOWN */
	struct page_totals totals;
	struct workload_need need;		/* not finished */
};

extern const struct view size_view;

/* Turns a curve into rows, and finds the size for the hit ratio @target, unless that is negative. */
void prediction_make(struct prediction *prediction, const struct curve *curve,
		     const struct measurement *real, double target);

/* chart.c: a finished need, for people. The caller frees the texts. */

/* The lines that a chart has in addition to its @height. */
#define CHART_FRAME_LINES	5

/* Plots the bytes loaded against the cache size. Empty if it does not fit. */
char *draw_chart(const struct workload_need *need, unsigned int width, unsigned int height);
/* The result in one sentence. */
char *need_summary(const struct row *row, bool exact);

#endif
