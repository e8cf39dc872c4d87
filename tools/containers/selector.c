// SPDX-License-Identifier: GPL-2.0
#include "containers/containers.h"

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
	static struct arg kept[ARRAY_SIZE(args)];

	return memcpy(kept, args, sizeof(args));
}

bool selector_has_names(const struct selector *selector)
{
	for (enum workload_kind kind = 0; kind < NR_WORKLOAD_KINDS; kind++)
		if (selector->names[kind].count)
			return true;
	return false;
}

/* A slice is no cgroup's unit, but holds units. One inside a unit is another systemd's. */
static bool is_in_slice(const char *cgroup, const char *slice)
{
	const char *at = strstr(slice, ".slice") ? strstr(cgroup, slice) : NULL;
	struct cgroup_parts parts;

	if (!at || at == cgroup || at[-1] != '/' || !strchr("/ ", at[strlen(slice)]))
		return false;
	cgroup_parse(cgroup, &parts);
	return !*parts.slice || at < cgroup + strlen(parts.slice);
}

static bool passes_kind(const struct selector *selector, enum workload_kind kind, const char *cgroup)
{
	const struct strlist *names = &selector->names[kind], *full_names = &selector->full_names[kind];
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

/* By the paths, and by the kinds from @first on. */
static bool passes_from(const struct selector *selector, enum workload_kind first, const char *cgroup)
{
	bool passes = !selector->cgroups.count;

	for (size_t i = 0; i < selector->cgroups.count && !passes; i++)
		passes = cgroup_within(cgroup, selector->cgroups.at[i]);
	for (enum workload_kind kind = first; kind < NR_WORKLOAD_KINDS && passes; kind++)
		passes = passes_kind(selector, kind, cgroup);
	return passes;
}

bool selector_matches(const struct selector *selector, const char *cgroup)
{
	return passes_from(selector, 0, cgroup);
}

void selector_resolve_cgroups(struct selector *selector)
{
	for (size_t i = 0; i < selector->cgroups.count; i++) {
		char *given = selector->cgroups.at[i];

		selector->cgroups.at[i] = cgroup_name(given);
		free(given);
	}
}

struct candidates {
	struct strlist labels;		/* as the user is told of them */
	struct strlist names, full_names;	/* what the word becomes, if there is just one label */
};

/* What one word may mean. */
struct meanings {
	struct strlist all;
	struct candidates named, by_id;
};

static void add_candidate(struct candidates *candidates, const char *label, const char *name,
			  const char *full_name)
{
	strlist_take(&candidates->labels, xstrdup(label));
	strlist_take(&candidates->names, xstrdup(name));
	strlist_take(&candidates->full_names, xstrdup(full_name));
}

static void candidates_free(struct candidates *candidates)
{
	strlist_free(&candidates->labels);
	strlist_free(&candidates->names);
	strlist_free(&candidates->full_names);
}

static void consider(struct meanings *meanings, enum workload_kind kind, const char *word,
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
	label = kind == WORKLOAD_CONTAINER && pod ? xasprintf("%s of %s", name, pod) : xstrdup(name);
	strlist_take(&meanings->all, label);
	if (workload_is_called(full_name, word) ||
	    (kind == WORKLOAD_POD && strchr(name, '/') &&
	     workload_is_called(strchr(full_name, '/') + 1, word))) {
		add_candidate(&meanings->named, kind == WORKLOAD_UNIT || !pod ? full_name : label, name,
			      full_name);
	} else if (kind == WORKLOAD_CONTAINER && !strncmp(workload->id, word, strlen(word))) {
		label = xasprintf("%.*s (%s)", SHORT_ID_LENGTH, workload->id, label);
		add_candidate(&meanings->by_id, label, workload->id, workload->id);
		free(label);
	}
}

/* A name goes before the start of an id. The caller frees the result. */
static char *resolve(struct selector *selector, enum workload_kind kind, const char *word,
		     const struct strlist *cgroups)
{
	struct meanings meanings = {};
	struct candidates *found;
	bool narrowed = false;
	char *name;

	for (size_t i = 0; i < cgroups->count; i++) {
		if (passes_from(selector, kind + 1, cgroups->at[i]))
			consider(&meanings, kind, word, cgroups->at[i]);
		else
			narrowed = true;
	}
	found = meanings.named.labels.count ? &meanings.named : &meanings.by_id;
	strlist_sort(&found->labels);
	strlist_sort(&meanings.all);
	if (!found->labels.count)
		fail_usage("there is no %s %s%s; there %s%s", nouns[kind], word,
			   narrowed ? " in what the other options select" : "",
			   !meanings.all.count ? "is none" : meanings.all.count == 1 ? "is " : "are ",
			   strlist_join(&meanings.all, CANDIDATES_SHOWN));
	if (found->labels.count > 1)
		fail_usage("--%s %s is ambiguous: %s; %s", nouns[kind], word,
			   strlist_join(&found->labels, CANDIDATES_SHOWN),
			   found == &meanings.by_id ? "give more of the id" :
			   kind == WORKLOAD_CONTAINER ? "add --pod, or give NAME@MANAGER or an id" :
							"give one of these names");
	name = xstrdup(found->names.at[0]);
	strlist_take(&selector->full_names[kind], xstrdup(found->full_names.at[0]));
	strlist_free(&meanings.all);
	candidates_free(&meanings.named);
	candidates_free(&meanings.by_id);
	return name;
}

static bool collect(struct cgroup_node *node, void *cgroups)
{
	strlist_take(cgroups, xstrdup(node->name));
	workload_queue_lookup(node->name);
	return true;
}

void selector_resolve_among(struct selector *selector, const struct strlist *cgroups)
{
	/* The widest first, as that tells apart the containers of one name. */
	for (enum workload_kind kind = NR_WORKLOAD_KINDS; kind--;) {
		for (size_t i = 0; i < selector->names[kind].count; i++) {
			char **given = &selector->names[kind].at[i];
			char *word = xasprintf("%s%s", *given,
					       kind == WORKLOAD_UNIT && !is_unit_name(*given) &&
					       !strstr(*given, MANAGER_SEPARATOR) ? ".service" : "");

			if (!**given)
				fail_usage("--%s needs the name of a %s", nouns[kind], nouns[kind]);
			free(*given);
			*given = resolve(selector, kind, word, cgroups);
			free(word);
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

struct top_search {
	const struct selector *selector;
	struct strlist *tops;
};

static bool find_tops(struct cgroup_node *node, void *data)
{
	const struct top_search *search = data;

	if (!selector_matches(search->selector, node->name))
		return true;
	strlist_take(search->tops, xstrdup(node->name));
	return false;
}

void selector_roots(const struct selector *selector, struct strlist *tops)
{
	const struct strlist *given = &selector->cgroups;

	strlist_free(tops);
	if (selector_has_names(selector)) {
		cgroups_visit(NULL, find_tops, &(struct top_search){ selector, tops });
		return;
	}
	for (size_t i = 0; i < given->count; i++) {
		bool is_top = !strlist_has(tops, given->at[i]);

		for (size_t j = 0; j < given->count && is_top; j++)
			is_top = !cgroup_within(given->at[i], given->at[j]) ||
				 !strcmp(given->at[i], given->at[j]);
		if (is_top)
			strlist_take(tops, xstrdup(given->at[i]));
	}
}

struct cgroup_cache cgroups_cache(const struct strlist *tops)
{
	struct cgroup_cache sum = {};

	for (size_t i = 0; i < tops->count; i++) {
		const struct cgroup_cache cache = cgroup_cache(tops->at[i]);

		add_known(&sum.cached, cache.cached);
		add_known(&sum.dirty, cache.dirty);
		add_known(&sum.writeback, cache.writeback);
		add_known(&sum.shmem, cache.shmem);
	}
	return sum;
}

void selector_free(struct selector *selector)
{
	strlist_free(&selector->cgroups);
	for (enum workload_kind kind = 0; kind < NR_WORKLOAD_KINDS; kind++) {
		strlist_free(&selector->names[kind]);
		strlist_free(&selector->full_names[kind]);
	}
}
