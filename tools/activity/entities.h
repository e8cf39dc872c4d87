/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes, cgroups and files that counts are about, by the module's ids.
 * One lives while it is held. A file stays on for as long as there is room, as
 * the kernel may have dropped its name by the time that its pages are evicted.
 *
 * Where a file can have several names, each by which it was opened is an entity
 * too: a link. Its base is the file itself, and has the numbers.
 */
#ifndef PAGECACHETOP_ENTITIES_H
#define PAGECACHETOP_ENTITIES_H

#include "activity/filter.h"
#include "activity/shelf.h"
#include "channel/charges.h"
#include "sys/sys.h"

struct entities {
	struct entity *of[NR_ENTITY_KINDS];	/* the oldest first */
	struct shelf shelf;
	struct filter *filter;
	bool are_past;			/* they come from a recording, with their names */
	size_t file_bytes;
	uint64_t serial;
	int mountinfo;			/* tells when our mounts have changed */
	bool mounts_changed;		/* it has told so */
	unsigned int epoch;		/* rises when any file may have another path */
	bool mounts_fresh;		/* those of other namespaces too */
	/* The files that were first met in this answer, and had no name. */
	struct entity **nameless;
	size_t nr_nameless, capacity;
};

void entities_open(struct entities *entities, struct filter *filter);
void entities_close(struct entities *entities);

/* Call before an answer is taken in. Returns as filter_follow_paths(). */
const char *entities_follow_mounts(struct entities *entities, const struct channel *channel,
				   const char **path);

/* Finds the entity, or makes it. */
struct entity *entities_meet(struct entities *entities, enum entity_kind kind, uint64_t id);

/* Takes in a task, cgroup, file or link record. Returns false for any other. */
bool entities_learn(struct entities *entities, const struct pct_record *head);

/*
 * Takes in the names of @use, and returns the entity that its counts go by. Unless it @is_newest,
 * the file itself must be there, and stays as it is.
 */
struct entity *entities_learn_use(struct entities *entities, const struct pct_use_record *use,
				  bool is_newest);

/* @name is from the root of the file's filesystem. */
void entities_rename(struct entities *entities, struct entity *file, const char *name,
		     uint16_t flags);

/*
 * The name of @file that a count in @interval goes to. Unless the task @opened it
 * by that name, any will do, and one that passes the filter is best.
 */
struct entity *entities_choose_name(struct entities *entities, struct entity *file, bool opened,
				     uint64_t interval);

static inline bool file_is_nameless(const struct entity *file)
{
	return !*file->raw_name && !(file->flags & (PCT_BDEV | PCT_METADATA));
}

/* Brings @file->name up to date. That is left until now, as most files are never shown. */
void entities_name_file(struct entities *entities, struct entity *file);

static inline struct entity *entities_find(const struct entities *entities,
					    enum entity_kind kind, uint64_t id)
{
	struct entity *entity;

	if (!id)
		return NULL;
	HASH_FIND_BYHASHVALUE(hh, entities->of[kind], &id, sizeof(id), hash_number(id), entity);
	return entity;
}

/* It may be NULL. */
void past_file_free(struct past_file *past);

/* As the module named it. */
static inline struct file_name entity_file_name(struct entity *file)
{
	return (struct file_name){
		.dev = file->name_dev, .name = file->raw_name,
		.flags = file->flags | (file_base(file)->flags & PCT_DELETED),
		.fstype = file->name_dev != file_base(file)->dev ? "overlay" : NULL,
	};
}

/* Call after each answer. Drops what is not held, but for files up to @file_bytes. */
void entities_trim(struct entities *entities, size_t file_bytes);

#endif
