/* SPDX-License-Identifier: GPL-2.0 */
/* What the directories of a small tree hold, to be set against the names that a walk found in memory. */
#ifndef PAGECACHETOP_CENSUS_H
#define PAGECACHETOP_CENSUS_H

#include "sys/sys.h"

struct census {
	uint64_t names, ino_sum;
};

/*
 * Returns false if @place has more than @most names, or they cannot be read. @dev is its
 * filesystem. With @look_up, the kernel then has all of them in memory, for a while.
 */
bool census_take(struct census *census, const struct user_path *place, uint32_t dev, uint64_t most,
		 bool look_up);

#endif
