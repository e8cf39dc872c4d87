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

/*
 * Adds @use to the crowd of @running, as done by the task of @key, or with no @key keeps only
 * the name. Returns false, and has not, if it must be taken in as all others are. @shown is
 * the serial of an earlier interval whose crowd is still needed, or 0.
 */
bool crowd_join(struct entities *entities, struct interval *running, uint64_t shown,
		const struct usage_key *key, const struct pct_use_record *use);

/* As entities_find() of a file, but one that is on the shelf becomes an entity. */
struct entity *crowd_find_file(struct entities *entities, struct interval *running, uint64_t id);

/* How much a member's row is wanted, or 0 for not at all. */
typedef uint64_t crowd_weigh_fn(const struct shelved *member, const void *data);

/*
 * The @count members of @finished that weigh most step out; of equals, those that were seen
 * first. With no @weigh, all weigh the same.
 */
void crowd_call_out(struct entities *entities, struct interval *running, struct interval *finished,
		    size_t count, crowd_weigh_fn *weigh, const void *data);

#endif
