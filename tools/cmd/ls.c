// SPDX-License-Identifier: GPL-2.0
/* What the cache holds. */
#include <string.h>

#include "cmd/commands.h"
#include "cmd/ls.h"
#include "listing/file-scan.h"
#include "listing/search.h"
#include "sys/meminfo.h"

#define LS_VIEW(row, shown, others, newer)						\
	{ .name = "ls_" #row, .columns = "cached,size,cached_ratio," shown #row,		\
	  .more = "dirty,writeback,mapped" others, .sort = "cached", .totals = "cached,files",	\
	  .later = "locked,active" newer, .labels = #row }

const struct view ls_views[NR_LS_VIEWS] = {
	[BY_FILE] = LS_VIEW(file, "", ",files,dev,ino,fstype,holder,charged_to",
			    ",evicted" WORKLOAD_COLUMNS),
	[BY_DIR] = LS_VIEW(dir, "files,", "", ",evicted"),
	[BY_MOUNT] = LS_VIEW(mount, "files,", ",dev,fstype", ",evicted"),
	[BY_CGROUP] = LS_VIEW(cgroup, "files,", "", WORKLOAD_COLUMNS),
	[BY_CONTAINER] = LS_VIEW(container, "files,pod,", "", ""),
	[BY_POD] = LS_VIEW(pod, "files,", "", ""),
	[BY_UNIT] = LS_VIEW(unit, "files,", "", ""),
};

/* Returns false if it was help that was wanted. */
static bool parse(struct ls *ls, int argc, char **argv)
{
	const struct arg args[] = {
		{ "--depth N", "with --by dir or cgroup, at most N levels down", .count = &ls->depth,
		  .max = SIZE_MAX - 1 },
		{ "-p, --pid PID", "only files that it has open or mapped", .pids = &ls->pids },
		{ "--children", "and those of its descendants", .flag = &ls->with_children },
		{ "--deleted", "only files that are deleted", .flag = &ls->only_deleted },
		{ "--no-search", "read no directory to find dropped names", .flag = &ls->no_search },
		{ "--cgroup PATH", "only pages charged there or below", .words = &ls->selector.cgroups },
		{}
	};
	const struct arg grouping[] = {
		{ "--by file|dir|mount|cgroup|container|pod|unit", .choice = &ls->by },
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop ls [OPTIONS] [PATH...]\n"
		"List what is cached at or under the paths, or on the whole machine.",
		.tables = { args, selector_args(&ls->selector), grouping, table_args(&ls->table) },
	};

	if (!parse_args(argc, argv, &syntax)) {
		table_help(ls_views, NR_LS_VIEWS, "Examples:\n"
			   "  sudo pagecachetop ls --by dir --depth 2 /var\n"
			   "  sudo pagecachetop ls --unit postgresql -o +dirty");
		return false;
	}
	if (ls->depth != SIZE_MAX && ls->by != BY_DIR && ls->by != BY_CGROUP)
		fail_usage("--depth goes with --by dir or --by cgroup");
	if (ls->with_children && !ls->pids.count)
		fail_usage("--children goes with -p");
	table_choose(&ls->table, &ls_views[ls->by]);
	return true;
}

/* Asks for no more than the result needs. */
static void plan(struct ls *ls)
{
	const struct table *table = &ls->table;
	struct listing *listing = &ls->listing;
	const bool selects = selector_is_set(&ls->selector);
	const bool by_charge = selects || ls->by >= BY_CGROUP;

	if (!ls->nr_places || by_charge || ls->pids.count || ls->only_deleted) {
		channel_require(&ls->channel);
		listing->channel = &ls->channel;
	} else {
		listing->channel = channel_or_scan(&ls->channel);
	}
	selector_resolve_cgroups(&ls->selector);
	if (table_uses(table, "cached_ratio"))
		listing->flags |= PCT_WALK_ENDS;
	if (by_charge || table_uses_workloads(table) || table_uses(table, "dirty") ||
	    table_uses(table, "writeback") || table_uses(table, "mapped") ||
	    table_uses(table, "charged_to") ||
	    table_uses(table, "locked") || table_uses(table, "active") || table_uses(table, "evicted"))
		listing->flags |= PCT_WALK_CHARGES;
	if (table_uses(table, "evicted") && !selects)
		listing->flags |= PCT_WALK_EVICTED | (table->all_columns ? 0 : PCT_WALK_EMPTIED);
	if (!shows_files(ls) && !needs_directories(ls))
		listing->flags |= PCT_WALK_NO_NAMES;
	if (ls->nr_places <= 1 && !ls->pids.count)
		listing->flags |= PCT_WALK_FEW_IDS;
	if (!ls->no_search && !ls->pids.count && !ls->only_deleted)
		listing->flags |= PCT_WALK_FEW_UNPLACED;
	listing->describe_filesystems = ls->by == BY_MOUNT || table_uses(table, "dev") ||
					table_uses(table, "fstype");
}

static bool passes_filters(const struct entry *entry, const void *data)
{
	const struct ls *ls = data;

	return (!ls->only_deleted || is_deleted(entry)) &&
	       (!ls->pids.count || holder_pid(&ls->holders, entry->inode->id)) &&
	       (!ls->listing.by_charge || entry_next_charge(&ls->listing, entry, NULL));
}

static void compare_with_kernel(struct ls *ls)
{
	struct kernel_cache kernel = read_kernel_cache();

	ls->figures[FIGURE_KERNEL] = (struct figure){
		"kernel", "Buffers + Cached + SwapCached of /proc/meminfo", kernel.total };
	ls->figures[FIGURE_UNACCOUNTED] = (struct figure){
		"unaccounted", "the kernel's figure, less the pages of all files",
		kernel.total - ls->listing.walked_pages * page_size() };
	ls->figures[FIGURE_SWAP] = (struct figure){
		"swap_cache", "the part of the kernel's figure that belongs to no file", kernel.swap };
	ls->report.figures = ls->figures;
	ls->report.nr_figures = NR_FIGURES;
}

static void select_cgroups(struct ls *ls)
{
	struct words tops = {};

	listing_select(&ls->listing, &ls->selector);
	selector_tops(&ls->selector, &tops);
	for (size_t i = 0; i < tops.count; i++)
		if (strcmp(tops.at[i], "/") && cgroup_cache(tops.at[i]).cached == UNKNOWN &&
		    cgroup_number(tops.at[i]))
			incomplete("%s has no memory controller, so its pages are charged further up; %s",
				   tops.at[i], "write +memory to its parent's cgroup.subtree_control");
	words_free(&tops);
}

static void measure(struct ls *ls)
{
	struct listing *listing = &ls->listing;
	struct amounts total;

	if (ls->pids.count)
		holders_of_processes(&ls->holders, &ls->channel, &ls->pids, ls->with_children);
	if (!ls->nr_places) {
		listing_walk(listing, NULL);
		compare_with_kernel(ls);
	}
	for (size_t i = 0; i < ls->nr_places && listing->channel; i++)
		listing_walk(listing, &ls->places[i]);
	if (!listing->channel)
		scan_files(listing, ls->places, ls->nr_places, SCAN_CACHED);
	if (selector_is_set(&ls->selector))
		select_cgroups(ls);
	if (is_filtered(ls))
		listing_filter(listing, passes_filters, ls);
	if (listing->file_flags & PCT_UNPLACED) {
		if (!ls->no_search)
			search_unplaced(listing);
		listing_drop_unplaced(listing, ls->no_search);
	}
	if (ls->nr_places > 1 || !listing->channel)
		listing_drop_repeats(listing);
	listing_total(listing, &total);
	row_set_amounts(&ls->report.total, &total);
}

int cmd_ls(int argc, char **argv)
{
	/* Static, as the listing is left for exit to free. */
	static struct ls ls = { .depth = SIZE_MAX };

	if (!parse(&ls, argc, argv))
		return STATUS_DONE;
	ls.nr_places = argc - optind;
	ls.places = user_paths_open(argv + optind, ls.nr_places);
	plan(&ls);
	measure(&ls);
	ls_print(&ls);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
