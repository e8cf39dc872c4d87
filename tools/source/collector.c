// SPDX-License-Identifier: GPL-2.0
#include "../module/limits.h"
#include "source/collector.h"

/*
 * Memory limits, in multiples of the table size. Past the first, a new row loses its task or its
 * file, and past the second all of its keys. The totals stay exact.
 */
#define DETAIL_BOUND	2
#define MEMORY_BOUND	4

struct entity *collector_get(struct collector *collector, enum entity_kind kind, uint64_t id)
{
	struct entity *entity = collector_find(collector, kind, id);

	if (!entity) {
		/* calloc() bypasses the cache of free chunks. */
		entity = xreallocarray(NULL, 1, sizeof(*entity));
		*entity = (struct entity){};
		if (kind == ENTITY_FILE)
			entity->file = (struct file){
				.fs = &entity->fs, .cached = UNKNOWN, .dirty = UNKNOWN,
				.writeback = UNKNOWN,
			};
		else
			entity->bytes = sizeof(*entity);
		entity->id = id;
		HASH_ADD_BYHASHVALUE(hh, collector->entities[kind], id, sizeof(id), hash_number(id),
				     entity);
	}
	entity->is_recent = true;
	return entity;
}

struct file *collector_find_file(struct source *source, uint64_t id)
{
	struct entity *entity = collector_find(container_of(source, struct collector, source),
					       ENTITY_FILE, id);

	return entity ? &entity->file : NULL;
}

static void free_name(struct entity *entity)
{
	if (entity->file.name != entity->short_name)
		free(entity->file.name);
}

void collector_name_file(struct collector *collector, struct file *file, const char *name)
{
	struct entity *entity = entity_of(file);
	const size_t length = strlen(name);

	free_name(entity);
	file->name = length < sizeof(entity->short_name) ?
		     memcpy(entity->short_name, name, length + 1) : xstrdup(name);
	collector->file_bytes -= entity->bytes;
	/* Allow as much again for the path, which may be built later. */
	entity->bytes = sizeof(*entity) + 2 * length;
	collector->file_bytes += entity->bytes;
}

void collector_link(struct file *link, struct file *base)
{
	link->base = base;
	entity_of(base)->links++;
}

static void drop_entity(struct collector *collector, enum entity_kind kind, struct entity *entity)
{
	struct file *file = &entity->file;

	if (kind == ENTITY_TASK) {
		free(entity->task.command);
		free(entity->task.cmdline);
		free(entity->task.ancestors);
	} else if (kind == ENTITY_CGROUP) {
		free(entity->cgroup.name);
	} else {
		char *const texts[] = { file->path, file->charged_to, file->label, entity->fs.type,
					entity->fs.mount, entity->inside, entity->container_id };

		free_name(entity);
		for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
			free(texts[i]);
		collector->file_bytes -= entity->bytes;
		if (file->base)
			entity_of(file->base)->links--;
		if (file->base && entity_of(file->base)->usual_link == file)
			entity_of(file->base)->usual_link = NULL;
	}
	HASH_DEL(collector->entities[kind], entity);
	free(entity);
}

static bool is_held(const struct collector *collector, const struct entity *entity)
{
	return entity->links ||
	       (entity->interval && entity->interval >= collector->source.interval.serial);
}

/* Second chance: a file that was seen since the last pass is skipped once. */
static void drop_files(struct collector *collector, size_t bytes_kept)
{
	struct entity *entity, *next;

	HASH_ITER(hh, collector->entities[ENTITY_FILE], entity, next) {
		if (collector->file_bytes <= bytes_kept)
			return;
		if (entity->is_recent || is_held(collector, entity))
			entity->is_recent = false;
		else
			drop_entity(collector, ENTITY_FILE, entity);
	}
}

void collector_trim(struct collector *collector, size_t file_bytes)
{
	struct entity *entity, *next;

	for (enum entity_kind kind = 0; kind < ENTITY_FILE; kind++) {
		HASH_ITER(hh, collector->entities[kind], entity, next) {
			if (!is_held(collector, entity))
				drop_entity(collector, kind, entity);
		}
	}
	/* One pass for the recent files, and one more for the bases of links. */
	for (int pass = 0; pass < 3; pass++)
		drop_files(collector, file_bytes);
}

/* Each entity counts once toward the memory of the interval. */
static void hold(struct collector *collector, void *thing)
{
	if (!thing || entity_of(thing)->interval == collector->running.serial)
		return;
	entity_of(thing)->interval = collector->running.serial;
	collector->running_bytes += entity_of(thing)->bytes;
}

void collector_hold(struct collector *collector, const struct key *key)
{
	hold(collector, key->file);
	hold(collector, key->task);
	hold(collector, key->cgroup);
	hold(collector, key->charged);
	hold(collector, key->limit);
}

static void keep_within_bounds(const struct collector *collector, struct key *key)
{
	const struct rowset *rows = &collector->running.rows;

	if (collector->running_bytes <= DETAIL_BOUND * collector->table_size ||
	    rowset_has_key(rows, key))
		return;
	if (collector->source.needs & NEED_TASK_KEYS)
		key->file = NULL;
	else
		key->task = NULL;
	if (collector->running_bytes > MEMORY_BOUND * collector->table_size &&
	    !rowset_has_key(rows, key))
		*key = (struct key){
			.cause = key->cause, .wait = key->wait, .roles = key->roles,
			.no_file = key->no_file,
		};
}

void collector_add(struct collector *collector, struct row *row)
{
	const enum match match = filter_row(collector->source.filter, &row->key);
	struct rowset *rows = &collector->running.rows;

	for (size_t i = 0; match == MATCH_UNKNOWN && i < rows->nr_fields; i++)
		add_known(row_value(&collector->losses.unmatched, &fields[rows->fields[i]]),
			  row_number(row, &fields[rows->fields[i]]));
	if (match != MATCH_YES)
		return;
	keep_within_bounds(collector, &row->key);
	if (!rowset_add(rows, row))
		return;
	collector->running_bytes += hashmap_entry_size(&rows->rows);
	collector_hold(collector, &row->key);
}

static struct shortage *find_shortage(const struct interval *interval, const struct cgroup *limit)
{
	for (size_t i = 0; i < interval->nr_shortages; i++)
		if (interval->shortages[i].id == (limit ? limit->id : 0))
			return &interval->shortages[i];
	return NULL;
}

struct shortage *collector_shortage(struct collector *collector, const struct cgroup *limit)
{
	struct interval *running = &collector->running;
	struct shortage *shortage = find_shortage(running, limit);

	if (shortage)
		return shortage;
	running->shortages = grow(running->shortages, running->nr_shortages,
				  &collector->shortages_capacity, sizeof(*shortage));
	shortage = &running->shortages[running->nr_shortages++];
	*shortage = (struct shortage){
		.id = limit ? limit->id : 0,
		.limit = limit && limit->name ? xstrdup(limit->name) : NULL,
	};
	return shortage;
}

void suspects_consider(struct suspects *suspects, const char *name, uint64_t pid, uint64_t grew)
{
	size_t place = suspects->count;

	while (place && suspects->at[place - 1].grew < grew)
		place--;
	if (place == SUSPECTS_MAX)
		return;
	free(suspects->at[SUSPECTS_MAX - 1].name);
	memmove(&suspects->at[place + 1], &suspects->at[place],
		(SUSPECTS_MAX - 1 - place) * sizeof(*suspects->at));
	suspects->at[place] = (struct suspect){ xstrdup(name), pid, grew };
	suspects->count = MIN(suspects->count + 1, SUSPECTS_MAX);
}

static void drop_last_shortage(struct interval *interval)
{
	struct shortage *shortage = &interval->shortages[--interval->nr_shortages];

	for (size_t i = 0; i < SUSPECTS_MAX; i++) {
		free(shortage->cgroups.at[i].name);
		free(shortage->processes.at[i].name);
	}
	free(shortage->limit);
}

static int most_shown_first(const void *first, const void *second)
{
	const struct shortage *a = first, *b = second;

	return (a->shown < b->shown) - (a->shown > b->shown);
}

/* Keeps those whose evictions passed the filter. */
static void order_shortages(struct interval *interval)
{
	struct row row;

	if (!interval->nr_shortages)
		return;
	for_each_row(&interval->rows, &row) {
		const bool is_known = row.key.cause == PCT_CAUSE_MEMORY ||
				      (is_reclaim(&row.key) && row.key.limit);
		struct shortage *shortage = is_known ? find_shortage(interval, row.key.limit) :
					    NULL;

		if (shortage)
			shortage->shown += row.removed;
	}
	qsort(interval->shortages, interval->nr_shortages, sizeof(*interval->shortages),
	      most_shown_first);
	while (interval->nr_shortages && !interval->shortages[interval->nr_shortages - 1].shown)
		drop_last_shortage(interval);
}

static void clear_interval(struct interval *interval)
{
	rowset_clear(&interval->rows);
	while (interval->nr_shortages)
		drop_last_shortage(interval);
	free(interval->shortages);
}

/* One page can be looked up, added, dirtied and removed, so these do not add up. */
static void say_unmatched(const struct row *row)
{
	const uint64_t lookups = row->hits + row->readahead + row->misses,
		added = row->added / page_size();
	const uint64_t dirtied = row->dirtied / page_size(), removed = row->removed / page_size();
	const uint64_t most = MAX(MAX(lookups, added), MAX(dirtied, removed));

	if (most)
		incomplete("%" PRIu64 " pages are left out that the filter may cover (%" PRIu64
			   " looked up, %" PRIu64 " added, %" PRIu64 " dirtied, %" PRIu64 " removed): %s",
			   most, lookups, added, dirtied, removed,
			   "their files have no name, or the table was full; try without the filter");
}

static void say_losses(const struct losses *losses, unsigned int needs)
{
	if (losses->doubtful)
		incomplete("hits may be too high, or causes wrong: %" PRIu64 " times, %s",
			   losses->doubtful,
			   "the module had no room to remember a call or its readahead");
	if (losses->too_deep)
		incomplete("processes more than %d generations deep are not counted, %s",
			   PCT_ANCESTORS_MAX,
			   "even if they descend from the one given; use --cgroup");
	say_unmatched(&losses->unmatched);
	if (needs & NEED_WAITS && losses->waits)
		incomplete("waits are left out: %" PRIu64 " times, %s", losses->waits,
			   "the module had no room for a sleeping thread; raise --table-size");
	if (needs & NEED_WAITS && losses->unmatched.waited)
		incomplete("%.3f s of waiting are left out that the filter may cover: %s",
			   losses->unmatched.waited / 1e9,
			   "the file is unknown, or the table was full; try without the filter");
}

void collector_finish(struct collector *collector)
{
	struct interval *current = &collector->source.interval;

	clear_interval(current);
	*current = collector->running;
	order_shortages(current);
	collector->running = (struct interval){ rowset_like(&current->rows), current->serial + 1 };
	collector->running_bytes = 0;
	collector->shortages_capacity = 0;
	collector->last_losses = collector->losses;
	collector->losses = (struct losses){};
	collector->source.changes++;
	say_losses(&collector->last_losses, collector->source.needs);
}

void collector_free(struct collector *collector)
{
	clear_interval(&collector->running);
	clear_interval(&collector->source.interval);
	collector->source.interval = (struct interval){ .serial = UINT64_MAX };
	collector_trim(collector, 0);
}
