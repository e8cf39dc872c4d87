/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_SYSCALLS_H
#define _PCT_SYSCALLS_H

#include <linux/types.h>

struct task_struct;

enum pct_syscall_kind {
	/* One that is not about files. */
	PCT_SYS_OTHER,
	/* It may use files, but does not say which. Also if the thread is in no native call. */
	PCT_SYS_UNKNOWN,
	PCT_SYS_SYNC_ALL,
	/* It waits for events, which may be completions of I/O. */
	PCT_SYS_EVENTS,
	/* It looks up a name, from the working directory or from a descriptor. */
	PCT_SYS_PATH,
	PCT_SYS_PATH_AT,

	/* The rest are about an open file. */
	PCT_SYS_READ,
	/* It reads that file, and writes to another. */
	PCT_SYS_COPY,
	PCT_SYS_WRITE,
	PCT_SYS_SYNC,
	PCT_SYS_SYNCFS,
	PCT_SYS_METADATA,
};

struct pct_syscall {
	enum pct_syscall_kind kind;
	int fd;
};

static inline bool pct_syscall_has_file(struct pct_syscall syscall)
{
	return syscall.kind >= PCT_SYS_READ;
}

static inline bool pct_syscall_has_name(struct pct_syscall syscall)
{
	return syscall.kind == PCT_SYS_PATH || syscall.kind == PCT_SYS_PATH_AT;
}

/* These are about the call that @task is in or returning from. @task is current, or asleep. */
struct pct_syscall pct_syscall_of(struct task_struct *task);
/* The user address of its name, or 0. */
unsigned long pct_syscall_name(struct task_struct *task, struct pct_syscall syscall);
/* A digest of the number and the arguments, which stays the same during a call. */
u64 pct_syscall_digest(struct task_struct *task);

#endif /* _PCT_SYSCALLS_H */
