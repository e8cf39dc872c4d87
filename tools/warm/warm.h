/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loads, evicts, locks and saves the cached pages of files.
 *
 * A job is one action on a list of target files. It makes one or more passes over them. Each pass
 * runs in a helper process, so that a stalled filesystem cannot hang the tool, and has a file open
 * only while it visits it. The job is in shared memory, where the helpers leave their results.
 */
#ifndef PAGECACHETOP_WARM_H
#define PAGECACHETOP_WARM_H

#include "output/output.h"
#include "source/walk/walk.h"
#include "warm/ranges-file.h"

enum action {
	ACTION_LOAD,		/* all selected pages, except holes */
	ACTION_RESTORE,		/* exactly the saved pages; their paths are untrusted */
	ACTION_EVICT,
	ACTION_SAVE,
};

struct job_options {
	struct fileset files;
	bool dry_run;
	bool lock;			/* the loaded pages are to be locked */
	bool sync;			/* evict waits for the writeback of dirty pages */
	bool free_memory_only;		/* loading must not evict other cache */
	uint64_t rate;			/* bytes per second, or 0 for no limit */
	uint64_t jobs;			/* the most reads in flight */
	uint64_t budget;		/* the most bytes to read */

	/* Set by this folder. */
	const char *cgroup;		/* to charge; NULL for the job's charges, or else ours */
	struct strlist selected_cgroups; /* those that the user chose, which lock may fill */
	struct listing listing;		/* owns the paths of the targets */
};

enum target_state {
	TARGET_PENDING,
	TARGET_MEASURED,
	/* In the remaining states, a target gets no row and no further visit. */
	TARGET_DROPPED,			/* not selected after all, or its error was reported */
	TARGET_GONE,
	TARGET_REPLACED,
	TARGET_LOCKED,			/* by an earlier job, and unchanged since */
};

/* Why some pages of a target were not loaded or evicted. */
enum reason {
	REASON_CANNOT_QUERY	= BIT(0),	/* the kernel does not tell this user */
	REASON_BUDGET		= BIT(1),
	REASON_NO_ROOM		= BIT(2),
	REASON_CLOSED		= BIT(3),	/* it is cached only while it is open */
	REASON_DIRTY		= BIT(4),
	REASON_MAPPED		= BIT(5),
	REASON_LOCKED		= BIT(6),
	REASON_TMPFS		= BIT(7),
	REASON_BUSY		= BIT(8),	/* the module sees none of the above */
	REASON_IN_USE		= BIT(9),	/* mapped, locked or dirty; no module to tell */
	REASON_STOPPED		= BIT(10),
	REASON_ERROR		= BIT(11),	/* which was reported */
	REASON_NO_FREE_MEMORY	= BIT(12),
};

struct target {
	const char *path;
	const struct page_set *set;	/* NULL for the whole file */
	const struct charge *charge;	/* its first, of the cgroup that is being loaded */
	const char *cgroup;		/* the last that it was loaded for; NULL for ours */
	/* The file that it must be, or 0: the module's numbers, and once opened, stat(2)'s. */
	uint64_t ino;
	uint32_t dev;
	uint32_t stall_key;
	uint32_t trusted;		/* links are followed only in this many bytes of @path */
	bool named;			/* by the user, and not found under a directory */
	bool crawled;			/* found in a directory, where a mount may cover it */

	bool was_opened;
	bool on_tmpfs;
	bool is_transient;		/* opening or closing it may drop its cache */
	bool in_writeback;		/* more pages may be evictable once that ends */
	uint8_t state;			/* enum target_state */
	uint16_t reasons;		/* enum reason */
	uint32_t pass;			/* the last that finished with it */
	uint32_t nr_mappings;		/* needed to lock the wanted pages */
	uint64_t size;			/* selected bytes */
	/* Pages: selected, and those less holes. The last three can be UNKNOWN. */
	uint64_t span, wanted, before, cached, remaining;
};

struct job {
	enum action action;
	struct job_options *options;
	const struct channel *channel;	/* NULL without the module */
	uint64_t listed;		/* the wall_time() before the files were listed */
	bool read_only, locks, shows_progress;
	/* Only in the later rounds of lock: whether a file with this ctime is locked already. */
	bool (*is_locked)(uint32_t dev, uint64_t ino, uint64_t ctime);

	struct target *targets;
	size_t count, capacity;
	struct charges charges;		/* empty, or covering all pages of all targets */

	_Atomic bool stopped;		/* by a signal */
	uint32_t pass;
	bool has_transient;
};

#define for_each_target(target, job)                                                               \
	for (struct target *target = (job)->targets; target < (job)->targets + (job)->count;       \
	     target++)

/* Takes the argument of --charge-to. Exits unless it names exactly one cgroup. */
void set_charge_cgroup(struct job_options *options, const char *given);

/* Creates a job for @options->files, whose @count @paths are on the command line. */
struct job *job_select(enum action action, struct job_options *options, char **paths, size_t count);
struct job *job_from_saved(struct job_options *options, const struct saved_files *saved);
/* Closes the module's channel and the paths, so that they can be unloaded and deleted. */
void job_close_inputs(struct job *job);
/* After that: replaces @job with the next round of lock, on the files as they are now. */
struct job *job_select_again(struct job *job);

/* Each of these runs the job, and leaves the results in its targets. */
void job_measure(struct job *job);
void job_load(struct job *job);
void job_evict(struct job *job);
/* Returns whether any page is cached. */
bool job_save(struct job *job, struct saved_files *saved);
/*
 * Loads and locks the targets, and unlocks the files of earlier jobs that are not among them.
 * Returns NULL, or which cgroup lacks the room. That text lasts until the next call.
 */
const char *job_lock(struct job *job);
/* If memory is now short where the locked pages are charged, unlocks them all and says where. */
const char *unlock_if_memory_is_short(void);

/* Marks the result as incomplete, with the reasons, if the job has not done everything. */
void job_report_failures(const struct job *job);
/* Does that, and prints the report to the table's output file or @fd. Returns the exit status. */
int job_report(const struct job *job, const struct table *table, int fd);

#endif
