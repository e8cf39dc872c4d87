// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "activity/filter.h"
#include "base/files.h"
#include "sys/cgroups.h"
#include "sys/proc.h"

void filter_set_pid(struct filter *filter, pid_t pid)
{
	char *status = proc_is_ours() ? proc_read(pid, "status") : NULL;
	uint64_t leader;

	if (kill(pid, 0) && errno == ESRCH)
		fail("there is no process %d; give -p the ID of a running one", pid);
	filter->pid = status && find_figure(status, "Tgid", &leader) ? (pid_t)leader : pid;
	free(status);
	if (syscall(SYS_tgkill, filter->pid, pid, 0) && errno == ESRCH)
		fail("cannot tell whose thread %d is: " PROC_IS_FOREIGN, pid);
}

void filter_set_path(struct filter *filter, const char *path, const struct channel *channel)
{
	filter->path = path;
	subtrees_open(&filter->subtrees, path, channel);
}

enum placement filter_process(struct filter *filter, const struct entity *process)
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
	return cgroup_within(name, filter->cgroup) ? PLACED_INSIDE : PLACED_OUTSIDE;
}

static bool has_path(const struct entity *file)
{
	return *file->raw_name && !(file->flags & (PCT_CUT | PCT_PSEUDO | PCT_METADATA));
}

/* As name_below(), by any name that the file has. */
static const char *alias_below(const struct filter *filter, const struct entity *file,
			       const struct subtree *subtree)
{
	const struct overlaid *overlaid;

	if (subtree->inode_id)
		return subtree->inode_id == file->inode_id ? "" : NULL;
	overlaid = subtree->overlay ? overlaid_find(filter->subtrees.overlaid, file->inode_id) : NULL;
	return overlaid && overlaid->dev == subtree->dev ? path_below(overlaid->path, subtree->target) :
							   NULL;
}

/* What follows the root of @subtree in the file's name, or NULL. */
static const char *name_below(const struct filter *filter, const struct entity *file,
			      const struct subtree *subtree)
{
	const char *rest = has_path(file) && file->name_dev == subtree->dev && *subtree->root ?
			   path_below(file->raw_name, subtree->root) : NULL;

	if (rest || (has_path(file) && file->flags & PCT_OPENED))
		return rest;
	/* No task came by this name, so it is enough to be the very file. */
	return alias_below(filter, file, subtree);
}

char *filter_alias(const struct filter *filter, const struct entity *file, uint32_t *dev)
{
	for (size_t i = 0; i < filter->subtrees.count; i++) {
		const struct subtree *subtree = &filter->subtrees.at[i];
		const char *rest = *subtree->root ? alias_below(filter, file, subtree) : NULL;

		*dev = subtree->dev;
		if (rest)
			return path_join(subtree->root, rest);
	}
	return NULL;
}

static enum placement place_nameless(const struct subtree *subtree, const struct entity *file)
{
	if (subtree->inode_id)
		return PLACED_OUTSIDE;
	if (file->name_dev == subtree->dev && !strcmp(subtree->root, "/"))
		return PLACED_INSIDE;
	if (file->flags & (PCT_METADATA | PCT_BDEV | PCT_PSEUDO))
		return PLACED_OUTSIDE;
	/* Any filesystem could be a layer of an overlay. */
	return file->name_dev == subtree->dev || (subtree->overlay && !file->base) ? PLACED_UNKNOWN :
										   PLACED_OUTSIDE;
}

enum placement filter_file(const struct filter *filter, const struct entity *file)
{
	enum placement placement = filter->path ? PLACED_OUTSIDE : PLACED_INSIDE;

	for (size_t i = 0; i < filter->subtrees.count && placement != PLACED_INSIDE; i++) {
		if (name_below(filter, file, &filter->subtrees.at[i]))
			placement = PLACED_INSIDE;
		else if (!has_path(file))
			placement = place_nameless(&filter->subtrees.at[i], file) ?: placement;
	}
	return placement;
}

char *filter_path(const struct filter *filter, const struct entity *file)
{
	for (size_t i = 0; i < filter->subtrees.count; i++) {
		const struct subtree *subtree = &filter->subtrees.at[i];
		const char *rest = name_below(filter, file, subtree);

		if (rest)
			return xasprintf("%s%s%s", *rest && !strcmp(subtree->target, "/") ? "" :
					 subtree->target, rest,
					 file->flags & PCT_DELETED ? " (deleted)" : "");
	}
	return NULL;
}
