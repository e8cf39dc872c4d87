// SPDX-License-Identifier: GPL-2.0
#include "activity/usages.h"
#include "lib/lib.h"
#include "history/cut.h"

/* Of the rows, whole usages get at least one part in so many, and the tasks' sums at most. */
#define WHOLE_PART	12
#define TASK_PART	4
#define SCORE_MAX	((1 << 24) - 1)
#define SCORE_SCALE	(SCORE_MAX / 5)

/* How many of each kind keep their names. Entities have their ranks as their tallies. */
struct quota {
	size_t of[NR_ENTITY_KINDS];
};

static uint64_t changed_pages(const struct usage *usage)
{
	return usage->counts[PCT_ADDED] + usage->counts[PCT_DIRTIED] + usage->counts[PCT_REMOVED];
}

size_t rows_needed(const struct interval *interval)
{
	const uint64_t mark = new_mark();
	size_t count = HASH_COUNT(interval->usages);

	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		struct entity *file = usage->key.file;

		count += usage->crowd.files - usage->key.of_crowd;
		/* Not by first_sight(), which would clear its rank. */
		if (file && changed_pages(usage) && file->mark != mark) {
			file->mark = mark;
			count++;
		}
	}
	return count;
}

/* Its share of the lookups, of the changes, and twice that of the time lost. Never 0. */
static uint64_t score(const struct usage *usage, const struct usage *sum)
{
	return 1 +
	       SCORE_SCALE * ((double)lookups_in(usage->counts) / (lookups_in(sum->counts) + 1) +
			      (double)changed_pages(usage) / (changed_pages(sum) + 1) +
			      2.0 * usage->waiting.waited / (sum->waiting.waited + 1));
}

struct weights {
	double lookups, changes;
};

/* In the order of score(). */
static uint64_t weigh_member(const struct shelved *member, const void *data)
{
	const struct weights *weights = data;
	const __u16 *counts = shelved_use(member)->counts;

	return 1 +
	       weights->lookups * (counts[PCT_HITS] + counts[PCT_READAHEAD] + counts[PCT_MISSES]) +
	       weights->changes * (counts[PCT_ADDED] + counts[PCT_DIRTIED]);
}

void cut_call_out(struct activity *activity, size_t rows)
{
	struct usage sum = {};

	for (const struct usage *usage = activity->finished.usages; usage; usage = usage->hh.next)
		usage_merge(&sum, usage);
	activity_call_out(activity, rows, weigh_member, &(struct weights){
		(double)SCORE_SCALE / (lookups_in(sum.counts) + 1),
		(double)SCORE_SCALE / (changed_pages(&sum) + 1),
	});
}

struct ranking {
	struct entity **at;
	size_t count, capacity;
};

static void credit(struct ranking *ranking, struct entity *entity, uint64_t mark, uint64_t points)
{
	if (!entity)
		return;
	if (first_sight(entity, mark)) {
		ranking->at = grow(ranking->at, ranking->count, &ranking->capacity, sizeof(entity));
		ranking->at[ranking->count++] = entity;
	}
	entity->tally += points;
}

static void turn_into_ranks(const struct ranking *ranking)
{
	struct sort_item *order = xreallocarray(NULL, ranking->count, sizeof(*order));

	for (size_t i = 0; i < ranking->count; i++)
		order[i] = (struct sort_item){ .number = ~ranking->at[i]->tally, .index = i };
	sort_by_number(order, ranking->count);
	for (size_t i = 0; i < ranking->count; i++)
		ranking->at[order[i].index]->tally = i;
	free(order);
	free(ranking->at);
}

static struct quota rank_entities(const struct sort_item *order, size_t count, size_t rows)
{
	struct ranking rankings[NR_ENTITY_KINDS] = {};
	const uint64_t mark = new_mark();
	struct quota quota;

	for (size_t i = 0; i < count; i++) {
		const struct usage *usage = (const struct usage *)order[i].index;
		const uint64_t points = SCORE_MAX - order[i].number;

		credit(&rankings[ENTITY_FILE], usage->key.file, mark, points);
		credit(&rankings[ENTITY_PROCESS], usage->key.process, mark, points);
		credit(&rankings[ENTITY_CGROUP], usage->key.cgroup, mark, points);
		credit(&rankings[ENTITY_CGROUP], usage->key.charged, mark, points);
		credit(&rankings[ENTITY_CGROUP], usage->key.limit, mark, points);
	}
	for (enum entity_kind kind = 0; kind < NR_ENTITY_KINDS; kind++) {
		quota.of[kind] = MIN(rankings[kind].count, rows);
		turn_into_ranks(&rankings[kind]);
	}
	return quota;
}

static struct entity *if_kept(struct entity *entity, size_t quota)
{
	return entity && entity->tally < quota ? entity : NULL;
}

enum side { SIDE_FILE = BIT(0), SIDE_TASK = BIT(1) };

static void add(struct interval *to, const struct usage *usage, const struct quota *quota,
		unsigned int sides)
{
	struct usage_key key = usage->key;

	key.of_crowd = false;
	key.file = sides & SIDE_FILE ? if_kept(key.file, quota->of[ENTITY_FILE]) : NULL;
	if (key.wait == PCT_WAIT_RECLAIM && usage->key.file && !key.file)
		key.cause = PCT_CAUSE_OTHER;
	key.process = sides & SIDE_TASK ? if_kept(key.process, quota->of[ENTITY_PROCESS]) : NULL;
	key.cgroup = sides & SIDE_TASK ? if_kept(key.cgroup, quota->of[ENTITY_CGROUP]) : NULL;
	key.charged = if_kept(key.charged, quota->of[ENTITY_CGROUP]);
	key.limit = if_kept(key.limit, quota->of[ENTITY_CGROUP]);
	usage_merge(usage_find(to, &key) ?: usage_add(to, &key), usage);
}

static void add_both(struct cut *to, const struct usage *usage, const struct quota *quota)
{
	add(&to->rows, usage, quota, SIDE_FILE);
	add(&to->by_task, usage, quota, SIDE_TASK);
}

static void add_all(struct interval *to, const struct interval *from, const struct quota *quota,
		    enum side side)
{
	for (const struct usage *usage = from->usages; usage; usage = usage->hh.next)
		add(to, usage, quota, side);
}

/* Of @sums, which are by one side, with a quota that has shrunk since. */
static size_t recount(struct interval *sums, const struct quota *quota, enum side side)
{
	struct interval fewer = { .serial = sums->serial };

	add_all(&fewer, sums, quota, side);
	usages_clear(sums);
	*sums = fewer;
	return rows_needed(sums);
}

/* Lowers @quota until the sums by file and by task fit. Returns the rows that they take. */
static size_t fit_sums(struct cut *sums, struct quota *quota, size_t rows)
{
	size_t *const of = quota->of;

	for (;;) {
		const size_t files = recount(&sums->rows, quota, SIDE_FILE);
		const size_t tasks = recount(&sums->by_task, quota, SIDE_TASK);
		size_t *shrinking;

		if (files + tasks <= rows ||
		    !(of[ENTITY_FILE] | of[ENTITY_PROCESS] | of[ENTITY_CGROUP]))
			return files + tasks;
		shrinking = tasks <= rows / TASK_PART && of[ENTITY_FILE] ? &of[ENTITY_FILE] :
			    of[ENTITY_PROCESS] > of[ENTITY_CGROUP] ? &of[ENTITY_PROCESS] :
			    of[ENTITY_CGROUP] ? &of[ENTITY_CGROUP] : &of[ENTITY_FILE];
		*shrinking = *shrinking * 7 / 8;
	}
}

/* A part of a sum that has no row would pass for the whole. */
static bool is_all_kept(const struct usage_key *key, const struct quota *quota)
{
	return if_kept(key->process, quota->of[ENTITY_PROCESS]) &&
	       if_kept(key->cgroup, quota->of[ENTITY_CGROUP]) &&
	       (!key->file || if_kept(key->file, quota->of[ENTITY_FILE]));
}

/* The busiest first. */
static struct sort_item *order_usages(const struct interval *interval, const struct usage *sum)
{
	struct sort_item *order = xreallocarray(NULL, HASH_COUNT(interval->usages), sizeof(*order)),
			 *item = order;

	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next)
		*item++ = (struct sort_item){ { SCORE_MAX - score(usage, sum) }, (size_t)usage };
	sort_by_number(order, item - order);
	return order;
}

/* The usages are added up once. Those that may stay whole wait until it is known how many do. */
void cut_make(struct cut *cut, const struct interval *interval, size_t rows)
{
	const size_t count = HASH_COUNT(interval->usages), waiting = MIN(count, rows);
	struct cut sums = { .rows.serial = interval->serial, .by_task.serial = interval->serial };
	struct sort_item *order;
	struct usage sum = {};
	struct quota quota;
	size_t whole;

	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next)
		usage_merge(&sum, usage);
	order = order_usages(interval, &sum);
	quota = rank_entities(order, count, rows);
	*cut = sums;
	for (size_t rank = waiting; rank < count; rank++)
		add_both(cut, (const struct usage *)order[rank].index, &quota);

	add_all(&sums.rows, &cut->rows, &quota, SIDE_FILE);
	add_all(&sums.by_task, &cut->by_task, &quota, SIDE_TASK);
	for (size_t rank = 0; rank < waiting; rank++)
		add_both(&sums, (const struct usage *)order[rank].index, &quota);
	whole = rows - MIN(rows, fit_sums(&sums, &quota, rows - rows / WHOLE_PART));
	cut_free(&sums);

	recount(&cut->rows, &quota, SIDE_FILE);
	recount(&cut->by_task, &quota, SIDE_TASK);
	for (size_t rank = 0; rank < waiting; rank++) {
		const struct usage *usage = (const struct usage *)order[rank].index;

		if (whole && is_all_kept(&usage->key, &quota)) {
			add(&cut->rows, usage, &quota, SIDE_FILE | SIDE_TASK);
			whole--;
		} else {
			add_both(cut, usage, &quota);
		}
	}
	free(order);
}

void cut_free(struct cut *cut)
{
	usages_clear(&cut->rows);
	usages_clear(&cut->by_task);
}
