/* SPDX-License-Identifier: GPL-2.0 */
/* Processes as /proc shows them. A process is any of its threads: the first may be gone. */
#ifndef PAGECACHETOP_PROC_H
#define PAGECACHETOP_PROC_H

#include <dirent.h>
#include <sys/types.h>

#include "lib/args.h"

/* The inode numbers of the initial namespaces, which are fixed. */
#define INITIAL_PID_NAMESPACE		0xeffffffcU
#define INITIAL_CGROUP_NAMESPACE	0xeffffffbU

#define PROC_IS_FOREIGN	"/proc is not that of this PID namespace; mount a new one"

/* Whether the PIDs in /proc are those of our own PID namespace. */
bool proc_is_ours(void);
/* Whether it has every process of the machine. */
bool proc_shows_all(void);

/* What tells apart the namespaces of a @type, as "mnt". Ours if @pid is 0. Or 0. */
ino_t proc_namespace(pid_t pid, const char *type);

/* The text of /proc/@pid/@file, for the caller to free, or NULL. */
char *proc_read(pid_t pid, const char *file);

/* Opens /proc/@pid/@folder, or /proc itself if @pid is 0. NULL with errno. */
DIR *proc_open(pid_t pid, const char *folder);
/* The next process or thread in @dir, which may be NULL. At the end, closes it and returns 0. */
pid_t proc_next(DIR *dir);

/* A thread of the process that still has its memory, or else @pid. */
pid_t live_thread(pid_t pid);

/* Adds the descendants of those that it has. */
void add_descendants(struct pids *pids);

/* Bytes of anonymous and shared memory and of page tables that our descendants have, or UNKNOWN. */
uint64_t descendants_memory(void);

#endif
