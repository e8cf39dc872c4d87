// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "filter.h"
#include "mounts.h"

void filter_set_pid(struct filter *filter, pid_t pid)
{
	char *path = xasprintf("/proc/%d/status", pid);
	char *status;
	uint64_t leader;

	if (kill(pid, 0) && errno == ESRCH)
		fail("there is no process %d; give -p the ID of a running one", pid);
	status = proc_is_ours() ? read_file(path, 1 << 20, NULL) : NULL;
	filter->pid = status && find_figure(status, "Tgid", &leader) ? (pid_t)leader : pid;
	free(status);
	free(path);
}

void filter_set_path(struct filter *filter, const char *path)
{
	struct stat st;

	filter->path = realpath(path, NULL);
	if (!filter->path || stat(filter->path, &st))
		fail("cannot watch %s: %s; give --path an existing file or directory", path,
		     strerror(errno));
	filter->ino = S_ISDIR(st.st_mode) ? 0 : st.st_ino;
}

static char *join_path(const char *dir, const char *rest, const char *mark)
{
	return xasprintf("%s%s%s", *rest && !dir[1] ? "" : dir, rest, mark);
}

static void add_subtree(struct filter *filter, const struct mount *mount, const char *rest)
{
	filter->subtrees = grow(filter->subtrees, filter->nr_subtrees, &filter->capacity,
				sizeof(*filter->subtrees));
	filter->subtrees[filter->nr_subtrees++] = (struct subtree){
		.dev = mount->dev,
		.overlay = !strcmp(mount->fstype, "overlay"),
		.root = join_path(mount->root, rest, ""),
		.target = join_path(mount->target, rest, ""),
	};
}

void filter_refresh(struct filter *filter)
{
	const struct mount *mount, *holder = NULL;

	if (!filter->path)
		return;
	while (filter->nr_subtrees) {
		free(filter->subtrees[--filter->nr_subtrees].root);
		free(filter->subtrees[filter->nr_subtrees].target);
	}
	for (mount = mounts_own(); mount; mount = mount->next)
		if (path_below(filter->path, mount->target) && !mount_is_covered(mount) &&
		    (!holder || strlen(mount->target) >= strlen(holder->target)))
			holder = mount;
	if (!holder)
		fail("cannot tell which filesystem holds %s; mount /proc, or leave the chroot",
		     filter->path);
	add_subtree(filter, holder, path_below(filter->path, holder->target));
	for (mount = mounts_own(); mount; mount = mount->next)
		if (mount != holder && path_below(mount->target, filter->path))
			add_subtree(filter, mount, "");
}

enum placement filter_process(struct filter *filter, const struct subject *process)
{
	if (!filter->pid)
		return PLACED_INSIDE;
	if (!filter->process && process->pid == (uint64_t)filter->pid)
		filter->process = process->id;
	return process->id == filter->process ? PLACED_INSIDE : PLACED_OUTSIDE;
}

enum placement filter_cgroup(const struct filter *filter, const char *name)
{
	if (!filter->cgroup)
		return PLACED_INSIDE;
	if (!*name)
		return PLACED_UNKNOWN;
	return path_below(name, filter->cgroup) ? PLACED_INSIDE : PLACED_OUTSIDE;
}

static enum placement place_nameless(const struct filter *filter, const struct subtree *subtree,
				     const struct subject *file)
{
	if (file->name_dev == subtree->dev && !subtree->root[1])
		return PLACED_INSIDE;
	if (file->flags & (PCT_METADATA | PCT_BDEV | PCT_PSEUDO))
		return PLACED_OUTSIDE;
	/* Any filesystem could be a layer of an overlay. */
	if (file->name_dev != subtree->dev)
		return subtree->overlay ? PLACED_UNKNOWN : PLACED_OUTSIDE;
	return filter->ino && filter->ino != file->ino ? PLACED_OUTSIDE : PLACED_UNKNOWN;
}

static bool has_path(const struct subject *file)
{
	return *file->raw_name && !(file->flags & (PCT_CUT | PCT_PSEUDO | PCT_METADATA));
}

/* What follows the root of @subtree in the file's name, or NULL. */
static const char *name_below(const struct subject *file, const struct subtree *subtree)
{
	return has_path(file) && file->name_dev == subtree->dev ?
	       path_below(file->raw_name, subtree->root) : NULL;
}

enum placement filter_file(const struct filter *filter, const struct subject *file)
{
	enum placement placement = filter->path ? PLACED_OUTSIDE : PLACED_INSIDE;

	for (size_t i = 0; i < filter->nr_subtrees && placement != PLACED_INSIDE; i++) {
		if (name_below(file, &filter->subtrees[i]))
			placement = PLACED_INSIDE;
		else if (!has_path(file))
			placement = place_nameless(filter, &filter->subtrees[i], file) ?: placement;
	}
	return placement;
}

char *filter_path(const struct filter *filter, const struct subject *file)
{
	for (size_t i = 0; i < filter->nr_subtrees; i++) {
		const char *rest = name_below(file, &filter->subtrees[i]);

		if (rest)
			return join_path(filter->subtrees[i].target, rest,
					 file->flags & PCT_DELETED ? " (deleted)" : "");
	}
	return NULL;
}
