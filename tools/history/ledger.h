/* SPDX-License-Identifier: GPL-2.0 */
/* Records the tree of cgroups and what is charged to each, as far as that has changed. */
#ifndef PAGECACHETOP_LEDGER_H
#define PAGECACHETOP_LEDGER_H

#include "activity/activity.h"
#include "history/catalog.h"

struct ledger_entry;

/* Start from zero. */
struct ledger {
	struct ledger_entry *entries;
	uint64_t chapter;		/* that has them */
};

/* As of the end of the finished interval, whose id is @interval. */
void ledger_write(struct ledger *ledger, struct catalog *catalog, const struct activity *activity,
		  uint64_t interval);
/* After a transaction that failed. */
void ledger_forget(struct ledger *ledger);

#endif
