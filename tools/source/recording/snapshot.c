// SPDX-License-Identifier: GPL-2.0
#include "source/recording/recorder.h"
#include "source/walk/walk.h"

/* The file flags that a filter needs. */
#define FLAGS_OF_A_SUM	(PCT_DELETED | PCT_METADATA)

struct snapshot {
	struct live *live;
	struct listing listing;
	struct kernel_cache kernel;
	struct sort_item *order;	/* the largest first */
	char *caveat;
};

/* The kernel may have reclaimed a name that the live source still has. */
static struct file with_best_name(const struct snapshot *snapshot, const struct file *file)
{
	const struct file *known =
		*file->name ? NULL : collector_find_file(&snapshot->live->collector.source,
							 file->id);

	return known && *known->name ? *known : *file;
}

static bool passes(const struct listed_file *listed, const void *data)
{
	const struct snapshot *snapshot = data;
	const struct file file = with_best_name(snapshot, &listed->file);
	const enum match match = snapshot->live->nr_paths && file.flags & PCT_METADATA ?
				 MATCH_NO : match_file(snapshot->live, &file);

	if (!listed_bytes(&snapshot->listing, listed))
		return false;
	if (match == MATCH_UNKNOWN)
		incomplete("files whose names the kernel had reclaimed are left out, and may lie under the path");
	return match == MATCH_YES;
}

struct snapshot *snapshot_take(struct live *live)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	struct listing *listing = &snapshot->listing;

	reset_complete();
	snapshot->live = live;
	listing->source.filter = live->collector.source.filter;
	listing->channel = &live->channel;
	listing->flags = PCT_WALK_CHARGES | PCT_WALK_ENDS | PCT_WALK_FILE_IDS;
	listing_walk(listing, NULL);
	snapshot->kernel = read_kernel_cache();
	if (selector_is_set(&listing->source.filter->selector))
		listing_match_cgroups(listing);
	listing_filter(listing, passes, snapshot);
	for (size_t i = 0; i < listing->cgroups.count; i++)
		workload_queue_lookup((*(struct cgroup **)hashmap_at(&listing->cgroups, i))->name);
	snapshot->order = xreallocarray(NULL, listing->count, sizeof(*snapshot->order));
	for (size_t i = 0; i < listing->count; i++)
		snapshot->order[i] =
			(struct sort_item){ { ~listed_bytes(listing, &listing->files[i]) }, i };
	sort_by_number(snapshot->order, listing->count);
	snapshot->caveat = incomplete_reason(0) ? xstrdup(incomplete_reason(0)) : NULL;
	return snapshot;
}

/* Small files with the same key fall into the same group under every --by. */
static uint64_t kind_of(const struct listed_file *listed)
{
	uint64_t kind = fingerprint(listed->file.fs->dev, listed->file.flags & FLAGS_OF_A_SUM);
	const struct pct_record *cursor = listed->details;
	const struct pct_charge_record *charge;

	while ((charge = details_next(&cursor, PCT_REC_CHARGE)))
		kind += fingerprint(0, charge->cgroup);
	return kind;
}

/* One large file, or the sum of the small ones of a kind. */
struct entry {
	struct file file;
	uint64_t number, path_row;
};

static void start_entry(struct snapshot *snapshot, struct file *entry, const struct file *file,
			uint64_t kind)
{
	struct file named = with_best_name(snapshot, file);
	char *path;

	file->fs->mount = file->fs->mount ?:
			  listing_strdup(&snapshot->listing, listed_mount(file->fs));
	*entry = (struct file){
		.id = kind ?: file->id, .ino = kind ? UNKNOWN : file->ino, .fs = file->fs,
		.dev = kind ? file->fs->dev : file->dev,
		.flags = file->flags & (kind ? FLAGS_OF_A_SUM : ~0),
	};
	if (kind)
		return;
	path = match_path(snapshot->live, &named);
	entry->path = listing_strdup(&snapshot->listing, path ?: listed_path(&named, named.flags |
				     (named.name == file->name ? 0 : PCT_RELATIVE)));
	entry->label = listing_strdup(&snapshot->listing, path_label(entry->path));
	free(path);
}

/* Gives the rows of the largest @files files, and of the sums of the others. */
static struct rowset make_rows(struct snapshot *snapshot, size_t files)
{
	struct listing *listing = &snapshot->listing;
	struct hashmap sums = HASHMAP_OF(struct entry *);
	struct rowset rows = listing_rowset(listing);
	uint64_t count = 0;

	for (size_t rank = 0; rank < listing->count; rank++) {
		const struct listed_file *listed = &listing->files[snapshot->order[rank].index];
		const uint64_t size = listed->file.flags & PCT_BDEV ? listed->file.cached :
				      listed->file.size;
		const uint64_t kind = rank < files ? 0 : kind_of(listed);
		struct entry *single = NULL, **entry = kind ? hashmap_get(&sums, kind) : &single;

		if (!*entry) {
			*entry = listing_alloc(listing, sizeof(**entry));
			(*entry)->number = count++;
			start_entry(snapshot, &(*entry)->file, &listed->file, kind);
		}
		(*entry)->file.files += !!kind;
		add_known(&(*entry)->file.size, size);
		add_known(&(*entry)->file.span, pages_in(size));
		listed_add_rows(listing, listed, &(*entry)->file, &rows);
	}
	hashmap_clear(&sums);
	return rows;
}

void snapshot_write(struct snapshot *snapshot, struct catalog *catalog, uint64_t interval,
		    size_t files)
{
	struct rowset rows = make_rows(snapshot, files);
	struct row row;

	db_run(catalog->db, "INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)",
	       VALUES(NUMBER(interval), NUMBER(snapshot->kernel.total),
		      NUMBER(snapshot->kernel.swap),
		      PAGES(snapshot->listing.walked), TEXT(snapshot->caveat)));
	for (size_t n = 0; rowset_get(&rows, n, &row); n++) {
		struct entry *entry = container_of(row.key.file, struct entry, file);
		const uint64_t cgroup = row.key.cgroup->id ?
					catalog_cgroup(catalog, row.key.cgroup) : 0;

		entry->path_row = entry->path_row ?:
				  catalog_path(catalog, &entry->file, NULL, NULL);
		table_insert(catalog->db, TABLE_HOLDINGS,
			     VALUES(NUMBER(interval), NUMBER(n), NUMBER(entry->number),
				    NUMBER(entry->path_row),
				    ID(entry->file.files), NUMBER(entry->file.size),
				    NUMBER(entry->file.span), ID(cgroup)), &row);
	}
	rowset_clear(&rows);
}

void snapshot_free(struct snapshot *snapshot)
{
	listing_clear(&snapshot->listing);
	free(snapshot->order);
	free(snapshot->caveat);
	free(snapshot);
}
