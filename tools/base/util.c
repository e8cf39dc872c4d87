// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/message.h"
#include "base/util.h"

static void *allocated(void *memory)
{
	if (!memory)
		fail_memory();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return allocated(calloc(MAX(count, 1), size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return allocated(reallocarray(old, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
	return allocated(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		fail_memory();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

uint64_t page_bytes;

static __attribute__((constructor)) void learn_page_size(void)
{
	page_bytes = getpagesize();
}

uint64_t pages_in(uint64_t bytes)
{
	uint64_t size = page_size();

	return bytes / size + (bytes % size != 0);
}

double monotonic_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

const char *path_below(const char *path, const char *dir)
{
	size_t length = strlen(dir);

	if (length && dir[length - 1] == '/')
		length--;
	if (strncmp(path, dir, length) || (path[length] && path[length] != '/'))
		return NULL;
	return strcmp(path + length, "/") ? path + length : "";
}

char *path_join(const char *dir, const char *rest)
{
	return xasprintf("%s%s", *rest && !strcmp(dir, "/") ? "" : dir, rest);
}

char *read_file(const char *path, size_t max, size_t *length)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t used = 0, capacity = 8192;
	ssize_t count;
	char *text;
	int error;

	if (fd < 0) {
		fail_if_out_of_descriptors(errno);
		return NULL;
	}
	text = xreallocarray(NULL, capacity, 1);
	do {
		text = grow(text, used + 1, &capacity, 1);
		count = TEMP_FAILURE_RETRY(read(fd, text + used, capacity - used - 1));
		used += MAX(count, 0);
	} while (count > 0 && used <= max);
	error = count < 0 ? errno : EFBIG;
	close(fd);
	if (count) {
		free(text);
		errno = error;
		return NULL;
	}
	text[used] = '\0';
	if (length)
		*length = used;
	return text;
}

bool find_figure(const char *text, const char *key, uint64_t *value)
{
	size_t length = strlen(key);

	for (const char *at = text; (at = strstr(at, key)); at += length) {
		if ((at == text || at[-1] == '\n') && (at[length] == ' ' || at[length] == ':')) {
			*value = strtoull(at + length + 1, NULL, 10);
			return true;
		}
	}
	return false;
}

void allow_many_files(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}
