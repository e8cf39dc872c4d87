// SPDX-License-Identifier: GPL-2.0
#include "../module/protocol.h"
#include "containers/containers.h"

/* All tables are read anew after this long. One may be from before its container was set up. */
#define TABLE_SECONDS	30

/* The mounts of one container. */
struct inner_table {
	UT_hash_handle hh;
	uint32_t *devs;
	size_t capacity;
	struct strlist roots, points;
	char id[];
};

static struct inner_table *tables;

static void add_mount(const struct mount *mount, void *data)
{
	struct inner_table *table = data;

	table->devs = grow(table->devs, table->roots.count, &table->capacity, sizeof(*table->devs));
	table->devs[table->roots.count] = mount->dev;
	strlist_take(&table->roots, xstrdup(mount->root));
	strlist_take(&table->points, xstrdup(mount->point));
}

static void forget_tables(void)
{
	struct inner_table *table, *next;

	HASH_ITER(hh, tables, table, next) {
		HASH_DEL(tables, table);
		strlist_free(&table->roots);
		strlist_free(&table->points);
		free(table->devs);
		free(table);
	}
}

/* Empty if it has ended. */
static const struct inner_table *table_of(const char *id, const char *cgroup)
{
	struct inner_table *table;
	static double expiry;
	pid_t pid;

	if (monotonic_time() > expiry) {
		forget_tables();
		expiry = monotonic_time() + TABLE_SECONDS;
	}
	HASH_FIND_STR(tables, id, table);
	if (table)
		return table;
	table = xcalloc(1, sizeof(*table) + strlen(id) + 1);
	stpcpy(table->id, id);
	HASH_ADD_STR(tables, id, table);
	pid = workloads_are_recorded() ? 0 : cgroup_any_process(cgroup);
	if (pid)
		mounts_visit(pid, add_mount, table);
	return table;
}

static char *through_mounts(const struct inner_table *table, const struct file_name *file)
{
	const char *point = NULL, *best = NULL;

	for (size_t i = 0; i < table->roots.count; i++) {
		const char *rest = table->devs[i] == file->dev ? path_below(file->name, table->roots.at[i]) :
								 NULL;

		if (rest && (!best || rest > best)) {
			point = table->points.at[i];
			best = rest;
		}
	}
	return best ? path_join(point, best) : NULL;
}

/* What follows the root of the layer that @path is in, or NULL. */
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
	static const char *const signs[] = {
		"/docker/", "/overlay2/", "/merged/", "/io.containerd.", "/containers/storage/",
		"/kubelet/pods/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strstr(path, signs[i]))
			return true;
	return path_below(path, "/proc") || path_in_layer(path);
}

char *path_in_container(const char *cgroup, const struct file_name *file)
{
	const struct workload *workload = workload_of(cgroup);
	const struct inner_table *table;
	const char *in_root;
	char *mounted, *path;

	if (!workload->id || *file->name != '/' || file->flags & (PCT_BDEV | PCT_PSEUDO | PCT_CUT))
		return NULL;
	/* The id of a container of ctr is its name, which another namespace may have too. */
	table = table_of(is_container_id(workload->id, strlen(workload->id)) ?
			 workload->id : workload->full_names[WORKLOAD_CONTAINER], cgroup);
	mounted = through_mounts(table, file);
	/* An overlay that has gone with the container was its root. */
	in_root = !table->roots.count && file->fstype && !strcmp(file->fstype, "overlay") ?
		  file->name : path_in_layer(file->name);
	path = !mounted && !in_root ? NULL :
	       xasprintf("%s%s", mounted ?: in_root, file->flags & PCT_DELETED ? " (deleted)" : "");
	free(mounted);
	return path;
}
