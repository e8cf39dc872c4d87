// SPDX-License-Identifier: GPL-2.0
/*
 * Finds which parts of which filesystems are under a path, and under what names.
 *
 * The mount tree is private to the VFS. But a dentry has a flag if it is a mount point, and
 * follow_down_one() steps into the mount, even one that is covered by another.
 */
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/sched.h>

#include "compat.h"
#include "lib/alloc.h"
#include "lib/set.h"
#include "limits.h"
#include "walk/inodes.h"
#include "walk/views.h"

struct pct_fs *pct_views_find_fs(const struct pct_views *views,
				 const struct super_block *sb)
{
	struct pct_fs *first = list_first_entry(&views->filesystems, struct pct_fs, list);

	if (!list_empty(&views->filesystems) && first->sb == sb)
		return first;
	return pct_set_get(&views->by_sb, (unsigned long)sb);
}

static struct pct_fs *get_fs(struct pct_views *views, struct super_block *sb)
{
	struct pct_fs *fs = pct_views_find_fs(views, sb);

	if (fs)
		return fs;
	fs = pct_zalloc(sizeof(*fs), PCT_MEM_MOUNT);
	if (!fs)
		return NULL;
	fs->sb = sb;
	list_add_tail(&fs->list, &views->filesystems);
	if (!list_is_singular(&views->filesystems) &&
	    pct_set_put(&views->by_sb, (unsigned long)sb, fs))
		return NULL;
	return fs;
}

static const struct pct_view *view_at(const struct pct_views *views,
				      const struct dentry *dentry)
{
	return pct_set_get(&views->by_root, (unsigned long)dentry);
}

static int add_view(struct pct_views *views, const struct path *path,
		    const struct pct_name *prefix)
{
	struct pct_fs *fs = get_fs(views, path->dentry->d_sb);
	size_t len = pct_name_len(prefix);
	struct pct_view *view;

	if (!fs)
		return -ENOMEM;
	if (views->count++ > PCT_MOUNTS_MAX)
		return -E2BIG;
	view = pct_alloc(struct_size(view, prefix, len), PCT_MEM_MOUNT);
	if (!view)
		return -ENOMEM;
	view->path = *path;
	path_get(path);
	view->fs = fs;
	view->truncated = prefix->truncated;
	view->prefix_len = len;
	memcpy(view->prefix, prefix->start, len);
	list_add_tail(&view->list, &views->views);

	/* If a directory is mounted twice, its name comes from the mount nearer to the path. */
	if (!d_is_dir(path->dentry) || view_at(views, path->dentry))
		return 0;
	if (pct_set_put(&views->by_root, (unsigned long)path->dentry, view))
		return -ENOMEM;
	fs->nr_directories++;
	if (!fs->first)
		fs->first = view;
	if (path->dentry == fs->sb->s_root)
		fs->whole = view;
	return 0;
}

static bool under_our_root(const struct path *path)
{
	struct path root;
	bool under;

	get_fs_root(current->fs, &root);
	under = path_is_under(path, &root);
	path_put(&root);
	return under;
}

/*
 * Sets @name to the absolute path of @path. If there is none, as in another mount namespace or
 * on a lazily unmounted filesystem, the caller's @input is used instead.
 */
static void name_start(struct pct_name *name, const struct path *path,
		       const char *input)
{
	const size_t suffix_len = strlen(DELETED_SUFFIX);
	const char *text = ERR_PTR(-ENOENT);
	size_t len;

	if (under_our_root(path))
		text = d_path(path, name->buffer, name->end - name->buffer);
	if (IS_ERR(text))
		text = input;
	len = strlen(text);
	if (text != input && d_unlinked(path->dentry) && len > suffix_len &&
	    !strcmp(text + len - suffix_len, DELETED_SUFFIX))
		len -= suffix_len;
	while (len && text[len - 1] == '/')
		len--;
	name->start = name->end - len;
	name->truncated = false;
	memmove(name->start, text, len);
}

/*
 * Creates a set of views that holds only @path, for which the caller wrote @input. If no names
 * are wanted, @scratch has no buffer, here and in later calls.
 */
struct pct_views *pct_views_new(const struct path *path, const char *input,
				struct pct_name *scratch)
{
	struct pct_views *views = pct_zalloc(sizeof(*views), PCT_MEM_MOUNT);
	int err;

	if (!views)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&views->views);
	INIT_LIST_HEAD(&views->filesystems);
	if (scratch->buffer)
		name_start(scratch, path, input);
	err = add_view(views, path, scratch);
	if (err) {
		pct_views_free(views);
		return ERR_PTR(err);
	}
	return views;
}

void pct_view_prefix(const struct pct_view *view, struct pct_name *name)
{
	pct_name_prepend(name, view->prefix, view->prefix_len);
	name->truncated |= view->truncated;
}

struct mount_search {
	struct pct_views *views;
	const struct pct_view *view;
	struct pct_name *scratch;
};

/* Adds the mount on @dentry in the view, if there is one. */
static int add_mount(struct dentry *dentry, void *arg)
{
	const struct mount_search *search = arg;
	const struct pct_view *view = search->view;
	struct pct_name *scratch = search->scratch;
	struct path path = { .mnt = view->path.mnt, .dentry = dentry };
	bool inside;
	int err = 0;

	path_get(&path);
	if (follow_down_one(&path) && is_subdir(dentry, view->path.dentry)) {
		pct_name_clear(scratch);
		rcu_read_lock();
		inside = pct_name_from_root(scratch, dentry, view->path.dentry);
		rcu_read_unlock();
		/* It was moved concurrently, so the paths below it are reported as truncated. */
		scratch->truncated |= !inside;
		if (inside)
			pct_view_prefix(view, scratch);
		err = add_view(search->views, &path, scratch);
	}
	path_put(&path);
	return err;
}

/* Breadth first: new views are appended to the list while the loop runs over it. */
int pct_views_add_mounts(struct pct_views *views, struct pct_name *scratch)
{
	const struct pct_view *view;
	int err = 0;

	list_for_each_entry(view, &views->views, list) {
		struct mount_search search = { views, view, scratch };
		struct dentry *root = view->path.dentry;
		struct pct_fs *fs = view->fs;

		if (!d_is_dir(root)) {
			err = add_mount(root, &search);
		} else {
			if (!fs->searched)
				err = pct_mountpoints_find(&fs->mountpoints, fs->sb);
			fs->searched = true;
			if (!err)
				err = pct_mountpoints_visit(&fs->mountpoints, root, add_mount,
							    &search);
		}
		if (err)
			break;
	}
	return err;
}

void pct_views_free(struct pct_views *views)
{
	struct pct_view *view, *next_view;
	struct pct_fs *fs, *next_fs;

	/* Drop the dentries first: only the mounts keep their filesystems alive. */
	list_for_each_entry_safe(fs, next_fs, &views->filesystems, list) {
		pct_mountpoints_free(&fs->mountpoints);
		pct_free(fs, sizeof(*fs), PCT_MEM_MOUNT);
	}
	pct_set_free(&views->by_sb);
	pct_set_free(&views->by_root);
	list_for_each_entry_safe(view, next_view, &views->views, list) {
		path_put(&view->path);
		pct_free(view, struct_size(view, prefix, view->prefix_len), PCT_MEM_MOUNT);
		cond_resched();
	}
	pct_free(views, sizeof(*views), PCT_MEM_MOUNT);
}

static enum pct_place find_view(const struct pct_views *views,
				const struct pct_fs *fs, const struct dentry *dentry,
				const struct pct_view **view)
{
	const struct pct_view *only = fs->whole;
	unsigned int depth;

	if (fs->nr_directories == 1)
		only = fs->first;
	for (depth = 0; depth < PCT_DEPTH_MAX; depth++) {
		const struct dentry *parent = READ_ONCE(dentry->d_parent);

		*view = only ?: view_at(views, dentry);
		if (*view && (*view)->path.dentry == dentry)
			return PCT_PLACE_INSIDE;
		if (parent == dentry)
			return dentry->d_flags & DCACHE_DISCONNECTED ?
			       PCT_PLACE_UNKNOWN : PCT_PLACE_OUTSIDE;
		dentry = parent;
	}
	return PCT_PLACE_UNKNOWN;
}

/*
 * Whether @dentry, which is on @fs, is under the path. If it is, and @name has a buffer, @name
 * is set to its path. The caller holds the RCU read lock.
 */
enum pct_place pct_views_place(const struct pct_views *views,
			       const struct pct_fs *fs,
			       const struct dentry *dentry, struct pct_name *name)
{
	const struct pct_view *view = fs->whole;
	enum pct_place place = PCT_PLACE_INSIDE;

	pct_assert_rcu();
	/* If the whole filesystem is under the path, building the name is the only check needed. */
	if (!view || !name->buffer)
		place = find_view(views, fs, dentry, &view);
	pct_name_clear(name);
	if (place != PCT_PLACE_INSIDE || !name->buffer)
		return place;
	if (!pct_name_from_root(name, dentry, view->path.dentry)) {
		pct_name_clear(name);
		return PCT_PLACE_UNKNOWN;
	}
	pct_view_prefix(view, name);
	if (!pct_name_len(name))
		pct_name_prepend(name, "/", 1);
	return PCT_PLACE_INSIDE;
}
