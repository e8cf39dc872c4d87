// SPDX-License-Identifier: GPL-2.0
#include "activity/grouping.h"
#include "views/names.h"
#include "views/top.h"
#include "views/wanted.h"
#include "containers/containers.h"

/* For a filesystem that does not answer. Reports are late by this much, once in a while. */
#define PATIENCE_SECONDS	3

void top_follow_view(struct top *top)
{
	const struct top_view *view = top_view_of(&top->table);
	enum format format = top->table.format;

	top->activity.prefer_files = view->prefer_files;
	top->activity.allows_crowd = allows_crowd(&top->table, top->rows_wanted);
	top->activity.name_victims = view->name_victims;
	top->activity.shows_waits = table_uses(&top->table, "waited") || view == top_view_named("wait");
	top->activity.wants_cmdlines |= table_uses(&top->table, "cmdline");
	top->activity.chases_cmdlines = top->activity.wants_cmdlines && !top->table.all_columns;
	if (!top->replay && (table_uses_workloads(&top->table) || table_is_for_people(&top->table)))
		container_watch_start();
	activity_want_suspects(&top->activity,
			       view->has_suspects && (format == FORMAT_TABLE || format == FORMAT_JSON));
}

void top_prepare(struct top *top)
{
	helper_set_timeout(PATIENCE_SECONDS);
	signals_open(&top->signals);
}

enum top_event top_wait_for(struct top *top, struct activity *activity, double deadline,
			    struct pollfd also)
{
	struct pollfd fds[] = { { .fd = top->signals.fd, .events = POLLIN }, also };

	/* A replay has no table, and waits for its user alone. */
	while (top->replay && !fds[0].revents && !fds[1].revents)
		poll_until(fds, ARRAY_SIZE(fds), INFINITY);
	if (!top->replay)
		activity_wait(activity, fds, deadline);
	return fds[0].revents ? TOP_SIGNAL : fds[1].revents ? TOP_DESCRIPTOR : TOP_DEADLINE;
}

void top_load(struct top *top, size_t first, size_t end, const struct entity *about)
{
	const bool of_files = about ? about->raw_name || about->by >= GROUP_DIR :
				      top_view_of(&top->table)->row_kind == ENTITY_FILE;

	replay_load(top->replay, &top->activity, first, end, !of_files);
}

static char *past_inside(const struct past_file *past, const char *cgroup)
{
	const char *container = workload_of(cgroup)->id;

	return past->inside && container && !strcmp(container, past->container ?: "") ?
		       xstrdup(past->inside) :
		       NULL;
}

/* As the container that used it sees it, or else the one that lost it. A user's own path stays. */
static void show_inside(struct top *top, size_t index, struct entity *file)
{
	const struct file_name name = entity_file_name(file);

	for (int victims = 0; victims < 2 && !top->activity.filter.nr_paths; victims++) {
		const struct entity *cgroup = groups_cgroup(&top->groups, index, victims);
		char *path = !cgroup ? NULL : file->past ? past_inside(file->past, cgroup->name) :
							   path_in_container(cgroup->name, &name);

		if (path) {
			row_show_inside(&top->row, &top->table, path, cgroup->name,
					victims ? 0 :
						  groups_other_users(&top->groups, index, cgroup));
			break;
		}
	}
}

static void plan_rows(struct top *top)
{
	const struct table *table = &top->table;
	const struct top_view *view = top_view_of(table);

	top->of_cgroup = view_has(table->view, column_find("cgroup"));
	top->with_cgroup = table_uses(table, "cgroup") || (top->of_cgroup && view->row_kind == ENTITY_CGROUP);
	top->with_charged_to = table_uses(table, "charged_to");
	top->with_workload = table_uses_workloads(table) && (!view->by || top->of_cgroup);
}

static const struct row *whole_row(void *data, size_t index)
{
	struct top *top = data;
	const struct top_view *view = top->groups.view;
	const struct table *table = &top->table;
	struct entity *file = view->by ? NULL : groups_key(&top->groups, index).file;

	/* The rows of a split file have their own victims. */
	activity_learn_file(&top->activity, file,
			    (top->with_charged_to || (top->with_workload && !top->of_cgroup)) && !view->split);
	groups_row(&top->groups, index, &top->row);
	if (top->with_cgroup)
		cgroup_for_report(top->row.cgroup);
	if (top->with_charged_to)
		cgroup_for_report(top->row.charged_to);
	if (top->with_workload)
		row_set_workload(&top->row, top->of_cgroup ? top->row.cgroup : top->row.charged_to);
	if (!table_is_for_people(table))
		return &top->row;
	row_explain_cgroups(&top->row, table);
	if (file && table_uses(table, "file"))
		show_inside(top, index, file);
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
	const struct top_view *view = top_view_of(&top->table);
	const enum entity_kind kind = view->row_kind;
	const enum group_by by = only && only->by ? only->by : view->by;
	bool states = table_uses(&top->table, "dirty") || table_uses(&top->table, "writeback");
	bool figures = kind == ENTITY_CGROUP && (states || table_uses(&top->table, "cached"));

	call_out_wanted(&top->activity, &top->table, top->rows_wanted, only);
	if (table_uses(&top->table, "size") || (kind == ENTITY_FILE && states))
		activity_learn_files(&top->activity, table_uses(&top->table, "size"),
				     kind == ENTITY_FILE && states);
	if (by)
		activity_learn_groups(&top->activity, by, top->depth, figures);
	else if (figures)
		activity_learn_cgroups(&top->activity);
	if (!by && figures && top->table.format == FORMAT_PROMETHEUS)
		activity_learn_idle_cgroups(&top->activity);
	plan_rows(top);
	groups_build(&top->groups, interval, &top->table, only);
	return (struct report){
		.table = &top->table,
		.make_row = whole_row,
		.count = top->groups.count,
		.unmade = top->groups.crowd.files,
		.total = top->groups.total,
		.interval = interval->end - interval->start,
		.time = interval->time,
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
