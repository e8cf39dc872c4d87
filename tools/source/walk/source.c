// SPDX-License-Identifier: GPL-2.0
/* A listing as a source of rows. */
#include "source/walk/walk.h"

const char *listed_mount(const struct filesystem *fs)
{
	const struct listed_fs *listed = container_of(fs, struct listed_fs, fs);
	const struct user_path *upath = listed->fs.upath;
	const struct mount *mount;

	if (!upath && listed->flags & PCT_FS_INTERNAL && !strcmp(listed->fs.type, "tmpfs"))
		return "[shared memory]";
	if (!upath && !strcmp(listed->fs.type, "bdev"))
		return "[block devices]";
	if (upath && listed->flags & PCT_FS_WHOLE && (*listed->mounted || !upath->has_mounts))
		return *listed->mounted ? listed->mounted : upath->path;
	mount = upath ? user_path_mount(upath) : NULL;
	if (mount && mount->dev == listed->fs.dev)
		return mount->target;
	return *listed->mounted ? listed->mounted :
	       filesystem_path(listed->fs.dev, listed->fs.type);
}

/* Takes ownership of @text, and keeps it as long as the listing. */
static char *keep(struct listing *listing, char *text)
{
	char *kept = listing_strdup(listing, text);

	free(text);
	return kept;
}

static char *find_charged_to(struct listing *listing, struct file *file)
{
	struct probe probe;

	if (listing->flags & PCT_WALK_CHARGES)
		return listed_charged_to(listing, container_of(file, struct listed_file, file));
	if (!listing->channel || !file->path ||
	    !probe_path(listing->channel, file->path, file->fs->dev, PCT_WALK_CHARGES, &probe) ||
	    probe.ino != file->ino)
		return NULL;
	return keep(listing, probe_charged_to(&probe));
}

static void find_holders(struct listing *listing, struct file **files, size_t count)
{
	bool has_looked = listing->source.filter->pids.count;

	for (size_t i = 0; i < count; i++) {
		if (!(files[i]->flags & PCT_DELETED) || files[i]->holder)
			continue;
		if (!has_looked)
			holders_of_deleted(&listing->holders, listing->channel);
		has_looked = true;
		files[i]->holder = keep(listing, holder_name(&listing->holders, files[i]->id));
	}
}

static void describe(struct source *source, struct file **files, size_t count, unsigned int needs)
{
	struct listing *listing = container_of(source, struct listing, source);

	if (needs & NEED_PATH && listing->channel && !listing->no_search)
		listing_search_names(listing, files, count);
	if (needs & NEED_HOLDER && listing->channel)
		find_holders(listing, files, count);
	for (size_t i = 0; i < count; i++) {
		struct file *file = files[i];

		if (needs & NEED_PATH && !file->path) {
			const char *path = listed_path(file, file->flags);

			file->path = path == file->name ? file->name :
				     listing_strdup(listing, path);
		}
		if (needs & NEED_LABEL && !file->label)
			file->label = listing_strdup(listing, path_label(file->path));
		if (needs & NEED_MOUNT && !file->fs->mount)
			file->fs->mount = listing_strdup(listing, listed_mount(file->fs));
		if (needs & NEED_CHARGED_TO && !file->charged_to)
			file->charged_to = find_charged_to(listing, file);
	}
}

static char *find_path_inside(struct source *source, struct file *file, const char *cgroup)
{
	return path_in_container(cgroup, &(struct file_name){
		.dev = file->fs->dev, .name = file->name, .flags = file->flags,
		.fstype = file->fs->type,
	});
}

static void visit_cgroups(struct source *source, cgroup_visit_fn *visit, void *data)
{
	cgroups_visit(NULL, visit, data);
}

static struct cgroup_cache read_cgroup_cache(struct source *source, const char *name)
{
	return cgroup_cache(name);
}

struct source *listing_as_source(struct listing *listing, bool keeps_empty)
{
	static const struct source_ops ops = {
		.describe = describe, .path_inside = find_path_inside, .visit_cgroups = visit_cgroups,
		.cgroup_cache = read_cgroup_cache,
	};
	struct source *source = &listing->source;
	const bool has_range = filter_has_range(source->filter);
	struct rowset *rows = &source->interval.rows;

	source->ops = &ops;
	source->interval.serial = 1;
	source->interval.walked = listing->walked;
	*rows = listing_rowset(listing);
	rows->only_appends = true;
	for_each_listed(listing, listed) {
		struct file *file = &listed->file;

		if (!listed_add_rows(listing, listed, file, rows) && keeps_empty)
			rowset_add(rows, &(struct row){ { .file = file, .roles = ROLE_TASK } });
		if (has_range)
			file->size = bytes_in_pages(filter_pages(source->filter, file->size),
						    file->size);
	}
	return source;
}

struct source *fileset_as_source(struct fileset *set, struct listing *listing, unsigned int needs)
{
	const struct filter *filter = &set->filter;
	const bool is_selected = selector_is_set(&filter->selector);

	if (!set->has_paths || needs & NEED_TASK_KEYS || filter_has_users(filter) ||
	    filter->only_deleted) {
		channel_require(&set->channel);
		listing->channel = &set->channel;
	} else {
		listing->channel = channel_or_scan(&set->channel);
	}
	debug("source: %s", listing->channel ? "walk" : "scan");
	listing->source.needs = needs;
	listing->source.has_whole_cgroups = !set->has_paths && !filter->pids.count;
	if (needs & NEED_PAST_END)
		listing->flags |= PCT_WALK_ENDS;
	if (needs & (NEED_TASK_KEYS | NEED_STATES | NEED_CHARGED_TO))
		listing->flags |= PCT_WALK_CHARGES;
	/* An evicted page is charged to no cgroup. */
	if (needs & NEED_EVICTED && !is_selected)
		listing->flags |= PCT_WALK_EVICTED | (needs & NEED_EMPTIED ? PCT_WALK_EMPTIED : 0);
	if (!(needs & NEED_PATH))
		listing->flags |= PCT_WALK_NO_NAMES;
	if (set->nr_upaths <= 1 && set->nr_open == set->nr_upaths && !filter->pids.count)
		listing->flags |= PCT_WALK_FEW_IDS;
	fileset_list_cached(set, listing);
	return listing_as_source(listing, false);
}
