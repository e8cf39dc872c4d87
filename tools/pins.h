/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes the kernel know every name in a small tree, and keep it. Meanwhile a file
 * that has no name cannot be in that tree, however many such files there are.
 */
#ifndef PAGECACHETOP_PINS_H
#define PAGECACHETOP_PINS_H

#include "crawl.h"
#include "place.h"

/* Start from zero. */
struct pins {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	uint64_t entries_max;
	bool failed;
	int *fds;
	size_t count, capacity;
};

/* False if @place has more than @entries_max entries, or not all could be held. */
bool pins_take(struct pins *pins, const struct place *place, uint64_t entries_max);
void pins_release(struct pins *pins);

#endif
