// SPDX-License-Identifier: GPL-2.0
/* Finds the cgroups that the user has chosen to pay for the loaded pages. */
#include "warm/job.h"
#include "containers/containers.h"

struct name_search {
	const char *name, *unit;
	bool is_unit, is_container, starts_an_id;
};

static bool queue_lookup(struct cgroup_node *node, void *unused)
{
	workload_queue_lookup(node->name);
	return true;
}

static bool match_name(struct cgroup_node *node, void *data)
{
	struct name_search *search = data;
	const struct workload *workload = workload_of(node->name);
	const char *container = workload->full_names[WORKLOAD_CONTAINER];

	search->is_unit |= workload_is_called(workload->full_names[WORKLOAD_UNIT], search->unit);
	search->is_container |= workload_is_called(container, search->name);
	search->starts_an_id |=
		container && !strncmp(workload->id, search->name, strlen(search->name));
	return true;
}

/* A name without a slash is a top-level cgroup, or else a unit or container. Free the result. */
static char *find_cgroup(const char *given)
{
	char *path = xasprintf("/%s", given), *cgroup;
	const bool is_full_name = *given != '/' && strstr(given, MANAGER_SEPARATOR);
	char *unit =
		xasprintf("%s%s", given, is_full_name || is_unit_name(given) ? "" : ".service");
	struct name_search search = { given, unit };
	struct selector selector = {};
	struct strlist roots = {};

	if ((is_full_name || !strchr(given, '/')) && !cgroup_get_id(path)) {
		cgroups_visit(NULL, queue_lookup, NULL);
		cgroups_visit(NULL, match_name, &search);
	}
	free(path);
	free(unit);
	if (!search.is_unit && !search.is_container && !search.starts_an_id)
		return cgroup_name(given);
	if (search.is_unit && search.is_container)
		fail_usage("--charge-to '%s' is both a unit and a container; %s", given,
			   "give the unit's full name or the container's ID");
	strlist_take(&selector.names[search.is_unit ? WORKLOAD_UNIT : WORKLOAD_CONTAINER],
		     xstrdup(given));
	selector_resolve_names(&selector, NULL);
	selector_roots(&selector, &roots);
	if (roots.count != 1)
		fail_usage("--charge-to '%s' matches %zu cgroups; give the path of one: %s", given,
			   roots.count, strlist_join(&roots, MAX_REASONS_SHOWN));
	cgroup = xstrdup(roots.at[0]);
	strlist_free(&roots);
	selector_free(&selector);
	return cgroup;
}

static bool collect_populated(struct cgroup_node *node, void *cgroups)
{
	if (cgroup_any_process(node->name))
		strlist_take(cgroups, xstrdup(node->name));
	return true;
}

void set_charge_cgroup(struct job_options *options, const char *given)
{
	char *cgroup = find_cgroup(given);
	struct strlist populated = {};

	if (cgroup[1] && cgroup_cache(cgroup).cached == UNKNOWN)
		fail("'%s' has no memory controller, so nothing can be charged to it; %s", cgroup,
		     "write +memory to its parent's cgroup.subtree_control");
	strlist_take(&options->selected_cgroups, cgroup);
	/* Podman, for one, keeps a container's processes in a cgroup below the container's own. */
	if (cgroup[1])
		cgroups_visit(cgroup, collect_populated, &populated);
	options->cgroup = xstrdup(populated.count == 1 ? populated.at[0] : cgroup);
	strlist_free(&populated);
}

void find_selected_cgroups(struct job_options *options)
{
	char *own __autofree = cgroup_of_thread(getpid());
	struct strlist roots = {};

	if (selector_is_set(&options->files.filter.selector))
		selector_roots(&options->files.filter.selector, &roots);
	for (size_t i = 0; i < roots.count; i++)
		strlist_take(&options->selected_cgroups, xstrdup(roots.at[i]));
	strlist_free(&roots);
	/*
	 * A cgroup that was created for this command, as by systemd-run, has no other process to
	 * harm.
	 */
	if (own && own[1] && cgroup_has_only_us(own))
		strlist_take(&options->selected_cgroups, xstrdup(own));
}
