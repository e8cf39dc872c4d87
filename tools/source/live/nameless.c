// SPDX-License-Identifier: GPL-2.0
/*
 * Searches for the files that the last reply brought with no name: under the filter's paths if it
 * has any, and else for the large ones on their filesystems. Memory is short when this is needed,
 * so the number of directory entries that it may read is rationed.
 */
#include "source/live/live.h"
#include "source/walk/walk.h"

#define BUDGET_MAX		50000
#define BUDGET_PER_SECOND	1000
/* Reports must stay on time on a slow disk too. */
#define SECONDS_MAX		10
/* A smaller file is not worth a search of its whole filesystem. */
#define LARGE_FILE		(1 << 20)

static void take_name(struct search *search, struct file *file, const char *name)
{
	files_rename(search->data, file, name, file->flags & ~PCT_NAMELESS);
}

/* The names that it finds start with @root, as the module's do. */
static void search_directory(struct search *search, uint32_t dev, char *directory, const char *root)
{
	const struct user_path upath = { .fd = -1, .path = directory };

	if (search->crawl.entries < search->entries_max)
		search_tree(search,
			    (struct search_tree){ .dev = dev, .upath = &upath, .path = root });
	else if (search_wants(search, dev, false))
		search_report_error(search, directory, "the budget is spent");
}

/* Returns whether each file that is left can only be outside the paths. */
static bool search_paths(struct search *search, const struct live *live)
{
	bool is_thorough = true;

	for (const struct subtrees *path = live->paths; path < live->paths + live->nr_paths;
	     path++) {
		for (const struct subtree *at = path->at; at < path->at + path->count; at++) {
			is_thorough &= !at->overlay &&
				(at->searchable || !search_wants(search, at->dev, false));
			if (at->searchable)
				search_directory(search, at->dev, at->target, at->root);
		}
	}
	return is_thorough && !search->trouble;
}

static void search_filesystems(struct search *search)
{
	for (size_t i = 0; i < search->left_by_dev.count; i++) {
		const uint32_t dev = hashmap_key(&search->left_by_dev, i);
		const struct mount *mount = mount_for_name(dev, NULL);

		if (mount && !mount->has_server && !mount_is_covered(mount))
			search_directory(search, dev, mount->target, mount_root(mount));
	}
}

void find_nameless_files(struct live *live)
{
	const double now = monotonic_time();
	struct search search = {
		.channel = &live->channel, .found = take_name, .data = live,
		.probe_flags = PCT_WALK_FILE_IDS, .deadline = now + SECONDS_MAX,
	};

	live->search_budget = !live->search_budget_time ? BUDGET_MAX :
		MIN(live->search_budget + (now - live->search_budget_time) * BUDGET_PER_SECOND,
		    BUDGET_MAX);
	live->search_budget_time = now;
	if (live->search_budget < 1)
		return;
	search.entries_max = live->search_budget;
	for (size_t i = 0; i < live->nr_nameless; i++) {
		struct file *file = live->nameless[i];

		if (file_is_nameless(file) && (file->match == MATCH_UNKNOWN ||
					       (file->match == MATCH_YES &&
						file->size >= LARGE_FILE)))
			search_add(&search, file);
	}
	if (!live->nr_paths) {
		search_filesystems(&search);
	} else if (search_paths(&search, live)) {
		for (size_t i = 0; i < search.count; i++)
			if (search.files[i] && search.files[i]->match == MATCH_UNKNOWN)
				search.files[i]->match = MATCH_NO;
	}
	live->search_budget -= search.crawl.entries;
	search_free(&search);
}
