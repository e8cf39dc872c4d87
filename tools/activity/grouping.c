// SPDX-License-Identifier: GPL-2.0
#include "activity/grouping.h"
#include "activity/usages.h"
#include "containers/containers.h"

struct grouping {
	struct activity *activity;
	enum group_by by;
	size_t depth;
	uint64_t mark;
};

static bool is_same(const char *text, const char *other, size_t length)
{
	return text && other ? !strncmp(text, other, length) && !text[length] : text == other;
}

/* Of the first @length bytes of @name. It and @pod may be NULL. */
static struct entity *find_group(const struct grouping *grouping, const char *name, size_t length,
				 const char *pod)
{
	struct entities *entities = &grouping->activity->entities;
	unsigned int high, low;
	struct entity *group;
	uint64_t id;

	HASH_VALUE(name ?: "", length, high);
	HASH_VALUE(pod ?: "", strlen(pod ?: ""), low);
	for (id = ((uint64_t)high << 32 | low) + grouping->by;; id += 1ULL << 8) {
		group = id ? entities_meet(entities, ENTITY_GROUP, id) : NULL;
		if (group && !group->by) {
			group->by = grouping->by;
			group->name = name ? xasprintf("%.*s", (int)length, name) : NULL;
			group->detail = pod ? xstrdup(pod) : NULL;
		}
		if (group && group->by == grouping->by && is_same(group->name, name, length) &&
		    is_same(group->detail, pod, strlen(pod ?: "")))
			return group;
	}
}

/* Its figures start from zero. */
static struct entity *take_group(const struct grouping *grouping, struct entity *group)
{
	if (!first_sight(group, grouping->mark))
		return group;
	group->cached = 0;
	group->dirty = 0;
	group->writeback = 0;
	group->size = 0;
	extras_add(&grouping->activity->finished, group);
	return group;
}

static struct entity *group_of_cgroup(const struct grouping *grouping, const char *cgroup)
{
	const struct workload *workload;
	const char *name;

	if (grouping->by == GROUP_ANCESTOR)
		return find_group(grouping, cgroup, cgroup_prefix(cgroup, grouping->depth), NULL);
	workload = workload_of(cgroup);
	name = workload->names[grouping->by - GROUP_CONTAINER];
	return find_group(grouping, name, strlen(name ?: ""),
			  name && grouping->by == GROUP_CONTAINER ? workload->names[WORKLOAD_POD] : NULL);
}

static void join_cgroup(const struct grouping *grouping, struct entity *cgroup)
{
	if (cgroup && first_sight(cgroup, grouping->mark))
		cgroup->group = cgroup->name ? take_group(grouping, group_of_cgroup(grouping, cgroup->name)) :
					       NULL;
}

static void move_figure(uint64_t *to, uint64_t *from, uint64_t bytes)
{
	add_known(to, bytes);
	/* The kernel's figures are not of one instant. */
	if (from && *from != UNKNOWN && bytes != UNKNOWN)
		*from -= MIN(bytes, *from);
}

/* A cgroup's figures include those below it, so they move on wherever another group begins. */
static bool charge_group(struct cgroup_node *node, void *data)
{
	const struct grouping *grouping = data;
	struct entity *group, *above = node->parent ? node->parent->mark : NULL;
	struct cgroup_cache cache;

	if (!selector_matches(&grouping->activity->filter.selector, node->name))
		return true;
	group = group_of_cgroup(grouping, node->name);
	node->mark = group;
	if (group == above)
		return true;
	cache = source_cache(&grouping->activity->cgroups, node->name);
	/* It has no memory controller, or has just gone: its pages are further up. */
	if (cache.cached == UNKNOWN && above) {
		node->mark = above;
		return false;
	}
	take_group(grouping, group)->tally = true;
	move_figure(&group->cached, above ? &above->cached : NULL, cache.cached);
	move_figure(&group->dirty, above ? &above->dirty : NULL, cache.dirty);
	move_figure(&group->writeback, above ? &above->writeback : NULL, cache.writeback);
	return true;
}

static void group_cgroups(struct grouping *grouping, bool figures)
{
	struct interval *interval = &grouping->activity->finished;

	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		join_cgroup(grouping, usage->key.cgroup);
		join_cgroup(grouping, usage->key.charged);
	}
	if (figures)
		source_visit(&grouping->activity->cgroups, charge_group, grouping);
	for (size_t i = 0; i < interval->nr_extras; i++) {
		struct entity *group = interval->extras[i];

		if (!group->tally) {
			group->cached = UNKNOWN;
			group->dirty = UNKNOWN;
			group->writeback = UNKNOWN;
		}
		group->shown_idle = group->tally && group->cached &&
				    counts_whole_cgroups(grouping->activity);
	}
}

/* The length of the directory that @path is in, up to @depth levels below its first @top bytes. */
static size_t directory_length(const char *path, size_t top, size_t depth)
{
	const char *last = strrchr(path, '/'), *at = path + top;

	if (at > last)
		return last == path ? 1 : last - path;
	for (; depth && at < last; depth--)
		at = strchr(at + 1, '/');
	return at == path ? 1 : at - path;
}

static size_t top_length(const struct filter *filter, const char *path)
{
	for (size_t i = 0; i < filter->nr_paths; i++) {
		const char *rest = filter->paths[i].count ? path_below(path, filter->paths[i].at->target) : NULL;

		if (rest)
			return rest - path;
	}
	return strchr(path, '/') - path;
}

static struct entity *group_of_file(const struct grouping *grouping, struct entity *file)
{
	struct activity *activity = grouping->activity;
	const unsigned int flags = file_base(file)->flags;
	const char *name;

	entities_name_file(&activity->entities, file);
	name = file->name ?: file_base(file)->name;
	if (flags & PCT_PSEUDO && flags & PCT_SHMEM)
		name = "[shared memory]";
	else if (flags & PCT_BDEV)
		name = "[block devices]";
	else if (grouping->by == GROUP_MOUNT)
		name = file->past ? file->past->mount ?: "[unnamed files]" :
				    filesystem_path(file->name_dev, NULL);
	else if (!name || file->flags & PCT_CUT)
		name = "[unnamed files]";
	else if (!(flags & (PCT_PSEUDO | PCT_METADATA)) && strchr(name, '/'))
		return find_group(grouping, name,
				  directory_length(name, top_length(&activity->filter, name), grouping->depth),
				  NULL);
	return find_group(grouping, name, strlen(name), NULL);
}

static void group_files(const struct grouping *grouping)
{
	const struct interval *interval = &grouping->activity->finished;
	const uint64_t counted = new_mark();

	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		struct entity *file = usage->key.file;

		if (file && first_sight(file, grouping->mark))
			file->group = take_group(grouping, group_of_file(grouping, file));
	}
	/* A file that has names in two groups is cached once. */
	for (const struct usage *usage = interval->usages; usage; usage = usage->hh.next) {
		struct entity *base = file_base(usage->key.file), *group = base ? usage->key.file->group : NULL;

		if (!base || !(usage->key.roles & ROLE_DOER) || !first_sight(base, counted))
			continue;
		add_known(&group->cached, base->cached);
		add_known(&group->dirty, base->dirty);
		add_known(&group->writeback, base->writeback);
		add_known(&group->size, base->flags & PCT_BDEV ? base->cached : base->size);
	}
}

void activity_learn_groups(struct activity *activity, enum group_by by, size_t depth, bool figures)
{
	struct grouping grouping = { activity, by, depth, new_mark() };

	extras_clear(&activity->finished);
	if (by >= GROUP_DIR)
		group_files(&grouping);
	else
		group_cgroups(&grouping, figures);
}
