// SPDX-License-Identifier: GPL-2.0
/* What the cache held, from a snapshot in a recording. */
#include "source/recording/replay.h"

/* The key columns, as in tables.c. */
enum { ENTRY = 2, PATH, FILES, SIZE, SPAN, CGROUP };

/* A sum of small files has no names or sizes to filter by. */
static enum match match_entry(const struct filter *filter, const struct file *file)
{
	if ((filter->only_deleted && !(file->flags & PCT_DELETED)) ||
	    (filter->paths.count && file->flags & PCT_METADATA) || file->match == MATCH_NO)
		return MATCH_NO;
	if (file->files)
		return filter_has_globs(filter) || filter->max_size != UINT64_MAX ? MATCH_UNKNOWN :
										    file->match;
	return file->size <= filter->max_size &&
	       filter_globs(filter, file->fs->upath, *file->name ? file->name : NULL) ?
	       file->match :
											MATCH_NO;
}

static struct file *read_entry(struct replay *replay, struct query *query)
{
	struct file *file = &collector_get(&replay->collector, ENTITY_FILE,
					   query_count(query, ENTRY) + 1)->file;

	if (file->name)
		return file;
	read_path(replay, query_count(query, PATH), file);
	file->files = query_count(query, FILES);
	file->size = query_number(query, SIZE);
	file->span = pages_to_bytes(query_number(query, SPAN));
	file->cached = 0;
	file->match = match_entry(replay->collector.source.filter, file);
	if (!file->files)
		return file;
	replace_text(&file->path, xasprintf("[%ssmaller files of %s]",
					    file->flags & PCT_DELETED ? "deleted " : "",
					    file->fs->mount ?: "?"));
	file->flags |= PCT_PSEUDO;
	return file;
}

static void read_rows(struct replay *replay, uint64_t id)
{
	struct cgroup *not_charged = &collector_get(&replay->collector, ENTITY_CGROUP,
						    UINT64_MAX - 1)->cgroup;
	struct hashmap most = HASHMAP_OF(uint64_t);
	struct query *query;
	struct row row = {};

	not_charged->name = xstrdup(NOT_CHARGED);
	not_charged->match = selector_is_set(&replay->collector.source.filter->selector) ?
			     MATCH_NO : MATCH_YES;
	replay->selects[TABLE_HOLDINGS] = table_select(&replay->db, TABLE_HOLDINGS,
						       "interval = ? ORDER BY n");
	query = db_query(&replay->db, replay->selects[TABLE_HOLDINGS], VALUES(NUMBER(id)));
	while (query_next(query)) {
		struct cgroup *cgroup = id_map_cgroup(replay, query_count(query, CGROUP));
		struct file *file = read_entry(replay, query);
		uint64_t *bytes = hashmap_get(&most, file->id);

		row.key = (struct key){ .file = file, .cgroup = cgroup ?: not_charged,
					.roles = ROLE_TASK };
		table_read(query, TABLE_HOLDINGS, &row);
		add_known(&file->cached, row.cached);
		if (row.key.cgroup->match == MATCH_YES && row.cached > *bytes) {
			*bytes = row.cached;
			replace_text(&file->charged_to,
				     cgroup && cgroup->name ? xstrdup(cgroup->name) : NULL);
		}
		collector_add(&replay->collector, &row);
	}
	hashmap_clear(&most);
}

static uint64_t choose_snapshot(struct replay *replay, uint64_t first, uint64_t last)
{
	uint64_t id = UNKNOWN;

	if (!replay->since || replay->until)
		id = db_run(&replay->db, "SELECT max(interval) FROM snapshots WHERE interval <= ?",
			    VALUES(NUMBER(last)));
	if (id == UNKNOWN)
		id = db_run(&replay->db,
			    "SELECT coalesce((SELECT min(interval) FROM snapshots WHERE interval >= ?),\n"
			    "(SELECT max(interval) FROM snapshots))", VALUES(NUMBER(first)));
	if (id == UNKNOWN)
		fail("'%s' has no listing of the cache yet; the recorder makes one periodically",
		     replay->path);
	return id;
}

/* Returns its caveat, for the caller to free, or NULL. */
static char *read_head(struct replay *replay, uint64_t id)
{
	struct query *query = db_query(&replay->db,
		"SELECT time, kernel, swap_cache, walked, caveat FROM snapshots\n"
		"JOIN intervals ON id = interval WHERE id = ?", VALUES(NUMBER(id)));
	struct interval *running = &replay->collector.running;
	char *caveat = NULL;

	id_map_turn_to(replay, 0);
	while (query_next(query)) {
		running->time = query_count(query, 0);
		running->kernel = (struct kernel_cache){ query_count(query, 1),
							 query_count(query, 2), UNKNOWN };
		running->walked = query_count(query, 3) * page_size();
		caveat = query_text(query, 4);
	}
	return caveat;
}

/* The recorder does not store this name, but it follows from the path in the layer. */
static char *find_path_inside(struct source *source, struct file *file, const char *cgroup)
{
	return path_in_container(cgroup,
				 &(struct file_name){ .name = file->name, .flags = file->flags });
}

struct source *replay_contents(struct replay *replay, unsigned int needs)
{
	static const struct source_ops ops = { .path_inside = find_path_inside };
	struct collector *collector = &replay->collector;
	char size[NUMBER_MAX], when[TIMESTAMP_MAX], *caveat;
	uint64_t id, first, last;

	/* A snapshot is small, so its names are never evicted. */
	collector->table_size = SIZE_MAX / 8;
	collector->source.ops = &ops;
	collector->source.needs = needs;
	replay_open(replay);
	first = replay->timeline.at->id;
	last = replay->timeline.at[replay->timeline.count - 1].id;
	db_begin(&replay->db);
	id = choose_snapshot(replay, first, last);
	replay_choose_fields(replay, BIT(TABLE_HOLDINGS), id);
	caveat = read_head(replay, id);
	read_rows(replay, id);
	db_end(&replay->db);
	collector_finish(collector);

	if (id < first || id > last)
		note("that span has no listing of the cache, so this is the one of %s",
		     format_timestamp(when, collector->source.interval.time));
	if (caveat)
		incomplete("%s", caveat);
	if (collector->last_losses.unmatched.cached)
		incomplete("up to %s more may have been cached in files whose names were not recorded",
			   format_size(size, collector->last_losses.unmatched.cached));
	free(caveat);
	return &collector->source;
}
