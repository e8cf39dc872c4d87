// SPDX-License-Identifier: GPL-2.0
#include "containers/internal.h"

/* The first use of a plain name. */
struct claim {
	UT_hash_handle hh;
	bool is_shown, is_shared;
	char full_name[];		/* the key is the part before the manager */
};

/* In LRU order, oldest first. */
static struct claim *claims[NR_WORKLOAD_KINDS];

static size_t plain_name_length(const char *name)
{
	return (strstr(name, MANAGER_SEPARATOR) ?: strchr(name, '\0')) - name;
}

bool workload_is_called(const char *full_name, const char *word)
{
	const size_t length = strlen(word);

	return full_name && !strncmp(full_name, word, length) &&
	       (!full_name[length] || length == plain_name_length(full_name));
}

static char *full_name_of(const char *name, const char *manager)
{
	return name[plain_name_length(name)] ? xstrdup(name) :
	       xasprintf("%s@%s", name, manager && *manager ? manager : "/");
}

static struct claim *claim_name(enum workload_kind kind, const char *full_name)
{
	const size_t length = plain_name_length(full_name);
	struct claim *claim, *oldest = claims[kind];

	HASH_FIND(hh, claims[kind], full_name, length, claim);
	if (claim) {
		HASH_DEL(claims[kind], claim);
	} else {
		claim = xcalloc(1, sizeof(*claim) + strlen(full_name) + 1);
		stpcpy(claim->full_name, full_name);
	}
	HASH_ADD(hh, claims[kind], full_name, length, claim);
	if (HASH_COUNT(claims[kind]) > WORKLOADS_KEPT) {
		HASH_DEL(claims[kind], oldest);
		free(oldest);
	}
	claim->is_shared |= !claim->is_shown && strcmp(claim->full_name, full_name);
	return claim;
}

void workload_claim_name(enum workload_kind kind, const char *name, const char *manager)
{
	char *full_name __autofree = name ? full_name_of(name, manager) : NULL;

	if (full_name)
		claim_name(kind, full_name);
}

/* The manager of a container in a pod is the pod's stem, which stays the same in a rollout. */
static char *full_name_in_pod(const char *name, const char *pod)
{
	char *plain __autofree = xstrndup(pod, plain_name_length(pod));

	return xasprintf("%s@/%.*s%s", name, (int)pod_stem_length(plain), plain,
			 pod + strlen(plain));
}

const struct workload *workload_qualify(struct workload *workload, const char *const *managers)
{
	static char *full_names[NR_WORKLOAD_KINDS];

	for (enum workload_kind kind = NR_WORKLOAD_KINDS; kind--;) {
		const char *name = workload->names[kind];
		const char *pod = kind == WORKLOAD_CONTAINER ? full_names[WORKLOAD_POD] : NULL;
		struct claim *claim;

		free(full_names[kind]);
		full_names[kind] = !name ? NULL : pod ? full_name_in_pod(name, pod) :
							full_name_of(name, managers[kind]);
		workload->full_names[kind] = full_names[kind];
		/* A container's row also shows its pod, which makes the name unique. */
		if (!name || pod)
			continue;
		claim = claim_name(kind, full_names[kind]);
		claim->is_shown = true;
		if (claim->is_shared || strcmp(claim->full_name, full_names[kind]))
			workload->names[kind] = full_names[kind];
	}
	return workload;
}
