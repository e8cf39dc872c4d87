// SPDX-License-Identifier: GPL-2.0
/* Finds the names of files by reading directories and comparing inode numbers. */
#include <linux/openat2.h>
#include <sys/sysmacros.h>

#include "source/walk/walk.h"

/* What the helper sends, with a text. */
struct message {
	enum { FOUND, TROUBLE, DONE } type;
	size_t file;
	uint64_t entries;
};

static void send_message(const struct search *search, struct message message, const char *text)
{
	message.entries = search->crawl.entries;
	helper_send(&message, sizeof(message), text);
}

void search_add(struct search *search, struct file *file)
{
	/* These files are in no directory. */
	if (file->flags & (PCT_DELETED | PCT_METADATA | PCT_PSEUDO | PCT_BDEV))
		return;
	search->files = grow(search->files, search->count, &search->capacity, sizeof(file));
	search->files[search->count++] = file;
	search->left++;
	search->left_by_dev.value_size = sizeof(size_t);
	++*(size_t *)hashmap_get(&search->left_by_dev, file->fs->dev);
}

bool search_wants(const struct search *search, uint32_t dev, bool is_overlay)
{
	const size_t *left = hashmap_find(&search->left_by_dev, dev);

	/* An overlay can show the files of any filesystem. */
	return is_overlay && search->is_placing ? search->left : left && *left;
}

static bool wants_more(const struct search *search)
{
	return search_wants(search, search->tree.dev, search->tree.is_overlay);
}

void search_report_error(struct search *search, const char *path, const char *cause)
{
	if (search->trouble)
		return;
	search->trouble = xasprintf("cannot search '%s': %s", path, cause);
	if (in_helper())
		send_message(search, (struct message){ TROUBLE }, search->trouble);
}

static void crawl_trouble(struct crawl *crawl, const char *path, int error)
{
	fail_if_out_of_descriptors(error);
	search_report_error((struct search *)crawl, path, strerror(error));
}

static struct file *stop_seeking(struct search *search, size_t index)
{
	struct file *file = search->files[index];

	--*(size_t *)hashmap_find(&search->left_by_dev, file->fs->dev);
	search->left--;
	search->files[index] = NULL;
	return file;
}

static void take_message(void *data, size_t step, const void *head, const char *text)
{
	const struct message *message = head;
	struct search *search = data;

	search->crawl.entries = message->entries;
	if (message->type == FOUND)
		search->found(search, stop_seeking(search, message->file), text);
	else if (message->type == TROUBLE)
		search->trouble = xstrdup(text);
}

static struct sort_item *first_with(const struct search *search, uint64_t ino)
{
	return find_number(search->by_inode, search->count, ino);
}

/* Names the file that is inode @ino with @id; with no id, the one of this filesystem. */
static void claim(struct search *search, uint64_t ino, uint64_t id, const char *name)
{
	const struct sort_item *end = search->by_inode + search->count;

	for (struct sort_item *item = first_with(search, ino);
	     item && item < end && item->number == ino; item++) {
		const struct file *file = search->files[item->index];

		if (!file || (id ? file->id != id : file->dev != search->tree.dev))
			continue;
		stop_seeking(search, item->index);
		send_message(search, (struct message){ FOUND, item->index },
			     crawl_path(&search->crawl, name));
	}
}

/* If st_dev is the superblock's, there are no subvolumes, and inode numbers are unique. */
static void confirm_directory(struct search *search, int dirfd, const struct dirent64 *dirent)
{
	struct stat st;

	if (!fstat(dirfd, &st) && KDEV(major(st.st_dev), minor(st.st_dev)) == search->tree.dev)
		claim(search, dirent->d_ino, 0, dirent->d_name);
}

/* An inode number can be reused, or be that of another subvolume, so ask for the id. */
static void confirm(struct search *search, int dirfd, const char *name)
{
	struct probe probe;

	if (probe_at(search->channel, dirfd, name, search->probe_flags, &probe))
		claim(search, probe.ino, probe.id, name);
	else if (probe.error && probe.error != -ENOENT && probe.error != -EISDIR &&
		 probe.error != -ENXIO)
		crawl_trouble(&search->crawl, crawl_path(&search->crawl, name), -probe.error);
}

static bool visit(struct crawl *crawl, int dirfd, const struct dirent64 *dirent)
{
	struct search *search = (struct search *)crawl;

	if (!search->entries_max && crawl->entries % 128 == 0)
		progress("Looking for %zu files; %" PRIu64 " names read", search->left,
			 crawl->entries);
	if (search->entries_max && (crawl->entries > search->entries_max ||
				    (crawl->entries % 16 == 0 &&
				     monotonic_time() > search->deadline))) {
		search_report_error(search, search->tree.path, "it is too large");
		return false;
	}
	/* On an overlay, a file's number need not be that of the inode with its pages. */
	if (search->tree.is_overlay ? dirent->d_type != DT_REG : !first_with(search, dirent->d_ino))
		return true;
	if (dirent->d_type == DT_DIR)
		confirm_directory(search, dirfd, dirent);
	else
		confirm(search, dirfd, dirent->d_name);
	return wants_more(search);
}

/* If a layer has a wanted inode number, the overlay may show that file under the same name. */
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
	crawl_set_dir(&search->crawl, path_join(search->tree.path, rest));
	confirm(search, fd, dirent->d_name);
	crawl_set_dir(&search->crawl, NULL);
	close(fd);
	return search->left;
}

/* Searches an overlay through its layers. Returns false if the overlay itself must be crawled. */
static bool search_layers(struct search *search, int fd)
{
	const struct mount *mount = !search->tree.is_overlay ? NULL :
				    search->tree.mount ?: user_path_mount(search->tree.upath);

	search->overlay = fd;
	return mount &&
	       (layers_visit(search->layers, search->channel, mount, fd, visit_layer, search) ||
			 !search->left);
}

static void search_under_mounts(struct search *search, int fd, bool has_mounts)
{
	const int bare = has_mounts ? open_without_mounts(fd) : -1, error = errno;

	if (!search_layers(search, bare < 0 ? fd : bare))
		crawl_tree(&search->crawl, bare < 0 ? fd : bare, search->tree.path);
	if (bare < 0 && has_mounts && wants_more(search))
		search_report_error(search, search->tree.path,
				    xasprintf("mounts hide a part of it: %s", strerror(error)));
}

/* What it opens is closed when the helper ends. */
static void search_in_helper(void *data, size_t step)
{
	struct search *search = data;
	const struct search_tree *tree = &search->tree;
	const int fd = tree->mount ? open_mount(tree->mount) :
		       tree->upath->fd >= 0 ? tree->upath->fd :
		       open(tree->upath->path, O_PATH | O_CLOEXEC);
	struct statx stx;

	if (fd < 0 && (tree->mount || (errno != ENOENT && errno != ENOTDIR)))
		crawl_trouble(&search->crawl, tree->path, errno);
	/* A file that is mounted keeps its name. */
	if (fd >= 0 && (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &stx) ||
			S_ISDIR(stx.stx_mode)))
		search_under_mounts(search, fd, tree->mount ? tree->mount->has_mounts :
							      tree->upath->has_mounts);
	send_message(search, (struct message){ DONE }, "");
}

static void give_up(void *data, size_t step, const char *why)
{
	struct search *search = data;
	const struct search_tree *tree = &search->tree;
	const char *path = tree->mount ? tree->path : tree->upath->path;

	search_report_error(search, path, why);
	if (!search->is_placing)
		note("cannot search '%s' for names: %s", path, why);
}

void search_tree(struct search *search, struct search_tree tree)
{
	if (!search_wants(search, tree.dev, tree.is_overlay))
		return;
	if (!search->by_inode) {
		search->by_inode = xreallocarray(NULL, search->count, sizeof(*search->by_inode));
		for (size_t i = 0; i < search->count; i++)
			search->by_inode[i] = (struct sort_item){ { search->files[i]->ino }, i };
		sort_by_number(search->by_inode, search->count);
	}
	debug("searching '%s' for the names of %zu files", tree.path, search->left);
	search->crawl.visit = visit;
	search->crawl.on_error = crawl_trouble;
	/* Even with no mount there now, a directory may be mounted on demand. */
	search->crawl.has_mounts = true;
	search->tree = tree;
	helper_run(&(struct helper_job){
		.steps = 1, .data = search, .run = search_in_helper, .take = take_message,
		.give_up = give_up, .stall_key = tree.dev,
	});
}

void search_free(struct search *search)
{
	hashmap_clear(&search->left_by_dev);
	free(search->by_inode);
	free(search->files);
	free(search->trouble);
}
