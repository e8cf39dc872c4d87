/* SPDX-License-Identifier: GPL-2.0 */
/* What the cache holds, for a recording: its largest files, and the rest added up. */
#ifndef PAGECACHETOP_SNAPSHOT_H
#define PAGECACHETOP_SNAPSHOT_H

#include "activity/activity.h"
#include "history/catalog.h"

#define SNAPSHOT_FILES	500

struct snapshot;

/* Of what passes the paths and cgroups of the filter. It reads no directory. */
struct snapshot *snapshot_take(struct activity *activity);
/* With the names of up to @files. */
void snapshot_write(const struct snapshot *snapshot, struct catalog *catalog, uint64_t interval,
		    size_t files);
void snapshot_free(struct snapshot *snapshot);

#endif
