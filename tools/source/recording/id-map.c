// SPDX-License-Identifier: GPL-2.0
/*
 * Maps catalog rows to entities. A task, cgroup or file that changes has several rows with the same
 * key. After a reboot its key differs, and it is recognized by its name.
 */
#include "source/recording/replay.h"

enum { PATH_ROW = NR_ENTITY_KINDS };

/* What a row of the current chapter stands for. */
struct mapped_row {
	bool is_read;
	struct entity *entity;
	struct cgroup *cgroup;		/* of a task */
};

/* The entity that a key or a name stands for. */
struct alias {
	enum entity_kind kind;
	uint64_t id, chapter;
};

void id_map_turn_to(struct replay *replay, uint64_t chapter)
{
	struct hashmap kept = HASHMAP_OF(struct alias);

	if (chapter && chapter == replay->chapter)
		return;
	replay->chapter = chapter;
	hashmap_clear(&replay->chapter_rows);
	replay->chapter_rows.value_size = sizeof(struct mapped_row);
	collector_trim(&replay->collector, 0);
	for (size_t i = 0; chapter && i < replay->aliases.count; i++) {
		const struct alias *alias = hashmap_at(&replay->aliases, i);

		if (collector_find(&replay->collector, alias->kind, alias->id))
			*(struct alias *)hashmap_get(&kept, hashmap_key(&replay->aliases, i)) =
				*alias;
	}
	hashmap_clear(&replay->aliases);
	replay->aliases = kept;
}

/* @name, which may be NULL, goes together with @number. */
static struct entity *get_entity(struct replay *replay, enum entity_kind kind, uint64_t key,
				 const char *name, uint64_t number)
{
	const uint64_t by_key = fingerprint(kind, key);
	const uint64_t by_name = fingerprint(fingerprint_text(kind, name), number);
	const struct alias *known = hashmap_find(&replay->aliases, by_key);
	struct alias alias = { kind, key ?: 1, replay->chapter };

	if (!known && name) {
		known = hashmap_find(&replay->aliases, by_name);
		known = known && known->chapter != replay->chapter ? known : NULL;
	}
	alias.id = known ? known->id : alias.id;
	*(struct alias *)hashmap_get(&replay->aliases, by_key) = alias;
	if (name)
		*(struct alias *)hashmap_get(&replay->aliases, by_name) = alias;
	return collector_get(&replay->collector, kind, alias.id);
}

/* The result is valid until the next call. */
static struct mapped_row *mapped_row(struct replay *replay, unsigned int table, uint64_t id)
{
	return hashmap_get(&replay->chapter_rows, fingerprint(table, id));
}

static struct query *find_row(struct replay *replay, const char *sql, uint64_t id)
{
	struct query *query = db_query(&replay->db, sql, VALUES(NUMBER(id)));

	if (!query_next(query))
		fail("cannot read '%s': the recording is damaged: the name with the id %" PRIu64
		     " is missing",
		     replay->path, id);
	return query;
}

char *read_cgroup_name(struct query *query, int column)
{
	char *name = query_text(query, column), *texts[4];

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		texts[i] = query_text(query, column + 1 + i);
	if (name && *name == '/')
		workload_set_recorded(name, &(struct workload){ { texts[0], texts[2], texts[3] },
								texts[1] });
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
	return name;
}

struct cgroup *id_map_cgroup(struct replay *replay, uint64_t id)
{
	struct mapped_row *row = mapped_row(replay, ENTITY_CGROUP, id);
	struct query *query;
	char *name;

	if (!id || row->entity)
		return id ? &row->entity->cgroup : NULL;
	query = find_row(replay, "SELECT key, " CGROUP_COLUMNS " FROM cgroups c WHERE id = ?", id);
	name = read_cgroup_name(query, 1);
	row->entity = get_entity(replay, ENTITY_CGROUP, query_count(query, 0), name, 0);
	query_end(query);
	replace_text(&row->entity->cgroup.name, name);
	row->entity->cgroup.match = filter_cgroup(replay->collector.source.filter, name);
	return &row->entity->cgroup;
}

/* Frees @text. */
static uint32_t *read_ancestors(char *text)
{
	uint32_t *pids = xcalloc(PCT_LINEAGE, sizeof(*pids));
	char *at = text;

	for (size_t i = 0; at && *at && i < PCT_LINEAGE; i++)
		pids[i] = strtol(at, &at, 10);
	free(text);
	return pids;
}

static struct entity *read_task(struct replay *replay, struct query *query)
{
	struct entity *entity = get_entity(replay, ENTITY_TASK, query_count(query, 0), NULL, 0);
	struct task *task = &entity->task;

	task->pid = query_count(query, 1);
	replace_text(&task->command, query_text(query, 2) ?: "");
	replace_text(&task->cmdline, query_text(query, 3));
	entity->bytes = sizeof(*entity) + strlen(task->cmdline ?: "");
	/* An orphaned task keeps the ancestors that it had. */
	task->ancestors = task->ancestors ?: read_ancestors(query_text(query, 4));
	if (task->match != MATCH_YES)
		task->match = filter_task(replay->collector.source.filter, task);
	return entity;
}

void id_map_task(struct replay *replay, uint64_t id, struct key *key)
{
	struct mapped_row row = *mapped_row(replay, ENTITY_TASK, id);

	if (id && !row.is_read) {
		struct query *query = find_row(replay,
			"SELECT key, pid, command, cmdline, lineage, cgroup FROM tasks WHERE id = ?", id);

		row = (struct mapped_row){
			true, query_count(query, 0) ? read_task(replay, query) : NULL,
			id_map_cgroup(replay, query_count(query, 5)),
		};
		query_end(query);
		*mapped_row(replay, ENTITY_TASK, id) = row;
	}
	key->task = row.entity ? &row.entity->task : NULL;
	key->cgroup = row.cgroup;
}

void read_path(struct replay *replay, uint64_t id, struct file *file)
{
	/* An older recording lacks the last column. */
	enum { PATH = 3, MOUNT, FSTYPE, DEV, INO, FLAGS, INSIDE, CONTAINER_ID, LABEL };
	struct query *query = find_row(replay, "SELECT * FROM paths WHERE id = ?", id);
	struct file *base = file_base(file);
	char *name = query_text(query, PATH);

	replace_text(&file->fs->mount, query_text(query, MOUNT));
	replace_text(&file->fs->type, query_text(query, FSTYPE));
	base->dev = query_count(query, DEV);
	file->fs->dev = base->dev;
	base->ino = query_number(query, INO);
	base->flags = query_count(query, FLAGS);
	file->flags = base->flags;
	replace_text(&entity_of(file)->inside, query_text(query, INSIDE));
	replace_text(&entity_of(file)->container_id, query_text(query, CONTAINER_ID));
	replace_text(&file->label, query_text(query, LABEL));
	query_end(query);
	replace_text(&file->path, !name ? NULL : xasprintf("%s%s", name,
		     (file->flags & (PCT_DELETED | PCT_PSEUDO)) == PCT_DELETED ?
		     " (deleted)" : ""));
	collector_name_file(&replay->collector, file, name ?: "");
	free(name);
	file->match = replay_match_file(replay, file);
}

static struct entity *id_map_path(struct replay *replay, uint64_t id)
{
	struct entity *entity = mapped_row(replay, PATH_ROW, id)->entity, *base;
	struct query *query;
	uint64_t key, base_key;
	bool is_new;
	char *path;

	if (entity)
		return entity;
	query = find_row(replay, "SELECT key, base, path, ino FROM paths WHERE id = ?", id);
	key = query_count(query, 0);
	base_key = query_count(query, 1);
	path = query_text(query, 2);
	is_new = !hashmap_find(&replay->aliases, fingerprint(ENTITY_FILE, key));
	entity = get_entity(replay, ENTITY_FILE, key, path, query_count(query, 3));
	query_end(query);
	free(path);
	if (is_new && base_key != key && !entity->file.base && !entity->interval &&
	    !entity->links) {
		base = get_entity(replay, ENTITY_FILE, base_key, NULL, 0);
		if (!base->file.name)
			collector_name_file(&replay->collector, &base->file, xstrdup(""));
		if (base != entity && !base->file.base)
			collector_link(&entity->file, &base->file);
	}
	read_path(replay, id, &entity->file);
	if (!entity->file.path)
		entity->fs.upath = NULL;
	mapped_row(replay, PATH_ROW, id)->entity = entity;
	return entity;
}

struct file *id_map_file(struct replay *replay, uint64_t id)
{
	struct entity *entity = mapped_row(replay, ENTITY_FILE, id)->entity;
	struct query *query;
	struct file *base;

	if (!id || entity)
		return id ? &entity->file : NULL;
	query = find_row(replay,
			 "SELECT path, size, cached, dirty, writeback, mapped, " CGROUP_COLUMNS
			 " FROM files f LEFT JOIN cgroups c ON c.id = charged_to WHERE f.id = ?",
			 id);
	entity = id_map_path(replay, query_count(query, 0));
	base = file_base(&entity->file);
	base->size = query_number(query, 1);
	base->cached = pages_to_bytes(query_number(query, 2));
	base->dirty = pages_to_bytes(query_number(query, 3));
	base->writeback = pages_to_bytes(query_number(query, 4));
	entity->is_mapped = query_count(query, 5);
	replace_text(&base->charged_to, read_cgroup_name(query, 6));
	query_end(query);
	mapped_row(replay, ENTITY_FILE, id)->entity = entity;
	return &entity->file;
}
