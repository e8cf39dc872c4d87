/* SPDX-License-Identifier: GPL-2.0 */
/* Control groups with the memory controller. */
#ifndef SELFTESTS_CGROUP_H
#define SELFTESTS_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* A new cgroup, as a path in CGROUP_ROOT. It and its processes are removed after the case. */
char *cgroup_create(void);

/* A new cgroup below @parent, which must hold no process. */
char *cgroup_create_child(const char *parent, const char *name);

/* Its name in /proc/self/cgroup: the path without CGROUP_ROOT. */
const char *cgroup_name(const char *cgroup);

/* Move this process into @cgroup. Pass CGROUP_ROOT to leave again. */
void cgroup_enter(const char *cgroup);

/* cgroup_set(cgroup, "memory.max", "32M") */
void cgroup_set(const char *cgroup, const char *file, const char *value);

/* A value from memory.stat. */
uint64_t cgroup_stat(const char *cgroup, const char *key);

/* Kill the processes in it, and remove it with the cgroups below. */
void cgroup_remove(const char *cgroup);

/* Whether the kernel frees every removed cgroup below @parent within @seconds. */
bool cgroup_await_freed(const char *parent, unsigned int seconds);

#endif
