// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "cgroups.h"
#include "groups.h"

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

/* An act's share in the row for @key. */
struct share {
	struct act_key key;
	const struct act *act;
	bool as_victim;			/* it counts only towards "lost" */
	bool by_command;		/* processes of one name share the row */
};

struct row blank_row(void)
{
	return (struct row){
		.cached = UNKNOWN, .size = UNKNOWN, .procs = UNKNOWN, .files = UNKNOWN,
		.pid = UNKNOWN, .dev = UNKNOWN, .ino = UNKNOWN,
	};
}

static void add_known(uint64_t *to, uint64_t amount)
{
	*to = *to == UNKNOWN || amount == UNKNOWN ? UNKNOWN : *to + amount;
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
	const uint64_t *pages = share->act->pages;
	uint64_t page = page_size();

	if (share->as_victim) {
		row->lost += pages[PCT_REMOVED] * page;
		return;
	}
	row_add_activity(row, &(struct row){
		.lookups = pages[PCT_HITS] + pages[PCT_READAHEAD] + pages[PCT_MISSES],
		.hits = pages[PCT_HITS],
		.readahead = pages[PCT_READAHEAD],
		.misses = pages[PCT_MISSES],
		.added = pages[PCT_ADDED] * page,
		.removed = pages[PCT_REMOVED] * page,
		.dirtied = pages[PCT_DIRTIED] * page,
		.refaulted = pages[PCT_REFAULTED] * page,
		.wasted = pages[PCT_WASTED] * page,
	});
}

/* Whether @subject is new to the row that is marked @mark. */
static bool first_sight(struct subject *subject, uint64_t mark)
{
	if (subject->mark == mark)
		return false;
	subject->mark = mark;
	subject->tally = 0;
	return true;
}

static void count_distinct(uint64_t *count, struct subject *subject, uint64_t mark)
{
	add_known(count, subject ? first_sight(subject, mark) : UNKNOWN);
}

/* Also names the cgroup that did most of it, or in a row of victims, that lost most. */
static const struct subject *add_up(struct row *row, const struct share *shares, size_t count,
				    enum view_id view)
{
	const struct subject *most = NULL;
	static uint64_t mark;

	*row = blank_row();
	row->procs = 0;
	row->files = 0;
	mark++;
	for (const struct share *share = shares; share < shares + count; share++) {
		const struct act *act = share->act;
		struct subject *cgroup = view == VIEW_EVICTION ? act->key.charged :
								 act->key.cgroup;

		add_share(row, share);
		if (share->as_victim)
			continue;
		count_distinct(&row->procs, act->key.process, mark);
		count_distinct(&row->files, act->key.file, mark);
		if (!cgroup)
			continue;
		first_sight(cgroup, mark);
		for (int i = 0; i <= PCT_REMOVED; i++)
			cgroup->tally += act->pages[i];
		if (!most || cgroup->tally > most->tally)
			most = cgroup;
	}
	return most;
}

static const char *name_of(const struct subject *subject)
{
	return subject ? subject->name : OTHER;
}

uint64_t cgroup_cached(const char *name)
{
	uint64_t bytes;

	return name && *name == '/' && cgroup_figure(name, "memory.stat", "file", &bytes) ? bytes :
											    UNKNOWN;
}

static void describe(struct row *row, const struct act_key *key, const struct subject *most,
		     const struct table *table)
{
	enum view_id view = table->view->id;
	const struct subject *file = key->file;

	row->command = name_of(key->process);
	row->cgroup = name_of(view == VIEW_PROCESS ? most : key->cgroup);
	row->file = name_of(file);
	row->cause = cause_name(key->cause);
	if (key->process && key->process->pid)
		row->pid = key->process->pid;
	if (view == VIEW_EVICTION && most)
		row->charged_to = most->name;
	if (view == VIEW_CGROUP && table_uses(table, "cached"))
		row->cached = cgroup_cached(row->cgroup);
	if (!file)
		return;
	row->dev = file->dev;
	row->ino = file->ino;
	row->size = file->size;
	row->cached = file->nrpages * page_size();
	if (file->flags & PCT_SHMEM)
		row->dirtied = UNKNOWN;
}

/* Returns the number of shares that @act has in @view: at most two. */
static size_t share_out(struct share *shares, const struct act *act, enum view_id view,
			bool by_command)
{
	const struct act_key *key = &act->key;
	struct share share = { .act = act, .by_command = by_command };
	size_t count = 0;

	if (view & (VIEW_FILE | VIEW_EVICTION))
		share.key.file = key->file;
	if (view & (VIEW_PROCESS | VIEW_EVICTION))
		share.key.process = key->process;
	if (view & (VIEW_CGROUP | VIEW_EVICTION))
		share.key.cgroup = key->cgroup;
	if (view == VIEW_EVICTION)
		share.key.cause = key->cause;

	if (view == VIEW_EVICTION ? act->pages[PCT_REMOVED] : key->roles & ROLE_DOER)
		shares[count++] = share;
	if (view == VIEW_CGROUP && key->roles & ROLE_VICTIM && cause_is_reclaim(key->cause))
		shares[count++] = (struct share){ { .cgroup = key->charged }, act, true, false };
	return count;
}

/* By id and not by address, so that equal rows keep their places on the screen. */
static int compare_subjects(const struct subject *a, const struct subject *b)
{
	if (!a || !b)
		return !a - !b;
	return (a->id > b->id) - (a->id < b->id);
}

static int compare_processes(const struct share *a, const struct share *b)
{
	if (a->by_command && a->key.process && b->key.process)
		return strcmp(a->key.process->name, b->key.process->name);
	return compare_subjects(a->key.process, b->key.process);
}

static int compare_shares(const void *first, const void *second)
{
	const struct act_key *a = &((const struct share *)first)->key;
	const struct act_key *b = &((const struct share *)second)->key;

	return compare_subjects(a->file, b->file) ?: compare_processes(first, second) ?:
	       compare_subjects(a->cgroup, b->cgroup) ?: (int)a->cause - (int)b->cause;
}

/* A cgroup's figure includes those below it, which must not count twice. */
static bool is_inside_another(const struct groups *groups, const struct row *row)
{
	for (const struct row *other = groups->rows; other < groups->rows + groups->count; other++)
		if (other != row && other->cached != UNKNOWN &&
		    path_below(row->cgroup, other->cgroup))
			return true;
	return false;
}

static void total_sizes(struct groups *groups, enum view_id view)
{
	groups->total.cached = 0;
	groups->total.size = 0;
	for (const struct row *row = groups->rows; row < groups->rows + groups->count; row++) {
		add_known(&groups->total.size, row->size);
		if (view != VIEW_CGROUP ||
		    (row->cgroup && row->cached != UNKNOWN && !is_inside_another(groups, row)))
			add_known(&groups->total.cached, row->cached);
	}
}

void groups_build(struct groups *groups, const struct activity *activity,
		  const struct table *table, const struct subject *only)
{
	const struct act *act = activity->finished.acts;
	struct share *shares = xcalloc(2 * HASH_COUNT(act) + 1, sizeof(*shares));
	enum view_id view = table->view->id;
	/* Reclaim runs in whoever allocates, and its rows would differ in nothing that shows. */
	bool by_command = view == VIEW_EVICTION && !table_uses(table, "pid");
	size_t count = 0, end;

	for (; act; act = act->hh.next)
		if (!only || only == act->key.file || only == act->key.process ||
		    only == act->key.cgroup)
			count += share_out(shares + count, act, view, by_command);
	qsort(shares, count, sizeof(*shares), compare_shares);

	groups_free(groups);
	groups->rows = xcalloc(count + 1, sizeof(*groups->rows));
	groups->keys = xcalloc(count + 1, sizeof(*groups->keys));
	for (size_t first = 0; first < count; first = end) {
		struct row *row = &groups->rows[groups->count];

		for (end = first + 1; end < count; end++)
			if (compare_shares(&shares[first], &shares[end]))
				break;
		describe(row, &shares[first].key, add_up(row, shares + first, end - first, view),
			 table);
		groups->keys[groups->count++] = shares[first].key;
	}
	add_up(&groups->total, shares, count, view);
	total_sizes(groups, view);
	free(shares);
}

void groups_free(struct groups *groups)
{
	free(groups->rows);
	free(groups->keys);
	*groups = (struct groups){};
}
