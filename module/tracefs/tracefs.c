// SPDX-License-Identifier: GPL-2.0
/*
 * Creates objects/mm/pages/ in tracefs. tracefs exports no way to add a file, so the inodes are
 * made with libfs alone. The d_fsdata of their dentries must stay NULL, or tracefs mistakes
 * them for eventfs dentries.
 */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/security.h>

#include "compat.h"
#include "tracefs/channel.h"
#include "tracefs/control.h"
#include "tracefs/tracefs.h"

static const char * const directories[] = { "objects", "mm", "pages" };

static struct control_file {
	const char *name;
	const struct file_operations *fops;
	struct inode *inode;
} files[] = {
	{ "walk-fs", &pct_walk_fs_fops },
	{ "walk-file", &pct_walk_file_fops },
	{ "channel", &pct_channel_fops },
};

static struct super_block *tracefs;
static struct dentry *top;

static int proxy_open(struct inode *inode, struct file *file)
{
	const struct control_file *control = inode->i_private;
	const struct file_operations *fops = fops_get(control->fops);

	if (!fops)
		return -ENODEV;
	replace_fops(file, fops);
	return fops->open ? fops->open(inode, file) : 0;
}

/*
 * With .owner set here, the VFS would WARN about an open that races with rmmod. Instead
 * proxy_open() pins the module, and revoke_inode() waits for the opens that have not got that
 * far.
 */
static const struct file_operations proxy_fops = {
	.open	= proxy_open,
};

static int instantiate(struct inode *dir, struct dentry *dentry,
		       struct control_file *control)
{
	struct inode *inode;

	if (d_really_is_positive(dentry))
		return -EEXIST;
	inode = new_inode(dir->i_sb);
	if (!inode)
		return -ENOMEM;
	inode->i_ino = get_next_ino();
	inode->i_uid = dir->i_uid;
	inode->i_gid = dir->i_gid;
	pct_inode_init_times(inode);
	if (control) {
		inode->i_mode = S_IFREG | 0600;
		inode->i_fop = &proxy_fops;
		inode->i_private = control;
		ihold(inode);
		control->inode = inode;
	} else {
		inode->i_mode = S_IFDIR | 0750;
		inode->i_op = &simple_dir_inode_operations;
		inode->i_fop = &simple_dir_operations;
		inc_nlink(inode);
		inc_nlink(dir);
	}
	pct_instantiate_pinned(dentry, inode);
	return 0;
}

/*
 * Creates a file, or a directory if @control is NULL. The dentry lives until the tree is
 * removed.
 */
static struct dentry *create(struct dentry *parent, const char *name,
			     struct control_file *control)
{
	struct inode *dir = d_inode(parent);
	struct dentry *dentry;
	int err;

	inode_lock_nested(dir, I_MUTEX_PARENT);
	dentry = pct_lookup(parent, name);
	if (!IS_ERR(dentry)) {
		err = instantiate(dir, dentry, control);
		dput(dentry);
		if (err)
			dentry = ERR_PTR(err);
	}
	inode_unlock(dir);
	return dentry;
}

static int create_tree(void)
{
	struct dentry *dir = tracefs->s_root, *file;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(directories); i++) {
		dir = create(dir, directories[i], NULL);
		if (IS_ERR(dir))
			return PTR_ERR(dir);
		if (!top)
			top = dir;
	}
	for (i = 0; i < ARRAY_SIZE(files); i++) {
		file = create(dir, files[i].name, &files[i]);
		if (IS_ERR(file))
			return PTR_ERR(file);
	}
	return 0;
}

/*
 * tracefs has one superblock, which the kernel's own files keep alive. Mounting it, as
 * simple_pin_fs() does, would reset its mode and group on RHEL 9.
 */
static void hold(struct super_block *sb, void *unused)
{
	if (!tracefs && atomic_inc_not_zero(&sb->s_active))
		tracefs = sb;
}

int pct_tracefs_create(void)
{
	struct file_system_type *type;
	int err;

	err = security_locked_down(LOCKDOWN_TRACEFS);
	if (err)
		return err;
	type = get_fs_type("tracefs");
	if (!type)
		return -ENODEV;
	iterate_supers_type(type, hold, NULL);
	module_put(type->owner);
	if (!tracefs)
		return -ENODEV;
	err = create_tree();
	if (err)
		pct_tracefs_remove();
	return err;
}

/*
 * An O_PATH descriptor can outlive the module and be reopened through /proc, so the inode is
 * made a bad inode, which refuses to be opened. An open that has already seen our operations is
 * counted as a reader or writer until it has failed, so wait for those counts to drop.
 */
static void revoke_inode(struct inode *inode)
{
	make_bad_inode(inode);
	/* An open raises the count before it reads i_fop. */
	smp_mb();
	while (atomic_read(&inode->i_readcount) || atomic_read(&inode->i_writecount) > 0)
		msleep(20);
	iput(inode);
}

void pct_tracefs_remove(void)
{
	size_t i;

	if (top)
		simple_recursive_removal(top, NULL);
	for (i = 0; i < ARRAY_SIZE(files) && files[i].inode; i++)
		revoke_inode(files[i].inode);
	/* Wait for opens that are neither for reading nor for writing, and so are not counted. */
	synchronize_rcu_tasks();
	deactivate_super(tracefs);
}
