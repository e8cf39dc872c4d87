/* SPDX-License-Identifier: GPL-2.0 */
/* What the name of a cgroup alone tells of its container, pod and unit. */
#ifndef PAGECACHETOP_CGROUP_NAMES_H
#define PAGECACHETOP_CGROUP_NAMES_H

#include <limits.h>
#include <sys/types.h>

#include "lib/util.h"

#define CONTAINER_ID_LENGTH	64
#define SHORT_ID_LENGTH		12
#define SHORT_UID_LENGTH	8

/* A text is empty where there is none. Of containers within containers, the outermost counts. */
struct cgroup_parts {
	char id[CONTAINER_ID_LENGTH + 1];
	char pod_uid[NAME_MAX + 1];
	char unit[NAME_MAX + 1];
	/* Who manages each, as far as the name shows it. These are paths, and may be cut short. */
	char runtime[NAME_MAX + 1], kubelet[NAME_MAX + 1], slice[NAME_MAX + 1];
	size_t pod_length;	/* of the name of the pod's own cgroup, if it has one */
	uid_t user;		/* whose session it is in, or 0 */
};

void cgroup_parse(const char *name, struct cgroup_parts *parts);

/* The length of the first @depth levels of @name, without the mark of a removed cgroup. */
size_t cgroup_prefix(const char *name, size_t depth);

/* The length of a pod's name without the suffixes that Kubernetes generates for each replica. */
size_t pod_stem_length(const char *name);

bool is_container_id(const char *text, size_t length);
/* Whether it ends as the name of a unit that has a cgroup, slices too. */
bool is_unit_name(const char *text);

#endif
