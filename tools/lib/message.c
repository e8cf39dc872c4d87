// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

static void (*diverted)(const char *text, bool fatal);
static void (*relayed)(enum message_kind kind, const char *text);
static int failure_status = STATUS_UNMEASURED;
static const char *command_name;
static char *reasons[MAX_REASONS_SHOWN + 1];
static size_t nr_reasons;
static bool progress_shown, progress_disabled;

static void print_message(const char *raw, bool fatal, const char *tail)
{
	char *text __autofree = text_printable(raw);

	write_guard_begin();
	progress_end();
	if (diverted)
		diverted(text, fatal);
	if (!diverted || fatal)
		fprintf(stderr, "pagecachetop: %s%s\n", text, tail);
	write_guard_end();
}

static void add_reason(const char *text)
{
	if (nr_reasons > MAX_REASONS_SHOWN)
		return;
	for (size_t i = 0; i < nr_reasons; i++)
		if (!strcmp(reasons[i], text))
			return;
	print_message(nr_reasons < MAX_REASONS_SHOWN ? text :
		      "the result is incomplete for more reasons than are shown", false, "");
	reasons[nr_reasons++] = xstrdup(text);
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
		add_reason(text);
	else if (kind == MESSAGE_PROGRESS)
		show_progress(text);
	else
		print_message(text, kind == MESSAGE_FAILURE, "");
	if (kind == MESSAGE_FAILURE)
		exit(failure_status);
}

/* Frees @text. */
static void deliver(enum message_kind kind, char *text)
{
	message_deliver(kind, text);
	free(text);
}

void note(const char *format, ...)
{
	deliver(MESSAGE_NOTE, format_varargs(format));
}

void debug(const char *format, ...)
{
	char *text __autofree = NULL;
	const char *wanted = getenv("PAGECACHETOP_DEBUG");

	if (!wanted || !*wanted || !strcmp(wanted, "0"))
		return;
	text = format_varargs(format);
	note("%s: %s", __func__, text);
}

void fail(const char *format, ...)
{
	deliver(MESSAGE_FAILURE, format_varargs(format));
	__builtin_unreachable();
}

/* This must not allocate memory. */
void fail_memory(void)
{
	static const char text[] = "out of memory; select fewer files, or raise the memory limit";

	if (relayed)
		relayed(MESSAGE_FAILURE, text);
	if (diverted)
		diverted(text, true);
	fprintf(stderr, "pagecachetop: %s\n", text);
	exit(failure_status);
}

void fail_if_out_of_descriptors(int error)
{
	if (error == EMFILE)
		fail("too many open files; raise ulimit -n, or give fewer paths");
	if (error == ENFILE)
		fail("too many open files on this machine; raise fs.file-max");
}

void set_failure_status(int status)
{
	failure_status = status;
}

void fail_usage(const char *format, ...)
{
	char *text __autofree = format_varargs(format);
	char tail[64];

	snprintf(tail, sizeof(tail), "; see pagecachetop %s%s--help",
		 command_name ?: "", command_name ? " " : "");
	print_message(text, true, tail);
	exit(STATUS_USAGE);
}

void set_command_name(const char *name)
{
	command_name = name;
}

void incomplete(const char *format, ...)
{
	deliver(MESSAGE_INCOMPLETE, format_varargs(format));
}

bool is_complete(void)
{
	return !nr_reasons;
}

const char *incomplete_reason(size_t index)
{
	return index < nr_reasons ? reasons[index] : NULL;
}

void reset_complete(void)
{
	while (nr_reasons)
		free(reasons[--nr_reasons]);
}

void progress(const char *format, ...)
{
	static double last;
	double now = monotonic_time();

	/* The first call only starts the clock, so that a quick command shows no progress. */
	if (!last)
		last = now;
	if (now - last < 0.25)
		return;
	last = now;
	deliver(MESSAGE_PROGRESS, format_varargs(format));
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
