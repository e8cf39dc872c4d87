// SPDX-License-Identifier: GPL-2.0
#include "activity/nameless.h"
#include "sys/sys.h"

#define ALLOWANCE_MAX		50000
#define ALLOWANCE_PER_SECOND	1000
/* On a disk that is only slow, the reports must go on too. */
#define SECONDS_MAX		10
/* A smaller file is not worth a search of its whole filesystem. */
#define LARGE_FILE		(1 << 20)

struct name_search {
	struct crawl crawl;		/* first, so that a visitor can get back here */
	struct entities *entities;
	const struct channel *channel;
	struct walk walk;
	uint64_t entries_max;
	double deadline;
	struct subtree *trees;		/* their names are borrowed */
	size_t nr_trees, capacity;
	uint32_t dev;			/* that is being crawled */
	size_t left;			/* files to find on it */
	bool thorough;			/* what was not found is not there */
};

/* What the helper sends: a file with its name, or with no name how far it has come. */
struct find {
	size_t file;			/* its place among the nameless */
	uint64_t entries;
	bool thorough;
};

static int by_number(const void *first, const void *second)
{
	const struct entity *a = *(struct entity *const *)first;
	const struct entity *b = *(struct entity *const *)second;

	return (a->dev > b->dev) - (a->dev < b->dev) ?: (a->ino > b->ino) - (a->ino < b->ino);
}

static void send_find(const struct name_search *search, size_t file, const char *name)
{
	const struct find find = { file, search->crawl.entries, search->thorough };

	helper_send(&find, sizeof(find), name);
	helper_flush();
}

static void take_find(void *data, size_t step, const void *head, const char *name)
{
	const struct find *find = head;
	struct name_search *search = data;
	struct entity *file = search->entities->nameless[find->file];

	search->crawl.entries = find->entries;
	search->thorough &= find->thorough;
	if (*name)
		entities_rename(search->entities, file, name, file->flags & ~PCT_NAMELESS);
}

static bool visit(struct crawl *crawl, int dirfd, const struct dirent64 *entry)
{
	struct name_search *search = (struct name_search *)crawl;
	struct entities *entities = search->entities;
	const struct entity wanted = { .dev = search->dev, .ino = entry->d_ino }, *key = &wanted;
	struct entity **file = bsearch(&key, entities->nameless, entities->nr_nameless,
					sizeof(key), by_number);

	if (file && file_is_nameless(*file)) {
		/* An inode number can be reused, or be that of another subvolume. */
		int error = channel_walk_entry(search->channel, &search->walk, PCT_WALK_FILE_IDS,
					       dirfd, entry->d_name);
		const struct pct_inode_record *inode = error ? NULL : walk_inode(&search->walk);

		if (inode && inode->id == (*file)->id) {
			entities_rename(entities, *file, crawl_path(crawl, entry->d_name), 0);
			send_find(search, file - entities->nameless, (*file)->raw_name);
			search->left--;
		} else {
			search->thorough = false;
		}
	}
	if (crawl->entries < search->entries_max &&
	    (crawl->entries % 16 || monotonic_time() < search->deadline))
		return search->left;
	search->thorough = false;
	return false;
}

static void trouble(struct crawl *crawl, const char *path, int error)
{
	fail_if_out_of_descriptors(error);
	((struct name_search *)crawl)->thorough = false;
}

static size_t count_nameless(const struct entities *entities, uint32_t dev)
{
	size_t count = 0;

	for (size_t i = 0; i < entities->nr_nameless; i++)
		count += entities->nameless[i]->dev == dev &&
			 file_is_nameless(entities->nameless[i]);
	return count;
}

static void search_tree(void *data, size_t step)
{
	struct name_search *search = data;
	const struct subtree *tree = &search->trees[step];
	int fd;

	search->dev = tree->dev;
	search->left = count_nameless(search->entities, tree->dev);
	if (!search->left)
		return;
	fd = open(tree->target, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0) {
		crawl_tree(&search->crawl, fd, tree->root);
		close(fd);
	} else if (errno != ENOTDIR && errno != ENOENT) {
		trouble(&search->crawl, tree->target, errno);
	}
	send_find(search, 0, "");
}

static void give_up(void *data, size_t step, const char *why)
{
	struct name_search *search = data;

	search->thorough = false;
	note("cannot search '%s' for names: %s", search->trees[step].target, why);
}

static uint64_t stall_key(void *data, size_t step)
{
	return ((const struct name_search *)data)->trees[step].dev;
}

static void add_tree(struct name_search *search, struct subtree tree)
{
	search->trees = grow(search->trees, search->nr_trees, &search->capacity, sizeof(tree));
	search->trees[search->nr_trees++] = tree;
}

static void plan_path(struct name_search *search, const struct subtrees *subtrees)
{
	for (const struct subtree *at = subtrees->at; at < subtrees->at + subtrees->count; at++) {
		search->thorough &= !at->overlay;
		if (!count_nameless(search->entities, at->dev))
			continue;
		search->thorough &= at->searchable;
		if (at->searchable)
			add_tree(search, *at);
	}
}

static void plan_filesystems(struct name_search *search)
{
	const struct entities *entities = search->entities;

	for (size_t i = 0; i < entities->nr_nameless; i++) {
		uint32_t dev = entities->nameless[i]->dev;
		const struct mount *mount = i && dev == entities->nameless[i - 1]->dev ? NULL :
					    mount_for_name(dev, NULL);

		if (mount && !mount->has_server && !mount_is_covered(mount))
			add_tree(search, (struct subtree){
						 .dev = dev,
						 .root = (char *)mount_root(mount),
						 .target = mount->target,
					 });
	}
}

void find_nameless_files(struct entities *entities, const struct channel *channel,
		   struct search_budget *allowance)
{
	struct name_search search = {
		.crawl = { .visit = visit, .trouble = trouble, .has_mounts = true },
		.entities = entities, .channel = channel, .thorough = true,
	};
	double now = monotonic_time();
	size_t count = 0;

	for (size_t i = 0; i < entities->nr_nameless; i++) {
		struct entity *file = entities->nameless[i];

		if (file_is_nameless(file) && !(file->flags & PCT_DELETED) &&
		    (file->placement == PLACED_UNKNOWN ||
		     (file->placement == PLACED_INSIDE && file->size >= LARGE_FILE)))
			entities->nameless[count++] = file;
	}
	entities->nr_nameless = count;
	allowance->entries = !allowance->as_of ?
				     ALLOWANCE_MAX :
				     MIN(allowance->entries +
						 (now - allowance->as_of) * ALLOWANCE_PER_SECOND,
					 ALLOWANCE_MAX);
	allowance->as_of = now;
	if (!count || allowance->entries < 1)
		return;

	qsort(entities->nameless, count, sizeof(*entities->nameless), by_number);
	search.entries_max = allowance->entries;
	search.deadline = now + SECONDS_MAX;
	for (size_t i = 0; i < entities->filter->nr_paths; i++)
		plan_path(&search, &entities->filter->paths[i]);
	if (!entities->filter->nr_paths)
		plan_filesystems(&search);
	helper_run(&(struct helper_job){
		.steps = search.nr_trees, .data = &search, .run = search_tree, .take = take_find,
		.give_up = give_up, .stall_key_of = stall_key,
	});
	for (size_t i = 0; i < count && search.thorough; i++)
		if (entities->nameless[i]->placement == PLACED_UNKNOWN)
			entities->nameless[i]->placement = PLACED_OUTSIDE;
	allowance->entries -= search.crawl.entries;
	free(search.trees);
}
