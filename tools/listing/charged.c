// SPDX-License-Identifier: GPL-2.0
/* The cgroups that the pages of a listing are charged to. */
#include "channel/charges.h"
#include "listing/listing.h"
#include "containers/containers.h"

struct charged_cgroup {
	uint64_t id;
	const char *name;
	bool removed, counted;
	UT_hash_handle hh;
};

static struct charged_cgroup *find_cgroup(const struct listing *listing, uint64_t id)
{
	struct charged_cgroup *cgroup;

	HASH_FIND(hh, listing->cgroups, &id, sizeof(id), cgroup);
	return cgroup;
}

void listing_add_cgroup(struct listing *listing, const struct pct_cgroup_record *record)
{
	struct charged_cgroup *cgroup;
	char *name;

	if (find_cgroup(listing, record->id))
		return;
	name = cgroup_text(record) ?:
				     xasprintf("[cgroup %" PRIu64 "]%s", (uint64_t)record->id,
				       record->head.flags & PCT_CGROUP_REMOVED ? CGROUP_REMOVED : "");
	cgroup = listing_alloc(listing, sizeof(*cgroup));
	cgroup->id = record->id;
	cgroup->name = listing_strdup(listing, name);
	cgroup->removed = record->head.flags & PCT_CGROUP_REMOVED;
	HASH_ADD(hh, listing->cgroups, id, sizeof(cgroup->id), cgroup);
	free(name);
}

void listing_select(struct listing *listing, struct selector *selector)
{
	struct charged_cgroup *cgroup;
	struct strlist removed = {};

	for (cgroup = listing->cgroups; cgroup; cgroup = cgroup->hh.next)
		if (cgroup->removed)
			strlist_take(&removed, xstrdup(cgroup->name));
	selector_resolve_names(selector, &removed);
	strlist_free(&removed);
	listing_count_only(listing, selector);
}

void listing_count_only(struct listing *listing, const struct selector *selector)
{
	for (struct charged_cgroup *cgroup = listing->cgroups; cgroup; cgroup = cgroup->hh.next) {
		char *name = xasprintf("%.*s", (int)cgroup_prefix(cgroup->name, SIZE_MAX), cgroup->name);

		if (*name != '/')
			incomplete("the name of %s is too long to tell if it is selected", cgroup->name);
		cgroup->counted = *name == '/' && selector_matches(selector, name);
		free(name);
	}
	listing->by_charge = true;
}

void listing_expect_workloads(const struct listing *listing)
{
	for (const struct charged_cgroup *cgroup = listing->cgroups; cgroup; cgroup = cgroup->hh.next)
		workload_queue_lookup(cgroup->name);
}

void listing_forget_cgroups(struct listing *listing)
{
	HASH_CLEAR(hh, listing->cgroups);
}

static bool is_counted(const struct listing *listing, uint64_t id)
{
	const struct charged_cgroup *cgroup;

	if (!listing->by_charge)
		return true;
	cgroup = find_cgroup(listing, id);
	return cgroup && cgroup->counted;
}

/* The records were checked when they were taken, and a head of another type ends them. */
const struct pct_charge_record *entry_next_charge(const struct listing *listing,
						  const struct entry *entry,
						  const struct pct_charge_record *last)
{
	const struct pct_record *head = last ? &last->head : &entry->inode->head;

	do {
		head = (const struct pct_record *)((const char *)head + head->size);
		last = (const struct pct_charge_record *)head;
		if (head->type == PCT_REC_CHARGE && is_counted(listing, last->cgroup))
			return last;
	} while (head->type == PCT_REC_CHARGE || head->type == PCT_REC_CGROUP);
	return NULL;
}

const struct pct_range_record *entry_next_range(const struct listing *listing,
						const struct entry *entry,
						const struct pct_range_record *last)
{
	const struct pct_record *head = last ? &last->head : &entry->inode->head;

	do {
		head = (const struct pct_record *)((const char *)head + head->size);
		last = (const struct pct_range_record *)head;
		if (head->type == PCT_REC_RANGE && is_counted(listing, last->cgroup))
			return last;
	} while (is_about_inode(head));
	return NULL;
}

const char *listing_cgroup_name(const struct listing *listing, uint64_t id)
{
	const struct charged_cgroup *cgroup = find_cgroup(listing, id);

	return cgroup ? cgroup_for_report(cgroup->name) : NULL;
}

const char *entry_charged_to(const struct listing *listing, const struct entry *entry)
{
	const struct pct_charge_record *charge = NULL;
	uint64_t best = 0, most = 0;

	while ((charge = entry_next_charge(listing, entry, charge))) {
		const struct pct_charge_record *other = charge;
		uint64_t pages = 0;

		/* A cgroup can have several records. Most often they are the leader's. */
		if (most && charge->cgroup == best)
			continue;
		for (; other; other = entry_next_charge(listing, entry, other))
			pages += other->cgroup == charge->cgroup ? other->nrpages : 0;
		if (pages > most) {
			most = pages;
			best = charge->cgroup;
		}
	}
	return listing_cgroup_name(listing, best);
}

char *entry_ask_charged_to(const struct listing *listing, const struct entry *entry)
{
	const int fd = listing->channel ? lookup_path(entry_path(entry), entry->fs->dev) : -1;
	struct walk walk = {};
	char *name = NULL;

	if (fd < 0)
		return NULL;
	if (!channel_walk(listing->channel, &walk, PCT_SCOPE_FILE,
			  PCT_WALK_NO_NAMES | PCT_WALK_IN_USE | PCT_WALK_CHARGES, fd, "") &&
	    walk_inode(&walk) && walk_inode(&walk)->ino == entry->inode->ino)
		name = walk_charged_to(&walk);
	walk_free(&walk);
	close(fd);
	return name;
}
