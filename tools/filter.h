/* SPDX-License-Identifier: GPL-2.0 */
/* -p, --cgroup and --path of the top views. A filter of zeros lets everything pass. */
#ifndef PAGECACHETOP_FILTER_H
#define PAGECACHETOP_FILTER_H

#include <sys/types.h>

#include "subjects.h"

/*
 * A part of a filesystem that is under the path. The module names a file from
 * the root of its filesystem, so it matches whichever mount it was opened by.
 */
struct subtree {
	uint32_t dev;
	bool overlay;
	char *root;
	char *target;
};

struct filter {
	pid_t pid;
	uint64_t process;	/* the first that had @pid */
	char *cgroup;
	char *path;
	uint64_t ino;		/* of @path, if that is no directory */
	struct subtree *subtrees;
	size_t nr_subtrees, capacity;
};

/* Each ends the tool if there is no such thing. */
void filter_set_pid(struct filter *filter, pid_t pid);
void filter_set_path(struct filter *filter, const char *path);

/* Follows the mounts under the path. Call it after mounts_forget(). */
void filter_refresh(struct filter *filter);

enum placement filter_process(struct filter *filter, const struct subject *process);
enum placement filter_cgroup(const struct filter *filter, const char *name);
enum placement filter_file(const struct filter *filter, const struct subject *file);

/* The file's name under the filter's path, for the caller to free, or NULL. */
char *filter_path(const struct filter *filter, const struct subject *file);

#endif
