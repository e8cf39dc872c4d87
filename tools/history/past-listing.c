// SPDX-License-Identifier: GPL-2.0
#include "history/past-listing.h"
#include "containers/containers.h"

enum column_of_holding {
	ENTRY, FILES, SIZE, SPAN, PATH, MOUNT, FSTYPE, DEV, INO, FLAGS,
	CGROUP, CACHED, PAST_END, DIRTY, WRITEBACK, MAPPED, LOCKED, ACTIVE, CGROUP_NAME,
};

struct building {
	struct fileset *set;
	struct listing *listing;
	/* The entry whose rows are being read. */
	struct pct_inode_record inode;
	struct filesystem fs;
	char *path, *mount, *fstype;
	struct pct_charge_record *charges;
	size_t nr_charges, capacity;
	uint64_t unsure;		/* pages of small files that may or may not be selected */
};

/* Sets the place of the entry. */
static enum placement place(struct building *building)
{
	const struct fileset *set = building->set;
	const unsigned int flags = building->inode.head.flags;
	const bool is_rest = building->fs.files;
	enum placement placement = set->has_paths ? PLACED_OUTSIDE : PLACED_INSIDE;

	for (size_t i = 0; i < set->nr_places && placement != PLACED_INSIDE; i++) {
		building->fs.place = &set->places[i];
		placement =
			replay_place(set->places[i].path, building->path, building->mount, flags) ?:
				placement;
	}
	if (!placement || (set->only_deleted && !(flags & PCT_DELETED)) ||
	    (set->has_paths && flags & PCT_METADATA))
		return PLACED_OUTSIDE;
	if (is_rest)
		return sieve_has_globs(&set->sieve) || set->sieve.max_size != UINT64_MAX ?
			       PLACED_UNKNOWN :
			       placement;
	return building->inode.size <= set->sieve.max_size &&
			       (!sieve_has_globs(&set->sieve) ||
				sieve_takes(&set->sieve, building->fs.place, building->path)) ?
		       placement :
		       PLACED_OUTSIDE;
}

static void add_entry(struct building *building)
{
	struct listing *listing = building->listing;
	const size_t head = sizeof(building->inode) + 8,
		     charges = building->nr_charges * sizeof(*building->charges);
	/* A zeroed head ends the charges. */
	struct pct_inode_record *inode = listing_alloc(listing,
						       head + charges + sizeof(struct pct_record));
	struct filesystem *fs = listing_alloc(listing, sizeof(*fs));
	char *label = xasprintf("[%ssmaller files of %s]",
				building->inode.head.flags & PCT_DELETED ? "deleted " : "",
				building->mount ?: "?");

	*inode = building->inode;
	inode->head.size = head;
	inode->head.flags |= building->fs.files ? PCT_PSEUDO : 0;
	memcpy((char *)inode + head, building->charges, charges);
	*fs = building->fs;
	fs->mounted = listing_strdup(listing, building->mount ?: "?");
	fs->type = building->fstype ? listing_strdup(listing, building->fstype) : NULL;
	listing_add(listing, inode, fs);
	listing->entries[listing->count - 1].name = listing_strdup(listing, fs->files	   ? label :
									    building->path ?:
											     "");
	free(label);
}

static void finish_entry(struct building *building)
{
	const enum placement placement = building->nr_charges ? place(building) : PLACED_OUTSIDE;

	if (placement == PLACED_INSIDE)
		add_entry(building);
	if (placement == PLACED_UNKNOWN)
		building->unsure += building->inode.nrpages;
	building->nr_charges = 0;
	free(building->path);
	free(building->mount);
	free(building->fstype);
}

static void begin_entry(struct building *building, struct query *query)
{
	building->inode = (struct pct_inode_record){
		.head = { .type = PCT_REC_INODE, .flags = query_count(query, FLAGS) },
		.id = query_count(query, ENTRY),
		.dev = query_count(query, DEV),
		.ino = query_number(query, INO),
		.size = query_number(query, SIZE),
	};
	building->fs = (struct filesystem){
		.dev = building->inode.dev,
		.is_past = true,
		.files = query_count(query, FILES),
		.span = query_number(query, SPAN) == UNKNOWN ?
				UNKNOWN :
				query_count(query, SPAN) * page_size(),
	};
	building->path = query_text(query, PATH);
	building->mount = query_text(query, MOUNT);
	building->fstype = query_text(query, FSTYPE);
}

static void add_cgroup(struct listing *listing, uint64_t id, const char *name)
{
	const size_t length = name && *name == '/' ? cgroup_prefix(name, SIZE_MAX) : 0;
	struct pct_cgroup_record *record = xcalloc(1, sizeof(*record) + length + 1);

	record->head.flags = length && name[length] ? PCT_CGROUP_REMOVED : 0;
	record->id = id;
	memcpy(record->name, name ?: "", length);
	listing_add_cgroup(listing, record);
	free(record);
}

static void add_charge(struct building *building, struct query *query)
{
	const struct pct_charge_record charge = {
		.head = { .type = PCT_REC_CHARGE, .size = sizeof(charge) },
		.cgroup = query_count(query, CGROUP),
		.nrpages = query_count(query, CACHED),
		.beyond = query_count(query, PAST_END),
		.dirty = query_count(query, DIRTY),
		.writeback = query_count(query, WRITEBACK),
		.mapped = query_count(query, MAPPED),
		.locked = query_count(query, LOCKED),
		.active = query_count(query, ACTIVE),
		.evicted = UNKNOWN,
	};
	char *name = replay_cgroup(query, CGROUP_NAME);

	if (charge.cgroup)
		add_cgroup(building->listing, charge.cgroup, name);
	free(name);
	building->charges = grow(building->charges, building->nr_charges, &building->capacity,
				 sizeof(charge));
	building->charges[building->nr_charges++] = charge;
	building->inode.nrpages += charge.nrpages;
	building->inode.beyond += charge.beyond;
}

static void read_holdings(struct replay *replay, uint64_t id, struct building *building)
{
	struct query *query =
		db_query(&replay->db,
			 "SELECT entry, files, size, span, p.path, mount, fstype, dev, ino, flags,\n"
			 "cgroup, cached, past_end, dirty, writeback, mapped, locked, active,\n"
			 CGROUP_COLUMNS " FROM holdings h JOIN paths p ON p.id = h.path\n"
			 "LEFT JOIN cgroups c ON c.id = cgroup WHERE interval = ? ORDER BY n",
			 VALUES(NUMBER(id)));

	while (query_next(query)) {
		if (!building->nr_charges || query_count(query, ENTRY) != building->inode.id) {
			finish_entry(building);
			begin_entry(building, query);
		}
		add_charge(building, query);
	}
	finish_entry(building);
	free(building->charges);
}

static uint64_t choose_snapshot(struct replay *replay)
{
	const uint64_t first = replay->moments->id, last = replay->moments[replay->count - 1].id;
	uint64_t id = UNKNOWN;

	if (!replay->since || replay->until)
		id = db_run(&replay->db, "SELECT max(interval) FROM snapshots WHERE interval <= ?",
			    VALUES(NUMBER(last)));
	if (id == UNKNOWN)
		id = db_run(&replay->db,
			    "SELECT coalesce((SELECT min(interval) FROM snapshots WHERE\n"
			    "interval >= ?), (SELECT max(interval) FROM snapshots))",
			    VALUES(NUMBER(first)));
	if (id == UNKNOWN)
		fail("'%s' has no listing of the cache; the recorder makes one now and then",
		     replay->path);
	return id;
}

static void take_paths(struct fileset *set, char *const *paths, size_t count)
{
	if (set->lists.count || set->one_mount || set->pids.count || sieve_has_range(&set->sieve))
		fail_usage(
			"a recording has nothing for --files-from, --one-file-system, --range or -p to go by");
	set->places = xcalloc(count + 1, sizeof(*set->places));
	for (; set->nr_places < count; set->nr_places++)
		set->places[set->nr_places] = (struct user_path){
			.fd = -1, .path = replay_path(paths[set->nr_places]), .mode = S_IFDIR,
		};
}

static bool is_charged(const struct entry *entry, const void *listing)
{
	return entry_next_charge(listing, entry, NULL);
}

uint64_t replay_list(struct replay *replay, struct fileset *set, char *const *paths, size_t count,
		     struct listing *listing)
{
	struct building building = { .set = set, .listing = listing };
	char size[NUMBER_MAX], when[TIMESTAMP_MAX], *caveat = NULL;
	struct query *query;
	uint64_t id, time = 0;

	take_paths(set, paths, count);
	replay_open(replay);
	replay_resolve(replay, &set->selector);
	db_begin(&replay->db);
	id = choose_snapshot(replay);
	query = db_query(&replay->db,
			 "SELECT time, kernel, swap_cache, walked, caveat FROM snapshots\n"
			 "JOIN intervals ON id = interval WHERE id = ?",
			 VALUES(NUMBER(id)));
	while (query_next(query)) {
		time = query_count(query, 0);
		set->kernel = (struct kernel_cache){ query_count(query, 1), query_count(query, 2) };
		listing->walked_pages = query_count(query, 3);
		caveat = query_text(query, 4);
	}
	listing->flags = PCT_WALK_CHARGES;
	read_holdings(replay, id, &building);
	db_end(&replay->db);

	if (selector_is_set(&set->selector)) {
		listing_count_only(listing, &set->selector);
		listing_filter(listing, is_charged, listing);
	}
	if (id < replay->moments->id || id > replay->moments[replay->count - 1].id)
		note("that span has no listing of the cache, so this is the one of %s",
		     format_timestamp(when, time));
	if (caveat)
		incomplete("%s", caveat);
	if (building.unsure)
		incomplete(
			"up to %s more may have been cached in files whose names were not recorded",
			format_size(size, building.unsure * page_size()));
	free(caveat);
	return time;
}
