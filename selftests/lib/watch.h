/* SPDX-License-Identifier: GPL-2.0 */
/* A top view that reports once, on exactly what a test did between its start and its finish. */
#ifndef SELFTESTS_WATCH_H
#define SELFTESTS_WATCH_H

#include "command.h"

#define WATCH_ARGV(view, ...)	ARGV(tool_path(), view, "-J", "-d", "3600", ##__VA_ARGS__)

/* Starts a view with more options, and returns once it is counting. */
#define watch_start(command, ...)	watch_start_argv(command, WATCH_ARGV(__VA_ARGS__))

void watch_start_argv(struct command *command, const char *const argv[]);

/* Waits until the process sleeps in poll(2), which the tool does only while it counts. */
void watch_await_poll(pid_t pid);

/* Ends the view and returns its report, which must be complete. */
json_object *watch_finish(struct command *command);

/* The row whose @key has this value, which must be there. */
json_object *watch_row(json_object *report, const char *key, const char *value);

/* Forks a child called @name, in @cgroup unless that is NULL. Returns as fork(2). */
pid_t fork_named(const char *name, const char *cgroup);

/* Has a child in @cgroup read all of @file. */
void read_in_cgroup(const char *cgroup, const char *file);

/* Waits for a child, which must exit with 0. */
void reap(pid_t pid);

#endif
