/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes, cgroups and files that counts are about, by the module's ids.
 * One lives while it is held. A file stays on for as long as there is room, as
 * the kernel may have dropped its name by the time that its pages are evicted.
 *
 * Where a file can have several names, each by which it was opened is a subject
 * too: a link. Its base is the file itself, and has the numbers.
 */
#ifndef PAGECACHETOP_ENTITIES_H
#define PAGECACHETOP_ENTITIES_H

#include "base/hash.h"
#include "channel/channel.h"

enum subject_kind {
	SUBJECT_PROCESS,
	SUBJECT_CGROUP,
	SUBJECT_FILE,
	NR_SUBJECT_KINDS,
};

enum placement {
	PLACED_OUTSIDE,
	PLACED_INSIDE,
	PLACED_UNKNOWN,
};

struct subject {
	UT_hash_handle hh;
	uint64_t id;
	uint64_t serial;		/* in the order of their first sight */
	char *name;			/* for people, or NULL; a file's is subject_name() */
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
	unsigned int named_in;		/* the subjects' epoch when it got @name */
	struct subject *base;		/* of a link, which holds it */
	struct subject *usual;		/* of a base: its last link that passed the filter */
	char *charged_to;		/* only if that was asked for */
	char first_name[];		/* where @raw_name is, until it changes */
};

struct filter;

struct subjects {
	struct subject *of[NR_SUBJECT_KINDS];	/* the oldest first */
	struct filter *filter;
	size_t file_bytes;
	uint64_t serial;
	int mountinfo;			/* tells when our mounts have changed */
	bool mounts_changed;		/* it has told so */
	unsigned int epoch;		/* rises when any file may have another path */
	bool mounts_fresh;		/* those of other namespaces too */
	/* The files that were first met in this answer, and had no name. */
	struct subject **nameless;
	size_t nr_nameless, capacity;
};

void subjects_open(struct subjects *subjects, struct filter *filter);
void subjects_close(struct subjects *subjects);

/* Call before an answer is taken in. Returns NULL, or why the filter's path could not be followed. */
const char *subjects_follow_mounts(struct subjects *subjects, const struct channel *channel);

/* Takes in a task, cgroup, file or link record, and passes over any other. */
void subjects_learn(struct subjects *subjects, const struct pct_record *head);

/* @name is from the root of the file's filesystem. */
void subjects_rename(struct subjects *subjects, struct subject *file, const char *name,
		     uint16_t flags);

/*
 * The name of @file that a count in @interval goes to. Unless the task @opened it
 * by that name, any will do, and one that passes the filter is best.
 */
struct subject *subjects_choose_name(struct subjects *subjects, struct subject *file, bool opened,
				     uint64_t interval);

static inline struct subject *file_base(struct subject *file)
{
	return file && file->base ? file->base : file;
}

static inline bool file_is_nameless(const struct subject *file)
{
	return !*file->raw_name && !(file->flags & (PCT_BDEV | PCT_METADATA));
}

/* For people, or NULL. A file's is worked out now: most files are never shown. */
const char *subject_name(struct subjects *subjects, struct subject *subject);

/* The name of a cgroup for people, or NULL. The caller frees it. */
char *cgroup_text(const struct pct_cgroup_record *record);

static inline struct subject *subjects_find(const struct subjects *subjects,
					    enum subject_kind kind, uint64_t id)
{
	struct subject *subject;

	if (!id)
		return NULL;
	HASH_FIND_BYHASHVALUE(hh, subjects->of[kind], &id, sizeof(id), hash_number(id), subject);
	return subject;
}

/* Call after each answer. Drops what is not held, but for files up to @file_bytes. */
void subjects_trim(struct subjects *subjects, size_t file_bytes);

#endif
