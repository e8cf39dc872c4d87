// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

void (*on_no_memory)(void) = abort;

void fail_memory(void)
{
	on_no_memory();
	__builtin_unreachable();
}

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

uint64_t wall_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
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
