// SPDX-License-Identifier: GPL-2.0
/* pagecachetop ls: what the cache holds. */
#include "cmd/cmd.h"
#include "source/recording/replay.h"
#include "source/walk/walk.h"

enum { FIGURE_KERNEL, FIGURE_UNACCOUNTED, FIGURE_SWAP, FIGURE_SLAB, NR_FIGURES };

/* These are never freed. */
static struct table table = { .depth = SIZE_MAX };
static struct fileset files = FILESET_EMPTY;
static struct listing listing;
static struct replay replay;
static bool of_dentries;
static struct figure figures[NR_FIGURES];

/* Returns false after printing the help. */
static bool parse(int argc, char **argv)
{
	unsigned int by = 0;
	const struct arg args[] = {
		{ "--by file|dir|mount|cgroup|container|pod|unit|label|node", "what to add up in one row",
		  .choice = &by },
		{ "--depth N", "with --by dir or cgroup, go at most N levels down",
		  .count = &table.depth, .max = SIZE_MAX - 1 },
		{ "--dentries", "list the directories that hold the cached names",
		  .flag = &of_dentries },
		{ "--deleted", "only files that are deleted", .flag = &files.filter.only_deleted },
		{ "--no-search", "read no directories to find reclaimed file names",
		  .flag = &listing.no_search },
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop ls [OPTIONS] [PATH...]\n"
		"List what is cached at or under the paths, or on the whole machine.",
		.tables = { args, fileset_args(&files), selector_args(&files.filter.selector),
			    replay_args(&replay), table_args(&table) },
	};

	if (!parse_args(argc, argv, &syntax)) {
		table_help(ls_views, count_views(ls_views),
			   "With --dentries: dentries negative slab dir\n\nExamples:\n"
			   "  sudo pagecachetop ls --by dir --depth 2 /var\n"
			   "  sudo pagecachetop ls --unit postgresql -o +dirty");
		return false;
	}
	if (table.depth != SIZE_MAX && !(ls_views[by].by & (BY_DIR | BY_CGROUP)))
		fail_usage("--depth goes with --by dir or --by cgroup");
	fileset_prepare(&files, argc - optind);
	if (of_dentries && (by || replay_is_wanted(&replay) || filter_is_narrow(&files.filter) ||
			    files.lists.count || files.follows))
		fail_usage("--dentries takes only paths, --one-file-system and the output options");
	table_choose(&table, of_dentries ? &dentries_view : &ls_views[by]);
	return true;
}

static struct source *open_source(char *const *paths, size_t count)
{
	/* The total of a path needs no names, and searching for them can be slow. */
	const bool only_sums = table.view->by == BY_DIR && !table.depth && files.has_paths;

	if (!replay_is_wanted(&replay)) {
		fileset_open(&files, paths, count);
		return fileset_as_source(&files, &listing,
					 table.needs & ~(only_sums ? NEED_PATH : 0));
	}
	if (files.follows)
		fail_usage("--follow does not go with --from, as a recording has no links");
	if (files.lists.count || files.one_mount || files.filter.pids.count ||
	    filter_has_range(&files.filter))
		fail_usage("--files-from, --one-file-system, --range and -p do not go with --from");
	for (size_t i = 0; i < count; i++)
		strlist_take(&files.filter.paths, xstrdup(paths[i]));
	replay.collector.source.filter = &files.filter;
	return replay_contents(&replay, table.needs);
}

static void compare_with_kernel(struct report *report, const struct interval *interval)
{
	figures[FIGURE_KERNEL] = (struct figure){
		"kernel", "Buffers + Cached + SwapCached of /proc/meminfo",
		interval->kernel.total };
	figures[FIGURE_UNACCOUNTED] = (struct figure){
		"unaccounted", "the kernel's figure, less the pages of all files",
		interval->kernel.total - interval->walked };
	figures[FIGURE_SWAP] = (struct figure){
		"swap_cache", "the part of the kernel's figure that belongs to no file",
		interval->kernel.swap };
	figures[FIGURE_SLAB] = (struct figure){
		"kernel_slab", "SReclaimable, which free counts as cache too", interval->kernel.slab,
		FIGURE_BYTES, interval->kernel.slab == UNKNOWN };
	report->figures = figures;
	report->nr_figures = NR_FIGURES;
}

static void write_footer(struct output *out, const struct report *report)
{
	const int64_t kernel = figures[FIGURE_KERNEL].value, swap = figures[FIGURE_SWAP].value;
	const int64_t rest = figures[FIGURE_UNACCOUNTED].value;
	const uint64_t count = report->total.files;
	char size[NUMBER_MAX], when[TIMESTAMP_MAX];

	output_printf(out, "Total: %s in %" PRIu64 " file%s%s\n",
		      format_bytes(size, report->total.cached, table.bytes), count,
		      count == 1 ? "" : "s", is_complete() ? "" : " (incomplete)");
	if (report->time)
		output_printf(out, "As of %s\n", format_timestamp(when, report->time));
	if (!kernel || filter_is_narrow(&files.filter))
		return;
	output_printf(out, "Kernel: %s in /proc/meminfo\n",
		      format_bytes(size, kernel, table.bytes));
	output_printf(out, "Unaccounted: %s%s (%.2f%%)", rest < 0 ? "-" : "",
		      format_bytes(size, llabs(rest), table.bytes), 100.0 * rest / kernel);
	if (swap)
		output_printf(out, "; the swap cache, which belongs to no file, holds %s",
			      format_bytes(size, swap, table.bytes));
	output_char(out, '\n');
	if (!figures[FIGURE_SLAB].unknown)
		output_printf(out, "Slab: %s more in free's buff/cache; see ls --dentries\n",
			      format_bytes(size, figures[FIGURE_SLAB].value, table.bytes));
}

int cmd_ls(int argc, char **argv)
{
	static struct query query;
	struct source *source;

	if (!parse(argc, argv))
		return STATUS_DONE;
	if (of_dentries)
		return list_dentries(&table, argv + optind, argc - optind, files.one_mount);
	source = open_source(argv + optind, argc - optind);
	query_run(&query, source, &table, (struct focus){});
	if (!files.has_paths)
		compare_with_kernel(&query.report, &source->interval);
	if (table.format == FORMAT_TABLE)
		query.report.append = write_footer;
	report_print(&query.report, STDOUT_FILENO);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
