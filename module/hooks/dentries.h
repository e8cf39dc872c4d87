/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PCT_DENTRIES_H
#define _PCT_DENTRIES_H

struct dentry;
struct pct_call;
struct task_struct;
struct vfsmount;

/* Runs on entry to a function that works on @dentry, which its caller holds. */
void pct_on_dentry(const struct dentry *dentry);
void pct_on_mount_write(const struct vfsmount *mount);

/*
 * The directory or file that @task is looking up or working on, or NULL. @task is current or
 * cannot wake up, and @call is its entry or NULL. The result is valid under RCU.
 */
const struct dentry *pct_dentry_of(struct task_struct *task, const struct pct_call *call);

#endif /* _PCT_DENTRIES_H */
