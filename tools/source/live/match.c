// SPDX-License-Identifier: GPL-2.0
#include "source/live/live.h"

/* The subtree after @last, or the first, of any path. Start *@path at the first. */
static const struct subtree *next_subtree(const struct live *live, const struct subtrees **path,
					  const struct subtree *last)
{
	for (; *path < live->paths + live->nr_paths; ++*path, last = NULL) {
		const struct subtree *next = last ? last + 1 : (*path)->at;

		if (next < (*path)->at + (*path)->count)
			return next;
	}
	return NULL;
}

static bool has_path(const struct file *file)
{
	return *file->name && !(file->flags & (PCT_TRUNCATED | PCT_PSEUDO | PCT_METADATA));
}

/* As name_below(), by any name that the file has. */
static const char *alias_below(const struct subtrees *path, const struct file *file,
			       const struct subtree *subtree)
{
	const struct overlaid *overlaid;

	if (subtree->file_id)
		return subtree->file_id == file->id ? "" : NULL;
	overlaid = subtree->overlay ? hashmap_find(&path->overlaid, file->id) : NULL;
	return overlaid && overlaid->dev == subtree->dev ?
	       path_below(overlaid->path, subtree->target) : NULL;
}

/* What follows the root of @subtree in the file's name, or NULL. */
static const char *name_below(const struct subtrees *path, const struct file *file,
			      const struct subtree *subtree)
{
	const char *rest = has_path(file) && file->fs->dev == subtree->dev && *subtree->root ?
			   path_below(file->name, subtree->root) : NULL;

	if (rest || (has_path(file) && file->flags & PCT_OPENED))
		return rest;
	/* No task opened this name, so it is enough that it is the same file. */
	return alias_below(path, file, subtree);
}

char *match_alias(const struct live *live, const struct file *file, uint32_t *dev)
{
	const struct subtrees *path = live->paths;
	const struct subtree *subtree = NULL;

	while ((subtree = next_subtree(live, &path, subtree))) {
		const char *rest = *subtree->root ? alias_below(path, file, subtree) : NULL;

		*dev = subtree->dev;
		if (rest)
			return path_join(subtree->root, rest);
	}
	return NULL;
}

static enum match match_nameless(const struct subtree *subtree, const struct file *file)
{
	if (subtree->file_id)
		return MATCH_NO;
	if (file->fs->dev == subtree->dev && !strcmp(subtree->root, "/"))
		return MATCH_YES;
	if (file->flags & (PCT_METADATA | PCT_BDEV | PCT_PSEUDO))
		return MATCH_NO;
	/* Any filesystem could be a layer of an overlay. */
	return file->fs->dev == subtree->dev || (subtree->overlay && !file->base) ? MATCH_UNKNOWN :
										   MATCH_NO;
}

enum match match_file(const struct live *live, const struct file *file)
{
	enum match match = live->nr_paths ? MATCH_NO : MATCH_YES;
	const struct subtrees *path = live->paths;
	const struct subtree *subtree = NULL;

	while ((subtree = next_subtree(live, &path, subtree))) {
		if (name_below(path, file, subtree))
			return MATCH_YES;
		if (!has_path(file))
			match = match_nameless(subtree, file) ?: match;
		if (match == MATCH_YES)
			return match;
	}
	return match;
}

char *match_path(const struct live *live, const struct file *file)
{
	const struct subtrees *path = live->paths;
	const struct subtree *subtree = NULL;

	while ((subtree = next_subtree(live, &path, subtree))) {
		const char *rest = name_below(path, file, subtree);

		if (rest)
			return xasprintf("%s%s%s", *rest && !strcmp(subtree->target, "/") ? "" :
					 subtree->target, rest,
					 file->flags & PCT_DELETED ? " (deleted)" : "");
	}
	return NULL;
}
