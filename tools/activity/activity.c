// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../module/limits.h"
#include "activity/activity.h"
#include "activity/cmdlines.h"
#include "activity/usages.h"
#include "sys/signals.h"
#include "workloads/arrivals.h"

/*
 * In table sizes. Past the first bound a new usage loses its process or its
 * file, and past the second all of its entities. Totals never suffer.
 */
#define DETAIL_BOUND	2
#define MEMORY_BOUND	4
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

static struct usage *usage_for(struct activity *activity, struct usage_key key)
{
	struct interval *interval = &activity->running;
	struct usage *usage = usage_find(interval, &key);

	if (!usage && interval->bytes > DETAIL_BOUND * activity->table_size) {
		*(activity->prefer_files ? &key.process : &key.file) = NULL;
		usage = usage_find(interval, &key);
	}
	if (!usage && interval->bytes > MEMORY_BOUND * activity->table_size) {
		key = (struct usage_key){ .cause = key.cause, .wait = key.wait, .roles = key.roles };
		usage = usage_find(interval, &key);
	}
	return usage ?: usage_add(interval, &key);
}

static enum placement placement_of(const struct entity *entity, bool filtered)
{
	if (entity)
		return entity->placement;
	return filtered ? PLACED_UNKNOWN : PLACED_INSIDE;
}

static enum placement cgroup_placement(const struct entity *cgroup, const struct filter *filter)
{
	return placement_of(cgroup, !cgroup && selector_is_set(&filter->selector));
}

/* Also sets the roles in @key. */
static enum placement place(const struct filter *filter, struct usage_key *key)
{
	enum placement process = placement_of(key->process, filter->pids.count);
	enum placement file = placement_of(key->file, filter->nr_paths);
	enum placement doer = cgroup_placement(key->cgroup, filter);

	if (is_for_no_file(key) && filter->nr_paths)
		return PLACED_OUTSIDE;
	if (doer == PLACED_INSIDE)
		key->roles |= ROLE_DOER;
	if (key->cause && cgroup_placement(key->charged, filter) == PLACED_INSIDE)
		key->roles |= ROLE_VICTIM;

	if (process == PLACED_OUTSIDE || file == PLACED_OUTSIDE ||
	    (doer == PLACED_OUTSIDE && !key->roles))
		return PLACED_OUTSIDE;
	if (process == PLACED_UNKNOWN || file == PLACED_UNKNOWN || !key->roles)
		return PLACED_UNKNOWN;
	return PLACED_INSIDE;
}

static void add_counts(struct activity *activity, const struct pct_counts_record *record, pid_t self)
{
	struct entities *entities = &activity->entities;
	struct usage_key key = {
		.process = entities_find(entities, ENTITY_PROCESS, record->process),
		.cgroup = entities_find(entities, ENTITY_CGROUP, record->cgroup),
		.file = activity_find_file(activity, record->file),
		.charged = entities_find(entities, ENTITY_CGROUP, record->charged),
		.limit = entities_find(entities, ENTITY_CGROUP, record->limit),
		.cause = record->cause,
	};
	enum placement placement;
	uint64_t pages[PCT_NR_COUNTS], sum = 0;
	struct usage *usage;

	for (int i = 0; i < PCT_NR_COUNTS; i++) {
		pages[i] = record->counts[i];
		sum += pages[i];
	}
	/* The tool truncates only its own output file. */
	if (!sum || (key.cause == PCT_CAUSE_TRUNCATE && key.process &&
		     key.process->pid == (uint64_t)self))
		return;
	if (activity->has_suspects)
		suspects_count(&activity->suspects, &activity->running, &key, pages);

	if (key.file)
		key.file = entities_choose_name(entities, key.file, record->head.flags & PCT_OPENED,
						activity->running.serial);
	placement = place(&activity->filter, &key);
	for (int i = 0; i < PCT_NR_COUNTS && placement == PLACED_UNKNOWN; i++)
		activity->running.unplaced[i] += pages[i];
	if (placement != PLACED_INSIDE)
		return;
	if (key.file && (pages[PCT_ADDED] || pages[PCT_DIRTIED]))
		file_base(key.file)->grew = true;
	usage = usage_for(activity, key);
	for (int i = 0; i < PCT_NR_COUNTS; i++)
		usage->counts[i] += pages[i];
	usage->mapped |= key.file && file_base(key.file)->mapped;
}

static void count_waiting(void *data, struct usage_key key, const struct waiting *waiting)
{
	struct activity *activity = data;
	enum placement placement = place(&activity->filter, &key);

	if (placement == PLACED_UNKNOWN)
		activity->running.unplaced_wait += waiting->waited;
	if (placement == PLACED_INSIDE)
		add_waiting(&usage_for(activity, key)->waiting, waiting);
}

static void add_wait(struct activity *activity, const struct pct_wait_record *record)
{
	const struct waiting waiting = { record->waited, record->longest, record->waits };
	struct entities *entities = &activity->entities;
	struct usage_key key = {
		.process = entities_find(entities, ENTITY_PROCESS, record->process),
		.cgroup = entities_find(entities, ENTITY_CGROUP, record->cgroup),
		.file = activity_find_file(activity, record->file),
		.wait = record->cause,
	};

	if (key.file)
		key.file = entities_choose_name(entities, key.file, record->head.flags & PCT_OPENED,
						activity->running.serial);
	count_waiting(activity, key, &waiting);
	if (record->since)
		sleepers_add(&activity->sleepers, record, &key);
}

/* Who did what the use records tell. */
struct doer {
	uint64_t process, cgroup;
	struct usage_key key;
	enum placement placement;
};

static struct doer find_doer(const struct activity *activity, const struct pct_doer_record *record)
{
	struct doer doer = { record->process, record->cgroup, {
		.process = entities_find(&activity->entities, ENTITY_PROCESS, record->process),
		.cgroup = entities_find(&activity->entities, ENTITY_CGROUP, record->cgroup),
		.of_crowd = true,
	} };

	doer.placement = place(&activity->filter, &doer.key);
	return doer;
}

/* In a crowd, it only has a bearing on the suspects. */
static __noinline void add_as_counts(struct activity *activity, const struct pct_use_record *use,
				     const struct doer *doer, bool in_crowd)
{
	struct pct_counts_record record = {
		.head.flags = use->link ? PCT_OPENED : use->head.flags & PCT_OPENED,
		.process = doer->process, .cgroup = doer->cgroup, .file = use->link ?: use->file,
	};

	for (size_t i = 0; i < ARRAY_SIZE(use->counts); i++)
		record.counts[i] = use->counts[i];
	if (in_crowd) {
		suspects_count(&activity->suspects, &activity->running, &doer->key, (const uint64_t *)record.counts);
		return;
	}
	activity_find_file(activity, use->file);
	entities_learn_use(&activity->entities, use, true);
	add_counts(activity, &record, 0);
}

static void add_use(struct activity *activity, const struct pct_use_record *use, const struct doer *doer)
{
	const bool in_crowd = doer->placement != PLACED_UNKNOWN &&
			      activity->running.bytes <= DETAIL_BOUND * activity->table_size &&
			      crowd_join(&activity->entities, &activity->running, activity->shown,
					 doer->placement == PLACED_INSIDE ? &doer->key : NULL, use);

	if (!in_crowd || (activity->has_suspects && use->counts[PCT_ADDED]))
		add_as_counts(activity, use, doer, in_crowd);
}

/* Takes in the entities and the uses. Moves the records that are left to the front, and returns them. */
static struct records learn_entities(struct activity *activity, size_t used)
{
	struct records records = records_in(activity->buffer, used);
	struct doer doer = { .placement = PLACED_UNKNOWN };
	const struct pct_record *head;
	char *left = activity->buffer;

	while ((head = records_next(&records))) {
		const size_t size = head->size;

		if (head->type == PCT_REC_USE) {
			add_use(activity, (const void *)head, &doer);
			continue;
		}
		if (head->type == PCT_REC_FILE)
			activity_find_file(activity, ((const struct pct_file_record *)head)->file);
		if (head->type == PCT_REC_LINK)
			activity_find_file(activity, ((const struct pct_link_record *)head)->file);
		if (head->type == PCT_REC_DOER)
			doer = find_doer(activity, (const void *)head);
		else if (!entities_learn(&activity->entities, head))
			left = (char *)memmove(left, head, size) + size;
	}
	return records_in(activity->buffer, left - (char *)activity->buffer);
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
	const struct pct_record *head;
	struct records records;
	pid_t self = getpid();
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
	/* Entities first: a file's name, which the filter needs, can come after its counts. */
	records = learn_entities(activity, request.used);
	if (activity->name_victims || activity->filter.nr_paths)
		find_nameless_files(&activity->entities, &activity->channel, &activity->allowance);
	/* The first pass has checked the records. */
	for (const char *at = activity->buffer; at < records.end; at += head->size) {
		head = (const void *)at;
		if (head->type == PCT_REC_COUNTS)
			add_counts(activity, (const void *)head, self);
		else if (head->type == PCT_REC_WOKEN)
			sleepers_wake(&activity->sleepers, (const void *)head);
		else if (head->type == PCT_REC_WAIT)
			add_wait(activity, (const void *)head);
	}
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
		{ arrivals_fd(), POLLIN, 0 },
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
			arrivals_take();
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
		incomplete("cannot tell whether %s still leads where it did: %s",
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

void activity_add_past(struct activity *activity, const struct usage *past)
{
	struct usage_key key = past->key;
	enum placement placement;
	struct usage *usage;

	/* The recorder's own filter has had its say too. */
	key.roles = 0;
	placement = place(&activity->filter, &key);
	key.roles &= past->key.roles;
	for (int i = 0; i < PCT_NR_COUNTS && placement == PLACED_UNKNOWN; i++)
		activity->running.unplaced[i] += past->counts[i];
	if (placement == PLACED_UNKNOWN)
		activity->running.unplaced_wait += past->waiting.waited;
	if (placement != PLACED_INSIDE || !key.roles)
		return;
	usage = usage_for(activity, key);
	usage_merge(usage, past);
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
	activity->sleepers = (struct sleepers){ count_waiting, activity };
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
