/* SPDX-License-Identifier: GPL-2.0 */
/* Control groups with the memory controller. */
#ifndef SELFTESTS_CGROUP_H
#define SELFTESTS_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* A new cgroup, as a path in CGROUP_ROOT. Removed after the case, with all in it. */
char *cgroup_create(void);

/* A new cgroup below @parent, which must hold no process. */
char *cgroup_create_child(const char *parent, const char *name);

/* Its name in /proc/self/cgroup: the path without CGROUP_ROOT. */
const char *cgroup_name(const char *cgroup);

/* Move this process. CGROUP_ROOT is the way out. */
void cgroup_enter(const char *cgroup);

/* cgroup_set(cgroup, "memory.max", "32M") */
void cgroup_set(const char *cgroup, const char *file, const char *value);

/* A figure of memory.stat. */
uint64_t cgroup_stat(const char *cgroup, const char *key);

/* Kill the processes in it, and remove it with the cgroups below. */
void cgroup_remove(const char *cgroup);

/* Whether the kernel lets go of every removed cgroup below @parent within that time. */
bool cgroup_await_freed(const char *parent, unsigned int seconds);

#endif
