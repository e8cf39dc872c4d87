// SPDX-License-Identifier: GPL-2.0
#include <json.h>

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

/* Returns NULL if the file cannot be read or parsed. The result is valid until the next call. */
static json_object *load(const char *dir, const char *id, const char *file)
{
	char *path = xasprintf("%s/%s/%s", dir, id, file);
	char *text = host_read(path, STATE_FILE_MAX);
	static json_object *json;

	json_object_put(json);
	json = text ? json_tokener_parse(skip_bom(text)) : NULL;
	free(text);
	free(path);
	helper_heartbeat();
	return json;
}

/* Returns NULL unless @value is a string that can serve as a name. */
static const char *text_of(json_object *value)
{
	const size_t length = json_object_get_string_len(value);
	const char *text = length ? json_object_get_string(value) : NULL;

	return text && length <= STATE_NAME_MAX && strlen(text) == length ? text : NULL;
}

static const char *member(json_object *object, const char *key)
{
	return text_of(json_object_object_get(object, key));
}

/* Returns NULL past the end, and if @array is not an array. */
static json_object *element(json_object *array, size_t index)
{
	return json_object_is_type(array, json_type_array) ?
	       json_object_array_get_idx(array, index) : NULL;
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
	json_object *notes = json_object_object_get(load(dir, id, file), "annotations");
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
	json_object *entries = load(dir, ".", file), *entry;

	for (size_t i = 0; (entry = element(entries, i)); i++) {
		const char *name = text_of(element(json_object_object_get(entry, "names"), 0));
		const char *id = member(entry, "id");

		if (id)
			list(id, in_dir(dir, from_name(name)));
	}
}

/* The kubelet's logs outlast a container: pods/NAMESPACE_POD_UID, and links to those. */
static void list_logs(void)
{
	struct strlist pods = {}, links = {};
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
	const struct strlist *docker = &dirs.of[STATE_DOCKER], *bundles = &dirs.of[STATE_BUNDLES];
	const struct strlist *storage = &dirs.of[STATE_STORAGE];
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
