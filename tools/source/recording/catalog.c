// SPDX-License-Identifier: GPL-2.0
#include <sys/utsname.h>

#include "source/recording/recorder.h"

#define VALUES_MAX	16
#define CMDLINE_MAX	4096
#define DELETED		" (deleted)"
/* The file flags that a replay needs. */
#define KEPT_FLAGS	(PCT_DELETED | PCT_TRUNCATED | PCT_PSEUDO | PCT_BDEV | PCT_METADATA | PCT_SHMEM)

/* The latest stored row of a cgroup, task or file. */
struct last_row {
	uint64_t content, id;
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
	const uint64_t *next = catalog->next;
	struct utsname machine = {};

	catalog_end_chapter(catalog);
	catalog->chapter = interval;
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
	hashmap_clear(&catalog->last_rows);
	catalog->last_rows.value_size = sizeof(struct last_row);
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
		"INSERT INTO paths VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		"INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	};
	struct value row[VALUES_MAX];
	struct last_row *last;
	uint64_t content = 0;

	for (size_t i = 0; i < count; i++)
		content = values[i].text ? fingerprint_text(content, values[i].text) :
					   fingerprint(content, values[i].number);
	last = hashmap_get(&catalog->last_rows, fingerprint(thing, table));
	if (last->id && last->content == content)
		return last->id;
	last->content = content;
	last->id = catalog->next[table]++;
	row[0] = NUMBER(last->id);
	memcpy(row + 1, values, count * sizeof(*values));
	db_run(catalog->db, inserts[table], (struct values){ row, count + 1 });
	for (size_t i = 0; i < count; i++)
		catalog->bytes += 4 + strlen(values[i].text ?: "");
	return last->id;
}

/* SQLite's integers are signed, and 0 means no key. */
static uint64_t key_of(const struct catalog *catalog, uint64_t id)
{
	return fingerprint(catalog->boot, id) >> 1 | 1;
}

uint64_t catalog_cgroup(struct catalog *catalog, const struct cgroup *cgroup)
{
	const struct workload *workload;

	if (!cgroup || (!cgroup->id && !cgroup->name))
		return 0;
	workload = workload_of(cgroup->name);
	return store(catalog, CATALOG_CGROUPS, cgroup->id ?: fingerprint_text(0, cgroup->name),
		     VALUES(ID(cgroup->id ? key_of(catalog, cgroup->id) : 0), TEXT(cgroup->name),
			    TEXT(workload->names[WORKLOAD_CONTAINER]), TEXT(workload->id),
			    TEXT(workload->names[WORKLOAD_POD]),
			    TEXT(workload->names[WORKLOAD_UNIT])));
}

uint64_t catalog_task(struct catalog *catalog, const struct task *task, const struct cgroup *cgroup)
{
	const uint64_t cgroup_row = catalog_cgroup(catalog, cgroup);
	char ancestors[PCT_LINEAGE * NUMBER_MAX], cmdline[CMDLINE_MAX + 1], *end = ancestors;
	static const struct task other;

	if (!task && !cgroup)
		return 0;
	task = task ?: &other;
	for (size_t i = 0; task->ancestors && i < PCT_LINEAGE && task->ancestors[i]; i++)
		end = format_count(stpcpy(end, i ? " " : ""), task->ancestors[i]);
	*end = '\0';
	snprintf(cmdline, sizeof(cmdline), "%s", task->cmdline ?: "");
	return store(catalog, CATALOG_TASKS, fingerprint(task->id, cgroup_row),
		     VALUES(ID(task->id ? key_of(catalog, task->id) : 0), ID(task->pid),
			    TEXT(task->command), TEXT(task->cmdline ? cmdline : NULL),
			    TEXT(ancestors), ID(cgroup_row)));
}

uint64_t catalog_path(struct catalog *catalog, const struct file *file, const char *inside,
		      const char *container)
{
	const struct file *base = file->base ?: file;
	const unsigned int flags = (base->flags & ~PCT_TRUNCATED) | (file->flags & PCT_TRUNCATED);
	char *path = xstrdup(file->path ?: base->path ?: "");
	char *suffix = path + strlen(path) - MIN(strlen(path), strlen(DELETED));
	uint64_t id;

	/* The flags record that the file is deleted. */
	if ((flags & (PCT_DELETED | PCT_PSEUDO)) == PCT_DELETED && !strcmp(suffix, DELETED))
		*suffix = '\0';
	id = store(catalog, CATALOG_PATHS, file->id,
		   VALUES(NUMBER(key_of(catalog, file->id)), NUMBER(key_of(catalog, base->id)),
			  TEXT(*path ? path : NULL), TEXT(file->fs->mount), TEXT(file->fs->type),
			  NUMBER(base->dev), NUMBER(base->ino), NUMBER(flags & KEPT_FLAGS),
			  TEXT(inside), TEXT(container), TEXT(file->label)));
	free(path);
	return id;
}

uint64_t catalog_file(struct catalog *catalog, struct file *file, const char *user, bool mapped)
{
	char *inside __autofree = live_path_inside(NULL, file, user);
	const struct file *base = file_base(file);
	const uint64_t path = catalog_path(catalog, file, inside,
					   inside ? workload_of(user)->id : NULL);
	const uint64_t charged_to = catalog_cgroup(catalog,
						   &(struct cgroup){ .name = base->charged_to });

	return store(catalog, CATALOG_FILES, file->id,
		     VALUES(NUMBER(path), NUMBER(base->size), PAGES(base->cached),
			    PAGES(base->dirty),
			    PAGES(base->writeback), ID(charged_to), NUMBER(mapped)));
}
