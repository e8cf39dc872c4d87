// SPDX-License-Identifier: GPL-2.0
#include "activity/learn.h"
#include "activity/usages.h"
#include "sys/cgroup-tree.h"

/* Whether this is the interval's first question about @entity. */
static bool first_question(const struct activity *activity, struct entity *entity)
{
	uint64_t before = entity->asked_in;

	entity->asked_in = activity->finished.serial;
	return before != entity->asked_in;
}

void activity_learn_file(struct activity *activity, struct entity *file, bool pages)
{
	if (!file)
		return;
	entities_name_file(&activity->entities, file);
	if (pages && first_question(activity, file_base(file)))
		ask_file_pages(file, &activity->channel);
}

/* The module sees the pages of a write before the file has grown by them. */
void activity_learn_sizes(struct activity *activity)
{
	for (const struct usage *usage = activity->finished.usages; usage; usage = usage->hh.next) {
		struct entity *file = usage->key.file;

		if (!file || !file_base(file)->grew)
			continue;
		activity_learn_file(activity, file, false);
		ask_file_size(file, &activity->channel);
		file_base(file)->grew = !file->name;
	}
}

void activity_learn_pages(struct activity *activity)
{
	for (const struct usage *usage = activity->finished.usages; usage; usage = usage->hh.next)
		activity_learn_file(activity, usage->key.file, true);
}

static void learn_figures(const struct activity *activity, struct entity *cgroup)
{
	struct cgroup_cache cache;

	if (!cgroup || !first_question(activity, cgroup))
		return;
	cache = cgroup_cache(cgroup->name);
	cgroup->cached = cache.cached;
	cgroup->dirty = cache.dirty;
	cgroup->writeback = cache.writeback;
}

void activity_learn_cgroups(struct activity *activity)
{
	for (const struct usage *usage = activity->finished.usages; usage; usage = usage->hh.next) {
		learn_figures(activity, usage->key.cgroup);
		learn_figures(activity, usage->key.charged);
	}
}

static bool add_if_idle(struct cgroup_node *node, void *data)
{
	struct activity *activity = data;
	struct entity *cgroup;
	uint64_t id;

	if (!cgroup_is_leaf(node) || !selector_passes(&activity->filter.selector, node->name))
		return true;
	id = cgroup_number(node->name);
	cgroup = id ? entities_meet(&activity->entities, ENTITY_CGROUP, id) : NULL;
	if (!cgroup)
		return true;
	cgroup->name = cgroup->name ?: xstrdup(node->name);
	learn_figures(activity, cgroup);
	cgroup->shown_idle = cgroup->cached && cgroup->cached != UNKNOWN;
	extras_add(&activity->finished, cgroup);
	return true;
}

void activity_learn_idle_cgroups(struct activity *activity)
{
	extras_clear(&activity->finished);
	if (counts_whole_cgroups(activity))
		cgroups_visit(NULL, add_if_idle, activity);
}
