// SPDX-License-Identifier: GPL-2.0
#include "source/live/live.h"

static void add(struct subtrees *subtrees, struct subtree subtree)
{
	subtrees->at = grow(subtrees->at, subtrees->count, &subtrees->capacity, sizeof(subtree));
	subtrees->at[subtrees->count++] = subtree;
}

static void release(struct subtree *subtree)
{
	free(subtree->root);
	free(subtree->target);
}

static bool is_same(const struct subtree *a, const struct subtree *b)
{
	return a->dev == b->dev && a->file_id == b->file_id && !strcmp(a->root, b->root) &&
	       !strcmp(a->target, b->target);
}

static void add_mount(const struct mount *mount, const char *path, bool behind_server, void *data)
{
	add(data, (struct subtree){
		.dev = mount->dev, .overlay = !strcmp(mount->fstype, "overlay"),
		.searchable = !behind_server && !mount_is_covered(mount),
		.root = xstrdup(mount_root(mount)), .target = xstrdup(path),
	});
}

/* Describes the path itself, without the mounts below it. Returns 0 or a negative errno. */
static int describe(struct subtree *top, const struct user_path *upath,
		    const struct channel *channel)
{
	struct probe probe;

	if (!probe_name(channel, upath->fd, &probe) || !probe.fs ||
	    (S_ISDIR(upath->mode) && probe.flags & (PCT_TRUNCATED | PCT_NAMELESS)))
		return probe.error ?: -ENAMETOOLONG;
	*top = (struct subtree){
		.dev = probe.fs->dev, .overlay = probe.fs->head.flags & PCT_FS_OVERLAY,
		.file_id = S_ISDIR(upath->mode) ? 0 : probe.id,
		.root = xstrdup(probe.name), .target = xstrdup(upath->path),
	};
	/* The pages of a device are not those of its node. */
	if (S_ISBLK(upath->mode) && probe_file(channel, upath->fd, PCT_WALK_FILE_IDS, &probe))
		top->file_id = probe.id;
	return 0;
}

static bool other_mounts_changed(const struct subtrees *subtrees)
{
	char *now __autofree = subtrees->pid ? proc_read(subtrees->pid, "mountinfo") : NULL;

	return subtrees->pid && strcmp(now ?: "", subtrees->mountinfo ?: "");
}

/* Adds @top, which it takes ownership of, and the mounts below it. */
static void add_with_mounts(struct subtrees *found, const struct user_path *upath,
			    struct subtree top)
{
	const struct mount *mount = user_path_mount(upath);

	found->mount_id = upath->mount_id;
	found->pid = mount ? mount->pid : 0;
	if (found->pid) {
		found->mountinfo = proc_read(found->pid, "mountinfo");
		/* The mount table must be at least as new as that text. */
		mounts_invalidate();
		mount = user_path_mount(upath);
	}
	top.searchable = !mount || !mount->has_server;
	add(found, top);
	if (!user_path_visit_mounts(upath, add_mount, found))
		fail("cannot tell which filesystems are under '%s'; mount /proc", upath->path);
}

void subtrees_drop_left(struct subtrees *subtrees)
{
	while (subtrees->count && subtrees->at[subtrees->count - 1].has_left) {
		release(&subtrees->at[--subtrees->count]);
		subtrees->changes++;
	}
}

static void replace(struct subtrees *subtrees, struct subtrees *found)
{
	size_t count = found->count, next = 0, same = 0, before = 0;

	for (struct subtree *old = subtrees->at; old < subtrees->at + subtrees->count; old++) {
		/* Mounts keep their order. */
		size_t i = old->has_left ? count : next;

		while (i < count && !is_same(old, &found->at[i]))
			i++;
		before += !old->has_left;
		if (i < count) {
			release(old);
			next = i + 1;
			same++;
		} else {
			old->has_left = true;
			old->searchable = false;
			add(found, *old);
		}
	}
	found->changes = subtrees->changes + (same != count || same != before);
	found->overlaid = subtrees->overlaid;
	found->path = subtrees->path;
	found->upath.path = subtrees->upath.path;
	if (found->count)
		replace_text(&found->upath.path, xstrdup(found->at->target));
	free(subtrees->at);
	free(subtrees->mountinfo);
	*subtrees = *found;
}

/* A removed directory may be recreated, and its deleted files still count as under it. */
static void keep_removed_directory(struct subtrees *subtrees)
{
	const struct subtree *top = subtrees->at;
	const struct mount *mount = subtrees->count ? mount_for_name(top->dev, top->root) : NULL;
	struct subtrees found = { .mount_id = subtrees->mount_id };

	if (mount && !subtrees->pid && mount->id == subtrees->mount_id)
		add(&found, (struct subtree){
			.dev = top->dev, .overlay = top->overlay, .searchable = top->searchable,
			.file_id = top->file_id, .root = xstrdup(top->root),
			.target = xstrdup(top->target),
		});
	replace(subtrees, &found);
}

static int follow(struct subtrees *subtrees, const char *path, const struct channel *channel,
		  bool mounts_changed)
{
	struct subtrees found = {};
	struct subtree top;
	struct user_path upath;
	int error = user_path_try_open(&upath, path);

	if (error)
		return error;
	error = describe(&top, &upath, channel);
	if (!error && !mounts_changed && subtrees->count && upath.mount_id == subtrees->mount_id &&
	    !subtrees->at->has_left && is_same(&top, subtrees->at) &&
	    !other_mounts_changed(subtrees)) {
		release(&top);
	} else if (!error) {
		if (!mounts_changed)
			mounts_invalidate();
		add_with_mounts(&found, &upath, top);
		replace(subtrees, &found);
	}
	user_path_close(&upath);
	return error;
}

static void find_overlaid(struct subtrees *subtrees, const struct channel *channel)
{
	const struct pct_fs_record *fs = NULL;
	const struct pct_record *head;
	struct user_path upath;
	struct records records;
	struct walk walk = {};

	user_path_open(&upath, subtrees->path);
	channel_walk_upath(channel, &walk, &upath, PCT_WALK_FILE_IDS);
	subtrees->overlaid.value_size = sizeof(struct overlaid);
	for (records = walk_records(&walk); (head = records_next(&records));) {
		const struct pct_inode_record *inode = (const void *)head;

		if (head->type == PCT_REC_FS)
			fs = (const void *)head;
		if (head->type == PCT_REC_INODE && fs && fs->head.flags & PCT_FS_OVERLAY)
			*(struct overlaid *)hashmap_get(&subtrees->overlaid, inode->id) =
				(struct overlaid){ fs->dev, xstrdup(inode->name) };
	}
	walk_free(&walk);
	user_path_close(&upath);
}

void subtrees_open(struct subtrees *subtrees, const char *path, const struct channel *channel)
{
	int error = follow(subtrees, path, channel, true);
	bool has_overlay = false;

	subtrees->path = path;
	if (error)
		fail("cannot watch '%s': %s%s", path, lookup_strerror(error),
		     error == -ETIMEDOUT ? "" : "; give --path an existing file or directory");
	for (size_t i = 0; i < subtrees->count; i++)
		has_overlay |= subtrees->at[i].overlay && !subtrees->at[i].file_id;
	if (has_overlay)
		find_overlaid(subtrees, channel);
}

const char *subtrees_follow(struct subtrees *subtrees, const struct channel *channel,
			    bool mounts_changed)
{
	int error = follow(subtrees, subtrees->path, channel, mounts_changed);

	if (error != -ENOENT && error != -ENOTDIR && error != -ESRCH)
		return error ? lookup_strerror(error) : NULL;
	keep_removed_directory(subtrees);
	return NULL;
}
