/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a job. */
#ifndef PAGECACHETOP_PASSES_H
#define PAGECACHETOP_PASSES_H

#include "warm/opened.h"

struct pass {
	const char *doing;		/* for the progress line; NULL if @visit shows its own */
	bool opens;			/* it changes the cache, so it may open even a file of FUSE */
	bool here;			/* in the tool's own process */
	void *data;
	/* The rest but @visit are optional. The indices of the only targets to have a turn: */
	const size_t *subset;
	size_t nr_subset;
	/* In the helper: */
	void (*begin)(void *data);
	bool (*wants)(const struct target *target);
	/* Whether a target that it wants may be opened now. */
	bool (*admits)(void *data, struct target *target);
	/* Takes @file over, and ends with opened_close(). */
	void (*visit)(void *data, struct opened *file);
	/* Closes the files that it still has. */
	void (*drain)(void *data);
	/* In the tool: gets what the helper gives to helper_send(). */
	void (*take)(void *data, const void *head, const char *text);
};

/* Zeroed memory that helpers share with the tool. Release it with munmap(). */
void *job_alloc(size_t size);
/* With room for @count targets. */
struct job *job_new(size_t count);
void job_free(struct job *job);
/* From now on, the first signal that asks to end only sets ->stopped. */
void job_catch_signals(struct job *job);

void job_run(struct job *job, const struct pass *pass);
/* Runs @pass once for each cgroup in the job's charges, with *@cgroup and each ->portion set. */
void job_run_by_cgroup(struct job *job, const struct pass *pass, const char **cgroup);
/* Measures each file, and changes nothing. */
void job_measure(struct job *job);
/* Of several names of one measured file, keeps the first. */
void job_drop_repeats(struct job *job);

/* Shows the time that is left, if a @share from 0 to 1 is done since @started. */
void job_progress(const char *text, double share, double started);

#endif
