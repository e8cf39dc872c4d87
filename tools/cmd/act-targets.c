// SPDX-License-Identifier: GPL-2.0
/* From a selection to the targets of a job. */
#include "cmd/act.h"
#include "listing/search.h"
#include "sys/sys.h"

/* For fewer files, opening each costs less than a walk of their filesystem may. */
#define FILES_FOR_A_WALK	256

/* What is cached in files that no name leads to. */
struct unreachable {
	uint64_t pages, files;
};

static const struct excerpt *charged_pages(const struct listing *listing, const struct entry *entry)
{
	struct excerpt *excerpt = xcalloc(1, sizeof(*excerpt));
	const struct pct_range_record *range = NULL;

	while ((range = entry_next_range(listing, entry, range)))
		extents_add(&excerpt->pages,
			    (struct extent){ range->index, range->index + range->len });
	return excerpt;
}

static bool is_named(const struct entry *entry)
{
	return entry->fs->place && !S_ISDIR(entry->fs->place->mode);
}

/* NULL if none leads to it. It lasts as long as the listing. */
static const char *path_of(struct listing *listing, const struct entry *entry)
{
	const char *path = is_named(entry) ? entry->fs->place->path : entry_path(entry);

	if (is_named(entry) || (path == entry->name && !(entry->inode->head.flags & PCT_RELATIVE)))
		return path;
	return path && *path == '/' && !entry_is_deleted(entry) ? listing_strdup(listing, path) :
								  NULL;
}

/* The stored form of a path must mean the same after a reboot. */
static bool is_lasting(const char *path)
{
	return *path == '/' && !path_below(path, "/proc");
}

static void add_entry(struct act *act, const struct entry *entry, const char *path, bool by_charge)
{
	const struct user_path *place = entry->fs->place;
	/* A crawl has only the number in the directory, which says little. */
	const bool is_identified = entry->inode->id && !is_named(entry);

	if (act->job->aim == AIM_LOADED && fileset_has_users(&act->files)) {
		char *cgroup = act_user_of(act, entry);

		charges_add(&act->job->charges, act->job->count, WHOLE_FILE, cgroup);
		free(cgroup);
	}
	act->job->targets[act->job->count++] = (struct target){
		.path = path,
		.named = is_named(entry) && !place->is_linked,
		.stall_key = entry->fs->dev,
		.crawled = !entry->inode->id && entry->inode->ino,
		.trusted = place && path_below(path, place->path) ? strlen(place->path) :
								    proc_root_length(path),
		.ino = is_identified ? entry->inode->ino : 0,
		.dev = entry->inode->dev,
		.excerpt = by_charge ? charged_pages(&act->listing, entry) : NULL,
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
	struct amounts amounts;

	act_new_job(act, aim, listing->count);
	for (const struct entry *entry = listing->entries;
	     entry < listing->entries + listing->count; entry++) {
		const char *path = path_of(listing, entry);

		if (aim == AIM_SAVED && !act->files.has_paths &&
		    entry->inode->head.flags & PCT_SHMEM)
			continue;
		if (path && aim == AIM_SAVED && !is_lasting(path) && act->files.has_paths) {
			incomplete("'%s' is left out: it has no path in this mount namespace", path);
		} else if (path && (aim != AIM_SAVED || is_lasting(path))) {
			add_entry(act, entry, path, by_charge);
		} else {
			entry_amounts(listing, entry, &amounts);
			lost.pages += amounts.cached / page_size();
			lost.files++;
		}
	}
	tell_unreachable(&lost, aim);
}

static bool is_all_read(const struct listing *listing, const struct entry *entry)
{
	const struct pct_range_record *range = NULL;
	uint64_t end = 0;

	while ((range = entry_next_range(listing, entry, range)) && range->index == end &&
	       range_is_read(range))
		end += range->len;
	return end >= pages_in(entry->inode->size);
}

static void take_as_measured(struct target *target, const struct pct_inode_record *inode)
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
				  .flags = PCT_WALK_RANGES | PCT_WALK_FEW_IDS };
	const struct fileset *files = &act->files;
	struct sort_item *order;
	size_t count = 0;

	if (!walked.channel || act->job->count < FILES_FOR_A_WALK ||
	    act->job->count != act->listing.count || sieve_has_range(&files->sieve) ||
	    fileset_has_users(files))
		return;
	for (const struct user_path *place = files->places; place < files->places + files->nr_open;
	     place++)
		if (S_ISDIR(place->mode))
			listing_walk_named(&walked, place);
	order = xreallocarray(NULL, walked.count, sizeof(*order));
	for (size_t i = 0; i < walked.count; i++) {
		const struct entry *entry = &walked.entries[i];

		/*
		 * Elsewhere stat(2) has another device, and the file's other names would not be
		 * known.
		 */
		if (!entry->inode->head.flags && entry->inode->dev == entry->fs->place->dev &&
		    entry->inode->size <= files->sieve.max_size && is_all_read(&walked, entry))
			order[count++] = (struct sort_item){ .number = entry->inode->ino,
							     .index = i };
	}
	sort_by_number(order, count);
	for (size_t i = 0; count && i < act->job->count; i++) {
		const struct sort_item *item = find_number(order, count,
							   act->listing.entries[i].inode->ino);

		if (item && !strcmp(walked.entries[item->index].name, act->job->targets[i].path))
			take_as_measured(&act->job->targets[i], walked.entries[item->index].inode);
	}
	free(order);
	listing_clear(&walked);
}

static void list_cached(struct act *act)
{
	struct fileset *files = &act->files;

	files->keeps_named = !fileset_has_users(files);
	if (!files->pids.count)
		act->listing.flags |= PCT_WALK_FEW_UNPLACED;
	fileset_list_cached(files, &act->listing);
	listing_filter(&act->listing, entry_is_file, NULL);
	search_names(&act->listing, NULL, 0);
}

void act_gather(struct act *act, enum aim aim, enum gathering gathering, int argc, char **argv)
{
	struct fileset *files = &act->files;
	const bool by_charge = selector_is_set(&files->selector) && gathering != GATHER_FILES;

	act->listed = wall_time();
	files->lenient = true;
	fileset_open(files, argv + optind, argc - optind);
	if (!files->has_paths || fileset_has_users(files))
		channel_require(&files->channel);
	if (!files->has_paths || fileset_has_users(files) || channel_open(&files->channel))
		act->listing.channel = &files->channel;
	act->listing.flags = by_charge ? PCT_WALK_RANGES : 0;
	if (act->listing.channel &&
	    (gathering == GATHER_CACHED || selector_is_set(&files->selector)))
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
	if (fileset_has_users(&act->files)) {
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
