// SPDX-License-Identifier: GPL-2.0
/* POSIX_FADV_DONTNEED drops only what is clean and unused, so no data can be lost. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "residency/residency.h"
#include "sys/errand.h"

/* Between two signs of progress. Dropping is cut at multiples of it, which no folio crosses. */
#define DROP_BYTES	(1 << 30)
#define SYNC_BYTES	(16 << 20)

static void in_pieces(const struct opened *file, const struct extents *pages, uint64_t bytes,
		      void (*act)(int fd, off_t offset, off_t length))
{
	const uint64_t most = pages_in(bytes);

	for (size_t i = 0; i < pages->count; i++) {
		for (uint64_t first = pages->at[i].first, end; first < pages->at[i].end;
		     first = end) {
			end = MIN(pages->at[i].end, first - first % most + most);
			if (file->job->stopped)
				return;
			/* A length of 0 also takes a large folio that reaches past the end. */
			act(file->fd, first * page_size(),
			    end == pages_in(file->stamp.size) ? 0 : (end - first) * page_size());
			errand_beat();
		}
	}
}

static void drop(int fd, off_t offset, off_t length)
{
	posix_fadvise(fd, offset, length, POSIX_FADV_DONTNEED);
}

/* This takes no error away from the sync that follows. */
static void start_writing(int fd, off_t offset, off_t length)
{
	sync_file_range(fd, offset, length, SYNC_FILE_RANGE_WRITE);
}

static void flush(struct opened *file)
{
	if (!opened_count_dirty(file))
		return;
	if (opened_look(file))
		in_pieces(file, &file->cached, SYNC_BYTES, start_writing);
	if (!file->job->stopped && fdatasync(file->fd) && errno != EINVAL && errno != EROFS)
		opened_fail(file, "write back", -errno);
}

/* MADV_COLD on a part of a large folio splits it, and drops nothing. */
static void split_at(const struct opened *file, uint64_t page)
{
	void *map = mmap(NULL, page_size(), PROT_READ, MAP_SHARED, file->fd, page * page_size());

	if (map == MAP_FAILED)
		return;
	if (!madvise(map, page_size(), MADV_RANDOM) &&
	    !madvise(map, page_size(), MADV_POPULATE_READ))
		madvise(map, page_size(), MADV_COLD);
	munmap(map, page_size());
	errand_beat();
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

/* The first try has started to write the dirty pages, which may be clean by now. */
static void try_again(struct opened *file, bool sync)
{
	unsigned int before;

	if (!opened_look(file))
		return;
	before = causes(file);
	/*
	 * btrfs holds written pages until their extents are complete, which fdatasync(2) need not
	 * await.
	 */
	if (sync && (file->magic == BTRFS_SUPER_MAGIC || file->magic == OVERLAYFS_SUPER_MAGIC))
		syncfs(file->fd);
	split_cut_folios(file);
	in_pieces(file, &file->chosen, DROP_BYTES, drop);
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
	const bool sync = *(const bool *)data;
	struct target *target = file->target;

	opened_measure(file);
	if (target->cached) {
		if (sync)
			flush(file);
		in_pieces(file, &file->chosen, DROP_BYTES, drop);
		opened_measure(file);
	}
	if (target->cached && target->cached != UNKNOWN)
		try_again(file, sync);
	opened_close(file);
}

void job_evict(struct job *job, bool sync)
{
	job_run(job, &(const struct pass){
			     .doing = "Evicting", .opens = true, .data = &sync, .visit = visit });
	job_drop_repeats(job);
}
