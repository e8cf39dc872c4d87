// SPDX-License-Identifier: GPL-2.0
#include "tui/tui.h"

/* Returns the name of what @row is about, for the caller to free, or NULL if it has none. */
static char *select_workload(struct filter *filter, unsigned int by, const struct row *row)
{
	const enum workload_kind kind = by == BY_CONTAINER ? WORKLOAD_CONTAINER :
					by == BY_POD ? WORKLOAD_POD : WORKLOAD_UNIT;
	const char *const names[NR_WORKLOAD_KINDS] = { row->container, row->pod, row->unit };
	const char *name = by == BY_CGROUP ? row->cgroup : names[kind];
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

struct need_page *need_open(const struct channel *channel, unsigned int by, const struct row *row)
{
	char *problem __autofree = NULL;
	struct need_page *need = xcalloc(1, sizeof(*need));

	need->live.channel = (struct channel){ .fd = -1, .is_second = true };
	need->live.collector.source.filter = &need->filter;
	need->sizing.live = &need->live;
	need->name = row ? select_workload(&need->filter, by, row) : NULL;
	if (!need->name)
		problem = xstrdup("to see how much cache it needs, select a process or a cgroup");
	else if (!channel_open_second(&need->live.channel, channel))
		problem = xasprintf("cannot open the module once more: %s", strerror(errno));
	else
		problem = sizing_start(&need->sizing, 0);
	if (!problem)
		return need;
	note("%s", problem);
	need_close(need);
	return NULL;
}

void need_close(struct need_page *need)
{
	if (!need)
		return;
	sizing_stop(&need->sizing);
	selector_free(&need->filter.selector);
	free(need->filter.pids.at);
	free(need->name);
	free(need);
}

void need_advance(struct need_page *need)
{
	struct source *source = &need->live.collector.source;

	source->ops->advance(source);
	sizing_predict(&need->sizing, -1, &need->prediction);
}
