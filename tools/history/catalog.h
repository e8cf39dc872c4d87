/* SPDX-License-Identifier: GPL-2.0 */
/* Stores each cgroup, task and file once in a chapter, and again when it changes. */
#ifndef PAGECACHETOP_CATALOG_H
#define PAGECACHETOP_CATALOG_H

#include "activity/interval.h"
#include "history/db.h"

enum catalog_table {
	CATALOG_CGROUPS,
	CATALOG_TASKS,
	CATALOG_PATHS,
	CATALOG_FILES,
	NR_CATALOG_TABLES
};

struct listed;

/* Start from zero, and set @db. */
struct catalog {
	struct db *db;
	uint64_t chapter;		/* 0 if none is begun */
	uint64_t bytes;			/* that it has stored, roughly */
	uint64_t boot;			/* goes into the keys that mean nothing after a reboot */
	uint64_t next[NR_CATALOG_TABLES];
	struct listed *listed;
};

void catalog_begin_chapter(struct catalog *catalog, uint64_t interval, const char *filter,
			   bool is_narrowed);
/*
 * Also after a transaction that failed, as its rows are gone. Further ones still belong to the
 * last chapter.
 */
void catalog_end_chapter(struct catalog *catalog);

struct path_facts {
	uint64_t key, base;
	const char *path;		/* with no mark on a deleted file */
	const char *mount, *fstype;
	uint64_t dev, ino, flags;
	const char *inside, *container;
};

/* Each returns the id of a row, or 0 for "other". */
uint64_t catalog_cgroup(struct catalog *catalog, uint64_t id, const char *name);
uint64_t catalog_task(struct catalog *catalog, const struct entity *process,
		      const struct entity *cgroup);
uint64_t catalog_path(struct catalog *catalog, const struct path_facts *facts);
/* It must have its name. @user is a cgroup, or NULL. */
uint64_t catalog_file(struct catalog *catalog, struct entity *file, const char *user, bool mapped);

static inline uint64_t catalog_entity(struct catalog *catalog, const struct entity *cgroup)
{
	return cgroup ? catalog_cgroup(catalog, cgroup->id, cgroup->name) : 0;
}

#endif
