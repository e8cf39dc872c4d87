// SPDX-License-Identifier: GPL-2.0
/* What is cached of an opened file. */
#include <linux/magic.h>

#include "warm/opened.h"
#include "sys/sys.h"

/* For more extents than this, one look at all of the file costs less than a count of each. */
#define COUNTS_MAX	8

static struct extents found, found_active;
static bool lacks_cachestat;

static bool count_by_cachestat(struct opened *file, struct page_counts *sum)
{
	struct page_counts part;

	*sum = (struct page_counts){};
	if (lacks_cachestat || !file->has_cachestat || file->chosen.count > COUNTS_MAX)
		return false;
	for (size_t i = 0; i < file->chosen.count; i++) {
		const int error = probe_cachestat(file->fd, file->chosen.at[i], &part);

		lacks_cachestat = error == -ENOSYS;
		if (error)
			return false;
		sum->cached += part.cached;
		sum->dirty += part.dirty + part.writeback;
	}
	return true;
}

/* Else a page counts only once it is read. One that is written in part may never be. */
static bool wants_all_held(const struct opened *file)
{
	return file->job->aim == AIM_EVICTED || file->job->aim == AIM_SAVED;
}

static int ask_module(struct opened *file)
{
	const unsigned int names = file->job->aim == AIM_SAVED ? PCT_WALK_CHARGES : 0;
	const struct extents *chosen = &file->chosen;
	struct probe *probe = &file->probe;
	const struct pct_record *cursor;
	struct page_run run;
	size_t next = 0;

	probe_file(file->job->channel, file->fd, PCT_WALK_RANGES | names, probe);
	if (file->magic == FUSE_SUPER_MAGIC)
		warn_if_passthrough(probe->fs, file->target->path);
	file->target->in_memory |= !!(probe->flags & PCT_SHMEM);
	for (cursor = probe->details; details_next_run(&cursor, &run);) {
		if (!run.is_uptodate && !wants_all_held(file))
			continue;
		extents_add(&found, run.pages);
		if (run.state & PAGE_ACTIVE)
			extents_add(&found_active, run.pages);
		while (next < chosen->count && chosen->at[next].end <= run.pages.first)
			next++;
		if (next < chosen->count && chosen->at[next].first < run.pages.end)
			file->states |= run.state;
	}
	return probe->error;
}

static void add_run(uint64_t first, uint64_t count, void *unused)
{
	extents_add(&found, (struct extent){ first, first + count });
}

static int ask_kernel(const struct opened *file)
{
	const struct extents *chosen = &file->chosen;
	const struct extent part = { chosen->at[0].first, chosen->at[chosen->count - 1].end };

	return probe_mincore_part(file->fd, file->stamp.size, part, add_run, NULL);
}

/*
 * The module tells more of a page than mincore(2), at three times the cost, and passes holes for
 * free.
 */
static bool suits_module(const struct opened *file)
{
	return file->job->channel &&
	       (wants_all_held(file) || file->magic == FUSE_SUPER_MAGIC || file->is_sparse);
}

/*
 * cachestat(2) counts a page that is not yet read, or failed to be. But it is quick to find none.
 */
static bool is_cold(struct opened *file)
{
	struct page_counts pages;

	return !file->unsure.count && count_by_cachestat(file, &pages) && !pages.cached;
}

bool opened_look(struct opened *file)
{
	int error = 0;

	found.count = 0;
	found_active.count = 0;
	file->states = 0;
	if (file->chosen.count && !file->blind && !is_cold(file))
		error = suits_module(file) ? ask_module(file) : ask_kernel(file);
	if (error && error != -EPERM)
		probe_failed(file->target->path, error);
	if (error && error != PROBE_PARTIAL)
		file->blind = true;
	file->failed |= file->blind && error && error != -EPERM;
	extents_intersect(&file->cached, &found, &file->chosen);
	extents_intersect(&file->active, &found_active, &file->chosen);
	return !file->blind || !file->chosen.count;
}

uint64_t opened_count(struct opened *file)
{
	struct page_counts pages;

	if (!file->blind && count_by_cachestat(file, &pages))
		return pages.cached;
	return opened_look(file) ? extents_length(&file->cached) : UNKNOWN;
}

uint64_t opened_count_dirty(struct opened *file)
{
	struct page_counts pages;

	return count_by_cachestat(file, &pages) ? pages.dirty : UNKNOWN;
}

/* A filesystem that knows nothing of holes calls it all data. */
static void find_data(struct opened *file)
{
	const uint64_t end = file->chosen.at[file->chosen.count - 1].end * page_size();
	off_t start = file->chosen.at[0].first * page_size();

	found.count = 0;
	while (start >= 0 && (uint64_t)start < MIN(end, file->stamp.size)) {
		const off_t hole = lseek(file->fd, start, SEEK_HOLE);

		if (hole < start && errno == ENXIO)
			break;
		extents_add(&found, extent_pages((struct extent){
					    start, hole < start ? end : (uint64_t)hole }));
		if (hole < start || (uint64_t)hole >= MIN(end, file->stamp.size))
			break;
		start = lseek(file->fd, hole, SEEK_DATA);
		/* Other than the end, an error or no step forward leaves the rest as data. */
		if (start <= hole && (start >= 0 || errno != ENXIO)) {
			extents_add(&found, extent_pages((struct extent){ hole, end }));
			break;
		}
		helper_heartbeat();
	}
	extents_intersect(&file->wanted, &found, &file->chosen);
}

static void find_wanted(struct opened *file)
{
	const uint64_t part = pages_in(LOCK_PART_BYTES);

	if (file->job->aim == AIM_LOADED && file->may_have_holes && file->chosen.count)
		find_data(file);
	else
		extents_subtract(&file->wanted, &file->chosen, &(struct extents){});
	file->target->wanted = extents_length(&file->wanted);
	file->target->nr_mappings = 0;
	for (const struct extent *at = file->wanted.at; at < file->wanted.at + file->wanted.count; at++)
		file->target->nr_mappings += (at->end - 1) / part - at->first / part + 1;
}

void opened_record(struct opened *file, uint64_t cached, uint64_t remaining)
{
	struct target *target = file->target;

	if (target->state == TARGET_WAITING)
		target->before = cached;
	target->state = TARGET_MEASURED;
	target->cached = cached;
	target->remaining = remaining;
	if (cached == UNKNOWN && !file->failed)
		target->shortfalls |= SHORT_BLIND;
}

void opened_measure(struct opened *file)
{
	const enum aim aim = file->job->aim;
	uint64_t cached;

	if (aim == AIM_EVICTED) {
		cached = opened_count(file);
		opened_record(file, cached, cached);
		return;
	}
	cached = opened_look(file) ? extents_length(&file->cached) : UNKNOWN;
	if (aim != AIM_SAVED && !file->wanted.count)
		find_wanted(file);
	extents_subtract(&file->missing, &file->wanted, &file->cached);
	opened_record(file, cached, cached == UNKNOWN ? UNKNOWN : extents_length(&file->missing));
}
