// SPDX-License-Identifier: GPL-2.0
/* Adds the targets of the symbolic links under the paths of a fileset, as paths of their own. */
#include "source/walk/walk.h"

struct following {
	struct fileset *set;
	struct listing links;
	struct hashmap paths;		/* of the fileset */
	struct user_path *added;
	size_t nr_added, capacity;
};

/* Whether the path is already covered by a given path. This also breaks symlink loops. */
static bool is_selected(const struct following *following, const char *path)
{
	char *copy __autofree = xstrdup(path);
	bool is_there = hashmap_find(&following->paths, fingerprint_text(0, "/"));

	for (char *end = strchr(copy, '\0'); end && !is_there; end = strrchr(copy, '/')) {
		*end = '\0';
		is_there = hashmap_find(&following->paths, fingerprint_text(0, copy));
	}
	return is_there;
}

static void resolve(void *data, size_t step)
{
	const struct following *following = data;
	const struct file *link = &following->links.files[step].file;
	struct user_path target;
	int error;

	if (filter_excludes(&following->set->filter, link->fs->upath, link->name))
		return;
	error = user_path_try_follow(&target, link->name);
	if (!error) {
		helper_send(&target, sizeof(target), target.path);
		user_path_close(&target);
	} else if (error != -ENOENT && error != -ENOTDIR && error != -ELOOP) {
		user_path_report_error(link->name, error);
	}
}

static bool is_wanted(const struct following *following, const struct file *link,
		      const struct user_path *target)
{
	const struct fileset *set = following->set;

	if (set->one_mount && target->dev != link->fs->upath->dev)
		return false;
	if (S_ISREG(target->mode))
		return filter_globs(&set->filter, link->fs->upath, link->name);
	if (!S_ISDIR(target->mode) || is_selected(following, target->path))
		return false;
	/* A longer path cannot be resolved, so a symlink loop could not be detected. */
	if (set->follows && strlen(target->path) < PATH_MAX)
		return true;
	incomplete("'%s' is left out: it is a link to the directory '%s'; %s", link->name,
		   target->path,
		   set->follows ? "give that as a path" : "add --follow or --no-follow");
	return false;
}

static void take_target(void *data, size_t step, const void *head, const char *path)
{
	struct following *following = data;
	const struct file *link = &following->links.files[step].file;
	struct fileset *set = following->set;
	struct user_path target = *(const struct user_path *)head;

	target.path = (char *)path;
	if (!is_wanted(following, link, &target))
		return;
	set->upaths[link->fs->upath - set->upaths].has_links = true;
	if (!hashmap_add(&following->paths, fingerprint_text(0, path)))
		return;
	target.fd = -1;
	target.path = xstrdup(path);
	target.is_linked = true;
	target.one_mount = set->one_mount;
	following->added = grow(following->added, following->nr_added, &following->capacity,
				sizeof(target));
	following->added[following->nr_added++] = target;
}

static void give_up(void *data, size_t step, const char *why)
{
	const struct following *following = data;

	incomplete("'%s' is left out: %s", following->links.files[step].file.name, why);
}

void fileset_follow_links(struct fileset *set)
{
	struct following following = { .set = set, .links = { .source.filter = &set->filter } };

	for (size_t i = 0; i < set->nr_upaths; i++)
		hashmap_add(&following.paths, fingerprint_text(0, set->upaths[i].path));
	for (size_t done = 0; done < set->nr_upaths;) {
		scan_files(&following.links, set->upaths + done, set->nr_upaths - done, SCAN_LINKS);
		helper_run(&(struct helper_job){
			.steps = following.links.count, .data = &following, .run = resolve,
			.take = take_target, .give_up = give_up, .stall_key = STALL_LINK,
		});
		listing_clear(&following.links);
		done = set->nr_upaths;
		set->upaths = xreallocarray(set->upaths, done + following.nr_added,
					    sizeof(*set->upaths));
		for (size_t i = 0; i < following.nr_added; i++)
			set->upaths[set->nr_upaths++] = following.added[i];
		following.nr_added = 0;
	}
	hashmap_clear(&following.paths);
	free(following.added);
}
