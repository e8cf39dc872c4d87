// SPDX-License-Identifier: GPL-2.0
#include "activity/filter.h"
#include "sys/sys.h"

void filter_add_pid(struct filter *filter, pid_t pid)
{
	char *status = proc_is_ours() ? proc_read(pid, "status") : NULL;
	uint64_t leader;

	if (kill(pid, 0) && errno == ESRCH)
		fail("there is no process %d; give -p the ID of a running one", pid);
	if (!status || !find_key_value(status, "Tgid", &leader))
		leader = pid;
	free(status);
	if (syscall(SYS_tgkill, (pid_t)leader, pid, 0) && errno == ESRCH)
		fail("cannot tell whose thread %d is: " PROC_IS_FOREIGN, pid);
	if (!pids_have(&filter->pids, leader))
		pids_add(&filter->pids, leader);
}

void filter_add_path(struct filter *filter, const char *path, const struct channel *channel)
{
	filter->paths = xreallocarray(filter->paths, filter->nr_paths + 1, sizeof(*filter->paths));
	filter->paths[filter->nr_paths] = (struct subtrees){};
	subtrees_open(&filter->paths[filter->nr_paths++], path, channel);
}

static void add_up_changes(struct filter *filter)
{
	filter->changes = 0;
	for (size_t i = 0; i < filter->nr_paths; i++)
		filter->changes += filter->paths[i].changes;
}

const char *filter_follow_paths(struct filter *filter, const struct channel *channel,
				bool mounts_changed, const char **path)
{
	static char problem[128];

	*problem = '\0';
	for (size_t i = 0; i < filter->nr_paths; i++) {
		const char *why = subtrees_follow(&filter->paths[i], channel, mounts_changed);

		if (why) {
			snprintf(problem, sizeof(problem), "%s", why);
			*path = filter->paths[i].path;
		}
	}
	add_up_changes(filter);
	return *problem ? problem : NULL;
}

void filter_drop_past(struct filter *filter)
{
	for (size_t i = 0; i < filter->nr_paths; i++)
		subtrees_drop_past(&filter->paths[i]);
	add_up_changes(filter);
}

enum placement filter_process(const struct filter *filter, const struct pct_task_record *task)
{
	return !filter->pids.count || task->head.flags & PCT_TASK_CHOSEN ? PLACED_INSIDE : PLACED_OUTSIDE;
}

enum placement filter_cgroup(const struct filter *filter, const char *name)
{
	if (!selector_is_set(&filter->selector))
		return PLACED_INSIDE;
	if (!*name)
		return PLACED_UNKNOWN;
	return selector_matches(&filter->selector, name) ? PLACED_INSIDE : PLACED_OUTSIDE;
}

/* The subtree after @last, or the first, of any path. Start *@path at the first. */
static const struct subtree *next_subtree(const struct filter *filter, const struct subtrees **path,
					  const struct subtree *last)
{
	for (; *path < filter->paths + filter->nr_paths; ++*path, last = NULL) {
		const struct subtree *next = last ? last + 1 : (*path)->at;

		if (next < (*path)->at + (*path)->count)
			return next;
	}
	return NULL;
}

static bool has_path(const struct entity *file)
{
	return *file->raw_name && !(file->flags & (PCT_CUT | PCT_PSEUDO | PCT_METADATA));
}

/* As name_below(), by any name that the file has. */
static const char *alias_below(const struct subtrees *path, const struct entity *file,
			       const struct subtree *subtree)
{
	const struct overlaid *overlaid;

	if (subtree->file_id)
		return subtree->file_id == file->id ? "" : NULL;
	overlaid = subtree->overlay ? overlaid_find(path->overlaid, file->id) : NULL;
	return overlaid && overlaid->dev == subtree->dev ? path_below(overlaid->path, subtree->target) :
							   NULL;
}

/* What follows the root of @subtree in the file's name, or NULL. */
static const char *name_below(const struct subtrees *path, const struct entity *file,
			      const struct subtree *subtree)
{
	const char *rest = has_path(file) && file->name_dev == subtree->dev && *subtree->root ?
			   path_below(file->raw_name, subtree->root) : NULL;

	if (rest || (has_path(file) && file->flags & PCT_OPENED))
		return rest;
	/* No task came by this name, so it is enough to be the very file. */
	return alias_below(path, file, subtree);
}

char *filter_alias(const struct filter *filter, const struct entity *file, uint32_t *dev)
{
	const struct subtrees *path = filter->paths;
	const struct subtree *subtree = NULL;

	while ((subtree = next_subtree(filter, &path, subtree))) {
		const char *rest = *subtree->root ? alias_below(path, file, subtree) : NULL;

		*dev = subtree->dev;
		if (rest)
			return path_join(subtree->root, rest);
	}
	return NULL;
}

static enum placement place_nameless(const struct subtree *subtree, const struct entity *file)
{
	if (subtree->file_id)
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
	enum placement placement = filter->nr_paths ? PLACED_OUTSIDE : PLACED_INSIDE;
	const struct subtrees *path = filter->paths;
	const struct subtree *subtree = NULL;

	while ((subtree = next_subtree(filter, &path, subtree))) {
		if (name_below(path, file, subtree))
			return PLACED_INSIDE;
		if (!has_path(file))
			placement = place_nameless(subtree, file) ?: placement;
		if (placement == PLACED_INSIDE)
			return placement;
	}
	return placement;
}

char *filter_path(const struct filter *filter, const struct entity *file)
{
	const struct subtrees *path = filter->paths;
	const struct subtree *subtree = NULL;

	while ((subtree = next_subtree(filter, &path, subtree))) {
		const char *rest = name_below(path, file, subtree);

		if (rest)
			return xasprintf("%s%s%s", *rest && !strcmp(subtree->target, "/") ? "" :
					 subtree->target, rest,
					 file->flags & PCT_DELETED ? " (deleted)" : "");
	}
	return NULL;
}
