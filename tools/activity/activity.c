// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../module/limits.h"
#include "activity/activity.h"
#include "activity/cmdlines.h"
#include "activity/intake.h"
#include "activity/usages.h"
#include "containers/containers.h"

/* A longer answer gives its memory back. */
#define BUFFER_KEPT	(1 << 20)
/* Mounts that keep changing are followed this often. */
#define MOUNT_SECONDS	0.1
/* A process that lasts this long is still there when its arguments are asked for. */
#define CMDLINE_SECONDS	0.25

static void clear_interval(struct interval *interval)
{
	usages_clear(interval);
	shortages_free(interval);
}

/* Returns whether the filter's path covers something else now. */
static bool follow_mounts(struct activity *activity)
{
	unsigned int before = activity->filter.changes;
	const char *problem = entities_follow_mounts(&activity->entities, &activity->channel,
						     &activity->running.lost_path);

	if (problem)
		snprintf(activity->running.path_problem, sizeof(activity->running.path_problem), "%s",
			 problem);
	return activity->filter.changes != before;
}

/* Returns as follow_mounts(). */
static bool take_answer(struct activity *activity)
{
	struct pct_flush_request request = {
		.buffer = (uintptr_t)activity->buffer, .size = 2 * activity->table_size,
		.samples = activity->sink ? (uintptr_t)activity->sink->samples : 0,
		.with_uses = activity->allows_crowd && !activity->filter.nr_paths,
	};
	bool moved;

	while (ioctl(activity->channel.fd, PCT_IOC_FLUSH, &request))
		if (errno != EINTR)
			fail("cannot get the counts from the module: %s; see dmesg",
			     strerror(errno));
	activity->running.end = request.time / 1e9 + activity->clock_offset;
	activity->running.lost_waits += request.lost_waits;
	activity->running.doubtful += request.doubtful;
	activity->running.too_deep += request.too_deep;

	moved = follow_mounts(activity);
	intake_answer(activity, request.used);
	/* Some may have woken unseen. */
	if (request.lost_waits)
		sleepers_forget(&activity->sleepers);
	sleepers_advance(&activity->sleepers, request.time);
	if (activity->sink)
		activity->sink->take(activity->sink, &request);

	entities_trim(&activity->entities, activity->table_size);
	if (activity->wants_cmdlines) {
		ask_cmdlines(&activity->entities, activity->running.serial);
		activity->cmdlines_due = monotonic_time() + CMDLINE_SECONDS;
	}
	if (request.used > BUFFER_KEPT)
		madvise(activity->buffer, request.used, MADV_DONTNEED);
	return moved;
}

void activity_collect(struct activity *activity)
{
	filter_drop_past(&activity->filter);
	/* A flush takes a grace period, and a new mount may not last that long. */
	if (activity->filter.nr_paths && activity->entities.mounts_changed)
		follow_mounts(activity);
	/* What was done between the flush and a change is in the next answer. */
	if (take_answer(activity))
		take_answer(activity);
}

void activity_want_suspects(struct activity *activity, bool wanted)
{
	if (activity->entities.are_past) {
		activity->has_suspects = wanted;
		return;
	}
	if (wanted && !activity->has_suspects)
		suspects_start(&activity->suspects);
	if (!wanted) {
		suspects_stop(&activity->suspects);
		shortages_free(&activity->running);
		shortages_free(&activity->finished);
	}
	activity->has_suspects = wanted;
}

void activity_wait(struct activity *activity, struct pollfd others[2], double deadline)
{
	struct pollfd fds[] = {
		others[0], others[1], { activity->channel.fd, POLLIN, 0 }, { -1, POLLPRI, 0 },
		{ container_watch_fd(), POLLIN, 0 },
	};

	for (;;) {
		double look = activity->has_suspects ? suspects_watch(&activity->suspects) :
			      activity->sink ? activity->sink->tend(activity->sink) : INFINITY;
		double due = activity->chases_cmdlines ? activity->cmdlines_due : INFINITY;
		bool resting = monotonic_time() < activity->mounts_rest;

		/* A filesystem can be under the path for only a part of the interval. */
		fds[3].fd = activity->filter.nr_paths && !resting ? activity->entities.mountinfo : -1;
		poll_until(fds, ARRAY_SIZE(fds), MIN(MIN(deadline, due), resting ? activity->mounts_rest : look));
		if (fds[4].revents)
			container_watch_read();
		if (fds[4].revents && activity->sink)
			activity->sink->cgroups_changed(activity->sink);
		activity->entities.mounts_changed |= fds[3].revents != 0;
		if (fds[0].revents || fds[1].revents || monotonic_time() >= deadline)
			break;
		if (fds[2].revents || fds[3].revents || monotonic_time() >= due)
			activity_collect(activity);
		if (fds[3].revents)
			activity->mounts_rest = monotonic_time() + MOUNT_SECONDS;
	}
	memcpy(others, fds, 2 * sizeof(*fds));
}

/* One page can be looked up, added, dirtied and removed, so these do not add up. */
static void say_unplaced(const uint64_t *pages)
{
	uint64_t lookups = lookups_in(pages);
	uint64_t most = MAX(MAX(lookups, pages[PCT_ADDED]),
			    MAX(pages[PCT_DIRTIED], pages[PCT_REMOVED]));

	if (most)
		incomplete("%" PRIu64 " pages are left out that the filter may cover (%" PRIu64
			   " looked up, %" PRIu64 " added, %" PRIu64 " dirtied, %" PRIu64
			   " removed): %s", most, lookups, pages[PCT_ADDED], pages[PCT_DIRTIED],
			   pages[PCT_REMOVED],
			   "they have no name, or the table was full; try without the filter");
}

static void turn_over(struct activity *activity)
{
	const struct interval *finished = &activity->finished;

	clear_interval(&activity->finished);
	shelf_age(&activity->entities.shelf);
	activity->finished = activity->running;
	activity->shown = finished->serial;
	activity->running = (struct interval){
		.start = finished->end, .serial = finished->serial + 1,
	};

	reset_complete();
	if (activity->caveat)
		incomplete("%s", activity->caveat);
	if (finished->doubtful)
		incomplete("hits may be too high, or causes wrong: %" PRIu64 " times, %s",
			   finished->doubtful,
			   "the module had no room to remember a call or its readahead");
	if (finished->too_deep)
		incomplete("processes more than %d generations deep are not counted, %s",
			   PCT_ANCESTORS_MAX, "also if they descend from the one given; use --cgroup");
	if (*finished->path_problem)
		incomplete("cannot tell whether '%s' still leads where it did: %s",
			   finished->lost_path, finished->path_problem);
	say_unplaced(finished->unplaced);
	if (activity->shows_waits && finished->lost_waits)
		incomplete("waits are left out: %" PRIu64 " times, %s", finished->lost_waits,
			   "the module had no room for a sleeping thread; raise --table-size");
	if (activity->shows_waits && finished->unplaced_wait)
		incomplete("%.3f s of waiting are left out that the filter may cover: %s",
			   finished->unplaced_wait / 1e9,
			   "the file is not known, or the table was full; try without the filter");
}

void activity_finish_interval(struct activity *activity)
{
	activity->shown = 0;
	activity_collect(activity);
	activity->running.time = wall_time();
	turn_over(activity);
	sleepers_new_interval(&activity->sleepers);
	if (activity->has_suspects)
		suspects_line_up(&activity->suspects, &activity->finished);
}

void activity_finish_past(struct activity *activity)
{
	turn_over(activity);
	shortages_order(&activity->finished);
	entities_trim(&activity->entities, 0);
	entities_trim(&activity->entities, 0);
}

char *activity_start(struct activity *activity, unsigned int flags)
{
	const struct filter *filter = &activity->filter;
	struct pct_start_request request = {
		.flags = flags | (activity->sink ? PCT_START_SAMPLES : 0) |
			 (filter->with_children ? PCT_START_CHILDREN : 0),
		.table_size = activity->table_size,
		.pids = (uintptr_t)filter->pids.at, .nr_pids = filter->pids.count,
	};
	int error = ioctl(activity->channel.fd, PCT_IOC_START, &request) ? errno : 0;

	request.message[sizeof(request.message) - 1] = '\0';
	if (error == EUSERS)
		return xasprintf("%d top views are running already; end one", PCT_COUNTERS_MAX);
	if (error == ESRCH)
		return filter->pids.count == 1 ? xasprintf("process %d has ended", *filter->pids.at) :
						 xstrdup("one of the processes has ended; leave it out");
	if (error == ENOMEM && !*request.message)
		return xstrdup("the kernel has no memory for the counters; lower --table-size");
	if (error)
		return xasprintf("cannot count: %s; ls, map and check still work",
				 *request.message ? request.message : strerror(error));

	activity->caveat = *request.message ? xstrdup(request.message) : NULL;
	activity->of_command = flags & PCT_START_DESCENDANTS;
	activity->buffer = reserve_buffer(2 * activity->table_size);
	entities_open(&activity->entities, &activity->filter);
	activity->entities.shelf.half_size = activity->table_size;
	activity->sleepers = (struct sleepers){ intake_waiting, activity };
	activity->running = (struct interval){ .start = monotonic_time(), .serial = 1 };
	activity->clock_offset = activity->running.start - request.time / 1e9;
	return NULL;
}

void activity_stop(struct activity *activity)
{
	channel_close(&activity->channel);
	if (!activity->buffer)
		return;
	sleepers_forget(&activity->sleepers);
	clear_interval(&activity->running);
	clear_interval(&activity->finished);
	entities_close(&activity->entities);
	munmap(activity->buffer, 2 * activity->table_size);
	free(activity->caveat);
}
