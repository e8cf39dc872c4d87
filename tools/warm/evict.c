// SPDX-License-Identifier: GPL-2.0
/*
 * POSIX_FADV_DONTNEED drops only clean, unused pages, so no data can be lost. It also starts
 * writeback of the dirty pages. Nothing here waits for that with fsync(2), syncfs(2) or
 * sync_file_range(2): each of them marks a write error as seen, and a program that opened the file
 * later would never get the error.
 */
#include <sys/mman.h>

#include "warm/job.h"

/* The most to drop between heartbeats. No folio crosses a multiple of it. */
#define DROP_BYTES		(1 << 30)
/* --sync gives up when no page has been evicted for this long. */
#define SYNC_TIMEOUT_SECONDS	10
#define SYNC_PAUSE_MAX_US	200000

static void drop(const struct open_file *file)
{
	const struct extents *pages = &file->selected;
	const uint64_t most = pages_in(DROP_BYTES);

	for (size_t i = 0; i < pages->count; i++) {
		for (uint64_t first = pages->at[i].first, end; first < pages->at[i].end;
		     first = end) {
			end = MIN(pages->at[i].end, first - first % most + most);
			if (file->job->stopped)
				return;
			/* A length of 0 also covers a large folio that extends past the end. */
			posix_fadvise(file->fd, first * page_size(),
				      end == pages_in(file->identity.size) ?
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

/* Folios are naturally aligned, so @page's lies within the largest cached block around it. */
static struct extent cached_block(const struct open_file *file, uint64_t page)
{
	const struct extent whole = { 0, pages_in(file->identity.size) };

	/* The largest folio is what one page table maps. */
	for (uint64_t size = page_size() / sizeof(uint64_t); size > 1; size /= 2) {
		const struct extent block = extent_intersect(
			whole, (struct extent){ page - page % size, page - page % size + size });
		uint64_t cached = 0;

		probe_mincore_part(file->fd, file->identity.size, block, count_run, &cached);
		if (cached == extent_length(block))
			return block;
	}
	return (struct extent){ page, page };
}

/*
 * MADV_COLD on part of a large folio splits it, and drops nothing. But a split unmaps the folio in
 * every process, even where it is locked, so this is done only if no other process maps any of it.
 */
static void split_at(const struct open_file *file, uint64_t page)
{
	const struct extent block = cached_block(file, page);
	const size_t length = extent_length(block) * page_size();
	char *map = probe_map(file->fd, block, PROT_READ);

	if (!map)
		return;
	/* Two VMAs with different flags prevent a PMD mapping, so each page has its own entry. */
	if (!madvise(map, length, MADV_RANDOM) && !madvise(map, page_size(), MADV_DONTFORK) &&
	    !madvise(map, length, MADV_POPULATE_READ) &&
	    pagemap_all(map, extent_length(block), PAGEMAP_EXCLUSIVE))
		madvise(map + (page - block.first) * page_size(), page_size(), MADV_COLD);
	munmap(map, length);
	helper_heartbeat();
}

/* The kernel does not drop a folio that is only partly selected. */
static void split_boundary_folios(const struct open_file *file)
{
	const struct extents *selected = &file->selected;

	for (size_t i = 0, j = 0; i < file->cached.count && !file->job->stopped; i++) {
		const struct extent stayed = file->cached.at[i];

		while (selected->at[j].end < stayed.end)
			j++;
		if (stayed.first && stayed.first == selected->at[j].first)
			split_at(file, stayed.first);
		if (stayed.end == selected->at[j].end && stayed.end < pages_in(file->identity.size))
			split_at(file, stayed.end - 1);
	}
}

/* Why pages are still cached. Call file_query() first. */
static unsigned int find_reasons(struct open_file *file)
{
	const unsigned int states = file->states;
	uint64_t dirty;

	if (file->target->on_tmpfs)
		return REASON_TMPFS;
	if (file->job->channel)
		return (states & (PAGE_DIRTY | PAGE_WRITEBACK) ? REASON_DIRTY : 0) |
		       (states & PAGE_LOCKED ? REASON_LOCKED :
			states & PAGE_MAPPED ? REASON_MAPPED : 0);
	dirty = file_count_dirty(file);
	return dirty && dirty != UNKNOWN ? REASON_DIRTY : 0;
}

/*
 * Whether the remaining pages may become evictable when their writeback ends. btrfs, which can also
 * be below an overlay, holds written pages until their extents are complete.
 */
static bool may_be_in_writeback(struct open_file *file)
{
	const unsigned int stayed = file->target->reasons;

	if (stayed & REASON_DIRTY)
		return true;
	return stayed & (REASON_BUSY | REASON_IN_USE) &&
	       (file->magic == BTRFS_SUPER_MAGIC || file->magic == OVERLAYFS_SUPER_MAGIC ||
		(!file->job->channel && file_count_dirty(file) == UNKNOWN));
}

/* The first attempt started writeback, so the dirty pages may be clean by now. */
static void try_again(struct open_file *file)
{
	unsigned int reasons;

	if (!file_query(file))
		return;
	reasons = find_reasons(file);
	split_boundary_folios(file);
	drop(file);
	file_measure(file);
	if (!file->target->cached || file->target->cached == UNKNOWN)
		return;
	file_query(file);
	if (file->job->stopped)
		reasons = REASON_STOPPED;
	else
		reasons = find_reasons(file) ?: reasons;
	file->target->reasons |= reasons ?: file->job->channel ? REASON_BUSY : REASON_IN_USE;
}

static void visit(void *data, struct open_file *file)
{
	struct target *target = file->target;

	target->reasons = 0;
	file_measure(file);
	if (target->cached) {
		drop(file);
		file_measure(file);
	}
	if (target->cached && target->cached != UNKNOWN)
		try_again(file);
	target->in_writeback = may_be_in_writeback(file);
	file_close(file);
}

static bool in_writeback(const struct target *target)
{
	return target->state == TARGET_MEASURED && target->in_writeback;
}

static uint64_t pages_in_writeback(const struct job *job)
{
	uint64_t pages = 0;

	for_each_target(target, job)
		pages += in_writeback(target) ? target->cached : 0;
	return pages;
}

void job_evict(struct job *job)
{
	struct pass pass = { .label = "Evicting", .changes_cache = true, .visit = visit };
	uint64_t least = UINT64_MAX, left;
	unsigned int pause = 1000;
	double deadline = 0;

	job_run(job, &pass);
	job_drop_duplicates(job);
	pass.wants = in_writeback;
	while (job->options->sync && !job->stopped && (left = pages_in_writeback(job))) {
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
