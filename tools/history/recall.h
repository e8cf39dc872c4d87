/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the rows of a recording's catalog into entities, placed against the filter. */
#ifndef PAGECACHETOP_RECALL_H
#define PAGECACHETOP_RECALL_H

#include "history/replay.h"

struct recalled;

/* Set the first two, for one report. */
struct recall {
	struct db *db;
	struct entities *entities;

	uint64_t chapter;
	struct recalled *rows;		/* of that chapter */
	struct recalled *aliases;	/* keys and names, with the entities that they stand for */
};

/* Entities that no usage holds are dropped when the chapter changes. */
void recall_turn_to(struct recall *recall, uint64_t chapter);
void recall_free(struct recall *recall);

/* Each takes the id of a row, or 0 for "other". */
struct entity *recall_cgroup(struct recall *recall, uint64_t id);
/* The id of the entity that stands for the cgroup with @key, or would. */
uint64_t recall_cgroup_id(const struct recall *recall, uint64_t key);
void recall_task(struct recall *recall, uint64_t id, struct usage_key *key);
struct entity *recall_file(struct recall *recall, uint64_t id);

#endif
