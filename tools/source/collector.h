/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the sources of activity share, whether it comes from the module or from a recording: the
 * tasks, cgroups and files by their ids, and the interval that is being filled, in bounded memory.
 */
#ifndef PAGECACHETOP_COLLECTOR_H
#define PAGECACHETOP_COLLECTOR_H

#include "model/model.h"

enum entity_kind { ENTITY_TASK, ENTITY_CGROUP, ENTITY_FILE, NR_ENTITY_KINDS };

/*
 * It lives while a row of the current or the running interval refers to it. A file stays on for as
 * long as there is room, as the kernel may have reclaimed its dentry by the time it is evicted.
 */
struct entity {
	UT_hash_handle hh;
	uint64_t interval;		/* the last one that has a row about it */
	uint64_t asked_in;		/* the last one in which the kernel was asked about it */
	uint32_t bytes;			/* of memory that it takes */
	uint32_t links;			/* that have it as their base */
	bool is_recent;			/* seen since room was last made */
	union {
		uint64_t id;
		struct task task;
		struct cgroup cgroup;
		struct file file;
	};

	/* The rest is for files. */
	struct filesystem fs;		/* that its name belongs to */
	bool is_mapped;			/* when its source last told of it */
	bool has_grown;			/* so its size may lag behind */
	unsigned int matched_in, named_in;	/* see struct live */
	struct file *usual_link;	/* of a base: the last one that passed the filter */
	char *inside, *container_id;	/* in a recording: its path as that container saw it */
	char short_name[64];		/* saves most files a second allocation */
};

/* Of a task, cgroup or file that a collector has made. */
#define entity_of(thing)	container_of(thing, struct entity, id)

/* What an interval lacks. */
struct losses {
	uint64_t doubtful, too_deep, waits;	/* as the module counts them */
	struct row unmatched;			/* what may or may not pass the filter */
};

/* Zero-initialize it, and set @table_size and the source's filter. */
struct collector {
	struct source source;
	size_t table_size;		/* the module's, by which our own memory is bounded too */

	struct entity *entities[NR_ENTITY_KINDS];	/* the oldest first */
	size_t file_bytes;
	struct interval running;
	size_t running_bytes, shortages_capacity;
	struct losses losses, last_losses;
};

/* NULL if there is none. */
static inline struct entity *collector_find(const struct collector *collector,
					    enum entity_kind kind, uint64_t id)
{
	struct entity *entity = NULL;

	if (id)
		HASH_FIND_BYHASHVALUE(hh, collector->entities[kind], &id, sizeof(id),
				      hash_number(id), entity);
	return entity;
}

/* Finds the entity or makes it. A new file's name is NULL until collector_name_file(). */
struct entity *collector_get(struct collector *collector, enum entity_kind kind, uint64_t id);
void collector_name_file(struct collector *collector, struct file *file, const char *name);
void collector_link(struct file *link, struct file *base);
/* Drops the entities that no row needs, but for files up to @file_bytes. */
void collector_trim(struct collector *collector, size_t file_bytes);

/* Keeps the entities of @key for the running interval. */
void collector_hold(struct collector *collector, const struct key *key);
/* Adds @row to the running interval if one of its roles passes the filter. Changes its key. */
void collector_add(struct collector *collector, struct row *row);
/* Of the cgroup at its @limit, or with NULL of the machine. It is valid until the next call. */
struct shortage *collector_shortage(struct collector *collector, const struct cgroup *limit);
/* Adds the suspect if it is among the largest. */
void suspects_consider(struct suspects *suspects, const char *name, uint64_t pid, uint64_t grew);
/* Makes the running interval the current one, and says with incomplete() what that lacks. */
void collector_finish(struct collector *collector);
void collector_free(struct collector *collector);

/* For struct source_ops. */
struct file *collector_find_file(struct source *source, uint64_t id);

#endif
