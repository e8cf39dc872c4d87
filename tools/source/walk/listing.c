// SPDX-License-Identifier: GPL-2.0
/* The files that hold pages. Their names and details stay in the records that the module wrote. */
#include "source/walk/walk.h"

#define BLOCK_SIZE	(1 << 20)

/* The reply to a walk, or memory that is handed out piece by piece. */
struct block {
	struct block *next;
	struct walk walk;
	size_t used, size;
	uint64_t memory[];
};

static struct block *add_block(struct listing *listing, size_t size)
{
	struct block *block = xcalloc(1, sizeof(*block) + size);

	block->size = size;
	block->next = listing->blocks;
	listing->blocks = block;
	return block;
}

void *listing_alloc(struct listing *listing, size_t size)
{
	struct block *block = listing->blocks;

	size = roundup(size, sizeof(*block->memory));
	if (!block || block->size - block->used < size)
		block = add_block(listing, MAX(size, BLOCK_SIZE));
	block->used += size;
	return (char *)block->memory + block->used - size;
}

char *listing_strdup(struct listing *listing, const char *text)
{
	return text ? memcpy(listing_alloc(listing, strlen(text) + 1), text, strlen(text)) : NULL;
}

struct listed_fs *listing_find_fs(const struct listing *listing, const struct user_path *upath,
				  uint32_t dev)
{
	struct listed_fs **found = hashmap_find(&listing->filesystems,
						fingerprint((uintptr_t)upath, dev));

	return found ? *found : NULL;
}

struct listed_fs *listing_get_fs(struct listing *listing, const struct user_path *upath,
				 uint32_t dev, const char *type)
{
	struct listed_fs **slot;

	listing->filesystems.value_size = sizeof(*slot);
	slot = hashmap_get(&listing->filesystems, fingerprint((uintptr_t)upath, dev));
	if (!*slot) {
		*slot = listing_alloc(listing, sizeof(**slot));
		**slot = (struct listed_fs){ { upath, dev, listing_strdup(listing, type) },
					     .mounted = "" };
	}
	return *slot;
}

struct listed_file *listing_add(struct listing *listing, unsigned int flags)
{
	listing->files = grow(listing->files, listing->count, &listing->capacity,
			      sizeof(*listing->files));
	listing->file_flags |= flags;
	return &listing->files[listing->count++];
}

static struct listed_fs *take_filesystem(struct listing *listing, const struct user_path *upath,
					 const struct pct_fs_record *record)
{
	struct listed_fs *fs = listing_get_fs(listing, upath, record->dev, record->fstype);

	if (upath)
		warn_if_passthrough(record, upath->path);
	fs->flags |= record->head.flags;
	if (!*fs->mounted)
		fs->mounted = record->name;
	return fs;
}

static void take_inode(struct listing *listing, struct listed_fs *fs,
		       struct pct_inode_record *inode)
{
	const struct pct_charge_record *charge = (const void *)record_after(&inode->head);
	const uint64_t cached = inode->nrpages * page_size();

	/* Of an inode with no pages, the only charge follows at once. */
	if (!cached && !(listing->flags & PCT_WALK_EMPTIED && charge->head.type == PCT_REC_CHARGE &&
			 (charge->evicted || charge->nrpages)))
		return;
	*listing_add(listing, inode->head.flags) = (struct listed_file){
		.file = {
			.id = inode->id, .ino = inode->ino, .dev = inode->dev, .fs = &fs->fs,
			.flags = inode->head.flags, .name = inode->name, .cached = cached,
			/* The size of a filesystem's own inode is that of its address space. */
			.size = inode->head.flags & PCT_METADATA ? cached : inode->size,
		},
		.past_end = inode->beyond * page_size(),
		.details = &charge->head,
	};
}

void listing_walk(struct listing *listing, const struct user_path *upath)
{
	const bool is_one_mount = upath && (!upath->has_mounts || upath->one_mount);
	struct walk *walk = &add_block(listing, 0)->walk;
	const struct pct_record *head;
	struct listed_fs *fs = NULL;
	struct records records;

	channel_walk_upath(listing->channel, walk, upath,
			   listing->flags | PCT_WALK_LAYERS |
			   (is_one_mount ? PCT_WALK_ONE_MOUNT : 0));
	debug("the module walked '%s': %" PRIu64 " files, and %" PRIu64 " that may be there",
	      upath ? upath->path : "/", (uint64_t)walk->reply.inodes,
	      (uint64_t)walk->reply.unplaced);
	listing->walked += walk->reply.nrpages * page_size();
	for (records = walk_records(walk); (head = records_next(&records));) {
		if (head->type == PCT_REC_INODE && fs)
			take_inode(listing, fs, (struct pct_inode_record *)head);
		else if (head->type == PCT_REC_FS)
			fs = take_filesystem(listing, upath, (const void *)head);
		else if (head->type == PCT_REC_CGROUP)
			listing_add_cgroup(listing, (const void *)head);
		else if (head->type == PCT_REC_LAYER)
			layers_add(&listing->layers, (const void *)head);
	}
}

void listing_filter(struct listing *listing, bool (*keep)(const struct listed_file *, const void *),
		    const void *data)
{
	size_t kept = 0;

	for_each_listed(listing, listed)
		if (keep(listed, data))
			listing->files[kept++] = *listed;
	listing->count = kept;
}

static bool is_placed(const struct listed_file *listed, const void *unused)
{
	return !(listed->file.flags & PCT_UNPLACED);
}

void listing_drop_unplaced(struct listing *listing)
{
	const size_t before = listing->count;
	char size[NUMBER_MAX];
	uint64_t bytes = 0;

	for_each_listed(listing, listed)
		if ((listed->file.flags & (PCT_UNPLACED | PCT_DELETED)) == PCT_UNPLACED)
			bytes += listed->file.cached;
	listing_filter(listing, is_placed, NULL);
	if (listing->no_search && bytes)
		incomplete("up to %s more may be cached in files whose names the kernel has %s",
			   format_size(size, bytes), "reclaimed; leave out --no-search");
	else if (listing->no_search && listing->count < before && listing->flags & PCT_WALK_EMPTIED)
		incomplete("more may be evicted from files whose names the kernel has %s",
			   "reclaimed; leave out --no-search");
}

void listing_drop_repeats(struct listing *listing)
{
	struct hashmap kept = HASHMAP_OF(size_t);

	for_each_listed(listing, listed) {
		size_t *index = hashmap_get(&kept, fingerprint(listed->file.ino, listed->file.id));

		if (kept.was_added)
			*index = kept.count - 1;
		if (kept.was_added || (!*listing->files[*index].file.name && *listed->file.name))
			listing->files[*index] = *listed;
	}
	listing->count = kept.count;
	hashmap_clear(&kept);
}

void listing_clear(struct listing *listing)
{
	for (struct block *block = listing->blocks, *next; block; block = next) {
		next = block->next;
		walk_free(&block->walk);
		free(block);
	}
	rowset_clear(&listing->source.interval.rows);
	hashmap_clear(&listing->filesystems);
	hashmap_clear(&listing->cgroups);
	hashmap_clear(&listing->holders.pids);
	layers_free(&listing->layers);
	free(listing->files);
	*listing = (struct listing){
		.source = { .filter = listing->source.filter, .needs = listing->source.needs },
		.channel = listing->channel, .flags = listing->flags,
		.no_search = listing->no_search,
	};
}

bool listed_is_file(const struct listed_file *listed, const void *unused)
{
	const struct file *file = &listed->file;

	return !(file->flags & (PCT_METADATA | PCT_PSEUDO)) &&
	       (!(file->flags & PCT_BDEV) || file->fs->upath);
}

const char *listed_path(const struct file *file, unsigned int flags)
{
	if (!(flags & ~PCT_SHMEM))
		return *file->name ? file->name : NULL;
	return file_path(&(struct file_name){
		.dev = file->fs->dev, .ino = file->ino, .flags = flags, .name = file->name,
		.fstype = file->fs->type,
	});
}
