// SPDX-License-Identifier: GPL-2.0
#include "views/names.h"
#include "containers/containers.h"

/* Takes @text over, which may be NULL. */
static const char *keep(char **slot, char *text)
{
	free(*slot);
	*slot = text;
	return text;
}

void row_set_workload(struct row *row, const char *cgroup)
{
	const char **const names[NR_WORKLOAD_KINDS] = { &row->container, &row->pod, &row->unit };
	const struct workload *workload = workload_of(cgroup);
	static char *texts[NR_WORKLOAD_KINDS];

	for (enum workload_kind kind = 0; kind < NR_WORKLOAD_KINDS; kind++)
		*names[kind] = keep(&texts[kind],
				    workload->names[kind] ? xstrdup(workload->names[kind]) : NULL);
}

static void explain(const char **cgroup, char **slot)
{
	const struct workload *workload = workload_of(*cgroup);
	const char *container = workload->names[WORKLOAD_CONTAINER], *pod = workload->names[WORKLOAD_POD];

	if (container && pod)
		*cgroup = keep(slot, xasprintf("%s [%s %s]", *cgroup, pod, container));
	else if (pod || (container && !strstr(*cgroup, container)))
		*cgroup = keep(slot, xasprintf("%s [%s]", *cgroup, pod ?: container));
}

void row_explain_cgroups(struct row *row, const struct table *table)
{
	const bool is_named = table_uses(table, "container") || table_uses(table, "pod");
	static char *texts[2];

	if (table_uses(table, "cgroup") && !is_named)
		explain(&row->cgroup, &texts[0]);
	if (table_uses(table, "charged_to") &&
	    (!is_named || view_has(table->view, column_find("cgroup"))))
		explain(&row->charged_to, &texts[1]);
}

void row_show_inside(struct row *row, const struct table *table, char *path, const char *cgroup,
		     size_t others)
{
	const char *container = workload_of(cgroup)->names[WORKLOAD_CONTAINER];
	static char *text;

	if (others)
		row->file = keep(&text, xasprintf("%s+%zu:%s", container, others, path));
	else if (table_uses(table, "container") && row->container && !strcmp(container, row->container))
		row->file = keep(&text, xstrdup(path));
	else
		row->file = keep(&text, xasprintf("%s:%s", container, path));
	free(path);
}
