// SPDX-License-Identifier: GPL-2.0
/* Gives each wait of an interval to one kind of finding, and explains the kinds that cost enough. */
#include "why/why.h"

/* No working device reads or writes less in a second. */
#define STALLED_RATE	(1 << 20)
/* Refaults are blamed on the reclaim of now if that still evicts one part in so many of them. */
#define EVICTED_PART	16
/* A finding names the deepest path that has this share of its time. */
#define PLACE_SHARE	0.8

struct reads {
	uint64_t lookups, hits, readahead, misses, added, refaulted;
};

/* A workload, or a command in a cgroup that says nothing about its processes. */
struct party {
	struct key key;
	uint64_t id;
	struct reads reads, metadata;
	uint64_t waited[PCT_NR_WAITS], all_waited;	/* as far as that is selected */
	size_t last_use;				/* from 1 */
};

/* What one party did with one file, or with none. */
struct use {
	struct file *file;
	size_t previous;
	struct reads reads;
	uint64_t longest, waited[PCT_NR_WAITS], lost[NR_FINDING_KINDS];
};

struct removed {
	uint64_t wasted, dropped;
	struct key dropper;
};

struct work {
	struct diagnosis *diagnosis;
	struct source *source;
	struct hashmap ids, parties, uses, removed;

	/* The rest is about one victim. */
	const struct party *victim;
	uint64_t evicted, lost[NR_FINDING_KINDS];
	struct key reclaim;	/* of the evictions under the limit that took most */
};

/* @number counts from 1, and 0 gives NULL. */
static struct use *use_at(const struct work *work, size_t number)
{
	return number ? hashmap_at(&work->uses, number - 1) : NULL;
}

#define for_each_use(work, use) \
	for (use = use_at(work, (work)->victim->last_use); use; use = use_at(work, use->previous))

static bool is_anonymous(const char *cgroup)
{
	return !cgroup || *cgroup != '/' || !cgroup[1] || strstr(cgroup, "/session-");
}

static uint64_t id_of_cgroup(const char *name)
{
	return is_anonymous(name) ? 0 : needs_key(&(struct needs){ BY_CGROUP, SIZE_MAX }, name);
}

static uint64_t id_of(struct work *work, const struct cgroup *cgroup, const struct task *task)
{
	uint64_t *id = hashmap_get(&work->ids, (uintptr_t)cgroup);

	if (work->ids.was_added && cgroup)
		*id = id_of_cgroup(cgroup->name);
	return *id || !task ? *id : fingerprint_text(0, task->command);
}

static char *name_of(const char *cgroup, const char *command)
{
	const char *const *names = workload_of(cgroup)->names, *unit = names[WORKLOAD_UNIT];

	if (is_anonymous(cgroup))
		return xstrdup_or_null(command);
	if (names[WORKLOAD_CONTAINER] && names[WORKLOAD_POD])
		return xasprintf("%s/%s", names[WORKLOAD_POD], names[WORKLOAD_CONTAINER]);
	return xstrdup(names[WORKLOAD_CONTAINER] ?:
		       unit && !strcmp(basename(cgroup), unit) ? unit : cgroup);
}

static bool is_selected(const struct filter *filter, const struct key *key)
{
	return (!filter->pids.count ||
		(key->task && filter_task(filter, key->task) == MATCH_YES)) &&
	       (!filter->paths.count || (key->file && key->file->match == MATCH_YES)) &&
	       filter_cgroup(filter, key->cgroup ? key->cgroup->name : NULL) == MATCH_YES;
}

static uint64_t use_id(uint64_t party, struct file *file)
{
	return fingerprint(party, (uintptr_t)file_base(file));
}

static void add_removal(struct work *work, const struct row *row)
{
	struct removed *removed = hashmap_get(&work->removed, (uintptr_t)file_base(row->key.file));

	removed->wasted += is_reclaim(&row->key) ? row->wasted : 0;
	if (!is_drop(&row->key))
		return;
	if (row->removed > removed->dropped / 2)
		removed->dropper = row->key;
	removed->dropped += row->removed;
}

static void add_reads(struct reads *reads, const struct row *row)
{
	reads->lookups += row->lookups;
	reads->hits += row->hits;
	reads->readahead += row->readahead;
	reads->misses += row->misses;
	reads->added += row->added;
	reads->refaulted += row->refaulted;
}

static void add_row(struct work *work, const struct row *row)
{
	const uint64_t id = id_of(work, row->key.cgroup, row->key.task);
	struct party *party = hashmap_get(&work->parties, id);
	struct use *use = hashmap_get(&work->uses, use_id(id, row->key.file));
	const enum pct_wait wait = row->key.wait;

	if (work->parties.was_added)
		*party = (struct party){ row->key, id };
	if (work->uses.was_added) {
		*use = (struct use){ row->key.file, party->last_use };
		party->last_use = work->uses.count;
	}
	if (wait && is_selected(work->diagnosis->selection, &row->key)) {
		const uint64_t time = wait == PCT_WAIT_DIRECT_IO ? row->direct_io :
				      wait == PCT_WAIT_SWAP ? row->swap : row->waited;

		if (row->read_waited != UNKNOWN && row->read_waited > party->all_waited / 2)
			party->key = row->key;
		use->waited[wait] += time;
		use->longest = MAX(use->longest, row->longest);
		party->waited[wait] += time;
		party->all_waited += time;
	} else if (use->file && file_base(use->file)->flags & (PCT_METADATA | PCT_BDEV) &&
		   !row->lookups) {
		add_reads(&party->metadata, row);
	} else {
		add_reads(&party->reads, row);
		add_reads(&use->reads, row);
	}
}

/* Returns a row's weight, and sets the group that it belongs to. */
typedef uint64_t weigh_fn(struct work *work, const struct row *row, uint64_t *group);

/* Returns the weight of the heaviest group, and sets @key to that of one of its rows. */
static uint64_t find_heaviest(struct work *work, weigh_fn *weigh, struct key *key)
{
	struct hashmap sums = HASHMAP_OF(uint64_t);
	uint64_t most = 0, group;
	struct row row;

	*key = (struct key){};
	for_each_row(&work->source->interval.rows, &row) {
		const uint64_t weight = weigh(work, &row, &group);
		uint64_t *sum;

		if (!weight)
			continue;
		sum = hashmap_get(&sums, group);
		*sum += weight;
		if (*sum > most) {
			most = *sum;
			*key = row.key;
		}
	}
	hashmap_clear(&sums);
	return most;
}

/* Its pages may be charged to a cgroup that read them first. */
static uint64_t weigh_evictions(struct work *work, const struct row *row, uint64_t *limit)
{
	const struct use *use = hashmap_find(&work->uses, use_id(work->victim->id, row->key.file));

	*limit = (uintptr_t)row->key.limit;
	return is_reclaim(&row->key) && ((use && use->file && use->reads.refaulted) ||
	       id_of(work, row->key.charged, NULL) == work->victim->id) ? row->removed : 0;
}

static uint64_t weigh_dirtying(struct work *work, const struct row *row, uint64_t *party)
{
	*party = id_of(work, row->key.cgroup, row->key.task);
	return row->dirtied;
}

static struct removed removed_of(const struct work *work, const struct use *use)
{
	const struct removed *removed =
		hashmap_find(&work->removed, (uintptr_t)file_base(use->file));

	return removed && use->file ? *removed : (struct removed){};
}

/* A refault proves no need here: the kernel still remembers what last night's backup read. */
static bool is_single_pass(const struct party *party, const struct use *use)
{
	const uint64_t size = use->file ? file_base(use->file)->size + page_size() : UNKNOWN;

	return use->reads.added <= size + size / 8 &&
	       (use->reads.readahead > 2 * use->reads.misses ||
		((!use->file || 2 * use->reads.added >= size) &&
		 2 * party->reads.hits < party->reads.lookups));
}

static bool is_stalled(const struct work *work, const struct use *use)
{
	const struct interval *interval = &work->source->interval;
	const double longest = use->longest / 1e9;

	if (use->waited[PCT_WAIT_SYNC] + use->waited[PCT_WAIT_WRITEBACK] +
		    use->waited[PCT_WAIT_WRITE] + use->waited[PCT_WAIT_THROTTLE] >=
	    use->longest)
		return longest >= MAX(0.9 * interval->seconds, 1) &&
		       interval->machine.writeback < longest * STALLED_RATE;
	return use->file && longest >= MAX(MIN(interval->seconds / 2, 5), 1) &&
	       use->reads.added < longest * STALLED_RATE;
}

static void blame(struct work *work, struct use *use, enum finding_kind kind, uint64_t time,
		  bool is_ordinary)
{
	if (is_ordinary && !selects_victims(work->diagnosis))
		return;
	use->lost[kind] += time;
	work->lost[kind] += time;
}

/* Any shortage of memory goes to FINDING_LIMIT here. explain_shortage() tells them apart. */
static void blame_reads(struct work *work, struct use *use)
{
	const uint64_t time = use->waited[PCT_WAIT_READ] + use->waited[PCT_WAIT_FAULT];
	const struct removed removed = removed_of(work, use);
	const bool is_pass = is_single_pass(work->victim, use);

	if (2 * removed.dropped > use->reads.added &&
	    (!is_pass ||
	     id_of(work, removed.dropper.cgroup, removed.dropper.task) != work->victim->id))
		blame(work, use, FINDING_DROPPED, time, false);
	else if (!is_pass && EVICTED_PART * work->evicted > work->victim->reads.refaulted &&
		 (4 * use->reads.refaulted > use->reads.added ||
		  2 * removed.wasted > use->reads.added))
		blame(work, use, FINDING_LIMIT, time, false);
	else
		blame(work, use, FINDING_COLD, time, is_pass);
}

static bool rereads_metadata(const struct work *work)
{
	return work->evicted && 2 * work->victim->metadata.refaulted > work->victim->metadata.added;
}

static void blame_waits(struct work *work)
{
	const uint64_t *waited = work->victim->waited;
	struct key writer = {};
	struct use *use;

	if (waited[PCT_WAIT_THROTTLE])
		find_heaviest(work, weigh_dirtying, &writer);
	for_each_use(work, use) {
		if (is_stalled(work, use)) {
			for (enum pct_wait wait = 0; wait < PCT_NR_WAITS; wait++)
				blame(work, use, FINDING_STALLED, use->waited[wait], false);
			continue;
		}
		blame_reads(work, use);
		blame(work, use, FINDING_LIMIT, use->waited[PCT_WAIT_MEMORY_HIGH], false);
		blame(work, use, FINDING_METADATA, use->waited[PCT_WAIT_METADATA],
		      !rereads_metadata(work));
		blame(work, use, FINDING_DIRTY, use->waited[PCT_WAIT_THROTTLE],
		      id_of(work, writer.cgroup, writer.task) == work->victim->id);
		blame(work, use, FINDING_SYNC, use->waited[PCT_WAIT_SYNC] + use->waited[PCT_WAIT_WRITE] +
		      use->waited[PCT_WAIT_WRITEBACK], true);
		blame(work, use, FINDING_NOT_CACHE, use->waited[PCT_WAIT_DIRECT_IO], true);
		blame(work, use, FINDING_NOT_CACHE, use->waited[PCT_WAIT_SWAP], false);
	}
	/* Reclaim makes room for the reads, so it shares their cause. */
	if (work->lost[FINDING_LIMIT] > work->lost[FINDING_COLD] ||
	    (selects_victims(work->diagnosis) && !work->lost[FINDING_COLD]))
		work->lost[FINDING_LIMIT] += waited[PCT_WAIT_RECLAIM];
	else if (work->lost[FINDING_COLD])
		work->lost[FINDING_COLD] += waited[PCT_WAIT_RECLAIM];
}

static const char *path_of(const struct use *use)
{
	return use->file ? use->file->path ?: file_base(use->file)->path : NULL;
}

/* Sets the row's amounts to those of the files that lost time, and its file. Returns the worst. */
static const struct use *find_place(struct work *work, struct finding *finding)
{
	struct row *row = &finding->row;
	struct lost_file *total;
	const struct use *worst = NULL;
	uint64_t all = 0;
	struct use *use;
	char *place;

	row->added = row->refaulted = row->wasted = row->removed = row->size = 0;
	for_each_use(work, use) {
		if (!use->lost[finding->kind] || !use->file)
			continue;
		source_describe(work->source, &use->file, 1, NEED_PATH | NEED_LABEL);
		worst = worst && worst->lost[finding->kind] > use->lost[finding->kind] ? worst : use;
		all += use->lost[finding->kind];
		row->added += use->reads.added;
		row->refaulted += use->reads.refaulted;
		row->wasted += removed_of(work, use).wasted;
		row->removed += removed_of(work, use).dropped;
		add_known(&row->size, file_base(use->file)->size);
		total = hashmap_get(&work->diagnosis->files, fingerprint_text(0, path_of(use)));
		total->path = total->path ?: xstrdup(path_of(use) ?: "?");
		total->waited += use->lost[finding->kind];
	}
	if (!worst || !path_of(worst))
		return worst;
	row->dev = file_base(worst->file)->dev;
	for (place = xstrdup(path_of(worst));; *strrchr(place, '/') = '\0') {
		uint64_t below = 0;

		for_each_use(work, use)
			below += use->lost[finding->kind] && path_below(path_of(use) ?: "", place) ?
				 use->lost[finding->kind] : 0;
		finding->covered = (double)below / all;
		if (finding->covered >= PLACE_SHARE || strrchr(place, '/') <= place)
			break;
	}
	/* Files all over the machine have no directory in common that would be worth naming. */
	if (finding->covered < PLACE_SHARE) {
		replace_text(&place, xstrdup(path_of(worst)));
		finding->covered = (double)worst->lost[finding->kind] / all;
	}
	row->file = place;
	row->label = strcmp(place, path_of(worst)) ? NULL : xstrdup_or_null(worst->file->label);
	return worst;
}

/* Returns the name to show, with the command. The caller frees it. */
static char *accuse(const struct work *work, struct finding *finding, const char *cgroup,
		    const char *command)
{
	const bool is_apart = !is_anonymous(cgroup) && id_of_cgroup(cgroup) != work->victim->id;

	finding->row.culprit = name_of(is_apart ? cgroup : NULL, command);
	finding->culprit_cgroup = is_apart ? xstrdup(cgroup) : NULL;
	return is_apart && command ? xasprintf("%s (%s)", finding->row.culprit, command) :
				     xstrdup(finding->row.culprit ?: "an unknown process");
}

static char *accuse_task(const struct work *work, struct finding *finding, const struct key *key)
{
	return accuse(work, finding, key->cgroup ? key->cgroup->name : NULL,
		      key->task ? key->task->command : NULL);
}

/* It picks pages that it had before. A scan also refaults, but reads ahead and never hits. */
static bool is_thrashing(const struct reads *reads)
{
	return reads->misses > reads->readahead && 4 * reads->refaulted > reads->added &&
	       reads->hits > reads->misses / 20;
}

/* Finds who took enough memory to explain the evictions, and is not just as short of it. */
static char *find_neighbor(struct work *work, struct finding *finding,
			   const struct shortage *shortage)
{
	char *name __autofree = NULL;
	const struct suspect *process = shortage->processes.at, *cgroup = shortage->cgroups.at,
			     *taker;
	const struct task *own = work->victim->key.task;
	const struct party *party;

	cgroup += cgroup->name && id_of_cgroup(cgroup->name) == work->victim->id;
	process += process->name && own && !strcmp(process->name, own->command);
	taker = cgroup->name && !is_anonymous(cgroup->name) && cgroup->grew >= process->grew / 2 ?
		cgroup : process;
	party = hashmap_find(&work->parties, taker == cgroup ? id_of_cgroup(cgroup->name) :
							       fingerprint_text(0, process->name));
	if (!taker->name || 2 * taker->grew < finding->row.added ||
	    (party && 2 * party->reads.added > taker->grew && is_thrashing(&party->reads)))
		return NULL;
	name = accuse(work, finding, taker == cgroup ? cgroup->name : NULL,
		      2 * process->grew > taker->grew && process->grew <= taker->grew ? process->name : NULL);
	return xasprintf("%s took %s", name, SIZE_TEXT(taker->grew));
}

static char *explain_shortage(struct work *work, struct finding *finding)
{
	char *taken __autofree = NULL, *place __autofree = NULL;
	const struct interval *interval = &work->source->interval;
	const struct cgroup *limit = work->reclaim.limit;
	struct row *row = &finding->row;

	if (2 * work->victim->waited[PCT_WAIT_MEMORY_HIGH] > row->waited) {
		finding->limit = xstrdup_or_null(row->cgroup);
		return xstrdup("It is above memory.high and cannot shrink, so the kernel makes it sleep.");
	}
	finding->repeats = row->refaulted;
	finding->limit = limit ? xstrdup_or_null(limit->name) : NULL;
	place = work->reclaim.cause == PCT_CAUSE_MEMORY ? xstrdup("the machine was short of memory") :
		limit && id_of(work, limit, NULL) == work->victim->id ? xstrdup("it was at its limit") :
		xasprintf("%s was at its limit", finding->limit ?: "a cgroup");
	for (size_t i = 0; i < interval->nr_shortages && !taken && finding->repeats; i++)
		if (interval->shortages[i].id == (limit ? limit->id : 0))
			taken = find_neighbor(work, finding, &interval->shortages[i]);
	if (!taken && 3 * row->wasted > 2 * row->added) {
		finding->kind = FINDING_READAHEAD;
		return xasprintf("It read %s, and %s was evicted before any use, as %s. %s", SIZE_TEXT(row->added),
				 SIZE_TEXT(row->wasted), place,
				 "It could turn readahead off with MADV_RANDOM or POSIX_FADV_RANDOM.");
	}
	if (taken) {
		finding->kind = FINDING_NEIGHBOR;
		return xasprintf("%s while %s. Reclaim evicted %s from %s, which read %s again.",
				 taken, place, SIZE_TEXT(work->evicted), row->victim,
				 SIZE_TEXT(row->refaulted));
	}
	if (work->reclaim.cause == PCT_CAUSE_MEMORY)
		finding->kind = FINDING_MACHINE;
	return xasprintf("Reclaim evicted %s of its cache as %s, and it read %s again.",
			 SIZE_TEXT(work->evicted), place, SIZE_TEXT(row->refaulted));
}

static char *explain(struct work *work, struct finding *finding, const struct use *worst)
{
	char *name __autofree = NULL;
	const struct party *victim = work->victim;
	const struct row *row = &finding->row;
	struct key key;
	uint64_t bytes;

	switch (finding->kind) {
	case FINDING_DROPPED:
		key = removed_of(work, worst).dropper;
		name = accuse_task(work, finding, &key);
		return xasprintf("%s dropped %s of these pages with %s, and it read %s.", name,
				 SIZE_TEXT(row->removed), key.cause == PCT_CAUSE_FADVISE ? "POSIX_FADV_DONTNEED" :
				 key.cause == PCT_CAUSE_DROP_CACHES ? "a write to drop_caches" :
				 "direct I/O or another call", SIZE_TEXT(row->added));
	case FINDING_COLD:
		return xasprintf("It read %s that was not cached%s.", SIZE_TEXT(row->added),
				 2 * row->refaulted > row->added ?
				 ". Reclaim had evicted it earlier, and who caused that is unknown" :
				 ". The kernel remembers no eviction of it, as after a restart");
	case FINDING_DIRTY:
		bytes = find_heaviest(work, weigh_dirtying, &key);
		name = accuse_task(work, finding, &key);
		return xasprintf("The kernel throttled its writes, while %s dirtied %s.", name,
				 SIZE_TEXT(bytes));
	case FINDING_SYNC:
		return xasprintf("It waited %s for writes to reach the disk, and %s for a file's lock or the journal. %s",
				 TIME_TEXT(victim->waited[PCT_WAIT_SYNC] + victim->waited[PCT_WAIT_WRITEBACK]),
				 TIME_TEXT(victim->waited[PCT_WAIT_WRITE]), "More cache will not help.");
	case FINDING_METADATA:
		finding->repeats = rereads_metadata(work);
		if (!finding->repeats)
			return xstrdup("Its lookups went to the disk or server. Nothing shows that they repeat.");
		finding->limit = work->reclaim.limit ? xstrdup_or_null(work->reclaim.limit->name) : NULL;
		return xasprintf("It read %s of directories and inodes again, which reclaim keeps evicting.",
				 SIZE_TEXT(victim->metadata.refaulted));
	case FINDING_STALLED:
		source_describe(work->source, (struct file *[]){ worst ? worst->file : NULL },
				!!worst, NEED_MOUNT);
		return xasprintf("One call has waited %s for the device or server of %s.",
				 TIME_TEXT(worst ? worst->longest : row->waited),
				 worst && worst->file->fs->mount ? worst->file->fs->mount :
								   "an unknown mount");
	case FINDING_NOT_CACHE:
		return xasprintf("It was blocked for %s on direct I/O and for %s on swap, and not by the page cache.",
				 TIME_TEXT(victim->waited[PCT_WAIT_DIRECT_IO]), TIME_TEXT(victim->waited[PCT_WAIT_SWAP]));
	default:
		return explain_shortage(work, finding);
	}
}

static void add_finding(struct work *work, enum finding_kind kind, size_t entry)
{
	const struct interval *interval = &work->source->interval;
	const struct key *key = &work->victim->key;
	const char *cgroup = key->cgroup ? key->cgroup->name : NULL;
	struct finding finding = { unknown_row, kind, .first = entry, .last = entry,
				   .worst = entry };
	struct row *row = &finding.row;

	row->waited = finding.worst_waited = work->lost[kind];
	row->until = interval->time;
	row->since = sub_or_zero(interval->time, interval->seconds * 1000);
	row->victim = name_of(cgroup, key->task ? key->task->command : OTHER);
	row->cgroup = cgroup && *cgroup == '/' ? xstrdup(cgroup) : NULL;
	row_name_workload(row);
	row->host = xstrdup_or_null(work->source->host);
	row->evidence = explain(work, &finding, find_place(work, &finding));
	row->finding = xstrdup(finding_names[finding.kind]);
	diagnosis_add(work->diagnosis, &finding);
}

void diagnose(struct diagnosis *diagnosis, struct source *source, size_t entry)
{
	const double least = MAX(LOST_SHARE_MIN * source->interval.seconds * 1e9, 1);
	struct work work = {
		diagnosis, source, HASHMAP_OF(uint64_t), HASHMAP_OF(struct party), HASHMAP_OF(struct use),
		HASHMAP_OF(struct removed),
	};
	struct row row;

	diagnosis->files.value_size = sizeof(struct lost_file);
	for_each_row(&source->interval.rows, &row)
		(row.key.cause ? add_removal : add_row)(&work, &row);
	for (size_t i = 0; i < work.parties.count; i++) {
		work.victim = hashmap_at(&work.parties, i);
		if (work.victim->all_waited < least)
			continue;
		work.evicted = find_heaviest(&work, weigh_evictions, &work.reclaim);
		memset(work.lost, 0, sizeof(work.lost));
		blame_waits(&work);
		for (enum finding_kind kind = 0; kind < NR_FINDING_KINDS; kind++)
			if (work.lost[kind] >= least)
				add_finding(&work, kind, entry);
	}
	hashmap_clear(&work.ids);
	hashmap_clear(&work.parties);
	hashmap_clear(&work.uses);
	hashmap_clear(&work.removed);
}
