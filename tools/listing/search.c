// SPDX-License-Identifier: GPL-2.0
#include <linux/openat2.h>
#include <sys/sysmacros.h>

#include "listing/layers.h"
#include "listing/search.h"
#include "sys/sys.h"

/* What makes a record's name less than a whole path. */
#define NAME_FLAGS	(PCT_NAMELESS | PCT_CUT | PCT_RELATIVE | PCT_UNPLACED)

struct search {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	struct listing *listing;
	const struct user_path *place;
	bool placing;			/* the total depends on it, not just a name */
	bool overlays;			/* this pass is over them, or over the rest */
	struct walk walk;

	/* The tree that is being crawled: a mount, or else the place itself. */
	struct filesystem *fs;
	const struct mount *mount;
	const char *path;
	int overlay;			/* the tree, while its layers are read */
	struct layers layers;

	/* The entries by inode number. One that was found has the index SIZE_MAX. */
	struct sort_item *sought;
	size_t count, capacity, left;

	/* The first thing that could not be looked at. */
	char *trouble;
};

/* What a helper sends: the place in ->sought of a file that it has found, with its path. */
#define TROUBLE	SIZE_MAX

static void note_trouble(struct search *search, const char *path, const char *cause)
{
	if (search->trouble)
		return;
	search->trouble = xasprintf("cannot search %s: %s", path, cause);
	if (in_helper())
		helper_send(&(size_t){ TROUBLE }, sizeof(size_t), search->trouble);
}

static void crawl_trouble(struct crawl *crawl, const char *path, int error)
{
	fail_if_out_of_descriptors(error);
	note_trouble((struct search *)crawl, path, strerror(error));
}

static struct entry *stop_seeking(struct search *search, struct sort_item *item)
{
	struct entry *entry = &search->listing->entries[item->index];

	entry->fs->sought--;
	search->left--;
	item->index = SIZE_MAX;
	return entry;
}

static void take_find(void *data, size_t step, const void *head, const char *text)
{
	size_t found = *(const size_t *)head;
	struct search *search = data;
	struct entry *entry;

	if (found == TROUBLE) {
		search->trouble = xstrdup(text);
		return;
	}
	entry = stop_seeking(search, &search->sought[found]);
	entry->fs = search->fs;
	entry->inode->head.flags &= ~NAME_FLAGS;
	if (!search->placing || !(search->listing->flags & PCT_WALK_NO_NAMES))
		entry->name = listing_strdup(search->listing, text);
}

/* The first item with the inode number @ino, or NULL. */
static struct sort_item *first_with(const struct search *search, uint64_t ino)
{
	return find_number(search->sought, search->count, ino);
}

/* Names the entry that is inode @ino with @id; with no id, the one of this filesystem. */
static void claim(struct search *search, uint64_t ino, uint64_t id, const char *name)
{
	const struct sort_item *end = search->sought + search->count;

	for (struct sort_item *item = first_with(search, ino);
	     item && item < end && item->number == ino; item++) {
		size_t found = item - search->sought;
		const struct entry *entry;

		if (item->index == SIZE_MAX)
			continue;
		entry = &search->listing->entries[item->index];
		if (id ? entry->inode->id != id : entry->inode->dev != search->fs->dev)
			continue;
		stop_seeking(search, item);
		helper_send(&found, sizeof(found), crawl_path(&search->crawl, name));
	}
}

/* Where st_dev is the superblock's, there are no subvolumes, and the number says it all. */
static void confirm_directory(struct search *search, int dirfd, const struct dirent64 *dirent)
{
	struct stat st;

	if (!fstat(dirfd, &st) && KDEV(major(st.st_dev), minor(st.st_dev)) == search->fs->dev)
		claim(search, dirent->d_ino, 0, dirent->d_name);
}

/* An inode number can be reused, or be that of another subvolume: ask for the id. */
static void confirm(struct search *search, int dirfd, const char *name)
{
	int error = channel_walk_entry(search->listing->channel, &search->walk, 0, dirfd, name);
	const struct pct_inode_record *inode = error ? NULL : walk_inode(&search->walk);

	if (inode)
		claim(search, inode->ino, inode->id, name);
	else if (error && error != -ENOENT && error != -EISDIR && error != -ENXIO)
		crawl_trouble(&search->crawl, crawl_path(&search->crawl, name), -error);
}

static bool is_overlay(const struct filesystem *fs)
{
	return fs->flags & PCT_FS_OVERLAY;
}

/* An overlay can show the files of any filesystem. */
static bool may_hold_more(const struct search *search, const struct filesystem *fs)
{
	return is_overlay(fs) && search->placing ? search->left : fs->sought;
}

static bool visit(struct crawl *crawl, int dirfd, const struct dirent64 *dirent)
{
	struct search *search = (struct search *)crawl;

	if (crawl->entries % 128 == 0)
		progress("Looking for %zu files; %" PRIu64 " names read", search->left,
			 crawl->entries);
	/* On an overlay, a file's number need not be that of the inode with its pages. */
	if (is_overlay(search->fs) ? dirent->d_type != DT_REG : !first_with(search, dirent->d_ino))
		return true;
	if (dirent->d_type == DT_DIR)
		confirm_directory(search, dirfd, dirent);
	else
		confirm(search, dirfd, dirent->d_name);
	return may_hold_more(search, search->fs);
}

/* A file of a layer that has a number that is sought. The overlay may show it by the same name. */
static bool visit_layer(void *data, const char *rest, const struct dirent64 *dirent)
{
	struct search *search = data;
	struct open_how how = {
		.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
		.resolve = RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV,
	};
	int fd;

	if (!first_with(search, dirent->d_ino))
		return true;
	fd = syscall(SYS_openat2, search->overlay, *rest ? rest + 1 : ".", &how, sizeof(how));
	/* A layer above may hide the directory. */
	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
	crawl_set_dir(&search->crawl, path_join(search->path, rest));
	confirm(search, fd, dirent->d_name);
	crawl_set_dir(&search->crawl, NULL);
	close(fd);
	return search->left;
}

/* Its layers know the numbers of its files. Returns false if it has to be crawled after all. */
static bool search_layers(struct search *search, int fd)
{
	const struct mount *mount = search->mount ?: user_path_mount(search->place);

	search->overlay = fd;
	return is_overlay(search->fs) && mount &&
	       (layers_visit(&search->layers, search->listing, mount, fd, visit_layer, search) ||
		!search->left);
}

static void crawl_bare(struct search *search, int fd, bool has_mounts)
{
	int bare = has_mounts ? open_without_mounts(fd) : -1;
	int error = errno;

	/* Also with none there now, a directory may be mounted on demand. */
	search->crawl.has_mounts = true;
	if (!search_layers(search, bare < 0 ? fd : bare))
		crawl_tree(&search->crawl, bare < 0 ? fd : bare, search->path);
	if (bare >= 0)
		close(bare);
	else if (has_mounts && may_hold_more(search, search->fs))
		note_trouble(search, "under the mounts", strerror(error));
}

static void crawl_in_helper(void *data, size_t step)
{
	struct search *search = data;
	struct statx stx;
	int fd;

	if (!search->mount) {
		crawl_bare(search, search->place->fd, search->place->has_mounts);
		return;
	}
	fd = open_mount(search->mount);
	if (fd < 0) {
		crawl_trouble(&search->crawl, search->path, errno);
		return;
	}
	/* A file that is mounted keeps its name. */
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &stx) ||
	    S_ISDIR(stx.stx_mode))
		crawl_bare(search, fd, search->mount->has_mounts);
	close(fd);
}

static void give_up(void *data, size_t step, const char *why)
{
	struct search *search = data;

	if (search->placing)
		note_trouble(search, search->path, why);
	else
		note("cannot search '%s' for names: %s", search->path, why);
}

static void search_tree(struct search *search, struct filesystem *fs, const struct mount *mount,
			const char *path)
{
	search->fs = fs;
	search->mount = mount;
	search->path = path;
	helper_run(&(struct helper_job){
		.steps = 1, .data = search, .run = crawl_in_helper, .take = take_find,
		.give_up = give_up, .stall_key = fs->dev,
	});
}

static struct filesystem *filesystem_to_search(const struct search *search, uint32_t dev)
{
	struct filesystem *fs = listing_find_filesystem(search->listing, search->place, dev);

	return fs && is_overlay(fs) == search->overlays && may_hold_more(search, fs) ? fs : NULL;
}

static void search_mount(const struct mount *mount, const char *path, bool behind_server,
			 void *data)
{
	struct search *search = data;
	struct filesystem *fs = filesystem_to_search(search, mount->dev);

	if (fs && behind_server)
		note_trouble(search, path, "its server might not answer, so give it as a path");
	else if (fs)
		search_tree(search, fs, mount, path);
}

/* The filesystem that the place itself is on. */
static uint32_t device_of_place(const struct search *search)
{
	const struct filesystem *only = NULL;
	const struct mount *mount;
	unsigned int count = 0;

	for (const struct filesystem *fs = search->listing->filesystems; fs; fs = fs->next) {
		if (fs->place == search->place && !(fs->flags & PCT_FS_LAYER)) {
			only = fs;
			count++;
		}
	}
	if (count == 1)
		return only->dev;
	mount = user_path_mount(search->place);
	return mount ? mount->dev : search->place->dev;
}

static void search_place(struct search *search)
{
	const struct user_path *place = search->place;
	uint32_t dev = device_of_place(search);

	if (!listing_find_filesystem(search->listing, place, dev))
		note_trouble(search, place->path, "its mount is in no mount table");
	/* Overlays last: they are slow to search, and there may be nothing left by then. */
	for (int pass = 0; pass < 2 && search->left; pass++) {
		struct filesystem *fs;

		search->overlays = pass;
		fs = filesystem_to_search(search, dev);
		if (fs)
			search_tree(search, fs, NULL, place->path);
		if (search->left && !user_path_visit_mounts(place, search_mount, search))
			note_trouble(search, "the mounts below", "/proc is not mounted");
	}
}

static bool is_behind_server(const struct mount *mount)
{
	for (size_t left = mount->table->count; left && mount; left--) {
		if (mount->has_server)
			return true;
		mount = mount_parent(mount);
		/* Without the root's server, nothing runs at all. */
		if (mount && !mount->point[1])
			break;
	}
	return false;
}

/* Each part of a filesystem that some mount shows, through the best of those. */
static void search_machine(struct search *search)
{
	for (const struct filesystem *fs = search->listing->filesystems; fs; fs = fs->next) {
		const struct mount *mount = NULL;

		if (!fs->sought)
			continue;
		search->overlays = is_overlay(fs);
		/* This reads the other namespaces' tables, unless ours shows all of it. */
		mount_for_name(fs->dev, "/");
		while ((mount = mount_next_of_dev(fs->dev, mount)))
			if (mount == mount_for_name(fs->dev, mount_root(mount)))
				search_mount(mount, mount->target, is_behind_server(mount), search);
	}
}

static void seek(struct search *search, size_t index)
{
	const struct entry *entry = &search->listing->entries[index];

	/* No directory leads to these. */
	if (entry->fs->place != search->place ||
	    entry->inode->head.flags & (PCT_DELETED | PCT_METADATA | PCT_PSEUDO | PCT_BDEV))
		return;
	search->sought = grow(search->sought, search->count, &search->capacity,
			      sizeof(*search->sought));
	search->sought[search->count++] = (struct sort_item){
		.number = entry->inode->ino, .index = index,
	};
	entry->fs->sought++;
}

static void run(struct search *search)
{
	char size[NUMBER_MAX];
	uint64_t pages = 0;

	search->crawl.visit = visit;
	search->crawl.trouble = crawl_trouble;
	search->left = search->count;
	sort_by_number(search->sought, search->count);
	if (search->left && search->place)
		layers_sort(&search->layers, search->listing);
	if (search->left && !search->place)
		search_machine(search);
	else if (search->left && S_ISDIR(search->place->mode))
		search_place(search);

	for (size_t i = 0; i < search->count; i++) {
		if (search->sought[i].index != SIZE_MAX) {
			struct entry *entry = &search->listing->entries[search->sought[i].index];

			pages += entry->inode->nrpages;
			entry->fs->sought--;
		}
	}
	if (search->placing && search->left && search->trouble)
		incomplete("%s; up to %s more may be cached under '%s'", search->trouble,
			   format_size(size, pages * page_size()), search->place->path);
	layers_free(&search->layers);
	free(search->trouble);
	free(search->sought);
}

/* The first filesystem of the next place, after @fs. */
static const struct filesystem *next_place(const struct filesystem *fs)
{
	const struct user_path *place = fs->place;

	while (fs && fs->place == place)
		fs = fs->next;
	return fs;
}

/* What a scan found has its name. */
static bool was_walked(const struct filesystem *fs)
{
	return !fs->place || fs->place->fd >= 0;
}

void search_unplaced(struct listing *listing)
{
	for (const struct filesystem *fs = listing->filesystems; fs; fs = next_place(fs)) {
		struct search search = { .listing = listing, .place = fs->place, .placing = true };

		if (!was_walked(fs))
			continue;
		for (size_t i = 0; i < listing->count; i++)
			if (listing->entries[i].inode->head.flags & PCT_UNPLACED)
				seek(&search, i);
		run(&search);
	}
}

void search_names(struct listing *listing, const struct sort_item *which, size_t count)
{
	if (!(listing->file_flags & (PCT_NAMELESS | PCT_CUT)))
		return;
	for (const struct filesystem *fs = listing->filesystems; fs; fs = next_place(fs)) {
		struct search search = { .listing = listing, .place = fs->place };

		if (!was_walked(fs))
			continue;
		for (size_t i = 0; i < (which ? count : listing->count); i++) {
			size_t index = which ? which[i].index : i;
			const struct entry *entry = &listing->entries[index];

			if (!*entry->name || entry->inode->head.flags & PCT_CUT)
				seek(&search, index);
		}
		run(&search);
	}
}
