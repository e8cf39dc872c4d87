// SPDX-License-Identifier: GPL-2.0
/* Keeps each file's names, whether it passes the filter, and its path. */
#include "source/live/live.h"

static void match(const struct live *live, struct file *file)
{
	file->match = match_file(live, file);
	entity_of(file)->matched_in = live->path_changes;
}

/* Returns whether it had to be matched again. */
static bool keep_matched(const struct live *live, struct file *file)
{
	if (entity_of(file)->matched_in == live->path_changes)
		return false;
	match(live, file);
	return true;
}

static void set_flags(struct live *live, struct file *file, uint16_t flags)
{
	file->flags = flags;
	replace_text(&file->path, NULL);
	match(live, file);
}

void files_rename(struct live *live, struct file *file, const char *name, uint16_t flags)
{
	collector_name_file(&live->collector, file, name);
	set_flags(live, file, flags);
}

/* The name that a task opened is the one that its user knows. */
static bool has_better_name(const struct pct_file_record *record, const struct file *file)
{
	if (!*record->name || (file->flags & PCT_OPENED && !(record->head.flags & PCT_OPENED)))
		return false;
	return (record->head.flags ^ file->flags) & PCT_OPENED || strcmp(record->name, file->name);
}

void files_take_file(struct live *live, const struct pct_file_record *record)
{
	struct entity *entity = collector_get(&live->collector, ENTITY_FILE, record->file);
	struct file *file = &entity->file;
	bool needs_name = !file->name;

	file->dev = record->dev;
	file->fs->dev = record->dev;
	file->ino = record->ino;
	file->cached = record->nrpages * page_size();
	/* The size of a filesystem's own inode is that of its address space. */
	file->size = record->head.flags & PCT_METADATA ? file->cached : record->size;
	entity->is_mapped = record->head.flags & PCT_MAPPED;
	if (!file->name || has_better_name(record, file))
		files_rename(live, file, record->name, record->head.flags);
	else if ((record->head.flags ^ file->flags) & PCT_DELETED)
		set_flags(live, file, file->flags ^ PCT_DELETED);
	else
		needs_name = keep_matched(live, file) && file->match == MATCH_UNKNOWN;
	if (!needs_name || !file_is_nameless(file))
		return;
	live->nameless = grow(live->nameless, live->nr_nameless, &live->nameless_capacity,
			      sizeof(file));
	live->nameless[live->nr_nameless++] = file;
}

static void take_link(struct live *live, struct file *base, uint64_t id, const char *name,
		      uint32_t dev, uint16_t flags)
{
	struct file *link = &collector_get(&live->collector, ENTITY_FILE, id)->file;

	if (!link->name) {
		collector_link(link, base);
		link->fs->dev = dev;
		files_rename(live, link, name, flags | PCT_OPENED);
	}
	keep_matched(live, link);
	if (link->match == MATCH_YES)
		entity_of(base)->usual_link = link;
}

void files_take_link(struct live *live, const struct pct_link_record *record)
{
	struct file *base = collector_find_file(&live->collector.source, record->file);

	if (!base || base->base)
		fail("the module sent a name with no file; install the module and the tool from one build");
	take_link(live, base, record->link, record->name, record->dev, record->head.flags);
}

/* A file stays under the path even if a task opens it by another name. */
static struct file *find_alias(struct live *live, struct file *file)
{
	uint32_t dev;
	char *name = match_alias(live, file, &dev);

	if (name)
		take_link(live, file, ~file->id, name, dev, 0);
	free(name);
	return entity_of(file)->usual_link;
}

struct file *files_choose_name(struct live *live, uint64_t id, bool opened)
{
	struct file *file = collector_find_file(&live->collector.source, id),
		*base = file_base(file);
	struct file *link = !file || file->base ? file : entity_of(file)->usual_link;

	if (file && !link && !opened && file->match == MATCH_NO)
		link = find_alias(live, file);
	if (!link)
		return file;
	keep_matched(live, link);
	/* After a hard link was added or removed, both names can be the same. */
	if (base->flags & PCT_OPENED && link->fs->dev == base->fs->dev &&
	    !strcmp(link->name, base->name))
		return entity_of(link)->interval == live->collector.running.serial ? link : base;
	return opened || link->match != MATCH_YES ? file : link;
}

/* The caller frees it. */
static char *path_of(struct live *live, const struct file *file)
{
	char *path = match_path(live, file);
	const struct mount *mount;

	if (path || file_is_nameless(file))
		return path;
	/* There is no notification when the mounts of another namespace change. */
	if (!live->mounts_are_fresh && !(file->flags & (PCT_BDEV | PCT_PSEUDO))) {
		mount = mount_for_name(file->fs->dev, *file->name ? file->name : NULL);
		live->mounts_are_fresh = !mount || mount->pid;
		if (live->mounts_are_fresh)
			mounts_invalidate();
	}
	return xstrdup(file_path(&(struct file_name){
		.dev = file->fs->dev, .ino = file->ino, .name = file->name,
		.flags = file->flags | PCT_RELATIVE,
	}));
}

void files_find_path(struct live *live, struct file *file)
{
	const uint16_t deleted = file_base(file)->flags & PCT_DELETED;
	struct filesystem *fs = file->fs;

	if (file_is_nameless(file) && file->base)
		file = file->base;
	if (!file->path || entity_of(file)->named_in != live->epoch ||
	    deleted != (file->flags & PCT_DELETED)) {
		file->flags = (file->flags & ~PCT_DELETED) | deleted;
		replace_text(&file->path, path_of(live, file));
		entity_of(file)->named_in = live->epoch;
	}
	if (file->path && *file->path == '[' &&
	    !(file->flags & (PCT_BDEV | PCT_PSEUDO | PCT_TRUNCATED | PCT_METADATA)))
		warn_if_mounts_invisible();
	fs->upath = NULL;
	for (size_t i = 0; i < live->nr_paths && file->path && !fs->upath; i++)
		if (live->paths[i].count && path_below(file->path, live->paths[i].upath.path))
			fs->upath = &live->paths[i].upath;
}
