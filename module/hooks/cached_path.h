/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_CACHED_PATH_H
#define _PCT_CACHED_PATH_H

#include <linux/types.h>

struct path;
struct task_struct;

/*
 * Looks up the name at @address in @task, from @dir or, if that is empty, from its working
 * directory. On success, the caller must put @path. May sleep, but never for a disk or server.
 */
bool pct_find_cached_path(struct task_struct *task, unsigned long address, const struct path *dir,
			  struct path *path);

#endif /* _PCT_CACHED_PATH_H */
