/* SPDX-License-Identifier: GPL-2.0 */
/* Private to this folder: passes over a job's files, one open file, and lock's accounting. */
#ifndef PAGECACHETOP_JOB_H
#define PAGECACHETOP_JOB_H

#include "warm/warm.h"

/* The most that a file's timestamp can lag behind the clock, on any filesystem. */
#define COARSE_TICK_MS	2020
/* Files are locked in aligned parts of this size, so that a change costs only one part. */
#define LOCK_PART_BYTES	(64 << 20)

/* A target while a pass visits it. Every function that takes one can block. */
struct open_file {
	struct job *job;
	struct target *target;
	int fd;				/* for reading; O_PATH if only the module may be asked */
	uint32_t magic;			/* of its filesystem */
	bool is_device, is_sparse, may_have_holes;
	bool cannot_query;		/* nothing tells this user what is cached */
	bool has_cachestat;
	bool failed;			/* and the error was reported */
	struct identity identity;	/* includes the directory only for save and restore */
	uint64_t ctime;			/* nanoseconds */
	unsigned int requests;		/* load.c's references to it */

	/* From the last file_query(), if that asked the module. */
	struct probe probe;
	unsigned int states;		/* each enum page_state that some selected page has */

	/* Pages. */
	struct extents selected;
	struct extents wanted;		/* selected, less the holes that need no loading */
	struct extents cached, active;	/* of the selected, from the last file_query() */
	struct extents missing;		/* of the wanted, from the last file_measure() */
	struct extents pending;		/* requested, and perhaps not read yet */
};

/* open.c */

/* NULL if the file is not selected or cannot be opened; the target's state then says why. */
struct open_file *file_open(struct job *job, struct target *target, bool changes_cache);
void file_close(struct open_file *file);
/* Closes the directory that is kept open between files. */
void close_last_directory(void);
/* Reports errno as "cannot @verb", once for each file. */
void file_fail(struct open_file *file, const char *verb);

/* query.c */

/* Finds ->cached, and for evict and save ->active and ->states too. False if it cannot. */
bool file_query(struct open_file *file);
/* The selected pages that are in the cache, even if they are still being read; or UNKNOWN. */
uint64_t file_count_cached(struct open_file *file);
/* Those that are dirty or under writeback; UNKNOWN without cachestat(2). */
uint64_t file_count_dirty(struct open_file *file);
/* Stores a result in the target. @remaining pages still have to be loaded, locked or evicted. */
void file_set_result(struct open_file *file, uint64_t cached, uint64_t remaining);
/* Queries the file, and stores the result for the job's action. */
void file_measure(struct open_file *file);

/* job.c */

/**
 * struct pass - one visit to each file of a job. Only @visit is required.
 * @label: for the progress line; NULL if @visit shows its own progress
 * @changes_cache: the pass may open even a FUSE file, which can drop its pages
 * @no_helper: run in the tool's own process
 * @data: for the callbacks
 * @charges: visit only the files of these @nr_charges charges
 * @nr_charges: see @charges
 * @begin: called in each helper process before its first file
 * @wants: whether to visit a target. It must have no side effects.
 * @may_open: called in the helper just before a target is opened; false skips it
 * @visit: called in the helper. It owns the file, and must close it by the end of @drain.
 * @drain: called in the helper after the last file of a filesystem
 * @take: called in the tool with whatever the helper gives to helper_send()
 */
struct pass {
	const char *label;
	bool changes_cache, no_helper;
	void *data;
	const struct charge *charges;
	size_t nr_charges;
	void (*begin)(void *data);
	bool (*wants)(const struct target *target);
	bool (*may_open)(void *data, struct target *target);
	void (*visit)(void *data, struct open_file *file);
	void (*drain)(void *data);
	void (*take)(void *data, const void *head, const char *text);
};

/* Zeroed memory that helper processes share with the tool. Release it with munmap(). */
void *shared_alloc(size_t size);
/* Has room for @count targets. From now on, the first termination signal only sets ->stopped. */
struct job *job_new(enum action action, struct job_options *options, size_t count);
void job_free(struct job *job);
void job_run(struct job *job, const struct pass *pass);
/* Where several measured targets are the same file, keeps only the first. */
void job_drop_duplicates(struct job *job);
/* Shows @text and the time left, given that the share @done of the work is done since @started. */
void show_eta(const char *text, double done, double started);

/* charge.c: adds to ->selected_cgroups those of the selection, which must be resolved. */
void find_selected_cgroups(struct job_options *options);

/* lock.c: the ->is_locked() of the later rounds. */
bool lock_is_current(uint32_t dev, uint64_t ino, uint64_t ctime);

/*
 * accounts.c: how much memory lock has pinned, and may pin, on the machine and in each cgroup.
 * A locked page counts against the limit of the cgroup that it is charged to, whoever locks it.
 */

/* Bytes that are pinned in one account, and so in its ancestors. */
struct claim {
	struct account *account;
	uint64_t cache, kernel;
};

/* Everything that one mapping pins. */
struct claims {
	struct claim *at;
	size_t count;
};

/*
 * Call before each round of locking. Frees the accounts that have no claims. More than half of
 * the room may be pinned only in the @selected cgroups and below them.
 */
void accounts_begin(const struct strlist *selected);
/* The account of the cgroup with this inode number. 0 is for pages whose cgroup is unknown. */
struct account *account_of(uint64_t id);
/* The account of the cgroup @name, or of the machine if that is NULL. */
struct account *account_named(const char *name);
/*
 * Takes all of @claims and returns NULL, or takes none and says which account lacks the room.
 * That text lasts until the next call. @replaced, which may be NULL, are about to be released,
 * and so are not counted.
 */
const char *claims_take(const struct claims *claims, const struct claims *replaced);
void claims_release(const struct claims *claims);
/* NULL, or which account is now so short of memory that everything should be unlocked. */
const char *accounts_shortage(void);

#endif
