// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "mrc/sizing.h"

#define SAMPLES_BYTES	(PCT_SAMPLES_MAX * sizeof(struct pct_sample))

/* Each sweep also drains the module's table, so a recorder that unmaps nothing sweeps seldom. */
#define SWEEP_SECONDS(sizing)	((sizing)->live->is_daemon && (sizing)->leave_mapped ? 60 : 5)
/* Seconds between flushes, and between readings of non-cache memory. Both are shorter at first. */
#define FLUSH_SECONDS	1
#define MEMORY_SECONDS	0.1
#define FIRST_SECONDS	0.01
/* Sweeps and readings each take at most this share of the time. */
#define WORK_SHARE(live)	((live)->is_daemon ? 0.00125 : 0.02)
/* Many workloads together sample about so many pages a second. */
#define SAMPLE_RATE(live)	((live)->is_daemon ? 640 : 20000)
/* A sweep that finds a process busy is soon tried again, up to so many times in all. */
#define BUSY_SWEEPS	4

/* The module knows no paths, and must be told whose mappings to leave alone. */
static void tell_module(struct sizing *sizing, struct sized *workload,
			const struct pct_sample *access, bool outside)
{
	if (access->kind < PCT_ACCESS_FAULT || outside == !!(access->flags & PCT_SAMPLE_EXCLUDED))
		return;
	if (!outside || access->file != sizing->last_excluded)
		live_control(sizing->live, outside ? PCT_CTL_EXCLUDE : PCT_CTL_INCLUDE, access->file, 0);
	sizing->last_excluded = outside ? access->file : 0;
	workload->late += outside ? 0 : (uint64_t)PCT_CHUNK_PAGES << workload->curve.sample.level;
}

static bool is_under_path(struct sizing *sizing, struct sized *workload,
			  const struct pct_sample *access)
{
	const struct file *file = files_choose_name(sizing->live, access->name,
						    access->flags & PCT_SAMPLE_OPENED);

	if (!file || file->match == MATCH_UNKNOWN) {
		workload->unmatched += access->nr ? (uint64_t)access->nr << workload->curve.sample.level :
						    (uint64_t)PCT_SWEEP_PAGES << access->depth;
		return false;
	}
	tell_module(sizing, workload, access, file->match == MATCH_NO);
	return file->match == MATCH_YES;
}

static void take_sample(struct sizing *sizing, struct sized *workload, const struct pct_sample *access)
{
	const unsigned int level = workload->curve.sample.level;
	const uint64_t pages = access->depth >= level ? (uint64_t)access->nr << level : 0;

	sizing->taken += pages;
	workload->taken += access->kind <= PCT_ACCESS_FAULT ? pages : 0;
	if (sizing->live->collector.source.filter->paths.count && access->kind < PCT_ACCESS_DROP &&
	    ((access->nr && !pages) || !is_under_path(sizing, workload, access)))
		return;
	if (access->kind == PCT_ACCESS_SKIPPED) {
		workload->skipped += access->last;
	} else if (access->kind == PCT_ACCESS_TOO_LARGE) {
		curve_set_level(&workload->curve, access->depth);
		sizing->sweep_due = 0;
	} else {
		curve_add_access(&workload->curve, access);
	}
}

/* The module's buffer was full, and meanwhile it has unmapped nothing. */
static void catch_up(struct sizing *sizing, struct curve *curve, unsigned int level)
{
	if (curve_can_halve_sample(curve)) {
		curve_set_level(curve, level + 1);
		live_control(sizing->live, PCT_CTL_LEVEL, curve->sample.level, 0);
	}
	if (curve->has_faults)
		sizing->sweep_due = 0;
}

static void take(struct sample_sink *sink, const struct pct_flush_request *reply)
{
	struct sizing *sizing = container_of(sink, struct sizing, sink);
	struct hashmap told = {};

	sizing->lost += reply->lost_pages;
	sizing->late += reply->late_pages;
	sizing->last_excluded = 0;
	for (const struct pct_sample *access = sink->samples; access < sink->samples + reply->nr_samples;
	     access++) {
		struct sized *workload = sizing->workloads;

		if (!sample_is_valid(access))
			fail("the module sent a corrupt sample; install the module and the tool from one build");
		/* A truncation affects every workload. */
		for (; access->kind == PCT_ACCESS_TRUNCATE && workload; workload = workload->hh.next)
			curve_add_access(&workload->curve, access);
		if (access->kind != PCT_ACCESS_TRUNCATE)
			workload = workloads_get(sizing, access->cgroup);
		if (!workload)
			continue;
		take_sample(sizing, workload, access);
		if (access->level != workload->curve.sample.level &&
		    hashmap_add(&told, fingerprint(access->cgroup, workload->curve.sample.level)))
			live_control(sizing->live, PCT_CTL_LEVEL, workload->curve.sample.level,
				     access->cgroup);
	}
	hashmap_clear(&told);
	if (reply->lost_pages && !sizing->needs.by)
		catch_up(sizing, &sizing->workloads->curve, sink->samples->level);
}

static bool has_id(const uint64_t *ids, size_t count, uint64_t id)
{
	while (count && ids[count - 1] != id)
		count--;
	return count;
}

/* Has the module sample in the cgroups that pass the filter now. */
static void follow_cgroups(struct sample_sink *sink)
{
	struct sizing *sizing = container_of(sink, struct sizing, sink);
	uint64_t ids[PCT_CGROUPS_MAX];
	size_t count = 0;

	if (!sizing->by_cgroup)
		return;
	selector_roots(&sizing->live->collector.source.filter->selector, &sizing->cgroups);
	if (sizing->cgroups.count > PCT_CGROUPS_MAX)
		fail("that is %zu cgroups, and size can follow %d; select one above them",
		     sizing->cgroups.count, PCT_CGROUPS_MAX);
	for (size_t i = 0; i < sizing->cgroups.count; i++) {
		ids[count] = cgroup_get_id(sizing->cgroups.at[i]);
		count += !!ids[count];
	}
	for (size_t i = 0; i < sizing->nr_followed; i++)
		if (!has_id(ids, count, sizing->followed[i]))
			live_control(sizing->live, PCT_CTL_DEL_CGROUP, sizing->followed[i], 0);
	for (size_t i = 0; i < count; i++)
		if (!has_id(sizing->followed, sizing->nr_followed, ids[i]))
			live_control(sizing->live, PCT_CTL_ADD_CGROUP, ids[i], 0);
	memcpy(sizing->followed, ids, count * sizeof(*ids));
	sizing->nr_followed = count;
}

/* When to repeat a task that began at @start: at first sooner than @period, for a short workload. */
static double next_time(const struct sizing *sizing, double start, double period, bool eager)
{
	const double now = monotonic_time();

	if (eager)
		period = MIN(period, MAX(now - sizing->start, FIRST_SECONDS));
	return now + MAX(period, (now - start) / WORK_SHARE(sizing->live));
}

static void sweep(struct sizing *sizing)
{
	const double start = monotonic_time();
	const bool makes_up = !sizing->sweep_due || sizing->busy_sweeps % BUSY_SWEEPS;
	const uint64_t skipped = live_control(sizing->live, PCT_CTL_SWEEP, 0, 0);

	for (struct sized *at = sizing->workloads; at && !makes_up; at = at->hh.next)
		curve_end_sweep(&at->curve);
	sizing->busy_sweeps = skipped ? sizing->busy_sweeps + 1 : 0;
	if (sizing->busy_sweeps >= BUSY_SWEEPS)
		sizing->unswept = MAX(sizing->unswept, skipped);
	sizing->sweep_due = next_time(sizing, start, sizing->busy_sweeps % BUSY_SWEEPS ? FLUSH_SECONDS :
				      SWEEP_SECONDS(sizing), false);
	live_collect(sizing->live);
}

static double poll_sink(struct sample_sink *sink)
{
	struct sizing *sizing = container_of(sink, struct sizing, sink);
	const double start = monotonic_time();

	if (start >= sizing->memory_due) {
		workloads_read_memory(sizing);
		sizing->memory_due = next_time(sizing, start, MEMORY_SECONDS, true);
	}
	if (start >= sizing->flush_due) {
		live_collect(sizing->live);
		sizing->flush_due = next_time(sizing, monotonic_time(),
					      sizing->live->is_daemon ? INFINITY : FLUSH_SECONDS, true);
	}
	if (monotonic_time() >= sizing->sweep_due)
		sweep(sizing);
	return MIN(sizing->memory_due, MIN(sizing->flush_due, sizing->sweep_due));
}

char *sizing_start(struct sizing *sizing, unsigned int needs, unsigned int flags)
{
	struct live *live = sizing->live;
	const struct selector *selector = &live->collector.source.filter->selector;
	char *problem;

	sizing->sink = (struct sample_sink){
		reserve_buffer(SAMPLES_BYTES), take, poll_sink, follow_cgroups,
		sizing->needs.by ? SAMPLE_RATE(live) : 0,
	};
	/* Our own root may not be mounted, and then has no id. */
	sizing->by_cgroup = selector_has_names(selector) ||
			    (selector->cgroups.count &&
			     (!strlist_has(&selector->cgroups, "/") || cgroup_get_id("/")));
	sizing->start = monotonic_time();
	for (size_t i = 0; i < selector->cgroups.count && sizing->by_cgroup; i++)
		if (!cgroup_get_id(selector->cgroups.at[i]))
			return xasprintf("the cgroup %s is gone, or is not mounted here",
					 selector->cgroups.at[i]);
	live->sink = &sizing->sink;
	problem = live_start(live, needs | (sizing->needs.by ? NEED_WORKLOAD : 0),
			     flags | (sizing->leave_mapped ? 0 : PCT_START_UNMAP) |
			     (sizing->by_cgroup ? PCT_START_CGROUPS : 0));
	if (problem)
		return problem;
	sizing->policy = !mglru_enabled() ? POLICY_LRU :
			 live_control(sizing->live, PCT_CTL_GET_MGLRU, 0, 0) ? POLICY_MGLRU_6_14 : POLICY_MGLRU;
	if (sizing->overhead)
		live_control(sizing->live, PCT_CTL_OVERHEAD, MIN(sizing->overhead, 1) * PCT_OVERHEAD_ALL, 0);
	workloads_find(sizing);
	follow_cgroups(&sizing->sink);
	return NULL;
}

void sizing_stop(struct sizing *sizing)
{
	live_stop(sizing->live);
	while (sizing->workloads)
		workloads_drop(sizing, sizing->workloads);
	needs_clear(&sizing->needs);
	hashmap_clear(&sizing->by_id);
	strlist_free(&sizing->cgroups);
	if (sizing->sink.samples)
		munmap(sizing->sink.samples, SAMPLES_BYTES);
}
