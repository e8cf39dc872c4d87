// SPDX-License-Identifier: GPL-2.0
/* Finds the file of a system call that no hook has seen, from the saved user registers. */
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>
#include <uapi/linux/audit.h>

#include <asm/syscall.h>

#include "hooks/syscalls.h"
#include "lib/identity.h"

static enum pct_wait cause_of(long number)
{
	switch (number) {
	case __NR_read:
	case __NR_pread64:
	case __NR_readv:
	case __NR_preadv:
	case __NR_preadv2:
	case __NR_sendfile:
	case __NR_splice:
	case __NR_copy_file_range:
		return PCT_WAIT_READ;
	case __NR_write:
	case __NR_pwrite64:
	case __NR_writev:
	case __NR_pwritev:
	case __NR_pwritev2:
		return PCT_WAIT_THROTTLE;
	case __NR_fsync:
	case __NR_fdatasync:
		return PCT_WAIT_SYNC;
	}
	return PCT_WAIT_NONE;
}

struct pct_syscall pct_syscall_of(struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);
	struct pct_syscall call = {};
	unsigned long args[6];
	long number;

	/*
	 * Skip tasks with no system call or no descriptors, and compat calls, whose numbers
	 * differ.
	 */
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING) ||
	    (IS_ENABLED(CONFIG_64BIT) && !(syscall_get_arch(task) & __AUDIT_ARCH_64BIT)))
		return call;
	number = syscall_get_nr(task, regs);
	call.cause = cause_of(number);
	if (call.cause) {
		syscall_get_arguments(task, regs, args);
		call.fd = number == __NR_sendfile ? args[1] : args[0];
	}
	return call;
}

bool pct_file_can_wait(struct file *file, enum pct_wait cause)
{
	const umode_t mode = file_inode(file)->i_mode;

	if (file->f_flags & (O_DIRECT | O_PATH))
		return false;
	if (S_ISDIR(mode))
		return cause == PCT_WAIT_SYNC;
	return (S_ISREG(mode) || S_ISBLK(mode)) &&
	       pct_cache_inode(file)->i_mapping->a_ops->read_folio;
}
