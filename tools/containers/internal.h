/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the files of this folder only. */
#ifndef PAGECACHETOP_CONTAINERS_INTERNAL_H
#define PAGECACHETOP_CONTAINERS_INTERNAL_H

#include "containers/containers.h"

#define CONTAINER_ID_LENGTH	64
#define SHORT_ID_LENGTH		12
#define SHORT_UID_LENGTH	8

/* Each cache of names drops its least recently used entries beyond this number. */
#define WORKLOADS_KEPT		16384

/* cgroup-names.c */

/*
 * What a cgroup's name says. A missing part is "". Of nested containers, the outermost counts,
 * unless that is a node of kind and the cgroup is in one of its pods.
 */
struct cgroup_parts {
	char id[CONTAINER_ID_LENGTH + 1];
	char container[NAME_MAX + 1];	/* in place of an ID, if its manager names cgroups */
	char pod_uid[NAME_MAX + 1];
	char unit[NAME_MAX + 1];
	/* The manager of each, as far as the name shows it. These paths may be truncated. */
	char runtime[NAME_MAX + 1], kubelet[NAME_MAX + 1], slice[NAME_MAX + 1];
	size_t pod_length;	/* of the name of the pod's own cgroup, or 0 */
	size_t node_length;	/* the same for the node of kind that has the pod */
	uid_t user;		/* the owner of the user slice, or 0 */
};

void cgroup_parse(const char *name, struct cgroup_parts *parts);
/* Returns the length of a pod's name without the suffixes that Kubernetes adds for each replica. */
size_t pod_stem_length(const char *name);
bool is_container_id(const char *text, size_t length);

/* naming.c */

/* Records that @manager uses @name. Either may be NULL, and @name may be a full name. */
void workload_claim_name(enum workload_kind kind, const char *name, const char *manager);
/*
 * Sets the full names of @workload from @managers, which has an entry for each kind, and replaces
 * ambiguous names with them. The strings are valid until the next call. Returns @workload.
 */
const struct workload *workload_qualify(struct workload *workload, const char *const *managers);

/* workload.c */

bool workloads_are_recorded(void);

/* runtime-state.c */

/* This has a directory for each containerd namespace. */
#define CONTAINERD_TASKS	"/run/containerd/io.containerd.runtime.v2.task"

/* Each is NULL if it does not apply or was not found. */
struct state_names {
	const char *container;
	const char *pod;	/* NAMESPACE/NAME */
	const char *dir;	/* the runtime's state directory, in which @container is unique */
};

/*
 * Call these two only in a helper: they can block, and never free what they have read.
 * @node is 0, or a process of the node of kind that the container is in.
 */
struct state_names state_of_container(const char *id, uid_t user, pid_t node);
struct state_names state_of_pod(const char *uid);
/* Whether @path exists on the host, even if we run in a container. */
bool host_has(const char *path);

#endif
