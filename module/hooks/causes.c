// SPDX-License-Identifier: GPL-2.0
/*
 * Decides why a thread sleeps. Its system call and file suggest a cause, and its stack may show
 * a more specific one.
 */
#include <linux/mount.h>

#include "hooks/causes.h"
#include "lib/identity.h"

/*
 * An idle io_uring sets in_iowait too, but sleeps interruptibly. A kernel thread does I/O for
 * others, whose own waits are counted. A network filesystem sleeps killably and sets no flag, so
 * such a sleep also counts if it follows a path lookup and no hook has seen its file.
 */
bool pct_is_stalled(const struct pct_sleeper *sleeper)
{
	const struct task_struct *task = sleeper->task;

	if (!(sleeper->state & TASK_UNINTERRUPTIBLE) || task->flags & PF_KTHREAD)
		return false;
	return task->in_iowait || pct_in_memstall(task) ||
	       (sleeper->state & TASK_WAKEKILL && pct_syscall_has_name(sleeper->syscall) &&
		!sleeper->dentry && !task->nameidata);
}

/* No wait for a disk can be interrupted. One for a server can, and may lie under an overlay. */
static bool may_wait_for(const struct pct_sleeper *sleeper, const struct inode *inode)
{
	const struct super_block *sb = inode->i_sb;

	if (!S_ISREG(inode->i_mode) && !S_ISDIR(inode->i_mode) && !S_ISLNK(inode->i_mode))
		return S_ISBLK(inode->i_mode) && sleeper->state & TASK_UNINTERRUPTIBLE;
	if (sleeper->state & TASK_UNINTERRUPTIBLE)
		return pct_has_storage(sb);
	return pct_has_server(sb) || sb->s_magic == OVERLAYFS_SUPER_MAGIC;
}

static enum pct_wait cause_for_file(struct pct_sleeper *sleeper)
{
	const struct file *file = sleeper->file;

	if (!may_wait_for(sleeper, file_inode(file)))
		return PCT_WAIT_NONE;
	if (sleeper->syscall.kind == PCT_SYS_METADATA) {
		sleeper->dentry = file->f_path.dentry;
		return PCT_WAIT_METADATA;
	}
	if (sleeper->syscall.kind == PCT_SYS_SYNCFS) {
		sleeper->dentry = file->f_path.mnt->mnt_root;
		return PCT_WAIT_SYNC;
	}
	if (file->f_flags & (O_DIRECT | O_PATH))
		return file->f_flags & O_PATH ? PCT_WAIT_NONE : PCT_WAIT_DIRECT_IO;
	if (sleeper->syscall.kind == PCT_SYS_SYNC)
		return PCT_WAIT_SYNC;
	return sleeper->syscall.kind == PCT_SYS_WRITE ? PCT_WAIT_WRITE : PCT_WAIT_READ;
}

void pct_expect_cause(struct pct_sleeper *sleeper)
{
	const struct inode *inode = sleeper->dentry ? d_inode_rcu(sleeper->dentry) : NULL;

	if (sleeper->file)
		sleeper->expected = cause_for_file(sleeper);
	else if (inode && may_wait_for(sleeper, inode))
		sleeper->expected = PCT_WAIT_METADATA;
	else if (sleeper->syscall.kind == PCT_SYS_SYNC_ALL)
		sleeper->expected = PCT_WAIT_SYNC;
}

/* For a thread that was asleep before the hooks were attached, if its stack cannot be read. */
static enum pct_wait guess_from_state(const struct pct_sleeper *sleeper)
{
	const bool killable = sleeper->state == TASK_KILLABLE, iowait = sleeper->task->in_iowait;

	if (killable && iowait && sleeper->expected == PCT_WAIT_WRITE)
		return PCT_WAIT_THROTTLE;
	if (killable && !iowait && pct_in_memstall(sleeper->task))
		return PCT_WAIT_MEMORY_HIGH;
	if (sleeper->syscall.kind == PCT_SYS_COPY && !iowait)
		return PCT_WAIT_NONE;
	return sleeper->expected;
}

static enum pct_wait cause_of(const struct pct_sleeper *sleeper, enum pct_activity activity)
{
	const bool is_own_io = activity >= PCT_IN_SYNC && activity != PCT_IN_FILE_FAULT &&
			       activity != PCT_IN_OTHER_FAULT;

	if (sleeper->expected == PCT_WAIT_DIRECT_IO && is_own_io &&
	    sleeper->syscall.kind != PCT_SYS_COPY)
		return PCT_WAIT_DIRECT_IO;
	switch (activity) {
	case PCT_IN_MEMORY_HIGH:
		return PCT_WAIT_MEMORY_HIGH;
	case PCT_IN_UNRELATED:
	case PCT_IN_OTHER_FAULT:
		break;
	case PCT_IN_SWAP:
		return PCT_WAIT_SWAP;
	case PCT_IN_SYNC:
		return PCT_WAIT_SYNC;
	case PCT_IN_DIRECT_IO:
		return PCT_WAIT_DIRECT_IO;
	case PCT_IN_THROTTLE:
		return PCT_WAIT_THROTTLE;
	case PCT_IN_WRITEBACK:
		return PCT_WAIT_WRITEBACK;
	case PCT_IN_FILE_FAULT:
		return PCT_WAIT_FAULT;
	case PCT_IN_ATIME:
		return PCT_WAIT_METADATA;
	case PCT_IN_READ:
		return PCT_WAIT_READ;
	case PCT_IN_REVALIDATE:
		return sleeper->expected;
	case PCT_IN_WRITE:
		/* The only I/O that is left is the read of a page that the write does not fill. */
		return sleeper->task->in_iowait ? PCT_WAIT_READ : PCT_WAIT_WRITE;
	case PCT_IN_JOURNAL:
		return PCT_WAIT_WRITE;
	case PCT_IN_OTHER:
		/* A copy may be waiting for its pipe or socket. */
		return sleeper->syscall.kind == PCT_SYS_COPY ? PCT_WAIT_NONE : sleeper->expected;
	case PCT_IN_UNKNOWN:
		return guess_from_state(sleeper);
	}
	return PCT_WAIT_NONE;
}

enum pct_wait pct_find_cause(const struct pct_sleeper *sleeper, enum pct_activity activity)
{
	const enum pct_wait cause = cause_of(sleeper, activity);

	if (!cause)
		return pct_is_stalled(sleeper) ? PCT_WAIT_UNEXPLAINED : PCT_WAIT_NONE;
	return cause >= PCT_WAIT_DIRECT_IO && sleeper->task->flags & PF_KTHREAD ? PCT_WAIT_NONE :
										  cause;
}
