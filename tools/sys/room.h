/* SPDX-License-Identifier: GPL-2.0 */
/* How much more page cache fits, on the machine and under the limits of a cgroup. */
#ifndef PAGECACHETOP_ROOM_H
#define PAGECACHETOP_ROOM_H

#include <limits.h>

#include "base/util.h"

struct allowance {
	uint64_t bytes;
	char where[PATH_MAX];	/* "the machine", or the cgroup whose limit it is */
};

struct room {
	struct allowance free;		/* with nothing pushed out */
	struct allowance available;	/* if all other cache is */
};

/*
 * For @cgroup, or with NULL for ours. @cached bytes of what is to fit are there already,
 * charged to anyone, and count as available. Ends the tool if /proc is not there.
 */
void find_room(struct room *room, const char *cgroup, uint64_t cached);

/* Stays the same for as long as reclaim and drop_caches take nothing. UNKNOWN if nobody tells. */
uint64_t reclaim_count(void);

#endif
