// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <pwd.h>

#include "containers/containers.h"

/* Takes @path over. */
static void add(struct state_dirs *dirs, enum state_kind kind, char *path)
{
	if (!strlist_has(&dirs->of[kind], path) && host_has(path))
		strlist_take(&dirs->of[kind], path);
	else
		free(path);
}

static void add_matching(struct state_dirs *dirs, enum state_kind kind, const char *parent,
			 const char *pattern)
{
	struct strlist names = {};

	host_list(parent, &names);
	for (size_t i = 0; i < names.count; i++)
		if (!fnmatch(pattern, names.at[i], 0))
			add(dirs, kind, xasprintf("%s/%s", parent, names.at[i]));
	strlist_free(&names);
}

void state_dirs_add_usual(struct state_dirs *dirs)
{
	add(dirs, STATE_DOCKER, xstrdup("/var/lib/docker/containers"));
	add_matching(dirs, STATE_BUNDLES, CONTAINERD_TASKS, "*");
	add_matching(dirs, STATE_STORAGE, "/var/lib/containers/storage", "*-containers");
	add_matching(dirs, STATE_STORAGE, "/run/containers/storage", "*-containers");
}

void state_dirs_add_rootless(struct state_dirs *dirs, uid_t user)
{
	const struct passwd *account = getpwuid(user);
	char *storage;

	if (!account || *account->pw_dir != '/')
		return;
	add(dirs, STATE_DOCKER, xasprintf("%s/.local/share/docker/containers", account->pw_dir));
	storage = xasprintf("%s/.local/share/containers/storage", account->pw_dir);
	add_matching(dirs, STATE_STORAGE, storage, "*-containers");
	free(storage);
}

static void add_mount(const struct mount *mount, void *dirs)
{
	/* The state is so many levels up from the mount, and then down by a name. */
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

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		const char *point = mount->point, *end = strchr(point, '\0');

		if (fnmatch(roots[i].pattern, point, 0))
			continue;
		for (unsigned int level = 0; level < roots[i].up; level++)
			end = memrchr(point, '/', end - point);
		add(dirs, roots[i].kind, xasprintf("%.*s%s", (int)(end - point), point, roots[i].down));
	}
}

void state_dirs_add_mounted(struct state_dirs *dirs)
{
	mounts_visit(0, add_mount, dirs);
	if (host_process())
		mounts_visit(host_process(), add_mount, dirs);
}
