// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

static void (*diverted)(const char *text, bool fatal);
static void (*relayed)(enum message_kind kind, const char *text);
static int failure_status = STATUS_UNMEASURED;
static const char *command_name;
static char *losses[MAX_REASONS_SHOWN + 1];
static size_t nr_losses;
static bool progress_shown, progress_disabled;

static void say(const char *raw, bool fatal, const char *tail)
{
	char *text = text_printable(raw);

	write_guard_begin();
	progress_end();
	if (diverted)
		diverted(text, fatal);
	if (!diverted || fatal)
		fprintf(stderr, "pagecachetop: %s%s\n", text, tail);
	write_guard_end();
	free(text);
}

static void add_loss(const char *text)
{
	if (nr_losses > MAX_REASONS_SHOWN)
		return;
	for (size_t i = 0; i < nr_losses; i++)
		if (!strcmp(losses[i], text))
			return;
	say(nr_losses < MAX_REASONS_SHOWN ? text : "more is missing from the result than is listed here",
	    false, "");
	losses[nr_losses++] = xstrdup(text);
}

bool progress_is_shown(void)
{
	return !diverted && !progress_disabled && isatty(STDERR_FILENO);
}

static void show_progress(const char *text)
{
	if (!progress_is_shown())
		return;
	fprintf(stderr, "\r\033[K%s", text);
	progress_shown = true;
}

void message_deliver(enum message_kind kind, const char *text)
{
	if (relayed)
		relayed(kind, text);
	else if (kind == MESSAGE_INCOMPLETE)
		add_loss(text);
	else if (kind == MESSAGE_PROGRESS)
		show_progress(text);
	else
		say(text, kind == MESSAGE_FAILURE, "");
	if (kind == MESSAGE_FAILURE)
		exit(failure_status);
}

#define DELIVER(kind, format)				\
	do {						\
		va_list args;				\
		char *text;				\
							\
		va_start(args, format);			\
		text = xvasprintf(format, args);	\
		va_end(args);				\
		message_deliver(kind, text);		\
		free(text);				\
	} while (0)

void note(const char *format, ...)
{
	DELIVER(MESSAGE_NOTE, format);
}

void debug(const char *format, ...)
{
	const char *wanted = getenv("PAGECACHETOP_DEBUG");
	va_list args;
	char *text;

	if (!wanted || !*wanted || !strcmp(wanted, "0"))
		return;
	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	note("debug: %s", text);
	free(text);
}

void fail(const char *format, ...)
{
	DELIVER(MESSAGE_FAILURE, format);
	__builtin_unreachable();
}

static void say_no_memory(void)
{
	static const char text[] = "out of memory; ask about less, or raise the limit";

	if (relayed)
		relayed(MESSAGE_FAILURE, text);
	if (diverted)
		diverted(text, true);
	fprintf(stderr, "pagecachetop: %s\n", text);
	exit(failure_status);
}

static __attribute__((constructor)) void watch_memory(void)
{
	on_no_memory = say_no_memory;
}

void fail_if_out_of_descriptors(int error)
{
	if (error == EMFILE)
		fail("too many open files: out of descriptors; raise ulimit -n, or give fewer paths");
	if (error == ENFILE)
		fail("too many open files on this machine: out of descriptors; raise fs.file-max");
}

void set_failure_status(int status)
{
	failure_status = status;
}

void fail_usage(const char *format, ...)
{
	char tail[64], *text;
	va_list args;

	snprintf(tail, sizeof(tail), "; see pagecachetop %s%s--help",
		 command_name ?: "", command_name ? " " : "");
	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	say(text, true, tail);
	free(text);
	exit(STATUS_USAGE);
}

void set_command_name(const char *name)
{
	command_name = name;
}

void incomplete(const char *format, ...)
{
	DELIVER(MESSAGE_INCOMPLETE, format);
}

bool is_complete(void)
{
	return !nr_losses;
}

const char *incomplete_reason(size_t index)
{
	return index < nr_losses ? losses[index] : NULL;
}

void reset_complete(void)
{
	while (nr_losses)
		free(losses[--nr_losses]);
}

void progress(const char *format, ...)
{
	static double last;
	double now = monotonic_time();

	/* The first call only starts the clock, so that quick work shows nothing. */
	if (!last)
		last = now;
	if (now - last < 0.25)
		return;
	last = now;
	DELIVER(MESSAGE_PROGRESS, format);
}

void progress_end(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

void progress_disable(void)
{
	progress_disabled = true;
}

void divert_messages(void (*sink)(const char *text, bool fatal))
{
	diverted = sink;
}

void relay_messages(void (*relay)(enum message_kind kind, const char *text))
{
	relayed = relay;
}
