/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_STRESS_H
#define SELFTESTS_STRESS_H

#include <stdatomic.h>
#include <stdbool.h>

#include "lib/scratch.h"

#define FILESYSTEMS	4
#define NAMES		32	/* that the file workers compete for, on each filesystem */

/* Memory that all workers share. */
struct shared {
	atomic_bool stop;
	/* No listener may start. Only the worker that set this clears it. */
	atomic_bool hooks_paused;
	/* Workers that would keep the module in use for long must not start. */
	atomic_bool unloading;
	/*
	 * Counts the starts and ends of unloading, so that a worker can detect any overlap with
	 * one.
	 */
	atomic_uint unloads;
};

extern struct shared *shared;
extern struct scratch filesystems[FILESYSTEMS];
/* A directory for mount points. */
extern struct scratch mounts;

/* From the worker's own seeded sequence. */
unsigned int pick(unsigned int below);
void random_sleep(unsigned int up_to_ms);

const struct scratch *pick_filesystem(void);
/* One of the names that the workers compete for. The result is valid for two calls. */
const char *pick_file(const struct scratch *fs);

/* Fail unless @error is 0 or among those listed. */
#define tolerate(what, error, ...) tolerate_list(what, error, (const int[]){ __VA_ARGS__, 0 })
void tolerate_list(const char *what, int error, const int *allowed);

/*
 * The workers. Each function is one round, which its own process repeats. A round returns
 * whether it got its work done, and dies if it saw something wrong.
 */
bool use_files(void);
bool run_fio(void);
bool run_stress_ng(void);

bool walk_paths(void);
bool list_cache(void);
bool watch_cache(void);
bool size_cache(void);
bool record_perf(void);
bool toggle_events(void);

bool outlive_cgroups(void);
bool reload_module(void);

bool change_mounts(void);
bool freeze_filesystem(void);
bool squeeze_memory(void);
bool use_cgroup(void);
bool unplug_cpu(void);

/* Files that are only read, and whose contents must never change. */
void make_reference_files(void);
bool check_reference_files(void);

#endif
