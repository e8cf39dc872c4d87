// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "lib/lib.h"
#include "listing/sieve.h"

/* Leaves a glob with no slash, or one for a whole path. */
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

void sieve_prepare(struct sieve *sieve, const char *range)
{
	char *copy = xstrdup(range ?: "-");
	const char *problem = parse_range(copy, &sieve->range);

	if (problem)
		fail_usage("--range '%s': %s", range, problem);
	free(copy);
	prepare_globs(&sieve->include, "--include");
	prepare_globs(&sieve->exclude, "--exclude");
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

bool sieve_excludes(const struct sieve *sieve, const struct user_path *place, const char *path)
{
	const char *below = place ? path_below(path, place->path) ?: path : path;

	return any_matches(&sieve->exclude, path, *below ? below : basename(path));
}

bool sieve_takes(const struct sieve *sieve, const struct user_path *place, const char *path)
{
	if (!path)
		return !sieve->include.count;
	/* The link that leads to it has matched. */
	if (place && place->is_linked && !strcmp(path, place->path))
		return !sieve_excludes(sieve, place, path);
	return (!sieve->include.count || any_matches(&sieve->include, path, basename(path))) &&
	       !sieve_excludes(sieve, place, path);
}
