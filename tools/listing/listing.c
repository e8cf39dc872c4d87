// SPDX-License-Identifier: GPL-2.0
#include "../module/limits.h"
#include "listing/census.h"
#include "listing/listing.h"
#include "sys/sys.h"

#define BLOCK_SIZE	(1 << 20)
/* Looking up a name that is not in memory costs about as much as so many records. */
#define RECORDS_PER_NAME	32

/* The answer of a walk, or memory that is handed out piece by piece. */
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

const char *listing_strdup(struct listing *listing, const char *text)
{
	size_t length = strlen(text);

	return memcpy(listing_alloc(listing, length + 1), text, length);
}

#define FILESYSTEM_KEY	(sizeof(struct user_path *) + sizeof(uint32_t))

struct filesystem *listing_find_filesystem(const struct listing *listing,
					   const struct user_path *place, uint32_t dev)
{
	const struct filesystem key = { .place = place, .dev = dev };
	struct filesystem *fs;

	HASH_FIND(hh, listing->by_device, &key.place, FILESYSTEM_KEY, fs);
	return fs;
}

struct filesystem *listing_filesystem(struct listing *listing, const struct user_path *place,
				      uint32_t dev, const char *type)
{
	struct filesystem *fs = listing->filesystems;

	if (!fs || fs->place != place || fs->dev != dev)
		fs = listing_find_filesystem(listing, place, dev);
	if (fs)
		return fs;
	fs = xcalloc(1, sizeof(*fs));
	*fs = (struct filesystem){
		.next = listing->filesystems, .place = place, .dev = dev, .type = type,
		.mounted = "",
	};
	listing->filesystems = fs;
	HASH_ADD(hh, listing->by_device, place, FILESYSTEM_KEY, fs);
	return fs;
}

inline void listing_add(struct listing *listing, struct pct_inode_record *inode,
			struct filesystem *fs)
{
	listing->entries = grow(listing->entries, listing->count, &listing->capacity,
				sizeof(*listing->entries));
	listing->entries[listing->count++] = (struct entry){ inode, fs, inode->name };
	listing->file_flags |= inode->head.flags;
}

static struct filesystem *take_filesystem(struct listing *listing, const struct user_path *place,
					  const struct pct_fs_record *record)
{
	struct filesystem *fs = listing_filesystem(listing, place, record->dev, record->fstype);

	if (place)
		beware_passthrough(record, place->path);
	fs->flags |= record->head.flags;
	if (!*fs->mounted)
		fs->mounted = record->name;
	return fs;
}

/* Of an inode with no pages, the only charge follows at once. */
static bool has_evicted(const struct listing *listing, const struct pct_inode_record *inode)
{
	const struct pct_charge_record *charge = (const void *)((const char *)inode + inode->head.size);

	return listing->flags & PCT_WALK_EMPTIED && charge->head.type == PCT_REC_CHARGE &&
	       (charge->evicted || charge->nrpages);
}

static void take_layer(struct listing *listing, const struct pct_layer_record *record)
{
	listing->layers = grow(listing->layers, listing->nr_layers, &listing->layers_capacity,
			       sizeof(record));
	listing->layers[listing->nr_layers++] = record;
}

static void take_records(struct listing *listing, const struct user_path *place,
			 const struct walk *walk)
{
	struct records records = walk_records(walk);
	const struct pct_record *head;
	struct filesystem *fs = NULL;

	while ((head = records_next(&records))) {
		struct pct_inode_record *inode = (struct pct_inode_record *)head;

		if (head->type == PCT_REC_INODE && fs && (inode->nrpages || has_evicted(listing, inode)))
			listing_add(listing, inode, fs);
		else if (head->type == PCT_REC_FS)
			fs = take_filesystem(listing, place, (const struct pct_fs_record *)head);
		else if (head->type == PCT_REC_CGROUP)
			listing_add_cgroup(listing, (const struct pct_cgroup_record *)head);
		else if (head->type == PCT_REC_LAYER)
			take_layer(listing, (const struct pct_layer_record *)head);
	}
}

static void ask(const struct listing *listing, const struct user_path *place, unsigned int flags,
		struct walk *walk)
{
	int error = channel_walk(listing->channel, walk, place ? PCT_SCOPE_PATH : PCT_SCOPE_MACHINE,
				 flags, place ? place->fd : -1, place ? user_path_label(place) : "");

	if (error)
		fail("cannot walk '%s': %s", place ? place->path : "/", walk_problem(error));
}

static bool leaves_some_out(const struct walk *walk)
{
	struct records records = walk_records(walk);
	uint64_t left_out = walk->answer.unplaced;
	const struct pct_record *head;

	if (left_out <= PCT_UNPLACED_FEW)
		return false;
	while ((head = records_next(&records)))
		left_out -= head->type == PCT_REC_INODE && head->flags & PCT_UNPLACED;
	return left_out;
}

static bool has_all_names(const struct walk *walk, const struct census *census)
{
	return walk->answer.names_worth && walk->answer.names == census->names &&
	       walk->answer.ino_sum == census->ino_sum;
}

/* Leaves in @walk one that went by all the names of the tree, if it has at most @most. */
static bool walk_by_names(const struct listing *listing, const struct user_path *place,
			  unsigned int flags, struct walk *walk, uint64_t most)
{
	const uint32_t dev = walk_filesystem(walk)->dev;
	/* To count loads no inode, so it comes first unless only a few can be loaded in vain. */
	const bool looks_up = !walk->answer.names && most <= PCT_NAMES_FEW;
	struct census census;

	if (!census_take(&census, place, dev, most, looks_up))
		return false;
	if (has_all_names(walk, &census))
		return true;
	if (!looks_up && !census_take(&census, place, dev, most, true))
		return false;
	ask(listing, place, flags | PCT_WALK_ONLY_NAMES, walk);
	return has_all_names(walk, &census);
}

void listing_walk(struct listing *listing, const struct user_path *place)
{
	struct walk *walk = &add_block(listing, 0)->walk;
	unsigned int flags = listing->flags | PCT_WALK_LAYERS;

	if (place && (!place->has_mounts || place->one_mount))
		flags |= PCT_WALK_ONE_MOUNT;
	else
		flags &= ~PCT_WALK_FEW_UNPLACED;
	/* That flag is set where directories may be read. */
	ask(listing, place, flags | (flags & PCT_WALK_FEW_UNPLACED ? PCT_WALK_BY_NAMES : 0), walk);
	if (walk->answer.names_worth &&
	    !walk_by_names(listing, place, flags, walk, walk->answer.names_worth))
		ask(listing, place, flags, walk);
	/* A small tree's names cost less than the records of all that might be in it. */
	if (flags & PCT_WALK_FEW_UNPLACED && leaves_some_out(walk) &&
	    (walk_filesystem(walk)->head.flags & PCT_FS_OVERLAY ||
	     !walk_by_names(listing, place, flags, walk,
			    MIN(walk->answer.unplaced / RECORDS_PER_NAME, PCT_SUBTREE_MAX))))
		ask(listing, place, flags & ~PCT_WALK_FEW_UNPLACED, walk);
	listing->walked_pages += walk->answer.nrpages;
	take_records(listing, place, walk);
}

void listing_walk_named(struct listing *listing, const struct user_path *place)
{
	struct walk *walk = &add_block(listing, 0)->walk;

	ask(listing, place, listing->flags | PCT_WALK_FEW_UNPLACED |
	    (place->has_mounts && !place->one_mount ? 0 : PCT_WALK_ONE_MOUNT), walk);
	take_records(listing, place, walk);
}

void listing_filter(struct listing *listing, bool (*keep)(const struct entry *, const void *),
		    const void *data)
{
	size_t kept = 0;

	for (size_t i = 0; i < listing->count; i++)
		if (keep(&listing->entries[i], data))
			listing->entries[kept++] = listing->entries[i];
	listing->count = kept;
}

void listing_drop_unplaced(struct listing *listing, bool unsought)
{
	char size[NUMBER_MAX];
	uint64_t pages = 0;
	const size_t before = listing->count;
	size_t kept = 0;

	for (size_t i = 0; i < listing->count; i++) {
		const struct pct_inode_record *inode = listing->entries[i].inode;

		if (!(inode->head.flags & PCT_UNPLACED))
			listing->entries[kept++] = listing->entries[i];
		else if (!(inode->head.flags & PCT_DELETED))
			pages += inode->nrpages;
	}
	listing->count = kept;
	if (unsought && pages)
		incomplete("up to %s more may be cached in files whose names the kernel has %s",
			   format_size(size, pages * page_size()), "dropped; leave out --no-search");
	else if (unsought && kept < before && listing->flags & PCT_WALK_EMPTIED)
		incomplete("more may be evicted from files whose names the kernel has %s",
			   "dropped; leave out --no-search");
}

static bool has_inode(const struct entry *entry, const void *unused)
{
	return entry->inode;
}

void listing_drop_repeats(struct listing *listing)
{
	struct sort_item *order = xreallocarray(NULL, listing->count, sizeof(*order));

	for (size_t i = 0; i < listing->count; i++)
		order[i] = (struct sort_item){ .number = listing->entries[i].inode->ino, .index = i };
	sort_by_number(order, listing->count);
	/* The first @kept of the order are those that stay. */
	for (size_t i = 0, kept = 0; i < listing->count; i++) {
		struct entry *entry = &listing->entries[order[i].index];

		for (size_t j = kept; j-- && order[j].number == order[i].number && entry->inode;) {
			struct entry *first = &listing->entries[order[j].index];

			if (first->inode->id != entry->inode->id)
				continue;
			if (!*first->name && *entry->name)
				*first = *entry;
			entry->inode = NULL;
		}
		if (entry->inode)
			order[kept++] = order[i];
	}
	free(order);
	listing_filter(listing, has_inode, NULL);
}

void listing_clear(struct listing *listing)
{
	listing_forget_cgroups(listing);
	HASH_CLEAR(hh, listing->by_device);
	free(listing->layers);
	for (struct filesystem *fs = listing->filesystems, *next; fs; fs = next) {
		next = fs->next;
		free(fs);
	}
	for (struct block *block = listing->blocks, *next; block; block = next) {
		next = block->next;
		walk_free(&block->walk);
		free(block);
	}
	free(listing->entries);
	*listing = (struct listing){
		.channel = listing->channel, .flags = listing->flags, .sieve = listing->sieve,
		.describe_filesystems = listing->describe_filesystems,
	};
}

static uint64_t bytes_of(uint64_t pages)
{
	return pages == UNKNOWN ? UNKNOWN : pages * page_size();
}

static void file_amounts(const struct entry *entry, struct amounts *part)
{
	const struct pct_inode_record *inode = entry->inode;
	uint64_t page = page_size();

	part->cached = inode->nrpages * page;
	/* The size of a filesystem's own inode is its address space, not its contents. */
	part->size = inode->head.flags & PCT_METADATA ? part->cached : inode->size;
	part->span = (part->size + page - 1) & -page;
	part->within = part->cached - inode->beyond * page;
	part->files = 1;
	if (entry->fs->files) {
		part->files = entry->fs->files;
		part->span = entry->fs->span;
	}
}

/* Under a path, a device comes only if it was given. Elsewhere it is a filesystem's metadata. */
static void shrink_device(const struct entry *entry, struct amounts *part)
{
	if (entry->inode->head.flags & PCT_BDEV && !entry->fs->place) {
		part->size = bytes_of(entry->inode->nrpages);
		part->span = part->size;
	}
}

void charge_share(const struct entry *entry, const struct pct_charge_record *charge,
		  struct amounts *part)
{
	file_amounts(entry, part);
	shrink_device(entry, part);
	part->cached = bytes_of(charge->nrpages);
	part->within = bytes_of(charge->nrpages - charge->beyond);
	part->dirty = bytes_of(charge->dirty);
	part->writeback = bytes_of(charge->writeback);
	part->mapped = bytes_of(charge->mapped);
	part->locked = bytes_of(charge->locked);
	part->active = bytes_of(charge->active);
	part->evicted = UNKNOWN;
}

void add_amounts(struct amounts *sum, const struct amounts *part)
{
	sum->cached += part->cached;
	sum->within += part->within;
	sum->files += part->files;
	add_known(&sum->size, part->size);
	add_known(&sum->span, part->span);
	add_known(&sum->dirty, part->dirty);
	add_known(&sum->writeback, part->writeback);
	add_known(&sum->mapped, part->mapped);
	add_known(&sum->locked, part->locked);
	add_known(&sum->active, part->active);
	add_known(&sum->evicted, part->evicted);
}

static __noinline void add_charges(const struct listing *listing, const struct entry *entry,
				   struct amounts *part)
{
	const struct pct_charge_record *charge = NULL;
	uint64_t pages = 0, beyond = 0;

	while ((charge = entry_next_charge(listing, entry, charge))) {
		pages += charge->nrpages;
		beyond += charge->beyond;
		add_known(&part->dirty, bytes_of(charge->dirty));
		add_known(&part->writeback, bytes_of(charge->writeback));
		add_known(&part->mapped, bytes_of(charge->mapped));
		add_known(&part->locked, bytes_of(charge->locked));
		add_known(&part->active, bytes_of(charge->active));
		add_known(&part->evicted, bytes_of(charge->evicted));
	}
	if (listing->by_charge) {
		part->evicted = UNKNOWN;
		part->cached = bytes_of(pages);
		part->within = bytes_of(pages - beyond);
	}
}

void entry_amounts(const struct listing *listing, const struct entry *entry, struct amounts *part)
{
	file_amounts(entry, part);
	part->dirty = 0;
	part->writeback = 0;
	part->mapped = 0;
	part->locked = 0;
	part->active = 0;
	part->evicted = 0;
	if (listing->flags & PCT_WALK_CHARGES)
		add_charges(listing, entry, part);
}

void entry_share(const struct listing *listing, const struct entry *entry, struct amounts *part)
{
	entry_amounts(listing, entry, part);
	shrink_device(entry, part);
}

void listing_total(const struct listing *listing, struct amounts *total)
{
	struct amounts part, sum = {};

	for (size_t i = 0; i < listing->count; i++) {
		entry_share(listing, &listing->entries[i], &part);
		add_amounts(&sum, &part);
	}
	*total = sum;
}

const char *filesystem_label(const struct filesystem *fs)
{
	const struct mount *mount;

	if (fs->is_past)
		return fs->mounted;
	if (!fs->place && fs->flags & PCT_FS_INTERNAL && !strcmp(fs->type, "tmpfs"))
		return "[shared memory]";
	if (!fs->place && !strcmp(fs->type, "bdev"))
		return "[block devices]";
	if (fs->place && fs->flags & PCT_FS_WHOLE && *fs->mounted)
		return fs->mounted;
	if (fs->place && fs->flags & PCT_FS_WHOLE && !fs->place->has_mounts)
		return fs->place->path;
	mount = fs->place ? user_path_mount(fs->place) : NULL;
	if (mount && mount->dev == fs->dev)
		return mount->target;
	return *fs->mounted ? fs->mounted : filesystem_path(fs->dev, fs->type);
}

bool entry_is_file(const struct entry *entry, const void *unused)
{
	const unsigned int flags = entry->inode->head.flags;

	return !(flags & (PCT_METADATA | PCT_PSEUDO)) && (!(flags & PCT_BDEV) || entry->fs->place);
}

static const char *compose_path(const struct entry *entry, unsigned int flags)
{
	static char *marked;

	if (entry->fs->is_past) {
		free(marked);
		marked = xasprintf("%s%s", entry->name,
				   (flags & (PCT_DELETED | PCT_PSEUDO)) == PCT_DELETED ?
					   " (deleted)" :
					   "");
		return *entry->name ? marked : NULL;
	}
	return file_path(&(struct file_name){
		.dev = entry->fs->dev, .ino = entry->inode->ino, .flags = flags,
		.name = entry->name, .fstype = entry->fs->type,
	});
}

const char *entry_bare_path(const struct entry *entry)
{
	return compose_path(entry, entry->inode->head.flags & ~PCT_DELETED);
}

const char *entry_composed_path(const struct entry *entry)
{
	return compose_path(entry, entry->inode->head.flags);
}
