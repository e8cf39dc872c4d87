// SPDX-License-Identifier: GPL-2.0
#include "views/groups.h"

static bool is_wait(const struct usage *usage)
{
	return usage->key.wait;
}

static const struct top_view view = {
	.view = {
		.name = "wait", .columns = "waited,waits,longest,cause,pid,command,file",
		.more = "cgroup,dev,ino", .sort = "waited", .labels = "cause",
		.later = "time,cmdline" WORKLOAD_COLUMNS,
	},
	.place = 5,
	.summary = "watch who waits for which file, and why",
	.about = "Show the time lost to the page cache: who waited, for which file, and why.",
	.example = "-b -n 1 -d 10 --cgroup /system.slice",
	.row_kind = ENTITY_FILE, .takes = is_wait, .split = compare_doers,
	.opens = "process", .plural = "waits",
};

TOP_VIEW(view);
