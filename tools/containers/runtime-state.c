// SPDX-License-Identifier: GPL-2.0
#include "containers/containers.h"

/* What Kubernetes calls the container that only holds a pod's namespaces. */
#define SANDBOX		"POD"

/* From a source that has many. */
struct listed {
	UT_hash_handle hh;
	struct state_names names;
};

static struct listed *listed;
static struct state_dirs dirs;

static void list(const char *key, struct state_names names)
{
	struct listed *entry;

	HASH_FIND_STR(listed, key, entry);
	if (entry || (!names.container && !names.pod))
		return;
	entry = xcalloc(1, sizeof(*entry));
	entry->names = names;
	key = xstrdup(key);
	HASH_ADD_KEYPTR(hh, listed, key, strlen(key), entry);
}

static struct state_names find_listed(const char *key)
{
	const struct listed *entry;

	HASH_FIND_STR(listed, key, entry);
	return entry ? entry->names : (struct state_names){};
}

/* It lasts until the next call. */
static const char *load(const char *dir, const char *id, const char *file)
{
	char *path = xasprintf("%s/%s/%s", dir, id, file);
	static char *text;

	free(text);
	text = host_read(path, STATE_FILE_MAX);
	free(path);
	helper_heartbeat();
	return text && !strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? text + strlen(UTF8_BOM) : text;
}

/* NULL unless it is a string that is fit to be a name. */
static const char *text_of(const char *value)
{
	const char *text = skim_string(value);

	return text && *text && strlen(text) <= STATE_NAME_MAX ? text : NULL;
}

static const char *member(const char *object, const char *key)
{
	return text_of(skim_member(object, key));
}

static struct state_names make_names(const char *container, const char *namespace, const char *pod)
{
	return (struct state_names){
		container && *container ? xstrdup(container) : NULL,
		namespace && pod ? xasprintf("%s/%s", namespace, pod) : NULL,
	};
}

/* Whether @text has just @count fields between underscores. No name in Kubernetes has one. */
static bool split(char *text, const char **fields, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		fields[i] = strsep(&text, "_");
		if (!fields[i] || !*fields[i])
			return false;
	}
	return !text;
}

/* For a kubelet, Docker and CRI-O call one k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
static struct state_names from_name(const char *name)
{
	char *copy = xstrdup(name ?: "");
	const char *fields[6];
	const struct state_names names = split(copy, fields, 6) && !strcmp(fields[0], "k8s") ?
					 make_names(fields[1], fields[3], fields[2]) :
					 make_names(name, NULL, NULL);

	free(copy);
	return names;
}

static struct state_names from_docker(const char *dir, const char *id)
{
	const char *name = member(load(dir, id, "config.v2.json"), "Name");

	return name ? from_name(name + (*name == '/')) : (struct state_names){};
}

/* containerd has annotations of its own. CRI-O passes on the kubelet's labels. */
static struct state_names from_bundle(const char *dir, const char *id, const char *file)
{
	const char *notes = skim_member(load(dir, id, file), "annotations");
	const char *type = member(notes, "io.kubernetes.cri.container-type");

	if (type)
		return make_names(strcmp(type, "sandbox") ?
				  member(notes, "io.kubernetes.cri.container-name") : SANDBOX,
				  member(notes, "io.kubernetes.cri.sandbox-namespace"),
				  member(notes, "io.kubernetes.cri.sandbox-name"));
	return make_names(member(notes, "io.kubernetes.container.name") ?: member(notes, "nerdctl/name"),
			  member(notes, "io.kubernetes.pod.namespace"),
			  member(notes, "io.kubernetes.pod.name"));
}

static struct state_names in_dir(const char *dir, struct state_names names)
{
	names.dir = dir;
	return names;
}

static void list_storage(const char *dir, const char *file)
{
	for (const char *entry = skim_first(load(dir, ".", file)); entry; entry = skim_next(entry)) {
		const char *id = member(entry, "id");

		if (id)
			list(id, in_dir(dir, from_name(text_of(skim_first(skim_member(entry, "names"))))));
	}
}

/* The kubelet's logs outlast a container: pods/NAMESPACE_POD_UID, and links to those. */
static void list_logs(void)
{
	struct words pods = {}, links = {};
	const char *fields[3];
	static bool done;

	if (done)
		return;
	done = true;
	host_list("/var/log/pods", &pods);
	for (size_t i = 0; i < pods.count; i++)
		if (split(pods.at[i], fields, 3))
			list(fields[2], make_names(NULL, fields[0], fields[1]));
	/* POD_NAMESPACE_CONTAINER-ID.log */
	host_list("/var/log/containers", &links);
	for (size_t i = 0; i < links.count; i++) {
		char *id = strrchr(links.at[i], '-'), *end = id ? strchr(id, '.') : NULL;

		if (!end || strcmp(end, ".log") || !is_container_id(id + 1, end - id - 1))
			continue;
		*id = '\0';
		*end = '\0';
		if (split(links.at[i], fields, 3))
			list(id + 1, make_names(fields[2], fields[1], fields[0]));
	}
}

static struct state_names search_dirs(const char *id)
{
	const struct words *docker = &dirs.of[STATE_DOCKER], *bundles = &dirs.of[STATE_BUNDLES];
	const struct words *storage = &dirs.of[STATE_STORAGE];
	struct state_names names = find_listed(id);
	static size_t nr_listed;

	for (size_t i = 0; i < docker->count && !names.container; i++)
		names = in_dir(docker->at[i], from_docker(docker->at[i], id));
	for (size_t i = 0; i < bundles->count && !names.container; i++)
		names = in_dir(bundles->at[i], from_bundle(bundles->at[i], id, "config.json"));
	for (; nr_listed < storage->count && !names.container; nr_listed++) {
		list_storage(storage->at[nr_listed], "containers.json");
		list_storage(storage->at[nr_listed], "volatile-containers.json");
		names = find_listed(id);
	}
	for (size_t i = 0; i < storage->count && !names.container; i++)
		names = in_dir(storage->at[i], from_bundle(storage->at[i], id, "userdata/config.json"));
	return names;
}

/* The cheapest sources come first. */
struct state_names state_of_container(const char *id, uid_t user)
{
	static bool has_usual, has_mounted;
	struct state_names names;

	list_logs();
	if (!has_usual)
		state_dirs_add_usual(&dirs);
	has_usual = true;
	names = search_dirs(id);
	if (names.container || (has_mounted && !user))
		return names;
	if (user)
		state_dirs_add_rootless(&dirs, user);
	if (!has_mounted)
		state_dirs_add_mounted(&dirs);
	has_mounted = true;
	return search_dirs(id);
}

struct state_names state_of_pod(const char *uid)
{
	list_logs();
	return find_listed(uid);
}
