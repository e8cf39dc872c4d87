// SPDX-License-Identifier: GPL-2.0
/*
 * POSIX_FADV_DONTNEED drops only what is clean and unused, so no data can be lost. It also starts
 * to write the dirty pages. Nothing here waits for that with fsync(2), syncfs(2) or
 * sync_file_range(2): each marks a write error as seen, and a program that opened the file later
 * would never hear of it.
 */
#include <sys/mman.h>

#include "warm/residency.h"
#include "sys/sys.h"

/* Between two signs of progress. Dropping is cut at multiples of it, which no folio crosses. */
#define DROP_BYTES		(1 << 30)
/* --sync gives up when no page has gone for this long. */
#define SYNC_TIMEOUT_SECONDS	10
#define SYNC_PAUSE_MAX_US	200000

static void drop(const struct opened *file)
{
	const struct extents *pages = &file->chosen;
	const uint64_t most = pages_in(DROP_BYTES);

	for (size_t i = 0; i < pages->count; i++) {
		for (uint64_t first = pages->at[i].first, end; first < pages->at[i].end;
		     first = end) {
			end = MIN(pages->at[i].end, first - first % most + most);
			if (file->job->stopped)
				return;
			/* A length of 0 also takes a large folio that reaches past the end. */
			posix_fadvise(file->fd, first * page_size(),
				      end == pages_in(file->stamp.size) ?
					      0 : (end - first) * page_size(),
				      POSIX_FADV_DONTNEED);
			helper_heartbeat();
		}
	}
}

static void count_run(uint64_t first, uint64_t count, void *sum)
{
	*(uint64_t *)sum += count;
}

/* Folios are aligned to their size, so @page's lies in the largest cached block around it. */
static struct extent cached_block(const struct opened *file, uint64_t page)
{
	const struct extent whole = { 0, pages_in(file->stamp.size) };

	/* The largest folio is what one page table maps. */
	for (uint64_t size = page_size() / sizeof(uint64_t); size > 1; size /= 2) {
		const struct extent block = extent_intersect(
			whole, (struct extent){ page - page % size, page - page % size + size });
		uint64_t cached = 0;

		probe_mincore_part(file->fd, file->stamp.size, block, count_run, &cached);
		if (cached == extent_length(block))
			return block;
	}
	return (struct extent){ page, page };
}

/*
 * MADV_COLD on a part of a large folio splits it, and drops nothing. But a split unmaps the folio
 * in every process, even where it is locked, so it is done only if nobody else maps any of it.
 */
static void split_at(const struct opened *file, uint64_t page)
{
	const struct extent block = cached_block(file, page);
	const size_t length = extent_length(block) * page_size();
	char *map = probe_map(file->fd, block, PROT_READ);

	if (!map)
		return;
	/* Two areas with different flags are mapped page by page, so each page has its own entry. */
	if (!madvise(map, length, MADV_RANDOM) && !madvise(map, page_size(), MADV_DONTFORK) &&
	    !madvise(map, length, MADV_POPULATE_READ) &&
	    pagemap_all(map, extent_length(block), PAGEMAP_EXCLUSIVE))
		madvise(map + (page - block.first) * page_size(), page_size(), MADV_COLD);
	munmap(map, length);
	helper_heartbeat();
}

/* A folio that lies partly outside the chosen pages is not dropped. */
static void split_cut_folios(const struct opened *file)
{
	const struct extents *chosen = &file->chosen;

	for (size_t i = 0, j = 0; i < file->cached.count && !file->job->stopped; i++) {
		const struct extent stayed = file->cached.at[i];

		while (chosen->at[j].end < stayed.end)
			j++;
		if (stayed.first && stayed.first == chosen->at[j].first)
			split_at(file, stayed.first);
		if (stayed.end == chosen->at[j].end && stayed.end < pages_in(file->stamp.size))
			split_at(file, stayed.end - 1);
	}
}

/* After opened_look(). */
static unsigned int causes(struct opened *file)
{
	const unsigned int states = file->states;
	uint64_t dirty;

	if (file->target->in_memory)
		return SHORT_IN_MEMORY;
	if (file->job->channel)
		return (states & (PAGE_DIRTY | PAGE_WRITEBACK) ? SHORT_DIRTY : 0) |
		       (states & PAGE_LOCKED ? SHORT_LOCKED :
			states & PAGE_MAPPED ? SHORT_MAPPED :
					       0);
	dirty = opened_count_dirty(file);
	return dirty && dirty != UNKNOWN ? SHORT_DIRTY : 0;
}

/*
 * Whether pages that stayed may still go once their writing has ended. btrfs, which can lie
 * below an overlay, holds written pages until their extents are complete.
 */
static bool may_be_writing(struct opened *file)
{
	const unsigned int stayed = file->target->shortfalls;

	if (stayed & SHORT_DIRTY)
		return true;
	return stayed & (SHORT_BUSY | SHORT_HELD) &&
	       (file->magic == BTRFS_SUPER_MAGIC || file->magic == OVERLAYFS_SUPER_MAGIC ||
		(!file->job->channel && opened_count_dirty(file) == UNKNOWN));
}

/* The first try has started to write the dirty pages, which may be clean by now. */
static void try_again(struct opened *file)
{
	unsigned int before;

	if (!opened_look(file))
		return;
	before = causes(file);
	split_cut_folios(file);
	drop(file);
	opened_measure(file);
	if (!file->target->cached || file->target->cached == UNKNOWN)
		return;
	opened_look(file);
	file->target->shortfalls |= file->job->stopped ? SHORT_STOPPED :
				    causes(file)       ?:
				    before	       ?:
				    file->job->channel ? SHORT_BUSY :
							 SHORT_HELD;
}

static void visit(void *data, struct opened *file)
{
	struct target *target = file->target;

	target->shortfalls = 0;
	opened_measure(file);
	if (target->cached) {
		drop(file);
		opened_measure(file);
	}
	if (target->cached && target->cached != UNKNOWN)
		try_again(file);
	target->is_writing = may_be_writing(file);
	opened_close(file);
}

static bool is_writing(const struct target *target)
{
	return target->state == TARGET_MEASURED && target->is_writing;
}

static uint64_t pages_being_written(const struct job *job)
{
	uint64_t pages = 0;

	for (size_t i = 0; i < job->count; i++)
		pages += is_writing(&job->targets[i]) ? job->targets[i].cached : 0;
	return pages;
}

void job_evict(struct job *job)
{
	struct pass pass = { .doing = "Evicting", .opens = true, .visit = visit };
	uint64_t least = UINT64_MAX, left;
	unsigned int pause = 1000;
	double deadline = 0;

	job_run(job, &pass);
	job_drop_repeats(job);
	pass.wants = is_writing;
	while (job->syncs && !job->stopped && (left = pages_being_written(job))) {
		if (left < least)
			deadline = monotonic_time() + SYNC_TIMEOUT_SECONDS;
		else if (monotonic_time() > deadline)
			break;
		least = MIN(least, left);
		usleep(pause);
		pause = MIN(2 * pause, SYNC_PAUSE_MAX_US);
		job_run(job, &pass);
	}
}
