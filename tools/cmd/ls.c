// SPDX-License-Identifier: GPL-2.0
/* What the cache holds. */
#include "cmd/commands.h"
#include "cmd/ls.h"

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
	const struct arg args[] = { { "--depth N", "with --by dir or cgroup, at most N levels down",
				      .count = &ls->depth, .max = SIZE_MAX - 1 },
				    { "--deleted", "only files that are deleted",
				      .flag = &ls->files.only_deleted },
				    { "--no-search", "read no directory to find dropped names",
				      .flag = &ls->files.no_search },
				    {} };
	const struct arg grouping[] = {
		{ "--by file|dir|mount|cgroup|container|pod|unit", .choice = &ls->by },
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop ls [OPTIONS] [PATH...]\n"
		"List what is cached at or under the paths, or on the whole machine.",
		.tables = { args, fileset_args(&ls->files), selector_args(&ls->files.selector),
			    grouping, replay_args(&ls->replay), table_args(&ls->table) },
	};

	if (!parse_args(argc, argv, &syntax)) {
		table_help(ls_views, NR_LS_VIEWS, "Examples:\n"
			   "  sudo pagecachetop ls --by dir --depth 2 /var\n"
			   "  sudo pagecachetop ls --unit postgresql -o +dirty");
		return false;
	}
	if (ls->depth != SIZE_MAX && ls->by != BY_DIR && ls->by != BY_CGROUP)
		fail_usage("--depth goes with --by dir or --by cgroup");
	if (ls->files.follows && replay_is_wanted(&ls->replay))
		fail_usage("--follow does not go with --from, as a recording has no links");
	fileset_prepare(&ls->files, argc - optind);
	table_choose(&ls->table, &ls_views[ls->by]);
	return true;
}

/* Asks for no more than the result needs. */
static void plan(struct ls *ls)
{
	const struct table *table = &ls->table;
	struct listing *listing = &ls->listing;
	struct fileset *files = &ls->files;
	const bool selects = selector_is_set(&files->selector);
	const bool by_charge = selects || ls->by >= BY_CGROUP;

	if (!files->has_paths || by_charge || files->pids.count || files->only_deleted) {
		channel_require(&files->channel);
		listing->channel = &files->channel;
	} else {
		listing->channel = channel_or_scan(&files->channel);
	}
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
	if (files->nr_places <= 1 && files->nr_open == files->nr_places && !files->pids.count)
		listing->flags |= PCT_WALK_FEW_IDS;
	if (!files->no_search && !files->pids.count && !files->only_deleted)
		listing->flags |= PCT_WALK_FEW_UNPLACED;
	listing->describe_filesystems = ls->by == BY_MOUNT || table_uses(table, "dev") ||
					table_uses(table, "fstype");
}

static void compare_with_kernel(struct ls *ls)
{
	const struct kernel_cache kernel = ls->files.kernel;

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

static void measure(struct ls *ls, char *const *paths, size_t count)
{
	struct listing *listing = &ls->listing;
	struct amounts total;

	if (replay_is_wanted(&ls->replay)) {
		ls->report.time = replay_list(&ls->replay, &ls->files, paths, count, listing);
	} else {
		fileset_open(&ls->files, paths, count);
		plan(ls);
		fileset_list_cached(&ls->files, listing);
		fileset_cut(&ls->files, listing, false);
	}
	if (!ls->files.has_paths)
		compare_with_kernel(ls);
	/* CSV has no total. */
	if (ls->table.format == FORMAT_CSV)
		return;
	listing_total(listing, &total);
	row_set_amounts(&ls->report.total, &total);
}

int cmd_ls(int argc, char **argv)
{
	/* Static, as the listing is left for exit to free. */
	static struct ls ls = { .depth = SIZE_MAX, .files = FILESET_EMPTY };

	if (!parse(&ls, argc, argv))
		return STATUS_DONE;
	measure(&ls, argv + optind, argc - optind);
	ls_print(&ls);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
