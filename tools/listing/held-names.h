/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes the kernel know every name in a small tree, and keep it. Meanwhile a file
 * that has no name cannot be in that tree, however many such files there are.
 */
#ifndef PAGECACHETOP_HELD_NAMES_H
#define PAGECACHETOP_HELD_NAMES_H

#include "sys/user-path.h"

/* The names that the kernel has in memory under a place. */
struct known_names {
	uint64_t count, ino_sum;
};

/*
 * Calls @action meanwhile. Returns false, and does not, if @place has more than
 * @entries_max entries, or not all could be held. @dev is its filesystem.
 *
 * If those that are @known are all, it returns true with no more ado. That may be NULL.
 */
bool with_names_held(const struct user_path *place, uint32_t dev, uint64_t entries_max,
		     const struct known_names *known, void (*action)(void *data), void *data);

#endif
