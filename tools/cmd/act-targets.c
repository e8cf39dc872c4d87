// SPDX-License-Identifier: GPL-2.0
/* From a selection to the targets of a job. */
#include "cmd/act.h"

/* For fewer files, opening each costs less than a walk of their filesystem may. */
#define FILES_FOR_A_WALK	256

/* What is cached in files that no name leads to. */
struct unreachable {
	uint64_t pages, files;
};

static const struct excerpt *charged_pages(const struct listing *listing, const struct listed_file *listed)
{
	struct excerpt *excerpt = xcalloc(1, sizeof(*excerpt));
	const struct pct_record *cursor = listed->details;
	struct page_run run;

	while (listing_next_run(listing, &cursor, &run))
		extents_add(&excerpt->pages, run.pages);
	return excerpt;
}

static bool is_named(const struct file *file)
{
	return file->fs->place && !S_ISDIR(file->fs->place->mode);
}

/* NULL if none leads to it. It lasts as long as the listing. */
static const char *path_of(struct listing *listing, const struct file *file)
{
	const char *path = is_named(file) ? file->fs->place->path : listed_path(file, file->flags);

	if (is_named(file) || (path == file->name && !(file->flags & PCT_RELATIVE)))
		return path;
	return path && *path == '/' && !(file->flags & PCT_DELETED) ? listing_strdup(listing, path) : NULL;
}

/* The stored form of a path must mean the same after a reboot. */
static bool is_lasting(const char *path)
{
	return *path == '/' && !path_below(path, "/proc");
}

static void add_entry(struct act *act, const struct listed_file *listed, const char *path, bool by_charge)
{
	const struct file *file = &listed->file;
	const struct user_path *place = file->fs->place;
	/* A crawl has only the number in the directory, which says little. */
	const bool is_identified = file->id && !is_named(file);

	if (act->job->aim == AIM_LOADED && filter_has_users(&act->files.filter)) {
		char *cgroup = act_user_of(act, listed);

		charges_add(&act->job->charges, act->job->count, WHOLE_FILE, cgroup);
		free(cgroup);
	}
	act->job->targets[act->job->count++] = (struct target){
		.path = path,
		.named = is_named(file) && !place->is_linked,
		.stall_key = file->fs->dev,
		.crawled = !file->id && file->ino,
		.trusted = place && path_below(path, place->path) ? strlen(place->path) :
								    proc_root_length(path),
		.ino = is_identified ? file->ino : 0,
		.dev = file->dev,
		.excerpt = by_charge ? charged_pages(&act->listing, listed) : NULL,
	};
}

static void tell_unreachable(const struct unreachable *lost, enum aim aim)
{
	char size[NUMBER_MAX];

	if (!lost->pages)
		return;
	format_size(size, lost->pages * page_size());
	if (aim == AIM_SAVED)
		note("%s in %" PRIu64 " file%s is not saved, as no lasting name leads there", size,
		     lost->files, lost->files == 1 ? "" : "s");
	else
		incomplete("%s in %" PRIu64 " file%s is left out, as no name leads there; %s", size,
			   lost->files, lost->files == 1 ? "" : "s",
			   "ls --deleted shows who holds a deleted file");
}

static void add_entries(struct act *act, enum aim aim, bool by_charge)
{
	struct listing *listing = &act->listing;
	struct unreachable lost = {};

	act_new_job(act, aim, listing->count);
	for_each_listed(listing, listed) {
		const char *path = path_of(listing, &listed->file);

		if (aim == AIM_SAVED && !act->files.has_paths &&
		    listed->file.flags & PCT_SHMEM)
			continue;
		if (path && aim == AIM_SAVED && !is_lasting(path) && act->files.has_paths) {
			incomplete("'%s' is left out: it has no path in this mount namespace", path);
		} else if (path && (aim != AIM_SAVED || is_lasting(path))) {
			add_entry(act, listed, path, by_charge);
		} else {
			lost.pages += listed_bytes(listing, listed) / page_size();
			lost.files++;
		}
	}
	tell_unreachable(&lost, aim);
}

static bool is_all_read(const struct listed_file *listed)
{
	const struct pct_record *cursor = listed->details;
	struct page_run run;
	uint64_t end = 0;

	while (details_next_run(&cursor, &run) && run.pages.first == end && run.is_uptodate)
		end = run.pages.end;
	return end >= pages_in(listed->file.size);
}

static void take_as_measured(struct target *target, const struct file *inode)
{
	const uint64_t pages = pages_in(inode->size);

	*target = (struct target){
		.path = target->path,
		.stall_key = target->stall_key,
		.trusted = target->trusted,
		.crawled = true,
		.ino = inode->ino,
		.dev = inode->dev,
		.state = TARGET_MEASURED,
		.size = inode->size,
		.span = pages,
		.wanted = pages,
		.before = pages,
		.cached = pages,
	};
}

/* One walk shows which files have all of their pages, and need not be opened. */
void act_skip_cached(struct act *act)
{
	struct listing walked = { .channel = act->listing.channel,
				  .flags = PCT_WALK_RANGES | PCT_WALK_FEW_IDS | PCT_WALK_FEW_UNPLACED };
	const struct fileset *files = &act->files;
	struct sort_item *order;
	size_t count = 0;

	if (!walked.channel || act->job->count < FILES_FOR_A_WALK ||
	    act->job->count != act->listing.count || filter_has_range(&files->filter) ||
	    filter_has_users(&files->filter))
		return;
	for (const struct user_path *place = files->places; place < files->places + files->nr_open;
	     place++)
		if (S_ISDIR(place->mode))
			listing_walk(&walked, place);
	order = xreallocarray(NULL, walked.count, sizeof(*order));
	for (size_t i = 0; i < walked.count; i++) {
		const struct file *file = &walked.files[i].file;

		/*
		 * Elsewhere stat(2) has another device, and the file's other names would not be
		 * known.
		 */
		if (!file->flags && file->dev == file->fs->place->dev &&
		    file->size <= files->filter.max_size && is_all_read(&walked.files[i]))
			order[count++] = (struct sort_item){ .number = file->ino,
							     .index = i };
	}
	sort_by_number(order, count);
	for (size_t i = 0; count && i < act->job->count; i++) {
		const struct sort_item *item = find_number(order, count,
							   act->listing.files[i].file.ino);

		if (item && !strcmp(walked.files[item->index].file.name, act->job->targets[i].path))
			take_as_measured(&act->job->targets[i], &walked.files[item->index].file);
	}
	free(order);
	listing_clear(&walked);
}

static void list_cached(struct act *act)
{
	struct fileset *files = &act->files;

	files->keeps_named = !filter_has_users(&files->filter);
	fileset_list_cached(files, &act->listing);
	listing_filter(&act->listing, listed_is_file, NULL);
	listing_search_names(&act->listing, NULL, 0);
}

void act_gather(struct act *act, enum aim aim, enum gathering gathering, int argc, char **argv)
{
	struct fileset *files = &act->files;
	const bool by_charge = selector_is_set(&files->filter.selector) && gathering != GATHER_FILES;

	act->listed = wall_time();
	files->lenient = true;
	fileset_open(files, argv + optind, argc - optind);
	if (!files->has_paths || filter_has_users(&files->filter))
		channel_require(&files->channel);
	if (!files->has_paths || filter_has_users(&files->filter) || channel_open(&files->channel))
		act->listing.channel = &files->channel;
	act->listing.flags = by_charge ? PCT_WALK_RANGES : 0;
	if (act->listing.channel &&
	    (gathering == GATHER_CACHED || selector_is_set(&files->filter.selector)))
		list_cached(act);
	else
		fileset_list_all(files, &act->listing, SCAN_NAMES);
	add_entries(act, aim, by_charge);
	if (aim == AIM_LOADED)
		act_note_chosen(act);
}

void act_let_go(struct act *act)
{
	if (act->listing.channel)
		channel_close(&act->files.channel);
	act->listing.channel = NULL;
	act->job->channel = NULL;
	fileset_close(&act->files);
}

/* A process or a cgroup selects by what it has used. To ask again would lock ever more of that. */
static void reuse_targets(struct job *job)
{
	for (struct target *target = job->targets; target < job->targets + job->count; target++)
		*target = (struct target){
			.path = target->path, .excerpt = target->excerpt, .named = target->named,
			.stall_key = target->stall_key, .trusted = target->trusted,
			.crawled = target->crawled,
		};
}

void act_gather_again(struct act *act)
{
	struct job *old = act->job;

	act->listed = wall_time();
	old->listed = act->listed;
	old->shows_progress = false;
	mounts_invalidate();
	if (filter_has_users(&act->files.filter)) {
		reuse_targets(old);
		return;
	}
	listing_clear(&act->listing);
	fileset_reopen(&act->files);
	fileset_list_all(&act->files, &act->listing, SCAN_NAMES);
	add_entries(act, AIM_LOADED, false);
	fileset_close(&act->files);
	job_free(old);
}
