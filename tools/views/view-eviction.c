// SPDX-License-Identifier: GPL-2.0
#include "views/groups.h"

static bool is_removal(const struct usage *usage)
{
	return usage->counts[PCT_REMOVED];
}

static void add_victim(struct row *row, const struct share *shares, size_t count)
{
	const struct entity *victim = main_cgroup(shares, count, true);

	row->charged_to = victim ? victim->name : NULL;
}

static const struct top_view view = {
	.view = {
		.name = "eviction", .families = FAMILY_REMOVAL,
		.columns = "removed,cause,command,cgroup,charged_to,file",
		.more = "pid,dev,ino", .sort = "removed", .labels = "cause",
		.later = "time,cmdline" WORKLOAD_COLUMNS,
	},
	.place = 4,
	.summary = "watch who pushes which file out of the cache",
	.about = "Show who pushed which file out of the page cache, and why.",
	.example = "--path /var/lib/postgresql",
	.row_kind = ENTITY_FILE, .takes = is_removal, .split = compare_doers,
	.finish_row = add_victim, .name_victims = true, .has_suspects = true,
	.opens = "process",
};

TOP_VIEW(view);
