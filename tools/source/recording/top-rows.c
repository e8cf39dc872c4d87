// SPDX-License-Identifier: GPL-2.0
#include "source/recording/recorder.h"

/* Full rows get at least 1/N of the limit, and the sums by task at most 1/N. */
#define WHOLE_PART	12
#define TASK_PART	4
#define SCORE_MAX	((1 << 24) - 1)
#define SCORE_SCALE	(SCORE_MAX / 5)

enum side { SIDE_FILE = BIT(0), SIDE_TASK = BIT(1) };

struct ranking {
	struct hashmap ranks[NR_ENTITY_KINDS];	/* by address: first scores, then ranks */
	size_t quota[NR_ENTITY_KINDS];		/* how many of each kind keep their names */
};

static uint64_t changed_bytes(const struct row *row)
{
	return row->added + row->dirtied + row->removed;
}

size_t rows_needed(const struct rowset *rows)
{
	struct hashmap changed = {};
	size_t count = rows->rows.count;
	struct row row;

	for_each_row(rows, &row)
		count += row.key.file && changed_bytes(&row) &&
			 hashmap_add(&changed, row.key.file->id);
	hashmap_clear(&changed);
	return count;
}

/* A row's score: its shares of the lookups and changes, plus twice its share of waits. Never 0. */
static uint64_t score(const struct row *row, const struct row *sum)
{
	return 1 + SCORE_SCALE * ((double)row->lookups / (sum->lookups + 1) +
				  (double)changed_bytes(row) / (changed_bytes(sum) + 1) +
				  2.0 * row->waited / (sum->waited + 1));
}

/* The busiest first. */
static struct sort_item *order_rows(const struct rowset *rows)
{
	struct sort_item *order = xreallocarray(NULL, rows->rows.count, sizeof(*order));
	struct row sum, row;

	rowset_start_sum(rows, &sum);
	for (size_t i = 0; i < rows->rows.count; i++)
		rowset_add_to_sum(rows, i, &sum);
	row_compute(&sum);
	for (size_t i = 0; rowset_get(rows, i, &row); i++)
		order[i] = (struct sort_item){ { SCORE_MAX - score(&row, &sum) }, i };
	sort_by_number(order, rows->rows.count);
	return order;
}

static void credit(struct ranking *ranking, enum entity_kind kind, const void *thing,
		   uint64_t points)
{
	ranking->ranks[kind].value_size = sizeof(uint64_t);
	if (thing)
		*(uint64_t *)hashmap_get(&ranking->ranks[kind], (uintptr_t)thing) += points;
}

static void turn_into_ranks(struct hashmap *scores)
{
	struct sort_item *order __autofree = xreallocarray(NULL, scores->count, sizeof(*order));

	for (size_t i = 0; i < scores->count; i++)
		order[i] = (struct sort_item){ { ~*(uint64_t *)hashmap_at(scores, i) }, i };
	sort_by_number(order, scores->count);
	for (size_t i = 0; i < scores->count; i++)
		*(uint64_t *)hashmap_at(scores, order[i].index) = i;
}

static void rank_entities(struct ranking *ranking, const struct rowset *rows,
			  const struct sort_item *order, size_t limit)
{
	for (size_t i = 0; i < rows->rows.count; i++) {
		const struct key *key = rowset_key(rows, order[i].index);
		const uint64_t points = SCORE_MAX - order[i].number;

		credit(ranking, ENTITY_FILE, key->file, points);
		credit(ranking, ENTITY_TASK, key->task, points);
		credit(ranking, ENTITY_CGROUP, key->cgroup, points);
		credit(ranking, ENTITY_CGROUP, key->charged, points);
		credit(ranking, ENTITY_CGROUP, key->limit, points);
	}
	for (enum entity_kind kind = 0; kind < NR_ENTITY_KINDS; kind++) {
		ranking->quota[kind] = MIN(ranking->ranks[kind].count, limit);
		turn_into_ranks(&ranking->ranks[kind]);
	}
}

static void *if_kept(const struct ranking *ranking, enum entity_kind kind, void *thing)
{
	const uint64_t *rank = thing ? hashmap_find(&ranking->ranks[kind], (uintptr_t)thing) : NULL;

	return rank && *rank < ranking->quota[kind] ? thing : NULL;
}

/* Adds row @index of @from, with only those entities of its @sides that are within the quota. */
static void add(struct rowset *to, const struct rowset *from, size_t index,
		const struct ranking *ranking, unsigned int sides)
{
	struct row row;
	struct key *key = &row.key;

	rowset_get(from, index, &row);
	key->file = sides & SIDE_FILE ? if_kept(ranking, ENTITY_FILE, key->file) : NULL;
	key->task = sides & SIDE_TASK ? if_kept(ranking, ENTITY_TASK, key->task) : NULL;
	key->cgroup = sides & SIDE_TASK ? if_kept(ranking, ENTITY_CGROUP, key->cgroup) : NULL;
	key->charged = if_kept(ranking, ENTITY_CGROUP, key->charged);
	key->limit = if_kept(ranking, ENTITY_CGROUP, key->limit);
	rowset_add(to, &row);
}

static void add_both(struct top_rows *to, const struct rowset *from, size_t index,
		     const struct ranking *ranking)
{
	add(&to->rows, from, index, ranking, SIDE_FILE);
	add(&to->by_task, from, index, ranking, SIDE_TASK);
}

/* Regroups @sums, as the quotas may have shrunk. */
static struct top_rows add_again(const struct top_rows *sums, const struct ranking *ranking)
{
	struct top_rows again = { rowset_like(&sums->rows), rowset_like(&sums->rows) };

	for (size_t i = 0; i < sums->rows.rows.count; i++)
		add(&again.rows, &sums->rows, i, ranking, SIDE_FILE);
	for (size_t i = 0; i < sums->by_task.rows.count; i++)
		add(&again.by_task, &sums->by_task, i, ranking, SIDE_TASK);
	return again;
}

static void shrink(struct top_rows *sums, const struct ranking *ranking)
{
	const struct top_rows fewer = add_again(sums, ranking);

	top_rows_free(sums);
	*sums = fewer;
}

/* Lowers the quotas until the sums by file and by task fit. Returns the rows that they take. */
static size_t fit_sums(struct top_rows *sums, struct ranking *ranking, size_t limit)
{
	size_t *const of = ranking->quota;

	for (;; shrink(sums, ranking)) {
		const size_t files = rows_needed(&sums->rows), tasks = rows_needed(&sums->by_task);
		size_t *quota;

		if (files + tasks <= limit ||
		    !(of[ENTITY_FILE] | of[ENTITY_TASK] | of[ENTITY_CGROUP]))
			return files + tasks;
		quota = tasks <= limit / TASK_PART && of[ENTITY_FILE] ? &of[ENTITY_FILE] :
			of[ENTITY_TASK] > of[ENTITY_CGROUP] ? &of[ENTITY_TASK] :
			of[ENTITY_CGROUP] ? &of[ENTITY_CGROUP] : &of[ENTITY_FILE];
		*quota = *quota * 7 / 8;
	}
}

/* A partial sum without its own row would be mistaken for the whole. */
static bool is_all_kept(const struct ranking *ranking, const struct key *key)
{
	return if_kept(ranking, ENTITY_TASK, key->task) &&
	       if_kept(ranking, ENTITY_CGROUP, key->cgroup) &&
	       (!key->file || if_kept(ranking, ENTITY_FILE, key->file));
}

/* Add the rows up once. Defer those that may stay whole until we know how many can. */
void top_rows_choose(struct top_rows *top, const struct rowset *rows, size_t limit)
{
	struct sort_item *order __autofree = order_rows(rows);
	const size_t count = rows->rows.count, waiting = MIN(count, limit);
	struct ranking ranking = {};
	struct top_rows sums;
	size_t whole;

	rank_entities(&ranking, rows, order, limit);
	*top = (struct top_rows){ rowset_like(rows), rowset_like(rows) };
	for (size_t rank = waiting; rank < count; rank++)
		add_both(top, rows, order[rank].index, &ranking);

	sums = add_again(top, &ranking);
	for (size_t rank = 0; rank < waiting; rank++)
		add_both(&sums, rows, order[rank].index, &ranking);
	whole = limit - MIN(limit, fit_sums(&sums, &ranking, limit - limit / WHOLE_PART));
	top_rows_free(&sums);

	shrink(top, &ranking);
	for (size_t rank = 0; rank < waiting; rank++) {
		if (whole && is_all_kept(&ranking, rowset_key(rows, order[rank].index))) {
			add(&top->rows, rows, order[rank].index, &ranking, SIDE_FILE | SIDE_TASK);
			whole--;
		} else {
			add_both(top, rows, order[rank].index, &ranking);
		}
	}
	for (enum entity_kind kind = 0; kind < NR_ENTITY_KINDS; kind++)
		hashmap_clear(&ranking.ranks[kind]);
}

void top_rows_free(struct top_rows *top)
{
	rowset_clear(&top->rows);
	rowset_clear(&top->by_task);
}
