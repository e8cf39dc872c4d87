// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>

#include "output/output.h"

#define BUFFER_SIZE	(32 << 10)
#define DEFAULT_WIDTH	80
/* A collector that reads *.prom ignores such a name. */
#define TEMPORARY	".pagecachetop-"

bool is_temporary_output(const char *path)
{
	return !strncmp(basename(path), TEMPORARY, strlen(TEMPORARY));
}

static __noreturn void output_fail(const struct output *out)
{
	int error = errno;

	if (out->temporary && out->fd >= 0)
		unlink(out->temporary);
	fail_if_out_of_descriptors(error);
	if (out->path)
		fail("cannot write '%s': %s", out->path, strerror(error));
	fail("cannot write the report: %s", strerror(error));
}

/* Whether @path is a device, a pipe or a descriptor, which a rename would not reach. */
static bool is_stream(const char *path)
{
	struct stat st;

	return !strncmp(path, "/dev/std", 8) || path_below(path, "/dev/fd") ||
	       path_below(path, "/proc/self/fd") || (!stat(path, &st) && !S_ISREG(st.st_mode));
}

static void open_temporary(struct output *out)
{
	mode_t mask = umask(0);
	struct stat st;
	sigset_t all;

	umask(mask);
	/* Signals are blocked until the file is renamed or removed. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &out->old_mask);

	out->target = realpath(out->path, NULL) ?: xstrdup(out->path);
	out->temporary = xasprintf("%.*s" TEMPORARY "XXXXXX",
				   (int)(basename(out->target) - out->target), out->target);
	out->fd = mkostemp(out->temporary, O_CLOEXEC);
	if (out->fd < 0)
		output_fail(out);
	if (stat(out->target, &st))
		st.st_mode = 0666 & ~mask;
	else if (fchown(out->fd, st.st_uid, st.st_gid))
		st.st_mode &= ~0070 | ~mask;
	if (fchmod(out->fd, st.st_mode & 0777) && errno != EPERM)
		output_fail(out);
}

void output_open(struct output *out, const char *path, int fd)
{
	*out = (struct output){ .fd = fd, .path = path };
	if (!path)
		return;
	if (is_stream(path))
		out->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	else
		open_temporary(out);
	if (out->fd < 0)
		output_fail(out);
}

static void flush(struct output *out)
{
	for (const char *from = out->start; from < out->at;) {
		ssize_t count;

		write_guard_begin();
		count = TEMP_FAILURE_RETRY(write(out->fd, from, out->at - from));
		write_guard_end();
		if (count < 0)
			output_fail(out);
		from += count;
	}
	out->at = out->start;
}

static void release(struct output *out)
{
	if (out->temporary)
		sigprocmask(SIG_SETMASK, &out->old_mask, NULL);
	free(out->temporary);
	free(out->target);
	free(out->start);
}

void output_close(struct output *out)
{
	flush(out);
	if (out->temporary && (fsync(out->fd) || rename(out->temporary, out->target)))
		output_fail(out);
	if (out->path && close(out->fd))
		output_fail(out);
	release(out);
}

void output_discard(struct output *out)
{
	if (out->temporary)
		unlink(out->temporary);
	close(out->fd);
	release(out);
}

void output_probe(const char *path)
{
	struct output out;
	struct stat st;

	/* Opening a pipe would end its reader's input. A directory is refused below. */
	if (is_stream(path) && (stat(path, &st) || !S_ISDIR(st.st_mode)))
		return;
	output_open(&out, path, -1);
	output_discard(&out);
}

void output_make_room(struct output *out, size_t size)
{
	flush(out);
	if ((size_t)(out->end - out->start) >= size)
		return;
	size = MAX(size, BUFFER_SIZE);
	out->start = xreallocarray(out->start, size, 1);
	out->at = out->start;
	out->end = out->start + size;
}

void output_string(struct output *out, const char *string)
{
	size_t length = strlen(string);

	if (length)
		out->at = mempcpy(output_reserve(out, length), string, length);
}

void output_count(struct output *out, uint64_t count)
{
	out->at = format_count(output_reserve(out, NUMBER_MAX), count);
}

void output_name(struct output *out, const char *name, enum text_style style)
{
	out->at = text_escape(output_reserve(out, TEXT_ESCAPED_MAX(strlen(name))), name, style);
}

void output_printf(struct output *out, const char *format, ...)
{
	char *text __autofree = format_varargs(format);

	output_string(out, text);
}

unsigned int terminal_width(int fd)
{
	struct winsize size;
	uint64_t width;

	if (!ioctl(fd, TIOCGWINSZ, &size) && size.ws_col)
		return size.ws_col;
	if (!parse_count(getenv("COLUMNS") ?: "", &width) && width && width <= USHRT_MAX)
		return width;
	return DEFAULT_WIDTH;
}
