// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "views/groups.h"

static bool is_removal(const struct usage *usage)
{
	return usage->counts[PCT_REMOVED];
}

/* Reclaim runs in whoever allocates. Without their PIDs, such rows would all look alike. */
static int compare_removers(const struct usage_key *a, const struct usage_key *b, bool by_pid)
{
	int order = by_pid || !a->process || !b->process ? compare_entities(a->process, b->process) :
							   strcmp(a->process->name, b->process->name);

	return order ?: compare_entities(a->cgroup, b->cgroup) ?: (int)a->cause - (int)b->cause;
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
	},
	.place = 4,
	.summary = "watch who pushes which file out of the cache",
	.about = "Show who pushed which file out of the page cache, and why.",
	.example = "--path /var/lib/postgresql",
	.row_kind = ENTITY_FILE, .takes = is_removal, .split = compare_removers,
	.finish_row = add_victim, .name_victims = true, .has_suspects = true,
	.opens = "process",
};

TOP_VIEW(view);
