// SPDX-License-Identifier: GPL-2.0
#include "containers/containers.h"

/* A container or a pod. */
struct known {
	UT_hash_handle hh;
	char *names[WORKLOAD_POD + 1];
	char *manager;
	enum workload_kind kind;
	uid_t user;
	bool asked_containers;
	char *pod_uid;			/* of a container, until it is looked up */
	char id[];
};

/* The one that was asked for last is last. */
static struct known *all[WORKLOAD_POD + 1];
static struct known **pending;
static size_t nr_pending, pending_capacity;

/* What a recording says of a cgroup. */
struct told {
	UT_hash_handle hh;
	struct workload workload;
	char cgroup[];
};

static struct told *past;
static bool are_past;

void workloads_use_recorded(void)
{
	are_past = true;
}

bool workloads_are_recorded(void)
{
	return are_past;
}

static struct told *find_told(const char *cgroup)
{
	const size_t length = cgroup_prefix(cgroup, SIZE_MAX);
	struct told *told;

	HASH_FIND(hh, past, cgroup, length, told);
	return told;
}

static void replace(const char **text, const char *with)
{
	free((char *)*text);
	*text = with ? xstrdup(with) : NULL;
}

void workload_set_recorded(const char *cgroup, const struct workload *workload)
{
	const size_t length = cgroup_prefix(cgroup, SIZE_MAX);
	struct told *told = find_told(cgroup);
	struct cgroup_parts parts;

	if (!told) {
		told = xcalloc(1, sizeof(*told) + length + 1);
		memcpy(told->cgroup, cgroup, length);
		HASH_ADD(hh, past, cgroup, length, told);
	}
	for (enum workload_kind kind = 0; kind < NR_WORKLOAD_KINDS; kind++)
		replace(&told->workload.names[kind], workload->names[kind]);
	replace(&told->workload.id, workload->id ?: workload->names[WORKLOAD_CONTAINER]);
	cgroup_parse(cgroup, &parts);
	if (!workload->names[WORKLOAD_POD])
		workload_claim_name(WORKLOAD_CONTAINER, workload->names[WORKLOAD_CONTAINER], parts.runtime);
	workload_claim_name(WORKLOAD_POD, workload->names[WORKLOAD_POD], parts.kubelet);
	workload_claim_name(WORKLOAD_UNIT, workload->names[WORKLOAD_UNIT], parts.slice);
}

static struct known *find(enum workload_kind kind, const char *id)
{
	struct known *known;

	HASH_FIND_STR(all[kind], id, known);
	if (known && known->hh.next) {
		const unsigned int hash = known->hh.hashv;

		HASH_DEL(all[kind], known);
		HASH_ADD_BYHASHVALUE(hh, all[kind], id, strlen(id), hash, known);
	}
	return known;
}

static struct known *add(enum workload_kind kind, const char *id)
{
	struct known *known = xcalloc(1, sizeof(*known) + strlen(id) + 1);

	known->kind = kind;
	stpcpy(known->id, id);
	HASH_ADD_STR(all[kind], id, known);
	return known;
}

static struct known *add_pending(enum workload_kind kind, const char *id)
{
	pending = grow(pending, nr_pending, &pending_capacity, sizeof(*pending));
	pending[nr_pending] = add(kind, id);
	return pending[nr_pending++];
}

static void forget_oldest(enum workload_kind kind)
{
	while (HASH_COUNT(all[kind]) > WORKLOADS_KEPT) {
		struct known *known = all[kind];

		HASH_DEL(all[kind], known);
		free(known->names[WORKLOAD_CONTAINER]);
		free(known->names[WORKLOAD_POD]);
		free(known->manager);
		free(known);
	}
}

/* Which name of which pending one is sent. With NR_WORKLOAD_KINDS, it is the manager. */
struct answer {
	size_t index;
	enum workload_kind kind;
};

/* Those of users are a step of their own: a stuck home must not cost the others their names. */
static void look_up(void *unused, size_t of_users)
{
	for (size_t i = 0; i < nr_pending; i++) {
		const struct known *known = pending[i];
		struct state_names names;

		if (!known->user != !of_users)
			continue;
		names = known->kind == WORKLOAD_POD ? state_of_pod(known->id) :
						      state_of_container(known->id, known->user);
		if (names.container)
			helper_send(&(struct answer){ i, WORKLOAD_CONTAINER }, sizeof(struct answer),
				    names.container);
		if (names.container && names.dir)
			helper_send(&(struct answer){ i, NR_WORKLOAD_KINDS }, sizeof(struct answer), names.dir);
		if (names.pod)
			helper_send(&(struct answer){ i, WORKLOAD_POD }, sizeof(struct answer), names.pod);
	}
}

static void take(void *unused, size_t step, const void *head, const char *text)
{
	const struct answer *answer = head;
	struct known *known = pending[answer->index];

	*(answer->kind == NR_WORKLOAD_KINDS ? &known->manager : &known->names[answer->kind]) = xstrdup(text);
}

static void give_up(void *unused, size_t step, const char *why)
{
	note("some containers show their ids, as their names cannot be read: %s", why);
}

static uint64_t stall_key(void *unused, size_t step)
{
	return STALL_STATE(step);
}

void workloads_look_up(void)
{
	bool of_users = false;

	if (!nr_pending)
		return;
	for (size_t i = 0; i < nr_pending; i++)
		of_users |= !!pending[i]->user;
	helper_run(&(struct helper_job){
		.steps = 1 + of_users, .run = look_up, .take = take, .give_up = give_up,
		.stall_key_of = stall_key,
	});
	for (size_t i = 0; i < nr_pending; i++) {
		struct known *pod = pending[i]->pod_uid ? find(WORKLOAD_POD, pending[i]->pod_uid) : NULL;
		const char *name = pending[i]->names[WORKLOAD_POD];

		if (pod && name && !pod->names[WORKLOAD_POD])
			pod->names[WORKLOAD_POD] = xstrdup(name);
		if (!name && !pending[i]->pod_uid)
			workload_claim_name(WORKLOAD_CONTAINER, pending[i]->names[WORKLOAD_CONTAINER],
					    pending[i]->manager);
		pod = pending[i]->kind == WORKLOAD_POD ? pending[i] : pod;
		if (pod)
			workload_claim_name(WORKLOAD_POD, pod->names[WORKLOAD_POD], pod->manager);
		free(pending[i]->pod_uid);
	}
	nr_pending = 0;
	forget_oldest(WORKLOAD_CONTAINER);
	forget_oldest(WORKLOAD_POD);
}

/* One that ctr made has the cgroup /NAMESPACE/ID, and any word for its id. */
static struct known *find_plain(const char *cgroup)
{
	const size_t first = cgroup_prefix(cgroup, 1), length = cgroup_prefix(cgroup, 2);
	struct known *known;
	char *bundle;

	if (first == length || memmem(cgroup, first, ".slice", strlen(".slice")))
		return NULL;
	bundle = xasprintf(CONTAINERD_TASKS "%.*s", (int)length, cgroup);
	known = find(WORKLOAD_CONTAINER, bundle);
	if (!known && !strstr(bundle, "/..") && host_has(bundle)) {
		known = add(WORKLOAD_CONTAINER, bundle);
		known->names[WORKLOAD_CONTAINER] = xstrdup(strrchr(bundle, '/') + 1);
		known->manager = xasprintf(CONTAINERD_TASKS "%.*s", (int)first, cgroup);
		workload_claim_name(WORKLOAD_CONTAINER, known->names[WORKLOAD_CONTAINER], known->manager);
	}
	free(bundle);
	return known;
}

static bool expect(const char *cgroup, struct cgroup_parts *parts)
{
	cgroup_parse(cgroup, parts);
	workload_claim_name(WORKLOAD_UNIT, *parts->unit ? parts->unit : NULL, parts->slice);
	if (*parts->pod_uid && !find(WORKLOAD_POD, parts->pod_uid))
		add_pending(WORKLOAD_POD, parts->pod_uid)->manager = xstrdup(parts->kubelet);
	if (*parts->id && !find(WORKLOAD_CONTAINER, parts->id)) {
		struct known *container = add_pending(WORKLOAD_CONTAINER, parts->id);

		container->user = parts->user;
		container->pod_uid = *parts->pod_uid ? xstrdup(parts->pod_uid) : NULL;
	}
	return *parts->id;
}

bool workload_queue_lookup(const char *cgroup)
{
	struct cgroup_parts parts;

	if (are_past)
		return cgroup && find_told(cgroup) && find_told(cgroup)->workload.id;
	return cgroup && *cgroup == '/' &&
	       (expect(cgroup, &parts) || (!*parts.pod_uid && find_plain(cgroup)));
}

static bool expect_node(struct cgroup_node *node, void *unused)
{
	return !workload_queue_lookup(node->name);
}

/* If the logs do not have the name of a pod, its containers do. */
static void ask_containers(struct known *pod, const char *cgroup, size_t length)
{
	char *top;

	if (!pod || pod->names[WORKLOAD_POD] || pod->asked_containers || !length)
		return;
	pod->asked_containers = true;
	top = xasprintf("%.*s", (int)length, cgroup);
	cgroups_visit(top, expect_node, NULL);
	workloads_look_up();
	free(top);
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
	if (are_past) {
		workload = find_told(cgroup) ? find_told(cgroup)->workload : workload;
		cgroup_parse(cgroup, &parts);
		return workload_qualify(&workload,
					(const char *[]){ parts.runtime, parts.kubelet, parts.slice });
	}
	expect(cgroup, &parts);
	workloads_look_up();
	pod = *parts.pod_uid ? find(WORKLOAD_POD, parts.pod_uid) : NULL;
	ask_containers(pod, cgroup, parts.pod_length);
	container = *parts.id ? find(WORKLOAD_CONTAINER, parts.id) : pod ? NULL : find_plain(cgroup);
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
		container ? container->manager : NULL, pod ? pod->manager : NULL, parts.slice,
	});
}
