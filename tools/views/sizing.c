// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "sys/sys.h"
#include "views/groups.h"
#include "views/sizing.h"

/* Only totals are wanted of it, and names for the filter. */
#define TABLE_SIZE	(4 << 20)
#define SAMPLES_BYTES	(PCT_SAMPLES_MAX * sizeof(struct pct_sample))

/* Seconds between sweeps, flushes and looks at the other memory. The last two begin sooner. */
#define SWEEP_SECONDS	5
#define FLUSH_SECONDS	1
#define LOOK_SECONDS	0.1
#define FIRST_SECONDS	0.01
/* Sweeps and looks take at most this share of the time. */
#define CHORE_SHARE	0.02
/* A sweep that finds a process busy is soon tried again, up to so many times in all. */
#define BUSY_SWEEPS	4
/* A blind spot that is statistical is told of from this share of the faults on. */
#define TOLERANCE	0.05

static int steer(const struct sizing *sizing, enum pct_steer_action action, uint64_t value)
{
	const struct pct_steer_request request = { action, value };
	const int result = TEMP_FAILURE_RETRY(ioctl(sizing->activity->channel.fd, PCT_IOC_STEER,
						    &request));

	if (result < 0)
		fail("cannot direct the module's sampling: %s", strerror(errno));
	return result;
}

/* The module knows no paths, and must be told whose mappings to leave alone. */
static void tell_place(struct sizing *sizing, const struct pct_sample *use, bool outside)
{
	if (use->kind < PCT_USE_FAULT || outside == !!(use->flags & PCT_SAMPLE_SPARED))
		return;
	if (!outside || use->file != sizing->last_spared)
		steer(sizing, outside ? PCT_STEER_SPARE : PCT_STEER_WATCH, use->file);
	sizing->last_spared = outside ? use->file : 0;
	sizing->late += outside ? 0 : (uint64_t)PCT_CHUNK_PAGES << sizing->curve.sample.level;
}

static bool is_under_path(struct sizing *sizing, const struct pct_sample *use)
{
	struct activity *activity = sizing->activity;
	struct entity *file = entities_find(&activity->entities, ENTITY_FILE, use->name);

	if (file)
		file = entities_choose_name(&activity->entities, file, use->flags & PCT_SAMPLE_OPENED,
					    activity->running.serial);
	if (!file || file->placement == PLACED_UNKNOWN) {
		sizing->unplaced += use->nr ? (uint64_t)use->nr << sizing->curve.sample.level :
					      (uint64_t)PCT_SWEEP_PAGES << use->depth;
		return false;
	}
	tell_place(sizing, use, file->placement == PLACED_OUTSIDE);
	return file->placement == PLACED_INSIDE;
}

/* The module's buffer was full, and meanwhile it has unmapped nothing. */
static void catch_up(struct sizing *sizing, unsigned int level)
{
	if (curve_can_halve_sample(&sizing->curve)) {
		curve_set_level(&sizing->curve, level + 1);
		steer(sizing, PCT_STEER_LEVEL, sizing->curve.sample.level);
	}
	if (sizing->curve.has_faults)
		sizing->sweep_due = 0;
}

static void take(struct sample_sink *sink, const struct pct_flush_request *answer)
{
	struct sizing *sizing = (struct sizing *)sink;
	struct curve *curve = &sizing->curve;
	const unsigned int first_level = curve->sample.level;
	const bool by_path = sizing->activity->filter.nr_paths;

	sizing->lost += answer->lost_pages;
	sizing->late += answer->late_pages;
	sizing->last_spared = 0;
	for (const struct pct_sample *use = sink->samples; use < sink->samples + answer->nr_samples;
	     use++) {
		const unsigned int level = curve->sample.level;

		if (!sample_is_sound(use))
			fail("the module sent a damaged sample; install the module and tool of one build");
		sizing->taken += use->depth >= level ? (uint64_t)use->nr << level : 0;
		if (by_path && use->kind < PCT_USE_DROP &&
		    ((use->nr && use->depth < level) || !is_under_path(sizing, use)))
			continue;
		if (use->kind == PCT_USE_TOO_LARGE) {
			curve_set_level(curve, use->depth);
			sizing->sweep_due = 0;
		} else {
			curve_add_access(curve, use);
		}
		if (curve->sample.level != level)
			steer(sizing, PCT_STEER_LEVEL, curve->sample.level);
	}
	if (answer->lost_pages)
		catch_up(sizing, first_level);
}

static bool is_of_cgroups(const struct sizing *sizing)
{
	return sizing->by_cgroup && counts_whole_cgroups(sizing->activity);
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
	struct sizing *sizing = (struct sizing *)sink;
	uint64_t ids[PCT_CGROUPS_MAX];
	size_t count = 0;

	if (!sizing->by_cgroup)
		return;
	selector_roots(&sizing->activity->filter.selector, &sizing->cgroups);
	if (sizing->cgroups.count > PCT_CGROUPS_MAX)
		fail("that is %zu cgroups, and size can follow %d; select one above them",
		     sizing->cgroups.count, PCT_CGROUPS_MAX);
	for (size_t i = 0; i < sizing->cgroups.count; i++) {
		ids[count] = cgroup_get_id(sizing->cgroups.at[i]);
		count += !!ids[count];
	}
	for (size_t i = 0; i < sizing->nr_followed; i++)
		if (!has_id(ids, count, sizing->followed[i]))
			steer(sizing, PCT_STEER_LEAVE, sizing->followed[i]);
	for (size_t i = 0; i < count; i++)
		if (!has_id(sizing->followed, sizing->nr_followed, ids[i]))
			steer(sizing, PCT_STEER_FOLLOW, ids[i]);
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

static void look_at_memory(struct sizing *sizing)
{
	const uint64_t now = sizing->of_command ? descendants_memory() :
			     is_of_cgroups(sizing) ? other_memory(&sizing->cgroups) : UNKNOWN;
	uint64_t *peak = &sizing->facts.other_memory;

	if (now != UNKNOWN && (*peak == UNKNOWN || now > *peak))
		*peak = now;
}

/* When to repeat a chore that began at @start: at first sooner than @period, for short work. */
static double next_time(const struct sizing *sizing, double start, double period, bool eager)
{
	const double now = monotonic_time();

	if (eager)
		period = MIN(period, MAX(now - sizing->facts.start, FIRST_SECONDS));
	return now + MAX(period, (now - start) / CHORE_SHARE);
}

static void sweep(struct sizing *sizing)
{
	const double start = monotonic_time();
	const bool makes_up = !sizing->sweep_due || sizing->busy_sweeps % BUSY_SWEEPS;
	const uint64_t skipped = steer(sizing, PCT_STEER_SWEEP, 0);

	if (!makes_up)
		curve_end_sweep(&sizing->curve);
	sizing->busy_sweeps = skipped ? sizing->busy_sweeps + 1 : 0;
	if (sizing->busy_sweeps >= BUSY_SWEEPS)
		sizing->unswept = MAX(sizing->unswept, skipped);
	sizing->sweep_due = next_time(sizing, start, sizing->busy_sweeps % BUSY_SWEEPS ? FLUSH_SECONDS :
										   SWEEP_SECONDS, false);
	activity_collect(sizing->activity);
}

static double tend(struct sample_sink *sink)
{
	struct sizing *sizing = (struct sizing *)sink;
	const double start = monotonic_time();

	if (start >= sizing->look_due) {
		look_at_memory(sizing);
		sizing->look_due = next_time(sizing, start, LOOK_SECONDS, true);
	}
	if (start >= sizing->flush_due) {
		activity_collect(sizing->activity);
		sizing->flush_due = next_time(sizing, monotonic_time(), FLUSH_SECONDS, true);
	}
	if (monotonic_time() >= sizing->sweep_due)
		sweep(sizing);
	return MIN(sizing->look_due, MIN(sizing->flush_due, sizing->sweep_due));
}

static enum policy kernel_policy(const struct sizing *sizing)
{
	if (!mglru_enabled())
		return POLICY_LRU;
	return steer(sizing, PCT_STEER_ASK_MGLRU, 0) ? POLICY_MGLRU_6_14 : POLICY_MGLRU;
}

char *sizing_start(struct sizing *sizing, unsigned int flags)
{
	struct activity *activity = sizing->activity;
	const struct selector *selector = &activity->filter.selector;
	char *problem;

	sizing->sink = (struct sample_sink){ reserve_buffer(SAMPLES_BYTES), take, tend, follow_cgroups };
	/* Our own root may not be mounted, and then has no id. */
	sizing->by_cgroup = selector_has_names(selector) ||
			    (selector->cgroups.count &&
			     (!strlist_has(&selector->cgroups, "/") || cgroup_get_id("/")));
	sizing->of_command = flags & PCT_START_DESCENDANTS;
	sizing->facts = (struct measurement){
		.start = monotonic_time(), .other_memory = UNKNOWN, .of_command = sizing->of_command,
	};
	for (size_t i = 0; i < selector->cgroups.count && sizing->by_cgroup; i++)
		if (!cgroup_get_id(selector->cgroups.at[i]))
			return xasprintf("the cgroup %s is gone, or is not mounted here",
					 selector->cgroups.at[i]);
	activity->sink = &sizing->sink;
	activity->table_size = TABLE_SIZE;
	activity->prefer_files = true;
	problem = activity_start(activity, flags | (sizing->leave_mapped ? 0 : PCT_START_UNMAP) |
				 (sizing->by_cgroup ? PCT_START_CGROUPS : 0));
	if (problem)
		return problem;
	curve_open(&sizing->curve, kernel_policy(sizing), SAMPLE_PAGES, sizing->chosen, sizing->nr_chosen);
	if (sizing->overhead)
		steer(sizing, PCT_STEER_OVERHEAD, MIN(sizing->overhead, 1) * PCT_OVERHEAD_ALL);
	follow_cgroups(&sizing->sink);
	return NULL;
}

void sizing_stop(struct sizing *sizing)
{
	activity_stop(sizing->activity);
	curve_close(&sizing->curve);
	strlist_free(&sizing->cgroups);
	munmap(sizing->sink.samples, SAMPLES_BYTES);
}

/* What the real cache did. The model has neither shared memory nor a filesystem's own blocks. */
static void measure(struct measurement *facts, const struct interval *interval)
{
	const uint64_t mark = new_mark();
	uint64_t added = 0, created = 0;

	facts->lookups = 0;
	facts->hits = 0;
	facts->faults = 0;
	facts->cached = 0;
	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		struct entity *file = file_base(usage->key.file);
		const uint16_t wait = usage->key.wait;

		if (!(usage->key.roles & ROLE_DOER) || usage->key.cause)
			continue;
		facts->lookups += lookups_in(usage->counts);
		facts->hits += usage->counts[PCT_HITS];
		facts->faults += usage->counts[PCT_FAULTS];
		facts->total_misses += usage->counts[PCT_MISSES];
		if (wait == PCT_WAIT_READ || wait == PCT_WAIT_FAULT)
			facts->total_waited += usage->waiting.waited;
		if (file && file->flags & (PCT_SHMEM | PCT_METADATA))
			continue;
		if (file && file->flags & PCT_BDEV && !lookups_in(usage->counts))
			continue;
		added += usage->counts[PCT_ADDED];
		created += usage->counts[PCT_CREATED];
		if (!wait && (!file || first_sight(file, mark)))
			add_known(&facts->cached, file ? file->cached : UNKNOWN);
	}
	facts->loaded = added - MIN(created, added);
	facts->total_loaded += facts->loaded;
}

static void say_unseen(uint64_t pages, const char *what)
{
	char size[NUMBER_MAX];

	if (pages)
		incomplete("the curve is not sure of %s: %s", format_size(size, pages * page_size()), what);
}

static void say_blind_spots(const struct sizing *sizing)
{
	const struct curve *curve = &sizing->curve;
	const struct access_stats *estimate = &curve->estimate;
	const uint64_t touched = curve_touched(curve), tolerated = TOLERANCE * estimate->faults;

	say_unseen(curve_unseen(curve), sizing->leave_mapped ?
		   "it is mapped, and counts as always in use; leave out --no-unmap or --overhead 0" :
		   "it is mapped, and locked or in huge pages, so it counts as always in use");
	say_unseen(sizing->lost, "so many uses came too fast, and are taken to be like the others");
	say_unseen(sizing->unplaced, "so many uses were of files that --path may or may not cover");
	say_unseen(sizing->unswept, "it is mapped by a process that is stuck, so its uses were not seen");
	if (curve_maybe_used(curve) > TOLERANCE * touched)
		say_unseen(curve_maybe_used(curve),
			   "it was mapped as part of a large folio and may be unused, but counts as needed");
	if (sizing->late > tolerated)
		say_unseen(MIN(sizing->late, touched),
			   "it could not be unmapped in time, so some of its uses were not seen");
	if (estimate->wide_faults > MAX(tolerated, TOLERANCE * estimate->accesses))
		say_unseen(MIN(estimate->wide_faults, touched),
			   "a fault reads more around it than the model does; lower read_ahead_kb");
	/* A scan has up to two windows in the cache that it has yet to read, and they push others out. */
	if (MIN(estimate->scanned, estimate->not_scanned) > TOLERANCE * estimate->accesses &&
	    2 * estimate->scan_window > TOLERANCE * touched)
		say_unseen(MIN(2 * estimate->scan_window, touched),
			   "a scan reads more ahead than the model does, so the need may be that much higher; lower read_ahead_kb");
	if (curve_is_undersampled(curve))
		say_unseen(touched, "it is too small a part of all that the work has mapped");
}

void sizing_forecast(struct sizing *sizing, double target, struct prediction *forecast)
{
	const struct activity *activity = sizing->activity;
	char size[NUMBER_MAX];

	look_at_memory(sizing);
	measure(&sizing->facts, &activity->finished);
	if (is_of_cgroups(sizing)) {
		const struct cgroup_cache cache = cgroups_cache(&sizing->cgroups);

		sizing->facts.cached = cache.cached == UNKNOWN ? UNKNOWN :
				       cache.cached - MIN(cache.shmem, cache.cached);
	}
	sizing->facts.unsampled = sizing->taken ? (double)sizing->lost / sizing->taken : 0;
	prediction_make(forecast, &sizing->curve, &sizing->facts, target);
	if (!sizing->facts.lookups)
		incomplete("the work made no lookups, so there is no curve; %s",
			   "it may be idle, only write, use O_DIRECT, or not pass the filters");
	else
		say_blind_spots(sizing);
	if (forecast->throttled > TOLERANCE * forecast->touched)
		incomplete("the curve is not sure of %s: it stayed mapped to keep within --overhead %g%%, %s",
			   format_size(size, forecast->throttled),
			   100 * sizing->overhead ?: 100.0 * PCT_OVERHEAD_DEFAULT / PCT_OVERHEAD_ALL,
			   "and counts as always in use, so the need may be that much lower");
	curve_reset_counts(&sizing->curve);
	sizing->taken = 0;
	sizing->lost = 0;
	sizing->late = 0;
	sizing->unswept = 0;
	sizing->unplaced = 0;
}
