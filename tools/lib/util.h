/* SPDX-License-Identifier: GPL-2.0 */
/* Small things that every file needs. An x function ends the tool if memory runs out. */
#ifndef PAGECACHETOP_UTIL_H
#define PAGECACHETOP_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define __printf(string, first)	__attribute__((__format__(printf, string, first)))
#define __flatten		__attribute__((__flatten__))
#define __noinline		__attribute__((__noinline__))
#define __noreturn		__attribute__((__noreturn__))

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define BIT(n)			(1U << (n))

/* The kernel's encoding of a device number, which is not that of stat(2). */
#define KDEV(major, minor)	((uint32_t)(major) << 20 | (minor))
#define KDEV_MAJOR(dev)		((unsigned int)((dev) >> 20))
#define KDEV_MINOR(dev)		((unsigned int)((dev) & 0xfffff))

/* A number that is not known. Text that is not known is NULL. */
#define UNKNOWN			UINT64_MAX

/* A sum too large to hold, as of sparse files, is not known either. */
static inline void add_known(uint64_t *sum, uint64_t amount)
{
	if (__builtin_add_overflow(*sum, amount, sum))
		*sum = UNKNOWN;
}

/* What fail_memory() does. It must not return, nor allocate. */
extern void (*on_no_memory)(void);
__noreturn void fail_memory(void);

void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
char *xstrdup(const char *text);
__printf(1, 0) char *xvasprintf(const char *format, va_list args);
__printf(1, 2) char *xasprintf(const char *format, ...);

/* Makes room for element @count of an array that has room for *@capacity. */
static inline void *grow(void *array, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity)
		return array;
	*capacity = MAX(2 * count, 16);
	return xreallocarray(array, *capacity, size);
}

extern uint64_t page_bytes;

static inline uint64_t page_size(void)
{
	return page_bytes;
}

/* The pages that @bytes span. */
uint64_t pages_in(uint64_t bytes);
/* Seconds on a clock that never steps. */
double monotonic_time(void);
/* Milliseconds since 1970. */
uint64_t wall_time(void);

/* What follows @dir in @path: "" or "/...". NULL if @path is not at or under @dir. */
const char *path_below(const char *path, const char *dir);

/* @dir followed by @rest, which is as path_below() gives it. The caller frees it. */
char *path_join(const char *dir, const char *rest);

#endif
