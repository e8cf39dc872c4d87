// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "message.h"
#include "text.h"

/* A tree of unreadable files must not bury the report. */
#define LOSSES_SHOWN	10

static void (*diverted)(const char *text, bool fatal);
static int failure_status = STATUS_UNMEASURED;
static const char *command_name;
static unsigned long losses;
static bool progress_shown;

static __printf(1, 0) void say(const char *format, va_list args, bool fatal, const char *tail)
{
	char *raw, *text;

	raw = xvasprintf(format, args);
	text = text_printable(raw);
	progress_end();
	if (diverted)
		diverted(text, fatal);
	if (!diverted || fatal)
		fprintf(stderr, "pagecachetop: %s%s\n", text, tail);
	free(text);
	free(raw);
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args, false, "");
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args, true, "");
	va_end(args);
	exit(failure_status);
}

void fail_memory(void)
{
	static const char text[] = "out of memory; ask about less, or raise the limit";

	if (diverted)
		diverted(text, true);
	fprintf(stderr, "pagecachetop: %s\n", text);
	exit(failure_status);
}

void set_failure_status(int status)
{
	failure_status = status;
}

void fail_usage(const char *format, ...)
{
	char tail[64];
	va_list args;

	snprintf(tail, sizeof(tail), "; see pagecachetop %s%s--help",
		 command_name ?: "", command_name ? " " : "");
	va_start(args, format);
	say(format, args, true, tail);
	va_end(args);
	exit(STATUS_USAGE);
}

void set_command_name(const char *name)
{
	command_name = name;
}

void incomplete(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (losses < LOSSES_SHOWN)
		say(format, args, false, "");
	else if (losses == LOSSES_SHOWN)
		note("more is missing from the result than is listed here");
	va_end(args);
	losses++;
}

bool is_complete(void)
{
	return !losses;
}

void reset_complete(void)
{
	losses = 0;
}

void progress(const char *format, ...)
{
	static double last;
	double now = monotonic_time();
	va_list args;

	/* The first call only starts the clock, so that quick work shows nothing. */
	if (!last)
		last = now;
	if (now - last < 0.25)
		return;
	last = now;
	if (diverted || !isatty(STDERR_FILENO))
		return;
	fputs("\r\033[K", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	progress_shown = true;
}

void progress_end(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

void divert_messages(void (*sink)(const char *text, bool fatal))
{
	diverted = sink;
}
