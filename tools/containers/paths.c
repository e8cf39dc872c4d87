// SPDX-License-Identifier: GPL-2.0
#include "containers/internal.h"

/* The tables expire, as one may have been read before its container was fully set up. */
#define TABLE_SECONDS	30

/* Returns the mounts that the processes of @cgroup see. The table is empty if they have exited. */
static const struct mount_table *container_mounts(const char *cgroup)
{
	static struct hashmap tables = HASHMAP_OF(struct mount_table *);
	struct mount_table **table;
	static double expiry;
	pid_t pid;

	if (monotonic_time() > expiry) {
		for (size_t i = 0; i < tables.count; i++) {
			table = hashmap_at(&tables, i);
			mount_table_clear(*table);
			free(*table);
		}
		hashmap_clear(&tables);
		expiry = monotonic_time() + TABLE_SECONDS;
	}
	table = hashmap_get(&tables, fingerprint_bytes(0, cgroup, cgroup_prefix(cgroup, SIZE_MAX)));
	if (*table)
		return *table;
	*table = xcalloc(1, sizeof(**table));
	pid = workloads_are_recorded() ? 0 : cgroup_any_process(cgroup);
	if (pid)
		mount_table_read(*table, pid);
	return *table;
}

/* Uses the mount whose root is the longest prefix of the file's name. */
static char *path_by_mounts(const struct mount_table *table, const struct file_name *file)
{
	const char *point = NULL, *best = NULL;

	for (const struct mount *mount = table->first; mount; mount = mount->next) {
		const char *rest = mount->dev == file->dev ? path_below(file->name, mount->root) :
							     NULL;

		if (rest && (!best || rest > best)) {
			point = mount->point;
			best = rest;
		}
	}
	return best ? path_join(point, best) : NULL;
}

/* If @path is in an image layer, returns the part below the root of the layer; otherwise NULL. */
static const char *path_in_layer(const char *path)
{
	static const char *const layers[][2] = {
		{ "/overlay2/", "/diff" }, { "/overlay/", "/diff" }, { "/snapshots/", "/fs" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
		const char *at = strstr(path, layers[i][0]), *rest;

		at = at ? strchr(at + strlen(layers[i][0]), '/') : NULL;
		rest = at ? path_below(at, layers[i][1]) : NULL;
		if (rest && *rest)
			return rest;
	}
	return NULL;
}

bool may_be_container_path(const char *path)
{
	static const char *const markers[] = {
		"/docker/", "/overlay2/", "/merged/", "/io.containerd.", "/containers/storage/",
		"/kubelet/pods/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++)
		if (strstr(path, markers[i]))
			return true;
	return path_below(path, "/proc") || path_in_layer(path);
}

char *path_in_container(const char *cgroup, const struct file_name *file)
{
	char *mounted __autofree = NULL;
	const struct mount_table *table;
	const char *path;

	if (!workload_of(cgroup)->id || *file->name != '/' ||
	    file->flags & (PCT_BDEV | PCT_PSEUDO | PCT_TRUNCATED))
		return NULL;
	table = container_mounts(cgroup);
	mounted = path_by_mounts(table, file);
	path = mounted ?: path_in_layer(file->name);
	/* An overlay that disappeared with the container was its root filesystem. */
	if (!table->count && file->fstype && !strcmp(file->fstype, "overlay"))
		path = file->name;
	return path ? xasprintf("%s%s", path, file->flags & PCT_DELETED ? " (deleted)" : "") : NULL;
}
