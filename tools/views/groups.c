// SPDX-License-Identifier: GPL-2.0
#include "views/groups.h"

size_t top_view_count(void)
{
	return __stop_top_views - __start_top_views;
}

const struct top_view *top_view_at(unsigned int place)
{
	for (size_t i = 0; i < top_view_count(); i++)
		if (__start_top_views[i]->place == place)
			return __start_top_views[i];
	return NULL;
}

const struct top_view *top_view_named(const char *name)
{
	for (size_t i = 0; i < top_view_count(); i++)
		if (!strcmp(__start_top_views[i]->view.name, name))
			return __start_top_views[i];
	return NULL;
}

struct row blank_row(void)
{
	return (struct row){
		.cached = UNKNOWN, .size = UNKNOWN, .dirty = UNKNOWN, .writeback = UNKNOWN,
		.procs = UNKNOWN, .files = UNKNOWN, .pid = UNKNOWN, .dev = UNKNOWN, .ino = UNKNOWN,
	};
}

void row_add_counts(struct row *to, const struct row *from)
{
	for (int i = 0; i < PCT_NR_COUNTS; i++)
		add_known(&to->counts[i], from->counts[i]);
	to->lookups += from->lookups;
	to->lost += from->lost;
	to->waited += from->waited;
	to->waits += from->waits;
	to->longest = MAX(to->longest, from->longest);
}

static void count_distinct(uint64_t *count, struct entity *entity, uint64_t mark)
{
	add_known(count, entity ? first_sight(entity, mark) : UNKNOWN);
}

static void add_up(struct row *row, const struct share *shares, size_t count,
		   const struct top_view *view)
{
	struct waiting waiting = {};
	uint64_t mark = new_mark();

	*row = blank_row();
	row->procs = 0;
	row->files = 0;
	for (const struct share *share = shares; share < shares + count; share++) {
		const struct usage *usage = share->usage;

		if (share->as_victim) {
			row->lost += usage->counts[PCT_REMOVED];
			continue;
		}
		for (int i = 0; i < PCT_NR_COUNTS; i++)
			row->counts[i] += usage->counts[i];
		count_distinct(&row->procs, usage->key.process, mark);
		if (usage->key.of_crowd)
			add_known(&row->files, usage->crowd.files);
		else if (!is_for_no_file(&usage->key))
			count_distinct(&row->files, file_base(usage->key.file), mark);
		add_waiting(&waiting, &usage->waiting);
		row->unseen_hits |= usage->mapped && view->row_kind == ENTITY_FILE;
	}
	row->unseen_hits |= row->counts[PCT_FAULTS] != 0;
	row->waited = waiting.waited;
	row->waits = waiting.waits;
	row->longest = waiting.longest;
	row->lookups = lookups_in(row->counts);
}

const struct entity *main_cgroup(const struct share *shares, size_t count, bool victims)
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
			cgroup->tally += i == PCT_FAULTS ? 0 : usage->counts[i];
		if (!most || cgroup->tally > most->tally)
			most = cgroup;
	}
	return most;
}

struct entity *key_entity(const struct usage_key *key, enum entity_kind kind)
{
	return kind == ENTITY_FILE ? key->file : kind == ENTITY_PROCESS ? key->process : key->cgroup;
}

static struct entity *entity_of(const struct share *share, const struct top_view *view)
{
	const struct usage_key *key = &share->usage->key;
	struct entity *entity = share->as_victim ? key->charged : key_entity(key, view->row_kind);

	return entity && view->by ? entity->group : entity;
}

struct usage_key groups_key(const struct groups *groups, size_t index)
{
	const struct share *share = &groups->shares[groups->at[index].first];
	struct entity *entity = groups->at[index].entity;
	enum entity_kind kind = groups->view->row_kind;

	if (groups->view->split)
		return share->usage->key;
	return (struct usage_key){
		.file = kind == ENTITY_FILE ? entity : NULL,
		.process = kind == ENTITY_PROCESS ? entity : NULL,
		.cgroup = kind == ENTITY_CGROUP ? entity : NULL,
	};
}

void groups_numbers(const struct groups *groups, size_t index, struct row *row)
{
	const struct usage_key key = groups_key(groups, index);
	const struct entity *file = file_base(key.file), *holder = file ?: key.cgroup;

	add_up(row, &groups->shares[groups->at[index].first], groups->at[index].count, groups->view);
	row->time = groups->total.time;
	if (key.process && key.process->pid)
		row->pid = key.process->pid;
	if (holder) {
		row->cached = holder->cached;
		row->dirty = holder->dirty;
		row->writeback = holder->writeback;
	}
	if (!file)
		return;
	row->dev = file->dev;
	row->ino = file->ino;
	row->size = file->size;
	if (file->flags & PCT_SHMEM)
		row->counts[PCT_DIRTIED] = UNKNOWN;
}

const char *entity_text(const struct entity *entity)
{
	if (!entity)
		return OTHER;
	return !entity->name && entity->base ? entity->base->name : entity->name;
}

static void name_group(struct row *row, enum group_by by, const struct entity *group)
{
	const char **const names[] = {
		[GROUP_CONTAINER] = &row->container, [GROUP_POD] = &row->pod, [GROUP_UNIT] = &row->unit,
		[GROUP_ANCESTOR] = &row->cgroup, [GROUP_DIR] = &row->dir, [GROUP_MOUNT] = &row->mount,
	};

	row->pod = group ? group->detail : OTHER;
	*names[by] = entity_text(group);
}

const struct entity *groups_cgroup(const struct groups *groups, size_t index, bool victims)
{
	return main_cgroup(&groups->shares[groups->at[index].first], groups->at[index].count, victims);
}

size_t groups_other_users(const struct groups *groups, size_t index, const struct entity *cgroup)
{
	const uint64_t mark = new_mark();
	size_t count = 0;

	for (unsigned int i = 0; i < groups->at[index].count; i++) {
		const struct usage *usage = groups->shares[groups->at[index].first + i].usage;

		if (usage->key.cgroup && usage->key.cgroup != cgroup &&
		    (lookups_in(usage->counts) || usage->counts[PCT_DIRTIED]))
			count += first_sight(usage->key.cgroup, mark);
	}
	return count;
}

void groups_row(const struct groups *groups, size_t index, struct row *row)
{
	const struct usage_key key = groups_key(groups, index);
	const struct group *group = &groups->at[index];

	groups_numbers(groups, index, row);
	row->command = entity_text(key.process);
	row->cgroup = entity_text(key.cgroup);
	row->no_file = is_for_no_file(&key);
	row->file = row->no_file ? NULL : entity_text(key.file);
	row->cause = key.wait ? wait_name(key.wait) : cause_name(key.cause);
	row->charged_to = key.file ? file_base(key.file)->charged_to : NULL;
	row->cmdline = key.process ? key.process->detail : NULL;
	if (groups->view->by)
		name_group(row, groups->view->by, group->entity);
	if (groups->view->finish_row)
		groups->view->finish_row(row, &groups->shares[group->first], group->count);
}

static uint64_t serial_of(const struct entity *entity)
{
	return entity ? entity->serial : 0;
}

void add_figures(struct row *total, const struct entity *entity)
{
	add_known(&total->cached, entity ? entity->cached : UNKNOWN);
	add_known(&total->dirty, entity ? entity->dirty : UNKNOWN);
	add_known(&total->writeback, entity ? entity->writeback : UNKNOWN);
}

int compare_entities(const struct entity *a, const struct entity *b)
{
	return (serial_of(a) > serial_of(b)) - (serial_of(a) < serial_of(b));
}

int compare_doers(const struct usage_key *a, const struct usage_key *b, bool by_pid)
{
	int order = by_pid || !a->process || !b->process ? compare_entities(a->process, b->process) :
							   strcmp(a->process->name, b->process->name);

	return order ?: compare_entities(a->cgroup, b->cgroup) ?:
	       (int)a->cause - (int)b->cause ?: a->wait - b->wait;
}

/* Frees @shares. */
static struct share *sort_by_entity(struct share *shares, size_t count, const struct top_view *view)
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

struct splitting {
	const struct top_view *view;
	bool by_pid;
};

static int compare_split(const void *first, const void *second, void *data)
{
	const struct share *a = first, *b = second;
	const struct splitting *how = data;

	return how->view->split ? how->view->split(&a->usage->key, &b->usage->key, how->by_pid) : 0;
}

static void find_groups(struct groups *groups, size_t count, struct splitting how)
{
	struct share *shares = groups->shares;

	for (size_t first = 0, end; first < count; first = end) {
		struct entity *entity = entity_of(&shares[first], how.view);

		for (end = first + 1; end < count && entity_of(&shares[end], how.view) == entity;)
			end++;
		if (how.view->split)
			qsort_r(shares + first, end - first, sizeof(*shares), compare_split, &how);
		for (size_t i = first; i < end; i++) {
			if (i == first || compare_split(&shares[i - 1], &shares[i], &how))
				groups->at[groups->count++] = (struct group){ entity, i, 0 };
			groups->at[groups->count - 1].count++;
		}
	}
}

static void add_idle(struct groups *groups, const struct interval *interval)
{
	const uint64_t mark = new_mark();

	for (size_t i = 0; i < groups->count; i++)
		if (groups->at[i].entity)
			first_sight(groups->at[i].entity, mark);
	for (size_t i = 0; i < interval->nr_extras; i++) {
		struct entity *extra = interval->extras[i];

		if (extra->shown_idle && extra->by == groups->view->by && first_sight(extra, mark))
			groups->at[groups->count++] = (struct group){ extra };
	}
}

/* A wait makes a row only in a table that shows it. */
static bool is_deed(const struct usage_key *key, const struct top_view *view, bool with_waits)
{
	if (key->wait && (!with_waits || (is_for_no_file(key) && view->row_kind == ENTITY_FILE)))
		return false;
	return key->roles & ROLE_DOER;
}

/* They have no rows. Returns how many shares there are with theirs. */
static size_t add_crowds(struct groups *groups, size_t count, const struct interval *interval,
			 const struct entity *only)
{
	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		if (!usage->key.of_crowd || !is_about(&usage->key, only))
			continue;
		groups->shares[count++] = (struct share){ usage, false };
		groups->crowd.files += usage->crowd.files;
		groups->crowd.cached += usage->crowd.cached;
		groups->crowd.size += usage->crowd.size;
	}
	return count;
}

void groups_build(struct groups *groups, const struct interval *interval, const struct table *table,
		  const struct entity *only)
{
	struct share *shares = xreallocarray(NULL, 2 * HASH_COUNT(interval->usages), sizeof(*shares));
	const struct top_view *view = top_view_of(table);
	const bool with_waits = table_uses(table, "waited");
	size_t count = 0, crowds = 0;

	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		const struct usage_key *key = &usage->key;

		if (!is_about(key, only))
			continue;
		if (key->of_crowd && view->row_kind == ENTITY_FILE)
			crowds += !view->takes;
		else if (view->takes ? view->takes(usage) : is_deed(key, view, with_waits))
			shares[count++] = (struct share){ usage, false };
		if (view->has_victims && key->roles & ROLE_VICTIM && cause_is_reclaim(key->cause))
			shares[count++] = (struct share){ usage, true };
	}
	groups_free(groups);
	groups->view = view;
	groups->shares = sort_by_entity(shares, count, view);
	groups->at = xreallocarray(NULL, count + interval->nr_extras, sizeof(*groups->at));
	find_groups(groups, count,
		    (struct splitting){ view, table_uses(table, "pid") || table_uses(table, "cmdline") });
	if (view->row_kind == ENTITY_CGROUP && interval->nr_extras && !only)
		add_idle(groups, interval);
	if (crowds) {
		groups->shares = xreallocarray(groups->shares, count + crowds, sizeof(*shares));
		count = add_crowds(groups, count, interval, only);
	}
	add_up(&groups->total, groups->shares, count, view);
	groups->total.time = interval->time;
	if (view->finish_total)
		view->finish_total(&groups->total, groups);
}

void groups_free(struct groups *groups)
{
	free(groups->shares);
	free(groups->at);
	*groups = (struct groups){};
}
