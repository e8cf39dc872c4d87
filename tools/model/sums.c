// SPDX-License-Identifier: GPL-2.0
/* Adds up the rows of a group. That is done only on request, as most groups are never shown. */
#include "model/groups.h"

static const struct key *key_of(const struct groups *groups, const struct member *member)
{
	return rowset_key(&groups->source->interval.rows, member->row);
}

/* Returns false if @thing was in @seen already. A group of one row needs no such set. */
static bool is_first(struct hashmap *seen, const struct group *group, const void *thing)
{
	return group->first == group->last || hashmap_add(seen, (uintptr_t)thing);
}

static uint64_t count_processes(const struct groups *groups, const struct group *group)
{
	const struct task *last = NULL;
	struct hashmap seen = {};
	uint64_t count = 0;

	for_each_member(groups, group, member) {
		const struct task *task = key_of(groups, member)->task;

		if (member->as_victim || (task && task == last))
			continue;
		add_known(&count, task ? is_first(&seen, group, task) : UNKNOWN);
		last = task;
	}
	hashmap_clear(&seen);
	return count;
}

/* @file is NULL for "other". It @is_alone if the row is about it and no other file. */
static void add_file(const struct groups *groups, const struct file *file, bool is_alone,
		     struct row *row)
{
	static const struct file other = {
		.size = UNKNOWN, .cached = UNKNOWN, .dirty = UNKNOWN, .writeback = UNKNOWN,
		.files = UNKNOWN, .span = UNKNOWN,
	};
	uint64_t size;

	file = file ?: &other;
	/* The size of a disk would dwarf that of its files, unless the user has asked for it. */
	size = file->flags & PCT_BDEV && !is_alone && !file->fs->upath ? file->cached : file->size;
	add_known(&row->files, file->files ?: 1);
	add_known(&row->size, size);
	add_known(&row->span, file->files ? file->span : (size + page_size() - 1) & -page_size());
	/* In a listing, these are fields of the rows. */
	if (groups->view->rows == ROWS_CONTENTS)
		return;
	add_known(&row->cached, file->cached);
	add_known(&row->dirty, file->dirty);
	add_known(&row->writeback, file->writeback);
}

/* A file counts once, however many rows and names it has. */
static void add_files(const struct groups *groups, const struct group *group, struct row *row)
{
	const bool is_alone = groups->by & BY_FILE && group != &groups->all;
	struct hashmap seen = {};

	if (group == &groups->all)
		hashmap_reserve(&seen, groups_count(groups));
	row->files = 0;
	row->size = 0;
	row->span = 0;
	if (groups->view->rows != ROWS_CONTENTS) {
		row->cached = 0;
		row->dirty = 0;
		row->writeback = 0;
	}
	for_each_member(groups, group, member) {
		const struct key *key = key_of(groups, member);

		if (!member->as_victim && !member->repeats_file && !key->no_file &&
		    is_first(&seen, group, file_base(key->file)))
			add_file(groups, file_base(key->file), is_alone, row);
	}
	if (seen.slots)
		hashmap_clear(&seen);
}

static void add_up(const struct groups *groups, const struct group *group, unsigned int needs,
		   struct row *row)
{
	const struct interval *interval = &groups->source->interval;
	const bool is_of_files = groups->by & BY_ANY_FILE && groups->view->rows == ROWS_ACTIVITY;
	struct row eviction;

	rowset_start_sum(&interval->rows, row);
	row->time = interval->time;
	row->lost = 0;
	for_each_member(groups, group, member) {
		if (member->as_victim && rowset_get(&interval->rows, member->row, &eviction))
			add_known(&row->lost, eviction.removed);
		else
			rowset_add_to_sum(&interval->rows, member->row, row);
	}
	row_compute(row);
	/* A file may be mapped by another process than the one that read it. */
	row->unseen_hits = (is_of_files && row->unseen_hits) ||
			   (row->faults && row->faults != UNKNOWN);
	if (needs & NEED_PROCS)
		row->procs = count_processes(groups, group);
	if (needs & (NEED_FILES | NEED_SIZE) ||
	    (is_of_files && needs & (NEED_CACHED | NEED_STATES)))
		add_files(groups, group, row);
}

void groups_sum(const struct groups *groups, size_t index, unsigned int needs, struct row *row)
{
	const struct group *group = group_at(groups, index);
	const struct file *file;

	add_up(groups, group, needs, row);
	row->key = groups_key(groups, index);
	file = file_base(row->key.file);
	if (groups->by & BY_PROCESS && row->key.task && row->key.task->pid)
		row->pid = row->key.task->pid;
	if (file && groups->by & BY_FILE) {
		row->dev = file->dev;
		row->ino = file->ino;
		if (file->flags & PCT_SHMEM)
			row->dirtied = UNKNOWN;
	} else if (file && groups->by & BY_MOUNT) {
		row->dev = file->fs->dev;
	}
	if (groups->by & BY_NODE ||
	    (needs & NEED_STATES && groups->by & BY_FILE && groups->view->rows == ROWS_CONTENTS))
		row->node = groups_main_node(groups, index);
	/* A listing has counted the pages itself. */
	if (group->cache && groups->view->rows == ROWS_CONTENTS)
		row->slab = group->cache->figures.slab;
	else if (group->cache)
		row_set_cache(row, &group->cache->figures);
}

bool groups_amounts(const struct groups *groups, const struct field *field, struct sort_item *items)
{
	const struct rowset *rows = &groups->source->interval.rows;
	const bool is_lookups = field == FIELD(lookups);
	const int columns[] = {
		rowset_column(rows, is_lookups ? FIELD(hits) : field),
		rowset_column(rows, FIELD(readahead)), rowset_column(rows, FIELD(misses)),
	};

	/* For a file on tmpfs, dirtied is always unknown. */
	if (*columns < 0 || field == FIELD(dirtied))
		return false;
	for (size_t i = 0; i < groups_count(groups); i++) {
		items[i].number = 0;
		for_each_member(groups, group_at(groups, items[i].index), member) {
			const uint64_t *values = rowset_at(rows, member->row)->values;

			if (!member->as_victim)
				field_add(field, &items[i].number, values[columns[0]] +
					  (is_lookups ? values[columns[1]] +
					   values[columns[2]] : 0));
		}
	}
	return true;
}

void groups_total(const struct groups *groups, struct row *row)
{
	add_up(groups, &groups->all, groups->needs, row);
	if (view_has(groups->view, FIELD(lost)) || groups->needs & NEED_SLAB)
		groups_total_cache(groups, row);
}

struct row source_total(struct source *source, enum row_kind kind, struct focus focus)
{
	struct groups groups = { source, &(struct view){ .rows = kind }, NEED_WAITS, SIZE_MAX,
				 focus };
	struct row total;

	groups_build(&groups);
	groups_total(&groups, &total);
	groups_free(&groups);
	return total;
}

uint64_t groups_main_node(const struct groups *groups, size_t index)
{
	const struct rowset *rows = &groups->source->interval.rows;
	const struct group *group = group_at(groups, index);
	struct hashmap sums = HASHMAP_OF(uint64_t);
	uint64_t node = groups_key(groups, index).node, most = 0;

	if (group->first == group->last)
		return node - 1;
	for_each_member(groups, group, member) {
		const struct stored_row *row = rowset_at(rows, member->row);
		uint64_t *sum = hashmap_get(&sums, row->key.node);

		*sum += row->values[rowset_column(rows, FIELD(cached))];
		node = *sum > most ? row->key.node : node;
		most = MAX(most, *sum);
	}
	hashmap_clear(&sums);
	return node - 1;
}

/* The pages that it looked up or changed. */
static uint64_t weight_of(const struct row *row)
{
	return row->lookups + (row->added + row->dirtied + row->refaulted + row->removed) /
	       page_size();
}

struct cgroup *groups_main_cgroup(const struct groups *groups, size_t index, bool victims)
{
	struct hashmap weights = HASHMAP_OF(uint64_t);
	struct cgroup *heaviest = NULL;
	uint64_t most = 0;
	struct row row;

	for_each_member(groups, group_at(groups, index), member) {
		struct cgroup *cgroup;
		uint64_t *weight;

		rowset_get(&groups->source->interval.rows, member->row, &row);
		cgroup = victims ? row.key.charged : row.key.cgroup;
		if (!cgroup)
			continue;
		weight = hashmap_get(&weights, (uintptr_t)cgroup);
		*weight += weight_of(&row);
		if (!heaviest || *weight > most) {
			heaviest = cgroup;
			most = *weight;
		}
	}
	hashmap_clear(&weights);
	return heaviest;
}

size_t groups_other_users(const struct groups *groups, size_t index, const struct cgroup *cgroup)
{
	struct hashmap seen = {};
	size_t count = 0;
	struct row row;

	for_each_member(groups, group_at(groups, index), member) {
		rowset_get(&groups->source->interval.rows, member->row, &row);
		if (row.key.cgroup && row.key.cgroup != cgroup && (row.lookups || row.dirtied))
			count += hashmap_add(&seen, (uintptr_t)row.key.cgroup);
	}
	hashmap_clear(&seen);
	return count;
}
