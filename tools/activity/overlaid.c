// SPDX-License-Identifier: GPL-2.0
#include "activity/overlaid.h"

struct overlaid *overlaid_collect(const struct user_path *place, const struct channel *channel)
{
	const struct pct_fs_record *fs = NULL;
	struct overlaid *table = NULL, *file;
	const struct pct_record *head;
	struct records records;
	struct walk walk = {};
	int error = channel_walk(channel, &walk, PCT_SCOPE_PATH, PCT_WALK_FILE_IDS, place->fd,
				 user_path_label(place));

	if (error)
		fail("cannot walk '%s': %s", place->path, walk_problem(error));
	records = walk_records(&walk);
	while ((head = records_next(&records))) {
		const struct pct_inode_record *inode = (const void *)head;

		if (head->type == PCT_REC_FS)
			fs = (const void *)head;
		if (head->type != PCT_REC_INODE || !fs || !(fs->head.flags & PCT_FS_OVERLAY))
			continue;
		file = xcalloc(1, sizeof(*file) + inode->name_len + 1);
		file->file_id = inode->id;
		file->dev = fs->dev;
		memcpy(file->path, inode->name, inode->name_len);
		HASH_ADD(hh, table, file_id, sizeof(file->file_id), file);
	}
	walk_free(&walk);
	return table;
}

const struct overlaid *overlaid_find(const struct overlaid *table, uint64_t file_id)
{
	const struct overlaid *file;

	HASH_FIND(hh, table, &file_id, sizeof(file_id), file);
	return file;
}
