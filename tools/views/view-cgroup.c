// SPDX-License-Identifier: GPL-2.0
#include "sys/sys.h"
#include "views/groups.h"

/* With the slash before every other byte, a cgroup comes just before those below it. */
static int compare_names(const void *first, const void *second)
{
	const char *a = (*(const struct entity *const *)first)->name;
	const char *b = (*(const struct entity *const *)second)->name;

	for (; *a && *a == *b; a++)
		b++;
	return (*a == '/' ? 1 : (unsigned char)*a * 2) - (*b == '/' ? 1 : (unsigned char)*b * 2);
}

/* With rows of which none has a figure, as where no cgroup is mounted, the total has none. */
static void start_total(struct row *total, const struct groups *groups, size_t nr_known)
{
	total->cached = groups->count && !nr_known ? UNKNOWN : 0;
	total->dirty = total->cached;
	total->writeback = total->cached;
}

/* A cgroup's figure includes those below it, which must not count twice. */
static void total_cgroups(struct row *total, const struct groups *groups)
{
	const struct entity **known = xcalloc(groups->count, sizeof(*known));
	const struct entity *root = NULL, *last = NULL;
	size_t count = 0;

	for (size_t i = 0; i < groups->count; i++) {
		const struct entity *cgroup = groups_key(groups, i).cgroup;

		if (!cgroup || !cgroup->name || cgroup->cached == UNKNOWN)
			continue;
		known[count++] = cgroup;
		/* In a cgroup namespace, the highest of /, /.. and so on. */
		if (cgroup_within(root ? root->name : "/", cgroup->name))
			root = cgroup;
	}
	qsort(known, count, sizeof(*known), compare_names);
	start_total(total, groups, count);
	if (root)
		add_figures(total, root);
	for (size_t i = 0; i < count; i++) {
		if ((root && cgroup_within(known[i]->name, root->name)) ||
		    (last && cgroup_within(known[i]->name, last->name)))
			continue;
		last = known[i];
		add_figures(total, last);
	}
	free(known);
}

static bool has_figures(const struct entity *group)
{
	return group && group->cached != UNKNOWN;
}

/* No page is in two groups. One that has gone holds none. */
static void total_groups(struct row *total, const struct groups *groups)
{
	size_t count = 0;

	for (size_t i = 0; i < groups->count; i++)
		count += has_figures(groups->at[i].entity);
	start_total(total, groups, count);
	for (size_t i = 0; i < groups->count; i++)
		if (has_figures(groups->at[i].entity))
			add_figures(total, groups->at[i].entity);
}

#define CGROUP_VIEW(group_by, label, shown, others, total)					\
	.view = {										\
		.name = "cgroup", .families = FAMILY_USE | FAMILY_REMOVAL,			\
		.columns = "lookups,hit_ratio,cached,added,refaulted,lost," shown label,	\
		.more = "procs,files", .sort = "lookups", .labels = label,			\
		.later = "waited,faults,hit_ratio_exact,dirty,writeback,time" others,		\
	},											\
	.place = 3, .row_kind = ENTITY_CGROUP, .by = (group_by), .has_victims = true,		\
	.finish_total = (total), .opens = "process"

static const struct top_view
	by_container = { CGROUP_VIEW(GROUP_CONTAINER, "container", "pod,", "", total_groups) },
	by_pod = { CGROUP_VIEW(GROUP_POD, "pod", "", "", total_groups) },
	by_unit = { CGROUP_VIEW(GROUP_UNIT, "unit", "", "", total_groups) },
	by_ancestor = { CGROUP_VIEW(GROUP_ANCESTOR, "cgroup", "", WORKLOAD_COLUMNS, total_groups) };

static const struct top_view view = {
	CGROUP_VIEW(GROUP_NONE, "cgroup", "", WORKLOAD_COLUMNS, total_cgroups),
	.summary = "the same per cgroup, container, pod or unit",
	.about = "Show how the page cache serves each cgroup, and what reclaim takes from it.",
	.example = "--by pod --sort lost",
	.by_usage = "--by cgroup|container|pod|unit",
	.by_views = (const struct top_view *const[]){ &view, &by_container, &by_pod, &by_unit, NULL },
	.to_depth = &by_ancestor,
};

TOP_VIEW(view);
