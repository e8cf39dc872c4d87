// SPDX-License-Identifier: GPL-2.0
#include "views/groups.h"

/* A file counts once, by however many names it was used. */
static void total_files(struct row *total, const struct groups *groups)
{
	uint64_t mark = new_mark();

	total->cached = 0;
	total->dirty = 0;
	total->writeback = 0;
	total->size = 0;
	for (size_t i = 0; i < groups->count; i++) {
		struct entity *file = file_base(groups_key(groups, i).file);

		if (file && !first_sight(file, mark))
			continue;
		add_figures(total, file);
		add_known(&total->size, !file ? UNKNOWN :
			  file->flags & PCT_BDEV ? file->cached : file->size);
	}
}

static const struct top_view view = {
	.view = {
		.name = "file", .families = FAMILY_USE | FAMILY_REMOVAL,
		.columns = "lookups,hit_ratio,misses,cached,added,removed,procs,file",
		.more = "size,dev,ino,charged_to", .sort = "lookups", .labels = "file",
		.later = "waited,faults,hit_ratio_exact,dirty,writeback",
	},
	.place = 1,
	.summary = "watch lookups and hit ratios, per file",
	.about = "Show which files are looked up in the page cache, and how often in vain.",
	.example = "-b -n 1 -d 10 --sort misses --path /var/lib",
	.row_kind = ENTITY_FILE, .finish_total = total_files, .prefer_files = true,
	.opens = "process", .plural = "files",
};

TOP_VIEW(view);
