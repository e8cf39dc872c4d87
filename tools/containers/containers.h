/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the container, the pod and the systemd unit that a cgroup belongs to: its workload. */
#ifndef PAGECACHETOP_CONTAINERS_H
#define PAGECACHETOP_CONTAINERS_H

#include "sys/sys.h"

/* cgroup-names.c */

/* Returns the length of the first @depth levels of @name, without CGROUP_REMOVED. */
size_t cgroup_prefix(const char *name, size_t depth);
/* Whether @text has the suffix of a unit type that has a cgroup, including ".slice". */
bool is_unit_name(const char *text);

/*
 * naming.c: keeps apart the workloads that have the same name.
 *
 * A name is unique only within one manager: a runtime, a kubelet, or the slice of a unit. The full
 * name is NAME@MANAGER, where MANAGER is a path. It stays the same if the workload is replaced.
 *
 * The first manager that is seen to use a name may show it without the suffix, unless a second one
 * appears before the name is first shown. So a name never changes while the tool runs, and never
 * stands for two workloads.
 */

#define MANAGER_SEPARATOR	"@/"

enum workload_kind {
	WORKLOAD_CONTAINER,
	WORKLOAD_POD,
	WORKLOAD_UNIT,
	NR_WORKLOAD_KINDS,
};

/**
 * struct workload - the names of a cgroup's workload; each is NULL if it does not apply
 * @names: to show: the plain name, the full name if that is ambiguous, or else the start of the ID
 * @id: the container's ID
 * @full_names: NAME@MANAGER
 */
struct workload {
	const char *names[NR_WORKLOAD_KINDS];
	const char *id;
	const char *full_names[NR_WORKLOAD_KINDS];
};

/* Whether @word equals @full_name, with or without its manager. @full_name may be NULL. */
bool workload_is_called(const char *full_name, const char *word);

/* workload.c: looks up the names, and caches them. */

/* @cgroup may be NULL, or a placeholder for a name. The result is valid until the next call. */
const struct workload *workload_of(const char *cgroup);

/*
 * A lookup starts a helper process. Queue all cgroups before the first workload_of(), so that one
 * helper serves them all. Returns whether @cgroup is in a container.
 */
bool workload_queue_lookup(const char *cgroup);
/* Does the queued lookups now. */
void workloads_look_up(void);

/* For replay: from now on, names come only from workload_set_recorded(), not from this machine. */
void workloads_use_recorded(void);
void workload_set_recorded(const char *cgroup, const struct workload *workload);

/*
 * watch.c: looks up each container's name as soon as its cgroup is created.
 *
 * By the time of the next report, the container may have exited and its state may be deleted.
 */

/* Looks up the existing containers and starts watching. A second call does nothing. */
void container_watch_start(void);
/* When this descriptor is readable, call container_watch_read(). It is -1 before the start. */
int container_watch_fd(void);
void container_watch_read(void);

/*
 * selector.c: the filters --cgroup, --container, --pod and --unit.
 *
 * Filters of the same kind are ORed; different kinds are ANDed.
 */

/* A zeroed selector matches every cgroup. */
struct selector {
	struct strlist cgroups;
	/* As the user gave them. Once resolved, as reports show them, or a whole container ID. */
	struct strlist names[NR_WORKLOAD_KINDS];
	/* Set by resolving, so that a later workload of another manager does not match. */
	struct strlist full_names[NR_WORKLOAD_KINDS];
};

/* Returns the options that fill in ->names. The table is valid until the next call. */
const struct arg *selector_args(struct selector *selector);
/* Whether it selects by workload. If so, new cgroups anywhere can come to match. */
bool selector_has_names(const struct selector *selector);

static inline bool selector_is_set(const struct selector *selector)
{
	return selector->cgroups.count || selector_has_names(selector);
}

/* The resolve functions exit if a name matches nothing, or is ambiguous. */
void selector_resolve_cgroups(struct selector *selector);
/* Searches the existing cgroups, and @removed, which may be NULL. Does nothing during replay. */
void selector_resolve_names(struct selector *selector, const struct strlist *removed);
/* Searches only @cgroups, such as those of a recording. */
void selector_resolve_among(struct selector *selector, const struct strlist *cgroups);

bool selector_matches(const struct selector *selector, const char *cgroup);
/* Sets @roots to the cgroups that match now and have no matching ancestor. */
void selector_roots(const struct selector *selector, struct strlist *roots);
void selector_free(struct selector *selector);

/* paths.c: the path of a file as a container sees it. */

/* Whether @path is in a runtime's storage, or in another mount namespace. */
bool may_be_container_path(const char *path);
/*
 * Returns the path of @file in the container of @cgroup, for the caller to free, or NULL.
 * The name in @file must be relative to the root of its filesystem.
 */
char *path_in_container(const char *cgroup, const struct file_name *file);

#endif
