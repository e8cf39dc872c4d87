/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work on the cache of some files. It is done in passes over them, each in a helper, so
 * a file is open only while it has its turn. The job is in memory that the helpers share.
 */
#ifndef PAGECACHETOP_JOB_H
#define PAGECACHETOP_JOB_H

#include "lib/lib.h"
#include "source/channel.h"

/* What tells a file from another that takes its name. Times are nanoseconds; 0 is not known. */
struct stamp {
	uint64_t size, modified;
	uint64_t ino, born;
	uint64_t dir_ino, dir_born;
};

/* Some pages of a file. */
struct excerpt {
	struct extents pages, active;
	struct stamp stamp;		/* only of one that is saved */
};

/* The cgroup that some pages of a file are charged to, or are to be. */
struct charge {
	size_t file;			/* its index among the targets */
	struct extent pages;
	const char *cgroup;		/* NULL if it is not known */
};

/* They are added in the order of the files, and of the pages in each. Start from zero. */
struct charges {
	struct charge *at;
	size_t count, capacity;
};

/* Copies @cgroup, unless it is that of the last charge. */
void charges_add(struct charges *charges, size_t file, struct extent pages, const char *cgroup);

enum target_state {
	TARGET_WAITING,
	TARGET_MEASURED,
	/* The rest get no row, and no further turn. */
	TARGET_DROPPED,			/* it is not selected after all, or its trouble was told */
	TARGET_GONE,
	TARGET_REPLACED,
	TARGET_LOCKED,			/* in an earlier round, and unchanged since */
};

/* Why some of its pages are not as they should be. */
enum shortfall {
	SHORT_BLIND	= BIT(0),	/* the kernel does not tell this user */
	SHORT_BUDGET	= BIT(1),
	SHORT_ROOM	= BIT(2),
	SHORT_CLOSED	= BIT(3),	/* the cache lasts only while it is open */
	SHORT_DIRTY	= BIT(4),
	SHORT_MAPPED	= BIT(5),
	SHORT_LOCKED	= BIT(6),
	SHORT_IN_MEMORY	= BIT(7),
	SHORT_BUSY	= BIT(8),
	SHORT_HELD	= BIT(9),	/* mapped, locked or dirty: nobody tells which */
	SHORT_STOPPED	= BIT(10),
	SHORT_TOLD	= BIT(11),	/* an error, which has had its message */
	SHORT_FULL	= BIT(12),	/* restore has used up the free memory */
	NR_SHORTFALLS	= 13,
};

struct target {
	const char *path;
	const struct excerpt *excerpt;	/* NULL for all of it */
	/* While it is loaded for one cgroup: the pages to charge there, or NULL for all. */
	const struct extents *portion;
	const char *cgroup;		/* the last that it was loaded for; NULL for ours */
	/* The file that it must be, as the module knows that; or 0. Later, as stat(2) has it. */
	uint64_t ino;
	uint32_t dev;
	uint32_t stall_key;
	uint32_t trusted;		/* bytes at the start of @path in which a link is followed */
	bool named;			/* by the user, and not found under a directory */
	bool crawled;			/* found as a name, which a mount may cover */
	bool is_known;			/* @dev and @ino are those of stat(2) */
	bool in_memory;			/* tmpfs */
	bool is_fleeting;		/* its cache may go when it is closed or opened */
	bool is_fresh;			/* nothing was loaded after it */
	bool is_writing;		/* pages that stayed may go when their writeback ends */
	uint8_t state;			/* enum target_state */

	uint16_t shortfalls;		/* enum shortfall */
	uint32_t pass;			/* the last that was through with it */
	uint32_t nr_mappings;		/* that it takes to lock the wanted pages */
	uint64_t size;			/* bytes that are selected */
	/* Pages. The last three can be UNKNOWN. */
	uint64_t span, wanted, before, cached, remaining;
};

/* Pages are locked in aligned parts of this size, so that a file that changes costs only a part. */
#define LOCK_PART_BYTES	(64 << 20)

enum aim {
	AIM_LOADED, /* all selected pages, but for holes */
	AIM_RESTORED, /* exactly those of the excerpts, whose paths nobody vouches for */
	AIM_EVICTED,
	AIM_SAVED,
};

struct job {
	enum aim aim;
	const struct channel *channel;	/* NULL without the module */
	struct extent range;		/* bytes */
	uint64_t max_size;
	uint64_t listed;		/* the wall_time() before its files were sought */
	bool only_looks, locks, syncs, shows_progress;
	/* In the later rounds of lock: whether a file with this ctime needs no turn. */
	bool (*is_locked)(uint32_t dev, uint64_t ino, uint64_t changed);

	struct target *targets;
	size_t count, capacity;
	struct charges charges;		/* none, or for all pages of all targets */

	_Atomic bool stopped;
	uint32_t pass;
	bool has_fleeting;
};

#endif
