// SPDX-License-Identifier: GPL-2.0
/* Tells from the saved user registers which system call a thread is in, and about which file. */
#include <linux/hash.h>
#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>
#include <uapi/linux/audit.h>
#include <uapi/linux/fcntl.h>

#include <asm/syscall.h>

#include "hooks/syscalls.h"

static const u8 kinds[] = {
	[__NR_read] = PCT_SYS_READ,
	[__NR_pread64] = PCT_SYS_READ,
	[__NR_readv] = PCT_SYS_READ,
	[__NR_preadv] = PCT_SYS_READ,
	[__NR_preadv2] = PCT_SYS_READ,
	[__NR_readahead] = PCT_SYS_READ,
	[__NR_fadvise64] = PCT_SYS_READ,
	[__NR_sendfile] = PCT_SYS_COPY,
	[__NR_splice] = PCT_SYS_COPY,
	[__NR_copy_file_range] = PCT_SYS_COPY,
	[__NR_write] = PCT_SYS_WRITE,
	[__NR_pwrite64] = PCT_SYS_WRITE,
	[__NR_writev] = PCT_SYS_WRITE,
	[__NR_pwritev] = PCT_SYS_WRITE,
	[__NR_pwritev2] = PCT_SYS_WRITE,
	[__NR_fsync] = PCT_SYS_SYNC,
	[__NR_fdatasync] = PCT_SYS_SYNC,
	[__NR_sync_file_range] = PCT_SYS_SYNC,
	[__NR_syncfs] = PCT_SYS_SYNCFS,
	[__NR_sync] = PCT_SYS_SYNC_ALL,
	[__NR_getdents64] = PCT_SYS_METADATA,
	[__NR_fstat] = PCT_SYS_METADATA,
	[__NR_fstatfs] = PCT_SYS_METADATA,
	[__NR_lseek] = PCT_SYS_METADATA,
	[__NR_ftruncate] = PCT_SYS_METADATA,
	[__NR_fallocate] = PCT_SYS_METADATA,
	[__NR_fgetxattr] = PCT_SYS_METADATA,
	[__NR_flistxattr] = PCT_SYS_METADATA,
	[__NR_fsetxattr] = PCT_SYS_METADATA,
	[__NR_statfs] = PCT_SYS_PATH,
	[__NR_truncate] = PCT_SYS_PATH,
	[__NR_getxattr] = PCT_SYS_PATH,
	[__NR_lgetxattr] = PCT_SYS_PATH,
	[__NR_listxattr] = PCT_SYS_PATH,
	[__NR_llistxattr] = PCT_SYS_PATH,
	[__NR_setxattr] = PCT_SYS_PATH,
	[__NR_lsetxattr] = PCT_SYS_PATH,
	[__NR_newfstatat] = PCT_SYS_PATH_AT,
	[__NR_statx] = PCT_SYS_PATH_AT,
	[__NR_faccessat] = PCT_SYS_PATH_AT,
	[__NR_faccessat2] = PCT_SYS_PATH_AT,
	[__NR_readlinkat] = PCT_SYS_PATH_AT,
	[__NR_mkdirat] = PCT_SYS_PATH_AT,
	[__NR_unlinkat] = PCT_SYS_PATH_AT,
	[__NR_renameat] = PCT_SYS_PATH_AT,
	[__NR_renameat2] = PCT_SYS_PATH_AT,
	[__NR_fchmodat] = PCT_SYS_PATH_AT,
	[__NR_fchownat] = PCT_SYS_PATH_AT,
	[__NR_utimensat] = PCT_SYS_PATH_AT,
	[__NR_io_uring_enter] = PCT_SYS_EVENTS,
	[__NR_io_getevents] = PCT_SYS_EVENTS,
	[__NR_io_pgetevents] = PCT_SYS_EVENTS,
	[__NR_epoll_pwait] = PCT_SYS_EVENTS,
	[__NR_epoll_pwait2] = PCT_SYS_EVENTS,
	[__NR_ppoll] = PCT_SYS_EVENTS,
	[__NR_pselect6] = PCT_SYS_EVENTS,
	[__NR_execve] = PCT_SYS_UNKNOWN,
	[__NR_execveat] = PCT_SYS_UNKNOWN,
	[__NR_io_submit] = PCT_SYS_UNKNOWN,
	[__NR_msync] = PCT_SYS_UNKNOWN,
/* Newer architectures have none of these. */
#ifdef __NR_stat
	[__NR_getdents] = PCT_SYS_METADATA,
	[__NR_stat] = PCT_SYS_PATH,
	[__NR_lstat] = PCT_SYS_PATH,
	[__NR_access] = PCT_SYS_PATH,
	[__NR_readlink] = PCT_SYS_PATH,
	[__NR_mkdir] = PCT_SYS_PATH,
	[__NR_rmdir] = PCT_SYS_PATH,
	[__NR_unlink] = PCT_SYS_PATH,
	[__NR_rename] = PCT_SYS_PATH,
	[__NR_chmod] = PCT_SYS_PATH,
	[__NR_chown] = PCT_SYS_PATH,
	[__NR_epoll_wait] = PCT_SYS_EVENTS,
	[__NR_poll] = PCT_SYS_EVENTS,
	[__NR_select] = PCT_SYS_EVENTS,
#endif
};

static __always_inline unsigned long argument(struct task_struct *task, bool second)
{
	unsigned long args[6];

	syscall_get_arguments(task, task_pt_regs(task), args);
	return second ? args[1] : args[0];
}

struct pct_syscall pct_syscall_of(struct task_struct *task)
{
	struct pct_syscall call = { PCT_SYS_UNKNOWN, AT_FDCWD };
	int number;

	/*
	 * Skip tasks with no system call or no descriptors, and compat calls, whose numbers
	 * differ.
	 */
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING) ||
	    (IS_ENABLED(CONFIG_64BIT) && !(syscall_get_arch(task) & __AUDIT_ARCH_64BIT)))
		return call;
	number = syscall_get_nr(task, task_pt_regs(task));
	if (number < 0)
		return call;
	call.kind = number < ARRAY_SIZE(kinds) ?
		    kinds[array_index_nospec(number, ARRAY_SIZE(kinds))] : PCT_SYS_OTHER;
	if (call.kind >= PCT_SYS_PATH_AT)
		call.fd = argument(task, number == __NR_sendfile);
	return call;
}

unsigned long pct_syscall_name(struct task_struct *task, struct pct_syscall syscall)
{
	return pct_syscall_has_name(syscall) ? argument(task, syscall.kind == PCT_SYS_PATH_AT) : 0;
}

u64 pct_syscall_digest(struct task_struct *task)
{
	u64 digest = syscall_get_nr(task, task_pt_regs(task));

	digest = digest * GOLDEN_RATIO_64 + argument(task, false);
	return digest * GOLDEN_RATIO_64 + argument(task, true);
}
