// SPDX-License-Identifier: GPL-2.0
#include "mrc/sizing.h"

#define WORKLOADS_MAX	1280
/* Idle cgroups are added only up to this count, which leaves room for those that use the cache. */
#define IDLE_MAX	1024
/* A few workloads that are gone keep their models for so long, as they may be restarted. */
#define KEPT_SECONDS	600
#define KEPT_MAX	32
/* Streaming thins a sample for good, so a model that gives only an upper bound starts again. */
#define RESTART_SECONDS	3600
/* An uncertainty that is statistical is reported from this share on. */
#define TOLERANCE	0.05
/* Nearly every process maps a little data, such as a locale. That casts no doubt on its row. */
#define DOUBT_BYTES_MIN	(2 << 20)

static void open_curve(const struct sizing *sizing, struct sized *workload)
{
	workload->curve = (struct curve){};
	curve_open(&workload->curve, sizing->policy,
		   sizing->needs.by ? SAMPLE_PAGES_EACH : SAMPLE_PAGES, sizing->chosen,
		   sizing->nr_chosen);
	workload->opened_at = monotonic_time();
}

/* @cgroup is NULL if all is one workload. Returns NULL if it is new, and there are @most already. */
static struct sized *workload_for(struct sizing *sizing, const char *cgroup, size_t most)
{
	const uint64_t key = cgroup ? needs_key(&sizing->needs, cgroup) : 0;
	struct sized *workload;

	HASH_FIND(hh, sizing->workloads, &key, sizeof(key), workload);
	if (!workload && HASH_COUNT(sizing->workloads) >= most) {
		sizing->is_full = true;
		return NULL;
	}
	if (!workload) {
		workload = xcalloc(1, sizeof(*workload));
		workload->key = key;
		workload->real = (struct measurement){ sizing->live->of_command, UNKNOWN };
		open_curve(sizing, workload);
		HASH_ADD(hh, sizing->workloads, key, sizeof(key), workload);
	}
	replace_text(&workload->cgroup, xstrdup_or_null(cgroup));
	workload->seen_at = monotonic_time();
	return workload;
}

void workloads_drop(struct sizing *sizing, struct sized *workload)
{
	HASH_DEL(sizing->workloads, workload);
	curve_close(&workload->curve);
	strlist_free(&workload->tops);
	free(workload->cgroup);
	free(workload);
}

struct sized *workloads_get(struct sizing *sizing, uint64_t cgroup)
{
	const struct entity *entity;
	struct sized **known;

	if (!sizing->needs.by)
		return sizing->workloads;
	known = hashmap_get(&sizing->by_id, cgroup);
	entity = *known ? NULL : collector_find(&sizing->live->collector, ENTITY_CGROUP, cgroup);
	if (entity && entity->cgroup.match == MATCH_YES && *(entity->cgroup.name ?: "") == '/')
		*known = workload_for(sizing, entity->cgroup.name, WORKLOADS_MAX);
	return *known;
}

static bool visit_cgroup(struct cgroup_node *node, void *data)
{
	struct sizing *sizing = data;
	struct sized *workload;

	if (filter_cgroup(sizing->live->collector.source.filter, node->name) != MATCH_YES)
		return true;
	workload = workload_for(sizing, node->name, IDLE_MAX);
	if (!workload)
		return true;
	*(struct sized **)hashmap_get(&sizing->by_id, cgroup_get_id(node->name)) = workload;
	node->tag = workload->key;
	workload->has_leaf |= node->is_leaf;
	/* No limit can be set on the root, or on all that is in no workload. */
	if (node->name[1] && node->tag != NO_WORKLOAD &&
	    (!node->parent || node->parent->tag != node->tag))
		strlist_take(&workload->tops, xstrdup(node->name));
	return true;
}

void workloads_find(struct sizing *sizing)
{
	hashmap_clear(&sizing->by_id);
	sizing->by_id.value_size = sizeof(struct sized *);
	for (struct sized *workload = sizing->workloads; workload; workload = workload->hh.next) {
		strlist_free(&workload->tops);
		workload->has_leaf = false;
	}
	if (sizing->needs.by)
		cgroups_visit(NULL, visit_cgroup, sizing);
	else
		workload_for(sizing, NULL, 1);
}

/* Reads its cgroups, if all that they do is counted. The result's cache has no shared memory. */
static struct cgroup_cache read_cgroups(const struct sizing *sizing, struct sized *workload,
					struct cgroup_cache (*read_one)(const char *name))
{
	const struct strlist *tops = sizing->needs.by ? &workload->tops : &sizing->cgroups;
	const bool are_whole = tops->count && sizing->live->collector.source.has_whole_cgroups;
	struct cgroup_cache sum = are_whole ? (struct cgroup_cache){} : unknown_cache;
	uint64_t *peak = &workload->real.other_memory;

	for (size_t i = 0; i < tops->count && are_whole; i++) {
		const struct cgroup_cache cache = read_one(tops->at[i]);

		add_known(&sum.cached, cache.cached == UNKNOWN ? UNKNOWN :
				       sub_or_zero(cache.cached, cache.shmem));
		add_known(&sum.other, cache.other);
		add_known(&sum.max, cache.max);
		add_known(&sum.high, cache.high);
		add_known(&sum.low, cache.low);
	}
	if (sizing->live->of_command)
		sum.other = descendants_memory();
	if (sum.other != UNKNOWN && (*peak == UNKNOWN || sum.other > *peak))
		*peak = sum.other;
	return sum;
}

void workloads_read_memory(struct sizing *sizing)
{
	for (struct sized *workload = sizing->workloads; workload; workload = workload->hh.next)
		if (workload->has_leaf || !sizing->needs.by)
			read_cgroups(sizing, workload, cgroup_cache);
}

/* The model has neither shared memory nor a filesystem's own blocks. */
static void measure_row(struct sized *workload, const struct row *row, struct hashmap *seen)
{
	const struct file *file = file_base(row->key.file);
	struct real_counts *real = &workload->real.now;
	const enum pct_wait wait = row->key.wait;

	real->lookups += row->lookups;
	real->hits += row->hits;
	real->faults += row->faults;
	real->misses += row->misses;
	real->read_waited += wait == PCT_WAIT_READ || wait == PCT_WAIT_FAULT ? row->waited : 0;
	real->reclaim_waited += wait == PCT_WAIT_RECLAIM || wait == PCT_WAIT_MEMORY_HIGH ?
				row->waited : 0;
	real->metadata_waits += wait == PCT_WAIT_METADATA;
	if (file && (file->flags & PCT_METADATA || (file->flags & PCT_BDEV && !row->lookups))) {
		real->metadata += row->added;
		return;
	}
	if (wait || (file && file->flags & PCT_SHMEM))
		return;
	real->added += row->added / page_size();
	real->created += row->created / page_size();
	real->refaulted += row->refaulted / page_size();
	real->dirtied += row->dirtied / page_size();
	if (file && !hashmap_add(seen, fingerprint(workload->key, file->id)))
		return;
	add_known(&real->cached, file ? file->cached : UNKNOWN);
	add_known(&real->file_bytes, file ? file->size : 0);
}

void sizing_measure(struct sizing *sizing)
{
	const struct interval *interval = &sizing->live->collector.source.interval;
	struct hashmap seen = {};
	struct sized *workload;
	struct row row;

	sizing->seconds += interval->seconds;
	for (workload = sizing->workloads; workload; workload = workload->hh.next) {
		workload->real.now.cached = 0;
		workload->real.now.file_bytes = 0;
	}
	for_each_row(&interval->rows, &row) {
		const struct cgroup *cgroup = row.key.cause ? row.key.charged : row.key.cgroup;

		workload = workloads_get(sizing, cgroup ? cgroup->id : 0);
		if (workload && is_reclaim(&row.key))
			workload->real.now.lost += row.removed / page_size();
		else if (workload && !row.key.cause && row.key.roles & ROLE_TASK)
			measure_row(workload, &row, &seen);
	}
	hashmap_clear(&seen);
}

static void predict(struct sizing *sizing, struct sized *workload, struct prediction *prediction)
{
	struct cgroup_cache cache = read_cgroups(sizing, workload, cgroup_cache_and_limits);
	struct measurement *real = &workload->real;
	struct real_counts *now = &real->now;

	now->seconds = sizing->seconds;
	now->loaded = sub_or_zero(now->added, now->created);
	now->cached = cache.cached = cache.cached == UNKNOWN ? now->cached : cache.cached;
	now->unsampled = (sizing->taken ? (double)sizing->lost / sizing->taken : 0) +
			 (workload->taken ? (double)workload->skipped / workload->taken : 0);
	/* A miss also costs the reclaim that makes room for it. Older waits count less. */
	if (now->misses && now->loaded) {
		real->waited = real->waited / 2 + now->read_waited +
			       (double)now->reclaim_waited * now->loaded / now->added;
		real->waited_for = real->waited_for / 2 + now->loaded;
	}
	prediction_make(prediction, &workload->curve, real, sizing->target);
	row_set_cache(&prediction->need.row, &cache);
	prediction->need.row.time = sizing->live->collector.source.interval.time;
	/* XFS and network filesystems keep their metadata outside the page cache. */
	prediction->metadata = now->metadata_waits && !now->metadata ? UNKNOWN : now->metadata;
}

static uint64_t if_above(uint64_t pages, double tolerated)
{
	return pages > tolerated ? pages : 0;
}

/* Sets the pages that each doubt is about. */
static void find_doubts(const struct sizing *sizing, const struct sized *workload,
			const struct page_totals *totals, uint64_t pages[NR_DOUBTS])
{
	const struct access_stats *estimate = &workload->curve.estimate;
	const uint64_t touched = totals->touched, accesses = estimate->accesses;

	memset(pages, 0, NR_DOUBTS * sizeof(*pages));
	pages[sizing->leave_mapped ? DOUBT_LEFT_MAPPED : DOUBT_LOCKED] = totals->unseen;
	pages[DOUBT_THROTTLED] = if_above(totals->throttled, TOLERANCE * touched);
	pages[DOUBT_LARGE_FOLIOS] = if_above(totals->maybe_used, TOLERANCE * touched);
	pages[DOUBT_OVERFLOW] = sizing->taken ? 1.0 * sizing->lost * workload->taken / sizing->taken : 0;
	pages[DOUBT_UNMATCHED] = workload->unmatched;
	/* The module does not say whose these are. */
	pages[DOUBT_STUCK] = sizing->needs.by && !workload->curve.has_faults ? 0 : sizing->unswept;
	if (workload->late + (estimate->faults ? sizing->late : 0) > TOLERANCE * estimate->faults)
		pages[DOUBT_LATE] = MIN(workload->late + sizing->late, touched);
	pages[DOUBT_WIDE_FAULTS] = MIN(if_above(estimate->wide_faults, TOLERANCE * accesses), touched);
	/* A scan has up to two windows in the cache that it has yet to read, and they push others out. */
	if (MIN(estimate->scanned, estimate->not_scanned) > TOLERANCE * accesses)
		pages[DOUBT_SCAN] = MIN(if_above(2 * estimate->scan_window, TOLERANCE * touched), touched);
	pages[DOUBT_UNDERSAMPLED] = curve_is_undersampled(&workload->curve) ? touched : 0;
}

static bool was_active(const struct sized *workload)
{
	return workload->real.now.lookups || workload->real.now.dirtied;
}

static void start_next_report(struct sizing *sizing)
{
	struct sized *workload, *next;

	HASH_ITER(hh, sizing->workloads, workload, next) {
		curve_reset_counts(&workload->curve);
		workload->real.now = (struct real_counts){};
		workload->taken = workload->skipped = workload->late = workload->unmatched = 0;
		/* A replay finds the peak of its own span. */
		if (sizing->live->is_daemon)
			workload->real.other_memory = UNKNOWN;
	}
	sizing->seconds = 0;
	sizing->taken = sizing->lost = sizing->late = sizing->unswept = 0;
}

void sizing_predict(struct sizing *sizing, struct prediction *prediction)
{
	uint64_t pages[NR_DOUBTS];
	char size[NUMBER_MAX];

	predict(sizing, sizing->workloads, prediction);
	find_doubts(sizing, sizing->workloads, &prediction->totals, pages);
	if (!prediction->count)
		incomplete("the workload made no lookups, so there is no curve; %s",
			   "it may be idle, only write, use O_DIRECT, or not pass the filters");
	for (enum doubt doubt = 0; doubt < NR_DOUBTS && prediction->count; doubt++)
		if (pages[doubt])
			incomplete("the curve is uncertain about %s: %s",
				   format_size(size, pages[doubt] * page_size()), doubt_texts[doubt]);
	need_finish(&prediction->need);
	prediction->need.row.limit = prediction->measured.limit;
	start_next_report(sizing);
}

/* Keeps the largest doubt that matters. A lower bound stays one, as that is the safer claim. */
static void add_doubt(const struct sizing *sizing, const struct sized *workload,
		      struct prediction *prediction)
{
	struct row *row = &prediction->need.row;
	uint64_t pages[NR_DOUBTS];

	find_doubts(sizing, workload, &prediction->totals, pages);
	pages[DOUBT_NONE] = MAX(DOUBT_BYTES_MIN, row->needed == UNKNOWN ? 0 : TOLERANCE * row->needed) /
			    page_size();
	row->doubt = DOUBT_NONE;
	for (enum doubt doubt = 0; doubt < NR_DOUBTS; doubt++)
		row->doubt = pages[doubt] > pages[row->doubt] ? doubt : row->doubt;
	if (row->doubt && row->bound_kind < BOUND_LOWER)
		row->bound_kind = row->doubt < DOUBT_OVERFLOW ? BOUND_UPPER : BOUND_LOWER;
}

/* With chosen sizes, a workload has a row for each. */
static void add_needs(struct sizing *sizing, struct sized *workload)
{
	static struct prediction prediction;
	struct row *row = &prediction.need.row;

	predict(sizing, workload, &prediction);
	add_doubt(sizing, workload, &prediction);
	if (row->bound_kind == BOUND_UPPER && !row->doubt && workload->curve.sample.level &&
	    monotonic_time() > workload->opened_at + RESTART_SECONDS) {
		curve_close(&workload->curve);
		open_curve(sizing, workload);
	}
	/* An idle cgroup that has no memory controller, or of which only a part is selected. */
	if (!was_active(workload) && row->other_memory == UNKNOWN)
		return;
	for (size_t i = 0; i < (sizing->nr_chosen ? prediction.count : 1); i++) {
		const struct row *at = sizing->nr_chosen ? &prediction.rows[i] : &prediction.measured;

		row->cache_size = sizing->nr_chosen ? at->cache_size : row->cached;
		row->lookups = at->lookups;
		row->hits = at->hits;
		row->unseen_hits = at->unseen_hits;
		row->loaded = at->loaded;
		needs_add(&sizing->needs, &prediction.need, workload->cgroup);
	}
}

void sizing_predict_each(struct sizing *sizing)
{
	const double now = monotonic_time();
	struct sized *workload, *next;
	size_t gone = 0;

	needs_clear(&sizing->needs);
	workloads_find(sizing);
	HASH_ITER(hh, sizing->workloads, workload, next) {
		if (was_active(workload) || (workload->has_leaf && workload->tops.count))
			add_needs(sizing, workload);
		if (workload->seen_at < now && (workload->seen_at < now - KEPT_SECONDS || ++gone > KEPT_MAX))
			workloads_drop(sizing, workload);
	}
	sizing->needs.is_partial = sizing->is_full;
	sizing->is_full = false;
	start_next_report(sizing);
}
