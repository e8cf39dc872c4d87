/* SPDX-License-Identifier: GPL-2.0 */
/* How much more page cache fits, on the machine and under the limits of a cgroup. */
#ifndef PAGECACHETOP_ROOM_H
#define PAGECACHETOP_ROOM_H

#include <limits.h>

#include "lib/util.h"

/* The inode, dentry, open file and mapping of a file, rounded up. */
#define KERNEL_BYTES_PER_FILE	2048

/* The memory of the machine or of one cgroup, in bytes. */
struct memory {
	uint64_t size;			/* UNKNOWN for a cgroup with no limit; the rest is then 0 */
	uint64_t free;			/* can be taken with no reclaim */
	uint64_t available;		/* can be taken if all other cache is reclaimed */
	uint64_t cache;			/* of files on a disk, also the locked part */
	uint64_t mapped;		/* at least the part of @cache that is mapped */
};

/* Of @cgroup alone, or with NULL of the machine. Ends the tool if /proc is not there. */
struct memory read_memory(const char *cgroup);

struct allowance {
	uint64_t bytes;
	char where[PATH_MAX];	/* "the machine", or the cgroup whose limit it is */
};

struct room {
	struct allowance free;		/* with nothing pushed out, and with a margin */
	struct allowance available;	/* if all other cache is */
};

/* The least of the machine, @cgroup and its ancestors. NULL is our own cgroup. */
void find_room(struct room *room, const char *cgroup);

/* Stays the same for as long as reclaim and drop_caches take nothing. UNKNOWN if nobody tells. */
uint64_t reclaim_count(void);

/*
 * Makes this process the OOM killer's first choice, or undoes that. A score that the user has
 * set stays as it is.
 */
void offer_to_oom_killer(bool offer);

#endif
