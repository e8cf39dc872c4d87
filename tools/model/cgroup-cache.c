// SPDX-License-Identifier: GPL-2.0
/*
 * The cache that is charged to groups of cgroups. It comes from memory.stat and not from the rows,
 * and a cgroup's figures there include those of the cgroups below it.
 */
#include "model/groups.h"

struct visit {
	struct groups *groups;
	struct hashmap caches;		/* of struct group_cache, by the hashes of their groups */
};

/* Otherwise each row is one cgroup, and has the figures of the kernel as they are. */
static bool merges_cgroups(const struct groups *groups)
{
	return groups->by != BY_CGROUP || groups->depth != SIZE_MAX || groups->view->rows == ROWS_CONTENTS;
}

static struct cgroup_cache read_cache(const struct groups *groups, const char *name)
{
	return groups->source->ops->cgroup_cache(groups->source, name);
}

static void move_figure(uint64_t *to, uint64_t *from, uint64_t bytes)
{
	add_known(to, bytes);
	/* The kernel's figures are not read atomically. */
	if (from && *from != UNKNOWN && bytes != UNKNOWN)
		*from -= MIN(bytes, *from);
}

static void move_figures(struct cgroup_cache *to, struct cgroup_cache *from,
			 struct cgroup_cache part)
{
	move_figure(&to->cached, from ? &from->cached : NULL, part.cached);
	move_figure(&to->dirty, from ? &from->dirty : NULL, part.dirty);
	move_figure(&to->writeback, from ? &from->writeback : NULL, part.writeback);
	move_figure(&to->slab, from ? &from->slab : NULL, part.slab);
	add_known(&to->max, part.max);
	add_known(&to->high, part.high);
	add_known(&to->low, part.low);
}

static struct group_cache *cache_at(struct visit *visit, uint64_t hash, const char *name)
{
	struct group_cache *cache = hashmap_get(&visit->caches, hash);

	cache->cgroup.name = cache->cgroup.name ?: xstrdup(name);
	return cache;
}

/* No page may count in two groups, so a child in another group is subtracted from its parent's. */
static bool visit_for_group(struct cgroup_node *node, void *data)
{
	const uint64_t above = node->parent ? node->parent->tag : 0;
	struct visit *visit = data;
	struct cgroup cgroup = { visit->groups->by == BY_CGROUP && visit->groups->depth == SIZE_MAX ?
				 cgroup_get_id(node->name) : 0, (char *)node->name };
	struct group_cache *cache, *parent;
	struct cgroup_cache figures;

	if (filter_cgroup(visit->groups->source->filter, node->name) != MATCH_YES)
		return true;
	node->tag = groups_hash(visit->groups, &(struct key){ .cgroup = &cgroup });
	if (node->tag == above)
		return true;
	figures = read_cache(visit->groups, node->name);
	/*
	 * It has no memory controller, or was just removed, so its pages are charged to an
	 * ancestor.
	 */
	if (figures.cached == UNKNOWN && above)
		return false;
	cache = cache_at(visit, node->tag, node->name);
	parent = above ? hashmap_find(&visit->caches, above) : NULL;
	move_figures(&cache->figures, parent ? &parent->figures : NULL, figures);
	return true;
}

static bool visit_for_leaf(struct cgroup_node *node, void *data)
{
	struct visit *visit = data;

	if (node->is_leaf && filter_cgroup(visit->groups->source->filter, node->name) == MATCH_YES)
		cache_at(visit, fingerprint_text(0, node->name), node->name)->figures =
			read_cache(visit->groups, node->name);
	return true;
}

/* Moves @cache to @group. */
static void attach(struct group *group, struct group_cache *cache)
{
	group->cache = memcpy(xcalloc(1, sizeof(*cache)), cache, sizeof(*cache));
	cache->cgroup.name = NULL;
}

void groups_add_cache(struct groups *groups)
{
	struct visit visit = { groups, HASHMAP_OF(struct group_cache) };
	struct source *source = groups->source;
	const bool shows_idle = source->has_whole_cgroups && !groups->focus.by;
	const bool merges = merges_cgroups(groups);

	if (merges || (shows_idle && groups->needs & NEED_IDLE_CGROUPS))
		source->ops->visit_cgroups(source, merges ? visit_for_group : visit_for_leaf,
					   &visit);
	for (size_t i = 0; i < groups_count(groups); i++) {
		const struct cgroup *cgroup = groups_key(groups, i).cgroup;
		const char *name = cgroup ? cgroup->name : NULL;
		struct group_cache *cache = hashmap_find(&visit.caches, merges ?
			hashmap_key(&groups->map, i) : fingerprint_text(0, name));

		attach(group_at(groups, i),
		       cache ?:
		       &(struct group_cache){ merges ? unknown_cache : read_cache(groups, name) });
	}
	/* What is left over did nothing in this interval, but may hold cache. */
	for (size_t i = 0; i < visit.caches.count; i++) {
		struct group_cache *cache = hashmap_at(&visit.caches, i);
		const bool has_slab = groups->needs & NEED_SLAB && cache->figures.slab != UNKNOWN;
		const uint64_t cached = cache->figures.cached ?: has_slab ? cache->figures.slab : 0;

		if (shows_idle && cache->cgroup.name && cached && (merges || cached != UNKNOWN))
			attach(hashmap_get(&groups->map, hashmap_key(&visit.caches, i)), cache);
		free(cache->cgroup.name);
	}
	hashmap_clear(&visit.caches);
}

struct charged {
	const char *name;
	struct cgroup_cache figures;
};

/* With the slash before every other byte, a cgroup comes just before those below it. */
static int compare_names(const void *first, const void *second)
{
	const char *a = ((const struct charged *)first)->name;
	const char *b = ((const struct charged *)second)->name;

	for (; *a && *a == *b; a++)
		b++;
	return (*a == '/' ? 1 : (unsigned char)*a * 2) - (*b == '/' ? 1 : (unsigned char)*b * 2);
}

/* A cgroup counts only if none above it does. */
static struct cgroup_cache add_topmost(struct charged *all, size_t count)
{
	const struct charged *root = NULL, *last = NULL;
	struct cgroup_cache sum = {};

	qsort(all, count, sizeof(*all), compare_names);
	/* In a cgroup namespace, that is the highest of /, /.., /../.. and so on. */
	for (const struct charged *at = all; at < all + count; at++)
		if (cgroup_within(root ? root->name : "/", at->name))
			root = at;
	for (const struct charged *at = all; at < all + count; at++) {
		if (at != root && ((root && cgroup_within(at->name, root->name)) ||
				   (last && cgroup_within(at->name, last->name))))
			continue;
		last = at;
		move_figures(&sum, NULL, at->figures);
	}
	return sum;
}

void groups_total_cache(const struct groups *groups, struct row *total)
{
	struct charged *known __autofree = xcalloc(groups_count(groups) + 1, sizeof(*known));
	struct cgroup_cache sum = {};
	size_t count = 0;

	for (size_t i = 0; i < groups_count(groups); i++) {
		const struct group_cache *cache = group_at(groups, i)->cache;

		if (!cache || cache->figures.cached == UNKNOWN)
			continue;
		known[count++] = (struct charged){ groups_key(groups, i).cgroup->name,
						   cache->figures };
		move_figures(&sum, NULL, cache->figures);
	}
	if (!merges_cgroups(groups))
		sum = add_topmost(known, count);
	/* A removed cgroup holds nothing. If no row has a figure, the total has none. */
	if (groups_count(groups) && !count)
		sum = unknown_cache;
	total->slab = sum.slab;
	if (groups->view->rows == ROWS_CONTENTS)
		return;
	total->cached = sum.cached;
	total->dirty = sum.dirty;
	total->writeback = sum.writeback;
}
