// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <sys/prctl.h>

#include "sys/sys.h"

/* Not in older headers. New system calls have the same order on every architecture. */
#ifndef SYS_cachestat
#define SYS_cachestat	(SYS_openat2 + 14)
#endif

/* The number of pages that are mapped at a time. */
#define WINDOW		(64 << 10)
/* The smallest huge page of any architecture. */
#define HUGE_BYTES_MIN	(1 << 20)
/* No folio is this large, so none extends this far past the end of its file. */
#define FAR_BYTES	(1ULL << 30)
/* mincore(2) is as slow for holes as for data, so holes are skipped if they exceed this. */
#define HOLE_BYTES_MAX	(4ULL << 30)

struct scan {
	int fd;
	uint64_t size;
	probe_run_fn *found;
	void *data;
	bool permitted;
	bool next_cached;	/* the page after the last one that was scanned is cached */
};

bool probe_holds_no_cache(const struct statfs *fs)
{
	static const uint32_t magics[] = {
		AUTOFS_SUPER_MAGIC, BINFMTFS_MAGIC, BPF_FS_MAGIC, CGROUP_SUPER_MAGIC,
		CGROUP2_SUPER_MAGIC, DEBUGFS_MAGIC, DEVPTS_SUPER_MAGIC, EFIVARFS_MAGIC,
		HUGETLBFS_MAGIC, NSFS_MAGIC, PROC_SUPER_MAGIC, PSTOREFS_MAGIC,
		RDTGROUP_SUPER_MAGIC, SECURITYFS_MAGIC, SELINUX_MAGIC, SYSFS_MAGIC, TRACEFS_MAGIC,
		0x19800202 /* mqueue */, 0x62656570 /* configfs */, 0x65735543 /* fusectl */,
		0x67596969 /* rpc_pipefs */, 0x6e667364 /* nfsd */,
	};

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if ((uint32_t)fs->f_type == magics[i])
			return true;
	return false;
}

int probe_may_open(const struct statfs *fs)
{
	return fs->f_type == FUSE_SUPER_MAGIC ? PROBE_WOULD_EVICT : 0;
}

/* A @count of 0 means up to the end of the file. */
static int count_range(int fd, uint64_t first, uint64_t count, struct page_counts *pages)
{
	struct { uint64_t cached, dirty, writeback, evicted, recently_evicted; } state;
	const struct { uint64_t offset, length; } range = {
		.offset = first * page_size(), .length = count * page_size(),
	};

	if (syscall(SYS_cachestat, fd, &range, &state, 0))
		return -errno;
	pages->cached = state.cached;
	pages->dirty = state.dirty;
	pages->writeback = state.writeback;
	pages->evicted = state.evicted;
	return 0;
}

int probe_cachestat(int fd, struct extent part, struct page_counts *pages)
{
	return count_range(fd, part.first, part.end > pages_in(INT64_MAX) ? 0 : extent_length(part),
			   pages);
}

void *probe_map(int fd, struct extent pages, int protection)
{
	const size_t length = extent_length(pages) * page_size();
	/* khugepaged could act before madvise(). Restore THP after it, as children inherit it. */
	const bool is_large = length >= HUGE_BYTES_MIN;
	const bool thp_disabled = is_large && !prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) &&
				  !prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	void *map = mmap(NULL, length, protection, MAP_SHARED, fd, pages.first * page_size());

	if (map != MAP_FAILED && is_large)
		madvise(map, length, MADV_NOHUGEPAGE);
	if (thp_disabled)
		prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
	return map == MAP_FAILED ? NULL : map;
}

static int map_and_mincore(int fd, uint64_t first, size_t count, unsigned char *resident)
{
	void *map = probe_map(fd, (struct extent){ first, first + count }, PROT_NONE);
	const int error = !map || mincore(map, count * page_size(), resident) ? -errno : 0;

	if (map)
		munmap(map, count * page_size());
	return error;
}

/*
 * To a user who may not write a file, mincore(2) reports every page as cached. Detect that by
 * asking about a page far past the end, which cannot be cached.
 */
static int check_permitted(int fd, uint64_t size)
{
	unsigned char resident = 0;
	int error = map_and_mincore(fd, pages_in(size + FAR_BYTES), 1, &resident);

	return error ?: resident & 1 ? -EPERM : 0;
}

/* With @one_run, stops at the first window whose first page is not cached. */
static int scan_range(struct scan *scan, uint64_t first, uint64_t last, bool one_run)
{
	/* The kernel sets only bit 0. The extra page often saves check_permitted(). */
	static unsigned char resident[WINDOW + 1];

	for (; first < last && (scan->next_cached || !one_run); first += WINDOW) {
		size_t count = MIN(last - first, WINDOW);
		unsigned char *at = resident, *end = resident + count, *run;
		int error = map_and_mincore(scan->fd, first, count + 1, resident);

		if (!error && !scan->permitted && resident[0] && resident[count])
			error = check_permitted(scan->fd, scan->size);
		if (error)
			return error;
		scan->permitted = true;
		scan->next_cached = resident[count];
		while ((run = memchr(at, 1, end - at))) {
			at = memchr(run, 0, end - run) ?: end;
			scan->found(first + (run - resident), at - run, scan->data);
		}
		helper_heartbeat();
	}
	return 0;
}

/* Bisects with cachestat(2), which skips absent pages at no cost. */
static int scan_halves(struct scan *scan, uint64_t first, uint64_t last)
{
	uint64_t middle = first + (last - first) / 2;
	struct page_counts pages;
	int error = count_range(scan->fd, first, last - first, &pages);

	scan->next_cached = false;
	if (error || !pages.cached)
		return error;
	if (last - first <= WINDOW)
		return scan_range(scan, first, last, false);
	return scan_halves(scan, first, middle) ?: scan_halves(scan, middle, last);
}

/* Scans at most @budget pages, as a filesystem without SEEK_HOLE reports everything as data. */
static int scan_data(struct scan *scan, uint64_t budget)
{
	uint64_t done = 0;
	off_t start;

	while ((start = lseek(scan->fd, done * page_size(), SEEK_DATA)) >= 0) {
		off_t end = lseek(scan->fd, start, SEEK_HOLE);
		uint64_t first = start / page_size(), count;
		int error;

		if (end <= start)
			return PROBE_PARTIAL;
		done = pages_in(end);
		count = MIN(done - first, budget);
		budget -= count;
		error = scan_range(scan, first, first + count, false);
		if (error || !budget)
			return error ?: PROBE_PARTIAL;
	}
	scan->next_cached &= done == pages_in(scan->size);
	return errno == ENXIO ? 0 : PROBE_PARTIAL;
}

static int scan_sparse(struct scan *scan, uint64_t stored)
{
	struct page_counts pages;
	struct statfs fs;
	int error = fstatfs(scan->fd, &fs) ? -errno : check_permitted(scan->fd, scan->size);

	if (error)
		return error;
	if (fs.f_type != OVERLAYFS_SUPER_MAGIC && !count_range(scan->fd, 0, 1, &pages))
		return scan_halves(scan, 0, pages_in(scan->size));
	/* Except on tmpfs, a hole that was read is cached as zeros, and this misses it. */
	return scan_data(scan, pages_in(stored + HOLE_BYTES_MAX)) ?:
	       fs.f_type == TMPFS_MAGIC ? 0 : PROBE_PARTIAL;
}

int probe_mincore(int fd, uint64_t size, probe_run_fn *found, void *data)
{
	struct scan scan = { .fd = fd, .size = size, .found = found, .data = data };
	uint64_t pages = pages_in(size);
	struct stat st;
	int error;

	if (size > HOLE_BYTES_MAX && !fstat(fd, &st) && S_ISREG(st.st_mode) &&
	    (uint64_t)st.st_blocks * S_BLKSIZE < size - HOLE_BYTES_MAX)
		error = scan_sparse(&scan, st.st_blocks * S_BLKSIZE);
	else
		error = scan_range(&scan, 0, pages, false);
	return error ?: scan_range(&scan, pages, pages + pages_in(FAR_BYTES) - 1, true);
}

int probe_mincore_part(int fd, uint64_t size, struct extent part, probe_run_fn *found, void *data)
{
	struct scan scan = { .fd = fd, .size = size, .found = found, .data = data };

	if (extent_length(part) > pages_in(HOLE_BYTES_MAX))
		return probe_mincore(fd, size, found, data);
	return scan_range(&scan, part.first, part.end, false);
}

uint64_t probe_size(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);

	return MAX(size, 0);
}

static const char *probe_strerror(int error)
{
	if (error == -EPERM)
		return "the kernel tells only those who own or may write it; run this with sudo";
	if (error == -EACCES)
		return "permission denied; run this with sudo";
	if (error == PROBE_WOULD_EVICT)
		return "opening a file on FUSE can drop its pages; use the module";
	return strerror(-error);
}

void probe_failed(const char *path, int error)
{
	fail_if_out_of_descriptors(-error);
	if (error == PROBE_PARTIAL)
		incomplete("the holes of '%s' are left out: %s", path,
			   "they are too large to check page by page; use the module");
	else
		incomplete("'%s' is left out: %s", path, probe_strerror(error));
}

struct probe_job {
	const struct user_path *upath;
	uint64_t size;
	probe_run_fn *found;
	void *data;
	bool done;
};

/* The helper sends each run. At the end it sends the file size as @first, with a @count of 0. */
static void send_run(uint64_t first, uint64_t count, void *unused)
{
	const uint64_t run[] = { first, count };

	helper_send(run, sizeof(run), "");
}

static int send_runs(const struct user_path *upath)
{
	struct statfs fs;
	int error = fstatfs(upath->fd, &fs) ? -errno : probe_may_open(&fs);
	int fd = error ? -1 : user_path_read(upath);
	uint64_t size;

	if (fd < 0)
		return error ?: -errno;
	size = probe_size(fd);
	error = probe_mincore(fd, size, send_run, NULL);
	if (!error || error == PROBE_PARTIAL)
		send_run(size, 0, NULL);
	close(fd);
	return error;
}

static void run_probe(void *data, size_t step)
{
	const struct user_path *upath = ((const struct probe_job *)data)->upath;
	int error = send_runs(upath);

	if (error)
		probe_failed(upath->path, error);
}

static void take_run(void *data, size_t step, const void *head, const char *text)
{
	const uint64_t *run = head;
	struct probe_job *job = data;

	job->done = !run[1];
	if (job->done)
		job->size = run[0];
	else
		job->found(run[0], run[1], job->data);
}

static void give_up(void *data, size_t step, const char *why)
{
	incomplete("'%s' is left out: %s", ((const struct probe_job *)data)->upath->path, why);
}

bool probe_user_path(const struct user_path *upath, uint64_t *size, probe_run_fn *found, void *data)
{
	struct probe_job job = { .upath = upath, .found = found, .data = data };

	helper_run(&(struct helper_job){
		.steps = 1, .data = &job, .run = run_probe, .take = take_run, .give_up = give_up,
		.stall_key = upath->dev,
	});
	*size = job.size;
	return job.done;
}
