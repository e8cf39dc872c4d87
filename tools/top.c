// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "top.h"

static bool wants_suspects(const struct table *table)
{
	return table->view->id == VIEW_EVICTION &&
	       (table->format == FORMAT_TABLE || table->format == FORMAT_JSON);
}

void top_follow_view(struct top *top)
{
	struct activity *activity = &top->activity;

	activity->prefer_files = top->table.view->id == VIEW_FILE;
	activity->name_victims = top->table.view->id == VIEW_EVICTION;
	if (!wants_suspects(&top->table))
		suspects_stop(&top->suspects, activity);
	else if (!activity->observe)
		suspects_start(&top->suspects, activity);
}

void top_start(struct top *top, unsigned int flags)
{
	const char *problem;

	signals_open(&top->signals);
	top_follow_view(top);
	problem = activity_start(&top->activity, flags);
	if (problem)
		fail("%s", problem);
}

enum top_event top_wait(struct top *top, double deadline, struct pollfd also)
{
	struct pollfd fds[] = {
		{ .fd = top->signals.fd, .events = POLLIN },
		also,
		{ .fd = top->activity.channel.fd, .events = POLLIN },
	};

	for (;;) {
		double look = top->activity.observe ? suspects_watch(&top->suspects) : INFINITY;

		poll_until(fds, ARRAY_SIZE(fds), MIN(deadline, look));
		if (fds[0].revents)
			return TOP_SIGNAL;
		if (fds[1].revents)
			return TOP_DESCRIPTOR;
		if (monotonic_time() >= deadline)
			return TOP_DEADLINE;
		if (fds[2].revents)
			activity_collect(&top->activity);
	}
}

/* The module sees the pages of a write before the file has grown by them. */
static void update_sizes(const struct activity *activity)
{
	for (const struct act *act = activity->finished.acts; act; act = act->hh.next)
		if (act->key.file && (act->pages[PCT_DIRTIED] || act->pages[PCT_ADDED]))
			inquire_size(act->key.file, &activity->channel);
}

void top_finish_interval(struct top *top)
{
	activity_finish_interval(&top->activity);
	if (top->table.view->id == VIEW_FILE && table_uses(&top->table, "size"))
		update_sizes(&top->activity);
	if (top->activity.observe)
		suspects_finish_interval(&top->suspects, &top->activity);
}

static void describe_row(struct top *top, size_t index)
{
	struct subject *file = top->groups.keys[index].file;
	uint64_t serial = top->activity.finished.serial;

	if (!file || top->table.view->id != VIEW_FILE || !table_uses(&top->table, "charged_to"))
		return;
	if (file->charged_as_of != serial)
		inquire_charge(file, &top->activity.channel);
	file->charged_as_of = serial;
	top->groups.rows[index].charged_to = file->charged_to;
}

void top_describe(struct top *top, const struct report *report, size_t first, size_t end)
{
	for (size_t rank = first; rank < end; rank++)
		describe_row(top, report->order[rank].index);
}

void top_describe_all(struct top *top)
{
	for (size_t i = 0; i < top->groups.count; i++)
		describe_row(top, i);
}

struct report top_report(struct top *top, const struct subject *only)
{
	const struct interval *interval = &top->activity.finished;

	groups_build(&top->groups, &top->activity, &top->table, only);
	if (!strcmp(top->table.sort->name, "charged_to"))
		top_describe_all(top);
	return (struct report){
		.table = &top->table,
		.rows = top->groups.rows,
		.count = top->groups.count,
		.total = top->groups.total,
		.interval = interval->end - interval->start,
		.data = top,
	};
}
