/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes, cgroups and files that counts are about, by the module's ids.
 * One lives while it is held. A file stays on for as long as there is room, as
 * the kernel may have dropped its name by the time that its pages are evicted.
 */
#ifndef PAGECACHETOP_SUBJECTS_H
#define PAGECACHETOP_SUBJECTS_H

#include "hash.h"
#include "records.h"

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
	char *name;			/* for people; NULL if there is none */
	size_t holders;
	size_t bytes;			/* of memory that it takes */
	uint64_t interval;		/* the last one that paid for those */
	uint64_t mark, tally;		/* for whoever adds up a row */
	enum placement placement;	/* against the user's filter */

	uint64_t pid;			/* of a process; 0 outside our namespace */

	/* Of a file, as in its record. */
	char *raw_name;
	uint64_t inode_id, ino, size, nrpages;
	uint32_t dev, name_dev;
	uint16_t flags;
	char *charged_to;		/* only if that was asked for */
	uint64_t charged_as_of;		/* the interval in which it was */
};

struct filter;

struct subjects {
	struct subject *of[NR_SUBJECT_KINDS];	/* the longest unseen first */
	struct filter *filter;
	size_t file_bytes;
	bool mounts_fresh;
	/* The files that were first met in this answer, and had no name. */
	struct subject **nameless;
	size_t nr_nameless, capacity;
};

/* Takes in a task, cgroup or file record, and passes over any other. */
void subjects_learn(struct subjects *subjects, const struct pct_record *head);

/* @name is from the root of the filesystem @dev. */
void subjects_rename(struct subjects *subjects, struct subject *file, uint32_t dev, const char *name,
		     uint16_t flags);

/* The name of a cgroup for people, or NULL. The caller frees it. */
char *cgroup_text(const struct pct_cgroup_record *record);

struct subject *subjects_find(const struct subjects *subjects, enum subject_kind kind, uint64_t id);

/* Call after each answer. Drops what is not held, but for files up to @file_bytes. */
void subjects_trim(struct subjects *subjects, size_t file_bytes);

#endif
