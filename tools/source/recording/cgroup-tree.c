// SPDX-License-Identifier: GPL-2.0
/* A chapter has all cgroups at its start, and then only what has changed. */
#include "source/recording/replay.h"

enum { IS_GONE = 8, CACHED, DIRTY, WRITEBACK, MEMORY_MAX, MEMORY_HIGH, MEMORY_LOW };

struct recorded_cgroup {
	UT_hash_handle hh;
	struct cgroup_cache cache;
	/* Of the last visit. */
	struct cgroup_node node;
	bool is_entered;
	char name[];
};

static struct recorded_cgroup *find(const struct replay *replay, const char *name, size_t length)
{
	struct recorded_cgroup *cgroup;

	HASH_FIND(hh, replay->tree, name, length, cgroup);
	return cgroup;
}

/* A NULL @cache means that the cgroup was removed. */
static void set_cgroup(struct replay *replay, const char *name, const struct cgroup_cache *cache)
{
	struct recorded_cgroup *cgroup = find(replay, name, strlen(name));

	if (!cgroup) {
		cgroup = xcalloc(1, sizeof(*cgroup) + strlen(name) + 1);
		stpcpy(cgroup->name, name);
		HASH_ADD_STR(replay->tree, name, cgroup);
	}
	if (cache) {
		cgroup->cache = *cache;
	} else {
		HASH_DEL(replay->tree, cgroup);
		free(cgroup);
	}
}

void tree_load(struct replay *replay, uint64_t interval)
{
	struct query *query;

	if (replay->tree_chapter != replay->chapter || replay->tree_interval > interval) {
		while (replay->tree)
			set_cgroup(replay, replay->tree->name, NULL);
		replay->tree_chapter = replay->chapter;
		replay->tree_interval = replay->chapter - 1;
	}
	/*
	 * With max(), SQLite takes the other columns from the row that has the maximum. Version 1
	 * lacks the last three.
	 */
	query = db_query(&replay->db,
			 "SELECT " CGROUP_COLUMNS ", newest.*\n"
			 "FROM (SELECT max(interval) AS last, * FROM charges\n"
			 "      WHERE interval > ? AND interval <= ? GROUP BY cgroup) newest\n"
			 "JOIN cgroups c ON c.id = cgroup WHERE name LIKE '/%' ORDER BY last",
			 VALUES(NUMBER(replay->tree_interval), NUMBER(interval)));
	while (query_next(query)) {
		const struct cgroup_cache cache = {
			query_number(query, CACHED), query_number(query, DIRTY),
			query_number(query, WRITEBACK), query_number(query, MEMORY_MAX),
			query_number(query, MEMORY_HIGH), query_number(query, MEMORY_LOW),
			UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
		};
		char *name = read_cgroup_name(query, 0);

		set_cgroup(replay, name, query_count(query, IS_GONE) ? NULL : &cache);
		free(name);
	}
	replay->tree_interval = interval;
}

static struct recorded_cgroup *parent_of(const struct replay *replay, const char *name)
{
	const char *slash = strrchr(name, '/');

	return slash && slash[1] ? find(replay, name, MAX(slash - name, 1)) : NULL;
}

static int by_name(const struct recorded_cgroup *a, const struct recorded_cgroup *b)
{
	return strcmp(a->name, b->name);
}

void tree_visit(struct source *source, cgroup_visit_fn *visit, void *data)
{
	struct replay *replay = replay_of(source);
	struct recorded_cgroup *cgroup, *parent;

	HASH_SORT(replay->tree, by_name);
	for (cgroup = replay->tree; cgroup; cgroup = cgroup->hh.next) {
		parent = parent_of(replay, cgroup->name);
		cgroup->node = (struct cgroup_node){
			.name = cgroup->name, .parent = parent ? &parent->node : NULL,
			.is_leaf = true,
		};
		if (parent)
			parent->node.is_leaf = false;
	}
	for (cgroup = replay->tree; cgroup; cgroup = cgroup->hh.next) {
		parent = parent_of(replay, cgroup->name);
		cgroup->is_entered = (!parent || parent->is_entered) && visit(&cgroup->node, data);
	}
}

struct cgroup_cache tree_cache(struct source *source, const char *name)
{
	const struct recorded_cgroup *cgroup = name ? find(replay_of(source), name, strlen(name)) :
					       NULL;

	return cgroup ? cgroup->cache : unknown_cache;
}
