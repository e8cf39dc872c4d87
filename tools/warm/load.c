// SPDX-License-Identifier: GPL-2.0
/*
 * Loads pages by starting many reads, and then waiting for the oldest. POSIX_FADV_WILLNEED reads
 * exactly the pages that it is given, where a read or a fault would load their neighbours too. It
 * also creates no large folios, in which a program's later write to one mapped byte would dirty the
 * whole folio.
 */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

#include "warm/job.h"

/* The kernel truncates a request to the device's readahead size, which is seldom smaller. */
#define REQUEST_BYTES	(128 << 10)
/* Pages that are being read cannot be reclaimed, so they may take only 1/8 of the headroom. */
#define ROOM_PART	8
#define AWAIT_BYTES	(16 << 20)
/* For the directory, the module's channel, and the tool's own files. */
#define SPARE_FDS	32
/* Waiting for each of this many pages is cheaper than querying the file afterwards. */
#define FEW_PAGES	16
#define TICK_SECONDS	0.1
#define RECHECK_SECONDS	0.02
/* With fewer files, measuring them all again takes no noticeable time. */
#define MANY_FILES	1000

struct request {
	struct open_file *file;
	struct extent pages;
};

/* Shared with the helper processes. Amounts are in pages. */
struct loader {
	struct job *job;
	const char *cgroup;		/* to charge in this pass; NULL for ours */
	bool only_active, has_fallen_back;
	bool may_evict;			/* a pass has used half of its free memory */
	uint64_t request_max, budget, issued, total;
	double started, due;
	const struct charge *charges_end;	/* of this pass, or NULL if it loads whole files */

	/* Set up by each helper process. */
	struct headroom room;		/* when the helper started */
	uint64_t issued_before;
	uint64_t free, free_seen;	/* bytes: estimated now, and last read */
	double free_seen_at;
	int null;
	char *page;
	struct request *ring;
	size_t size, oldest, used;
};

/* Waits for @pages, and reads any that readahead skipped. Sending to /dev/null copies nothing. */
static void await(const struct loader *loader, struct open_file *file, struct extent pages)
{
	const off_t end = MIN(pages.end * page_size(), file->identity.size);
	off_t at = pages.first * page_size();
	ssize_t count = 1;

	/* Read the whole page: reading one written block would leave the others unread. */
	if (extent_length(pages) == 1)
		count = pread(file->fd, loader->page, page_size(), at);
	while (extent_length(pages) > 1 && at < end && count > 0) {
		count = sendfile(loader->null, file->fd, &at, MIN(end - at, AWAIT_BYTES));
		helper_heartbeat();
	}
	if (count < 0)
		file_fail(file, "read");
	if (!count && !file->failed)
		incomplete("'%s' was truncated while it was being loaded", file->target->path);
	file->failed |= !count;
}

/* Reads can complete out of order, or fail. */
static void await_pending(const struct loader *loader, struct open_file *file)
{
	struct extents late = {};

	file_measure(file);
	extents_intersect(&late, &file->missing, &file->pending);
	for (size_t i = 0; i < late.count; i++)
		await(loader, file, late.at[i]);
	if (late.count)
		file_measure(file);
	extents_free(&late);
}

/* On these filesystems, a page that was just read is in the cache, and need not be counted. */
static bool is_on_disk(const struct open_file *file)
{
	return !file->is_device &&
	       (file->magic == EXT4_SUPER_MAGIC || file->magic == XFS_SUPER_MAGIC ||
		file->magic == BTRFS_SUPER_MAGIC);
}

static void finish(const struct loader *loader, struct open_file *file)
{
	struct target *target = file->target;
	/* Every missing page has been waited for, so a count includes no unread pages. */
	const bool is_plain = !file->failed && !target->reasons && target->wanted == target->span;

	if (file->pending.count)
		await_pending(loader, file);
	else if (is_plain && ((target->span == 1 && is_on_disk(file)) ||
			      file_count_cached(file) == target->span))
		file_set_result(file, target->span, 0);
	else
		file_measure(file);
	if (file->failed)
		target->reasons |= REASON_ERROR;
	file_close(file);
}

static void release(struct loader *loader, struct open_file *file)
{
	if (!--file->requests)
		finish(loader, file);
}

/*
 * Waits for the oldest request. Waiting only for its last page is cheaper, and leaves the others
 * pending. But once memory is tight, a page that is missing at the end may have been evicted again,
 * and must not be read twice. So the pending pages are waited for while there is still room.
 */
static void retire(struct loader *loader)
{
	struct request request = loader->ring[loader->oldest];
	struct extents *pending = &request.file->pending;

	loader->oldest = (loader->oldest + 1) % loader->size;
	loader->used--;
	if (loader->issued - loader->issued_before > pages_in(loader->room.available.bytes / 2)) {
		for (size_t i = 0; i < pending->count; i++)
			await(loader, request.file, pending->at[i]);
		pending->count = 0;
	} else if (extent_length(request.pages) > FEW_PAGES) {
		extents_add(pending, request.pages);
		request.pages.first = request.pages.end - 1;
	}
	await(loader, request.file, request.pages);
	helper_heartbeat();
	release(loader, request.file);
}

static void drain(void *data)
{
	struct loader *loader = data;

	while (loader->used)
		retire(loader);
}

static void show_progress(const struct loader *loader)
{
	char text[96], done[NUMBER_MAX], total[NUMBER_MAX];

	snprintf(text, sizeof(text), "Loading: %s of %s",
		 format_size(done, loader->issued * page_size()),
		 format_size(total, loader->total * page_size()));
	show_eta(text, (double)loader->issued / loader->total, loader->started);
}

/*
 * The bytes that may still be loaded. Other processes allocate too, and the kernel needs memory for
 * each file and range, so the free memory is read again often, and more often as it runs out.
 */
static uint64_t free_memory(struct loader *loader)
{
	struct headroom room;

	if (!loader->job->options->free_memory_only)
		return UNKNOWN;
	if (loader->free_seen < page_size())
		return 0;
	if (loader->free < loader->free_seen / 2 + page_size() ||
	    monotonic_time() > loader->free_seen_at + RECHECK_SECONDS) {
		find_headroom(&room, loader->cgroup);
		loader->free = room.free.bytes;
		loader->free_seen = loader->free;
		loader->free_seen_at = monotonic_time();
	}
	return loader->free;
}

static void take_memory(struct loader *loader, uint64_t bytes)
{
	loader->free -= MIN(loader->free, bytes);
}

/* Opening a file loads its inode. So when no memory is free, only cached inodes are opened. */
static bool may_open(void *data, struct target *target)
{
	struct loader *loader = data;

	target->cgroup = loader->cgroup;
	if (free_memory(loader) >= page_size() || lookup_is_cached(target->path)) {
		take_memory(loader, KERNEL_BYTES_PER_FILE);
		return true;
	}
	target->reasons |= REASON_NO_FREE_MEMORY;
	return false;
}

/* Accounts for @pages that are about to be read, and sleeps until --rate allows them. */
static void pace(struct loader *loader, uint64_t pages)
{
	const uint64_t rate = loader->job->options->rate;
	double now;

	if (loader->total)
		show_progress(loader);
	loader->issued += pages;
	loader->budget -= pages;
	take_memory(loader, pages * page_size());
	loader->may_evict |= loader->issued - loader->issued_before >
			     pages_in(loader->room.free.bytes / 2);
	if (!rate)
		return;
	now = monotonic_time();
	/* Do not make up for a slow disk with a burst. */
	loader->due = MAX(loader->due ?: now, now - TICK_SECONDS) +
		      (double)pages * page_size() / rate;
	while (now < loader->due && !loader->job->stopped) {
		usleep(MIN(loader->due - now, TICK_SECONDS) * 1e6);
		helper_heartbeat();
		now = monotonic_time();
	}
}

static void request(struct loader *loader, struct open_file *file, struct extent pages)
{
	if (loader->used == loader->size)
		retire(loader);
	pace(loader, extent_length(pages));
	posix_fadvise(file->fd, pages.first * page_size(), extent_length(pages) * page_size(),
		      POSIX_FADV_WILLNEED);
	/* Waiting would change the access time, and the result could not be checked anyway. */
	if (file->cannot_query)
		return;
	file->requests++;
	loader->ring[(loader->oldest + loader->used++) % loader->size] =
		(struct request){ file, pages };
}

static void load_extent(struct loader *loader, struct open_file *file, struct extent rest)
{
	while (extent_length(rest) && !loader->job->stopped) {
		const uint64_t fitting = free_memory(loader) / page_size();
		const uint64_t most = MIN(loader->request_max - rest.first % loader->request_max,
					  MIN(loader->budget, fitting));
		const struct extent pages = { rest.first, MIN(rest.end, rest.first + most) };

		if (!most)
			break;
		request(loader, file, pages);
		rest.first = pages.end;
	}
	if (extent_length(rest))
		file->target->reasons |= loader->job->stopped ? REASON_STOPPED :
					 loader->budget ? REASON_NO_FREE_MEMORY : REASON_BUDGET;
}

/* Leaves in ->missing only the pages that are also in @pages. */
static void limit_missing(struct open_file *file, const struct extents *pages)
{
	struct extents all = file->missing;

	file->missing = (struct extents){};
	extents_intersect(&file->missing, &all, pages);
	extents_free(&all);
}

static void limit_to_cgroup(const struct loader *loader, struct open_file *file)
{
	const struct charge *first = file->target->charge;
	struct extents pages = {};

	for (const struct charge *at = first; at < loader->charges_end && at->file == first->file;
	     at++)
		extents_add(&pages, at->pages);
	limit_missing(file, &pages);
	extents_free(&pages);
}

static void visit(void *data, struct open_file *file)
{
	const struct extents *missing = &file->missing;
	struct loader *loader = data;

	file_measure(file);
	if (!missing->count) {
		file_close(file);
		return;
	}
	if (loader->charges_end)
		limit_to_cgroup(loader, file);
	if (loader->only_active)
		limit_missing(file, &file->target->set->active);
	/* Readahead during the wait would load unwanted pages, or arrive too late to count. */
	if (extents_length(missing) < pages_in(file->identity.size) ||
	    extents_length(missing) > loader->request_max)
		posix_fadvise(file->fd, 0, 0, POSIX_FADV_RANDOM);
	file->requests = 1;
	for (size_t i = 0; i < missing->count; i++)
		load_extent(loader, file, missing->at[i]);
	release(loader, file);
}

/* A page is charged to the cgroup of the process that reads it. */
static void enter_cgroup(struct loader *loader)
{
	char *own __autofree = cgroup_of_thread(getpid());
	const char *cgroup = loader->cgroup;
	const int error = cgroup && strcmp(cgroup, own ?: "") ? cgroup_enter(cgroup) : 0;
	const char *why = strerror(-error);

	if (error == -EBUSY)
		why = "only its child cgroups can hold processes; name a child";
	else if (error == -EACCES)
		why = "permission denied; run this with sudo";
	else if (error == -ENOENT)
		why = "it does not exist";
	/* A service may restart while lock holds its files, and that must not end the lock. */
	if (error && loader->job->options->cgroup && !loader->job->is_locked)
		fail("cannot charge pages to the cgroup '%s': %s", cgroup, why);
	if (!error)
		return;
	loader->cgroup = NULL;
	/* Many containers may be gone, so only the first is named. */
	if (!loader->has_fallen_back)
		note("pages of the cgroup '%s', and perhaps of others, are charged to the caller: %s",
		     cgroup, why);
	loader->has_fallen_back = true;
}

static void begin(void *data)
{
	struct loader *loader = data;
	struct rlimit files = {};
	uint64_t fitting;

	/* If the cgroup runs out of memory, the OOM killer must pick us and not its service. */
	offer_to_oom_killer(true);
	enter_cgroup(loader);
	find_headroom(&loader->room, loader->cgroup);
	fitting = pages_in(loader->room.available.bytes / ROOM_PART) / loader->request_max;
	loader->issued_before = loader->issued;
	loader->free = loader->room.free.bytes;
	loader->free_seen = loader->free;
	loader->null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (loader->null < 0)
		fail("cannot open /dev/null: %s", strerror(errno));
	raise_open_file_limit();
	getrlimit(RLIMIT_NOFILE, &files);
	loader->size = MAX(MIN(MIN(loader->job->options->jobs, fitting),
			       MAX(files.rlim_cur, SPARE_FDS) - SPARE_FDS),
			   1);
	loader->ring = xcalloc(loader->size, sizeof(*loader->ring));
	loader->page = xcalloc(1, page_size());
	loader->oldest = 0;
	loader->used = 0;
}

static bool is_unfinished(const struct target *target)
{
	return target->state == TARGET_PENDING || target->remaining;
}

static bool has_active_pages(const struct target *target)
{
	return target->set && target->set->active.count && is_unfinished(target);
}

static uint64_t pages_to_load(const struct job *job)
{
	uint64_t pages = 0;

	for_each_target(target, job)
		if (target->state == TARGET_MEASURED)
			pages += target->remaining == UNKNOWN ? target->wanted : target->remaining;
		else if (target->state == TARGET_PENDING && target->set)
			pages += extents_length(&target->set->pages);
	return pages;
}

/* Each file was measured when its reads ended, but later reads may have evicted it again. */
static bool may_have_lost(const struct loader *loader, uint64_t reclaimed)
{
	return loader->job->count < MANY_FILES || loader->job->has_transient ||
	       reclaimed == UNKNOWN || loader->may_evict || reclaim_count() != reclaimed;
}

static bool is_measured(const struct target *target)
{
	return target->state == TARGET_MEASURED;
}

static void measure_again(void *data, struct open_file *file)
{
	const struct target *target = file->target;

	if (target->remaining || target->wanted != target->span ||
	    file_count_cached(file) != target->cached)
		file_measure(file);
	file_close(file);
}

static int by_cgroup(const void *first, const void *second)
{
	const struct charge *a = first, *b = second;

	return strcmp(a->cgroup ?: "", b->cgroup ?: "") ?:
	       (a->file > b->file) - (a->file < b->file) ?:
	       (a->pages.first > b->pages.first) - (a->pages.first < b->pages.first);
}

/* Runs one pass for each cgroup that is to be charged. */
static void load(struct loader *loader, bool only_active)
{
	struct job *job = loader->job;
	const struct charge *at = job->charges.at, *end = at + job->charges.count;
	struct pass pass = {
		.changes_cache = true, .data = loader, .begin = begin, .may_open = may_open,
		.wants = only_active ? has_active_pages : is_unfinished,
		.visit = visit, .drain = drain,
	};

	loader->only_active = only_active;
	loader->cgroup = job->options->cgroup;
	if (loader->cgroup || !job->charges.count) {
		job_run(job, &pass);
		return;
	}
	qsort(job->charges.at, job->charges.count, sizeof(*at), by_cgroup);
	while (at < end) {
		loader->cgroup = at->cgroup;
		pass.charges = at;
		for (; at < end && !strcmp(at->cgroup ?: "", pass.charges->cgroup ?: ""); at++)
			if (at == pass.charges || at->file != at[-1].file)
				job->targets[at->file].charge = at;
		pass.nr_charges = at - pass.charges;
		loader->charges_end = at;
		job_run(job, &pass);
	}
}

void job_load(struct job *job)
{
	const struct pass check = {
		.label = "Measuring", .wants = is_measured, .visit = measure_again,
	};
	const struct job_options *options = job->options;
	struct loader *loader = shared_alloc(sizeof(*loader));
	const uint64_t reclaimed = reclaim_count();
	const uint64_t request = MIN(REQUEST_BYTES,
				     options->rate ? options->rate * TICK_SECONDS : REQUEST_BYTES);

	*loader = (struct loader){
		.job = job,
		.request_max = MAX(request / page_size(), 1),
		.budget = options->budget / page_size(),
	};
	/* Only the progress line needs the total, and finding it loads every inode. */
	if (job->shows_progress && !job->pass && !options->free_memory_only)
		job_measure(job);
	loader->total = job->shows_progress ? MIN(pages_to_load(job), loader->budget) : 0;
	loader->started = monotonic_time();
	if (job->action == ACTION_RESTORE)
		load(loader, true);
	load(loader, false);
	job_drop_duplicates(job);
	if (loader->issued && !job->stopped && !job->locks && may_have_lost(loader, reclaimed))
		job_run(job, &check);
	munmap(loader, sizeof(*loader));
}
