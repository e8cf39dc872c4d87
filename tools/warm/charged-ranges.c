// SPDX-License-Identifier: GPL-2.0
#include "warm/job.h"

void charges_add(struct charges *charges, size_t file, struct extent pages, const char *cgroup)
{
	struct charge *last = charges->count ? &charges->at[charges->count - 1] : NULL;
	const bool is_same = last && !strcmp(last->cgroup ?: "", cgroup ?: "");

	if (is_same && last->file == file && last->pages.end >= pages.first) {
		last->pages.end = MAX(last->pages.end, pages.end);
		return;
	}
	cgroup = is_same ? last->cgroup : cgroup && *cgroup ? xstrdup(cgroup) : NULL;
	charges->at = grow(charges->at, charges->count, &charges->capacity, sizeof(*charges->at));
	charges->at[charges->count++] = (struct charge){ file, pages, cgroup };
}
