/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that hold pages. They stay in the records that the module wrote,
 * and a scan, which asks file by file, writes the same records.
 */
#ifndef PAGECACHETOP_LISTING_H
#define PAGECACHETOP_LISTING_H

#include "channel/channel.h"
#include "listing/sieve.h"
#include "containers/containers.h"

/* A filesystem, as seen from one place. */
struct filesystem {
	struct filesystem *next;
	UT_hash_handle hh;		/* by the next two */
	const struct user_path *place;	/* NULL in a listing of the whole machine */
	uint32_t dev;
	unsigned int flags;		/* enum pct_fs_flag */
	const char *type;
	const char *mounted;		/* where it starts under the place; may be empty */
	size_t sought;			/* its files that a search has yet to find */

	/* Each entry of a recording has one of its own, and its whole path as its name. */
	bool is_past;
	uint64_t files, span;		/* if the entry is the sum of some, as in struct amounts */
};

struct entry {
	struct pct_inode_record *inode;
	struct filesystem *fs;
	const char *name;		/* the record's, or one that was found later */
};

/* Of a file or of many. All but @files are bytes. */
struct amounts {
	uint64_t cached, size, dirty, writeback, mapped, locked, active, evicted, files;
	uint64_t span;		/* @size, with each file rounded up to whole pages */
	uint64_t within;	/* @cached, less what lies past the end of each file */
};

struct charged_cgroup;
struct block;

/* Start from zero, and set what is wanted. */
struct listing {
	const struct channel *channel;	/* NULL without the module */
	unsigned int flags;		/* enum pct_walk_flag */
	bool describe_filesystems;	/* a scan too must know their device and type */
	const struct sieve *sieve;	/* optional: spares a scan what it would drop */

	struct entry *entries;
	size_t count, capacity;
	struct filesystem *filesystems;	/* those of one place are together */
	struct filesystem *by_device;
	const struct pct_layer_record **layers;
	size_t nr_layers, layers_capacity;
	uint64_t walked_pages;		/* what the walks found, but for the unplaced */
	unsigned int file_flags;	/* every flag that an entry has had */

	struct charged_cgroup *cgroups;
	bool by_charge;			/* only the pages of some cgroups count */
	struct block *blocks;
};

/* Adds what the module finds at @place, unplaced files too; with NULL, on the whole machine. */
void listing_walk(struct listing *listing, const struct user_path *place);
/* The same, for a caller that can do without the files whose names are not in memory. */
void listing_walk_named(struct listing *listing, const struct user_path *place);
/* Keeps of each file only the sieve's range. The module must have been asked for ranges. */
void listing_cut(struct listing *listing);
/* After the walks: resolves the names in @selector, and counts only the pages of what passes it. */
void listing_select(struct listing *listing, struct selector *selector);
/* The same, for one that is resolved. */
void listing_count_only(struct listing *listing, const struct selector *selector);
/* Announces each cgroup that has pages with workload_queue_lookup(). */
void listing_expect_workloads(const struct listing *listing);
/* Keeps the first entry of each file, or the first that has a name. */
void listing_drop_repeats(struct listing *listing);
/* Drops what is still unplaced. If nobody has looked for it, the result is incomplete. */
void listing_drop_unplaced(struct listing *listing, bool unsought);
/* Keeps the entries that @keep accepts. */
void listing_filter(struct listing *listing, bool (*keep)(const struct entry *, const void *),
		    const void *data);
/* Empties it, and keeps what is wanted. */
void listing_clear(struct listing *listing);

/* Zeroed memory that lasts as long as the entries. */
void *listing_alloc(struct listing *listing, size_t size);
const char *listing_strdup(struct listing *listing, const char *text);
/* NULL if there is none. The second makes it. */
struct filesystem *listing_find_filesystem(const struct listing *listing,
					   const struct user_path *place, uint32_t dev);
struct filesystem *listing_filesystem(struct listing *listing, const struct user_path *place,
				      uint32_t dev, const char *type);
/* Where it is mounted, or what it is. It lasts as that of file_path(). */
const char *filesystem_label(const struct filesystem *fs);
void listing_add(struct listing *listing, struct pct_inode_record *inode, struct filesystem *fs);
void listing_add_cgroup(struct listing *listing, const struct pct_cgroup_record *record);
void listing_forget_cgroups(struct listing *listing);

/* The charge of @entry after @last, or its first, that the listing counts; or NULL. */
const struct pct_charge_record *entry_next_charge(const struct listing *listing,
						  const struct entry *entry,
						  const struct pct_charge_record *last);
/* The same for its runs of pages. */
const struct pct_range_record *entry_next_range(const struct listing *listing,
						const struct entry *entry,
						const struct pct_range_record *last);
/* The name of a cgroup that a charge has. */
const char *listing_cgroup_name(const struct listing *listing, uint64_t id);
/* The cgroup that most of its pages are charged to, or NULL. */
const char *entry_charged_to(const struct listing *listing, const struct entry *entry);
/* The same, to be freed, where the walk was not for charges. Its path must lead to it. */
char *entry_ask_charged_to(const struct listing *listing, const struct entry *entry);

/* Sets @part to the amounts of @entry. */
void entry_amounts(const struct listing *listing, const struct entry *entry,
		   struct amounts *part);
/* The same for a sum: of all of it, or of one charge. A device adds only what is cached of it. */
void entry_share(const struct listing *listing, const struct entry *entry,
		 struct amounts *part);
void charge_share(const struct entry *entry, const struct pct_charge_record *charge,
		  struct amounts *part);
void add_amounts(struct amounts *sum, const struct amounts *part);
void listing_total(const struct listing *listing, struct amounts *total);

static inline bool entry_is_deleted(const struct entry *entry)
{
	return entry->inode->head.flags & PCT_DELETED;
}

/* Not so for metadata, shared memory, or a device that nobody named. It suits listing_filter(). */
bool entry_is_file(const struct entry *entry, const void *unused);

/* As entry_path(), but with no mark on a deleted file. */
const char *entry_bare_path(const struct entry *entry);
const char *entry_composed_path(const struct entry *entry);

/* As file_path(). */
static inline const char *entry_path(const struct entry *entry)
{
	if (entry->inode->head.flags & ~PCT_SHMEM)
		return entry_composed_path(entry);
	return *entry->name ? entry->name : NULL;
}

#endif
