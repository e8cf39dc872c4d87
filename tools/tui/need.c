// SPDX-License-Identifier: GPL-2.0
#include "source/recording/replay.h"
#include "tui/tui.h"

/* Returns the name of what @row is about, for the caller to free, or NULL if it has none. */
static char *select_workload(struct filter *filter, unsigned int by, const struct row *row)
{
	const enum workload_kind kind = workload_kind_of(by);
	const char *name = row_workload_name(row, by);
	struct selector *selector = &filter->selector;

	if (by == BY_PROCESS && row->pid != UNKNOWN) {
		pids_add(&filter->pids, row->pid);
		return xasprintf("%s-%" PRIu64, row->command, row->pid);
	}
	if (by & ~BY_ANY_CGROUP || by & (by - 1) || !row->key.cgroup || !row->key.cgroup->name ||
	    !name)
		return NULL;
	strlist_take(by == BY_CGROUP ? &selector->cgroups : &selector->names[kind], xstrdup(name));
	if (by == BY_CONTAINER && row->pod)
		strlist_take(&selector->names[WORKLOAD_POD], xstrdup(row->pod));
	return xstrdup(name);
}

static struct need_page *new_page(void)
{
	struct need_page *need = xcalloc(1, sizeof(*need));

	need->live.channel = (struct channel){ .fd = -1, .is_second = true };
	need->live.collector.source.filter = &need->filter;
	need->live.collector.table_size = SIZING_TABLE_SIZE;
	need->sizing = (struct sizing){ &need->live, .target = -1 };
	return need;
}

static struct need_page *start(struct need_page *need, const struct channel *channel)
{
	char *problem __autofree = NULL;

	if (!need->name && !need->table.view)
		problem = xstrdup("to see how much cache it needs, select a process or a cgroup");
	else if (!channel_open_second(&need->live.channel, channel))
		problem = xasprintf("cannot open the module once more: %s", strerror(errno));
	else
		problem = sizing_start(&need->sizing, 0, 0);
	if (!problem)
		return need;
	note("%s", problem);
	need_close(need);
	return NULL;
}

struct need_page *need_open(const struct screen_setup *setup, unsigned int by, const struct row *row)
{
	struct need_page *need = new_page();

	need->name = row ? select_workload(&need->filter, by, row) : NULL;
	return start(need, setup->channel);
}

/* It borrows the screen's selection of cgroups. */
struct need_page *need_open_table(const struct screen_setup *setup, const struct view *view)
{
	struct need_page *need = new_page();

	need->table = (struct table){ .bytes = setup->table->bytes };
	table_choose(&need->table, view);
	need->sizing.needs = (struct needs){ view->by, SIZE_MAX };
	need->filter.selector = setup->source->filter->selector;
	return setup->source->timeline ? need : start(need, setup->channel);
}

void need_close(struct need_page *need)
{
	if (!need)
		return;
	sizing_stop(&need->sizing);
	if (need->name)
		selector_free(&need->filter.selector);
	free(need->filter.pids.at);
	free(need->name);
	free(need);
}

void need_advance(struct need_page *need, struct source *source, size_t entry)
{
	struct source *own = &need->live.collector.source;
	struct needs *needs = &need->sizing.needs;

	if (source->timeline) {
		replay_needs(replay_of(source), entry, entry + 1, needs);
	} else {
		own->ops->advance(own);
		sizing_measure(&need->sizing);
		if (need->name)
			sizing_predict(&need->sizing, &need->prediction);
		else
			sizing_predict_each(&need->sizing);
	}
	needs_finish(needs);
}
