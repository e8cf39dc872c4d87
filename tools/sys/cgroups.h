/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Control groups in the hierarchy that has the memory controller, of either version.
 * Names are as in /proc/PID/cgroup: from "/.." for one outside our cgroup namespace.
 */
#ifndef PAGECACHETOP_CGROUPS_H
#define PAGECACHETOP_CGROUPS_H

#include <sys/types.h>

#include "sys/mounts.h"

/* What follows the name of one that is gone. */
#define CGROUP_REMOVED	" (removed)"

/* The mount that shows most of them, or NULL. */
const struct mount *cgroups_mount(void);
/* Ends the tool if there is none. */
void cgroups_require_mount(void);

/* From a directory under @mount to its name, and back; that is NULL if no mount shows it. */
char *cgroup_at(const struct mount *mount, const char *directory);
char *cgroup_directory(const char *name);

/* The name of what the user gave as a name or a directory. Ends the tool if there is none. */
char *cgroup_name(const char *given);

/* That of a thread, for the caller to free, or NULL. */
char *cgroup_of_thread(pid_t thread);

/* One that is in it, and not below it; or 0. */
pid_t cgroup_any_process(const char *name);
/* Whether this process is the only one in it. */
bool cgroup_has_only_us(const char *name);

/* Whether @name is @top or below it. */
bool cgroup_within(const char *name, const char *top);

/* Returns @name, which may be NULL, for a report. That is incomplete if it is not a true name. */
const char *cgroup_reported(const char *name);

/* Bytes, or UNKNOWN. */
struct cgroup_cache {
	uint64_t cached, dirty, writeback;
	uint64_t shmem;			/* the part of @cached that is tmpfs or shared memory */
};

/* The page cache that is charged to it and those below. @name may be NULL. */
struct cgroup_cache cgroup_cache(const char *name);

/* Bytes that are charged there and below, and are no cache that reclaim can drop; or UNKNOWN. */
uint64_t cgroup_other_memory(const char *name);

/* Bytes, there and below. */
struct cgroup_usage {
	uint64_t limit;			/* the lower of memory.max and memory.high, or UNKNOWN */
	uint64_t used, reclaimable;
	uint64_t cache, mapped;		/* @cache is without tmpfs, @mapped with it */
};

struct cgroup_usage cgroup_usage(const char *name);

/* Moves this process there. Returns 0 or a negative errno. */
int cgroup_enter(const char *name);

/* The kernel's id for it, or 0 if it is gone or out of sight. */
uint64_t cgroup_number(const char *name);

#endif
