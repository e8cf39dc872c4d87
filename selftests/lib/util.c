// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <libgen.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "util.h"

void die(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) >= 0)
		fprintf(stderr, "# %s\n", text);
	va_end(args);
	_exit(EXIT_FAILURE);
}

char *format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	must(vasprintf(&text, fmt, args));
	va_end(args);
	return text;
}

char *read_all(int fd, size_t *length)
{
	size_t used = 0, size = 0;
	char *data = NULL;
	ssize_t got;

	do {
		if (size - used < 4096) {
			size = size * 2 + 8192;
			data = realloc(data, size + 1);
			if (!data)
				die("out of memory");
		}
		got = must(read(fd, data + used, size - used));
		used += got;
	} while (got);

	data[used] = '\0';
	if (length)
		*length = used;
	return data;
}

char *read_text(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text;

	if (fd < 0)
		die("cannot read %s: %m", path);
	text = read_all(fd, NULL);
	close(fd);
	return text;
}

int try_write(const char *path, const void *data, size_t length)
{
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	ssize_t written;
	int error;

	if (fd < 0)
		return errno;
	written = write(fd, data, length);
	error = written < 0 ? errno : 0;
	close(fd);
	if (!error && (size_t)written != length)
		die("%s took %zd of %zu bytes", path, written, length);
	return error;
}

void write_text(const char *path, const char *text)
{
	errno = try_write(path, text, strlen(text));
	if (errno)
		die("cannot write '%s' to %s: %m", text, path);
}

uint64_t read_keyed(const char *path, const char *key)
{
	char *text = read_text(path), *rest = text, *line;
	size_t length = strlen(key);
	uint64_t value;

	while ((line = strsep(&rest, "\n"))) {
		if (!strncmp(line, key, length) && (line[length] == ' ' || line[length] == '\t')) {
			value = strtoull(line + length, NULL, 10);
			free(text);
			return value;
		}
	}
	die("%s has no '%s'", path, key);
}

pid_t fork_tied(void)
{
	int tied[2];
	pid_t pid;

	must(pipe2(tied, O_CLOEXEC));
	pid = must(fork());
	if (!pid)
		must(prctl(PR_SET_PDEATHSIG, SIGKILL));
	close(tied[1]);
	/* The parent must not end before the child has asked for the signal. */
	if (pid)
		must(TEMP_FAILURE_RETRY(read(tied[0], &(char){ 0 }, 1)));
	close(tied[0]);
	return pid;
}

void run_on_cpu(pid_t pid, unsigned int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(pid, sizeof(set), &set));
}

char *beside_tests(const char *name)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *dir;

	if (!self)
		die("cannot resolve /proc/self/exe: %m");
	dir = dirname(self);
	/* Helper programs are one level down. */
	if (access(format("%s/images", dir), F_OK))
		dir = dirname(dir);
	return format("%s/%s", dir, name);
}

unsigned int lines_in(const char *text)
{
	unsigned int lines = 0;

	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}
