/* SPDX-License-Identifier: GPL-2.0 */
/* Cgroups that reclaim at their limit, and that are removed while they do. */
#ifndef SELFTESTS_RECLAIM_H
#define SELFTESTS_RECLAIM_H

#include <sys/types.h>

#include "counter.h"
#include "scratch.h"

struct reclaimer {
	const char *cgroup;
	int fd;			/* of a file that is all holes, and larger than the limit */
	uint64_t ino;
	pid_t pid;
};

/* Makes the file @path, and the cgroup @name below @parent. */
void reclaimer_prepare(struct reclaimer *reclaimer, const char *path, const char *parent,
		       const char *name);

/* Makes a child read the file repeatedly, and returns once its cgroup has reclaimed. */
void reclaimer_start(struct reclaimer *reclaimer);
void reclaimer_stop(struct reclaimer *reclaimer);

/*
 * Stops a counter while a cgroup is reclaiming, and frees the cgroup. A file of SUCCESSOR_PAGES
 * on @tmpfs then reuses its page frames, and is truncated under a second counter. Returns that
 * counter's counts for the file. The hooks are detached in between only if nobody else listens.
 */
#define SUCCESSOR_PAGES ((16 << 20) / PAGE_BYTES)
struct counts outlive_a_reclaiming_cgroup(const struct scratch *disk, const struct scratch *tmpfs);

#endif
