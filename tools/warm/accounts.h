/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How much memory lock has pinned on the machine and in each cgroup, and how much it may pin.
 * Locked pages count against the limit of the cgroup that they are charged to, whoever locks them.
 */
#ifndef PAGECACHETOP_ACCOUNTS_H
#define PAGECACHETOP_ACCOUNTS_H

#include "lib/lib.h"

struct account;

/* Bytes that are pinned in one account, and so in its ancestors. */
struct claim {
	struct account *account;
	uint64_t cache, kernel;
};

/*
 * Call before each round of claims. It ends the life of the accounts that have none. In the
 * @chosen cgroups and below them, more than half of the room may be pinned.
 */
void accounts_begin(const struct strlist *chosen);

/* That of the cgroup with this inode number. With 0, for pages that may be any cgroup's. */
struct account *account_of(uint64_t id);
/* That of the cgroup @name, or with NULL, of the machine alone. */
struct account *account_named(const char *name);

/* All that one mapping pins. */
struct claims {
	struct claim *at;
	size_t count;
};

/*
 * Takes all of @claims, and returns NULL. Or else takes none, and says which account lacks the
 * room; that text lasts until the next call. @replaced, if not NULL, are about to be released,
 * and so do not count.
 */
const char *claims_take(const struct claims *claims, const struct claims *replaced);
void claims_release(const struct claims *claims);

/* NULL, or which account has become so short of memory that all should be released. */
const char *accounts_shortage(void);

#endif
