// SPDX-License-Identifier: GPL-2.0
/* Makes a report of a source's groups. Expensive fields are computed only for the rows shown. */
#include "output/output.h"

enum { TEXT_FILE, TEXT_LABELLED_FILE, TEXT_HELD_FILE, TEXT_CGROUP, TEXT_CHARGED_TO };

/* Takes ownership of @text, and keeps it until the next row is made. */
static const char *keep(struct query *query, size_t slot, char *text)
{
	free(query->texts[slot]);
	query->texts[slot] = text;
	return text;
}

static bool is_listing(const struct query *query)
{
	return query->groups.view->rows == ROWS_CONTENTS;
}

/*
 * Whether to show @file as a container sees it. A path under one that the user gave stays as it
 * is. So does a path of the host in a listing, unless the user has asked about containers.
 */
static bool may_show_inside(const struct query *query, const struct file *file)
{
	const struct filter *filter = query->groups.source->filter;
	const struct table *table = query->report.table;

	if (!table_is_for_people(table) || !(table->needs & NEED_PATH) || filter->paths.count)
		return false;
	return !is_listing(query) ||
	       (file->path &&
		(table->needs & NEED_WORKLOAD || selector_has_names(&filter->selector) ||
		 may_be_container_path(file->path)));
}

/* As the container that used the file sees it, or else the one that is charged for its pages. */
static void show_inside(struct query *query, size_t index, struct row *row)
{
	const struct groups *groups = &query->groups;
	const struct cgroup *user = is_listing(query) ? NULL :
				    groups_main_cgroup(groups, index, false);
	const struct cgroup *victim = is_listing(query) ? NULL :
				      groups_main_cgroup(groups, index, true);
	const char *const cgroups[] = { user ? user->name : NULL, victim ? victim->name : NULL,
					is_listing(query) ? row->charged_to : NULL };

	for (size_t i = 0; i < ARRAY_SIZE(cgroups); i++) {
		char *path = !cgroups[i] ? NULL :
			     groups->source->ops->path_inside(groups->source, row->key.file,
							      cgroups[i]);
		const size_t others = path && !i ? groups_other_users(groups, index, user) : 0;
		const char *container = path ? workload_of(cgroups[i])->names[WORKLOAD_CONTAINER] :
					NULL;

		if (!path)
			continue;
		if (others)
			row->file = keep(query, TEXT_FILE,
					 xasprintf("%s+%zu:%s", container, others, path));
		else if (table_uses(query->report.table, FIELD(container)) && row->container &&
			 !strcmp(container, row->container))
			row->file = keep(query, TEXT_FILE, xstrdup(path));
		else
			row->file = keep(query, TEXT_FILE, xasprintf("%s:%s", container, path));
		free(path);
		return;
	}
}

/* A cgroup that is in a container or a pod is followed by the name of that. */
static void explain_cgroup(struct query *query, size_t slot, const char **cgroup)
{
	const struct workload *workload = workload_of(*cgroup);
	const char *container = workload->names[WORKLOAD_CONTAINER],
		*pod = workload->names[WORKLOAD_POD];

	if (container && pod)
		*cgroup = keep(query, slot, xasprintf("%s [%s %s]", *cgroup, pod, container));
	else if (pod || (container && !strstr(*cgroup, container)))
		*cgroup = keep(query, slot, xasprintf("%s [%s]", *cgroup, pod ?: container));
}

char *path_with_label(const struct row *row)
{
	return xasprintf(!row->label ? "%s" : *row->label == '[' ? "%s %s" : "%s [%s]", row->file, row->label);
}

static void explain_row(struct query *query, size_t index, struct row *row)
{
	const struct table *table = query->report.table;
	const bool is_named = table_uses(table, FIELD(container)) || table_uses(table, FIELD(pod));
	const bool has_file = query->groups.by & BY_FILE && row->key.file;

	if (has_file && may_show_inside(query, row->key.file))
		show_inside(query, index, row);
	if (has_file && row->file && row->label && !table_uses(table, FIELD(label)))
		row->file = keep(query, TEXT_LABELLED_FILE, path_with_label(row));
	if (has_file && row->file && row->holder && !table_uses(table, FIELD(holder)))
		row->file = keep(query, TEXT_HELD_FILE,
				 xasprintf("%s, held by %s", row->file, row->holder));
	if (table_uses(table, FIELD(cgroup)) && !is_named)
		explain_cgroup(query, TEXT_CGROUP, &row->cgroup);
	if (table_uses(table, FIELD(charged_to)) && (!is_named || query->groups.by & BY_ANY_CGROUP))
		explain_cgroup(query, TEXT_CHARGED_TO, &row->charged_to);
}

static const struct row *make_row(void *data, size_t index)
{
	struct query *query = data;
	const struct table *table = query->report.table;
	struct row *row = &query->row;

	groups_sum(&query->groups, index, table->needs, row);
	groups_name(&query->groups, index, row);
	if (table->needs & NEED_CGROUP || table->view->by == BY_CGROUP)
		cgroup_for_report(row->cgroup);
	if (table->needs & NEED_CHARGED_TO && table_uses(table, FIELD(charged_to)))
		cgroup_for_report(row->charged_to);
	if (table_is_for_people(table))
		explain_row(query, index, row);
	return row;
}

static void describe_files(struct query *query, struct file **files, size_t count)
{
	const struct table *table = query->report.table;
	struct source *source = query->groups.source;
	unsigned int needs = table->needs & (NEED_PATH | NEED_HOLDER | NEED_CHARGED_TO | NEED_LABEL);
	size_t inside = 0;

	/* An eviction has its own victim. */
	if (table->view->rows == ROWS_REMOVALS)
		needs &= ~NEED_CHARGED_TO;
	if (table_is_for_people(table) && needs & NEED_PATH)
		needs |= NEED_HOLDER | NEED_LABEL;
	source_describe(source, files, count, needs);
	for (size_t i = 0; i < count && (table_is_for_people(table) || needs & NEED_CHARGED_TO);
	     i++) {
		workload_queue_lookup(files[i]->charged_to);
		if (is_listing(query) && may_show_inside(query, files[i]))
			files[inside++] = files[i];
	}
	source_describe(source, files, inside, NEED_CHARGED_TO);
	for (size_t i = 0; i < inside; i++)
		workload_queue_lookup(files[i]->charged_to);
}

static void prepare(void *data, const struct sort_item *rows, size_t count)
{
	struct file **files __autofree = xreallocarray(NULL, count, sizeof(*files));
	struct query *query = data;
	const struct table *table = query->report.table;
	size_t nr_files = 0;

	for (size_t i = 0; i < count; i++) {
		const struct key key = groups_key(&query->groups, rows[i].index);

		if (key.file && query->groups.by & BY_FILE)
			files[nr_files++] = key.file;
		if (key.cgroup && (table->needs & NEED_WORKLOAD || table_is_for_people(table)))
			workload_queue_lookup(key.cgroup->name);
	}
	describe_files(query, files, nr_files);
}

void query_run(struct query *query, struct source *source, const struct table *table,
	       struct focus focus)
{
	const struct interval *interval = &source->interval;

	query_free(query);
	query->groups = (struct groups){ source, table->view, table->needs, table->depth, focus };
	groups_build(&query->groups);
	query->report = (struct report){
		.table = table, .count = groups_count(&query->groups), .data = query,
		.make_row = make_row, .groups = &query->groups, .prepare = prepare,
		.time = interval->time, .interval = interval->seconds,
		.continued = interval->serial > 1,
	};
	/* CSV has no total. */
	if (table->format != FORMAT_CSV)
		groups_total(&query->groups, &query->report.total);
	debug("%zu rows make %zu groups", interval->rows.rows.count, query->report.count);
}

static const struct row *need_row(void *needs, size_t index)
{
	return &need_at(needs, index)->row;
}

void query_needs(struct query *query, const struct needs *needs, const struct table *table)
{
	struct row *total = &query->report.total;

	query_free(query);
	query->report = (struct report){
		.table = table, .count = needs->map.count, .make_row = need_row,
		.data = (void *)needs,
	};
	for (size_t i = 0; i < needs->map.count; i++) {
		add_known(&total->cached, need_at(needs, i)->row.cached);
		add_known(&total->needed, need_at(needs, i)->row.needed);
	}
	if (needs->is_partial)
		incomplete("there were too many workloads to size them all; select fewer, or group them more");
}

void query_free(struct query *query)
{
	report_free(&query->report);
	groups_free(&query->groups);
	for (size_t i = 0; i < ARRAY_SIZE(query->texts); i++)
		keep(query, i, NULL);
}
