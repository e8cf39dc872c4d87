/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a curve into rows, and finds the size that is needed. Nothing here looks at the machine. */
#ifndef PAGECACHETOP_FORECAST_H
#define PAGECACHETOP_FORECAST_H

#include "mrc/curve.h"
#include "output/report.h"

/* What the real cache did, for the work that the curve is of. */
struct facts {
	double start;			/* on monotonic_time() */
	bool of_command;
	uint64_t lookups, hits, faults, loaded;	/* pages, in the last interval */
	double unsampled;		/* uses that were lost, for each that was taken */
	uint64_t ever_missed, ever_loaded;	/* pages */
	uint64_t ever_waited;		/* nanoseconds */
	uint64_t cached, other_memory;	/* bytes, or UNKNOWN */
};

struct forecast {
	/* The chosen sizes, or else an outline. There are none if the work made no lookups. */
	struct row rows[CACHES_MAX];
	size_t count;
	/* Every size that was tried, the smallest first. */
	struct row ladder[CACHES_MAX];
	size_t rungs;

	struct row measured;
	/* Bytes. All but the first two may be UNKNOWN. */
	uint64_t touched, throttled, cached, needed, needed_limit;
	double target;			/* or negative */
	bool at_most;			/* the smallest size that was tried is enough */
	bool settled;
};

extern const struct view size_view;

void forecast_make(struct forecast *forecast, const struct curve *curve, const struct facts *facts,
		   double target);

/* The answer in one sentence, for the caller to free. */
char *forecast_sentence(const struct forecast *forecast, bool exact);

#endif
