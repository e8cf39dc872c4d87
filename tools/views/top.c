// SPDX-License-Identifier: GPL-2.0
#include "sys/cgroups.h"
#include "sys/errand.h"
#include "views/top.h"

/* For a filesystem that does not answer. Reports are late by this much, once in a while. */
#define PATIENCE_SECONDS	3

void top_follow_view(struct top *top)
{
	const struct top_view *view = top_view_of(&top->table);
	enum format format = top->table.format;

	top->activity.prefer_files = view->prefer_files;
	top->activity.name_victims = view->name_victims;
	top->activity.shows_waits = table_uses(&top->table, "waited") || view == top_view_named("wait");
	activity_want_suspects(&top->activity,
			       view->has_suspects && (format == FORMAT_TABLE || format == FORMAT_JSON));
}

void top_prepare(struct top *top)
{
	errand_set_patience(PATIENCE_SECONDS);
	signals_open(&top->signals);
}

enum top_event top_wait_for(struct top *top, struct activity *activity, double deadline,
			    struct pollfd also)
{
	struct pollfd fds[] = { { .fd = top->signals.fd, .events = POLLIN }, also };

	activity_wait(activity, fds, deadline);
	return fds[0].revents ? TOP_SIGNAL : fds[1].revents ? TOP_DESCRIPTOR : TOP_DEADLINE;
}

static const struct row *whole_row(void *data, size_t index)
{
	struct top *top = data;
	bool charge = table_uses(&top->table, "charged_to");

	/* The rows of a split file have their own victims. */
	activity_learn_file(&top->activity, groups_key(&top->groups, index).file,
			    charge && !top->groups.view->split);
	groups_row(&top->groups, index, &top->row);
	if (table_uses(&top->table, "cgroup") || top->groups.view->row_kind == ENTITY_CGROUP)
		cgroup_reported(top->row.cgroup);
	if (charge)
		cgroup_reported(top->row.charged_to);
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
	enum entity_kind kind = top_view_of(&top->table)->row_kind;
	bool states = table_uses(&top->table, "dirty") || table_uses(&top->table, "writeback");

	if (table_uses(&top->table, "size"))
		activity_learn_sizes(&top->activity);
	if (kind == ENTITY_FILE && states)
		activity_learn_pages(&top->activity);
	if (kind == ENTITY_CGROUP && (states || table_uses(&top->table, "cached")))
		activity_learn_cgroups(&top->activity);
	groups_build(&top->groups, interval, &top->table, only);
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
