// SPDX-License-Identifier: GPL-2.0
/* A page is locked through a mapping, of which each extent needs one. No descriptor is kept. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/units.h"
#include "residency/residency.h"

/* For the libraries and the memory that the report needs. */
#define SPARE_MAPPINGS	64
/* Between two looks at the signals. */
#define LOCK_BYTES	(256 << 20)

static void require_mappings(uint64_t needed)
{
	char *limit = read_file("/proc/sys/vm/max_map_count", 64, NULL);
	char *maps = read_file("/proc/self/maps", SIZE_MAX, NULL);
	uint64_t total = needed + SPARE_MAPPINGS;

	for (const char *at = maps; at && (at = strchr(at, '\n')); at++)
		total++;
	if (limit && total > strtoull(limit, NULL, 10))
		fail("cannot lock %" PRIu64
		     " files or parts of files, as vm.max_map_count is %llu; %s%" PRIu64,
		     needed, strtoull(limit, NULL, 10),
		     "run: sudo sysctl vm.max_map_count=", total);
	free(maps);
	free(limit);
}

/*
 * Whether the limit binds this process is for the kernel to say, of a mapping that takes no
 * memory.
 */
static void require_allowance(uint64_t bytes)
{
	char needed[NUMBER_MAX], allowed[NUMBER_MAX];
	struct rlimit limit;
	bool refused;
	void *map;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
	if (bytes <= limit.rlim_cur)
		return;
	map = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (map == MAP_FAILED)
		fail("cannot map %s: %s; raise ulimit -v", format_size(needed, bytes),
		     strerror(errno));
	refused = mlock2(map, bytes, MLOCK_ONFAULT);
	munmap(map, bytes);
	if (refused)
		fail("cannot lock %s, as RLIMIT_MEMLOCK is %s; raise ulimit -l, or run this with CAP_IPC_LOCK",
		     format_size(needed, bytes), format_size(allowed, limit.rlim_cur));
}

void job_require_lockable(const struct job *job)
{
	uint64_t pages = 0, new_pages = 0, cached = 0, extents = 0;
	char needed[NUMBER_MAX], left[NUMBER_MAX];
	struct room room;

	for (const struct target *target = job->targets; target < job->targets + job->count;
	     target++) {
		const uint64_t there = target->remaining == UNKNOWN ?
					       0 :
					       target->wanted - target->remaining;

		if (target->state != TARGET_MEASURED)
			continue;
		pages += target->wanted;
		extents += target->nr_extents;
		/* What tmpfs has is no part of the room in the first place. */
		new_pages += target->wanted - (target->in_memory ? there : 0);
		cached += target->in_memory ? 0 : there;
	}
	find_room(&room, NULL, cached * page_size());
	if (new_pages > room.available.bytes / page_size())
		fail("cannot lock %s, as %s has room for %s; select less",
		     format_size(needed, new_pages * page_size()), room.available.where,
		     format_size(left, room.available.bytes));
	require_mappings(extents);
	require_allowance(pages * page_size());
}

static int lock_extent(const struct opened *file, struct extent pages)
{
	const size_t length = extent_length(pages) * page_size();
	char *map = mmap(NULL, length, PROT_READ, MAP_SHARED, file->fd, pages.first * page_size());

	if (map == MAP_FAILED || madvise(map, length, MADV_RANDOM))
		return -errno;
	for (size_t done = 0; done < length && !file->job->stopped; done += LOCK_BYTES)
		if (mlock(map + done, MIN(length - done, LOCK_BYTES)))
			return -errno;
	return 0;
}

static void visit(void *data, struct opened *file)
{
	struct target *target = file->target;
	const uint64_t checked = target->wanted;
	uint64_t locked = 0;

	opened_measure(file);
	/* What it has grown by since was not found to fit. */
	for (size_t i = 0; i < file->wanted.count && locked < checked && !file->failed; i++) {
		struct extent pages = file->wanted.at[i];
		int error;

		pages.end = MIN(pages.end, pages.first + checked - locked);
		error = lock_extent(file, pages);
		if (error)
			opened_fail(file, "lock", error);
		else
			locked += extent_length(pages);
	}
	opened_measure(file);
	/* A page that is locked is there, whatever the kernel would tell. */
	opened_record(file, target->cached == UNKNOWN ? locked : target->cached,
		      MIN(checked, target->wanted) - locked);
	target->shortfalls = file->failed ? SHORT_TOLD : 0;
	opened_close(file);
}

void job_lock(struct job *job)
{
	job_run(job, &(const struct pass){
			     .doing = "Locking", .opens = true, .here = true, .visit = visit });
}
