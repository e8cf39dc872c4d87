// SPDX-License-Identifier: GPL-2.0
/*
 * Starts many reads, and then waits for the oldest. POSIX_FADV_WILLNEED reads exactly the pages
 * that it is given, where a read or a fault would bring their neighbours too. It also makes
 * no large folios, in which a program's later write to one mapped byte would dirty the whole folio.
 */
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

#include "warm/residency.h"
#include "sys/sys.h"

/* The kernel cuts a request to the device's readahead size, which is seldom less than this. */
#define REQUEST_BYTES	(128 << 10)
/*
 * Pages that are being read cannot be reclaimed, so they get only one part in so many of the room.
 */
#define ROOM_PART	8
#define AWAIT_BYTES	(16 << 20)
/* For the directory, the module, and what the tool has open. */
#define SPARE_FDS	32
/* To wait for each of so many costs less than a look at the file. */
#define FEW_PAGES	16
#define TICK_SECONDS	0.1
#define LOOK_SECONDS	0.02
/* Fewer files than this cost too little to measure twice for a reason not to. */
#define MANY_FILES	1000

struct request {
	struct opened *file;
	struct extent pages;
};

/* Shared with the helpers. Amounts are pages. */
struct loader {
	struct job *job;
	const struct loading *loading;
	const char *cgroup;		/* that this pass loads for, or NULL for ours */
	bool only_active, has_fallen_back;
	bool may_push_out;		/* some pass has loaded half of its free memory */
	uint64_t request_max, budget, issued, total;
	double started, due;
	struct target *last;

	/* Each helper's own. */
	struct headroom room;		/* as it began */
	uint64_t issued_before;
	uint64_t free, free_seen;	/* bytes: what should be left, and what was at the last look */
	double free_seen_at;
	int null;
	char *page;
	struct request *ring;
	size_t size, oldest, used;
};

/* Also reads whatever a request left out. Sending to /dev/null copies nothing. */
static void await(const struct loader *loader, struct opened *file, struct extent pages)
{
	const off_t end = MIN(pages.end * page_size(), file->stamp.size);
	off_t at = pages.first * page_size();
	ssize_t count = 1;

	/* All of it: a block that was written can answer for itself, and leave the others unread. */
	if (extent_length(pages) == 1)
		count = pread(file->fd, loader->page, page_size(), at);
	while (extent_length(pages) > 1 && at < end && count > 0) {
		count = sendfile(loader->null, file->fd, &at, MIN(end - at, AWAIT_BYTES));
		helper_heartbeat();
	}
	if (count < 0)
		opened_fail(file, "read", -errno);
	if (!count && !file->failed)
		incomplete("'%s' has shrunk while it was loaded", file->target->path);
	file->failed |= !count;
}

/* Pages can come in another order than they were asked for, or fail to. */
static void await_stragglers(const struct loader *loader, struct opened *file)
{
	struct extents late = {};

	opened_measure(file);
	extents_intersect(&late, &file->missing, &file->unsure);
	for (size_t i = 0; i < late.count; i++)
		await(loader, file, late.at[i]);
	if (late.count)
		opened_measure(file);
	extents_free(&late);
}

/* There a page that has just been read is in the cache, and needs no count. */
static bool is_on_disk(const struct opened *file)
{
	return !file->is_device &&
	       (file->magic == EXT4_SUPER_MAGIC || file->magic == XFS_SUPER_MAGIC ||
		file->magic == BTRFS_SUPER_MAGIC);
}

static void finish(struct loader *loader, struct opened *file)
{
	struct target *target = file->target;
	/* All that was missing has been waited for, so a count cannot be of unread pages. */
	const bool is_plain = !file->failed && !target->shortfalls &&
			      target->wanted == target->span;

	if (file->unsure.count)
		await_stragglers(loader, file);
	else if (is_plain &&
		 ((target->span == 1 && is_on_disk(file)) || opened_count(file) == target->span))
		opened_record(file, target->span, 0);
	else
		opened_measure(file);
	if (file->failed)
		target->shortfalls |= SHORT_TOLD;
	/* In a full cgroup, whatever memory the helper takes from now on pushes pages out. */
	target->is_fresh = !loader->cgroup;
	if (loader->last && loader->last != target)
		loader->last->is_fresh = false;
	loader->last = target;
	opened_close(file);
}

static void release(struct loader *loader, struct opened *file)
{
	if (!--file->requests)
		finish(loader, file);
}

/*
 * To wait only for the last page is cheaper. But once pages may be pushed out again, one that is
 * missing in the end says nothing, and must not be read a second time: so those that were passed
 * over are waited for while there is still room.
 */
static void retire(struct loader *loader)
{
	struct request request = loader->ring[loader->oldest];
	struct extents *unsure = &request.file->unsure;

	loader->oldest = (loader->oldest + 1) % loader->size;
	loader->used--;
	if (loader->issued - loader->issued_before > pages_in(loader->room.available.bytes / 2)) {
		for (size_t i = 0; i < unsure->count; i++)
			await(loader, request.file, unsure->at[i]);
		unsure->count = 0;
	} else if (extent_length(request.pages) > FEW_PAGES) {
		extents_add(unsure, request.pages);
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
	job_progress(text, (double)loader->issued / loader->total, loader->started);
}

/*
 * Bytes that may be taken now. Others allocate too, and the kernel needs memory of its own for
 * each file and range, so the free memory is read again often, and more often as it runs out.
 */
static uint64_t free_memory(struct loader *loader)
{
	struct headroom room;

	if (!loader->loading->evicts_nothing)
		return UNKNOWN;
	if (loader->free_seen < page_size())
		return 0;
	if (loader->free < loader->free_seen / 2 + page_size() ||
	    monotonic_time() > loader->free_seen_at + LOOK_SECONDS) {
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

/* To open a file loads its inode. So once the memory is used up, only those in it are opened. */
static bool admits(void *data, struct target *target)
{
	struct loader *loader = data;

	target->cgroup = loader->cgroup;
	if (free_memory(loader) >= page_size() || lookup_is_cached(target->path)) {
		take_memory(loader, KERNEL_BYTES_PER_FILE);
		return true;
	}
	target->shortfalls |= SHORT_FULL;
	return false;
}

/* Counts @pages that are about to be read, and waits until the rate allows them. */
static void pace(struct loader *loader, uint64_t pages)
{
	const uint64_t rate = loader->loading->rate;
	double now;

	if (loader->total)
		show_progress(loader);
	loader->issued += pages;
	loader->budget -= pages;
	take_memory(loader, pages * page_size());
	loader->may_push_out |= loader->issued - loader->issued_before >
				pages_in(loader->room.free.bytes / 2);
	if (!rate)
		return;
	now = monotonic_time();
	/* Time that the disk has lost is not made up for by a burst. */
	loader->due = MAX(loader->due ?: now, now - TICK_SECONDS) +
		      (double)pages * page_size() / rate;
	while (now < loader->due && !loader->job->stopped) {
		usleep(MIN(loader->due - now, TICK_SECONDS) * 1e6);
		helper_heartbeat();
		now = monotonic_time();
	}
}

static void request(struct loader *loader, struct opened *file, struct extent pages)
{
	if (loader->used == loader->size)
		retire(loader);
	pace(loader, extent_length(pages));
	posix_fadvise(file->fd, pages.first * page_size(), extent_length(pages) * page_size(),
		      POSIX_FADV_WILLNEED);
	/* To wait would change the access time, and nothing could be told of the result. */
	if (file->blind)
		return;
	file->requests++;
	loader->ring[(loader->oldest + loader->used++) % loader->size] = (struct request){ file,
											   pages };
}

static void load_extent(struct loader *loader, struct opened *file, struct extent rest)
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
		file->target->shortfalls |= loader->job->stopped ? SHORT_STOPPED :
					    loader->budget ? SHORT_FULL : SHORT_BUDGET;
}

static void visit(void *data, struct opened *file)
{
	struct loader *loader = data;
	struct extents portion = {}, active = {};
	const struct extents *missing = &file->missing;

	opened_measure(file);
	if (!missing->count) {
		opened_close(file);
		return;
	}
	if (file->target->portion) {
		extents_intersect(&portion, missing, file->target->portion);
		missing = &portion;
	}
	if (loader->only_active) {
		extents_intersect(&active, missing, &file->target->excerpt->active);
		missing = &active;
	}
	/* What a wait reads ahead may not be wanted, and would arrive after the file is measured. */
	if (extents_length(missing) < pages_in(file->stamp.size) ||
	    extents_length(missing) > loader->request_max)
		posix_fadvise(file->fd, 0, 0, POSIX_FADV_RANDOM);
	file->requests = 1;
	for (size_t i = 0; i < missing->count; i++)
		load_extent(loader, file, missing->at[i]);
	extents_free(&portion);
	extents_free(&active);
	release(loader, file);
}

/* A page is charged to the cgroup of the process that reads it. */
static void enter_cgroup(struct loader *loader)
{
	char *own = cgroup_of_thread(getpid());
	const char *cgroup = loader->cgroup;
	const int error = cgroup && strcmp(cgroup, own ?: "") ? cgroup_enter(cgroup) : 0;
	const char *why = error == -EBUSY ?
				  "it gives its memory to the cgroups below; name one of those" :
			  error == -EACCES ? "permission denied; run this with sudo" :
			  error == -ENOENT ? "it does not exist" : strerror(-error);

	free(own);
	/* A service may restart while lock holds its files, and that must not end the lock. */
	if (error && loader->loading->cgroup && !loader->job->is_locked)
		fail("cannot load in '%s': %s", cgroup, why);
	if (!error)
		return;
	loader->cgroup = NULL;
	/* A thousand containers may have gone, so only the first is named. */
	if (!loader->has_fallen_back)
		note("pages of the cgroup '%s', and of any like it, are charged to the caller: %s",
		     cgroup, why);
	loader->has_fallen_back = true;
}

static void begin(void *data)
{
	struct loader *loader = data;
	const struct loading *loading = loader->loading;
	struct rlimit files = {};
	uint64_t fitting;

	/* If the cgroup runs out of memory meanwhile, this must die in place of its service. */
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
	loader->size = MAX(MIN(MIN(loading->jobs, fitting),
			       MAX(files.rlim_cur, SPARE_FDS) - SPARE_FDS),
			   1);
	loader->ring = xcalloc(loader->size, sizeof(*loader->ring));
	loader->page = xcalloc(1, page_size());
	loader->oldest = 0;
	loader->used = 0;
}

static bool is_unfinished(const struct target *target)
{
	return target->state == TARGET_WAITING || target->remaining;
}

static bool has_active_pages(const struct target *target)
{
	return target->excerpt && target->excerpt->active.count && is_unfinished(target);
}

static uint64_t pages_to_load(const struct job *job)
{
	uint64_t pages = 0;

	for (const struct target *target = job->targets; target < job->targets + job->count;
	     target++)
		if (target->state == TARGET_MEASURED)
			pages += target->remaining == UNKNOWN ? target->wanted : target->remaining;
		else if (target->state == TARGET_WAITING && target->excerpt)
			pages += extents_length(&target->excerpt->pages);
	return pages;
}

/* Each file was measured when its reads ended. Later ones may have pushed it out again. */
static bool may_have_lost(const struct loader *loader, uint64_t reclaimed)
{
	return loader->job->count < MANY_FILES || loader->job->has_fleeting ||
	       reclaimed == UNKNOWN || loader->may_push_out || reclaim_count() != reclaimed;
}

static bool is_stale(const struct target *target)
{
	return target->state == TARGET_MEASURED && (!target->is_fresh || target->is_fleeting);
}

static void measure_again(void *data, struct opened *file)
{
	const struct target *target = file->target;

	if (target->remaining || target->wanted != target->span ||
	    opened_count(file) != target->cached)
		opened_measure(file);
	opened_close(file);
}

static void load(struct loader *loader, bool only_active)
{
	const struct pass pass = {
		.opens = true, .data = loader, .begin = begin, .admits = admits, .visit = visit,
		.wants = only_active ? has_active_pages : is_unfinished, .drain = drain,
	};

	loader->only_active = only_active;
	loader->cgroup = loader->loading->cgroup;
	if (loader->cgroup || !loader->job->charges.count)
		job_run(loader->job, &pass);
	else
		job_run_by_cgroup(loader->job, &pass, &loader->cgroup);
}

void job_load(struct job *job, const struct loading *loading)
{
	struct loader *loader = job_alloc(sizeof(*loader));
	const uint64_t reclaimed = reclaim_count();
	const uint64_t request = MIN(REQUEST_BYTES,
				     loading->rate ? loading->rate * TICK_SECONDS : REQUEST_BYTES);

	*loader = (struct loader){
		.job = job,
		.loading = loading,
		.request_max = MAX(request / page_size(), 1),
		.budget = loading->budget / page_size(),
	};
	/* Only a person needs to know the total beforehand. It costs the memory of the inodes. */
	if (job->shows_progress && !job->pass && !loading->evicts_nothing)
		job_measure(job);
	job_drop_repeats(job);
	loader->total = job->shows_progress ? MIN(pages_to_load(job), loader->budget) : 0;
	loader->started = monotonic_time();
	if (job->aim == AIM_RESTORED)
		load(loader, true);
	load(loader, false);
	job_drop_repeats(job);
	if (loader->issued && !job->stopped && !job->locks && may_have_lost(loader, reclaimed))
		job_run(job, &(const struct pass){ .doing = "Measuring",
						   .wants = is_stale,
						   .visit = measure_again });
	munmap(loader, sizeof(*loader));
}
