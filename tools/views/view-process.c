// SPDX-License-Identifier: GPL-2.0
#include "views/groups.h"

static void add_cgroup(struct row *row, const struct share *shares, size_t count)
{
	row->cgroup = entity_text(main_cgroup(shares, count, false));
}

static const struct top_view view = {
	.view = {
		.name = "process", .families = FAMILY_USE | FAMILY_REMOVAL,
		.columns = "pid,lookups,hit_ratio,misses,added,removed,files,command",
		.more = "cgroup", .sort = "lookups", .labels = "command",
		.later = "waited,faults,hit_ratio_exact,time,cmdline" WORKLOAD_COLUMNS,
	},
	.place = 2,
	.summary = "the same per process",
	.about = "Show which processes use the page cache, and how well it serves them.",
	.example = "-- make",
	.row_kind = ENTITY_PROCESS, .finish_row = add_cgroup,
	.opens = "file", .plural = "processes",
};

TOP_VIEW(view);
