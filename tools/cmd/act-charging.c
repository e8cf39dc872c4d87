// SPDX-License-Identifier: GPL-2.0
/* Which cgroup the pages are loaded for. */
#include "cmd/act.h"
#include "containers/containers.h"

struct name_search {
	const char *name, *unit;
	bool is_unit, is_container, starts_an_id;
};

static bool expect_workload(struct cgroup_node *node, void *unused)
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
	search->starts_an_id |= container && !strncmp(workload->id, search->name, strlen(search->name));
	return true;
}

/* A word with no slash is a cgroup at the top, else a unit or a container. The caller frees it. */
static char *find_cgroup(const char *given)
{
	char *path = xasprintf("/%s", given), *cgroup;
	const bool is_full_name = *given != '/' && strstr(given, MANAGER_SEPARATOR);
	char *unit = xasprintf("%s%s", given, is_full_name || is_unit_name(given) ? "" : ".service");
	struct name_search search = { given, unit };
	struct selector selector = {};
	struct strlist tops = {};

	if ((is_full_name || !strchr(given, '/')) && !cgroup_get_id(path)) {
		cgroups_visit(NULL, expect_workload, NULL);
		cgroups_visit(NULL, match_name, &search);
	}
	free(path);
	free(unit);
	if (!search.is_unit && !search.is_container && !search.starts_an_id)
		return cgroup_name(given);
	if (search.is_unit && search.is_container)
		fail_usage("--charge-to '%s' is both a unit and a container; %s", given,
			   "give the unit's whole name or the container's id");
	strlist_take(&selector.names[search.is_unit ? WORKLOAD_UNIT : WORKLOAD_CONTAINER],
		   xstrdup(given));
	selector_resolve_names(&selector, NULL);
	selector_roots(&selector, &tops);
	if (tops.count != 1)
		fail_usage("--charge-to '%s' means %zu cgroups; give the path of one: %s", given,
			   tops.count, strlist_join(&tops, MAX_REASONS_SHOWN));
	cgroup = xstrdup(tops.at[0]);
	strlist_free(&tops);
	selector_free(&selector);
	return cgroup;
}

static bool collect_populated(struct cgroup_node *node, void *cgroups)
{
	if (cgroup_any_process(node->name))
		strlist_take(cgroups, xstrdup(node->name));
	return true;
}

void act_charge_to(struct act *act, const char *given)
{
	char *cgroup = find_cgroup(given);
	struct strlist populated = {};

	if (cgroup[1] && cgroup_cache(cgroup).cached == UNKNOWN)
		fail("'%s' has no memory controller, so nothing can be charged to it; %s", cgroup,
		     "write +memory to its parent's cgroup.subtree_control");
	strlist_take(&act->loading.chosen, cgroup);
	/* Podman, for one, keeps a container's processes in a cgroup below the container's own. */
	if (cgroup[1])
		cgroups_visit(cgroup, collect_populated, &populated);
	act->loading.cgroup = xstrdup(populated.count == 1 ? populated.at[0] : cgroup);
	strlist_free(&populated);
}

void act_note_chosen(struct act *act)
{
	char *own = cgroup_of_thread(getpid());
	struct strlist tops = {};

	if (selector_is_set(&act->files.filter.selector))
		selector_roots(&act->files.filter.selector, &tops);
	for (size_t i = 0; i < tops.count; i++)
		strlist_take(&act->loading.chosen, xstrdup(tops.at[i]));
	strlist_free(&tops);
	/* A cgroup that was made for this command, as by systemd-run, has nobody else to harm. */
	if (own && own[1] && cgroup_has_only_us(own))
		strlist_take(&act->loading.chosen, xstrdup(own));
	free(own);
}

char *act_user_of(const struct act *act, const struct listed_file *listed)
{
	const struct fileset *files = &act->files;
	const char *name;

	if (!selector_is_set(&files->filter.selector))
		return files->filter.pids.count == 1 ? cgroup_of_thread(files->filter.pids.at[0]) : NULL;
	/* One that was removed may have been made again, as when a service restarts. */
	name = listed_charged_to(&act->listing, listed);
	return name && *name == '/' ? xasprintf("%.*s", (int)cgroup_prefix(name, SIZE_MAX), name) : NULL;
}
