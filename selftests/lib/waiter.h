/* SPDX-License-Identifier: GPL-2.0 */
/* A child that does something slow, and says by its own clocks how long that took. */
#ifndef SELFTESTS_WAITER_H
#define SELFTESTS_WAITER_H

#include "command.h"

struct waiter {
	const char *name, *cgroup, *file;	/* the cgroup may be NULL */
	/* It has @file open, with these flags beside O_RDWR, or just to read. */
	int flags;
	bool read_only;
	void (*prepare)(int fd);		/* may be NULL; not timed */
	void (*work)(int fd);

	pid_t pid;
	int go;
	/* Seconds, once it has finished. */
	struct waiter_times {
		double elapsed, on_cpu;
		bool ready;
	} *times;
};

/* Returns when it has prepared, and needs nothing more from any disk but for its work. */
void waiter_prepare(struct waiter *waiter);
void waiter_go(const struct waiter *waiter);
void waiter_finish(const struct waiter *waiter);
/* The last two. */
void waiter_run(const struct waiter *waiter);
/* Waits until the thread sleeps in system call @number, or with -1 outside any. */
void await_sleep_in(pid_t thread, long number);

/* The sum of a column over a process's rows in the wait view: of one @cause, or with NULL all. */
double wait_sum(json_object *report, pid_t pid, const char *cause, const char *column);
/* Its one row with that cause, which must be there. */
json_object *wait_row(json_object *report, pid_t pid, const char *cause);

/*
 * Follows a running view, of -J and a short delay, to reports of later intervals. In two, the one
 * thread of @pid must have waited for @file from end to end, or the case fails.
 */
void expect_stuck(struct command *view, pid_t pid, const char *cause, const char *file);
/* The same, but it must not have waited at all. */
void expect_not_stuck(struct command *view, pid_t pid);

#endif
