// SPDX-License-Identifier: GPL-2.0
/* pagecachetop ls --dentries: the directories that hold the cached names. */
#include "cmd/cmd.h"

const struct view dentries_view = {
	.name = "ls_dentries", .columns = "dentries,negative,slab,dir", .sort = "dentries",
	.labels = "dir", .totals = "dentries,negative,slab",
};

static struct directory {
	const struct pct_inode_record *record;
	const struct pct_fs_record *fs;
} *directories;

static const struct row *directory_row(void *data, size_t index)
{
	const struct pct_inode_record *record = directories[index].record;
	static struct row row;

	row.dentries = record->dentries;
	row.negative = record->negative;
	row.slab = record->size;
	row.dir = !data ? NULL : file_path(&(struct file_name){
		record->dev, record->ino, record->head.flags & ~(PCT_METADATA | PCT_SHMEM), record->name,
		directories[index].fs->fstype,
	});
	return &row;
}

static void write_footer(struct output *out, const struct report *report)
{
	char slab[NUMBER_MAX];

	write_line(out, "Total: %s of dentries: %" PRIu64 " in all, %" PRIu64 " negative",
		   format_bytes(slab, report->total.slab, report->table->bytes),
		   report->total.dentries, report->total.negative);
}

int list_dentries(const struct table *table, char *const *paths, size_t count, bool one_mount)
{
	const struct user_path *upaths = user_paths_open(paths, count);
	struct report report = { table, .make_row = directory_row,
				 .append = table_is_for_people(table) ? write_footer : NULL };
	static struct channel channel;
	struct hashmap seen = {};
	size_t capacity = 0;

	channel_require(&channel);
	for (size_t i = 0; i < MAX(count, 1); i++) {
		const struct pct_fs_record *fs = NULL;
		const union any_record *at;
		struct walk walk = {};

		if (count && !S_ISDIR(upaths[i].mode))
			fail("'%s' is not a directory, so it holds no names", upaths[i].path);
		channel_walk_upath(&channel, &walk, count ? &upaths[i] : NULL,
				   PCT_WALK_DENTRIES | (one_mount ? PCT_WALK_ONE_MOUNT : 0));
		for (struct records records = walk_records(&walk);
		     (at = (const void *)records_next(&records));) {
			fs = at->fs.head.type == PCT_REC_FS ? &at->fs : fs;
			if (at->fs.head.type != PCT_REC_INODE || !fs ||
			    !hashmap_add(&seen, at->inode.id))
				continue;
			directories =
				grow(directories, report.count, &capacity, sizeof(*directories));
			directories[report.count++] = (struct directory){ &at->inode, fs };
			report.total.dentries += at->inode.dentries;
			report.total.negative += at->inode.negative;
			report.total.slab += at->inode.size;
		}
	}
	/* Only the rows that are shown need their paths. */
	report.data = table->sort == FIELD(dir) ? &report : NULL;
	report_sort(&report);
	report.data = &report;
	report_print(&report, STDOUT_FILENO);
	return is_complete() ? STATUS_DONE : STATUS_UNMEASURED;
}
