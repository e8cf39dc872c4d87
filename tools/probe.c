// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "columns.h"
#include "probe.h"

/* Not in older headers. New system calls are numbered alike on every architecture. */
#ifndef SYS_cachestat
#define SYS_cachestat	(SYS_openat2 + 14)
#endif

/* Pages that are mapped at once. */
#define WINDOW		(64 << 10)
/* The smallest huge page of any architecture. */
#define HUGE_BYTES_MIN	(1 << 20)
/* No folio is so large, so none reaches this far past the end of its file. */
#define FAR_BYTES	(1ULL << 30)

int probe_cachestat(int fd, struct pct_charge_record *pages)
{
	struct { uint64_t cached, dirty, writeback, evicted, recently_evicted; } state;
	const struct { uint64_t offset, length; } all = {};

	if (syscall(SYS_cachestat, fd, &all, &state, 0))
		return -errno;
	pages->nrpages = state.cached;
	pages->dirty = state.dirty;
	pages->writeback = state.writeback;
	return 0;
}

static int ask(int fd, uint64_t first, size_t count, unsigned char *resident)
{
	size_t length = count * page_size();
	/*
	 * Newer kernels' khugepaged reads in what a large mapping lacks, even one that
	 * is never touched. The ban must not last, or a command would inherit it.
	 */
	bool banned = length >= HUGE_BYTES_MIN && !prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) &&
		      !prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	void *map = mmap(NULL, length, PROT_NONE, MAP_SHARED, fd, first * page_size());
	int error = map == MAP_FAILED || mincore(map, length, resident) ? -errno : 0;

	if (map != MAP_FAILED)
		munmap(map, length);
	if (banned)
		prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
	return error;
}

/*
 * To a user who may not write a file, mincore(2) says that every page is cached.
 * It says so even of one that cannot be, which is how to tell.
 */
static int check_truthful(int fd, uint64_t size)
{
	unsigned char resident = 0;
	int error = ask(fd, pages_in(size + FAR_BYTES), 1, &resident);

	return error ?: resident & 1 ? -EPERM : 0;
}

int probe_mincore(int fd, uint64_t size, void (*found)(uint64_t first, uint64_t count, void *data),
		  void *data)
{
	/* The kernel sets no bit but the lowest. One more page shows if it may be lying. */
	static unsigned char resident[WINDOW + 1];
	uint64_t pages = pages_in(size);
	bool truthful = false;

	for (uint64_t first = 0; first < pages; first += WINDOW) {
		size_t count = MIN(pages - first, WINDOW);
		unsigned char *at = resident, *end = resident + count, *run;
		int error = ask(fd, first, count + 1, resident);

		if (!error && !truthful && resident[0] && resident[count])
			error = check_truthful(fd, size);
		if (error)
			return error;
		truthful = true;
		while ((run = memchr(at, 1, end - at))) {
			at = memchr(run, 0, end - run) ?: end;
			found(first + (run - resident), at - run, data);
		}
	}
	return 0;
}

uint64_t probe_size(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);

	return MAX(size, 0);
}

const char *probe_problem(int error)
{
	if (error == -EPERM)
		return "the kernel tells only those who own or may write it; run this with sudo";
	if (error == -EACCES)
		return "permission denied; run this with sudo";
	return strerror(-error);
}
