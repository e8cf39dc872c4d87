// SPDX-License-Identifier: GPL-2.0
#include <glob.h>

#include "sys/sys.h"

#define UP	"/.."

/* The line of the memory controller of version 1, in the text of a /proc/PID/cgroup. */
static const char *version_1_line(const char *text)
{
	for (const char *line = text; *line; line += *line == '\n') {
		const char *at = line + strcspn(line, ":\n");

		while (*at == ':' || *at == ',') {
			size_t length = strcspn(++at, ",:\n");

			if (length == strlen("memory") && !strncmp(at, "memory", length))
				return line;
			at += length;
			if (*at == ':')
				break;
		}
		line = strchrnul(line, '\n');
	}
	return NULL;
}

static bool is_version_1(void)
{
	static int known = -1;

	if (known < 0) {
		char *text = read_file("/proc/self/cgroup", SIZE_MAX, NULL);

		known = text && version_1_line(text);
		free(text);
	}
	return known;
}

/* Frees @text. */
static char *name_in(char *text)
{
	const char *line = text ? version_1_line(text) ?: strstr(text, "0::/") : NULL;
	const char *start = line ? strstr(line, ":/") : NULL;
	char *name = start ? xasprintf("%.*s", (int)strcspn(start + 1, "\n"), start + 1) : NULL;

	free(text);
	return name;
}

char *cgroup_of_thread(pid_t thread)
{
	return name_in(proc_read(thread, "cgroup"));
}

/* How often *@name starts by going up. Moves it past that, to "" or "/...". */
static unsigned int climb(const char **name)
{
	unsigned int levels = 0;

	for (const char *rest; (rest = path_below(*name, UP)); *name = rest)
		levels++;
	*name = path_below(*name, "/") ?: *name;
	return levels;
}

bool cgroup_within(const char *name, const char *top)
{
	unsigned int name_up = climb(&name), top_up = climb(&top);

	return *top ? name_up == top_up && path_below(name, top) : name_up <= top_up;
}

const char *cgroup_for_report(const char *name)
{
	if (name && !strncmp(name, UP, strlen(UP)) && strchr("/ ", name[strlen(UP)]))
		incomplete("cgroups outside this cgroup namespace are named from /.., %s",
			   "and its own root is /; for the true names, run this in the host's");
	return name;
}

static char *read_in(const char *dir, const char *rest, const char *file)
{
	char *path = xasprintf("%s%s/%s", dir, rest, file);
	char *text = read_file(path, SIZE_MAX, NULL);

	free(path);
	return text;
}

static bool has_file(const char *dir, const char *file)
{
	char *path = xasprintf("%s/%s", dir, file);
	bool has = !access(path, F_OK);

	free(path);
	return has;
}

/* The mount of our hierarchy after @last, or the first. */
static const struct mount *next_mount(const struct mount *last)
{
	const bool old = is_version_1();
	const struct mount *mount =
		last ? last->next_of_type :
		       mount_first_of_type(mounts_own(), old ? "cgroup" : "cgroup2");

	for (; mount; mount = mount->next_of_type)
		if (!mount_is_covered(mount) && (!old || has_file(mount->target, "memory.stat")))
			break;
	return mount;
}

static bool holds_us(const char *dir, const char *name)
{
	char *pids = read_in(dir, name, "cgroup.procs"), *at = pids;
	long pid = 0;

	while (at && *at && pid != getpid()) {
		pid = strtol(at, &at, 10);
		at += !!*at;
	}
	free(pids);
	return pid == getpid();
}

/* No name tells which directory, so many @levels down, is our root. Our own PID does. */
static char *find_home(const struct mount *mount, unsigned int levels)
{
	char *own = name_in(read_file("/proc/self/cgroup", SIZE_MAX, NULL));
	char *pattern = xstrdup(mount->target), *home = NULL;
	glob_t found = {};

	for (; levels; levels--) {
		char *longer = path_join(pattern, "/*");

		free(pattern);
		pattern = longer;
	}
	if (own && !path_below(own, UP) && !glob(pattern, GLOB_ONLYDIR | GLOB_NOSORT, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc && !home; i++)
			if (holds_us(found.gl_pathv[i], own))
				home = xstrdup(found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
	free(own);
	return home;
}

/* Where @mount shows the root of our cgroup namespace, or NULL. It lasts until the next call. */
static const char *home_in(const struct mount *mount)
{
	const char *root = mount_root(mount);
	unsigned int levels = climb(&root);
	static int mount_id = -1;
	static char *home;

	if (*root || !levels)
		return *root ? NULL : mount->target;
	if (mount_id != mount->id) {
		free(home);
		home = find_home(mount, levels);
		mount_id = mount->id;
	}
	return home;
}

/* The way from the directory @home to @dir. */
static char *relative_name(const char *home, const char *dir)
{
	char *above = xstrdup(home), *name = xcalloc(strlen(dir) + 2 * strlen(home) + 2, 1);
	char *end = name;
	const char *rest;

	while (!(rest = path_below(dir, above))) {
		*strrchr(above, '/') = '\0';
		end = stpcpy(end, UP);
	}
	stpcpy(end, *rest || *name ? rest : "/");
	free(above);
	return name;
}

char *cgroup_at(const struct mount *mount, const char *directory)
{
	return home_in(mount) ? relative_name(home_in(mount), directory) :
				path_join(mount_root(mount), path_below(directory, mount->target));
}

static char *name_of_directory(const char *path)
{
	char *real = realpath(path, NULL), *name = NULL;
	const struct mount *mount = NULL;

	while (real && !name && has_file(real, "cgroup.procs") && (mount = next_mount(mount)))
		if (path_below(real, mount->target))
			name = cgroup_at(mount, real);
	free(real);
	return name;
}

const struct mount *cgroups_mount(void)
{
	const struct mount *best = next_mount(NULL);

	for (const struct mount *mount = best; mount; mount = next_mount(mount))
		if (!cgroup_within(mount_root(mount), mount_root(best)))
			best = mount;
	return best;
}

/* A new mount would cover the others, or reset the options of the whole hierarchy. */
void cgroups_require_mount(void)
{
	if (!next_mount(NULL))
		fail("the cgroups of the memory controller, which is on version %d, %s",
		     is_version_1() ? 1 : 2, "are not mounted here; run this where they are");
}

char *cgroup_directory(const char *name)
{
	for (const struct mount *mount = NULL; (mount = next_mount(mount));) {
		const char *root = mount_root(mount), *rest = path_below(name, root);

		if (!cgroup_within(name, root))
			continue;
		if (home_in(mount))
			return path_join(home_in(mount), name);
		if (rest)
			return path_join(mount->target, rest);
	}
	return NULL;
}

char *cgroup_name(const char *given)
{
	const struct mount *mount = next_mount(NULL);
	char *name, *path;

	if (!*given)
		fail_usage("--cgroup needs the name of a cgroup");
	if (!strcmp(given, "/"))
		return xstrdup(given);
	cgroups_require_mount();
	name = name_of_directory(given);
	if (name)
		return name;
	name = xasprintf("%s%s", *given == '/' ? "" : "/", given);
	path = cgroup_directory(name);
	free(name);
	name = path ? name_of_directory(path) : NULL;
	free(path);
	if (!name)
		fail("there is no cgroup '%s' in %s; %s/proc/PID/cgroup names that of a process",
		     given, mount->target, is_version_1() ? "the memory line of " : "");
	return name;
}

pid_t cgroup_any_process(const char *name)
{
	char *dir = cgroup_directory(name), *pids = dir ? read_in(dir, "", "cgroup.procs") : NULL;
	const pid_t pid = atoi(pids ?: "");

	free(pids);
	free(dir);
	return pid;
}

bool cgroup_has_only_us(const char *name)
{
	char *dir = cgroup_directory(name), *pids = dir ? read_in(dir, "", "cgroup.procs") : NULL;
	const bool is_so = pids && atoi(pids) == getpid() && strchr(pids, '\n') == strrchr(pids, '\n');

	free(pids);
	free(dir);
	return is_so;
}

struct cgroup_cache cgroup_cache(const char *name)
{
	char *dir = name ? cgroup_directory(name) : NULL;
	char *text = dir ? read_in(dir, "", "memory.stat") : NULL;
	struct cgroup_cache cache = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	bool old = is_version_1();

	find_key_value(text ?: "", old ? "total_cache" : "file", &cache.cached);
	find_key_value(text ?: "", old ? "total_dirty" : "file_dirty", &cache.dirty);
	find_key_value(text ?: "", old ? "total_writeback" : "file_writeback", &cache.writeback);
	find_key_value(text ?: "", old ? "total_shmem" : "shmem", &cache.shmem);
	free(text);
	free(dir);
	return cache;
}

/* By its parts: memory.stat can lag behind memory.current, so their difference has false peaks. */
uint64_t cgroup_other_memory(const char *name)
{
	static const char *const parts[2][4] = {
		{ "anon", "shmem", "sock", "kernel" }, { "total_rss", "total_shmem" },
	};
	char *dir = cgroup_directory(name);
	char *text = dir ? read_in(dir, "", "memory.stat") : NULL;
	char *kernel = text && is_version_1() ? read_in(dir, "", "memory.kmem.usage_in_bytes") : NULL;
	uint64_t sum = text ? strtoull(kernel ?: "", NULL, 10) : UNKNOWN, part;

	for (size_t i = 0; text && i < ARRAY_SIZE(*parts) && parts[is_version_1()][i]; i++)
		sum += find_key_value(text, parts[is_version_1()][i], &part) ? part : 0;
	free(kernel);
	free(text);
	free(dir);
	return sum;
}

/* UNKNOWN also for "max". */
static uint64_t number_in(const char *dir, const char *file)
{
	char *text = dir ? read_in(dir, "", file) : NULL;
	const uint64_t number = text && isdigit(*text) ? strtoull(text, NULL, 10) : UNKNOWN;

	free(text);
	return number;
}

struct cgroup_usage cgroup_usage(const char *name)
{
	const bool old = is_version_1();
	char *dir = cgroup_directory(name), *text;
	const uint64_t max = number_in(dir, old ? "memory.limit_in_bytes" : "memory.max");
	const uint64_t high = number_in(dir, "memory.high");
	struct cgroup_usage usage = { .limit = MIN(max, high) };
	uint64_t active = 0, inactive = 0, shmem = 0;

	/* Version 1 has a huge number in place of "max". */
	if (usage.limit > INT64_MAX / 2) {
		usage.limit = UNKNOWN;
	} else {
		usage.used = number_in(dir, old ? "memory.usage_in_bytes" : "memory.current");
		text = read_in(dir, "", "memory.stat");
		find_key_value(text ?: "", old ? "total_active_file" : "active_file", &active);
		find_key_value(text ?: "", old ? "total_inactive_file" : "inactive_file", &inactive);
		find_key_value(text ?: "", old ? "total_cache" : "file", &usage.cache);
		find_key_value(text ?: "", old ? "total_shmem" : "shmem", &shmem);
		find_key_value(text ?: "", old ? "total_mapped_file" : "file_mapped", &usage.mapped);
		usage.reclaimable = active + inactive;
		usage.cache -= MIN(usage.cache, shmem);
		free(text);
	}
	free(dir);
	return usage;
}

int cgroup_enter(const char *name)
{
	char *dir = cgroup_directory(name), *path = dir ? path_join(dir, "/cgroup.procs") : NULL;
	const int error = write_file(path ?: "", "0");

	free(path);
	free(dir);
	return error;
}

uint64_t cgroup_get_id(const char *name)
{
	char *dir = cgroup_directory(name);
	struct stat st;
	const bool found = dir && !stat(dir, &st);

	free(dir);
	return found ? st.st_ino : 0;
}
