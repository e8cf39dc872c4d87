// SPDX-License-Identifier: GPL-2.0
#include "history/snapshot.h"
#include "listing/listing.h"

/* Those that a filter goes by. */
#define FLAGS_OF_A_SUM	(PCT_DELETED | PCT_METADATA)

struct snapshot {
	struct activity *activity;
	struct listing listing;
	struct kernel_cache kernel;
	struct sort_item *order;	/* the largest first */
	char *caveat;
};

/* One large file, or the small ones of a filesystem that are charged to the same cgroups. */
struct holding {
	UT_hash_handle hh;
	uint64_t key;
	const struct entry *first;
	uint64_t files, size, span;
	struct pct_charge_record *charges;
	size_t nr_charges;
};

/* The kernel may have dropped a name that the counting still has. */
static struct entity *known_as(const struct snapshot *snapshot, const struct entry *entry)
{
	struct entity *file =
		*entry->name ? NULL : activity_find_file(snapshot->activity, entry->inode->id);

	return file && *file->raw_name ? file : NULL;
}

/* As the filter knows a file. */
static struct entity as_entity(const struct snapshot *snapshot, const struct entry *entry)
{
	const struct entity *known = known_as(snapshot, entry);

	return known ? *known :
		       (struct entity){
			       .raw_name = (char *)entry->name,
			       .name_dev = entry->fs->dev,
			       .id = entry->inode->id,
			       .flags = entry->inode->head.flags,
		       };
}

static bool passes(const struct entry *entry, const void *data)
{
	const struct snapshot *snapshot = data;
	const struct filter *filter = &snapshot->activity->filter;
	enum placement placement = PLACED_INSIDE;

	if (snapshot->listing.by_charge && !entry_next_charge(&snapshot->listing, entry, NULL))
		return false;
	if (filter->nr_paths) {
		const struct entity file = as_entity(snapshot, entry);

		placement = file.flags & PCT_METADATA ? PLACED_OUTSIDE : filter_file(filter, &file);
	}
	if (placement == PLACED_UNKNOWN)
		incomplete(
			"files whose names the kernel had dropped are left out, and may lie under the path");
	return placement == PLACED_INSIDE;
}

struct snapshot *snapshot_take(struct activity *activity)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	struct listing *listing = &snapshot->listing;
	struct amounts amounts;

	reset_complete();
	snapshot->activity = activity;
	listing->channel = &activity->channel;
	listing->flags = PCT_WALK_CHARGES | PCT_WALK_ENDS | PCT_WALK_FILE_IDS;
	listing_walk(listing, NULL);
	snapshot->kernel = read_kernel_cache();
	if (selector_is_set(&activity->filter.selector))
		listing_count_only(listing, &activity->filter.selector);
	listing_filter(listing, passes, snapshot);
	listing_expect_workloads(listing);
	snapshot->order = xreallocarray(NULL, listing->count, sizeof(*snapshot->order));
	for (size_t i = 0; i < listing->count; i++) {
		entry_share(listing, &listing->entries[i], &amounts);
		snapshot->order[i] = (struct sort_item){ .number = ~amounts.cached, .index = i };
	}
	sort_by_number(snapshot->order, listing->count);
	snapshot->caveat = incomplete_reason(0) ? xstrdup(incomplete_reason(0)) : NULL;
	return snapshot;
}

static void add_charge(struct holding *holding, const struct pct_charge_record *from)
{
	struct pct_charge_record *to = holding->charges;

	while (to < holding->charges + holding->nr_charges && to->cgroup != from->cgroup)
		to++;
	if (to == holding->charges + holding->nr_charges) {
		holding->charges = xreallocarray(holding->charges, ++holding->nr_charges,
						 sizeof(*to));
		holding->charges[holding->nr_charges - 1] = *from;
		return;
	}
	to->nrpages += from->nrpages;
	to->beyond += from->beyond;
	to->dirty += from->dirty;
	to->writeback += from->writeback;
	to->mapped += from->mapped;
	to->locked += from->locked;
	to->active += from->active;
}

static void add_entry(struct holding *holding, const struct listing *listing,
		      const struct entry *entry)
{
	const struct pct_charge_record *charge = NULL;
	struct amounts amounts;

	entry_share(listing, entry, &amounts);
	holding->first = holding->first ?: entry;
	holding->files++;
	add_known(&holding->size, amounts.size);
	add_known(&holding->span, amounts.span / page_size());
	while ((charge = entry_next_charge(listing, entry, charge)))
		add_charge(holding, charge);
}

/* Files that agree in this add up alike in every grouping. */
static uint64_t kind_of(const struct listing *listing, const struct entry *entry)
{
	uint64_t key = fingerprint(entry->fs->dev, entry->inode->head.flags & FLAGS_OF_A_SUM);
	const struct pct_charge_record *charge = NULL;

	while ((charge = entry_next_charge(listing, entry, charge)))
		key += fingerprint(0, charge->cgroup);
	return key;
}

static uint64_t write_path(const struct snapshot *snapshot, struct catalog *catalog,
			   const struct holding *holding, bool is_rest)
{
	const struct entry *entry = holding->first;
	const struct pct_inode_record *inode = entry->inode;
	struct entity *known = is_rest ? NULL : known_as(snapshot, entry);
	char *mount = xstrdup(filesystem_label(entry->fs)), *path = NULL;
	struct path_facts facts = {
		.key = is_rest ? holding->key : inode->id,
		.mount = mount,
		.fstype = entry->fs->type,
		.dev = is_rest ? entry->fs->dev : inode->dev,
		.ino = is_rest ? UNKNOWN : inode->ino,
		.flags = inode->head.flags & (is_rest ? FLAGS_OF_A_SUM : ~0),
	};
	uint64_t id;

	if (!is_rest) {
		struct entity file = as_entity(snapshot, entry);

		file.flags &= ~PCT_DELETED;
		path = filter_path(&snapshot->activity->filter, &file);
		facts.path = path	    ?:
				     !known ? entry_bare_path(entry) :
					      file_path(&(struct file_name){
						      .dev = file.name_dev,
						      .name = file.raw_name,
						      .flags = file.flags | PCT_RELATIVE });
	}
	facts.base = facts.key;
	id = catalog_path(catalog, &facts);
	free(path);
	free(mount);
	return id;
}

struct numbering {
	uint64_t interval, row, entry;
};

/* Frees its charges. */
static void write_holding(const struct snapshot *snapshot, struct catalog *catalog,
			  struct numbering *at, struct holding *holding, bool is_rest)
{
	const uint64_t path = write_path(snapshot, catalog, holding, is_rest);

	for (size_t i = 0; i < holding->nr_charges; i++, at->row++) {
		const struct pct_charge_record *charge = &holding->charges[i];
		const uint64_t cgroup = catalog_cgroup(catalog, charge->cgroup,
						       listing_cgroup_name(&snapshot->listing,
									   charge->cgroup));

		db_run(catalog->db,
		       "INSERT INTO holdings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,\n"
		       "?, ?, ?)",
		       VALUES(NUMBER(at->interval), NUMBER(at->row), NUMBER(at->entry),
			      NUMBER(path), ID(is_rest ? holding->files : 0), NUMBER(holding->size),
			      NUMBER(holding->span), ID(cgroup), NUMBER(charge->nrpages),
			      NUMBER(charge->beyond), NUMBER(charge->dirty),
			      NUMBER(charge->writeback), NUMBER(charge->mapped),
			      NUMBER(charge->locked), NUMBER(charge->active)));
	}
	at->entry++;
	free(holding->charges);
}

void snapshot_write(const struct snapshot *snapshot, struct catalog *catalog, uint64_t interval,
		    size_t files)
{
	const struct listing *listing = &snapshot->listing;
	struct numbering at = { .interval = interval };
	struct holding *rests = NULL, *rest, *next;

	db_run(catalog->db, "INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)",
	       VALUES(NUMBER(interval), NUMBER(snapshot->kernel.total),
		      NUMBER(snapshot->kernel.swap), NUMBER(listing->walked_pages),
		      TEXT(snapshot->caveat)));
	for (size_t rank = 0; rank < listing->count; rank++) {
		const struct entry *entry = &listing->entries[snapshot->order[rank].index];
		const uint64_t key = kind_of(listing, entry);
		struct holding large = {};

		if (rank < files) {
			add_entry(&large, listing, entry);
			write_holding(snapshot, catalog, &at, &large, false);
			continue;
		}
		HASH_FIND_BYHASHVALUE(hh, rests, &key, sizeof(key), hash_number(key), rest);
		if (!rest) {
			rest = xcalloc(1, sizeof(*rest));
			rest->key = key;
			HASH_ADD_BYHASHVALUE(hh, rests, key, sizeof(key), hash_number(key), rest);
		}
		add_entry(rest, listing, entry);
	}
	HASH_ITER(hh, rests, rest, next) {
		write_holding(snapshot, catalog, &at, rest, true);
		HASH_DEL(rests, rest);
		free(rest);
	}
}

void snapshot_free(struct snapshot *snapshot)
{
	listing_clear(&snapshot->listing);
	free(snapshot->order);
	free(snapshot->caveat);
	free(snapshot);
}
