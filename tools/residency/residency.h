/* SPDX-License-Identifier: GPL-2.0 */
/* What can be done to the files of a job. Each leaves its figures in the targets. */
#ifndef PAGECACHETOP_RESIDENCY_H
#define PAGECACHETOP_RESIDENCY_H

#include "residency/passes.h"
#include "sys/room.h"

#define JOBS_DEFAULT	128
#define JOBS_MAX	4096

struct loading {
	uint64_t rate;			/* bytes a second, or 0 */
	uint64_t jobs;			/* reads that may be under way at once */
	uint64_t budget;		/* bytes that may be read */
	const char *cgroup;		/* that is to be charged, or NULL for ours */
	struct room room;
};

void job_load(struct job *job, const struct loading *loading);
void job_evict(struct job *job);

/* Of a job that is measured: ends the tool if its files cannot all be locked. */
void job_require_lockable(const struct job *job);
/* They stay locked until the tool ends. */
void job_lock(struct job *job);

/* An excerpt for each target, of what is cached. */
struct excerpt *job_excerpts(struct job *job);

/* Marks the result as incomplete for each kind of shortfall, with its cause. */
void job_tell_shortfalls(const struct job *job, const struct loading *loading, bool has_acted);

#endif
