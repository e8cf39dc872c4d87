// SPDX-License-Identifier: GPL-2.0
/* Reads names from the state files of the container runtimes, and from the kubelet's logs. */
#include <fnmatch.h>
#include <json.h>
#include <linux/openat2.h>
#include <pwd.h>

#include "containers/internal.h"

/* Larger state files and longer names are ignored. */
#define STATE_FILE_MAX	(8 << 20)
#define STATE_NAME_MAX	512
/* What Kubernetes calls the container that only holds a pod's namespaces. */
#define SANDBOX		"POD"

enum state_kind {
	STATE_DOCKER,		/* DIR/ID/config.v2.json */
	STATE_BUNDLES,		/* DIR/ID/config.json */
	STATE_STORAGE,		/* DIR/containers.json, DIR/ID/userdata/config.json */
	NR_STATE_KINDS,
};

static struct strlist state_dirs[NR_STATE_KINDS];
/* Names from the sources that list many at once, by container ID or pod UID. */
static struct hashmap listed = HASHMAP_OF(struct state_names);

/* Whether we run in a container, and can reach the host's files through PID 1. */
static bool host_is_separate(void)
{
	static int separate = -1;

	if (separate < 0)
		separate = proc_shows_all() && proc_namespace(1, "mnt") != proc_namespace(0, "mnt");
	return separate;
}

/* Opens the absolute @path on the host, or else in our own mount namespace. */
static int host_open(const char *path, int flags)
{
	/* An absolute link, as from /var/run to /run, must not lead back to our own root. */
	const struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	static int root = -1;
	int fd;

	if (root < 0 && host_is_separate())
		root = open("/proc/1/root", O_PATH | O_CLOEXEC);
	fd = root < 0 ? -1 : syscall(SYS_openat2, root, path + 1, &how, sizeof(how));
	if (fd < 0)
		fd = open(path, how.flags);
	if (fd < 0)
		fail_if_out_of_descriptors(errno);
	return fd;
}

bool host_has(const char *path)
{
	int fd = host_open(path, O_PATH);

	return fd >= 0 && !close(fd);
}

/* A user may own the file. Follow no link, as opening a device can have side effects. */
static char *host_read(const char *path)
{
	int fd = host_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	struct stat st;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_size <= STATE_FILE_MAX)
		return read_and_close(fd, STATE_FILE_MAX, NULL);
	close(fd);
	return NULL;
}

static void host_list(const char *path, struct strlist *names)
{
	int fd = host_open(path, O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir)))
		if (*entry->d_name != '.')
			strlist_take(names, xstrdup(entry->d_name));
	closedir(dir);
}

/* Adds a state directory, if it exists and is new. */
static __printf(2, 3) void add_dir(enum state_kind kind, const char *format, ...)
{
	char *path __autofree = format_varargs(format);

	if (!strlist_has(&state_dirs[kind], path) && host_has(path))
		strlist_take(&state_dirs[kind], xstrdup(path));
}

static void add_matching_dirs(enum state_kind kind, const char *parent, const char *pattern)
{
	struct strlist names = {};

	host_list(parent, &names);
	for (size_t i = 0; i < names.count; i++)
		if (!fnmatch(pattern, names.at[i], 0))
			add_dir(kind, "%s/%s", parent, names.at[i]);
	strlist_free(&names);
}

static void add_default_dirs(void)
{
	add_dir(STATE_DOCKER, "/var/lib/docker/containers");
	add_dir(STATE_DOCKER, "/var/snap/docker/common/var-lib-docker/containers");
	add_matching_dirs(STATE_BUNDLES, CONTAINERD_TASKS, "*");
	add_matching_dirs(STATE_STORAGE, "/var/lib/containers/storage", "*-containers");
	add_matching_dirs(STATE_STORAGE, "/run/containers/storage", "*-containers");
}

static void add_rootless_dirs(uid_t user)
{
	char *storage __autofree = NULL;
	const struct passwd *account = getpwuid(user);

	if (!account || *account->pw_dir != '/')
		return;
	add_dir(STATE_DOCKER, "%s/.local/share/docker/containers", account->pw_dir);
	storage = xasprintf("%s/.local/share/containers/storage", account->pw_dir);
	add_matching_dirs(STATE_STORAGE, storage, "*-containers");
}

/* A runtime mounts its containers' roots near its state, wherever it was told to keep that. */
static void add_dirs_near_mounts(pid_t pid)
{
	/* From a matching mount point, go @up levels, and then @down. */
	static const struct {
		const char *pattern;
		enum state_kind kind;
		unsigned int up;
		const char *down;
	} roots[] = {
		{ "*/overlay2/*/merged", STATE_DOCKER, 3, "/containers" },
		{ "*/rootfs/overlayfs/*", STATE_DOCKER, 3, "/containers" },
		{ "*/io.containerd.runtime.v2.task/*/*/rootfs", STATE_BUNDLES, 2, "" },
		{ "*/overlay/*/merged", STATE_STORAGE, 3, "/overlay-containers" },
	};
	struct mount_table table;

	mount_table_read(&table, pid);
	for (const struct mount *mount = table.first; mount; mount = mount->next) {
		for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
			const char *point = mount->point, *end = strchr(point, '\0');

			if (fnmatch(roots[i].pattern, point, 0))
				continue;
			for (unsigned int level = 0; level < roots[i].up; level++)
				end = memrchr(point, '/', end - point);
			add_dir(roots[i].kind, "%.*s%s", (int)(end - point), point, roots[i].down);
		}
	}
	mount_table_clear(&table);
}

static void add_listed(const char *key, struct state_names names)
{
	struct state_names *entry = hashmap_get(&listed, fingerprint_text(0, key));

	if (!entry->container && !entry->pod)
		*entry = names;
}

static struct state_names find_listed(const char *key)
{
	return *(struct state_names *)hashmap_get(&listed, fingerprint_text(0, key));
}

/* Returns NULL if the file cannot be read or parsed. The result is valid until the next call. */
static json_object *load(const char *dir, const char *id, const char *file)
{
	char *path __autofree = xasprintf("%s/%s/%s", dir, id, file);
	char *text __autofree = host_read(path);
	static json_object *json;

	json_object_put(json);
	json = text ? json_tokener_parse(skip_bom(text)) : NULL;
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

/* Splits @text at underscores, which no Kubernetes name has. Needs exactly @count fields. */
static bool split(char *text, const char **fields, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		fields[i] = strsep(&text, "_");
		if (!fields[i] || !*fields[i])
			return false;
	}
	return !text;
}

/* Under a kubelet, Docker and CRI-O name a container k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
static struct state_names from_name(const char *name)
{
	char *copy __autofree = xstrdup(name ?: "");
	const char *fields[6];

	if (split(copy, fields, 6) && !strcmp(fields[0], "k8s"))
		return make_names(fields[1], fields[3], fields[2]);
	return make_names(name, NULL, NULL);
}

static struct state_names from_docker(const char *dir, const char *id)
{
	const char *name = member(load(dir, id, "config.v2.json"), "Name");

	return name ? from_name(name + (*name == '/')) : (struct state_names){};
}

/* containerd has annotations of its own. CRI-O passes on the kubelet's labels. */
static struct state_names from_bundle(const char *dir, const char *id, const char *file)
{
	json_object *annotations = json_object_object_get(load(dir, id, file), "annotations");
	const char *type = member(annotations, "io.kubernetes.cri.container-type");

	if (type)
		return make_names(!strcmp(type, "sandbox") ? SANDBOX :
				  member(annotations, "io.kubernetes.cri.container-name"),
				  member(annotations, "io.kubernetes.cri.sandbox-namespace"),
				  member(annotations, "io.kubernetes.cri.sandbox-name"));
	return make_names(member(annotations, "io.kubernetes.container.name") ?:
			  member(annotations, "nerdctl/name"),
			  member(annotations, "io.kubernetes.pod.namespace"),
			  member(annotations, "io.kubernetes.pod.name"));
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
			add_listed(id, in_dir(dir, from_name(name)));
	}
}

/* The kubelet's logs outlast a container, and their file names contain the names that we need. */
static void list_logs(void)
{
	struct strlist pods = {}, links = {};
	const char *fields[3];

	/* NAMESPACE_POD_UID */
	host_list("/var/log/pods", &pods);
	for (size_t i = 0; i < pods.count; i++)
		if (split(pods.at[i], fields, 3))
			add_listed(fields[2], make_names(NULL, fields[0], fields[1]));
	/* POD_NAMESPACE_CONTAINER-ID.log */
	host_list("/var/log/containers", &links);
	for (size_t i = 0; i < links.count; i++) {
		char *id = strrchr(links.at[i], '-'), *end = id ? strchr(id, '.') : NULL;

		if (!end || strcmp(end, ".log") || !is_container_id(id + 1, end - id - 1))
			continue;
		*id = '\0';
		*end = '\0';
		if (split(links.at[i], fields, 3))
			add_listed(id + 1, make_names(fields[2], fields[1], fields[0]));
	}
}

static struct state_names search_dirs(const char *id)
{
	const struct strlist *docker = &state_dirs[STATE_DOCKER];
	const struct strlist *bundles = &state_dirs[STATE_BUNDLES];
	const struct strlist *storage = &state_dirs[STATE_STORAGE];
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
		names = in_dir(storage->at[i],
			       from_bundle(storage->at[i], id, "userdata/config.json"));
	return names;
}

static void init_once(void)
{
	static bool done;

	if (!done) {
		list_logs();
		add_default_dirs();
	}
	done = true;
}

/* Tries the cheapest sources first. */
struct state_names state_of_container(const char *id, uid_t user, pid_t node)
{
	static bool searched_mounts;
	struct state_names names;

	init_once();
	if (node)
		add_dir(STATE_BUNDLES, "/proc/%d/root" CONTAINERD_TASKS "/k8s.io", node);
	names = search_dirs(id);
	if (names.container || (searched_mounts && !user))
		return names;
	if (user)
		add_rootless_dirs(user);
	if (!searched_mounts) {
		add_dirs_near_mounts(0);
		if (host_is_separate())
			add_dirs_near_mounts(1);
	}
	searched_mounts = true;
	return search_dirs(id);
}

struct state_names state_of_pod(const char *uid)
{
	init_once();
	return find_listed(uid);
}
