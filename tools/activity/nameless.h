/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the names that the kernel has dropped. */
#ifndef PAGECACHETOP_NAMELESS_H
#define PAGECACHETOP_NAMELESS_H

#include "activity/entities.h"
#include "channel/channel.h"

/* Directory entries that may yet be read. Start from zero. */
struct search_budget {
	double entries;
	double as_of;
};

/*
 * Looks for the files that the last answer brought with no name: under the
 * filter's path if there is one, else for the large ones on their filesystems.
 * Memory is short when this is needed, so it gives up when @allowance is spent.
 */
void find_nameless_files(struct entities *entities, const struct channel *channel,
		   struct search_budget *allowance);

#endif
