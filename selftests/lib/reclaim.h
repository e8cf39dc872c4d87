/* SPDX-License-Identifier: GPL-2.0 */
/* Cgroups that reclaim at their limit, and that die of it. */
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

/* Has a child read the file over and over, and returns once its cgroup has reclaimed. */
void reclaimer_start(struct reclaimer *reclaimer);
void reclaimer_stop(struct reclaimer *reclaimer);

/*
 * A counter ends while a cgroup reclaims, and the cgroup is freed. A file on @tmpfs takes over
 * its page frames, and is truncated under a second counter. Returns what that counted for the file,
 * which had SUCCESSOR_PAGES. The hooks detach in between only if nobody else listens.
 */
#define SUCCESSOR_PAGES ((16 << 20) / PAGE_BYTES)
struct counts outlive_a_reclaiming_cgroup(const struct scratch *disk, const struct scratch *tmpfs);

#endif
