// SPDX-License-Identifier: GPL-2.0
/*
 * objects/mm/pages/ in tracefs, which exports no way to add a file, so the inodes
 * are made with libfs alone. Their dentries' d_fsdata must stay NULL, or tracefs
 * takes them for eventfs's.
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
 * With an owner here, the VFS would WARN about an open that races with rmmod.
 * The module is pinned by proxy_open() instead, and revoke_inode() covers the time
 * before that.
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

/* A directory if @control is NULL. The dentry lives until the tree is removed. */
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
 * There is one, which the kernel's own files keep. To mount it, as simple_pin_fs()
 * does, would reset its mode and group on RHEL 9.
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
 * An O_PATH descriptor can outlive the module and be opened again through /proc,
 * so the inode gets the kernel's own operations, which refuse. An open that has
 * already seen ours is counted as a reader or a writer until it has failed.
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
	/* For an open that is neither for reading nor for writing. */
	synchronize_rcu_tasks();
	deactivate_super(tracefs);
}
