// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "model/model.h"

/* Afterwards each glob either has no slash and is for one name, or is for a whole path. */
static void prepare_globs(struct strlist *globs, const char *option)
{
	for (size_t i = 0; i < globs->count; i++) {
		char *glob = globs->at[i];
		const char *start = strncmp(glob, "./", 2) ? glob : glob + 2;

		for (size_t length = strlen(start); length && start[length - 1] == '/'; length--)
			glob[start - glob + length - 1] = '\0';
		if (!*start)
			fail_usage("%s needs a name or a path", option);
		globs->at[i] = xasprintf("%s%s", strchr(start, '/') && *start != '/' ? "*/" : "",
					 start);
		free(glob);
	}
}

static const char *parse_range(char *text, struct extent *range)
{
	char *to = strchr(text, '-');
	const char *problem = NULL;

	if (!to)
		return "it must be FROM-TO, as 1M-2G, 1M- or -2G";
	*to++ = '\0';
	if (*text)
		problem = parse_size(text, &range->first);
	if (*to && !problem)
		problem = parse_size(to, &range->end);
	return problem ?: range->first >= range->end ? "it must end after it starts" : NULL;
}

void filter_prepare(struct filter *filter)
{
	char *copy __autofree = xstrdup(filter->range_text ?: "-");
	const char *problem = parse_range(copy, &filter->range);

	if (problem)
		fail_usage("--range '%s': %s", filter->range_text, problem);
	prepare_globs(&filter->include, "--include");
	prepare_globs(&filter->exclude, "--exclude");
	if (filter->with_children && !filter->pids.count)
		fail_usage("--children goes with -p");
}

bool filter_is_narrow(const struct filter *filter)
{
	return filter->only_deleted || filter_has_users(filter) || filter_has_globs(filter) ||
	       filter_has_range(filter) || filter->max_size != UINT64_MAX;
}

static bool matches_a_name(const char *glob, const char *names)
{
	char name[NAME_MAX * 4 + 1];

	while (*(names += strspn(names, "/"))) {
		const size_t length = strcspn(names, "/");

		*(char *)mempcpy(name, names, MIN(length, sizeof(name) - 1)) = '\0';
		if (!fnmatch(glob, name, 0))
			return true;
		names += length;
	}
	return false;
}

static bool any_matches(const struct strlist *globs, const char *path, const char *names)
{
	for (size_t i = 0; i < globs->count; i++)
		if (strchr(globs->at[i], '/') ? !fnmatch(globs->at[i], path, FNM_LEADING_DIR) :
						matches_a_name(globs->at[i], names))
			return true;
	return false;
}

bool filter_excludes(const struct filter *filter, const struct user_path *upath, const char *path)
{
	const char *below = upath ? path_below(path, upath->path) ?: path : path;

	return any_matches(&filter->exclude, path, *below ? below : basename(path));
}

bool filter_globs(const struct filter *filter, const struct user_path *upath, const char *path)
{
	if (!path)
		return !filter->include.count;
	/* The link that leads to it has matched. */
	if (upath && upath->is_linked && !strcmp(path, upath->path))
		return !filter_excludes(filter, upath, path);
	return (!filter->include.count || any_matches(&filter->include, path, basename(path))) &&
	       !filter_excludes(filter, upath, path);
}

enum match filter_task(const struct filter *filter, const struct task *task)
{
	bool matches = !filter->pids.count || pids_have(&filter->pids, task->pid);
	size_t count = 0;

	while (filter->with_children && task->ancestors && count < PCT_LINEAGE && task->ancestors[count])
		matches |= pids_have(&filter->pids, task->ancestors[count++]);
	return matches ? MATCH_YES : count == PCT_LINEAGE ? MATCH_UNKNOWN : MATCH_NO;
}

enum match filter_cgroup(const struct filter *filter, const char *name)
{
	char *bare;
	bool passes;

	if (!selector_is_set(&filter->selector))
		return MATCH_YES;
	if (!name || *name != '/')
		return MATCH_UNKNOWN;
	bare = xstrndup(name, cgroup_prefix(name, SIZE_MAX));
	passes = selector_matches(&filter->selector, bare);
	free(bare);
	return passes ? MATCH_YES : MATCH_NO;
}

/* "Other" may be anything, so it passes for certain only where nothing is filtered. */
static enum match match_other(bool is_filtered)
{
	return is_filtered ? MATCH_UNKNOWN : MATCH_YES;
}

enum match filter_row(const struct filter *filter, struct key *key)
{
	const enum match task = key->task ? key->task->match : match_other(filter->pids.count);
	const bool by_path = filter->paths.count && !is_total_only(key);
	const enum match file = key->file && by_path ? key->file->match : match_other(by_path);
	const enum match cgroup = key->cgroup ? key->cgroup->match : filter_cgroup(filter, NULL);
	unsigned int roles = cgroup == MATCH_YES ? ROLE_TASK : 0;

	if (key->cause &&
	    (key->charged ? key->charged->match : filter_cgroup(filter, NULL)) == MATCH_YES)
		roles |= ROLE_VICTIM;
	if (task == MATCH_NO || file == MATCH_NO || (cgroup == MATCH_NO && !roles) ||
	    (key->no_file && by_path))
		return MATCH_NO;
	if (task == MATCH_UNKNOWN || file == MATCH_UNKNOWN || !roles)
		return MATCH_UNKNOWN;
	key->roles &= roles;
	return key->roles ? MATCH_YES : MATCH_NO;
}
