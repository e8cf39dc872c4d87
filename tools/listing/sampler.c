// SPDX-License-Identifier: GPL-2.0
#include "listing/file-scan.h"
#include "listing/sampler.h"
#include "listing/search.h"
#include "sys/sys.h"

static bool is_unplaced(const struct entry *entry)
{
	return entry->inode->head.flags & PCT_UNPLACED;
}

/* A file can be outside one path, and under another. */
static uint64_t key_of(const struct entry *entry)
{
	unsigned int hash;

	HASH_VALUE(entry->fs->place->path, strlen(entry->fs->place->path), hash);
	return entry->inode->id + hash;
}

/*
 * A file that a search finds keeps its name for a while, and one that it does
 * not find is remembered. So directories are read only when something new comes.
 */
static void place_new_files(struct sampler *sampler)
{
	struct listing *listing = &sampler->listing;
	bool any_new = false;

	for (size_t i = 0; i < listing->count && !any_new; i++)
		any_new = is_unplaced(&listing->entries[i]) &&
			  !find_number(sampler->outside, sampler->nr_outside, key_of(&listing->entries[i]));
	if (any_new) {
		mounts_invalidate();
		search_unplaced(listing);
	}
	sampler->outside = xreallocarray(sampler->outside, listing->count, sizeof(*sampler->outside));
	sampler->nr_outside = 0;
	for (size_t i = 0; i < listing->count; i++)
		if (is_unplaced(&listing->entries[i]))
			sampler->outside[sampler->nr_outside++].number = key_of(&listing->entries[i]);
	sort_by_number(sampler->outside, sampler->nr_outside);
}

static uint64_t sample_places(struct sampler *sampler, const struct user_path *places, size_t count)
{
	struct listing *listing = &sampler->listing;
	uint64_t pages;

	if (listing->channel) {
		for (size_t i = 0; i < count; i++)
			listing_walk(listing, &places[i]);
		place_new_files(sampler);
		listing_drop_unplaced(listing, false);
	} else {
		mounts_invalidate();
		scan_files(listing, places, count, SCAN_CACHED);
	}
	if (!listing->channel || count > 1)
		listing_drop_repeats(listing);
	pages = listing->flags & PCT_WALK_TOTALS ? listing->walked_pages : 0;
	for (size_t i = 0; i < listing->count; i++)
		pages += listing->entries[i].inode->nrpages;
	listing_clear(listing);
	return pages * page_size();
}

/* Opened anew each time: the command may replace them, or unmount them. */
static uint64_t sample_paths(struct sampler *sampler)
{
	struct user_path *places = xcalloc(sampler->paths.count, sizeof(*places));
	size_t count = 0;
	uint64_t bytes;

	for (size_t i = 0; i < sampler->paths.count; i++) {
		int error = user_path_try_open(&places[count], sampler->paths.at[i]);

		if (error == -ENOENT && sampler->started)
			continue;
		if (error)
			user_path_open(&places[count], sampler->paths.at[i]);
		count++;
	}
	if (!sampler->started) {
		sampler->listing.channel = channel_or_scan(&sampler->channel);
		/* Paths can have files in common, which totals would not show. */
		sampler->listing.flags = PCT_WALK_NO_NAMES | (count == 1 ? PCT_WALK_TOTALS : 0);
		sampler->started = true;
	}
	bytes = count ? sample_places(sampler, places, count) : 0;
	while (count)
		user_path_close(&places[--count]);
	free(places);
	return bytes;
}

static uint64_t sample_cgroups(const struct selector *selector)
{
	struct strlist tops = {};
	uint64_t sum = 0;

	selector_roots(selector, &tops);
	for (size_t i = 0; i < tops.count; i++) {
		const uint64_t bytes = cgroup_cache(tops.at[i]).cached;

		/* What goes by a name may come and go. */
		if (bytes == UNKNOWN && (!selector_has_names(selector) || cgroup_get_id(tops.at[i])))
			fail("the cgroup %s has no memory.stat; %s", tops.at[i],
			     "it must exist, with +memory in its parent's cgroup.subtree_control");
		sum += bytes == UNKNOWN ? 0 : bytes;
	}
	strlist_free(&tops);
	return sum;
}

uint64_t take_sample(struct sampler *sampler)
{
	if (sampler->paths.count)
		return sample_paths(sampler);
	return selector_is_set(&sampler->selector) ? sample_cgroups(&sampler->selector) :
						     read_kernel_cache().total;
}
