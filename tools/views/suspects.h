/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The task that reclaims a page only does the work. The suspects are those who
 * took most memory in the same interval, where it ran short.
 */
#ifndef PAGECACHETOP_SUSPECTS_H
#define PAGECACHETOP_SUSPECTS_H

#include "activity/memory-growth.h"
#include "report/output.h"

#define SUSPECTS_MAX	3

struct suspect {
	char *name;
	uint64_t pid;			/* 0 for a cgroup, or outside our namespace */
	uint64_t grew;			/* bytes */
};

/* The largest first. */
struct lineup {
	struct suspect at[SUSPECTS_MAX];
	size_t count;
};

/* A place where memory ran short. */
struct shortage {
	UT_hash_handle hh;
	uint64_t id;			/* of the cgroup at its limit, or 0 for the machine */
	char *limit;			/* its name, or NULL for the machine */
	uint64_t reclaimed;		/* pages, for its sake */
	uint64_t taken, lost;		/* by those inside it; lost to any reclaim */
	uint64_t shown;			/* of the reclaimed, those that passed the filter */
	struct lineup cgroups, processes;
};

/* Start from zero. */
struct suspects {
	struct growth growth;
	struct cgroup_sum *losses;	/* to reclaim, in the running interval */
	struct shortage *running;
	struct shortage *finished;	/* the one with most to show first */
	uint64_t stolen;
	double next_look;
};

void suspects_start(struct suspects *suspects, struct activity *activity);
void suspects_stop(struct suspects *suspects, struct activity *activity);

/* Samples while reclaim runs, to catch who exits early. Returns when to call again. */
double suspects_watch(struct suspects *suspects);

/* Call after activity_finish_interval(). */
void suspects_finish_interval(struct suspects *suspects, const struct activity *activity);

/* Two lines for people, safe for a terminal. The caller frees them. */
void shortage_lines(const struct shortage *shortage, char *lines[2]);
void suspects_write_json(struct output *out, const struct suspects *suspects);

#endif
