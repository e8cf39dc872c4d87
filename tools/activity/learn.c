// SPDX-License-Identifier: GPL-2.0
#include "activity/learn.h"
#include "activity/usages.h"

/* Whether this is the interval's first question about @entity. */
static bool first_question(const struct activity *activity, struct entity *entity)
{
	uint64_t before = entity->asked_in;

	entity->asked_in = activity->finished.serial;
	return before != entity->asked_in;
}

void activity_wonder(struct activity *activity, struct file_questions *questions,
		     struct entity *file, bool size, bool pages)
{
	struct entity *base = file_base(file);

	if (!file || activity->entities.are_past)
		return;
	entities_name_file(&activity->entities, file);
	pages = pages && first_question(activity, base);
	/* The module sees the pages of a write before the file has grown by them. */
	if (pages || (size && base->grew)) {
		questions_add(questions, file, pages);
		base->grew &= !file->name;
	}
}

void activity_learn_file(struct activity *activity, struct entity *file, bool pages)
{
	struct file_questions questions = {};

	activity_wonder(activity, &questions, file, false, pages);
	questions_ask(&questions, &activity->channel);
}

void activity_learn_files(struct activity *activity, bool sizes, bool pages)
{
	struct file_questions questions = {};

	for (const struct usage *usage = activity->finished.usages; usage; usage = usage->hh.next)
		if (usage->key.file && (pages || file_base(usage->key.file)->grew))
			activity_wonder(activity, &questions, usage->key.file, sizes, pages);
	questions_ask(&questions, &activity->channel);
}

static void learn_figures(const struct activity *activity, struct entity *cgroup)
{
	struct cgroup_cache cache;

	if (!cgroup || !first_question(activity, cgroup))
		return;
	cache = source_cache(&activity->cgroups, cgroup->name);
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

	id = source_leaf(&activity->cgroups, node);
	if (id && !selector_matches(&activity->filter.selector, node->name))
		return true;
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
		source_visit(&activity->cgroups, add_if_idle, activity);
}
