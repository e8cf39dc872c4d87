// SPDX-License-Identifier: GPL-2.0
/* The cgroups that the pages of a listing are charged to, and the rows that those charges make. */
#include "source/walk/walk.h"

static struct cgroup *get_cgroup(struct listing *listing, uint64_t id)
{
	struct cgroup **slot;

	listing->cgroups.value_size = sizeof(*slot);
	slot = hashmap_get(&listing->cgroups, id);
	if (!*slot) {
		*slot = listing_alloc(listing, sizeof(**slot));
		**slot = (struct cgroup){ .id = id, .name = id ? NULL : NOT_CHARGED };
	}
	return *slot;
}

static struct cgroup *cgroup_at_index(const struct listing *listing, size_t index)
{
	return *(struct cgroup **)hashmap_at(&listing->cgroups, index);
}

void listing_add_cgroup(struct listing *listing, const struct pct_cgroup_record *record)
{
	struct cgroup *cgroup = get_cgroup(listing, record->id);
	char *name;

	if (cgroup->name)
		return;
	name = cgroup_record_name(record) ?:
	       xasprintf("[cgroup %" PRIu64 "]%s", cgroup->id,
			 record->head.flags & PCT_CGROUP_REMOVED ? CGROUP_REMOVED : "");
	cgroup->name = listing_strdup(listing, name);
	free(name);
}

void listing_removed_cgroups(const struct listing *listing, struct strlist *names)
{
	for (size_t i = 0; i < listing->cgroups.count; i++) {
		const char *name = cgroup_at_index(listing, i)->name;

		if (name && *name == '/' && name[cgroup_prefix(name, SIZE_MAX)])
			strlist_take(names, xstrdup(name));
	}
}

void listing_match_cgroups(struct listing *listing)
{
	for (size_t i = 0; i < listing->cgroups.count; i++) {
		struct cgroup *cgroup = cgroup_at_index(listing, i);

		cgroup->match = filter_cgroup(listing->source.filter, cgroup->name);
		if (cgroup->match == MATCH_UNKNOWN && cgroup->id)
			incomplete("the name of %s is too long to tell if it is selected",
				   cgroup->name);
	}
	listing->by_cgroup = true;
}

static bool counts(uint64_t id, const void *data)
{
	const struct listing *listing = data;
	struct cgroup **cgroup = listing->by_cgroup ? hashmap_find(&listing->cgroups, id) : NULL;

	return !listing->by_cgroup || (cgroup && (*cgroup)->match == MATCH_YES);
}

static const struct pct_charge_record *next_charge(const struct listing *listing,
						   const struct pct_record **cursor)
{
	const struct pct_charge_record *charge;

	do
		charge = details_next(cursor, PCT_REC_CHARGE);
	while (charge && !counts(charge->cgroup, listing));
	return charge;
}

bool listing_next_run(const struct listing *listing, const struct pct_record **cursor,
		      struct page_run *run)
{
	while (details_next_run(cursor, run))
		if (counts(run->cgroup, listing))
			return true;
	return false;
}

uint64_t listed_bytes(const struct listing *listing, const struct listed_file *listed)
{
	const struct pct_record *cursor = listed->details;
	const struct pct_charge_record *charge;
	uint64_t pages = 0;

	if (!listing->by_cgroup)
		return listed->file.cached;
	while ((charge = next_charge(listing, &cursor)))
		pages += charge->nrpages;
	return pages * page_size();
}

char *listed_charged_to(const struct listing *listing, const struct listed_file *listed)
{
	const uint64_t id = details_main_cgroup(listed->details, counts, listing);
	struct cgroup **cgroup = id ? hashmap_find(&listing->cgroups, id) : NULL;

	return cgroup ? (*cgroup)->name : NULL;
}

struct rowset listing_rowset(const struct listing *listing)
{
	const unsigned int measured = NEED_CACHED |
				      (listing->flags & PCT_WALK_ENDS ? NEED_PAST_END : 0) |
				      (listing->flags & PCT_WALK_CHARGES ? NEED_STATES : 0);
	struct rowset rows = {};

	for_each_field(field)
		if (field->table == TABLE_HOLDINGS && field->needs & measured)
			rowset_store(&rows, field);
	if ((listing->flags & (PCT_WALK_CHARGES | PCT_WALK_RANGES)) == PCT_WALK_CHARGES && listing->channel)
		rowset_store(&rows, FIELD(folios));
	if (listing->flags & PCT_WALK_EVICTED)
		rowset_store(&rows, FIELD(evicted));
	return rows;
}

static bool add_charges(struct listing *listing, const struct pct_record *cursor, struct row *row,
			struct rowset *rows)
{
	const struct pct_charge_record *charge;

	while ((charge = next_charge(listing, &cursor))) {
		row->key.cgroup = get_cgroup(listing, charge->cgroup);
		row->cached = pages_to_bytes(charge->nrpages);
		row->past_end = pages_to_bytes(charge->beyond);
		row->dirty = pages_to_bytes(charge->dirty);
		row->writeback = pages_to_bytes(charge->writeback);
		row->mapped = pages_to_bytes(charge->mapped);
		row->locked = pages_to_bytes(charge->locked);
		row->active = pages_to_bytes(charge->active);
		row->evicted = pages_to_bytes(charge->evicted);
		row->folios = charge->folios;
		/* A recording has no nodes, and so would have rows that repeat. */
		row->key.node = charge->folios && rows->only_appends ? charge->node + 1 : 0;
		rowset_add(rows, row);
	}
	return row->key.cgroup;
}

/* Counts only the pages in @part. */
static bool add_runs(struct listing *listing, const struct pct_record *cursor, struct extent part,
		     struct row *row, struct rowset *rows)
{
	struct page_run run;

	while (listing_next_run(listing, &cursor, &run)) {
		row->cached = extent_length(extent_intersect(run.pages, part)) * page_size();
		if (!row->cached)
			continue;
		row->key.cgroup = get_cgroup(listing, run.cgroup);
		row->past_end = 0;
		row->dirty = run.state & PAGE_DIRTY ? row->cached : 0;
		row->writeback = run.state & PAGE_WRITEBACK ? row->cached : 0;
		row->mapped = run.state & PAGE_MAPPED ? row->cached : 0;
		row->locked = run.state & PAGE_LOCKED ? row->cached : 0;
		row->active = run.state & PAGE_ACTIVE ? row->cached : 0;
		rowset_add(rows, row);
	}
	return row->key.cgroup;
}

bool listed_add_rows(struct listing *listing, const struct listed_file *listed, struct file *as,
		     struct rowset *rows)
{
	struct row row;		/* only the fields that @rows stores are read */

	row.key = (struct key){ .file = as, .roles = ROLE_TASK };
	/* Without the module, a scan has counted no pages outside the range. */
	if (listing->flags & PCT_WALK_RANGES && listing->channel)
		return add_runs(listing, listed->details,
				filter_pages(listing->source.filter, listed->file.size), &row,
				rows);
	if (listing->flags & PCT_WALK_CHARGES)
		return add_charges(listing, listed->details, &row, rows);
	row.cached = listed->file.cached;
	row.past_end = listed->past_end;
	return row.cached && rowset_add(rows, &row);
}
