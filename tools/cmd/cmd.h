/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PAGECACHETOP_CMD_H
#define PAGECACHETOP_CMD_H

#include "output/output.h"
#include "source/live/live.h"

/* A command gets its own name as argv[0], and returns the exit status. */
int cmd_top(int argc, char **argv);
int cmd_why(int argc, char **argv);
int cmd_size(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_serve(int argc, char **argv);
int cmd_ls(int argc, char **argv);
int cmd_map(int argc, char **argv);
int cmd_check(int argc, char **argv);
int cmd_warm(int argc, char **argv);
int cmd_evict(int argc, char **argv);
int cmd_lock(int argc, char **argv);
int cmd_save(int argc, char **argv);
int cmd_restore(int argc, char **argv);
int cmd_baseline(int argc, char **argv);
int cmd_doctor(int argc, char **argv);

/* dentries.c: returns the exit status. */
int list_dentries(const struct table *table, char *const *paths, size_t count, bool one_mount);

extern const struct view dentries_view, heat_view, map_view, check_view;
extern const struct view warm_view, evict_view, lock_view, save_view, restore_view;

/* watch.c: what the commands that watch have in common: filters, and when to report. */

/* Zero-initialize it, and call watch_args(). */
struct watch {
	struct filter filter;
	struct table table;
	struct live live;
	struct source *source;		/* the live one, unless the command sets another */
	struct signals signals;
	uint64_t reports;		/* to make, or 0 for no end */
	char **command;
	bool prints_nothing;
	bool is_last;			/* the report that is being made */
};

/* Sets the defaults, and returns the options of the filters. The array is static. */
const struct arg *watch_args(struct watch *watch);
/* The option that sizes the module's table. */
struct arg watch_table_arg(struct watch *watch);
/* Exits if the filters conflict. */
void watch_check_filters(struct watch *watch);
/* The same, and takes what follows the options. */
void watch_take_command(struct watch *watch, int argc, char **argv);
/* Call after live_open(), and just before the counting starts. */
void watch_prepare(struct watch *watch);
/* Calls @print after each interval, or once when the command has ended. Returns the exit status. */
int watch_run(struct watch *watch, void (*print)(int fd));

/* picture.c: which parts of a file are cached, drawn in plain characters. */

/* Consecutive cached pages with the same state. */
struct run {
	uint64_t first, count, active;
	unsigned int state;	/* enum page_state; PAGE_ACTIVE is only set on request */
	unsigned int file;
	uint64_t lookups;	/* unless 0, it is a part of a heat map, and not of cached pages */
};

/* Draws the first @pages pages of a file, in lines of at most @width characters. */
void draw_picture(struct output *out, const struct run *runs, size_t count, uint64_t pages,
		  unsigned int width);
/* What the characters mean; the letters only if @states are known. */
void draw_legend(struct output *out, bool states, unsigned int width);

#endif
