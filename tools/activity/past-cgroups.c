// SPDX-License-Identifier: GPL-2.0
#include "activity/past-cgroups.h"
#include "lib/lib.h"

struct past_cgroup {
	UT_hash_handle hh;
	uint64_t id;
	struct cgroup_cache cache;
	/* Of the last visit. */
	struct cgroup_node node;
	bool is_entered, has_children;
	char name[];
};

static struct past_cgroup *find(const struct cgroup_source *source, const char *name, size_t length)
{
	struct past_cgroup *cgroup;

	HASH_FIND(hh, source->all, name, length, cgroup);
	return cgroup;
}

void source_tell(struct cgroup_source *source, const char *name, uint64_t id,
		 const struct cgroup_cache *cache)
{
	struct past_cgroup *cgroup = find(source, name, strlen(name));

	if (!cgroup) {
		cgroup = xcalloc(1, sizeof(*cgroup) + strlen(name) + 1);
		stpcpy(cgroup->name, name);
		HASH_ADD_STR(source->all, name, cgroup);
	}
	if (cache) {
		cgroup->id = id;
		cgroup->cache = *cache;
	} else {
		HASH_DEL(source->all, cgroup);
		free(cgroup);
	}
}

void source_forget(struct cgroup_source *source)
{
	while (source->all)
		source_tell(source, source->all->name, 0, NULL);
}

static struct past_cgroup *parent_of(const struct cgroup_source *source,
				     const struct past_cgroup *cgroup)
{
	const char *slash = strrchr(cgroup->name, '/');

	return slash && slash[1] ? find(source, cgroup->name, MAX(slash - cgroup->name, 1)) : NULL;
}

static int by_name(const struct past_cgroup *a, const struct past_cgroup *b)
{
	return strcmp(a->name, b->name);
}

void source_visit(struct cgroup_source *source, cgroup_visit_fn *visit, void *data)
{
	struct past_cgroup *cgroup, *parent;

	if (!source->is_past) {
		cgroups_visit(NULL, visit, data);
		return;
	}
	HASH_SORT(source->all, by_name);
	for (cgroup = source->all; cgroup; cgroup = cgroup->hh.next) {
		parent = parent_of(source, cgroup);
		cgroup->node = (struct cgroup_node){ .name = cgroup->name,
						     .parent = parent ? &parent->node : NULL };
		cgroup->has_children = false;
		if (parent)
			parent->has_children = true;
	}
	for (cgroup = source->all; cgroup; cgroup = cgroup->hh.next) {
		parent = parent_of(source, cgroup);
		cgroup->is_entered = (!parent || parent->is_entered) && visit(&cgroup->node, data);
	}
}

struct cgroup_cache source_cache(const struct cgroup_source *source, const char *name)
{
	const struct past_cgroup *cgroup = name ? find(source, name, strlen(name)) : NULL;

	if (!source->is_past)
		return cgroup_cache(name);
	return cgroup ? cgroup->cache : (struct cgroup_cache){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
}

uint64_t source_leaf(const struct cgroup_source *source, const struct cgroup_node *node)
{
	const struct past_cgroup *cgroup = find(source, node->name, strlen(node->name));

	if (source->is_past)
		return cgroup->has_children ? 0 : cgroup->id;
	return cgroup_is_leaf(node) ? cgroup_get_id(node->name) : 0;
}
