/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One line on standard error: the thing, the cause and the next step. The text
 * is made safe for a terminal, so file names can go in as they are.
 */
#ifndef PAGECACHETOP_MESSAGE_H
#define PAGECACHETOP_MESSAGE_H

#include "lib/util.h"

/* A tree of unreadable files must not bury the report. */
#define LOSSES_SHOWN	10

enum status {
	STATUS_DONE = 0,
	STATUS_CHECK_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_UNMEASURED = 3,
};

__printf(1, 2) void note(const char *format, ...);

/* Exits with STATUS_UNMEASURED, or with what set_failure_status() chose. */
__printf(1, 2) __noreturn void fail(const char *format, ...);
/* Returns unless the errno @error says so. */
void fail_if_out_of_descriptors(int error);
void set_failure_status(int status);

/* Exits with STATUS_USAGE, and points to the help of the command. */
__printf(1, 2) __noreturn void fail_usage(const char *format, ...);
void set_command_name(const char *name);

/* Says what was lost, once. Reports are marked as not complete until reset_complete(). */
__printf(1, 2) void incomplete(const char *format, ...);
bool is_complete(void);
void reset_complete(void);
/* The texts of those since then, from 0. NULL after the last. */
const char *loss_text(size_t index);

/* A line that the next one, or any message, overwrites. Only a terminal gets it. */
__printf(1, 2) void progress(const char *format, ...);
void progress_end(void);
void progress_disable(void);
bool progress_is_shown(void);

/* While the screen is in use, @sink takes the messages. NULL ends that. */
void divert_messages(void (*sink)(const char *text, bool fatal));

enum message_kind {
	MESSAGE_NOTE,
	MESSAGE_INCOMPLETE,
	MESSAGE_PROGRESS,
	MESSAGE_FAILURE,
};

/* In a helper process, @relay takes every message. It does not return from a failure. */
void relay_messages(void (*relay)(enum message_kind kind, const char *text));
/* Where they arrive, this does what the helper meant. */
void message_deliver(enum message_kind kind, const char *text);

#endif
