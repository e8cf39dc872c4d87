/* SPDX-License-Identifier: GPL-2.0 */
/* The cached bytes under paths, in cgroups or on the machine, cheaply and again and again. */
#ifndef PAGECACHETOP_SAMPLER_H
#define PAGECACHETOP_SAMPLER_H

#include "listing/listing.h"

/* Start from zero, and set at most one of @paths and @selector. */
struct sampler {
	struct strlist paths;
	struct selector selector;	/* resolved */

	bool started;
	struct channel channel;
	struct listing listing;
	/* The keys, in order, of the unplaced files that are known to lie outside the paths. */
	struct sort_item *outside;
	size_t nr_outside;
};

/* Ends the tool if it cannot measure. A path may go away after the first sample. */
uint64_t take_sample(struct sampler *sampler);

#endif
