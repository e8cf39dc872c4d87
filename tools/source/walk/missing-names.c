// SPDX-License-Identifier: GPL-2.0
/* Chooses the trees to search for the files of a listing that have no name. */
#include "source/walk/walk.h"

/* The flags that mean that a file's name is not a whole path. */
#define NAME_FLAGS	(PCT_NAMELESS | PCT_TRUNCATED | PCT_RELATIVE | PCT_UNPLACED)

struct plan {
	struct search search;
	struct listing *listing;
	const struct user_path *upath;	/* NULL for the whole machine */
	bool overlays;			/* this pass searches overlays, or all other mounts */
};

static void take_name(struct search *search, struct file *file, const char *path)
{
	struct plan *plan = container_of(search, struct plan, search);
	struct listing *listing = plan->listing;

	file->fs = &listing_find_fs(listing, plan->upath, search->tree.dev)->fs;
	file->flags &= ~NAME_FLAGS;
	if (!search->is_placing || !(listing->flags & PCT_WALK_NO_NAMES))
		file->name = listing_strdup(listing, path);
}

static bool is_wanted(const struct plan *plan, uint32_t dev)
{
	const struct listed_fs *fs = listing_find_fs(plan->listing, plan->upath, dev);

	return fs && !!(fs->flags & PCT_FS_OVERLAY) == plan->overlays &&
	       search_wants(&plan->search, dev, plan->overlays);
}

static void search_mount(const struct mount *mount, const char *path, bool behind_server,
			 void *data)
{
	struct plan *plan = data;

	if (!is_wanted(plan, mount->dev))
		return;
	if (behind_server)
		search_report_error(&plan->search, path,
				    "its server might not answer, so give it as a path");
	else
		search_tree(&plan->search,
			    (struct search_tree){ mount->dev, plan->overlays, mount, NULL, path });
}

/* Searches the filesystem of the path itself. The path's filesystems are @first up to @end. */
static uint32_t device_of_upath(const struct plan *plan, size_t first, size_t end)
{
	const struct mount *mount;
	unsigned int count = 0;
	uint32_t dev = 0;

	for (size_t i = first; i < end; i++) {
		if (!(listed_fs_at(plan->listing, i)->flags & PCT_FS_LAYER)) {
			dev = listed_fs_at(plan->listing, i)->fs.dev;
			count++;
		}
	}
	if (count == 1)
		return dev;
	mount = user_path_mount(plan->upath);
	return mount ? mount->dev : plan->upath->dev;
}

static void search_upath(struct plan *plan, uint32_t dev)
{
	const struct user_path *upath = plan->upath;
	struct search *search = &plan->search;

	if (!listing_find_fs(plan->listing, upath, dev))
		search_report_error(search, upath->path, "its mount is in no mount table");
	/* Overlays come last: they are slow to search, and there may be nothing left by then. */
	for (int pass = 0; pass < 2 && search->left; pass++) {
		plan->overlays = pass;
		if (is_wanted(plan, dev))
			search_tree(search,
				    (struct search_tree){ dev, pass, NULL, upath, upath->path });
		if (search->left && !user_path_visit_mounts(upath, search_mount, plan))
			search_report_error(search, upath->path,
					    "/proc is not mounted, so its mounts are unknown");
	}
}

static bool is_behind_server(const struct mount *mount)
{
	for (size_t left = mount->table->count; left && mount; left--) {
		if (mount->has_server)
			return true;
		mount = mount_parent(mount);
		/* If the root filesystem's server were down, nothing would run at all. */
		if (mount && !mount->point[1])
			break;
	}
	return false;
}

/* Each part of the filesystem that some mount shows, through the best of those mounts. */
static void search_filesystem(struct plan *plan, const struct listed_fs *listed)
{
	const uint32_t dev = listed->fs.dev;
	const struct mount *mount = NULL;

	plan->overlays = listed->flags & PCT_FS_OVERLAY;
	if (!is_wanted(plan, dev))
		return;
	/* This reads the other namespaces' tables, unless ours shows all of it. */
	mount_for_name(dev, "/");
	while ((mount = mount_next_of_dev(dev, mount)))
		if (mount == mount_for_name(dev, mount_root(mount)))
			search_mount(mount, mount->target, is_behind_server(mount), plan);
}

static void say_unsearched(const struct plan *plan)
{
	const struct search *search = &plan->search;
	char size[NUMBER_MAX];
	uint64_t bytes = 0;

	for (size_t i = 0; i < search->count; i++)
		bytes += search->files[i] ? search->files[i]->cached : 0;
	incomplete("%s; up to %s more may be cached under '%s'", search->trouble,
		   format_size(size, bytes), plan->upath->path);
}

/* Searches for @files, or for all files if NULL. A file may be repeated consecutively. */
static void search_upaths(struct listing *listing, struct file *const *files, size_t count,
			  bool is_placing)
{
	for (size_t first = 0, end = 0; first < listing->filesystems.count; first = end) {
		const struct user_path *upath = listed_fs_at(listing, first)->fs.upath;
		struct plan plan = { { .channel = listing->channel, .found = take_name,
				       .layers = &listing->layers, .is_placing = is_placing },
				     listing, upath };

		while (end < listing->filesystems.count &&
		       listed_fs_at(listing, end)->fs.upath == upath)
			end++;
		/* A path that is not open was scanned, and so its files have their names. */
		if (upath && (upath->fd < 0 || !S_ISDIR(upath->mode)))
			continue;
		for (size_t i = 0; i < count; i++) {
			struct file *file = files ? files[i] : &listing->files[i].file;

			if (file->fs->upath == upath && !(files && i && files[i - 1] == file) &&
			    (is_placing ? file->flags & PCT_UNPLACED :
					  !*file->name || file->flags & PCT_TRUNCATED))
				search_add(&plan.search, file);
		}
		for (size_t i = first; i < end && !upath; i++)
			search_filesystem(&plan, listed_fs_at(listing, i));
		if (upath && plan.search.left)
			search_upath(&plan, device_of_upath(&plan, first, end));
		if (is_placing && plan.search.left && plan.search.trouble)
			say_unsearched(&plan);
		search_free(&plan.search);
	}
}

void listing_search_unplaced(struct listing *listing)
{
	search_upaths(listing, NULL, listing->count, true);
}

void listing_search_names(struct listing *listing, struct file *const *files, size_t count)
{
	if (listing->file_flags & (PCT_NAMELESS | PCT_TRUNCATED))
		search_upaths(listing, files, files ? count : listing->count, false);
}
