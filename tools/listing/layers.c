// SPDX-License-Identifier: GPL-2.0
#include <sys/xattr.h>

#include "listing/layers.h"
#include "sys/sys.h"

struct layer_crawl {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	layer_visit_fn *visit;
	void *data;
	bool failed;
};

void layers_sort(struct layers *layers, const struct listing *listing)
{
	layers->by_overlay = xreallocarray(NULL, listing->nr_layers, sizeof(*layers->by_overlay));
	layers->roots = xreallocarray(NULL, listing->nr_layers, sizeof(*layers->roots));
	for (size_t i = 0; i < listing->nr_layers; i++) {
		const struct pct_layer_record *record = listing->layers[i];

		if (*record->name)
			layers->roots[layers->nr_roots++] =
				(struct sort_item){ { record->layer }, i };
		else
			layers->by_overlay[layers->nr_used++] =
				(struct sort_item){ { record->dev }, i };
	}
	sort_by_number(layers->by_overlay, layers->nr_used);
	sort_by_number(layers->roots, layers->nr_roots);
}

void layers_free(struct layers *layers)
{
	free(layers->by_overlay);
	free(layers->roots);
}

/* The mount table names only what differs from the default. */
static bool has_feature(const struct mount *mount, const char *name)
{
	char *option = xasprintf(",%s=", name),
	     *path = xasprintf("/sys/module/overlay/parameters/%s", name);
	const char *given = strstr(mount->options, option);
	char *usual = given ? NULL : read_file(path, 16, NULL);
	const bool has =
		given ? strncmp(given + strlen(option), "off", 3) : !usual || *usual != 'N';

	free(usual);
	free(path);
	free(option);
	return has;
}

/* With each of these, a file can have its data under any name in a layer. */
static bool keeps_names(const struct mount *mount)
{
	return mount->options && !has_feature(mount, "metacopy") && !has_feature(mount, "index") &&
	       !strstr(mount->options, "::") && !strstr(mount->options, "datadir+");
}

/* A directory that was renamed says where its contents lie in the layers below. */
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

/* As the overlay sees it, with nothing mounted in it. Returns -1 if no mount of ours shows it. */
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

bool layers_visit(const struct layers *layers, const struct listing *listing,
		  const struct mount *mount, int fd, layer_visit_fn *visit, void *data)
{
	const struct sort_item *used = find_number(layers->by_overlay, layers->nr_used, mount->dev);
	struct layer_crawl layer = {
		.crawl = { .visit = visit_entry,
			   .opened = opened,
			   .trouble = trouble,
			   .has_mounts = true },
		.visit = visit,
		.data = data,
	};
	const struct pct_inode_record *top = NULL;
	struct walk walk = {};

	if (used && keeps_names(mount) &&
	    !channel_walk(listing->channel, &walk, PCT_SCOPE_NAME, 0, fd, ""))
		top = walk_inode(&walk);
	layer.failed = !top || top->head.flags & (PCT_CUT | PCT_NAMELESS);
	for (; !layer.failed && used < layers->by_overlay + layers->nr_used &&
	       used->number == mount->dev;
	     used++) {
		const struct sort_item *root = find_number(layers->roots, layers->nr_roots,
							   listing->layers[used->index]->layer);

		layer.failed = !root;
		if (root)
			crawl_layer(&layer, listing->layers[root->index], top->name);
	}
	walk_free(&walk);
	return !layer.failed;
}
