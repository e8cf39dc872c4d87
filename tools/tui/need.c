// SPDX-License-Identifier: GPL-2.0
#include "tui/need.h"

static void select_work(struct need *need, const struct entity *of, enum entity_kind kind)
{
	struct filter *filter = &need->activity.filter;
	struct strlist *names = filter->selector.names;

	need->name = kind == ENTITY_CGROUP ? xstrdup(of->name) :
					     xasprintf("%s-%" PRIu64, of->name, of->pid);
	if (kind == ENTITY_PROCESS)
		pids_add(&filter->pids, of->pid);
	else if (of->by == GROUP_NONE || of->by == GROUP_ANCESTOR)
		strlist_take(&filter->selector.cgroups, xstrdup(of->name));
	else
		strlist_take(&names[of->by - GROUP_CONTAINER], xstrdup(of->name));
	if (of->by == GROUP_CONTAINER && of->detail)
		strlist_take(&names[WORKLOAD_POD], xstrdup(of->detail));
}

struct need *need_open(const struct channel *channel, const struct entity *of, enum entity_kind kind)
{
	struct need *need;
	char *problem;

	if (!of || kind == ENTITY_FILE || !of->name || (kind == ENTITY_PROCESS && !of->pid)) {
		note("to see how much cache it needs, select a process or a cgroup");
		return NULL;
	}
	need = xcalloc(1, sizeof(*need));
	if (!channel_open_another(&need->activity.channel, channel)) {
		note("cannot open the module once more: %s", strerror(errno));
		free(need);
		return NULL;
	}
	select_work(need, of, kind);
	need->sizing.activity = &need->activity;
	problem = sizing_start(&need->sizing, 0);
	if (!problem)
		return need;
	note("%s", problem);
	free(problem);
	need_close(need);
	return NULL;
}

void need_close(struct need *need)
{
	if (!need)
		return;
	sizing_stop(&need->sizing);
	selector_free(&need->activity.filter.selector);
	free(need->activity.filter.pids.at);
	free(need->name);
	free(need);
}

void need_finish_interval(struct need *need)
{
	activity_finish_interval(&need->activity);
	sizing_forecast(&need->sizing, -1, &need->forecast);
	need->measured = true;
}
