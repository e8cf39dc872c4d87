/* SPDX-License-Identifier: GPL-2.0 */
/* -p, --cgroup and --path of the top views. A filter of zeros lets everything pass. */
#ifndef PAGECACHETOP_FILTER_H
#define PAGECACHETOP_FILTER_H

#include <sys/types.h>

#include "activity/interval.h"
#include "activity/subtrees.h"

struct filter {
	pid_t pid;
	uint64_t process;	/* the first that had @pid */
	char *cgroup;
	const char *path;
	struct subtrees subtrees;
};

/* Each ends the tool if there is no such thing. */
void filter_set_pid(struct filter *filter, pid_t pid);
void filter_set_path(struct filter *filter, const char *path, const struct channel *channel);

enum placement filter_process(struct filter *filter, const struct entity *process);
enum placement filter_cgroup(const struct filter *filter, const char *name);
enum placement filter_file(const struct filter *filter, const struct entity *file);

/* Another name of @file, from the root of *@dev, that passes. The caller frees it. Or NULL. */
char *filter_alias(const struct filter *filter, const struct entity *file, uint32_t *dev);

/* The file's name under the filter's path, for the caller to free, or NULL. */
char *filter_path(const struct filter *filter, const struct entity *file);

#endif
