// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "base/message.h"
#include "listing/file-scan.h"
#include "listing/sampler.h"
#include "listing/search.h"
#include "sys/cgroups.h"
#include "sys/meminfo.h"

static bool is_unplaced(const struct entry *entry)
{
	return entry->inode->head.flags & PCT_UNPLACED;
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
		any_new = !find_number(sampler->outside, sampler->nr_outside,
				       listing->entries[i].inode->id);
	if (any_new) {
		mounts_forget();
		search_unplaced(listing);
	}
	sampler->outside = xreallocarray(sampler->outside, listing->count, sizeof(*sampler->outside));
	sampler->nr_outside = 0;
	for (size_t i = 0; i < listing->count; i++)
		if (is_unplaced(&listing->entries[i]))
			sampler->outside[sampler->nr_outside++].number = listing->entries[i].inode->id;
	sort_by_number(sampler->outside, sampler->nr_outside);
}

static uint64_t sample_place(struct sampler *sampler, const struct user_path *place)
{
	struct listing *listing = &sampler->listing;
	uint64_t pages;

	if (listing->channel) {
		listing_walk(listing, place);
		place_new_files(sampler);
	} else {
		mounts_forget();
		scan_files(listing, place, 1, SCAN_CACHED);
		listing_drop_repeats(listing);
	}
	pages = listing->walked_pages;
	for (size_t i = 0; i < listing->count; i++)
		pages += is_unplaced(&listing->entries[i]) ? 0 : listing->entries[i].inode->nrpages;
	listing_clear(listing);
	return pages * page_size();
}

/* Opened anew each time: the command may replace it, or unmount it. */
static uint64_t sample_path(struct sampler *sampler)
{
	struct user_path place;
	uint64_t bytes;
	int error = user_path_try_open(&place, sampler->path);

	if (error == -ENOENT && sampler->started)
		return 0;
	if (error)
		user_path_open(&place, sampler->path);
	if (!sampler->started) {
		sampler->listing.channel = channel_or_scan(&sampler->channel);
		sampler->listing.flags = PCT_WALK_TOTALS | PCT_WALK_NO_NAMES;
		sampler->started = true;
	}
	bytes = sample_place(sampler, &place);
	user_path_close(&place);
	return bytes;
}

uint64_t take_sample(struct sampler *sampler)
{
	uint64_t bytes;

	if (sampler->path)
		return sample_path(sampler);
	if (!sampler->cgroup)
		return read_kernel_cache().total;
	bytes = cgroup_cache(sampler->cgroup).cached;
	if (bytes == UNKNOWN)
		fail("the cgroup %s has no memory.stat; %s", sampler->cgroup,
		     "it must exist, with +memory in its parent's cgroup.subtree_control");
	return bytes;
}
