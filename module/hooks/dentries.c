// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the directory or file for whose metadata a thread sleeps. A lookup that does not sleep
 * must cost nothing, so lookups are not hooked: their state says how far they have got. Only the
 * slower operations that follow a lookup have hooks, which save a pointer.
 *
 * Neither pointer carries a reference of ours, and a thread can sleep in the dput() that drops
 * its own. So a pointer is followed only after a copy has shown that its dentry is in use.
 */
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "hooks/calls.h"
#include "hooks/dentries.h"
#include "hooks/syscalls.h"
#include "lib/paths.h"

/* An overlay repeats each operation on a layer, whose names its user does not know. */
static void set_operand(const struct dentry *dentry, bool may_be_layer)
{
	const bool in_overlay = dentry->d_sb->s_magic == OVERLAYFS_SUPER_MAGIC;
	struct pct_call *call;
	u64 digest;

	if (current->flags & PF_KTHREAD)
		return;
	call = pct_call_get();
	digest = pct_syscall_digest(current);
	if (may_be_layer && !in_overlay && call->operand.in_overlay &&
	    call->operand.digest == digest)
		return;
	call->operand.dentry = dentry;
	call->operand.sb = dentry->d_sb;
	call->operand.digest = digest;
	call->operand.in_overlay = in_overlay;
}

/* An overlay uses its own credentials on its layers. */
void pct_on_dentry(const struct dentry *dentry)
{
	set_operand(dentry, current_cred() != current_real_cred());
}

/* Until the directory is locked, only its mount is known. An open needs neither. */
void pct_on_mount_write(const struct vfsmount *mount)
{
	if (!current->nameidata)
		set_operand(mount->mnt_root, true);
}

/* A dentry that is in use now, and its inode, are freed no sooner than after a grace period. */
static const struct dentry *if_in_use(const struct dentry *dentry, const struct super_block *sb)
{
	const struct super_block *inode_sb;
	struct dentry copy;

	if (!dentry || copy_from_kernel_nofault(&copy, dentry, sizeof(copy)) || copy.d_sb != sb ||
	    copy.d_lockref.count <= 0 || pct_is_pseudo(&copy) || !copy.d_inode ||
	    copy_from_kernel_nofault(&inode_sb, &copy.d_inode->i_sb, sizeof(inode_sb)))
		return NULL;
	return inode_sb == sb ? dentry : NULL;
}

const struct dentry *pct_dentry_of(struct task_struct *task, const struct pct_call *call)
{
	const struct path *path = pct_lookup_position(task);
	const struct dentry *dentry = NULL;
	const struct super_block *sb;

	if (path && path->mnt && !copy_from_kernel_nofault(&sb, &path->mnt->mnt_sb, sizeof(sb)))
		dentry = if_in_use(path->dentry, sb);
	if (!dentry && call && call->operand.dentry &&
	    call->operand.digest == pct_syscall_digest(task))
		dentry = if_in_use(call->operand.dentry, call->operand.sb);
	return dentry;
}
