// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "sys/errand.h"
#include "views/top.h"

/* For a filesystem that does not answer. Reports are late by this much, once in a while. */
#define PATIENCE_SECONDS	3
/* Mounts that keep changing are followed this often. */
#define MOUNT_SECONDS		0.1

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

	errand_set_patience(PATIENCE_SECONDS);
	signals_open(&top->signals);
	top_follow_view(top);
	problem = activity_start(&top->activity, flags);
	if (problem)
		fail("%s", problem);
}

enum top_event top_wait(struct top *top, double deadline, struct pollfd also)
{
	struct activity *activity = &top->activity;
	struct pollfd fds[] = {
		{ .fd = top->signals.fd, .events = POLLIN },
		also,
		{ .fd = activity->channel.fd, .events = POLLIN },
		{ .fd = -1, .events = POLLPRI },
	};

	for (;;) {
		double look = activity->observe ? suspects_watch(&top->suspects) : INFINITY;
		bool resting = monotonic_time() < top->mounts_rest;

		/* A filesystem can be under the path for only a part of the interval. */
		fds[3].fd = activity->filter.path && !resting ? activity->entities.mountinfo : -1;
		poll_until(fds, ARRAY_SIZE(fds), MIN(deadline, resting ? top->mounts_rest : look));
		activity->entities.mounts_changed |= fds[3].revents != 0;
		if (fds[0].revents)
			return TOP_SIGNAL;
		if (fds[1].revents)
			return TOP_DESCRIPTOR;
		if (monotonic_time() >= deadline)
			return TOP_DEADLINE;
		if (fds[2].revents || fds[3].revents)
			activity_collect(activity);
		if (fds[3].revents)
			top->mounts_rest = monotonic_time() + MOUNT_SECONDS;
	}
}

void top_finish_interval(struct top *top)
{
	activity_finish_interval(&top->activity);
	if (top->activity.observe)
		suspects_finish_interval(&top->suspects, &top->activity);
}

static const struct row *whole_row(void *data, size_t index)
{
	struct top *top = data;

	groups_row(&top->groups, index, &top->row);
	return &top->row;
}

static const struct row *row_of_numbers(void *data, size_t index)
{
	struct top *top = data;

	groups_numbers(&top->groups, index, &top->row);
	return &top->row;
}

struct report top_report(struct top *top, const struct entity *only)
{
	const struct interval *interval = &top->activity.finished;

	groups_build(&top->groups, &top->activity, &top->table, only);
	return (struct report){
		.table = &top->table,
		.make_row = whole_row,
		.count = top->groups.count,
		.total = top->groups.total,
		.interval = interval->end - interval->start,
		.data = top,
	};
}

void top_sort(struct report *report)
{
	if (!column_is_text(report->table->sort))
		report->make_row = row_of_numbers;
	report_sort(report);
	report->make_row = whole_row;
}
