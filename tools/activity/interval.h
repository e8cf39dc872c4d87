/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who did what to which file in an interval. It is plain data, and all that a view
 * sees. Texts that are costly to learn are there once activity.h has been asked.
 */
#ifndef PAGECACHETOP_INTERVAL_H
#define PAGECACHETOP_INTERVAL_H

#include "../module/protocol.h"
#include "sys/sys.h"

enum entity_kind {
	ENTITY_PROCESS,
	ENTITY_CGROUP,
	ENTITY_GROUP,
	ENTITY_FILE,
	NR_ENTITY_KINDS,
};

/* What the cgroups or the files of a group have in common. The first are as enum workload_kind, plus 1. */
enum group_by {
	GROUP_NONE,
	GROUP_CONTAINER,
	GROUP_POD,
	GROUP_UNIT,
	GROUP_ANCESTOR,
	GROUP_DIR,
	GROUP_MOUNT,
};

enum placement {
	PLACED_OUTSIDE,
	PLACED_INSIDE,
	PLACED_UNKNOWN,
};

/* What a recording keeps of a file, as the machine cannot be asked. Each can be NULL. */
struct past_file {
	char *mount;
	char *inside, *container;	/* its path as that one saw it */
};

struct entity {
	UT_hash_handle hh;
	uint64_t id;
	uint64_t serial;		/* in the order of their first sight */
	char *name;			/* for people, or NULL */
	uint64_t pid;			/* of a process; 0 outside our namespace */
	uint64_t cached;		/* bytes, of a file or a cgroup, or UNKNOWN */
	uint64_t dirty, writeback;	/* the same */
	uint64_t mark, tally;		/* for whoever adds up a row */
	/* Of a process, its arguments; of a container's group, the pod. Or NULL. */
	char *detail;
	struct entity *group;		/* of a cgroup or a file */
	uint32_t *lineage;		/* of a process, if it is wanted: as in its record */
	struct past_file *past;
	enum group_by by;		/* of a group */
	bool shown_idle;		/* of an extra: it gets a row also if it did nothing */

	/* Of a file. A link has only a name, and its base has the rest. */
	struct entity *base;
	uint64_t ino, size;
	uint32_t dev;
	uint16_t flags;
	bool mapped;			/* when the module last told of it */
	char *charged_to;

	/* The rest is for entities.c, which keeps them from one interval to the next. */
	size_t holders;
	size_t bytes;			/* of memory that it takes */
	uint64_t interval;		/* the last one that paid for those */
	uint64_t asked_in;		/* the last one that was worth a question about it */
	enum placement placement;	/* against the user's filter */
	unsigned int placed_in;		/* the subtrees' changes when it was placed */
	unsigned int named_in;		/* the entities' epoch when it got @name */
	uint32_t name_dev;
	bool recent;			/* seen since room was last made */
	bool grew;			/* so @size may lag behind */
	struct entity *usual;		/* of a base: its last link that passed the filter */
	char *raw_name;			/* as in its record */
	char first_name[];		/* where @raw_name is, until it changes */
};

/* Whether @entity is new to the sum that goes by @mark. Then its tally is 0. */
bool first_sight(struct entity *entity, uint64_t mark);
uint64_t new_mark(void);

static inline struct entity *file_base(struct entity *file)
{
	return file && file->base ? file->base : file;
}

/* Why a usage passed the filter of cgroups. */
enum role {
	ROLE_DOER = BIT(0),		/* its task is in the cgroup */
	ROLE_VICTIM = BIT(1),		/* the pages that it removed were charged there */
};

/* As in a counts record, or a wait record. An entity that is NULL is "other", or does not apply. */
struct usage_key {
	struct entity *process, *cgroup, *file, *charged, *limit;
	enum pct_cause cause;
	uint16_t wait;			/* enum pct_wait; if it is one, there are no counts */
	uint8_t roles;
	bool of_crowd;			/* it has no file, and is the sum of many: see crowd.h */
};

struct waiting {
	uint64_t waited, longest;	/* nanoseconds */
	uint64_t waits;
};

static inline void add_waiting(struct waiting *to, const struct waiting *from)
{
	to->waited += from->waited;
	to->waits += from->waits;
	to->longest = MAX(to->longest, from->longest);
}

/* The files that a usage is the sum of. */
struct crowd_sum {
	uint64_t files;
	uint64_t cached, size;		/* bytes */
};

/* What one process did to one file. */
struct usage {
	UT_hash_handle hh;
	struct usage_key key;
	uint64_t counts[PCT_NR_COUNTS];
	struct waiting waiting;
	struct crowd_sum crowd;
	bool mapped;			/* the file was, so it had hits that nobody saw */
};

#define SUSPECTS_MAX	3

struct suspect {
	char *name;
	uint64_t pid;			/* 0 for a cgroup, or outside our namespace */
	uint64_t grew;			/* bytes */
};

/* The largest first. */
struct lineup {
	struct suspect at[SUSPECTS_MAX];
	size_t count;
};

/* A place where memory ran short. */
struct shortage {
	UT_hash_handle hh;
	uint64_t id;			/* of the cgroup at its limit, or 0 for the machine */
	char *limit;			/* its name, or NULL for the machine */
	uint64_t reclaimed;		/* pages, for its sake */
	uint64_t taken, lost;		/* by those inside it; lost to any reclaim */
	uint64_t shown;			/* of the reclaimed, those that passed the filter */
	struct lineup cgroups, processes;
};

struct interval {
	struct usage *usages;
	struct usage_block *blocks;	/* that hold them, the newest first */
	struct shelved **crowd;		/* those that have stepped out have no sum */
	size_t crowd_count, crowd_capacity;
	struct shortage *shortages;	/* the one with most to show first */
	/* Held: its groups, or cgroups that hold cache. */
	struct entity **extras;
	size_t nr_extras, extras_capacity;
	double start, end;		/* on monotonic_time() */
	uint64_t time;			/* of its end, as wall_time() */
	struct machine_stats machine;	/* at its end, and the stalls in it; only in a recording */
	size_t bytes;			/* of memory that it takes */
	uint64_t serial;
	uint64_t doubtful;
	uint64_t too_deep;
	uint64_t lost_waits;
	uint64_t unplaced_wait;		/* nanoseconds that may or may not pass the filter */
	uint64_t unplaced[PCT_NR_COUNTS];	/* pages that may or may not pass the filter */
	const char *lost_path;		/* one of the filter's that could not be followed */
	char path_problem[128];		/* and why */
};

static inline uint64_t lookups_in(const uint64_t *counts)
{
	return counts[PCT_HITS] + counts[PCT_READAHEAD] + counts[PCT_MISSES];
}

static inline bool cause_is_reclaim(enum pct_cause cause)
{
	return cause == PCT_CAUSE_MEMORY || cause == PCT_CAUSE_LIMIT;
}

static inline const char *cause_name(enum pct_cause cause)
{
	static const char *const names[PCT_NR_CAUSES] = {
		[PCT_CAUSE_MEMORY] = "memory", [PCT_CAUSE_LIMIT] = "limit",
		[PCT_CAUSE_TRUNCATE] = "truncate", [PCT_CAUSE_DROP] = "drop",
	};

	return names[cause] ?: "other";
}

static inline const char *wait_name(enum pct_wait wait)
{
	static const char *const names[PCT_NR_WAITS] = {
		[PCT_WAIT_READ] = "read", [PCT_WAIT_FAULT] = "fault",
		[PCT_WAIT_THROTTLE] = "throttle", [PCT_WAIT_WRITEBACK] = "writeback",
		[PCT_WAIT_SYNC] = "sync", [PCT_WAIT_RECLAIM] = "reclaim",
	};

	return names[wait];
}

/*
 * Then the file is not "other": there is none. A wait whose file was left out has PCT_CAUSE_OTHER.
 */
static inline bool is_for_no_file(const struct usage_key *key)
{
	return key->wait == PCT_WAIT_RECLAIM && !key->file && !key->cause;
}

#endif
