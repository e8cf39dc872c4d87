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

#include "base/hash.h"
#include "channel/channel.h"

enum entity_kind {
	ENTITY_PROCESS,
	ENTITY_CGROUP,
	ENTITY_FILE,
	NR_ENTITY_KINDS,
};

enum placement {
	PLACED_OUTSIDE,
	PLACED_INSIDE,
	PLACED_UNKNOWN,
};

struct entity {
	UT_hash_handle hh;
	uint64_t id;
	uint64_t serial;		/* in the order of their first sight */
	char *name;			/* for people, or NULL; a file's is entity_name() */
	size_t holders;
	size_t bytes;			/* of memory that it takes */
	uint64_t interval;		/* the last one that paid for those */
	uint64_t mark, tally;		/* for whoever adds up a row */
	uint64_t asked_in;		/* the interval in which groups.c last asked about it */
	enum placement placement;	/* against the user's filter */
	bool recent;			/* seen since room was last made */

	uint64_t pid;			/* of a process; 0 outside our namespace */
	uint64_t cached;		/* bytes, of a file or a cgroup */

	/* Of a file, as in its record. */
	char *raw_name;
	uint64_t inode_id, ino, size;
	uint32_t dev, name_dev;
	uint16_t flags;
	bool grew;			/* so @size may lag behind */
	unsigned int placed_in;		/* the subtrees' changes when it was placed */
	unsigned int named_in;		/* the entities' epoch when it got @name */
	struct entity *base;		/* of a link, which holds it */
	struct entity *usual;		/* of a base: its last link that passed the filter */
	char *charged_to;		/* only if that was asked for */
	char first_name[];		/* where @raw_name is, until it changes */
};

struct filter;

struct entities {
	struct entity *of[NR_ENTITY_KINDS];	/* the oldest first */
	struct filter *filter;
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

/* Call before an answer is taken in. Returns NULL, or why the filter's path could not be followed. */
const char *entities_follow_mounts(struct entities *entities, const struct channel *channel);

/* Takes in a task, cgroup, file or link record, and passes over any other. */
void entities_learn(struct entities *entities, const struct pct_record *head);

/* @name is from the root of the file's filesystem. */
void entities_rename(struct entities *entities, struct entity *file, const char *name,
		     uint16_t flags);

/*
 * The name of @file that a count in @interval goes to. Unless the task @opened it
 * by that name, any will do, and one that passes the filter is best.
 */
struct entity *entities_choose_name(struct entities *entities, struct entity *file, bool opened,
				     uint64_t interval);

static inline struct entity *file_base(struct entity *file)
{
	return file && file->base ? file->base : file;
}

static inline bool file_is_nameless(const struct entity *file)
{
	return !*file->raw_name && !(file->flags & (PCT_BDEV | PCT_METADATA));
}

/* For people, or NULL. A file's is worked out now: most files are never shown. */
const char *entity_name(struct entities *entities, struct entity *entity);

/* The name of a cgroup for people, or NULL. The caller frees it. */
char *cgroup_text(const struct pct_cgroup_record *record);

static inline struct entity *entities_find(const struct entities *entities,
					    enum entity_kind kind, uint64_t id)
{
	struct entity *entity;

	if (!id)
		return NULL;
	HASH_FIND_BYHASHVALUE(hh, entities->of[kind], &id, sizeof(id), hash_number(id), entity);
	return entity;
}

/* Call after each answer. Drops what is not held, but for files up to @file_bytes. */
void entities_trim(struct entities *entities, size_t file_bytes);

#endif
