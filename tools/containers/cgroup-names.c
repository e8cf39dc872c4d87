// SPDX-License-Identifier: GPL-2.0
/*
 * The names of cgroups with the systemd driver, and with the cgroupfs driver:
 *
 *	Docker		docker-ID.scope			docker/ID
 *	Podman		libpod-ID.scope			libpod_parent/libpod-ID
 *	containerd	cri-containerd-ID.scope		ID
 *	CRI-O		crio-ID.scope			crio-ID
 *	a pod		kubepods-QOS-podU_I_D.slice	kubepods/QOS/podU-I-D
 *
 * If only the kubelet uses the systemd driver, containerd uses SLICE:cri-containerd:ID.
 */
#include <fnmatch.h>

#include "containers/internal.h"

#define PARSED_KEPT	2048
/* What follows the cgroup of a node of kind, in the names of its pods. */
#define KIND_PODS	"/kubelet.slice/kubelet-kubepods.slice/"

/* The managers that name a cgroup after its container. */
static const struct layout {
	const char *manager;
	const char *parent;		/* a pattern for the name of the cgroup above */
	const char *prefix, *suffix;	/* around the container's name */
} layouts[] = {
	{ "/lxc", "*", "lxc.payload.", "" },	/* also Incus and LXD */
	{ "/proxmox", "/lxc", "", "" },
	{ "/nspawn", "*", "systemd-nspawn@", ".service" },
	{ "/nspawn", "/machine.slice", "machine-", ".scope" },
	{ "/ecs", "/ecs/*", "", "" },		/* Fargate; on EC2, ECS uses Docker */
	{ "/nomad", "/nomad.slice*", "", ".scope" },
	{ "/nomad", "/nomad", "", "" },
	{}
};

/* Returns where @suffix begins at the end of @text, or NULL. */
static const char *find_suffix(const char *text, const char *suffix)
{
	const ssize_t start = strlen(text) - strlen(suffix);

	return start >= 0 && !strcmp(text + start, suffix) ? text + start : NULL;
}

bool is_container_id(const char *text, size_t length)
{
	return length == CONTAINER_ID_LENGTH && strspn(text, "0123456789abcdef") >= length;
}

bool is_unit_name(const char *text)
{
	static const char *const types[] = {
		".service", ".scope", ".slice", ".socket", ".mount", ".swap",
	};
	const char *dot = strrchr(text, '.');

	for (size_t i = 0; dot && dot != text && i < ARRAY_SIZE(types); i++)
		if (!strcmp(dot, types[i]))
			return true;
	return false;
}

static void find_id(const char *level, struct cgroup_parts *parts)
{
	const char *end = find_suffix(level, ".scope") ?: strchr(level, '\0'), *id;

	if (end - level < CONTAINER_ID_LENGTH)
		return;
	id = end - CONTAINER_ID_LENGTH;
	/* The cgroup of conmon, the container's monitor, contains the ID too. */
	if (is_container_id(id, CONTAINER_ID_LENGTH) && (id == level || strchr("-:", id[-1])) &&
	    !strstr(level, "-conmon-"))
		memcpy(parts->id, id, CONTAINER_ID_LENGTH);
}

/* @level follows the first @above bytes of @name. */
static void find_named(const char *name, size_t above, const char *level, struct cgroup_parts *parts)
{
	char *parent __autofree = xstrndup(name, above);

	/* libvirt registers its virtual machines as systemd-nspawn does its containers. */
	if (strstr(level, "machine-qemu\\x2d") || strstr(level, "-conmon-"))
		return;
	for (const struct layout *at = layouts; at->manager && !*parts->container; at++) {
		const ssize_t start = strlen(at->prefix), length = strlen(level) - strlen(at->suffix) - start;

		if (length <= 0 || strncmp(level, at->prefix, start) || !find_suffix(level, at->suffix) ||
		    fnmatch(at->parent, parent, 0))
			continue;
		memcpy(parts->container, level + start, length);
		stpcpy(parts->runtime, at->manager);
	}
	/* Of the characters of a machine's name, systemd escapes only the dash. */
	for (char *dash; (dash = strstr(parts->container, "\\x2d")); *dash = '-')
		memmove(dash, dash + 3, strlen(dash + 3) + 1);
}

static bool find_pod(const char *level, struct cgroup_parts *parts)
{
	const char *uid = strstr(level, "-pod"), *end = uid ? strstr(uid, ".slice") : NULL;

	if (!strncmp(level, "pod", strlen("pod"))) {
		stpcpy(parts->pod_uid, level + strlen("pod"));
	} else if (end) {
		uid += strlen("-pod");
		for (char *to = parts->pod_uid; uid < end; uid++)
			*to++ = *uid == '_' ? '-' : *uid;
	}
	return *parts->pod_uid;
}

size_t pod_stem_length(const char *name)
{
	const char *end = strchr(name, '\0'), *dash;

	/* Random suffixes have no vowels, and a CronJob's suffixes are numbers. */
	while ((dash = memrchr(name, '-', end - name)) && end - dash > 5 &&
	       dash + 1 + strspn(dash + 1, "bcdfghjklmnpqrstvwxz0123456789") == end)
		end = dash;
	return end - name;
}

size_t cgroup_prefix(const char *name, size_t depth)
{
	const char *end = find_suffix(name, CGROUP_REMOVED) ?: strchr(name, '\0'), *at = name;

	for (; depth && at < end; depth--)
		at = strchrnul(at + 1, '/');
	return MAX(MIN(at, end) - name, 1);
}

static void set_path(char *path, const char *name, size_t length)
{
	*(char *)mempcpy(path, name, MIN(MAX(length, 1), NAME_MAX)) = '\0';
}

static void parse(const char *name, struct cgroup_parts *parts)
{
	const char *end = name + cgroup_prefix(name, SIZE_MAX);
	const char *kind = strstr(name, KIND_PODS);
	bool in_slices = true;

	parts->node_length = kind && strstr(kind, "-pod") ? kind - name : 0;
	/* For a container that ctr created, the first level is the containerd namespace. */
	set_path(parts->runtime, name, cgroup_prefix(name, 1));
	for (const char *at = name; at < end && *at == '/' && !*parts->id && !*parts->container;) {
		const size_t length = MIN(strchrnul(at + 1, '/'), end) - (at + 1);
		const size_t above = at - name;
		char level[NAME_MAX + 1];

		*(char *)mempcpy(level, at + 1, MIN(length, NAME_MAX)) = '\0';
		at += 1 + length;
		/* As in systemd: the first level that is not a slice, minus the escape "_". */
		if (in_slices && !find_suffix(level, ".slice") && strcmp(level, "..")) {
			in_slices = false;
			set_path(parts->slice, name, above);
			if (is_unit_name(level))
				stpcpy(parts->unit, level + (*level == '_'));
		}
		if (!strncmp(level, "user-", strlen("user-")) && in_slices)
			parts->user = strtoul(level + strlen("user-"), NULL, 10);
		if (above < parts->node_length)
			continue;
		if (!*parts->kubelet && strstr(level, "kubepods")) {
			if (strchr(level, ':'))
				stpcpy(parts->kubelet, "/kubepods.slice");
			else
				set_path(parts->kubelet, name, at - name);
		}
		find_id(level, parts);
		if (*parts->id && strncmp(level, parts->id, CONTAINER_ID_LENGTH))
			snprintf(parts->runtime, sizeof(parts->runtime), "/%.*s/%u",
				 (int)MIN(strcspn(level, "-:"), 32), level, parts->user);
		else if (*parts->id)
			set_path(parts->runtime, name, above);
		else if (!*parts->kubelet)
			find_named(name, above, level, parts);
		if (*parts->kubelet && !*parts->pod_uid && find_pod(level, parts) && !*parts->id)
			parts->pod_length = at - name;
	}
}

/* A report asks about each cgroup many times. */
void cgroup_parse(const char *name, struct cgroup_parts *parts)
{
	static struct hashmap parsed = HASHMAP_OF(struct cgroup_parts);
	struct cgroup_parts *known;

	if (parsed.count >= PARSED_KEPT)
		hashmap_clear(&parsed);
	known = hashmap_get(&parsed, fingerprint_text(0, name));
	if (parsed.was_added)
		parse(name, known);
	*parts = *known;
}
