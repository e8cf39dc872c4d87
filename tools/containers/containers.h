/* SPDX-License-Identifier: GPL-2.0 */
/* The containers, pods and systemd units that cgroups belong to. */
#ifndef PAGECACHETOP_CONTAINERS_H
#define PAGECACHETOP_CONTAINERS_H

#include "sys/sys.h"

/* cgroup-names.c: what the name of a cgroup alone tells of its container, pod and unit. */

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

/*
 * naming.c
 *
 * The names of a workload. A plain name belongs to the manager that claimed it first, unless
 * another one claimed it too before it was first shown. All others show their full names.
 * So no name changes while the tool runs, and none stands for two workloads.
 */

/* Past so many containers, pods or units, the names that were asked for longest ago are forgotten. */
#define WORKLOADS_KEPT	16384

enum workload_kind {
	WORKLOAD_CONTAINER,
	WORKLOAD_POD,
	WORKLOAD_UNIT,
	NR_WORKLOAD_KINDS,
};

/*
 * A name is unique only for one manager: a runtime, a kubelet, or the slice of a unit.
 * A full name is NAME@MANAGER, where MANAGER is a path. It stays the same when the
 * manager replaces the workload.
 */
#define MANAGER_SEPARATOR	"@/"

struct workload {
	/*
	 * NULL where there is none. A name that cannot be found is the start of the id.
	 * Where another manager has the same name, this is the full name.
	 */
	const char *names[NR_WORKLOAD_KINDS];
	const char *id;			/* of the container */
	const char *full_names[NR_WORKLOAD_KINDS];
};

/* @name may be NULL, or a full name from a recording. @manager is a path, empty, or NULL. */
void workload_claim_name(enum workload_kind kind, const char *name, const char *manager);

/*
 * Sets the full names of @workload, from the manager of each kind, and shows them where a
 * name is shared. They last until the next call. Returns @workload.
 */
const struct workload *workload_qualify(struct workload *workload, const char *const *managers);

/* Whether @word is @full_name, with or without its manager. @full_name may be NULL. */
bool workload_is_called(const char *full_name, const char *word);

/* workload.c: the container, the pod and the unit that a cgroup belongs to. Each name is looked up once. */

/* @cgroup may be NULL, or be no true name. The answer lasts until the next call. */
const struct workload *workload_of(const char *cgroup);

/*
 * A lookup costs a process. So first announce each cgroup that will be asked about, and one
 * serves them all. Returns whether it is in a container.
 */
bool workload_queue_lookup(const char *cgroup);
/* Does that lookup now, and not at the next question. */
void workloads_look_up(void);

/* From now on this machine is not asked. Names are those that were told last, or none. */
void workloads_use_recorded(void);
bool workloads_are_recorded(void);
void workload_set_recorded(const char *cgroup, const struct workload *workload);

/*
 * arrivals.c
 *
 * Learns the name of each container as its cgroup is made. By the time of a report it may have
 * ended, and its runtime may have deleted all that it knew of it.
 */

/* Learns those that are there now. It lasts for the tool's run, and a second call does nothing. */
void container_watch_start(void);
/* When this can be read, call container_watch_read(). It is -1 before the start. */
int container_watch_fd(void);
void container_watch_read(void);

/* selector.c: --cgroup, --container, --pod and --unit. Those of one kind add up, and the kinds narrow each other. */

/* One of zeros lets every cgroup pass. */
struct selector {
	struct strlist cgroups;
	/* As the user gave them. Once resolved, as the columns have them, or a container's whole id. */
	struct strlist names[NR_WORKLOAD_KINDS];
	/* Once resolved, the full names of those, which no later namesake matches. */
	struct strlist full_names[NR_WORKLOAD_KINDS];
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
void selector_resolve_names(struct selector *selector, const struct strlist *removed);
/* Among @cgroups alone, as those of a recording. The one above then does nothing. */
void selector_resolve_among(struct selector *selector, const struct strlist *cgroups);

bool selector_matches(const struct selector *selector, const char *cgroup);

/* Sets @tops to the cgroups that pass now, less those below them. */
void selector_roots(const struct selector *selector, struct strlist *tops);
/* The sum of cgroup_cache() over @tops. */
struct cgroup_cache cgroups_cache(const struct strlist *tops);

void selector_free(struct selector *selector);

/* inside.c: a file as a container sees it, for people. */

/* Whether @path is in a runtime's storage, or in the mounts of another namespace. */
bool may_be_container_path(const char *path);

/*
 * The path that @file has in the container that @cgroup is in, for the caller to free, or NULL.
 * Its name is from the root of its filesystem.
 */
char *path_in_container(const char *cgroup, const struct file_name *file);

/* host-files.c: the files of the host, also from a container that shares its PID namespace. Paths are absolute. */

/* A process that has the host's mounts: 1, or 0 for our own. */
pid_t host_process(void);

bool host_has(const char *path);
/* As read_file(), for a regular file alone. */
char *host_read(const char *path, size_t max);
/* Adds the names in the directory. */
void host_list(const char *path, struct strlist *names);

/* state-dirs.c: where the container runtimes of this host keep their state. */

/* It has a directory for each namespace of containerd. */
#define CONTAINERD_TASKS	"/run/containerd/io.containerd.runtime.v2.task"

enum state_kind {
	STATE_DOCKER,		/* DIR/ID/config.v2.json */
	STATE_BUNDLES,		/* DIR/ID/config.json */
	STATE_STORAGE,		/* DIR/containers.json, DIR/ID/userdata/config.json */
	NR_STATE_KINDS,
};

/* Start from zero. Each call adds those that it lacks. */
struct state_dirs {
	struct strlist of[NR_STATE_KINDS];
};

void state_dirs_add_usual(struct state_dirs *dirs);
void state_dirs_add_rootless(struct state_dirs *dirs, uid_t user);
/* Wherever a runtime was told to keep it, it mounts the roots of its containers there. */
void state_dirs_add_mounted(struct state_dirs *dirs);

/*
 * runtime-state.c
 *
 * The names in what the runtimes and the kubelet have written. This is for a helper: it can
 * block, and what it has read once it keeps, and never frees.
 */

/* The bytes of a state file that is read, and of a name that is taken from one. */
#define STATE_FILE_MAX	(8 << 20)
#define STATE_NAME_MAX	512

/* Either is NULL if there is none, or it is not known. */
struct state_names {
	const char *container;
	const char *pod;		/* NAMESPACE/NAME */
	const char *dir;		/* of the runtime's state, in which @container is unique */
};

/* Of the container @id, which runs for @user. */
struct state_names state_of_container(const char *id, uid_t user);
struct state_names state_of_pod(const char *uid);

#endif
