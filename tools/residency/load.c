// SPDX-License-Identifier: GPL-2.0
/*
 * Starts many reads, and then waits for the oldest. POSIX_FADV_WILLNEED reads exactly the pages
 * that it is given, where a read or a fault would bring their neighbours too. It also makes
 * no large folios, in which a program's later write to one mapped byte would dirty the whole folio.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "residency/residency.h"
#include "sys/cgroups.h"
#include "sys/errand.h"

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
	bool only_active;
	uint64_t request_max, budget, issued, total;
	double started, due;
	struct target *last;

	/* Each helper's own. */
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
		errand_beat();
	}
	if (count < 0)
		opened_fail(file, "read", -errno);
	if (!count && !file->failed)
		incomplete("%s has shrunk while it was loaded", file->target->path);
	file->failed |= !count;
}

/* Pages can come in another order than they were asked for, or fail to. */
static void await_stragglers(const struct loader *loader, struct opened *file)
{
	struct extents late = {};

	opened_measure(file);
	extents_common(&late, &file->missing, &file->unsure);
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
	target->is_fresh = !loader->loading->cgroup;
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
	if (loader->issued > pages_in(loader->loading->room.available.bytes / 2)) {
		for (size_t i = 0; i < unsure->count; i++)
			await(loader, request.file, unsure->at[i]);
		unsure->count = 0;
	} else if (extent_length(request.pages) > FEW_PAGES) {
		extents_add(unsure, request.pages);
		request.pages.first = request.pages.end - 1;
	}
	await(loader, request.file, request.pages);
	errand_beat();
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

/* Counts @pages that are about to be read, and waits until the rate allows them. */
static void pace(struct loader *loader, uint64_t pages)
{
	const uint64_t rate = loader->loading->rate;
	double now;

	if (loader->total)
		show_progress(loader);
	loader->issued += pages;
	loader->budget -= pages;
	if (!rate)
		return;
	now = monotonic_time();
	/* Time that the disk has lost is not made up for by a burst. */
	loader->due = MAX(loader->due ?: now, now - TICK_SECONDS) +
		      (double)pages * page_size() / rate;
	while (now < loader->due && !loader->job->stopped) {
		usleep(MIN(loader->due - now, TICK_SECONDS) * 1e6);
		errand_beat();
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
	while (extent_length(rest) && loader->budget && !loader->job->stopped) {
		const uint64_t most = loader->request_max - rest.first % loader->request_max;
		const struct extent pages = {
			rest.first, MIN(rest.end, rest.first + MIN(most, loader->budget))
		};

		request(loader, file, pages);
		rest.first = pages.end;
	}
	if (extent_length(rest))
		file->target->shortfalls |= loader->job->stopped ? SHORT_STOPPED : SHORT_BUDGET;
}

static void visit(void *data, struct opened *file)
{
	struct loader *loader = data;
	struct extents active = {};
	const struct extents *missing = &file->missing;

	opened_measure(file);
	if (!missing->count) {
		opened_close(file);
		return;
	}
	if (loader->only_active) {
		extents_common(&active, missing, &file->target->excerpt->active);
		missing = &active;
	}
	/* What a wait reads ahead may not be wanted, and would arrive after the file is measured. */
	if (extents_length(missing) < pages_in(file->stamp.size) ||
	    extents_length(missing) > loader->request_max)
		posix_fadvise(file->fd, 0, 0, POSIX_FADV_RANDOM);
	file->requests = 1;
	for (size_t i = 0; i < missing->count; i++)
		load_extent(loader, file, missing->at[i]);
	extents_free(&active);
	release(loader, file);
}

static void begin(void *data)
{
	struct loader *loader = data;
	const struct loading *loading = loader->loading;
	const uint64_t fitting = pages_in(loading->room.available.bytes / ROOM_PART) /
				 loader->request_max;
	const int error = loading->cgroup ? cgroup_enter(loading->cgroup) : 0;
	struct rlimit files = {};

	if (error)
		fail("cannot load in %s: %s", loading->cgroup,
		     error == -EBUSY ?
			     "it gives its memory to the cgroups below; name one of those" :
		     error == -EACCES ? "permission denied; run this with sudo" :
					strerror(-error));
	loader->null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (loader->null < 0)
		fail("cannot open /dev/null: %s", strerror(errno));
	allow_many_files();
	getrlimit(RLIMIT_NOFILE, &files);
	loader->size = MAX(MIN(MIN(loading->jobs, fitting),
			       MAX(files.rlim_cur, SPARE_FDS) - SPARE_FDS),
			   1);
	loader->ring = xcalloc(loader->size, sizeof(*loader->ring));
	loader->page = xcalloc(1, page_size());
	loader->oldest = 0;
	loader->used = 0;
}

static bool has_active_pages(const struct target *target)
{
	return target->excerpt && target->excerpt->active.count;
}

static bool is_unfinished(const struct target *target)
{
	return target->state == TARGET_WAITING || target->remaining;
}

static uint64_t pages_to_load(const struct job *job)
{
	uint64_t pages = 0;

	for (const struct target *target = job->targets; target < job->targets + job->count;
	     target++)
		if (target->state == TARGET_MEASURED)
			pages += target->remaining == UNKNOWN ? target->wanted : target->remaining;
	return pages;
}

/* Each file was measured when its reads ended. Later ones may have pushed it out again. */
static bool may_have_lost(const struct loader *loader, uint64_t reclaimed)
{
	return loader->job->count < MANY_FILES || loader->job->has_fleeting ||
	       reclaimed == UNKNOWN ||
	       loader->issued > pages_in(loader->loading->room.free.bytes / 2) ||
	       reclaim_count() != reclaimed;
}

static bool is_stale(const struct target *target)
{
	return !target->is_fresh || target->is_fleeting;
}

static void measure_again(void *data, struct opened *file)
{
	const struct target *target = file->target;

	if (target->remaining || target->wanted != target->span ||
	    opened_count(file) != target->cached)
		opened_measure(file);
	opened_close(file);
}

void job_load(struct job *job, const struct loading *loading)
{
	struct loader *loader = job_alloc(sizeof(*loader));
	struct pass pass = {
		.opens = true, .data = loader, .begin = begin, .visit = visit, .drain = drain
	};
	const uint64_t reclaimed = reclaim_count();
	const uint64_t request = MIN(REQUEST_BYTES,
				     loading->rate ? loading->rate * TICK_SECONDS : REQUEST_BYTES);

	*loader = (struct loader){
		.job = job,
		.loading = loading,
		.request_max = MAX(request / page_size(), 1),
		.budget = loading->budget / page_size(),
	};
	/* Only a person needs to know the total beforehand. */
	if (job->shows_progress && !job->pass)
		job_measure(job);
	job_drop_repeats(job);
	loader->total = job->shows_progress ? MIN(pages_to_load(job), loader->budget) : 0;
	loader->started = monotonic_time();
	if (job->aim == AIM_RESTORED) {
		loader->only_active = true;
		pass.wants = has_active_pages;
		job_run(job, &pass);
		loader->only_active = false;
	}
	pass.wants = is_unfinished;
	job_run(job, &pass);
	job_drop_repeats(job);
	if (loader->issued && !job->stopped && !job->locks && may_have_lost(loader, reclaimed))
		job_run(job, &(const struct pass){ .doing = "Measuring",
						   .wants = is_stale,
						   .visit = measure_again });
}
