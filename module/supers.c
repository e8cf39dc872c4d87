// SPDX-License-Identifier: GPL-2.0
/* Every filesystem on the machine, mounted anywhere or nowhere. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/namei.h>

#include "alloc.h"
#include "compat.h"
#include "inodes.h"
#include "supers.h"

struct held_supers {
	struct super_block **supers;
	size_t room;
	size_t count;
};

/*
 * This runs under s_umount, which a remount or a freeze waits for, so the work
 * is done afterwards. An unmount does not wait for s_active either: it leaves
 * the shutdown to the last holder.
 */
static void hold(struct super_block *sb, void *arg)
{
	struct held_supers *held = arg;

	if (held->count >= held->room)
		held->count++;
	else if (atomic_inc_not_zero(&sb->s_active))
		held->supers[held->count++] = sb;
}

/* Returns -EAGAIN, having called nothing, if *@room had to be raised. */
static int for_each_of_type(struct file_system_type *type, size_t *room,
			    pct_super_fn fn, void *arg)
{
	struct held_supers held = { .room = *room };
	size_t i, size = array_size(held.room, sizeof(*held.supers));
	int err = 0;

	held.supers = pct_alloc(size, PCT_MEM_MOUNT);
	if (!held.supers)
		return -ENOMEM;
	iterate_supers_type(type, hold, &held);
	if (held.count > held.room) {
		*room = 2 * held.count;
		held.count = held.room;
		err = -EAGAIN;
	}
	for (i = 0; i < held.count; i++) {
		err = err ?: pct_yield() ?: fn(held.supers[i], arg);
		deactivate_super(held.supers[i]);
	}
	pct_free(held.supers, size, PCT_MEM_MOUNT);
	return err;
}

/*
 * Pins and returns the type after @type, which the caller has pinned. The lock
 * of the list is private, but unregister_filesystem() waits for RCU readers.
 * A type whose module is going cannot be stepped over, as its link is cleared;
 * it is about to leave the list.
 */
static struct file_system_type *next_type(const struct file_system_type *type)
{
	struct file_system_type *next;
	bool pinned;

	for (;;) {
		rcu_read_lock();
		next = pct_fs_type_after(type);
		pinned = !next || try_module_get(next->owner);
		rcu_read_unlock();
		if (pinned)
			return next;
		if (msleep_interruptible(20))
			return ERR_PTR(-EINTR);
	}
}

/*
 * Asking for types by name would load modules. tmpfs is built in, and the first
 * type to be registered that can hold pages.
 */
static int for_each_registered(pct_super_fn fn, void *arg)
{
	struct file_system_type *next, *type = get_fs_type("tmpfs");
	size_t before, room = 32;
	int err = 0;

	if (!type)
		return -ENODEV;
	while (!IS_ERR_OR_NULL(type)) {
		do {
			before = room;
			err = 0;
			if (!hlist_empty(&type->fs_supers) && type != blockdev_superblock->s_type)
				err = for_each_of_type(type, &room, fn, arg);
		} while (room != before);
		next = err ? ERR_PTR(err) : next_type(type);
		module_put(type->owner);
		type = next;
	}
	return PTR_ERR_OR_ZERO(type);
}

/* For a filesystem that only its usual place leads to. */
static int for_unregistered(const char *type, const char *place, pct_super_fn fn, void *arg)
{
	struct path path;
	int err = kern_path(place, 0, &path);

	if (err)
		return err == -ENOMEM ? err : 0;
	if (!strcmp(path.dentry->d_sb->s_type->name, type))
		err = fn(path.dentry->d_sb, arg);
	path_put(&path);
	return err;
}

/*
 * The initramfs's type is not registered, that of the block devices no longer
 * is, and the registered "devtmpfs" only hands out the superblock of another.
 */
int pct_for_each_super(pct_super_fn fn, void *arg)
{
	return for_each_registered(fn, arg) ?:
	       for_unregistered("rootfs", "/", fn, arg) ?:
	       for_unregistered("devtmpfs", "/dev", fn, arg) ?:
	       fn(blockdev_superblock, arg);
}
