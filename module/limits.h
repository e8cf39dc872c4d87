/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every bound of the module. Documentation/reference/limits.rst says what happens past
 * each. The tool includes this file too.
 */
#ifndef _PCT_LIMITS_H
#define _PCT_LIMITS_H

/* Bytes of an escaped name in a trace event, which must fit a buffer page. */
#define PCT_EVENT_NAME_MAX	3800
/* Bytes of a name that a walk hands to the tool. */
#define PCT_WALK_NAME_MAX	32768
/* Bytes of a name that a hook copies. */
#define PCT_HOOK_NAME_MAX	4096
/* Directories that are climbed to place one name. */
#define PCT_DEPTH_MAX		32768
/* Names of one inode that are tried against the path. */
#define PCT_ALIASES_MAX		16
/* Mounts under one path. */
#define PCT_MOUNTS_MAX		65536
/* Dentries under a directory that is walked by its names. */
#define PCT_SUBTREE_MAX		8191

/* Inodes that are passed in one hold of a filesystem's inode list lock, or a directory's. */
#define PCT_INODE_BATCH		1024
/* Page indices that are looked at in one RCU read-side section. */
#define PCT_PAGE_BATCH		512

/* Open channels, and those of them that count. */
#define PCT_CHANNELS_MAX	64
#define PCT_COUNTERS_MAX	8
/* Bytes in each of the two tables of a channel that counts. */
#define PCT_TABLE_MIN		(64 << 10)
#define PCT_TABLE_DEFAULT	(16 << 20)
#define PCT_TABLE_MAX		(256 << 20)
/* Threads whose call in progress is remembered. */
#define PCT_CALLS_MAX		16384
/* Frames of a sleeping thread's stack that are searched for the cause. */
#define PCT_FRAMES_MAX		48
/* Milliseconds for which cgroups are held, to be named in one go. */
#define PCT_CGROUP_HOLD_MS	100
/* Generations between a process and the tool that follows it. */
#define PCT_ANCESTORS_MAX	4096
/* Processes that a channel can choose, and cgroups in which it can sample. */
#define PCT_PIDS_MAX		1024
#define PCT_CGROUPS_MAX		256

/* Samples in each of the two buffers of a channel that samples. */
#define PCT_SAMPLES_MAX		131072
/* One chunk in 2 to the power of this is the thinnest sample. */
#define PCT_LEVEL_MAX		32U
/* Sampled pages that stay mapped after their faults, and that can wait to be unmapped. */
#define PCT_MAPPED_KEPT		64
#define PCT_MAPPED_MAX		4096
/* Processes that each have their own budget for that. Others share one by their pid. */
#define PCT_ACCOUNTS_MAX	8192
/* About so many of a process's pages are unmapped in one sweep, at most. */
#define PCT_SWEEP_PAGES		32768
/* Files whose mappings a sampler can be told to leave alone. */
#define PCT_SPARED_MAX		16384

#endif /* _PCT_LIMITS_H */
