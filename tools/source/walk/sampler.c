// SPDX-License-Identifier: GPL-2.0
#include "source/walk/walk.h"

/* Adds the unplaced files to @set. Returns whether it lacked any. */
static bool add_unplaced(struct hashmap *set, const struct listing *listing)
{
	const size_t before = set->count;

	/* A file can be outside one path, and under another. */
	for_each_listed(listing, listed)
		if (listed->file.flags & PCT_UNPLACED)
			hashmap_add(set, fingerprint_text(listed->file.id,
							  listed->file.fs->upath->path));
	return set->count > before;
}

/*
 * A search brings the dentries that it finds back into memory, and files that it does not find are
 * remembered. So directories are read only when a new file appears.
 */
static void place_new_files(struct sampler *sampler)
{
	if (add_unplaced(&sampler->outside, &sampler->listing)) {
		mounts_invalidate();
		listing_search_unplaced(&sampler->listing);
	}
	hashmap_clear(&sampler->outside);
	add_unplaced(&sampler->outside, &sampler->listing);
	listing_drop_unplaced(&sampler->listing);
}

static uint64_t sample_upaths(struct sampler *sampler, const struct user_path *upaths, size_t count)
{
	struct listing *listing = &sampler->listing;
	uint64_t bytes;

	if (listing->channel) {
		for (size_t i = 0; i < count; i++)
			listing_walk(listing, &upaths[i]);
		place_new_files(sampler);
	} else {
		mounts_invalidate();
		scan_files(listing, upaths, count, SCAN_CACHED);
	}
	if (!listing->channel || count > 1)
		listing_drop_repeats(listing);
	bytes = listing->flags & PCT_WALK_TOTALS ? listing->walked : 0;
	for_each_listed(listing, listed)
		bytes += listed->file.cached;
	listing_clear(listing);
	return bytes;
}

/* Reopen the paths each time: the command may replace or unmount them. */
static uint64_t sample_paths(struct sampler *sampler)
{
	struct user_path *upaths __autofree = xcalloc(sampler->paths.count, sizeof(*upaths));
	size_t count = 0;
	uint64_t bytes;

	for (size_t i = 0; i < sampler->paths.count; i++) {
		int error = user_path_try_open(&upaths[count], sampler->paths.at[i]);

		if (error == -ENOENT && sampler->started)
			continue;
		if (error)
			user_path_open(&upaths[count], sampler->paths.at[i]);
		count++;
	}
	if (!sampler->started) {
		sampler->listing.channel = channel_or_scan(&sampler->channel);
		/* Paths can overlap, and totals would count the shared files twice. */
		sampler->listing.flags = PCT_WALK_NO_NAMES | (count == 1 ? PCT_WALK_TOTALS : 0);
		sampler->started = true;
	}
	bytes = count ? sample_upaths(sampler, upaths, count) : 0;
	while (count)
		user_path_close(&upaths[--count]);
	return bytes;
}

static uint64_t sample_cgroups(const struct selector *selector)
{
	struct strlist tops = {};
	uint64_t sum = 0;

	selector_roots(selector, &tops);
	for (size_t i = 0; i < tops.count; i++) {
		const uint64_t bytes = cgroup_cache(tops.at[i]).cached;

		/* A container or unit that is selected by name may come and go. */
		if (bytes == UNKNOWN &&
		    (!selector_has_names(selector) || cgroup_get_id(tops.at[i])))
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
