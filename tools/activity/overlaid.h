/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that are cached through an overlay under a path. The removal of their
 * pages comes with the layer's name at best, which does not tell that they are.
 */
#ifndef PAGECACHETOP_OVERLAID_H
#define PAGECACHETOP_OVERLAID_H

#include "channel/channel.h"
#include "sys/sys.h"

struct overlaid {
	UT_hash_handle hh;
	uint64_t file_id;
	uint32_t dev;		/* of the overlay */
	char path[];
};

struct overlaid *overlaid_collect(const struct user_path *place, const struct channel *channel);
const struct overlaid *overlaid_find(const struct overlaid *table, uint64_t file_id);

#endif
