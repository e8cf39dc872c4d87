// SPDX-License-Identifier: GPL-2.0
/* Finds out which pages of an open file are cached. */
#include "warm/job.h"

/* With more extents, one query of the whole file is cheaper than a cachestat(2) for each. */
#define COUNTS_MAX	8

static struct extents found, found_active;
static bool lacks_cachestat;

static bool count_by_cachestat(struct open_file *file, struct page_counts *sum)
{
	struct page_counts part;

	*sum = (struct page_counts){};
	if (lacks_cachestat || !file->has_cachestat || file->selected.count > COUNTS_MAX)
		return false;
	for (size_t i = 0; i < file->selected.count; i++) {
		const int error = probe_cachestat(file->fd, file->selected.at[i], &part);

		lacks_cachestat = error == -ENOSYS;
		if (error)
			return false;
		sum->cached += part.cached;
		sum->dirty += part.dirty + part.writeback;
	}
	return true;
}

/* For loading, a page counts only once it is read. A partly written page may never be. */
static bool counts_unread_pages(const struct open_file *file)
{
	return file->job->action == ACTION_EVICT || file->job->action == ACTION_SAVE;
}

static int query_module(struct open_file *file)
{
	const unsigned int names = file->job->action == ACTION_SAVE ? PCT_WALK_CHARGES : 0;
	const struct extents *selected = &file->selected;
	struct probe *probe = &file->probe;
	const struct pct_record *cursor;
	struct page_run run;
	size_t next = 0;

	probe_file(file->job->channel, file->fd, PCT_WALK_RANGES | names, probe);
	if (file->magic == FUSE_SUPER_MAGIC)
		warn_if_passthrough(probe->fs, file->target->path);
	file->target->on_tmpfs |= !!(probe->flags & PCT_SHMEM);
	for (cursor = probe->details; details_next_run(&cursor, &run);) {
		if (!run.is_uptodate && !counts_unread_pages(file))
			continue;
		extents_add(&found, run.pages);
		if (run.state & PAGE_ACTIVE)
			extents_add(&found_active, run.pages);
		while (next < selected->count && selected->at[next].end <= run.pages.first)
			next++;
		if (next < selected->count && selected->at[next].first < run.pages.end)
			file->states |= run.state;
	}
	return probe->error;
}

static void add_run(uint64_t first, uint64_t count, void *unused)
{
	extents_add(&found, (struct extent){ first, first + count });
}

static int query_mincore(const struct open_file *file)
{
	const struct extents *selected = &file->selected;
	const struct extent part = { selected->at[0].first, selected->at[selected->count - 1].end };

	return probe_mincore_part(file->fd, file->identity.size, part, add_run, NULL);
}

/* The module reports page states and skips holes, but costs three times as much as mincore(2). */
static bool prefers_module(const struct open_file *file)
{
	return file->job->channel &&
	       (counts_unread_pages(file) || file->magic == FUSE_SUPER_MAGIC || file->is_sparse);
}

/* cachestat(2) also counts unread pages, but it is the fastest way to see that there are none. */
static bool is_cold(struct open_file *file)
{
	struct page_counts pages;

	return !file->pending.count && count_by_cachestat(file, &pages) && !pages.cached;
}

bool file_query(struct open_file *file)
{
	int error = 0;

	found.count = 0;
	found_active.count = 0;
	file->states = 0;
	if (file->selected.count && !file->cannot_query && !is_cold(file))
		error = prefers_module(file) ? query_module(file) : query_mincore(file);
	if (error && error != -EPERM)
		probe_failed(file->target->path, error);
	if (error && error != PROBE_PARTIAL)
		file->cannot_query = true;
	file->failed |= file->cannot_query && error && error != -EPERM;
	extents_intersect(&file->cached, &found, &file->selected);
	extents_intersect(&file->active, &found_active, &file->selected);
	return !file->cannot_query || !file->selected.count;
}

uint64_t file_count_cached(struct open_file *file)
{
	struct page_counts pages;

	if (!file->cannot_query && count_by_cachestat(file, &pages))
		return pages.cached;
	return file_query(file) ? extents_length(&file->cached) : UNKNOWN;
}

uint64_t file_count_dirty(struct open_file *file)
{
	struct page_counts pages;

	return count_by_cachestat(file, &pages) ? pages.dirty : UNKNOWN;
}

/* A filesystem that does not track holes reports everything as data. */
static void find_data(struct open_file *file)
{
	const uint64_t end = file->selected.at[file->selected.count - 1].end * page_size();
	off_t start = file->selected.at[0].first * page_size();

	found.count = 0;
	while (start >= 0 && (uint64_t)start < MIN(end, file->identity.size)) {
		const off_t hole = lseek(file->fd, start, SEEK_HOLE);

		if (hole < start && errno == ENXIO)
			break;
		extents_add(&found, extent_pages((struct extent){
					    start, hole < start ? end : (uint64_t)hole }));
		if (hole < start || (uint64_t)hole >= MIN(end, file->identity.size))
			break;
		start = lseek(file->fd, hole, SEEK_DATA);
		/* After an error other than end of file, or no progress, the rest is data. */
		if (start <= hole && (start >= 0 || errno != ENXIO)) {
			extents_add(&found, extent_pages((struct extent){ hole, end }));
			break;
		}
		helper_heartbeat();
	}
	extents_intersect(&file->wanted, &found, &file->selected);
}

static void find_wanted(struct open_file *file)
{
	const uint64_t part = pages_in(LOCK_PART_BYTES);

	if (file->job->action == ACTION_LOAD && file->may_have_holes && file->selected.count)
		find_data(file);
	else
		extents_subtract(&file->wanted, &file->selected, &(struct extents){});
	file->target->wanted = extents_length(&file->wanted);
	file->target->nr_mappings = 0;
	for (const struct extent *at = file->wanted.at; at < file->wanted.at + file->wanted.count;
	     at++)
		file->target->nr_mappings += (at->end - 1) / part - at->first / part + 1;
}

void file_set_result(struct open_file *file, uint64_t cached, uint64_t remaining)
{
	struct target *target = file->target;

	if (target->state == TARGET_PENDING)
		target->before = cached;
	target->state = TARGET_MEASURED;
	target->cached = cached;
	target->remaining = remaining;
	if (cached == UNKNOWN && !file->failed)
		target->reasons |= REASON_CANNOT_QUERY;
}

void file_measure(struct open_file *file)
{
	const enum action action = file->job->action;
	uint64_t cached;

	if (action == ACTION_EVICT) {
		cached = file_count_cached(file);
		file_set_result(file, cached, cached);
		return;
	}
	cached = file_query(file) ? extents_length(&file->cached) : UNKNOWN;
	if (action != ACTION_SAVE && !file->wanted.count)
		find_wanted(file);
	extents_subtract(&file->missing, &file->wanted, &file->cached);
	file_set_result(file, cached, cached == UNKNOWN ? UNKNOWN : extents_length(&file->missing));
}
