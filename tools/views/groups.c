// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "sys/cgroups.h"
#include "views/groups.h"

const struct view top_views[NR_TOP_VIEWS] = {
	{
		.id = VIEW_FILE, .metric = "file", .sort = "lookups", .labels = "file",
		.columns = "lookups,hit_ratio,misses,cached,added,removed,procs,file",
	}, {
		.id = VIEW_PROCESS, .metric = "process", .sort = "lookups", .labels = "command",
		.columns = "pid,lookups,hit_ratio,misses,added,removed,files,command",
	}, {
		.id = VIEW_CGROUP, .metric = "cgroup", .sort = "lookups", .labels = "cgroup",
		.columns = "lookups,hit_ratio,cached,added,refaulted,lost,cgroup",
	}, {
		.id = VIEW_EVICTION, .metric = "eviction", .sort = "removed", .labels = "cause",
		.columns = "removed,cause,command,cgroup,charged_to,file",
	},
};

/* A usage's part in a row. */
struct share {
	const struct usage *usage;
	bool as_victim;			/* it counts only towards "lost" */
};

struct row blank_row(void)
{
	return (struct row){
		.cached = UNKNOWN, .size = UNKNOWN, .procs = UNKNOWN, .files = UNKNOWN,
		.pid = UNKNOWN, .dev = UNKNOWN, .ino = UNKNOWN,
	};
}

void row_add_activity(struct row *to, const struct row *from)
{
	to->lookups += from->lookups;
	to->hits += from->hits;
	to->readahead += from->readahead;
	to->misses += from->misses;
	to->added += from->added;
	to->removed += from->removed;
	to->refaulted += from->refaulted;
	to->wasted += from->wasted;
	to->lost += from->lost;
	add_known(&to->dirtied, from->dirtied);
}

static void add_share(struct row *row, const struct share *share)
{
	const uint64_t *pages = share->usage->pages;
	uint64_t page = page_size();

	if (share->as_victim) {
		row->lost += pages[PCT_REMOVED] * page;
		return;
	}
	row->lookups += pages[PCT_HITS] + pages[PCT_READAHEAD] + pages[PCT_MISSES];
	row->hits += pages[PCT_HITS];
	row->readahead += pages[PCT_READAHEAD];
	row->misses += pages[PCT_MISSES];
	row->added += pages[PCT_ADDED] * page;
	row->removed += pages[PCT_REMOVED] * page;
	row->dirtied += pages[PCT_DIRTIED] * page;
	row->refaulted += pages[PCT_REFAULTED] * page;
	row->wasted += pages[PCT_WASTED] * page;
}

static uint64_t new_mark(void)
{
	static uint64_t mark;

	return ++mark;
}

/* Whether @entity is new to the row that is marked @mark. */
static bool first_sight(struct entity *entity, uint64_t mark)
{
	if (entity->mark == mark)
		return false;
	entity->mark = mark;
	entity->tally = 0;
	return true;
}

static void count_distinct(uint64_t *count, struct entity *entity, uint64_t mark)
{
	add_known(count, entity ? first_sight(entity, mark) : UNKNOWN);
}

static void add_up(struct row *row, const struct share *shares, size_t count)
{
	uint64_t mark = new_mark();

	*row = blank_row();
	row->procs = 0;
	row->files = 0;
	for (const struct share *share = shares; share < shares + count; share++) {
		add_share(row, share);
		if (share->as_victim)
			continue;
		count_distinct(&row->procs, share->usage->key.process, mark);
		count_distinct(&row->files, file_base(share->usage->key.file), mark);
	}
}

/* The cgroup in which most of it was done, or with @victims, the one that lost most. */
static struct entity *main_cgroup(const struct share *shares, size_t count, bool victims)
{
	uint64_t mark = new_mark();
	struct entity *most = NULL;

	for (const struct share *share = shares; share < shares + count; share++) {
		const struct usage *usage = share->usage;
		struct entity *cgroup = victims ? usage->key.charged : usage->key.cgroup;

		if (!cgroup)
			continue;
		first_sight(cgroup, mark);
		for (int i = 0; i <= PCT_REMOVED; i++)
			cgroup->tally += usage->pages[i];
		if (!most || cgroup->tally > most->tally)
			most = cgroup;
	}
	return most;
}

/* What a row of @view is about; in the eviction view, a part of that. */
static struct entity *entity_of(const struct share *share, enum view_id view)
{
	const struct usage_key *key = &share->usage->key;

	if (view == VIEW_CGROUP)
		return share->as_victim ? key->charged : key->cgroup;
	return view == VIEW_PROCESS ? key->process : key->file;
}

struct usage_key groups_key(const struct groups *groups, size_t index)
{
	const struct share *share = &groups->shares[groups->at[index].first];
	enum view_id view = groups->table->view->id;
	struct entity *entity = entity_of(share, view);

	if (view == VIEW_EVICTION)
		return share->usage->key;
	return (struct usage_key){
		.file = view == VIEW_FILE ? entity : NULL,
		.process = view == VIEW_PROCESS ? entity : NULL,
		.cgroup = view == VIEW_CGROUP ? entity : NULL,
	};
}

void groups_numbers(const struct groups *groups, size_t index, struct row *row)
{
	const struct usage_key key = groups_key(groups, index);
	const struct entity *file = file_base(key.file);

	add_up(row, &groups->shares[groups->at[index].first], groups->at[index].count);
	if (key.process && key.process->pid)
		row->pid = key.process->pid;
	if (key.cgroup && key.cgroup->asked_in)
		row->cached = key.cgroup->cached;
	if (!file)
		return;
	row->dev = file->dev;
	row->ino = file->ino;
	row->size = file->size;
	row->cached = file->cached;
	if (file->flags & PCT_SHMEM)
		row->dirtied = UNKNOWN;
}

static const char *name_of(const struct groups *groups, struct entity *entity)
{
	return entity ? entity_name(&groups->activity->entities, entity) : OTHER;
}

/* Whether this is the interval's first question about @entity. */
static bool first_question(const struct groups *groups, struct entity *entity)
{
	uint64_t before = entity->asked_in;

	entity->asked_in = groups->activity->finished.serial;
	return before != entity->asked_in;
}

void groups_row(const struct groups *groups, size_t index, struct row *row)
{
	const struct share *shares = &groups->shares[groups->at[index].first];
	const struct usage_key key = groups_key(groups, index);
	enum view_id view = groups->table->view->id;
	struct entity *most = NULL;

	groups_numbers(groups, index, row);
	if (view & (VIEW_PROCESS | VIEW_EVICTION))
		most = main_cgroup(shares, groups->at[index].count, view == VIEW_EVICTION);
	row->command = name_of(groups, key.process);
	row->cgroup = name_of(groups, view == VIEW_PROCESS ? most : key.cgroup);
	row->file = name_of(groups, key.file);
	row->cause = cause_name(key.cause);
	if (view == VIEW_EVICTION && most)
		row->charged_to = most->name;
	if (view == VIEW_FILE && key.file && table_uses(groups->table, "charged_to")) {
		if (first_question(groups, file_base(key.file)))
			ask_file_charge(key.file, &groups->activity->channel);
		row->charged_to = file_base(key.file)->charged_to;
	}
	if (table_uses(groups->table, "cgroup") || view == VIEW_CGROUP)
		cgroup_reported(row->cgroup);
	if (table_uses(groups->table, "charged_to"))
		cgroup_reported(row->charged_to);
}

/* Returns the number of shares that @usage has in @view: at most two. */
static size_t share_out(struct share *shares, const struct usage *usage, enum view_id view)
{
	const struct usage_key *key = &usage->key;
	size_t count = 0;

	if (view == VIEW_EVICTION ? usage->pages[PCT_REMOVED] : key->roles & ROLE_DOER)
		shares[count++] = (struct share){ usage, false };
	if (view == VIEW_CGROUP && key->roles & ROLE_VICTIM && cause_is_reclaim(key->cause))
		shares[count++] = (struct share){ usage, true };
	return count;
}

static uint64_t serial_of(const struct entity *entity)
{
	return entity ? entity->serial : 0;
}

/* By age and not by address, so that equal rows keep their places on the screen. */
static struct share *sort_by_entity(struct share *shares, size_t count, enum view_id view)
{
	struct sort_item *order = xreallocarray(NULL, count, sizeof(*order));
	struct share *sorted;

	for (size_t i = 0; i < count; i++) {
		order[i].number = serial_of(entity_of(&shares[i], view));
		order[i].index = i;
	}
	sort_by_number(order, count);
	sorted = xreallocarray(NULL, count, sizeof(*sorted));
	for (size_t i = 0; i < count; i++)
		sorted[i] = shares[order[i].index];
	free(order);
	free(shares);
	return sorted;
}

static int compare_entities(const struct entity *a, const struct entity *b)
{
	return (serial_of(a) > serial_of(b)) - (serial_of(a) < serial_of(b));
}

/* Orders the removals from one file. */
static int compare_removers(const void *first, const void *second, void *by_pid)
{
	const struct usage_key *a = &((const struct share *)first)->usage->key;
	const struct usage_key *b = &((const struct share *)second)->usage->key;
	int order = *(bool *)by_pid || !a->process || !b->process ?
		    compare_entities(a->process, b->process) :
		    strcmp(a->process->name, b->process->name);

	return order ?: compare_entities(a->cgroup, b->cgroup) ?: (int)a->cause - (int)b->cause;
}

/* Reclaim runs in whoever allocates. Without their PIDs, such rows would all look alike. */
static void group_by_remover(struct groups *groups, size_t first, size_t end, bool by_pid)
{
	struct share *shares = groups->shares;

	qsort_r(shares + first, end - first, sizeof(*shares), compare_removers, &by_pid);
	for (size_t i = first; i < end; i++) {
		if (i == first || compare_removers(&shares[i - 1], &shares[i], &by_pid))
			groups->at[groups->count++] = (struct group){ i, 0 };
		groups->at[groups->count - 1].count++;
	}
}

static void find_groups(struct groups *groups, size_t count)
{
	enum view_id view = groups->table->view->id;
	bool by_pid = table_uses(groups->table, "pid");
	size_t end;

	groups->at = xreallocarray(NULL, count, sizeof(*groups->at));
	for (size_t first = 0; first < count; first = end) {
		const struct entity *entity = entity_of(&groups->shares[first], view);

		for (end = first + 1; end < count; end++)
			if (entity_of(&groups->shares[end], view) != entity)
				break;
		if (view == VIEW_EVICTION)
			group_by_remover(groups, first, end, by_pid);
		else
			groups->at[groups->count++] = (struct group){ first, end - first };
	}
}

/* A file counts once, by however many names it was used. */
static void total_files(struct groups *groups)
{
	bool wants_size = table_uses(groups->table, "size");
	uint64_t mark = new_mark();

	groups->total.cached = 0;
	groups->total.size = 0;
	for (size_t i = 0; i < groups->count; i++) {
		struct entity *name = groups_key(groups, i).file, *file = file_base(name);

		if (file && !first_sight(file, mark))
			continue;
		/* The module sees the pages of a write before the file has grown by them. */
		if (file && wants_size && file->grew && name_of(groups, name)) {
			ask_file_size(name, &groups->activity->channel);
			file->grew = false;
		}
		add_known(&groups->total.cached, file ? file->cached : UNKNOWN);
		add_known(&groups->total.size, !file ? UNKNOWN :
			  file->flags & PCT_BDEV ? file->cached : file->size);
	}
}

uint64_t cgroup_cached(const char *name)
{
	uint64_t bytes;

	return name && *name == '/' && cgroup_cached_bytes(name, &bytes) ? bytes : UNKNOWN;
}

/* A cgroup's figure includes those below it, which must not count twice. */
static bool is_inside_another(const struct groups *groups, const struct entity *cgroup)
{
	for (size_t i = 0; i < groups->count; i++) {
		const struct entity *other = groups_key(groups, i).cgroup;

		if (other && other != cgroup && other->cached != UNKNOWN &&
		    cgroup_within(cgroup->name, other->name))
			return true;
	}
	return false;
}

static void total_cgroups(struct groups *groups)
{
	groups->total.cached = 0;
	for (size_t i = 0; i < groups->count; i++) {
		struct entity *cgroup = groups_key(groups, i).cgroup;

		if (cgroup && first_question(groups, cgroup))
			cgroup->cached = cgroup_cached(cgroup->name);
	}
	for (size_t i = 0; i < groups->count; i++) {
		const struct entity *cgroup = groups_key(groups, i).cgroup;

		if (cgroup && cgroup->name && cgroup->cached != UNKNOWN &&
		    !is_inside_another(groups, cgroup))
			groups->total.cached += cgroup->cached;
	}
}

void groups_build(struct groups *groups, struct activity *activity, const struct table *table,
		  const struct entity *only)
{
	const struct usage *usage = activity->finished.usages;
	struct share *shares = xreallocarray(NULL, 2 * HASH_COUNT(usage), sizeof(*shares));
	enum view_id view = table->view->id;
	size_t count = 0;

	for (; usage; usage = usage->hh.next)
		if (!only || only == usage->key.file || only == usage->key.process ||
		    only == usage->key.cgroup)
			count += share_out(shares + count, usage, view);

	groups_free(groups);
	groups->activity = activity;
	groups->table = table;
	groups->shares = sort_by_entity(shares, count, view);
	find_groups(groups, count);
	add_up(&groups->total, groups->shares, count);
	if (view == VIEW_FILE)
		total_files(groups);
	if (view == VIEW_CGROUP && table_uses(table, "cached"))
		total_cgroups(groups);
}

void groups_free(struct groups *groups)
{
	free(groups->shares);
	free(groups->at);
	*groups = (struct groups){};
}
