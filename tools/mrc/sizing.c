// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "mrc/sizing.h"

/* Only totals are wanted of it, and names for the filter. */
#define TABLE_SIZE	(4 << 20)
#define SAMPLES_BYTES	(PCT_SAMPLES_MAX * sizeof(struct pct_sample))

/* Seconds between sweeps, flushes and readings of the memory that is no cache. The last two begin sooner. */
#define SWEEP_SECONDS	5
#define FLUSH_SECONDS	1
#define MEMORY_SECONDS	0.1
#define FIRST_SECONDS	0.01
/* Sweeps and readings take at most this share of the time. */
#define WORK_SHARE	0.02
/* A sweep that finds a process busy is soon tried again, up to so many times in all. */
#define BUSY_SWEEPS	4
/* An uncertainty that is statistical is reported from this share on. */
#define TOLERANCE	0.05

static int control(const struct sizing *sizing, enum pct_control_action action, uint64_t value)
{
	const struct pct_control_request request = { action, value };
	const int result = TEMP_FAILURE_RETRY(ioctl(sizing->live->channel.fd, PCT_IOC_CONTROL,
						    &request));

	if (result < 0)
		fail("cannot change the module's sampling: %s", strerror(errno));
	return result;
}

/* The module knows no paths, and must be told whose mappings to leave alone. */
static void tell_module(struct sizing *sizing, const struct pct_sample *access, bool outside)
{
	if (access->kind < PCT_ACCESS_FAULT || outside == !!(access->flags & PCT_SAMPLE_EXCLUDED))
		return;
	if (!outside || access->file != sizing->last_excluded)
		control(sizing, outside ? PCT_CTL_EXCLUDE : PCT_CTL_INCLUDE, access->file);
	sizing->last_excluded = outside ? access->file : 0;
	sizing->late += outside ? 0 : (uint64_t)PCT_CHUNK_PAGES << sizing->curve.sample.level;
}

static bool is_under_path(struct sizing *sizing, const struct pct_sample *access)
{
	const struct file *file = files_choose_name(sizing->live, access->name,
						    access->flags & PCT_SAMPLE_OPENED);

	if (!file || file->match == MATCH_UNKNOWN) {
		sizing->unmatched += access->nr ? (uint64_t)access->nr << sizing->curve.sample.level :
					      (uint64_t)PCT_SWEEP_PAGES << access->depth;
		return false;
	}
	tell_module(sizing, access, file->match == MATCH_NO);
	return file->match == MATCH_YES;
}

/* The module's buffer was full, and meanwhile it has unmapped nothing. */
static void catch_up(struct sizing *sizing, unsigned int level)
{
	if (curve_can_halve_sample(&sizing->curve)) {
		curve_set_level(&sizing->curve, level + 1);
		control(sizing, PCT_CTL_LEVEL, sizing->curve.sample.level);
	}
	if (sizing->curve.has_faults)
		sizing->sweep_due = 0;
}

static void take(struct sample_sink *sink, const struct pct_flush_request *reply)
{
	struct sizing *sizing = container_of(sink, struct sizing, sink);
	struct curve *curve = &sizing->curve;
	const unsigned int first_level = curve->sample.level;
	const bool by_path = sizing->live->nr_paths;

	sizing->lost += reply->lost_pages;
	sizing->late += reply->late_pages;
	sizing->last_excluded = 0;
	for (const struct pct_sample *access = sink->samples; access < sink->samples + reply->nr_samples;
	     access++) {
		const unsigned int level = curve->sample.level;

		if (!sample_is_valid(access))
			fail("the module sent a corrupt sample; install the module and the tool from one build");
		sizing->taken += access->depth >= level ? (uint64_t)access->nr << level : 0;
		if (by_path && access->kind < PCT_ACCESS_DROP &&
		    ((access->nr && access->depth < level) || !is_under_path(sizing, access)))
			continue;
		if (access->kind == PCT_ACCESS_TOO_LARGE) {
			curve_set_level(curve, access->depth);
			sizing->sweep_due = 0;
		} else {
			curve_add_access(curve, access);
		}
		if (curve->sample.level != level)
			control(sizing, PCT_CTL_LEVEL, curve->sample.level);
	}
	if (reply->lost_pages)
		catch_up(sizing, first_level);
}

static bool is_of_cgroups(const struct sizing *sizing)
{
	return sizing->by_cgroup && sizing->live->collector.source.has_whole_cgroups;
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
			control(sizing, PCT_CTL_DEL_CGROUP, sizing->followed[i]);
	for (size_t i = 0; i < count; i++)
		if (!has_id(sizing->followed, sizing->nr_followed, ids[i]))
			control(sizing, PCT_CTL_ADD_CGROUP, ids[i]);
	memcpy(sizing->followed, ids, count * sizeof(*ids));
	sizing->nr_followed = count;
}

static uint64_t other_memory(const struct strlist *cgroups)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < cgroups->count; i++)
		add_known(&sum, cgroup_other_memory(cgroups->at[i]));
	return sum;
}

static void read_other_memory(struct sizing *sizing)
{
	const uint64_t now = sizing->live->of_command ? descendants_memory() :
			     is_of_cgroups(sizing) ? other_memory(&sizing->cgroups) : UNKNOWN;
	uint64_t *peak = &sizing->real.other_memory;

	if (now != UNKNOWN && (*peak == UNKNOWN || now > *peak))
		*peak = now;
}

/* When to repeat a task that began at @start: at first sooner than @period, for a short workload. */
static double next_time(const struct sizing *sizing, double start, double period, bool eager)
{
	const double now = monotonic_time();

	if (eager)
		period = MIN(period, MAX(now - sizing->real.start, FIRST_SECONDS));
	return now + MAX(period, (now - start) / WORK_SHARE);
}

static void sweep(struct sizing *sizing)
{
	const double start = monotonic_time();
	const bool makes_up = !sizing->sweep_due || sizing->busy_sweeps % BUSY_SWEEPS;
	const uint64_t skipped = control(sizing, PCT_CTL_SWEEP, 0);

	if (!makes_up)
		curve_end_sweep(&sizing->curve);
	sizing->busy_sweeps = skipped ? sizing->busy_sweeps + 1 : 0;
	if (sizing->busy_sweeps >= BUSY_SWEEPS)
		sizing->unswept = MAX(sizing->unswept, skipped);
	sizing->sweep_due = next_time(sizing, start, sizing->busy_sweeps % BUSY_SWEEPS ? FLUSH_SECONDS :
										   SWEEP_SECONDS, false);
	live_collect(sizing->live);
}

static double poll_sink(struct sample_sink *sink)
{
	struct sizing *sizing = container_of(sink, struct sizing, sink);
	const double start = monotonic_time();

	if (start >= sizing->memory_due) {
		read_other_memory(sizing);
		sizing->memory_due = next_time(sizing, start, MEMORY_SECONDS, true);
	}
	if (start >= sizing->flush_due) {
		live_collect(sizing->live);
		sizing->flush_due = next_time(sizing, monotonic_time(), FLUSH_SECONDS, true);
	}
	if (monotonic_time() >= sizing->sweep_due)
		sweep(sizing);
	return MIN(sizing->memory_due, MIN(sizing->flush_due, sizing->sweep_due));
}

static enum policy kernel_policy(const struct sizing *sizing)
{
	if (!mglru_enabled())
		return POLICY_LRU;
	return control(sizing, PCT_CTL_GET_MGLRU, 0) ? POLICY_MGLRU_6_14 : POLICY_MGLRU;
}

char *sizing_start(struct sizing *sizing, unsigned int needs)
{
	struct live *live = sizing->live;
	const struct selector *selector = &live->collector.source.filter->selector;
	char *problem;

	sizing->sink = (struct sample_sink){ reserve_buffer(SAMPLES_BYTES), take, poll_sink, follow_cgroups };
	/* Our own root may not be mounted, and then has no id. */
	sizing->by_cgroup = selector_has_names(selector) ||
			    (selector->cgroups.count &&
			     (!strlist_has(&selector->cgroups, "/") || cgroup_get_id("/")));
	sizing->real = (struct measurement){
		.start = monotonic_time(), .other_memory = UNKNOWN, .of_command = live->of_command,
	};
	for (size_t i = 0; i < selector->cgroups.count && sizing->by_cgroup; i++)
		if (!cgroup_get_id(selector->cgroups.at[i]))
			return xasprintf("the cgroup %s is gone, or is not mounted here",
					 selector->cgroups.at[i]);
	live->sink = &sizing->sink;
	live->collector.table_size = TABLE_SIZE;
	problem = live_start(live, needs, (sizing->leave_mapped ? 0 : PCT_START_UNMAP) |
					  (sizing->by_cgroup ? PCT_START_CGROUPS : 0));
	if (problem)
		return problem;
	curve_open(&sizing->curve, kernel_policy(sizing), SAMPLE_PAGES, sizing->chosen, sizing->nr_chosen);
	if (sizing->overhead)
		control(sizing, PCT_CTL_OVERHEAD, MIN(sizing->overhead, 1) * PCT_OVERHEAD_ALL);
	follow_cgroups(&sizing->sink);
	return NULL;
}

void sizing_stop(struct sizing *sizing)
{
	live_stop(sizing->live);
	curve_close(&sizing->curve);
	strlist_free(&sizing->cgroups);
	if (sizing->sink.samples)
		munmap(sizing->sink.samples, SAMPLES_BYTES);
}

/* What the real cache did. The model has neither shared memory nor a filesystem's own blocks. */
static void measure(struct measurement *real, const struct interval *interval)
{
	uint64_t added = 0, created = 0, metadata = 0, metadata_waits = 0;
	struct hashmap seen = {};
	struct row row;

	real->lookups = 0;
	real->hits = 0;
	real->faults = 0;
	real->cached = 0;
	for_each_row(&interval->rows, &row) {
		const struct file *file = file_base(row.key.file);

		if (!(row.key.roles & ROLE_TASK) || row.key.cause)
			continue;
		real->lookups += row.lookups;
		real->hits += row.hits;
		real->faults += row.faults;
		real->total_misses += row.misses;
		if (row.key.wait == PCT_WAIT_READ || row.key.wait == PCT_WAIT_FAULT)
			real->total_waited += row.waited;
		metadata_waits += row.key.wait == PCT_WAIT_METADATA;
		if (file && (file->flags & PCT_METADATA || (file->flags & PCT_BDEV && !row.lookups))) {
			metadata += row.added;
			continue;
		}
		if (file && file->flags & PCT_SHMEM)
			continue;
		added += row.added;
		created += row.created;
		if (!row.key.wait && (!file || hashmap_add(&seen, file->id)))
			add_known(&real->cached, file ? file->cached : UNKNOWN);
	}
	hashmap_clear(&seen);
	real->loaded = (added - MIN(created, added)) / page_size();
	real->total_loaded += real->loaded;
	/* XFS and network filesystems keep their metadata outside the page cache. */
	real->metadata = metadata_waits && !metadata ? UNKNOWN : metadata;
}

static void say_uncertain(uint64_t pages, const char *what)
{
	char size[NUMBER_MAX];

	if (pages)
		incomplete("the curve is uncertain about %s: %s", format_size(size, pages * page_size()), what);
}

static void say_uncertainties(const struct sizing *sizing)
{
	const struct curve *curve = &sizing->curve;
	const struct access_stats *estimate = &curve->estimate;
	const uint64_t touched = curve_touched(curve), tolerated = TOLERANCE * estimate->faults;

	say_uncertain(curve_unseen(curve), sizing->leave_mapped ?
		   "it is mapped, and counts as always in use; leave out --no-unmap or --overhead 0" :
		   "it is mapped, and locked or in huge pages, so it counts as always in use");
	say_uncertain(sizing->lost, "these accesses overflowed the sample buffer, so the curve is extrapolated");
	say_uncertain(sizing->unmatched, "these accesses were to files that --path may or may not cover");
	say_uncertain(sizing->unswept, "it is mapped by a process that is stuck, so its accesses were not seen");
	if (curve_maybe_used(curve) > TOLERANCE * touched)
		say_uncertain(curve_maybe_used(curve),
			   "it was mapped as part of a large folio and may be unused, but counts as needed");
	if (sizing->late > tolerated)
		say_uncertain(MIN(sizing->late, touched),
			   "it could not be unmapped in time, so some of its accesses were not seen");
	if (estimate->wide_faults > MAX(tolerated, TOLERANCE * estimate->accesses))
		say_uncertain(MIN(estimate->wide_faults, touched),
			   "a fault reads more around it than the model does; lower read_ahead_kb");
	/* A scan has up to two windows in the cache that it has yet to read, and they push others out. */
	if (MIN(estimate->scanned, estimate->not_scanned) > TOLERANCE * estimate->accesses &&
	    2 * estimate->scan_window > TOLERANCE * touched)
		say_uncertain(MIN(2 * estimate->scan_window, touched),
			   "a scan reads more ahead than the model does, so the need may be that much higher; lower read_ahead_kb");
	if (curve_is_undersampled(curve))
		say_uncertain(touched, "it is too small a part of all that the workload has mapped");
}

void sizing_predict(struct sizing *sizing, double target, struct prediction *prediction)
{
	char size[NUMBER_MAX];

	read_other_memory(sizing);
	measure(&sizing->real, &sizing->live->collector.source.interval);
	if (is_of_cgroups(sizing)) {
		const struct cgroup_cache cache = cgroups_cache(&sizing->cgroups);

		sizing->real.cached = cache.cached == UNKNOWN ? UNKNOWN :
				       cache.cached - MIN(cache.shmem, cache.cached);
	}
	sizing->real.unsampled = sizing->taken ? (double)sizing->lost / sizing->taken : 0;
	prediction_make(prediction, &sizing->curve, &sizing->real, target);
	if (!sizing->real.lookups)
		incomplete("the workload made no lookups, so there is no curve; %s",
			   "it may be idle, only write, use O_DIRECT, or not pass the filters");
	else
		say_uncertainties(sizing);
	if (prediction->throttled > TOLERANCE * prediction->touched)
		incomplete("the curve is uncertain about %s: it stayed mapped to keep within --overhead %g%%, %s",
			   format_size(size, prediction->throttled),
			   100 * sizing->overhead ?: 100.0 * PCT_OVERHEAD_DEFAULT / PCT_OVERHEAD_ALL,
			   "and counts as always in use, so the need may be that much lower");
	curve_reset_counts(&sizing->curve);
	sizing->taken = 0;
	sizing->lost = 0;
	sizing->late = 0;
	sizing->unswept = 0;
	sizing->unmatched = 0;
}
