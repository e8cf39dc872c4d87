/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that watch have in common: filters, and reports by interval or on a command. */
#ifndef PAGECACHETOP_WATCH_H
#define PAGECACHETOP_WATCH_H

#include "views/top.h"

struct watch {
	struct top top;
	struct pids pids;
	struct strlist paths;
	char **command;
	bool prints_nothing;

	/* As activity_start(). */
	char *(*start)(unsigned int flags);
	/* Reports on the finished interval. */
	void (*print)(int fd);
};

/* The options that set the filters. They are those of the last call. */
const struct arg *watch_args(struct watch *watch);
/* The option that sizes the module's table. This sets the default. */
struct arg watch_table_arg(struct watch *watch);
/* Ends the tool if the filters do not go together. */
void watch_check_filters(const struct watch *watch);
/* The same, and takes what follows the options. */
void watch_take_command(struct watch *watch, int argc, char **argv);
/* Opens the module, and looks up what the filters name. */
void watch_open(struct watch *watch);
/* Starts to count, or ends the tool. @flags are PCT_START_*. */
void watch_start(struct watch *watch, unsigned int flags);

/* Each returns the exit status. The first is for a watch that has been started. */
int watch_intervals(struct watch *watch);
int watch_command(struct watch *watch);

#endif
