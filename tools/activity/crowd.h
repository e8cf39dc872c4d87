/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program that goes through a tree uses very many files, and few of them are ever shown.
 * So a file that one task alone has used, with no wait and no removal, stays in the crowd
 * of its interval. It has no entity, and its counts are part of one usage for all such
 * files of that task. It steps out when more happens to it, or when its row is wanted.
 */
#ifndef PAGECACHETOP_CROWD_H
#define PAGECACHETOP_CROWD_H

#include "activity/entities.h"

struct crowd_member {
	struct shelved *file;		/* NULL once it has stepped out */
	struct usage *sum;
	uint64_t cached, size;		/* bytes */
	uint32_t counts[PCT_NR_COUNTS];
};

/* The records of one file that can be in a crowd, as they follow each other in an answer. */
struct crowd_records {
	const struct pct_file_record *file;
	const struct pct_counts_record *counts;
};

/* Whether @head, which @rest follows, begins such records. Then @rest is moved past them. */
bool crowd_records_at(const struct pct_record *head, struct records *rest, struct crowd_records *found);

/*
 * Adds them to the crowd of @running, as used by the task of @key, or with no @key keeps only
 * the name. Returns false, and has not, if they must be taken in as all others are.
 */
bool crowd_join(struct entities *entities, struct interval *running, const struct usage_key *key,
		const struct crowd_records *records);

/* As entities_find() of a file, but one that is on the shelf becomes an entity. */
struct entity *crowd_find_file(struct entities *entities, struct interval *running, uint64_t id);

/* How much a member's row is wanted, or 0 for not at all. */
typedef uint64_t crowd_weigh_fn(const struct crowd_member *member, const void *data);

/*
 * The @count members of @finished that weigh most step out; of equals, those that were seen
 * first. With no @weigh, all weigh the same.
 */
void crowd_call_out(struct entities *entities, struct interval *running, struct interval *finished,
		    size_t count, crowd_weigh_fn *weigh, const void *data);

#endif
