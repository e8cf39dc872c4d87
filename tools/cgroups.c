// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cgroups.h"
#include "message.h"
#include "mounts.h"

static const struct mount *hierarchy(void)
{
	for (const struct mount *mount = mounts_own(); mount; mount = mount->next)
		if (!strcmp(mount->fstype, "cgroup2"))
			return mount_showing(mount->dev, NULL);
	return NULL;
}

static char *name_of_directory(const struct mount *mount, const char *path)
{
	char *real = realpath(path, NULL), *name = NULL;
	const char *rest = real ? path_below(real, mount->target) : NULL;

	if (rest) {
		char *procs = xasprintf("%s/cgroup.procs", real);

		if (!access(procs, F_OK))
			name = xasprintf("%s%s", *rest && !mount->root[1] ? "" : mount->root, rest);
		free(procs);
	}
	free(real);
	return name;
}

static char *directory_of_name(const struct mount *mount, const char *name)
{
	return xasprintf("%s/%s", mount->target, path_below(name, mount->root) ?: name);
}

char *cgroup_name(const char *given)
{
	const struct mount *mount = hierarchy();
	char *name, *path;

	if (!*given)
		fail_usage("--cgroup needs the name of a cgroup");
	if (!mount)
		fail("cgroup2 is not mounted; run: sudo mount -t cgroup2 none /sys/fs/cgroup");
	name = name_of_directory(mount, given);
	if (name)
		return name;
	path = directory_of_name(mount, given);
	name = name_of_directory(mount, path);
	free(path);
	if (!name)
		fail("there is no cgroup %s in %s; /proc/PID/cgroup names that of a process",
		     given, mount->target);
	return name;
}

bool cgroup_figure(const char *name, const char *file, const char *key, uint64_t *value)
{
	const struct mount *mount = hierarchy();
	char *dir, *path, *text;
	bool found;

	if (!mount)
		return false;
	dir = directory_of_name(mount, name);
	path = xasprintf("%s/%s", dir, file);
	text = read_file(path, SIZE_MAX, NULL);
	found = text && find_figure(text, key, value);
	free(text);
	free(path);
	free(dir);
	return found;
}
