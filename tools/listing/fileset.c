// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "listing/fileset.h"
#include "listing/search.h"

#define LIST_LINES_MAX	10000000
/*
 * Of a list's directories, so many are kept open and walked. Each walk passes a whole filesystem.
 */
#define OPEN_MAX	16

const struct arg *fileset_args(struct fileset *set)
{
	const struct arg args[] = {
		{ "--files-from FILE|-", .strings = &set->lists },
		{ "-0, --null", .flag = &set->nul_ended },
		{ "--include GLOB", .strings = &set->sieve.include },
		{ "--exclude GLOB", .strings = &set->sieve.exclude },
		{ "--one-file-system", .flag = &set->one_mount },
		{ "--follow", .flag = &set->follows },
		{ "--no-follow", .flag = &set->follows_none },
		{ "--max-file-size SIZE", .size = &set->sieve.max_size },
		{ "--range FROM-TO", .text = &set->range },
		{ "-p, --pid PID", .pids = &set->pids },
		{ "--children", .flag = &set->with_children },
		{ "--cgroup PATH", .strings = &set->selector.cgroups },
		{}
	};
	static struct arg kept[ARRAY_SIZE(args)];

	return memcpy(kept, args, sizeof(args));
}

void fileset_prepare(struct fileset *set, size_t nr_paths)
{
	set->has_paths = nr_paths || set->lists.count;
	if (set->with_children && !set->pids.count)
		fail_usage("--children goes with -p");
	if (set->nul_ended && !set->lists.count)
		fail_usage("-0 goes with --files-from");
	if (set->one_mount && !set->has_paths)
		fail_usage("--one-file-system needs a path");
	if (set->follows && set->follows_none)
		fail_usage("--follow and --no-follow do not go together");
	sieve_prepare(&set->sieve, set->range);
}

bool fileset_is_narrowed(const struct fileset *set)
{
	return set->only_deleted || fileset_has_users(set) || sieve_has_globs(&set->sieve) ||
	       sieve_has_range(&set->sieve) || set->sieve.max_size != UINT64_MAX;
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
static void add_places(struct fileset *set, char *const *paths, size_t count)
{
	set->places = xreallocarray(set->places, set->nr_places + count + 1, sizeof(*set->places));
	set->nr_places += user_paths_find(set->places + set->nr_places, paths, count);
}

static void open_some_directories(struct fileset *set)
{
	for (size_t i = set->nr_open, opened = 0; i < set->nr_places && opened < OPEN_MAX; i++) {
		struct user_path place = set->places[i];

		if (!S_ISDIR(place.mode) || user_path_reopen(&place))
			continue;
		memmove(set->places + set->nr_open + 1, set->places + set->nr_open,
			(i - set->nr_open) * sizeof(place));
		set->places[set->nr_open++] = place;
		opened++;
	}
}

/* Of the given paths, the first @opened have been seen to. */
static void add_other_places(struct fileset *set, size_t opened)
{
	set->nr_open = set->nr_places;
	add_places(set, set->given.at + opened, set->given.count - opened);
	for (size_t i = 0; i < set->nr_places; i++)
		set->places[i].one_mount = set->one_mount;
	if (set->follows || (set->follows_file_links && !set->follows_none))
		fileset_follow_links(set);
	open_some_directories(set);
}

void fileset_open(struct fileset *set, char *const *paths, size_t count)
{
	const size_t opened = set->lenient && count > OPEN_MAX ? 0 : count;

	set->places = set->lenient ? xcalloc(OPEN_MAX, sizeof(*set->places)) :
				     user_paths_open(paths, count);
	set->nr_places = set->lenient ? 0 : count;
	for (size_t i = 0; set->lenient && i < opened; i++) {
		const int error = user_path_try_open(&set->places[set->nr_places], paths[i]);

		if (error)
			user_path_report_error(paths[i], error);
		else
			set->nr_places++;
	}
	for (size_t i = 0; i < count; i++)
		strlist_take(&set->given, xstrdup(paths[i]));
	for (size_t i = 0; i < set->lists.count; i++)
		read_list(&set->given, set->lists.at[i], set->nul_ended);
	add_other_places(set, opened);
}

void fileset_close(struct fileset *set)
{
	while (set->nr_open) {
		close(set->places[--set->nr_open].fd);
		set->places[set->nr_open].fd = -1;
	}
}

void fileset_reopen(struct fileset *set)
{
	while (set->nr_places)
		free(set->places[--set->nr_places].path);
	add_other_places(set, 0);
}

/* Adds to the flags what the selection needs, and finds its processes and cgroups. */
static void begin(struct fileset *set, struct listing *listing)
{
	listing->sieve = &set->sieve;
	if (sieve_has_globs(&set->sieve))
		listing->flags &= ~PCT_WALK_NO_NAMES;
	if (sieve_has_range(&set->sieve))
		listing->flags = (listing->flags | PCT_WALK_RANGES) &
				 ~(PCT_WALK_EVICTED | PCT_WALK_EMPTIED);
	if (selector_is_set(&set->selector))
		listing->flags |= PCT_WALK_CHARGES;
	selector_resolve_cgroups(&set->selector);
	if (set->pids.count)
		holders_of_processes(&set->holders, &set->channel, &set->pids, set->with_children);
}

static void select_cgroups(struct fileset *set, struct listing *listing)
{
	struct strlist tops = {};

	if (!selector_is_set(&set->selector))
		return;
	listing_select(listing, &set->selector);
	selector_roots(&set->selector, &tops);
	for (size_t i = 0; i < tops.count; i++)
		if (strcmp(tops.at[i], "/") && cgroup_cache(tops.at[i]).cached == UNKNOWN &&
		    cgroup_get_id(tops.at[i]))
			incomplete(
				"'%s' has no memory controller, so its pages are charged further up; %s",
				tops.at[i], "write +memory to its parent's cgroup.subtree_control");
	strlist_free(&tops);
}

static bool passes_without_name(const struct entry *entry, const void *data)
{
	const struct fileset *set = data;

	return (!set->only_deleted || entry_is_deleted(entry)) &&
	       entry->inode->size <= set->sieve.max_size &&
	       (!set->pids.count || holder_pid(&set->holders, entry->inode->id));
}

static bool passes_globs(const struct entry *entry, const void *sieve)
{
	return sieve_takes(sieve, entry->fs->place, entry_bare_path(entry));
}

static bool has_pages(const struct entry *entry, const void *data)
{
	const struct listing *listing = data;

	return listing->by_charge ? !!entry_next_charge(listing, entry, NULL) :
				    !!entry->inode->nrpages;
}

static void gather(struct fileset *set, struct listing *listing)
{
	const size_t walked = listing->channel ? set->nr_open : 0;
	const enum scan_scope scope = set->keeps_named ? SCAN_NAMES : SCAN_CACHED;

	if (!set->has_paths) {
		listing_walk(listing, NULL);
		set->kernel = read_kernel_cache();
	}
	for (const struct user_path *place = set->places; place < set->places + walked; place++) {
		if (set->keeps_named && !S_ISDIR(place->mode))
			scan_files(listing, place, 1, scope);
		else
			listing_walk(listing, place);
	}
	if (walked == set->nr_places)
		return;
	for (size_t i = walked; listing->channel && !set->lenient && i < set->nr_places; i++) {
		if (S_ISDIR(set->places[i].mode)) {
			note("deleted and hidden files are sought only under %d of the directories",
			     OPEN_MAX);
			break;
		}
	}
	scan_files(listing, set->places + walked, set->nr_places - walked, scope);
}

static void list_cached(struct fileset *set, struct listing *listing)
{
	gather(set, listing);
	select_cgroups(set, listing);
	if (fileset_is_narrowed(set))
		listing_filter(listing, passes_without_name, set);
	if (listing->by_charge)
		listing_filter(listing, has_pages, listing);
	if (listing->file_flags & PCT_UNPLACED) {
		if (!set->no_search)
			search_unplaced(listing);
		listing_drop_unplaced(listing, set->no_search);
	}
	if (sieve_has_globs(&set->sieve) && listing->channel) {
		if (!set->no_search)
			search_names(listing, NULL, 0);
		else if (listing->file_flags & (PCT_NAMELESS | PCT_CUT))
			incomplete(
				"files whose names the kernel has dropped match no glob; leave out --no-search");
		listing_filter(listing, passes_globs, &set->sieve);
	}
	if (!set->keeps_named &&
	    (set->nr_places > 1 || set->nr_open < set->nr_places || !listing->channel))
		listing_drop_repeats(listing);
}

void fileset_list_cached(struct fileset *set, struct listing *listing)
{
	begin(set, listing);
	list_cached(set, listing);
}

void fileset_cut(const struct fileset *set, struct listing *listing, bool keep_empty)
{
	if (!sieve_has_range(&set->sieve))
		return;
	listing_cut(listing);
	if (!keep_empty)
		listing_filter(listing, has_pages, listing);
}

void fileset_list_all(struct fileset *set, struct listing *listing, enum scan_scope scope)
{
	struct strlist held = {};

	/* What a process has open may have no page yet. */
	set->holders.paths = set->has_paths ? NULL : &held;
	begin(set, listing);
	set->holders.paths = NULL;
	if (!set->has_paths && !set->pids.count) {
		list_cached(set, listing);
		listing_filter(listing, entry_is_file, NULL);
		search_names(listing, NULL, 0);
		return;
	}
	strlist_sort(&held);
	add_places(set, held.at, held.count);
	strlist_free(&held);
	if (fileset_has_users(set))
		scope = SCAN_ALL;
	scan_files(listing, set->places, set->nr_places, scope);
	select_cgroups(set, listing);
	if (scope != SCAN_NAMES)
		listing_filter(listing, passes_without_name, set);
}
