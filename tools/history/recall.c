// SPDX-License-Identifier: GPL-2.0
#include "history/recall.h"
#include "containers/containers.h"

struct recalled {
	UT_hash_handle hh;
	uint64_t key;
	union {
		struct {
			struct entity *entity, *cgroup;
		};
		struct {
			enum entity_kind kind;
			uint64_t id, chapter;
		};
	};
};

static struct recalled *find(struct recalled *table, uint64_t key)
{
	struct recalled *found;

	HASH_FIND_BYHASHVALUE(hh, table, &key, sizeof(key), hash_number(key), found);
	return found;
}

static struct recalled *add(struct recalled **table, uint64_t key)
{
	struct recalled *new = xcalloc(1, sizeof(*new));

	new->key = key;
	HASH_ADD_BYHASHVALUE(hh, *table, key, sizeof(key), hash_number(key), new);
	return new;
}

static void clear(struct recalled **table)
{
	struct recalled *at = *table, *next;

	HASH_CLEAR(hh, *table);
	for (; at; at = next) {
		next = at->hh.next;
		free(at);
	}
}

void recall_turn_to(struct recall *recall, uint64_t chapter)
{
	struct recalled *alias, *next;

	if (chapter == recall->chapter)
		return;
	recall->chapter = chapter;
	clear(&recall->rows);
	entities_trim(recall->entities, 0);
	HASH_ITER(hh, recall->aliases, alias, next) {
		if (!entities_find(recall->entities, alias->kind, alias->id)) {
			HASH_DEL(recall->aliases, alias);
			free(alias);
		}
	}
}

void recall_free(struct recall *recall)
{
	clear(&recall->rows);
	clear(&recall->aliases);
}

static void set_alias(struct recall *recall, uint64_t key, enum entity_kind kind, uint64_t id)
{
	struct recalled *alias = find(recall->aliases, key) ?: add(&recall->aliases, key);

	alias->kind = kind;
	alias->id = id;
	alias->chapter = recall->chapter;
}

/*
 * After a reboot, a thing has another key. Then it goes by its @name, which may be NULL, and
 * @number.
 */
static struct entity *meet(struct recall *recall, enum entity_kind kind, uint64_t key,
			   const char *name, uint64_t number)
{
	const uint64_t by_key = fingerprint(kind, key),
		       by_name = fingerprint(fingerprint_text(kind, name), number);
	const struct recalled *alias = find(recall->aliases, by_key);
	uint64_t id;

	if (!alias && name) {
		alias = find(recall->aliases, by_name);
		alias = alias && alias->chapter != recall->chapter ? alias : NULL;
	}
	id = alias ? alias->id : key ?: 1;
	set_alias(recall, by_key, kind, id);
	if (name)
		set_alias(recall, by_name, kind, id);
	return entities_meet(recall->entities, kind, id);
}

/* Takes @text over. */
static void replace(char **field, char *text)
{
	free(*field);
	*field = text;
}

static struct query *find_row(struct recall *recall, const char *sql, uint64_t id)
{
	struct query *query = db_query(recall->db, sql, VALUES(NUMBER(id)));

	if (!query_next(query))
		fail("cannot read '%s': it is damaged, as a name is missing", recall->db->path);
	return query;
}

struct entity *recall_cgroup(struct recall *recall, uint64_t id)
{
	struct recalled *row = find(recall->rows, fingerprint(ENTITY_CGROUP, id));
	struct entity *cgroup;
	struct query *query;
	char *name, *bare;

	if (!id || row)
		return id ? row->entity : NULL;
	query = find_row(recall, "SELECT key, " CGROUP_COLUMNS " FROM cgroups c WHERE id = ?", id);
	name = replay_cgroup(query, 1);
	cgroup = meet(recall, ENTITY_CGROUP, query_count(query, 0), name, 0);
	query_end(query);
	replace(&cgroup->name, name);
	cgroup->bytes = sizeof(*cgroup) + strlen(name ?: "");
	bare = xasprintf("%.*s", name && *name ? (int)cgroup_prefix(name, SIZE_MAX) : 0,
			 name ?: "");
	cgroup->placement = filter_cgroup(recall->entities->filter, bare);
	free(bare);
	add(&recall->rows, fingerprint(ENTITY_CGROUP, id))->entity = cgroup;
	return cgroup;
}

uint64_t recall_cgroup_id(const struct recall *recall, uint64_t key)
{
	const struct recalled *alias = find(recall->aliases, fingerprint(ENTITY_CGROUP, key));

	return alias ? alias->id : key;
}

/* Frees @lineage. */
static enum placement place_process(const struct filter *filter, pid_t pid, char *lineage)
{
	bool is_inside = !filter->pids.count || pids_have(&filter->pids, pid);
	char *at = lineage;
	size_t count = 0;
	long ancestor;

	for (; filter->with_children && at && (ancestor = strtol(at, &at, 10)); count++)
		is_inside |= pids_have(&filter->pids, ancestor);
	free(lineage);
	return is_inside ? PLACED_INSIDE : count == PCT_LINEAGE ? PLACED_UNKNOWN : PLACED_OUTSIDE;
}

static struct entity *read_process(struct recall *recall, struct query *query)
{
	struct entity *process = meet(recall, ENTITY_PROCESS, query_count(query, 0), NULL, 0);
	enum placement placement;

	process->pid = query_count(query, 1);
	replace(&process->name, query_text(query, 2) ?: xstrdup(""));
	replace(&process->detail, query_text(query, 3));
	process->bytes = sizeof(*process) + strlen(process->detail ?: "");
	placement = place_process(recall->entities->filter, process->pid, query_text(query, 4));
	/* One that has lost its parent still counts. */
	if (process->placement != PLACED_INSIDE)
		process->placement = placement;
	return process;
}

void recall_task(struct recall *recall, uint64_t id, struct usage_key *key)
{
	struct recalled *row = find(recall->rows, fingerprint(ENTITY_PROCESS, id));

	if (id && !row) {
		struct query *query =
			find_row(recall,
				 "SELECT key, pid, command, cmdline, lineage, cgroup FROM tasks\n"
				 "WHERE id = ?",
				 id);

		row = add(&recall->rows, fingerprint(ENTITY_PROCESS, id));
		row->entity = query_count(query, 0) ? read_process(recall, query) : NULL;
		row->cgroup = recall_cgroup(recall, query_count(query, 5));
		query_end(query);
	}
	key->process = row ? row->entity : NULL;
	key->cgroup = row ? row->cgroup : NULL;
}

static enum placement place_file(const struct filter *filter, const struct entity *file,
				 const char *path)
{
	enum placement placement = filter->nr_paths ? PLACED_OUTSIDE : PLACED_INSIDE;

	for (size_t i = 0; i < filter->nr_paths && placement != PLACED_INSIDE; i++)
		placement =
			replay_place(filter->paths[i].path, path, file->past->mount, file->flags) ?:
				placement;
	return placement;
}

static void weigh(struct recall *recall, struct entity *file)
{
	recall->entities->file_bytes -= file->bytes;
	file->bytes = sizeof(*file) + 2 * strlen(file->raw_name ?: "");
	recall->entities->file_bytes += file->bytes;
}

static struct entity *read_path(struct recall *recall, uint64_t id)
{
	struct query *query = find_row(recall,
				       "SELECT key, base, path, mount, dev, ino, flags, inside,\n"
				       "container_id FROM paths WHERE id = ?",
				       id);
	const uint64_t key = query_count(query, 0), base_key = query_count(query, 1);
	char *path = query_text(query, 2);
	const bool is_new = !find(recall->aliases, fingerprint(ENTITY_FILE, key));
	struct entity *file = meet(recall, ENTITY_FILE, key, path, query_count(query, 5)), *base;

	if (is_new && base_key != key && !file->base && !file->holders) {
		base = meet(recall, ENTITY_FILE, base_key, NULL, 0);
		file->base = base != file && !base->base ? base : NULL;
		base->holders += !!file->base;
		weigh(recall, base);
	}
	base = file_base(file);
	base->dev = query_count(query, 4);
	base->ino = query_count(query, 5);
	base->flags = query_count(query, 6);
	file->flags = base->flags;
	past_file_free(file->past);
	file->past = xcalloc(1, sizeof(*file->past));
	*file->past = (struct past_file){ query_text(query, 3), query_text(query, 7), query_text(query, 8) };
	query_end(query);

	file->placement = place_file(recall->entities->filter, file, path);
	replace(&file->name,
		!path ? NULL :
			xasprintf("%s%s", path,
				  (file->flags & (PCT_DELETED | PCT_PSEUDO)) == PCT_DELETED ?
					  " (deleted)" :
					  ""));
	replace(&file->raw_name, path ?: xstrdup(""));
	weigh(recall, file);
	return file;
}

static uint64_t bytes_of(uint64_t pages)
{
	return pages == UNKNOWN ? UNKNOWN : pages * page_size();
}

struct entity *recall_file(struct recall *recall, uint64_t id)
{
	struct recalled *row = find(recall->rows, fingerprint(ENTITY_FILE, id)), *path;
	struct query *query;
	struct entity *base;
	uint64_t path_key;

	if (!id || row)
		return id ? row->entity : NULL;
	query = find_row(recall,
			 "SELECT path, size, cached, dirty, writeback, mapped, " CGROUP_COLUMNS "\n"
			 "FROM files f LEFT JOIN cgroups c ON c.id = charged_to WHERE f.id = ?",
			 id);
	path_key = fingerprint(NR_ENTITY_KINDS, query_count(query, 0));
	path = find(recall->rows, path_key);
	if (!path) {
		path = add(&recall->rows, path_key);
		path->entity = read_path(recall, query_count(query, 0));
	}
	base = file_base(path->entity);
	base->size = query_number(query, 1);
	base->cached = bytes_of(query_number(query, 2));
	base->dirty = bytes_of(query_number(query, 3));
	base->writeback = bytes_of(query_number(query, 4));
	path->entity->mapped = query_count(query, 5);
	replace(&base->charged_to, replay_cgroup(query, 6));
	query_end(query);
	add(&recall->rows, fingerprint(ENTITY_FILE, id))->entity = path->entity;
	return path->entity;
}
