/* SPDX-License-Identifier: GPL-2.0 */
/* Running the tool and other programs. */
#ifndef SELFTESTS_COMMAND_H
#define SELFTESTS_COMMAND_H

#include <json-c/json.h>
#include <stddef.h>
#include <sys/types.h>

struct command {
	int status;		/* the exit status, or 128 + the signal */
	char *out;
	size_t out_length;
	char *err;
	struct json_object *json;	/* the last line of out, if that is a valid JSON object */

	pid_t pid;
	int out_fd;
	int err_fd;
};

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* $PAGECACHETOP, or pagecachetop beside the tests. */
const char *tool_path(void);

/*
 * Start argv[0], found through $PATH, with no input. If @prepare is not NULL, the child calls
 * it just before exec, to drop privileges, enter a cgroup, or redirect a descriptor. The output
 * goes to memfds, so it needs no reader, and it appears in a listing of the whole machine.
 */
void command_start(struct command *command, const char *const argv[],
		   void (*prepare)(void *data), void *data);

/* Wait until a running command has printed @lines lines in total, and update out and json. */
void command_wait_lines(struct command *command, unsigned int lines);

/* Wait for the command to exit, and fill in the results. */
void command_finish(struct command *command);

/* command_start() and then command_finish(). Returns the status. */
int command_run(struct command *command, const char *const argv[]);

/* The same, with a @prepare. */
int command_run_as(struct command *command, void (*prepare)(void *data), const char *const argv[]);

#define run_tool_as(command, prepare, ...)	\
	command_run_as(command, prepare, ARGV(tool_path(), __VA_ARGS__))
#define run_command(command, ...)	command_run(command, ARGV(__VA_ARGS__))
#define run_tool(command, ...)		run_command(command, tool_path(), __VA_ARGS__)
#define start_tool(command, ...)	\
	command_start(command, ARGV(tool_path(), __VA_ARGS__), NULL, NULL)

/* A @prepare that makes the command run as the user nobody. */
void become_nobody(void *unused);

/* A @prepare after which the module refuses the command, though it still runs as root. */
void lose_sys_admin(void *unused);

#endif
