/* SPDX-License-Identifier: GPL-2.0 */
/* A child process that does something slow, and measures how long that took. */
#ifndef SELFTESTS_WAITER_H
#define SELFTESTS_WAITER_H

#include "command.h"

struct waiter {
	const char *name, *cgroup, *file;	/* the cgroup may be NULL */
	/* The child opens @file with @flags, and with O_RDWR unless @read_only is set. */
	int flags;
	bool read_only;
	void (*prepare)(int fd);		/* may be NULL; not timed */
	void (*work)(int fd);

	pid_t pid;
	int go;
	bool lingers;
	/* Seconds, once it has finished. */
	struct waiter_times {
		double elapsed, on_cpu, runnable;
		bool ready;
	} *times;
};

/* Returns once the child is ready, and needs no more disk I/O except for its work. */
void waiter_prepare(struct waiter *waiter);
void waiter_go(const struct waiter *waiter);
void waiter_finish(const struct waiter *waiter);
/* waiter_go() and then waiter_finish(). */
void waiter_run(const struct waiter *waiter);
/* Waits until the thread sleeps in system call @number, or outside any if that is -1. */
void await_sleep_in(pid_t thread, long number);

/* @seconds are within 10% of the time for which the waiter neither ran nor was runnable. */
#define EXPECT_BLOCKED(seconds, waiter) do {							\
	const long counted_us = 1e6 * (seconds);						\
	const struct waiter_times *times_ = (waiter).times;					\
	const double blocked_ = times_->elapsed - times_->on_cpu - times_->runnable;		\
												\
	EXPECT_LE((long)(blocked_ * 0.9e6), counted_us);					\
	EXPECT_GE((long)(1e6 * times_->elapsed), counted_us);					\
} while (0)

/* Prepares and runs a waiter, and returns the wait view's report on its work. */
struct json_object *waiter_watch(struct waiter *waiter);

/* The sum of a column over a process's rows in the wait view, for one @cause, or all if NULL. */
double wait_sum(json_object *report, pid_t pid, const char *cause, const char *column);
/* The process's only row with that cause, which must exist. */
json_object *wait_row(json_object *report, pid_t pid, const char *cause);

/*
 * Reads further reports from a running view, which must have -J and a short delay. The case
 * fails unless the only thread of @pid waits for @file during the whole of two intervals.
 */
void expect_stuck(struct command *view, pid_t pid, const char *cause, const char *file);
/* The same, but it must not have waited at all. */
void expect_not_stuck(struct command *view, pid_t pid);

#endif
