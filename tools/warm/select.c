// SPDX-License-Identifier: GPL-2.0
/* Turns the user's selection, or a saved file, into the targets of a job. */
#include "warm/job.h"

/* With fewer files, opening each one costs less than a walk of their filesystem may. */
#define MIN_FILES_FOR_WALK	256

static bool is_named(const struct file *file)
{
	return file->fs->upath && !S_ISDIR(file->fs->upath->mode);
}

/* NULL if the file has no path. The result lasts as long as the listing. */
static const char *path_of(struct listing *listing, const struct file *file)
{
	const char *path = is_named(file) ? file->fs->upath->path : listed_path(file, file->flags);

	if (is_named(file) || (path == file->name && !(file->flags & PCT_RELATIVE)))
		return path;
	if (!path || *path != '/' || file->flags & PCT_DELETED)
		return NULL;
	return listing_strdup(listing, path);
}

/* Whether a cgroup selects only the pages that are charged to it. warm loads their whole files. */
static bool selects_pages(enum action action, const struct job_options *options)
{
	return selector_is_set(&options->files.filter.selector) &&
	       (action != ACTION_LOAD || options->lock);
}

/* The pages that are charged to the selected cgroups. */
static const struct page_set *charged_pages(const struct listing *listing,
					    const struct listed_file *listed)
{
	struct page_set *set = xcalloc(1, sizeof(*set));
	const struct pct_record *cursor = listed->details;
	struct page_run run;

	while (listing_next_run(listing, &cursor, &run))
		extents_add(&set->pages, run.pages);
	return set;
}

/* The cgroup that will use the file, or NULL if the selection names none. The caller frees it. */
static char *cgroup_to_charge(const struct job_options *options, const struct listed_file *listed)
{
	const struct filter *filter = &options->files.filter;
	const char *name;

	if (!selector_is_set(&filter->selector))
		return filter->pids.count == 1 ? cgroup_of_thread(filter->pids.at[0]) : NULL;
	/* A removed cgroup may have been created again, as when a service restarts. */
	name = listed_charged_to(&options->listing, listed);
	if (!name || *name != '/')
		return NULL;
	return xstrndup(name, cgroup_prefix(name, SIZE_MAX));
}

static void add_target(struct job *job, const struct listed_file *listed, const char *path)
{
	const struct listing *listing = &job->options->listing;
	const struct file *file = &listed->file;
	const struct user_path *upath = file->fs->upath;

	if (job->action == ACTION_LOAD && filter_has_users(&job->options->files.filter)) {
		char *cgroup = cgroup_to_charge(job->options, listed);

		charges_add(&job->charges, job->count, WHOLE_FILE, cgroup);
		free(cgroup);
	}
	job->targets[job->count++] = (struct target){
		.path = path,
		.named = is_named(file) && !upath->is_linked,
		.stall_key = file->fs->dev,
		.crawled = !file->id && file->ino,
		.trusted = upath && path_below(path, upath->path) ? strlen(upath->path) :
								    proc_root_length(path),
		/* A directory entry's inode number may not be the file's. */
		.ino = file->id && !is_named(file) ? file->ino : 0,
		.dev = file->dev,
		.set = selects_pages(job->action, job->options) ? charged_pages(listing, listed) :
								  NULL,
	};
}

static struct job *job_from_listing(enum action action, struct job_options *options, uint64_t time)
{
	const bool saves = action == ACTION_SAVE, has_paths = options->files.has_paths;
	struct listing *listing = &options->listing;
	struct job *job = job_new(action, options, listing->count);
	uint64_t lost_bytes = 0, lost_files = 0;
	char size[NUMBER_MAX];

	job->listed = time;
	for_each_listed(listing, listed) {
		const char *path = path_of(listing, &listed->file);

		if (saves && !has_paths && listed->file.flags & PCT_SHMEM)
			continue;
		/* A saved path must mean the same after a reboot. */
		if (path && (!saves || (*path == '/' && !path_below(path, "/proc")))) {
			add_target(job, listed, path);
		} else if (path && has_paths) {
			incomplete("'%s' is left out: it has no path in this mount namespace",
				   path);
		} else {
			lost_bytes += listed_bytes(listing, listed);
			lost_files++;
		}
	}
	format_size(size, lost_bytes);
	if (lost_bytes && saves)
		note("%s in %" PRIu64 " file%s is not saved: no path to it would survive a reboot",
		     size, lost_files, lost_files == 1 ? "" : "s");
	else if (lost_bytes)
		incomplete("%s in %" PRIu64 " file%s is left out: no path leads to it; %s",
			   size, lost_files, lost_files == 1 ? "" : "s",
			   "ls --deleted shows which process holds a deleted file");
	return job;
}

static bool is_fully_cached(const struct listed_file *listed)
{
	const struct pct_record *cursor = listed->details;
	struct page_run run;
	uint64_t end = 0;

	while (details_next_run(&cursor, &run) && run.pages.first == end && run.is_uptodate)
		end = run.pages.end;
	return end >= pages_in(listed->file.size);
}

static void set_fully_cached(struct target *target, const struct file *file)
{
	target->state = TARGET_MEASURED;
	target->ino = file->ino;
	target->dev = file->dev;
	target->size = file->size;
	target->span = pages_in(file->size);
	target->wanted = target->span;
	target->before = target->span;
	target->cached = target->span;
}

/* One walk by the module finds the files that are fully cached, and so need not be opened. */
static void skip_cached(struct job *job)
{
	const struct listing *listing = &job->options->listing;
	const struct fileset *files = &job->options->files;
	struct hashmap by_ino = HASHMAP_OF(const struct file *);
	struct listing walk = {
		.channel = job->channel,
		.flags = PCT_WALK_RANGES | PCT_WALK_FEW_IDS | PCT_WALK_FEW_UNPLACED,
	};

	if (!job->channel || job->count < MIN_FILES_FOR_WALK || job->count != listing->count ||
	    filter_has_range(&files->filter) || filter_has_users(&files->filter))
		return;
	for (size_t i = 0; i < files->nr_open; i++)
		if (S_ISDIR(files->upaths[i].mode))
			listing_walk(&walk, &files->upaths[i]);
	for_each_listed(&walk, listed) {
		const struct file *file = &listed->file;

		/* Where stat(2) has another device number, hard links would not be recognized. */
		if (!file->flags && file->dev == file->fs->upath->dev &&
		    file->size <= files->filter.max_size && is_fully_cached(listed))
			*(const struct file **)hashmap_get(&by_ino, file->ino) = file;
	}
	for (size_t i = 0; i < job->count; i++) {
		const struct file **file = hashmap_find(&by_ino, listing->files[i].file.ino);

		if (file && !strcmp((*file)->name, job->targets[i].path))
			set_fully_cached(&job->targets[i], *file);
	}
	hashmap_clear(&by_ino);
	listing_clear(&walk);
}

struct job *job_select(enum action action, struct job_options *options, char **paths, size_t count)
{
	struct listing *listing = &options->listing;
	struct fileset *files = &options->files;
	const uint64_t now = wall_time();
	bool needs_module;
	struct job *job;

	files->lenient = true;
	fileset_open(files, paths, count);
	needs_module = !files->has_paths || filter_has_users(&files->filter);
	if (needs_module)
		channel_require(&files->channel);
	if (needs_module || channel_open(&files->channel))
		listing->channel = &files->channel;
	listing->flags = selects_pages(action, options) ? PCT_WALK_RANGES : 0;
	if (listing->channel &&
	    (action != ACTION_LOAD || selector_is_set(&files->filter.selector))) {
		files->keeps_named = !filter_has_users(&files->filter);
		fileset_list_cached(files, listing);
		listing_filter(listing, listed_is_file, NULL);
		listing_search_names(listing, NULL, 0);
	} else {
		fileset_list_all(files, listing, SCAN_NAMES);
	}
	job = job_from_listing(action, options, now);
	if (options->lock)
		find_selected_cgroups(options);
	else if (action == ACTION_LOAD)
		skip_cached(job);
	return job;
}

struct job *job_from_saved(struct job_options *options, const struct saved_files *saved)
{
	struct job *job;

	if (channel_open(&options->files.channel))
		options->listing.channel = &options->files.channel;
	job = job_new(ACTION_RESTORE, options, saved->count);
	job->charges = saved->charges;
	for (const struct saved_file *file = saved->at; file < saved->at + saved->count; file++) {
		/* A filesystem that stalls must cost only its own files. */
		const struct mount *mount = mount_nearest(mounts_own(), file->path);

		job->targets[job->count++] = (struct target){
			.path = file->path, .set = &file->set, .stall_key = mount ? mount->dev : 0,
		};
	}
	return job;
}

void job_close_inputs(struct job *job)
{
	if (job->channel)
		channel_close(&job->options->files.channel);
	job->options->listing.channel = NULL;
	job->channel = NULL;
	fileset_close(&job->options->files);
}

struct job *job_select_again(struct job *old)
{
	struct job_options *options = old->options;
	const uint64_t now = wall_time();
	struct job *job = old;

	mounts_invalidate();
	/* A process or cgroup selects what it has used, so selecting again would lock ever more. */
	if (filter_has_users(&options->files.filter)) {
		for_each_target(target, job)
			*target = (struct target){
				.path = target->path, .set = target->set, .named = target->named,
				.stall_key = target->stall_key, .trusted = target->trusted,
				.crawled = target->crawled,
			};
	} else {
		listing_clear(&options->listing);
		fileset_reopen(&options->files);
		fileset_list_all(&options->files, &options->listing, SCAN_NAMES);
		job = job_from_listing(ACTION_LOAD, options, now);
		fileset_close(&options->files);
		job_free(old);
	}
	job->listed = now;
	job->shows_progress = false;
	job->is_locked = lock_is_current;
	return job;
}
