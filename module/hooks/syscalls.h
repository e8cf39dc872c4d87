/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_SYSCALLS_H
#define _PCT_SYSCALLS_H

#include "protocol.h"

struct file;
struct task_struct;

/* A system call on a descriptor, and the kind of wait that such a call can have. */
struct pct_syscall {
	enum pct_wait cause;
	unsigned int fd;
};

/* The system call that @task is in or returning from. @task is current, or asleep. */
struct pct_syscall pct_syscall_of(struct task_struct *task);
/* Whether a call on @file can wait for the page cache with this @cause. */
bool pct_file_can_wait(struct file *file, enum pct_wait cause);

#endif /* _PCT_SYSCALLS_H */
