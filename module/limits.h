/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All limits of the module. Documentation/reference/limits.rst says what happens when each is
 * exceeded. The tool includes this file too.
 */
#ifndef _PCT_LIMITS_H
#define _PCT_LIMITS_H

/* Bytes of an escaped name in a trace event, which must fit in a ring buffer page. */
#define PCT_EVENT_NAME_MAX	3800
/* Bytes of a name that a walk returns to the tool. */
#define PCT_WALK_NAME_MAX	32768
/* Bytes of a name that a hook copies. */
#define PCT_HOOK_NAME_MAX	4096
/* Ancestor directories that are visited to decide whether a dentry is under the path. */
#define PCT_DEPTH_MAX		32768
/* Aliases of one inode that are checked for being under the path. */
#define PCT_ALIASES_MAX		16
/* Mounts under one path. */
#define PCT_MOUNTS_MAX		65536

/* Steps that a scan takes each time it holds s_inode_list_lock, or a directory's d_lock. */
#define PCT_INODE_BATCH		1024
/* Page indices that are visited in one RCU read-side critical section. */
#define PCT_PAGE_BATCH		512

/* Open channels, and how many of them may be counting. */
#define PCT_CHANNELS_MAX	64
#define PCT_COUNTERS_MAX	8
/* Bytes in each of a counter's two tables. */
#define PCT_TABLE_MIN		(64 << 10)
#define PCT_TABLE_DEFAULT	(16 << 20)
#define PCT_TABLE_MAX		(256 << 20)
/* Threads whose current call is tracked. */
#define PCT_CALLS_MAX		16384
/* Queues of asynchronous I/O that are tracked, and requests that are remembered in each. */
#define PCT_QUEUES_MAX		512
#define PCT_REQUESTS_MAX	16
/* Frames of a sleeping thread's stack that are searched for the cause. */
#define PCT_FRAMES_MAX		48
/* Milliseconds for which cgroups are held, so that their names are resolved in a batch. */
#define PCT_CGROUP_HOLD_MS	100
/* Generations between a process and the ancestor by which it is tracked. */
#define PCT_ANCESTORS_MAX	4096
/* Processes that a channel can select, and cgroups in which it can sample. */
#define PCT_PIDS_MAX		1024
#define PCT_CGROUPS_MAX		256

/* Samples in each of a sampler's two buffers. */
#define PCT_SAMPLES_MAX		131072
/* The highest sampling level. At level n, one chunk in 2^n is sampled. */
#define PCT_LEVEL_MAX		32U
/* Cgroups with their own sampling level, and the seconds of allowance that they may use ahead. */
#define PCT_RATES_MAX		8192
#define PCT_BURST_SECONDS	20
/* Sampled pages that stay mapped after a fault, and that can be queued for unmapping. */
#define PCT_MAPPED_KEPT		64
#define PCT_MAPPED_MAX		4096
/* Accounts for the cost of unmapping. Processes whose pids collide share one. */
#define PCT_ACCOUNTS_MAX	8192
/* The approximate limit on the pages of one process that a sweep unmaps. */
#define PCT_SWEEP_PAGES		32768
/* Files that a sampler can be told not to unmap. */
#define PCT_EXCLUDED_MAX		16384

#endif /* _PCT_LIMITS_H */
