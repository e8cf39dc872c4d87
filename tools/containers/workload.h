/* SPDX-License-Identifier: GPL-2.0 */
/* The container, the pod and the unit that a cgroup belongs to. Each name is looked up once. */
#ifndef PAGECACHETOP_WORKLOAD_H
#define PAGECACHETOP_WORKLOAD_H

#include "containers/naming.h"

/* @cgroup may be NULL, or be no true name. The answer lasts until the next call. */
const struct workload *workload_of(const char *cgroup);

/*
 * A lookup costs a process. So first announce each cgroup that will be asked about, and one
 * serves them all. Returns whether it is in a container.
 */
bool workload_expect(const char *cgroup);
/* Does that lookup now, and not at the next question. */
void workloads_look_up(void);

/* From now on this machine is not asked. Names are those that were told last, or none. */
void workloads_of_the_past(void);
bool workloads_are_past(void);
void workload_tell(const char *cgroup, const struct workload *workload);

#endif
