/* SPDX-License-Identifier: GPL-2.0 */
/* --cgroup, --container, --pod and --unit. Those of one kind add up, and the kinds narrow each other. */
#ifndef PAGECACHETOP_SELECTOR_H
#define PAGECACHETOP_SELECTOR_H

#include "lib/args.h"
#include "sys/cgroups.h"
#include "containers/workload.h"

/* One of zeros lets every cgroup pass. */
struct selector {
	struct words cgroups;
	/* As the user gave them. Once resolved, as the columns have them, or a container's whole id. */
	struct words names[NR_WORKLOAD_KINDS];
	/* Once resolved, the full names of those, which no later namesake matches. */
	struct words full_names[NR_WORKLOAD_KINDS];
};

/* The options for the names. They are those of the last call. */
const struct arg *selector_args(struct selector *selector);

/* Whether it depends on what cgroups belong to, and so may come to let others pass. */
bool selector_has_names(const struct selector *selector);

static inline bool selector_is_set(const struct selector *selector)
{
	return selector->cgroups.count || selector_has_names(selector);
}

/* Each ends the tool if what was given means nothing, or is ambiguous. */
void selector_resolve_cgroups(struct selector *selector);
/* Among the cgroups that there are, and the @removed ones, which may be NULL. */
void selector_resolve_names(struct selector *selector, const struct words *removed);
/* Among @cgroups alone, as those of a recording. The one above then does nothing. */
void selector_resolve_among(struct selector *selector, const struct words *cgroups);

bool selector_passes(const struct selector *selector, const char *cgroup);

/* Sets @tops to the cgroups that pass now, less those below them. */
void selector_tops(const struct selector *selector, struct words *tops);
/* The sum of cgroup_cache() over @tops. */
struct cgroup_cache cgroups_cache(const struct words *tops);

void selector_free(struct selector *selector);

#endif
