/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the finished intervals of an activity to a recording. */
#ifndef PAGECACHETOP_RECORDER_H
#define PAGECACHETOP_RECORDER_H

#include "history/bounds.h"
#include "history/ledger.h"

#define RECORDED_ROWS		380
#define RECORDED_ROWS_MIN	20
#define RECORDED_ROWS_MAX	100000

/* Start from zero, and fill in the first group. */
struct recorder {
	struct activity *activity;
	struct bounds bounds;		/* its age and size */
	uint64_t rows;			/* for an interval, on average */
	const char *filter;		/* for people, or NULL */

	struct db db;
	struct catalog catalog;
	struct ledger ledger;
	uint64_t last, last_time, age;	/* of the newest interval in the file */
	uint64_t chapter_age;
	int64_t age_at_boot;		/* an interval's age is this plus the uptime */
	char *boot_id;
	double clock_offset;
	bool follows;			/* the next interval starts where that one ended */
	uint64_t saved_rows;		/* that quiet intervals did not use */
	double askable_pages;
	struct machine_stats machine;	/* at the end of the last interval */
	uint64_t snapshot_interval;	/* the last that has one */
	double snapshot_due;
	uint64_t missed, missed_in_a_row;	/* intervals that could not be written */
};

/* Ends the tool if it cannot record to @path. */
void recorder_open(struct recorder *recorder, const char *path);
/* What cannot be written is a gap, of which it tells. The next interval is tried anew. */
void recorder_write(struct recorder *recorder);
void recorder_close(struct recorder *recorder);

#endif
