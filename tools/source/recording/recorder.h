/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the intervals of the live source to a recording. */
#ifndef PAGECACHETOP_RECORDER_H
#define PAGECACHETOP_RECORDER_H

#include "source/live/live.h"
#include "source/recording/db.h"

/* catalog.c: stores each cgroup, task and file once in a chapter, and again when it changes. */

enum catalog_table { CATALOG_CGROUPS, CATALOG_TASKS, CATALOG_PATHS, CATALOG_FILES,
		     NR_CATALOG_TABLES };

/* Zero-initialize it, set @db and @boot, and call catalog_end_chapter(). */
struct catalog {
	struct db *db;
	uint64_t chapter;		/* 0 if none is begun */
	uint64_t bytes;			/* that it has stored, roughly */
	uint64_t boot;			/* goes into the keys that mean nothing after a reboot */
	uint64_t next[NR_CATALOG_TABLES];
	struct hashmap last_rows;
};

void catalog_begin_chapter(struct catalog *catalog, uint64_t interval, const char *filter,
			   bool is_narrowed);
/* Also call it after a failed transaction, whose rows are gone. New rows go to the last chapter. */
void catalog_end_chapter(struct catalog *catalog);

/* Each returns the id of a row, or 0 for "other". A file must have its path and mount. */
uint64_t catalog_cgroup(struct catalog *catalog, const struct cgroup *cgroup);
uint64_t catalog_task(struct catalog *catalog, const struct task *task,
		      const struct cgroup *cgroup);
/* @inside is its path as @container saw it. Both may be NULL. */
uint64_t catalog_path(struct catalog *catalog, const struct file *file, const char *inside,
		      const char *container);
/* With its state. @user is the name of a cgroup, or NULL. */
uint64_t catalog_file(struct catalog *catalog, struct file *file, const char *user, bool mapped);

/*
 * top-rows.c: reduces an interval to a number of rows. The link between task and file is dropped
 * first. The busiest files, processes and cgroups keep their exact sums.
 */

struct top_rows {
	struct rowset rows;		/* the busiest, and the sum of the rest with no task */
	struct rowset by_task;		/* that rest again, with no file */
};

/* The rows that it takes in a recording, with one for each file whose state has changed. */
size_t rows_needed(const struct rowset *rows);
void top_rows_choose(struct top_rows *top, const struct rowset *rows, size_t limit);
void top_rows_free(struct top_rows *top);

/* write.c: what was done in the interval @id. @by_task is empty if all rows are kept. */
void write_rows(struct catalog *catalog, const struct rowset *rows, const struct rowset *by_task,
		uint64_t id);
/* In about @most rows. */
void write_shortages(struct catalog *catalog, const struct interval *interval, uint64_t id,
		     size_t most);

/* cgroup-stats.c */

/* Zero-initialize it. */
struct cgroup_stats {
	struct cgroup_entry *entries;
	uint64_t chapter;		/* that has them */
};

/* As of the end of the source's current interval, whose id is @interval. */
void cgroup_stats_write(struct cgroup_stats *stats, struct catalog *catalog,
			struct source *source, uint64_t interval);
/* After a transaction that failed. */
void cgroup_stats_forget(struct cgroup_stats *stats);

/* curves.c: @needs are by cgroup, and not finished. */
void curves_write(struct catalog *catalog, const struct needs *needs, uint64_t interval);

/* snapshot.c: what the cache holds: its largest files, and the rest added up. */

#define SNAPSHOT_FILES	500

/* Lists the files that pass the filter's paths and cgroups. It reads no directory. */
struct snapshot *snapshot_take(struct live *live);
/* With the names of up to @files. */
void snapshot_write(struct snapshot *snapshot, struct catalog *catalog, uint64_t interval,
		    size_t files);
void snapshot_free(struct snapshot *snapshot);

/* recorder.c */

#define RECORDED_ROWS		380
#define RECORDED_ROWS_MIN	20
#define RECORDED_ROWS_MAX	100000

/* Zero-initialize it, and fill in the first group. */
struct recorder {
	struct live *live;
	struct bounds bounds;		/* its age and size */
	uint64_t rows;			/* for an interval, on average */
	const char *filter;		/* for people, or NULL */
	const struct needs *needs;	/* to write with the next interval */

	struct db db;
	struct catalog catalog;
	struct cgroup_stats cgroup_stats;
	uint64_t last, last_time, age;	/* of the newest interval in the file */
	uint64_t chapter_age;
	int64_t age_at_boot;		/* an interval's age is this plus the uptime */
	char *boot_id;
	double clock_offset;
	bool follows;			/* the next interval starts where the newest ended */
	uint64_t saved_rows;		/* that quiet intervals did not use */
	double page_budget;		/* whose states may yet be looked at */
	uint64_t snapshot_interval;	/* the last that has one */
	double snapshot_due;
	uint64_t missed, missed_in_a_row;	/* intervals that could not be written */
};

/* Exits if it cannot record to @path. */
void recorder_open(struct recorder *recorder, const char *path);
/* An interval that cannot be written is a gap, which it reports. The next one is tried anew. */
void recorder_write(struct recorder *recorder);
void recorder_close(struct recorder *recorder);

#endif
