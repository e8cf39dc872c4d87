// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"
#include "cmd/ls.h"
#include "listing/search.h"
#include "views/names.h"

static __noinline void add_holder(struct ls *ls, const struct entry *entry, struct row *row)
{
	row->holder = entry_is_deleted(entry) ? holder_name(&ls->files.holders, entry->inode->id) :
						NULL;
	if (row->holder && row->file && ls->holder_in_file) {
		free(ls->text);
		ls->text = xasprintf("%s, held by %s", row->file, row->holder);
		row->file = ls->text;
	}
}

static __noinline void explain_file(struct ls *ls, const struct entry *entry, struct row *row)
{
	const struct file_name name = {
		.dev = entry->fs->dev, .name = entry->name, .flags = entry->inode->head.flags,
		.fstype = entry->fs->type,
	};
	const char *cgroup = ls->users ? ls->users[entry - ls->listing.entries] : NULL;
	char *path = cgroup ? path_in_container(cgroup, &name) : NULL;

	if (path)
		row_show_inside(row, &ls->table, path, cgroup, 0);
	row_explain_cgroups(row, &ls->table);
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
	if (ls->with_charged_to || ls->with_workload)
		row->charged_to = entry_charged_to(&ls->listing, entry);
	if (ls->with_workload)
		row_set_workload(row, row->charged_to);
	if (ls->with_file)
		row->file = entry_path(entry);
	if (ls->for_people)
		explain_file(ls, entry, row);
	if (ls->with_holder)
		add_holder(ls, entry, row);
	return row;
}

static uint64_t file_pages(void *data, size_t index)
{
	return ((const struct ls *)data)->listing.entries[index].inode->nrpages;
}

/* A path that the user gave stays as it is. So does one of the host, unless containers are wanted. */
static void find_user(struct ls *ls, size_t index)
{
	const struct entry *entry = &ls->listing.entries[index];
	const char *path = ls->with_file && ls->for_people && !ls->files.has_paths ?
				   entry_path(entry) :
				   NULL;
	const char *charged_to = entry_charged_to(&ls->listing, entry);

	workload_queue_lookup(charged_to);
	if (!path ||
	    !(ls->with_workload || selector_has_names(&ls->files.selector) || may_be_container_path(path)))
		return;
	ls->users = ls->users ?: xcalloc(ls->listing.count, sizeof(*ls->users));
	ls->users[index] = charged_to ? xstrdup(charged_to) : entry_ask_charged_to(&ls->listing, entry);
	workload_queue_lookup(ls->users[index]);
}

/* Finds names and holders: of the rows in @which, or of all. */
static void describe_files(struct ls *ls, const struct sort_item *which, size_t count)
{
	bool wants_holder = table_uses(&ls->table, "holder");

	ls->with_charged_to = table_uses(&ls->table, "charged_to");
	ls->with_workload = table_uses_workloads(&ls->table);
	ls->for_people = table_is_for_people(&ls->table);
	ls->with_file = shows_files(ls);
	if (ls->with_file && ls->listing.channel && !ls->files.no_search)
		search_names(&ls->listing, which, count);

	ls->holder_in_file = ls->with_file && !wants_holder && ls->for_people;
	for (size_t i = 0; (ls->with_workload || ls->for_people) && i < count; i++)
		find_user(ls, which ? which[i].index : i);
	for (size_t i = 0; (wants_holder || ls->holder_in_file) && ls->listing.channel && i < count;
	     i++)
		ls->with_holder |= entry_is_deleted(
			&ls->listing.entries[which ? which[i].index : i]);
	if (ls->with_holder && !ls->files.pids.count)
		holders_of_deleted(&ls->files.holders, &ls->files.channel);
}

static void list_files(struct ls *ls)
{
	struct report *report = &ls->report;

	report->count = ls->listing.count;
	report->make_row = file_row;
	if (!ls->listing.by_charge && !strcmp(ls->table.sort->name, "cached"))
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

static const struct row *group_row(void *data, size_t index)
{
	struct ls *ls = data;
	struct row *row = rollup_row(&ls->rollup, index);

	if (ls->with_workload)
		row_set_workload(row, row->cgroup);
	if (ls->for_people)
		row_explain_cgroups(row, &ls->table);
	return row;
}

/* Of the rows in @which, or of all. */
static void name_cgroups(struct ls *ls, const struct sort_item *which, size_t count)
{
	ls->with_workload = table_uses_workloads(&ls->table);
	ls->for_people = table_is_for_people(&ls->table);
	for (size_t i = 0; (ls->with_workload || ls->for_people) && i < count; i++)
		workload_queue_lookup(rollup_row(&ls->rollup, which ? which[i].index : i)->cgroup);
}

static void list_groups(struct ls *ls)
{
	struct report *report = &ls->report;
	struct rollup *rollup = &ls->rollup;

	if (needs_directories(ls) && ls->listing.channel && !ls->files.no_search)
		search_names(&ls->listing, NULL, 0);
	if (ls->by == BY_DIR)
		rollup_by_dir(rollup, &ls->listing, ls->depth);
	else if (ls->by == BY_MOUNT)
		rollup_by_mount(rollup, &ls->listing);
	else if (ls->by == BY_CGROUP)
		rollup_by_cgroup(rollup, &ls->listing, ls->depth);
	else
		rollup_by_workload(rollup, &ls->listing, ls->by - BY_CONTAINER);
	report->count = rollup->count;
	report->make_row = group_row;
	report->data = ls;
	if (ls->by == BY_CGROUP && !column_is_text(ls->table.sort))
		report_sort(report);
	if (ls->by == BY_CGROUP)
		name_cgroups(ls, report->order, report->order ? report->shown : report->count);
	report_print(report, STDOUT_FILENO);
	rollup_free(rollup);
}

static void write_footer(struct output *out, const struct report *report)
{
	const struct ls *ls = (const struct ls *)report;
	int64_t kernel = ls->figures[FIGURE_KERNEL].value, swap = ls->figures[FIGURE_SWAP].value;
	int64_t rest = ls->figures[FIGURE_UNACCOUNTED].value;
	uint64_t files = report->total.files;
	bool bytes = ls->table.bytes;
	char size[NUMBER_MAX], when[TIMESTAMP_MAX];

	output_printf(out, "Total: %s in %" PRIu64 " file%s%s\n",
		      format_bytes(size, report->total.cached, bytes), files, files == 1 ? "" : "s",
		      is_complete() ? "" : " (incomplete)");
	if (report->time)
		output_printf(out, "As of %s\n", format_timestamp(when, report->time));
	if (!kernel || fileset_is_narrowed(&ls->files))
		return;
	output_printf(out, "Kernel: %s in /proc/meminfo\n", format_bytes(size, kernel, bytes));
	output_printf(out, "Unaccounted: %s%s (%.2f%%)", rest < 0 ? "-" : "",
		      format_bytes(size, llabs(rest), bytes), 100.0 * rest / kernel);
	if (swap)
		output_printf(out, "; the swap cache, which belongs to no file, holds %s",
			      format_bytes(size, swap, bytes));
	output_char(out, '\n');
}

void ls_print(struct ls *ls)
{
	ls->report.table = &ls->table;
	if (ls->table.format == FORMAT_TABLE)
		ls->report.append = write_footer;
	if (ls->by == BY_FILE)
		list_files(ls);
	else
		list_groups(ls);
}
