/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a recording, with its log, to an age and a size. All writing goes through here. */
#ifndef PAGECACHETOP_BOUNDS_H
#define PAGECACHETOP_BOUNDS_H

#include "history/db.h"

#define RECORDING_BYTES_MIN	(512 << 10)

/* Fill in the first group. */
struct bounds {
	struct db *db;
	uint64_t keep;			/* milliseconds */
	uint64_t max_size;		/* bytes */

	/* The database's pages. */
	uint64_t in_file, in_log;	/* at most */
	uint64_t logged;		/* that a reader keeps in the log */
	uint64_t used;			/* when the transaction began */
	bool has_waited;		/* in vain, for that reader */
};

void bounds_start(struct bounds *bounds);

/* As db_begin() and db_end(). A transaction that would break the bounds fails for lack of room. */
void bounds_begin(struct bounds *bounds);
bool bounds_end(struct bounds *bounds);

/* Drops the oldest until there is room for another, and all are young enough at @age. */
void bounds_make_room(struct bounds *bounds, uint64_t age);

#endif
