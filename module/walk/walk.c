// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the inodes that hold pages: those under a path, that of one file, or all of them.
 *
 * The walk scans each filesystem's inode list instead of reading directories. So it does no
 * I/O, cannot block on a server, and finds files whose dentries were reclaimed.
 */
#include <linux/blkdev.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/magic.h>

#include "compat.h"
#include "lib/alloc.h"
#include "lib/identity.h"
#include "lib/set.h"
#include "limits.h"
#include "walk/inodes.h"
#include "walk/layers.h"
#include "walk/supers.h"
#include "walk/views.h"
#include "walk/walk.h"

struct walker {
	struct pct_walk *walk;
	/* NULL for the whole machine. */
	struct pct_views *views;
	/* The filesystem being scanned, or NULL if no part of it is under the path. */
	const struct pct_fs *fs;
	struct pct_name name;
	struct pct_shortcut shortcut;
	/* Inodes that were already reported, other than by the scan of their own filesystem. */
	struct pct_set reported;
	struct pct_layers layers;
	/* pct_overlay_is_lazy() of the overlay that is being scanned. */
	bool lazy;
};

static bool is_overlay(const struct super_block *sb)
{
	return sb->s_root->d_flags & DCACHE_OP_REAL;
}

static bool is_internal(const struct super_block *sb)
{
	return sb->s_flags & (SB_KERNMOUNT | SB_NOUSER);
}

/* hugetlbfs files count their pages in nrpages too, but those pages are not cache. */
static bool is_hugetlbfs(const struct super_block *sb)
{
	return sb->s_magic == HUGETLBFS_MAGIC;
}

static int report_fs(struct walker *w, const struct super_block *sb,
		     unsigned int flags, const struct pct_view *view)
{
	if (!w->walk->on_fs)
		return 0;
	pct_name_clear(&w->name);
	if (view && w->name.buffer) {
		pct_view_prefix(view, &w->name);
		if (!pct_name_len(&w->name))
			pct_name_prepend(&w->name, "/", 1);
	}
	flags |= (is_overlay(sb) ? PCT_FS_OVERLAY : 0) |
		 (is_internal(sb) ? PCT_FS_INTERNAL : 0) |
		 (pct_is_fuse(sb) && sb->s_stack_depth ? PCT_FS_PASSTHROUGH : 0);
	return w->walk->on_fs(w->walk, sb, flags, w->name.start, pct_name_len(&w->name));
}

static bool wants_empty(const struct walker *w, const struct inode *inode)
{
	return w->walk->scope == PCT_SCOPE_FILE || w->walk->scope == PCT_SCOPE_NAME ||
	       (w->walk->flags & PCT_WALK_EMPTIED && pct_has_entries(inode));
}

/* Reports the pages of @inode, under w->name unless @flags say it has none. */
static int report(struct walker *w, struct inode *inode, unsigned int flags)
{
	struct pct_totals *totals = &w->walk->totals;
	struct pct_found found = {
		.inode = inode,
		.nrpages = pct_cached_pages(inode),
	};

	if (!found.nrpages && !wants_empty(w, inode))
		return 0;
	if (flags & PCT_UNPLACED) {
		totals->unplaced++;
		totals->unplaced_pages += found.nrpages;
		w->shortcut.nameless = w->walk->flags & PCT_WALK_FEW_UNPLACED &&
				       totals->unplaced >= PCT_UNPLACED_FEW;
	} else {
		totals->inodes++;
		totals->nrpages += found.nrpages;
		if (w->walk->flags & PCT_WALK_TOTALS)
			return 0;
	}
	found.flags = flags | pct_inode_flags(inode);
	if (!(flags & PCT_NAMELESS) && w->name.buffer) {
		found.name = w->name.start;
		found.name_len = pct_name_len(&w->name);
		found.flags |= w->name.truncated ? PCT_TRUNCATED : 0;
	}
	if (w->walk->flags & PCT_WALK_FILE_IDS)
		found.id = pct_file_id_of(inode);
	else if (found.flags & ~PCT_SHMEM || !(w->walk->flags & PCT_WALK_FEW_IDS))
		found.id = pct_inode_id(inode);
	return w->walk->on_inode(w->walk, &found);
}

/* For an inode that the scan of its own filesystem may find as well. */
static int report_once(struct walker *w, struct inode *inode, unsigned int flags)
{
	int added;

	if (!pct_cached_pages(inode) && !wants_empty(w, inode))
		return 0;
	added = pct_set_add(&w->reported, (unsigned long)inode);
	return added > 0 ? report(w, inode, flags) : added;
}

static unsigned int deleted_flag(const struct inode *inode)
{
	return !READ_ONCE(inode->i_nlink) && pct_is_deleted(inode) ? PCT_DELETED : 0;
}

static enum pct_place place_name(struct walker *w, const struct dentry *alias,
				 unsigned int *flags)
{
	if (w->views)
		return pct_views_place(w->views, w->fs, alias, &w->name);
	*flags = pct_name_in_filesystem(&w->name, alias);
	if (!w->name.buffer)
		*flags &= ~PCT_TRUNCATED;
	return *flags & PCT_NAMELESS ? PCT_PLACE_UNKNOWN : PCT_PLACE_INSIDE;
}

/*
 * Looks for a name of @inode under the path, and stores it in w->name and its flags in *@flags.
 * The inode is outside the path only if all of its links are known to be.
 *
 * No dentry reference is taken, because that would keep the dentries in memory for longer.
 * Building a path can take long, so it is done after dropping i_lock, while RCU keeps the
 * dentries readable.
 */
static noinline enum pct_place place_aliases(struct walker *w, struct inode *inode,
					     unsigned int *flags)
{
	unsigned int links = S_ISDIR(inode->i_mode) ? 1 : READ_ONCE(inode->i_nlink);
	const struct dentry *alias, *aliases[PCT_ALIASES_MAX];
	enum pct_place place = PCT_PLACE_UNKNOWN;
	unsigned int i, count = 0, outside = 0;

	*flags = 0;
	rcu_read_lock();
	spin_lock(&inode->i_lock);
	pct_for_each_alias(alias, inode) {
		if (pct_is_pseudo(alias)) {
			if (!w->views)
				place = place_name(w, alias, flags);
			break;
		}
		/* An unlinked name counts only if the file has no links left. */
		if (links && d_unlinked(alias))
			continue;
		aliases[count++] = alias;
		if (count == ARRAY_SIZE(aliases))
			break;
	}
	spin_unlock(&inode->i_lock);
	for (i = 0; i < count && place != PCT_PLACE_INSIDE; i++) {
		place = place_name(w, aliases[i], flags);
		outside += place == PCT_PLACE_OUTSIDE;
	}
	rcu_read_unlock();

	if (place == PCT_PLACE_INSIDE)
		return place;
	*flags = PCT_NAMELESS;
	return outside && outside >= links ? PCT_PLACE_OUTSIDE : PCT_PLACE_UNKNOWN;
}

/* The same, with a fast path for the usual case that the first alias is under the path. */
static enum pct_place place_inode(struct walker *w, struct inode *inode,
				  unsigned int *flags)
{
	const struct dentry *alias;
	bool inside = false;

	*flags = 0;
	if (!pct_may_have_pseudo(inode->i_sb)) {
		rcu_read_lock();
		alias = pct_first_alias(inode);
		inside = alias && !d_unhashed(alias) &&
			 place_name(w, alias, flags) == PCT_PLACE_INSIDE;
		rcu_read_unlock();
	}
	return inside ? PCT_PLACE_INSIDE : place_aliases(w, inode, flags);
}

static int visit_cached(struct inode *inode, void *arg)
{
	enum pct_place place = PCT_PLACE_OUTSIDE;
	unsigned int flags = PCT_NAMELESS;
	struct walker *w = arg;

	if (w->reported.count && pct_set_has(&w->reported, (unsigned long)inode))
		return 0;
	/* A filesystem's own metadata is under no path. */
	if (w->views && pct_is_metadata(inode))
		return 0;
	if (!w->views || w->fs)
		place = place_inode(w, inode, &flags);

	if (place != PCT_PLACE_INSIDE && w->views && !(w->fs && w->fs->whole)) {
		if (place == PCT_PLACE_OUTSIDE && !pct_may_be_overlaid(&w->layers, inode))
			return 0;
		flags |= PCT_UNPLACED;
	}
	return report(w, inode, flags | deleted_flag(inode));
}

/* A file that gets no name here is reported by the scan of its layer. */
static int visit_overlaid(struct inode *inode, void *arg)
{
	struct dentry *dentry;
	struct walker *w = arg;
	unsigned int flags;
	struct inode *real;
	int err = 0;

	if (!S_ISREG(inode->i_mode))
		return w->views ? pct_layers_add_trap(&w->layers, inode) : 0;
	dentry = d_find_any_alias(inode);
	if (!dentry)
		return 0;
	/* Our dentry reference keeps the real inode alive. */
	real = pct_real_inode_nowait(dentry, w->lazy);
	if ((READ_ONCE(real->i_data.nrpages) || wants_empty(w, real)) &&
	    place_inode(w, inode, &flags) == PCT_PLACE_INSIDE)
		err = report_once(w, real, flags | deleted_flag(inode));
	dput(dentry);
	return err;
}

static int visit_directory(struct inode *inode, void *arg)
{
	struct pct_children children;
	struct pct_found found = {
		.inode = inode, .id = pct_inode_id(inode), .children = &children,
	};
	struct dentry *dentry;
	struct walker *w = arg;
	int err;

	if (place_inode(w, inode, &found.flags) != PCT_PLACE_INSIDE && w->views && !w->fs->whole)
		return 0;
	dentry = d_find_any_alias(inode);
	if (!dentry)
		return 0;
	err = pct_count_children(dentry, &children);
	dput(dentry);
	if (err || !children.dentries)
		return err;
	if (!(found.flags & PCT_NAMELESS) && w->name.buffer) {
		found.name = w->name.start;
		found.name_len = pct_name_len(&w->name);
		found.flags |= w->name.truncated ? PCT_TRUNCATED : 0;
	}
	return w->walk->on_inode(w->walk, &found);
}

/* If only one directory of the filesystem is wanted, the scan can skip most inodes. */
static int scan_cached(struct walker *w, struct super_block *sb)
{
	struct pct_totals *totals = &w->walk->totals;
	const struct pct_fs *fs = w->fs;
	int err;

	if (w->walk->flags & PCT_WALK_EMPTIED)
		return pct_scan_inodes(sb, PCT_WANT_ENTRIES, visit_cached, w);
	if (!fs || fs->whole || fs->nr_directories != 1 || w->layers.here ||
	    pct_may_have_pseudo(sb))
		return pct_scan_cached(sb, NULL, visit_cached, w);
	w->shortcut = (struct pct_shortcut){ .under = fs->first->path.dentry };
	err = pct_scan_cached(sb, &w->shortcut, visit_cached, w);
	totals->unplaced += w->shortcut.inodes;
	totals->unplaced_pages += w->shortcut.nrpages;
	return err;
}

static int scan(struct walker *w, struct super_block *sb, unsigned int flags)
{
	int err;

	if (is_hugetlbfs(sb))
		return 0;
	err = report_fs(w, sb, flags, w->fs ? w->fs->whole ?: w->fs->first : NULL);
	if (err)
		return err;
	if (w->walk->flags & PCT_WALK_DENTRIES)
		return pct_scan_inodes(sb, PCT_WANT_DIRECTORY, visit_directory, w);
	if (!is_overlay(sb))
		return scan_cached(w, sb);
	w->lazy = pct_overlay_is_lazy(sb);
	return pct_scan_inodes(sb, PCT_WANT_OVERLAID, visit_overlaid, w);
}

static int scan_if_overlay(struct super_block *sb, void *arg)
{
	return is_overlay(sb) ? scan(arg, sb, PCT_FS_WHOLE) : 0;
}

static int scan_unless_overlay(struct super_block *sb, void *arg)
{
	return is_overlay(sb) ? 0 : scan(arg, sb, PCT_FS_WHOLE);
}

static int scan_possible_layer(struct super_block *sb, void *arg)
{
	struct walker *w = arg;
	const struct pct_fs *fs = pct_views_find_fs(w->views, sb);

	if ((fs && fs->first) || is_overlay(sb) || is_internal(sb))
		return 0;
	w->fs = NULL;
	return pct_layers_find(&w->layers, sb) ?: w->layers.here ? scan(w, sb, PCT_FS_LAYER) : 0;
}

static int scan_views(struct walker *w, bool overlays)
{
	const struct pct_fs *fs;
	int err;

	list_for_each_entry(fs, &w->views->filesystems, list) {
		const size_t traps = w->layers.traps;

		if (!fs->first || is_overlay(fs->sb) != overlays)
			continue;
		w->fs = fs;
		err = overlays ? 0 : pct_layers_find(&w->layers, fs->sb);
		err = err ?: scan(w, fs->sb, fs->whole ? PCT_FS_WHOLE : 0);
		if (err)
			return err;
		w->layers.unknown |= overlays && w->layers.traps == traps &&
				     !(w->walk->flags & PCT_WALK_DENTRIES);
	}
	return 0;
}

/* Reports the pages of @inode under the name of @view. */
static int report_view(struct walker *w, const struct pct_view *view,
		       struct inode *inode)
{
	const struct dentry *dentry = view->path.dentry;
	unsigned int flags = deleted_flag(d_inode(dentry));
	int err;

	if (IS_DAX(inode) || is_hugetlbfs(inode->i_sb))
		return 0;
	err = report_fs(w, dentry->d_sb, 0, view);
	if (err)
		return err;
	pct_name_clear(&w->name);
	if (pct_is_pseudo(dentry) && w->name.buffer)
		flags |= pct_name_in_filesystem(&w->name, dentry);
	else
		pct_view_prefix(view, &w->name);
	return report_once(w, inode, flags);
}

/* Reports the single files that are bind-mounted below the path. */
static int report_mounted_files(struct walker *w)
{
	const struct pct_view *view;
	struct inode *inode;
	bool lazy;
	int err;

	list_for_each_entry(view, &w->views->views, list) {
		if (!d_is_reg(view->path.dentry))
			continue;
		lazy = pct_overlay_is_lazy(view->fs->sb);
		inode = pct_real_inode_nowait(view->path.dentry, lazy);
		if (lazy && !READ_ONCE(inode->i_data.nrpages))
			w->layers.unknown = true;
		err = pct_yield() ?: report_view(w, view, inode);
		if (err)
			return err;
	}
	return 0;
}

static int walk_directory(struct walker *w)
{
	int err = 0;

	if (!(w->walk->flags & PCT_WALK_ONE_MOUNT))
		err = pct_views_add_mounts(w->views, &w->name);
	if (w->walk->flags & PCT_WALK_DENTRIES)
		return err ?: scan_views(w, true) ?: scan_views(w, false);
	/* Overlays go first, because a container's user knows the files by their overlay names. */
	err = err ?: scan_views(w, true) ?: report_mounted_files(w) ?:
	      scan_views(w, false);
	if (!err && (w->layers.traps || w->layers.unknown))
		err = pct_visit_supers(scan_possible_layer, w);
	return err;
}

static int walk_block_device(struct walker *w, const struct pct_view *view)
{
	dev_t dev = d_inode(view->path.dentry)->i_rdev;
	struct inode *inode = ilookup(blockdev_superblock, dev);
	int err;

	if (!inode)
		return -ENXIO;
	err = report_view(w, view, inode);
	iput(inode);
	return err;
}

static int walk_regular_file(struct walker *w, const struct pct_view *view)
{
	struct file *file;

	/*
	 * Opening the file looks up its data, and fails cleanly where d_real() would WARN. But
	 * an inode that has pages is already the data inode, and if the layer is FUSE, opening
	 * would drop those pages.
	 */
	if (pct_overlay_is_lazy(view->fs->sb)) {
		struct inode *real = pct_real_inode_nowait(view->path.dentry, true);

		if (pct_cached_pages(real) ||
		    (PCT_OVERLAY_METADATA && w->walk->flags & PCT_WALK_IN_USE))
			return report_view(w, view, real);
		file = dentry_open(&view->path,
				   O_RDONLY | O_LARGEFILE | O_NOATIME | O_NONBLOCK,
				   current_cred());
		if (IS_ERR(file))
			return PTR_ERR(file);
		fput(file);
	}
	return report_view(w, view, d_real_inode(view->path.dentry));
}

static int report_name(struct walker *w, struct dentry *dentry)
{
	int err = report_fs(w, dentry->d_sb, 0, NULL);
	unsigned int flags;

	if (err)
		return err;
	rcu_read_lock();
	flags = pct_name_in_filesystem(&w->name, dentry);
	rcu_read_unlock();
	return report(w, pct_real_inode_nowait(dentry, pct_overlay_is_lazy(dentry->d_sb)), flags);
}

static int walk_path(struct walker *w, const struct path *path, const char *input)
{
	bool one_file = w->walk->scope == PCT_SCOPE_FILE;
	umode_t mode = d_inode(path->dentry)->i_mode;
	const struct pct_view *start;
	int err;

	w->views = pct_views_new(path, input, &w->name);
	if (IS_ERR(w->views))
		return PTR_ERR(w->views);
	start = list_first_entry(&w->views->views, struct pct_view, list);
	if (S_ISDIR(mode))
		err = one_file ? -EISDIR : walk_directory(w);
	else if (S_ISBLK(mode))
		err = walk_block_device(w, start);
	else if (S_ISREG(mode))
		err = walk_regular_file(w, start);
	else
		err = report_view(w, start, d_inode(path->dentry));
	pct_views_free(w->views);
	return err;
}

/*
 * @input is the text from which the caller got @path. Neither is used for PCT_SCOPE_MACHINE.
 * May sleep, and holds no reference once it returns.
 */
int pct_walk(struct pct_walk *walk, const struct path *path, const char *input)
{
	struct walker w = {
		.walk = walk,
		.layers.report = walk->flags & PCT_WALK_LAYERS ? walk->on_layer : NULL,
		.layers.walk = walk,
	};
	char *buffer = NULL;
	int err;

	might_sleep();
	if (!(walk->flags & (PCT_WALK_NO_NAMES | PCT_WALK_TOTALS))) {
		buffer = pct_alloc(PCT_WALK_NAME_MAX, PCT_MEM_NAME);
		if (!buffer)
			return -ENOMEM;
		pct_name_init(&w.name, buffer, PCT_WALK_NAME_MAX);
	}
	if (walk->scope == PCT_SCOPE_MACHINE)
		err = pct_visit_supers(scan_if_overlay, &w) ?:
		      pct_visit_supers(scan_unless_overlay, &w);
	else if (walk->scope == PCT_SCOPE_NAME)
		err = report_name(&w, path->dentry);
	else
		err = walk_path(&w, path, input);
	pct_set_free(&w.layers.roots);
	pct_set_free(&w.reported);
	pct_free(buffer, PCT_WALK_NAME_MAX, PCT_MEM_NAME);
	return err;
}
