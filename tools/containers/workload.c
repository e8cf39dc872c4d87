// SPDX-License-Identifier: GPL-2.0
#include "containers/internal.h"

/* The result of looking up a container or a pod. */
struct known {
	UT_hash_handle hh;
	char *names[WORKLOAD_POD + 1];
	char *manager;
	enum workload_kind kind;
	uid_t user;
	pid_t node;			/* see state_of_container() */
	bool asked_containers;		/* see name_pod_from_containers() */
	char *pod_uid;			/* of a container, until it is looked up */
	char id[];
};

/* In LRU order, oldest first. */
static struct known *cache[WORKLOAD_POD + 1];
static struct known **pending;
static size_t nr_pending, pending_capacity;

/* For replay, by cgroup. The entries own their strings. */
static struct hashmap recorded = HASHMAP_OF(struct workload);
static bool use_recorded;

void workloads_use_recorded(void)
{
	use_recorded = true;
}

bool workloads_are_recorded(void)
{
	return use_recorded;
}

/* A cgroup keeps its entry when it is removed. */
static struct workload *recorded_workload(const char *cgroup)
{
	const size_t length = cgroup_prefix(cgroup, SIZE_MAX);

	return hashmap_get(&recorded, fingerprint_bytes(0, cgroup, length));
}

static void replace(const char **text, const char *with)
{
	free((char *)*text);
	*text = xstrdup_or_null(with);
}

void workload_set_recorded(const char *cgroup, const struct workload *workload)
{
	struct workload *entry = recorded_workload(cgroup);
	const char *const *names = workload->names;
	struct cgroup_parts parts;

	for (enum workload_kind kind = 0; kind < NR_WORKLOAD_KINDS; kind++)
		replace(&entry->names[kind], names[kind]);
	replace(&entry->id, workload->id ?: names[WORKLOAD_CONTAINER]);
	cgroup_parse(cgroup, &parts);
	if (!names[WORKLOAD_POD])
		workload_claim_name(WORKLOAD_CONTAINER, names[WORKLOAD_CONTAINER], parts.runtime);
	workload_claim_name(WORKLOAD_POD, names[WORKLOAD_POD], parts.kubelet);
	workload_claim_name(WORKLOAD_UNIT, names[WORKLOAD_UNIT], parts.slice);
}

/* Also marks the entry as the most recently used. */
static struct known *find(enum workload_kind kind, const char *id)
{
	struct known *known;

	HASH_FIND_STR(cache[kind], id, known);
	if (known && known->hh.next) {
		HASH_DEL(cache[kind], known);
		HASH_ADD_STR(cache[kind], id, known);
	}
	return known;
}

static struct known *add(enum workload_kind kind, const char *id)
{
	struct known *known = xcalloc(1, sizeof(*known) + strlen(id) + 1);

	known->kind = kind;
	stpcpy(known->id, id);
	HASH_ADD_STR(cache[kind], id, known);
	return known;
}

static struct known *add_pending(enum workload_kind kind, const char *id)
{
	pending = grow(pending, nr_pending, &pending_capacity, sizeof(*pending));
	pending[nr_pending] = add(kind, id);
	return pending[nr_pending++];
}

static void trim_cache(enum workload_kind kind)
{
	while (HASH_COUNT(cache[kind]) > WORKLOADS_KEPT) {
		struct known *known = cache[kind];

		HASH_DEL(cache[kind], known);
		free(known->names[WORKLOAD_CONTAINER]);
		free(known->names[WORKLOAD_POD]);
		free(known->manager);
		free(known);
	}
}

/* The helper sends each string with its address, which is the same in the tool. */
static void send_string(char **destination, const char *text)
{
	if (text)
		helper_send(&destination, sizeof(destination), text);
}

static void take_string(void *unused, size_t step, const void *head, const char *text)
{
	**(char **const *)head = xstrdup(text);
}

/* Rootless containers are step 1, so that a stalled home directory affects only their names. */
static void look_up(void *unused, size_t rootless)
{
	for (size_t i = 0; i < nr_pending; i++) {
		struct known *known = pending[i];
		struct state_names names;

		if (!known->user != !rootless)
			continue;
		names = known->kind == WORKLOAD_POD ? state_of_pod(known->id) :
						      state_of_container(known->id, known->user, known->node);
		send_string(&known->names[WORKLOAD_CONTAINER], names.container);
		send_string(&known->manager, names.container ? names.dir : NULL);
		send_string(&known->names[WORKLOAD_POD], names.pod);
	}
}

static void give_up(void *unused, size_t step, const char *why)
{
	note("cannot read the names of some containers, so their IDs are shown: %s", why);
}

static uint64_t stall_key(void *unused, size_t step)
{
	return STALL_STATE(step);
}

/* Passes the name of a container's pod on to that pod, and claims the new names. */
static void finish_lookup(struct known *known)
{
	struct known *pod = known->pod_uid ? find(WORKLOAD_POD, known->pod_uid) : NULL;
	char **names = known->names;

	if (pod && names[WORKLOAD_POD] && !pod->names[WORKLOAD_POD])
		pod->names[WORKLOAD_POD] = xstrdup(names[WORKLOAD_POD]);
	if (!names[WORKLOAD_POD] && !known->pod_uid)
		workload_claim_name(WORKLOAD_CONTAINER, names[WORKLOAD_CONTAINER], known->manager);
	if (known->kind == WORKLOAD_POD)
		pod = known;
	if (pod)
		workload_claim_name(WORKLOAD_POD, pod->names[WORKLOAD_POD], pod->manager);
	free(known->pod_uid);
}

void workloads_look_up(void)
{
	bool rootless = false;

	if (!nr_pending)
		return;
	for (size_t i = 0; i < nr_pending; i++)
		rootless |= !!pending[i]->user;
	helper_run(&(struct helper_job){
		.steps = 1 + rootless, .run = look_up, .take = take_string, .give_up = give_up,
		.stall_key_of = stall_key,
	});
	for (size_t i = 0; i < nr_pending; i++)
		finish_lookup(pending[i]);
	nr_pending = 0;
	trim_cache(WORKLOAD_CONTAINER);
	trim_cache(WORKLOAD_POD);
}

/* A container that ctr created has the cgroup /NAMESPACE/ID, where the ID can be any word. */
static struct known *find_ctr_container(const char *cgroup)
{
	char *bundle __autofree = NULL;
	const size_t first = cgroup_prefix(cgroup, 1), length = cgroup_prefix(cgroup, 2);
	struct known *known;

	if (first == length || memmem(cgroup, first, ".slice", strlen(".slice")))
		return NULL;
	bundle = xasprintf(CONTAINERD_TASKS "%.*s", (int)length, cgroup);
	known = find(WORKLOAD_CONTAINER, bundle);
	if (!known && !strstr(bundle, "/..") && host_has(bundle)) {
		known = add(WORKLOAD_CONTAINER, bundle);
		known->names[WORKLOAD_CONTAINER] = xstrdup(strrchr(bundle, '/') + 1);
		known->manager = xasprintf(CONTAINERD_TASKS "%.*s", (int)first, cgroup);
		workload_claim_name(WORKLOAD_CONTAINER, known->names[WORKLOAD_CONTAINER],
				    known->manager);
	}
	return known;
}

static bool queue_lookup(const char *cgroup, struct cgroup_parts *parts)
{
	cgroup_parse(cgroup, parts);
	workload_claim_name(WORKLOAD_UNIT, *parts->unit ? parts->unit : NULL, parts->slice);
	workload_claim_name(WORKLOAD_CONTAINER, *parts->container ? parts->container : NULL, parts->runtime);
	if (*parts->pod_uid && !find(WORKLOAD_POD, parts->pod_uid))
		add_pending(WORKLOAD_POD, parts->pod_uid)->manager = xstrdup(parts->kubelet);
	if (*parts->id && !find(WORKLOAD_CONTAINER, parts->id)) {
		char *init __autofree = xasprintf("%.*s/init.scope", (int)parts->node_length, cgroup);
		struct known *container = add_pending(WORKLOAD_CONTAINER, parts->id);

		container->node = parts->node_length ? cgroup_any_process(init) : 0;
		container->user = parts->user;
		container->pod_uid = *parts->pod_uid ? xstrdup(parts->pod_uid) : NULL;
	}
	return *parts->id || *parts->container;
}

bool workload_queue_lookup(const char *cgroup)
{
	struct cgroup_parts parts;

	if (use_recorded)
		return cgroup && recorded_workload(cgroup)->id;
	return cgroup && *cgroup == '/' &&
	       (queue_lookup(cgroup, &parts) || (!*parts.pod_uid && find_ctr_container(cgroup)));
}

static bool queue_node(struct cgroup_node *node, void *unused)
{
	return !workload_queue_lookup(node->name);
}

/* If the kubelet's logs lack the name of a pod, look it up in the state of its containers. */
static void name_pod_from_containers(struct known *pod, const char *cgroup, size_t length)
{
	char *top __autofree = NULL;

	if (!pod || pod->names[WORKLOAD_POD] || pod->asked_containers || !length)
		return;
	pod->asked_containers = true;
	top = xstrndup(cgroup, length);
	cgroups_visit(top, queue_node, NULL);
	workloads_look_up();
}

const struct workload *workload_of(const char *cgroup)
{
	static char short_id[SHORT_ID_LENGTH + 1];
	static struct workload workload;
	static struct cgroup_parts parts;
	struct known *container, *pod;
	const char **names = workload.names;

	workload = (struct workload){};
	if (!cgroup || *cgroup != '/')
		return &workload;
	if (use_recorded) {
		workload = *recorded_workload(cgroup);
		cgroup_parse(cgroup, &parts);
		return workload_qualify(&workload, (const char *[]){
			parts.runtime, parts.kubelet, parts.slice,
		});
	}
	queue_lookup(cgroup, &parts);
	workloads_look_up();
	pod = *parts.pod_uid ? find(WORKLOAD_POD, parts.pod_uid) : NULL;
	name_pod_from_containers(pod, cgroup, parts.pod_length);
	container = *parts.id ? find(WORKLOAD_CONTAINER, parts.id) :
		    pod || *parts.container ? NULL : find_ctr_container(cgroup);
	if (*parts.container)
		workload.id = names[WORKLOAD_CONTAINER] = parts.container;
	if (container) {
		memcpy(short_id, parts.id, SHORT_ID_LENGTH);
		workload.id = *parts.id ? parts.id : container->names[WORKLOAD_CONTAINER];
		names[WORKLOAD_CONTAINER] = container->names[WORKLOAD_CONTAINER] ?: short_id;
		names[WORKLOAD_POD] = container->names[WORKLOAD_POD];
	}
	parts.pod_uid[SHORT_UID_LENGTH] = '\0';
	if (pod)
		names[WORKLOAD_POD] = pod->names[WORKLOAD_POD] ?: parts.pod_uid;
	names[WORKLOAD_UNIT] = *parts.unit ? parts.unit : NULL;
	return workload_qualify(&workload, (const char *[]){
		container ? container->manager : parts.runtime, pod ? pod->manager : NULL, parts.slice,
	});
}
