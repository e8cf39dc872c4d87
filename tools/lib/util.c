// SPDX-License-Identifier: GPL-2.0
#include "lib/lib.h"

static void *check_allocation(void *memory)
{
	if (!memory)
		fail_memory();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return check_allocation(calloc(MAX(count, 1), size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return check_allocation(reallocarray(old, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
	return check_allocation(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return check_allocation(strndup(text, length));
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
	return format_varargs(format);
}

uint64_t page_bytes;

static __attribute__((constructor)) void init_page_size(void)
{
	page_bytes = getpagesize();
}

uint64_t pages_in(uint64_t bytes)
{
	return bytes / page_size() + (bytes % page_size() != 0);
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

void strlist_take(struct strlist *list, char *text)
{
	list->at = grow(list->at, list->count, &list->capacity, sizeof(text));
	list->at[list->count++] = text;
}

bool strlist_has(const struct strlist *list, const char *text)
{
	for (size_t i = 0; text && i < list->count; i++)
		if (!strcmp(list->at[i], text))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
	size_t kept = 0;

	if (list->count)
		qsort(list->at, list->count, sizeof(*list->at), compare_strings);
	for (size_t i = 0; i < list->count; i++) {
		if (kept && !strcmp(list->at[i], list->at[kept - 1]))
			free(list->at[i]);
		else
			list->at[kept++] = list->at[i];
	}
	list->count = kept;
}

char *strlist_join(const struct strlist *list, size_t max)
{
	char *text = xstrdup("");

	for (size_t i = 0; i < list->count && i <= max; i++) {
		char *head __autofree = text;

		text = i < max ? xasprintf("%s%s%s", head, i ? ", " : "", list->at[i]) :
				 xasprintf("%s and %zu more", head, list->count - max);
	}
	return text;
}

void strlist_free(struct strlist *list)
{
	while (list->count)
		free(list->at[--list->count]);
	free(list->at);
	*list = (struct strlist){};
}

void pids_add(struct pids *pids, pid_t pid)
{
	pids->at = grow(pids->at, pids->count, &pids->capacity, sizeof(pid));
	pids->at[pids->count++] = pid;
}

bool pids_have(const struct pids *pids, pid_t pid)
{
	for (size_t i = 0; i < pids->count; i++)
		if (pids->at[i] == pid)
			return true;
	return false;
}
