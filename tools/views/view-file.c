// SPDX-License-Identifier: GPL-2.0
#include "views/groups.h"

/* A file counts once, by however many names it was used. */
static void total_files(struct row *total, const struct groups *groups)
{
	uint64_t mark = new_mark();

	total->cached = groups->crowd.cached;
	total->dirty = groups->crowd.files ? UNKNOWN : 0;
	total->writeback = total->dirty;
	total->size = groups->crowd.size;
	for (size_t i = 0; i < groups->count; i++) {
		struct entity *file = file_base(groups_key(groups, i).file);

		if (file && !first_sight(file, mark))
			continue;
		add_figures(total, file);
		add_known(&total->size, !file ? UNKNOWN :
			  file->flags & PCT_BDEV ? file->cached : file->size);
	}
}

#define FILE_VIEW(group_by, label, shown, others, newer)					\
	.view = {										\
		.name = "file", .families = FAMILY_USE | FAMILY_REMOVAL,			\
		.columns = "lookups,hit_ratio,misses,cached,added,removed,procs," shown label,	\
		.more = "size" others, .sort = "lookups", .labels = label,			\
		.later = "waited,faults,hit_ratio_exact,dirty,writeback,time" newer,		\
	},											\
	.place = 1, .row_kind = ENTITY_FILE, .by = (group_by), .finish_total = total_files,	\
	.prefer_files = true, .opens = "process", .plural = "files"

static const struct top_view by_dir = { FILE_VIEW(GROUP_DIR, "dir", "files,", "", "") },
			     by_mount = { FILE_VIEW(GROUP_MOUNT, "mount", "files,", "", "") };

static const struct top_view view = {
	FILE_VIEW(GROUP_NONE, "file", "", ",dev,ino,charged_to", WORKLOAD_COLUMNS),
	.summary = "watch lookups and hit ratios, per file",
	.about = "Show which files are looked up in the page cache, and how often in vain.",
	.example = "-b -n 1 -d 10 --sort misses --path /var/lib",
	.by_usage = "--by file|dir|mount",
	.by_views = (const struct top_view *const[]){ &view, &by_dir, &by_mount, NULL },
	.to_depth = &by_dir,
};

TOP_VIEW(view);
