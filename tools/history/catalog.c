// SPDX-License-Identifier: GPL-2.0
#include <sys/utsname.h>

#include "activity/entities.h"
#include "history/catalog.h"
#include "containers/containers.h"

#define VALUES_MAX	16
#define CMDLINE_MAX	4096
#define DELETED		" (deleted)"
/* Those that a replay goes by. */
#define KEPT_FLAGS	(PCT_DELETED | PCT_CUT | PCT_PSEUDO | PCT_BDEV | PCT_METADATA | PCT_SHMEM)

/* The last row of a thing. */
struct listed {
	UT_hash_handle hh;
	uint64_t thing, content, id;
};

#define NEXT_ID(table, first)								\
	"SELECT max(coalesce((SELECT max(id) + 1 FROM " table "), 1), "			\
	"coalesce((SELECT " first " FROM chapters ORDER BY id DESC LIMIT 1), 1))"

void catalog_begin_chapter(struct catalog *catalog, uint64_t interval, const char *filter,
			   bool is_narrowed)
{
	static const char *const nexts[NR_CATALOG_TABLES] = {
		NEXT_ID("cgroups", "first_cgroup"), NEXT_ID("tasks", "first_task"),
		NEXT_ID("paths", "first_path"), NEXT_ID("files", "first_file"),
	};
	char *boot = read_file("/proc/sys/kernel/random/boot_id", 64, NULL);
	const uint64_t *next = catalog->next;
	struct utsname machine = {};

	catalog_end_chapter(catalog);
	catalog->chapter = interval;
	catalog->boot = fingerprint_text(0, boot);
	free(boot);
	for (enum catalog_table table = 0; table < NR_CATALOG_TABLES; table++)
		catalog->next[table] = db_run(catalog->db, nexts[table], NO_VALUES);
	uname(&machine);
	db_run(catalog->db, "INSERT INTO chapters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       VALUES(NUMBER(interval), TEXT(machine.nodename), TEXT(machine.release),
		      NUMBER(page_size()), TEXT(filter), NUMBER(is_narrowed),
		      NUMBER(next[CATALOG_CGROUPS]), NUMBER(next[CATALOG_TASKS]),
		      NUMBER(next[CATALOG_PATHS]), NUMBER(next[CATALOG_FILES])));
}

void catalog_end_chapter(struct catalog *catalog)
{
	struct listed *listed = catalog->listed, *next;

	HASH_CLEAR(hh, catalog->listed);
	for (; listed; listed = next) {
		next = listed->hh.next;
		free(listed);
	}
	catalog->chapter = 0;
	catalog->bytes = 0;
}

static uint64_t store(struct catalog *catalog, enum catalog_table table, uint64_t thing,
		      struct values given)
{
	const struct value *values = given.at;
	const size_t count = given.count;
	static const char *const inserts[NR_CATALOG_TABLES] = {
		"INSERT INTO cgroups VALUES (?, ?, ?, ?, ?, ?, ?)",
		"INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?)",
		"INSERT INTO paths VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		"INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	};
	struct value row[VALUES_MAX];
	struct listed *listed;
	uint64_t content = 0;

	thing = fingerprint(thing, table);
	for (size_t i = 0; i < count; i++)
		content = values[i].text ? fingerprint_text(content, values[i].text) :
					   fingerprint(content, values[i].number);
	HASH_FIND_BYHASHVALUE(hh, catalog->listed, &thing, sizeof(thing), hash_number(thing),
			      listed);
	if (listed && listed->content == content)
		return listed->id;
	if (!listed) {
		listed = xcalloc(1, sizeof(*listed));
		listed->thing = thing;
		HASH_ADD_BYHASHVALUE(hh, catalog->listed, thing, sizeof(thing), hash_number(thing),
				     listed);
	}
	listed->content = content;
	listed->id = catalog->next[table]++;
	row[0] = NUMBER(listed->id);
	memcpy(row + 1, values, count * sizeof(*values));
	db_run(catalog->db, inserts[table], (struct values){ row, count + 1 });
	for (size_t i = 0; i < count; i++)
		catalog->bytes += 4 + strlen(values[i].text ?: "");
	return listed->id;
}

/* As SQLite's numbers have a sign, and 0 is no key. */
static uint64_t key_of(const struct catalog *catalog, uint64_t id)
{
	return fingerprint(catalog->boot, id) >> 1 | 1;
}

uint64_t catalog_cgroup(struct catalog *catalog, uint64_t id, const char *name)
{
	const struct workload *workload = workload_of(name);
	const char *const *names = workload->names;

	if (!id && !name)
		return 0;
	return store(catalog, CATALOG_CGROUPS, id ?: fingerprint_text(0, name),
		     VALUES(ID(id ? key_of(catalog, id) : 0), TEXT(name),
			    TEXT(names[WORKLOAD_CONTAINER]), TEXT(workload->id),
			    TEXT(names[WORKLOAD_POD]), TEXT(names[WORKLOAD_UNIT])));
}

uint64_t catalog_task(struct catalog *catalog, const struct entity *process,
		      const struct entity *cgroup)
{
	const struct entity other = {};
	const uint64_t cgroup_row = catalog_entity(catalog, cgroup);
	char lineage[PCT_LINEAGE * NUMBER_MAX], cmdline[CMDLINE_MAX + 1], *end = lineage;

	if (!process && !cgroup)
		return 0;
	process = process ?: &other;
	for (size_t i = 0; process->lineage && i < PCT_LINEAGE && process->lineage[i]; i++)
		end = format_count(stpcpy(end, i ? " " : ""), process->lineage[i]);
	*end = '\0';
	snprintf(cmdline, sizeof(cmdline), "%s", process->detail ?: "");
	return store(catalog, CATALOG_TASKS, fingerprint(process->id, cgroup_row),
		     VALUES(ID(process->id ? key_of(catalog, process->id) : 0), ID(process->pid),
			    TEXT(process->name), TEXT(process->detail ? cmdline : NULL),
			    TEXT(lineage), ID(cgroup_row)));
}

uint64_t catalog_path(struct catalog *catalog, const struct path_facts *facts)
{
	return store(catalog, CATALOG_PATHS, facts->key,
		     VALUES(NUMBER(key_of(catalog, facts->key)),
			    NUMBER(key_of(catalog, facts->base)), TEXT(facts->path),
			    TEXT(facts->mount), TEXT(facts->fstype), NUMBER(facts->dev),
			    NUMBER(facts->ino), NUMBER(facts->flags & KEPT_FLAGS),
			    TEXT(facts->inside), TEXT(facts->container)));
}

static uint64_t pages_of(uint64_t bytes)
{
	return bytes == UNKNOWN ? UNKNOWN : bytes / page_size();
}

/* The caller frees it. */
static char *without_mark(const char *name)
{
	const size_t length = strlen(name), mark = strlen(DELETED);

	return xasprintf("%.*s",
			 (int)(length > mark && !strcmp(name + length - mark, DELETED) ?
				       length - mark :
				       length),
			 name);
}

static uint64_t store_path(struct catalog *catalog, struct entity *file, const char *user)
{
	const struct entity *base = file_base(file);
	const struct file_name raw = entity_file_name(file);
	const struct mount *mount = mount_for_name(file->name_dev, NULL);
	const char *name = file->name ?: base->name;
	const bool is_marked = name && base->flags & PCT_DELETED && !(base->flags & PCT_PSEUDO);
	char *path = is_marked ? without_mark(name) : NULL, *inside = path_in_container(user, &raw);
	char *container = inside ? xstrdup(workload_of(user)->id) : NULL;
	const uint64_t id =
		catalog_path(catalog,
			     &(struct path_facts){
				     .key = file->id,
				     .base = base->id,
				     .path = path ?: name,
				     .fstype = mount ? mount->fstype : NULL,
				     .mount = base->flags & (PCT_BDEV | PCT_PSEUDO) && !mount ?
						      NULL :
						      filesystem_path(file->name_dev, NULL),
				     .dev = base->dev,
				     .ino = base->ino,
				     .flags = (base->flags & ~PCT_CUT) | (file->flags & PCT_CUT),
				     .inside = inside,
				     .container = container,
			     });

	free(container);
	free(inside);
	free(path);
	return id;
}

uint64_t catalog_file(struct catalog *catalog, struct entity *file, const char *user, bool mapped)
{
	const struct entity *base = file_base(file);
	const uint64_t path = store_path(catalog, file, user);
	const uint64_t charged_to = catalog_cgroup(catalog, 0, base->charged_to);

	return store(catalog, CATALOG_FILES, file->id,
		     VALUES(NUMBER(path), NUMBER(base->size), NUMBER(pages_of(base->cached)),
			    NUMBER(pages_of(base->dirty)), NUMBER(pages_of(base->writeback)),
			    ID(charged_to), NUMBER(mapped)));
}
