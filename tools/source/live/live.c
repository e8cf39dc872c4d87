// SPDX-License-Identifier: GPL-2.0
/* Starts the module's counting, keeps its table drained, and ends each interval. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../module/limits.h"
#include "source/live/live.h"

/* A longer reply gives its memory back. */
#define BUFFER_KEPT	(1 << 20)
/* Mounts that keep changing are followed this often. */
#define MOUNT_SECONDS	0.1
/* A process's arguments are read within this time, so only shorter-lived ones are missed. */
#define CMDLINE_SECONDS	0.25

static struct live *live_of(struct source *source)
{
	return container_of(source, struct live, collector.source);
}

/* Returns whether it differs from what it was. */
static bool add_up_path_changes(struct live *live)
{
	const unsigned int before = live->path_changes;

	live->path_changes = 0;
	for (size_t i = 0; i < live->nr_paths; i++)
		live->path_changes += live->paths[i].changes;
	return live->path_changes != before;
}

/* Returns whether a path of the filter leads to something else now. */
static bool follow_mounts(struct live *live)
{
	struct pollfd change = { .fd = live->mountinfo, .events = POLLPRI };
	const bool changed = poll(&change, 1, 0) || live->mounts_changed || live->mountinfo < 0;
	bool has_moved;

	live->mounts_changed = false;
	live->mounts_are_fresh = changed;
	if (changed)
		mounts_invalidate();
	for (struct subtrees *path = live->paths; path < live->paths + live->nr_paths; path++) {
		const char *why = subtrees_follow(path, &live->channel, changed);

		if (!why)
			continue;
		replace_text(&live->path_problem,
			     xasprintf("cannot tell whether '%s' still leads where it did: %s",
				       path->path, why));
		/* The change of the mounts is still pending. */
		live->mounts_changed = changed;
	}
	has_moved = add_up_path_changes(live);
	live->epoch += changed || has_moved;
	return has_moved;
}

/* Returns as follow_mounts(). */
static bool take_reply(struct live *live)
{
	struct collector *collector = &live->collector;
	struct pct_flush_request request = {
		.buffer = (uintptr_t)live->buffer, .size = 2 * collector->table_size,
		.samples = live->sink ? (uintptr_t)live->sink->samples : 0,
	};
	bool has_moved;

	if (TEMP_FAILURE_RETRY(ioctl(live->channel.fd, PCT_IOC_FLUSH, &request)))
		fail("cannot get the counts from the module: %s; see dmesg", strerror(errno));
	live->end = request.time / 1e9 + live->clock_offset;
	collector->losses.waits += request.lost_waits;
	collector->losses.doubtful += request.doubtful;
	collector->losses.too_deep += request.too_deep;
	collector->source.changes++;

	has_moved = follow_mounts(live);
	intake_reply(live, request.used);
	/* The module may have missed some wakeups. */
	if (request.lost_waits)
		sleepers_forget(live);
	sleepers_advance(live, request.time);
	if (live->sink)
		live->sink->take(live->sink, &request);

	collector_trim(collector, collector->table_size);
	if (collector->source.needs & NEED_CMDLINE) {
		ask_cmdlines(collector);
		live->cmdlines_due = monotonic_time() + CMDLINE_SECONDS;
	}
	if (request.used > BUFFER_KEPT)
		madvise(live->buffer, request.used, MADV_DONTNEED);
	return has_moved;
}

void live_collect(struct live *live)
{
	for (size_t i = 0; i < live->nr_paths; i++)
		subtrees_drop_left(&live->paths[i]);
	add_up_path_changes(live);
	/* A flush takes an RCU grace period, and a new mount may not last that long. */
	if (live->nr_paths && live->mounts_changed)
		follow_mounts(live);
	/* What was done between the flush and a change is in the next reply. */
	if (take_reply(live))
		take_reply(live);
}

static void live_wait(struct source *source, struct pollfd others[2], double deadline)
{
	enum { CHANNEL = 2, MOUNTS, CGROUPS };
	struct live *live = live_of(source);
	struct pollfd fds[] = {
		others[0], others[1], [CHANNEL] = { live->channel.fd, POLLIN },
		[MOUNTS] = { -1, POLLPRI }, [CGROUPS] = { container_watch_fd(), POLLIN },
	};

	for (;;) {
		const double sink_due = live->sink ? live->sink->poll(live->sink) : INFINITY;
		const double suspects_due = live->has_suspects ? suspects_poll(live) : INFINITY;
		const double next_poll = MIN(sink_due, suspects_due);
		const double due = source->needs & NEED_EVERY_CMDLINE ? live->cmdlines_due :
				   INFINITY;
		const bool mounts_wait = monotonic_time() < live->mounts_due;

		/* A filesystem can be under the path for only a part of the interval. */
		fds[MOUNTS].fd = live->nr_paths && !mounts_wait ? live->mountinfo : -1;
		poll_until(fds, ARRAY_SIZE(fds),
			   MIN(MIN(deadline, due), mounts_wait ? live->mounts_due : next_poll));
		if (fds[CGROUPS].revents)
			container_watch_read();
		if (fds[CGROUPS].revents && live->sink && live->sink->cgroups_changed)
			live->sink->cgroups_changed(live->sink);
		live->mounts_changed |= fds[MOUNTS].revents != 0;
		if (fds[0].revents || fds[1].revents || monotonic_time() >= deadline)
			break;
		if (fds[CHANNEL].revents || fds[MOUNTS].revents || monotonic_time() >= due)
			live_collect(live);
		if (fds[MOUNTS].revents)
			live->mounts_due = monotonic_time() + MOUNT_SECONDS;
	}
	memcpy(others, fds, 2 * sizeof(*fds));
}

/* The kernel's pressure stalls are totals since the boot. */
static struct machine_stats machine_in_interval(struct live *live)
{
	const struct machine_stats before = live->machine;
	struct machine_stats now = read_machine_stats();

	live->machine = now;
	for (int i = 0; i < NR_PRESSURES; i++)
		if (now.stalled[i] != UNKNOWN)
			now.stalled[i] -= MIN(before.stalled[i], now.stalled[i]);
	return now;
}

static bool live_advance(struct source *source)
{
	struct live *live = live_of(source);
	struct interval *running = &live->collector.running;

	live_collect(live);
	running->time = wall_time();
	running->seconds = live->end - live->start;
	if (source->needs & NEED_MACHINE)
		running->machine = machine_in_interval(live);
	live->start = live->end;
	source->due += live->delay;
	sleepers_new_interval(live);
	hashmap_clear(&live->cgroup_caches);

	reset_complete();
	if (live->caveat)
		incomplete("%s", live->caveat);
	if (live->path_problem)
		incomplete("%s", live->path_problem);
	replace_text(&live->path_problem, NULL);
	if (live->has_suspects)
		suspects_rank(live);
	collector_finish(&live->collector);
	return true;
}

static void live_needs_changed(struct source *source)
{
	struct live *live = live_of(source);

	if (source->needs & NEED_WORKLOAD)
		container_watch_start();
	if (source->needs & NEED_SUSPECTS && !live->has_suspects)
		growth_sample(&live->growth);
	live->has_suspects = source->needs & NEED_SUSPECTS;
	if (!live->has_suspects)
		suspects_free(live);
}

static void visit_cgroups(struct source *source, cgroup_visit_fn *visit, void *data)
{
	cgroups_visit(NULL, visit, data);
}

static struct cgroup_cache read_cgroup_cache(struct source *source, const char *name)
{
	struct hashmap *caches = &live_of(source)->cgroup_caches;
	const bool with_limits = source->needs & NEED_LIMITS;
	struct cgroup_cache *cache = hashmap_get(caches, fingerprint_text(with_limits, name));

	if (caches->was_added)
		*cache = with_limits ? cgroup_cache_and_limits(name) : cgroup_cache(name);
	return *cache;
}

static const struct source_ops live_ops = {
	.describe = live_describe, .path_inside = live_path_inside,
	.needs_changed = live_needs_changed,
	.wait = live_wait, .advance = live_advance, .find_file = collector_find_file,
	.visit_cgroups = visit_cgroups, .cgroup_cache = read_cgroup_cache,
};

/* Exits if there is no such thread. */
static pid_t process_of(pid_t thread)
{
	char *status __autofree = proc_is_ours() ? proc_read(thread, "status") : NULL;
	uint64_t leader;

	if (kill(thread, 0) && errno == ESRCH)
		fail("there is no process %d; give -p the ID of a running one", thread);
	if (!status || !find_key_value(status, "Tgid", &leader))
		leader = thread;
	if (syscall(SYS_tgkill, (pid_t)leader, thread, 0) && errno == ESRCH)
		fail("cannot tell whose thread %d is: " PROC_IS_FOREIGN, thread);
	return leader;
}

void live_open(struct live *live)
{
	struct filter *filter = live->collector.source.filter;
	const size_t given = filter->pids.count;

	channel_require(&live->channel);
	filter->pids.count = 0;
	for (size_t i = 0; i < given; i++) {
		const pid_t process = process_of(filter->pids.at[i]);

		if (!pids_have(&filter->pids, process))
			pids_add(&filter->pids, process);
	}
	live->paths = xcalloc(filter->paths.count + 1, sizeof(*live->paths));
	for (; live->nr_paths < filter->paths.count; live->nr_paths++)
		subtrees_open(&live->paths[live->nr_paths], filter->paths.at[live->nr_paths],
			      &live->channel);
	selector_resolve_cgroups(&filter->selector);
	if (selector_has_names(&filter->selector))
		container_watch_start();
	selector_resolve_names(&filter->selector, NULL);
}

/* Returns as live_start(). */
static char *start_module(struct live *live, struct pct_start_request *request)
{
	const struct pids *pids = &live->collector.source.filter->pids;
	const int error = ioctl(live->channel.fd, PCT_IOC_START, request) ? errno : 0;

	request->message[sizeof(request->message) - 1] = '\0';
	if (error == EUSERS)
		return xasprintf("%d top views are running already; stop one of them",
				 PCT_COUNTERS_MAX);
	if (error == ESRCH)
		return pids->count == 1 ? xasprintf("process %d has ended", *pids->at) :
					  xstrdup("one of the processes has ended; leave it out");
	if (error == ENOMEM && !*request->message)
		return xstrdup("the kernel has no memory for the counters; lower --table-size");
	if (error)
		return xasprintf("cannot count: %s; ls, map and check still work",
				 *request->message ? request->message : strerror(error));
	return NULL;
}

char *live_start(struct live *live, unsigned int needs, unsigned int flags)
{
	struct collector *collector = &live->collector;
	struct source *source = &collector->source;
	const struct filter *filter = source->filter;
	const bool with_files = needs & (NEED_FILES | NEED_FILE_KEYS) || live->nr_paths ||
				live->sink;
	struct pct_start_request request = {
		.flags = flags | (with_files ? 0 : PCT_START_NO_FILES) |
			 (live->sink ? PCT_START_SAMPLES : 0) |
			 (live->of_command ? PCT_START_DESCENDANTS : 0) |
			 (filter->with_children ? PCT_START_CHILDREN : 0),
		.table_size = collector->table_size,
		.pids = (uintptr_t)filter->pids.at, .nr_pids = filter->pids.count,
		.sample_rate = live->sink ? live->sink->rate : 0,
		.sample_file = live->sink ? live->sink->file : 0,
	};
	char *problem;

	source->ops = &live_ops;
	live->cgroup_caches.value_size = sizeof(struct cgroup_cache);
	source_set_needs(source, needs);
	problem = start_module(live, &request);
	if (problem)
		return problem;
	debug("source: live; the module counts %s files, in a table of %zu bytes",
	      with_files ? "by" : "without", collector->table_size);
	live->start = monotonic_time();
	live->clock_offset = live->start - request.time / 1e9;
	live->caveat = *request.message ? xstrdup(request.message) : NULL;
	live->buffer = reserve_buffer(2 * collector->table_size);
	live->mountinfo = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	if (live->mountinfo < 0)
		fail_if_out_of_descriptors(errno);
	live->mounts_changed = true;
	if (needs & NEED_MACHINE)
		live->machine = read_machine_stats();

	source->due = live->start + live->delay;
	source->has_whole_cgroups = !filter->pids.count && !filter->paths.count && !live->of_command;
	collector->running.serial = 1;
	for_each_field(field)
		if (field->is_counted || field->table == TABLE_WAITS || field == FIELD(unseen_hits))
			rowset_store(&collector->running.rows, field);
	source->interval.rows = rowset_like(&collector->running.rows);
	return NULL;
}

int live_control(const struct live *live, enum pct_control_action action, uint64_t value, uint64_t cgroup)
{
	const struct pct_control_request request = { action, value, cgroup };
	const int result = TEMP_FAILURE_RETRY(ioctl(live->channel.fd, PCT_IOC_CONTROL, &request));

	if (result < 0)
		fail("cannot change the module's sampling: %s", strerror(errno));
	return result;
}

void live_stop(struct live *live)
{
	channel_close(&live->channel);
	suspects_free(live);
	if (!live->buffer)
		return;
	sleepers_forget(live);
	collector_free(&live->collector);
	munmap(live->buffer, 2 * live->collector.table_size);
	if (live->mountinfo >= 0)
		close(live->mountinfo);
	hashmap_clear(&live->cgroup_caches);
	free(live->nameless);
	free(live->caveat);
}
