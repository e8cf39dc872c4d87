/* SPDX-License-Identifier: GPL-2.0 */
/* What can be done to the files of a job. Each leaves its figures in the targets. */
#ifndef PAGECACHETOP_RESIDENCY_H
#define PAGECACHETOP_RESIDENCY_H

#include "warm/passes.h"
#include "sys/sys.h"

#define JOBS_DEFAULT	128
#define JOBS_MAX	4096

struct loading {
	uint64_t rate;			/* bytes a second, or 0 */
	uint64_t jobs;			/* reads that may be under way at once */
	uint64_t budget;		/* bytes that may be read */
	const char *cgroup;		/* the one to charge; else the job's charges hold, or ours */
	bool evicts_nothing;		/* it takes only memory that is free */
	struct strlist chosen;		/* the cgroups that the user has picked, with those below */
};

void job_load(struct job *job, const struct loading *loading);
void job_evict(struct job *job);

/*
 * Measures, loads and locks the files, and releases what an earlier job has locked and this one
 * lacks. Returns NULL, or why it stopped for lack of room. That text lasts until the next call.
 */
const char *job_lock(struct job *job, const struct loading *loading);
/* The job->is_locked() of a later job. */
bool lock_is_current(uint32_t dev, uint64_t ino, uint64_t changed);
/* If memory has become short where the locked pages are charged, releases all and says where. */
const char *lock_release_if_short(void);

/* An excerpt for each target, of what is cached. The job gets their charges. */
struct excerpt *job_excerpts(struct job *job);

/* Marks the result as incomplete for each kind of shortfall, with its cause. */
void job_tell_shortfalls(const struct job *job, const struct loading *loading, bool has_acted);

#endif
