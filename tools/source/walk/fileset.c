// SPDX-License-Identifier: GPL-2.0
#include "source/walk/walk.h"

#define LIST_LINES_MAX	10000000
/* How many directories of a list are kept open and walked. Each walk visits a whole filesystem. */
#define OPEN_MAX	16

const struct arg *fileset_args(struct fileset *set)
{
	struct filter *filter = &set->filter;
	const struct arg args[] = {
		{ "--files-from FILE|-", "read more paths from this file, one on each line",
		  .strings = &set->lists },
		{ "-0, --null", "those paths end with NUL, as from find -print0",
		  .flag = &set->nul_ended },
		{ "--include GLOB", "only files whose name or path matches",
		  .strings = &filter->include },
		{ "--exclude GLOB", "leave out files and directories that match",
		  .strings = &filter->exclude },
		{ "--one-file-system", "leave out what is mounted below the paths",
		  .flag = &set->one_mount },
		{ "--follow", "follow symbolic links, also to directories", .flag = &set->follows },
		{ "--no-follow", "ignore symbolic links below the paths",
		  .flag = &set->follows_none },
		{ "--max-file-size SIZE", "leave out larger files", .size = &filter->max_size },
		{ "--range FROM-TO", "only this part of each file, as 1M-2G",
		  .text = &filter->range_text },
		{ "-p, --pid PID", "only files that this process has open or mapped",
		  .pids = &filter->pids },
		{ "--children", "with -p, also those of its descendants",
		  .flag = &filter->with_children },
		{ "--cgroup PATH", "only pages charged to this cgroup or below it",
		  .strings = &filter->selector.cgroups },
		{}
	};

	return static_copy(args);
}

void fileset_prepare(struct fileset *set, size_t nr_paths)
{
	set->has_paths = nr_paths || set->lists.count;
	filter_prepare(&set->filter);
	if (set->nul_ended && !set->lists.count)
		fail_usage("-0 goes with --files-from");
	if (set->one_mount && !set->has_paths)
		fail_usage("--one-file-system needs a path");
	if (set->follows && set->follows_none)
		fail_usage("--follow and --no-follow do not go together");
}

static void read_list(struct strlist *paths, const char *list, bool nul_ended)
{
	struct lines lines;
	const char *line;

	lines_open(&lines, list, nul_ended ? '\0' : '\n');
	lines.about_nul = "; if those end the paths, add -0";
	while ((line = lines_next(&lines))) {
		if (lines.number > LIST_LINES_MAX)
			lines_fail(&lines, "a list may have %d lines; give directories",
				   LIST_LINES_MAX);
		if (*line)
			strlist_take(paths, xstrdup(line));
	}
	lines_close(&lines);
}

/* They stay closed. */
static void add_upaths(struct fileset *set, char *const *paths, size_t count)
{
	set->upaths = xreallocarray(set->upaths, set->nr_upaths + count + 1, sizeof(*set->upaths));
	set->nr_upaths += user_paths_find(set->upaths + set->nr_upaths, paths, count);
}

static void open_some_directories(struct fileset *set)
{
	for (size_t i = set->nr_open, opened = 0; i < set->nr_upaths && opened < OPEN_MAX; i++) {
		struct user_path upath = set->upaths[i];

		if (!S_ISDIR(upath.mode) || user_path_reopen(&upath))
			continue;
		memmove(set->upaths + set->nr_open + 1, set->upaths + set->nr_open,
			(i - set->nr_open) * sizeof(upath));
		set->upaths[set->nr_open++] = upath;
		opened++;
	}
}

/* The first @opened of the given paths have been handled already. */
static void add_other_upaths(struct fileset *set, size_t opened)
{
	set->nr_open = set->nr_upaths;
	add_upaths(set, set->filter.paths.at + opened, set->filter.paths.count - opened);
	for (size_t i = 0; i < set->nr_upaths; i++)
		set->upaths[i].one_mount = set->one_mount;
	if (set->follows || (set->follows_file_links && !set->follows_none))
		fileset_follow_links(set);
	open_some_directories(set);
}

void fileset_open(struct fileset *set, char *const *paths, size_t count)
{
	const size_t opened = set->lenient && count > OPEN_MAX ? 0 : count;

	set->upaths = set->lenient ? xcalloc(OPEN_MAX, sizeof(*set->upaths)) :
				     user_paths_open(paths, count);
	set->nr_upaths = set->lenient ? 0 : count;
	for (size_t i = 0; set->lenient && i < opened; i++) {
		const int error = user_path_try_open(&set->upaths[set->nr_upaths], paths[i]);

		if (error)
			user_path_report_error(paths[i], error);
		else
			set->nr_upaths++;
	}
	for (size_t i = 0; i < count; i++)
		strlist_take(&set->filter.paths, xstrdup(paths[i]));
	for (size_t i = 0; i < set->lists.count; i++)
		read_list(&set->filter.paths, set->lists.at[i], set->nul_ended);
	add_other_upaths(set, opened);
}

void fileset_close(struct fileset *set)
{
	while (set->nr_open) {
		close(set->upaths[--set->nr_open].fd);
		set->upaths[set->nr_open].fd = -1;
	}
}

void fileset_reopen(struct fileset *set)
{
	while (set->nr_upaths)
		free(set->upaths[--set->nr_upaths].path);
	add_other_upaths(set, 0);
}

/* Adds to the flags what the filter needs, and finds its processes and cgroups. */
static void begin(struct fileset *set, struct listing *listing)
{
	struct filter *filter = &set->filter;

	listing->source.filter = filter;
	if (filter_has_globs(filter))
		listing->flags &= ~PCT_WALK_NO_NAMES;
	if (filter_has_range(filter))
		listing->flags = (listing->flags | PCT_WALK_RANGES) &
				 ~(PCT_WALK_EVICTED | PCT_WALK_EMPTIED);
	if (selector_is_set(&filter->selector))
		listing->flags |= PCT_WALK_CHARGES;
	selector_resolve_cgroups(&filter->selector);
	if (filter->pids.count)
		holders_of_processes(&listing->holders, &set->channel, filter);
}

static void select_cgroups(struct listing *listing)
{
	struct selector *selector = &listing->source.filter->selector;
	struct strlist removed = {}, tops = {};

	if (!selector_is_set(selector))
		return;
	listing_removed_cgroups(listing, &removed);
	selector_resolve_names(selector, &removed);
	listing_match_cgroups(listing);
	selector_roots(selector, &tops);
	for (size_t i = 0; i < tops.count; i++)
		if (strcmp(tops.at[i], "/") && cgroup_cache(tops.at[i]).cached == UNKNOWN &&
		    cgroup_get_id(tops.at[i]))
			incomplete("'%s' has no memory controller, so its pages are charged further up; %s",
				   tops.at[i],
				   "write +memory to its parent's cgroup.subtree_control");
	strlist_free(&removed);
	strlist_free(&tops);
}

static bool passes_without_name(const struct listed_file *listed, const void *data)
{
	const struct listing *listing = data;
	const struct filter *filter = listing->source.filter;

	return (!filter->only_deleted || listed->file.flags & PCT_DELETED) &&
	       listed->file.size <= filter->max_size &&
	       (!filter->pids.count || hashmap_find(&listing->holders.pids, listed->file.id));
}

static bool passes_globs(const struct listed_file *listed, const void *filter)
{
	const struct file *file = &listed->file;

	return filter_globs(filter, file->fs->upath, listed_path(file, file->flags & ~PCT_DELETED));
}

static bool has_pages(const struct listed_file *listed, const void *listing)
{
	return listed_bytes(listing, listed);
}

static void gather(struct fileset *set, struct listing *listing)
{
	const size_t walked = listing->channel ? set->nr_open : 0;
	const enum scan_scope scope = set->keeps_named ? SCAN_NAMES : SCAN_CACHED;

	if (!set->has_paths) {
		listing_walk(listing, NULL);
		listing->source.interval.kernel = read_kernel_cache();
	}
	for (const struct user_path *upath = set->upaths; upath < set->upaths + walked; upath++) {
		if (set->keeps_named && !S_ISDIR(upath->mode))
			scan_files(listing, upath, 1, scope);
		else
			listing_walk(listing, upath);
	}
	if (walked == set->nr_upaths)
		return;
	for (size_t i = walked; listing->channel && !set->lenient && i < set->nr_upaths; i++) {
		if (S_ISDIR(set->upaths[i].mode)) {
			note("deleted and hidden files are listed only for the first %d directories",
			     OPEN_MAX);
			break;
		}
	}
	scan_files(listing, set->upaths + walked, set->nr_upaths - walked, scope);
}

static void list_cached(struct fileset *set, struct listing *listing)
{
	gather(set, listing);
	select_cgroups(listing);
	if (filter_is_narrow(&set->filter))
		listing_filter(listing, passes_without_name, listing);
	if (listing->by_cgroup)
		listing_filter(listing, has_pages, listing);
	if (listing->file_flags & PCT_UNPLACED) {
		if (!listing->no_search)
			listing_search_unplaced(listing);
		listing_drop_unplaced(listing);
	}
	if (filter_has_globs(&set->filter) && listing->channel) {
		if (!listing->no_search)
			listing_search_names(listing, NULL, 0);
		else if (listing->file_flags & (PCT_NAMELESS | PCT_TRUNCATED))
			incomplete("files whose names the kernel has reclaimed match no glob; %s",
				   "leave out --no-search");
		listing_filter(listing, passes_globs, &set->filter);
	}
	if (!set->keeps_named &&
	    (set->nr_upaths > 1 || set->nr_open < set->nr_upaths || !listing->channel))
		listing_drop_repeats(listing);
}

void fileset_list_cached(struct fileset *set, struct listing *listing)
{
	begin(set, listing);
	list_cached(set, listing);
}

void fileset_list_all(struct fileset *set, struct listing *listing, enum scan_scope scope)
{
	struct strlist held = {};

	/* What a process has open may have no page yet. */
	listing->holders.paths = set->has_paths ? NULL : &held;
	begin(set, listing);
	listing->holders.paths = NULL;
	if (!set->has_paths && !set->filter.pids.count) {
		list_cached(set, listing);
		listing_filter(listing, listed_is_file, NULL);
		listing_search_names(listing, NULL, 0);
		return;
	}
	strlist_sort(&held);
	add_upaths(set, held.at, held.count);
	strlist_free(&held);
	if (filter_has_users(&set->filter))
		scope = SCAN_ALL;
	scan_files(listing, set->upaths, set->nr_upaths, scope);
	select_cgroups(listing);
	if (scope != SCAN_NAMES)
		listing_filter(listing, passes_without_name, listing);
}
