// SPDX-License-Identifier: GPL-2.0
#include "containers/internal.h"

#define CANDIDATES_SHOWN	12

static const char *const nouns[NR_WORKLOAD_KINDS] = { "container", "pod", "unit" };

const struct arg *selector_args(struct selector *selector)
{
	const struct arg args[] = {
		{ "--container NAME|ID", "only this container",
		  .strings = &selector->names[WORKLOAD_CONTAINER] },
		{ "--pod [NAMESPACE/]NAME", "only this Kubernetes pod",
		  .strings = &selector->names[WORKLOAD_POD] },
		{ "--unit NAME", "only this systemd unit or slice",
		  .strings = &selector->names[WORKLOAD_UNIT] },
		{}
	};

	return static_copy(args);
}

bool selector_has_names(const struct selector *selector)
{
	for (enum workload_kind kind = 0; kind < NR_WORKLOAD_KINDS; kind++)
		if (selector->names[kind].count)
			return true;
	return false;
}

/* --unit also accepts a slice. A slice inside a unit belongs to a nested systemd. */
static bool is_in_slice(const char *cgroup, const char *slice)
{
	const char *at = strstr(slice, ".slice") ? strstr(cgroup, slice) : NULL;
	struct cgroup_parts parts;

	if (!at || at == cgroup || at[-1] != '/' || !strchr("/ ", at[strlen(slice)]))
		return false;
	cgroup_parse(cgroup, &parts);
	return !*parts.slice || at < cgroup + strlen(parts.slice);
}

static bool matches_kind(const struct selector *selector, enum workload_kind kind,
			 const char *cgroup)
{
	const struct strlist *names = &selector->names[kind];
	const struct strlist *full_names = &selector->full_names[kind];
	const struct workload *workload;

	if (!names->count)
		return true;
	for (size_t i = 0; kind == WORKLOAD_UNIT && i < names->count; i++)
		if (is_in_slice(cgroup, names->at[i]))
			return true;
	workload = workload_of(cgroup);
	if (!full_names->count)
		return strlist_has(names, workload->names[kind]);
	return strlist_has(full_names, workload->full_names[kind]) ||
	       (kind == WORKLOAD_CONTAINER && strlist_has(full_names, workload->id));
}

/* Applies --cgroup, and the filters of the kinds from @first on. */
static bool matches_from(const struct selector *selector, enum workload_kind first,
			 const char *cgroup)
{
	bool matches = !selector->cgroups.count;

	for (size_t i = 0; i < selector->cgroups.count && !matches; i++)
		matches = cgroup_within(cgroup, selector->cgroups.at[i]);
	for (enum workload_kind kind = first; kind < NR_WORKLOAD_KINDS && matches; kind++)
		matches = matches_kind(selector, kind, cgroup);
	return matches;
}

bool selector_matches(const struct selector *selector, const char *cgroup)
{
	return matches_from(selector, 0, cgroup);
}

void selector_resolve_cgroups(struct selector *selector)
{
	for (size_t i = 0; i < selector->cgroups.count; i++) {
		char *given __autofree = selector->cgroups.at[i];

		selector->cgroups.at[i] = cgroup_name(given);
	}
}

/* The workloads that one argument can mean. */
struct candidates {
	struct strlist labels;		/* for error messages */
	char *name, *full_name;		/* of the first one */
};

struct name_search {
	struct strlist all_labels;
	struct candidates by_name, by_id;
};

static void add_candidate(struct candidates *candidates, const char *label, const char *name,
			  const char *full_name)
{
	strlist_take(&candidates->labels, xstrdup(label));
	if (!candidates->name) {
		candidates->name = xstrdup(name);
		candidates->full_name = xstrdup(full_name);
	}
}

static void consider(struct name_search *search, enum workload_kind kind, const char *word,
		     const char *cgroup)
{
	const struct workload *workload = workload_of(cgroup);
	const char *name = workload->names[kind], *pod = workload->names[WORKLOAD_POD];
	const char *full_name = workload->full_names[kind];
	char *label;

	if (kind == WORKLOAD_UNIT && is_in_slice(cgroup, word)) {
		name = word;
		full_name = word;
	}
	if (!name)
		return;
	label = kind == WORKLOAD_CONTAINER && pod ? xasprintf("%s of %s", name, pod) :
						    xstrdup(name);
	strlist_take(&search->all_labels, label);
	/* A pod can be given without its namespace. */
	if (workload_is_called(full_name, word) ||
	    (kind == WORKLOAD_POD && strchr(name, '/') &&
	     workload_is_called(strchr(full_name, '/') + 1, word))) {
		add_candidate(&search->by_name, kind == WORKLOAD_UNIT || !pod ? full_name : label,
			      name, full_name);
	} else if (kind == WORKLOAD_CONTAINER && !strncmp(workload->id, word, strlen(word))) {
		label = xasprintf("%.*s (%s)", SHORT_ID_LENGTH, workload->id, label);
		add_candidate(&search->by_id, label, workload->id, workload->id);
		free(label);
	}
}

/* Returns the name that @word means, for the caller to free. A name wins over an ID prefix. */
static char *resolve(struct selector *selector, enum workload_kind kind, const char *word,
		     const struct strlist *cgroups)
{
	struct name_search search = {};
	struct strlist *all = &search.all_labels;
	struct candidates *found;
	bool narrowed = false;

	for (size_t i = 0; i < cgroups->count; i++) {
		if (matches_from(selector, kind + 1, cgroups->at[i]))
			consider(&search, kind, word, cgroups->at[i]);
		else
			narrowed = true;
	}
	found = search.by_name.name ? &search.by_name : &search.by_id;
	strlist_sort(&found->labels);
	strlist_sort(all);
	if (!found->name)
		fail_usage("there is no %s %s%s; there %s%s", nouns[kind], word,
			   narrowed ? " in what the other options select" : "",
			   !all->count ? "is none" : all->count == 1 ? "is " : "are ",
			   strlist_join(all, CANDIDATES_SHOWN));
	if (found->labels.count > 1)
		fail_usage("--%s %s is ambiguous: %s; %s", nouns[kind], word,
			   strlist_join(&found->labels, CANDIDATES_SHOWN),
			   found == &search.by_id ? "give more of the ID" :
			   kind == WORKLOAD_CONTAINER ? "add --pod, or give NAME@MANAGER or an ID" :
							"give one of these names");
	strlist_take(&selector->full_names[kind], found->full_name);
	if (found != &search.by_id) {
		free(search.by_id.name);
		free(search.by_id.full_name);
	}
	strlist_free(&search.by_name.labels);
	strlist_free(&search.by_id.labels);
	strlist_free(all);
	return found->name;
}

static bool collect(struct cgroup_node *node, void *cgroups)
{
	strlist_take(cgroups, xstrdup(node->name));
	workload_queue_lookup(node->name);
	return true;
}

void selector_resolve_among(struct selector *selector, const struct strlist *cgroups)
{
	/* Units and pods come first, as they can tell apart containers that have the same name. */
	for (enum workload_kind kind = NR_WORKLOAD_KINDS; kind--;) {
		for (size_t i = 0; i < selector->names[kind].count; i++) {
			char **given = &selector->names[kind].at[i];
			const bool bare = kind == WORKLOAD_UNIT && !is_unit_name(*given) &&
					     !strstr(*given, MANAGER_SEPARATOR);
			char *word __autofree = xasprintf("%s%s", *given, bare ? ".service" : "");

			if (!**given)
				fail_usage("--%s needs the name of a %s", nouns[kind], nouns[kind]);
			free(*given);
			*given = resolve(selector, kind, word, cgroups);
		}
	}
}

void selector_resolve_names(struct selector *selector, const struct strlist *removed)
{
	struct strlist cgroups = {};

	if (!selector_has_names(selector) || workloads_are_recorded())
		return;
	cgroups_require_mount();
	cgroups_visit(NULL, collect, &cgroups);
	for (size_t i = 0; removed && i < removed->count; i++)
		collect(&(struct cgroup_node){ removed->at[i] }, &cgroups);
	selector_resolve_among(selector, &cgroups);
	strlist_free(&cgroups);
}

struct root_search {
	const struct selector *selector;
	struct strlist *roots;
};

static bool find_roots(struct cgroup_node *node, void *data)
{
	const struct root_search *search = data;

	if (!selector_matches(search->selector, node->name))
		return true;
	strlist_take(search->roots, xstrdup(node->name));
	return false;
}

void selector_roots(const struct selector *selector, struct strlist *roots)
{
	const struct strlist *given = &selector->cgroups;

	strlist_free(roots);
	if (selector_has_names(selector)) {
		cgroups_visit(NULL, find_roots, &(struct root_search){ selector, roots });
		return;
	}
	for (size_t i = 0; i < given->count; i++) {
		bool is_root = !strlist_has(roots, given->at[i]);

		for (size_t j = 0; j < given->count && is_root; j++)
			is_root = !cgroup_within(given->at[i], given->at[j]) ||
				 !strcmp(given->at[i], given->at[j]);
		if (is_root)
			strlist_take(roots, xstrdup(given->at[i]));
	}
}

void selector_free(struct selector *selector)
{
	strlist_free(&selector->cgroups);
	for (enum workload_kind kind = 0; kind < NR_WORKLOAD_KINDS; kind++) {
		strlist_free(&selector->names[kind]);
		strlist_free(&selector->full_names[kind]);
	}
}
