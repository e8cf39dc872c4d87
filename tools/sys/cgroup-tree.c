// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>

#include "sys/sys.h"

/* The count of links spares reading the dozens of files that each has. */
static bool is_leaf(const char *directory)
{
	struct stat st;

	return stat(directory, &st) || st.st_nlink == 2;
}

static void list_children(const char *directory, struct strlist *children)
{
	const struct dirent *entry;
	DIR *dir = opendir(directory);

	if (!dir) {
		fail_if_out_of_descriptors(errno);
		return;
	}
	while ((entry = readdir(dir)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
			strlist_take(children, xasprintf("%s/%s", directory, entry->d_name));
	closedir(dir);
	strlist_sort(children);
}

/* PATH_MAX bounds the depth. */
static void descend(const struct mount *mount, const char *directory,
		    const struct cgroup_node *parent, cgroup_visit_fn *visit, void *data)
{
	char *name = cgroup_at(mount, directory);
	struct cgroup_node node = { name, directory, parent, is_leaf(directory) };
	struct strlist children = {};

	if (visit(&node, data) && !node.is_leaf)
		list_children(directory, &children);
	for (size_t i = 0; i < children.count; i++)
		descend(mount, children.at[i], &node, visit, data);
	strlist_free(&children);
	free(name);
}

void cgroups_visit(const char *top, cgroup_visit_fn *visit, void *data)
{
	const struct mount *mount = cgroups_mount();
	char *directory = !mount ? NULL : top ? cgroup_directory(top) : xstrdup(mount->target);

	if (directory && path_below(directory, mount->target))
		descend(mount, directory, NULL, visit, data);
	free(directory);
}
