// SPDX-License-Identifier: GPL-2.0
#include <glob.h>

#include "sys/internal.h"

#define UP	"/.."

/*
 * Returns the memory controller's cgroup in the @text of a /proc/PID/cgroup, for the caller to
 * free, or NULL. Each line is ID:CONTROLLERS:NAME, and the line of version 2 has no controllers.
 */
static char *parse_proc_cgroup(char *text, bool *is_v1)
{
	const char *name = NULL, *controller;
	char *line, *controllers;

	*is_v1 = false;
	while (!*is_v1 && (line = strsep(&text, "\n"))) {
		strsep(&line, ":");
		controllers = strsep(&line, ":");
		while (line && (controller = strsep(&controllers, ","))) {
			*is_v1 |= !strcmp(controller, "memory");
			if (*is_v1 || !*controller)
				name = line;
		}
	}
	return xstrdup_or_null(name);
}

static char *own_cgroup(bool *is_v1)
{
	char *text __autofree = read_kernel_file("/proc/self/cgroup");

	return parse_proc_cgroup(text, is_v1);
}

static bool is_version_1(void)
{
	static bool known, is_v1;

	if (!known)
		free(own_cgroup(&is_v1));
	known = true;
	return is_v1;
}

char *cgroup_of_thread(pid_t thread)
{
	char *text __autofree = proc_read(thread, "cgroup");

	return parse_proc_cgroup(text, &(bool){ false });
}

/* Advances *@name past each leading "/..", to "" or "/...". Returns how many there were. */
static unsigned int skip_up_levels(const char **name)
{
	unsigned int levels = 0;

	for (const char *rest; (rest = path_below(*name, UP)); *name = rest)
		levels++;
	*name = path_below(*name, "/") ?: *name;
	return levels;
}

bool cgroup_within(const char *name, const char *top)
{
	unsigned int name_up = skip_up_levels(&name), top_up = skip_up_levels(&top);

	return *top ? name_up == top_up && path_below(name, top) : name_up <= top_up;
}

const char *cgroup_for_report(const char *name)
{
	if (name && !strncmp(name, UP, strlen(UP)) && strchr("/ ", name[strlen(UP)]))
		incomplete("%s; for their full names, run this in the host's cgroup namespace",
			   "cgroups are named relative to this cgroup namespace, some from /..");
	return name;
}

static bool has_file(const char *dir, const char *file)
{
	char *path __autofree = xasprintf("%s/%s", dir, file);

	return !access(path, F_OK);
}

/* Iterates over the visible mounts of the memory controller's hierarchy. Start with NULL. */
static const struct mount *next_mount(const struct mount *last)
{
	const bool v1 = is_version_1();
	const struct mount *mount = last ? last->next_of_type :
				    mount_first_of_type(mounts_own(), v1 ? "cgroup" : "cgroup2");

	for (; mount; mount = mount->next_of_type)
		if (!mount_is_covered(mount) && (!v1 || has_file(mount->target, "memory.stat")))
			break;
	return mount;
}

static bool has_own_pid(const char *dir, const char *name)
{
	char *pids __autofree = read_kernel_file("%s%s/cgroup.procs", dir, name);

	for (char *rest = pids; rest;)
		if (atoi(strsep(&rest, "\n")) == getpid())
			return true;
	return false;
}

/*
 * The root of our cgroup namespace is @levels below @mount, but the kernel does not show its name.
 * So search for the directory under which our own cgroup lists our PID.
 */
static char *find_namespace_root(const struct mount *mount, unsigned int levels)
{
	char *own __autofree = own_cgroup(&(bool){ false });
	char *pattern __autofree = xcalloc(strlen(mount->target) + 2 * levels + 1, 1);
	char *root = NULL;
	glob_t found = {};

	for (char *end = stpcpy(pattern, mount->target); levels; levels--)
		end = stpcpy(end, "/*");
	if (own && !path_below(own, UP) && !glob(pattern, GLOB_ONLYDIR | GLOB_NOSORT, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc && !root; i++)
			if (has_own_pid(found.gl_pathv[i], own))
				root = xstrdup(found.gl_pathv[i]);
	globfree(&found);
	return root;
}

/* The directory of our cgroup namespace's root in @mount, or NULL. Valid until the next call. */
static const char *namespace_root(const struct mount *mount)
{
	const char *root = mount_root(mount);
	unsigned int levels = skip_up_levels(&root);
	static int cached_id = -1;
	static char *cached;

	if (*root || !levels)
		return *root ? NULL : mount->target;
	if (cached_id != mount->id) {
		free(cached);
		cached = find_namespace_root(mount, levels);
		cached_id = mount->id;
	}
	return cached;
}

/* Returns the path from the directory @root to @dir, which may start with "/..". */
static char *relative_name(const char *root, const char *dir)
{
	char *ancestor __autofree = xstrdup(root);
	char *name = xcalloc(strlen(dir) + 2 * strlen(root) + 2, 1), *end = name;
	const char *rest;

	while (!(rest = path_below(dir, ancestor))) {
		*strrchr(ancestor, '/') = '\0';
		end = stpcpy(end, UP);
	}
	stpcpy(end, *rest || *name ? rest : "/");
	return name;
}

/* Returns the name of the cgroup at @directory, which is under @mount. */
static char *cgroup_at(const struct mount *mount, const char *directory)
{
	const char *root = namespace_root(mount);

	return root ? relative_name(root, directory) :
		      path_join(mount_root(mount), path_below(directory, mount->target));
}

/* Returns NULL if @path is NULL, or is not the directory of a cgroup. */
static char *name_of_directory(const char *path)
{
	char *real __autofree = path ? realpath(path, NULL) : NULL;

	if (!real || !has_file(real, "cgroup.procs"))
		return NULL;
	for (const struct mount *mount = NULL; (mount = next_mount(mount));)
		if (path_below(real, mount->target))
			return cgroup_at(mount, real);
	return NULL;
}

const struct mount *cgroups_mount(void)
{
	const struct mount *best = next_mount(NULL);

	for (const struct mount *mount = best; mount; mount = next_mount(mount))
		if (!cgroup_within(mount_root(mount), mount_root(best)))
			best = mount;
	return best;
}

/* We do not mount it ourselves: that could hide other mounts, or reset the hierarchy's options. */
void cgroups_require_mount(void)
{
	if (!next_mount(NULL))
		fail("the cgroups of the memory controller, which is on version %d, %s",
		     is_version_1() ? 1 : 2, "are not mounted here; run this where they are");
}

/* Returns the directory of a cgroup, or NULL if no mount shows it. */
static char *cgroup_directory(const char *name)
{
	for (const struct mount *mount = NULL; (mount = next_mount(mount));) {
		const char *root = mount_root(mount), *rest = path_below(name, root);

		if (!cgroup_within(name, root))
			continue;
		if (namespace_root(mount))
			return path_join(namespace_root(mount), name);
		if (rest)
			return path_join(mount->target, rest);
	}
	return NULL;
}

char *cgroup_name(const char *given)
{
	char *absolute __autofree = xasprintf("%s%s", *given == '/' ? "" : "/", given);
	char *directory __autofree = cgroup_directory(absolute);
	char *name;

	if (!*given)
		fail_usage("--cgroup needs the name of a cgroup");
	if (!strcmp(given, "/"))
		return xstrdup(given);
	cgroups_require_mount();
	name = name_of_directory(given) ?: name_of_directory(directory);
	if (!name)
		fail("there is no cgroup '%s' in %s; %s/proc/PID/cgroup shows a process's cgroup",
		     given, next_mount(NULL)->target, is_version_1() ? "the memory line of " : "");
	return name;
}

/* Reads the file @v2 of a cgroup, or @v1 on version 1. Returns NULL if it cannot. */
static char *read_cgroup_file(const char *name, const char *v2, const char *v1)
{
	char *dir __autofree = name ? cgroup_directory(name) : NULL;
	const char *file = is_version_1() ? v1 : v2;

	return dir && file ? read_kernel_file("%s/%s", dir, file) : NULL;
}

/* Returns UNKNOWN if the file is missing, or says "max", for which version 1 has a huge number. */
static uint64_t read_number(const char *name, const char *v2, const char *v1)
{
	char *text __autofree = read_cgroup_file(name, v2, v1);
	const uint64_t number = text && isdigit(*text) ? strtoull(text, NULL, 10) : UNKNOWN;

	return number > INT64_MAX / 2 ? UNKNOWN : number;
}

/* Returns the value of a key in the text of memory.stat, or @fallback. */
static uint64_t stat_value(const char *text, const char *v2, const char *v1, uint64_t fallback)
{
	uint64_t value;

	return find_key_value(text, is_version_1() ? v1 : v2, &value) ? value : fallback;
}

pid_t cgroup_any_process(const char *name)
{
	char *pids __autofree = read_cgroup_file(name, "cgroup.procs", "cgroup.procs");

	return atoi(pids ?: "");
}

bool cgroup_has_only_us(const char *name)
{
	char *pids __autofree = read_cgroup_file(name, "cgroup.procs", "cgroup.procs");

	return pids && atoi(pids) == getpid() && strchr(pids, '\n') == strrchr(pids, '\n');
}

const struct cgroup_cache unknown_cache = {
	UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
};

struct cgroup_cache cgroup_cache(const char *name)
{
	char *text __autofree = read_cgroup_file(name, "memory.stat", "memory.stat");
	/* Version 1 has no keys for sockets and the kernel, and a file for the latter instead. */
	char *kmem __autofree = read_cgroup_file(name, NULL, "memory.kmem.usage_in_bytes");
	struct cgroup_cache cache = unknown_cache;

	if (!text)
		return cache;
	cache.cached = stat_value(text, "file", "total_cache", UNKNOWN);
	cache.dirty = stat_value(text, "file_dirty", "total_dirty", UNKNOWN);
	cache.writeback = stat_value(text, "file_writeback", "total_writeback", UNKNOWN);
	cache.slab = stat_value(text, "slab_reclaimable", "slab_reclaimable", UNKNOWN);
	cache.shmem = stat_value(text, "shmem", "total_shmem", 0);
	/* Not memory.current minus the cache: memory.stat can lag, which would give false peaks. */
	cache.other = stat_value(text, "anon", "total_rss", 0) + cache.shmem +
		      stat_value(text, "sock", "sock", 0) +
		      stat_value(text, "kernel", "kernel", strtoull(kmem ?: "", NULL, 10));
	return cache;
}

struct cgroup_cache cgroup_cache_and_limits(const char *name)
{
	struct cgroup_cache cache = cgroup_cache(name);

	cache.max = read_number(name, "memory.max", "memory.limit_in_bytes");
	cache.high = read_number(name, "memory.high", NULL);
	cache.low = read_number(name, "memory.low", NULL) ?: UNKNOWN;
	if (cache.max != UNKNOWN)
		cache.swap_max = read_number(name, "memory.swap.max", NULL);
	return cache;
}

struct memory cgroup_memory(const char *name)
{
	char *text __autofree = NULL;
	const uint64_t max = read_number(name, "memory.max", "memory.limit_in_bytes");
	const uint64_t high = read_number(name, "memory.high", NULL), limit = MIN(max, high);
	uint64_t used, reclaimable, cache, mapped;

	if (limit == UNKNOWN)
		return (struct memory){ .size = UNKNOWN };
	used = read_number(name, "memory.current", "memory.usage_in_bytes");
	text = read_cgroup_file(name, "memory.stat", "memory.stat");
	reclaimable = stat_value(text, "active_file", "total_active_file", 0) +
		      stat_value(text, "inactive_file", "total_inactive_file", 0);
	cache = sub_or_zero(stat_value(text, "file", "total_cache", 0),
			    stat_value(text, "shmem", "total_shmem", 0));
	mapped = stat_value(text, "file_mapped", "total_mapped_file", 0);
	return (struct memory){
		.size = limit,
		.free = sub_or_zero(limit, used),
		.available = sub_or_zero(limit + reclaimable, used),
		.cache = cache,
		.mapped = MIN(mapped, cache),
	};
}

int cgroup_enter(const char *name)
{
	char *dir __autofree = cgroup_directory(name);
	char *path __autofree = dir ? path_join(dir, "/cgroup.procs") : NULL;

	return path ? write_file(path, "0") : -ENOENT;
}

uint64_t cgroup_get_id(const char *name)
{
	char *dir __autofree = cgroup_directory(name);
	struct stat st;

	return dir && !stat(dir, &st) ? st.st_ino : 0;
}

/* The link count of a directory is two plus its subdirectories, so a leaf need not be read. */
static bool is_leaf(const char *directory)
{
	struct stat st;

	return stat(directory, &st) || st.st_nlink == 2;
}

static void list_children(const char *directory, struct strlist *children)
{
	DIR *dir = opendir(directory);
	const struct dirent *entry;

	if (!dir) {
		fail_if_out_of_descriptors(errno);
		return;
	}
	while ((entry = readdir(dir)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, ".."))
			strlist_take(children, xasprintf("%s/%s", directory, entry->d_name));
	closedir(dir);
	strlist_sort(children);
}

/* PATH_MAX bounds the depth of the recursion. */
static void visit_tree(const struct mount *mount, const char *directory,
		       const struct cgroup_node *parent, cgroup_visit_fn *visit, void *data)
{
	char *name __autofree = cgroup_at(mount, directory);
	struct cgroup_node node = { name, directory, parent, is_leaf(directory) };
	struct strlist children = {};

	if (visit(&node, data) && !node.is_leaf)
		list_children(directory, &children);
	for (size_t i = 0; i < children.count; i++)
		visit_tree(mount, children.at[i], &node, visit, data);
	strlist_free(&children);
}

void cgroups_visit(const char *top, cgroup_visit_fn *visit, void *data)
{
	char *directory __autofree = top ? cgroup_directory(top) : NULL;
	const struct mount *mount = cgroups_mount();

	if (mount && !top)
		directory = xstrdup(mount->target);
	if (mount && directory && path_below(directory, mount->target))
		visit_tree(mount, directory, NULL, visit, data);
}
