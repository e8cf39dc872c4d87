/* SPDX-License-Identifier: GPL-2.0 */
/* A target while it has its turn. All of this can block. */
#ifndef PAGECACHETOP_OPENED_H
#define PAGECACHETOP_OPENED_H

#include "warm/job.h"

/* How far a timestamp can lag on any filesystem. */
#define COARSE_TICK_MS	2020

struct opened {
	struct opened *next;		/* private */
	struct job *job;
	struct target *target;
	int fd;				/* for reading; or O_PATH, if only the module is to ask */
	uint32_t magic;			/* of its filesystem */
	bool is_device, is_sparse, may_have_holes;
	bool blind;			/* nothing tells this user what is cached */
	bool has_cachestat;
	bool failed;			/* and that was told */
	struct stamp stamp;		/* the directory's part only for a job that saves or restores */
	uint64_t changed;		/* its ctime, in nanoseconds */
	struct probe probe;		/* of the last look, if that asked the module */
	unsigned int states;		/* enum page_state that any cached page has, if the module tells */
	unsigned int requests;		/* for a loader */

	/* Pages. These come last. */
	struct extents chosen;
	struct extents wanted;		/* those, less the holes that are not to be loaded */
	struct extents cached, active;	/* of the chosen, by the last opened_look() */
	struct extents missing;		/* of the wanted, by the last opened_measure() */
	struct extents unsure;		/* asked for, and perhaps not yet read */
};

/* NULL if it is not selected, or cannot be opened; then the target says which. */
struct opened *opened_new(struct job *job, struct target *target, bool opens);
void opened_close(struct opened *file);
/* Lets go of the directory that is kept open for the next file. */
void opened_forget(void);
/* Tells of the negative errno @error, as in "cannot @verb". */
void opened_fail(struct opened *file, const char *verb, int error);

/*
 * Finds ->cached, and to evict or save with the module, ->active and ->states. False if it cannot.
 */
bool opened_look(struct opened *file);
/* The chosen pages that are in the cache, perhaps still unread; or UNKNOWN. */
uint64_t opened_count(struct opened *file);
/* Of those, the dirty ones and those under writeback; UNKNOWN without cachestat(2). */
uint64_t opened_count_dirty(struct opened *file);

/* Notes in the target that @cached pages are there, and @remaining are not as they should be. */
void opened_record(struct opened *file, uint64_t cached, uint64_t remaining);
/* Looks, and does that by the job's aim. */
void opened_measure(struct opened *file);

#endif
