/* SPDX-License-Identifier: GPL-2.0 */
/* The processes, cgroups and paths that a top view is to count. A filter of zeros lets all pass. */
#ifndef PAGECACHETOP_FILTER_H
#define PAGECACHETOP_FILTER_H

#include "activity/interval.h"
#include "activity/subtrees.h"
#include "containers/containers.h"

struct filter {
	struct pids pids;
	bool with_children;
	struct selector selector;
	struct subtrees *paths;
	size_t nr_paths;
	unsigned int changes;	/* rises when a path comes to cover something else */
};

/* Each ends the tool if there is no such thing. */
void filter_add_pid(struct filter *filter, pid_t pid);
void filter_add_path(struct filter *filter, const char *path, const struct channel *channel);

/* As subtrees_follow(), for all paths. Sets *@path to the one that the problem is with. */
const char *filter_follow_paths(struct filter *filter, const struct channel *channel,
				bool mounts_changed, const char **path);
void filter_drop_past(struct filter *filter);

enum placement filter_process(const struct filter *filter, const struct pct_task_record *task);
enum placement filter_cgroup(const struct filter *filter, const char *name);
enum placement filter_file(const struct filter *filter, const struct entity *file);

/* Another name of @file, from the root of *@dev, that passes. The caller frees it. Or NULL. */
char *filter_alias(const struct filter *filter, const struct entity *file, uint32_t *dev);

/* The file's name under one of the filter's paths, for the caller to free, or NULL. */
char *filter_path(const struct filter *filter, const struct entity *file);

#endif
