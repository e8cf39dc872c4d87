// SPDX-License-Identifier: GPL-2.0
/*
 * Searches an overlay's layers directly. That needs no lookups, and gives the numbers of the inodes
 * that hold the pages, which the overlay hides.
 */
#include <sys/xattr.h>

#include "source/walk/walk.h"

struct layer_crawl {
	struct crawl crawl;		/* must be first: callbacks cast it back */
	layer_visit_fn *visit;
	void *data;
	bool failed;
};

void layers_add(struct layers *layers, const struct pct_layer_record *record)
{
	if (*record->name) {
		layers->roots.value_size = sizeof(record);
		*(const struct pct_layer_record **)hashmap_get(&layers->roots, record->layer) =
			record;
		return;
	}
	layers->used = grow(layers->used, layers->count, &layers->capacity, sizeof(record));
	layers->used[layers->count++] = record;
}

void layers_free(struct layers *layers)
{
	hashmap_clear(&layers->roots);
	free(layers->used);
}

/* The mount table names only what differs from the default. */
static bool has_feature(const struct mount *mount, const char *name)
{
	char *option __autofree = xasprintf(",%s=", name);
	char *usual __autofree = read_kernel_file("/sys/module/overlay/parameters/%s", name);
	const char *given = strstr(mount->options, option);

	return given ? strncmp(given + strlen(option), "off", 3) : !usual || *usual != 'N';
}

/* With any of these options, a file's data can have any name in a layer. */
static bool keeps_names(const struct mount *mount)
{
	return mount->options && !has_feature(mount, "metacopy") && !has_feature(mount, "index") &&
	       !strstr(mount->options, "::") && !strstr(mount->options, "datadir+");
}

/* A renamed directory has a redirect to its contents in the lower layers. */
static bool is_in_place(int fd)
{
	static const char *const names[] = { "trusted.overlay.redirect", "user.overlay.redirect" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (fgetxattr(fd, names[i], NULL, 0) >= 0 || (errno != ENODATA && errno != ENOTSUP))
			return false;
	return true;
}

static bool opened(struct crawl *crawl, int fd)
{
	struct layer_crawl *layer = (struct layer_crawl *)crawl;

	layer->failed |= !is_in_place(fd);
	return !layer->failed;
}

static bool visit_entry(struct crawl *crawl, int dirfd, const struct dirent64 *entry)
{
	struct layer_crawl *layer = (struct layer_crawl *)crawl;

	if (entry->d_type != DT_REG)
		return !layer->failed;
	crawl->path[crawl->length] = '\0';
	layer->failed |= !layer->visit(layer->data, crawl->path, entry);
	return !layer->failed;
}

static void trouble(struct crawl *crawl, const char *path, int error)
{
	((struct layer_crawl *)crawl)->failed = true;
}

/* Closes @fd. Returns the directory @path below it, or -1 with ENOENT if it has none. */
static int descend(struct layer_crawl *layer, int fd, const char *path, bool is_in_layer)
{
	char *copy = xstrdup(path), *rest = copy, *name;

	while (fd >= 0 && (name = strtok_r(rest, "/", &rest))) {
		const int below = crawl_open(&layer->crawl, fd, name, O_DIRECTORY), error = errno;

		close(fd);
		fd = below;
		layer->failed |= fd >= 0 && is_in_layer && !is_in_place(fd);
		errno = error == ENOTDIR || error == ELOOP ? ENOENT : error;
	}
	free(copy);
	return fd;
}

/* Opens a layer as the overlay sees it, without submounts. Returns -1 if we have no mount of it. */
static int open_layer(struct layer_crawl *layer, const struct pct_layer_record *root)
{
	const struct mount *mount = mount_for_name(root->dev, root->name);
	int fd = mount && !mount->has_server ? open_mount(mount) : -1;

	if (fd >= 0 && mount->has_mounts) {
		const int bare = open_without_mounts(fd);

		close(fd);
		fd = bare;
	}
	return fd < 0 ? -1 : descend(layer, fd, path_below(root->name, mount_root(mount)), false);
}

static void crawl_layer(struct layer_crawl *layer, const struct pct_layer_record *root,
			const char *directory)
{
	int fd = open_layer(layer, root);

	if (fd < 0) {
		layer->failed = true;
		return;
	}
	fd = descend(layer, fd, directory, true);
	if (fd < 0) {
		layer->failed |= errno != ENOENT;
		return;
	}
	if (!layer->failed)
		crawl_tree(&layer->crawl, fd, "");
	close(fd);
}

bool layers_visit(const struct layers *layers, const struct channel *channel,
		  const struct mount *mount, int fd, layer_visit_fn *visit, void *data)
{
	struct layer_crawl layer = {
		{ .visit = visit_entry, .opened = opened, .on_error = trouble, .has_mounts = true },
		visit, data,
	};
	bool has_layers = false;
	struct probe top;
	char *directory;

	if (!keeps_names(mount) || !probe_name(channel, fd, &top) ||
	    top.flags & (PCT_TRUNCATED | PCT_NAMELESS))
		return false;
	directory = xstrdup(top.name);
	for (size_t i = 0; i < layers->count && !layer.failed; i++) {
		const struct pct_layer_record **root;

		if (layers->used[i]->dev != mount->dev)
			continue;
		has_layers = true;
		root = hashmap_find(&layers->roots, layers->used[i]->layer);
		layer.failed = !root;
		if (root)
			crawl_layer(&layer, *root, directory);
	}
	free(directory);
	return has_layers && !layer.failed;
}
