// SPDX-License-Identifier: GPL-2.0
/* What the cache holds. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "cmd/commands.h"
#include "listing/file-scan.h"
#include "listing/holders.h"
#include "listing/search.h"
#include "report/report.h"
#include "sys/cgroups.h"
#include "sys/meminfo.h"
#include "views/rollup.h"

enum grouping { BY_FILE, BY_DIR, BY_MOUNT, BY_CGROUP };
enum { FIGURE_KERNEL, FIGURE_UNACCOUNTED, FIGURE_SWAP, NR_FIGURES };

#define LS_VIEW(row, shown, others, newer)						\
	{ .name = "ls_" #row, .columns = "cached,size,cached_ratio," shown #row,		\
	  .more = "dirty,writeback,mapped" others, .sort = "cached", .totals = "cached,files",	\
	  .later = "locked,active" newer, .labels = #row }

const struct view ls_views[NR_LS_VIEWS] = {
	[BY_FILE] = LS_VIEW(file, "", ",files,dev,ino,fstype,holder,charged_to", ",evicted"),
	[BY_DIR] = LS_VIEW(dir, "files,", "", ",evicted"),
	[BY_MOUNT] = LS_VIEW(mount, "files,", ",dev,fstype", ",evicted"),
	[BY_CGROUP] = LS_VIEW(cgroup, "files,", "", ""),
};

struct ls {
	struct report report;		/* first, so that the footer can get back here */
	struct table table;
	enum grouping by;
	uint64_t depth;
	const char *cgroup;
	pid_t pid;
	bool only_deleted, no_search;
	struct user_path *places;
	size_t nr_places;

	struct channel channel;
	struct listing listing;
	struct figure figures[NR_FIGURES];
	struct holders holders;

	/* Which texts file_row() fills in; they are not free. */
	bool with_file, with_holder, with_charged_to, holder_in_file;
	struct row row;
	char *text;
};

/* Returns false if it was help that was wanted. */
static bool parse(struct ls *ls, int argc, char **argv)
{
	const struct arg args[] = {
		{ "--by file|dir|mount|cgroup", "what a row is", .choice = &ls->by },
		{ "--depth N", "with --by dir, at most N levels down", .count = &ls->depth,
		  .max = SIZE_MAX - 1 },
		{ "--cgroup PATH", "only pages charged there or below", .text = &ls->cgroup },
		{ "-p, --pid PID", "only files that it has open or mapped", .pid = &ls->pid },
		{ "--deleted", "only files that are deleted", .flag = &ls->only_deleted },
		{ "--no-search", "read no directory to find dropped names", .flag = &ls->no_search },
		{}
	};
	const struct syntax syntax = {
		"Usage: pagecachetop ls [OPTIONS] [PATH...]\n"
		"List what is cached at or under the paths, or on the whole machine.",
		.tables = { args, table_args(&ls->table) },
	};

	if (!parse_args(argc, argv, &syntax)) {
		table_help(ls_views, NR_LS_VIEWS, "Examples:\n"
			   "  sudo pagecachetop ls --by dir --depth 2 /var\n"
			   "  sudo pagecachetop ls --cgroup /system.slice/postgresql.service -o +dirty");
		return false;
	}
	if (ls->depth != SIZE_MAX && ls->by != BY_DIR)
		fail_usage("--depth goes with --by dir");
	table_choose(&ls->table, &ls_views[ls->by]);
	return true;
}

static bool shows_files(const struct ls *ls)
{
	return ls->by == BY_FILE &&
	       (table_uses(&ls->table, "file") || ls->table.format == FORMAT_PROMETHEUS);
}

static bool needs_directories(const struct ls *ls)
{
	return ls->by == BY_DIR && (ls->depth || !ls->nr_places);
}

/* Asks for no more than the result needs. */
static void plan(struct ls *ls)
{
	const struct table *table = &ls->table;
	struct listing *listing = &ls->listing;
	bool by_charge = ls->cgroup || ls->by == BY_CGROUP;

	if (!ls->nr_places || by_charge || ls->pid || ls->only_deleted) {
		channel_require(&ls->channel);
		listing->channel = &ls->channel;
	} else {
		listing->channel = channel_or_scan(&ls->channel);
	}
	if (ls->cgroup)
		listing->cgroup = cgroup_name(ls->cgroup);
	if (ls->cgroup && strcmp(listing->cgroup, "/") &&
	    cgroup_cache(listing->cgroup).cached == UNKNOWN)
		incomplete("%s has no memory controller, so its pages are charged further up; %s",
			   listing->cgroup, "write +memory to its parent's cgroup.subtree_control");
	if (table_uses(table, "cached_ratio"))
		listing->flags |= PCT_WALK_ENDS;
	if (by_charge || table_uses(table, "dirty") || table_uses(table, "writeback") ||
	    table_uses(table, "mapped") || table_uses(table, "charged_to") ||
	    table_uses(table, "locked") || table_uses(table, "active") || table_uses(table, "evicted"))
		listing->flags |= PCT_WALK_CHARGES;
	if (table_uses(table, "evicted") && !ls->cgroup)
		listing->flags |= PCT_WALK_EVICTED | (table->all_columns ? 0 : PCT_WALK_EMPTIED);
	if (!shows_files(ls) && !needs_directories(ls))
		listing->flags |= PCT_WALK_NO_NAMES;
	if (ls->nr_places <= 1 && !ls->pid)
		listing->flags |= PCT_WALK_FEW_IDS;
	if (!ls->no_search && !ls->pid && !ls->only_deleted)
		listing->flags |= PCT_WALK_FEW_UNPLACED;
	listing->describe_filesystems = ls->by == BY_MOUNT || table_uses(table, "dev") ||
					table_uses(table, "fstype");
}

static bool is_deleted(const struct entry *entry)
{
	return entry->inode->head.flags & PCT_DELETED;
}

static bool passes_filters(const struct entry *entry, const void *data)
{
	const struct ls *ls = data;

	return (!ls->only_deleted || is_deleted(entry)) &&
	       (!ls->pid || holder_pid(&ls->holders, entry->inode->id)) &&
	       (!ls->cgroup || entry_next_charge(&ls->listing, entry, NULL));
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

static void measure(struct ls *ls)
{
	struct listing *listing = &ls->listing;
	struct amounts total;

	if (ls->pid)
		holders_of_process(&ls->holders, &ls->channel, ls->pid);
	if (!ls->nr_places) {
		listing_walk(listing, NULL);
		compare_with_kernel(ls);
	}
	for (size_t i = 0; i < ls->nr_places && listing->channel; i++)
		listing_walk(listing, &ls->places[i]);
	if (!listing->channel)
		scan_files(listing, ls->places, ls->nr_places, SCAN_CACHED);
	if (ls->only_deleted || ls->pid || ls->cgroup)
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

static __noinline void add_holder(struct ls *ls, const struct entry *entry, struct row *row)
{
	row->holder = is_deleted(entry) ? holder_name(&ls->holders, entry->inode->id) : NULL;
	if (row->holder && row->file && ls->holder_in_file) {
		free(ls->text);
		ls->text = xasprintf("%s, held by %s", row->file, row->holder);
		row->file = ls->text;
	}
}

static const struct row *file_row(void *data, size_t index)
{
	struct ls *ls = data;
	const struct entry *entry = &ls->listing.entries[index];
	struct row *row = &ls->row;
	struct amounts amounts;

	entry_amounts(&ls->listing, entry, &amounts);
	row_set_amounts(row, &amounts);
	row->dev = entry->inode->dev;
	row->ino = entry->inode->ino;
	row->fstype = entry->fs->type;
	if (ls->with_charged_to)
		row->charged_to = entry_charged_to(&ls->listing, entry);
	if (ls->with_file)
		row->file = entry_path(entry);
	if (ls->with_holder)
		add_holder(ls, entry, row);
	return row;
}

static uint64_t file_pages(void *data, size_t index)
{
	return ((const struct ls *)data)->listing.entries[index].inode->nrpages;
}

/* Finds names and holders: of the rows in @which, or of all. */
static void describe_files(struct ls *ls, const struct sort_item *which, size_t count)
{
	bool wants_holder = table_uses(&ls->table, "holder");

	ls->with_charged_to = table_uses(&ls->table, "charged_to");
	ls->with_file = shows_files(ls);
	if (ls->with_file && ls->listing.channel && !ls->no_search)
		search_names(&ls->listing, which, count);

	ls->holder_in_file = ls->with_file && !wants_holder && !ls->table.no_headings &&
			     ls->table.format == FORMAT_TABLE;
	for (size_t i = 0; (wants_holder || ls->holder_in_file) && i < count; i++)
		ls->with_holder |= is_deleted(&ls->listing.entries[which ? which[i].index : i]);
	if (ls->with_holder && !ls->pid)
		holders_of_deleted(&ls->holders, &ls->channel);
}

static void list_files(struct ls *ls)
{
	struct report *report = &ls->report;

	report->count = ls->listing.count;
	report->make_row = file_row;
	if (!ls->cgroup && !strcmp(ls->table.sort->name, "cached"))
		report->amount = file_pages;
	report->data = ls;
	if (column_is_text(ls->table.sort)) {
		describe_files(ls, NULL, report->count);
	} else {
		report_sort(report);
		describe_files(ls, report->order, report->shown);
	}
	report_print(report, STDOUT_FILENO);
}

static void list_groups(struct ls *ls)
{
	struct rollup rollup = {};

	if (needs_directories(ls) && ls->listing.channel && !ls->no_search)
		search_names(&ls->listing, NULL, 0);
	if (ls->by == BY_DIR)
		rollup_by_dir(&rollup, &ls->listing, ls->depth);
	else if (ls->by == BY_MOUNT)
		rollup_by_mount(&rollup, &ls->listing);
	else
		rollup_by_cgroup(&rollup, &ls->listing);
	ls->report.count = rollup.count;
	ls->report.make_row = rollup_row;
	ls->report.data = &rollup;
	report_print(&ls->report, STDOUT_FILENO);
	rollup_free(&rollup);
}

static void write_footer(struct output *out, const struct report *report)
{
	const struct ls *ls = (const struct ls *)report;
	int64_t kernel = ls->figures[FIGURE_KERNEL].value, swap = ls->figures[FIGURE_SWAP].value;
	int64_t rest = ls->figures[FIGURE_UNACCOUNTED].value;
	uint64_t files = report->total.files;
	bool bytes = ls->table.bytes;
	char size[NUMBER_MAX];

	output_printf(out, "Total: %s in %" PRIu64 " file%s%s\n",
		      format_bytes(size, report->total.cached, bytes), files, files == 1 ? "" : "s",
		      is_complete() ? "" : " (incomplete)");
	if (!kernel || ls->only_deleted || ls->pid || ls->cgroup)
		return;
	output_printf(out, "Kernel: %s in /proc/meminfo\n", format_bytes(size, kernel, bytes));
	output_printf(out, "Unaccounted: %s%s (%.2f%%)", rest < 0 ? "-" : "",
		      format_bytes(size, llabs(rest), bytes), 100.0 * rest / kernel);
	if (swap)
		output_printf(out, "; the swap cache, which belongs to no file, holds %s",
			      format_bytes(size, swap, bytes));
	output_char(out, '\n');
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

	ls.report.table = &ls.table;
	if (ls.table.format == FORMAT_TABLE)
		ls.report.append = write_footer;
	if (ls.by == BY_FILE)
		list_files(&ls);
	else
		list_groups(&ls);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
